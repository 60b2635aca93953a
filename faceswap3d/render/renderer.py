"""The interface that every renderer offers."""

from abc import ABC, abstractmethod

import torch
import torch.nn.functional as F
from torch import Tensor

from faceswap3d.render.fragments import Fragments, locate
from faceswap3d.render.topology import Topology


class Renderer(ABC):
    """Draws textured meshes from points that are already projected.

    `points` is (B, V, 3) float32: x and y in pixels (centres at half-integers, row 0 on top) and camera depth.
    `size` is (height, width). Back faces are culled, and a triangle with a vertex that is behind the camera or
    not finite is dropped.
    """

    name: str
    replayable = False  # it never waits for its device, so a CUDA graph can hold it

    def render(
        self, points: Tensor, topology: Topology, texture: Tensor, size: tuple[int, int], samples: int = 1
    ) -> Tensor:
        """(B, C + 1, H, W) float32: the premultiplied channels of a (B or 1, C, Ht, Wt) texture, then coverage.

        Each pixel is the mean of samples x samples bilinear lookups. Differentiable in points and texture.
        """
        _check_scene(points, topology, size)
        if texture.dim() != 4 or len(texture) not in (1, len(points)) or 0 in texture.shape[1:]:
            raise ValueError(f"texture must be ({len(points)} or 1, C, H, W), not {tuple(texture.shape)}")
        if samples < 1:
            raise ValueError(f"samples must be at least 1, not {samples}")
        points, texture = points.float(), texture.float()
        with torch.autocast(points.device.type, enabled=False):
            if not (torch.is_grad_enabled() and (points.requires_grad or texture.requires_grad)):
                return self._render_final(points, topology, texture, size, samples)
            if samples == 1:
                return self._render(points, topology, texture, size)
            fine_size = (size[0] * samples, size[1] * samples)
            return F.avg_pool2d(self._render(magnify(points, samples), topology, texture, fine_size), samples)

    @torch.no_grad()
    def rasterize(self, points: Tensor, topology: Topology, size: tuple[int, int]) -> Fragments:
        """The nearest surface at each pixel centre, without gradients."""
        _check_scene(points, topology, size)
        points = points.float()
        return locate(points, topology, self._nearest_triangles(points, topology, size))

    @torch.no_grad()
    def depth(self, points: Tensor, topology: Topology, size: tuple[int, int]) -> Tensor:
        """(B, H, W) float32: `rasterize`'s depth, for callers that need nothing else."""
        _check_scene(points, topology, size)
        return self._depth(points.float(), topology, size)

    def _depth(self, points: Tensor, topology: Topology, size: tuple[int, int]) -> Tensor:
        return self.rasterize(points, topology, size).depth

    @abstractmethod
    def _nearest_triangles(self, points: Tensor, topology: Topology, size: tuple[int, int]) -> Tensor:
        """(B, H, W) int32, -1 where empty."""

    @abstractmethod
    def _render(self, points: Tensor, topology: Topology, texture: Tensor, size: tuple[int, int]) -> Tensor:
        """`render` with one sample and with gradients."""

    @abstractmethod
    def _render_final(
        self, points: Tensor, topology: Topology, texture: Tensor, size: tuple[int, int], samples: int
    ) -> Tensor:
        """`render` without gradients, in memory that does not grow with the samples."""


def magnify(points: Tensor, factor: int) -> Tensor:
    """(B, V, 3) points in an image that is `factor` times as wide and as high."""
    return points if factor == 1 else torch.cat([points[..., :2] * factor, points[..., 2:]], -1)


def _check_scene(points: Tensor, topology: Topology, size: tuple[int, int]) -> None:
    if points.shape[1:] != (len(topology.uv), 3) or len(points) == 0:
        raise ValueError(f"points must be (B, {len(topology.uv)}, 3), not {tuple(points.shape)}")
    if points.device != topology.triangles.device:
        raise ValueError(f"points are on {points.device} but the topology is on {topology.triangles.device}")
    if min(size) < 1:
        raise ValueError(f"size must be at least 1 x 1, not {size}")
