"""`faceswap3d report`."""

import json
from collections.abc import Callable, Iterator
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

from typer import Argument, Option

from faceswap3d.cli.display import Display, counted, one_line
from faceswap3d.cli.flags import common as flag
from faceswap3d.cli.flags.machine import LazyMachine, Project
from faceswap3d.cli.flags.studio import Statements
from faceswap3d.errors import ResourceError, UsageError

if TYPE_CHECKING:
    from faceswap3d.report.needs import Need
    from faceswap3d.stages.report import PerformerReport, Report
    from faceswap3d.stages.report_shot import ShotReport
    from faceswap3d.stages.workspace import Workspace
    from faceswap3d.store.project import Project as Folder
    from faceswap3d.store.track import Track

_SUBJECT = "A swapped shot, a performer or a model. Default: the project, and no page unless -o asks for one."


def report(
    workspace: LazyMachine,
    studio: Statements,
    subject: Annotated[str | None, Argument(metavar="[SHOT|NAME]", help=_SUBJECT)] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", help="The page. Default: in the project's reports.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON, and write no page unless -o asks for one.")] = False,
    shot: Annotated[
        str | None, Option("--shot", metavar="SHOT", help="With a performer: say what to shoot for this shot.")
    ] = None,
    face: flag.Face = None,
    frames: flag.Frames = None,
    samples: Annotated[int | None, Option(help="Frames that a shot's measures are taken over. Default: 32.")] = None,
    colorspace: flag.Colorspace = None,
    project: Project = None,
) -> None:
    """Judge a swapped shot, a performer's footage or a model, as an HTML page; list consent and use."""
    from faceswap3d.stages import report as stage
    from faceswap3d.store import project as store

    folder = store.Project.at(project)
    kind = stage.kind_of(folder, subject)
    _require(kind == "performer" or not shot, "--shot goes with a performer's name")
    _require(bool(shot) or not face, "--face goes with --shot: a swapped shot's face is that of its swap")
    _require(kind == "shot" or (frames is None and samples is None), "--frames and --samples go with a swapped shot")
    _require(kind == "shot" or bool(shot) or not colorspace, "--colorspace goes with a shot")
    page = output or (subject is not None and not as_json)
    if subject is None:
        answer = _on_project(folder, stage.report(folder, None, studio), output)
    elif kind == "performer":
        target = partial(_tracked, workspace, shot, face, colorspace) if shot else None
        answer = _on_performer(folder, stage.report(folder, subject, studio), target, page)
    elif kind == "model":
        answer = _on_model(workspace(), subject, page)
    else:
        answer = _on_shot(workspace(), subject, colorspace, frames, samples, page)
    if as_json:
        print(json.dumps(answer.data | ({"page": str(answer.page)} if answer.page else {}), indent=2))
        return
    for line in answer.lines:
        print(one_line(line))
    if answer.page:
        print(answer.page)


class _Answer(NamedTuple):
    data: dict[str, Any]
    lines: list[str]
    page: Path | None


def _on_project(project: "Folder", ledger: "Report", output: Path | None) -> _Answer:
    if output:
        from faceswap3d.stages.report_footage import write_project_page

        write_project_page(project, ledger, output)
    models = [f"models: {', '.join(ledger.models)}"] if ledger.models else []
    return _Answer(asdict(ledger), [*_ledger(ledger), *models], output)


def _on_performer(
    project: "Folder", ledger: "Report", target: "Callable[[], tuple[str, Track]] | None", page: Path | bool
) -> _Answer:
    from faceswap3d.stages.report_footage import FootageStudy
    from faceswap3d.stages.report_pages import page_path

    (performer,), lines, path = ledger.performers, list(_ledger(ledger)), None
    if not (performer.clips or target or isinstance(page, Path)):
        return _Answer(asdict(ledger), lines, None)
    try:
        path = page_path(project, "performers", performer.name, page)
    except ResourceError as error:  # consent can be looked up in a project that may only be read
        if page is not True:
            raise
        Display().note(f"no page: {error}")
    study = FootageStudy(project, performer.name, target)
    if path:
        study.write(path, performer)
    lines += list(_needs(study.report.needs)) or [f"  shoot    nothing more for {study.report.shot or 'most work'}"]
    return _Answer(asdict(ledger) | {"coverage": asdict(study.report)}, lines, path)


def _on_model(workspace: "Workspace", name: str, page: Path | bool) -> _Answer:
    from faceswap3d.stages.report_model import report_model

    found, path = report_model(workspace, name, page)
    return _Answer(asdict(found), [f"{name}: {found.method}, {counted(found.steps, 'step')}"], path)


def _on_shot(
    workspace: "Workspace",
    shot: str,
    colorspace: str | None,
    frames: str | None,
    samples: int | None,
    page: Path | bool,
) -> _Answer:
    from faceswap3d.stages.report_shot import SAMPLES, ShotSettings, report_shot

    settings = ShotSettings(colorspace, frames, SAMPLES if samples is None else samples)
    found, path = report_shot(workspace, shot, settings, page)
    return _Answer(asdict(found), list(_judgement(found)), path)


def _require(condition: bool, otherwise: str) -> None:
    if not condition:
        raise UsageError(otherwise)


def _tracked(workspace: LazyMachine, shot: str, face: str | None, colorspace: str | None) -> "tuple[str, Track]":
    machine = workspace()
    from faceswap3d.stages.shots import prep_shot
    from faceswap3d.stages.tracking import PrepSettings

    tracked = prep_shot(machine, shot, PrepSettings(flag.face_numbers(face), colorspace))
    return tracked.footage.name, tracked.fixes.applied_to(tracked.track)


def _judgement(shot: "ShotReport") -> Iterator[str]:
    yield f"{shot.name}: {shot.flagged_count} of {counted(len(shot.frames), 'frame')} flagged"
    yield from (f"  note     {note}" for note in shot.notes)
    yield from (f"  check    {problem.name.lower()}: {problem.frames}" for problem in shot.problems)
    yield from _needs(shot.needs)
    each = shot.measures
    fid = "" if each.fid is None else f"FID {each.fid:.0f} (real footage {each.fid_real:.0f}), "
    errors = f"pose error {each.pose_error:.1f} degrees, expression error {each.expression_error:.1f} mm"
    yield f"  measures {fid}identity {each.identity:+.2f}, {errors}"


def _needs(needs: "list[Need]") -> Iterator[str]:
    for need in needs:
        yield f"  shoot    {need.shoot}" + (f" (for frames {need.frames})" if need.frames else "")


def _ledger(found: "Report") -> Iterator[str]:
    if not found.performers:
        yield f"{found.project} has no performers"
    for performer in found.performers:
        yield f"{performer.name}: {counted(len(performer.shots), 'shot')}, {performer.seconds:.2f} seconds"
        for section in (_consent, _shots):
            yield from (f"  {line}" for line in section(performer))


def _consent(performer: "PerformerReport") -> Iterator[str]:
    if performer.forgotten:
        yield "forgotten: their footage and models have left the project"
        return
    yield f"footage  {counted(performer.clips, 'clip')}"
    yield f"consent  {performer.consent.summary if performer.consent else 'not on record'}"
    if performer.consent and performer.consent.problem:
        yield f"STOPPED  {performer.consent.problem}"


def _shots(performer: "PerformerReport") -> Iterator[str]:
    for shot in performer.shots:
        rate = f"{shot.rate:g} fps" + (" (assumed)" if shot.rate_assumed else "")
        yield f"shot     {shot.name}: {shot.seconds:.2f} s, {counted(shot.frames, 'frame')} ({shot.range}) at {rate}"
