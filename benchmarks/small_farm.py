"""A small project and small plates from the synthetic examples, for the farm's benchmarks."""

import hashlib
import subprocess
from pathlib import Path

from commands import EXAMPLES, FFMPEG, faceswap3d, ffmpeg


def plate(path: Path, count: int, *options: str, side: int = 256) -> Path:
    """The middle of the example shot, with its sound, repeated until it has `count` frames."""
    source = ("-stream_loop", -1, "-i", EXAMPLES / "shot.mp4")
    path.parent.mkdir(parents=True, exist_ok=True)
    ffmpeg(*source, "-vf", f"crop=ih:ih,scale={side}:{side},setpts=N/24/TB", "-r", 24, "-t", count / 24, *options, path)
    return path


def trained(project: Path) -> Path:
    shared = ("--project", project, "--threads", 1)
    faceswap3d("prep", EXAMPLES / "actor.mp4", "--as", "actor", "--consent", "synthetic", "--frames", "0-15", *shared)
    faceswap3d("prep", EXAMPLES / "shot.mp4", "--as", "double", "--frames", "0-15", *shared)
    faceswap3d("train", "actor", "double", "--steps", 10, *shared)
    return project


def frame_hashes(path: Path) -> list[str]:
    """Of each frame's pixels, as an independent ffmpeg decodes them."""
    command = [FFMPEG, "-v", "error", "-i", path, "-an", "-pix_fmt", "rgb24", "-f", "framemd5", "-"]
    lines = subprocess.check_output(command, text=True).splitlines()
    return [line.rpartition(" ")[2] for line in lines if not line.startswith("#")]


def array_hashes(folder: Path, pattern: str) -> dict[str, str]:
    """Of the arrays in some records, whose headers also hold times."""
    from safetensors.numpy import load_file

    return {
        f"{path.relative_to(folder)}:{name}": hashlib.sha256(array.tobytes()).hexdigest()
        for path in folder.glob(pattern)
        for name, array in load_file(path).items()
    }
