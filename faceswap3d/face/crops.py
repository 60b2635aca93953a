"""Normalised crops: a face upright, at a standard size and exposure, in the networks' encoding."""

import cv2
import numpy as np

from faceswap3d.face.window import CORNERS, Window, exposure_of
from faceswap3d.geometry.surface import texel_centres
from faceswap3d.geometry.transforms import transform
from faceswap3d.media import Footage, Frame
from faceswap3d.media.encoding import encode
from faceswap3d.store.track import Track

MAX_CROP_SIZE = 1024


def normalise(frame: Frame, footage: Footage, crop_from_plate: np.ndarray, size: int) -> tuple[np.ndarray, float]:
    """The encoded crop, and the gain by which its light was multiplied."""
    plate_from_crop = np.linalg.inv(crop_from_plate)
    linear = Window.around(frame, footage, plate_from_crop, size).crop(plate_from_crop, size, cv2.INTER_CUBIC)
    exposure = exposure_of(linear)
    return encode(linear * exposure), exposure


def in_frame(footage: Footage, crop_from_plate: np.ndarray, size: int) -> np.ndarray:
    """(size, size) whether each pixel of a crop lies inside the plate."""
    plate_from_crop, limits = np.linalg.inv(crop_from_plate), (footage.width - 1, footage.height - 1)
    corners = transform(plate_from_crop, CORNERS)
    if (corners > 1).all() and (corners < limits).all():
        return np.ones((size, size), bool)
    x, y = np.moveaxis(transform(plate_from_crop, texel_centres(size)), -1, 0)
    return (x > 1) & (y > 1) & (x < limits[0]) & (y < limits[1])


def resize(image: np.ndarray, size: int) -> np.ndarray:
    while len(image) >= 2 * size:  # bilinear aliases past a factor of two, and area filters are slow but for halving
        image = cv2.resize(image, (len(image) // 2,) * 2, interpolation=cv2.INTER_AREA)
    return image if len(image) == size else cv2.resize(image, (size, size), interpolation=cv2.INTER_LINEAR)


def native_size(track: Track) -> int:
    """The crop size that keeps this footage's detail."""
    sides = 1 / np.linalg.svd(track.crop_from_plate[track.found, :2, :2], compute_uv=False)[:, 1]
    return int(np.clip(32 * np.ceil(np.percentile(sides, 75) / 32), 128, MAX_CROP_SIZE))


def stored_crop(picture: np.ndarray, masks: np.ndarray) -> np.ndarray:
    """(S, S, 5) uint8, from a uint8 crop and (M, M, 2) masks."""
    planes = (resize(cv2.convertScaleAbs(mask.clip(0, 1), alpha=255), len(picture)) for mask in cv2.split(masks))
    return cv2.merge([*cv2.split(picture), *planes])
