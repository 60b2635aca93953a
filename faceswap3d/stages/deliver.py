"""Writing a plate back out, frame by frame, with whatever a stage paints into it."""

import os
from collections.abc import Callable, Container, Iterable, Sequence
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import dataclass
from functools import partial
from itertools import zip_longest
from pathlib import Path

from faceswap3d.files import PARTIALS, remove_abandoned
from faceswap3d.frames import format_frames, select_frames
from faceswap3d.media import Footage, Frame, Output, default_output, open_output
from faceswap3d.media.names import image_format
from faceswap3d.render.repeatable import in_order
from faceswap3d.stages.sealing import seal_shot
from faceswap3d.stages.workspace import Workspace
from faceswap3d.store.fixes import FILE
from faceswap3d.store.records import digest
from faceswap3d.store.take import Take

_RANGE_CHARACTERS = 24

Job = Callable[[], object]


@dataclass(frozen=True)
class OutputSettings:
    path: Path | None = None  # beside the plate, with `_swap` added, unless given
    frames: str | None = None
    codec: str | None = None
    chunk: bool = False  # one of many runs: a movie's faces are rendered, and the movie is left to a later run


@dataclass(frozen=True)
class Delivery:
    path: Path  # for a chunk of a movie, the shot's folder in the project
    frames: Sequence[int]
    faceless: list[int]  # those of `frames` that passed through unchanged


class Postponed(Output):
    """A chunk's share of a movie, which only one run can write."""

    def __init__(self, movie: Output) -> None:
        self.path, self.files, self.numbers, self.colorspace = movie.path, [], movie.numbers, movie.colorspace

    def _opened(self) -> AbstractContextManager[Callable[[Frame], None]]:
        return nullcontext(lambda frame: None)


def plan_output(
    workspace: Workspace, footage: Footage, settings: OutputSettings, protected: Iterable[Path] = ()
) -> Output:
    """An output that is known to hold the frames asked for, and to overwrite no input."""
    numbers = select_frames(settings.frames, footage.numbers)
    inputs = [*protected, *workspace.project.footage_files()]
    output = open_output(footage, _destination(footage, settings.path, numbers), numbers, settings.codec, inputs)
    return Postponed(output) if settings.chunk and not image_format(output.path) else output


def deliver(
    workspace: Workspace,
    footage: Footage,
    output: Output,
    take: Take,
    paint: Callable[[Frame], Job],
    recipe: str,
    render: Callable[[Frame], object] | None = None,
    redo: Container[int] = (),
) -> Delivery:
    """`paint` is given each frame that has a face, in order, and its job changes that frame in place, on any thread.
    `render` is the part of that job that the take keeps.

    `recipe` changes with whatever else, beyond the take and the plate, changes the pictures. Files that an earlier
    run finished are kept, but for the frames in `redo`.
    """
    numbers, shot, note = output.numbers, workspace.project.shot(footage), workspace.progress.note
    note(
        f"{footage.path}: source {take.source}, model {take.model}, face {take.face}, "
        f"colour space {footage.colorspace}, frames {format_frames(numbers)}"
    )
    skipped = set(take.skipped).intersection(numbers)
    faceless = set(take.faceless).intersection(numbers) - skipped
    painted = set(numbers) - skipped - faceless
    postponed = isinstance(output, Postponed)
    output.seal = seal = seal_shot(workspace, footage, take, recipe)
    held = [[number] for number in numbers] if postponed or image_format(output.path) else [list(numbers)]
    finished = {
        number
        for file, frames in zip_longest(output.files, held)
        if (postponed or seal.made(file, frames)) and all(take.has(shot, n) for n in frames if n in painted)
        for number in frames
        if number not in redo
    }
    if finished:
        note(f"frames {format_frames(finished)} are already done")
    remove_abandoned(output.path.parent.glob(PARTIALS))
    if wanted := [number for number in numbers if number not in finished]:
        start = (lambda frame: partial(render, frame)) if postponed and render else paint
        jobs = ((frame, start(frame) if frame.number in painted else None) for frame in footage.read(wanted))
        with output, closing(in_order(_done, jobs)) as done:
            for frame in workspace.progress.each(f"swap {footage.name}", done, len(wanted)):
                output.write(frame)
    for reason, frames in {"no face to swap in": faceless, f"{FILE} skips": skipped}.items():
        if frames:
            note(f"{reason} frames {format_frames(frames)}: passed through unchanged")
    return Delivery(shot if postponed else output.path, numbers, sorted(faceless))


def _done(work: tuple[Frame, Job | None]) -> Frame:
    frame, job = work
    if job:
        job()
    return frame


def _destination(footage: Footage, path: Path | None, numbers: Sequence[int]) -> Path:
    """Part of a movie is named by its frames, so that it neither replaces the whole nor passes for it."""
    default = default_output(footage)
    if image_format(default) or len(numbers) == len(footage.numbers):
        return path or default
    frames = format_frames(numbers)
    if len(frames) > _RANGE_CHARACTERS:
        frames = f"{numbers[0]}-{numbers[-1]}-{digest(frames)[:6]}"
    part = default.with_stem(f"{default.stem}.{frames}")
    return part if path is None else path / part.name if os.path.isdir(path) or not path.suffix else path  # noqa: PTH112
