"""The gradient of one image to its points: the compiled twin of `gpu/sliding.py` and `gpu/contours.py`."""

import math
from typing import Any

from numpy import float32, ndarray

from faceswap3d.kernels.compiler import inlined, kernel
from faceswap3d.kernels.lanes import (
    Count,
    add_to,
    add_to_rows,
    get,
    get_rows,
    less_bits,
    load,
    most,
    ramp,
    store,
    total,
    where_less,
)
from faceswap3d.render.cpu.raster import (
    CULLED,
    HALF,
    ONE,
    PAIR,
    ROW,
    TRIANGLE,
    TRIPLE,
    ZERO,
    U,
    V,
    clamp,
    edge_areas,
    span,
)
from faceswap3d.render.cpu.texture import look_up
from faceswap3d.render.triangles import SMALLEST_AREA, THINNEST

_CLEAR, _CLAIM, _APPLY = range(3)


@inlined
def _add_to_corner(grad_points: ndarray, corner: Any, covered: Any, share: Any, x: Any, y: Any, z: Any) -> None:
    """Lanes where `covered` is zero add nothing, whatever else they hold."""
    x, y = where_less(ZERO, covered, share * x, ZERO), where_less(ZERO, covered, share * y, ZERO)
    add_to_rows(grad_points, corner, (x, y, where_less(ZERO, covered, share * z, ZERO), x))


@kernel
def add_sliding_gradient(
    points: ndarray,
    triangles: ndarray,
    uv: ndarray,
    texture: ndarray,
    surface: ndarray,
    grad_image: ndarray,
    channels: Count,
    start: int,
    stop: int,
    grad_uv: ndarray,
    grad_points: ndarray,
) -> None:
    """Adds what comes of the texture sliding under the pixels of the rows from start to stop.

    `grad_uv` is (2, stride) scratch. `grad_points` is (V, 4), whose last column only fills out a vector.
    """
    columns, stride = grad_image.shape[1], surface.shape[2]
    for row in range(start, stop):
        for column in range(stride):
            at = 4 * stride * row + column
            if column >= columns or get(surface, at) == 0:
                store(grad_uv, column, ZERO)
                store(grad_uv, stride + column, ZERO)
                continue
            u, v = get(surface, at + U * stride), get(surface, at + V * stride)
            _, step_right, step_down = look_up(texture, u, v, channels)
            grad = load(grad_image, (row * columns + column) * (len(channels) + 1), channels)
            store(grad_uv, column, total(grad * step_right))
            store(grad_uv, stride + column, total(grad * step_down))

        for column in range(0, stride, len(ROW)):
            at = 4 * stride * row + column
            nearness = load(surface, at, ROW)
            if not less_bits(ZERO, nearness):
                continue
            triangle = where_less(ZERO, nearness, load(surface, at + TRIANGLE * stride, ROW), ZERO)
            a, b, c = get_rows(triangles, triangle, TRIPLE)
            (ax, ay, az), (au, av) = get_rows(points, a, TRIPLE), get_rows(uv, a, PAIR)
            (bx, by, bz), (bu, bv) = get_rows(points, b, TRIPLE), get_rows(uv, b, PAIR)
            (cx, cy, cz), (cu, cv) = get_rows(points, c, TRIPLE), get_rows(uv, c, PAIR)
            x, y = ramp(ONE, ROW) + (float32(column) + HALF), float32(row) + HALF
            area_a, area_b, area_c = edge_areas(ax - x, ay - y, bx - x, by - y, cx - x, cy - y)
            area = area_a + area_b + area_c
            (left, right), (top, bottom) = span(ax, bx, cx), span(ay, by, cy)
            rate = ONE / most(most(area, most(right - left, bottom - top) * THINNEST), 2 * SMALLEST_AREA)

            # The gradient to each corner's screen-space barycentric, then to a shift of the whole triangle.
            u, v = load(surface, at + U * stride, ROW), load(surface, at + V * stride, ROW)
            grad_u = load(grad_uv, column, ROW) * texture.shape[1] / nearness
            grad_v = load(grad_uv, stride + column, ROW) * texture.shape[0] / nearness
            grad_a = (grad_u * (au - u) + grad_v * (av - v)) / az
            grad_b = (grad_u * (bu - u) + grad_v * (bv - v)) / bz
            grad_c = (grad_u * (cu - u) + grad_v * (cv - v)) / cz
            grad_x = (grad_a * (by - cy) + grad_b * (cy - ay) + grad_c * (ay - by)) * rate
            grad_y = (grad_a * (cx - bx) + grad_b * (ax - cx) + grad_c * (bx - ax)) * rate
            _add_to_corner(grad_points, a, nearness, area_a / area, grad_x, grad_y, ZERO - grad_a / az)
            _add_to_corner(grad_points, b, nearness, area_b / area, grad_x, grad_y, ZERO - grad_b / bz)
            _add_to_corner(grad_points, c, nearness, area_c / area, grad_x, grad_y, ZERO - grad_c / cz)


