"""Resampling the plate sharply, but never past the neighbouring pixels, as a filter would ring round a highlight."""

from typing import Any

import cv2
import numpy as np
from numpy import float32

from faceswap3d.kernels.compiler import inlined, kernel
from faceswap3d.kernels.lanes import least, load, most, multiply_add, store
from faceswap3d.render.cpu.raster import HALF, ONE, clamp

_RGBA = (0,) * 4  # four lanes load in one instruction, and three do not
_LEAST_SHIFT = 0.02  # pixels
_SHARPNESS = float32(-0.75)  # that of OpenCV's cubic


def bend(plate: np.ndarray, shift: np.ndarray, occlusion: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(H, W, 3) `plate` as it is (H, W, 2) `shift` away, and where that differs. Nothing with any `occlusion` moves."""
    if (plate.shape, shift.shape) != ((*occlusion.shape, 3), (*occlusion.shape, 2)):
        raise ValueError(f"a plate of {plate.shape} has a shift of {shift.shape} and a matte of {occlusion.shape}")
    padded, altered = cv2.cvtColor(np.asarray(plate, float32), cv2.COLOR_RGB2RGBA), np.zeros(occlusion.shape, bool)
    _bend(padded, shift, occlusion, bent := padded.copy(), altered)
    return cv2.cvtColor(bent, cv2.COLOR_RGBA2RGB), altered


@kernel
def _bend(plate: np.ndarray, shift: np.ndarray, occlusion: np.ndarray, bent: np.ndarray, altered: np.ndarray) -> None:
    height, width = altered.shape
    for y in range(height):
        for x in range(width):
            across, down = shift[y, x, 0], shift[y, x, 1]
            if occlusion[y, x] == 0 and max(abs(across), abs(down)) > _LEAST_SHIFT:
                (columns, near_columns, wide), (rows, near_rows, tall) = _taps(x, across, width), _taps(y, down, height)
                low = high = load(plate, 4 * (near_rows[1] * width + near_columns[1]), _RGBA)
                for j in range(3):
                    for i in range(3):
                        pixel = load(plate, 4 * (near_rows[j] * width + near_columns[i]), _RGBA)
                        low, high = least(low, pixel), most(high, pixel)
                colour = low * 0
                for j in range(4):
                    line = low * 0
                    for i in range(4):
                        line = multiply_add(load(plate, 4 * (rows[j] * width + columns[i]), _RGBA), wide[i], line)
                    colour = multiply_add(line, tall[j], colour)
                store(bent, 4 * (y * width + x), least(most(colour, low), high))
                altered[y, x] = True


@inlined
def _taps(index: int, offset: float32, count: int) -> tuple[Any, Any, Any]:
    """Along one axis: the four pixels round a place, the three round the nearest, and the four's weights."""
    last = count - 1
    place = clamp(float32(index) + offset, -ONE, float32(count))
    whole = np.floor(place)
    first, t = np.int64(whole), place - whole
    s, middle = ONE - t, min(max(first + (t > HALF), 0), last)
    before, after = _SHARPNESS * t * s * s, _SHARPNESS * t * t * s
    third = t * t * (ONE + s + s) - before
    four = min(max(first - 1, 0), last), min(max(first, 0), last), min(first + 1, last), min(first + 2, last)
    three = max(middle - 1, 0), middle, min(middle + 1, last)
    return four, three, (before, ONE - before - third - after, third, after)
