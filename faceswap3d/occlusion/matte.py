"""Mattes of what is in front of a face. `study` looks at a clip once; after that a frame depends on no other."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import cv2
import numpy as np

from faceswap3d.face.crops import normalise, resize
from faceswap3d.face.masks import MASK_SIZE, FaceMasker
from faceswap3d.face.window import window_box
from faceswap3d.geometry.camera import turn_from_lens
from faceswap3d.geometry.fill import fill_in
from faceswap3d.geometry.surface import spread
from faceswap3d.geometry.transforms import smoothstep
from faceswap3d.media import Footage, Frame
from faceswap3d.occlusion.appearance import Appearance, sample_indices, usual_appearance
from faceswap3d.occlusion.cues import AGREEMENT, cues_of, tones_of
from faceswap3d.occlusion.eyewear import worn_glasses
from faceswap3d.occlusion.network import MatteNetwork
from faceswap3d.occlusion.wrapping import FACE, SIZE, Wrapping
from faceswap3d.render.repeatable import in_order
from faceswap3d.store.track import Track

_SURE = (0.7, 0.95)  # chances that count toward believing in a patch,
_BELIEVED = (15, 60)  # and how many such pixels it takes
_FAMILIAR = 0.33  # the mean agreement at which a patch is the face itself
_GRIMACE_MM = (2.0, 4.0)  # skin that has moved this far looks unlike itself
_EDGE = (0.15, 0.38)  # chances between which a believed patch fades in
_LEAST_FRAMES = 12  # fewer do not show what is usual
_REACH, _BEYOND = np.ones((9, 9), np.uint8), np.ones((21, 21), np.uint8)


class Occluders:
    """Works on one track's encoded, normalised crops of any size."""

    def __init__(self, track: Track, appearance: Appearance, network: MatteNetwork) -> None:
        self.wrapping, self._network = Wrapping(track), network
        self.appearance, self._turns = appearance, turn_from_lens(track.camera_from_head)
        self._expression, self._usual = track.expression, np.median(track.expression[sample_indices(track)], 0)
        self._judged = track.found.sum() >= _LEAST_FRAMES
        self._glasses = appearance.glasses[..., None] if appearance.glasses.any() else None

    def matte(self, crop: np.ndarray, index: int) -> np.ndarray:
        """(S, S) float32, 1 where something is in front of the face."""
        guide, cues = self._cues(tones_of(crop), index)
        matte = self._passing(guide, cues, index) if self._judged else np.zeros((SIZE, SIZE), np.float32)
        if self._glasses is not None:
            allowed = self.wrapping.draw(self._glasses, index)[..., 0]
            matte = np.maximum(matte, smoothstep(0.1, 0.4, self._network.glasses_chance(cues)) * allowed)
        return resize(matte, len(crop))

    def usual_tones(self, index: int) -> np.ndarray:
        """A UV chart of the person, as they look when turned as in this frame."""
        return self.appearance.tones_at(self._turns[index])

    def guide(self, index: int) -> np.ndarray:
        return self.wrapping.draw(self.wrapping.texture(self.usual_tones(index), self.appearance.seen), index)

    def layers(self, tones: np.ndarray, index: int) -> tuple[np.ndarray, np.ndarray]:
        """At the working size: the matte of passing things, and the chance of glasses."""
        guide, cues = self._cues(tones, index)
        return self._passing(guide, cues, index), self._network.glasses_chance(cues)

    def _cues(self, tones: np.ndarray, index: int) -> tuple[np.ndarray, np.ndarray]:
        guide = self.guide(index)
        return guide, cues_of(tones, guide)

    def _passing(self, guide: np.ndarray, cues: np.ndarray, index: int) -> np.ndarray:
        chance = self._network.passing_chance(cues)
        if chance.max() <= _SURE[0]:
            return np.zeros_like(chance)
        moved = np.linalg.norm(self._expression[index] - self._usual, axis=1, keepdims=True)
        calm = 1 - self.wrapping.draw(spread(smoothstep(*_GRIMACE_MM, moved), 32), index)[..., 0]
        return _believed(chance, guide[..., FACE], calm * (1 - cues[..., AGREEMENT] / _FAMILIAR))


