"""`report`: each performer's consent, and the shots and seconds in which their face was used."""

import os
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from faceswap3d.errors import InputError, UsageError
from faceswap3d.provenance.archive import Archive, Entry
from faceswap3d.provenance.clearance import current, objections
from faceswap3d.provenance.studio import Studio
from faceswap3d.provenance.usage import ShotUse, shots_of
from faceswap3d.store.model import Model
from faceswap3d.store.performer import Performer
from faceswap3d.store.project import Project


@dataclass(frozen=True)
class ConsentReport:
    summary: str
    reference: str | None
    production: str | None
    permitted_use: list[str]
    expires: str | None
    problem: str | None  # why it would stop a job now


@dataclass(frozen=True)
class PerformerReport:
    """Each field is a section, or a total of one."""

    name: str
    id: str | None  # as in the marks on their files, once there is one
    forgotten: bool
    clips: int
    consent: ConsentReport | None
    shots: list[ShotUse]
    seconds: float
    files: list[str]  # every output that was made with their face, relative to the project


@dataclass(frozen=True)
class Report:
    project: str
    performers: list[PerformerReport]
    models: list[str]  # that have finished a training


def kind_of(project: Project, subject: str | None) -> str:
    """project, performer, model or shot. A name wins over a folder of that name, which `./NAME` reaches."""
    if subject is None:
        return "project"
    if subject == Path(subject).name and Model.exists(project.root / "models" / subject):
        return "model"
    if subject in Performer.names(project) or any(entry.performer == subject for entry in Archive(project).entries()):
        return "performer"
    if os.path.lexists(subject) or subject != Path(subject).name or set(subject) & set("#%@"):
        return "shot"
    known = report(project)
    names = ", ".join([*(performer.name for performer in known.performers), *known.models]) or "none"
    raise UsageError(f"no performer named {subject!r} in {project.root} (it has {names}), nor such a model or file")


def report(project: Project, name: str | None = None, studio: Studio | None = None) -> Report:
    """It changes nothing. A forgotten performer stays in it, since what was delivered stays delivered."""
    if not project.root.is_dir():
        raise UsageError(f"there is no project at {project.root}: name it with --project")
    archive = Archive(project)
    entries: dict[str, list[Entry]] = defaultdict(list)
    for entry in archive.entries():
        entries[entry.performer].append(entry)
    names = sorted({*Performer.names(project), *entries})
    if name is not None and name not in names:
        raise UsageError(f"no performer named {name!r} in {project.root} (it has {', '.join(names) or 'none'})")
    chosen = names if name is None else [name]
    performers = [_performer(archive, each, entries[each], studio or Studio()) for each in chosen]
    models = [folder.name for folder in sorted(project.root.glob("models/*/")) if Model.exists(folder)]
    return Report(str(project.root), performers, models)


def _performer(archive: Archive, name: str, entries: list[Entry], studio: Studio) -> PerformerReport:
    project, shots = archive.project, shots_of(entries)
    performer = Performer.find(project, name)
    return PerformerReport(
        name=name,
        id=archive.opaque("performer", name) if entries else None,
        forgotten=performer is None,
        clips=len(performer.clips) if performer else 0,
        consent=_consent(project, performer, studio) if performer else None,
        shots=shots,
        seconds=round(sum(shot.seconds for shot in shots), 3),
        files=sorted({entry.file for entry in entries if entry.is_output}),
    )


def _consent(project: Project, performer: Performer, studio: Studio) -> ConsentReport | None:
    if (record := current(performer)) is None:
        return None
    try:
        problem = next(objections(project, performer, studio.production, studio.use), None)
    except InputError as error:
        problem = str(error)
    expires = record.expires.isoformat(timespec="seconds") if record.expires else None
    return ConsentReport(str(record), record.reference, record.production, list(record.uses), expires, problem)
