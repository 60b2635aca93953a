"""Bilinear resizing on the CPU, where torch's is slow for few channels, and its gradient several times slower.

A resize and its gradient are both a few weighted rows and then a few weighted columns, so one kernel does either.
"""

from functools import cache, partial, reduce
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from numpy import float32, ndarray
from torch import Tensor
from torch.autograd.function import once_differentiable

from faceswap3d.kernels.compiler import inlined, kernel
from faceswap3d.kernels.lanes import get, load, ramp, store
from faceswap3d.render.cpu.arrays import channels_last
from faceswap3d.render.cpu.threads import run_tasks, shares

Taps = tuple[ndarray, ndarray]  # for each new row or column, the (N, K) old ones that it sums, and their weights
_QUAD = (0,) * 4


class Resize(torch.autograd.Function):
    """Float32 `images` at `size`, plus `gain` times a `base` of that size, if there is one."""

    @staticmethod
    def forward(ctx: Any, images: Tensor, size: tuple[int, int], base: Tensor | None, gain: float) -> Tensor:
        ctx.taps = [_taps(old, new) for old, new in zip(images.shape[2:], size, strict=True)]
        ctx.bases, ctx.gain = 0 if base is None else len(base), gain
        return _resampled(images, ctx.taps[0][0], ctx.taps[1][0], base, gain)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        grad_images = grad_base = None
        if ctx.needs_input_grad[0]:
            grad_images = _resampled(grad, ctx.taps[0][1], ctx.taps[1][1], None, 0)
        if ctx.needs_input_grad[2]:
            grad_base = reduce(torch.add, grad.split(ctx.bases))  # faster than a sum
            grad_base = grad_base if ctx.gain == 1 else grad_base * ctx.gain
        return grad_images, None, grad_base, None


@cache
def _taps(old: int, new: int) -> tuple[Taps, Taps]:
    """Of the resize and of its gradient, read from what torch makes of single pixels."""
    old_to_new = F.interpolate(torch.eye(old)[None], new, mode="linear")[0]
    forward, backward = (each.topk(int(each.count_nonzero(1).max())) for each in (old_to_new.T, old_to_new))
    return (forward.indices.numpy(), forward.values.numpy()), (backward.indices.numpy(), backward.values.numpy())


def _resampled(images: Tensor, rows: Taps, columns: Taps, base: Tensor | None, gain: float) -> Tensor:
    count, depth, _, width = images.shape
    result = torch.empty(count, depth, len(rows[0]), len(columns[0]), memory_format=torch.channels_last)
    old, new = _lines(images), _lines(result)
    bases, gain = (old, 0) if base is None else (_lines(base), gain)

    def fill(b: int, start: int, stop: int) -> None:
        scratch = np.empty((2, max(width, len(columns[0])) * depth + len(_QUAD)), np.float32)
        _resample(old[b], *rows, *columns, depth, bases[b % len(bases)], float32(gain), start, stop, scratch, new[b])

    run_tasks(partial(fill, b, *part) for b in range(count) for part in shares(len(rows[0]), count))
    return result


def _lines(images: Tensor) -> ndarray:
    """(B, H, W * C)"""
    return channels_last(images).reshape(len(images), images.shape[2], -1)


@inlined
def _sum_columns(
    tall: ndarray, columns: ndarray, weights: ndarray, taps: int, depth: int, channel: int, wide: ndarray
) -> None:
    for column in range(len(columns)):
        total = ramp(float32(0), _QUAD)
        for k in range(taps):
            tap = column * taps + k
            total = total + load(tall, get(columns, tap) * depth + channel, _QUAD) * get(weights, tap)
        store(wide, column * depth + channel, total)


@kernel
def _resample(
    image: ndarray,
    rows: ndarray,
    row_weights: ndarray,
    columns: ndarray,
    column_weights: ndarray,
    depth: int,
    base: ndarray,
    gain: float32,
    start: int,
    stop: int,
    scratch: ndarray,
    result: ndarray,
) -> None:
    """Fills the result's lines from start to stop. The two `scratch` lines have a vector to spare.

    Channels go four at a time, the last first, so that what spills from a pixel into the next is overwritten.
    """
    tall, wide, taps = scratch[0], scratch[1], columns.shape[1]
    for row in range(start, stop):
        for at in range(image.shape[1] + len(_QUAD)):
            tall[at] = 0
        for tap in range(rows.shape[1]):
            line, weight = image[rows[row, tap]], row_weights[row, tap]
            for at in range(len(line) if weight else 0):
                tall[at] += weight * line[at]
        for channel in range((depth - 1) & -len(_QUAD), -1, -len(_QUAD)):
            if taps == 2:  # the usual numbers, for the compiler to unroll
                _sum_columns(tall, columns, column_weights, 2, depth, channel, wide)
            elif taps == 4:
                _sum_columns(tall, columns, column_weights, 4, depth, channel, wide)
            else:
                _sum_columns(tall, columns, column_weights, taps, depth, channel, wide)
        line = result[row]
        for at in range(len(line)):
            line[at] = wide[at] + gain * base[row, at] if gain else wide[at]
