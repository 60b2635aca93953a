"""The pairs of faces that training learns from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from functools import partial
from typing import Generic, TypeVar
from weakref import WeakKeyDictionary

import cv2
import numpy as np
import torch
from torch import Tensor

from faceswap3d.composite.painter import Painter
from faceswap3d.crossswap.alignment import Chart, Inputs, light_on, skin_of, skin_size
from faceswap3d.crossswap.heads import Head, coefficients
from faceswap3d.crossswap.identity import chip_grid
from faceswap3d.crossswap.presets import Design
from faceswap3d.crossswap.stills import Still
from faceswap3d.geometry.expression import eye_openness
from faceswap3d.geometry.transforms import smoothstep
from faceswap3d.training.tensors import planes

_HELD_OUT = 0.05  # the end of a person's stills, if that is at least one
_LOOKALIKES = 8  # stills to choose among, for one in the same pose and expression
_VARIED = 3  # and for one that is far from rest, since footage has few blinks and open mouths
_SKINS_BYTES = 2**29

Array = TypeVar("Array", np.ndarray, Tensor)


@dataclass(frozen=True)
class Lesson(Generic[Array]):
    """One pair as arrays, with (S, S, C) pictures that are colour and masks; or a batch of them as tensors."""

    source: Array  # as the U-nets see them
    target: Array
    reference: Array  # the source's still as it is
    real: Array  # the target's frame as it is, which is the answer if both are one person
    reference_grid: Array  # `chip_grid` of those two, and of the swap
    real_grid: Array
    swap_grid: Array
    coefficients: Array
    landmarks: Array  # of the new face's mesh
    people: Array  # the source and the target


def batched(lessons: Sequence[Lesson[np.ndarray]], device: torch.device) -> Lesson[Tensor]:
    columns = ([getattr(lesson, field.name) for lesson in lessons] for field in fields(Lesson))
    return Lesson(*(planes(c, device) if c[0].ndim == 3 else torch.from_numpy(np.stack(c)).to(device) for c in columns))


def _remembering(most: int, make: Callable[[Still], np.ndarray]) -> Callable[[Still], np.ndarray]:
    """Only for as long as each still lives: one of a crowd is dropped with its person, and never drawn again."""
    known: WeakKeyDictionary[Still, np.ndarray] = WeakKeyDictionary()

    def find(still: Still) -> np.ndarray:
        if (made := known.get(still)) is None:
            made = make(still)
            if len(known) < most:
                known[still] = made
        return made

    return find


class Lessons:
    """Draws from two or more people, each equally often. Only the stills that are drawn are read."""

    def __init__(self, people: Sequence[Sequence[Still]], design: Design, painter: Painter) -> None:
        self._people, self._design, self._size, self._painter = people, design, design.image_size, painter
        # A still is drawn many times in a run, and its skin is the dearest part of a lesson.
        kept = _SKINS_BYTES // (16 * skin_size(self._size) ** 2)
        self._skin = _remembering(kept, partial(skin_of, size=self._size))
        self._chip_grid = _remembering(kept, lambda still: chip_grid(Head.of(still.track, still.index).landmarks))

    def crossed(self, rng: np.random.Generator) -> Lesson[np.ndarray]:
        source = self._person(rng)
        target = self._other(rng, source)
        reference, frame = self._still(rng, source), self._lively(rng, target)
        picture, shown = frame.picture(self._size), Head.of(frame.track, frame.index)
        head = shown.shaped_as(Head.of(reference.track, reference.index))
        if self._design.aligned:
            chart, skin = Chart(head, self._size, self._painter), self._skin(reference)
            inputs = Inputs.aligned(chart, skin, chart.fit(picture, shown)[..., :3], light_on(picture, shown))
        else:
            inputs = Inputs(reference.picture(self._size), picture)
        return self._lesson(inputs, reference, frame, picture, head, (source, target))

    def matched(self, rng: np.random.Generator, disguised: bool, held_out: bool = False) -> Lesson[np.ndarray]:
        """Two stills of one person. A `disguised` target shows somebody else, so the face must come from the source."""
        person = self._person(rng)
        reference = self._lively(rng, person)
        frame = self._held_out(rng, person) if held_out else self._lively(rng, person)
        picture, head = frame.picture(self._size), Head.of(frame.track, frame.index)
        if not self._design.aligned:
            inputs = Inputs(reference.picture(self._size), picture)
            return self._lesson(inputs, reference, frame, picture, head, (person, person))
        chart, light = Chart(head, self._size, self._painter), light_on(picture, head)
        target = picture[..., :3]
        if disguised:
            target = self._disguise(rng, picture, chart, light, self._lookalike(rng, person, frame), head)
        inputs = Inputs.aligned(chart, self._skin(reference), target, light)
        gain = _lamp(rng, self._size)
        for each in (inputs.source, inputs.target, picture):
            each[..., :3] *= gain
        return self._lesson(inputs, reference, frame, picture, head, (person, person))

    def portrait(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, int]:
        """For the recogniser: a crop under another light, its `chip_grid` a little astray, and who it shows."""
        person = self._person(rng)
        still = self._still(rng, person)
        crop = cv2.GaussianBlur(still.picture(self._size)[..., :3], (0, 0), rng.uniform(0.1, 1) * self._size / 128)
        grid = self._chip_grid(still) + rng.normal(0, 0.015, (2, 3))
        grid[:, 0] *= rng.choice((-1, 1))
        return (crop * _lamp(rng, self._size)) ** rng.uniform(0.8, 1.25), grid.astype(np.float32), person

    def _disguise(
        self, rng: np.random.Generator, picture: np.ndarray, chart: Chart, light: np.ndarray, other: Still, head: Head
    ) -> np.ndarray:
        """Another's skin. Gaze, teeth and shut lids are the performance, so they stay, in other colours."""
        crop, shut = picture[..., :3], float(smoothstep(0.6, 0.2, eye_openness(head.neutral, head.expression).mean()))
        grey = crop.mean(2, keepdims=True)
        inside = (grey + rng.uniform(0.6, 1.3) * (crop - grey)) * _lamp(rng, self._size)
        worn = chart.wear(self._skin(other), light)[0]
        worn += shut * chart.lids * (crop - worn)
        worn += chart.openings * (inside - worn)
        return crop + picture[..., 3:] * chart.face * (worn - crop)

    def _lesson(
        self, inputs: Inputs, reference: Still, frame: Still, picture: np.ndarray, head: Head, people: tuple[int, int]
    ) -> Lesson[np.ndarray]:
        return Lesson(
            inputs.source,
            inputs.target,
            reference.picture(self._size),
            picture,
            self._chip_grid(reference),
            self._chip_grid(frame),
            self._chip_grid(frame) if people[0] == people[1] else chip_grid(head.landmarks),
            coefficients(reference.track, frame.track, frame.index),
            head.landmarks,
            np.array(people),
        )

    def _person(self, rng: np.random.Generator) -> int:
        return int(rng.integers(len(self._people)))

    def _other(self, rng: np.random.Generator, person: int) -> int:
        return (person + int(rng.integers(1, len(self._people)))) % len(self._people)

    def _still(self, rng: np.random.Generator, person: int) -> Still:
        stills = self._people[person]
        return stills[int(rng.integers(len(stills) - int(_HELD_OUT * len(stills))))]

    def _held_out(self, rng: np.random.Generator, person: int) -> Still:
        stills = self._people[person]
        return stills[len(stills) - 1 - int(rng.random() * int(_HELD_OUT * len(stills)))]

    def _lively(self, rng: np.random.Generator, person: int) -> Still:
        stills = [self._still(rng, person) for _ in range(rng.integers(1, _VARIED + 1))]
        return max(stills, key=lambda still: float(np.square(still.manner).sum()))

    def _lookalike(self, rng: np.random.Generator, person: int, frame: Still) -> Still:
        other, wanted = self._other(rng, person), frame.manner
        stills = (self._still(rng, other) for _ in range(_LOOKALIKES))
        return min(stills, key=lambda still: float(np.square(still.manner - wanted).sum()))


def _lamp(rng: np.random.Generator, size: int) -> np.ndarray:
    """(size, size, 3) a smooth gain: a tint, and light from some side."""
    gain = rng.normal(0, 0.06, 3) + rng.normal(0, 0.08, (3, 3, 1))
    return cv2.resize(np.exp(gain, dtype=np.float32), (size, size), interpolation=cv2.INTER_CUBIC)
