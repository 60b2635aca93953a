"""The pictures of a page that show a face."""

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from faceswap3d.composite.painter import Painter
from faceswap3d.face.detection import centre_of, side_of
from faceswap3d.face.window import Window
from faceswap3d.geometry.camera import intrinsics, project, rigid
from faceswap3d.geometry.surface import normals_of
from faceswap3d.geometry.transforms import picture_from_square
from faceswap3d.media import Footage, Frame
from faceswap3d.media.encoding import encode

VIEW_SIZE = 512
TURNTABLE = tuple(range(-90, 91, 10))  # degrees of yaw
_CONTEXT = 1.3  # a view's side, over a normalised crop's
_CLAY_SIZE = 280
_DISTANCE_MM, _FIELD_MM = 1500.0, 215.0
_LAMP = np.array([-0.35, -0.45, -0.82])
_CLAY, _BACKDROP = np.array([0.86, 0.82, 0.77]), 0.08


def view_of(frame: Frame, footage: Footage, crop_from_plate: np.ndarray) -> np.ndarray:
    """An encoded square of the frame round a face, at the plate's own exposure and the way up that it is shown."""
    crop = footage.display_from_stored @ np.linalg.inv(crop_from_plate)
    size = np.array(footage.display_size)
    side = min(_CONTEXT * side_of(crop), size.min())
    square = picture_from_square(centre_of(crop).clip(side / 2, size - side / 2), side, 0)
    plate_from_view = np.linalg.inv(footage.display_from_stored) @ square
    window = Window.around(frame, footage, plate_from_view, VIEW_SIZE)
    return encode(window.crop(plate_from_view, VIEW_SIZE, cv2.INTER_CUBIC))


def turntable(geometry: np.ndarray, painter: Painter) -> np.ndarray:
    """A (G, G, 3) shape in clay, from each angle of `TURNTABLE`, side by side (the paper's figure 4)."""
    normals = normals_of(geometry)
    lens = intrinsics(_CLAY_SIZE * _DISTANCE_MM / _FIELD_MM, (_CLAY_SIZE, _CLAY_SIZE))
    views = []
    for rotation in Rotation.from_euler("y", -np.array(TURNTABLE)[:, None], degrees=True).as_matrix():
        camera_from_head = rigid(rotation, np.array([0, 0, _DISTANCE_MM]) - rotation @ (0, 0, 20))
        clay = (0.16 + 0.84 * (normals @ rotation.T @ _LAMP).clip(0))[..., None] * _CLAY
        layers = painter.paint(project(lens @ camera_from_head, geometry), clay, (_CLAY_SIZE, _CLAY_SIZE), samples=2)
        views.append(layers[..., :3] + (1 - layers[..., 3:]) * _BACKDROP)
    return np.hstack(views)
