"""Getting one face's landmarks in one frame, by showing the network the crop that it knows best."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from faceswap3d.face.detection import centre_of, detect_faces, overlap, side_of
from faceswap3d.face.networks import LANDMARK_SIZE, FaceNetworks
from faceswap3d.face.window import Window, exposure_of
from faceswap3d.geometry.landmarks import CHIN, EYE_LINE, NOSE, OVAL
from faceswap3d.geometry.transforms import picture_from_square, smoothstep, transform
from faceswap3d.media import Footage, Frame
from faceswap3d.media.encoding import encode

_KEEP_PRESENCE = 2.0  # logits: about 30 for a frontal face, 17 at 60 degrees and 4 at 80
_START_PRESENCE = 5.0
_STRAINED_PRESENCE = 7.0  # below this, other crops are tried
_EASY_PRESENCE = 14.0  # and above this, the plain one again
_RESIZING = 0.05  # the share of an unsure change of size that the next crop takes
_WIDENED = np.array([[0.75, 0, 0.125], [0, 1, 0], [0, 0, 1]])  # the network knows a profile when it is drawn wider
_CENTRE = np.array([0.5, 0.5])
_PRESENCE = attrgetter("presence")


@dataclass(frozen=True)
class Sighting:
    landmarks: np.ndarray  # (478, 3) display pixels; z grows away from the camera
    presence: float
    square: np.ndarray  # display pixels from the unit square in which to look next
    seen_in: np.ndarray  # the square in which they were found
    widened: bool
    shown: "Shown | None" = None  # runs do not keep it


class Shown(NamedTuple):
    """What the network was shown."""

    crop: np.ndarray  # encoded
    square: np.ndarray


class Spotter:
    """Averages the landmarks of `boxes` perturbed boxes (paper 3.1)."""

    def __init__(self, networks: FaceNetworks, footage: Footage, boxes: int) -> None:
        self._networks, self._footage = networks, footage
        self._plate_from_display = np.linalg.inv(footage.display_from_stored)
        # Shifts of half the network's first strides average out its aliasing. Every frame gets the same ones.
        turns = 2 * np.pi * (np.arange(boxes) + 0.25) / boxes
        reach = 0.012 if boxes > 1 else 0.0
        self._nudges = [
            picture_from_square(_CENTRE + reach * np.array([np.cos(t), np.sin(t)]), 1 + 2 * reach * (-1) ** k, 0)
            for k, t in enumerate(turns)
        ]

    def discover(self, frame: Frame, detected: np.ndarray) -> Sighting | None:
        """The face that the detector saw in a square, if it is one."""
        best = self._look(frame, detected, False, [np.eye(3)])
        if best.presence < _STRAINED_PRESENCE:
            # In profile the detector's two eyes are one, and give no roll.
            quarter = round(_roll(detected) / (np.pi / 2)) * np.pi / 2
            upright = picture_from_square(centre_of(detected), side_of(detected), quarter)
            best = max(best, *(self._look(frame, each, True, [np.eye(3)]) for each in _sizes(upright)), key=_PRESENCE)
        if best.presence < 0:
            return None
        best = max(best, self._settle(frame, best.square, best.widened), key=_sureness)
        return best if _holds(best, _START_PRESENCE) else None

    def follow(self, frame: Frame, last: Sighting) -> Sighting | None:
        """The face of a neighbouring frame, in this one."""
        best = self._settle(frame, last.square, last.widened and last.presence < _EASY_PRESENCE)
        if best.presence < _STRAINED_PRESENCE:
            best = max([best, *self._other_crops(frame, last)], key=_PRESENCE)
        best = replace(best, square=_next_square(best, last.square))
        return best if _holds(best, _KEEP_PRESENCE) else None

    def _other_crops(self, frame: Frame, last: Sighting) -> list[Sighting]:
        """Unsure landmarks give a poor crop for the next frame, so try the last crop, and the detector's."""
        around = last.square @ picture_from_square(_CENTRE, 2.5, 0)
        squares = [last.square, last.seen_in]
        for found in detect_faces(self._networks, frame, self._footage, [around])[:1]:
            if overlap(found, last.square):
                squares += [found, *_sizes(picture_from_square(centre_of(found), side_of(found), _roll(last.square)))]
        looks = [self._look(frame, square, widened, [np.eye(3)]) for square in squares for widened in (False, True)]
        nose, reach = last.landmarks[NOSE[5], :2], 0.2 * side_of(last.square)  # or an ear might pass for the face
        looks = [look for look in looks if np.linalg.norm(look.landmarks[NOSE[5], :2] - nose) < reach]
        return [look for look in looks if _same_size(look.square, last.square)]

    def _settle(self, frame: Frame, square: np.ndarray, widened: bool) -> Sighting:
        """Look again while the face lies off the square's centre, since landmarks lag toward where we looked."""
        looks: list[Sighting] = []
        for _ in range(3):
            looks.append(self._look(frame, square, widened, self._nudges))
            before, square = square, _next_square(looks[-1], square)
            if looks[-1].presence < 0 or np.abs(square - before).max() < 0.04 * side_of(before):
                break
        return max(reversed(looks), key=lambda look: min(look.presence, _STRAINED_PRESENCE))

    def _look(self, frame: Frame, square: np.ndarray, widened: bool, nudges: Sequence[np.ndarray]) -> Sighting:
        window = Window.around(frame, self._footage, self._plate_from_display @ square, LANDMARK_SIZE)
        squares = np.stack([square @ nudge @ (_WIDENED if widened else np.eye(3)) for nudge in nudges])
        crops = np.stack([window.crop(self._plate_from_display @ each, LANDMARK_SIZE) for each in squares])
        crops *= exposure_of(crops[0])
        crops = encode(crops)
        points, presence = self._networks.landmarks(crops)
        depth = points[..., 2:] * np.linalg.norm(squares[:, :2, 1], axis=1)[:, None, None]
        landmarks = np.concatenate([transform(squares, points[..., :2]), depth], -1).mean(0).astype(np.float32)
        shown = Shown(crops[0], squares[0])
        return Sighting(landmarks, float(presence.mean()), _square_around(landmarks), square, widened, shown)


