"""The layers that come from a frame's mesh alone: what each pixel sees of it, and where that moves."""

import cv2
import numpy as np
import torch

from faceswap3d.composite.painter import topology_of
from faceswap3d.geometry.camera import project
from faceswap3d.geometry.landmarks import EYES, LIPS, MOUTH
from faceswap3d.geometry.template import region
from faceswap3d.handoff.world import in_world, mesh_of, pose_of
from faceswap3d.media import Box
from faceswap3d.media.canvas import Canvas
from faceswap3d.media.layers import Layer
from faceswap3d.render import Renderer, Topology, interpolate
from faceswap3d.render.fragments import locate
from faceswap3d.store.take import Element

FEATURES = {"eyes": [eye.contour for eye in EYES], "mouth": [LIPS.contour], "inner_mouth": [MOUTH.contour]}
_REGION_SIZE = 512
_SAMPLES = 3


class Passes:
    def __init__(self, canvas: Canvas, renderer: Renderer, device: torch.device) -> None:
        self._canvas, self._renderer, self._device = canvas, renderer, device
        regions = np.dstack([region(outlines, _REGION_SIZE) for outlines in FEATURES.values()])
        self._regions = self._batch(regions).permute(0, 3, 1, 2)

    def features(self, element: Element, window: Box) -> np.ndarray:
        """(H, W, 3) antialiased mattes, in the order of FEATURES."""
        points, topology, size = self._scene(element, window)
        drawn = self._renderer.render(points, topology, self._regions, size, _SAMPLES)
        return drawn[0, :-1].permute(1, 2, 0).cpu().numpy()

    def surface(
        self, element: Element, window: Box, covered: np.ndarray, before: Element | None, after: Element | None
    ) -> np.ndarray:
        """(H, W, 12) for `surface_layers`: one sample a pixel, as a mean of two surfaces would lie on neither.

        Where only one neighbour has a face, the motion toward the other is its opposite.
        """
        points, topology, size = self._scene(element, window)
        fragments = self._renderer.rasterize(points, topology, size)
        # An edge pixel whose centre misses the mesh has some of the face's colour, so it takes a neighbour's data.
        seen = fragments.triangle[0].cpu().numpy()
        nearby = cv2.dilate(seen.astype(np.float32), np.ones((3, 3))).astype(np.int32)
        triangles = torch.from_numpy(np.where((seen < 0) & covered, nearby, seen))[None].to(self._device)
        here = self._projected(element)[:, :2]
        forward, backward = (
            (self._projected(other)[:, :2] - here) * (1, -1) if other else 0 * here for other in (after, before)
        )
        motion = [forward if after else -backward, backward if before else -forward]
        pose = in_world(pose_of(element.geometry, element.camera_from_head))
        values = self._batch(np.hstack([mesh_of(len(element.geometry)).uv, pose.normals, pose.points, *motion]))
        return interpolate(locate(points, topology, triangles), topology, values)[0].permute(1, 2, 0).cpu().numpy()

    def _scene(self, element: Element, window: Box) -> tuple[torch.Tensor, Topology, tuple[int, int]]:
        points = self._batch(self._projected(element) - (window.x0, window.y0, 0))
        topology = topology_of(len(element.geometry), False, self._device)
        return points, topology, (window.y1 - window.y0, window.x1 - window.x0)

    def _projected(self, element: Element) -> np.ndarray:
        canvas_from_head = self._canvas.canvas_from_stored @ element.plate_from_camera @ element.camera_from_head
        return project(canvas_from_head, element.geometry.reshape(-1, 3))

    def _batch(self, array: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(array).to(self._device, torch.float32)[None]


def surface_layers(surface: np.ndarray) -> list[Layer]:
    """Depth is Nuke's own: 1 over the distance along the camera's axis, and 0 where there is nothing."""
    uv, normals, position, forward, backward = np.split(surface, (2, 5, 8, 10), 2)
    length = np.sqrt(np.einsum("hwc,hwc->hw", normals, normals))[..., None]
    depth = np.divide(-1, position[..., 2], np.zeros_like(position[..., 2]), where=position[..., 2] < 0)
    return [
        Layer("uv", "uv", uv, half=False),
        Layer("N", "xyz", normals / np.maximum(length, 1e-9)),
        Layer("P", "xyz", position, half=False),
        Layer("depth", "Z", depth, half=False),
        Layer("forward", "uv", forward),
        Layer("backward", "uv", backward),
    ]
