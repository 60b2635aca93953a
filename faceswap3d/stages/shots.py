"""`prep SHOT`: track a shot."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from faceswap3d.errors import UsageError
from faceswap3d.face.choice import choose_faces
from faceswap3d.face.likeness import Known, recognise
from faceswap3d.face.spool import Spool
from faceswap3d.media import Footage, open_footage
from faceswap3d.occlusion.appearance import Appearance
from faceswap3d.occlusion.matte import study_footage
from faceswap3d.stages.methods import load_model
from faceswap3d.stages.tracking import PrepSettings, solve, stored_survey
from faceswap3d.stages.workspace import Workspace
from faceswap3d.store.fixes import Fixes
from faceswap3d.store.model import find_model, list_models
from faceswap3d.store.project import locked
from faceswap3d.store.records import digest, load_record, opens, save_record
from faceswap3d.store.track import Track

_SHOT_BOXES = 4  # jitter shows in a shot, but averages out over a performer's frames
_CHOICES, _CHOSEN = "choices.safetensors", ("faces", "boxes", "focal")


@dataclass(frozen=True)
class Shot:
    footage: Footage
    folder: Path
    faces: list[int]
    track: Track
    appearance: Appearance
    key: str  # changes with the track
    fixes: Fixes
    known: Known | None  # whom the model knows the face as


def prep_for_swap(workspace: Workspace, path: Path | str, settings: PrepSettings | None = None) -> Shot:
    """Track a whole shot as a plain `swap` will want it: with the default model's targets, if there is a model.

    The face, the boxes and the focal length stay with the shot, until it is prepared again.
    """
    settings = settings or PrepSettings()
    footage = open_footage(path, settings.colorspace)
    footage.require_whole()
    model = find_model(workspace.project, None, None) if list_models(workspace.project) else None
    known = load_model(workspace, model).targets(model.names[0]) if model else []
    shot = _track_shot(workspace, footage, settings, PrepSettings(), known)
    save_record(shot.folder / _CHOICES, "choices", {name: getattr(settings, name) for name in _CHOSEN}, {})
    return shot


def prep_shot(
    workspace: Workspace, path: Path | str, settings: PrepSettings | None = None, known: Sequence[Known] = ()
) -> Shot:
    """Track a shot, or load the track that the project already has. Among several faces, prefer a `known` one."""
    settings = settings or PrepSettings()
    footage = open_footage(path, settings.colorspace)
    record = workspace.project.shot(footage) / _CHOICES
    chosen = load_record(record, "choices")[0] if record.is_file() else {}
    earlier = PrepSettings(tuple(chosen.get("faces", ())), boxes=chosen.get("boxes"), focal=chosen.get("focal"))
    return _track_shot(workspace, footage, settings, earlier, known)


def _track_shot(
    workspace: Workspace, footage: Footage, settings: PrepSettings, earlier: PrepSettings, known: Sequence[Known]
) -> Shot:
    if settings.frames or settings.masks:
        raise UsageError("a shot is tracked whole and needs no masks: --frames and --masks go with --as NAME")
    settings = replace(settings, focal=settings.focal or earlier.focal)
    folder, boxes = workspace.project.shot(footage), settings.boxes or earlier.boxes or _SHOT_BOXES
    with locked(folder), closing(Spool(folder)) as spool:
        fixes = Fixes.load(folder, footage)
        survey = stored_survey(workspace, footage, footage.numbers, boxes, folder, spool)
        portraits = [person.portrait for person in known]
        asked = settings.faces or fixes.faces or earlier.faces
        faces = choose_faces(footage, survey, asked, portraits, folder / "faces.png")
        person = recognise(survey.portrait(faces), known)
        key = digest(boxes, faces, settings.focal, person and person.key)
        track_path = folder / f"track-{key}.safetensors"
        if not opens(Track.load, track_path):
            track = solve(workspace, footage, survey, faces, settings, spool, person)
            track.save(track_path, {"footage": footage.name, "faces": faces})
        track, appearance_path = Track.load(track_path), folder / f"appearance-{key}.safetensors"
        if not opens(Appearance.load, appearance_path):
            study_footage(track, footage, workspace.matte_network).save(appearance_path)
    return Shot(footage, folder, faces, track, Appearance.load(appearance_path), key, fixes, person)
