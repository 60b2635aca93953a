"""A picture's stored samples, read and changed as a signal: float RGB in the plate's own colour space."""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple, Protocol

import cv2
import numpy as np

from faceswap3d.media.tints import LUMINANCE

HALF_MAX = 65504.0
BAND_PIXELS = 2**16  # converted at a time, so that the steps between stay in the cache and need no fresh pages


class Box(NamedTuple):
    """A region of stored pixels, end-exclusive."""

    x0: int
    y0: int
    x1: int
    y1: int

    @property
    def slices(self) -> tuple[slice, slice]:
        """Rows and columns, to index a picture with."""
        return slice(self.y0, self.y1), slice(self.x0, self.x1)


class Raster(Protocol):
    @property
    def size(self) -> tuple[int, int]:
        """Width and height."""

    def signal(self, box: Box, step: int = 1) -> np.ndarray:
        """A new, finite (H / step, W / step, 3) float32 array. `step` divides both sides of the box."""

    def alpha(self, box: Box) -> np.ndarray | None:
        """(H, W) float32, where the picture has alpha."""

    def change(self, box: Box, before: np.ndarray, after: np.ndarray, changed: np.ndarray) -> None:
        """Move the samples under `changed` from the signal `before` to `after`; equal signals move nothing."""


def finite(values: np.ndarray) -> np.ndarray:
    """In place, NaN and infinity become black, and the rest stays within the range of a half float."""
    if values.size and not -HALF_MAX <= values.min() <= values.max() <= HALF_MAX:
        np.nan_to_num(values, copy=False, nan=0.0, posinf=0.0, neginf=0.0)
        np.clip(values, -HALF_MAX, HALF_MAX, out=values)
    return values


def reduced(samples: np.ndarray, step: int) -> np.ndarray:
    """The mean of each step x step block."""
    if step == 1:
        return samples
    height, width = samples.shape[0] // step, samples.shape[1] // step
    small = cv2.resize(samples, (width, height), interpolation=cv2.INTER_AREA)
    return small.reshape(height, width, *samples.shape[2:])


def quantised(values: np.ndarray, dtype: np.dtype, bits: int) -> np.ndarray:
    """Signal values as samples. Integer codes of `bits` bits are spread over the whole of `dtype`."""
    if dtype.kind == "f":
        return np.clip(values, -HALF_MAX, HALF_MAX).astype(dtype)
    top = 2**bits - 1
    codes = np.clip(values, 0, 1)
    np.rint(np.multiply(codes, top, codes), codes)  # in place, as fresh pages cost more than the sums do
    if bits < dtype.itemsize * 8:
        np.rint(np.multiply(codes, np.iinfo(dtype).max / top, codes), codes)
    return codes.astype(dtype)


@dataclass
class PackedRaster:
    """Interleaved (H, W, C) samples, of which three channels are RGB or one is grey."""

    pixels: np.ndarray
    colour_channels: tuple[int, ...]
    alpha_channel: int | None
    bits: int

    @property
    def size(self) -> tuple[int, int]:
        return self.pixels.shape[1], self.pixels.shape[0]

    def signal(self, box: Box, step: int = 1) -> np.ndarray:
        values = self._values(box, self.colour_channels, step)
        return values if values.shape[2] == 3 else np.repeat(values, 3, axis=2)

    def alpha(self, box: Box) -> np.ndarray | None:
        return None if self.alpha_channel is None else self._values(box, (self.alpha_channel,), 1)[..., 0]

    def change(self, box: Box, before: np.ndarray, after: np.ndarray, changed: np.ndarray) -> None:
        if len(self.colour_channels) == 1:
            luma = LUMINANCE[:, None]
            before, after = before @ luma, after @ luma
        differs = after != before
        moved = changed & (differs[..., 0] | differs[..., differs.shape[2] // 2] | differs[..., -1])
        if self.pixels.dtype.kind != "f":
            after = self._values(box, self.colour_channels, 1) + (after - before)
        samples = quantised(after, self.pixels.dtype, self.bits)
        for index, channel in enumerate(self.colour_channels):
            np.copyto(self.pixels[box.slices][..., channel], samples[..., index], where=moved)

    def _values(self, box: Box, channels: tuple[int, ...], step: int) -> np.ndarray:
        samples = self.pixels[box.slices]
        if samples.dtype == np.float16:
            return _picked(_reduced_halves(samples, step), channels)
        samples = _picked(samples, channels)
        if samples.dtype.kind == "f":
            with np.errstate(invalid="ignore"):
                return reduced(finite(samples.astype(np.float32)), step)
        values = reduced(samples, step).astype(np.float32)
        values *= 1 / np.iinfo(samples.dtype).max
        return values


def _picked(samples: np.ndarray, channels: tuple[int, ...]) -> np.ndarray:
    return samples if channels == tuple(range(samples.shape[2])) else np.take(samples, channels, axis=2)


def _reduced_halves(samples: np.ndarray, step: int) -> np.ndarray:
    """`reduced` and `finite`, in less time than NumPy takes only to convert them."""
    from faceswap3d.media.pixel_kernels import reduce_codes

    height, width, depth = samples.shape
    result = np.empty((height // step, width // step * depth), np.float32)
    codes = samples.reshape(height, width * depth).view(np.uint16)
    reduce_codes(codes, _every_half(), depth, step, np.empty(width * depth, np.float32), result)
    return result.reshape(height // step, width // step, depth)


@cache
def _every_half() -> np.ndarray:
    with np.errstate(invalid="ignore"):
        return finite(np.arange(2**16, dtype=np.uint16).view(np.float16).astype(np.float32))
