"""Half floats, in which a take keeps its pictures. Torch converts them ten times as fast as NumPy does."""

import numpy as np
import torch

_LARGEST = 6e4


def to_half(picture: np.ndarray) -> np.ndarray:
    return torch.from_numpy(picture).half().clamp_(-_LARGEST, _LARGEST).numpy()


def from_half(picture: np.ndarray) -> np.ndarray:
    return torch.from_numpy(picture).float().numpy()
