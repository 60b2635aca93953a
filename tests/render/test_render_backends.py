import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from render.scenes import gradients, head, plain_rasterize, rectangle, smooth, two_sheets
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode

from faceswap3d.errors import ResourceError, UsageError
from faceswap3d.render import grid_topology, select_renderer
from faceswap3d.render.cpu.threads import run_tasks
from faceswap3d.render.gpu import contours
from faceswap3d.render.gpu.renderer import TensorRenderer
from faceswap3d.render.proof import require_true

CPU, CUDA = torch.device("cpu"), torch.device("cuda")


def relative_error(found, expected):
    return ((found - expected).norm() / expected.norm()).item()


@pytest.fixture(scope="module", params=["torch_on_cpu", "cuda"])
def other(request):
    return request.getfixturevalue(request.param)


@settings(max_examples=25, deadline=None, derandomize=True, database=None)
@given(seed=st.integers(0, 2**31), grid=st.integers(3, 48), width=st.integers(17, 40), crumple=st.floats(0, 1))
def test_the_kernels_and_the_torch_operations_agree(cpu, other, seed, grid, width, crumple):
    points = head(grid, 40, (0.9, -0.3))
    points += crumple * torch.randn(points.shape, generator=torch.Generator().manual_seed(seed)) * 0.3
    scene = points, grid_topology(grid), smooth(seed, 2, 3, 12), smooth(seed + 1, 2, 4, 40, 20)[:, :, :33, :width] - 0.5
    for found, expected in zip(gradients(other, *scene), gradients(cpu, *scene), strict=True):
        assert relative_error(found, expected) < 1e-3


def test_the_triton_kernel_renders_as_the_cpu_does(cpu, interpreted_triton):
    scene = head(16, 32, (0.9, -0.3)), grid_topology(16), smooth(0, 1, 3, 12), smooth(1, 2, 4, 32)
    for found, expected in zip(gradients(interpreted_triton, *scene), gradients(cpu, *scene), strict=True):
        assert relative_error(found, expected) < 1e-4


COMPILE_FOR_H100 = """
import triton
from triton.backends.compiler import GPUTarget
from faceswap3d.render.gpu.triton_raster import BLOCK, OPTIONS, bid_for_pixels

kinds = ["*fp32", "*i32", "*u8", "*i64", *["i32"] * 4, *["constexpr"] * len(BLOCK)]
source = triton.compiler.ASTSource(bid_for_pixels, dict(zip(bid_for_pixels.arg_names, kinds, strict=True)), BLOCK)
print(triton.compile(source, target=GPUTarget("cuda", 90, 32), options=OPTIONS).asm["ptx"])
"""


def test_the_triton_kernel_compiles_for_a_gpu_without_fused_multiply_adds(tmp_path):
    """The interpreter accepts code that the compiler does not, and the two cannot share a process."""
    pytest.importorskip("triton")
    environment = os.environ | {"TRITON_INTERPRET": "0", "TRITON_CACHE_DIR": str(tmp_path)}
    ptx = subprocess.check_output([sys.executable, "-c", COMPILE_FOR_H100], env=environment, text=True)
    assert "max.s64" in ptx
    assert "fma." not in ptx


def test_nvdiffrast_finds_the_same_triangles(nvdiffrast):
    """With a self-occlusion, a view from behind, bad vertices, and an image that is not square and cuts the mesh."""
    points, topology = head(12, 40, (0.9, -0.3, 2.6)), grid_topology(12)
    points[..., :2] = (points[..., :2] * 16).round() / 16
    points[1, 50, 0], points[1, 90, 2] = torch.nan, -1
    found, expected = (
        nvdiffrast.rasterize(points, topology, (28, 37)).triangle,
        plain_rasterize(points, topology, (28, 37)),
    )
    assert (found != expected).float().mean() < 0.01  # Only a centre that lies on an edge may go either way.