def _next_square(sighting: Sighting, before: np.ndarray) -> np.ndarray:
    """Unsure landmarks fill whatever crop they are given, which could then shrink on to an eye and a nose."""
    if sighting.presence > _EASY_PRESENCE:
        return sighting.square
    side = side_of(before) * (side_of(sighting.square) / side_of(before)) ** _RESIZING
    return picture_from_square(centre_of(sighting.square), side, _roll(sighting.square))


def _holds(sighting: Sighting, presence: float) -> bool:
    return sighting.presence > presence and side_of(sighting.square) > 16


def _sureness(sighting: Sighting) -> tuple[float, float]:
    """Among sure sightings, the one whose crop fits its face."""
    return min(sighting.presence, _STRAINED_PRESENCE), -np.abs(sighting.square - sighting.seen_in).max()


def _same_size(square: np.ndarray, other: np.ndarray) -> bool:
    return abs(np.log(side_of(square) / side_of(other))) < 0.2


def _roll(square: np.ndarray) -> float:
    return float(np.arctan2(square[1, 0], square[0, 0]))


def _sizes(square: np.ndarray) -> list[np.ndarray]:
    return [square, square @ picture_from_square(_CENTRE, 0.8, 0)]


def _square_around(landmarks: np.ndarray) -> np.ndarray:
    """MediaPipe's crop, measured along the face's own axes so that neither roll nor a bowed head shrinks it."""
    points, height = landmarks[:, :2], landmarks[CHIN] - landmarks[OVAL[0]]
    eyes = landmarks[EYE_LINE[1]] - landmarks[EYE_LINE[0]]
    turned = smoothstep(0.4, 0.7, np.abs(eyes[2]) / np.linalg.norm(eyes))  # then a nod tips the short eye line
    across = eyes[:2] * (1 - 0.8 * turned) + 0.25 * height[1::-1] * (1, -1)
    angle = np.arctan2(across[1], across[0])
    axes = picture_from_square(np.zeros(2), 1, angle)[:2, :2]
    upright = points @ axes
    side = 1.5 * max(*np.ptp(upright, axis=0), np.linalg.norm(height))
    return picture_from_square(axes @ (upright.min(0) + upright.max(0)) / 2, side, angle)
