"""Each frame's confidence, and the reasons for doubting it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from faceswap3d.frames import format_frames
from faceswap3d.report.coverage import POSE_REACH, TRAITS, Coverage
from faceswap3d.report.evidence import Evidence
from faceswap3d.report.needs import pose_name, trait_name
from faceswap3d.store.fixes import FILE

# The limits, set on the shots of benchmarks/spoiled.py --tuning, and on the example shot.
_LANDMARK_SLIP_MM = 3.2
_SKIN_SLIP_MM = (2.2, 4.0)  # at these turns: few frames show what is usual in profile, and some may be bad
_SKIN_TURNS = (45.0, 75.0)
_COVERED = 0.12
_PRESENCE_LOST = 15.0
_MOUTH_MM = 8.0
_EYES = 0.55
_UNSURE = 0.3
_FACELESS = 3.0  # its severity
_MENTIONED = 0.85  # the severity from which a reason is given, though the frame passes

# For each kind of reason: what it is called, and what to do.
KINDS = {
    "faceless": ("No face found", "The plate passes through. Check that the double's face does not show"),
    "track": ("Track off the face", f"Add [[pose]] keys to the shot's {FILE}, or give the lens with --focal"),
    "covered": ("Face covered", "Check the edges of what is in front; --holdout takes your own roto"),
    "pose": ("Pose not in the footage", "Shoot it, prep it, and train again"),
    "expression": ("Expression not in the footage", "Shoot it, prep it, and train again"),
    "performance": (
        "Performance changed",
        "Train for longer, or keep the plate's own eyes or mouth with `edit --keep`",
    ),
}


@dataclass(frozen=True)
class Reason:
    kind: str
    text: str
    severity: float  # 1 at the limit


@dataclass(frozen=True)
class FrameCheck:
    frame: int
    confidence: float  # from 0 to 1; a heuristic, not a probability
    flagged: bool  # below one half
    reasons: list[Reason]  # the gravest first

    @classmethod
    def of(cls, frame: int, reasons: Sequence[Reason]) -> "FrameCheck":
        ranked = sorted(reasons, key=lambda reason: -reason.severity)
        gravest = max(ranked[0].severity, 0)
        return cls(frame, 1 / (1 + gravest**4), gravest > 1, [each for each in ranked if each.severity > _MENTIONED])


@dataclass(frozen=True)
class Problem:
    """The frames that one kind of reason flags."""

    kind: str
    name: str
    remedy: str
    frames: str
    count: int


def check_frames(
    numbers: Sequence[int], evidence: Sequence[Evidence], shot: Coverage, footage: Coverage
) -> list[FrameCheck]:
    """`evidence` and `shot` have a row for each of `numbers`."""
    rows = zip(numbers, evidence, shot.turns, footage.pose_gaps(shot), footage.trait_gaps(shot), strict=True)
    return [FrameCheck.of(number, [*_faults(seen), *_lacks(*gaps)]) for number, seen, *gaps in rows]


def faceless(number: int) -> FrameCheck:
    return FrameCheck.of(number, [Reason("faceless", "No face was found, so nothing is replaced", _FACELESS)])


def problems(checks: Sequence[FrameCheck]) -> list[Problem]:
    frames: dict[str, set[int]] = defaultdict(set)
    for check in checks:
        for reason in check.reasons:
            if reason.severity > 1:
                frames[reason.kind].add(check.frame)
    found = [Problem(kind, *KINDS[kind], format_frames(numbers), len(numbers)) for kind, numbers in frames.items()]
    return sorted(found, key=lambda problem: -problem.count)


def worst(checks: Sequence[FrameCheck], count: int) -> list[FrameCheck]:
    """The least confident frames, first one for each stretch with one fault, so that a long fault hides no other."""
    faults = [check.reasons[0].kind if check.flagged else "" for check in checks]
    stretches = np.cumsum([0, *(a != b for a, b in pairwise(faults))])
    ranked = sorted(range(len(checks)), key=lambda k: checks[k].confidence)
    leaders = {stretches[k]: k for k in reversed(ranked) if faults[k]}
    chosen = sorted(leaders.values(), key=lambda k: checks[k].confidence)[:count]
    spacing = len(checks) / (3 * count)
    for k in ranked:
        if len(chosen) < count and all(abs(k - other) > spacing for other in chosen):
            chosen.append(k)
    return sorted((checks[k] for k in chosen), key=lambda check: check.confidence)


def _faults(seen: Evidence) -> Iterator[Reason]:
    doubt = (1 + (seen.turn / 60) ** 4) * (1 + 8 * seen.covered)  # landmarks wander on a face that is turned or hidden
    skin_limit = float(np.interp(seen.turn, _SKIN_TURNS, _SKIN_SLIP_MM))
    slips = [(seen.landmark_slip, _LANDMARK_SLIP_MM * doubt), (seen.skin_slip, skin_limit)]
    severity, slip = max((slip / limit, slip) for slip, limit in slips)
    yield Reason("track", f"The track lies about {slip:.0f} mm off the face", severity)
    unsure = _UNSURE / max(seen.track_confidence, 0.1)
    yield Reason("track", f"The tracker is unsure (confidence {seen.track_confidence:.2f})", unsure)
    yield Reason("covered", f"{seen.covered:.0%} of the face is held out as covered", seen.covered / _COVERED)
    if severity > 1:  # the rest would only repeat it
        return
    yield Reason(
        "covered", f"{seen.strange:.0%} of the face looks covered, but is not held out", seen.strange / _COVERED
    )
    yield Reason("performance", "The new face hardly reads as a face", seen.presence_lost / _PRESENCE_LOST)
    mouth = f"The mouth is {abs(seen.mouth_change):.0f} mm {'more' if seen.mouth_change > 0 else 'less'} open"
    yield Reason("performance", f"{mouth} than in the plate", abs(seen.mouth_change) / (_MOUTH_MM * doubt))
    eyes = f"The eyes are {'more' if seen.eyes_change > 0 else 'less'} open than in the plate"
    yield Reason("performance", eyes, abs(seen.eyes_change) / (_EYES * doubt))


def _lacks(turn: np.ndarray, pose_gap: float, trait_gaps: np.ndarray) -> Iterator[Reason]:
    yield Reason("pose", f"{pose_name(turn[None])}: {pose_gap:.0f}° from any footage", float(pose_gap / POSE_REACH))
    for name, gap in zip(TRAITS, trait_gaps.tolist(), strict=True):
        if gap:
            yield Reason("expression", f"{trait_name(name, 1 if gap > 0 else -1)}, beyond the footage", abs(gap))
