"""A survey: every person in a clip, with their landmarks, and the choice among them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from faceswap3d.face.likeness import Portrait
from faceswap3d.face.networks import FaceNetworks
from faceswap3d.face.people import Person, group_people
from faceswap3d.face.posing import Landmarks
from faceswap3d.face.refine.pictures import Cut
from faceswap3d.face.runs import Run
from faceswap3d.face.spool import Spool
from faceswap3d.face.tracking import Tracker
from faceswap3d.geometry.landmarks import COUNT
from faceswap3d.geometry.template import rigidity, template
from faceswap3d.geometry.transforms import fit_similarity
from faceswap3d.media import Footage, Frame
from faceswap3d.render.repeatable import in_order
from faceswap3d.store.records import load_record, save_record

_JUMP = np.radians(25)
_MOST_KEPT = 2  # faces. With more, it is quicker to read the frames again for the one that is chosen


@dataclass(frozen=True)
class Survey:
    """People are numbered from 1, in the order of `people`."""

    numbers: np.ndarray
    cuts: np.ndarray
    people: list[Person]

    @classmethod
    def of(
        cls,
        networks: FaceNetworks,
        footage: Footage,
        numbers: Sequence[int],
        frames: Iterable[Frame],
        boxes: int,
        spool: Spool | None = None,
    ) -> "Survey":
        """`spool` gets the pictures that solving a track will want, which saves reading their frames again."""
        tracker = Tracker(networks, footage, boxes)

        def keep(seen: tuple[Frame, list[np.ndarray]]) -> None:
            frame, faces = seen
            if spool is not None and len(faces) <= _MOST_KEPT:
                for cut in (Cut.around(footage, frame.number, landmarks) for landmarks in faces):
                    spool[cut] = cut.grey(frame)

        for _ in in_order(keep, tracker.track(frames)):
            pass
        runs, cuts = tracker.result()
        steps = np.diff(numbers)
        skips = (np.flatnonzero(steps > steps.min(initial=2**62)) + 1).tolist()
        cuts = sorted({*cuts, *skips, *(index for run in runs for index in _jumps(run))})
        return cls(np.array(numbers, np.int64), np.array(cuts, np.int64), group_people(runs, cuts))

    @property
    def is_album(self) -> bool:
        """Whether these are separate photographs, which only their numbered names make a sequence."""
        return len(self.cuts) > len(self.numbers) / 2

    def landmarks(self, faces: Sequence[int]) -> Landmarks:
        points, presence = np.zeros((len(self.numbers), COUNT, 3), np.float32), np.zeros(len(self.numbers), np.float32)
        for person in (self.people[face - 1] for face in faces):
            points[person.indices], presence[person.indices] = person.points, person.presence
        return Landmarks(points, presence, self.cuts)

    def portrait(self, faces: Sequence[int]) -> Portrait:
        return sum((self.people[face - 1].portrait for face in faces), Portrait())

    def save(self, path: Path) -> None:
        arrays = {f"{k}.{name}": value for k, person in enumerate(self.people) for name, value in vars(person).items()}
        save_record(path, "survey", {"people": len(self.people)}, {"numbers": self.numbers, "cuts": self.cuts} | arrays)

    @classmethod
    def load(cls, path: Path) -> "Survey":
        manifest, arrays = load_record(path, "survey")
        people = [
            Person(**{name.partition(".")[2]: value for name, value in arrays.items() if name.startswith(f"{k}.")})
            for k in range(manifest["people"])
        ]
        return cls(arrays["numbers"], arrays["cuts"], people)


def _jumps(run: Run) -> list[int]:
    """The frames at which a head has turned further than one can in a frame."""
    points = np.stack([sighting.landmarks[::8] for sighting in run.sightings])
    forward = fit_similarity(template()[::8], points, rigidity()[::8])[1][:, 2]
    return (run.start + 1 + np.flatnonzero((forward[1:] * forward[:-1]).sum(1) < np.cos(_JUMP))).tolist()
