"""Rendering one tracked shot with one model. Frames may be asked for in any order, and each is rendered once."""

from abc import ABC, abstractmethod

import numpy as np

from faceswap3d.composite.painter import Painter
from faceswap3d.edits.changes import Changes
from faceswap3d.edits.editor import Editor
from faceswap3d.edits.intake import Intake
from faceswap3d.edits.ledger import Ledger
from faceswap3d.media import Frame
from faceswap3d.occlusion.matte import Occluders
from faceswap3d.stages.casting import Casting
from faceswap3d.stages.shots import Shot
from faceswap3d.stages.takes import frame_keys
from faceswap3d.stages.workspace import Workspace
from faceswap3d.store.model import Model
from faceswap3d.store.records import digest
from faceswap3d.store.take import Element, Take
from faceswap3d.store.track import Track


class Rendering(ABC):
    """The shot is drawn with its stored edits, and with `intake`'s changes to them, which `save` stores.

    A subclass ends its own start with `_begin`.
    """

    def __init__(self, workspace: Workspace, shot: Shot, model: Model, casting: Casting, intake: Intake) -> None:
        self._source = casting.source or model.names[0]
        self._outline = 1.0 if casting.outline is None else casting.outline
        self._workspace, self._casting, self.hooks = workspace, casting, intake.hooks
        self.shot, self.model, self.ledger = shot, model, Ledger(shot.folder)
        self._painter = Painter(workspace.renderer, workspace.device, np.linalg.det(shot.track.plate_from_camera) < 0)
        self._assets: dict[str, np.ndarray] = {}

    def _begin(self, changes: Changes, *choices: object) -> None:
        """`choices` are whatever else decides the faces."""
        shot, self._changes, self.edits = self.shot, changes, self._editor(changes)
        self.take = Take(
            key=digest(self.model.key, self._source, shot.key, self._outline, *choices),
            source=self._source,
            model=self.model.folder.name,
            face=",".join(map(str, shot.faces)),
            faceless=shot.track.numbers[~shot.track.found].tolist(),
            skipped=sorted(shot.fixes.skip),
            moved=frame_keys(shot.fixes, self.edits.edits, shot.footage.numbers),
        )

    def try_hooks(self) -> None:
        """On the first frame that has a face."""
        if self.hooks:
            self._draw(self.shot.footage.first_frame(self.shot.track.numbers[self.shot.track.found].tolist()))

    def save(self) -> None:
        """Make this the shot's take, which `blend` composites and later commands carry on from."""
        self.ledger.commit(self._changes, self._assets)
        self.take.save(self.shot.folder)
        self._casting.save(self.shot.folder)

    def element(self, frame: Frame) -> Element:
        if (element := self.take.find(self.shot.folder, frame.number)) is None:
            element = self._draw(frame)
            self.take.write(self.shot.folder, frame.number, element)
        return element

    @abstractmethod
    def prepare(self) -> None:
        """Build and solve what all frames share. After this, they may be asked for on several threads at once."""

    @abstractmethod
    def plain(self, frame: Frame) -> Element:
        """With no edits and no fixes. It is not stored."""

    @abstractmethod
    def _draw(self, frame: Frame) -> Element: ...

    def _editor(self, changes: Changes) -> Editor:
        def asset(kind: str, name: str) -> np.ndarray:
            return self._assets[name] if name in self._assets else self.ledger.asset(kind, name)

        return Editor(self.ledger.after(changes), asset, self.hooks, self._painter)

    def _occluders(self, track: Track) -> Occluders:
        return Occluders(track, self.shot.appearance, self._workspace.matte_network)
