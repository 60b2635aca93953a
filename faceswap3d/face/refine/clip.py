"""Refining a whole clip: grow outward from the frames that landmarks are sure of, adjust, then fit every frame."""

from collections.abc import Iterator
from functools import partial
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from faceswap3d.face.posing import Landmarks, stretches
from faceswap3d.face.refine.bundle import adjust, choose_keys
from faceswap3d.face.refine.charts import Chart, Head, Unwrapper
from faceswap3d.face.refine.follow import LEAST_AGREEMENT, Follower, degrees_apart
from faceswap3d.face.refine.pictures import Pictures
from faceswap3d.face.refine.priors import PosePrior, change_between, nudged
from faceswap3d.face.refine.typical import Typical
from faceswap3d.render.repeatable import in_order

_SURE_DEGREES = 30.0
_KEY_REFERENCES = 2
_PART_FRAMES = 24


class Refinement:
    """Updates `head` in place. `found` says in which frames its pose holds."""

    def __init__(self, head: Head, landmarks: Landmarks, pictures: Pictures, free_focal: bool) -> None:
        self._head, self._landmarks, self._pictures = head, landmarks, pictures
        self._prior, self._unwrapper = PosePrior(head.poses, landmarks.seen), Unwrapper(head, pictures)
        self._follower = Follower(head, self._prior, self._unwrapper)
        self.found = self._prior.turn < max(_SURE_DEGREES, self._prior.turn.min() + 5)
        self.agreement = np.zeros(len(self.found), np.float32)
        for _ in in_order(self._fill, stretches(~self.found, landmarks.cuts)):
            pass
        still = -np.abs(head.expression[:, ::8, 1]).mean(1)
        frames, merit = np.flatnonzero(self.found), landmarks.presence.clip(0, 20) / 4 + still
        self._keys = choose_keys(head, frames, merit, Typical(head, self._unwrapper, frames))
        self._before = head.poses.copy()
        focal = head.lens[0, 0]
        self.heights = adjust(head, self._prior, self._unwrapper, self._keys, free_focal)
        self._before[:, 2, 3] *= head.lens[0, 0] / focal

    def _fill(self, gap: slice) -> None:
        """Fill a stretch between sure frames from both ends. Where flow fails, landmarks give a new start."""
        found, cuts = self.found, self._landmarks.cuts
        before, after = gap.start > 0 and gap.start not in cuts, gap.stop < len(found) and gap.stop not in cuts
        if before:
            self._extend(gap.start - 1, (gap.start + gap.stop) // 2 if after else gap.stop, 1)
        if after:
            self._extend(gap.stop, gap.start - 1, -1)
        for index in range(gap.start, gap.stop):
            if not found[index] and self._landmarks.presence[index] > 0:
                found[index] = True
                self._extend(index, gap.start - 1, -1)
            if found[index]:
                self._extend(index, gap.stop, 1)

    def _extend(self, start: int, stop: int, step: int) -> None:
        def is_open(index: int) -> bool:
            return not self.found[index] and index in self._pictures

        indices = range(start + step, stop, step)
        if indices and is_open(indices[0]):
            self.found[self._follower.grow(start, takewhile(is_open, indices))] = True

    def fit_frames(self) -> Iterator[int]:
        """Fit each frame to the nearest key frames and to the frame before, yielding its index."""
        # Each key is a reference as it stands now, whichever part is fitted first.
        keys = _Keys(self._keys, self._head.poses[self._keys], list(in_order(self._unwrapper.chart, self._keys)))
        for part in in_order(partial(self._fit_part, keys), self._parts()):
            yield from part

    def _parts(self) -> Iterator[range]:
        """Stretches that are fitted apart. They are cut only where the landmarks are sure."""
        for stretch in stretches(self.found, self._landmarks.cuts):
            start = stretch.start
            for index in range(stretch.start, stretch.stop):
                if index - start >= _PART_FRAMES and self._prior.turn[index] < _SURE_DEGREES:
                    yield range(start, index)
                    start = index
            yield range(start, stretch.stop)

    def _fit_part(self, keys: "_Keys", part: range) -> range:
        poses, before = self._head.poses, self._before
        like = int(degrees_apart(before[keys.indices], before[part.start]).argmin())
        correction = change_between(before[keys.indices[like]], keys.poses[like])
        previous: list[Chart] = []
        for index in part:
            # Start with the correction that the frame before needed, or else the nearest key frame.
            if index not in keys.indices:
                poses[index] = nudged(poses[index], correction)
            nearest = np.argsort(degrees_apart(keys.poses, poses[index]))[:_KEY_REFERENCES]
            chart, agreement = self._follower.fit(index, [keys.charts[k] for k in nearest] + previous)
            self.agreement[index] = max(agreement[: len(nearest)])
            if max(agreement) < LEAST_AGREEMENT and self._landmarks.presence[index] > 0:
                poses[index] = before[index]
            previous, correction = [chart], change_between(before[index], poses[index])
        return part


class _Keys(NamedTuple):
    indices: list[int]
    poses: np.ndarray
    charts: list[Chart]
