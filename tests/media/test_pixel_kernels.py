"""The compiled loops that read a plate, beside plain statements of them."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from media.plates import ocio

from faceswap3d.media import Box
from faceswap3d.media.colour import named_space
from faceswap3d.media.encoding import KNEE, encode
from faceswap3d.media.planar import Axis, Coding, PlanarRaster
from faceswap3d.media.raster import PackedRaster

SEEDED = settings(derandomize=True, deadline=None, database=None, max_examples=100)
CORNERS, STEPS = st.integers(0, 9), st.integers(1, 7)


def shares(start, stop, step, axis, length):
    """(blocks, samples) how much of each block of pixels each sample covers. The edge repeats."""
    centres = (np.arange(start, stop, step)[:, None] + (step - 1) / 2 - axis.site) / axis.pitch
    half, samples = max(step / axis.pitch, 1) / 2, np.arange(-8, length + 8)
    overlap = (np.minimum(centres + half, samples + 0.5) - np.maximum(centres - half, samples - 0.5)).clip(0)
    return overlap / (2 * half) @ np.eye(length)[samples.clip(0, length - 1)]


def whole_blocks(x, y, step):
    return Box(x, y, x + (31 - x) // step * step, y + (23 - y) // step * step)


@SEEDED
@given(CORNERS, CORNERS, STEPS, *[st.sampled_from([Axis(), Axis(2), Axis(2, 0.5), Axis(4), Axis(4, 1.5)])] * 2)
def test_a_planar_block_is_the_mean_of_the_samples_under_it(x, y, step, across, down):
    rng, box = np.random.default_rng(step), whole_blocks(x, y, step)
    grids = [(Axis(), Axis()), (across, down), (across, down)]
    planes = [rng.integers(0, 1024, (-(-23 // v.pitch), 40), np.uint16)[:, : -(-31 // u.pitch)] for u, v in grids]
    expected = [
        shares(box.y0, box.y1, step, v, len(plane)) @ plane @ shares(box.x0, box.x1, step, u, plane.shape[1]).T
        for plane, (u, v) in zip(planes, grids, strict=True)
    ]
    signal = PlanarRaster(planes, None, Coding(10, 0, True, (across, down))).signal(box, step)
    np.testing.assert_allclose(signal * 1023, np.dstack(expected), atol=0.01)


@SEEDED
@given(CORNERS, CORNERS, STEPS)
def test_a_block_of_half_floats_is_the_mean_of_the_finite_ones(x, y, step):
    pixels, box = np.random.default_rng(step).normal(size=(23, 31, 5)).astype(np.float16), whole_blocks(x, y, step)
    pixels[12, 12], pixels[13, 13] = np.nan, np.inf
    plain = np.nan_to_num(pixels[box.slices][..., [4, 1, 0]].astype(float), posinf=0)
    expected = plain.reshape(len(plain) // step, step, -1, step, 3).mean((1, 3))
    np.testing.assert_allclose(PackedRaster(pixels, (4, 1, 0), 2, 16).signal(box, step), expected, atol=1e-5)


@pytest.mark.parametrize(
    "name",
    ["Rec.1886 Rec.709 - Display", "ARRI LogC4", "ACEScct", "ADX10", "Rec.2100-PQ - Display", "Rec.2100-HLG - Display"],
)
def test_a_space_converts_as_opencolorio_does_on_and_off_its_tables(name):
    signal = np.random.default_rng(1).uniform(-0.2, 1.0, (50, 40, 3)).astype(np.float32)
    expected, config = signal.copy(), ocio.Config.CreateFromFile("ocio://studio-config-latest")
    config.getProcessor(name, "lin_rec709").getDefaultCPUProcessor().applyRGB(expected)
    error = np.abs(named_space(name).to_linear(signal) - expected)
    assert (error <= 1e-3 * (np.abs(expected).max(2, keepdims=True) + 0.01)).all()


def test_the_encoding_is_the_srgb_curve_up_to_its_knee():
    linear = np.linspace(0, KNEE, 10001)
    srgb = np.where(linear < 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)
    np.testing.assert_allclose(encode(linear), 0.02 + 0.97 * srgb, atol=2e-6)
