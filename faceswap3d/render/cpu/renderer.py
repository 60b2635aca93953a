"""Cuts a batch into tasks for the kernels and joins them to autograd. No result depends on the number of threads."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor
from torch.autograd.function import once_differentiable

from faceswap3d.render.cpu.arrays import as_array, channels_last, empty
from faceswap3d.render.cpu.gradients import add_contour_gradient, add_sliding_gradient, find_contours
from faceswap3d.render.cpu.raster import NEARNESS, TRIANGLE, bound_triangles, padded, rasterize_band
from faceswap3d.render.cpu.texture import scatter_to_texture, shade_band
from faceswap3d.render.cpu.threads import Task, run_tasks, shares, split
from faceswap3d.render.renderer import Renderer, magnify
from faceswap3d.render.topology import Topology

_BAND_SAMPLES = 2**14  # A band of the surface should stay in a core's own cache until it is shaded.
_LEAST_BAND_ROWS = 16  # A triangle is set up again in each band that it touches.
_POINTS_COST = 3  # of a backward pass with the points' gradient, over one with the texture's alone
_LEAST_TASKS = 8  # How finely a small batch is cut where the cut changes the order of a sum


class CpuRenderer(Renderer):
    """Compiled kernels. Textures and images in channels_last memory cost no copy."""

    name = "cpu"

    def _nearest_triangles(self, points: Tensor, topology: Topology, size: tuple[int, int]) -> Tensor:
        planes = _Scene.of(points, topology, size).surface()
        return torch.from_numpy(np.where(planes[:, :, NEARNESS] > 0, planes[:, :, TRIANGLE], -1).astype(np.int32))

    def _depth(self, points: Tensor, topology: Topology, size: tuple[int, int]) -> Tensor:
        return 1 / torch.from_numpy(_Scene.of(points, topology, size).surface()[:, :, NEARNESS])

    def _render(self, points: Tensor, topology: Topology, texture: Tensor, size: tuple[int, int]) -> Tensor:
        return _Render.apply(points, texture, topology, size)

    def _render_final(
        self, points: Tensor, topology: Topology, texture: Tensor, size: tuple[int, int], samples: int
    ) -> Tensor:
        scene = _Scene.of(magnify(points, samples), topology, (size[0] * samples, size[1] * samples))
        return scene.draw(channels_last(texture), samples, None)


@dataclass(frozen=True)
class _Scene:
    points: ndarray  # (B, V, 3) float32, in samples
    triangles: ndarray  # (F, 3) int32
    uv: ndarray  # (V, 2) float32
    bounds: ndarray  # (B, 4, padded F) float32
    size: tuple[int, int]  # In samples

    @classmethod
    def of(cls, points: Tensor, topology: Topology, size: tuple[int, int]) -> "_Scene":
        bounds = empty(len(points), 4, padded(len(topology.triangles)))
        scene = cls(as_array(points), as_array(topology.triangles), as_array(topology.uv), bounds, size)
        run_tasks(
            partial(bound_triangles, scene.points[b], scene.triangles, *size, bounds[b]) for b in range(len(points))
        )
        return scene

    def bands(self, samples: int) -> list[tuple[int, slice]]:
        height, width = self.size
        step = -(-max(_BAND_SAMPLES // width, _LEAST_BAND_ROWS) // samples) * samples
        tops = range(0, height, step)
        return [(b, slice(top, min(top + step, height))) for b in range(len(self.points)) for top in tops]

    def new_surface(self, *leading: int) -> ndarray:
        return empty(*leading, 4, padded(self.size[1]))

    def rasterize(self, b: int, rows: slice, band: ndarray) -> None:
        listed = np.empty(self.bounds.shape[2] + 1, np.int32)
        rasterize_band(self.points[b], self.triangles, self.uv, self.bounds[b], rows.start, listed, band)

    def surface(self) -> ndarray:
        """(B, H, 4, W) the whole batch's planes."""
        surface = self.new_surface(len(self.points), self.size[0])
        run_tasks(partial(self.rasterize, b, rows, surface[b, rows]) for b, rows in self.bands(1))
        return surface[..., : self.size[1]]

    def draw(self, textures: ndarray, samples: int, surface: ndarray | None) -> Tensor:
        """The (B, C + 1, H, W) image. Fills the whole batch's surface if given one, and else keeps none."""
        channels = (0,) * textures.shape[-1]
        image = empty(len(self.points), self.size[0] // samples, self.size[1] // samples, len(channels) + 1)

        def draw_band(b: int, rows: slice) -> None:
            band = self.new_surface(rows.stop - rows.start) if surface is None else surface[b, rows]
            self.rasterize(b, rows, band)
            pixels = image[b, rows.start // samples : rows.stop // samples]
            shade_band(band, textures[b % len(textures)], samples, channels, pixels)

        run_tasks(partial(draw_band, *band) for band in self.bands(samples))
        return torch.from_numpy(image.transpose(0, 3, 1, 2))


class _Render(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, points: Tensor, texture: Tensor, topology: Topology, size: tuple[int, int]) -> Tensor:
        ctx.save_for_backward(points, texture)  # So that autograd notices if they change in place.
        ctx.scene, ctx.topology = _Scene.of(points, topology, size), topology
        ctx.textures, ctx.surface = channels_last(texture), ctx.scene.new_surface(len(points), size[0])
        return ctx.scene.draw(ctx.textures, 1, ctx.surface)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        points, _ = ctx.saved_tensors
        grad_image = channels_last(grad)
        wants_points, wants_texture = ctx.needs_input_grad[:2]
        tasks: list[Task] = []
        if wants_texture:
            grad_textures = empty(*ctx.textures.shape)
            tasks += _texture_tasks(ctx.surface, grad_image, grad_textures, _POINTS_COST if wants_points else 1)
        if wants_points:
            grad_parts = empty(-(-_LEAST_TASKS // len(points)), *points.shape[:2], 4)
            neighbours = as_array(ctx.topology.neighbours)
            tasks += _point_tasks(ctx.scene, neighbours, ctx.textures, ctx.surface, grad_image, grad_parts)
        run_tasks(tasks)
        return (
            torch.from_numpy(grad_parts).sum(0)[..., :3] if wants_points else None,
            torch.from_numpy(grad_textures.transpose(0, 3, 1, 2)) if wants_texture else None,
            None,
            None,
        )


def _texture_tasks(surface: ndarray, grad_image: ndarray, grad_textures: ndarray, rivals: int) -> list[Task]:
    """Tasks that fill (B or 1, Ht, Wt, C) `grad_textures`, each owning some of its rows, for one thread in `rivals`.

    Each reads the whole image, so the fewer the better.
    """
    count, height, _, depth = grad_textures.shape

    def fill(index: int, start: int, stop: int) -> None:
        grad_textures[index, start:stop] = 0
        for b in range(index, len(surface), count):
            scatter_to_texture(surface[b], grad_image[b], (0,) * depth, start, stop, grad_textures[index])

    parts = shares(height, count * rivals)
    return [partial(fill, index, *part) for index in range(count) for part in parts]


def _point_tasks(
    scene: _Scene, neighbours: ndarray, textures: ndarray, surface: ndarray, grad_image: ndarray, grad_parts: ndarray
) -> list[Task]:
    """Tasks that fill (parts, B, V, 4) `grad_parts`, whose first three columns sum over parts to the gradient."""
    channels = (0,) * textures.shape[-1]
    parts = split(scene.size[0], len(grad_parts))

    def fill(part: int, b: int) -> None:
        grad = grad_parts[part, b]
        grad[:] = 0
        inputs = scene.points[b], scene.triangles, scene.uv, textures[b % len(textures)], surface[b], grad_image[b]
        add_sliding_gradient(*inputs, channels, *parts[part], empty(2, surface.shape[-1]), grad)
        if part == 0:
            edges = np.empty(neighbours.size, np.int32)
            edges = edges[: find_contours(neighbours, scene.bounds[b], edges)]
            gaps = empty(*scene.size, 2)
            for axis in range(2):
                add_contour_gradient(*inputs, channels, edges, axis, gaps, grad)

    return [partial(fill, part, b) for part in range(len(parts)) for b in range(len(scene.points))]
