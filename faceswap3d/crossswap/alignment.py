"""Warping the source and the target, through UV space, to where the new face will be.

Afterwards like features lie at like pixels, which is what lets attention stay within windows.
"""

import math
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
import torch

from faceswap3d.composite.painter import Painter
from faceswap3d.crossswap.heads import GRID, Head
from faceswap3d.crossswap.stills import Still
from faceswap3d.geometry.camera import turn_from_lens
from faceswap3d.geometry.fill import fill_in
from faceswap3d.geometry.landmarks import BROWS, EYES, LIPS, MOUTH, OVAL
from faceswap3d.geometry.surface import texel_centres
from faceswap3d.geometry.template import inner_face, landmark_uv, plain_skin, region
from faceswap3d.geometry.transforms import sample, smoothstep
from faceswap3d.render.shading import facing
from faceswap3d.training.tensors import planes

_TEXELS_PER_PIXEL = 1.25
_ZONES_SIZE = 192
_LIGHT_SIZE = 48
_LIGHT_BLUR = 0.07  # in UV: shading that is broader than this is light, and finer is the face's own
_LIFT = np.float32(0.05)  # keeps a ratio of dark values calm


def light_on(picture: np.ndarray, head: Head) -> np.ndarray:
    """(L, L, 3) in UV, the broad colour of the plain skin in an (S, S, 4) crop and mask."""
    seen = sample(picture, head.places[..., :2] * len(picture))
    weight = (seen[..., 3] * _plain())[..., None] + np.float32(1e-6)
    sums = cv2.resize(np.dstack([seen[..., :3] * weight, weight]), (_LIGHT_SIZE,) * 2, interpolation=cv2.INTER_AREA)
    sums = cv2.GaussianBlur(sums, (0, 0), _LIGHT_BLUR * _LIGHT_SIZE)
    return np.maximum(sums[..., :3] / sums[..., 3:], 0) + _LIFT


def skin_size(size: int) -> int:
    return round(_TEXELS_PER_PIXEL * size)


