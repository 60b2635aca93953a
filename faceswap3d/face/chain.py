"""Consecutive layers as one call of a compiled kernel, for the CPU when no gradient is wanted.

The face networks have hundreds, most so small that torch takes longer to set one up than to run it, and holds Python's
lock meanwhile. Here every value has a place in one array. A picture's result does not depend on its batch.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Container, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor

from faceswap3d.face.convolution import Convolution, Shortcut
from faceswap3d.kernels.compiler import inlined, kernel
from faceswap3d.kernels.lanes import Count, get, load, multiply_add, store, where_less
from faceswap3d.render.cpu.arrays import empty

_WIDE, _NARROW = (0,) * 16, (0,) * 8  # channels computed at once
_DENSE, _DEPTHWISE, _GATHER = range(3)


class Step(NamedTuple):
    """Tensors are known by their numbers."""

    operation: Callable[..., Tensor]
    inputs: list[int]
    output: int


class _Layer(NamedTuple):
    kind: int
    source: int  # places in the memory
    added: int  # negative for none
    result: int
    size: int  # the source's side and channels
    depth: int
    side: int  # and the result's
    channels: int
    window: int
    stride: int
    before: int
    weights: int


def can_chain(step: Step) -> bool:
    layer = step.operation
    return isinstance(layer, Shortcut) or (isinstance(layer, Convolution) and len(layer.bias) >= len(_NARROW))


class Chain:
    """It gives those of its steps' outputs that are `wanted`. `shapes` leave out the batch."""

    def __init__(self, steps: Sequence[Step], shapes: Mapping[int, Sequence[int]], wanted: Container[int]) -> None:
        made = [step.output for step in steps]
        last_use = {i: step.output for step in steps for i in step.inputs}
        self.inputs, self._outputs = [i for i in last_use if i not in made], [i for i in made if i in wanted]
        self._shapes, self._length, self._free = shapes, 0, defaultdict[int, list[int]](list)
        self._places = {i: self._place(math.prod(shapes[i])) for i in self.inputs}
        self._layers: list[_Layer] = []
        weights = [np.zeros(0, np.float32)]
        for step in steps:
            self._places[step.output] = self._place(math.prod(shapes[step.output]))
            self._add(step, sum(map(len, weights)))
            if isinstance(step.operation, Convolution):
                weights.append(_blocks(step.operation))
            for i in set(step.inputs).difference(self._outputs):
                if last_use[i] == step.output:  # a place that is used again is still in the cache
                    self._free[math.prod(shapes[i])].append(self._places[i])
        self._table, self._weights = np.array(self._layers), empty(sum(map(len, weights)))
        np.concatenate(weights, out=self._weights)

    def __call__(self, values: Mapping[int, Tensor]) -> dict[int, Tensor]:
        memory = empty(len(values[self.inputs[0]]), self._length)
        for i in self.inputs:
            self._view(memory, i)[:] = values[i].numpy()
        _run(self._table, self._weights, memory)
        return {i: torch.from_numpy(self._view(memory, i)) for i in self._outputs}

    def _view(self, memory: ndarray, tensor: int) -> ndarray:
        start, shape = self._places[tensor], self._shapes[tensor]
        return memory[:, start : start + math.prod(shape)].reshape(-1, *shape)

    def _place(self, length: int) -> int:
        if self._free[length]:
            return self._free[length].pop()
        start, self._length = self._length, self._length + length + -length % len(_WIDE)
        return start

    def _add(self, step: Step, weights: int) -> None:
        layer, (source, added, *_) = step.operation, [*(self._places[i] for i in step.inputs), -1]
        (size, _, depth), (side, _, count) = self._shapes[step.inputs[0]], self._shapes[step.output]
        if isinstance(layer, Shortcut):
            kind, window, stride, before = _GATHER, layer.window, layer.window, 0
        else:
            assert isinstance(layer, Convolution)
            kind = _DEPTHWISE if layer.depthwise else _DENSE
            window, stride, before = layer.weights.shape[1], layer.stride, layer.before
            if kind == _DENSE and (padded := before + size + layer.after(size)) > size:
                copy = self._place(padded * padded * depth)
                self._layers.append(_Layer(_GATHER, source, -1, copy, size, depth, padded, depth, 1, 1, before, 0))
                source, size = copy, padded
        result = self._places[step.output]
        self._layers.append(
            _Layer(kind, source, added, result, size, depth, side, count, window, stride, before, weights)
        )


def _blocks(layer: Convolution) -> ndarray:
    """For each block of channels: the bias, the slope and the weights. The last block may overlap the one before."""
    count = len(layer.bias)
    lanes = len(_WIDE if count >= len(_WIDE) else _NARROW)
    taps = layer.weights.flatten(0, 2) if layer.depthwise else layer.weights.flatten(1).T
    rows = np.vstack([each.numpy() for each in (layer.bias, layer.slope, taps)])
    starts = (min(start, count - lanes) for start in range(0, count, lanes))
    return np.stack([rows[:, start : start + lanes] for start in starts]).ravel()


