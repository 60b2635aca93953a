"""What one swapped frame shows of its own faults. The track is judged afresh from the plate, not by its own word."""

from dataclasses import dataclass

import cv2
import numpy as np

from faceswap3d.face.solve import CROP_MM
from faceswap3d.geometry.camera import project, turn_from_lens
from faceswap3d.geometry.template import rigidity
from faceswap3d.geometry.transforms import scaling, warp
from faceswap3d.metrics.measures import Pair
from faceswap3d.occlusion.cues import AGREEMENT, cues_of, tones_of
from faceswap3d.occlusion.matte import Occluders
from faceswap3d.occlusion.wrapping import FACE, OPENINGS, SEEN, SIZE, TONES
from faceswap3d.store.take import Element
from faceswap3d.store.track import Track

_SURPRISE = np.s_[3:6]  # among the cues
_UNFAMILIAR, _SURPRISING = 0.25, 1.0  # skin with neither its own detail nor its own colour is under something


@dataclass(frozen=True)
class Evidence:
    turn: float  # degrees from the lens
    track_confidence: float
    landmark_slip: float  # mm between the track's skull and landmarks found afresh
    skin_slip: float  # mm between the skin's markings and where the track expects them
    covered: float  # the share of the face that the matte holds out
    strange: float  # and the share that it does not, though it looks unlike the person
    presence_lost: float  # from the landmark network's logit for the plate to that for the swap
    mouth_change: float  # mm by which the new mouth is more open than the plate's
    eyes_change: float  # the same for the eyes, as a share of their opening at rest


class Witness:
    """`track` has the artist's fixes, and `occluders` is built on it."""

    def __init__(self, track: Track, occluders: Occluders, source_neutral: np.ndarray) -> None:
        self._track, self._occluders, self._source_neutral = track, occluders, source_neutral

    def evidence(self, index: int, pair: Pair, element: Element, held_out: np.ndarray, inside: np.ndarray) -> Evidence:
        """`held_out` is over the element's box, and `inside` says which of (SIZE, SIZE) crop pixels are in frame."""
        track, guide, tones = self._track, self._occluders.guide(index), tones_of(pair.plate.crop)
        box_from_crop = scaling(1, -element.box.x0, -element.box.y0) @ np.linalg.inv(track.crop_from_plate[index])
        hidden, face = warp(held_out, box_from_crop @ scaling(1 / SIZE), SIZE), guide[..., FACE] * inside
        skin = face * guide[..., SEEN] * (1 - np.abs(guide[..., OPENINGS])) * (1 - hidden)
        cues = cues_of(tones, guide)
        expected = project(track.crop_from_head(index, 1), track.neutral + track.expression[index])
        apart = np.linalg.norm((pair.plate.landmarks - expected)[:, :2], axis=1)
        agreement = cv2.GaussianBlur(cues[..., AGREEMENT], (0, 0), 4)
        surprise = cv2.GaussianBlur(np.linalg.norm(cues[..., _SURPRISE], axis=-1), (0, 0), 2)
        before, after = pair.performances(self._source_neutral)
        return Evidence(
            turn=float(np.linalg.norm(turn_from_lens(track.camera_from_head[index]))),
            track_confidence=float(track.confidence[index]),
            landmark_slip=CROP_MM * _mean(apart, rigidity()),
            skin_slip=self._skin_slip(tones, guide[..., TONES], skin),
            covered=_mean(hidden, face),
            strange=_mean(skin * (agreement < _UNFAMILIAR) * (surprise > _SURPRISING), face),
            presence_lost=pair.plate.presence - pair.swap.presence,
            mouth_change=after.mouth - before.mouth,
            eyes_change=after.eyes - before.eyes,
        )

    def _skin_slip(self, tones: np.ndarray, expected: np.ndarray, skin: np.ndarray) -> float:
        """A median, since the flow is wild where the plate has edges that the skin lacks: hair, teeth, the outline."""
        before, after = _markings(expected, skin), _markings(tones, np.ones_like(skin))
        solver = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
        flow = solver.calc(before, after, None)  # type: ignore[call-overload]
        weights = skin.clip(0) * cv2.blur(np.abs(before - np.float32(128)), (5, 5))
        if not weights.any():
            return 0.0
        slip = np.quantile(np.linalg.norm(flow, axis=-1), 0.5, weights=weights, method="inverted_cdf")
        return CROP_MM / SIZE * float(slip)


def _markings(tones: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Brightness without its broad shading, as uint8."""
    brightness = tones.mean(-1)
    shading = cv2.GaussianBlur(brightness * known, (0, 0), 5) / (cv2.GaussianBlur(known, (0, 0), 5) + 1e-4)
    return (128 + 127 * np.tanh(4 * (brightness - shading) * known)).astype(np.uint8)


def _mean(values: np.ndarray, weights: np.ndarray) -> float:
    return float((values * weights).sum() / (weights.sum() + 1e-6))
