"""Rendering with a model that paints each frame's crop from one still of the source."""

from functools import cached_property

import numpy as np

from faceswap3d.composite.painter import Painter
from faceswap3d.edits.intake import Intake
from faceswap3d.media import Frame
from faceswap3d.stages.casting import Casting
from faceswap3d.stages.methods import CropModel, CropSwapper
from faceswap3d.stages.pasting import UV_SIZE, Paster
from faceswap3d.stages.reference import References
from faceswap3d.stages.rendering import Rendering
from faceswap3d.stages.shots import Shot
from faceswap3d.stages.workspace import Workspace
from faceswap3d.store.model import Model
from faceswap3d.store.take import Element
from faceswap3d.store.track import Track


class CropRendering(Rendering):
    def __init__(
        self, workspace: Workspace, shot: Shot, model: Model, trained: CropModel, casting: Casting, intake: Intake
    ) -> None:
        super().__init__(workspace, shot, model, casting, intake)
        references = References.of(workspace.project, self._source, casting.reference)
        self._trained, (row, self._still) = trained, trained.reference(references.clips, list(references.labels))
        workspace.progress.note(f"the reference for {self._source} is {references.labels[row]}")
        self._begin(intake.changes, references.key, row)

    def prepare(self) -> None:
        _ = self._fixed, self._unfixed

    def plain(self, frame: Frame) -> Element:
        return _pasted(*self._unfixed, frame)

    def _draw(self, frame: Frame) -> Element:
        return _pasted(*self._fixed, frame, self.edits.kept(UV_SIZE, frame.number), self.edits.strength(frame.number))

    @cached_property
    def _fixed(self) -> tuple[Paster, CropSwapper]:
        return self._on(self.shot.fixes.applied_to(self.shot.track)) if self.shot.fixes.offsets else self._unfixed

    @cached_property
    def _unfixed(self) -> tuple[Paster, CropSwapper]:
        return self._on(self.shot.track)

    def _on(self, track: Track) -> tuple[Paster, CropSwapper]:
        paster = Paster(self.shot.footage, track, self._occluders(track), self._painter)
        upright = Painter(self._workspace.renderer, self._workspace.device)  # a crop is never mirrored
        return paster, self._trained.swapper(self._still, track, upright, self._outline)


def _pasted(
    paster: Paster, swapper: CropSwapper, frame: Frame, kept: np.ndarray | None = None, strength: float = 1.0
) -> Element:
    look = paster.look(frame)
    swapped = swapper.swap(look.crop, look.visible, look.index)
    return paster.element(look, swapped.crop, swapped.geometry, kept, strength)
