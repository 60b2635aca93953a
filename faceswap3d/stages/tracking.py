"""What `prep` does for a shot and for a performer alike: finding the faces, and solving one."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from faceswap3d.errors import UsageError
from faceswap3d.face.likeness import Known
from faceswap3d.face.solve import solve_track
from faceswap3d.face.spool import Spool
from faceswap3d.face.survey import Survey
from faceswap3d.frames import format_frames
from faceswap3d.geometry.camera import FILM_BACK_MM
from faceswap3d.media import Footage
from faceswap3d.stages.workspace import Workspace
from faceswap3d.store.records import DamagedError, digest
from faceswap3d.store.track import Track


@dataclass(frozen=True)
class PrepSettings:
    faces: tuple[int, ...] = ()  # numbers from the sheet of faces; several if one person was counted twice
    colorspace: str | None = None
    boxes: int | None = None  # perturbed boxes whose landmarks are averaged
    focal: float | None = None  # mm, on a 36 mm wide picture
    frames: str | None = None  # a performer's only: a shot is always tracked whole
    masks: tuple[Path, ...] = ()  # a performer's only: the user's face masks, one for each clip

    def __post_init__(self) -> None:
        if self.focal is not None and not 8 <= self.focal <= 2000:
            raise UsageError(f"--focal runs from 8 to 2000 mm, on a picture 36 mm wide, not {self.focal}")


def stored_survey(
    workspace: Workspace, footage: Footage, numbers: Sequence[int], boxes: int, folder: Path, spool: Spool
) -> Survey:
    """Kept in `folder`, so that choosing another face does not track them all again."""
    key = digest(workspace.project.contents(footage.files), footage.colorspace, format_frames(numbers), boxes)
    path = folder / f"survey-{key}.safetensors"
    with suppress(DamagedError):
        return Survey.load(path)
    networks = workspace.networks
    frames = workspace.progress.each(f"track {footage.name}", footage.read(numbers), len(numbers))
    Survey.of(networks, footage, numbers, frames, boxes, spool).save(path)
    return Survey.load(path)


def solve(
    workspace: Workspace,
    footage: Footage,
    survey: Survey,
    faces: Sequence[int],
    settings: PrepSettings,
    spool: Spool,
    known: Known | None = None,
    frontal: Track | None = None,
) -> Track:
    focal = settings.focal and settings.focal / FILM_BACK_MM * footage.display_size[0]
    return solve_track(workspace.networks, footage, survey, faces, focal, known, frontal, spool, workspace.progress)
