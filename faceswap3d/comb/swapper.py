"""Decoding a source's face with a target's pose, performance and light, one frame at a time (paper 3.4)."""

from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor

from faceswap3d.comb.learned import LearnedFace
from faceswap3d.comb.light import GAMMA, Light, light_of, likeness_in, unlit
from faceswap3d.comb.network import Comb, Decoded
from faceswap3d.comb.presets import WHOLE_CROP_SIZE
from faceswap3d.comb.samples import Views, performance_of
from faceswap3d.comb.shadows import Shadows
from faceswap3d.comb.whites import compare_whites, whites_gain
from faceswap3d.face.crops import normalise, resize
from faceswap3d.face.likeness import Known
from faceswap3d.face.masks import MASK_SIZE
from faceswap3d.geometry.camera import move
from faceswap3d.geometry.landmarks import EYES, MOUTH
from faceswap3d.geometry.scene import Scene
from faceswap3d.geometry.seat import own_shape, seating
from faceswap3d.geometry.surface import spread
from faceswap3d.geometry.template import inner_face, plain_skin, region
from faceswap3d.media import Footage, Frame
from faceswap3d.media.encoding import KNEE, decode, decode_face, encode
from faceswap3d.media.tints import broaden, narrow
from faceswap3d.occlusion.appearance import sample_indices
from faceswap3d.occlusion.matte import Occluders, read_crops
from faceswap3d.occlusion.sight import Sight, Viewer
from faceswap3d.occlusion.wrapping import SIZE
from faceswap3d.render.repeatable import in_order, one_thread
from faceswap3d.store.track import Track
from faceswap3d.training.tensors import planes, resized

_LIGHT_SAMPLES = 8
_CRISP = 0.2


class Lighting(NamedTuple):
    """What holds for the light of a whole shot."""

    likeness: np.ndarray  # see `likeness_in`
    whites: np.ndarray  # (1,) the log gain on eyes and teeth


class _Look(NamedTuple):
    """One frame as the networks see it, and the source's face that they make of it."""

    views: Views
    exposure: float  # of `views`, which may be darker than `sight`
    sight: Sight
    target: np.ndarray  # the geometry of the face in the plate
    shown: Tensor  # the same, on the device
    decoded: Decoded  # with the shadows
    shadows: np.ndarray


