"""One performer's frames: their shared neutral face, the held-out split, and sampling."""

from collections.abc import Sequence
from functools import lru_cache

import cv2
import numpy as np
import torch
from torch import Tensor

from faceswap3d.comb.network import Performance
from faceswap3d.comb.presets import Architecture
from faceswap3d.comb.samples import Views, performance_of, seen_in
from faceswap3d.face.crops import resize
from faceswap3d.face.likeness import Portrait
from faceswap3d.face.posing import rebased
from faceswap3d.face.usual import trust_in, usual_neutral
from faceswap3d.geometry.camera import turn_from_lens
from faceswap3d.geometry.expression import EYE_CONTROLS, controls
from faceswap3d.geometry.surface import spread
from faceswap3d.media.tints import broaden
from faceswap3d.store.performer import Clip
from faceswap3d.training.resident import Resident

_HELD_OUT_BLOCK = 4  # neighbouring frames are nearly the same picture, so hold them out together
_HELD_OUT_BLOCKS = 6
_FRAMES_PER_HELD_OUT_BLOCK = 60
_LARGEST_BATCH = 16
_SEEN = ("inputs", "crop_from_head", "camera_from_head")
_HOST = torch.device("cpu")


class Dataset:
    """Up to `room` bytes of prepared frames stay on the device."""

    def __init__(
        self, clips: Sequence[Clip], design: Architecture, size: int, device: torch.device, room: int = 0
    ) -> None:
        self._design, self._device, self._crops = design, device, [clip.crops for clip in clips]
        self.size = size
        self.portrait = Portrait.of(clips)
        self.neutral = usual_neutral([clip.track for clip in clips])
        self._tracks = [rebased(clip.track, self.neutral) for clip in clips]
        surfaces = [t.geometry + spread(self.neutral - t.neutral, len(t.geometry)) for t in self._tracks]
        # Depth is known only as well as the head's turns show it.
        turns = np.array([turn_from_lens(t.camera_from_head[t.found]).var(0).sum() for t in self._tracks])
        self.geometry = resize(
            np.average(surfaces, 0, trust_in(self._tracks) * (1 + turns / 100)).astype(np.float32), design.geometry_size
        )
        # For each frame: its clip, its crop, and its index in the track.
        self._frames = [(c, k, i) for c, t in enumerate(self._tracks) for k, i in enumerate(np.flatnonzero(t.found))]
        blocks = min(_HELD_OUT_BLOCKS, len(self._frames) // _FRAMES_PER_HELD_OUT_BLOCK)
        starts = ((np.arange(blocks) + 0.4) * len(self._frames) / max(blocks, 1)).astype(int)
        self.held_out = (starts[:, None] + np.arange(_HELD_OUT_BLOCK)).ravel()
        self._controls = np.concatenate([controls(t.neutral, t.expression[t.found]) for t in self._tracks])
        self.limits = np.percentile(self._controls, (0.5, 99.5), axis=0).astype(np.float32)
        chances = self._rarity() if design.tracked else np.ones(len(self._frames))
        chances[self.held_out] = 0
        self.training = np.flatnonzero(chances)
        self._cumulative = np.cumsum(chances / chances.sum())
        self._stored = lru_cache(_LARGEST_BATCH)(self._read)  # both of the next two want it
        # What is tracked costs more to prepare than pixels do, so it has first claim.
        self._motion = Resident(self._motion_of, len(self), _LARGEST_BATCH, room, device)
        self._pixels = Resident(self._pixels_of, len(self), _LARGEST_BATCH, room - self._motion.bytes, device)
        self._broad_from_bytes = torch.from_numpy(broaden(np.eye(3, dtype=np.float32)[None] / 255)[0].T).to(device)

    def __len__(self) -> int:
        return len(self._frames)

    def draw(self, rng: np.random.Generator, count: int) -> np.ndarray:
        return np.searchsorted(self._cumulative, rng.random(count) * self._cumulative[-1], side="right")

    def place(self, chosen: np.ndarray) -> np.ndarray:
        """Put a step's frames on the device, and return where `at` finds them until the next call."""
        return np.stack([self._motion.place(chosen), self._pixels.place(chosen)])

    def at(self, slots: Tensor) -> tuple[Views, Tensor, Performance]:
        """What `batch` and `performance` give, with no work on the host."""
        motion = {name: v.movedim(3, 1) if v.dim() == 4 else v for name, v in self._motion.at(slots[0]).items()}
        seen = {name: motion.pop(name) for name in _SEEN}
        return *self._views(**self._pixels.at(slots[1]), **seen), Performance(**motion)

    def batch(self, chosen: Sequence[int] | np.ndarray) -> tuple[Views, Tensor]:
        """The frames, and their (B, 1, S, S) background masks. The pictures are contiguous planes."""
        parts = self._pixels_of(chosen) | self._seen_in(chosen)
        return self._views(**{name: value.to(self._device) for name, value in parts.items()})

    def performance(self, chosen: Sequence[int] | np.ndarray, neutral: np.ndarray) -> Performance:
        return performance_of(self._tracked(chosen), neutral, self._design.geometry_size, self._device)

    def _views(self, pixels: Tensor, **seen: Tensor) -> tuple[Views, Tensor]:
        colour = pixels[:, :3].float()
        images = (self._broad_from_bytes @ colour.flatten(2)).view_as(colour)
        face, background = (pixels[:, k : k + 1] * (1 / 255) for k in (3, 4))
        return Views(images, face, **seen), background

    def _motion_of(self, chosen: Sequence[int]) -> dict[str, Tensor]:
        """Its pictures are (B, H, W, C), so that `at` gathers them into channels_last memory."""
        performance = performance_of(self._tracked(chosen), self.neutral, self._design.geometry_size, _HOST)
        parts = {name: value for name, value in vars(performance).items() if name != "jaw"} | self._seen_in(chosen)
        return {name: value.movedim(1, 3) if value.dim() == 4 else value for name, value in parts.items()}

    def _seen_in(self, chosen: Sequence[int] | np.ndarray) -> dict[str, Tensor]:
        stored = [self._stored(k) for k in chosen]
        crops = [cv2.merge(list(each[:3])) * np.float32(1 / 255) for each in stored]
        masks = [each[3] * np.float32(1 / 255) for each in stored]
        return dict(zip(_SEEN, seen_in(self._design, self._tracked(chosen), crops, masks, _HOST), strict=True))

    def _pixels_of(self, chosen: Sequence[int] | np.ndarray) -> dict[str, Tensor]:
        return {"pixels": torch.from_numpy(np.array([self._stored(k) for k in chosen]))}

    def _read(self, frame: int) -> Sequence[np.ndarray]:
        """Each (S, S) uint8 channel."""
        clip, crop, _ = self._frames[frame]
        return cv2.split(resize(self._crops[clip][crop], self.size))

    def _tracked(self, chosen: Sequence[int] | np.ndarray) -> list[tuple]:
        return [(self._tracks[self._frames[k][0]], self._frames[k][2]) for k in chosen]

    def _rarity(self) -> np.ndarray:
        """Weights that favour the blinks, open mouths and turns of which footage has few."""
        yaw = np.concatenate([turn_from_lens(t.camera_from_head[t.found])[:, 0] for t in self._tracks])
        blink, (gap, width) = self._controls[:, :2].mean(1), self._controls[:, EYE_CONTROLS : EYE_CONTROLS + 2].T
        weights = np.zeros(len(self._frames))
        for column in np.round([blink / 0.8, gap, width, yaw / 20]):
            _, bins, counts = np.unique(column, return_inverse=True, return_counts=True)
            rarity = (counts[bins] + 5) ** -0.5
            weights += rarity / rarity.sum()
        return weights
