"""`train`: learn two or more performers' faces together."""

from collections.abc import Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import torch

from faceswap3d.errors import InputError, UsageError, first_line
from faceswap3d.files import writing
from faceswap3d.media import UNSEALED
from faceswap3d.render.proof import require_true
from faceswap3d.stages.consent import consent_to_inherit, consent_to_train, may_inherit
from faceswap3d.stages.methods import METHODS, method_named
from faceswap3d.stages.sealing import seal_preview
from faceswap3d.stages.stills import enrol_stills, prep_stills
from faceswap3d.stages.workspace import Workspace
from faceswap3d.store.model import Model, Unfinished, weights_key
from faceswap3d.store.performer import Performer
from faceswap3d.store.project import USUAL_METHOD, locked
from faceswap3d.store.records import digest
from faceswap3d.store.stills import Crowd
from faceswap3d.training.abreast import Separable, abreast
from faceswap3d.training.checkpoint import Checkpoint, RunState, last_checkpoint, weights_of
from faceswap3d.training.graphs import Replayable, replayed
from faceswap3d.training.loop import Budget, Trainee, make_optimiser, run
from faceswap3d.training.method import Request, Run
from faceswap3d.training.team import Losses, Team, joined

SIZES = range(128, 1025)


@dataclass(frozen=True)
class TrainSettings:
    preset: str = "draft"
    minutes: float | None = None  # the whole run's length; with neither this nor `steps`, the preset's
    steps: int | None = None
    seed: int = 0
    restart: bool = False
    method: str = USUAL_METHOD
    size: int | None = None  # of the crops, in pixels; the preset's choice, unless given
    identity_model: Path | None = None  # a recognition network, as ONNX
    stills: Path | None = None  # more people to learn from, one subfolder each
    consent: str | None = None  # for those, unless the project has it
    plain: bool = False  # float32 throughout, and no CUDA graph

    def __post_init__(self) -> None:
        method = method_named(self.method)
        if self.preset not in method.presets:
            raise UsageError(f"--preset takes {', '.join(method.presets)}, not {self.preset!r}")
        if (self.identity_model or self.stills) and not method.any_source:
            raise UsageError("--identity-model and --stills go with --method crossswap")
        if self.consent is not None and not self.stills:
            raise UsageError("train's --consent goes with --stills: record a performer's with `faceswap3d prep`")
        if self.size is not None and self.size not in SIZES:
            raise UsageError(f"--size runs from {SIZES[0]} to {SIZES[-1]} pixels, not {self.size}")
        if self.minutes is not None and self.steps is not None:
            raise UsageError("give --minutes or --steps, not both")
        if not all(0 < limit < float("inf") for limit in (self.minutes, self.steps) if limit is not None):
            raise UsageError("--minutes and --steps must be above zero")
        if not 0 <= self.seed < 2**63:
            raise UsageError("--seed must be from 0 to 2^63 - 1")

    @property
    def budget(self) -> Budget:
        usual = METHODS[self.method].presets[self.preset].budget
        return Budget(self.steps, self.minutes) if self.steps or self.minutes else usual


