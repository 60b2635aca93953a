"""Normalised crops, and the masks that go with them."""

import cv2
import numpy as np
import pytest
from command import INPUT, USAGE, refusal, run
from footage import ACTOR, FACE, SHOT, SIDE, lossless, portrait
from media import plates

from faceswap3d.face.crops import normalise
from faceswap3d.geometry.camera import project
from faceswap3d.geometry.landmarks import BROWS, EYE_LINE, EYES, LIPS, NOSE
from faceswap3d.media import open_footage
from faceswap3d.media.encoding import decode
from faceswap3d.stages.shots import prep_shot
from faceswap3d.store.performer import Performer
from faceswap3d.store.project import Project


def clips_of(root, name):
    return Performer.load(Project(root), name).open_clips(Project(root))


def in_plate(crop, crop_from_plate):
    matrix = np.diag([len(crop), len(crop), 1]) @ crop_from_plate @ [[1, 0, 0.5], [0, 1, 0.5], [0, 0, 1]]
    return cv2.warpAffine(crop, matrix[:2] - [0, 0, 0.5], (SIDE, SIDE), flags=cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP)


def test_normalising_is_upright_and_reversible(tmp_path, workspace):
    tilted = cv2.warpAffine(portrait(), cv2.getRotationMatrix2D((98, 118), 35, 1), (SIDE, SIDE))
    linear = plates.converted(tilted, "lin_rec709") * 20
    footage = open_footage(plates.image(tmp_path / "bright.exr", linear))
    track = prep_shot(workspace, footage.path).track
    left, right = project(track.crop_from_head(0, 1), track.neutral[EYE_LINE])[:, :2]
    assert abs(left[1] - right[1]) < 0.01 and 0.35 < right[0] - left[0] < 0.5
    crop, gain = normalise(next(footage.read()), footage, track.crop_from_plate[0], 384)
    assert crop.min() > 0 and crop.max() < 1
    assert np.abs(in_plate(decode(crop) / gain, track.crop_from_plate[0])[FACE] / linear[FACE] - 1).mean() < 0.01


@pytest.mark.parametrize("index", [0, 21, 42, 63])
def test_masks_hold_the_features_and_leave_out_hair_and_background(prepared, index):
    (clip,) = clips_of(prepared, "actor")
    track, (red, green, blue, face, background) = clip.track, np.moveaxis(clip.crops[index] / 255, -1, 0)
    points = project(track.crop_from_head(index, len(face)), track.neutral + track.expression[index]).astype(int)
    near_side = [*BROWS[1], *EYES[1].contour, *LIPS.contour[3:10], *NOSE[:4]]
    assert face[points[near_side, 1], points[near_side, 0]].mean() > 0.95

    def patches(pixels):
        return cv2.erode(pixels.astype(np.uint8), np.ones((9, 9))).astype(bool)

    # The actor has black hair, and stands before a blue-grey wall.
    hair, wall = patches(red < 0.3), patches((blue > red + 0.03) & (green > 0.35))
    hair[points[BROWS[0] + BROWS[1], 1].min() - 10 :] = False
    assert min(hair.mean(), wall.mean()) > 0.01
    assert face[hair].mean() < 0.02 and face[wall].mean() < 0.002
    assert background[wall].mean() > 0.85 and (background * face).mean() < 0.005


def test_the_users_masks_take_the_place_of_ours_frame_by_frame(tmp_path, empty):
    clip = lossless(tmp_path / "clip.mkv", [portrait()] * 3)
    masks = np.zeros((3, SIDE, SIDE, 1), np.uint8)
    for index, mask in enumerate(masks):
        mask[90:150, 70 + 15 * index : 95 + 15 * index] = 255
        plates.image(tmp_path / f"roto.{1001 + index}.png", mask)
    run("prep", clip, "--as double --frames 1-2 --masks roto.####.png")
    (prepared,) = clips_of(empty, "double")
    for index, mask in enumerate(masks[1:, ..., 0]):
        ours = in_plate(prepared.crops[index][..., 3].copy(), prepared.track.crop_from_plate[index])
        assert np.array_equal(ours > 127, mask > 127)


def test_masks_that_do_not_fit_are_refused(tmp_path, empty, still):
    small = plates.image(tmp_path / "small.png", portrait()[::2, ::2])
    assert "108x108" in refusal(INPUT, "prep", still, "--as double --masks", small)
    assert "once for each clip" in refusal(
        USAGE, "prep", still, plates.image(tmp_path / "b.png", portrait(ACTOR)), "--as double --masks", still
    )


def test_masks_that_miss_the_face_are_refused(tmp_path, empty, still):
    black = plates.image(tmp_path / "black.png", 0 * portrait())
    assert "black.png" in refusal(INPUT, "prep", still, "--as double --masks", black)


def test_a_performer_is_the_same_on_any_threads_and_from_a_stored_survey(empty):
    def prepared(threads):
        run("prep", SHOT, f"--as double --frames 0-50x2 --boxes 1 --threads {threads}")
        (folder,) = empty.glob("performers/double/clips/*")
        arrays = [*vars(clips_of(empty, "double")[0].track).values(), np.load(folder / "crops.npy")]
        (folder / "crops.npy").unlink()
        return arrays

    for first, second in zip(prepared(3), prepared(1), strict=True):
        np.testing.assert_array_equal(first, second)