def test_nvdiffrast_orders_close_surfaces_at_any_scale(nvdiffrast):
    pairs = [(0.01, 0.01001), (0.01001, 0.01), (1000.0, 1001.0), (1001.0, 1000.0)]
    points = torch.cat([torch.cat([rectangle(0, 0, 4, 4, z) for z in pair], 1) for pair in pairs])
    assert (nvdiffrast.rasterize(points, two_sheets(2), (4, 4)).triangle[:, 1, 2] // 2).tolist() == [0, 1, 0, 1]


def test_nvdiffrast_renders_as_the_cpu_does_where_it_need_not_snap(cpu, nvdiffrast):
    points = (head(12, 48, (0.9, -0.3)) * 16).round() / 16
    scene = points, grid_topology(12), smooth(0, 2, 3, 12), smooth(1, 2, 4, 48)
    for found, expected in zip(gradients(nvdiffrast, *scene), gradients(cpu, *scene), strict=True):
        assert relative_error(found, expected) < 0.1  # It has its own rule for a centre that lies on an edge.


def test_snapping_loses_no_silhouette_gradient(nvdiffrast):
    """The right edge is short of a column of centres, and the bottom one of a row, by less than the snap."""
    scene = rectangle(-1, -1, 4.49, 6.49), grid_topology(2), torch.zeros(1, 3, 1, 1), torch.ones(1, 4, 8, 8)
    grad = gradients(nvdiffrast, *scene)[1].sum((0, 1))
    assert_close(grad, torch.tensor([6.5, 4.5, 0]), atol=0.51, rtol=0)


def test_too_many_contours_are_sampled_evenly(torch_on_cpu, monkeypatch):
    scene = rectangle(2.2, 2.2, 61.9, 61.9), grid_topology(2), torch.ones(1, 3, 1, 1), torch.ones(1, 4, 64, 64)
    expected = gradients(torch_on_cpu, *scene)[1]
    monkeypatch.setattr(contours, "CROSSINGS_A_LINE", 1)
    assert 0 < relative_error(gradients(torch_on_cpu, *scene)[1], expected) < 0.03


class RefusesToWait(TorchDispatchMode):
    """Fails on any operation for which a host would have to wait for its GPU."""

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        if operation is torch.ops.aten.index.Tensor:
            assert all(index is None or index.dtype != torch.bool for index in args[1])
        else:
            assert not {torch.Tag.dynamic_output_shape, torch.Tag.data_dependent_output} & set(operation.tags)
            assert operation is not torch.ops.aten.lift_fresh.default, "a copy from the host"
        return operation(*args, **kwargs or {})


def test_the_torch_operations_never_wait_for_the_device(cpu):
    scene = head(12, 24), grid_topology(12), smooth(0, 1, 3, 8), smooth(1, 1, 4, 24)
    triangle = cpu.rasterize(*scene[:2], (24, 24)).triangle

    class Rasterised(TensorRenderer):
        def _nearest_triangles(self, *_):
            return triangle

    with RefusesToWait():
        grad = gradients(Rasterised(), *scene)[1]
    assert_close(grad, gradients(cpu, *scene)[1], atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize(("batch", "textures"), [(1, 1), (3, 1), (3, 3)])
def test_cpu_results_are_identical_on_any_number_of_threads(cpu, batch, textures):
    points = head(40, 200, (0.8, 0, -0.5)[:batch])
    scene = points, grid_topology(40), smooth(0, textures, 3, 37), smooth(1, batch, 4, 200, 50)
    expected = gradients(cpu, *scene)
    for threads in (2, 5):
        torch.set_num_threads(threads)
        assert all(map(torch.equal, gradients(cpu, *scene), expected))
        assert torch.get_num_threads() == threads


def test_python_threads_can_render_at_once(cpu):
    scene = head(40, 200), grid_topology(40), smooth(0, 1, 3, 16), (200, 200)
    expected = cpu.render(*scene)
    torch.set_num_threads(2)
    with ThreadPoolExecutor(3) as pool:
        assert all(torch.equal(image, expected) for image in pool.map(lambda _: cpu.render(*scene), range(9)))


@pytest.mark.parametrize("error", [IndexError, KeyboardInterrupt])
def test_an_error_in_a_task_reaches_the_caller(error):
    def fail():
        raise error

    torch.set_num_threads(2)
    with pytest.raises(error):
        run_tasks([lambda: None, fail, lambda: None])


def test_a_true_rasteriser_passes_its_trial(rasteriser):
    require_true(rasteriser, CPU)


def test_nvdiffrast_passes_its_trial(nvdiffrast):
    require_true(nvdiffrast, CPU)


@pytest.mark.parametrize("fault", [lambda t: t.flip(1), lambda t: t.flip(0), lambda t: t * 0 - 1, lambda t: t ^ 1])
def test_a_faulty_rasteriser_fails_its_trial(cpu, fault):
    class Faulty(TensorRenderer):
        name = "faulty"

        def _nearest_triangles(self, points, topology, size):
            return fault(cpu.rasterize(points, topology, size).triangle).clamp_min(-1)

    with pytest.raises(ResourceError, match="faulty renderer draws a test scene wrongly"):
        require_true(Faulty(), CPU)


@pytest.mark.parametrize(("pixels", "textures"), [(1, 2), (5000, 1), (5000, 2)])
def test_final_samples_are_the_same_in_any_number_of_passes(cpu, torch_on_cpu, monkeypatch, pixels, textures):
    monkeypatch.setattr("faceswap3d.render.gpu.renderer._PIXELS_A_PASS", pixels)
    scene = head(12, 24, (0.9, -0.3)), grid_topology(12), smooth(0, textures, 3, 8), (24, 24), 3
    assert relative_error(torch_on_cpu.render(*scene), cpu.render(*scene)) < 0.02


def test_auto_is_the_compiled_renderer_on_the_cpu():
    assert select_renderer("auto", CPU).name == "cpu"


@pytest.mark.parametrize(
    ("name", "device"),
    [("opengl", CPU), ("cuda", CPU), ("nvdiffrast", CPU), ("cpu", CUDA), ("auto", torch.device("mps"))],
)
def test_an_impossible_request_is_a_usage_error(name, device):
    with pytest.raises(UsageError):
        select_renderer(name, device)


@pytest.mark.parametrize("name", ["auto", "cuda", "nvdiffrast"])
def test_cuda_without_a_device_never_falls_back(name, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(ResourceError, match="needs a CUDA device"):
        select_renderer(name, CUDA)


def test_auto_on_cuda_is_nvdiffrast_when_it_is_installed(stand_in_installed, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    assert select_renderer("auto", CUDA).name == "nvdiffrast"


@pytest.mark.parametrize(("name", "remedy"), [("auto", "install triton"), ("nvdiffrast", "--renderer cuda")])
def test_a_missing_library_is_named(name, remedy, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    for module in ("triton", "nvdiffrast"):
        monkeypatch.setitem(sys.modules, module, None)
        monkeypatch.delitem(sys.modules, f"faceswap3d.render.gpu.{module}_raster", raising=False)
    with pytest.raises(ResourceError, match=remedy):
        select_renderer(name, CUDA)
