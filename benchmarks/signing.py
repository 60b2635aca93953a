"""What marking and signing add to reading and writing a 4K plate, and their memory on a large movie.

python benchmarks/signing.py [--frames 8] [--gigabytes 2]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import OpenImageIO as oiio
from commands import ffmpeg

from faceswap3d.media import Box, open_footage, open_output
from faceswap3d.provenance.archive import Archive, Entry
from faceswap3d.provenance.marks import Mark
from faceswap3d.provenance.seal import SignedSeal
from faceswap3d.provenance.signers import project_signer
from faceswap3d.provenance.verdict import examine
from faceswap3d.store.project import Project

WIDTH, HEIGHT = 4096, 2160
FACE = Box(1700, 700, 2212, 1212)


def copy(plate: Path, target: Path) -> None:
    """A swap's whole use of the media layer: read, change a 512-pixel face, write."""
    footage = open_footage(plate)
    matte = np.ones((FACE.y1 - FACE.y0, FACE.x1 - FACE.x0), bool)
    with open_output(footage, target, footage.numbers) as output:
        for frame in footage.read():
            frame.replace(FACE, frame.linear(FACE) * 0.9, matte)
            output.write(frame)


def peak() -> float:
    """In GB. `getrusage` would count the parent's."""
    return int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) * 1024 / 1e9


def sign(plain: Path) -> None:
    """Sign a finished file, as a writer does once it has closed it."""
    archive = Archive(Project(plain.parent / "project"))
    seal = SignedSeal(archive, project_signer(archive), Mark(*"abc"), Entry(*"abcdef"), "")
    signed, started = plain.with_name(f"signed-{plain.name}"), time.process_time()
    with seal.publishing(signed) as partial:
        plain.rename(partial)
    between, signing_peak = time.process_time(), peak()
    assert examine(signed).problem is None
    print(between - started, time.process_time() - between, signing_peak, peak())
    signed.unlink()


def signing(plain: Path) -> list[float]:
    """CPU seconds to sign and to verify, and the peak memory after each, of a process that does nothing else."""
    return list(map(float, subprocess.check_output([sys.executable, __file__, "--sign", plain]).split()))


def plates(folder: Path, frames: int) -> None:
    grain = f"testsrc2={WIDTH}x{HEIGHT}:24,format=yuv422p,noise=alls=6:allf=t,format=yuv422p10le"
    tags = "setparams=colorspace=bt709:color_primaries=bt709:color_trc=bt709"
    prores = ["-c:v", "prores_aw", "-profile:v", 3]
    ffmpeg("-f", "lavfi", "-i", f"{grain},{tags}", "-frames:v", 1, *prores, folder / "one.mov")
    ffmpeg("-stream_loop", frames - 1, "-i", folder / "one.mov", "-c", "copy", folder / "plate.mov")
    noise = np.random.default_rng(0).normal(0, 0.01, (HEIGHT, WIDTH, 3))
    oiio.ImageBuf((np.linspace(0.02, 2, WIDTH)[:, None] + noise).astype(np.float16)).write(str(folder / "one.exr"))
    for number in range(frames):
        os.link(folder / "one.exr", folder / f"plate.{number}.exr")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--frames", type=int, default=8)
    parser.add_argument("--gigabytes", type=float, default=2)
    parser.add_argument("--sign", type=Path, help="the process that is timed")
    arguments = parser.parse_args()
    if arguments.sign:
        return sign(arguments.sign)
    with tempfile.TemporaryDirectory() as scratch:
        folder, frames = Path(scratch), arguments.frames
        plates(folder, frames)
        for plate, target in (("plate.mov", "out.mov"), ("plate.mov", "out.mxf"), ("plate.#.exr", "out.#.exr")):
            started = time.process_time()
            copy(folder / plate, folder / target)
            writing = (time.process_time() - started) / frames * 1000
            costs = [signing(file) for file in sorted(folder.glob(target.replace("#", "*")))]
            signed, verified, *_ = np.sum(costs, 0) / frames * 1000
            print(
                f"{target:10} CPU ms a frame: read and write {writing:.0f}, "
                f"sign {signed:.0f} ({signed / writing:.1%}), verify {verified:.0f}"
            )
        loops = round(arguments.gigabytes * 1e9 / (folder / "one.mov").stat().st_size)
        for large in (folder / "large.mov", folder / "large.mxf"):
            ffmpeg("-stream_loop", loops, "-i", folder / "one.mov", "-c", "copy", large)
            signed, verified, *peaks = signing(large)
            print(
                f"{large.name:10} {arguments.gigabytes} GB, CPU ms a frame: sign {signed / loops * 1000:.0f}, "
                f"verify {verified / loops * 1000:.0f}; peak memory {peaks[0]:.2f} and {peaks[1]:.2f} GB"
            )


if __name__ == "__main__":
    main()
