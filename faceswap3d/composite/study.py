"""Solving a shot's optics from a few of its frames, and from more wherever the focus moves between them."""

from collections.abc import Callable, Iterable
from itertools import pairwise

import numpy as np
from scipy import ndimage

from faceswap3d.composite.grain import Grain
from faceswap3d.composite.graininess import Patches, changing_patches, flat_patches, grain_in, held_to, skin_patches
from faceswap3d.composite.halves import from_half
from faceswap3d.composite.motion import flow_of, pose_rates
from faceswap3d.composite.optics import Optics
from faceswap3d.composite.sharpness import Spectra, shutter_in
from faceswap3d.frames import evenly
from faceswap3d.geometry.boxes import box_around
from faceswap3d.geometry.camera import project
from faceswap3d.geometry.transforms import smoothstep
from faceswap3d.media import Footage, Frame
from faceswap3d.render.repeatable import in_order
from faceswap3d.store.take import Element
from faceswap3d.store.track import Track

_APART = 12  # frames between the first keys
_LEAST_KEYS = 5
_HALVINGS = 3
_GRAIN_KEYS = 8
_FAST_KEYS = 4
_SURROUNDINGS = 256  # pixels round a still's face in which to look for flat parts
_LEAST_SPEED = 1.5  # pixels a frame, below which no shutter shows


def study_optics(footage: Footage, track: Track, render: Callable[[Frame], Element]) -> Optics:
    """`render` draws the new face of a frame, as the method gives it."""
    study, found = _Study(footage, track, render), np.flatnonzero(track.found)
    keys = evenly(found.tolist(), max(_LEAST_KEYS, len(found) // _APART + 1))
    fast = _fastest(track, study.rates)
    study.read({*keys, *fast}, evenly(keys, _GRAIN_KEYS))
    grain, seen = study.grain(), study.spectra
    moving = sorted((each for each in seen.values() if each.speed > _LEAST_SPEED), key=lambda each: -each.speed)
    shutter = shutter_in(moving[: 2 * _FAST_KEYS], grain)
    defocus: dict[int, float] = {}
    for halving in range(_HALVINGS + 1):
        if halving:
            study.read(_between(defocus, found))
        new = sorted(seen.keys() - defocus.keys())
        solved = in_order(lambda each: _credible(each.defocus(grain, shutter), each.width), map(seen.__getitem__, new))
        defocus.update(zip(new, solved, strict=True))
    return Optics(grain, shutter, track.numbers, _curve(defocus, len(track.numbers)), study.rates)


class _Study:
    """It keeps only measurements, so its memory does not grow with the size of the frames."""

    def __init__(self, footage: Footage, track: Track, render: Callable[[Frame], Element]) -> None:
        self._footage, self._track, self._render, self.rates = footage, track, render, pose_rates(track)
        self._done: set[int] = set()
        self.spectra: dict[int, Spectra] = {}
        self._changing: list[Patches] = []
        self._flat: list[Patches] = []
        self._skin: list[np.ndarray] = []

    def grain(self) -> Grain:
        if self._changing or not self._flat:
            return grain_in(self._changing)
        return held_to(grain_in(self._flat), np.concatenate(self._skin))

    def read(self, keys: Iterable[int], grainy: Iterable[int] = ()) -> None:
        """Measure the blur in `keys`, and the grain in those that are also `grainy`."""
        track, keys = self._track, set(keys) - self._done
        self._done |= keys
        runs = {index: range(index, index + track.found[index : index + 3].cumprod().sum()) for index in grainy}
        indices = sorted(keys.union(*runs.values()))
        waiting: dict[int, tuple[Element, list[np.ndarray]]] = {}

        def looked_at(frame: Frame) -> tuple[Frame, Element | None, Spectra | None]:
            if (index := track.index(frame.number)) not in keys:
                return frame, None, None
            element = self._render(frame)
            plate, flow = frame.linear(element.box), flow_of(element, self.rates[index])
            return frame, element, Spectra.of(plate, from_half(element.face), _shared(element), flow, element.width)

        looks = in_order(looked_at, self._footage.read(track.numbers[indices].tolist()))
        for index, (frame, element, spectra) in zip(indices, looks, strict=True):
            if spectra:
                self.spectra[index] = spectra
            if element:
                if len(runs.get(index, ())) == 1:
                    self._measure_still(element, frame)
                elif index in runs:
                    waiting[index] = element, []
            for key, (element, plates) in list(waiting.items()):
                plates.append(frame.linear(element.box))
                if index == runs[key][-1]:
                    self._measure_grain(runs[key], *waiting.pop(key))

    def _measure_still(self, element: Element, frame: Frame) -> None:
        around = box_around(np.reshape(element.box, (2, 2)), _SURROUNDINGS, self._footage)
        self._flat.append(flat_patches(frame.linear(around)))
        self._skin.append(skin_patches(frame.linear(element.box), _shared(element)))

    def _measure_grain(self, run: range, element: Element, plates: list[np.ndarray]) -> None:
        poses = self._track.camera_from_head[run]
        flows = [flow_of(element, pose - poses[0]) for pose in poses]
        self._changing.append(changing_patches(plates, flows, _shared(element)))


def _shared(element: Element) -> np.ndarray:
    """(H, W) where both the plate and the element show a face."""
    return (element.matte > 127) & (element.occlusion < 32)


def _fastest(track: Track, rates: np.ndarray) -> list[int]:
    """A few frames in which the head moves most, no two of them neighbours."""
    found, points = np.flatnonzero(track.found), track.neutral[::16]
    poses = track.camera_from_head[found]
    early, late = (project(track.plate_from_camera @ (poses + part * rates[found]), points) for part in (-0.5, 0.5))
    speeds = np.linalg.norm((late - early)[..., :2], axis=-1).mean(-1)
    fastest: list[int] = []
    while len(fastest) < _FAST_KEYS and speeds.max(initial=0) > _LEAST_SPEED:
        fastest.append(int(found[speeds.argmax()]))
        speeds[np.abs(found - fastest[-1]) <= 2] = 0
    return fastest


def _credible(defocus: float, width: float) -> float:
    """A slight softness is as likely the person's own as the lens's."""
    least = max(0.45, 0.002 * width)
    return max(defocus, 0.0) * float(smoothstep(least, 1.6 * least, np.array(defocus)))


def _between(defocus: dict[int, float], found: np.ndarray) -> list[int]:
    """A frame midway between each two keys that differ."""
    middles = []
    for (first, early), (last, late) in pairwise(sorted(defocus.items())):
        if abs(late - early) > 0.4 + 0.2 * max(early, late):
            middles.append(int(found[np.searchsorted(found, (first, last)).sum() // 2]))
    return middles


def _curve(defocus: dict[int, float], count: int) -> np.ndarray:
    """A median drops a key that errs alone, and leaves a pull as it is."""
    if not defocus:
        return np.zeros(count)
    indices, values = np.transpose(sorted(defocus.items()))
    steady = ndimage.median_filter(values, 3, mode="nearest")
    return ndimage.gaussian_filter1d(np.interp(np.arange(count), indices, steady), 1.5, mode="nearest")
