"""`train --stills`: prepare a large folder of photographs, one subfolder a person, a person at a time."""

from collections import Counter
from pathlib import Path

from faceswap3d.errors import InputError, UsageError
from faceswap3d.face.album import Photograph, album_crop, album_track, examine
from faceswap3d.face.likeness import Portrait
from faceswap3d.files import writing
from faceswap3d.media import open_footage
from faceswap3d.media.footage import reading
from faceswap3d.media.names import image_format, without_swaps
from faceswap3d.provenance.clearance import clear
from faceswap3d.render.repeatable import in_order
from faceswap3d.stages.consent import accept_consent, require_consent, with_consent
from faceswap3d.stages.workspace import Workspace
from faceswap3d.store.crops import write_crops
from faceswap3d.store.performer import Performer
from faceswap3d.store.project import locked, safe_name
from faceswap3d.store.records import digest, save_record
from faceswap3d.store.stills import ORIGIN, SURVEY, Crowd, album_files, album_folder, origin_of, prepared_album
from faceswap3d.training.team import Team

USUAL_SIZE = 256
MAX_PICTURES = 10_000  # of one person, whose landmarks are held together
_UNREADABLE = "unreadable"


def enrol_stills(workspace: Workspace, folder: Path, consent: str | None) -> Performer:
    """The set's one consent record, kept as that of a performer who has no footage and so is never a source."""
    project, name = workspace.project, safe_name(f"stills-{folder.resolve().name}")
    if not folder.is_dir():
        raise InputError(f"--stills {folder} is not a folder")
    origin, place = project.stills(name) / ORIGIN, project.relative(folder)
    if consent is None and not (Performer.exists(project, name) and origin_of(origin) == place):
        raise UsageError(f"--stills needs --consent REF: the licence or releases that let {folder} be trained on")
    if consent is not None:
        require_consent(workspace, consent)
    given = accept_consent(workspace, name, consent)
    with locked(project.performer(name)):
        record = with_consent(Performer.find(project, name) or given, given)
        if record.clips:
            raise UsageError(f"{name} is a performer of this project: rename the folder {folder}")
        record.save(project)
        save_record(origin, "stills", {"folder": place}, {})
    clear(project, workspace.studio, name, {})
    return record


def prep_stills(workspace: Workspace, folder: Path, name: str, size: int | None, team: Team) -> Crowd:
    """People whose pictures have not changed are kept as they are. The team's processes share the rest."""
    root, size, progress = workspace.project.stills(name), max(size or 0, USUAL_SIZE), workspace.progress
    people = _people(workspace, folder)
    share = people[team.rank :: team.size]
    for person in progress.each(f"prepare {folder}", share, len(share)) if share else ():
        album, (pictures, key) = album_folder(root, person, size), _pictures(folder / person, size)
        if prepared_album(album, key) is None:
            with locked(album):
                if prepared_album(album, key) is None:  # or another run has, while this one waited
                    _prepare(workspace, pictures, album, key, size)
    team.largest(0)
    usable, whole, counts = [], "", Counter[str]()
    for person in people:
        key = _pictures(folder / person, size)[1]
        if (survey := prepared_album(album_folder(root, person, size), key)) is None:
            raise InputError(f"{folder / person} changed while it was prepared: run `faceswap3d train` again")
        counts.update(survey["left_out"] | {"": survey["kept"]})
        if survey["kept"]:
            usable.append(person)
            whole = digest(whole, person, key)
    kept = counts.pop("", 0)
    reasons = ", ".join(f"{count} {reason}" for reason, count in sorted(counts.items())) or "none"
    if not kept:
        raise InputError(f"{folder} holds no usable picture in a subfolder for each person (left out: {reasons})")
    progress.note(f"{folder}: {kept} pictures of {len(usable)} people; left out: {reasons}")
    return Crowd(root, usable, size, whole)


def _people(workspace: Workspace, folder: Path) -> list[str]:
    """A performer is learned only under their own consent, so only as one of the cast."""
    with reading(folder):
        people = sorted(entry.name for entry in folder.iterdir() if entry.is_dir() and not entry.name.startswith("."))
    if enrolled := set(Performer.names(workspace.project)).intersection(people):
        workspace.progress.note(f"{folder}: left out {', '.join(sorted(enrolled))}, as performers join by the cast")
    return [person for person in people if person not in enrolled]


def _pictures(person: Path, size: int) -> tuple[list[Path], str]:
    """And a key from their names, sizes and times, since reading them all would take as long as preparing them."""
    with reading(person):
        files = (file for file in person.rglob("*") if image_format(file) and not file.name.startswith("."))
        pictures = without_swaps(sorted(file for file in files if file.is_file()))
        stamps = [(str(file.relative_to(person)), (s := file.stat()).st_size, s.st_mtime_ns) for file in pictures]
    if len(pictures) > MAX_PICTURES:
        raise InputError(f"{person} holds {len(pictures)} pictures, and the limit for one person is {MAX_PICTURES}")
    return pictures, digest(stamps, size)


def _prepare(workspace: Workspace, pictures: list[Path], folder: Path, key: str, size: int) -> None:
    networks, portrait, left_out = workspace.networks, Portrait(), Counter[str]()
    kept: dict[Path, Photograph] = {}

    def examined(path: Path) -> tuple[Photograph, Portrait] | str:
        try:
            return examine(networks, open_footage(path))
        except (InputError, UsageError):  # which is also what a picture of unknown colour raises
            return _UNREADABLE

    for path, found in zip(pictures, in_order(examined, pictures), strict=True):
        if isinstance(found, str):
            left_out[found] += 1
        else:
            kept[path], portrait = found[0], portrait + found[1]
    with writing(folder):
        for path in (folder / SURVEY, *album_files(folder)):
            path.unlink(missing_ok=True)
    if kept:
        track, (track_path, crops_path) = album_track(list(kept.values()), portrait), album_files(folder)
        paths = list(kept)
        crops = in_order(
            lambda k: album_crop(networks, open_footage(paths[k]), kept[paths[k]], track, k, size), range(len(paths))
        )
        write_crops(crops_path, len(kept), size, crops)
        track.save(track_path, {})
    save_record(folder / SURVEY, "album", {"key": key, "kept": len(kept), "left_out": left_out}, {})
