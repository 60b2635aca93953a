"""Writing a ProRes plate back with only its changed slices encoded again."""

import numpy as np
import pytest
from media import plates
from media.plates import PRORES, TO_709, movie

from faceswap3d.media import Box, open_footage, open_output

WIDTH, HEIGHT = 366, 70  # rows end in slices of 4, 2 and 1 blocks, and both sides in part of a block
NOISY = np.clip(plates.scene(WIDTH, HEIGHT) + np.random.default_rng(0).normal(0, 4, (HEIGHT, WIDTH, 3)), 0, 255)
BOXES = [Box(130, 20, 150, 30), None, Box(250, 40, WIDTH, HEIGHT), Box(0, 0, WIDTH, HEIGHT)]
SLICES = [Box(128, 16, 256, 32), Box(0, 0, 0, 0), Box(128, 32, WIDTH, HEIGHT), BOXES[3]]
USUALLY_SLICED = [
    ("a.mov", PRORES),
    ("a.mkv", "-c:v prores_aw -profile:v 1 -pix_fmt yuv422p10le"),
    ("a.mxf", PRORES),
    ("a.mov", "-c:v prores_ks -profile:v 4 -pix_fmt yuva444p10le"),
]


def darkened(plate, codec=None):
    """By ffmpeg's decoder: the plate's planes and the output's. Then the luma that the output was given."""
    footage, path, given = open_footage(plate), plate.with_stem("out"), []
    with open_output(footage, path, footage.numbers, codec) as output:
        for frame, box in zip(footage.read(), BOXES, strict=True):
            if box:
                frame.replace(box, frame.linear(box) / 2, np.ones((box.y1 - box.y0, box.x1 - box.x0), bool))
            given.append(frame.raster.planes[0] << 16 - footage.bits)
            output.write(frame)
    before, after = (plates.planes(each, "yuva444p16le", "<u2") for each in (plate, path))
    assert np.abs(after[:, 0] - np.array(given, int)).mean() < 0.01 * 2**16
    return before, after


def plate_of(path, options):
    return movie(path, [NOISY.astype(np.uint8)] * len(BOXES), f"-vf {TO_709} {options}")


@pytest.mark.parametrize(("name", "options"), USUALLY_SLICED)
def test_slices_that_do_not_change_keep_their_samples(tmp_path, name, options):
    before, after = darkened(plate_of(tmp_path / name, options))
    for old, new, box in zip(before, after, SLICES, strict=True):
        kept = np.ones((HEIGHT, WIDTH), bool)
        kept[box.slices] = False
        assert np.array_equal(old[0, kept], new[0, kept])
        kept[box.y0 : box.y1, max(box.x0 - 8, 0) : box.x1 + 8] = False  # chroma is interpolated to compare it
        assert np.array_equal(old[:, kept], new[:, kept])


@pytest.mark.parametrize(
    ("options", "codec"),
    [("-quant_mat proxy", None), ("-mbs_per_slice 4", None), ("-flags +ildct", None), ("", "prores_lt")],
)
def test_a_plate_that_is_coded_otherwise_is_encoded_whole(tmp_path, options, codec):
    before, after = darkened(plate_of(tmp_path / "a.mov", f"{PRORES} {options}"), codec)
    assert (before[1] != after[1]).any()


def test_a_frame_that_is_coded_unlike_the_first_is_encoded_whole(tmp_path):
    parts = [plate_of(tmp_path / f"{k}.mov", f"{PRORES} {more}") for k, more in enumerate(("", "-quant_mat proxy"))]
    (tmp_path / "parts.txt").write_text(f"file {parts[0].name}\noutpoint 0.08\nfile {parts[1].name}\n")
    plates.ffmpeg("-f concat -i", tmp_path / "parts.txt", "-c copy -frames:v 4", tmp_path / "a.mov")
    before, after = darkened(tmp_path / "a.mov")
    assert np.array_equal(before[1], after[1]) and (before[2, :, :16] != after[2, :, :16]).any()


@pytest.mark.parametrize(
    ("name", "options"),
    [
        *USUALLY_SLICED,
        ("a.mov", f"{PRORES} -mbs_per_slice 2"),
        ("a.mov", f"{PRORES} -flags +ildct"),
        ("a.mp4", ""),
    ],
)
def test_part_of_a_frame_reads_as_it_does_in_the_whole(tmp_path, name, options):
    footage = open_footage(plate_of(tmp_path / name, options))
    boxes = {0: Box(160, 42, 200, 46), 2: Box(300, 50, WIDTH, HEIGHT), 3: Box(0, 0, 90, 12)}
    for part, whole in zip(footage.read_within(boxes), footage.read(list(boxes)), strict=True):
        assert part.number == whole.number
        for step in (1, 3):
            np.testing.assert_array_equal(part.linear(boxes[part.number], step), whole.linear(boxes[part.number], step))
        assert (part.raster.size != whole.raster.size) == (
            options == PRORES or "-profile" in options.replace(PRORES, "")
        )
