"""Blurring a face and its matte together in scene-linear light, as a lens and a shutter would."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy import float32

from faceswap3d.kernels.compiler import kernel
from faceswap3d.kernels.lanes import load, store
from faceswap3d.render.cpu.raster import HALF
from faceswap3d.render.cpu.texture import look_up

# In widths of the face. They keep a blurred matte inside its element's box.
MAX_DEFOCUS = 0.05
_MAX_STREAK = 0.3
_LEAST_DEFOCUS = 0.15  # pixels
_LEAST_STREAK = 0.75
_SHORT_STREAK = 2.5  # the shortest that interpolated taps can draw
_RIM = 0.3  # the share of a defocus's variance that softens its disc
_RGBA = (0, 0, 0, 0)
_FULL_SIZE = 1.8  # a wider defocus is worked at a lower resolution


@dataclass(frozen=True)
class Blur:
    defocus: float = 0.0  # the standard deviation of a point's image, in pixels
    streaks: np.ndarray | None = None  # (h, w, 2) coarse: the pixels that the skin travels while the shutter is open

    def apply(self, face: np.ndarray, matte: np.ndarray, width: float) -> None:
        """In place, to a (H, W, 3) `face` of `width` pixels, which is not premultiplied, and its (H, W) `matte`."""
        defocus, streaks, longest = min(self.defocus, MAX_DEFOCUS * width), self.streaks, 0.0
        if streaks is not None:
            lengths = np.linalg.norm(streaks, axis=-1, keepdims=True)
            longest = min(float(lengths.max()), _MAX_STREAK * width)
            streaks = streaks * np.minimum(1, longest / np.maximum(lengths, 1e-6))
        if (defocus < _LEAST_DEFOCUS and longest < _LEAST_STREAK) or not matte.any():
            return
        x, y, columns, rows = cv2.boundingRect((matte > 0).view(np.uint8))
        reach = math.ceil(3 * defocus + longest / 2) + 2
        part = np.s_[max(y - reach, 0) : y + rows + reach, max(x - reach, 0) : x + columns + reach]
        layer: np.ndarray = cv2.cvtColor(face[part], cv2.COLOR_RGB2RGBA)
        layer *= cv2.merge([matte[part]] * 4)
        if streaks is not None and longest >= _LEAST_STREAK:
            layer = _streaked(layer, cv2.resize(streaks, matte.shape[::-1])[part], longest)
        if defocus >= _LEAST_DEFOCUS:
            layer = _defocused(layer, defocus)
        matte[part] = cv2.extractChannel(layer, 3).clip(0, 1)
        inverse = cv2.cvtColor(1 / np.maximum(matte[part], 1e-5), cv2.COLOR_GRAY2RGB)
        cv2.multiply(cv2.cvtColor(layer, cv2.COLOR_RGBA2RGB), inverse, face[part])


def _defocused(layer: np.ndarray, deviation: float) -> np.ndarray:
    if deviation <= _FULL_SIZE:
        return cv2.filter2D(layer, -1, _disc(deviation), borderType=cv2.BORDER_REPLICATE)
    half = cv2.pyrDown(layer, borderType=cv2.BORDER_REPLICATE)  # each way adds a variance of 1
    return cv2.pyrUp(_defocused(half, math.sqrt(deviation**2 - 2) / 2), dstsize=layer.shape[1::-1])


def _disc(deviation: float) -> np.ndarray:
    """A disc with a soft rim, which has just this standard deviation however few its pixels."""
    half = math.ceil(2 * deviation)
    y, x = np.mgrid[-half : half + 1, -half : half + 1]
    radii, rim = np.linspace(0, half + 1, 64), max(0.5, 2 * math.sqrt(_RIM) * deviation)
    discs = (0.5 + (radii[:, None, None] - np.hypot(x, y)) / (2 * rim)).clip(0, 1)
    discs /= discs.sum((1, 2), keepdims=True)
    place = np.interp(deviation**2, (discs * x**2).sum((1, 2)), np.arange(len(radii)))
    return np.tensordot((1 - np.abs(np.arange(len(radii)) - place)).clip(0), discs, 1).astype(np.float32)


def _streaked(layer: np.ndarray, streaks: np.ndarray, longest: float) -> np.ndarray:
    """Each pass averages three taps, a third as far apart as the last, so the cost grows as the length's logarithm."""
    lengths = np.maximum(cv2.magnitude(*cv2.split(streaks)), 1e-6)
    drawn = np.maximum(lengths, _SHORT_STREAK)
    steps = cv2.multiply(streaks, cv2.merge([drawn / lengths] * 2))
    blurred = layer
    for level in range(max(1, math.ceil(math.log(longest / 1.5, 3)))):
        _three_taps(blurred, steps, float32(3.0 ** -(level + 1)), blurred := np.empty_like(layer))
    if lengths.min() >= _SHORT_STREAK:
        return blurred
    return layer + (blurred - layer) * cv2.merge([(lengths / drawn) ** 2] * 4)


@kernel
def _three_taps(layer: np.ndarray, steps: np.ndarray, share: float32, mean: np.ndarray) -> None:
    height, width = float32(layer.shape[0]), float32(layer.shape[1])
    for y in range(layer.shape[0]):
        for x in range(layer.shape[1]):
            at, u, v = 4 * (y * layer.shape[1] + x), (float32(x) + HALF) / width, (float32(y) + HALF) / height
            across, down = steps[y, x, 0] * share / width, steps[y, x, 1] * share / height
            ends = look_up(layer, u - across, v - down, _RGBA)[0] + look_up(layer, u + across, v + down, _RGBA)[0]
            store(mean, at, (ends + load(layer, at, _RGBA)) * (1 / 3))
