"""Float32 on the CPU takes the compiled kernels, and float64 takes plain torch. Values and gradients must agree."""

import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from faceswap3d.comb import losses
from faceswap3d.training.tensors import resized, resized_onto

quick = settings(max_examples=40, deadline=None, derandomize=True)
sides = st.integers(2, 30)


def assert_twins(function, *shapes, learned=1):
    generator, results = torch.Generator().manual_seed(0), []
    inputs = [torch.rand(shape, generator=generator) for shape in shapes]
    for dtype in (torch.float32, torch.float64):
        leaves = [each.to(dtype, copy=True).requires_grad_(k < learned) for k, each in enumerate(inputs)]
        value = function(*leaves)
        weights = torch.rand(value.shape, generator=generator.manual_seed(1)).to(dtype)
        results.append([value, *torch.autograd.grad(value, leaves[:learned], weights)])
    for fast, plain in zip(*results, strict=True):
        assert (fast - plain).abs().max() <= 1e-3 * plain.abs().max()


@quick
@given(st.integers(1, 3), st.integers(1, 9), sides, sides, sides, sides, st.booleans())
def test_resizing(count, depth, height, width, new_height, new_width, shared):
    images, base = (count, depth, height, width), (1 if shared else count, depth, new_height, new_width)
    assert_twins(lambda images: resized(images, base[2:]), images)
    assert_twins(lambda images, base: resized_onto(images, base, 0.7), images, base, learned=2)


@quick
@given(st.integers(1, 3), st.integers(2, 7), st.integers(2, 7), st.integers(0, 2))
def test_mismatch(count, rows, columns, term):
    shapes = [(count, depth, 4 * rows, 4 * columns) for depth in (4, 3, 1, 1)]
    assert_twins(lambda *pictures: losses.mismatch(*pictures)[term], *shapes)


@quick
@given(st.integers(1, 3), st.integers(1, 5), sides, sides)
def test_restraint(count, depth, height, width):
    assert_twins(losses.restraint, (count, depth, height, width))
