"""The occluders here are drawn by the tests, and share no code with those that the network learned from."""

from contextlib import closing
from dataclasses import replace

import cv2
import numpy as np
import pytest
from footage import SHOT, lossless, pixels

from faceswap3d.face.crops import resize
from faceswap3d.face.spool import Spool
from faceswap3d.geometry.camera import project
from faceswap3d.geometry.landmarks import EYES
from faceswap3d.geometry.transforms import transform
from faceswap3d.media import open_footage
from faceswap3d.occlusion.appearance import Appearance, sample_indices
from faceswap3d.occlusion.matte import Occluders, study, study_footage
from faceswap3d.occlusion.stored import stored_crops
from faceswap3d.occlusion.training_crops import training_crops
from faceswap3d.occlusion.wrapping import FACE
from faceswap3d.progress import SILENT

SIZE = 160
SKIN, BLUE = (0.66, 0.48, 0.4), (0.15, 0.25, 0.6)


@pytest.fixture(scope="module")
def crops(clip):
    return {index: resize(crop, SIZE) for index, crop in stored_crops(clip, sample_indices(clip.track, 24))}


@pytest.fixture(scope="module")
def occluders(clip, crops, network):
    return Occluders(clip.track, study(clip.track, crops.items(), network), network)


def face_of(occluders, index):
    return resize(occluders.guide(index)[..., FACE], SIZE) > 0.9


def barred(crop, left, colour, width=44):
    inside = np.zeros((SIZE, SIZE), bool)
    inside[:, max(left, 0) : max(left + width, 0)] = True
    return np.where(inside[..., None], np.float32(colour), crop), inside


def bespectacled(crop, track, index):
    """Round black frames, and the pixels of the pupils."""
    eyes = np.stack([track.neutral[eye.corners].mean(0) for eye in EYES])
    left, right = project(track.crop_from_head(index, SIZE), eyes)[:, :2].round().astype(int)
    frames = np.zeros((SIZE, SIZE), np.uint8)
    for centre in (left, right):
        cv2.ellipse(frames, centre + np.array([0, 2]), (19, 14), 0, 0, 360, 255, 2, cv2.LINE_AA)
    cv2.line(frames, left + np.array([19, -2]), right - np.array([19, 2]), 255, 2, cv2.LINE_AA)
    alpha = frames[..., None] / np.float32(255)
    return crop + alpha * (0.12 - crop), frames > 250, ([left[1], right[1]], [left[0], right[0]])


def test_a_clean_face_is_never_hidden(clip, network):
    footage = open_footage(SHOT)
    appearance = study_footage(clip.track, footage, network)
    occluders = Occluders(clip.track, appearance, network)
    assert not appearance.glasses.any()
    for index, crop in stored_crops(clip, np.flatnonzero(clip.track.found)):
        matte = occluders.matte(crop, index)
        assert matte.shape == crop.shape[:2] and matte.dtype == np.float32
        assert matte.mean() < 0.002


def test_new_light_and_a_soft_shadow_are_no_occluders(occluders, crops):
    shadow = 1 - 0.35 / (1 + np.exp((np.arange(SIZE, dtype=np.float32) - 70) / 5))
    for index, crop in list(crops.items())[::4]:
        assert occluders.matte(crop * shadow[:, None] * np.float32((0.85, 1, 1.15)), index).mean() < 0.002


@pytest.mark.parametrize("colour", [SKIN, BLUE])
def test_a_bar_that_crosses_the_whole_shot_stays_in_front(clip, crops, network, colour):
    frames = {index: barred(crop, 7 * k - 20, colour) for k, (index, crop) in enumerate(crops.items())}
    appearance = study(clip.track, ((index, crop) for index, (crop, _) in frames.items()), network)
    occluders, held, spilt, edge = Occluders(clip.track, appearance, network), [], [], []
    for index, (crop, inside) in frames.items():
        matte, face = occluders.matte(crop, index), face_of(occluders, index)
        # Within a few pixels of the edge the matte is soft, and the least change to the track tips them either way.
        core, around = (grow(np.uint8(inside), np.ones((7, 7))) > 0 for grow in (cv2.erode, cv2.dilate))
        held.extend(matte[face & core] > 0.95)
        spilt.extend(matte[face & ~around])
        edge.extend(matte[face & inside & ~core])
    assert np.mean(held) > 0.93 and np.mean(edge) > 0.7
    assert np.mean(spilt) < 0.07


