"""A take: one shot's rendered faces and mattes, which `blend` composites without the model."""

from dataclasses import asdict, dataclass, fields
from pathlib import Path

import numpy as np

from faceswap3d.errors import UsageError
from faceswap3d.media import Box
from faceswap3d.store.records import DamagedError, digest, load_manifest, load_record, save_record


@dataclass(frozen=True)
class Element:
    """One frame's new face, over `box` of the plate."""

    box: Box
    width: float  # of the face, in pixels
    face: np.ndarray  # (H, W, 3) float16, scene-linear and not premultiplied
    shift: np.ndarray  # (h, w, 2) float32, coarse: from each pixel to the one in the plate that belongs under the face
    geometry: np.ndarray  # (G, G, 3) the mesh in head space; it and the matrices are as in its Scene
    camera_from_head: np.ndarray
    plate_from_camera: np.ndarray
    crop_from_plate: np.ndarray
    # These are (H, W) uint8.
    matte: np.ndarray  # how much of the face to show
    coverage: np.ndarray  # of the whole mesh; where the matte ends with it, the edge is a true outline
    skin: np.ndarray  # where face and plate both show plain skin, and so should agree in colour
    occlusion: np.ndarray  # what passes in front, and stays as it is
    revealed: np.ndarray  # where the old face stood out past the new, and `shift` has moved it away
    # These are (H, W, 3) float16, and are there only when an edit needs them.
    unedited: np.ndarray | None = None  # `face` before texture edits, from which blending judges colour
    relight: np.ndarray | None = None  # the gain of added light, for face and plate; it fades to 1 by the box's edge


_PLANES = [field.name for field in fields(Element)[2:]]


@dataclass(frozen=True)
class Take:
    key: str  # changes with the model, the source, the track and the render settings
    source: str
    model: str
    face: str
    faceless: list[int]  # frames that have no element, and pass through, since no face was found
    skipped: list[int]  # and those that the artist asked to leave
    moved: dict[str, str]  # for each frame with a pose offset or an edit, a digest of them

    @property
    def blank(self) -> set[int]:
        """The frames that pass through, for either reason."""
        return {*self.faceless, *self.skipped}

    def save(self, shot: Path) -> None:
        save_record(shot / "take" / "take.safetensors", "take", asdict(self), {})

    @classmethod
    def load(cls, shot: Path, name: str) -> "Take":
        path = shot / "take" / "take.safetensors"
        if not path.is_file():
            raise UsageError(f"{name} has no rendered faces in this project: run `faceswap3d swap` on it first")
        return cls(**load_manifest(path, "take"))

    def has(self, shot: Path, number: int) -> bool:
        return self.find(shot, number) is not None

    def find(self, shot: Path, number: int) -> Element | None:
        """The frame's element, if it is there, whole and up to date."""
        try:
            manifest, planes = load_record(_element_path(shot, number), "element")
        except DamagedError:
            return None
        if manifest["key"] != self._key(number):
            return None
        element = Element(Box(*manifest["box"]), width=manifest["width"], **planes)
        return element if _fits_its_box(element) else None

    def write(self, shot: Path, number: int, element: Element) -> None:
        manifest = {"key": self._key(number), "box": element.box, "width": element.width}
        planes = {name: plane for name in _PLANES if (plane := getattr(element, name)) is not None}
        save_record(_element_path(shot, number), "element", manifest, planes)

    def read(self, shot: Path, number: int) -> Element:
        if (element := self.find(shot, number)) is None:
            raise UsageError(f"another swap of this shot replaced frame {number}: run `faceswap3d swap` again")
        return element

    def stamp(self, number: int) -> str:
        """Changes with the frame's face, or its lack of one."""
        return digest(self._key(number), number, number in self.faceless or number in self.skipped)

    def _key(self, number: int) -> str:
        return self.key + self.moved.get(str(number), "")


def _fits_its_box(element: Element) -> bool:
    """Compiled kernels read these planes, and check no index."""
    (x0, y0, x1, y1), shift = element.box, element.shift
    mattes = element.matte, element.coverage, element.skin, element.occlusion, element.revealed
    pictures = (each for each in (element.face, element.unedited, element.relight) if each is not None)
    return (
        all((matte.shape, matte.dtype) == ((y1 - y0, x1 - x0), np.uint8) for matte in mattes)
        and all((picture.shape, picture.dtype) == ((y1 - y0, x1 - x0, 3), np.float16) for picture in pictures)
        and (shift.shape[2:], shift.dtype) == ((2,), np.float32)
    )


def _element_path(shot: Path, number: int) -> Path:
    return shot / "take" / f"face.{number:04d}.safetensors"
