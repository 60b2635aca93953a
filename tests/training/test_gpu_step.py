"""The comb's step as a GPU runs it: what can be shown without one, and then the same on a real device."""

import csv
from contextlib import nullcontext
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only
from training.puppets import NAMES, add_puppets

from faceswap3d.comb.assembly import assemble, mix_precision
from faceswap3d.comb.presets import PRESETS
from faceswap3d.render import Topology, select_renderer
from faceswap3d.render.gpu.renderer import TensorRenderer
from faceswap3d.render.repeatable import one_thread
from faceswap3d.render.triangles import drawn_triangles
from faceswap3d.stages.train import TrainSettings, step_on_cpu, step_on_gpu, train
from faceswap3d.stages.workspace import Workspace
from faceswap3d.training import graphs
from faceswap3d.training.loop import make_optimiser
from faceswap3d.training.method import Request

CPU, CUDA, META = map(torch.device, ("cpu", "cuda", "meta"))
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")


def assembled(puppets, preset, device, renderer=None):
    """In float32."""
    torch.manual_seed(0)
    return assemble(
        Request(puppets, preset, None, device, renderer or select_renderer(device.type, device), mixed=False)
    )


def under_way(run):
    """With no layer at zero, as some start, which would hide the gradients of all before them."""
    run.initialise([])
    generator = torch.Generator().manual_seed(0)
    for parameter in run.trainee.module.parameters():
        if not parameter.any():
            parameter.detach().copy_(0.003 * torch.randn(parameter.shape, generator=generator))
    return run.trainee


def results(trainee, losses_of=None):
    """The losses, and the gradient of each of Adam's groups."""
    losses = (losses_of or trainee.losses)(np.random.default_rng(3), 0.3)
    trainee.module.zero_grad()
    sum(losses.values()).backward()
    groups = ([p.grad.flatten() for p in group["params"] if p.grad is not None] for group in trainee.parameter_groups())
    return {name: loss.item() for name, loss in losses.items()}, [torch.cat(each).cpu() for each in groups if each]


def assert_alike(found, expected):
    assert found[0] == pytest.approx(expected[0], rel=0.05, abs=1e-5)
    for ours, true in zip(found[1], expected[1], strict=True):
        assert (ours - true).norm() < 0.2 * true.norm()


def test_performers_on_cores_of_their_own_take_the_same_step(puppets):
    trainee, threads = under_way(assembled(puppets, "draft", CPU)), torch.get_num_threads()
    with one_thread():
        expected = results(trainee)
    torch.set_num_threads(2)
    try:
        found = results(trainee, step_on_cpu(trainee))
    finally:
        torch.set_num_threads(threads)
    assert found[0] == pytest.approx(expected[0], rel=1e-4)
    for ours, true in zip(found[1], expected[1], strict=True):
        assert (ours - true).norm() < 1e-3 * true.norm()


class Unrasterised(TensorRenderer):
    """The Triton renderer, but for its one kernel."""

    def _nearest_triangles(self, points, topology, size):
        drawn_triangles(points, topology)
        return points.new_zeros((len(points), *size), dtype=torch.int32)


class Launches(TorchDispatchMode):
    """Lists each operation with its shapes and constants. Meta tensors have no values, so reading one fails."""

    def __init__(self):
        super().__init__()
        self.listed = []

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        tensors = [each for each in tree_leaves((args, kwargs)) if isinstance(each, torch.Tensor)]
        assert all(each.is_meta or each.dim() == 0 for each in tensors), f"{operation} takes a tensor from the host"
        # Indexing is tagged for the sake of boolean masks, which a meta tensor refuses anyway.
        waits = {torch.Tag.dynamic_output_shape, torch.Tag.data_dependent_output, torch.Tag.cudagraph_unsafe}
        assert operation is torch.ops.aten.index.Tensor or not waits & set(operation.tags), operation
        assert "check_errors" not in str(operation), "use the _ex form of a linalg function"
        constants = tree_map_only(torch.Tensor, lambda t: t.shape if t.is_meta else t.tolist(), (args, kwargs))
        self.listed.append((operation, constants))
        return operation(*args, **kwargs or {})


