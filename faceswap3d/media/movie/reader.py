"""A movie as footage."""

from collections.abc import Generator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from faceswap3d.errors import InputError
from faceswap3d.frames import Timecode
from faceswap3d.media.colour import plate_space
from faceswap3d.media.colour_tags import REC709, UNSPECIFIED, space_of_codes
from faceswap3d.media.footage import Footage, Frame, check_size, one_ahead
from faceswap3d.media.movie import codecs
from faceswap3d.media.movie.decoder import decode
from faceswap3d.media.movie.library import DECODER_OPTIONS, opened, picture_stream
from faceswap3d.media.movie.planes import as_planar, chroma_grid, layout_of, raster_of
from faceswap3d.media.movie.slices import whole_slices
from faceswap3d.media.movie.timeline import scan
from faceswap3d.media.orientation import nearest_orientation
from faceswap3d.media.planar import LUMA_WEIGHTS, RGB_MATRIX, Coding, PlanarRaster
from faceswap3d.media.raster import Box

SPACE_KEY = "colorspace"
"""The container's metadata key for a space that no CICP code states."""
LIMITED_RANGE, FULL_RANGE = 1, 2
_CHROMA_REACH = (-24, -24, 24, 24)  # beyond a box, from which its chroma may be filtered


class Tags(NamedTuple):
    """CICP codes and FFmpeg's range, under the names that PyAV gives them."""

    color_primaries: int
    color_trc: int
    colorspace: int
    color_range: int


@dataclass(eq=False)
class MovieFrame(Frame):
    raster: PlanarRaster
    picture: Any
    """The `av.VideoFrame` that the raster views."""
    packet: Any = None
    """The `av.Packet` that holds all of the frame as it was read, in a codec that has such."""
    changed: Box | None = None

    def _will_change(self, box: Box) -> None:
        old = self.changed or box
        self.changed = Box(*map(min, old[:2], box[:2]), *map(max, old[2:], box[2:]))
        self.picture.make_writable()
        self.raster = raster_of(self.picture, self.raster.coding)


@dataclass(eq=False)
class _PartFrame(Frame):
    """Its raster holds only `part` of the picture."""

    part: Box

    def linear(self, box: Box | None = None, step: int = 1) -> np.ndarray:
        return super().linear(Box(*np.subtract(box, self.part[:2] * 2)) if box else None, step)


