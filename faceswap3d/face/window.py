"""Reading a square of a frame at the size and exposure that a network wants."""

from dataclasses import dataclass

import cv2
import numpy as np

from faceswap3d.geometry.boxes import box_around
from faceswap3d.geometry.transforms import scaling, transform, warp
from faceswap3d.media import Box, Footage, Frame
from faceswap3d.media.tints import LUMINANCE

SKIN_LEVEL = 0.25  # scene-linear luminance that faces are exposed to before a network sees them
_SPARE = 0.04  # of the side: for boxes that are nudged, and for the filters
CORNERS = np.array([[0, 0], [1, 0], [0, 1], [1, 1]], float)


def exposure_of(linear: np.ndarray) -> float:
    """The gain that brings the middle of a face crop, in colour or grey, to the standard level."""
    top, left = linear.shape[0] // 3, linear.shape[1] // 3
    middle = linear[top : -top or None : 3, left : -left or None : 3]
    levels = (middle @ LUMINANCE if middle.ndim == 3 else middle).ravel()
    rank = round(0.6 * (len(levels) - 1))
    return SKIN_LEVEL / max(float(np.partition(levels, rank)[rank]), 1e-5)


def window_box(footage: Footage, plate_from_crop: np.ndarray) -> Box:
    """All that a `Window` reads of a frame."""
    return box_around(transform(plate_from_crop, CORNERS), _SPARE * _side(plate_from_crop), footage)


def _side(plate_from_crop: np.ndarray) -> float:
    return float(np.linalg.svdvals(plate_from_crop[:2, :2])[1])


@dataclass(frozen=True)
class Window:
    """Scene-linear pixels of part of a frame, reduced enough that a crop of them does not alias."""

    pixels: np.ndarray
    pixels_from_plate: np.ndarray

    @classmethod
    def around(cls, frame: Frame, footage: Footage, plate_from_crop: np.ndarray, size: int) -> "Window":
        """Enough of `frame` for size x size crops of squares near `plate_from_crop`'s unit square."""
        box, reduction = window_box(footage, plate_from_crop), _side(plate_from_crop) / size
        step = max(1, min(int(reduction), box.x1 - box.x0, box.y1 - box.y0))
        pixels = frame.linear(box, step)
        if reduction / step > 1.25:
            pixels = cv2.GaussianBlur(pixels, (3, 3), 0.4 * reduction / step)
        return cls(pixels, scaling(1 / step) @ scaling(1, -box.x0, -box.y0))

    def crop(self, plate_from_crop: np.ndarray, size: int, interpolation: int = cv2.INTER_LINEAR) -> np.ndarray:
        return warp(self.pixels, self.pixels_from_plate @ plate_from_crop @ scaling(1 / size), size, interpolation)
