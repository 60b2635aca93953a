"""How much of each shot shows a performer's face, by the ledger."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction

from faceswap3d.frames import FILM_RATE, format_frames
from faceswap3d.provenance.archive import Entry


@dataclass(frozen=True)
class ShotUse:
    name: str
    folder: str  # in the project's `shots`; it tells apart two plates of one name
    frames: int  # each counts once, however often it was written
    range: str
    rate: float
    rate_assumed: bool  # the plate states none
    seconds: float
    models: list[str]
    consents: list[str]  # as they stood when it was written
    last_written: str


def shots_of(entries: Iterable[Entry]) -> list[ShotUse]:
    by_shot: dict[str, list[Entry]] = defaultdict(list)
    for entry in entries:
        if entry.shot and entry.frames:
            by_shot[entry.shot].append(entry)
    return [_use(folder, by_shot[folder]) for folder in sorted(by_shot)]


def _use(folder: str, entries: list[Entry]) -> ShotUse:
    from fileseq import FrameSet

    numbers = {int(number) for text in {entry.frames for entry in entries} for number in FrameSet(text)}
    last = entries[-1]
    rate = Fraction(last.rate or FILM_RATE)
    return ShotUse(
        name=last.plate or folder,
        folder=folder,
        frames=len(numbers),
        range=format_frames(numbers),
        rate=round(float(rate), 3),
        rate_assumed=last.rate is None,
        seconds=round(float(len(numbers) / rate), 3),
        models=sorted({entry.model for entry in entries}),
        consents=sorted({entry.consent for entry in entries}),
        last_written=last.time,
    )
