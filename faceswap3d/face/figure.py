"""Telling a person from the background, round their face."""

import cv2
import numpy as np

from faceswap3d.face.networks import PERSON_SIZE, FaceNetworks
from faceswap3d.face.window import Window
from faceswap3d.geometry.transforms import scaling, smoothstep, warp
from faceswap3d.media import Footage, Frame
from faceswap3d.media.encoding import encode

_CONTEXT = scaling(1.8, -0.4, -0.3)  # the crop from a square of head and shoulders, which the person network needs


def context_of(crop_from_plate: np.ndarray) -> np.ndarray:
    """The plate from the square that `find_person` reads."""
    return np.linalg.inv(crop_from_plate) @ _CONTEXT


def find_person(
    networks: FaceNetworks, frame: Frame, footage: Footage, crop_from_plate: np.ndarray, gain: float, size: int
) -> np.ndarray:
    """(size, size) the chance of a person, in a normalised crop whose light was multiplied by `gain`."""
    plate_from_context = context_of(crop_from_plate)
    context = Window.around(frame, footage, plate_from_context, PERSON_SIZE).crop(plate_from_context, PERSON_SIZE)
    person = networks.person(encode(context * gain)[None])[0]
    return warp(person, scaling(PERSON_SIZE) @ np.linalg.inv(_CONTEXT) @ scaling(1 / size), size)


def figure_and_ground(crop: np.ndarray, person: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(S, S) masks of each. Near the soft edge of `person`, a pixel is a mix of the colours on each side.

    Where those colours are alike the pixel belongs to neither.
    """
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (9, 9))
    inner, outer = (cv2.erode(side.astype(np.float32), disc) for side in (person > 0.7, person < 0.2))
    colours = np.stack(cv2.split(crop))
    near, far = (_colours_round(colours, side) for side in (inner, outer))
    contrast = ((near - far) ** 2).sum(0)
    share = smoothstep(0.2, 0.8, ((colours - far) * (near - far)).sum(0) / (contrast + 1e-8))
    edge = (1 - inner - outer) * smoothstep(0.06, 0.15, np.sqrt(contrast))
    return inner + edge * share + (1 - inner - outer - edge) * (person > 0.9), outer + edge * (1 - share)


def _colours_round(colours: np.ndarray, side: np.ndarray) -> np.ndarray:
    """(3, S, S) the mean of the colours on one side, near each pixel."""
    sums = cv2.GaussianBlur(cv2.pyrDown(cv2.merge([side, *(colours * side)])), (0, 0), 1.87)
    total, *planes = cv2.split(cv2.pyrUp(sums, dstsize=side.shape[::-1]))
    return np.stack(planes) / (total + 1e-8)
