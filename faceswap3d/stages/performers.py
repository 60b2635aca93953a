"""`prep FOOTAGE --as NAME`: track, normalise and mask a performer's footage."""

import shutil
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from functools import cache
from pathlib import Path

from faceswap3d.errors import InputError, NoFaceError, UsageError
from faceswap3d.face.choice import album_faces, choose_faces
from faceswap3d.face.crops import native_size
from faceswap3d.face.likeness import FRONTAL, Portrait
from faceswap3d.face.spool import Spool
from faceswap3d.face.survey import Survey
from faceswap3d.frames import format_frames, select_frames
from faceswap3d.media import Footage, find_footage
from faceswap3d.occlusion.training_crops import training_crops
from faceswap3d.stages.consent import accept_consent, with_consent
from faceswap3d.stages.mattes import matching_mattes, read_mattes
from faceswap3d.stages.shots import Shot
from faceswap3d.stages.tracking import PrepSettings, solve, stored_survey
from faceswap3d.stages.workspace import Workspace
from faceswap3d.store.crops import Crops, write_crops
from faceswap3d.store.performer import Performer
from faceswap3d.store.project import Project, locked, safe_name
from faceswap3d.store.records import digest
from faceswap3d.store.track import Track

_PERFORMER_BOXES = 2
_LEAST_MASK = 25  # the mean of a mask over the middle of a crop, out of 255


def prep_performer(
    workspace: Workspace,
    paths: Sequence[Path | str],
    name: str,
    consent: str | None = None,
    settings: PrepSettings | None = None,
) -> Performer:
    """Add footage to a performer. Clips that the project already has, with the same settings, are kept as they are."""
    settings, project = settings or PrepSettings(), workspace.project
    folder = project.performer(name)
    given = accept_consent(workspace, name, consent)
    clips = [footage for path in paths for footage in find_footage(path, settings.colorspace)]
    mattes = _open_masks(settings.masks, clips)
    ranges = [select_frames(settings.frames, footage.numbers) for footage in clips]
    for footage in clips if settings.frames is None else ():
        footage.require_whole()
    faceless: list[NoFaceError] = []
    with locked(folder):
        performer = with_consent(_performer(project, name), given)
        looks = cache(lambda key: Portrait.of_track(Track.load(performer.clip_files(project, key)[0])))
        # Profiles wait for the rest, as they take their shape from a view of the front.
        jobs = [(*job, len(clips) > 1) for job in zip(clips, ranges, mattes, strict=True)]
        while jobs:
            footage, numbers, matte, may_wait = jobs.pop(0)
            try:
                if not _add_clip(workspace, performer, footage, numbers, matte, settings, looks, may_wait):
                    jobs.append((footage, numbers, matte, False))
            except NoFaceError as error:
                faceless.append(error)
        if len(faceless) == len(clips):
            raise faceless[0] if len(clips) == 1 else NoFaceError(f"no face found in {', '.join(map(str, paths))}")
        performer.save(project)
    for skipped in faceless:
        workspace.progress.note(f"left out: {skipped}")
    return performer


def prep_target(workspace: Workspace, shot: Shot, name: str) -> Performer:
    """Make the person in a shot a performer, from the track that the shot already has."""
    with locked(workspace.project.performer(name)):
        performer = _performer(workspace.project, name)
        key = f"{safe_name(shot.footage.name)}-{digest(shot.folder.name, shot.key)}"
        if not performer.has_clip(workspace.project, key):
            _store_clip(workspace, performer, key, shot.footage, shot.track, None)
        performer = replace(performer, clips={_identity(shot.footage, shot.footage.numbers): key})
        performer.save(workspace.project)
    return performer


def _performer(project: Project, name: str) -> Performer:
    return Performer.find(project, name) or Performer(name)


def _sideways(survey: Survey) -> bool:
    return all(person.portrait.clarity < FRONTAL for person in survey.people)


