"""Properties of transforms, cameras and the face's surface."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from faceswap3d.comb.light import vertices
from faceswap3d.geometry.camera import eye_position, intrinsics, move, project, rigid, turn_from_lens
from faceswap3d.geometry.fill import fill_in
from faceswap3d.geometry.surface import spread, surface, texel_centres
from faceswap3d.geometry.template import landmark_uv, mirror, template
from faceswap3d.geometry.transforms import fit_similarity, picture_from_square, sample, scaling, transform, warp

angles = st.floats(-np.pi, np.pi)
rotations = st.tuples(angles, angles, angles).map(lambda each: Rotation.from_euler("zyx", each).as_matrix())
places = st.tuples(st.floats(-300, 300), st.floats(-300, 300), st.floats(400, 5000)).map(np.array)
seeds = st.integers(0, 2**32 - 1).map(np.random.default_rng)


@given(st.floats(0.05, 20), rotations, places, seeds)
def test_a_similarity_is_recovered_whatever_the_unweighted_points_do(scale, rotation, shift, rng):
    target, weights = scale * template() @ rotation.T + shift, rng.uniform(0.1, 1, 478)
    target[:100], weights[:100] = rng.normal(0, 500, (100, 3)), 0
    for found, true in zip(fit_similarity(template(), target, weights), (scale, rotation, shift), strict=True):
        np.testing.assert_allclose(found, true, atol=1e-6)


@given(rotations)
def test_a_fit_is_never_a_reflection(rotation):
    fitted = fit_similarity(template(), -template() @ rotation, np.ones(478))[1]
    assert np.linalg.det(fitted) == pytest.approx(1)


@given(rotations, places, st.floats(200, 9000))
def test_projection_is_a_pinhole_in_numpy_and_torch(rotation, place, focal):
    matrix, points = intrinsics(focal, (1920, 1080)) @ rigid(rotation, place), template()
    x, y, z = (points @ rotation.T + place).T
    expected = np.c_[960 + focal * x / z, 540 + focal * y / z, z]
    np.testing.assert_allclose(project(matrix, points), expected, atol=1e-6)
    image = torch.tensor(points).T[None, :, None]
    np.testing.assert_allclose(vertices(torch.tensor(matrix)[None], image)[0], expected, atol=1e-6)


@given(rotations, places)
def test_the_eye_is_the_cameras_origin(rotation, place):
    pose = rigid(rotation, place)
    np.testing.assert_allclose(move(pose, eye_position(pose)[None]), 0, atol=1e-9)


@given(st.floats(-85, 85), rotations)
def test_the_turn_from_the_lens_does_not_depend_on_where_the_camera_points(yaw, pan):
    pose = rigid(Rotation.from_euler("y", -yaw, degrees=True).as_matrix(), np.array([0, 0, 900.0]))
    np.testing.assert_allclose(np.abs(turn_from_lens(pan @ pose)), [abs(yaw), 0], atol=1e-6)


@given(places, angles)
def test_a_square_has_its_centre_side_and_angle(place, angle):
    points = np.array([[0.5, 0.5], [0, 0], [1, 0]])
    centre, left, right = transform(picture_from_square(place[:2], place[2], angle), points)
    np.testing.assert_allclose(centre, place[:2], atol=1e-9)
    np.testing.assert_allclose(right - left, place[2] * np.array([np.cos(angle), np.sin(angle)]), atol=1e-9)


@given(st.floats(4, 40), angles)
def test_resampling_puts_pixel_centres_at_half_integers(side, angle):
    positions = (texel_centres(64) * 64).astype(np.float32)
    square = picture_from_square(np.array([32.0, 32.0]), side, angle)
    expected = transform(square, texel_centres(16))
    np.testing.assert_allclose(warp(positions, square @ scaling(1 / 16), 16), expected, atol=0.04)
    np.testing.assert_allclose(sample(positions, expected), expected, atol=0.04)


@given(st.integers(3, 40), st.integers(3, 40), st.integers(1, 3), seeds)
def test_filling_keeps_what_is_known_and_stays_in_its_range(height, width, channels, rng):
    image, known = rng.uniform(2, 3, (height, width, channels)).astype(np.float32), rng.random((height, width)) < 0.2
    known[0, 0] = True
    filled = fill_in(np.where(known[..., None], image, np.float32(99)), known)
    np.testing.assert_allclose(filled[known], image[known], rtol=1e-6)
    assert filled.min() > 1.99 and filled.max() < 3.01


def test_the_generic_face_is_symmetric():
    assert np.array_equal(mirror()[mirror()], np.arange(478))
    np.testing.assert_allclose(template()[mirror()] * (-1, 1, 1), template(), atol=0.02)


def test_the_surface_passes_through_the_landmarks():
    points = sample(surface(template(), 128), landmark_uv()[None] * 128)[0]
    assert np.linalg.norm(points - template()[:468], axis=1).max() < 1


@given(places)
def test_a_shift_of_every_landmark_shifts_every_vertex(shift):
    np.testing.assert_allclose(spread(np.tile(shift, (478, 1)), 32), np.tile(shift, (32, 32, 1)), atol=0.01)
