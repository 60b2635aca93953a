"""Following every face through a clip, in one pass over its frames."""

from collections import deque
from collections.abc import Iterable, Iterator

import cv2
import numpy as np

from faceswap3d.face.detection import detect_faces, overlap, quick_views, thorough_views
from faceswap3d.face.networks import FaceNetworks
from faceswap3d.face.runs import Glance, Run, rejoin
from faceswap3d.face.sighting import Spotter
from faceswap3d.face.window import window_box
from faceswap3d.media import Footage, Frame
from faceswap3d.render.repeatable import in_order

_QUICK_SEARCH_EVERY = 6
_THOROUGH_SEARCH_EVERY = 48
_EAGER_FRAMES = 24  # after the last face is lost, search every frame for this long
_CUT_CHANGE = 0.35
_BLOCKS = 48  # across the frame's short side; each is smaller than the least face that a search finds
_NEW_BLOCK = 0.025  # a change, as a share of the block's brightness and the view's together


class Tracker:
    """Follows each face from frame to frame, and searches for new ones now and then."""

    def __init__(self, networks: FaceNetworks, footage: Footage, boxes: int) -> None:
        self._networks, self._footage = networks, footage
        self._spotter = Spotter(networks, footage, boxes)
        self._runs: list[Run] = []
        self._cuts: list[int] = []
        self._step = max(1, min(footage.width, footage.height) // _BLOCKS)
        self._searched: dict[int, np.ndarray] = {}  # the blocks of each thorough view, when it was last searched

    def result(self) -> tuple[list[Run], list[int]]:
        """Every run, and the indices of the frames that follow a cut."""
        runs, match_cuts = rejoin(self._runs)
        return runs, sorted({*self._cuts, *match_cuts})

    def track(self, frames: Iterable[Frame]) -> Iterator[tuple[Frame, list[np.ndarray]]]:
        """Each frame, with the landmarks of the faces so far found in it."""
        live: list[Run] = []
        recent: deque[Frame] = deque(maxlen=_QUICK_SEARCH_EVERY)
        before, shot_start, last_seen = None, 0, 0
        for index, (frame, blocks) in enumerate(in_order(lambda frame: (frame, self._blocks(frame)), frames)):
            layout = _layout(blocks)
            if before is not None and np.abs(layout - before).mean() > _CUT_CHANGE:
                self._cuts.append(index)
                live, shot_start = [], index
                recent.clear()
                self._searched.clear()
            before, followed = layout, len(live)
            live = self._advance(live, frame)
            age, lost_for = index - shot_start, index - last_seen
            if len(live) < followed:
                self._searched.clear()
            if not live and (lost_for < 2 or age == 0 or lost_for % 24 == 0):
                views = self._changed(thorough_views(self._footage, turned=True), blocks)
            elif age % _THOROUGH_SEARCH_EVERY == 0:
                views = self._changed(thorough_views(self._footage, turned=False), blocks)
            elif age % _QUICK_SEARCH_EVERY == 0 or len(live) < followed or (not live and lost_for < _EAGER_FRAMES):
                views = quick_views(self._footage)
            else:
                views = []
            for square in detect_faces(self._networks, frame, self._footage, views) if views else []:
                if run := self._start(frame, index, square, live):
                    self._extend_back(run, recent)
                    self._runs.append(run)
                    live.append(run)
            last_seen = index if live else last_seen
            recent.append(frame)
            yield frame, [run.sightings[-1].landmarks for run in live]

    def _blocks(self, frame: Frame) -> np.ndarray:
        return frame.linear(step=self._step).clip(0, 16)

    def _changed(self, views: list[np.ndarray], blocks: np.ndarray) -> list[np.ndarray]:
        """A view in which nothing has moved since it was searched holds no new face."""
        plate_from_display, changed = np.linalg.inv(self._footage.display_from_stored), []
        for k, view in enumerate(views):
            x0, y0, x1, y1 = np.array(window_box(self._footage, plate_from_display @ view)) // self._step
            now, then = np.sqrt(blocks[y0 : y1 + 1, x0 : x1 + 1]), self._searched.get(k)
            if then is None or (np.abs(now - then) > _NEW_BLOCK * (then + then.mean())).any():
                self._searched[k] = now
                changed.append(view)
        return changed

    def _advance(self, live: list[Run], frame: Frame) -> list[Run]:
        alive: list[Run] = []
        for before in live:
            sighting = self._spotter.follow(frame, before.sightings[-1])
            if sighting and not any(overlap(sighting.square, other.sightings[-1].square) for other in alive):
                alive.append(before.continued(sighting, Glance.of(sighting)))
                if alive[-1] is not before:
                    self._runs.append(alive[-1])
        return alive

    def _start(self, frame: Frame, index: int, square: np.ndarray, live: list[Run]) -> Run | None:
        taken = [run.sightings[-1].square for run in live]
        if any(overlap(square, other) for other in taken):
            return None
        sighting = self._spotter.discover(frame, square)
        if sighting is None or any(overlap(sighting.square, other) for other in taken):
            return None
        return Run(index, sighting, Glance.of(sighting))

    def _extend_back(self, run: Run, recent: deque[Frame]) -> None:
        """A search comes a few frames after a face does, so follow it back through those."""
        for frame in reversed(recent):
            index = run.start - 1
            taken = [
                other.sightings[index - other.start].square for other in self._runs if other.start <= index < other.stop
            ]
            sighting = self._spotter.follow(frame, run.sightings[0])
            if sighting is None or any(overlap(sighting.square, square) for square in taken):
                return
            run.prepend(sighting)


def _layout(blocks: np.ndarray) -> np.ndarray:
    """A thumbnail that cuts change, and that a change of exposure does not."""
    small = np.sqrt(cv2.resize(blocks, (16, 12), interpolation=cv2.INTER_AREA))
    return (small - small.mean()) / (small.std() + 0.1 * small.mean() + 1e-4)
