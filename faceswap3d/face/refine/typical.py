"""Whether a frame looks as the face usually does from its direction. One with a hand across it does not."""

import numpy as np

from faceswap3d.face.refine.charts import Head, Unwrapper
from faceswap3d.face.refine.follow import degrees_apart
from faceswap3d.frames import evenly
from faceswap3d.render.repeatable import in_order

_SAMPLES = 32
_PEER_DEGREES = 15.0
_LEAST_PEERS = 6
_LEAST_LIKENESS = 0.85  # of the upper quartile of the peers' own


class Typical:
    """Judges by a sample of the `frames`, at the poses that they have now."""

    def __init__(self, head: Head, unwrapper: Unwrapper, frames: np.ndarray) -> None:
        self._head, self._unwrapper, self._verdicts = head, unwrapper, dict[int, bool]()
        sample = evenly(frames.tolist(), _SAMPLES)
        self._poses, self._details = head.poses[sample], np.stack(list(in_order(self._detail, sample)))

    def __call__(self, index: int) -> bool:
        if index not in self._verdicts:
            peers = self._details[degrees_apart(self._poses, self._head.poses[index]) < _PEER_DEGREES]
            self._verdicts[index] = len(peers) < _LEAST_PEERS or _is_like(self._detail(index), peers)
        return self._verdicts[index]

    def _detail(self, index: int) -> np.ndarray:
        return self._unwrapper.chart(index).detail[::2, ::2].ravel().astype(np.float32) - 128


def _is_like(detail: np.ndarray, peers: np.ndarray) -> bool:
    details = np.vstack([detail, peers])
    # The median, which NumPy sorts for faster than it selects.
    usual = np.sort(np.ascontiguousarray(peers.T))[:, [(len(peers) - 1) // 2, len(peers) // 2]].mean(1)
    likeness = details @ usual / (np.linalg.norm(details, axis=1) + 1e-6)
    return bool(likeness[0] >= _LEAST_LIKENESS * np.percentile(likeness[1:], 75))
