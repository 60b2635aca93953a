"""Tensors as the contiguous, channels-last arrays that the kernels take."""

import math
from functools import partial

import numpy as np
from numpy import ndarray
from torch import Tensor

from faceswap3d.kernels.compiler import kernel
from faceswap3d.kernels.lanes import Count, get, store
from faceswap3d.render.cpu.threads import run_tasks, shares


def as_array(tensor: Tensor) -> ndarray:
    return tensor.detach().contiguous().numpy()


def empty(*shape: int) -> ndarray:
    """Float32, aligned to a cache line. NumPy asks for huge pages, which spares a large frame most page faults."""
    count = math.prod(shape)
    memory = np.empty(count + 15, np.float32)
    start = -memory.ctypes.data % 64 // 4
    return memory[start : start + count].reshape(shape)


def channels_last(images: Tensor) -> ndarray:
    """(B, C, H, W) float32 as (B, H, W, C), with no copy where memory is already so."""
    pixels = images.permute(0, 2, 3, 1)
    if pixels.is_contiguous() or not images.is_contiguous():
        return as_array(pixels)
    batch, height, width, depth = pixels.shape
    planes, result = as_array(images), empty(batch, height, width, depth)
    run_tasks(
        partial(_interleave, planes[b], (0,) * depth, *part, result[b])
        for b in range(batch)
        for part in shares(height * width, batch)
    )
    return result


@kernel
def _interleave(planes: ndarray, channels: Count, start: int, stop: int, pixels: ndarray) -> None:
    """Several times as fast as torch's copy, because the number of channels is known when it compiles."""
    count = planes.shape[1] * planes.shape[2]
    for pixel in range(start, stop):
        for channel in range(len(channels)):
            store(pixels, pixel * len(channels) + channel, get(planes, channel * count + pixel))
