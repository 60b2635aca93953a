"""Swap a 240-frame shot in one run, in shuffled and overlapping chunks, and as OpenJD and Slurm jobs.

Each way starts from its own copy of the project, in which the shot has not been tracked. The Slurm job runs when
there is a cluster: sudo tests/farm/slurm.sh python benchmarks/chunks.py
"""

import os
import random
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from commands import copy_of, faceswap3d
from small_farm import frame_hashes, plate, trained

FRAMES, CHUNKS, OVERLAP = 240, 8, 4


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        project = trained(folder / "project")
        movie = plate(folder / "shot.mkv", FRAMES, "-c:v", "ffv1", "-pix_fmt", "bgr0", "-c:a", "pcm_s16le")
        untouched = frame_hashes(movie)
        whole = frame_hashes(one_run(movie, copy_of(project, folder / "whole"), folder / "whole.mkv"))
        print(f"one run: {len(whole)} frames, {sum(a != b for a, b in zip(whole, untouched, strict=True))} changed")
        ways = {"chunks": in_chunks, "openjd": by_openjd} | ({"slurm": by_slurm} if _has_cluster() else {})
        for way, run in ways.items():
            frames = frame_hashes(run(movie, copy_of(project, folder / way), folder / f"{way}.mkv"))
            same = sum(a == b for a, b in zip(frames, whole, strict=True))
            print(f"{way}: {same} of {len(whole)} frames identical", flush=True)


def one_run(movie: Path, project: Path, output: Path) -> Path:
    faceswap3d("swap", movie, "--project", project, "--threads", 2, "-o", output)
    return output


def in_chunks(movie: Path, project: Path, output: Path) -> Path:
    """Two at a time, on 1 to 3 threads each."""
    size, rng = FRAMES // CHUNKS, random.Random(0)
    ranges = [f"{max(0, k - OVERLAP)}-{min(FRAMES, k + size + OVERLAP) - 1}" for k in range(0, FRAMES, size)]
    rng.shuffle(ranges)

    def chunk(frames: str, threads: int) -> None:
        faceswap3d(
            "swap", movie, "--project", project, "--frames", frames, "--threads", threads, "--chunk", "-o", output
        )

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(chunk, ranges, [1 + k % 3 for k in range(CHUNKS)]))
    faceswap3d("blend", movie, "--project", project, "-o", output)  # which cannot render what the chunks left out
    return output


def by_openjd(movie: Path, project: Path, output: Path) -> Path:
    job = _job(movie, project, output, "openjd")
    subprocess.run([Path(sys.executable).with_name("openjd"), "run", job], check=True, stdout=subprocess.DEVNULL)
    return output


def by_slurm(movie: Path, project: Path, output: Path) -> Path:
    subprocess.run(["bash", _job(movie, project, output, "slurm")], check=True, cwd=output.parent)
    while subprocess.run(["squeue", "--noheader", "--me"], check=True, stdout=subprocess.PIPE).stdout:
        time.sleep(1)
    return output


def _job(movie: Path, project: Path, output: Path, farm: str) -> Path:
    job, size = output.with_suffix(".json" if farm == "openjd" else ".sh"), FRAMES // CHUNKS
    options = ("--project", project, "--chunk-size", size, "--threads", 1, "--to", output)
    faceswap3d("job", movie, "--farm", farm, "-o", job, *options)
    return job


def _has_cluster() -> bool:
    return "SLURM_CONF" in os.environ


if __name__ == "__main__":
    main()
