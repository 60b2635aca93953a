"""The rows of speed.py for tracking: a performer's `prep`, and the `swap` of a shot that is not tracked yet."""

from bench import RATE, SHORT, Bench, Row
from commands import faceswap3d, ffmpeg

_LEAST_RATE, _MOST_RATIO = 25, 1.5
_LONG = 10 * SHORT


def performer(bench: Bench) -> list[Row]:
    """The whole command, with its start. A long clip shows the rate, and a short one what each run costs besides."""

    def seconds(kind: str, frames: int) -> float:
        plate = bench.plate("1080p", kind, frames)
        return faceswap3d("prep", plate, "--as", "new", "--project", bench.scratch()).seconds

    seconds("prores", 2)  # so that the kernels are compiled
    rows = []
    for name, kind, frames in (("ProRes", "prores", _LONG), ("H.264", "h264", _LONG), ("ProRes", "prores", SHORT)):
        rate = bench.count(frames) / (taken := seconds(kind, bench.count(frames)))
        what, figure = f"`prep` of a performer, 1080p {name}, {frames // RATE} s", f"{rate:.1f} frames/s, {taken:.1f} s"
        rows.append(Row(what, figure, target=f">= {_LEAST_RATE} frames/s", met=rate >= _LEAST_RATE))
    return rows


def new_shot(bench: Bench) -> list[Row]:
    """Tracking, refinement, rendering and writing, beside a plain transcode of the same plate."""
    output, rows = bench.scratch() / "out.mov", []
    faceswap3d("swap", bench.plate(frames=2), "-o", bench.scratch() / "warm.mov", "--project", bench.project())
    for frames in (SHORT, 5 * SHORT):
        plate = bench.plate(frames=bench.count(frames))
        theirs = ffmpeg("-i", plate, "-c:v", "prores_ks", "-profile:v", 3, output).seconds
        output.unlink()
        ours = faceswap3d("swap", plate, "-o", output, "--project", bench.project()).seconds
        what, ratio = f"`swap` of a new 1080p ProRes shot, {frames // RATE} s", ours / theirs
        anchor = f"`prores_ks` {theirs:.1f} s"
        rows.append(Row(what, f"{ours:.1f} s", anchor, ratio, f"<= {_MOST_RATIO}", ratio <= _MOST_RATIO))
    return rows
