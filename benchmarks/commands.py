"""Running the installed command and the reference scorers, for the benchmarks."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import imageio_ffmpeg

EXAMPLES = Path(__file__).parents[1] / "examples"
PROGRAM, OIIOTOOL = (str(Path(sys.executable).with_name(name)) for name in ("faceswap3d", "oiiotool"))
FFMPEG = imageio_ffmpeg.get_ffmpeg_exe()


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu: float  # user and system, in seconds
    peak_gb: float  # never less than the caller's own memory, which a new process starts with

    def __str__(self) -> str:
        return f"{self.seconds:.0f} s, {self.cpu:.0f} s of CPU, {self.peak_gb:.2f} GB"


def run(*words: object) -> Cost:
    command, started = list(map(str, words)), time.monotonic()
    process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return Cost(time.monotonic() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e9)


def faceswap3d(*words: object) -> Cost:
    return run(PROGRAM, *words)


def ffmpeg(*words: object) -> Cost:
    return run(FFMPEG, "-v", "error", "-y", *words)


def copy_of(project: Path, copy: Path) -> Path:
    """Hard links are as good as copies, since a project's files are replaced and never written in place."""
    return shutil.copytree(project, copy, ignore=shutil.ignore_patterns(".lock"), copy_function=os.link)


def scoring_parser(description: str, **options: object) -> argparse.ArgumentParser:
    """`options` are further flags, with their defaults."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("footage", type=Path)
    parser.add_argument("--scorer", type=Path, required=True, help="the scoring script")
    parser.add_argument("--python", required=True, help="the interpreter of the scorer's own environment")
    parser.add_argument("--project", type=Path, required=True, help="kept, with the swaps, to look at")
    for name, default in options.items():
        parser.add_argument(f"--{name}", type=type(default), default=default)
    return parser


def run_flags(arguments: argparse.Namespace) -> tuple[object, ...]:
    length = ("--steps", arguments.steps) if arguments.steps else ("--minutes", arguments.minutes)
    return ("--preset", arguments.preset, *length)


def score(arguments: argparse.Namespace, *words: object) -> dict[str, float]:
    command = [arguments.python, arguments.scorer, *words]
    return json.loads(subprocess.run(list(map(str, command)), stdout=subprocess.PIPE, check=True).stdout)
