"""Colour spaces, the networks' encoding, and changing a frame."""

import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from media import plates
from media.plates import BOX, converted, image, ocio

from faceswap3d.errors import InputError, UsageError
from faceswap3d.media import Box, open_footage
from faceswap3d.media.encoding import decode, encode

PICTURE = plates.scene()
LINEAR = converted(PICTURE, "lin_rec709")
SEEDED = settings(derandomize=True, deadline=None, database=None, max_examples=60)
FORMS = ["yuv420p", "yuv422p10le", "yuv411p", "yuv444p12le", "gbrp10le", "gray", "half", "uint16"]


def linear_of(path, colorspace=None):
    return next(open_footage(path, colorspace).read()).linear()


@SEEDED
@given(st.lists(st.floats(-1, 100, width=32), min_size=1))
def test_the_encoding_inverts(values):
    encoded = encode(np.float32(values))
    assert encoded.dtype == np.float32 and (encoded > 0).all() and (encoded < 1).all()
    np.testing.assert_allclose(decode(encoded), values, rtol=1e-4, atol=1e-6)


@SEEDED
@given(st.floats(width=32))
def test_the_encoding_is_bounded_and_decoding_is_finite(value):
    assert np.isfinite(decode(np.float32([value]))).all()
    assert np.isnan(value) or 0 <= encode(np.float32([value]))[0] <= 1


def test_the_encoding_rises_smoothly_and_looks_like_srgb():
    slopes = np.diff(encode(np.linspace(-0.001, 2, 20001)).astype(float))
    assert slopes.min() > 0 and np.abs(np.log(slopes[1:] / slopes[:-1])).max() < 0.15
    assert np.abs(encode(LINEAR) * 255 - PICTURE).max() < 5


def test_importing_media_loads_no_codec_and_no_torch():
    script = "import sys, faceswap3d.media, faceswap3d.media.encoding; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"av", "OpenImageIO", "PyOpenColorIO", "fileseq", "torch"}.intersection(modules)


@pytest.fixture(scope="module", params=FORMS)
def noisy(request, tmp_path_factory):
    """Odd-sized noise, with illegal codes where the format has any."""
    folder, random = tmp_path_factory.mktemp("noise"), np.random.default_rng(0)
    if request.param in ("half", "uint16"):
        name = "a.exr" if request.param == "half" else "a.dpx"
        return open_footage(image(folder / name, random.random((31, 45, 3), np.float32), request.param), "ARRI LogC4")
    high = 256 if not request.param.endswith("le") else 2 ** int(request.param[-4:-2])
    data = random.integers(0, high, 45 * 31 * 3).astype(np.uint8 if high == 256 else "<u2").tobytes()
    source = f"-f rawvideo -pix_fmt {request.param} -s 45x31 -i -"
    plates.ffmpeg(source, "-frames:v 1 -c:v ffv1 -level 1", folder / "a.mkv", data=data)
    return open_footage(folder / "a.mkv", "Rec.1886 Rec.709 - Display")


def stored(frame):
    raster = frame.raster
    return [plane.copy() for plane in getattr(raster, "planes", None) or np.moveaxis(raster.pixels, -1, 0)]


@st.composite
def boxes(draw):
    x0, y0 = draw(st.integers(0, 44)), draw(st.integers(0, 30))
    return Box(x0, y0, draw(st.integers(x0 + 1, 45)), draw(st.integers(y0 + 1, 31)))


