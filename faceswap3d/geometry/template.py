"""The generic face, and the UV layout that every performer shares.

Head space is in millimetres and matches the camera's for a face that looks into the lens: x right, y down,
z away from the viewer. In UV space the eyes and mouth are held open, so that their insides have texels.
"""

from functools import cache, lru_cache
from pathlib import Path

import cv2
import numpy as np
from scipy.spatial import KDTree

from faceswap3d.geometry.landmarks import BROWS, CHIN, EYE_LINE, EYES, LIPS, MOUTH, NOSTRILS, OVAL, SKIN_COUNT, Opening
from faceswap3d.geometry.transforms import smoothstep

EYE_SPAN = 90.0  # between the outer eye corners; it fixes the scale, which one camera cannot see
_PROJECTION_CENTRE = np.array([0.0, 0.0, 135.0])
_FINE = 512  # texels a side, at which regions are drawn
_OVAL_MARGIN = 0.045  # of the UV square, left for the rim beyond the landmarks


@cache
def template() -> np.ndarray:
    """(478, 3) landmarks of a symmetric neutral face, centred on their mean."""
    return np.loadtxt(Path(__file__).with_name("template.csv"), delimiter=",")


@cache
def mirror() -> np.ndarray:
    """(478,) the index of each landmark's twin on the other side of the face."""
    return KDTree(template()).query(template() * (-1, 1, 1))[1]


@cache
def rigidity() -> np.ndarray:
    """(478,) near 1 for landmarks that ride on the skull, and near 0 for those that expressions move."""
    points = template()
    lids = np.array([i for eye in EYES for i in eye.upper[1:-1] + eye.lower[1:-1]])
    weights = smoothstep(0, 25, points[LIPS.upper[5], 1] - 4 - points[:, 1])
    weights *= 1 - 0.85 * smoothstep(5, 15, points[EYE_LINE[0], 1] - points[:, 1])
    weights *= smoothstep(2, 10, KDTree(points[lids]).query(points)[0])
    weights[OVAL] *= 0.3  # the outline slides over the skin as the head turns
    weights[[i for eye in EYES for i in eye.corners]] = 1
    weights[SKIN_COUNT:] = 0
    return weights


@cache
def opening_shift() -> np.ndarray:
    """(468, 3) the movement that takes the neutral face to the wide-open one of the UV layout."""
    return (15 * prise(MOUTH, 45) + sum(3 * prise(eye, 14) for eye in EYES))[:SKIN_COUNT]


def prise(opening: Opening, reach: float) -> np.ndarray:
    """(478, 3) the movement that widens an opening by 1 mm, and fades over `reach` mm of skin."""
    points = template()
    line = (points[opening.upper] + points[opening.lower]) / 2
    below = points[:, 1] - np.interp(points[:, 0], line[:, 0], line[:, 1])
    side = np.sign(below)
    side[opening.upper], side[opening.lower] = -1, 1
    across = np.interp(points[:, 0], line[[0, -1], 0], (-1, 1))
    return np.outer(side / 2 * (1 - across**2) ** 0.7 * np.exp(-np.abs(below) / reach), (0, 1, 0))


@cache
def landmark_uv() -> np.ndarray:
    """(468, 2) where each skin landmark lies in the UV square."""
    rays = template()[:SKIN_COUNT] + opening_shift() - _PROJECTION_CENTRE
    off_axis = np.linalg.norm(rays[:, :2], axis=1, keepdims=True)
    flat = rays[:, :2] / off_axis * np.arctan2(off_axis, -rays[:, 2:])
    flat = 2 * (flat - flat.min(0)) / np.ptp(flat, axis=0) - 1
    flat[:, 0] *= 1.15 - 0.15 * flat[:, 0] ** 2  # more texels for the eyes, nose and mouth
    return 0.5 + (0.5 - _OVAL_MARGIN) * flat


@cache
def rim() -> tuple[np.ndarray, np.ndarray]:
    """The edge of the mesh: for each outline landmark, a point on the UV border (36, 2) and its offset (36, 3)."""
    spokes = landmark_uv()[OVAL] - 0.5
    border = 0.5 * spokes / np.abs(spokes).max(1, keepdims=True)
    for corner in ((-0.5, -0.5), (0.5, -0.5), (-0.5, 0.5), (0.5, 0.5)):
        border[np.linalg.norm(border - corner, axis=1).argmin()] = corner
    outline = template()[OVAL]
    outward = outline[:, :2] / np.linalg.norm(outline[:, :2], axis=1, keepdims=True)
    # The forehead goes on upward; the cheeks turn back toward the ears, and the jaw turns under.
    flare = np.interp(outline[:, 1], (outline[:, 1].min(), -55, -20, template()[CHIN, 1]), (0.8, 0.15, -0.05, 0))
    reach = 8 + 110 * np.linalg.norm(border - spokes, axis=1, keepdims=True)
    direction = np.c_[outward * flare[:, None], np.sqrt(1 - flare**2)]
    return border + 0.5, direction * reach


def region(outlines: list[list[int]], size: int, grow: float = 0.0, feather: float = 0.0) -> np.ndarray:
    """A (size, size) UV mask of landmark polygons. Its edge, `feather` wide, is centred `grow` beyond them."""
    half = max(feather, 1 / _FINE) / 2
    depth = _depth_inside(tuple(map(tuple, outlines)))
    return cv2.resize(smoothstep(-half, half, depth + grow), (size, size), interpolation=cv2.INTER_AREA)


@lru_cache(16)
def _depth_inside(outlines: tuple[tuple[int, ...], ...]) -> np.ndarray:
    inside = np.zeros((_FINE, _FINE), np.uint8)
    for outline in outlines:
        corners = np.round((landmark_uv()[list(outline)] * _FINE - 0.5) * 16).astype(np.int32)
        cv2.fillPoly(inside, [corners], (1,), shift=4)
    return (cv2.distanceTransform(inside, cv2.DIST_L2, 5) - cv2.distanceTransform(1 - inside, cv2.DIST_L2, 5)) / _FINE


def plain_skin(size: int) -> np.ndarray:
    """A UV mask of the face without its brows, eyes, nostrils and lips."""
    features = [*BROWS, *(eye.contour for eye in EYES), LIPS.contour]
    return region([OVAL], size) * (1 - region(features, size, 0.025, 0.02)) * (1 - region([NOSTRILS], size, 0, 0.02))


def inner_face(size: int) -> np.ndarray:
    """A UV mask of the brows, eyes, nose, mouth and chin, where nothing is taken for hair."""
    lids = [*EYES[0].upper[:5], *EYES[1].upper[4:]]
    core = region([[*lids, LIPS.corners[1], CHIN, LIPS.corners[0]]], size, 0.03, 0.03)
    return np.maximum(core, region(list(BROWS), size, 0.012, 0.02))
