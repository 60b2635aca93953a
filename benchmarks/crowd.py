"""Peak memory and CPU time of `train --stills`, for a folder of people and one ten times as large.

python benchmarks/crowd.py WORK [--people 15] [--pictures 2] [--steps 40]

Every person is made of frames of the example performers. Each size is prepared and trained in one process.
"""

import argparse
import os
from pathlib import Path

import cv2
from commands import EXAMPLES, faceswap3d


def make_crowd(folder: Path, people: int, pictures: int) -> None:
    movies = [cv2.VideoCapture(str(EXAMPLES / name)) for name in ("actor.mp4", "shot.mp4")]
    for person in range(people):
        movie = movies[person % 2]
        (folder / str(person)).mkdir(parents=True)
        for picture in range(pictures):
            movie.set(cv2.CAP_PROP_POS_FRAMES, (person + 7 * picture) % 24)
            cv2.imwrite(str(folder / str(person) / f"{picture}.jpg"), movie.read()[1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("work", type=Path)
    parser.add_argument("--people", type=int, default=15)
    parser.add_argument("--pictures", type=int, default=2)
    parser.add_argument("--steps", type=int, default=40)
    given = parser.parse_args()
    project = ("--project", given.work / "project", "--threads", 1)
    for name, clip in (("actor", "actor.mp4"), ("double", "shot.mp4")):
        faceswap3d("prep", EXAMPLES / clip, "--frames", "0-3", "--as", name, "--consent", "synthetic", *project)
    for people in (given.people, 10 * given.people):
        make_crowd(folder := given.work / f"crowd{people}", people, given.pictures)
        flags = ("--method", "crossswap", "--restart", "--steps", given.steps, "--stills", folder)
        before = os.times()
        cost = faceswap3d("train", "actor", "double", *flags, "--consent", "synthetic", *project)
        seconds = sum(os.times()[2:4]) - sum(before[2:4])
        print(f"{people} people, {people * given.pictures} pictures: {cost.peak_gb:.2f} GB, {seconds:.0f} CPU seconds")


if __name__ == "__main__":
    main()
