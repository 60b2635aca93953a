"""Carrying pictures between a track's normalised crops and UV space."""

from functools import cache

import cv2
import numpy as np
import torch

from faceswap3d.face.crops import resize
from faceswap3d.geometry.camera import eye_position, project
from faceswap3d.geometry.landmarks import EYE_LINE, EYES, MOUTH, OVAL
from faceswap3d.geometry.surface import normals_of, spread, texel_centres
from faceswap3d.geometry.template import landmark_uv, region
from faceswap3d.geometry.transforms import sample, smoothstep
from faceswap3d.render import grid_topology, select_renderer
from faceswap3d.store.track import Track

SIZE = 128  # of the crops that the network sees, and of UV charts
# The channels of a guide: a crop-sized picture of what the track says should be there.
TONES, SEEN, NORMALS, FACE, OPENINGS, EYE_LEVEL, COVERAGE = np.s_[0:3], 3, np.s_[4:7], 7, 8, 9, 10
_GRID = 64
_DEPTH_SLACK_MM = 8.0


@cache
def face_chart() -> np.ndarray:
    """(SIZE, SIZE) the face in UV space, without the mesh's rim."""
    return region([OVAL], SIZE, 0, 0.02)


@cache
def _landmarks_chart() -> np.ndarray:
    mouth, eyes = region([MOUTH.contour], SIZE, 0.01, 0.02), region([eye.contour for eye in EYES], SIZE, 0.01, 0.02)
    below_eyes = texel_centres(SIZE)[..., 1] - landmark_uv()[EYE_LINE[0], 1]
    return np.dstack([face_chart(), mouth - eyes, np.tanh(5 * below_eyes)]).astype(np.float32)


class Wrapping:
    def __init__(self, track: Track) -> None:
        self._track, self._geometry = track, resize(track.geometry, _GRID)
        self._renderer, self._topology = select_renderer("cpu", torch.device("cpu")), grid_topology(_GRID)
        self.normals = normals_of(cv2.GaussianBlur(resize(track.geometry, SIZE), (0, 0), 1.5)).astype(np.float32)

    def unwrap(self, picture: np.ndarray, index: int) -> tuple[np.ndarray, np.ndarray]:
        """A SIZE crop as a UV chart, and (SIZE, SIZE) how squarely the frame shows each texel."""
        points = self._points(index)
        depth = self._renderer.depth(points, self._topology, (SIZE, SIZE))[0].numpy()
        texels = resize(points.numpy().reshape(_GRID, _GRID, 3), SIZE)
        places = cv2.merge(cv2.split(texels)[:2])
        visible = texels[..., 2] < sample(depth, places, cv2.INTER_NEAREST) + _DEPTH_SLACK_MM
        visible &= np.maximum(*cv2.split(np.abs(places - SIZE / 2))) < SIZE / 2
        eye = eye_position(self._track.camera_from_head[index])
        facing = self.normals @ (eye / np.linalg.norm(eye)).astype(np.float32)
        return sample(picture, places), visible * smoothstep(0, 1, facing)

    def texture(self, tones: np.ndarray, seen: np.ndarray) -> np.ndarray:
        """What `draw` turns into a guide."""
        return np.dstack([tones, seen, self.normals, _landmarks_chart()])

    def draw(self, chart: np.ndarray, index: int) -> np.ndarray:
        """A (SIZE, SIZE, C) float32 chart as the crop shows it, premultiplied, and then its coverage."""
        texture = torch.from_numpy(chart).permute(2, 0, 1)[None]
        image = self._renderer.render(self._points(index), self._topology, texture, (SIZE, SIZE))
        return image[0].permute(1, 2, 0).contiguous().numpy()

    def _points(self, index: int) -> torch.Tensor:
        mesh = (self._geometry + spread(self._track.expression[index], _GRID)).reshape(1, -1, 3)
        return torch.from_numpy(project(self._track.crop_from_head(index, SIZE).astype(np.float32), mesh))
