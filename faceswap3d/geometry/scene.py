"""One frame's new face before it is drawn: what a method gives, and what an artist's edits change."""

from dataclasses import dataclass

import numpy as np

FACE_MM = 140.0  # from cheek to cheek
UV_MM = 205.0  # across the UV square, at the scale of its middle


@dataclass(frozen=True)
class Decal:
    """Art that lies on the skin, at its own resolution."""

    art: np.ndarray  # (H, W, 4) reflectance, premultiplied, and alpha
    places: np.ndarray  # (G, G, 2) where each point of the mesh lies in the art, which spans 0 to 1
    mode: str  # normal, multiply, screen or overlay


@dataclass(frozen=True)
class Scene:
    """Geometry images are (G, G, 3) mm in head space, textures lie in the same UV space, and all are float32."""

    camera_from_head: np.ndarray  # (3, 4)
    plate_from_camera: np.ndarray  # (3, 3)
    crop_from_plate: np.ndarray  # (3, 3) to the normalised crop's unit square
    pixels_per_mm: float  # in the plate, at the face
    geometry: np.ndarray  # the new face
    rest: np.ndarray  # the same with no expression
    target: np.ndarray  # the face in the plate
    texture: np.ndarray  # (T, T, 3) scene-linear, lit as the plate is
    light: np.ndarray  # (L, L, 3) the part of `texture` that is the plate's light and exposure, as a gain
    painted: np.ndarray  # (M, M) how much of the new face shows: the paper's painted mask
    plain: np.ndarray  # (M, M) skin without brows, eyes, nostrils and lips
    inner: np.ndarray  # (M, M) the features, which are never taken for hair
    clear: np.ndarray  # (S, S) in the crop: 0 where the target's hair reaches in over the face's edge
    occlusion: np.ndarray  # (S, S) in the crop: 1 where something passes in front

    @property
    def plate_from_head(self) -> np.ndarray:
        return self.plate_from_camera @ self.camera_from_head


@dataclass(frozen=True)
class EditedScene(Scene):
    """A scene with what only an artist's edits add to it."""

    unedited: np.ndarray | None = None  # `texture` as it was decoded, if it has been changed since
    decals: tuple[Decal, ...] = ()
    relight: np.ndarray | None = None  # (G, G, 3) the gain of added light
    kept: np.ndarray | None = None  # (M, M) where the plate's own eyes or mouth show through
    reshaped: np.ndarray | None = None  # (G, G, 3) how far edits have moved each point
    strength: float = 1.0  # how much of all this shows
