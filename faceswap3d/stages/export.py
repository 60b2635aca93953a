"""`export`: a performer's neutral face, or a shot's animated face and camera, or the Nuke script of its comp."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from faceswap3d.composite.decals import flat_texture
from faceswap3d.edits.changes import Changes
from faceswap3d.edits.intake import Intake
from faceswap3d.edits.spelling import parse_edit
from faceswap3d.errors import NoFaceError, UsageError
from faceswap3d.frames import FILM_RATE, format_frames, select_frames
from faceswap3d.handoff.meshes import USD_SUFFIXES, MeshFiles, TexturedFace, write_obj, write_usd
from faceswap3d.handoff.world import camera_of, mesh_of, pose_of
from faceswap3d.media import open_footage
from faceswap3d.media.canvas import Canvas
from faceswap3d.stages.casting import Casting
from faceswap3d.stages.choosing import require_mesh
from faceswap3d.stages.mesh_rendering import MeshRendering
from faceswap3d.stages.methods import MeshModel, load_model
from faceswap3d.stages.script import export_script
from faceswap3d.stages.sealing import require_replaceable, seal_face, seal_shot
from faceswap3d.stages.swap import open_rendering
from faceswap3d.stages.workspace import Workspace
from faceswap3d.store.model import find_model, list_models
from faceswap3d.store.performer import Performer
from faceswap3d.store.project import safe_name


@dataclass(frozen=True)
class ExportSettings:
    model: str | None = None  # a shot's is that of its last swap, unless given
    frames: str | None = None
    colorspace: str | None = None
    hooks: tuple[str, ...] = ()  # as FILE.py:FUNCTION, for a shot that was edited with them


def export(workspace: Workspace, name: str | Path, output: Path, settings: ExportSettings | None = None) -> Path:
    """`name` is a performer or a shot, and the suffix of `output` picks the format. Returns the file or its pattern."""
    settings, suffix = settings or ExportSettings(), output.suffix.lower()
    if suffix not in (*USD_SUFFIXES, ".obj", ".nk"):
        raise UsageError(f"cannot export to {output}: the formats are {', '.join(USD_SUFFIXES)}, .obj and .nk")
    if isinstance(name, str) and _is_performer(workspace, name):
        return _export_performer(workspace, name, output, settings)
    if suffix != ".nk":
        return _export_shot(workspace, name, output, settings)
    if settings.model:
        raise UsageError("a Nuke script reads the layers of the last swap: give --model to `faceswap3d swap`")
    return export_script(workspace, open_footage(name, settings.colorspace), output, settings.frames)


def _is_performer(workspace: Workspace, name: str) -> bool:
    """A performer's name wins over a file of that name. A bare word that names nothing is taken for a performer."""
    if name != safe_name(name):
        return False
    trained = any(name in model.names for model in list_models(workspace.project))
    return trained or Performer.exists(workspace.project, name) or not (Path(name).suffix or Path(name).exists())


def _export_performer(workspace: Workspace, name: str, output: Path, settings: ExportSettings) -> Path:
    model = find_model(workspace.project, settings.model, name)
    require_mesh(model, f"exporting {name}")
    if output.suffix.lower() == ".nk" or settings.frames:
        raise UsageError(f"{name} is a performer, with one neutral face: --frames and .nk go with a shot")
    files, seal = MeshFiles(output), seal_face(workspace, model, name)
    require_replaceable(workspace, files.all)
    trained = load_model(workspace, model)
    assert isinstance(trained, MeshModel)
    face = trained.face(name)
    geometry = face.neutral()
    neutral = TexturedFace(None, pose_of(geometry), face.albedo())
    (write_obj if files.is_obj else write_usd)(files, mesh_of(len(geometry)), [neutral], seal)
    return output


def _export_shot(workspace: Workspace, path: str | Path, output: Path, settings: ExportSettings) -> Path:
    footage = open_footage(path, settings.colorspace)
    numbers = select_frames(settings.frames, footage.numbers)
    files = MeshFiles.at(output, numbers)
    require_replaceable(workspace, files.all, footage.files)
    intake = Intake(Changes(tuple(parse_edit("hook", hook) for hook in settings.hooks)), footage)
    casting, purpose = Casting(model=settings.model), f"exporting {output.suffix}"
    rendering = open_rendering(workspace, path, settings.colorspace, casting, intake=intake, mesh_for=purpose)
    assert isinstance(rendering, MeshRendering)
    if rendering.edits.edits != rendering.ledger.read():
        raise UsageError("--hook is new or has changed since the last swap: give it to `faceswap3d edit` first")
    take, progress = rendering.take, workspace.progress
    blank = take.blank.intersection(numbers)
    shown, seal = [number for number in numbers if number not in blank], seal_shot(workspace, footage, take)
    if not shown:
        raise NoFaceError(f"frames {format_frames(numbers)} of {footage.path} have no new face to export")
    progress.note(f"{footage.path}: source {take.source}, model {take.model}, frames {format_frames(numbers)}")

    def faces() -> Iterator[TexturedFace]:
        for frame in progress.each(f"export {footage.name}", footage.read(shown), len(shown)):
            scene = rendering.scene(frame)
            yield TexturedFace(frame.number, pose_of(scene.geometry, scene.camera_from_head), flat_texture(scene))

    mesh = mesh_of(len(rendering.learned.neutral()))
    if files.is_obj:
        write_obj(files, mesh, faces(), seal)
    else:
        camera = camera_of(Canvas(footage), rendering.shot.track.plate_from_camera)
        write_usd(files, mesh, faces(), seal, camera, footage.rate or FILM_RATE)
    if blank:
        progress.note(f"frames {format_frames(blank)} have no new face")
    return files.path
