"""Frame ranges and SMPTE timecode."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

from faceswap3d.errors import UsageError

FILM_RATE = Fraction(24)  # of pictures that state none


def select_frames(text: str | None, available: Sequence[int]) -> Sequence[int]:
    """The frames that `text` names, such as "1001-1050x2,1060", in order. None selects all."""
    if text is None:
        return available
    import fileseq

    try:
        wanted = sorted(fileseq.FrameSet(re.sub(r"(?<=\d)\s+(?=\d)", ",", text)))  # fileseq reads "1 5" as 15
    except (fileseq.FileSeqException, ValueError, OverflowError) as error:
        raise UsageError(
            f"--frames {text!r} is not a usable range; write it like 1001-1050, 1-99x2 or 1,5,9"
        ) from error
    numbers = [number for number in wanted if isinstance(number, int)]
    if not numbers or len(numbers) < len(wanted):
        raise UsageError(f"--frames {text!r} must name whole frames, like 1001-1050")
    if absent := set(numbers).difference(available):
        raise UsageError(
            f"--frames {text}: the footage has no frame {format_frames(absent)}; it has {format_frames(available)}"
        )
    return numbers


def format_frames(numbers: Iterable[int]) -> str:
    """The shortest text, such as "1-5,9", that `select_frames` reads back."""
    import fileseq

    return fileseq.FrameSet.framesToFrameRange(sorted(set(numbers)))


@dataclass(frozen=True)
class Timecode:
    hours: int
    minutes: int
    seconds: int
    frames: int
    drop_frame: bool = False

    @classmethod
    def parse(cls, text: str) -> "Timecode | None":
        """Read "01:02:03:04", or "01:02:03;04" for drop-frame. Anything else is no timecode."""
        match = re.fullmatch(r"(\d+):(\d+):(\d+)([:;.])(\d+)", text)
        if match is None:
            return None
        return cls(int(match[1]), int(match[2]), int(match[3]), int(match[5]), match[4] != ":")

    def __str__(self) -> str:
        return f"{self.hours:02}:{self.minutes:02}:{self.seconds:02}{';' if self.drop_frame else ':'}{self.frames:02}"

    def after(self, count: int, rate: Fraction) -> "Timecode":
        """The timecode `count` frames later, wrapping at midnight."""
        base = max(1, round(rate))
        # Drop-frame skips the first labels of each minute, except in every tenth minute.
        skipped = base // 15 if self.drop_frame else 0
        per_minute, per_ten_minutes = base * 60 - skipped, base * 600 - skipped * 9
        minutes = self.hours * 60 + self.minutes
        index = (minutes * 60 + self.seconds) * base + self.frames - skipped * (minutes - minutes // 10)
        tens, rest = divmod((index + count) % (per_ten_minutes * 144), per_ten_minutes)
        label = tens * base * 600 + rest + skipped * max(0, (rest - skipped) // per_minute)
        seconds, frames = divmod(label, base)
        return replace(self, hours=seconds // 3600, minutes=seconds // 60 % 60, seconds=seconds % 60, frames=frames)


def evenly(items: Sequence[int], count: int) -> list[int]:
    """At most `count` of the items, spread from the first to the last."""
    count = min(count, len(items))
    return [items[round(k * ((len(items) - 1) / max(count - 1, 1)))] for k in range(count)]
