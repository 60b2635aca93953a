"""Multi-band blending (Burt and Adelson) in scene-linear float, spreading only inward from the matte's edge.

The textbook blend spreads its low bands outward too, which would halo a face against its background and
change pixels that the matte does not cover. Here each band of the ratio between plate and face fades out inside
the edge, over a width that suits the band.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from faceswap3d.composite.bend import bend
from faceswap3d.composite.blur import Blur
from faceswap3d.composite.halves import from_half
from faceswap3d.geometry.fill import fill_in
from faceswap3d.geometry.transforms import smoothstep
from faceswap3d.media.tints import broaden, narrow
from faceswap3d.store.take import Element

_WORKING_WIDTH = 64  # of the face, in cells; no band is finer than a cell
_FINER = 3
_MATTE_STEPS = 2048  # a half float holds each exactly, so a matte is the same in a layer as in the comp


@dataclass(frozen=True)
class Composite:
    """`face` shows through `matte`, over `under`. Pictures are (H, W, 3) float32, and the rest is (H, W)."""

    face: np.ndarray  # in the plate's colour, and not premultiplied
    matte: np.ndarray
    plate: np.ndarray
    under: np.ndarray  # the plate, bent round the new outline and relit
    altered: np.ndarray  # true where `under` is not the plate
    occlusion: np.ndarray  # what stays in front, with the artist's holdout
    shift: np.ndarray  # (H, W, 2) from each altered pixel to where in the plate it comes from

    @property
    def picture(self) -> np.ndarray:
        picture = self.face - self.under
        picture *= _thrice(self.matte)
        picture += self.under
        return picture

    @property
    def changed(self) -> np.ndarray:
        return self.altered | (self.matte > 0)


def composite(
    plate: np.ndarray,
    element: Element,
    bands: int,
    match: float,
    holdout: np.ndarray | float = 0.0,
    blur: Blur | None = None,
) -> Composite:
    """The element over (H, W, 3) `plate`.

    `bands` is how many octaves of the plate reach in from the edge. `match` is the share of the plate's broad
    light and colour that the middle of the face takes as well. `holdout` is the artist's matte of what stays in front.
    """
    unit, size = np.float32(1 / 255), plate.shape[1::-1]
    occlusion = element.occlusion * unit
    if np.any(holdout):
        occlusion = np.maximum(occlusion, holdout, dtype=np.float32).clip(0, 1)
    clear, shift = 1 - occlusion, cv2.resize(element.shift, size)
    if occlusion.any():
        shift = cv2.multiply(shift, cv2.resize(cv2.merge([_far_from(occlusion, element)] * 2), size))
    under, altered = bend(plate, shift, occlusion)
    face = from_half(element.face)
    judged = face if element.unedited is None else from_half(element.unedited)
    gain = _correction(under, judged, element, element.skin * unit * clear, bands, match)
    face = narrow(np.multiply(broaden(face), gain, gain))
    if element.relight is not None:
        light = 1 + _thrice(clear) * (from_half(element.relight) - 1)
        face, under, altered = face * light, under * light, altered | (cv2.inRange(light, (1, 1, 1), (1, 1, 1)) == 0)
    matte = element.matte * unit
    if blur:
        blur.apply(face, matte, element.width)
    matte = np.rint(matte * _MATTE_STEPS * clear) / _MATTE_STEPS
    return Composite(face, matte, plate, under, altered, occlusion, shift)


def _thrice(plane: np.ndarray) -> np.ndarray:
    """NumPy is slow to broadcast over three channels."""
    return cv2.cvtColor(plane, cv2.COLOR_GRAY2RGB)


def _reduced(image: np.ndarray, element: Element) -> np.ndarray:
    cells = [max(4, round(side * _WORKING_WIDTH / element.width)) for side in image.shape[1::-1]]
    while min(np.divide(image.shape[1::-1], cells)) > 3:  # an area filter is slow, but for halving
        image = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return cv2.resize(image, cells, interpolation=cv2.INTER_AREA).astype(np.float32)


def _far_from(occlusion: np.ndarray, element: Element) -> np.ndarray:
    """Coarse; 0 on and near what is in front, which must neither move nor be copied."""
    distance = cv2.distanceTransform((_reduced(occlusion, element) < 0.3).astype(np.uint8), cv2.DIST_L2, 5)
    return smoothstep(1, 8, distance.clip(0, 8))


def _depth_inside_seam(element: Element, cells: tuple[int, ...]) -> np.ndarray:
    """In cells. It is found on a finer grid, or each cell that the seam crossed would flicker."""
    fine = [_FINER * count for count in cells]
    matte, coverage = (cv2.resize(each, fine) for each in (element.matte, element.coverage))
    # Past the mesh's own outline lies background, which is no seam to hide. A weak swap has a full one's seam.
    seam = (matte < coverage * np.float32(matte.max() / 510)) & (coverage > 127)
    depth = cv2.distanceTransform((~seam).view(np.uint8), cv2.DIST_L2, 5).clip(0, 1e4) / _FINER
    return cv2.resize(depth + (depth > 0) * np.float32(0.5 - 0.5 / _FINER), cells, interpolation=cv2.INTER_AREA)


def _correction(
    plate: np.ndarray, face: np.ndarray, element: Element, weights: np.ndarray, bands: int, match: float
) -> np.ndarray:
    """(H, W, 3) the gain, in broad primaries, that gives the face the plate's low bands, judged on plain skin."""
    height, width = face.shape[:2]
    weights = weights**2
    skin, weights = _reduced(weights, element), _thrice(weights)
    old, new = (broaden(_reduced(image * weights, element)).clip(0) for image in (plate, face))
    floor = 0.02 * skin[..., None] * new.sum() / (3 * skin.sum() + 1e-6) + 1e-12
    ratio = np.log((old + floor) / (new + floor))
    # A glint or a stray hair in the plate must not spread.
    usual = np.median(ratio[skin >= 0.5 * skin.max()], axis=0)
    ratio = fill_in(ratio - usual, skin * smoothstep(1.2, 0.7, np.abs(ratio - usual).max(-1))) + usual
    depth = _depth_inside_seam(element, ratio.shape[1::-1])[..., None]
    gain, finer = np.zeros_like(ratio), ratio
    for band in range(bands):
        sigma = 2.0**band
        coarser = cv2.GaussianBlur(ratio, (0, 0), sigma)
        gain += (finer - coarser) * smoothstep(2.5 * sigma, 0, depth)
        finer = coarser
    gain += finer * np.maximum(match, smoothstep(2.5 * 2**bands, 0, depth))
    return cv2.resize(np.exp(gain), (width, height), interpolation=cv2.INTER_LINEAR)
