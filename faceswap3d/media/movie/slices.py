"""A ProRes frame as its slices, of 128 x 16 pixels, which share nothing but the frame's header (SMPTE RDD 36)."""

import struct
from dataclasses import dataclass

import numpy as np

from faceswap3d.media.raster import Box

BLOCK, SLICE = 16, 128  # pixels
_PICTURE = struct.Struct(">BIHB")  # its own size in bits, the picture's in bytes, the count of slices, and their shape
_EIGHT_BLOCKS = 3 << 4
_INTERLACED = 0b1100


@dataclass(frozen=True)
class Coded:
    header: bytes
    slices: list[list[bytes]]  # row by row

    @classmethod
    def of(cls, data: bytes) -> "Coded | None":
        """None unless it is progressive, whole, and sliced as usual."""
        start = 8 + int.from_bytes(data[8:10])
        header, index = data[8:start], start + _PICTURE.size
        if data[4:8] != b"icpf" or len(header) < 20 or header[12] & _INTERLACED or len(data) < index:
            return None
        bits, _, _, shape = _PICTURE.unpack_from(data, start)
        width, height = (-(-side // BLOCK) for side in struct.unpack_from(">HH", header, 8))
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

    def to_bytes(self) -> bytes:
        slices = [each for row in self.slices for each in row]
        index = np.array(list(map(len, slices)), ">u2")
        size = _PICTURE.size + index.nbytes + int(index.sum())
        start = _PICTURE.pack(8 * _PICTURE.size, size, len(slices) if len(slices) < 2**16 else 0, _EIGHT_BLOCKS)
        total = (8 + len(self.header) + size).to_bytes(4)
        return b"".join([total, b"icpf", self.header, start, index.tobytes(), *slices])

    def part(self, box: Box) -> "Coded":
        """A smaller frame, for a box from `whole_slices`."""
        header = self.header[:8] + struct.pack(">HH", box.x1 - box.x0, box.y1 - box.y0) + self.header[12:]
        columns = slice(box.x0 // SLICE, None if box.x1 == self.size[0] else box.x1 // SLICE)
        return Coded(header, [row[columns] for row in self.slices[box.y0 // BLOCK : -(-box.y1 // BLOCK)]])


def whole_slices(box: Box, width: int, height: int) -> Box:
    """The box, cut to the frame and grown to the edges of the slices that it touches."""
    x0, y0, x1, y1 = max(box.x0, 0), max(box.y0, 0), box.x1, box.y1
    return Box(x0 - x0 % SLICE, y0 - y0 % BLOCK, min(x1 + -x1 % SLICE, width), min(y1 + -y1 % BLOCK, height))
