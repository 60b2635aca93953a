"""FFmpeg's pixel formats as planar rasters, viewed in place."""

import re
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from faceswap3d.media.movie.library import av
from faceswap3d.media.planar import Axis, Coding, Grid, PlanarRaster

_PLANAR = re.compile(r"(yuv[aj]?4\d\dp|gbra?p|gray)((9|1\d)le)?")


@dataclass(frozen=True)
class Layout:
    """What a pixel format holds."""

    name: str
    bits: int
    rgb: bool
    grey: bool
    alpha: bool
    pitch: tuple[int, int]

    @property
    def planar_name(self) -> str:
        """The format that holds the same samples in little-endian planes."""
        if _PLANAR.fullmatch(self.name):
            return self.name
        depth = "" if self.bits <= 8 else "10le" if self.bits <= 10 else "16le"
        alpha = "a" if self.alpha else ""
        if self.grey and not self.alpha:
            return f"gray{depth}"
        if self.rgb or self.grey:
            return f"gbr{alpha}p{depth}"
        return f"yuv{alpha}{ {(2, 2): 420, (2, 1): 422}.get(self.pitch, 444) }p{depth}"


@cache
def layout_of(name: str) -> Layout:
    form = av.VideoFormat(name, 64, 64)
    count = len(form.components)
    pitch = (64 // form.chroma_width(), 64 // form.chroma_height())
    bits = max(component.bits for component in form.components)
    rgb = form.is_rgb or form.has_palette
    return Layout(name, bits, rgb, count < 3 and not rgb, count in (2, 4) or form.has_palette, pitch)


def as_planar(picture: Any) -> Any:
    name = layout_of(picture.format.name).planar_name
    return picture if name == picture.format.name else picture.reformat(format=name)


def raster_of(picture: Any, coding: Coding) -> PlanarRaster:
    layout = layout_of(picture.format.name)
    planes = [view_of(plane, layout.bits) for plane in picture.planes]
    alpha = planes.pop() if layout.alpha else None
    return PlanarRaster([planes[2], planes[0], planes[1]] if layout.rgb else planes, alpha, coding)


def chroma_grid(picture: Any, codec_name: str) -> Grid:
    """Where a decoded frame's chroma samples lie. The frame's pixels are used up.

    PyAV does not show a frame's chroma location, but its scaler follows it. So ramps are scaled up, and the
    position is read from the result.
    """
    layout = layout_of(picture.format.name)
    x_pitch, y_pitch = layout.pitch
    if layout.pitch != (2, 2) or min(picture.width, picture.height) < 16:
        # 4:2:2 and 4:1:1 are co-sited by their standards, except in JPEG.
        return Axis(x_pitch, (x_pitch - 1) / 2 if codec_name == "mjpeg" else 0.0), Axis(y_pitch, (y_pitch - 1) / 2)
    picture.make_writable()
    ramp = np.arange(8) * 2 ** (layout.bits - 4) + 2 ** (layout.bits - 2)
    view_of(picture.planes[1], layout.bits)[:8, :8] = ramp
    view_of(picture.planes[2], layout.bits)[:8, :8] = ramp[:, None]
    full = picture.reformat(format="yuv444p" + ("" if layout.bits == 8 else f"{layout.bits}le"))
    positions = ((view_of(plane, layout.bits)[8, 8] - ramp[0]) / (ramp[1] - ramp[0]) for plane in full.planes[1:])
    x, y = (Axis(2, round(2 * (8 - 2 * position)) / 2) for position in positions)
    return x, y


def view_of(plane: Any, bits: int) -> np.ndarray:
    dtype = np.dtype(np.uint8 if bits <= 8 else "<u2")
    return np.ndarray((plane.height, plane.width), dtype, plane, strides=(plane.line_size, dtype.itemsize))
