"""Bending the plate round a new face, so that the target's jaw, nose and lips do not show beyond it."""

import cv2
import numpy as np

from faceswap3d.composite.painter import Painter, pixel_centres
from faceswap3d.geometry.fill import fill_in
from faceswap3d.geometry.scene import Scene
from faceswap3d.geometry.transforms import sample, smoothstep

REACH_MM = 28.0  # how far beyond the face the plate may be bent
_CELL_MM = 2.0
_CLEARANCE_MM = 2.0


def outline_shift(
    scene: Scene, new: np.ndarray, old: np.ndarray, size: tuple[int, int], painter: Painter, reach: float = REACH_MM
) -> tuple[np.ndarray, np.ndarray]:
    """Coarse: from each point of the new face to the same point of the old, fading around it; and the old face.

    `new` and `old` are the two geometry images, projected into a picture of `size`. `reach` is in mm.
    """
    rows, columns = (max(4, round(side / scene.pixels_per_mm / _CELL_MM)) for side in size)
    scale = np.array([columns / size[1], rows / size[0], 1], np.float32)
    painted = cv2.resize(scene.painted, new.shape[:2], interpolation=cv2.INTER_AREA)
    layers = painter.paint(new * scale, cv2.merge([*cv2.split(old - new)[:2], painted]), (rows, columns), 2)
    coverage = layers[..., 3]
    field = fill_in(layers[..., :3] / np.maximum(coverage, 1e-3)[..., None], coverage)
    # At a true outline, such as a nose in profile, look a little further out, so no rim of the old face shows.
    outward = -np.dstack(np.gradient(cv2.GaussianBlur(coverage, (0, 0), 1.5))[::-1]) * 4
    field = field[..., :2] + outward * smoothstep(0.5, 1, field[..., 2:]) * _CLEARANCE_MM * scene.pixels_per_mm
    distance = cv2.distanceTransform((coverage < 0.5).astype(np.uint8), cv2.DIST_L2, 5).clip(0, 1e4) * _CELL_MM
    fade = smoothstep(reach - 2 * _CELL_MM, 0, distance)
    old_face = painter.paint(old * scale, painted[..., None], (rows, columns), 2)[..., 0]
    return cv2.GaussianBlur(field, (0, 0), 1) * fade[..., None], old_face


def off_old_face(shift: np.ndarray, old_face: np.ndarray, coverage: np.ndarray) -> np.ndarray:
    """`shift`, such that nothing outside the new face's (H, W) `coverage` is taken from inside the old face.

    A nose that an edit has drawn far out would otherwise drag the old cheek into the background.
    """
    cells, cell = shift.shape[1::-1], np.divide(coverage.shape, shift.shape[:2])[::-1]
    depth = cv2.GaussianBlur(cv2.distanceTransform((old_face > 0.3).astype(np.uint8), cv2.DIST_L2, 5), (0, 0), 0.7)
    way_out = -depth.clip(0, 1e4)[..., None] * np.dstack(np.gradient(depth.clip(0, 1e4))[::-1]) * cell
    outside = smoothstep(1, 0.7, cv2.resize(coverage, cells, interpolation=cv2.INTER_AREA))[..., None]
    centres = pixel_centres(shift.shape)
    # A graze is left alone: it is the jaw meeting the neck, and pushing it would roughen the outline.
    astray = cv2.GaussianBlur(smoothstep(1.5, 3, sample(depth, centres + shift / cell)), (0, 0), 1)[..., None]
    for _ in range(3):
        shift = shift + outside * (2 * astray).clip(0, 1) * sample(way_out, centres + shift / cell)
    return shift.astype(np.float32)
