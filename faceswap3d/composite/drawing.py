"""Drawing a scene as an element: the face and its mattes, antialiased, over a box of the plate."""

import math

import cv2
import numpy as np

from faceswap3d.composite.decals import with_decals
from faceswap3d.composite.halves import to_half
from faceswap3d.composite.outline import REACH_MM, off_old_face, outline_shift
from faceswap3d.composite.painter import Painter, pixel_centres, window_of
from faceswap3d.composite.relighting import SPILL_MM, spilled
from faceswap3d.geometry.boxes import box_around
from faceswap3d.geometry.camera import project
from faceswap3d.geometry.scene import FACE_MM, UV_MM, EditedScene
from faceswap3d.geometry.transforms import scaling, smoothstep, transform
from faceswap3d.kernels.compiler import kernel
from faceswap3d.media import Footage, Frame
from faceswap3d.store.take import Element

_DECAL_SAMPLES = 3


def draw(scene: EditedScene, footage: Footage, frame: Frame, painter: Painter) -> Element:
    new, old = (project(scene.plate_from_head, geometry) for geometry in (scene.geometry, scene.target))
    reach = _reach(scene)
    margin = max(reach, 0 if scene.relight is None else SPILL_MM)
    box = box_around(np.stack([new, old])[..., :2].reshape(-1, 2), margin * scene.pixels_per_mm, footage)
    corner, size = np.array([box.x0, box.y0, 0]), (box.y1 - box.y0, box.x1 - box.x0)
    new, old = ((points - corner).astype(np.float32) for points in (new, old))
    face, (painted, plain, inner, coverage) = _layers(scene, scene.texture, new, size, painter)
    shift, old_face = outline_shift(scene, new, old, size, painter, reach)
    if scene.reshaped is not None:
        shift = off_old_face(shift, old_face, coverage)
    cells = pixel_centres(shift.shape) * np.divide(size, shift.shape[:2])[::-1] + (box.x0, box.y0)

    def from_crop(matte: np.ndarray, places: np.ndarray) -> np.ndarray:
        if matte.min() == matte.max():
            return np.full(size, matte[0, 0], np.float32)
        in_crop = transform(scaling(len(matte), -0.5, -0.5) @ scene.crop_from_plate, places)
        fine = cv2.resize(in_crop.astype(np.float32), size[::-1])
        return cv2.remap(matte, fine, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)

    clear = np.maximum(from_crop(scene.clear, cells + shift), inner / np.maximum(coverage, 1e-3))
    mattes = {
        "matte": painted * clear,
        "coverage": coverage,
        "skin": plain * clear,
        "occlusion": from_crop(scene.occlusion, cells),
        "revealed": cv2.resize(old_face, size[::-1]) * (1 - coverage),
    }
    unedited, relight = None if scene.unedited is None else _layers(scene, scene.unedited, new, size, painter)[0], None
    if scene.decals:
        unedited = face if unedited is None else unedited
        face = with_decals(face, scene, new, painter, max(_DECAL_SAMPLES, _samples(scene, scene.texture)))
    if scene.relight is not None:
        gain = 1 + painter.paint_straight(new, scene.relight - 1, size, _samples(scene, scene.texture))
        relight = 1 + scene.strength * (spilled(gain, scene, mattes, shift, frame, box) - 1)
    if scene.kept is not None:
        mattes["matte"] *= 1 - painter.paint_straight(new, scene.kept[..., None], size, 2)[..., 0]
    mattes["matte"] *= scene.strength
    return Element(
        box,
        FACE_MM * scene.pixels_per_mm,
        face=to_half(face),
        unedited=None if unedited is None else to_half(unedited),
        relight=None if relight is None else to_half(relight),
        shift=shift * float(smoothstep(0, 0.25, np.array(scene.strength))),
        geometry=scene.geometry,
        camera_from_head=scene.camera_from_head,
        plate_from_camera=scene.plate_from_camera,
        crop_from_plate=scene.crop_from_plate,
        **{name: cv2.convertScaleAbs(matte, alpha=255) for name, matte in mattes.items()},
    )


def _reach(scene: EditedScene) -> float:
    """The further an edit moves the rim of the face, the wider the plate must bend, or it would fold."""
    if scene.reshaped is None:
        return REACH_MM
    rim = np.r_[scene.reshaped[[0, -1]], scene.reshaped[:, [0, -1]].swapaxes(0, 1)]
    return REACH_MM + 3 * scene.strength * float(np.linalg.norm(rim, axis=-1).max())


def _layers(
    scene: EditedScene, texture: np.ndarray, points: np.ndarray, size: tuple[int, int], painter: Painter
) -> tuple[np.ndarray, np.ndarray]:
    """(H, W, 3) the face, and (4, H, W) its premultiplied masks and coverage.

    With enough samples for a small face and enough texels for a large one.
    """
    samples, filter_ = _samples(scene, texture), cv2.INTER_LINEAR
    if _texels_per_pixel(scene, texture) < 0.8:
        texture, filter_ = cv2.resize(texture, None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC), cv2.INTER_CUBIC
    masks = (scene.painted, scene.plain, scene.inner)
    layers = cv2.merge([texture, *(cv2.resize(mask, texture.shape[:2], interpolation=filter_) for mask in masks)])
    face, planes = np.zeros((*size, 3), np.float32), np.zeros((4, *size), np.float32)
    (rows, columns), inside = window_of(points, size)
    drawn = painter.paint(inside, layers, face[rows, columns].shape[:2], samples)
    _separate(drawn, rows.start, columns.start, face, planes)
    return face, planes


def _texels_per_pixel(scene: EditedScene, texture: np.ndarray) -> float:
    return len(texture) / (UV_MM * scene.pixels_per_mm)


def _samples(scene: EditedScene, texture: np.ndarray) -> int:
    return int(np.clip(math.ceil(1.5 * _texels_per_pixel(scene, texture) + 1), 2, 6))


@kernel
def _separate(layers: np.ndarray, top: int, left: int, face: np.ndarray, planes: np.ndarray) -> None:
    for y in range(layers.shape[0]):
        for x in range(layers.shape[1]):
            for channel in range(3):
                face[top + y, left + x, channel] = layers[y, x, channel] / max(layers[y, x, 6], np.float32(1e-3))
            for plane in range(4):
                planes[plane, top + y, left + x] = layers[y, x, 3 + plane]
