"""`swap`: track a shot if need be, render the source's face for each frame, and blend it in."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from faceswap3d.edits.changes import Changes
from faceswap3d.edits.hooks import require_hooks
from faceswap3d.edits.intake import Intake
from faceswap3d.edits.ledger import Ledger
from faceswap3d.errors import UsageError
from faceswap3d.frames import format_frames
from faceswap3d.media import Footage, find_footage, open_footage
from faceswap3d.stages.blend import BlendSettings, Comp
from faceswap3d.stages.casting import Casting
from faceswap3d.stages.choosing import choose_model, require_edits, require_mesh
from faceswap3d.stages.consent import require_consent
from faceswap3d.stages.crop_rendering import CropRendering
from faceswap3d.stages.deliver import Delivery
from faceswap3d.stages.matching import solve_optics
from faceswap3d.stages.mesh_rendering import MeshRendering
from faceswap3d.stages.methods import CropModel, load_model, method_named
from faceswap3d.stages.performers import prep_performer, prep_target
from faceswap3d.stages.rendering import Rendering
from faceswap3d.stages.shots import Shot, prep_shot
from faceswap3d.stages.takes import note_other_edits
from faceswap3d.stages.tracking import PrepSettings
from faceswap3d.stages.train import TrainSettings, train
from faceswap3d.stages.workspace import Workspace
from faceswap3d.store.fixes import FILE
from faceswap3d.store.model import Model, find_model, list_models
from faceswap3d.store.performer import Performer
from faceswap3d.store.project import safe_name
from faceswap3d.store.records import digest

FIRST_LOOK_MINUTES = 2.0


@dataclass(frozen=True)
class SwapSettings:
    casting: Casting = field(default_factory=Casting)  # its source may also be footage of the actor
    blend: BlendSettings = field(default_factory=BlendSettings)
    changes: Changes = field(default_factory=Changes)
    # These apply when the source is footage.
    consent: str | None = None
    source_colorspace: str | None = None
    training: TrainSettings = field(default_factory=TrainSettings)  # for FIRST_LOOK_MINUTES, unless it gives a length

    def __post_init__(self) -> None:
        if self.blend.output.chunk:
            self.changes.require_repeatable()


def swap(workspace: Workspace, path: Path | str, settings: SwapSettings | None = None) -> Delivery:
    settings = settings or SwapSettings()
    casting, colorspace = settings.casting, settings.blend.colorspace
    footage = open_footage(path, colorspace)
    intake, protected = Intake(settings.changes, footage), settings.changes.files
    if casting.source and _is_footage(workspace, casting.source, settings.consent):
        clips = find_footage(casting.source, settings.source_colorspace)
        if not (settings.consent or "").strip():
            raise UsageError(f"--source {casting.source} is footage, which needs the actor's --consent REF")
        require_consent(workspace, settings.consent)
        if ready := _ready_model(workspace, casting):
            _require_edits(workspace, ready, footage, intake)
        comp = Comp(workspace, footage, settings.blend, [*protected, *(f for clip in clips for f in clip.files)])
        shot = prep_shot(workspace, path, PrepSettings(casting.faces, colorspace, focal=casting.focal))
        name = _name(Path(casting.source).name if len(clips) > 1 else clips[0].name, [c.fingerprint for c in clips])
        reading = PrepSettings(colorspace=settings.source_colorspace)
        prep_performer(workspace, [casting.source], name, settings.consent, reading)
        model = ready or _first_look(workspace, shot, name, settings)
        casting = replace(casting, source=name, model=model.folder.name, faces=tuple(shot.faces))
    else:
        ready = choose_model(workspace, casting)[0]
        comp = Comp(workspace, footage, settings.blend, protected)
    if ready and settings.training != TrainSettings():
        workspace.progress.note("nothing is trained: --minutes, --steps and --seed go with --source FOOTAGE, in 3D")
    rendering = open_rendering(workspace, path, colorspace, casting, carry_on=False, intake=intake)
    return render(workspace, rendering, comp)


def render(workspace: Workspace, rendering: Rendering, comp: Comp) -> Delivery:
    """Store the take and its edits, and composite it. A hook may fail on any frame, so it is stored only after."""
    require_hooks(rendering.edits.edits, rendering.hooks)
    if not rendering.hooks:
        rendering.save()
    workspace.progress.note(f"rendering: {workspace.hardware}; corrections go in {rendering.shot.folder / FILE}")
    if edits := rendering.edits.edits:
        workspace.progress.note(f"edits: {', '.join(edit.label for edit in edits)}; see {rendering.ledger.path}")
    rendering.prepare()
    solve_optics(rendering, comp.output.numbers)
    delivery = comp.run(rendering.take, rendering.element)
    if rendering.hooks:
        rendering.save()
    if unsure := set(rendering.shot.track.unsure).intersection(delivery.frames).difference(rendering.take.skipped):
        workspace.progress.note(f"the track is unsure in frames {format_frames(unsure)}: check them")
    return delivery


def open_rendering(
    workspace: Workspace,
    path: Path | str,
    colorspace: str | None = None,
    casting: Casting | None = None,
    carry_on: bool = True,
    intake: Intake | None = None,
    mesh_for: str | None = None,
) -> Rendering:
    """Choose the model, check consent and track the shot if need be. The result draws it with its stored edits.

    With `carry_on`, whatever `casting` leaves open is as in the shot's last take. `intake` holds changes to
    the edits, and the hooks that may run. With `mesh_for`, which names what needs one, it is a `MeshRendering`.
    """
    casting, footage = casting or Casting(), open_footage(path, colorspace)
    intake = intake or Intake(Changes(), footage)
    if carry_on:
        casting = casting.after(Casting.last(workspace.project.shot(footage)))
    model, source = choose_model(workspace, casting)
    if mesh_for:
        require_mesh(model, mesh_for)
    _require_edits(workspace, model, footage, intake)
    trained = load_model(workspace, model)
    tracking = PrepSettings(casting.faces, colorspace, focal=casting.focal)
    shot = prep_shot(workspace, path, tracking, trained.targets(source))
    if Casting.last(shot.folder) == Casting():  # it has never been swapped
        note_other_edits(workspace, shot.footage, shot.folder)
    casting = replace(casting, source=source, model=model.folder.name, method=model.method)
    if isinstance(trained, CropModel):
        return CropRendering(workspace, shot, model, trained, casting, intake)
    return MeshRendering(workspace, shot, model, trained, casting, intake)


def _require_edits(workspace: Workspace, model: Model, footage: Footage, intake: Intake) -> None:
    if model.any_source:
        require_edits(model, Ledger(workspace.project.shot(footage)).after(intake.changes), intake.changes.add)


def _ready_model(workspace: Workspace, casting: Casting) -> Model | None:
    """The model that takes new footage as its source with no training, if --method or --model asks for one."""
    named = any(model.any_source and model.folder.name == casting.model for model in list_models(workspace.project))
    if named or (casting.method and method_named(casting.method).any_source):
        return find_model(workspace.project, casting.model, None, casting.method)
    if casting.reference:
        raise UsageError("--reference goes with --method crossswap")
    return None


def _is_footage(workspace: Workspace, source: str, consent: str | None) -> bool:
    """A performer's name wins over a folder of the same name, unless consent is being given for new footage."""
    if source != safe_name(source):
        return True
    if consent is None and Performer.exists(workspace.project, source):
        return False
    if consent is not None and not Path(source).exists() and Performer.exists(workspace.project, source):
        raise UsageError(f"--consent goes with footage: record {source}'s with `faceswap3d prep`")
    return consent is not None or Path(source).exists()


def _name(stem: str, contents: Sequence[str]) -> str:
    """A performer's name that two people's footage cannot share."""
    return safe_name(f"{safe_name(stem).encode()[:40].decode(errors='ignore')}-{digest(contents)[:6]}")


def _first_look(workspace: Workspace, shot: Shot, name: str, settings: SwapSettings) -> Model:
    target = prep_target(workspace, shot, _name(shot.footage.name, [shot.folder.name, shot.key]))
    training = settings.training
    if training.minutes is None and training.steps is None:
        training = replace(training, minutes=FIRST_LOOK_MINUTES)
    return train(workspace, [name, target.name], training, wait=True)
