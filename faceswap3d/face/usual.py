"""One neutral face for a person who is in several clips."""

from collections.abc import Sequence

import numpy as np

from faceswap3d.face.posing import frontality
from faceswap3d.geometry.expression import neutral_of
from faceswap3d.store.track import Track


def trust_in(tracks: Sequence[Track]) -> np.ndarray:
    """How much each shows of the front of the face."""
    return np.array([frontality(track.camera_from_head[track.found]).sum() for track in tracks])


def usual_neutral(tracks: Sequence[Track]) -> np.ndarray:
    """(478, 3), in which each track counts by the trust in it."""
    return neutral_of(np.stack([track.neutral for track in tracks]), trust_in(tracks)).astype(np.float32)
