"""A perspective camera: x right, y down, z forward."""

from typing import Any

import cv2
import numpy as np

FILM_BACK_MM = 36.0  # the width of the picture for which focal lengths are given


def intrinsics(focal: float, size: tuple[float, float]) -> np.ndarray:
    """Display pixels from camera space, for a lens centred on the frame."""
    return np.array([[focal, 0, size[0] / 2], [0, focal, size[1] / 2], [0, 0, 1]])


def rigid(rotation: np.ndarray, translation: np.ndarray) -> np.ndarray:
    """(..., 3, 4) from a rotation (..., 3, 3) and a translation (..., 3)."""
    return np.concatenate([rotation, translation[..., None]], -1)


def move(matrix: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Apply (..., 3, 4) to (..., N, 3) points."""
    if matrix.ndim == 2 and points.size:
        row = points.reshape(1, -1, 3).astype(np.result_type(matrix, points), copy=False)
        return cv2.transform(row, matrix).reshape(points.shape)
    return points @ matrix[..., :3].swapaxes(-1, -2) + matrix[..., None, :, 3]


def project(picture_from_head: np.ndarray, points: np.ndarray) -> np.ndarray:
    """(..., N, 3) points as x and y in the picture, and depth."""
    moved = move(picture_from_head, points)
    for axis in (0, 1):  # NumPy is slow along a short last axis
        moved[..., axis] /= moved[..., 2]
    return moved


def eye_position(camera_from_head: Any) -> Any:
    """(..., 3) where the camera is, in head space. For arrays or tensors."""
    return -(camera_from_head[..., :3] * camera_from_head[..., 3:]).sum(-2)


def turn_from_lens(camera_from_head: np.ndarray) -> np.ndarray:
    """(..., 2) yaw and pitch in degrees, against the line to the lens. Roll does not change them."""
    x, y, z = np.moveaxis(eye_position(camera_from_head), -1, 0)
    return np.degrees(np.stack([np.arctan2(-x, -z), np.arctan2(-y, np.hypot(x, z))], -1))
