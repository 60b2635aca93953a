"""How long a chunk of a solved 10,000-frame shot takes, from its launch, to finish its first frame.

The shot repeats 40 frames. Only those are tracked, and their survey and track are tiled to the shot's length, so
that a chunk reads records of the real size.
"""

import argparse
import json
import os
import resource
import subprocess
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from unittest import mock

import numpy as np
from commands import PROGRAM, faceswap3d, ffmpeg
from small_farm import plate, trained

from faceswap3d.face.survey import Survey
from faceswap3d.stages.shots import prep_for_swap
from faceswap3d.stages.workspace import Workspace

FRAMES, LOOP = 10_000, 40


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--keep", type=Path, help="work in this folder, and keep it")
    with tempfile.TemporaryDirectory() as name:
        folder = parser.parse_args().keep or Path(name)
        project = trained(folder / "project")
        short = plate(folder / "short.mp4", LOOP, "-an", "-crf", "12", side=540)
        ffmpeg("-stream_loop", FRAMES // LOOP - 1, "-i", short, "-c", "copy", folder / "movie.mp4")
        ffmpeg("-i", short, "-start_number", 0, folder / "loop.%d.png")
        (folder / "sequence").mkdir()
        for number in range(FRAMES):
            os.link(folder / f"loop.{number % LOOP}.png", folder / "sequence" / f"plate.{number:05d}.png")
        for shot in (folder / "movie.mp4", folder / "sequence"):
            _solve_by_tiling(Workspace(project, threads=1), short, shot)
            faceswap3d("swap", shot, "--project", project, "--frames", 0, "--chunk")
            for first in (10, FRAMES // 2 + 30, FRAMES - 1):
                wall, processor = _first_frame(shot, project, first)
                print(f"{shot.name}, frame {first}: {wall:.1f} s ({processor:.1f} s of CPU, exit included)", flush=True)


def _solve_by_tiling(workspace: Workspace, short: Path, shot: Path) -> None:
    solved, numbers = prep_for_swap(workspace, short), np.arange(FRAMES)
    survey, track, of = Survey.load(next(solved.folder.glob("survey-*"))), solved.track, numbers % LOOP
    (person,) = survey.people
    person = replace(person, indices=numbers, points=person.points[of], presence=person.presence[of])
    tiled = {name: array[of] for name, array in vars(track).items() if len(array) == LOOP}
    with (
        mock.patch.object(Survey, "of", return_value=replace(survey, numbers=numbers, people=[person])),
        mock.patch(
            "faceswap3d.stages.tracking.solve_track", return_value=replace(track, **tiled | {"numbers": numbers})
        ),
    ):
        prep_for_swap(workspace, shot)


def _first_frame(shot: Path, project: Path, first: int) -> tuple[float, float]:
    command = [PROGRAM, "swap", shot, f"--project={project}", f"--frames={first}", "--chunk", "--progress=json"]
    started, before = time.monotonic(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    with subprocess.Popen([*command, "--threads=1"], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        (wall,) = [time.monotonic() - started for line in process.stderr if json.loads(line)["event"] == "progress"]
    return wall, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


if __name__ == "__main__":
    main()
