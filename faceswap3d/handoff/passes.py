"""The layers that come from a frame's mesh alone: what each pixel sees of it, and where that moves."""

import cv2
import numpy as np

from faceswap3d.composite.painter import Painter
from faceswap3d.geometry.camera import project
from faceswap3d.geometry.landmarks import EYES, LIPS, MOUTH
from faceswap3d.geometry.template import region
from faceswap3d.handoff.world import in_world, mesh_of, pose_of
from faceswap3d.media import Box
from faceswap3d.media.canvas import Canvas
from faceswap3d.media.layers import Layer
from faceswap3d.store.take import Element

FEATURES = {"eyes": [eye.contour for eye in EYES], "mouth": [LIPS.contour], "inner_mouth": [MOUTH.contour]}
_REGION_SIZE = 512
_SAMPLES = 3


class Passes:
    def __init__(self, canvas: Canvas, painter: Painter) -> None:
        self._canvas, self._painter = canvas, painter
        self._regions = np.dstack([region(outlines, _REGION_SIZE) for outlines in FEATURES.values()])

    def features(self, element: Element, window: Box) -> np.ndarray:
        """(H, W, 3) antialiased mattes, in the order of FEATURES."""
        return self._paint(element, window, self._regions, _SAMPLES)[..., :-1]

    def surface(
        self, element: Element, window: Box, covered: np.ndarray, before: Element | None, after: Element | None
    ) -> np.ndarray:
        """(H, W, 12) for `surface_layers`: one sample a pixel, as a mean of two surfaces would lie on neither.

        Where only one neighbour has a face, the motion toward the other is its opposite.
        """
        here = self._projected(element)[:, :2]
        forward, backward = (
            (self._projected(other)[:, :2] - here) * (1, -1) if other else 0 * here for other in (after, before)
        )
        motion = [forward if after else -backward, backward if before else -forward]
        pose = in_world(pose_of(element.geometry, element.camera_from_head))
        values = np.hstack([mesh_of(len(element.geometry)).uv, pose.normals, pose.points, *motion])
        drawn = self._paint(element, window, values.reshape(*element.geometry.shape[:2], -1), 1)
        # An edge pixel whose centre misses the mesh has some of the face's colour, so it takes a neighbour's data.
        seen = drawn[..., -1] > 0
        nearby = cv2.dilate(np.where(seen, np.arange(seen.size, dtype=float).reshape(seen.shape), -1), np.ones((3, 3)))
        edge = covered & ~seen & (nearby >= 0)
        drawn[edge] = drawn[np.unravel_index(nearby[edge].astype(int), seen.shape)]
        return drawn[..., :-1]

    def _paint(self, element: Element, window: Box, texture: np.ndarray, samples: int) -> np.ndarray:
        points = (self._projected(element) - (window.x0, window.y0, 0)).reshape(element.geometry.shape)
        return self._painter.paint(points, texture, (window.y1 - window.y0, window.x1 - window.x0), samples)

    def _projected(self, element: Element) -> np.ndarray:
        canvas_from_head = self._canvas.canvas_from_stored @ element.plate_from_camera @ element.camera_from_head
        return project(canvas_from_head, element.geometry.reshape(-1, 3))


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
