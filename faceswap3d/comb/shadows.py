"""Shadows that a smooth light cannot explain, such as a hand's, a hat's or a nose's, carried over from the plate.

They are what is left of the plate's skin once the target's own looks and the smooth light are divided out.
"""

import cv2
import numpy as np

from faceswap3d.face.crops import resize
from faceswap3d.face.likeness import Known
from faceswap3d.geometry.fill import fill_in
from faceswap3d.geometry.template import plain_skin
from faceswap3d.geometry.transforms import smoothstep
from faceswap3d.occlusion.cues import fit_light, tones_of
from faceswap3d.occlusion.matte import Occluders
from faceswap3d.occlusion.wrapping import SIZE

_WRINKLES = (0.02, 0.045)  # a spread of log brightness below the first is the target's expression, and is left out
_NEIGHBOURHOOD = 0.1 * SIZE


class Shadows:
    def __init__(self, occluders: Occluders, target: Known | None) -> None:
        """A target whom the model does not know is compared with their usual looks in the shot."""
        self._occluders, self._learned, appearance = occluders, None, occluders.appearance
        self._skin = plain_skin(SIZE) * (1 - appearance.glasses) * smoothstep(0.3, 0.1, appearance.hair)
        if target is not None:
            self._learned = tones_of(np.dstack([target.texture] * 3))
            self._skin *= smoothstep(0.5, 0.9, resize(target.seen, SIZE))

    def cast(self, crop: np.ndarray, mask: np.ndarray, index: int) -> np.ndarray:
        """(SIZE, SIZE, 1) the log gain in UV space, from an encoded crop and the mask of its bare face."""
        wrapping = self._occluders.wrapping
        chart, facing = wrapping.unwrap(cv2.merge([tones_of(crop), resize(mask, SIZE).astype(np.float32)]), index)
        usual = self._occluders.usual_tones(index) if self._learned is None else self._learned
        *tones, bare = cv2.split(chart)
        ratio, weights = np.subtract(tones, cv2.split(usual)).mean(0)[..., None], self._skin * facing * bare**4
        ratio -= fit_light(ratio, wrapping.normals, weights)
        shadows = cv2.medianBlur(fill_in(ratio, smoothstep(0.05, 0.3, weights)), 5)
        energy, share = (cv2.GaussianBlur(each, (0, 0), _NEIGHBOURHOOD) for each in (weights * shadows**2, weights))
        believed = smoothstep(*_WRINKLES, np.sqrt(energy / (share + 0.02)))
        return (cv2.GaussianBlur(shadows, (0, 0), 0.7) * believed)[..., None]