@kernel
def _run(table: ndarray, weights: ndarray, memories: ndarray) -> None:
    for memory in memories:
        for t in table:
            layer = _Layer(t[0], t[1], t[2], t[3], t[4], t[5], t[6], t[7], t[8], t[9], t[10], t[11])
            if layer.kind == _GATHER:
                _gather(layer, memory)
            elif layer.channels >= len(_WIDE):
                _convolve(layer, weights, memory, _WIDE)
            else:
                _convolve(layer, weights, memory, _NARROW)


@inlined
def _convolve(layer: _Layer, weights: ndarray, memory: ndarray, lanes: Count) -> None:
    if layer.kind == _DENSE:
        _dense(layer, weights, memory, lanes)
    else:
        _depthwise(layer, weights, memory, lanes)


@inlined
def _gather(layer: _Layer, memory: ndarray) -> None:
    """A shortcut, or the padding for a dense convolution."""
    size, depth = layer.size, layer.depth
    for row in range(layer.side):
        for column in range(layer.side):
            y, x = row * layer.stride - layer.before, column * layer.stride - layer.before
            out = layer.result + (row * layer.side + column) * layer.channels
            filled = depth if 0 <= y < size and 0 <= x < size else 0
            corner = layer.source + (y * size + x) * depth
            for channel in range(filled):
                store(memory, out + channel, get(memory, corner + channel))
            for other in range(1, layer.window**2):
                at = corner + (other // layer.window * size + other % layer.window) * depth
                for channel in range(filled):
                    store(memory, out + channel, max(get(memory, out + channel), get(memory, at + channel)))
            for channel in range(filled, layer.channels):
                store(memory, out + channel, 0.0)


@inlined
def _finish(layer: _Layer, total: Any, slope: Any, lanes: Count, memory: ndarray, at: int) -> None:
    if layer.added >= 0:
        total = total + load(memory, layer.added + at, lanes)
    store(memory, layer.result + at, where_less(total, 0.0, total * slope, total))


@inlined
def _corner(layer: _Layer, pixel: int) -> int:
    if layer.size != layer.side:
        pixel = (pixel // layer.side * layer.size + pixel % layer.side) * layer.stride
    return layer.source + pixel * layer.depth


@inlined
def _dense(layer: _Layer, weights: ndarray, memory: ndarray, lanes: Count) -> None:
    """Four pixels at a time, which share each load of the weights. The source is padded already."""
    last, count, width, line = layer.side**2 - 1, layer.channels, len(lanes), layer.size * layer.depth
    for i in range(0, last + 1, 4):
        j, k, m = min(i + 1, last), min(i + 2, last), min(i + 3, last)
        p, q, r, s, tap = _corner(layer, i), _corner(layer, j), _corner(layer, k), _corner(layer, m), layer.weights
        for block in range(0, count, width):
            a = b = c = d = load(weights, tap, lanes)
            slope, channel = load(weights, tap + width, lanes), min(block, count - width)
            tap += 2 * width
            for down in range(layer.window):
                for at in range(down * line, down * line + layer.window * layer.depth):
                    gains = load(weights, tap, lanes)
                    a, b = multiply_add(gains, get(memory, p + at), a), multiply_add(gains, get(memory, q + at), b)
                    c, d = multiply_add(gains, get(memory, r + at), c), multiply_add(gains, get(memory, s + at), d)
                    tap += width
            _finish(layer, a, slope, lanes, memory, i * count + channel)
            _finish(layer, b, slope, lanes, memory, j * count + channel)
            _finish(layer, c, slope, lanes, memory, k * count + channel)
            _finish(layer, d, slope, lanes, memory, m * count + channel)


@inlined
def _three(memory: ndarray, at: int, step: int, weights: ndarray, tap: int, lanes: Count) -> Any:
    total = load(memory, at, lanes) * load(weights, tap, lanes)
    total = multiply_add(load(memory, at + step, lanes), load(weights, tap + len(lanes), lanes), total)
    return multiply_add(load(memory, at + 2 * step, lanes), load(weights, tap + 2 * len(lanes), lanes), total)


@inlined
def _depthwise(layer: _Layer, weights: ndarray, memory: ndarray, lanes: Count) -> None:
    size, side, count, window, width = layer.size, layer.side, layer.channels, layer.window, len(lanes)
    line = size * count
    for row in range(side):
        top, start = row * layer.stride - layer.before, layer.weights
        for block in range(0, count, width):
            bias, slope, taps = load(weights, start, lanes), load(weights, start + width, lanes), start + 2 * width
            channel, start = min(block, count - width), taps + window * window * width
            for column in range(side):
                left, total = column * layer.stride - layer.before, bias
                at = layer.source + top * line + left * count + channel
                if window == 3 and min(top, left) >= 0 and max(top, left) + 3 <= size:  # much faster written out
                    for down in range(3):
                        total = total + _three(memory, at + down * line, count, weights, taps + 3 * down * width, lanes)
                else:
                    for down in range(max(0, -top), min(window, size - top)):
                        for k in range(max(0, -left), min(window, size - left)):
                            gains = load(weights, taps + (down * window + k) * width, lanes)
                            total = multiply_add(load(memory, at + down * line + k * count, lanes), gains, total)
                _finish(layer, total, slope, lanes, memory, (row * side + column) * count + channel)
