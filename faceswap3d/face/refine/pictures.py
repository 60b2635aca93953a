"""Grey pictures of a face, cut from a clip's frames without resampling. The survey cuts most, so as to read it once."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from faceswap3d.face.spool import Spool
from faceswap3d.face.window import exposure_of
from faceswap3d.geometry.boxes import box_around
from faceswap3d.geometry.template import rigidity, template
from faceswap3d.geometry.transforms import fit_similarity, scaling, transform
from faceswap3d.media import Box, Footage, Frame
from faceswap3d.media.encoding import encode
from faceswap3d.media.tints import LUMINANCE

_MARGIN_MM = (30.0, 60.0)  # round the landmarks of a frontal face, and of a profile, which they fall short of
_FACING = (0.95, 0.7)  # the cosines of those turns
_LOST_MARGIN_MM = 135.0
_MAX_PIXELS_PER_MM = 2.6  # so at least half that, where the plate has as many. Fewer make a pose measurably worse


class Cut(NamedTuple):
    """Part of a frame, in blocks of step x step pixels."""

    number: int
    box: Box
    step: int

    @classmethod
    def around(cls, footage: Footage, number: int, landmarks: np.ndarray, lost: bool = False) -> "Cut":
        """If the face is `lost`, these are the landmarks of the nearest frame that has some."""
        plate_from_display = np.linalg.inv(footage.display_from_stored)
        scale, rotation, _ = fit_similarity(template(), landmarks, rigidity())
        per_mm = scale * np.linalg.svdvals(plate_from_display[:2, :2])
        margin = per_mm[0] * (_LOST_MARGIN_MM if lost else np.interp(rotation[2, 2], _FACING[::-1], _MARGIN_MM[::-1]))
        box = box_around(transform(plate_from_display, landmarks[:, :2]), margin, footage)
        return cls(number, box, min(math.ceil(per_mm[1] / _MAX_PIXELS_PER_MM), box.x1 - box.x0, box.y1 - box.y0))

    def grey(self, frame: Frame) -> np.ndarray:
        """Encoded, as uint8. It is softened a little, or flow would hold on to the grid of pixels."""
        luminance = cv2.GaussianBlur(cv2.transform(frame.linear(self.box, self.step), LUMINANCE[None]), (3, 3), 0.5)
        return cv2.convertScaleAbs(encode(luminance * exposure_of(luminance)), alpha=255)


class Pictures:
    """By the index of their frame. `spool` holds the grey picture of each of the `cuts`."""

    def __init__(self, footage: Footage, cuts: dict[int, Cut], spool: Spool) -> None:
        self._plate_from_display, self._cuts, self._spool = np.linalg.inv(footage.display_from_stored), cuts, spool

    def __contains__(self, index: int) -> bool:
        return index in self._cuts

    def __getitem__(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        """The float32 picture, and the map to its pixels from display pixels."""
        cut = self._cuts[index]
        picture_from_plate = scaling(1 / cut.step) @ scaling(1, -cut.box.x0, -cut.box.y0)
        return self._spool[cut].astype(np.float32), picture_from_plate @ self._plate_from_display
