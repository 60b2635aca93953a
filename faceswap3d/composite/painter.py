"""The renderer, for projected geometry images that are NumPy arrays."""

from functools import cache

import cv2
import numpy as np
import torch

from faceswap3d.render import Renderer, Topology, grid_topology


class Painter:
    """`mirrored` is for a plate that is stored flipped, in which the face's triangles run the other way round."""

    def __init__(self, renderer: Renderer, device: torch.device, mirrored: bool = False) -> None:
        self._renderer, self._device, self._mirrored = renderer, device, mirrored

    def paint(
        self,
        points: np.ndarray,
        texture: np.ndarray,
        size: tuple[int, int],
        samples: int = 1,
        uv: np.ndarray | None = None,
    ) -> np.ndarray:
        """(H, W, C + 1) a (T, T, C) texture on (G, G, 3) pixels and depths, premultiplied, and then its coverage.

        (G, G, 2) `uv` stands in for the grid's own.
        """
        topology = topology_of(len(points), self._mirrored, self._device)
        if uv is not None:
            topology = Topology(topology.triangles, self._batch(uv).view(-1, 2))
        mesh, image = self._batch(points).flatten(1, 2), self._batch(texture).permute(0, 3, 1, 2)
        return self._renderer.render(mesh, topology, image, size, samples)[0].permute(1, 2, 0).cpu().numpy()

    def paint_straight(
        self, points: np.ndarray, texture: np.ndarray, size: tuple[int, int], samples: int, uv: np.ndarray | None = None
    ) -> np.ndarray:
        """(H, W, C) as `paint`, but not premultiplied, and 0 off the mesh."""
        picture, (part, inside) = np.zeros((*size, texture.shape[-1]), np.float32), window_of(points, size)
        *planes, coverage = cv2.split(self.paint(inside, texture, picture[part].shape[:2], samples, uv))
        picture[part] = cv2.merge(list(planes / np.maximum(coverage, 1e-3))).reshape(picture[part].shape)
        return picture

    def depth(self, points: np.ndarray, size: tuple[int, int]) -> np.ndarray:
        """(H, W) of the nearest surface, whichever way it faces, and infinity where there is none."""
        mesh, topology = self._batch(points).flatten(1, 2), _two_sided(len(points), self._device)
        return self._renderer.depth(mesh, topology, size)[0].cpu().numpy()

    def _batch(self, array: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(array).to(self._device, torch.float32)[None]


def pixel_centres(shape: tuple[int, ...]) -> np.ndarray:
    """(H, W, 2) x and y, for a picture of this shape."""
    return np.dstack(np.meshgrid(np.arange(shape[1]) + 0.5, np.arange(shape[0]) + 0.5))


def window_of(
    points: np.ndarray, size: tuple[int, int], chosen: np.ndarray | None = None
) -> tuple[tuple[slice, slice], np.ndarray]:
    """The rows and columns, never none, that (G, G, 3) `points` or the `chosen` of them span; and all within those."""

    def span(places: np.ndarray, count: int) -> slice:
        first = int(np.fmin(np.fmax(places.min(), 0), count - 1))
        return slice(first, int(np.fmax(np.fmin(places.max() + 1, count), first + 1)))

    spanned = points if chosen is None else points[chosen]
    rows, columns = span(spanned[..., 1], size[0]), span(spanned[..., 0], size[1])
    return (rows, columns), points - np.array([columns.start, rows.start, 0], np.float32)


@cache
def _two_sided(size: int, device: torch.device) -> Topology:
    grid = grid_topology(size)
    return Topology(torch.cat([grid.triangles, grid.triangles.flip(1)]), grid.uv).to(device)


@cache
def topology_of(size: int, mirrored: bool, device: torch.device) -> Topology:
    grid = grid_topology(size)
    return Topology(grid.triangles.flip(1) if mirrored else grid.triangles, grid.uv).to(device)
