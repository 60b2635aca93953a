"""Grain, defocus and motion blur: measuring them in a plate, and giving them to a face."""

from dataclasses import replace
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from faceswap3d.composite.blur import Blur
from faceswap3d.composite.grain import Grain, Response
from faceswap3d.composite.graininess import changing_patches, flat_patches, grain_in, held_to, skin_patches
from faceswap3d.composite.motion import flow_of, pose_rates
from faceswap3d.composite.multiband import composite
from faceswap3d.composite.study import study_optics
from faceswap3d.geometry.camera import intrinsics, rigid
from faceswap3d.media import Box
from faceswap3d.store.take import Element
from faceswap3d.store.track import Track

SIZE = 160
BOX = Box(0, 0, SIZE, SIZE)
RADIUS = np.hypot(*(np.mgrid[:SIZE, :SIZE] - 79.5))
MATTE = np.uint8(255 * np.clip((64 - RADIUS) / 16, 0, 1))
GREY = np.full((SIZE, SIZE, 3), 0.25, np.float32)
X, Y = np.meshgrid(*[np.linspace(-64, 64, 32)] * 2)
DOME = np.dstack([X, Y, (X**2 + Y**2) / 100 - 60])  # a millimetre is about a pixel
LENS, POSE = intrinsics(2000, (SIZE, SIZE)), rigid(np.eye(3), np.array([0, 0, 2000.0]))
STILL = np.zeros((4, 4, 2), np.float32)


def element(face, shift=0.0):
    mattes = {"matte": MATTE, "skin": MATTE, "coverage": MATTE, "occlusion": 0 * MATTE, "revealed": 0 * MATTE}
    return Element(BOX, 128.0, face.astype(np.float16), STILL + shift, DOME, POSE, LENS, np.eye(3), **mattes)


def skin(seed, contrast=0.25, roughness=1.4):
    """A texture with a natural spectrum, of which each seed is another person's."""
    frequency = np.hypot(np.fft.rfftfreq(SIZE), np.fft.fftfreq(SIZE)[:, None]) + 0.02
    logs = np.fft.irfft2(np.fft.rfft2(np.random.default_rng(seed).normal(size=(SIZE, SIZE))) / frequency**roughness)
    return (np.exp(contrast * logs / logs.std())[..., None] * (0.3, 0.2, 0.15)).astype(np.float32)


def noise(seed, size):
    white = np.random.default_rng(seed).standard_normal((SIZE, SIZE, 3), np.float32)
    shaped = cv2.GaussianBlur(white, (0, 0), size) if size else white
    return shaped / shaped.std()


def track(poses):
    count, points = len(poses), DOME.reshape(-1, 3)
    return Track(np.arange(count), np.ones(count), np.array(poses), None, None, LENS, points, DOME, None, None)


def studied(plates, face, poses=None):
    frames = [SimpleNamespace(number=n, linear=lambda box, plate=plate: plate) for n, plate in enumerate(plates)]
    footage = SimpleNamespace(width=SIZE, height=SIZE, read=lambda numbers: [frames[number] for number in numbers])
    return study_optics(footage, track(poses or [POSE] * len(plates)), lambda frame: element(face))


@pytest.mark.parametrize(("size", "slope"), [(0, 0.5), (0.7, 1.0), (1.3, 0.0)])
def test_grain_is_measured_in_size_colour_and_response_to_light(size, slope):
    colours = 0.01 * np.array([[1, 0, 0], [0.5, 0.6, 0], [0.5, 0, 1.5]], np.float32)
    ramp = GREY * np.geomspace(0.25, 4, SIZE, dtype=np.float32)[:, None]
    plates = [ramp + noise(seed, size) @ colours.T * (4 * ramp) ** slope for seed in range(5)]
    grain = grain_in([changing_patches(plates[run], [STILL] * len(plates[run]), RADIUS < 200) for run in np.s_[:3, 3:]])
    for light in (0.1, 0.6):
        made = grain.noise(BOX, 1) * grain.response.gain_over(np.full_like(GREY, light))
        true = noise(9, size) @ colours.T * (4 * light) ** slope
        np.testing.assert_allclose(made.std((0, 1)), true.std((0, 1)), 0.2)
    np.testing.assert_allclose(np.diff(made, axis=0).std(), np.diff(true, axis=0).std(), 0.2)
    np.testing.assert_allclose(*(np.corrcoef(each.reshape(-1, 3).T) for each in (made, true)), atol=0.12)