class Swapper:
    """`outline` runs from 0, which keeps the target's jaw and cheeks, to 1 for the source's.

    With a `target`, the track is one that is rebased on their neutral face.
    """

    @one_thread()
    def __init__(
        self,
        comb: Comb,
        source: str,
        footage: Footage,
        track: Track,
        target: Known | None,
        occluders: Occluders,
        outline: float,
    ) -> None:
        self._comb, self._face, self._footage = comb, comb.face(source), footage
        self._device, design = self._face.neutral.device, comb.design
        self._track = track
        self._viewer = Viewer(footage, self._track, occluders, MASK_SIZE if design.tracked else WHOLE_CROP_SIZE)
        self._neutral = self._face.neutral.cpu().numpy()
        self._target, resting = resize(self._track.geometry, design.geometry_size), self._face.resting_geometry()
        self._seat, self._own_shape = seating(resting, self._target), own_shape(design.geometry_size, outline)
        self._rest = self._seated(resting, self._target)
        learned, size = LearnedFace(self._face), self._face.texture_size
        self._masks = {"painted": learned.mask(), "plain": plain_skin(size), "inner": inner_face(size)}
        self._skin = planes([learned.skin()], self._device)
        self._shadows = Shadows(occluders, target) if design.tracked else None
        self._changeable = resized(planes([learned.changeable()[..., None]], self._device), design.dynamic_size)
        features = region([MOUTH.contour, *(eye.contour for eye in EYES)], design.dynamic_size, 0.018, 0.016)
        self._bare = planes([(1 - features[..., None]) * design.tracked], self._device)

    def study_light(self) -> Lighting:
        """From frames across the shot."""
        frames = read_crops(self._footage, self._track, sample_indices(self._track, _LIGHT_SAMPLES))
        lights, whites = zip(*in_order(self._light, frames), strict=True)
        with one_thread():
            return Lighting(likeness_in(lights).cpu().numpy(), whites_gain(whites))

    @torch.no_grad()
    @one_thread()
    def scene(self, frame: Frame, lighting: Lighting, expression: float = 1.0) -> Scene:
        """`expression` scales the target's: 0 is a face at rest."""
        track, index = self._track, self._track.index(frame.number)
        views, exposure, sight, target, shown, decoded, shadows = self._look(frame, expression, lighting.whites.item())
        likeness = torch.from_numpy(lighting.likeness).to(self._device)
        light = light_of(self._comb.design, decoded, views, shown, likeness)
        texture = _sharpened(_array(decoded.texture(light)), self._face.crop_size)
        return Scene(
            camera_from_head=track.camera_from_head[index],
            plate_from_camera=track.plate_from_camera,
            crop_from_plate=track.crop_from_plate[index],
            pixels_per_mm=sight.pixels_per_mm,
            geometry=self._seated(_array(decoded.geometry), target),
            rest=self._rest,
            target=target,
            texture=decode_face(narrow(texture)) / exposure,
            light=np.exp(GAMMA * (cv2.resize(_array(light), shadows.shape[:2]) + shadows)) / exposure,
            clear=sight.clear,
            occlusion=sight.occlusion,
            **self._masks,
        )

    @torch.no_grad()
    @one_thread()
    def _light(self, frame: Frame) -> tuple[Light, tuple[float, float]]:
        views, exposure, sight, target, shown, decoded, _ = self._look(frame)
        texture = _array(decoded.texture(light_of(self._comb.design, decoded, views, shown)))
        crop, own = normalise(frame, self._footage, self._track.crop_from_plate[sight.index], self._face.crop_size)
        crop = broaden(encode(decode(crop) * (exposure / own)))
        return Light.of(decoded, views, shown), compare_whites(texture, crop, target, sight, self._track)

    def _seated(self, geometry: np.ndarray, target: np.ndarray) -> np.ndarray:
        return (target + self._own_shape[..., None] * (move(self._seat, geometry) - target)).astype(np.float32)

    def _look(self, frame: Frame, expression: float = 1.0, whites: float = 0.0) -> _Look:
        track, design, sight = self._track, self._comb.design, self._viewer.see(frame)
        index, mask = sight.index, resize(sight.visible, len(sight.crop))
        crop, exposure = _below_the_knee(sight.crop, sight.exposure, mask)
        views = Views.of(design, [(track, index)], [crop], [mask], self._device)
        performance = performance_of([(track, index)], self._neutral, design.geometry_size, self._device, expression)
        code, missed = self._comb.encode(views.inputs)
        performance = self._comb.corrected(performance, missed * expression)
        decoded = self._face(code * expression, performance, self._skin, whites)
        shadows = self._shadows.cast(crop, mask, index) if self._shadows else np.zeros((SIZE, SIZE, 1), np.float32)
        shade = resized(planes([shadows], self._device), design.dynamic_size)
        decoded = replace(decoded, dynamic=unlit(decoded.dynamic, self._bare) * self._changeable + shade)
        target = (self._target + spread(track.expression[index], design.geometry_size)).astype(np.float32)
        return _Look(views, exposure, sight, target, planes([target], self._device), decoded, shadows)


def _below_the_knee(crop: np.ndarray, exposure: float, mask: np.ndarray) -> tuple[np.ndarray, float]:
    """Light is a gain only below the encoding's knee, and a face exposed for a shadow has its lit side above that."""
    skin = np.max(cv2.split(crop), 0)[mask > 0.5]
    gain = KNEE / max(KNEE, float(decode(np.quantile(skin, 0.97, keepdims=True))[0]) if len(skin) else 0)
    return (crop, exposure) if gain == 1 else (encode(decode(crop) * gain), exposure * gain)


def _sharpened(texture: np.ndarray, crop_size: int) -> np.ndarray:
    """A texture is a mean of frames that never line up exactly, and so is a little softer than any of them."""
    return cv2.addWeighted(texture, 1 + _CRISP, cv2.GaussianBlur(texture, (0, 0), len(texture) / crop_size), -_CRISP, 0)


def _array(images: Tensor) -> np.ndarray:
    return images[0].permute(1, 2, 0).contiguous().cpu().numpy()
