"""A shot as it was last swapped, read back from its take. Nothing is tracked, rendered or written."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np

from faceswap3d.composite.multiband import Composite
from faceswap3d.errors import UsageError
from faceswap3d.face.crops import in_frame
from faceswap3d.frames import format_frames, select_frames
from faceswap3d.media import Footage, Frame
from faceswap3d.metrics.faces import read_faces
from faceswap3d.metrics.measures import Pair
from faceswap3d.occlusion.appearance import Appearance
from faceswap3d.occlusion.matte import Occluders
from faceswap3d.occlusion.wrapping import SIZE
from faceswap3d.render.repeatable import in_order
from faceswap3d.report.evidence import Evidence, Witness
from faceswap3d.report.pictures import view_of
from faceswap3d.stages.blend import last_starter
from faceswap3d.stages.measure import crop_of
from faceswap3d.stages.takes import current_take
from faceswap3d.stages.workspace import Workspace
from faceswap3d.store.fixes import Fixes
from faceswap3d.store.records import opens
from faceswap3d.store.take import Element
from faceswap3d.store.track import Track

T = TypeVar("T")
_Blended = Callable[[Element], Composite]


@dataclass(frozen=True)
class _Swapped:
    pair: Pair
    element: Element
    composite: Composite


class SwappedShot:
    """`numbers` are those of `frames` that are rendered or pass through, and `rendered` those that have a new face."""

    def __init__(self, workspace: Workspace, footage: Footage, frames: str | None = None) -> None:
        self._workspace, self.footage, self.folder = workspace, footage, workspace.project.shot(footage)
        self.take = take = current_take(self.folder, footage)
        wanted, passed = select_frames(frames, footage.numbers), take.blank
        self.rendered = [number for number in wanted if number not in passed and take.has(self.folder, number)]
        if not self.rendered:
            raise UsageError(
                f"frames {format_frames(wanted)} of {footage.path} have no face rendered with its present edits "
                "and fixes: run `faceswap3d swap`"
            )
        self.numbers = sorted({*self.rendered, *passed.intersection(wanted)})
        self.unrendered = sorted(set(wanted).difference(self.numbers))
        self.track_path, track = self._drawn_track()
        self.track = Fixes.load(self.folder, footage).applied_to(track)
        self._networks = workspace.networks  # here, or each thread would fetch and load its own

    @property
    def swapped_at(self) -> float:
        """When a face was last rendered, in seconds since the epoch."""
        return max(path.stat().st_mtime for path in self.folder.glob("take/face.*"))

    def evidence(self, source_neutral: np.ndarray) -> Iterator[Evidence]:
        """For each rendered frame."""
        track, workspace = self.track, self._workspace
        appearance = Appearance.load(self.track_path.with_name(self.track_path.name.replace("track", "appearance")))
        witness = Witness(track, Occluders(track, appearance, workspace.matte_network), source_neutral)

        def witnessed(frame: Frame, blended: _Blended) -> Evidence:
            index, swapped = track.index(frame.number), self._swap(frame, blended)
            inside = in_frame(self.footage, track.crop_from_plate[index], SIZE)
            return witness.evidence(index, swapped.pair, swapped.element, swapped.composite.occlusion, inside)

        found = self._each(witnessed, self.rendered)
        yield from workspace.progress.each(f"check {self.footage.name}", found, len(self.rendered))

    def pairs(self, numbers: Sequence[int]) -> list[Pair]:
        return [swapped.pair for swapped in self._each(self._swap, numbers)]

    def views(self, numbers: Sequence[int]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The face before and after, to look at. A frame without one shows where it was last."""
        found, rendered = np.flatnonzero(self.track.found), set(self.rendered)

        def both(frame: Frame, blended: _Blended) -> tuple[np.ndarray, np.ndarray]:
            square = self.track.crop_from_plate[found[np.abs(found - self.track.index(frame.number)).argmin()]]
            before = view_of(frame, self.footage, square)
            if frame.number in rendered:
                self._paint(frame, blended)
            return before, view_of(frame, self.footage, square)

        return self._each(both, numbers)

    def _each(self, work: Callable[[Frame, _Blended], T], numbers: Sequence[int]) -> Iterator[T]:
        start = last_starter(self._workspace, self.footage, self.take, numbers)
        return in_order(lambda job: work(*job), ((frame, start(frame)) for frame in self.footage.read(numbers)))

    def _swap(self, frame: Frame, blended: _Blended) -> _Swapped:
        square = self.track.crop_from_plate[self.track.index(frame.number)]
        before = crop_of(frame, self.footage, square)
        element, result = self._paint(frame, blended)
        plate, swap = read_faces(self._networks, [before, crop_of(frame, self.footage, square)])
        return _Swapped(Pair(plate, swap, self.track.neutral), element, result)

    def _paint(self, frame: Frame, blended: _Blended) -> tuple[Element, Composite]:
        element = self.take.read(self.folder, frame.number)
        result = blended(element)
        frame.replace(element.box, result.picture, result.changed, result.plate)
        return element, result

    def _drawn_track(self) -> tuple[Path, Track]:
        """A shot has a track for each model and lens that it was swapped with. An element's crop tells them apart."""
        number = self.rendered[0]
        square = self.take.read(self.folder, number).crop_from_plate
        for path in sorted(self.folder.glob("track-*.safetensors")):
            if opens(Track.load, path):
                track = Track.load(path)
                if np.array_equal(track.crop_from_plate[track.index(number)], square):
                    return path, track
        raise UsageError(f"the track that {self.footage.path} was swapped with is gone: run `faceswap3d swap` again")
