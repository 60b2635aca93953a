"""Added lights and environments, as a gain on the face that the plate already lights (paper figure 8)."""

import math
from dataclasses import dataclass
from functools import cache, cached_property

import cv2
import numpy as np
import torch
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from faceswap3d.composite.painter import Painter
from faceswap3d.geometry.fill import fill_in
from faceswap3d.geometry.landmarks import EYES, MOUTH
from faceswap3d.geometry.scene import Scene
from faceswap3d.geometry.template import region
from faceswap3d.geometry.transforms import sample, smoothstep
from faceswap3d.media.tints import LUMINANCE
from faceswap3d.render import ambient_occlusion, grid_normals

_SHADOW_CELL_MM = 1.5
_BOUNCE = 0.06  # of a light's mean over the face, which reaches its shadows
_SECTORS = 96  # of an environment
_SHADOWED_SECTORS = 8
_TAPS = [math.sqrt((k + 0.5) / 16) * np.array([math.cos(2.39996 * k), math.sin(2.39996 * k)]) for k in range(16)]


@dataclass
class Light:
    """A distant light, fixed to the camera. At strength 1, skin that faces it gains the face's mean brightness."""

    azimuth: float  # degrees: 0 is the camera, and 90 is frame right
    elevation: float  # degrees above the camera
    strength: float  # below 0, it takes light away
    colour: tuple[float, float, float] = (1.0, 1.0, 1.0)  # linear Rec. 709
    softness: float = 0.25  # from 0, a point, to 1


@dataclass(frozen=True)
class Environment:
    """A map as a few distant lights, each with the mean colour of a sector and at the middle of its energy."""

    directions: np.ndarray  # (N, 3)
    colours: np.ndarray  # (N, 3)

    @classmethod
    def of(cls, picture: np.ndarray) -> "Environment":
        """The middle of the (H, W, 3) map lies behind the camera, and its right half to frame right."""
        rows, columns = ((np.arange(count) + 0.5) / count for count in picture.shape[:2])
        azimuth, elevation = (grid.ravel() for grid in np.meshgrid(360 * (columns - 0.5), 180 * (0.5 - rows)))
        directions, areas = _direction(azimuth, elevation), np.cos(np.radians(elevation))
        turns = np.arange(_SECTORS)
        centres = _direction(137.508 * turns, np.degrees(np.arcsin(1 - (2 * turns + 1) / _SECTORS)))
        members = (KDTree(centres).query(directions)[1] == turns[:, None]) * areas
        colours = picture.reshape(-1, 3).astype(float)
        middles = members @ (directions * (colours @ LUMINANCE + 1e-9)[:, None]) + 1e-12 * centres
        means = members @ colours / np.maximum(members.sum(1, keepdims=True), 1e-9)
        return cls(middles / np.linalg.norm(middles, axis=1, keepdims=True), means)


