"""The video track of an output: its codec, samples and tags, and each frame as the encoder takes it."""

from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import Any

from faceswap3d.errors import UsageError
from faceswap3d.media.colour import named_space
from faceswap3d.media.colour_tags import REC709, UNSPECIFIED, codes_of_space
from faceswap3d.media.conversion import Conversion, require_opaque
from faceswap3d.media.footage import Footage, Frame, thread_limit
from faceswap3d.media.movie import codecs, prores
from faceswap3d.media.movie.library import av
from faceswap3d.media.movie.planes import Layout, layout_of, raster_of
from faceswap3d.media.movie.reader import FULL_RANGE, LIMITED_RANGE, Movie, MovieFrame, Tags
from faceswap3d.media.planar import RGB_MATRIX, Axis, Coding
from faceswap3d.media.raster import Box

_CHROMA_LOCATIONS = {
    (0.0, 0.5): "left",
    (0.5, 0.5): "center",
    (0.0, 0.0): "topleft",
    (0.5, 0.0): "top",
    (0.0, 1.0): "bottomleft",
    (0.5, 1.0): "bottom",
}
_PROGRESSIVE = 1


class VideoTrack:
    def __init__(self, footage: Footage, path: Path, asked: str | None, first: Frame) -> None:
        self._path = path
        self._movie = movie = footage if isinstance(footage, Movie) else None
        self.space = footage.space
        if not movie and self.space.kind != "log" and (self.space.kind == "linear" or not self._codes):
            self.space = named_space(REC709)
        self._conversion = None if movie else Conversion(footage, self.space)
        self._size = self._conversion.size if self._conversion else (footage.width, footage.height)
        self._pixel_aspect = (self._conversion or footage).pixel_aspect
        plate = movie.layout if movie else layout_of("gbrp" + ("" if footage.bits <= 8 else "16le"))
        plate = replace(plate, alpha=footage.has_alpha)
        self.codec = codecs.choose_codec(path, asked, movie.codec if movie else None, plate)
        if self.codec.name in ("h264", "hevc") and not (movie and movie.codec and movie.codec.name == self.codec.name):
            plate = self._for_delivery(plate)
        self.layout = codecs.choose_layout(self.codec, plate, *self._size)
        if self.layout.bits == 8 < footage.bits and self.space.kind != "sdr":
            raise UsageError(f"cannot write {path}: the 8 bits of {self.codec.name} cannot hold {self.space.name}")
        self._check_alpha(first)
        self._coding = self._choose_coding()
        self.tags = self._choose_tags()
        self.patches = self._may_patch() and self._patched(first, self.picture(first)) is not None
        """Whether frames go by `packet`, and not through the stream's encoder."""

    def add_to(self, container: Any, rate: Fraction, time_base: Fraction) -> Any:
        encoder, options = self.codec.encoder, dict(self.codec.options)
        width, height = self._size
        if encoder == "prores_aw" and width % 2:
            encoder = "prores_ks"  # slower, but it takes odd widths
        x, y = self._coding.chroma
        if self.layout.pitch == (2, 2):
            options["chroma_sample_location"] = _CHROMA_LOCATIONS[x.site, y.site]
        interlaced = self._movie and self._movie.field_order > _PROGRESSIVE
        if interlaced and self.codec.family in ("prores", "h264"):
            options["flags"] = "+ildct"
        if encoder == "libx265":  # whose pool would otherwise have a thread for each core
            options["x265-params"] += f":pools={thread_limit()}"
        stream = container.add_stream(encoder, rate, options, width=width, height=height, time_base=time_base)
        context = stream.codec_context
        context.pix_fmt, context.thread_type, context.thread_count = self.layout.name, "AUTO", thread_limit()
        context.sample_aspect_ratio = self._pixel_aspect
        for name, code in self.tags._asdict().items():
            setattr(context, name, code)
        if self.codec.tag and container.format.name in ("mov", "mp4"):
            context.codec_tag = self.codec.tag
        if self._movie:
            context.field_order = self._movie.field_order
            if self._movie.display_matrix is not None:
                stream.set_display_matrix(self._movie.display_matrix.ravel())
        return stream

    def picture(self, frame: Frame) -> Any:
        """The `av.VideoFrame` to encode: the decoded one itself wherever the encoder takes its samples."""
        self._check_alpha(frame)
        name = self.layout.planar_name
        if isinstance(frame, MovieFrame) and (frame.picture.format.name, frame.raster.coding) == (name, self._coding):
            picture = frame.picture
            picture.pict_type = av.video.frame.PictureType.NONE
        else:
            picture = av.VideoFrame(*self._size, name)
            if self._conversion:
                raster_of(picture, self._coding).fill(*self._conversion.picture(frame))
            else:
                assert isinstance(frame, MovieFrame)
                raster_of(picture, self._coding).fill_from(frame.raster)
        for tag, code in self.tags._asdict().items():
            setattr(picture, tag, code)
        return picture

    def packet(self, frame: Frame) -> Any:
        """The `av.Packet` of a track that `patches`."""
        picture = self.picture(frame)
        packet = av.Packet(self._patched(frame, picture) or prores.encoded(picture, Box(0, 0, *self._size), self.codec))
        packet.is_keyframe = True
        return packet

    def _may_patch(self) -> bool:
        movie = self._movie
        if not (movie and movie.codec == self.codec and self.codec.family == "prores" and movie.width % 2 == 0):
            return False
        return movie.field_order <= _PROGRESSIVE and replace(movie.coding, bits=self._coding.bits) == self._coding

    def _patched(self, frame: Frame, picture: Any) -> bytes | None:
        if not isinstance(frame, MovieFrame) or frame.packet is None:
            return None
        return prores.patched(bytes(frame.packet), picture, frame.changed, self.codec)

    @property
    def _codes(self) -> tuple[int, int] | None:
        return codes_of_space(self.space.name)

    def _for_delivery(self, plate: Layout) -> Layout:
        """H.264 and HEVC made from other formats are for viewing, and players take only 4:2:0 and 8-bit H.264."""
        shallow = plate.bits == 8 or (self.codec.name == "h264" and self.space.kind == "sdr")
        return layout_of("yuv420p" if shallow else "yuv420p10le")

    def _check_alpha(self, frame: Frame) -> None:
        if not self.layout.alpha:
            require_opaque(frame, self._path, self.codec.name)

    def _choose_coding(self) -> Coding:
        layout = layout_of(self.layout.planar_name)
        if layout.rgb:
            return Coding(layout.bits, RGB_MATRIX, True)
        x_pitch, y_pitch = layout.pitch
        chroma = (Axis(x_pitch), Axis(y_pitch, (y_pitch - 1) / 2))
        if self._movie is None or self._movie.coding.matrix == RGB_MATRIX:
            return Coding(layout.bits, 9 if self._codes and self._codes[0] == 9 else 1, False, chroma)
        own = self._movie.coding
        if self._movie.layout.pitch == layout.pitch == (2, 2):
            chroma = own.chroma
        # ProRes and DNxHR are read as limited range whatever their tags say.
        kept = self._movie.codec and self._movie.codec.family == self.codec.family
        full_range = own.full_range and (bool(kept) or self.codec.family not in ("prores", "dnxhr", "v210"))
        return Coding(layout.bits, own.matrix, full_range, chroma)

    def _choose_tags(self) -> Tags:
        """The plate's own while its samples keep their meaning and depth; otherwise tags that leave no doubt."""
        movie, coding = self._movie, self._coding
        if movie and replace(coding, chroma=movie.coding.chroma) == movie.coding:
            return movie.tags
        codes = self._codes or (UNSPECIFIED, UNSPECIFIED)
        if movie and movie.tags.color_trc != UNSPECIFIED:
            codes = movie.tags[:2]
        return Tags(*codes, coding.matrix, FULL_RANGE if coding.full_range else LIMITED_RANGE)