@settings(SEEDED, max_examples=20)
@given(box=boxes(), seed=st.integers(0, 99))
def test_a_box_reads_as_in_the_whole_and_changes_only_under_its_matte(noisy, box, seed):
    frame = next(noisy.read())
    before, linear = stored(frame), frame.linear(box)
    np.testing.assert_allclose(linear, frame.linear()[box.slices], rtol=1e-4, atol=1e-5)
    frame.replace(box, linear, np.ones(linear.shape[:2], bool))
    assert all(map(np.array_equal, before, stored(frame)))
    matte = np.zeros((31, 45), bool)
    matte[box.slices] = np.random.default_rng(seed).random(linear.shape[:2]) < 0.8
    frame.replace(box, linear * 0 + [0.4, 0.2, 0.1], matte[box.slices])
    for old, new in zip(before, stored(frame), strict=True):
        down, across = -(-31 // old.shape[0]), -(-45 // old.shape[1])
        moved = np.kron(old != new, np.ones((down, across), bool))[:31, :45]
        assert not (moved & ~matte).any()


@pytest.mark.parametrize("form", ["yuv420p", "yuv422p10le", "yuv444p10le"])
def test_a_new_colour_lands_where_it_was_put(tmp_path, form):
    plate = plates.movie(tmp_path / "a.mkv", [PICTURE], f"-vf {plates.TO_709} -c:v ffv1 -pix_fmt {form}")
    frame = next(open_footage(plate).read())
    weight = np.outer(np.hanning(31), np.hanning(33))[..., None]
    wanted = frame.linear(BOX) * (1 - weight) + np.float32([0.5, 0.2, 0.1]) * weight
    frame.replace(BOX, wanted, weight[..., 0] > 0)
    assert np.abs(encode(frame.linear(BOX)) - encode(wanted)).mean() < 0.6 / 255


def test_a_thumbnail_averages_its_blocks_signal(tmp_path):
    frame = next(open_footage(plates.movie(tmp_path / "a.mkv", [PICTURE], "-c:v ffv1 -pix_fmt yuv420p")).read())
    box = Box(3, 5, 3 + 3 * 17, 5 + 2 * 17)
    blocks = frame.raster.signal(box).reshape(2, 17, 3, 17, 3)
    np.testing.assert_allclose(frame.raster.signal(box, 17), blocks.mean(axis=(1, 3)), atol=0.03)


@pytest.mark.parametrize("step", [1, 3])
def test_bands_leave_no_seams(tmp_path, monkeypatch, step):
    frame = next(open_footage(plates.movie(tmp_path / "a.mkv", [PICTURE], "-c:v ffv1 -pix_fmt yuv420p")).read())
    whole = frame.linear(BOX, step)
    monkeypatch.setattr("faceswap3d.media.footage.BAND_PIXELS", 40)
    np.testing.assert_allclose(frame.linear(BOX, step), whole, atol=1e-5)


@pytest.mark.parametrize("step", [2, 3, 8])
def test_a_reduced_picture_averages_its_blocks(tmp_path, step):
    movie = plates.movie(tmp_path / "a.mkv", [PICTURE], "-c:v ffv1 -pix_fmt yuv420p")
    for path in (movie, image(tmp_path / "a.exr", LINEAR, "half"), image(tmp_path / "a.png", PICTURE)):
        frame, (height, width) = next(open_footage(path).read()), (31 // step, 33 // step)
        blocks = frame.linear(BOX)[: height * step, : width * step].reshape(height, step, width, step, 3)
        np.testing.assert_allclose(frame.linear(BOX, step), blocks.mean(axis=(1, 3)), atol=0.012)
        assert frame.linear(Box(0, 0, 1, 20), step).shape == (20 // step, 0, 3)


def test_nan_and_infinity_never_spread(tmp_path):
    pixels = LINEAR.copy()
    pixels[2, 2], pixels[28, 30, 0], pixels[30, 32, 1] = np.nan, np.inf, np.nan
    plate = image(tmp_path / "a.exr", pixels, "half", colorInteropID="lin_ap1_scene")
    frame = next(open_footage(plate).read())
    assert np.isfinite(frame.linear()).all() and frame.linear(step=4).max() < 2
    after = plates.exr_pixels(plates.darken(plate))
    assert np.isnan(after[2, 2]).all() and (~np.isfinite(after)).sum() == 3


def test_one_shot_in_three_spaces_is_one_light(tmp_path):
    video = np.rint(converted(PICTURE, "Rec.1886 Rec.709 - Display") * 65535).astype(np.uint16)
    shots = [
        (plates.movie(tmp_path / "a.mov", [video], f"-vf {plates.TO_709} {plates.PRORES}"), None),
        (image(tmp_path / "a.dpx", converted(PICTURE, "ARRI LogC4"), "uint16", oiio__BitsPerSample=10), "ARRI LogC4"),
        (image(tmp_path / "a.exr", converted(PICTURE, "ACEScg"), "half", colorInteropID="lin_ap1_scene"), None),
    ]
    expected = np.where(plates.outside(64, 96)[..., None], LINEAR, LINEAR / 2)
    for plate, space in shots:
        result = linear_of(plates.darken(plate, colorspace=space), space)
        assert np.abs(encode(result) - encode(expected))[BOX.slices].mean() < 1.2 / 255


@pytest.mark.parametrize(
    ("space", "xy"),
    [
        ("ACES2065-1", (0.7347, 0.2653, 0, 1, 0.0001, -0.077, 0.32168, 0.33767)),
        ("Linear AdobeRGB", (0.64, 0.33, 0.21, 0.71, 0.15, 0.06, 0.3127, 0.329)),
        ("CIE XYZ-D65 - Display-referred", (1, 0, 0, 1, 0, 0, 1 / 3, 1 / 3)),
    ],
)
def test_exr_chromaticities_are_honoured(tmp_path, space, xy):
    plate = image(tmp_path / "a.exr", converted(PICTURE, space), "float", chromaticities=("float[8]", xy))
    np.testing.assert_allclose(linear_of(plate), LINEAR, atol=1e-4)
    np.testing.assert_allclose(linear_of(plate, open_footage(plate).colorspace), LINEAR, atol=1e-4)


def test_wide_gamut_sdr_video_is_read_by_its_primaries(tmp_path):
    signal = np.rint(converted(PICTURE, "Linear Rec.2020") ** (1 / 2.4) * 65535).astype(np.uint16)
    tags = "setparams=color_primaries=bt2020:color_trc=bt2020-10"
    plate = plates.movie(tmp_path / "a.mkv", [signal], f"-vf {tags} -c:v ffv1 -pix_fmt gbrp16le")
    np.testing.assert_allclose(linear_of(plate), LINEAR, atol=1e-3)


@pytest.mark.parametrize(("size", "matrix"), [((96, 64), "smpte170m"), ((1280, 64), "bt709")])
def test_untagged_video_takes_the_matrix_of_its_size(tmp_path, size, matrix):
    red = np.full((size[1], size[0], 3), plates.RED, np.uint8)
    chain = f"zscale=matrix={matrix}:range=tv,format=yuv444p,setparams=colorspace=unknown"
    plate = plates.movie(tmp_path / "a.mkv", [red], f"-vf {chain} -c:v ffv1")
    assert np.abs(linear_of(plate) ** (1 / 2.4) * 255 - plates.RED).max() < 1.6  # half a code of luma and chroma


def test_untagged_deep_video_and_unknown_names_point_at_the_flag(tmp_path):
    plate = plates.movie(tmp_path / "a.mov", [PICTURE], plates.PRORES)
    with pytest.raises(UsageError, match=r"a\.mov does not state its colour space.*--colorspace"):
        open_footage(plate)
    with pytest.raises(UsageError, match=r"--colorspace 'logc4'.*did you mean 'ARRI LogC4'"):
        open_footage(plate, "logc4")


@pytest.mark.parametrize("interchange", [True, False])
def test_a_studio_s_config_is_honoured(tmp_path, monkeypatch, interchange):
    config = ocio.Config.CreateRaw()
    show = ocio.ColorSpace(name="show_log", toReference=ocio.LogTransform(2, ocio.TRANSFORM_DIR_INVERSE))
    config.addColorSpace(ocio.ColorSpace(name="reference"))
    config.addColorSpace(show)
    config.setRole("scene_linear", "reference")
    if interchange:
        config.setRole("aces_interchange", "reference")
    rules = config.getFileRules()
    rules.insertRule(0, "scans", "show_log", "*", "dpx")
    config.setFileRules(rules)
    (tmp_path / "show.ocio").write_text(config.serialize())
    monkeypatch.setenv("OCIO", str(tmp_path / "show.ocio"))
    plate = image(tmp_path / "a.dpx", PICTURE, "uint16")
    reference = 2 ** (PICTURE / np.float32(255))
    expected = converted(reference, "lin_rec709", "ACES2065-1") if interchange else reference
    assert open_footage(plate).colorspace == "show_log"
    np.testing.assert_allclose(linear_of(plate), expected, atol=1e-3)
    np.testing.assert_allclose(linear_of(image(tmp_path / "a.png", PICTURE)), LINEAR, atol=1e-4)


def test_a_broken_config_is_named(tmp_path, monkeypatch):
    plate = image(tmp_path / "a.png", PICTURE)
    monkeypatch.setenv("OCIO", str(tmp_path / "gone.ocio"))
    with pytest.raises(InputError, match=r"\$OCIO.*gone\.ocio"):
        open_footage(plate)