def study(track: Track, samples: Iterable[tuple[int, np.ndarray]], network: MatteNetwork) -> Appearance:
    """Learn a person's appearance from (index, encoded crop) pairs, such as those of `sample_indices`."""
    wrapping, masker = Wrapping(track), FaceMasker(track)

    def unwrapped(sample: tuple[int, np.ndarray]) -> tuple[int, np.ndarray, np.ndarray, np.ndarray]:
        index, small = sample[0], resize(sample[1], MASK_SIZE)
        tones, hairless = tones_of(small), resize(masker.clear_of_hair(small, masker.zones(index)), SIZE)
        return index, tones, *wrapping.unwrap(cv2.merge([tones, hairless]), index)

    frames, charts, weights, bare = [], [], [], []
    for index, tones, chart, facing in in_order(unwrapped, samples):
        frames.append((index, tones))
        charts.append(chart[..., :3])
        bare.append(chart[..., 3])
        weights.append(facing)
    if not frames:
        raise ValueError("an appearance needs at least one frame")
    turns = turn_from_lens(track.camera_from_head[[index for index, _ in frames]])
    first = Occluders(track, usual_appearance(charts, weights, wrapping.normals, turns), network)

    def in_front(frame: tuple[int, np.ndarray]) -> np.ndarray:
        index, tones = frame
        return wrapping.unwrap(cv2.merge(first.layers(tones, index)), index)[0]

    # Once more, without what the first guess shows to be in front.
    glasses, clear = np.empty((len(frames), SIZE, SIZE), np.float32), np.stack(weights)
    for k, layers in enumerate(in_order(in_front, frames)):
        hidden, glasses[k] = cv2.split(layers)
        clear[k] *= 1 - 0.97 * hidden
    del frames, weights  # the medians that follow are the peak of a shot's memory
    hair = 1 - (np.stack(bare) * clear).sum(0) / (clear.sum(0) + 1e-3)
    usual = usual_appearance(charts, clear, wrapping.normals, turns)
    return replace(usual, glasses=worn_glasses(glasses, clear), hair=hair.astype(np.float32))


def study_footage(track: Track, footage: Footage, network: MatteNetwork) -> Appearance:
    """`study`, on frames that it reads from the track's footage."""

    def crop(frame: Frame) -> tuple[int, np.ndarray]:
        index = track.index(frame.number)
        return index, normalise(frame, footage, track.crop_from_plate[index], MASK_SIZE)[0]

    return study(track, in_order(crop, read_crops(footage, track, sample_indices(track))), network)


def read_crops(footage: Footage, track: Track, indices: Iterable[int]) -> Iterator[Frame]:
    """Frames of which only the normalised crops will be read."""
    squares = {int(track.numbers[i]): np.linalg.inv(track.crop_from_plate[i]) for i in indices}
    return footage.read_within({number: window_box(footage, square) for number, square in squares.items()})


def _believed(chance: np.ndarray, face: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Keep whole the patches of which the network is sure somewhere, and fade out the rest.

    `weights` are negative where the face's own detail shows, and zero where an unusual expression reshapes it.
    """
    near = cv2.dilate(face, _REACH)
    chance = cv2.GaussianBlur(chance, (0, 0), 0.6)
    count, labels = cv2.connectedComponents((chance * (near > 0.1) > _EDGE[0]).astype(np.uint8))
    strange = smoothstep(*_SURE, chance) * face * weights
    belief = smoothstep(*_BELIEVED, np.bincount(labels.ravel(), strange.ravel(), count)).astype(np.float32)
    if not belief.any():
        return np.zeros_like(chance)
    matte = belief.take(labels.astype(np.intp)) * smoothstep(*_EDGE, chance)
    # The network judges only near the old face, but the new one may stand out further, and must stay behind there too.
    matte = fill_in(matte[..., None], near)[..., 0] * cv2.blur(cv2.dilate(near, _BEYOND), (5, 5))
    return smoothstep(0.1, 0.9, cv2.GaussianBlur(matte, (0, 0), 0.6))
