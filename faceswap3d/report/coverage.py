"""The poses, expressions and gazes that footage shows, and how far other frames lie beyond them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from faceswap3d.face.posing import lasting_expression
from faceswap3d.face.usual import usual_neutral
from faceswap3d.geometry.camera import turn_from_lens
from faceswap3d.geometry.expression import eye_openness, gap
from faceswap3d.geometry.landmarks import BROWS, IRISES, LIPS, MOUTH
from faceswap3d.geometry.scene import FACE_MM
from faceswap3d.store.track import Track

POSE_REACH = 18.0  # degrees from the footage's nearest poses, beyond which a model has only guesses
_ENOUGH = 3  # frames that must show a thing; one may be the tracker's slip
_READABLE = 50.0  # degrees of turn, beyond which the tracker mostly guesses expression and gaze
_EYEBALL_MM = 12.0


@dataclass(frozen=True)
class Trait:
    """One number that says what a face is doing."""

    label: str
    unit: str
    reach: float  # how far beyond its footage a model can be trusted
    axis: tuple[float, float]
    rest: float = 0.0


TRAITS = {
    "mouth": Trait("Mouth opening", " mm", 8, (0, 45)),
    "smile": Trait("Mouth width, from rest", " mm", 8, (-20, 25)),
    "eyes": Trait("Eye opening, 100% at rest", "%", 45, (0, 175), rest=100),
    "brows": Trait("Brow lift", " mm", 4, (-8, 12)),
    "gaze_x": Trait("Gaze, toward frame right", "°", 15, (-40, 40)),
    "gaze_y": Trait("Gaze, downward", "°", 15, (-30, 30)),
}


@dataclass(frozen=True)
class Coverage:
    """A row for each frame that has a face."""

    turns: np.ndarray  # (N, 2) degrees of yaw, toward frame right, and of pitch, downward
    traits: np.ndarray  # (N, len(TRAITS)), NaN where the frame does not show one
    widths: np.ndarray  # (N,) of the face, in pixels

    @classmethod
    def of(cls, tracks: Sequence[Track]) -> "Coverage":
        """Of one person's tracks."""
        neutral = usual_neutral(tracks)
        return cls.joined([cls._of_track(track, neutral) for track in tracks])

    @classmethod
    def joined(cls, parts: Sequence["Coverage"]) -> "Coverage":
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))

    @classmethod
    def _of_track(cls, track: Track, neutral: np.ndarray) -> "Coverage":
        poses = track.camera_from_head[track.found]
        lasting = lasting_expression(track.neutral, neutral, poses)
        turns, traits = turn_from_lens(poses), _traits(track.neutral - lasting, track.expression[track.found] + lasting)
        traits[np.linalg.norm(turns, axis=1) > _READABLE] = np.nan
        focal = np.sqrt(abs(np.linalg.det(track.plate_from_camera)))
        return cls(turns, traits, FACE_MM * focal / poses[:, 2, 3])

    def __len__(self) -> int:
        return len(self.turns)

    def __getitem__(self, rows: np.ndarray) -> "Coverage":
        return Coverage(self.turns[rows], self.traits[rows], self.widths[rows])

    @property
    def width(self) -> float:
        return float(np.percentile(self.widths, 75))

    def ranges(self) -> dict[str, tuple[float, float] | None]:
        """The least and the most of yaw, pitch and each trait that enough frames show."""
        columns = zip(("yaw", "pitch", *TRAITS), np.c_[self.turns, self.traits].T, strict=True)
        return {name: _range(values) for name, values in columns}

    def pose_gaps(self, wanted: "Coverage") -> np.ndarray:
        """(M,) degrees from each wanted pose to these."""
        return KDTree(self.turns).query(wanted.turns, [_enough(len(self))])[0][:, 0]

    def trait_gaps(self, wanted: "Coverage") -> np.ndarray:
        """(M, len(TRAITS)) how far each wanted trait lies below or above these, in units of its reach."""
        rest = (trait.rest for trait in TRAITS.values())
        low, high = np.array([_range(values) or (at, at) for values, at in zip(self.traits.T, rest, strict=True)]).T
        reach = np.array([trait.reach for trait in TRAITS.values()])
        return np.nan_to_num(wanted.traits - wanted.traits.clip(low, high)) / reach


def _enough(count: int) -> int:
    """Among a few photographs, each counts."""
    return min(_ENOUGH, 1 + count // 24)


def _range(values: np.ndarray) -> tuple[float, float] | None:
    known = np.sort(values[~np.isnan(values)])
    if not len(known):
        return None
    return float(known[_enough(len(known)) - 1]), float(known[-_enough(len(known))])


def _traits(neutral: np.ndarray, expression: np.ndarray) -> np.ndarray:
    openness = eye_openness(neutral, expression).mean(1)
    looks = expression[:, [iris[0] for iris in IRISES], :2].mean(1)
    gaze = np.where(openness[:, None] > 0.6, np.degrees(np.arcsin((looks / _EYEBALL_MM).clip(-1, 1))), np.nan)
    left, right = expression[:, LIPS.corners, 0].T
    brows = -expression[:, BROWS[0] + BROWS[1], 1].mean(1)
    return np.c_[gap(expression, MOUTH).clip(0), right - left, 100 * openness.clip(0), brows, gaze]
