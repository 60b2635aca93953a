"""Smoothing over a whole run of frames, with no lag."""

import numpy as np
from scipy.linalg import solveh_banded

_STIFFNESS = 400.0
_ROUNDS = 8
_COLUMNS = 64  # at a time, so that a long clip takes little more memory than its values


def smooth(values: np.ndarray, noise: float) -> np.ndarray:
    """Smooth (N, D) values that move together, and whose error is about `noise` each.

    Penalises acceleration, but less and less where the values really do accelerate: a still head comes out
    still, while a blink or a jolt keeps its frame and its depth.
    """
    if len(values) < 3:
        return values
    parts = [slice(start, start + _COLUMNS) for start in range(0, values.shape[1], _COLUMNS)]
    stiffness = np.full(len(values) - 2, 0.5)
    for _ in range(_ROUNDS):
        squares = sum((np.diff(_stiffen(values[:, part], stiffness), 2, axis=0) ** 2).sum(1) for part in parts)
        acceleration = np.sqrt(squares / values.shape[1]) / noise
        stiffness = _STIFFNESS / (1 + (acceleration / 0.03) ** 2)
    result = np.empty(values.shape, np.result_type(values, np.float32))
    for part in parts:
        result[:, part] = _stiffen(values[:, part], stiffness)
    return result


def _stiffen(values: np.ndarray, stiffness: np.ndarray) -> np.ndarray:
    """Least squares of (result - values)^2 + stiffness * (second difference of result)^2."""
    bands = np.zeros((3, len(values)))
    bands[0] = 1 + np.convolve(stiffness, (1, 4, 1))
    bands[1, :-1] = np.convolve(stiffness, (-2, -2))
    bands[2, :-2] = stiffness
    return solveh_banded(bands, values, lower=True)
