"""Face masks that leave out hair and background (paper 3.1), from the tracked mesh and each frame's own colours."""

from functools import cache

import cv2
import numpy as np
import torch

from faceswap3d.face.figure import figure_and_ground
from faceswap3d.geometry.camera import project
from faceswap3d.geometry.landmarks import CHIN, EYE_LINE, LIPS, NOSE, OVAL
from faceswap3d.geometry.surface import spread, texel_centres
from faceswap3d.geometry.template import inner_face, landmark_uv, plain_skin, region
from faceswap3d.geometry.transforms import smoothstep
from faceswap3d.media.tints import LUMINANCE
from faceswap3d.render import grid_topology, select_renderer
from faceswap3d.store.track import Track

MASK_SIZE = 160
_GRID, _ZONES_SIZE = 64, 128
_BINS = (12, 16, 16, 6)
_OPPONENTS = np.array([LUMINANCE, (1, -1, 0), (0, -1, 1)], np.float32)
_SPAN = np.array([3.2, 0.8, 1.2, 3.0], np.float32)  # of the four features, centred on the skin's


class FaceMasker:
    """Works on encoded MASK_SIZE crops of one track, a frame at a time."""

    def __init__(self, track: Track, hair: np.ndarray | None = None) -> None:
        """`hair` is a UV chart of how often hair lies at each place. Away from there, a shine or a shadow is skin."""
        self._track = track
        self._geometry = cv2.resize(track.geometry, (_GRID, _GRID), interpolation=cv2.INTER_AREA)
        self._renderer, self._topology = select_renderer("cpu", torch.device("cpu")), grid_topology(_GRID)
        zones = _zones(_ZONES_SIZE)
        if hair is not None:
            usual = smoothstep(0.3, 0.6, cv2.resize(hair, zones.shape[1:]))
            near = cv2.blur(cv2.dilate(usual, np.ones((9, 9))), (7, 7))
            zones[2] += 6 * (1 - near) * region([OVAL], _ZONES_SIZE, -0.04, 0.06)
        self._zones = torch.from_numpy(zones)[None].contiguous(memory_format=torch.channels_last)

    def zones(self, index: int) -> np.ndarray:
        """(6, S, S) the planes of `_zones`, then the mesh's coverage, as the crop shows them."""
        mesh = (self._geometry + spread(self._track.expression[index], _GRID)).reshape(1, -1, 3)
        points = torch.from_numpy(project(self._track.crop_from_head(index, MASK_SIZE), mesh))
        return self._renderer.render(points, self._topology, self._zones, (MASK_SIZE, MASK_SIZE))[0].numpy().copy()

    def clear_of_hair(self, crop: np.ndarray, zones: np.ndarray) -> np.ndarray:
        """(S, S) 0 where hair or background reaches in over the face's edge, else 1."""
        oval, plain, prior, upper, _, coverage = zones
        beside = (cv2.GaussianBlur(upper, (0, 0), 5) > 0.03) & (oval < 0.02)
        features = _features(crop, plain)
        odds = _skin_odds(_binned(features), plain, beside.astype(np.float32), oval)
        outside = np.where(coverage > 0.5, prior + 7 * _skin_like(features) * cv2.erode(coverage, np.ones((9, 9))), -1)
        hair = smoothstep(1.0, -1.0, cv2.GaussianBlur(odds + outside, (0, 0), 1.2))
        # Only what is joined to the edge is hair: a mole, a wrinkle or a shadow is not.
        count, labels = cv2.connectedComponents(((hair > 0.3) | (oval < 0.5)).astype(np.uint8))
        joined = np.minimum(np.bincount(labels[oval < 0.5], minlength=count), 1).astype(np.float32)[labels]
        return 1 - cv2.dilate(hair * cv2.GaussianBlur(joined, (0, 0), 1), np.ones((3, 3)))

    def training_masks(self, crop: np.ndarray, index: int, person: np.ndarray) -> np.ndarray:
        """(S, S, 2) what is surely face and what is surely background. `person` is from `find_person`."""
        zones, (figure, background) = self.zones(index), figure_and_ground(crop, person)
        *_, profile, coverage = zones
        deep = cv2.erode(coverage, np.ones((7, 7)))  # an eye near the outline can have the background's colour
        figure, background = np.maximum(figure, deep), background * (1 - deep)
        # The true nose, lips and chin may stand out past the tracked ones.
        beyond = cv2.dilate(profile, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (11, 11))) * (1 - coverage)
        against_background = cv2.dilate(background, np.ones((13, 13)))
        face = zones[0] * self.clear_of_hair(crop, zones) + beyond * against_background
        return cv2.merge([np.minimum(face, figure), background])