def test_edges_are_soft_and_grain_does_not_move_them(occluders, crops):
    index, rng = next(iter(crops)), np.random.default_rng(0)
    crop = barred(crops[index], 50, SKIN)[0]
    mattes = np.stack([occluders.matte(crop + rng.normal(0, 0.01, crop.shape).astype("f4"), index) for _ in range(6)])
    edge = (mattes.mean(0) > 0.05) & (mattes.mean(0) < 0.95)
    assert edge.sum() > 2 * 2 * 100  # two edges, each over 2 pixels wide and 100 long
    assert mattes.std(0)[edge].mean() < 0.06


def test_frames_stay_in_front_and_eyes_show_through(clip, crops, network):
    frames = {index: bespectacled(crop, clip.track, index) for index, crop in crops.items()}
    appearance = study(clip.track, ((index, parts[0]) for index, parts in frames.items()), network)
    occluders, rims, pupils = Occluders(clip.track, appearance, network), [], []
    for index, (crop, rim, centres) in frames.items():
        matte = occluders.matte(crop, index)
        rims.extend(matte[rim & face_of(occluders, index)])
        pupils.extend(matte[centres])
    assert np.mean(rims) > 0.85
    assert np.mean(pupils) < 0.05


def test_an_occluder_leaves_the_training_masks(clip, network, workspace, tmp_path):
    track = replace(clip.track, confidence=clip.track.confidence * (clip.track.numbers < 28))
    frames = np.array(pixels(SHOT)[:28])
    left, right = transform(np.linalg.inv(track.crop_from_plate[0]), np.array([[0.28, 0.5], [0.52, 0.5]]))[:, 0]
    frames[0][:, int(left) : int(right)] = (40, 60, 150)
    footage = open_footage(lossless(tmp_path / "barred.mkv", frames))
    with closing(Spool(tmp_path)) as spool:
        masked = next(training_crops(workspace.networks, network, footage, track, None, spool, SILENT))
    clean, size = clip.crops[0], len(masked)
    bar, rest = np.s_[:, size * 33 // 100 : size * 47 // 100, 3], np.s_[:, size * 6 // 10 :, 3]
    assert masked[bar].sum() < 0.02 * clean[bar].sum()
    assert masked[rest].sum() > 0.9 * clean[rest].sum()


def test_one_frame_is_enough_to_swap(clip, crops, network):
    index, crop = next(iter(crops.items()))
    occluders = Occluders(clip.track, study(clip.track, [(index, crop)], network), network)
    assert occluders.matte(crop, index).max() < 0.01


def test_what_covered_most_of_a_shot_leaves_no_ghost(clip, crops, network):
    frames = [(index, barred(crop, 50, SKIN)[0] if k % 4 else crop) for k, (index, crop) in enumerate(crops.items())]
    occluders = Occluders(clip.track, study(clip.track, frames, network), network)
    assert np.mean([occluders.matte(crop, index).mean() for index, crop in frames[::4]]) < 0.01


@pytest.mark.parametrize("level", [0.0, 1.0])
def test_a_blank_frame_gives_a_valid_matte(occluders, crops, level):
    matte = occluders.matte(np.full((SIZE, SIZE, 3), level, np.float32), next(iter(crops)))
    assert ((matte >= 0) & (matte <= 1)).all()


def test_a_saved_appearance_gives_the_same_mattes_in_any_order(clip, crops, network, occluders, tmp_path):
    study(clip.track, crops.items(), network).save(tmp_path / "appearance.safetensors")
    again = Occluders(clip.track, Appearance.load(tmp_path / "appearance.safetensors"), network)
    frames = [(barred(crop, 60, BLUE)[0], index) for index, crop in list(crops.items())[:3]]
    backward = [again.matte(*frame) for frame in frames[::-1]]
    assert np.array_equal([occluders.matte(*frame) for frame in frames], backward[::-1])