def train(
    workspace: Workspace, names: Sequence[str], settings: TrainSettings | None = None, wait: bool = False
) -> Model:
    """Train, or go on from the last checkpoint. The first name is the default source, and needs consent.

    If another process is training this model, `wait` for it, or else raise.
    """
    settings, project = settings or TrainSettings(), workspace.project
    if len(names) < 2 or len(set(names)) < len(names):
        raise UsageError("train needs two or more different performers, the source first")
    cast = [Performer.load(project, name) for name in names]
    consent = consent_to_train(workspace, cast)
    stills = settings.stills and enrol_stills(workspace, settings.stills, settings.consent)
    consent |= {stills.name: stills.consent} if stills else {}
    clips = {each.name: sorted(each.clips.values()) for each in cast}
    folder = project.model(names, settings.preset, settings.method)
    with joined(workspace.device) as team, locked(folder, wait) if team.leads else nullcontext():
        team.largest(0)  # nobody reads the folder before the leader holds it
        crowd = None
        if settings.stills and stills:
            _assemble(workspace, cast, None, settings)  # what it refuses should not wait for hours of pictures
            crowd = prep_stills(workspace, settings.stills, stills.name, settings.size, team)
        work = _assemble(workspace, cast, crowd, settings)
        trainee, optimiser = work.trainee, make_optimiser(work.trainee)
        key = digest(work.design, settings.seed, [*clips.values(), *([crowd.key] if crowd else [])])
        beyond = {name: text for name, text in consent.items() if name not in names}
        fresh = RunState(key, settings.seed, names=list(names), inherited=beyond, design=work.design)
        state = _begin(workspace, folder, work, optimiser, fresh, settings, team)
        consent |= consent_to_inherit(workspace, names[0], state.inherited)
        finished = settings.budget.done(state) == 1
        if state.step:
            how = "is already trained for that long" if finished else "resumes"
            workspace.progress.note(f"{folder.name} {how}: {state.step} steps, {state.seconds / 60:.1f} minutes")
        if not finished:
            processes = f", {team.size} processes" if team.size > 1 else ""
            workspace.progress.note(f"training {folder.name}: {workspace.hardware}{processes}")
            seal = seal_preview(workspace, folder, names[0]) if team.leads else UNSEALED
            on_gpu = workspace.device.type == "cuda"
            losses = step_on_gpu(workspace, trainee, settings) if on_gpu else step_on_cpu(trainee)
            budget, progress = settings.budget, workspace.progress
            run(trainee, optimiser, state, budget, folder, progress, team, work.fixed_error, seal, losses)
        weights = weights_of(work.network)
        learned = weights_key(weights)
        model = Model(
            folder=folder,
            names=list(names),
            consent=consent,
            preset=settings.preset,
            design=work.design,
            steps=state.step,
            finished=_finished_at(folder, learned),
            key=learned,
            method=settings.method,
            origins=state.origins,
            clips=clips,
            any_source=METHODS[settings.method].any_source,
        )
        if team.leads:
            model.save(weights)
        team.largest(0)
    return model


def step_on_cpu(trainee: Trainee) -> Losses:
    return abreast(trainee) if isinstance(trainee, Separable) else trainee.losses


def step_on_gpu(workspace: Workspace, trainee: Trainee, settings: TrainSettings) -> Losses:
    """The fastest form of the step that proves itself on this machine."""
    renderer, note = workspace.renderer, workspace.progress.note
    require_true(renderer, workspace.device)
    if settings.plain or not isinstance(trainee, Replayable):
        return trainee.losses
    if not renderer.replayable:
        note(f"a CUDA graph cannot hold the {renderer.name} renderer: --renderer cuda should train faster")
        return trainee.losses
    try:
        return replayed(trainee)
    except RuntimeError as error:
        note(f"training without a CUDA graph, which is slower ({first_line(error)}); --plain does not try one")
        return trainee.losses


def _finished_at(folder: Path, key: str) -> str:
    """Now, unless the folder's model has these very weights."""
    with suppress(InputError):
        if (model := Model.open(folder)).key == key:
            return model.finished
    return datetime.now(UTC).isoformat()


def _begin(
    workspace: Workspace,
    folder: Path,
    work: Run,
    optimiser: torch.optim.Optimizer,
    fresh: RunState,
    settings: TrainSettings,
    team: Team,
) -> RunState:
    """From the last checkpoint if it is of this run, else from earlier models, else from nothing."""
    checkpoint = None if settings.restart else _last_checkpoint(workspace, folder, team)
    if checkpoint and checkpoint.state.key == fresh.key:
        checkpoint.restore(work.trainee.module, optimiser)
        return checkpoint.state
    afresh = settings.restart or (checkpoint and checkpoint.state.seed != settings.seed)
    earlier = [] if afresh else _earlier(workspace, fresh.names, settings)
    if checkpoint and not afresh and _is_ahead(checkpoint.state, [each for each in earlier if each.folder == folder]):
        stopped = _unfinished(checkpoint, work, fresh.names, settings)
        earlier = [stopped, *earlier] if may_inherit(workspace, stopped, fresh.names) else earlier
    _initialise(workspace, work, fresh, earlier)
    if checkpoint and not fresh.origins:
        workspace.progress.note(f"{folder.name} starts afresh, since its footage or settings have changed")
    if checkpoint and team.leads and (kept := checkpoint.set_aside()):  # one forgotten flag must not cost days
        workspace.progress.note(f"the earlier run's {checkpoint.state.step} steps are kept in {kept}")
    return fresh


