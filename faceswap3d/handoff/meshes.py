"""Writing faces as OBJ or USD, with their textures."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from faceswap3d.files import writing
from faceswap3d.frames import FILM_RATE
from faceswap3d.handoff.files import numbered, plain
from faceswap3d.handoff.world import in_world
from faceswap3d.media import Box, Seal, write_picture
from faceswap3d.media.colour import named_space
from faceswap3d.media.colour_tags import WORKING
from faceswap3d.media.layers import Layer, Sheet
from faceswap3d.media.meshes import Camera, Mesh, Pose
from faceswap3d.media.names import Pattern
from faceswap3d.media.obj import ObjWriter

USD_SUFFIXES = (".usdc", ".usda", ".usd", ".usdz")


class TexturedFace(NamedTuple):
    number: int | None  # None for a performer's, which belongs to no frame
    pose: Pose
    texture: np.ndarray  # (T, T, 3) scene-linear


@dataclass(frozen=True)
class MeshFiles:
    path: Path  # for OBJs of several frames, a pattern
    numbers: Sequence[int] = ()  # a shot's frames

    @classmethod
    def at(cls, path: Path, numbers: Sequence[int]) -> "MeshFiles":
        """An OBJ holds one frame, so for several `face.obj` becomes `face.####.obj`."""
        if path.suffix.lower() == ".obj" and len(numbers) > 1 and not Pattern.parse(path):
            path = path.with_stem(f"{path.stem}.####")
        return cls(path, numbers)

    @property
    def is_obj(self) -> bool:
        return self.path.suffix.lower() == ".obj"

    @property
    def all(self) -> list[Path]:
        kinds = (self.mesh, self.material, self.texture) if self.is_obj else (self.mesh, self.texture)
        numbers: Sequence[int | None] = self.numbers or (None,)
        return list(dict.fromkeys(kind(number) for kind in kinds for number in numbers))

    def mesh(self, number: int | None) -> Path:
        return self._pattern.file(number) if self._pattern and number is not None else self.path

    def material(self, number: int | None) -> Path:
        return self.path.with_name(f"{self._name}.{number:04d}.mtl" if self._pattern else f"{self._name}.mtl")

    def texture(self, number: int | None) -> Path:
        """Modellers read PNG. A shot's USD has EXRs, which keep the plate's highlights."""
        textures = numbered(self.path.parent, f"{self._name}_textures", ".png" if self.is_obj else ".exr")
        return textures.folder / "neutral.png" if number is None else textures.file(number)

    @property
    def _pattern(self) -> Pattern | None:
        return Pattern.parse(self.path) if self.is_obj and self.numbers else None

    @property
    def _name(self) -> str:
        return plain(self._pattern.name if self._pattern else self.path.stem)


def write_obj(files: MeshFiles, mesh: Mesh, faces: Iterable[TexturedFace], seal: Seal) -> None:
    writer = ObjWriter(mesh, seal)
    for number, pose, texture in faces:
        frames = [] if number is None else [number]
        _write_texture(files.texture(number), texture, seal, frames)
        writer.write(files.mesh(number), in_world(pose).points, files.material(number), files.texture(number), frames)


def write_usd(
    files: MeshFiles,
    mesh: Mesh,
    faces: Iterable[TexturedFace],
    seal: Seal,
    camera: Camera | None = None,
    rate: Fraction = FILM_RATE,
) -> None:
    """The face is hidden in the frames that `faces` leaves out."""
    from faceswap3d.media.usd import Timeline, UsdWriter, usd_failures

    path, numbers = files.path, files.numbers
    with (
        seal.publishing(path, numbers) as partial,
        writing(path),
        usd_failures(path),
        TemporaryDirectory(prefix=".usd-", dir=path.parent) as scratch,
    ):
        writer = UsdWriter(Path(scratch, "face.usdc"), mesh, seal.mark, Timeline(numbers, rate) if numbers else None)
        if path.suffix.lower() == ".usdz":
            # The package's signature covers its textures, which need only the mark.
            files, seal = replace(files, path=Path(scratch, "face.usdc")), _Marked(seal.mark)
        if camera:
            writer.add_camera(camera)
        shown = set()
        for number, pose, texture in faces:
            _write_texture(files.texture(number), texture, seal, [] if number is None else [number])
            writer.add_face(number, pose, files.texture(number).relative_to(files.path.parent).as_posix())
            shown.add(number)
        for number in numbers if len(shown) < len(numbers) else ():
            writer.show(number, number in shown)
        writer.finish(partial)


@dataclass(frozen=True)
class _Marked(Seal):
    mark: str


def _write_texture(path: Path, texture: np.ndarray, seal: Seal, frames: list[int]) -> None:
    if path.suffix == ".png":
        write_picture(path, texture, seal)
    else:
        whole = Box(0, 0, *texture.shape[1::-1])
        Sheet([Layer("", "RGB", texture)], whole, whole, named_space(WORKING)).write(path, seal, frames)
