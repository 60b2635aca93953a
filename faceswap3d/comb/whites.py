"""Lighting eyes and teeth. The light that is solved on skin also holds the difference between two people's skin.

Eye whites are much the same in everyone, so the plate's own tell how much of it to take back.
"""

from collections.abc import Sequence

import numpy as np

from faceswap3d.face.crops import resize
from faceswap3d.geometry.camera import project
from faceswap3d.geometry.expression import eye_openness
from faceswap3d.geometry.landmarks import EYES
from faceswap3d.geometry.template import region
from faceswap3d.geometry.transforms import sample, smoothstep
from faceswap3d.occlusion.sight import Sight
from faceswap3d.store.track import Track

_WHITE = 0.92  # the quantile of an eye's texels
_MOST = 0.25  # in the log of the encoding
_LEGIBLE = (0.35, 0.7)  # pixels to the mm. With fewer, a white is blurred into its lids


def compare_whites(
    texture: np.ndarray, crop: np.ndarray, target: np.ndarray, sight: Sight, track: Track
) -> tuple[float, float]:
    """The log gain from a lit texture's eye whites to those of a `crop` of the plate, and how far to trust it.

    Both are encoded, in the same primaries. `target` is the geometry of the face in the plate.
    """
    eyes, index = region([eye.contour for eye in EYES], len(texture)) > 0.5, sight.index
    places = project(track.crop_from_head(index, 1), resize(target, len(texture))[eyes])[None, :, :2]
    theirs, bare = (sample(each, places * len(each))[0] for each in (crop, sight.visible))
    old, new = (max(float(np.quantile(each.min(1), _WHITE)), 0.02) for each in (theirs, texture[eyes]))
    wide = smoothstep(0.5, 0.8, eye_openness(track.neutral, track.expression[index]).min())
    legible = smoothstep(*_LEGIBLE, np.asarray(sight.pixels_per_mm))
    return float(np.log(old / new)), float(wide * legible * smoothstep(0.7, 0.95, bare.mean()))


def whites_gain(comparisons: Sequence[tuple[float, float]]) -> np.ndarray:
    """One log gain for a shot. It is zero where no frame shows the eyes well."""
    gains, trust = np.transpose(comparisons)
    usual = np.quantile(gains, 0.5, weights=trust + 1e-6, method="inverted_cdf")
    return np.array([usual.clip(-_MOST, _MOST) * min(trust.sum(), 1)], np.float32)
