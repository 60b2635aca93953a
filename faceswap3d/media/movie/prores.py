"""Writing a ProRes plate back by encoding only the slices that changed. The rest keep the plate's own bytes.

A patch that is encoded as a small frame can take their place, as long as the two headers agree on how to decode one.
"""

from fractions import Fraction
from typing import Any

from faceswap3d.media.movie.codecs import Codec
from faceswap3d.media.movie.library import av
from faceswap3d.media.movie.planes import layout_of, view_of
from faceswap3d.media.movie.reader import Tags
from faceswap3d.media.movie.slices import BLOCK, SLICE, Coded, whole_slices
from faceswap3d.media.raster import Box


def patched(plate: bytes, picture: Any, changed: Box | None, codec: Codec) -> bytes | None:
    """The `av.VideoFrame` `picture`, which is the decoded `plate` but for `changed`, as a frame of `codec`.

    None if that codec's slices cannot stand in for the plate's.
    """
    # With no change, one slice still gives the header, which has the output's tags.
    box = whole_slices(changed or Box(0, 0, 1, 1), picture.width, picture.height)
    old, new = Coded.of(plate), Coded.of(encoded(picture, box, codec))
    if not (old and new and old.coding == new.coding and old.size == (picture.width, picture.height)):
        return None
    for row, patch in zip(old.slices[box.y0 // BLOCK :], new.slices if changed else (), strict=False):
        row[box.x0 // SLICE : box.x0 // SLICE + len(patch)] = patch
    return Coded(new.header[:8] + old.header[8:12] + new.header[12:], old.slices).to_bytes()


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
