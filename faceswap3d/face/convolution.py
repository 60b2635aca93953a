"""One convolution of a small network, with the padding before it and the sum and activation after it.

The face networks have hundreds, most so small that torch takes longer to set one up than to run it. On the CPU, when
no gradient is wanted, two compiled kernels run them instead. A pixel's result does not depend on the batch.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from numpy import ndarray
from torch import Tensor

from faceswap3d.render.cpu.compiler import inlined, kernel
from faceswap3d.render.cpu.lanes import Count, get, load, store, where_less

_NOTHING = np.zeros((0, 0, 0, 0), np.float32)
_WIDE, _NARROW = 16, 8  # channels computed at once


@dataclass(frozen=True)
class Convolution:
    """On (B, H, H, C) tensors."""

    weights: Tensor  # (N, K, K, C), or (1, K, K, N) if depthwise
    bias: Tensor  # (N,)
    slope: Tensor  # (N,) of the activation below zero: 0 for a ReLU and 1 for none
    depthwise: bool
    stride: int
    before: int  # zeros above and to the left
    side: int  # of the output

    def __call__(self, x: Tensor, added: Tensor | None = None) -> Tensor:
        if x.is_cpu and self.bias.shape[0] >= _NARROW and not x.requires_grad:
            return self._compiled(x, added)
        weights = self.weights.permute(3, 0, 1, 2) if self.depthwise else self.weights.permute(0, 3, 1, 2)
        groups = len(self.bias) if self.depthwise else 1
        planes, padding = (x, self.before) if self._after(x) <= self.before else (self._padded(x), 0)
        result = F.conv2d(planes.permute(0, 3, 1, 2), weights, self.bias, self.stride, padding, 1, groups)
        result = result[..., : self.side, : self.side]
        return F.prelu(result if added is None else result + added.permute(0, 3, 1, 2), self.slope).permute(0, 2, 3, 1)

    def _after(self, x: Tensor) -> int:
        return max((self.side - 1) * self.stride + self.weights.shape[1] - self.before - x.shape[1], 0)

    def _padded(self, x: Tensor) -> Tensor:
        margins = self.before, self._after(x)
        return F.pad(x, (0, 0, *margins, *margins)) if any(margins) else x

    def _compiled(self, x: Tensor, added: Tensor | None) -> Tensor:
        blocks, lanes = self._blocks
        output = x.new_empty(x.shape[0], self.side, self.side, self.bias.shape[0])  # torch aligns it for the lanes
        result = output.numpy()
        extra = _NOTHING if added is None else np.ascontiguousarray(added.numpy())
        if self.depthwise:
            _depthwise(np.ascontiguousarray(x.numpy()), blocks, lanes, self.stride, self.before, extra, result)
        else:
            _dense(np.ascontiguousarray(self._padded(x).numpy()), blocks, lanes, self.stride, extra, result)
        return output

    @cached_property
    def _blocks(self) -> tuple[ndarray, Count]:
        """(blocks, 2 + taps, lanes) the bias, the slope and the weights. The last block may overlap the one before."""
        count = len(self.bias)
        lanes = _WIDE if count >= _WIDE else _NARROW
        taps = self.weights.flatten(0, 2) if self.depthwise else self.weights.flatten(1).T
        rows = torch.vstack([self.bias, self.slope, taps])
        starts = (min(start, count - lanes) for start in range(0, count, lanes))
        return torch.stack([rows[:, start : start + lanes] for start in starts]).numpy(), (0,) * lanes


@inlined
def _finish(total: Any, slope: Any, lanes: Count, added: ndarray, result: ndarray, at: int) -> None:
    if added.size:
        total = total + load(added, at, lanes)
    store(result, at, where_less(total, 0.0, total * slope, total))


@kernel
def _dense(x: ndarray, blocks: ndarray, lanes: Count, stride: int, added: ndarray, result: ndarray) -> None:
    """Four pixels of a row at a time, which share each load of the weights. `x` is padded already."""
    batch, side, _, count = result.shape
    size, depth, width = x.shape[1], x.shape[3], len(lanes)
    window = round(np.sqrt((blocks.shape[1] - 2) / depth))
    for row in range(batch * side):
        top = (row // side * size + row % side * stride) * size
        for block in range(len(blocks)):
            start, channel = block * blocks.shape[1] * width, min(block * width, count - width)
            bias, slope = load(blocks, start, lanes), load(blocks, start + width, lanes)
            for i in range(0, side, 4):
                j, k, m = min(i + 1, side - 1), min(i + 2, side - 1), min(i + 3, side - 1)
                a, b, c, d, tap, step = bias, bias, bias, bias, start + 2 * width, stride * depth
                for down in range(window):
                    left = (top + down * size) * depth
                    for at in range(left, left + window * depth):
                        weights = load(blocks, tap, lanes)
                        a, b = a + weights * get(x, at + i * step), b + weights * get(x, at + j * step)
                        c, d = c + weights * get(x, at + k * step), d + weights * get(x, at + m * step)
                        tap += width
                _finish(a, slope, lanes, added, result, (row * side + i) * count + channel)
                _finish(b, slope, lanes, added, result, (row * side + j) * count + channel)
                _finish(c, slope, lanes, added, result, (row * side + k) * count + channel)
                _finish(d, slope, lanes, added, result, (row * side + m) * count + channel)


@inlined
def _three(x: ndarray, at: int, step: int, blocks: ndarray, tap: int, lanes: Count) -> Any:
    first = load(x, at, lanes) * load(blocks, tap, lanes)
    second = load(x, at + step, lanes) * load(blocks, tap + len(lanes), lanes)
    return first + second + load(x, at + 2 * step, lanes) * load(blocks, tap + 2 * len(lanes), lanes)


@kernel
def _depthwise(
    x: ndarray, blocks: ndarray, lanes: Count, stride: int, before: int, added: ndarray, result: ndarray
) -> None:
    batch, side, _, count = result.shape
    size, width = x.shape[1], len(lanes)
    window, line = round(np.sqrt(blocks.shape[1] - 2)), size * count
    for row in range(batch * side):
        top = row % side * stride - before
        # The columns with a 3 x 3 window that is all inside the picture. Written out, it is three times as fast.
        first, stop = -(-before // stride), (size - 3 + before) // stride + 1
        if window != 3 or top < 0 or top + 3 > size or stop < first:
            first = stop = side
        for block in range(len(blocks)):
            start, channel = block * blocks.shape[1] * width, min(block * width, count - width)
            bias, slope, taps = load(blocks, start, lanes), load(blocks, start + width, lanes), start + 2 * width
            corner, out = (row // side * size + top) * line - before * count + channel, row * side * count + channel
            for column in range(first, min(stop, side)):
                at = corner + column * stride * count
                total = bias + _three(x, at, count, blocks, taps, lanes)
                total = total + _three(x, at + line, count, blocks, taps + 3 * width, lanes)
                total = total + _three(x, at + 2 * line, count, blocks, taps + 6 * width, lanes)
                _finish(total, slope, lanes, added, result, out + column * count)
            for other in range(side - (min(stop, side) - first)):
                column = other if other < first else other - first + stop
                left, total = column * stride - before, bias
                for down in range(max(0, -top), min(window, size - top)):
                    at, tap = corner + column * stride * count + down * line, taps + down * window * width
                    for k in range(max(0, -left), min(window, size - left)):
                        total = total + load(x, at + k * count, lanes) * load(blocks, tap + k * width, lanes)
                _finish(total, slope, lanes, added, result, out + column * count)
