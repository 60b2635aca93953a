"""Rendering with a model that has learned the source's mesh and texture, which every edit can change."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial

from faceswap3d.comb.swapper import Lighting
from faceswap3d.composite.drawing import draw
from faceswap3d.edits.intake import Intake, with_pixels_placed
from faceswap3d.edits.picking import uv_under
from faceswap3d.errors import UsageError
from faceswap3d.face.posing import rebased
from faceswap3d.geometry.scene import EditedScene
from faceswap3d.media import Frame
from faceswap3d.stages.casting import Casting
from faceswap3d.stages.methods import MeshModel, SceneMaker
from faceswap3d.stages.rendering import Rendering
from faceswap3d.stages.shots import Shot
from faceswap3d.stages.workspace import Workspace
from faceswap3d.store.model import Model
from faceswap3d.store.records import digest, load_record, opens, save_record
from faceswap3d.store.take import Element
from faceswap3d.store.track import Track


class MeshRendering(Rendering):
    def __init__(
        self, workspace: Workspace, shot: Shot, model: Model, trained: MeshModel, casting: Casting, intake: Intake
    ) -> None:
        super().__init__(workspace, shot, model, casting, intake)
        self._trained, self.learned = trained, trained.face(self._source)
        changes, self._assets = intake.bring(self.learned)
        self.edits = self._editor(changes)  # a pixel is picked on the face as the other edits shape it
        self._begin(with_pixels_placed(changes, self._uv_under))

    def scene(self, frame: Frame) -> EditedScene:
        decoded = self._swapper.scene(frame, self._lighting, self.edits.expression(frame.number))
        return self.edits.apply(decoded, frame.number)

    def prepare(self) -> None:
        _ = self._swapper, self._unfixed, self._lighting

    def plain(self, frame: Frame) -> Element:
        scene = EditedScene(**vars(self._unfixed.scene(frame, self._lighting)))
        return draw(scene, self.shot.footage, frame, self._painter)

    def _draw(self, frame: Frame) -> Element:
        return draw(self.scene(frame), self.shot.footage, frame, self._painter)

    def _uv_under(self, number: int | None, pixel: Sequence[float]) -> list[float]:
        footage, track = self.shot.footage, self.shot.track
        number = footage.numbers[0] if number is None else number
        found = track.found[track.index(number)]
        if not (uv := found and uv_under(pixel, self.scene(footage.first_frame([number])), footage, self._painter)):
            raise UsageError(
                f"--tattoo: pixel {pixel[0]:g},{pixel[1]:g} of frame {number} is not on the new face; "
                "count from the top left"
            )
        return uv

    @cached_property
    def _swapper(self) -> SceneMaker:
        return (
            self._swapper_on(self.shot.fixes.applied_to(self.shot.track)) if self.shot.fixes.offsets else self._unfixed
        )

    @cached_property
    def _unfixed(self) -> SceneMaker:
        return self._swapper_on(self.shot.track)

    @cached_property
    def _lighting(self) -> Lighting:
        """Solved once, and on the track without its fixes, so that a fix changes only its own frames."""
        key = digest(self.model.key, self._source, self.shot.key, Lighting._fields)
        path, load = self.shot.folder / f"light-{key}.safetensors", partial(load_record, schema="light")
        if not opens(load, path):
            save_record(path, "light", {}, self._unfixed.study_light()._asdict())
        return Lighting(**load(path)[1])

    def _swapper_on(self, track: Track) -> SceneMaker:
        shot, occluders = self.shot, self._occluders(track)
        if shot.known:  # without the fixes, or one frame's turn would sway every frame's expression
            track = replace(rebased(shot.track, shot.known.neutral), camera_from_head=track.camera_from_head)
        return self._trained.swapper(self._source, shot.footage, track, shot.known, occluders, self._outline)
