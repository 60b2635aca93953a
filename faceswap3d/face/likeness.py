"""Telling people apart without a recognition network, from their faces unwrapped into UV space."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache

import cv2
import numpy as np

from faceswap3d.geometry.landmarks import BROWS, CHIN, MOUTH, OVAL
from faceswap3d.geometry.surface import spread
from faceswap3d.geometry.template import region, rigidity, template
from faceswap3d.geometry.transforms import fit_similarity, sample
from faceswap3d.media.tints import LUMINANCE
from faceswap3d.store.performer import Clip
from faceswap3d.store.track import Track

MARKINGS_SIZE = 64
FRONTAL = 0.3  # the clarity of one view from 30 degrees
_MARKINGS_TOLERANCE = 0.17  # one less the correlation
_SHAPE_TOLERANCE = 1.0  # mm


def markings_of(crop: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    """(64, 64, 2) an encoded crop's fine changes of brightness and redness in UV space, whatever the light."""
    texels = sample(crop, spread(landmarks[:, :2], MARKINGS_SIZE)) + np.float32(0.05)
    tones = 2 * np.log(np.dstack([texels @ LUMINANCE, texels[..., 0] / texels[..., 1]]))
    return tones - cv2.GaussianBlur(tones, (0, 0), 2.0)


@dataclass
class Portrait:
    """Weighted sums over frames of the face's markings, and of its landmarks in head space."""

    markings: np.ndarray = field(
        default_factory=lambda: np.zeros((MARKINGS_SIZE, MARKINGS_SIZE, 3), np.float32)
    )  # 2 sums, 1 weight
    shape: np.ndarray = field(default_factory=lambda: np.zeros((len(template()), 4), np.float32))  # 3 sums, 1 weight

    @classmethod
    def of(cls, clips: Iterable[Clip]) -> "Portrait":
        return sum((cls.of_track(clip.track) for clip in clips), cls())

    @classmethod
    def of_track(cls, track: Track) -> "Portrait":
        return cls(track.markings, track.shape)

    @classmethod
    def of_view(cls, crop: np.ndarray, in_crop: np.ndarray, landmarks: np.ndarray) -> "Portrait":
        """From an encoded crop, the (478, 2) landmarks in its pixels, and the (478, 3) landmarks at any scale."""
        scale, rotation, shift = fit_similarity(landmarks, template(), rigidity())
        frontal = np.float32(max(rotation[2, 2], 0.05) ** 8)
        markings = np.dstack([markings_of(crop, in_crop), np.ones((MARKINGS_SIZE,) * 2, np.float32)])
        shape = np.c_[scale * landmarks @ rotation.T + shift, np.ones(len(landmarks))].astype(np.float32)
        return cls(frontal * markings, frontal * shape)

    def __add__(self, other: "Portrait") -> "Portrait":
        return Portrait(self.markings + other.markings, self.shape + other.shape)

    @property
    def clarity(self) -> float:
        """How many frontal views the portrait is worth."""
        return float(self.shape[0, 3])

    def distance(self, other: "Portrait") -> float:
        """Below 1 for the same person."""
        a, b = (p.markings[..., :2][_judged()].ravel() for p in (self, other))
        unlike = 1 - a @ b / (np.linalg.norm(a) * np.linalg.norm(b) + 1e-12)
        first, second = (p.shape[:, :2] / p.shape[:, 3:] for p in (self, other))
        apart = np.sqrt(np.average(((first - second) ** 2).sum(1), weights=rigidity() + 0.1))
        return float(np.sqrt(max(unlike, 0) / _MARKINGS_TOLERANCE * apart / _SHAPE_TOLERANCE))


@dataclass(frozen=True)
class Known:
    """A person whom a model has learned, for finding and tracking them in a shot."""

    key: str  # changes with the rest
    portrait: Portrait
    neutral: np.ndarray  # (478, 3)
    geometry: np.ndarray  # (G, G, 3)
    texture: np.ndarray  # (T, T) encoded brightness
    seen: np.ndarray  # (G, G) where their footage showed that texture


def recognise(portrait: Portrait, people: Sequence[Known]) -> Known | None:
    nearest = min(people, key=lambda person: person.portrait.distance(portrait), default=None)
    return nearest if nearest and nearest.portrait.distance(portrait) < 1 else None


@cache
def _judged() -> np.ndarray:
    """The middle of the face, clear of hair, background and the inside of the mouth."""
    middle = region([[BROWS[0][0], BROWS[0][2], BROWS[1][2], BROWS[1][0], CHIN]], MARKINGS_SIZE, grow=0.06)
    return middle * region([OVAL], MARKINGS_SIZE, grow=-0.08) * (1 - region([MOUTH.contour], MARKINGS_SIZE)) > 0.5