class NoUploads(TorchFunctionMode):
    """These copy from the host, which the meta device would do unseen."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        assert function not in (torch.tensor, torch.as_tensor, torch.Tensor.new_tensor), function
        if function in (torch.Tensor.__getitem__, torch.Tensor.__setitem__):
            indices = args[1] if isinstance(args[1], tuple) else args[1:2]
            assert not any(isinstance(index, list | tuple | np.ndarray) for index in indices), args[1]
            assert not any(getattr(index, "dtype", None) == torch.bool for index in indices), "a boolean mask"
        return function(*args, **kwargs or {})


@pytest.mark.parametrize("preset", PRESETS)
def test_a_step_never_waits_for_the_device_and_always_launches_the_same(puppets, preset, monkeypatch):
    """Which is what a CUDA graph needs."""
    monkeypatch.setattr(Topology, "__post_init__", lambda _: None)
    monkeypatch.setattr(torch, "autocast", lambda *_, **__: nullcontext())
    monkeypatch.setattr(torch, "randn", torch.empty)  # the weights are never read, and the paper's are many
    trainee, steps = assembled(dict(list(puppets.items())[:1]), preset, META, Unrasterised()).trainee, []
    trainee.losses(np.random.default_rng(0), 0)  # a graph too is captured after a first step has filled any caches
    for seed, done in enumerate((0.0, 0.45)):
        drawn = trainee.draw(np.random.default_rng(seed), done)
        assert sum(each.nbytes for each in drawn) < 2000
        with Launches() as launches, NoUploads():
            total = sum(trainee.losses_of(*drawn).values())
        steps.append(launches.listed)
    assert len(steps[0]) > 200 and steps[0] == steps[1]
    with Launches(), NoUploads():
        total.backward()


@pytest.mark.parametrize("preset", ["draft", "paper"])
def test_mixed_precision_gives_nearly_the_same_step_and_the_very_same_validation(puppets, preset, monkeypatch):
    """A CPU may have to emulate bfloat16, so these networks are small."""
    design = PRESETS[preset].architecture
    design = replace(design, dynamic_size=32, geometry_size=32, code_size=8, texture_widths=(16, 8))
    design = design if design.tracked else replace(design, encoder_widths=(4,) * 7)
    monkeypatch.setitem(PRESETS, preset, replace(PRESETS[preset], architecture=design, batch=1))
    run = assembled(dict(list(puppets.items())[:1]), preset, CPU)
    full, error = results(under_way(run)), run.fixed_error()
    mix_precision(run.network)
    assert_alike(mixed := results(run.trainee), full)
    assert mixed[0] != full[0] and run.fixed_error() == error


class Line:
    def __init__(self):
        self.module = torch.nn.Linear(2, 1)

    def draw(self, rng, done):
        return torch.from_numpy(rng.standard_normal((4, 2), np.float32)), torch.tensor(1 + 9 * done)

    def losses_of(self, inputs, weight):
        return {"error": weight * (self.module(inputs) - 3).square().mean()}

    def losses(self, rng, done):
        return self.losses_of(*self.draw(rng, done))


def refuse(step, example):
    raise RuntimeError("operation not permitted when stream is capturing\nand more")


@pytest.mark.parametrize(
    ("capture", "complaint"),
    [
        (lambda step, example: step, None),
        (lambda step, example: lambda inputs, _: step(inputs, example[1]), "from the plain step"),
        (lambda step, example: lambda *drawn: {"error": step(*drawn)["error"] * torch.nan}, "from the plain step"),
        (refuse, "stream is capturing);"),
    ],
)
def test_a_graph_is_used_only_if_it_matches_the_plain_step(capture, complaint, monkeypatch):
    monkeypatch.setattr(graphs, "_captured", capture)
    monkeypatch.setattr(renderer := select_renderer("cpu", CPU), "replayable", True)
    trainee, notes = Line(), []
    workspace = SimpleNamespace(renderer=renderer, device=CPU, progress=SimpleNamespace(note=notes.append))
    losses = step_on_gpu(workspace, trainee, TrainSettings())
    assert losses(np.random.default_rng(5), 0.7) == trainee.losses(np.random.default_rng(5), 0.7)
    assert (losses == trainee.losses) == bool(complaint)
    assert [complaint in note for note in notes] == [True] * bool(complaint)


@needs_gpu
@pytest.mark.parametrize("preset", PRESETS)
def test_a_gpu_takes_the_cpus_step_in_full_and_in_mixed_precision(puppets, preset):
    expected, run = results(under_way(assembled(puppets, preset, CPU))), assembled(puppets, preset, CUDA)
    assert_alike(results(under_way(run)), expected)
    mix_precision(run.network)
    assert_alike(results(run.trainee), expected)


@needs_gpu
@pytest.mark.parametrize("preset", PRESETS)
def test_a_replayed_step_never_waits_and_follows_the_weights_as_they_learn(puppets, preset):
    run = assembled(puppets, preset, CUDA)
    mix_precision(run.network)
    trainee = under_way(run)
    losses, optimiser = graphs.replayed(trainee), make_optimiser(trainee)
    torch.cuda.set_sync_debug_mode("error")
    try:
        for step in range(20):
            optimiser.zero_grad()
            sum(losses(np.random.default_rng(step), step / 20).values()).backward()
            optimiser.step()
    finally:
        torch.cuda.set_sync_debug_mode("default")
    replay, plain = (lambda step=step: step(np.random.default_rng(99), 0.6) for step in (losses, trainee.losses))
    assert graphs.difference(trainee.module, replay, plain, ()) < 0.05


@needs_gpu
def test_a_resumed_run_on_a_gpu_learns_as_much_as_a_plain_one(tmp_path):
    workspace, errors = Workspace(tmp_path, device=CUDA.type, renderer=CUDA.type), []
    add_puppets(workspace.project, frames=64, size=128)
    for settings in (
        TrainSettings(steps=1),
        TrainSettings(steps=150),
        TrainSettings(steps=150, restart=True, plain=True),
    ):
        with (train(workspace, NAMES, settings).folder / "losses.csv").open() as file:
            errors.append(float(list(csv.DictReader(file))[-1]["validation"]))
    untrained, fast, plain = errors
    assert fast < 0.9 * untrained and fast < 1.3 * plain
