"""From landmarks to geometry images: (size, size) grids of points, laid out in UV space."""

from functools import cache

import cv2
import numpy as np
import scipy  # which loads `interpolate` only when it is used
from scipy import sparse
from scipy.spatial import Delaunay

from faceswap3d.geometry.landmarks import COUNT, OVAL, SKIN_COUNT
from faceswap3d.geometry.template import landmark_uv, opening_shift, rim

_ANCHORS = np.r_[np.arange(SKIN_COUNT), OVAL]  # the landmark that each knot follows


def texel_centres(size: int) -> np.ndarray:
    """(size, size, 2) UV coordinates."""
    steps = (np.arange(size) + 0.5) / size
    return np.stack(np.meshgrid(steps, steps), -1)


def _knots() -> np.ndarray:
    return np.r_[landmark_uv(), rim()[0]]


@cache
def _grid_from_knots(size: int) -> sparse.csr_array:
    mesh, uv = Delaunay(_knots()), texel_centres(size).reshape(-1, 2)
    triangle = mesh.find_simplex(uv)
    affine = mesh.transform[triangle]
    weights = np.einsum("nij,nj->ni", affine[:, :2], uv - affine[:, 2])
    weights = np.c_[weights, 1 - weights.sum(1)].astype(np.float32)
    rows = np.repeat(np.arange(len(uv)), 3)
    return sparse.csr_array((weights.ravel(), (rows, mesh.simplices[triangle].ravel())), (len(uv), len(_ANCHORS)))


@cache
def grid_from_landmarks(size: int) -> sparse.csr_array:
    """(size * size, 478) linear interpolation. It keeps lids and lips sharp, so they can close."""
    return _grid_from_knots(size) @ sparse.eye_array(COUNT, dtype=np.float32, format="csr")[_ANCHORS]


def spread(values: np.ndarray, size: int) -> np.ndarray:
    """Per-landmark values (478, C) as a (size, size, C) image."""
    return (grid_from_landmarks(size) @ values.astype(np.float32)).reshape(size, size, -1)


def normals_of(geometry: np.ndarray) -> np.ndarray:
    """Unit normals of a (G, G, 3) geometry image, which point out of the face."""
    points = np.stack(cv2.split(geometry))  # NumPy is slow along a short last axis
    (x, y, z), (u, v, w) = (np.asarray(np.gradient(points, axis=axis)) for axis in (1, 2))
    planes = np.stack([y * w - z * v, z * u - x * w, x * v - y * u])
    return cv2.merge(list(planes / (np.sqrt((planes * planes).sum(0)) + 1e-9)))


def surface(neutral: np.ndarray, size: int) -> np.ndarray:
    """A smooth (size, size, 3) surface through (478, 3) landmarks, reaching round the jaw and cheeks.

    The spline is fitted with the eyes and mouth open, where it has no crease to ring at, and then closed.
    """
    opened = (neutral[:SKIN_COUNT] + opening_shift())[_ANCHORS]
    closing = -opening_shift()[_ANCHORS]
    opened[SKIN_COUNT:] += rim()[1]
    smooth = scipy.interpolate.RBFInterpolator(_knots(), opened, smoothing=1e-5)(texel_centres(size).reshape(-1, 2))
    return (smooth + _grid_from_knots(size) @ closing).reshape(size, size, 3).astype(np.float32)
