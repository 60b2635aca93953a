"""Boxes of a plate's pixels."""

import numpy as np

from faceswap3d.media import Box, Footage


def box_around(points: np.ndarray, margin: float, footage: Footage) -> Box:
    """The stored pixels within `margin` of (N, 2) points, cut to the frame and never empty."""
    size = np.array([footage.width, footage.height])
    axes = np.ascontiguousarray(points.T)  # NumPy is slow along a short last axis
    low = np.clip(np.floor(axes.min(1) - margin), 0, size - 1).astype(int)
    high = np.clip(np.ceil(axes.max(1) + margin), low + 1, size).astype(int)
    return Box(*low.tolist(), *high.tolist())
