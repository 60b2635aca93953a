"""`--layers`: delivering a shot as layers, which needs the faces on either side of each frame for their motion."""

from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing
from functools import lru_cache
from pathlib import Path

from faceswap3d.composite.multiband import Composite
from faceswap3d.composite.painter import Painter
from faceswap3d.frames import format_frames, select_frames
from faceswap3d.handoff.files import LayerFiles
from faceswap3d.handoff.output import LayerOutput
from faceswap3d.handoff.passes import Passes
from faceswap3d.handoff.sheets import FaceFrame
from faceswap3d.media import Footage, Frame
from faceswap3d.media.canvas import Canvas
from faceswap3d.render.repeatable import in_order
from faceswap3d.stages.deliver import Delivery, Job, OutputSettings, deliver
from faceswap3d.stages.sealing import is_intact, seal_plate
from faceswap3d.stages.workspace import Workspace
from faceswap3d.store.records import digest, load_manifest, save_record
from faceswap3d.store.take import Element, Take

_RECORD = "take/layers.safetensors"

# Given frames in ascending order, it gives what blends each on any thread.
Starter = Callable[[Frame], Callable[[Element], Composite]]


def plan_layers(
    workspace: Workspace, footage: Footage, settings: OutputSettings, protected: Iterable[Path] = ()
) -> LayerOutput:
    canvas, numbers = Canvas(footage), select_frames(settings.frames, footage.numbers)
    passes, names = Passes(canvas, Painter(workspace.renderer, workspace.device)), LayerFiles.at(footage, settings.path)
    inputs = [*protected, *workspace.project.footage_files()]
    return LayerOutput(canvas, passes, names, numbers, settings.codec, inputs)


def deliver_layers(
    workspace: Workspace,
    footage: Footage,
    output: LayerOutput,
    take: Take,
    start: Starter,
    recipe: str,
    render: Callable[[Frame], Element] | None,
) -> Delivery:
    """With `render`, neighbours outside the range are rendered too, so that chunks agree with a whole run."""
    folder, blank = workspace.project.shot(footage), take.blank
    around = _around(footage.numbers, set(output.numbers) - blank, blank)
    needed = sorted({number for three in around.values() for number in three if number is not None})
    lacking = [number for number in needed if (render or number not in around) and not take.has(folder, number)]
    absent, unrendered = ([], set(lacking)) if render else (lacking, set())
    if absent:
        workspace.progress.note(f"frames {format_frames(absent)} are not rendered: motion toward them is estimated")

    def rendered() -> Generator[tuple[int, Element], None, None]:
        assert render
        yield from in_order(lambda frame: (frame.number, render(frame)), footage.read(lacking))

    with closing(rendered()) as ahead:

        @lru_cache(3)
        def element(number: int | None) -> Element | None:
            if number is None or number in absent:
                return None
            return next(face for n, face in ahead if n == number) if number in unrendered else take.read(folder, number)

        def paint(frame: Frame) -> Job:
            blended, (before, own, after) = start(frame), map(element, around[frame.number])
            assert own
            return lambda: output.add(frame, FaceFrame(own, blended(own), before, after))

        output.take, output.plate_seal = take, (seal := seal_plate(workspace, footage, take, output.codec))
        output.plates = {number: file for number, file in output.plates.items() if not seal.made(file, [number])}
        redo = {*output.plates, *(number for number, file in output.maps.items() if not is_intact(file))}
        # A change to one frame changes its neighbours' motion.
        whole = digest(recipe, take.moved, sorted(blank), absent)
        delivery = deliver(workspace, footage, output, take, paint, whole, redo=redo)
    only, last = None if LayerFiles(output.path).pattern else output.numbers[0], last_layers(workspace, folder)
    # A look at one frame does not displace a sequence.
    if only is None or last is None or last.only is not None:
        save_record(folder / _RECORD, "layers", {"path": workspace.project.relative(output.path), "only": only}, {})
    return delivery


def last_layers(workspace: Workspace, shot: Path) -> LayerFiles | None:
    """Where the shot's layers were last written."""
    if not (shot / _RECORD).is_file():
        return None
    manifest = load_manifest(shot / _RECORD, "layers")
    return LayerFiles((workspace.project.root / manifest["path"]).resolve(), manifest["only"])


def _around(numbers: Sequence[int], wanted: set[int], blank: set[int]) -> dict[int, tuple[int | None, ...]]:
    """Each wanted frame between its neighbours, which are None where they have no face."""
    faces = [None, *(None if number in blank else number for number in numbers), None]
    return {number: tuple(faces[index : index + 3]) for index, number in enumerate(numbers) if number in wanted}
