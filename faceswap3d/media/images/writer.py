"""Write frames as pictures: with the plate's own header where the format stays, and converted where it changes."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

import numpy as np

from faceswap3d.errors import UsageError
from faceswap3d.media import colour_tags as tags
from faceswap3d.media.colour import ColourSpace, named_space
from faceswap3d.media.conversion import Conversion, require_opaque
from faceswap3d.media.footage import Footage, Frame
from faceswap3d.media.images import header
from faceswap3d.media.images.library import Part, Spec, oiio, write_parts
from faceswap3d.media.images.reader import ImageFrame, ImageSequence
from faceswap3d.media.names import IMAGE_FORMATS, Pattern
from faceswap3d.media.output import Output
from faceswap3d.media.raster import quantised
from faceswap3d.media.seal import Seal

_COMPRESSIONS = {
    "openexr": ("none", "rle", "zips", "zip", "piz", "pxr24", "b44", "b44a", "dwaa", "dwab"),
    "tiff": ("none", "lzw", "zip", "packbits"),
    "dpx": (),
    "png": (),
    "jpeg": (),
}
_PNG_FILTER_SUB = 16


class ImageOutput(Output):
    def __init__(self, footage: Footage, path: Path, numbers: Sequence[int], codec: str | None) -> None:
        self._format = IMAGE_FORMATS[path.suffix.lower()]
        if self._format not in _COMPRESSIONS:
            raise UsageError(f"cannot write {path}: pictures are written as .exr, .dpx, .tif, .png or .jpg")
        self._compression = codec and codec.lower()
        if self._compression and self._compression not in _COMPRESSIONS[self._format]:
            choices = ", ".join(_COMPRESSIONS[self._format]) or "no --codec"
            raise UsageError(f"cannot write {path} with --codec {codec}: {path.suffix} takes {choices}")
        pattern = Pattern.parse(path)
        if pattern is None and len(numbers) > 1:
            raise UsageError(
                f"cannot write {len(numbers)} frames to {path}: "
                f"number them, as in {path.stem}.####{path.suffix}, or pick one with --frames"
            )
        self.path, self.numbers = path, numbers
        self._file_of = {number: pattern.file(number) if pattern else path for number in numbers}
        self.files = list(self._file_of.values())
        self._conversion = None
        if isinstance(footage, ImageSequence) and footage.format_name == self._format:
            _check_rewritable(footage)
            if any(spec.channelformats for spec in footage.specs):
                self._own_parts(footage.first_frame(numbers))
        else:
            self._conversion = Conversion(footage, space_for(self._format, footage.space))
            if self._format == "jpeg" and footage.has_alpha:
                require_opaque(footage.first_frame(numbers), path, "JPEG")
        self.colorspace = (self._conversion or footage).space.name

    def _opened(self) -> AbstractContextManager[Callable[[Frame], None]]:
        return nullcontext(self._store)

    def _store(self, frame: Frame) -> None:
        parts = [self._converted(frame, self._conversion)] if self._conversion else self._own_parts(frame)
        for part in parts:
            self._prepare(part.spec)
        write_parts(self._file_of[frame.number], parts, self.seal, [frame.number])

    def _own_parts(self, frame: Frame) -> list[Part]:
        assert isinstance(frame, ImageFrame)
        for part in frame.parts:
            if part.rounded_channel:
                raise UsageError(
                    f"cannot write {self.path}: the 32-bit integers in channel {part.rounded_channel} of frame "
                    f"{frame.number} would be rounded; move that channel to a part of its own"
                )
        return [Part(oiio.ImageSpec(part.spec), part.pixels) for part in frame.parts]

    def _prepare(self, spec: Spec) -> None:
        # A thumbnail would still show the old face.
        spec.erase_attribute("thumbnail_.*")
        if self._compression:
            spec.attribute("compression", self._compression)
        if self._format == "jpeg":
            spec.attribute("compression", "jpeg:98")
        if self._format == "openexr" and isinstance(rate := spec.getattribute("FramesPerSecond"), tuple):
            # OpenImageIO capitalises this standard attribute on reading, and does not change it back.
            spec.erase_attribute("FramesPerSecond")
            spec.attribute("framesPerSecond", oiio.TypeRational, rate)
        if self._format == "png":
            spec.attribute("oiio:UnassociatedAlpha", 1)
            # Grain has no repeats for zlib to search out, so this is no larger, and five times as fast.
            spec.attribute("compression", "rle")
            spec.attribute("png:filter", _PNG_FILTER_SUB)
            if gamma := spec.get_float_attribute("oiio:Gamma"):
                # The writer takes the gamma from this name, which the reader rounds.
                spec.attribute("oiio:ColorSpace", f"Gamma{gamma}")

    def _converted(self, frame: Frame, conversion: Conversion) -> Part:
        footage = conversion.footage
        signal, alpha = conversion.picture(frame)
        if self._format == "jpeg":
            require_opaque(frame, self.path, "JPEG")
        elif alpha is not None:
            signal = np.dstack([signal, alpha])
        dtype, bits = _samples_for(self._format, footage, conversion.space)
        part = _new_part(quantised(signal, dtype, bits), self._format, conversion.space)
        part.spec.attribute("oiio:BitsPerSample", bits)
        part.spec.attribute("PixelAspectRatio", float(conversion.pixel_aspect))
        if self._format == "jpeg":
            part.spec.attribute("jpeg:subsampling", "4:4:4")
        if self._format in ("openexr", "dpx"):
            header.state_time(part.spec, footage.rate, frame.timecode, footage.reel)
        return part


def write_srgb(path: Path, linear: np.ndarray, seal: Seal) -> None:
    space = named_space(tags.SRGB)
    write_parts(path, [_new_part(quantised(space.from_linear(linear), np.dtype(np.uint8), 8), "png", space)], seal)


def _new_part(pixels: np.ndarray, format_name: str, space: ColourSpace) -> Part:
    height, width, channels = pixels.shape
    sample_type = {"float16": "half", "float32": "float"}.get(pixels.dtype.name, pixels.dtype.name)
    spec = oiio.ImageSpec(width, height, channels, sample_type)
    header.state_space(spec, format_name, space)
    return Part(spec, pixels)


def _check_rewritable(footage: ImageSequence) -> None:
    if any(spec.get_int_attribute("oiio:miplevels", 1) > 1 for spec in footage.specs):
        raise UsageError(
            f"{footage.path} is a mip-mapped texture, whose smaller levels would keep the old face; "
            "save its top level as a plate"
        )


def space_for(format_name: str, space: ColourSpace) -> ColourSpace:
    """The plate's own space where the format can hold and state it, and otherwise the format's usual one."""
    if format_name == "openexr":
        return space if space.name in tags.CHROMATICITIES else named_space(tags.ACESCG)
    if format_name == "dpx" and space.kind == "linear":
        return named_space(tags.ACESCCT)
    if format_name == "jpeg" or (format_name == "png" and space.name != tags.REC709):
        return named_space(tags.SRGB)
    return space


def _samples_for(format_name: str, footage: Footage, space: ColourSpace) -> tuple[np.dtype, int]:
    if space.kind == "linear":
        wide = footage.bits > 16 or format_name == "tiff"
        return (np.dtype(np.float32), 32) if wide else (np.dtype(np.float16), 16)
    if format_name == "dpx":
        return np.dtype(np.uint16), next((bits for bits in (10, 12) if bits >= footage.bits), 16)
    return (np.dtype(np.uint8), 8) if format_name == "jpeg" or footage.bits <= 8 else (np.dtype(np.uint16), 16)