def _is_ahead(state: RunState, models: Sequence[Model]) -> bool:
    """Whether a run has trained for longer than these models, or has gone on from them."""
    return all(state.step > model.steps or _origin(model) in state.origins for model in models)


def _origin(model: Model) -> str:
    return f"{model.folder.name} {model.key}"


def _unfinished(checkpoint: Checkpoint, work: Run, names: list[str], settings: TrainSettings) -> Model:
    state, weights = checkpoint.state, checkpoint.weights_for(work.network, work.trainee.module)
    return Unfinished(
        folder=checkpoint.path.parent,
        names=names,
        consent=dict.fromkeys(names) | state.inherited,
        preset=settings.preset,
        design=state.design,
        steps=state.step,
        finished="",
        key=weights_key(weights),
        method=settings.method,
        origins=state.origins,
        arrays=weights,
    )


def _last_checkpoint(workspace: Workspace, folder: Path, team: Team) -> Checkpoint | None:
    damaged: dict[Path, InputError] = {}
    checkpoint = last_checkpoint(folder, damaged.__setitem__)
    team.largest(0)
    if checkpoint is None and Model.exists(folder):
        why = "".join(f" ({error})" for error in damaged.values())
        raise InputError(
            f"{folder.name} has no whole checkpoint{why}: its model can still swap, and `train --restart` replaces it"
        )
    for path, error in damaged.items():
        instead = f"the one before, from step {checkpoint.state.step}" if checkpoint else "the start"
        workspace.progress.note(f"a checkpoint is damaged, so training falls back to {instead} ({error})")
        if team.leads:  # or the next save would keep it in place of the good one
            with writing(path):
                path.unlink()
    return checkpoint


def _assemble(workspace: Workspace, cast: Sequence[Performer], crowd: Crowd | None, settings: TrainSettings) -> Run:
    clips = {performer.name: performer.open_clips(workspace.project) for performer in cast}
    request = Request(
        clips,
        settings.preset,
        settings.size,
        workspace.device,
        workspace.renderer,
        settings.identity_model,
        crowd,
        mixed=not settings.plain,
    )
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(settings.seed)
        return METHODS[settings.method].assemble(workspace, request)


def _earlier(workspace: Workspace, names: Sequence[str], settings: TrainSettings) -> list[Model]:
    """The models that a new run may start from, newest first. One that is damaged is no reason not to train."""
    models = []
    for folder in workspace.project.root.glob("models/*/"):
        with suppress(InputError):
            model = Model.open(folder)
            if (model.method, model.preset) == (settings.method, settings.preset) and {*names} & {*model.names}:
                model.weights()
                models += [model] if may_inherit(workspace, model, names) else []
    return sorted(models, key=lambda model: (model.finished, model.folder), reverse=True)


def _initialise(workspace: Workspace, work: Run, state: RunState, earlier: Sequence[Model]) -> None:
    names, own = state.names, set(state.inherited)
    for reuse in work.initialise(earlier):
        model = reuse.model
        workspace.progress.note(f"reusing {reuse.what} from {model.folder.name}; --restart would start afresh")
        state.origins = list(dict.fromkeys([*state.origins, _origin(model), *model.origins]))
        state.inherited = {name: text for name, text in model.consent.items() if name not in names} | state.inherited
    if others := ", ".join(name for name in state.inherited if name not in own):
        workspace.progress.note(
            f"so this model has also learned from {others}: withdrawing their consent stops it, and `forget` removes it"
        )