@kernel
def find_contours(neighbours: ndarray, bounds: ndarray, edges: ndarray) -> int:
    """Lists, as 3 x triangle + corner, the edges with a drawn triangle on one side only. Returns their number."""
    count, found = bounds.shape[1], 0
    for index in range(len(neighbours)):
        if get(bounds, count + index) != CULLED:
            for edge in range(3 * index, 3 * index + 3):
                other = get(neighbours, edge)
                if other < 0 or get(bounds, count + other) == CULLED:
                    edges[found] = edge
                    found += 1
    return found


@kernel
def add_contour_gradient(
    points: ndarray,
    triangles: ndarray,
    uv: ndarray,
    texture: ndarray,
    surface: ndarray,
    grad_image: ndarray,
    channels: Count,
    edges: ndarray,
    axis: int,
    gaps: ndarray,
    grad_points: ndarray,
) -> None:
    """Adds what comes of contours moving along x (axis 0) or y (axis 1).

    `gaps` is (H, W, 2) scratch: the least distance from each pixel to a contour on either side of it. Three sweeps
    over the crossings clear it, claim it and pay the winners, so that the rest of it is never touched.
    """
    rows, columns, depth = grad_image.shape
    stride = surface.shape[2]
    lines, length = (rows, columns) if axis == 0 else (columns, rows)
    for sweep in range(3):
        for edge in edges:
            a, b = get(triangles, edge), get(triangles, edge - edge % 3 + (edge + 1) % 3)
            start, end = get(points, 3 * a + 1 - axis), get(points, 3 * b + 1 - axis)
            outward = 1 if (start > end) == (axis == 0) else -1
            first = math.ceil(clamp(min(start, end) - HALF, ZERO, float32(lines)))
            for line in range(first, math.ceil(clamp(max(start, end) - HALF, ZERO, float32(lines)))):
                along = (float32(line) + HALF - start) / (end - start)
                position = get(points, 3 * a + axis) + along * (get(points, 3 * b + axis) - get(points, 3 * a + axis))
                outer = outward * (math.floor(float32(outward) * (position - HALF)) + 1)
                if not (0 <= outer < length and 0 <= outer - outward < length):
                    continue
                row, column = (line, outer) if axis == 0 else (outer, line)
                at, pixel = 4 * stride * row + column, row * columns + column
                weight_b = along / get(points, 3 * b + 2)
                nearness = (ONE - along) / get(points, 3 * a + 2) + weight_b
                if nearness <= get(surface, at):
                    continue
                gap, slot = abs(float32(outer) + HALF - position), 2 * pixel + (outward > 0)
                if sweep != _APPLY:
                    store(gaps, slot, gap if sweep == _CLEAR else min(gap, get(gaps, slot)))
                elif gap == get(gaps, slot):
                    store(gaps, slot, -ONE)
                    u = get(uv, 2 * a) + (get(uv, 2 * b) - get(uv, 2 * a)) * weight_b / nearness
                    v = get(uv, 2 * a + 1) + (get(uv, 2 * b + 1) - get(uv, 2 * a + 1)) * weight_b / nearness
                    step = look_up(texture, u, v, channels)[0]
                    outside, inside = pixel * depth, (pixel - outward * (1 if axis == 0 else columns)) * depth
                    grad = get(grad_image, outside + depth - 1) + get(grad_image, inside + depth - 1)
                    if get(surface, at) > 0:
                        u, v = get(surface, at + U * stride), get(surface, at + V * stride)
                        step, grad = step - look_up(texture, u, v, channels)[0], ZERO
                    grad += total(step * (load(grad_image, outside, channels) + load(grad_image, inside, channels)))
                    grad *= HALF * float32(outward)
                    add_to(grad_points, 4 * a + axis, grad * (ONE - along))
                    add_to(grad_points, 4 * b + axis, grad * along)
