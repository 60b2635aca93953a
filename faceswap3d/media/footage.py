"""What every kind of footage offers: numbered frames, read as scene-linear light and changed in place."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np

from faceswap3d.errors import InputError
from faceswap3d.frames import Timecode, format_frames
from faceswap3d.media import orientation
from faceswap3d.media.raster import BAND_PIXELS, Box, Raster

if TYPE_CHECKING:
    from faceswap3d.media.colour import ColourSpace

MAX_SIDE = 16384
MAX_FRAME_BYTES = 8 * 2**30
_FINGERPRINT_BLOCK = 2**14
_FINGERPRINT_BLOCKS = 2**12


@dataclass(eq=False)
class Frame:
    """One picture. Linear values are scene-linear with Rec. 709 primaries, unclamped and finite."""

    number: int
    raster: Raster
    space: "ColourSpace"
    timecode: Timecode | None

    def linear(self, box: Box | None = None, step: int = 1) -> np.ndarray:
        """(H // step, W // step, 3) float32, in which each pixel stands for a step x step block of the box."""
        x0, y0, x1, y1 = self._checked(box)
        width, height = (x1 - x0) // step, (y1 - y0) // step
        linear = np.empty((height, width, 3), np.float32)
        rows = max(1, BAND_PIXELS // max(1, width))
        for top in range(0, height if width else 0, rows):
            band = Box(x0, y0 + top * step, x0 + width * step, y0 + min(top + rows, height) * step)
            linear[top : top + rows] = self.space.to_linear(self.raster.signal(band, step))
        return linear

    def replace(self, box: Box, linear: np.ndarray, changed: np.ndarray, old: np.ndarray | None = None) -> None:
        """Store (H, W, 3) `linear` where (H, W) `changed` is true. Every other sample keeps its bits.

        `old` is `self.linear(box)`, from a caller who has it at hand.
        """
        if not changed.any():
            return
        # Both sides take the same way back, so what a conversion rounds or clips cancels out.
        before, after = map(self.space.from_linear, (self.linear(box) if old is None else old, linear))
        self._will_change(self._checked(box))
        self.raster.change(self._checked(box), before, after, changed.astype(bool, copy=False))

    def matte(self, box: Box | None = None) -> np.ndarray:
        """(H, W) float32 in 0..1: the brightest channel as stored. For frames of `open_mattes`."""
        box = self._checked(box)
        signal = self.raster.signal(box)
        return np.clip(np.maximum(np.maximum(signal[..., 0], signal[..., 1]), signal[..., 2]), 0, 1)

    def is_opaque(self) -> bool:
        alpha = self.raster.alpha(self._checked(None))
        return alpha is None or bool(alpha.min() > 0.998)

    def _will_change(self, box: Box) -> None:
        """Make the raster safe to change, where a decoder still shares it."""

    def _checked(self, box: Box | None) -> Box:
        width, height = self.raster.size
        box = Box(0, 0, width, height) if box is None else Box(*map(int, box))
        if not (0 <= box.x0 <= box.x1 <= width and 0 <= box.y0 <= box.y1 <= height):
            raise ValueError(f"{box} is not inside the {width}x{height} frame")
        return box


class Footage(ABC):
    """A movie, a sequence or a still."""

    path: Path
    name: str
    files: list[Path]
    numbers: Sequence[int]
    width: int
    height: int
    rate: Fraction | None
    space: "ColourSpace"
    bits: int
    has_alpha: bool
    orientation: int
    pixel_aspect: Fraction
    display_window: Box
    """What a viewer shows, in stored pixels. It differs from the whole frame only in EXR, and may reach outside it."""
    reel: str | None

    @property
    def colorspace(self) -> str:
        return self.space.name

    @property
    def display_from_stored(self) -> np.ndarray:
        """A 3x3 affine transform of pixel coordinates, to upright square pixels with the origin at the top left."""
        return orientation.display_from_stored(self.orientation, float(self.pixel_aspect), self.width, self.height)

    @property
    def display_size(self) -> tuple[float, float]:
        width, height = np.abs(self.display_from_stored[:2, :2]) @ [self.width, self.height]
        return float(width), float(height)

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the frame numbers, the files' sizes and their bytes: all of 64 MiB, or that much spread evenly."""
        digest = hashlib.sha256(np.asarray(self.numbers, "<i8").tobytes())
        blocks = max(8, _FINGERPRINT_BLOCKS // len(self.files))
        for path in self.files:
            with reading(path), path.open("rb", buffering=0) as file:
                size = path.stat().st_size
                digest.update(size.to_bytes(8))
                count = min(blocks, -(-size // _FINGERPRINT_BLOCK))
                for index in range(count):
                    file.seek(index * max(0, size - _FINGERPRINT_BLOCK) // max(1, count - 1))
                    digest.update(file.read(_FINGERPRINT_BLOCK))
        return digest.hexdigest()

    def read(self, numbers: Sequence[int] | None = None) -> Generator[Frame, None, None]:
        """Stream exactly these frames, decoding one ahead. With no numbers, a gap in a sequence is an error."""
        if numbers is None:
            self.require_whole()
            numbers = self.numbers
        else:
            self._require(numbers)
        return one_ahead(self._frames(numbers))

    def read_within(self, boxes: Mapping[int, Box]) -> Generator[Frame, None, None]:
        """Stream frames by number, only for `linear` inside each one's box. A format may then decode less."""
        return self.read(list(boxes))

    def first_frame(self, numbers: Sequence[int]) -> Frame:
        with closing(self.read(numbers[:1])) as frames:
            return next(frames)

    def require_whole(self) -> None:
        """Raise if a frame is missing between the first and the last."""
        return

    def _require(self, numbers: Iterable[int]) -> None:
        if absent := set(numbers).difference(self.numbers):
            raise InputError(f"{self.path} has no frame {format_frames(absent)}")

    @abstractmethod
    def sibling(self, ending: str) -> Path:
        """A path beside the footage, with `ending` added to its name, in the nearest format that can be written."""

    @abstractmethod
    def _frames(self, numbers: Sequence[int]) -> Generator[Frame, None, None]: ...


def thread_limit() -> int:
    """Codecs use as many threads as OpenCV may, so one setting bounds both. Past 16 they only gain memory."""
    return max(1, min(cv2.getNumThreads(), 16))


def check_size(path: Path, width: int, height: int) -> None:
    if max(width, height) > MAX_SIDE:
        raise InputError(f"{path} is {width}x{height}; the limit is {MAX_SIDE} pixels a side")


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn the system's refusal to read `path` into one line that names it."""
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from error


def one_ahead(frames: Generator[Frame, None, None]) -> Generator[Frame, None, None]:
    def following() -> Frame | None:
        return next(frames, None)

    with closing(frames), ThreadPoolExecutor(1, "read") as thread:
        coming = thread.submit(following)
        while (frame := coming.result()) is not None:
            coming = thread.submit(following)
            yield frame
