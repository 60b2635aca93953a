"""What the matte network sees: a crop, beside what the person's own appearance predicts under the frame's light."""

import cv2
import numpy as np

from faceswap3d.face.crops import resize
from faceswap3d.media.tints import broaden
from faceswap3d.occlusion.wrapping import EYE_LEVEL, FACE, NORMALS, OPENINGS, SEEN, SIZE, TONES

CUES = 12
AGREEMENT = 8  # the cue that is near 2 where the face's own detail shows, and near 0 where it does not
_FLOOR = np.float32(0.04)
_OPPONENT = np.array([[0.6, 1.0, 0.4], [7, -7, 0], [0, -7, 7]], np.float32)  # brightness, and two colour ratios
_GRAIN = 0.015
_FIT_STRIDE = 4
_FIT_SCALES = (0.5, 0.25, 0.12)  # residuals beyond these count for little, round by round
_STIFFNESS = np.diag([1e-5] + [0.004] * 6)


def tones_of(crop: np.ndarray) -> np.ndarray:
    """An encoded crop at the working size, as logarithms, in which light and shade are sums."""
    return np.log(broaden(resize(crop, SIZE).clip(0, 1)) + _FLOOR)


def fit_light(difference: np.ndarray, normals: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The part of a (S, S, 3) difference of tones that a change of distant light explains. Outliers do not sway it."""
    turns, values = (a[::_FIT_STRIDE, ::_FIT_STRIDE].reshape(-1, a.shape[-1]) for a in (normals, difference))
    rows = np.c_[np.ones_like(turns[:, 0]), turns, turns * turns[:, :1]]
    prior = weights[::_FIT_STRIDE, ::_FIT_STRIDE].ravel() + 1e-6
    fitted = np.median(values[prior >= 0.3 * prior.max()], 0)
    for scale in _FIT_SCALES:
        trust = prior / (1 + ((fitted - values) ** 2).mean(1) / scale**2) ** 2
        weighted = rows.T * (trust / trust.sum())
        light = np.linalg.solve(weighted @ rows + _STIFFNESS, weighted @ values).astype(np.float32)
        fitted = rows @ light
    normals = np.ascontiguousarray(normals, np.float32)
    plain = cv2.transform(normals, np.c_[light[1:4].T, light[0]])
    bent = cv2.transform(normals * cv2.cvtColor(cv2.extractChannel(normals, 0), cv2.COLOR_GRAY2RGB), light[4:].T)
    return (plain + bent).reshape(difference.shape)


def cues_of(tones: np.ndarray, guide: np.ndarray) -> np.ndarray:
    """(SIZE, SIZE, CUES), none of which changes with the exposure or the white balance."""
    planes = cv2.split(guide)
    known, face, usual_tones = planes[SEEN], planes[FACE], cv2.merge(planes[TONES])
    skin = known * face * (1 - np.abs(planes[OPENINGS]))
    expected = usual_tones + fit_light(tones - usual_tones, cv2.merge(planes[NORMALS]), skin)
    usual = np.tensordot(skin, expected, 2) / (skin.sum() + 1e-6)
    picture, expected = (cv2.transform(each, np.c_[_OPPONENT, -_OPPONENT @ usual]) for each in (tones, expected))
    surprise = np.arcsinh(4 * (picture - expected)) * cv2.cvtColor(known, cv2.COLOR_GRAY2RGB)
    detail, remembered = (_detail(np.ascontiguousarray(each[..., 0])) for each in (picture, expected))
    inside = cv2.erode(known, np.ones((5, 5)))
    energy, usual_energy = (cv2.blur(each * each, (5, 5)) + _GRAIN**2 for each in (detail, remembered))
    # Where the face's own detail shows, it is not covered, however the light has changed.
    agreement = 2 * cv2.blur(detail * remembered, (5, 5)) / (energy + usual_energy)
    textures = np.arcsinh(15 * detail), 0.5 * np.log(energy / usual_energy) * inside, 2 * agreement * inside
    places = face + known - 1, planes[OPENINGS], planes[EYE_LEVEL]
    return cv2.merge([np.arcsinh(2 * picture), surprise, *textures, *places])


def _detail(brightness: np.ndarray) -> np.ndarray:
    return brightness - cv2.GaussianBlur(brightness, (0, 0), 1.6)
