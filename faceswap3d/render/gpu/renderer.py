"""Shading and gradients on top of any rasteriser. Every shape is known beforehand, so the host never waits."""

import torch
import torch.nn.functional as F
from torch import Tensor

from faceswap3d.render.gpu.contours import attach_contour_gradient
from faceswap3d.render.gpu.sliding import shade
from faceswap3d.render.renderer import Renderer
from faceswap3d.render.topology import Topology

_PIXELS_A_PASS = 2**22  # each needs about 300 bytes


class TensorRenderer(Renderer):
    """All but `_nearest_triangles`, in plain torch."""

    def _as_rasterised(self, points: Tensor) -> Tensor:
        """The points after any rounding by the rasteriser, which decides the pixels that a contour lies between."""
        return points

    def _render(self, points: Tensor, topology: Topology, texture: Tensor, size: tuple[int, int]) -> Tensor:
        texture = texture.expand(len(points), -1, -1, -1)
        image, nearness = shade(points, topology, texture, self._nearest_triangles(points.detach(), topology, size))
        if torch.is_grad_enabled() and points.requires_grad:
            image = attach_contour_gradient(image, nearness, self._as_rasterised(points), topology, texture)
        return image.permute(0, 3, 1, 2)

    def _render_final(
        self, points: Tensor, topology: Topology, texture: Tensor, size: tuple[int, int], samples: int
    ) -> Tensor:
        """A GPU's time goes on launching kernels, so each pass takes as many samples as it can."""
        batch, steps = len(points), (torch.arange(samples, device=points.device) + 0.5) / samples - 0.5
        offsets = F.pad(torch.cartesian_prod(steps, steps), (0, 1))[:, None, None]
        at_once = max(1, _PIXELS_A_PASS // (batch * max(size[0] * size[1], len(topology.triangles))))
        images = (
            self._render((points - some).flatten(0, 1), topology, _repeated(texture, len(some)), size)
            .unflatten(0, (-1, batch))
            .sum(0)
            for some in offsets.split(at_once)
        )
        return sum(images, next(images)) / samples**2


def _repeated(textures: Tensor, times: int) -> Tensor:
    return textures if len(textures) == 1 else textures.repeat(times, 1, 1, 1)