def _open_masks(paths: Sequence[Path], clips: Sequence[Footage]) -> Sequence[Footage | None]:
    if not paths:
        return [None] * len(clips)
    if len(paths) != len(clips):
        raise UsageError(
            f"give --masks once for each clip, in order: there are {len(clips)} clips and {len(paths)} masks"
        )
    return [matching_mattes(path, clip) for path, clip in zip(paths, clips, strict=True)]


def _add_clip(
    workspace: Workspace,
    performer: Performer,
    footage: Footage,
    numbers: Sequence[int],
    matte: Footage | None,
    settings: PrepSettings,
    looks: Callable[[str], Portrait],
    may_wait: bool,
) -> bool:
    """False if it shows only profiles, and so waits. `looks` gives the portrait in a stored clip."""
    project, boxes = workspace.project, settings.boxes or _PERFORMER_BOXES
    identity = _identity(footage, numbers)
    key = digest(
        identity,
        format_frames(numbers),
        footage.colorspace,
        boxes,
        settings.faces,
        settings.focal,
        matte and matte.fingerprint,
    )
    key = f"{safe_name(footage.name)}-{key}"
    if not performer.has_clip(project, key):
        folder = project.performer(performer.name)
        with closing(Spool(folder)) as spool:
            survey = stored_survey(workspace, footage, numbers, boxes, folder / "surveys", spool)
            if may_wait and _sideways(survey):
                return False
            others = sorted(set(performer.clips.values()) - {key})
            known = [sum(map(looks, others), Portrait())] if len(survey.people) > 1 and others else []
            sheet = folder / f"faces-{safe_name(footage.name)}.png"
            faces = choose_faces(footage, survey, settings.faces or album_faces(survey), known, sheet)
            front = max(others, key=lambda other: looks(other).clarity) if others and _sideways(survey) else None
            frontal = Track.load(performer.clip_files(project, front)[0]) if front else None
            track = solve(workspace, footage, survey, faces, settings, spool, frontal=frontal)
        _store_clip(workspace, performer, key, footage, track, matte)
    replaced = [performer.clips.pop(other) for other in list(performer.clips) if _overlaps(other, footage, numbers)]
    performer.clips[identity] = key
    performer.save(project)
    for old in set(replaced) - {key}:
        shutil.rmtree(performer.clip_files(project, old)[0].parent, ignore_errors=True)
    return True


def _identity(footage: Footage, numbers: Sequence[int]) -> str:
    return f"{footage.fingerprint} {numbers[0]} {numbers[-1]}"


def _overlaps(identity: str, footage: Footage, numbers: Sequence[int]) -> bool:
    fingerprint, first, last = identity.rsplit(" ", 2)
    return fingerprint == footage.fingerprint and int(first) <= numbers[-1] and numbers[0] <= int(last)


def _store_clip(
    workspace: Workspace, performer: Performer, key: str, footage: Footage, track: Track, matte: Footage | None
) -> None:
    track_path, crops_path = performer.clip_files(workspace.project, key)
    numbers = track.numbers[track.found].tolist()
    size, progress = native_size(track), workspace.progress
    with closing(Spool(workspace.project.performer(performer.name))) as spool:
        mattes = None if matte is None else read_mattes(matte, footage, numbers)
        crops = training_crops(workspace.networks, workspace.matte_network, footage, track, mattes, spool, progress)
        with closing(crops):
            write_crops(crops_path, len(numbers), size, crops)
    if matte is not None:
        stored, middle = Crops(crops_path), slice(size // 3, -size // 3)
        if all(stored[k][middle, middle, 3].mean() < _LEAST_MASK for k in range(len(numbers))):
            raise InputError(f"{matte.path} is black over the face in {footage.path}: masks are white on the face")
    files = [*footage.files, *(matte.files if matte else ())]
    track.save(track_path, {"footage": footage.name, "files": [workspace.project.relative(file) for file in files]})