def skin_of(still: Still, size: int) -> np.ndarray:
    """(T, T, 4) in UV, for crops of `size`: a face with its light divided out, and how well the still shows it.

    A side that is turned away or hidden is the mirror of the other, and where both are hidden the skin is plain.
    """
    side = skin_size(size)
    picture, head = still.picture(side), Head.of(still.track, still.index)
    seen = sample(picture, cv2.resize(head.places[..., :2], (side, side)) * side, cv2.INTER_CUBIC)
    change = (seen[..., :3] + _LIFT) / cv2.resize(light_on(picture, head), (side, side)) - 1
    coarse, mask = cv2.resize(change, (GRID, GRID)), cv2.resize(seen[..., 3], (GRID, GRID))
    # What is dark at the temples and the sides of the cheeks is hair that the mask has missed, or its shadow.
    strands = cv2.dilate(_margins() * smoothstep(-0.12, -0.25, coarse[..., 1]), np.ones((5, 5)))
    clear = smoothstep(0.6, 0.98, cv2.GaussianBlur(mask * (1 - strands), (0, 0), 0.02 * GRID))
    known = cv2.resize(clear * _in_view(still, head), (side, side))[..., None]
    # A fringe that hangs down to the brows leaves only their shade.
    fringe = _brows() * smoothstep(0.95, 0.7, cv2.GaussianBlur(np.roll(mask, GRID // 16, 0), (0, 0), 0.02 * GRID))
    shade = cv2.resize(cv2.GaussianBlur(np.minimum(coarse[..., 0], 0), (0, 0), 0.006 * GRID), (side, side))
    change += cv2.resize(fringe, (side, side))[..., None] * (shade[..., None] - change)
    own = np.dstack([change * known, known])
    skin = own + (1 - known) * own[:, ::-1]
    skin[..., :3] += 1
    return skin


def _in_view(still: Still, head: Head) -> np.ndarray:
    """(G, G) 0 where the lens only grazes the face, or where the nose of a turned head may hide it."""
    camera_from_head = still.track.camera_from_head[still.index]
    front = facing(torch.from_numpy(camera_from_head[None]).float(), planes([head.rest], torch.device("cpu")))
    squarely = smoothstep(0.15, 0.35, cv2.GaussianBlur(front[0, 0].numpy(), (0, 0), 0.02 * GRID))
    yaw = float(turn_from_lens(camera_from_head)[0])
    far = smoothstep(0, 0.05, math.copysign(1, yaw) * (_centres(GRID)[..., 0] - 0.5))
    return np.maximum(squarely, _features()) * (1 - far * float(smoothstep(12, 24, np.abs(yaw))))


class Chart:
    """Which point of a head's UV space each pixel of a crop shows."""

    def __init__(self, head: Head, size: int, painter: Painter) -> None:
        drawn = painter.paint(head.places * (size, size, 1), _centres(GRID), (size, size))
        self._head, self.uv, self._coverage = head, drawn[..., :2], drawn[..., 2]
        zones = self.lookup(_zones()) * self._coverage[..., None]
        self.face, self.openings, self.lids = zones[..., :1], zones[..., 1:2], zones[..., 2:]

    def lookup(self, texture: np.ndarray, interpolation: int = cv2.INTER_LINEAR) -> np.ndarray:
        return sample(texture, self.uv * len(texture), interpolation)

    def fit(self, picture: np.ndarray, shown: Head) -> np.ndarray:
        """A picture of the head `shown`, bent to this head's shape."""
        shift = fill_in(self.lookup(shown.places[..., :2] - self._head.places[..., :2]), self._coverage)
        return sample(picture, (_centres(len(picture)) + shift) * len(picture), cv2.INTER_CUBIC)

    def wear(self, skin: np.ndarray, light: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """`skin_of` somebody on this head under `light`, and how well it is known."""
        worn = self.lookup(skin, cv2.INTER_CUBIC)
        return worn[..., :3] * self.lookup(light) - _LIFT, worn[..., 3:].clip(0, 1)


@dataclass(frozen=True)
class Inputs:
    """What the U-nets see: (S, S, C) encoded colour, then masks."""

    source: np.ndarray
    target: np.ndarray

    @classmethod
    def aligned(cls, chart: Chart, skin: np.ndarray, fitted: np.ndarray, light: np.ndarray) -> "Inputs":
        """The source's mask is how far to trust it: one still cannot say where the eyes look or what the mouth shows.

        The target's are those openings, and where on the face each pixel lies.
        """
        worn, known = chart.wear(skin, light)
        source = np.dstack([fitted + chart.face * (worn - fitted), known * chart.face * (1 - chart.openings)])
        return cls(source, np.dstack([fitted, chart.openings, 0.5 + chart.face * (chart.uv - 0.5)]))


def below_brows(chart: Chart) -> np.ndarray:
    """(S, S, 1) where a swap takes the generator's corrections. Higher up it has learned the source's hair too."""
    brows, lids = (landmark_uv()[points, 1].mean() for points in (BROWS[0][5:], EYES[0].upper))
    return chart.face * smoothstep(brows, lids, chart.uv[..., 1:]).astype(np.float32)


@cache
def _centres(size: int) -> np.ndarray:
    return texel_centres(size).astype(np.float32)


@cache
def _plain() -> np.ndarray:
    return plain_skin(GRID) * region([OVAL], GRID, -0.03, 0.04)


@cache
def _brows() -> np.ndarray:
    return region(list(BROWS), GRID, 0.025, 0.03)


@cache
def _features() -> np.ndarray:
    return np.maximum(inner_face(GRID), region(list(BROWS), GRID, 0.06, 0.03))


@cache
def _margins() -> np.ndarray:
    """The face outside its features, down to where a beard may grow."""
    above_beard = smoothstep(0.08, 0, _centres(GRID)[..., 1] - landmark_uv()[LIPS.corners[0], 1])
    return ((1 - _features()) * above_beard).astype(np.float32)


@cache
def _zones() -> np.ndarray:
    """In UV: the face, the insides of its eyes and mouth, and the eyes with their lids."""
    eyes = [eye.contour for eye in EYES]
    mouth = region([MOUTH.contour], _ZONES_SIZE, 0.012, 0.02)  # with the inner lips, which a shut mouth never shows
    openings = np.maximum(region(eyes, _ZONES_SIZE, 0.003, 0.012), mouth)
    return np.dstack([region([OVAL], _ZONES_SIZE, 0, 0.04), openings, region(eyes, _ZONES_SIZE, 0.025, 0.03)])
