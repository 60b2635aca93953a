"""Our own rasteriser for CUDA: each triangle bids for the pixels that it covers with an atomic maximum."""

import torch
import triton
import triton.language as tl
from torch import Tensor

from faceswap3d.render.gpu.renderer import TensorRenderer
from faceswap3d.render.topology import MAX_TRIANGLES, Topology
from faceswap3d.render.triangles import drawn_triangles

# A program takes TRIANGLES triangles, and PIXELS pixels of each one's bounding box at a step.
BLOCK = {"TRIANGLES": 32, "PIXELS": 16, "LAST": MAX_TRIANGLES - 1}

# With fused multiply-adds, two triangles could disagree about the sides of the edge that they share.
OPTIONS = {"enable_fp_fusion": False}


# Triton reads a kernel's annotations as its own types, so these have none of Python's.
@triton.jit
def _vertex(points, corner, drawn):  # type: ignore[no-untyped-def]
    address = points + 3 * tl.load(corner, drawn, 0)
    return tl.load(address, drawn, 0.0), tl.load(address + 1, drawn, 0.0), 1.0 / tl.load(address + 2, drawn, 1.0)


@triton.jit
def _centres_between(a, b, c, count):  # type: ignore[no-untyped-def]
    """The first, and their number."""
    first = tl.maximum(tl.ceil(tl.minimum(tl.minimum(a, b), c) - 0.5).to(tl.int32), 0)
    stop = tl.minimum(tl.floor(tl.maximum(tl.maximum(a, b), c) + 0.5).to(tl.int32), count)
    return first, tl.maximum(stop - first, 0)


@triton.jit(do_not_specialize=["vertex_count", "triangle_count", "height", "width"])
def bid_for_pixels(  # type: ignore[no-untyped-def]
    points,  # (B, V, 3) float32
    triangles,  # (F, 3) int32
    is_drawn,  # (B, F) uint8
    bids,  # (B, H, W) int64: the bits of one over depth, then LAST - triangle; zero where empty
    vertex_count,
    triangle_count,
    height,
    width,
    TRIANGLES: tl.constexpr,
    PIXELS: tl.constexpr,
    LAST: tl.constexpr,
):
    sample = tl.program_id(1).to(tl.int64)
    index = tl.program_id(0) * TRIANGLES + tl.arange(0, TRIANGLES)[:, None]
    drawn = tl.load(is_drawn + sample * triangle_count + index, index < triangle_count, 0) != 0
    points += sample * vertex_count * 3
    ax, ay, near_a = _vertex(points, triangles + 3 * index, drawn)
    bx, by, near_b = _vertex(points, triangles + 3 * index + 1, drawn)
    cx, cy, near_c = _vertex(points, triangles + 3 * index + 2, drawn)
    left, columns = _centres_between(ax, bx, cx, width)
    top, rows = _centres_between(ay, by, cy, height)
    count = rows * columns  # Zero for a triangle that is not drawn, whose vertices read as the origin.
    columns = tl.maximum(columns, 1)
    most = tl.max(count)
    done = most * 0
    while done < most:
        number = done + tl.arange(0, PIXELS)[None, :]
        row, column = top + number // columns, left + number % columns
        x, y = column.to(tl.float32) + 0.5, row.to(tl.float32) + 0.5
        area_a = (by - y) * (cx - x) - (bx - x) * (cy - y)
        area_b = (cy - y) * (ax - x) - (cx - x) * (ay - y)
        area_c = (ay - y) * (bx - x) - (ax - x) * (by - y)
        area = area_a + area_b + area_c
        inside = (number < count) & (area_a >= 0) & (area_b >= 0) & (area_c >= 0) & (area > 0)
        nearness = (area_a * near_a + area_b * near_b + area_c * near_c) / tl.where(inside, area, 1.0)
        bid = nearness.to(tl.int32, bitcast=True).to(tl.int64) << 32 | (LAST - index).to(tl.int64)
        tl.atomic_max(bids + (sample * height + row) * width + column, bid, inside, sem="relaxed")
        done += PIXELS


class CudaRenderer(TensorRenderer):
    """Needs only Triton, which torch's CUDA builds for Linux bring with them."""

    name = "cuda"
    replayable = True

    def _nearest_triangles(self, points: Tensor, topology: Topology, size: tuple[int, int]) -> Tensor:
        batch, vertex_count, _ = points.shape
        count = len(topology.triangles)
        drawn = drawn_triangles(points, topology).to(torch.uint8).contiguous()
        bids = points.new_zeros((batch, *size), dtype=torch.int64)
        with torch.cuda.device_of(points):
            bid_for_pixels[triton.cdiv(count, BLOCK["TRIANGLES"]), batch](
                points.contiguous(),
                topology.triangles.contiguous(),
                drawn,
                bids,
                vertex_count,
                count,
                *size,
                **BLOCK,
                **OPTIONS,
            )
        return torch.where(bids > 0, BLOCK["LAST"] - (bids & BLOCK["LAST"]), -1).int()
