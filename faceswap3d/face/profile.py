"""The pose of a head in profile, from its outline. Landmarks stall near 68 degrees, however far the head turns."""

import numpy as np
import scipy  # which loads `optimize` only when it is used

from faceswap3d.face.refine.priors import TURNED, nudged
from faceswap3d.geometry.camera import project, turn_from_lens
from faceswap3d.geometry.landmarks import BROWS, CHIN, EYES, LIPS, NOSE, NOSTRILS
from faceswap3d.geometry.template import template
from faceswap3d.geometry.transforms import smoothstep

_FEATURES = np.array([*EYES[0].contour, *EYES[1].contour, *NOSE, *NOSTRILS, *LIPS.upper, CHIN])
_FEATURE_MM, _OUTLINE_MM = 3.5, 2.0  # expected errors
_SLACK = np.r_[np.radians([6, 25, 6]), 10, 10, 0.04]  # of the landmarks' pose; the last is a share of its depth
_REACH_MM = 25.0
_LEAST_ROWS = 0.4


def fit_profile(
    pose: np.ndarray,
    crop_from_camera: np.ndarray,
    mesh: np.ndarray,
    shape: np.ndarray,
    landmarks: np.ndarray,
    ground: np.ndarray,
) -> np.ndarray:
    """`pose`, turned until the leading edge of a (G, G, 3) mesh meets the (S, S) background mask.

    `shape` is the mesh's (478, 3) landmarks, and `landmarks` are those seen, in the crop's pixels.
    """
    yaw = turn_from_lens(pose)[0]
    seen = project(crop_from_camera @ pose, shape)
    ahead = np.sign(seen[NOSE[5], 0] - seen[:, 0].mean())
    per_mm = np.hypot(*crop_from_camera[0, :2]) / pose[2, 3]
    brow, chin = seen[BROWS[0] + BROWS[1], 1].mean(), seen[CHIN, 1] - 6 * per_mm
    rows = np.arange(brow, chin).astype(int).clip(0, len(ground) - 1)
    near = _FEATURES[template()[_FEATURES, 0] * np.sign(yaw) < 1]
    edge = _leading_edge(project(crop_from_camera @ pose, mesh), rows, ahead)
    columns = np.arange(len(ground))[:: int(ahead)] + 0.5
    beyond = ground[rows][:, :: int(ahead)] * (np.abs(columns * ahead - edge[:, None]) < _REACH_MM * per_mm) > 0.5
    first = beyond.argmax(1)
    outline = columns[first] * ahead - 0.5
    known = beyond.any(1) & (outline > edge - _REACH_MM * per_mm + 1.5)
    if known.sum() <= _LEAST_ROWS * len(rows):
        return pose
    slack = _SLACK * np.r_[[1] * 5, pose[2, 3]]

    def misfits(change: np.ndarray) -> np.ndarray:
        crop_from_head = crop_from_camera @ nudged(pose, change * slack)
        features = (project(crop_from_head, shape[near])[:, :2] - landmarks[near]).ravel() / _FEATURE_MM
        outlines = (_leading_edge(project(crop_from_head, mesh), rows, ahead) - outline)[known] / _OUTLINE_MM
        return np.r_[features / per_mm, outlines / per_mm / 2, change]

    change = scipy.optimize.least_squares(misfits, np.zeros(6), loss="soft_l1", max_nfev=12, ftol=1e-3).x
    return nudged(pose, change * slack * smoothstep(*TURNED, np.abs(yaw)))


def _leading_edge(points: np.ndarray, rows: np.ndarray, ahead: float) -> np.ndarray:
    """How far a projected geometry image reaches in the direction `ahead`, along each of some rows of pixels."""
    # Each of the grid's columns runs from brow to chin. Laid end to end, they are interpolated at once.
    x, y, centres = points[..., 0].T * ahead, np.maximum.accumulate(points[..., 1].T, 1), rows + 0.5
    starts = np.arange(len(x))[:, None] * (np.ptp(y) + 1)
    reach = np.interp(centres + starts, (y + starts).ravel(), x.ravel())
    return reach.max(0, where=(centres >= y[:, :1]) & (centres <= y[:, -1:]), initial=x.min())
