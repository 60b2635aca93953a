"""Compiled loops for the two things that every pixel of a plate goes through. Import it late, as it loads numba."""

import math

from numpy import float32, ndarray

from faceswap3d.kernels.compiler import inlined, kernel
from faceswap3d.kernels.lanes import get, load, ramp, store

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
    for at in range(len(line)):
        low = left + at * across
        high = low + max(across, 1.0)
        total = float32(high - int(high)) * get(tall, int(high)) - float32(low - int(low)) * get(tall, int(low))
        for k in range(int(low), int(high)):
            total += get(tall, k)
        line[at] = total


@kernel
def sum_curves(signal: ndarray, curves: ndarray, least: float, steps: float, result: ndarray) -> int:
    """The sum of a colour for each channel of (N, 3) `signal`, from (3, K, 4) `curves` with `steps` entries a unit.

    `result` is flat, with a value to spare. A pixel that lies off the curves is NaN there, and their count is returned.
    """
    length, missed = curves.shape[1], 0
    for pixel in range(len(signal)):
        total = ramp(float32(0), _QUAD)
        for channel in range(3):
            place = (get(signal, 3 * pixel + channel) - least) * steps
            if 0 <= place < length - 1:
                at = 4 * (channel * length + int(place))
                low = load(curves, at, _QUAD)
                total = total + (low + (load(curves, at + 4, _QUAD) - low) * (place - int(place)))
            else:
                total, missed = total + math.nan, missed + 1
        store(result, 3 * pixel, total)
    return missed
