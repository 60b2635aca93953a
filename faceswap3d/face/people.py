"""Joining runs of frames into people."""

from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter, itemgetter

import numpy as np

from faceswap3d.face.detection import centre_of, side_of
from faceswap3d.face.likeness import Portrait
from faceswap3d.face.runs import CLEAR_PRESENCE, Run
from faceswap3d.media.encoding import decode

_SHORT_GAP = 60  # frames for which a face may be hidden or turned away, and still be known by its place
_LOOSE_LIKENESS = 2.0
_STRICT_LIKENESS = 0.85  # on looks alone: asking for --face is better than swapping a lookalike


@dataclass(frozen=True)
class Person:
    indices: np.ndarray  # (M,) the frames in which they were seen
    points: np.ndarray  # (M, 478, 3)
    presence: np.ndarray  # (M,)
    thumbnail: np.ndarray  # scene-linear, of the clearest frame
    markings: np.ndarray
    shape: np.ndarray

    @property
    def portrait(self) -> Portrait:
        return Portrait(self.markings, self.shape)


@dataclass(eq=False)
class _Group:
    runs: list[Run]
    portrait: Portrait


def group_people(runs: list[Run], cuts: list[int]) -> list[Person]:
    """People in order of first appearance, and from left to right among those who appear together."""
    groups: list[_Group] = []
    ordered = sorted(runs, key=lambda run: (run.start, centre_of(run.sightings[0].square)[0]))
    for start, together in groupby(ordered, attrgetter("start")):
        entering, free = list(together), [group for group in groups if group.runs[-1].stop <= start]
        pairs = [(_cost(group, run, cuts), group, run) for run in entering for group in free]
        # The best likeness goes first, or a look-alike could take the place of someone who is there.
        for cost, group, run in sorted(pairs, key=itemgetter(0)):
            if cost < 1 and run in entering and group.runs[-1].stop <= start:
                entering.remove(run)
                group.runs.append(run)
                group.portrait += run.portrait
        groups += [_Group([run], run.portrait) for run in entering]
    return [_person(group) for group in groups if any(_convincing(run, runs) for run in group.runs)]


def _convincing(run: Run, runs: list[Run]) -> bool:
    """A face that looks into the lens is seen surely, and a pattern that only resembles one is not.

    A profile is never seen surely, so it counts unless it is the ear or the cheek of a longer run's head.
    """
    if run.clearest > CLEAR_PRESENCE:
        return True
    sideways = run.portrait.clarity < 0.05 * max(4, len(run.sightings))
    return sideways and not any(_on_head(run, other) for other in runs if len(other.sightings) > len(run.sightings))


def _on_head(run: Run, other: Run) -> bool:
    index = max(run.start, other.start)
    if index >= min(run.stop, other.stop):
        return False
    return _near(other.sightings[index - other.start].square, run.sightings[index - run.start].square)


def _near(square: np.ndarray, other: np.ndarray) -> bool:
    return bool(np.linalg.norm(centre_of(square) - centre_of(other)) < 0.7 * side_of(square))


def _person(group: _Group) -> Person:
    sightings = [sighting for run in group.runs for sighting in run.sightings]
    return Person(
        np.concatenate([np.arange(run.start, run.stop) for run in group.runs]),
        np.stack([sighting.landmarks for sighting in sightings]),
        np.array([sighting.presence for sighting in sightings], np.float32),
        decode(max(group.runs, key=lambda run: run.clearest).thumbnail),
        group.portrait.markings,
        group.portrait.shape,
    )


def _cost(group: _Group, run: Run, cuts: list[int]) -> float:
    """Below 1 if `run` is more of the same person."""
    last, portrait = group.runs[-1], group.portrait
    left, entered = last.sightings[-1].square, run.sightings[0].square
    same_place = (
        run.start - last.stop <= _SHORT_GAP
        and not any(last.stop <= cut <= run.start for cut in cuts)
        and _near(left, entered)
    )
    distance = portrait.distance(run.portrait)
    if not same_place:
        return distance / _STRICT_LIKENESS
    # A face seen only from the side, or only in part, cannot be judged by its looks.
    return distance / _LOOSE_LIKENESS if min(portrait.clarity, run.portrait.clarity) > 0.5 else 0.9
