"""Every CUDA parity test and timing, from synthetic data. It needs the `test` extra and this checkout.

    python benchmarks/gpu.py [--device cpu] [--only tests renderer comb crossswap swap]

`--device cpu` runs a small form, which shows that the command works and says nothing of speed. The exit code is 1 if
any test or timing failed. CrossSwap and the swap need the pretrained networks: see `faceswap3d weights`.
"""

import argparse
import subprocess
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import imageio_ffmpeg
import torch

from faceswap3d.comb.presets import PRESETS
from faceswap3d.face.crops import native_size
from faceswap3d.progress import Progress, Update
from faceswap3d.stages.blend import last_starter
from faceswap3d.stages.casting import Casting
from faceswap3d.stages.swap import SwapSettings, open_rendering, swap
from faceswap3d.stages.train import TrainSettings, train
from faceswap3d.stages.workspace import Workspace
from faceswap3d.store.project import Project

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT / "tests"))
puppets = import_module("training.puppets")


class Timed(Exception):
    """Ends a run before its last checkpoint."""


class Stopwatch(Progress):
    """Times `count` steps of a real run, after `skipped` that fill its caches."""

    def __init__(self, device: str, skipped: int, count: int) -> None:
        self._device, self._marks, self._count, self.seconds = device, (skipped, skipped + count), count, 0.0

    def note(self, message: str) -> None:
        if "graph" in message:
            print(f"  ({message})")

    @contextmanager
    def task(self, label: str) -> Iterator[Update]:
        steps, times = [], []

        def update(done: float, detail: str) -> None:
            steps.append(done)
            if len(steps) in self._marks:
                if self._device == "cuda":
                    torch.cuda.synchronize()
                times.append(time.perf_counter())
            if len(times) == 2:
                self.seconds = (times[1] - times[0]) / self._count
                raise Timed

        yield update


class Bench:
    def __init__(self, device: str, folder: Path) -> None:
        self._device, self._folder, self._full = device, folder, device == "cuda"
        self._renderers = [device, *(["nvdiffrast"] if self._full and find_spec("nvdiffrast") else [])]
        puppets.add_puppets(Project.at(folder), *((48, 512) if self._full else (4, 128)))

    def tests(self) -> None:
        files = ["tests/training/test_gpu_step.py", "tests/training/test_resident.py", *["tests/render"] * self._full]
        subprocess.run([sys.executable, "-m", "pytest", "-q", "-rs", *files], cwd=ROOT, check=True)

    def renderer(self) -> None:
        for name in self._renderers:
            script = ROOT / "benchmarks/renderer.py"
            subprocess.run([sys.executable, script, "--device", self._device, "--renderer", name], check=True)

    def comb(self) -> None:
        ways = [(self._device, False), (self._device, True), *((name, False) for name in self._renderers[1:])]
        for preset in PRESETS:
            for renderer, plain in ways if self._full else ways[:1]:
                settings = TrainSettings(preset, steps=10**6, plain=plain)
                seconds = self._step(settings, renderer, *((200, 150) if self._full else (1, 1)))
                hours, steps = seconds * 200_000 / 3600, 15 * 60 / seconds
                whole = (
                    f"{hours:.2f} hours (target 18 ms, 1 hour)" if preset == "paper" else f"{steps:,.0f} in 15 minutes"
                )
                print(f"{preset} --renderer {renderer}{' --plain' * plain}: {1e3 * seconds:.1f} ms a step, {whole}")

    def crossswap(self) -> None:
        """The steps that are timed come late enough to have every loss."""
        skipped, count = (15, 30) if self._full else (1, 1)
        for preset in ("draft", "paper")[: 1 + self._full]:
            settings = TrainSettings(preset, steps=skipped + count + 1, method="crossswap")
            print(f"crossswap {preset}: {1e3 * self._step(settings, self._device, skipped, count):.0f} ms a step")

    def swap(self) -> None:
        """The example shot, enlarged until its face is about 512 px, with a barely trained `final`."""
        workspace, plate = Workspace(self._folder, device=self._device, renderer=self._device), self._folder / "a.mp4"
        enlarged = ["-vf", "scale=1536:864"] if self._full else ["-frames:v", "4"]
        ffmpeg = [imageio_ffmpeg.get_ffmpeg_exe(), "-v", "error", "-i", ROOT / "examples/shot.mp4", "-an"]
        subprocess.run([*ffmpeg, *enlarged, plate], check=True)
        casting = Casting(model=train(workspace, puppets.NAMES, TrainSettings("final", steps=2)).folder.name)
        swap(workspace, plate, SwapSettings(casting))
        rendering = open_rendering(workspace, plate, casting=casting)
        footage = rendering.shot.footage
        frames = list(footage.read(footage.numbers[:48]))
        start = last_starter(workspace, footage, rendering.take, footage.numbers)
        rendering.plain(frames[0])
        drawing, elements = timed(lambda: [rendering.plain(frame) for frame in frames])
        blending, _ = timed(lambda: [start(f)(e).changed.shape for f, e in zip(frames, elements, strict=True)])
        print(
            f"swap of a {native_size(rendering.shot.track)} px face, without the codec: "
            f"{len(frames) / (drawing + blending):.1f} frames/s (target 200); "
            f"{1e3 * drawing / len(frames):.1f} ms to decode and render, {1e3 * blending / len(frames):.1f} to blend"
        )

    def _step(self, settings: TrainSettings, renderer: str, skipped: int, count: int) -> float:
        watch = Stopwatch(self._device, skipped, count)
        workspace = Workspace(self._folder, device=self._device, renderer=renderer, progress=watch)
        with suppress(Timed):
            train(workspace, puppets.NAMES, replace(settings, restart=True))
        return watch.seconds


def timed(work: Callable[[], list]) -> tuple[float, list]:
    started, results = time.perf_counter(), work()
    return time.perf_counter() - started, results


def main() -> None:
    parts = ("tests", "renderer", "comb", "crossswap", "swap")
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--device", choices=("cuda", "cpu"), default="cuda")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    given, failed, started = parser.parse_args(), [], time.monotonic()
    if given.device == "cuda" and not torch.cuda.is_available():
        parser.error("torch finds no CUDA device: --device cpu runs a small form")
    print(f"torch {torch.__version__} on {torch.cuda.get_device_name() if given.device == 'cuda' else 'the CPU'}")
    sys.stdout.reconfigure(line_buffering=True)
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(given.device, Path(folder))
        for part in given.only:
            try:
                getattr(bench, part)()
            except Exception:  # time on a GPU is scarce, so the other parts still run
                traceback.print_exc()
                failed.append(part)
    print(f"{time.monotonic() - started:.0f} s in all")
    sys.exit(f"failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
