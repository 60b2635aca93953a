"""Rows of speed.py for all that follows tracking: one frame, a 4K shot beside its codec, and a one-frame edit."""

import statistics
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

from bench import MOVIES, SHORT, Bench, Row
from commands import EXAMPLES, OIIOTOOL, faceswap3d, ffmpeg, run

FRAME_MS, DEEPFACELAB_MS = 95, 1900
OVER_CODEC = 1.5
EDIT_SECONDS = 3
SHOT_FRAMES = 120  # five seconds


class _Stopwatch:
    """A progress display that keeps the CPU time of each frame on the caller's thread. Codecs run on their own."""

    def __init__(self) -> None:
        self.seconds: list[float] = []

    def note(self, text: str) -> None:
        pass

    def each(self, label: str, items: Iterable[object], total: int) -> Iterator[object]:
        self.seconds = []
        started = time.thread_time()
        for item in items:
            yield item
            self.seconds.append(-started + (started := time.thread_time()))


def tracked_frame(bench: Bench) -> list[Row]:
    """All that a default swap does to a 1080p frame whose face is 256 px wide, on one thread, but for the codec."""
    from faceswap3d.stages.blend import BlendSettings
    from faceswap3d.stages.deliver import OutputSettings
    from faceswap3d.stages.swap import SwapSettings, swap
    from faceswap3d.stages.workspace import Workspace

    rows, plate = [], bench.plate(frames=bench.count(SHORT))
    for preset in ("draft", "final"):
        project, watch = bench.project(preset), _Stopwatch()
        workspace = Workspace(project, device="cpu", threads=1, progress=watch)
        for _ in range(2):  # the first run tracks the shot and measures its light and grain
            for face in project.glob("shots/*/take/face.*"):
                face.unlink()
            swap(workspace, plate, SwapSettings(blend=BlendSettings(OutputSettings(bench.scratch() / plate.name))))
        ms = 1000 * statistics.median(watch.seconds)
        what, anchor = f"A tracked 1080p frame, `{preset}`, one thread", f"DeepFaceLab: {DEEPFACELAB_MS:,} ms"
        rows.append(Row(what, f"{ms:.0f} ms", anchor, DEEPFACELAB_MS / ms, f"<= {FRAME_MS} ms", ms <= FRAME_MS))
    return rows


def tracked_4k(bench: Bench) -> list[Row]:
    """The first swap of a tracked 4K shot, beside ffmpeg or oiiotool encoding it again with the same settings."""
    rows, frames = [], bench.count(SHOT_FRAMES)
    for kind, label, peer in (("prores", "ProRes", "ffmpeg"), ("exr", "EXR", "oiiotool")):
        plate, project, folder = bench.plate("4k", kind, frames), ("--project", bench.project()), bench.scratch()
        faceswap3d("prep", plate, *project)
        ours = faceswap3d("swap", plate, "-o", folder / plate.name, *project).seconds
        theirs = _encoded_again(plate, bench.scratch() / plate.name, frames)
        what, ratio = f"`swap` of {frames} tracked frames of 4K {label}", ours / theirs
        rows.append(
            Row(what, f"{ours:.1f} s", f"{peer}: {theirs:.1f} s", ratio, f"<= {OVER_CODEC}", ratio <= OVER_CODEC)
        )
    return rows


def one_frame_edit(bench: Bench) -> list[Row]:
    """The whole command, for a tattoo on one frame of a 1080p shot that has been swapped."""
    plate, project, folder = bench.plate(frames=bench.count(SHORT)), ("--project", bench.project()), bench.scratch()
    faceswap3d("swap", plate, "-o", folder / plate.name, *project)
    edits = (
        ("--tattoo", EXAMPLES / "tattoo.png", "--frames", number, "-o", folder / f"{number}.png")
        for number in range(bench.count(3))
    )
    seconds = statistics.median(faceswap3d("edit", plate, *flags, *project).seconds for flags in edits)
    return [Row("A one-frame `edit`", f"{seconds:.1f} s", target=f"<= {EDIT_SECONDS} s", met=seconds <= EDIT_SECONDS)]


def _encoded_again(plate: Path, copy: Path, frames: int) -> float:
    if plate.suffix != ".exr":
        return ffmpeg("-i", plate, *MOVIES["prores"][1], copy).seconds
    source, target = (str(path).replace("####", "%04d") for path in (plate, copy))
    return run(OIIOTOOL, "--native", "--frames", f"1001-{1000 + frames}", source, "-o", target).seconds
