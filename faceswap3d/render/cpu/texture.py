"""Bilinear lookups in one (Ht, Wt, C) texture, and their gradient to it."""

from typing import Any

import numpy as np
from numpy import float32, ndarray

from faceswap3d.kernels.compiler import inlined, kernel
from faceswap3d.kernels.lanes import Count, add_to, get, load, ramp, store
from faceswap3d.render.cpu.raster import HALF, ONE, ZERO, U, V, clamp


@inlined
def straddle(coordinate: float32, count: int) -> tuple[Any, Any, float32]:
    """The two texels around a coordinate in 0..1 and the second's weight. Past the edge they are the same texel."""
    position = clamp(coordinate * float32(count) + HALF, ZERO, float32(count))
    second = np.int64(position)
    return max(second - 1, 0), min(second, count - 1), position - np.trunc(position)


@inlined
def look_up(texture: ndarray, u: float32, v: float32, channels: Count) -> tuple[Any, Any, Any]:
    """The colour, and its change for a step of one texel right and one texel down."""
    height, width, _ = texture.shape
    left, right, across = straddle(u, width)
    top, bottom, down = straddle(v, height)
    upper = load(texture, (top * width + left) * len(channels), channels)
    lower = load(texture, (bottom * width + left) * len(channels), channels)
    upper_step = load(texture, (top * width + right) * len(channels), channels) - upper
    lower_step = load(texture, (bottom * width + right) * len(channels), channels) - lower
    upper = upper + upper_step * across
    step_down = lower + lower_step * across - upper
    return upper + step_down * down, upper_step + (lower_step - upper_step) * down, step_down


@kernel
def shade_band(surface: ndarray, texture: ndarray, samples: int, channels: Count, image: ndarray) -> None:
    """Fills a (rows, W, C + 1) image with the means of samples x samples of the surface."""
    rows, width, _ = image.shape
    stride = surface.shape[2]
    share = ONE / float32(samples * samples)
    for row in range(rows):
        for column in range(width):
            colour, hits = ramp(ZERO, channels), 0
            first = 4 * stride * row * samples + column * samples
            if samples == 1:
                if get(surface, first) > 0:
                    colour = look_up(
                        texture, get(surface, first + U * stride), get(surface, first + V * stride), channels
                    )[0]
                    hits = 1
            else:
                for line in range(samples):
                    for at in range(first + 4 * stride * line, first + 4 * stride * line + samples):
                        if get(surface, at) > 0:
                            u, v = get(surface, at + U * stride), get(surface, at + V * stride)
                            colour = colour + look_up(texture, u, v, channels)[0]
                            hits += 1
            pixel = (row * width + column) * (len(channels) + 1)
            store(image, pixel, colour * share)
            store(image, pixel + len(channels), float32(hits) / float32(samples * samples))


@kernel
def scatter_to_texture(
    surface: ndarray, grad_image: ndarray, channels: Count, start: int, stop: int, grad_texture: ndarray
) -> None:
    """Adds one image's gradient to the texture's rows from start to stop.

    A texel has one owner, who adds to it in pixel order, so the sum is the same for any number of threads.
    """
    rows, columns, _ = grad_image.shape
    height, width, _ = grad_texture.shape
    stride = surface.shape[2]
    for row in range(rows):
        for column in range(columns):
            at = 4 * stride * row + column
            if get(surface, at) == 0:
                continue
            top, bottom, down = straddle(get(surface, at + V * stride), height)
            if bottom < start or top >= stop:
                continue
            left, right, across = straddle(get(surface, at + U * stride), width)
            grad = load(grad_image, (row * columns + column) * (len(channels) + 1), channels)
            grad_left, grad_right = grad * (ONE - across), grad * across
            if top >= start:
                add_to(grad_texture, (top * width + left) * len(channels), grad_left * (ONE - down))
                add_to(grad_texture, (top * width + right) * len(channels), grad_right * (ONE - down))
            if bottom < stop:
                add_to(grad_texture, (bottom * width + left) * len(channels), grad_left * down)
                add_to(grad_texture, (bottom * width + right) * len(channels), grad_right * down)
