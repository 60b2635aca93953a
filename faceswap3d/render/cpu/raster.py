"""Finds the nearest triangle at each sample of a band of rows.

The result is a surface: (rows, 4, stride) float32, whose planes are named below. The stride is the width padded to
whole vectors, so that no loop has a remainder.
"""

from typing import Any

from numpy import float32, int64, ndarray, uint64

from faceswap3d.kernels.compiler import inlined, kernel
from faceswap3d.kernels.lanes import floor, get, get_rows, least, less_bits, load, most, ramp, store, where_less
from faceswap3d.render.triangles import FARTHEST, NEAREST, SMALLEST_AREA

NEARNESS = 0  # One over depth; zero where empty, and there the other planes mean nothing
TRIANGLE = 1
U = 2
V = 3

ROW, PAIR, TRIPLE = (0,) * 8, (0,) * 2, (0,) * 3
ZERO, HALF, ONE = float32(0), float32(0.5), float32(1)

# A triangle's bounds are its first row, last row + 1, first column and last column + 1 of samples.
CULLED = -1  # The last row + 1 of a triangle that is not drawn


def padded(count: int) -> int:
    """The least multiple of the vector's length that holds `count`."""
    return -(-count // len(ROW)) * len(ROW)


@inlined
def _vertex(points: ndarray, index: int) -> tuple[float32, float32, float32]:
    return get(points, 3 * index), get(points, 3 * index + 1), get(points, 3 * index + 2)


@inlined
def clamp(value: float32, low: float32, high: float32) -> float32:
    """NaN gives `low`."""
    value = value if value > low else low
    return value if value < high else high


@inlined
def edge_areas(xa: Any, ya: Any, xb: Any, yb: Any, xc: Any, yc: Any) -> tuple[Any, Any, Any]:
    """Twice the area between the origin and the edge opposite each corner."""
    return yb * xc - xb * yc, yc * xa - xc * ya, ya * xb - xa * yb


@inlined
def span(a: Any, b: Any, c: Any) -> tuple[Any, Any]:
    return least(least(a, b), c), most(most(a, b), c)


@inlined
def _if_usable(x: Any, y: Any, z: Any, value: Any) -> Any:
    """Zero for a vertex that is not usable."""
    value = where_less(most(x, ZERO - x), FARTHEST, where_less(most(y, ZERO - y), FARTHEST, value, ZERO), ZERO)
    return where_less(NEAREST, z, where_less(z, FARTHEST, value, ZERO), ZERO)


@inlined
def _centres_between(a: Any, b: Any, c: Any, count: int) -> tuple[Any, Any]:
    low, high = span(a, b, c)
    return least(most(ZERO - floor(HALF - low), ZERO), count), least(most(floor(high + HALF), ZERO), count)


@kernel
def bound_triangles(points: ndarray, triangles: ndarray, height: int, width: int, bounds: ndarray) -> None:
    """Fills one sample's (4, padded F) float32 bounds."""
    stride = bounds.shape[1]
    for index in range(0, stride, len(ROW)):
        a, b, c = get_rows(triangles, least(ramp(ONE, ROW) + index, len(triangles) - 1), TRIPLE)
        ax, ay, az = get_rows(points, a, TRIPLE)
        bx, by, bz = get_rows(points, b, TRIPLE)
        cx, cy, cz = get_rows(points, c, TRIPLE)
        area = (by - ay) * (cx - ax) - (bx - ax) * (cy - ay)
        area = _if_usable(ax, ay, az, _if_usable(bx, by, bz, _if_usable(cx, cy, cz, area)))
        top, bottom = _centres_between(ay, by, cy, height)
        left, right = _centres_between(ax, bx, cx, width)
        bottom = where_less(2 * SMALLEST_AREA, area, where_less(left, right, bottom, ZERO), CULLED)
        store(bounds, index, top)
        store(bounds, stride + index, bottom)
        store(bounds, 2 * stride + index, left)
        store(bounds, 3 * stride + index, right)


@inlined
def _list_touching(bounds: ndarray, count: int, first_row: int, rows: int, listed: ndarray) -> Any:
    """Lists the triangles that reach these rows, with no branch on each. Returns their number."""
    stride, found = bounds.shape[1], int64(0)
    for index in range(0, count, len(ROW)):
        top = most(load(bounds, index, ROW), first_row)
        bottom = least(load(bounds, stride + index, ROW), first_row + rows)
        touching = less_bits(top, bottom)
        if touching:
            for lane in range(len(ROW)):
                listed[uint64(found)] = index + lane
                found += (touching >> lane) & (index + lane < count)
    return found


@kernel
def rasterize_band(
    points: ndarray, triangles: ndarray, uv: ndarray, bounds: ndarray, first_row: int, listed: ndarray, surface: ndarray
) -> None:
    """Fills the surface from one sample's triangles. `listed` is (padded F + 1,) int32 scratch.

    A centre on an edge is inside, and of two triangles at one depth the first wins.
    """
    rows, _, stride = surface.shape
    count = bounds.shape[1]
    for row in range(rows):
        for column in range(stride):
            store(surface, 4 * stride * row + column, ZERO)
    for entry in range(_list_touching(bounds, len(triangles), first_row, rows, listed)):
        index = get(listed, entry)
        top = max(int(get(bounds, index)), first_row)
        bottom = min(int(get(bounds, count + index)), first_row + rows)
        a, b, c = get(triangles, 3 * index), get(triangles, 3 * index + 1), get(triangles, 3 * index + 2)
        ax, ay, az = _vertex(points, a)
        bx, by, bz = _vertex(points, b)
        cx, cy, cz = _vertex(points, c)
        near_a, near_b, near_c = ONE / az, ONE / bz, ONE / cz
        au, av = get(uv, 2 * a), get(uv, 2 * a + 1)
        bu, bv = get(uv, 2 * b) - au, get(uv, 2 * b + 1) - av
        cu, cv = get(uv, 2 * c) - au, get(uv, 2 * c + 1) - av
        column, right = int(get(bounds, 2 * count + index)) & -len(ROW), int(get(bounds, 3 * count + index))
        while column < right:
            x = ramp(ONE, ROW) + (float32(column) + HALF)
            xa, xb, xc = ax - x, bx - x, cx - x
            for row in range(top, bottom):
                y = float32(row) + HALF
                area_a, area_b, area_c = edge_areas(xa, ay - y, xb, by - y, xc, cy - y)
                weight_b, weight_c = area_b * near_b, area_c * near_c
                weight = area_a * near_a + weight_b + weight_c
                inside = least(least(area_a, area_b), area_c)
                new = where_less(inside, ZERO, ZERO, weight / (area_a + area_b + area_c))
                scale = ONE / weight
                u, v = (weight_b * bu + weight_c * cu) * scale + au, (weight_b * bv + weight_c * cv) * scale + av
                at = 4 * stride * (row - first_row) + column
                old = load(surface, at, ROW)
                # Every load comes before the first store, or LLVM emits masked stores, which are slow on AMD.
                triangle = where_less(old, new, float32(index), load(surface, at + TRIANGLE * stride, ROW))
                u = where_less(old, new, u, load(surface, at + U * stride, ROW))
                v = where_less(old, new, v, load(surface, at + V * stride, ROW))
                store(surface, at, most(new, old))
                store(surface, at + TRIANGLE * stride, triangle)
                store(surface, at + U * stride, u)
                store(surface, at + V * stride, v)
            column += len(ROW)
