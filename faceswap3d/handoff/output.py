"""An output of layers, in place of a comp."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from pathlib import Path

from faceswap3d.errors import UsageError
from faceswap3d.files import writing
from faceswap3d.handoff.files import LayerFiles
from faceswap3d.handoff.passes import Passes
from faceswap3d.handoff.sheets import FaceFrame, layer_sheet, plate_sheet, stabilise_sheet
from faceswap3d.media import Frame, Output, Seal
from faceswap3d.media.canvas import Canvas
from faceswap3d.media.layers import LOSSLESS, Sheet
from faceswap3d.media.outputs import check_targets
from faceswap3d.store.take import Take

TAKE_NOTE = "faceswap3d:take"


class LayerOutput(Output):
    """Set these before entering, and `add` a frame's face before writing that frame, which stays the plate."""

    take: Take
    plate_seal: Seal

    def __init__(
        self,
        canvas: Canvas,
        passes: Passes,
        names: LayerFiles,
        numbers: Sequence[int],
        codec: str | None,
        protected: Iterable[Path],
    ) -> None:
        self._canvas, self._passes, self._names, self.codec = canvas, passes, names, codec and codec.lower()
        self.path, self.numbers, self.colorspace = names.path, numbers, canvas.space.name
        if self.codec and self.codec not in LOSSLESS:
            raise UsageError(f"--layers takes a lossless --codec ({', '.join(LOSSLESS)}), not {codec}")
        if names.pattern is None and len(numbers) > 1:
            raise UsageError(
                f"cannot write {len(numbers)} frames to {self.path}: number them, as in {self.path.stem}.####.exr"
            )
        self.files = [names.file(number) for number in numbers]
        self.maps = {number: names.stabilise.file(number) for number in numbers}
        self.plates = {} if canvas.holds_plate else {number: names.plate.file(number) for number in numbers}
        with writing(self.path):
            sides = [*self.maps.values(), *self.plates.values()]
            check_targets([*self.files, *sides], [*canvas.footage.files, *protected])
        self._drawn: dict[int, tuple[Sheet | None, Sheet, Sheet]] = {}

    def add(self, frame: Frame, face: FaceFrame) -> None:
        self._drawn[frame.number] = self._sheets(frame, face)

    def _opened(self) -> AbstractContextManager[Callable[[Frame], None]]:
        return nullcontext(self._store)

    def _sheets(self, frame: Frame, face: FaceFrame | None) -> tuple[Sheet | None, Sheet, Sheet]:
        layers = layer_sheet(self._canvas, self._passes, frame, face)
        stamped = replace(layers, notes={TAKE_NOTE: self.take.stamp(frame.number)})
        plate = plate_sheet(self._canvas, frame) if frame.number in self.plates else None
        return plate, stamped, stabilise_sheet(self._canvas, frame, face)

    def _store(self, frame: Frame) -> None:
        """The layers come last, so a frame that has them is whole."""
        names, number = self._names, frame.number
        plate, layers, stabilise = self._drawn.pop(number) if number in self._drawn else self._sheets(frame, None)
        if plate:
            plate.write(self.plates[number], self.plate_seal, [number], self.codec)
        stabilise.write(self.maps[number], self.seal, [number], self.codec)
        layers.write(names.file(number), self.seal, [number], self.codec)
