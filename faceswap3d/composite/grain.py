"""A plate's grain, and laying it on a composite so that every changed pixel has as much as the plate had."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import cv2
import numpy as np
from numpy import float32
from scipy.special import ndtri

from faceswap3d.composite.multiband import Composite
from faceswap3d.kernels.compiler import kernel
from faceswap3d.media import Box
from faceswap3d.render.cpu.raster import HALF, ONE, ZERO, clamp

USUAL_SLOPE = 0.5  # of grain against light, both as logarithms: that of photons, and nearly that of video's codes
MAX_SIZE = 3.0  # pixels
_TILE = 128
_STEPS = 12  # of the response's table, to a unit of the logarithm of light
_PHASES = 16


@dataclass(frozen=True)
class Response:
    """How grain grows with the light in its channel: a parabola in logarithms, between the levels that were seen."""

    level: float = 1.0  # at which the gain is 1
    slope: float = USUAL_SLOPE
    bend: float = 0.0
    low: float = 0.0  # logarithms of light over its channel's level
    high: float = 0.0
    tint: Sequence[float] = (1.0, 1.0, 1.0)  # each channel's own level, over `level`

    def logs(self, light: np.ndarray) -> np.ndarray:
        """Of (..., 3) light. Black still has some grain."""
        return np.log(np.maximum(light, 0.01 * self.level) / self.level / np.array(self.tint))

    def gain(self, light: np.ndarray) -> np.ndarray:
        logs = self.logs(light)
        seen = logs.clip(self.low, self.high)
        return np.exp(self.slope * seen + self.bend * seen**2 + USUAL_SLOPE * (logs - seen))

    def gain_over(self, picture: np.ndarray) -> np.ndarray:
        """`gain`, by a table, for (H, W, 3) float32."""
        least = 0.01 * self.level
        logs = cv2.log(np.maximum(picture, least))
        return cv2.LUT(cv2.convertScaleAbs(logs, alpha=_STEPS, beta=-_STEPS * math.log(least)), self._table)

    @cached_property
    def _table(self) -> np.ndarray:
        return self.gain(0.01 * self.level * np.exp(np.arange(256) / _STEPS)[:, None, None]).astype(np.float32)


@dataclass(frozen=True)
class Grain:
    """Three independent noises, each with a size and a colour of its own."""

    colours: np.ndarray  # (3, 3) whose columns are their standard deviations in linear R, G and B, at a gain of 1
    sizes: np.ndarray  # (3,) the standard deviation of the Gaussian that shapes each, in pixels
    response: Response

    @classmethod
    def none(cls) -> "Grain":
        return cls(np.zeros((3, 3)), np.zeros(3), Response())

    def noise(self, box: Box, seed: int) -> np.ndarray:
        """(H, W, 3) at a gain of 1. A pixel's depends on the seed and its place in the plate alone."""
        kernels = [kernel_of(size) for size in self.sizes]
        edge = max(map(len, kernels)) // 2
        whites = _white(Box(box.x0 - edge, box.y0 - edge, box.x1 + edge, box.y1 + edge), seed)
        shaped = cv2.merge(
            [cv2.sepFilter2D(white, -1, each, each) for white, each in zip(whites, kernels, strict=True)]
        )
        return cv2.transform(shaped, self.colours)[edge : len(shaped) - edge, edge : shaped.shape[1] - edge]

    def add_to(self, composite: Composite, box: Box, seed: int, amount: float) -> None:
        """Independent grains add as variances. So the new makes up what the matte and the bend took from the old."""
        x, y, width, height = cv2.boundingRect(composite.changed.view(np.uint8))
        if not (amount and width and self.colours.any()):
            return
        part, left, top = np.s_[y : y + height, x : x + width], box.x0 + x, box.y0 + y
        face, under, matte = composite.face[part], composite.under[part], composite.matte[part]
        noise = self.noise(Box(left, top, left + width, top + height), seed)
        # The light is read at half size, which is cheaper and evens out the old grain.
        new, old, share = (cv2.resize(each, (width // 2 + 1, height // 2 + 1)) for each in (face, under, matte))
        gain = self.response.gain_over(cv2.blendLinear(new, old, share, 1 - share)) * np.float32(amount)
        noise = cv2.multiply(noise, cv2.resize(gain, (width, height)))
        planes = composite.matte, composite.altered, composite.shift, composite.face, composite.under
        _lay(noise, x, y, self._kept_by_phase, *planes)

    @cached_property
    def _kept_by_phase(self) -> np.ndarray:
        """The share of the grain's variance that is left after cubic resampling, at offsets from 0 to half a pixel."""
        strongest = kernel_of(self.sizes[np.linalg.norm(self.colours, axis=0).argmax()])
        line = np.pad(strongest, 3)[None]
        places = np.arange(line.size) + np.arange(_PHASES + 1)[:, None] / (2 * _PHASES)
        moved = cv2.remap(line, np.dstack([places, 0 * places]).astype(np.float32), None, cv2.INTER_CUBIC)
        kept = (moved**2).sum(1)
        return (kept / kept[0]).clip(0, 1)


@kernel
def _lay(
    noise: np.ndarray,
    left: int,
    top: int,
    kept: np.ndarray,
    matte: np.ndarray,
    altered: np.ndarray,
    shift: np.ndarray,
    face: np.ndarray,
    under: np.ndarray,
) -> None:
    for row in range(noise.shape[0]):
        for column in range(noise.shape[1]):
            y, x, left_over = top + row, left + column, ONE
            for axis in range(2 * altered[y, x]):
                phase = clamp(abs(shift[y, x, axis] - np.rint(shift[y, x, axis])), ZERO, HALF)
                left_over *= kept[int(phase * float32(2 * _PHASES) + HALF)]
            shown, on_under = ONE - matte[y, x], np.sqrt(ONE - left_over)
            on_face = (np.sqrt(ONE - shown * shown * left_over) - shown * on_under) / max(matte[y, x], float32(1e-4))
            for channel in range(3):
                face[y, x, channel] += on_face * noise[row, column, channel]
                under[y, x, channel] += on_under * noise[row, column, channel]


def kernel_of(size: float) -> np.ndarray:
    """Along one axis. It keeps the variance of white noise."""
    half = math.floor(2.5 * size + 0.25)
    weights = np.exp(-0.5 * (np.arange(-half, half + 1) / max(size, 0.1)) ** 2)
    return (weights / np.linalg.norm(weights)).astype(np.float32)


def _white(box: Box, seed: int) -> list[np.ndarray]:
    """Three planes of unit noise, from tiles that each have their own seed."""

    def tile(row: int, column: int) -> np.ndarray:
        bits = np.random.SFC64([each % 2**32 for each in (seed, row, column)]).random_raw(3 * _TILE**2 // 8)
        return bits.astype("<u8", copy=False).view(np.uint8).reshape(3, _TILE, _TILE)

    rows, columns = (range(low // _TILE, (high - 1) // _TILE + 1) for low, high in (box[1::2], box[::2]))
    tiles = np.block([[tile(row, column) for column in columns] for row in rows])
    cut = tiles[:, box.y0 % _TILE :, box.x0 % _TILE :][:, : box.y1 - box.y0, : box.x1 - box.x0]
    return [cv2.LUT(plane, _normals()) for plane in cut]


@cache
def _normals() -> np.ndarray:
    values = ndtri((np.arange(256) + 0.5) / 256)
    return (values / values.std()).astype(np.float32)
