"""Seating one person's face on another's head."""

from functools import cache

import numpy as np

from faceswap3d.geometry.camera import rigid
from faceswap3d.geometry.landmarks import BROWS, EYE_LINE, EYES, LIPS, NOSE, OVAL
from faceswap3d.geometry.surface import texel_centres
from faceswap3d.geometry.template import landmark_uv, region
from faceswap3d.geometry.transforms import fit_similarity, smoothstep


def own_shape(size: int, outline: float) -> np.ndarray:
    """How much of the source's shape to keep at each point. The skull stays the target's, as its hair and ears do."""
    uv, v = landmark_uv(), texel_centres(size)[..., 1]
    jaw = outline * smoothstep(uv[EYE_LINE[0], 1] - 0.1, uv[NOSE[-1], 1], v)
    return jaw + (1 - jaw) * features(size, 0.1, 0.2)


def seating(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """(3, 4) the rigid move that seats one neutral face on another's skull, with the eyeline where it was.

    Landmarks alone leave two heads a degree or two apart, and more at the ears than at the nose.
    """
    points, goal, (skull, eyes) = source.reshape(-1, 3), target.reshape(-1, 3), _anchors(len(source))
    rotation = fit_similarity(points, goal, skull)[1]
    return rigid(rotation, np.average(goal - points @ rotation.T, 0, eyes)).astype(np.float32)


@cache
def _anchors(size: int) -> tuple[np.ndarray, np.ndarray]:
    skull = region([OVAL], size, -0.03) * (1 - region([[*NOSE[:1], *LIPS.corners]], size, 0.03))
    skull *= texel_centres(size)[..., 1] < landmark_uv()[LIPS.corners[0], 1]
    return skull.ravel(), region([eye.contour for eye in EYES], size, 0.03).ravel()


def features(size: int, grow: float, feather: float) -> np.ndarray:
    """A UV mask from the brows to the lips."""
    return region([[*BROWS[0][:5], *BROWS[1][4::-1], *LIPS.lower[::-1]]], size, grow, feather)
