"""`blend`: composite a shot's rendered faces into its plate, without the model."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from functools import partial
from pathlib import Path
from typing import Any

from faceswap3d.composite.edge import drawn_in
from faceswap3d.composite.multiband import Composite, composite
from faceswap3d.composite.optics import Optics
from faceswap3d.errors import UsageError
from faceswap3d.frames import format_frames
from faceswap3d.handoff.output import LayerOutput
from faceswap3d.media import Footage, Frame, open_footage
from faceswap3d.media.names import image_format
from faceswap3d.media.unrounded import replace_unrounded
from faceswap3d.stages.deliver import Delivery, Job, OutputSettings, deliver, plan_output
from faceswap3d.stages.layers import Starter, deliver_layers, plan_layers
from faceswap3d.stages.look import Look
from faceswap3d.stages.matching import optics_of
from faceswap3d.stages.mattes import matching_mattes, read_mattes
from faceswap3d.stages.takes import current_take
from faceswap3d.stages.workspace import Workspace
from faceswap3d.store.records import digest
from faceswap3d.store.take import Element, Take


@dataclass(frozen=True)
class BlendSettings:
    """What it leaves open of the Look is the default in `swap`, and the shot's last in `edit` and `blend`."""

    output: OutputSettings = field(default_factory=OutputSettings)
    colorspace: str | None = None
    bands: int | None = None
    match: float | None = None
    holdout: Path | None = None
    erode: float | None = None
    feather: float | None = None
    layers: bool = False  # write multi-layer EXRs, in place of the comp
    grain: float | None = None
    defocus: float | None = None
    motion_blur: float | None = None
    reset: bool = False  # start from the defaults, as `swap` does

    def __post_init__(self) -> None:
        Look(**self.given)

    @property
    def given(self) -> dict[str, Any]:
        return {each.name: value for each in fields(Look) if (value := getattr(self, each.name)) is not None}

    def carried_on(self, workspace: Workspace, footage: Footage) -> "BlendSettings":
        """With the shot's last look where this leaves it open."""
        last = Look() if self.reset else Look.last(workspace.project, workspace.project.shot(footage))
        if kept := [flag for name, flag in last.flags.items() if name not in self.given]:
            workspace.progress.note(f"blending as last time, with {' '.join(kept)}; --reset-blend drops that")
        return replace(self, **asdict(last) | self.given)


def blend(workspace: Workspace, shot: Path | str, settings: BlendSettings | None = None) -> Delivery:
    settings = settings or BlendSettings()
    return blend_footage(workspace, open_footage(shot, settings.colorspace), settings)


def blend_footage(workspace: Workspace, footage: Footage, settings: BlendSettings) -> Delivery:
    folder = workspace.project.shot(footage)
    take, comp = current_take(folder, footage), Comp(workspace, footage, settings.carried_on(workspace, footage))
    wanted = sorted(set(comp.output.numbers) - take.blank)
    if missing := [number for number in wanted if not take.has(folder, number)]:
        raise UsageError(
            f"frames {format_frames(missing)} of {footage.path} are not rendered with its present edits and fixes: "
            "run `faceswap3d swap` or `faceswap3d edit`"
        )
    return comp.run(take)


def last_starter(workspace: Workspace, footage: Footage, take: Take, numbers: Sequence[int]) -> Starter:
    """The shot's composite as it was last delivered, for these frames in ascending order. It writes nothing."""
    shot = workspace.project.shot(footage)
    look = Look.last(workspace.project, shot)
    roto = matching_mattes(look.holdout, footage) if look.holdout else None
    return _starter(footage, look, optics_of(shot, take, footage), roto, numbers)


class Comp:
    """A composite whose mattes and output are checked at once, before any frame is tracked or rendered."""

    def __init__(
        self, workspace: Workspace, footage: Footage, settings: BlendSettings, protected: Iterable[Path] = ()
    ) -> None:
        self._workspace, self._footage, self._settings = workspace, footage, settings
        self._look = Look(**settings.given)
        self._roto = matching_mattes(settings.holdout, footage) if settings.holdout else None
        inputs = [*protected, *(self._roto.files if self._roto else ())]
        self.output = (plan_layers if settings.layers else plan_output)(workspace, footage, settings.output, inputs)

    def run(self, take: Take, render: Callable[[Frame], Element] | None = None) -> Delivery:
        """Without `render`, every face comes from the take."""
        workspace, footage, folder = self._workspace, self._footage, self._workspace.project.shot(self._footage)
        becomes_exr = image_format(self.output.path) == "openexr" != image_format(footage.files[0])
        optics = optics_of(folder, take, footage)
        workspace.progress.note(f"the plate has {optics}")
        start = _starter(footage, self._look, optics, self._roto, self.output.numbers)

        def paint(frame: Frame, blended: Callable[[Element], Composite]) -> None:
            element = render(frame) if render else take.read(folder, frame.number)
            result = blended(element)
            if becomes_exr:
                replace_unrounded(frame, element.box, result.picture, result.changed)
            else:
                frame.replace(element.box, result.picture, result.changed, result.plate)

        def job(frame: Frame) -> Job:
            return partial(paint, frame, start(frame))

        if isinstance(self.output, LayerOutput):
            delivery = deliver_layers(workspace, footage, self.output, take, start, self._recipe(), render)
        else:
            delivery = deliver(workspace, footage, self.output, take, job, self._recipe(), render)
        self._look.save(workspace.project, folder)
        return delivery

    def _recipe(self) -> str:
        """A digest of the settings that decide the pixels, which is the same for every chunk."""
        settings, roto = self._settings, self._roto and self._workspace.project.contents(self._roto.files)
        look = replace(self._look, holdout=None).flags
        return digest(look, roto, settings.colorspace, settings.layers, settings.output.codec)


def _starter(footage: Footage, look: Look, optics: Optics, roto: Footage | None, numbers: Sequence[int]) -> Starter:
    rotos = roto and zip(numbers, read_mattes(roto, footage, numbers), strict=False)

    def start(frame: Frame) -> Callable[[Element], Composite]:
        matte = next(matte for number, matte in rotos if number == frame.number) if rotos else None
        return partial(blended, frame, matte)

    def blended(frame: Frame, matte: Frame | None, element: Element) -> Composite:
        plate, holdout = frame.linear(element.box), matte.matte(element.box) if matte else 0.0
        blur = optics.blur(frame.number, element, look.defocus, look.motion_blur)
        result = composite(plate, drawn_in(element, look.erode, look.feather), look.bands, look.match, holdout, blur)
        optics.regrain(frame.number, element, result, look.grain)
        return result

    return start
