"""What footage lacks, in words that tell a unit what to shoot."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from faceswap3d.frames import format_frames
from faceswap3d.report.coverage import POSE_REACH, TRAITS, Coverage

ENLARGED = 1.5  # a face drawn this much larger than it was shot looks soft
_STRAIGHT = 12.0  # degrees that are not worth naming
_SIDES = {-1: "to their right (frame left)", 1: "to their left (frame right)"}
_NODS = {-1: "up", 1: "down"}
# For a trait and its direction: what it is called, and what to ask of the performer.
_ASKS = {
    ("mouth", -1): ("A closed mouth", "a few seconds with the lips together and the face relaxed"),
    ("mouth", 1): ("A wide-open mouth", "the mouth opening slowly to a shout, with teeth and tongue well lit"),
    ("smile", -1): ("Pursed lips", 'the lips going slowly from rest to an "oo" and a kiss'),
    ("smile", 1): ("A broad smile", "a smile growing slowly to a full grin, with the lips closed and then with teeth"),
    ("eyes", -1): ("Closed eyes", "several slow blinks, and the eyes held shut for a second"),
    ("eyes", 1): ("Wide eyes", "the eyes widening slowly, as in fright"),
    ("brows", -1): ("A frown", "the brows drawing slowly down and together"),
    ("brows", 1): ("Raised brows", "the brows rising slowly as far as they go"),
    **{
        (name, sign): (f"A look {way}", f"the eyes travelling slowly {way} and back, with the head still")
        for name, ways in (("gaze_x", _SIDES), ("gaze_y", _NODS))
        for sign, way in ways.items()
    },
}
# What most work asks for, when no shot is named.
_USUAL_TURNS = [(0, 0), (-45, 0), (45, 0), (-85, 0), (85, 0), (0, -30), (0, 30)]
_USUAL_TRAITS = {"mouth": (0, 28), "smile": (-13, 18), "eyes": (10,), "brows": (8,), "gaze_x": (-27, 27)}


@dataclass(frozen=True)
class Need:
    kind: str  # pose, expression, gaze or size
    what: str
    has: str  # what the footage shows instead
    shoot: str
    frames: str  # of the shot, if there is one
    count: int


def needs(footage: Coverage, shot: Coverage, numbers: Sequence[int]) -> list[Need]:
    """What these frames of a shot ask for that the footage lacks, the most frames first."""
    found = [
        Need(kind, what, has, shoot, format_frames(np.array(numbers)[rows].tolist()), int(rows.sum()))
        for kind, what, has, shoot, rows in _lacks(footage, shot)
    ]
    return sorted(found, key=lambda need: -need.count)


def usual_needs(footage: Coverage) -> list[Need]:
    """What the footage lacks of the turns, expressions and looks that most work asks for."""
    asked = [[value if each == name else np.nan for each in TRAITS] for name, v in _USUAL_TRAITS.items() for value in v]
    turns = np.r_[_USUAL_TURNS, np.zeros((len(asked), 2))]
    traits = np.r_[np.full((len(_USUAL_TURNS), len(TRAITS)), np.nan), asked]
    usual = Coverage(turns, traits, np.zeros(len(turns)))
    return [Need(kind, what, has, shoot, "", 0) for kind, what, has, shoot, _ in _lacks(footage, usual)]


def trait_name(name: str, sign: int) -> str:
    return _ASKS[name, sign][0]


def pose_name(turns: np.ndarray) -> str:
    """For (N, 2) turns that all go the same way."""
    (side, nod), (yaws, pitches) = _ways(turns)[0], np.abs(turns).T
    parts = [f"turned {_span(yaws)} {_SIDES[side]}"] if side else []
    parts += [f"tilted {_span(pitches)} {_NODS[nod]}"] if nod else []
    return f"The head {' and '.join(parts) or 'facing the lens'}"


_Lack = tuple[str, str, str, str, np.ndarray]


def _lacks(footage: Coverage, wanted: Coverage) -> Iterator[_Lack]:
    yield from _poses(footage, wanted)
    ranges = footage.ranges()
    for (name, trait), gaps, values in zip(TRAITS.items(), footage.trait_gaps(wanted).T, wanted.traits.T, strict=True):
        for sign in (-1, 1):
            if (rows := sign * gaps > 1).any():
                (what, shoot), most, span = _ASKS[name, sign], sign * (sign * values[rows]).max(), ranges[name]
                gaze = name.startswith("gaze")
                most, reached = (
                    (sign * most, span and max(sign * span[sign > 0], 0)) if gaze else (most, span and span[sign > 0])
                )
                has = "no view from the front" if reached is None else f"{round(reached)}{trait.unit} at best"
                yield "gaze" if gaze else "expression", f"{what} ({round(most)}{trait.unit})", has, shoot, rows
    if (rows := wanted.widths > ENLARGED * footage.width).any():
        width = _up_to(wanted.widths.max(), 10)
        shoot = f"closer, or at a higher resolution, so that the face is at least {width} pixels wide"
        yield "size", f"A face {wanted.widths.max():.0f} pixels wide", f"{footage.width:.0f} pixels", shoot, rows


def _poses(footage: Coverage, wanted: Coverage) -> Iterator[_Lack]:
    lacking, ways = footage.pose_gaps(wanted) > POSE_REACH, _ways(wanted.turns)
    for side, nod in np.unique(ways[lacking], axis=0).tolist():
        rows = lacking & (ways == (side, nod)).all(1)
        turns = wanted.turns[rows]
        furthest = turns[np.linalg.norm(turns, axis=1).argmax()]
        nearest = footage.turns[np.linalg.norm(footage.turns - furthest, axis=1).argmin()]
        yaw, pitch = (_up_to(value + 5, 5) for value in np.abs(turns).max(0))
        if side:
            chin = f", with the chin {pitch}° {_NODS[nod]}" if nod else ""
            shoot = f"a slow turn from the lens to {yaw}° {_SIDES[side]} and back{chin}, while talking"
        elif nod:
            shoot = f"a slow tilt of the head to {pitch}° {_NODS[nod]} and back, while talking"
        else:
            shoot = "a few seconds straight into the lens, at rest and then talking"
        yield "pose", pose_name(turns), f"nothing nearer than {pose_name(nearest[None]).lower()}", shoot, rows


def _ways(turns: np.ndarray) -> np.ndarray:
    """(N, 2) the sign of each yaw and pitch, or 0 where it is slight."""
    return (np.sign(turns) * (np.abs(turns) > _STRAIGHT)).astype(int)


def _span(degrees: np.ndarray) -> str:
    low, high = round(degrees.min()), round(degrees.max())
    return f"{high}°" if high - low < 3 else f"{low}° to {high}°"


def _up_to(value: float, step: int) -> int:
    return step * math.ceil(value / step)