def test_darks_that_are_busy_in_warm_skin_put_no_speckle_in_an_iris():
    shade = np.geomspace(0.5, 2, SIZE, dtype=np.float32)[:, None]
    warm = GREY * shade * np.float32([2, 0.8, 0.08])
    plates = [warm + 0.006 * noise(seed, 0) * np.float32([1, 0.4, 0.1]) / np.sqrt(shade) for seed in range(3)]
    response = grain_in([changing_patches(plates, [STILL] * 3, RADIUS < 200)]).response
    cheek, iris = (response.gain_over(np.full_like(GREY, light))[0, 0, 0] for light in (0.5, 0.02))
    assert iris < 0.6 * cheek


def test_pores_and_frozen_noise_are_not_grain_even_as_they_move():
    plate = skin(0) * (1 + 0.05 * noise(1, 0.6))
    patches = changing_patches(
        [plate, np.roll(plate, (3, -2), (0, 1))], [STILL, STILL + np.float32([-2, 3])], MATTE > 0
    )
    assert len(patches.noise) > 20 and not grain_in([patches]).colours.any()


def test_a_still_has_the_grain_of_its_flat_parts_and_not_of_its_bars():
    plate = np.where(RADIUS[..., None] < 40, skin(0), GREY) + 0.01 * noise(1, 0)
    plate[:32] = 0
    grain = grain_in([flat_patches(plate)])
    assert (grain.noise(BOX, 0) * grain.response.gain_over(GREY)).std() == pytest.approx(0.01, rel=0.2)


