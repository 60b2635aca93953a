"""Turning tracked frames into the tensors that the networks take, for training and for swapping alike."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from faceswap3d.comb.network import Performance
from faceswap3d.comb.presets import WHOLE_CROP_SIZE, Architecture
from faceswap3d.face.crops import resize
from faceswap3d.face.likeness import MARKINGS_SIZE, markings_of
from faceswap3d.geometry.camera import eye_position, project
from faceswap3d.geometry.expression import controls, eye_openness, retarget
from faceswap3d.geometry.landmarks import IRISES
from faceswap3d.geometry.surface import spread
from faceswap3d.geometry.transforms import sample
from faceswap3d.media.tints import broaden
from faceswap3d.store.track import Track
from faceswap3d.training.tensors import planes

_MARKINGS_CROP = 128


def performance_of(
    frames: Sequence[tuple[Track, int]], neutral: np.ndarray, size: int, device: torch.device, gain: float = 1.0
) -> Performance:
    """The expressions of tracked frames, as a face with this `neutral` would make them."""
    expression = np.stack([retarget(gain * track.expression[i], track.neutral, neutral) for track, i in frames])
    pupils = (neutral + expression)[:, [iris[0] for iris in IRISES], :2]
    lens = eye_position(np.stack([track.camera_from_head[i] for track, i in frames]))
    return Performance(
        torch.from_numpy(controls(neutral, expression)).to(device),
        planes([spread(each, size) for each in expression], device),
        torch.from_numpy(eye_openness(neutral, expression)).to(device, torch.float32),
        torch.from_numpy(pupils).to(device, torch.float32),
        torch.from_numpy(lens[:, :2] / np.linalg.norm(lens, axis=1, keepdims=True)).to(device, torch.float32),
    )


def encoder_input(design: Architecture, crop: np.ndarray, mask: np.ndarray, track: Track, index: int) -> np.ndarray:
    """What the encoder sees of an encoded crop and its face mask."""
    if not design.tracked:
        return resize(crop, WHOLE_CROP_SIZE) - np.float32(0.5)
    landmarks = project(track.crop_from_head(index, 1), track.neutral + track.expression[index])
    usual = track.markings[..., :2] / track.markings[..., 2:]
    unusual = markings_of(resize(crop, _MARKINGS_CROP), landmarks * _MARKINGS_CROP) - usual
    visible = sample(mask, spread(landmarks[:, :2] * len(mask), MARKINGS_SIZE))
    return 5 * unusual * visible[..., None]


@dataclass(frozen=True)
class Views:
    """A batch of frames, each seen in a square crop."""

    images: Tensor  # (B, 3, S, S) encoded, in broad primaries
    face: Tensor  # (B, 1, S, S)
    inputs: Tensor  # for the encoder
    crop_from_head: Tensor  # (B, 3, 4)
    camera_from_head: Tensor  # (B, 3, 4)

    @classmethod
    def of(
        cls,
        design: Architecture,
        frames: Sequence[tuple[Track, int]],
        crops: Sequence[np.ndarray],
        masks: Sequence[np.ndarray],
        device: torch.device,
    ) -> "Views":
        images, face = planes([broaden(c) for c in crops], device), planes([m[..., None] for m in masks], device)
        return cls(images, face, *seen_in(design, frames, crops, masks, device))


def seen_in(
    design: Architecture,
    frames: Sequence[tuple[Track, int]],
    crops: Sequence[np.ndarray],
    masks: Sequence[np.ndarray],
    device: torch.device,
) -> tuple[Tensor, ...]:
    """What `Views` holds after its two pictures."""
    inputs = [encoder_input(design, c, m, *frame) for c, m, frame in zip(crops, masks, frames, strict=True)]
    matrices = np.array([(track.crop_from_head(i, len(crops[0])), track.camera_from_head[i]) for track, i in frames])
    return planes(inputs, device), *torch.from_numpy(matrices).to(device, torch.float32).unbind(1)
