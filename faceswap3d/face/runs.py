"""One face over consecutive frames, and noticing when a cut puts someone else's in the same place."""

from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from faceswap3d.face.likeness import FRONTAL, Portrait
from faceswap3d.face.sighting import Sighting
from faceswap3d.geometry.transforms import scaling, transform

CLEAR_PRESENCE = 15.0
_GLANCE_SIZE = 128
_PORTRAIT_EVERY = 4
_LEAST_LEAP = 0.6  # a distance between portraits, of which 1 parts two people
_SUDDEN = 5.0  # times the steps on either side. Turns, shouts and things that pass change a face for several frames
_NEIGHBOURS = 5


class Glance(NamedTuple):
    """A face in one frame."""

    portrait: Portrait
    crop: np.ndarray  # encoded

    @classmethod
    def of(cls, sighting: Sighting) -> "Glance":
        assert sighting.shown is not None
        crop = cv2.resize(sighting.shown.crop, (_GLANCE_SIZE, _GLANCE_SIZE))
        in_crop = transform(scaling(_GLANCE_SIZE) @ np.linalg.inv(sighting.shown.square), sighting.landmarks[:, :2])
        return cls(Portrait.of_view(crop, in_crop, sighting.landmarks), crop)


class Run:
    """Starts at index `start` of the clip. `parted_from` is the run from which a leap in its looks set it apart."""

    def __init__(self, start: int, sighting: Sighting, glance: Glance, parted_from: "Run | None" = None) -> None:
        self.start, self.sightings, self.parted_from = start, [replace(sighting, shown=None)], parted_from
        self.portrait = self._latest = glance.portrait
        self.thumbnail, self.clearest = glance.crop, sighting.presence  # of the clearest frame
        self.steps: list[float] = []  # how far its looks moved into each frame

    @property
    def stop(self) -> int:
        return self.start + len(self.sightings)

    def prepend(self, sighting: Sighting) -> None:
        self.start -= 1
        self.sightings.insert(0, replace(sighting, shown=None))

    def continued(self, sighting: Sighting, glance: Glance) -> "Run":
        """This run with the next frame, or a new one from there if that may be someone else."""
        step = self._latest.distance(glance.portrait)
        clear = min(sighting.presence, self.sightings[-1].presence) > CLEAR_PRESENCE
        frontal = min(self._latest.clarity, glance.portrait.clarity) > FRONTAL
        if clear and frontal and _is_leap(step, self.steps[-_NEIGHBOURS:]):
            run = Run(self.stop, sighting, glance, self)
        else:
            run, self._latest = self, glance.portrait
            self.sightings.append(replace(sighting, shown=None))
            if len(self.sightings) % _PORTRAIT_EVERY == 0:
                self._add(glance.portrait, glance.crop, sighting.presence)
        run.steps.append(step)
        return run

    def absorb(self, later: "Run") -> None:
        self.sightings += later.sightings
        self._add(later.portrait, later.thumbnail, later.clearest)

    def _add(self, portrait: Portrait, thumbnail: np.ndarray, presence: float) -> None:
        self.portrait += portrait
        if presence > self.clearest:
            self.thumbnail, self.clearest = thumbnail, presence


def rejoin(runs: list[Run]) -> tuple[list[Run], list[int]]:
    """Undo each parting after which the looks went on changing. The others are cuts, whose indices are given too."""
    wholes: dict[Run, Run] = {}
    cuts = []
    for run in runs:
        wholes[run] = run
        if run.parted_from:
            earlier = wholes[run.parted_from]
            if _is_leap(run.steps[0], run.steps[1 : 1 + _NEIGHBOURS]):
                cuts.append(run.start)
            else:
                earlier.absorb(run)
                wholes[run] = earlier
    return [run for run in runs if wholes[run] is run], cuts


def _is_leap(step: float, neighbours: list[float]) -> bool:
    return len(neighbours) > 1 and step > max(_LEAST_LEAP, _SUDDEN * sum(neighbours) / len(neighbours))
