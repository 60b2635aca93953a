"""Compiled twins, for float32 on the CPU, of the two losses that touch every pixel. `losses` states them plainly."""

from functools import partial
from typing import Any

import numpy as np
import torch
from numpy import float32, ndarray
from torch import Tensor
from torch.autograd.function import once_differentiable

from faceswap3d.kernels.compiler import inlined, kernel
from faceswap3d.kernels.lanes import add_to_rows, get, get_rows, load, most, ramp, store, total, where_less
from faceswap3d.render.cpu.arrays import as_array, channels_last, empty
from faceswap3d.render.cpu.raster import ONE, ZERO
from faceswap3d.render.cpu.threads import run_tasks, shares

_QUAD = (0,) * 4  # a row of a cell, and the channels of a rendered pixel
_RENDERED, _REAL, _SQUARES, _PRODUCT, _INSIDE, _COLOUR, _SILHOUETTE, _SUMS = 0, 3, 6, 9, 12, 13, 14, 15


class CellSums(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, rendered: Tensor, real: Tensor, face: Tensor, background: Tensor) -> Tensor:
        ctx.pictures = channels_last(rendered), *map(as_array, (real, face, background))
        count, _, height, width = rendered.shape
        sums = empty(count, _SUMS, height // 4, width // 4)
        _on_each_cell(_sum_cells, *ctx.pictures, sums)
        return torch.from_numpy(sums)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        grad_rendered = np.zeros_like(ctx.pictures[0])
        _on_each_cell(_add_cells_gradient, *ctx.pictures, as_array(grad), grad_rendered)
        return torch.from_numpy(grad_rendered).permute(0, 3, 1, 2), None, None, None


def _on_each_cell(work: Any, *arrays: ndarray) -> None:
    count, height = arrays[0].shape[:2]
    run_tasks(
        partial(work, *part, *(a[b] for a in arrays)) for b in range(count) for part in shares(height // 4, count)
    )


@inlined
def _pixels(rendered: ndarray, row: int, column: int, line: int) -> tuple[Any, Any]:
    """Where a line of a cell starts, and the numbers of its pixels."""
    first = (4 * row + line) * rendered.shape[1] + 4 * column
    return first, ramp(ONE, _QUAD) + first


@kernel
def _sum_cells(
    start: int, stop: int, rendered: ndarray, real: ndarray, face: ndarray, background: ndarray, sums: ndarray
) -> None:
    plane, cells = face.size, sums.shape[1] * sums.shape[2]
    for row in range(start, stop):
        for column in range(sums.shape[2]):
            cell = row * sums.shape[2] + column
            inside = colour = silhouette = ramp(ZERO, _QUAD)
            for line in range(4):
                first, numbers = _pixels(rendered, row, column, line)
                mask, coverage = load(face, first, _QUAD), get_rows(rendered, numbers, _QUAD)[3]
                inside = inside + mask
                silhouette = silhouette + mask * (ONE - coverage) + load(background, first, _QUAD) * coverage
            for channel in range(3):
                xs = ys = squares = product = ramp(ZERO, _QUAD)
                for line in range(4):
                    first, numbers = _pixels(rendered, row, column, line)
                    mask = load(face, first, _QUAD)
                    x = get_rows(rendered, numbers, _QUAD)[channel] * mask
                    y = load(real, channel * plane + first, _QUAD) * mask
                    xs, ys, squares, product = xs + x, ys + y, squares + x * x + y * y, product + x * y
                    colour = colour + most(x - y, y - x)
                store(sums, (_RENDERED + channel) * cells + cell, total(xs))
                store(sums, (_REAL + channel) * cells + cell, total(ys))
                store(sums, (_SQUARES + channel) * cells + cell, total(squares))
                store(sums, (_PRODUCT + channel) * cells + cell, total(product))
            store(sums, _INSIDE * cells + cell, total(inside))
            store(sums, _COLOUR * cells + cell, total(colour))
            store(sums, _SILHOUETTE * cells + cell, total(silhouette))


@inlined
def _slope(x: Any, y: Any, mask: Any, grad: ndarray, cell: int, cells: int, channel: int) -> Any:
    at, colour = channel * cells + cell, get(grad, _COLOUR * cells + cell)
    x, y = x * mask, y * mask
    smooth = x * (2 * get(grad, _SQUARES * cells + at)) + y * get(grad, _PRODUCT * cells + at)
    kink = where_less(y, x, colour, where_less(x, y, -colour, ZERO))
    return (smooth + kink + get(grad, _RENDERED * cells + at)) * mask


@kernel
def _add_cells_gradient(
    start: int,
    stop: int,
    rendered: ndarray,
    real: ndarray,
    face: ndarray,
    background: ndarray,
    grad: ndarray,
    grad_rendered: ndarray,
) -> None:
    plane, cells = face.size, grad.shape[1] * grad.shape[2]
    for row in range(start, stop):
        for column in range(grad.shape[2]):
            cell = row * grad.shape[2] + column
            for line in range(4):
                first, numbers = _pixels(rendered, row, column, line)
                mask, (red, green, blue, _) = load(face, first, _QUAD), get_rows(rendered, numbers, _QUAD)
                slopes = (
                    _slope(red, load(real, first, _QUAD), mask, grad, cell, cells, 0),
                    _slope(green, load(real, plane + first, _QUAD), mask, grad, cell, cells, 1),
                    _slope(blue, load(real, 2 * plane + first, _QUAD), mask, grad, cell, cells, 2),
                    (load(background, first, _QUAD) - mask) * get(grad, _SILHOUETTE * cells + cell),
                )
                add_to_rows(grad_rendered, numbers, slopes)


class Restraint(torch.autograd.Function):
    """It is half the sum of each value times its own gradient, as it is quadratic."""

    @staticmethod
    def forward(ctx: Any, change: Tensor, roughness: float) -> Tensor:
        pixels, (_, depth, height, width) = channels_last(change), change.shape
        weights = 2 / pixels.size * np.array([1, roughness / (1 - 1 / height), roughness / (1 - 1 / width)], float32)
        slopes = np.empty_like(pixels)
        for image, slope in zip(pixels, slopes, strict=True):
            _restraint_slopes(image.reshape(height, -1), depth, *weights, slope.reshape(height, -1))
        ctx.slopes = torch.from_numpy(slopes).permute(0, 3, 1, 2)
        return torch.from_numpy(slopes).view(-1) @ torch.from_numpy(pixels).view(-1) / 2

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        return ctx.slopes * grad, None


@kernel
def _restraint_slopes(
    image: ndarray, depth: int, own: float32, down: float32, across: float32, slopes: ndarray
) -> None:
    """Both are (H, W * depth)."""
    for row in range(len(image)):
        above, line, below = image[max(row - 1, 0)], image[row], image[min(row + 1, len(image) - 1)]
        for at in range(len(line)):
            slopes[row, at] = own * line[at] + down * (line[at] - above[at] + line[at] - below[at])
        right, right_slopes = line[depth:], slopes[row, depth:]
        for at in range(len(right)):
            slopes[row, at] += across * (line[at] - right[at])
        for at in range(len(right)):
            right_slopes[at] += across * (right[at] - line[at])