def test_a_stills_scenery_is_not_grain():
    face = GREY + 0.002 * noise(1, 0)
    fabric = np.where(RADIUS[..., None] < 60, face, GREY + 0.03 * noise(2, 0.8))
    around = grain_in([flat_patches(GREY + 0.03 * noise(2, 0.8))])
    held = held_to(around, skin_patches(fabric, RADIUS < 56))
    assert np.linalg.norm(held.colours) < 0.2 * np.linalg.norm(around.colours)
    tiles = face + 0.05 * (np.indices(MATTE.shape) // 7 % 2).sum(0)[..., None]
    assert not studied([tiles.astype(np.float32)], skin(0)).grain.colours.any()


def test_a_grainy_still_is_matched_and_a_sharper_one_has_no_defocus():
    optics = studied([GREY + 0.01 * noise(1, 0.6)], cv2.GaussianBlur(GREY + 0.01 * noise(2, 0), (0, 0), 2))
    assert (optics.grain.noise(BOX, 0) * optics.grain.response.gain_over(GREY)).std() == pytest.approx(0.01, rel=0.25)
    assert "no defocus" in str(studied([skin(1)] * 2, cv2.GaussianBlur(skin(0), (0, 0), 1.5)))


@pytest.mark.parametrize("shift", [0.0, 0.5, -1.25])
def test_grain_neither_dips_nor_doubles_in_the_soft_edge_or_the_bent_plate(shift):
    clean = composite(GREY + 0.01 * noise(0, 0), element(GREY, shift), 0, 0)
    before = clean.picture
    Grain(0.01 * np.eye(3), np.zeros(3), Response(0.25)).add_to(clean, BOX, 7, 1)
    result = clean.picture
    for inner, outer in ((0, 40), (49, 54), (54, 58), (58, 63), (66, 76)):
        assert result[(inner <= RADIUS) & (outer > RADIUS)].std() == pytest.approx(0.01, rel=0.08)
    assert np.array_equal(result[~clean.changed], before[~clean.changed])


@given(st.integers(-9, 10**6), st.integers(0, 100), st.integers(0, 100), st.floats(0, 2))
def test_grain_belongs_to_its_frame_and_place_whatever_the_box(number, x, y, size):
    grain = Grain(np.eye(3), np.full(3, size), Response())
    whole = grain.noise(BOX, number)
    np.testing.assert_allclose(grain.noise(Box(x, y, x + 30, y + 20), number), whole[y : y + 20, x : x + 30], atol=1e-4)
    assert abs(np.mean(whole * grain.noise(BOX, number + 1))) < 0.15


@given(st.floats(0.3, 6), st.floats(0, 30), st.floats(0, np.pi))
def test_a_point_of_light_keeps_its_energy_and_spreads_as_far_as_asked(defocus, length, angle):
    face, streak = np.zeros_like(GREY), length * np.float32([np.cos(angle), np.sin(angle)])
    face[80, 80] = 100
    Blur(defocus, STILL + streak).apply(face, matte := np.float32(MATTE / 255), 128)
    light, places = (face[..., 0] * matte).ravel(), np.mgrid[:SIZE, :SIZE][::-1].reshape(2, -1)
    assert light.sum() == pytest.approx(100, rel=0.02)
    spread = np.cov(places, aweights=light.clip(0), ddof=0)
    wanted = defocus**2 * np.eye(2) + np.outer(streak, streak) / 12
    np.testing.assert_allclose(spread, wanted, atol=0.6 + 0.05 * wanted.max())


def test_the_matte_blurs_with_the_face_and_gathers_no_black_but_stays_behind_a_holdout():
    holdout = np.float32(np.indices(MATTE.shape)[0] < 60)
    result = composite(GREY, element(GREY * (MATTE > 0)[..., None]), 0, 0, holdout, Blur(4))
    assert (
        result.matte[MATTE == 0].max() > 0.03
        and not result.changed[:60].any()
        and not result.changed[RADIUS > 78].any()
    )
    np.testing.assert_allclose(result.picture, GREY, 0.02)


def test_in_a_turn_the_nose_travels_further_than_the_cheeks():
    poses = [rigid(Rotation.from_rotvec([0, turn, 0]).as_matrix(), POSE[:, 3]) for turn in (-0.1, 0, 0.1)]
    flow = flow_of(element(GREY), pose_rates(track(poses))[1])
    assert flow[8, 8, 0] == pytest.approx(-6.2, abs=0.6) and -4 < flow[8, 1, 0] < -1.5


def test_a_cut_or_a_lost_frame_is_not_motion():
    poses = [rigid(np.eye(3), np.array([x, 0, 2000.0])) for x in (0, 2, 4, 304, 306, 308, 0, 312, 314)]
    rates = pose_rates(replace(track(poses), confidence=np.array([1, 1, 1, 1, 1, 1, 0, 1, 1.0])))
    assert rates[:, 0, 3].tolist() == [2, 2, 2, 2, 2, 2, 0, 2, 2]


@pytest.mark.parametrize("person", [(1, 0.25, 1.4), (2, 0.12, 1.4), (3, 0.25, 1.8), (4, 0.4, 1.1)])
def test_other_skin_is_not_defocus_but_blur_is(person):
    assert not studied([skin(*person)] * 2, skin(0)).defocus.any()
    plates = [cv2.GaussianBlur(skin(*person), (0, 0), 2) + 0.002 * noise(seed, 0) for seed in range(3)]
    np.testing.assert_allclose(studied(plates, skin(0)).defocus, 2, 0.3)


def test_a_hard_disc_is_not_taken_for_a_narrower_blur():
    disc = (8.5 - np.hypot(*np.mgrid[-9:10, -9:10])).clip(0, 1)
    np.testing.assert_allclose(studied([cv2.filter2D(skin(1), -1, disc / disc.sum())] * 2, skin(0)).defocus, 4, 0.15)


def test_a_focus_pull_is_followed_and_a_held_focus_is_steady():
    pull = np.interp(range(60), (24, 40), (1.2, 4))
    found = studied([cv2.GaussianBlur(skin(1), (0, 0), each) for each in pull], skin(0)).defocus
    np.testing.assert_allclose(found, pull, 0.3)
    assert np.ptp(found[:12]) < 0.05 and np.diff(found).min() > -0.05


@pytest.mark.parametrize("streak", [1, 7, 11])
def test_the_shutter_is_the_one_that_the_plate_shows(streak):
    poses = [rigid(np.eye(3), np.array([14.0 * number, 0, 2000])) for number in range(5)]
    optics = studied([cv2.blur(np.roll(skin(1), 14 * n, 1), (streak, 1)) for n in range(5)], skin(0), poses)
    assert optics.shutter == pytest.approx(streak / 14, abs=0.12) and optics.defocus.max() < 0.5


@pytest.mark.parametrize("level", [0, -0.01, 1e4])
def test_a_blank_plate_has_nothing_to_match(level):
    for count in (1, 3):
        optics = studied([0 * GREY + level] * count, skin(0))
        assert str(optics) == "no grain; no defocus; no motion blur"
