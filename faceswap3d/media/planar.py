"""Video's planar samples: YCbCr matrices, ranges and chroma siting, computed on the native planes."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from faceswap3d.media.raster import Box

# The red and blue weights of luma for each matrix code of ITU-T H.273. Code 0 is plain RGB.
RGB_MATRIX = 0
LUMA_WEIGHTS = {
    1: (0.2126, 0.0722),
    4: (0.30, 0.11),
    5: (0.299, 0.114),
    6: (0.299, 0.114),
    7: (0.212, 0.087),
    9: (0.2627, 0.0593),
}


class Axis(NamedTuple):
    """Along one axis, sample i of a plane lies at pixel index `site + i * pitch`."""

    pitch: int = 1
    site: float = 0.0


Grid = tuple[Axis, Axis]
_PIXELS = (Axis(), Axis())


@dataclass(frozen=True)
class Coding:
    """How a signal is stored in planes. `chroma` gives the x and y axes of the second and third plane."""

    bits: int
    matrix: int
    full_range: bool
    chroma: Grid = _PIXELS

    @property
    def top(self) -> int:
        return 2**self.bits - 1

    @property
    def levels(self) -> tuple[np.ndarray, np.ndarray]:
        """Each plane's code for zero, and its codes per unit."""
        unit = 2 ** (self.bits - 8)
        if self.matrix == RGB_MATRIX:
            return np.zeros(3), np.full(3, self.top)
        if self.full_range:
            return np.array([0, 128, 128]) * unit, np.full(3, self.top)
        return np.array([16, 128, 128]) * unit, np.array([219, 224, 224]) * unit

    @cached_property
    def signal_from_codes(self) -> np.ndarray:
        return np.linalg.inv(self.codes_from_signal)

    @cached_property
    def codes_from_signal(self) -> np.ndarray:
        """A 4x4 affine transform."""
        mix = np.eye(3)
        if self.matrix != RGB_MATRIX:
            red, blue = LUMA_WEIGHTS[self.matrix]
            luma = np.array([red, 1 - red - blue, blue])
            mix = np.array([luma, (mix[2] - luma) / (2 - 2 * blue), (mix[0] - luma) / (2 - 2 * red)])
        zero, span = self.levels
        return np.vstack([np.column_stack([mix * span[:, None], zero]), [0, 0, 0, 1]])


@dataclass
class PlanarRaster:
    """Planes in the order Y, Cb, Cr or R, G, B, or one grey plane."""

    planes: list[np.ndarray]
    alpha_plane: np.ndarray | None
    coding: Coding

    @property
    def size(self) -> tuple[int, int]:
        return self.planes[0].shape[1], self.planes[0].shape[0]

    def signal(self, box: Box, step: int = 1) -> np.ndarray:
        shape = ((box.y1 - box.y0) // step, (box.x1 - box.x0) // step)
        blocks = (Axis(step, box.x0 + (step - 1) / 2), Axis(step, box.y0 + (step - 1) / 2))
        first, *rest = (
            _resampled(plane, grid, blocks, shape) for plane, grid in zip(self.planes, self._grids, strict=False)
        )
        rest = rest or [np.full_like(first, zero) for zero in self.coding.levels[0][1:]]
        return cv2.transform(cv2.merge([first, *rest]), self.coding.signal_from_codes[:3])

    def alpha(self, box: Box) -> np.ndarray | None:
        return None if self.alpha_plane is None else self.alpha_plane[box.slices] / np.float32(self.coding.top)

    def change(self, box: Box, before: np.ndarray, after: np.ndarray, changed: np.ndarray) -> None:
        difference = cv2.subtract(after, before, np.zeros_like(after), changed.astype(np.uint8))
        steps = cv2.split(cv2.transform(difference, self.coding.codes_from_signal[:3, :3]))
        self._add(self.planes[0][box.slices], steps[0])
        x, y = self.coding.chroma
        width, height = self.size
        # A chroma sample moves only when every pixel that it covers is changed, so it lies wholly inside the box.
        x1 = -(-width // x.pitch) if box.x1 == width else box.x1 // x.pitch
        y1 = -(-height // y.pitch) if box.y1 == height else box.y1 // y.pitch
        inside = Box(-(-box.x0 // x.pitch), -(-box.y0 // y.pitch), x1, y1)
        shape = (inside.y1 - inside.y0, inside.x1 - inside.x0)
        if min(shape) <= 0:
            return
        left, top = inside.x0 * x.pitch - box.x0, inside.y0 * y.pitch - box.y0
        covered = cv2.erode(changed.astype(np.uint8), np.ones((y.pitch, x.pitch), np.uint8), anchor=(0, 0))
        covered = covered[top :: y.pitch, left :: x.pitch][: shape[0], : shape[1]]
        grid = (Axis(x.pitch, x.site + left), Axis(y.pitch, y.site + top))
        for plane, moves in zip(self.planes[1:], steps[1:], strict=False):
            self._add(plane[inside.slices], _resampled(moves, _PIXELS, grid, shape) * covered)

    def fill(self, signal: np.ndarray, alpha: np.ndarray | None) -> None:
        """Store a whole picture."""
        codes = cv2.split(cv2.transform(signal, self.coding.codes_from_signal[:3]))
        for plane, values, grid in zip(self.planes, codes, self._grids, strict=False):
            self._store(plane, _resampled(values, _PIXELS, grid, plane.shape))
        self._fill_alpha(alpha)

    def fill_from(self, source: "PlanarRaster") -> None:
        """Store a picture of the same size. With the same matrix it goes plane to plane, never through RGB."""
        whole = Box(0, 0, *self.size)
        if source.coding.matrix != self.coding.matrix or len(source.planes) != len(self.planes):
            self.fill(source.signal(whole), source.alpha(whole))
            return
        (zero, span), (source_zero, source_span) = self.coding.levels, source.coding.levels
        for i, plane in enumerate(self.planes):
            values = (source.planes[i] - np.float32(source_zero[i])) * np.float32(span[i] / source_span[i])
            self._store(plane, _resampled(values, source._grids[i], self._grids[i], plane.shape) + float(zero[i]))
        self._fill_alpha(source.alpha(whole))

    @property
    def _grids(self) -> tuple[Grid, Grid, Grid]:
        return _PIXELS, self.coding.chroma, self.coding.chroma

    def _fill_alpha(self, alpha: np.ndarray | None) -> None:
        if self.alpha_plane is not None:
            self._store(self.alpha_plane, np.asarray(1.0 if alpha is None else alpha) * self.coding.top)

    def _add(self, samples: np.ndarray, moves: np.ndarray) -> None:
        rounded = cv2.add(samples, moves, dtype=cv2.CV_8U if samples.itemsize == 1 else cv2.CV_16U)
        samples[...] = rounded.clip(0, self.coding.top)

    def _store(self, samples: np.ndarray, codes: np.ndarray) -> None:
        samples[...] = np.rint(codes).clip(0, self.coding.top)


def _resampled(plane: np.ndarray, source: Grid, target: Grid, shape: tuple[int, ...]) -> np.ndarray:
    """A plane as float32 at the target's sites: interpolated, or averaged over their pitch where that is wider."""
    from faceswap3d.media.pixel_kernels import resample

    (x, across), (y, down) = (
        ((to.site - of.site) / of.pitch, to.pitch / of.pitch) for of, to in zip(source, target, strict=True)
    )
    result = np.empty(shape, np.float32)
    if result.size:
        resample(plane, x, across, y, down, np.empty(math.ceil(shape[1] * across) + 3, np.float32), result)
    return result
