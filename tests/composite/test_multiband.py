"""Blending a face into a plate."""

from dataclasses import fields, replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from media import plates

from faceswap3d.composite.bend import bend
from faceswap3d.composite.edge import drawn_in
from faceswap3d.composite.multiband import composite
from faceswap3d.geometry.transforms import sample
from faceswap3d.media import Box
from faceswap3d.store.take import Element, Take

SIZE = 128
RADIUS = np.hypot(*(np.mgrid[:SIZE, :SIZE] - 63.5))
MATTE = np.uint8(255 * np.clip((48 - RADIUS) / 4, 0, 1))
PLATE = (plates.scene(SIZE, SIZE) / np.float32(400)).astype(np.float16).astype(np.float32)
GREY = np.full_like(PLATE, 0.25)
POSES = "geometry", "camera_from_head", "plate_from_camera", "crop_from_plate"


def element(face):
    """A round face that moves nothing, and that nothing hides."""
    planes = {field.name: 0 * MATTE for field in fields(Element)} | {"matte": MATTE, "skin": MATTE}
    planes |= {"coverage": np.full_like(MATTE, 255), "shift": np.zeros((SIZE, SIZE, 2), np.float32)}
    planes |= dict.fromkeys(POSES)
    planes |= {"unedited": None, "relight": None}
    return Element(**planes | {"box": Box(0, 0, SIZE, SIZE), "width": 96.0, "face": face.astype(np.float16)})


@pytest.mark.parametrize(("bands", "match", "gain"), [(0, 0, 1), (3, 1, 1), (6, 0.5, 1), (3, 1, 256)])
def test_an_image_blended_with_itself_is_unchanged(bands, match, gain):
    np.testing.assert_allclose(composite(PLATE * gain, element(PLATE * gain), bands, match).picture, PLATE * gain, 1e-4)


@pytest.mark.parametrize("bands", [0, 3, 6])
def test_nothing_spreads_beyond_the_matte(bands):
    plate = PLATE.copy()
    plate[:, :14], plate[:, -14:] = 60, -0.02
    blended = composite(plate, element(GREY * 3), bands, 1)
    result, changed = blended.picture, blended.changed
    assert np.array_equal(changed, MATTE > 0)
    assert np.array_equal(result[~changed], plate[~changed])
    assert np.array_equal(result[changed], composite(PLATE, element(GREY * 3), bands, 1).picture[changed])


def test_the_face_takes_the_plates_tone_and_keeps_its_own_detail():
    detail = 1 + 0.2 * (-1.0) ** np.indices((SIZE, SIZE, 1)).sum(0)
    result = composite(GREY, element(GREY * [1.5, 1.2, 0.8] * detail), 3, 1).picture
    np.testing.assert_allclose(result[RADIUS < 40], (GREY * detail)[RADIUS < 40], rtol=0.03)


def test_without_matching_the_middle_keeps_its_tone_and_the_seam_is_spread():
    result = composite(GREY, element(GREY * 1.5), 2, 0).picture
    np.testing.assert_allclose(result[RADIUS < 20], 0.375, rtol=0.01)
    pasted = GREY * (1 + 0.5 * MATTE[..., None] / 255)
    assert np.abs(np.diff(result, axis=0)).max() < np.abs(np.diff(pasted, axis=0)).max() / 2


def test_exposure_passes_straight_through():
    dim, bright = (composite(PLATE * gain, element(GREY * gain), 3, 1).picture for gain in (1, 256))
    np.testing.assert_allclose(bright, dim * 256, rtol=1e-3)


@pytest.mark.parametrize("value", [500, -0.5])
def test_a_glint_or_a_negative_under_the_face_makes_no_halo(value):
    plate = GREY.copy()
    plate[60:62, 60:62] = value
    assert np.abs(composite(plate, element(GREY), 3, 1).picture / GREY - 1).max() < 0.05


def test_a_colour_outside_the_gamut_survives_under_the_face():
    plate = GREY * np.float32([-0.125, 1, 2])  # as a cyan light gives in an ACES plate
    np.testing.assert_allclose(composite(plate, element(plate), 3, 1).picture, plate, atol=1e-3)


@pytest.mark.parametrize("hidden", [{"skin": 0 * MATTE}, {"skin": 0 * MATTE, "matte": 0 * MATTE}])
def test_a_face_with_no_skin_in_sight_stays_finite(hidden):
    result = composite(PLATE, replace(element(PLATE), **hidden), 3, 1).picture
    np.testing.assert_allclose(result, PLATE, rtol=1e-4)


