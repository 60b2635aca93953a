"""Compiled loops for what every pixel of a plate goes through. Import it late, as it loads numba."""

import math
from typing import Any

import numpy as np
from numpy import float32, ndarray

from faceswap3d.kernels.compiler import inlined, kernel
from faceswap3d.kernels.lanes import get, load, multiply_add, store

_QUAD = (0,) * 4


@kernel
def resample(plane: ndarray, x: float, across: float, y: float, down: float, tall: ndarray, result: ndarray) -> None:
    """Fill `result` from sites that start at the plane's (x, y), and lie `across` and `down` samples apart.

    Each is a mean over that spacing, or over one sample if that is wider, which interpolates. The edge repeats.
    `tall` is room for a line of the plane that spans the sites, and three samples more.
    """
    (height, width), line = plane.shape, plane.strides[0] // plane.itemsize
    wide, high = max(across, 1.0), max(down, 1.0)
    first = math.floor(x + 0.5 - wide / 2)
    left, start, stop = x + 0.5 - wide / 2 - first, max(-first, 0), min(width - first, len(tall))
    for row in range(len(result)):
        top, sums = y + row * down + 0.5 - high / 2, tall[start:stop]
        for at in range(len(sums)):
            sums[at] = 0
        for k in range(math.floor(top), math.ceil(top + high)):
            weight = float32((min(k + 1, top + high) - max(k, top)) / (high * wide))
            offset = min(max(k, 0), height - 1) * line + first + start
            for at in range(len(sums)):
                sums[at] += weight * float32(get(plane, offset + at))
        for at in range(start):
            tall[at] = tall[start]
        for at in range(stop, len(tall)):
            tall[at] = tall[stop - 1]
        _sum_across(tall, left, across, result[row])


@inlined
def _sum_across(tall: ndarray, left: float, across: float, line: ndarray) -> None:
    if across == 1:
        for at in range(len(line)):
            line[at] = get(tall, at) + float32(left) * (get(tall, at + 1) - get(tall, at))
        return
    pairs = len(line) // 2 if across == 0.5 else 0  # chroma at half the width, written out so that it vectorises
    first, second, third = float32(left), float32(min(left + 0.5, 1)), float32(max(left - 0.5, 0))
    for at in range(pairs):
        a, b, c = get(tall, at), get(tall, at + 1), get(tall, at + 2)
        line[2 * at], line[2 * at + 1] = a + first * (b - a), a + second * (b - a) + third * (c - b)
    for at in range(2 * pairs, len(line)):
        low = left + at * across
        high = low + max(across, 1.0)
        total = float32(high - int(high)) * get(tall, int(high)) - float32(low - int(low)) * get(tall, int(low))
        for k in range(int(low), int(high)):
            total += get(tall, k)
        line[at] = total


@kernel
def sum_curves(signal: ndarray, curves: ndarray, least: float, steps: float, result: ndarray) -> int:
    """The sum of a colour for each channel of (N, 3) `signal`, from (3, K, 4) `curves` with `steps` entries a unit.

    `result` is flat, with a value to spare. Pixels that lie off the curves get a red of NaN, and are counted.
    """
    length, missed, scale, start = curves.shape[1], 0, float32(steps), float32(least * steps)
    for at in range(0, signal.size, 3):
        red, green, blue = get(signal, at) * scale, get(signal, at + 1) * scale, get(signal, at + 2) * scale
        if _within(red, start, length) & _within(green, start, length) & _within(blue, start, length):
            total = _on_curve(curves, -int(start), red) + _on_curve(curves, length - int(start), green)
            store(result, at, total + _on_curve(curves, 2 * length - int(start), blue))
        else:
            result[at], missed = math.nan, missed + 1
    return missed


@inlined
def _within(place: float32, start: float32, length: int) -> Any:
    return (start <= place) & (place < start + float32(length - 1))


@inlined
def _on_curve(curves: ndarray, zero: int, place: float32) -> Any:
    entry = np.floor(place)
    low, high = load(curves, 4 * (zero + int(entry)), _QUAD), load(curves, 4 * (zero + int(entry) + 1), _QUAD)
    return multiply_add(high - low, place - entry, low)


@kernel
def reduce_codes(codes: ndarray, values: ndarray, depth: int, step: int, tall: ndarray, result: ndarray) -> None:
    """Fill `result` with the means of step x step blocks of what `codes` stand for, as `values` lists them.

    A line of either holds `depth` channels for each pixel. `tall` is room for a line of the codes.
    """
    line, width = codes.strides[0] // codes.itemsize, result.shape[1] // depth
    for row in range(len(result)):
        sums = tall if step > 1 else result[row]
        for at in range(len(sums)):
            sums[at] = get(values, get(codes, row * step * line + at))
        for k in range(row * step + 1, (row + 1) * step):
            for at in range(len(tall)):
                tall[at] += get(values, get(codes, k * line + at))
        for column in range(width if step > 1 else 0):
            for channel in range(depth):
                total = float32(0)
                for k in range(column * step, (column + 1) * step):
                    total += get(tall, k * depth + channel)
                result[row, column * depth + channel] = total / float32(step * step)