class Movie(Footage):
    def __init__(self, path: Path, colorspace: str | None) -> None:
        self.path, self.name, self.files = path, path.stem, [path]
        with opened(path) as container:
            stream = picture_stream(container, path)
            context = stream.codec_context
            check_size(path, context.width, context.height)
            header_tags = [getattr(context, name) for name in Tags._fields]
            self.field_order = context.field_order
            self._read_metadata(container, stream)
            picture, opening = _first_picture(container, stream, path)
            self.codec = codecs.codec_of(context, opening)
            self.pixel_aspect = Fraction(stream.sample_aspect_ratio or 1)
            self.audio_codecs = [codecs.audio_name(audio) for audio in container.streams.audio]
            codec_name = context.name
        self.width, self.height = picture.width, picture.height
        self.display_window = Box(0, 0, self.width, self.height)
        self.layout = layout_of(picture.format.name)
        self.has_alpha = self.layout.alpha
        matrix = picture.side_data.get("DISPLAYMATRIX")
        self.display_matrix = None if matrix is None else np.frombuffer(bytes(matrix), np.int32).reshape(3, 3)
        self.orientation = 1 if self.display_matrix is None else nearest_orientation(self.display_matrix[:2, :2].T)
        self.timeline = scan(path, picture.pts)
        self._sliced = codec_name == "prores" and self.timeline.keyframes is not None
        self.rate, self.numbers = self.timeline.rate, range(len(self.timeline.stamps))
        self.tags = _merged_tags(picture, header_tags)
        self.coding = self._coding(as_planar(picture), codec_name)
        self.bits = self.coding.bits
        noted = next((text for key, text in self.metadata.items() if key.lower() == SPACE_KEY), None)
        stated = space_of_codes(*self.tags[:2]) or noted
        # Untagged 8-bit video is Rec. 709 by convention; deeper video is as likely to be a camera's log.
        untagged = self.bits == 8 and self.tags.color_trc in (0, UNSPECIFIED)
        usual = (space_of_codes(self.tags.color_primaries, 1) or REC709) if untagged else None
        self.space = plate_space(path, colorspace, stated, usual)

    def timecode_of(self, number: int) -> Timecode | None:
        elapsed = self.timeline.time(number) - self.timeline.time(0)
        return self._timecode and self._timecode.after(round(elapsed * self.timeline.rate), self.timeline.rate)

    def sibling(self, ending: str) -> Path:
        return self.path.with_name(self.name + ending + codecs.default_suffix(self.path, self.codec, self.audio_codecs))

    def read_within(self, boxes: Mapping[int, Box]) -> Generator[Frame, None, None]:
        if not self._sliced:
            return super().read_within(boxes)
        self._require(boxes)
        grown = (Box(*np.add(box, _CHROMA_REACH).tolist()) for box in boxes.values())
        parts = {number: whole_slices(box, self.width, self.height) for number, box in zip(boxes, grown, strict=True)}
        return one_ahead(self._frames(list(parts), parts))

    def _read_metadata(self, container: Any, stream: Any) -> None:
        self.metadata, self.stream_metadata = dict(container.metadata), dict(stream.metadata)
        holders = [stream, *container.streams.data, container]
        entries = [(key.lower(), text) for holder in holders for key, text in holder.metadata.items()]
        self._timecode = next((Timecode.parse(text) for key, text in entries if key == "timecode"), None)
        self.reel = next((text for key, text in entries if key == "reel_name"), None)

    def _coding(self, picture: Any, codec_name: str) -> Coding:
        layout = layout_of(picture.format.name)
        matrix = self.tags.colorspace
        if layout.rgb:
            matrix = RGB_MATRIX
        elif matrix in (RGB_MATRIX, UNSPECIFIED):
            high_definition = (self.width >= 1280 or self.height > 576) and codec_name != "mjpeg"
            matrix = 9 if self.tags.color_primaries == 9 else 1 if high_definition else 6
        elif matrix not in LUMA_WEIGHTS:
            raise InputError(f"cannot read {self.path}: its matrix (H.273 code {matrix}) is not a YCbCr matrix")
        unranged_grey = layout.grey and self.tags.color_range != LIMITED_RANGE
        full_range = self.tags.color_range == FULL_RANGE or layout.rgb or unranged_grey or "yuvj" in layout.name
        return Coding(layout.bits, matrix, full_range, chroma_grid(picture, codec_name))

    def _frames(self, numbers: Sequence[int], parts: Mapping[int, Box] | None = None) -> Generator[Frame, None, None]:
        expected = f"{self.width}x{self.height} {self.layout.name}"
        with closing(decode(self.path, self.timeline, numbers, parts)) as pictures:
            for number, (decoded, packet) in zip(numbers, pictures, strict=True):
                found = f"{decoded.width}x{decoded.height} {decoded.format.name}"
                if (
                    parts
                    and (box := parts[number])
                    and found == f"{box.x1 - box.x0}x{box.y1 - box.y0} {self.layout.name}"
                ):
                    raster = raster_of(decoded, self.coding)
                    yield _PartFrame(number, raster, self.space, self.timecode_of(number), box)
                    continue
                if found != expected:
                    raise InputError(f"{self.path}: frame {number} is {found}, but the movie starts {expected}")
                picture = as_planar(decoded)
                raster = raster_of(picture, self.coding)
                yield MovieFrame(number, raster, self.space, self.timecode_of(number), picture, packet)


def _first_picture(container: Any, stream: Any, path: Path) -> tuple[Any, bytes]:
    """The first frame, and the stream's opening bytes, where encoders note their settings."""
    stream.codec_context.options = dict(DECODER_OPTIONS)
    opening = None
    for packet in container.demux(stream):
        opening = opening or (stream.codec_context.extradata or b"") + bytes(packet)[:8192]
        for picture in packet.decode():
            return picture, opening
    raise InputError(f"cannot read {path}: it holds no frame that decodes")


def _merged_tags(picture: Any, header: list[int]) -> Tags:
    """The bitstream's tags, and the container's where it is silent. Zero is reserved or unspecified in both."""
    silent = [(0, UNSPECIFIED), (0, UNSPECIFIED), (UNSPECIFIED,), (0,)]
    own = [int(getattr(picture, name)) for name in Tags._fields]
    pairs = zip(own, header, silent, strict=True)
    return Tags(*(next((code for code in codes if code not in quiet), quiet[-1]) for *codes, quiet in pairs))