def _zones(size: int) -> np.ndarray:
    """(5, size, size) in UV: the face, plain skin, the log odds against hair, the upper face, the midline."""
    uv, v = landmark_uv(), texel_centres(size)[..., 1]
    jaw = smoothstep(uv[NOSE[-1], 1], uv[LIPS.corners[0], 1] + 0.05, v)  # a beard is part of the face
    oval = region([OVAL], size)
    below_eyes = smoothstep(0, 0.05, v - uv[EYE_LINE[0], 1])
    plain = region([OVAL], size, -0.12, 0.04) * below_eyes * plain_skin(size)
    prior = np.maximum(10 * inner_face(size), 0.7 + 4 * jaw + 4 * below_eyes * region([OVAL], size, -0.12, 0.2))
    midline = region([[*NOSE, CHIN]], size, 0.1)
    return np.stack([oval, plain, prior, oval * (1 - jaw), midline]).astype(np.float32)


def _features(crop: np.ndarray, plain: np.ndarray) -> np.ndarray:
    """(4, S, S) brightness, two colour ratios and roughness, as logarithms over the plain skin's."""
    brightness, redness, blueness = cv2.split(cv2.transform(np.log(crop + np.float32(0.04)), _OPPONENTS))
    rough = np.log(cv2.GaussianBlur(np.abs(cv2.Laplacian(brightness, cv2.CV_32F)), (0, 0), 2) + 0.01)
    values = np.stack([brightness, *(cv2.GaussianBlur(each, (0, 0), 0.8) for each in (redness, blueness)), rough])
    return values - (np.tensordot(values, plain, 2) / (plain.sum() + 1e-6))[:, None, None]


def _skin_like(features: np.ndarray) -> np.ndarray:
    """Smooth, light and near the skin's colour: a forehead, however much it shines or resembles the scalp above."""
    brightness, redness, blueness, rough = features
    tinted = np.maximum(-redness, np.abs(blueness - 0.15) / 2)  # a shine is whiter
    return smoothstep(-0.3, -0.12, brightness) * smoothstep(0.5, 0.2, rough) * smoothstep(0.2, 0.12, tinted)


def _binned(values: np.ndarray) -> np.ndarray:
    last = np.array(_BINS, np.float32)[:, None, None] - 1
    return (values / _SPAN[:, None, None] + 0.5).clip(0, 1) * last


def _skin_odds(features: np.ndarray, plain: np.ndarray, beside: np.ndarray, oval: np.ndarray) -> np.ndarray:
    """Log odds that a pixel is like the face's plain skin rather than like what lies beside the face.

    A table of four dimensions is held as a matrix, with the first two down its rows and the others across.
    """
    strides = np.cumprod((1, *_BINS[:0:-1]), dtype=np.float32)[::-1]
    bins, (down, across) = np.tensordot(strides, np.rint(features), 1).astype(np.intp), _blurs()

    def density(weights: np.ndarray) -> np.ndarray:
        counts = np.bincount(bins.ravel(), weights.ravel(), len(down) * len(across)).reshape(len(down), -1)
        return down @ (counts / (counts.sum() + 1e-6)).astype(np.float32) @ across.T + 2e-6

    odds = np.log(density(plain) / density(beside))
    # Once more, now that the forehead can teach its own shading, and the skin beside the face no longer counts.
    skin = smoothstep(-1, 2, odds).take(bins)
    odds = np.log(density(plain + oval * skin) / density(beside * (1.05 - skin)))
    return _interpolated(odds.clip(-4, 4), features)


@cache
def _blurs() -> tuple[np.ndarray, np.ndarray]:
    """Matrices that blur a table's rows and its columns."""
    a, b, c, d = (
        cv2.GaussianBlur(np.eye(count, dtype=np.float32), (1, 5), 0.7, borderType=cv2.BORDER_REFLECT) for count in _BINS
    )
    return np.kron(a, b), np.kron(c, d)


def _interpolated(table: np.ndarray, places: np.ndarray) -> np.ndarray:
    """A table at (4, S, S) places, linearly along each dimension. OpenCV does the second and the fourth."""
    first, third = np.floor(places[0]), np.floor(places[2])
    y, x = first * _BINS[1] + places[1], third * _BINS[3] + places[3]
    rows = []
    for row in (y, y + _BINS[1]):
        left, right = (cv2.remap(table, column, row, cv2.INTER_LINEAR) for column in (x, x + _BINS[3]))
        rows.append(left + (places[2] - third) * (right - left))
    return rows[0] + (places[0] - first) * (rows[1] - rows[0])
