"""Properties of expressions, and of their transfer from one face to another."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from faceswap3d.geometry.expression import close_blinks, controls, eye_gaps, eye_openness, gap, neutral_of, retarget
from faceswap3d.geometry.landmarks import CHIN, EYES, LIPS, MOUTH
from faceswap3d.geometry.template import prise, template


@st.composite
def faces(draw):
    """The generic face with other proportions, and narrower or wider eyes."""
    stretch = draw(st.tuples(*[st.floats(0.85, 1.15)] * 3))
    return template() * stretch + sum(draw(st.floats(-2, 3)) * prise(eye, 6) for eye in EYES)


def acted(neutral, openness, jaw=0.0):
    expression = jaw * prise(MOUTH, 8)
    for eye, share in zip(EYES, openness, strict=True):
        expression[eye.upper, 1] += (neutral[eye.lower, 1] - neutral[eye.upper, 1]) * (1 - share)
    return expression


lids, jaws = st.tuples(st.floats(0, 1.3), st.floats(0, 1.3)), st.floats(0, 25)


@given(faces(), faces(), lids, jaws)
def test_eyes_open_by_the_same_share_and_the_mouth_by_the_same_distance(target, source, openness, jaw):
    expression = acted(target, openness, jaw)
    moved = retarget(expression, target, source)
    np.testing.assert_allclose(eye_gaps(source + moved) / eye_gaps(source), openness, atol=0.01)
    mouth = [*LIPS.contour, *MOUTH.contour, CHIN]
    np.testing.assert_allclose(moved[mouth], expression[mouth], atol=1e-9)
    np.testing.assert_allclose(controls(source, moved), controls(target, expression), atol=0.02)


@given(faces(), faces())
def test_a_blink_shuts_the_whole_lid_on_any_face(target, source):
    shut = source + retarget(acted(target, (0, 0)), target, source)
    for eye in EYES:
        np.testing.assert_allclose(shut[eye.upper, 1], shut[eye.lower, 1], atol=0.01)


@given(faces(), faces())
def test_rest_stays_rest(target, source):
    rest = np.zeros_like(target)
    assert not retarget(rest, target, source).any() and not controls(source, rest).any()


@given(faces(), st.floats(0, 0.15), st.floats(1, 1.3))
def test_closing_blinks_shuts_a_nearly_shut_eye_and_leaves_an_open_one(neutral, nearly_shut, wide):
    closed = close_blinks(neutral, acted(neutral, (nearly_shut, wide)))
    np.testing.assert_allclose(eye_openness(neutral, closed), (0, wide), atol=0.01)


@given(faces(), st.floats(0.2, 0.4), st.floats(0.3, 0.55))
def test_lids_that_are_both_low_move_together(neutral, lower, higher):
    left, right = eye_openness(neutral, close_blinks(neutral, acted(neutral, (lower, higher))))
    assert abs(left - right) < 0.02


@given(faces())
def test_a_wink_survives_a_squint_in_the_other_eye(neutral):
    left, right = eye_openness(neutral, close_blinks(neutral, acted(neutral, (0.15, 0.75))))
    assert left < 0.01 and right > 0.3


@given(faces(), st.floats(5, 25))
def test_the_neutral_face_is_found_among_blinks_and_speech(face, jaw):
    poses = [((1, 1), 0)] * 3 + [((0, 0), 0)] * 2 + [((1, 1), jaw)] * 5
    neutral = neutral_of(np.array([face + acted(face, *pose) for pose in poses]), np.ones(10))
    assert abs(gap(neutral, MOUTH)) < 0.05
    np.testing.assert_allclose(eye_gaps(neutral), eye_gaps(face), rtol=0.03)