class Shading:
    """One frame's face under new light. Each result is (G, G, 3)."""

    def __init__(self, scene: Scene, painter: Painter) -> None:
        self._scene, self._painter, size = scene, painter, len(scene.geometry)
        self._rotation = scene.camera_from_head[:, :3]
        geometry = torch.from_numpy(cv2.GaussianBlur(scene.geometry, (0, 0), size / 128)).permute(2, 0, 1)[None]
        # Behind the lids and lips the mesh is only a sheet, whose normals say nothing of eyes and teeth.
        normals = fill_in(grid_normals(geometry)[0].permute(1, 2, 0).numpy(), 1 - _hollows(size))
        normals = cv2.GaussianBlur(normals, (0, 0), size / 128)
        self._normals = normals / np.maximum(np.linalg.norm(normals, axis=-1, keepdims=True), 1e-6)
        self._open = cv2.GaussianBlur(ambient_occlusion(geometry, 48)[0, 0].numpy(), (0, 0), size / 96)[..., None]
        self._plain = cv2.resize(scene.plain * scene.painted, (size, size), interpolation=cv2.INTER_AREA) + 1e-6

    def added(self, light: Light) -> np.ndarray:
        """What a light adds to the gain: most where the plate's own light is weak."""
        towards = _direction(light.azimuth, light.elevation) @ self._rotation
        cosine, wrap = self._normals @ towards, 0.1 + 0.6 * light.softness
        # A light that has some size sets gradually.
        facing = np.where(cosine > wrap, cosine, np.maximum(cosine + wrap, 0) ** 2 / (4 * wrap))
        direct = (facing * self._unshadowed(towards, 1.5 + 8 * light.softness))[..., None]
        total = (direct + _BOUNCE * self._mean(direct) * self._open) / self._plate_light
        return total * light.strength * np.array(light.colour)

    def under(self, environment: Environment, degrees: float) -> np.ndarray:
        """The light of an environment, turned toward frame right, over that of a uniform white one."""
        turn = Rotation.from_euler("y", -degrees, degrees=True).as_matrix()
        towards, brightness = environment.directions @ turn.T @ self._rotation, environment.colours @ LUMINANCE
        weights = np.maximum(self._normals @ towards.T.astype(np.float32), 0)
        white = np.maximum(weights.sum(-1, keepdims=True), 1e-6)
        light = weights @ environment.colours
        # The texture already holds the shadows of even light, so only what stands above that casts new ones.
        for k in np.argsort(-brightness)[:_SHADOWED_SECTORS]:
            if brightness[k] > 2:
                hidden = weights[..., k] * (1 - self._unshadowed(towards[k], 6))
                light -= hidden[..., None] * environment.colours[k] * (1 - 2 / brightness[k])
        gain = light / white
        return gain + (1 - self._open * (1 - _BOUNCE)) * (self._mean(gain) - gain)

    def _mean(self, image: np.ndarray) -> np.ndarray:
        return np.average(image, (0, 1), self._plain)

    @cached_property
    def _plate_light(self) -> np.ndarray:
        """(G, G, 1) around 1: the part of the skin's brightness that its normals explain, unlike a beard or a tan.

        It is read from the lit texture, which keeps some of the light that it was trained under.
        """
        brightness = cv2.resize(self._scene.texture @ LUMINANCE, self._plain.shape, interpolation=cv2.INTER_AREA)
        x, y, z = np.moveaxis(self._normals.astype(float), -1, 0)
        harmonics = np.dstack([np.ones_like(x), x, y, z, x * y, x * z, y * z, x * x - y * y, z * z])
        weights = self._plain.reshape(-1, 1)
        known = np.log(brightness.clip(1e-9)).reshape(-1, 1) * weights
        light = np.exp(harmonics @ np.linalg.lstsq(harmonics.reshape(len(weights), -1) * weights, known, rcond=1e-4)[0])
        # Else the undersides of the nose and lips, which few texels speak for, would flare.
        light = cv2.GaussianBlur(light, (0, 0), len(light) / 64)[..., None]
        return (light / self._mean(light)).clip(0.33, 4)

    def _unshadowed(self, towards: np.ndarray, penumbra: float) -> np.ndarray:
        """(G, G) from a depth map as the light sees the face, read over a disc of `penumbra` mm."""
        view = Rotation.align_vectors([[0, 0, -1]], [towards])[0].as_matrix()
        turned = (cv2.transform(each, view) for each in (self._scene.geometry, self._normals))
        points, normals = (np.array(cv2.split(each), np.float32) for each in turned)
        points -= points.min((1, 2), keepdims=True)
        points += np.array([2 * penumbra, 2 * penumbra, 1e4], np.float32)[:, None, None]  # too far for any perspective
        columns, rows = np.ceil((points.max((1, 2))[:2] + 2 * penumbra) / _SHADOW_CELL_MM).astype(int).clip(1, 1024)
        nearest = self._painter.depth(cv2.merge([*points[:2] / _SHADOW_CELL_MM, points[2]]), (rows, columns)).clip(
            0, 2e4
        )
        # Taps follow the skin's own plane, a little above it, so that it does not shadow itself.
        slope = normals[:2] / np.maximum(-normals[2], 0.2)
        (x, y, z), lit = points + normals * _SHADOW_CELL_MM, np.zeros(points.shape[1:], np.float32)
        for right, down in (penumbra * np.array(_TAPS)).tolist():
            ahead = sample(nearest, cv2.merge([x + right, y + down]) / _SHADOW_CELL_MM, cv2.INTER_NEAREST)
            lit += smoothstep(5, 1, z + np.minimum(slope[0] * right + slope[1] * down, 0) - ahead)
        return cv2.GaussianBlur(lit / len(_TAPS), (0, 0), 0.7)


def _direction(azimuth: np.ndarray | float, elevation: np.ndarray | float) -> np.ndarray:
    """(..., 3) toward a light, in camera space."""
    a, e = np.radians(azimuth), np.radians(elevation)
    return np.stack([np.sin(a) * np.cos(e), -np.sin(e), -np.cos(a) * np.cos(e)], -1)


@cache
def _hollows(size: int) -> np.ndarray:
    return region([opening.contour for opening in (*EYES, MOUTH)], size, 0.012, 0.02)
