"""Writing a ProRes plate back by encoding only the slices that changed. The rest keep the plate's own bytes.

Slices, of 128 x 16 pixels, share nothing but their frame's header (SMPTE RDD 36). So a patch that is encoded as a small
frame can take their place, as long as the two headers agree on how to decode one.
"""

import struct
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from faceswap3d.media.movie.codecs import Codec
from faceswap3d.media.movie.library import av
from faceswap3d.media.movie.planes import layout_of, view_of
from faceswap3d.media.movie.reader import Tags
from faceswap3d.media.raster import Box

_BLOCK, _SLICE = 16, 128  # pixels
_PICTURE = struct.Struct(">BIHB")  # its own size in bits, the picture's in bytes, the count of slices, and their shape
_EIGHT_BLOCKS = 3 << 4
_INTERLACED = 0b1100


@dataclass(frozen=True)
class _Coded:
    header: bytes
    slices: list[list[bytes]]  # row by row

    @classmethod
    def of(cls, data: bytes) -> "_Coded | None":
        """None unless it is progressive, whole, and sliced as usual."""
        start = 8 + int.from_bytes(data[8:10])
        header, index = data[8:start], start + _PICTURE.size
        if data[4:8] != b"icpf" or len(header) < 20 or header[12] & _INTERLACED or len(data) < index:
            return None
        bits, _, _, shape = _PICTURE.unpack_from(data, start)
        width, height = (-(-side // _BLOCK) for side in struct.unpack_from(">HH", header, 8))
        columns = width // 8 + (width % 8).bit_count()  # the last blocks of a row go in ever smaller slices
        first = index + 2 * columns * height
        if (bits, shape) != (8 * _PICTURE.size, _EIGHT_BLOCKS) or len(data) < first:
            return None
        ends = [first, *(first + np.frombuffer(data[index:first], ">u2").cumsum(dtype=int)).tolist()]
        rows = [[data[ends[k] : ends[k + 1]] for k in range(y * columns, (y + 1) * columns)] for y in range(height)]
        return cls(header, rows) if ends[-1] <= len(data) else None

    @property
    def size(self) -> tuple[int, ...]:
        return struct.unpack_from(">HH", self.header, 8)

    @property
    def coding(self) -> tuple[object, ...]:
        """The chroma format, the kind of alpha, and the quantisation matrices."""
        return self.header[12] >> 6, self.header[17] & 0xF, self.header[19:]


def patched(plate: bytes, picture: Any, changed: Box | None, codec: Codec) -> bytes | None:
    """The `av.VideoFrame` `picture`, which is the decoded `plate` but for `changed`, as a frame of `codec`.

    None if that codec's slices cannot stand in for the plate's.
    """
    x0, y0, x1, y1 = changed or (0, 0, 1, 1)  # for its header, which has the output's tags
    right, bottom = min(x1 + -x1 % _SLICE, picture.width), min(y1 + -y1 % _BLOCK, picture.height)
    box = Box(x0 - x0 % _SLICE, y0 - y0 % _BLOCK, right, bottom)
    old, new = _Coded.of(plate), _Coded.of(encoded(picture, box, codec))
    if not (old and new and old.coding == new.coding and old.size == (picture.width, picture.height)):
        return None
    for row, patch in zip(old.slices[box.y0 // _BLOCK :], new.slices if changed else (), strict=False):
        row[box.x0 // _SLICE : box.x0 // _SLICE + len(patch)] = patch
    slices = [each for row in old.slices for each in row]
    header, index = new.header[:8] + old.header[8:12] + new.header[12:], np.array(list(map(len, slices)), ">u2")
    size = _PICTURE.size + index.nbytes + int(index.sum())
    start = _PICTURE.pack(8 * _PICTURE.size, size, len(slices) if len(slices) < 2**16 else 0, _EIGHT_BLOCKS)
    return b"".join([(8 + len(header) + size).to_bytes(4), b"icpf", header, start, index.tobytes(), *slices])


def encoded(picture: Any, box: Box, codec: Codec) -> bytes:
    """Part of a picture, as a frame of its own."""
    layout = layout_of(picture.format.name)
    part = av.VideoFrame(box.x1 - box.x0, box.y1 - box.y0, layout.name)
    for source, target in zip(picture.planes, part.planes, strict=True):
        left = box.x0 // (layout.pitch[0] if source.width < picture.width else 1)
        view_of(target, layout.bits)[:] = view_of(source, layout.bits)[box.y0 : box.y1, left : left + target.width]
    context: Any = av.CodecContext.create(codec.encoder, "w")
    context.width, context.height, context.pix_fmt, context.thread_count = part.width, part.height, layout.name, 1
    context.time_base, context.options = Fraction(1), dict(codec.options)
    for tag in Tags._fields:
        setattr(part, tag, getattr(picture, tag))
    return b"".join(map(bytes, [*context.encode(part), *context.encode(None)]))
