"""Kill prep, train and swap with SIGKILL, run each again, and compare what it makes with an unbroken run's.

Each kill comes at a random moment of CPU time, as Linux counts it. Every other one then waits for the next file to
be in the middle of its save. A run is killed up to three times over before it is left to finish.
"""

import argparse
import csv
import os
import random
import re
import resource
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from commands import PROGRAM, copy_of
from small_farm import array_hashes, frame_hashes, plate, trained

from faceswap3d.files import sha256

_KILLS_A_RUN = 3


@dataclass(frozen=True)
class Stage:
    words: list[object]
    made: Callable[[Path], object]  # what a finished run has left in a project
    banked: str  # the files that a later run must not make again


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--steps", type=int, default=40, help="enough for the training to save on its way")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", choices=("prep", "train", "swap"), help="run this command's share of the kills")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        project, shot = trained(folder / "project"), plate(folder / "shot" / "plate.%04d.png", 24)
        stages = {
            "prep": Stage(["prep", shot, "--as", "extra"], _performer, "performers/extra/surveys/survey-*"),
            "train": Stage(["train", "actor", "double", "--seed", 1, "--steps", arguments.steps], _model, "none"),
            "swap": Stage(["swap", shot, "-o", "out/%04d.png"], _frames, "out/0*.png"),
        }
        for k, (label, stage) in enumerate(stages.items()):
            share = len(range(k, arguments.kills, len(stages)))
            if arguments.only in (None, label):
                rng = random.Random(f"{arguments.seed} {label}")
                print(f"{label}: {dict(_trial(stage, project, folder / label, share, rng))}", flush=True)


def _trial(stage: Stage, project: Path, folder: Path, kills: int, rng: random.Random) -> Counter[str]:
    started = _spent()
    _run(stage, copy_of(project, folder / "whole"))
    seconds, expected, count = _spent() - started, stage.made(folder / "whole"), Counter[str]()
    while count["kills"] < kills:
        copy = copy_of(project, folder / str(count["runs"]))
        for delay in sorted(rng.uniform(0, seconds) for _ in range(min(_KILLS_A_RUN, kills - count["kills"]))):
            if not _run(stage, copy, delay, in_a_save=count["kills"] % 2 == 1):
                break
            count.update({"kills": 1, "left part of a file": any(copy.rglob(".partial-*"))})
        _run(stage, copy)
        count.update({"runs": 1, "equal": stage.made(copy) == expected, "tidy": not any(copy.rglob(".partial-*"))})
    return count


def _run(stage: Stage, project: Path, delay: float | None = None, in_a_save: bool = False) -> bool:
    """Whether it was killed. It must keep all that earlier runs had saved, and must succeed if left alone."""
    banked = {file: file.stat().st_mtime_ns for file in project.glob(stage.banked)}
    stale, step = set(project.rglob(".partial-*")), _saved_step(project) if stage.words[0] == "train" else 0
    command = [PROGRAM, *map(str, stage.words), "--project=.", "--threads=1"]
    with subprocess.Popen(
        command, cwd=project, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as process:
        while delay is not None and process.poll() is None:
            if _spent_by(process.pid) < delay:
                time.sleep(0.05)
            elif in_a_save and not set(project.rglob(".partial-*")) - stale:
                time.sleep(0.002)
            else:
                process.kill()
                break
        log = process.communicate()[1]
    assert process.returncode in (0, -9), log
    assert all(file.stat().st_mtime_ns == written for file, written in banked.items()), "finished work was redone"
    if step and "training" in log:
        assert int(re.findall(r"resumes: (\d+) steps", log)[0]) >= step, log
    return process.returncode == -9


def _spent() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def _spent_by(process: int) -> float:
    ticks = Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[11:13]
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")


def _saved_step(project: Path) -> int:
    """The table of losses follows each checkpoint. Until the first, it is the earlier training's, with other links."""
    (table,) = project.glob("models/*/losses.csv")
    return 0 if table.stat().st_nlink > 1 else int(list(csv.DictReader(table.read_text().splitlines()))[-1]["step"])


def _performer(project: Path) -> object:
    crops = [sha256(file) for file in project.glob("performers/extra/clips/*/crops.npy")]
    return crops, array_hashes(project, "performers/extra/clips/*/track.safetensors")


def _model(project: Path) -> object:
    return array_hashes(project, "models/*/model.safetensors")


def _frames(project: Path) -> object:
    return frame_hashes(project / "out" / "%04d.png")


if __name__ == "__main__":
    main()
