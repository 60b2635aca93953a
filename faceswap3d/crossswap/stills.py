"""One tracked picture of a person. A person is a sequence of them, which may be read from disk on demand."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from faceswap3d.face.crops import resize
from faceswap3d.face.posing import rebased
from faceswap3d.face.usual import usual_neutral
from faceswap3d.geometry.camera import turn_from_lens
from faceswap3d.geometry.expression import controls
from faceswap3d.store.performer import Clip
from faceswap3d.store.track import Track

_CANDIDATES = 200


@dataclass(frozen=True, eq=False)
class Still:
    track: Track
    index: int
    pixels: Callable[[], np.ndarray]  # (S, S, 4 or more) uint8: the encoded crop, then its face mask
    manner: np.ndarray

    def picture(self, size: int) -> np.ndarray:
        """(size, size, 4) float32, the crop and its mask."""
        return np.multiply(resize(self.pixels()[..., :4], size), 1 / 255, dtype=np.float32)


def manner(track: Track, index: int | np.ndarray) -> np.ndarray:
    """(..., 16) the expression and pose: of about unit size, and zero for a face at rest that looks at us."""
    turn = turn_from_lens(track.camera_from_head[index]) / 15
    return np.concatenate([controls(track.neutral, track.expression[index]), turn], -1, dtype=np.float32)


def stills_of(clips: Sequence[Clip]) -> list[Still]:
    """Every frame of one person's clips, with expressions measured from one neutral face."""
    neutral = usual_neutral([clip.track for clip in clips])
    tracks = [rebased(clip.track, neutral) for clip in clips]
    return [
        Still(track, int(index), partial(clip.crops.__getitem__, row), each)
        for clip, track in zip(clips, tracks, strict=True)
        for row, (index, each) in enumerate(zip(np.flatnonzero(track.found), manner(track, track.found), strict=True))
    ]


def best_still(person: Sequence[Still]) -> Still:
    """The one that is nearest to a face at rest, seen from the front."""
    candidates = (person[k] for k in range(0, len(person), -(-len(person) // _CANDIDATES)))
    return min(candidates, key=lambda still: float(np.square(still.manner).sum()))