def test_bending_the_plate_does_not_ring_round_a_highlight():
    plate = GREY.copy()
    plate[4:8, 4:8] = 100
    shift = np.zeros((SIZE, SIZE, 2), np.float32)
    shift[:12] = (2.5, 0)
    blended = composite(plate, replace(element(GREY), shift=shift), 3, 1)
    result, changed = blended.picture, blended.changed
    assert changed[:12].all() and not changed[12:15].any()
    assert result[:12].min() == 0.25 and result[:12].max() == 100
    assert result[5, 2, 0] == 100 and result[5, 7, 0] == 0.25


@given(st.integers(0, 99), st.integers(1, 9), st.integers(1, 9), st.floats(0.1, 20))
def test_bending_is_a_cubic_filter_held_between_the_neighbours(seed, height, width, reach):
    rng = np.random.default_rng(seed)
    plate, hidden = rng.random((height, width, 3), np.float32), np.float32(rng.random((height, width)) < 0.2)
    shift = np.float32(np.rint(rng.normal(0, 16 * reach, (height, width, 2))) // 2 / 8 + 1 / 16)  # OpenCV 4 rounds them
    places = np.dstack(np.meshgrid(np.arange(width), np.arange(height))) + 0.5 + shift
    low, high = (sample(each(plate, np.ones((3, 3))), places, cv2.INTER_NEAREST) for each in (cv2.erode, cv2.dilate))
    plain = np.where(hidden[..., None], plate, sample(plate, places, cv2.INTER_CUBIC).clip(low, high))
    bent, altered = bend(plate, shift, hidden)
    np.testing.assert_allclose(bent, plain, atol=1e-3)
    assert np.array_equal(altered, hidden == 0)


@pytest.mark.parametrize("value", [np.nan, np.inf, -1e30])
def test_a_wild_shift_stays_inside_the_plate(value):
    assert (bend(GREY, np.full((SIZE, SIZE, 2), value, np.float32), np.zeros_like(GREY[..., 0]))[0] == GREY).all()


@pytest.mark.parametrize("fault", [{}, {"matte": MATTE[1:]}, {"face": GREY}, {"shift": np.zeros((4, 4), np.float32)}])
def test_a_stored_face_that_does_not_fit_its_box_is_not_used(tmp_path, fault):
    take = Take("key", "actor", "model", "1", [], [], {})
    take.write(tmp_path, 0, replace(element(GREY), **fault, **dict.fromkeys(POSES, np.eye(3))))
    assert take.has(tmp_path, 0) != bool(fault)


def test_matching_does_not_cancel_a_tattoo():
    inked = GREY * np.where(RADIUS < 20, 0.5, 1)[..., None]
    tattooed = replace(element(inked * 2), unedited=np.float16(GREY * 2))
    np.testing.assert_allclose(composite(GREY, tattooed, 3, 1).picture, inked, rtol=0.025)


def test_added_light_runs_on_over_the_plate_but_not_over_what_is_in_front():
    light = np.float16(np.where(RADIUS < 56, 2, 1)[..., None] * [1, 1, 1])
    holdout = np.float32(np.indices(RADIUS.shape)[0] < 30)
    blended = composite(GREY, replace(element(GREY), relight=light), 3, 1, holdout)
    lit = (RADIUS < 56) & (holdout == 0)
    assert np.array_equal(blended.changed, lit)
    np.testing.assert_allclose(blended.picture, GREY * (1 + lit[..., None]), rtol=1e-3)


def test_a_weak_swap_is_a_dissolve_of_the_full_one():
    full = element(GREY * 1.5)
    weak = composite(GREY, replace(full, matte=MATTE // 3), 2, 0).picture
    np.testing.assert_allclose(weak - GREY, (composite(GREY, full, 2, 0).picture - GREY) / 3, atol=2e-3)


def radius_at(matte, level):
    return np.sqrt((matte > level).sum() / np.pi)


@given(st.floats(0, 16), st.floats(0, 16))
def test_erosion_moves_the_edge_and_feathering_widens_it_inward(erode, feather):
    matte = drawn_in(element(GREY), erode, feather).matte
    assert (matte <= MATTE).all() and (matte[42 - 1.1 * (erode + feather) > RADIUS] == 255).all()
    assert radius_at(matte, 127) == pytest.approx(46 - erode - feather / 2, abs=0.6 + 0.08 * (erode + feather))
    assert radius_at(matte, 2) - radius_at(matte, 252) > max(3.5, 0.8 * feather)


def test_a_true_outline_stays_sharp():
    coverage = np.uint8(255 * (np.indices(RADIUS.shape)[1] < 80))
    profile = replace(element(GREY), coverage=coverage, matte=np.minimum(MATTE, coverage))
    matte = drawn_in(profile, 6, 6).matte
    assert matte[64, 79] == 255 and matte[64, 80] == 0 and matte[64, 21] == 0
