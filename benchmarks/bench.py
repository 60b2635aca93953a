"""What the rows of speed.py are given, and what they return."""

import argparse
import os
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from commands import OIIOTOOL, copy_of, faceswap3d, ffmpeg, run

RATE, SHORT, LONG = 24, 48, 2880  # frames in 2 seconds and in 2 minutes
SIZES = {"1080p": (1920, 1080), "4k": (3840, 2160)}
MOVIES = {
    "prores": (".mov", ("-c:v", "prores_aw", "-profile:v", 3, "-vendor", "apl0", "-pix_fmt", "yuv422p10le")),
    "h264": (".mp4", ("-c:v", "libx264", "-preset", "veryfast", "-crf", 20, "-pix_fmt", "yuv420p")),
}
# Each clip, and the share of the plate's height at which its face is about 256 pixels wide at 1080p.
_CLIPS = {False: ("grid/others/s30/bwwy5n.mpg", 0.53), True: ("tracking/hand_over_mouth.mkv", 1.68)}
_TAGS = "setparams=colorspace=bt709:color_primaries=bt709:color_trc=bt709:range=tv"


@dataclass(frozen=True)
class Row:
    what: str
    figure: str
    anchor: str = ""
    ratio: float | None = None
    target: str = ""
    met: bool | None = None


@dataclass(frozen=True)
class Bench:
    footage: Path
    kept: Path  # plates and trained projects, which last between runs
    temporary: Path
    options: argparse.Namespace

    @property
    def tiny(self) -> bool:
        return self.options.tiny

    def count(self, full: int) -> int:
        """Of frames, steps or repeats."""
        return min(full, 4) if self.tiny else full

    def scratch(self) -> Path:
        """An empty folder that lasts until the row is done."""
        return Path(tempfile.mkdtemp(dir=self.temporary))

    def project(self, preset: str = "draft", *flags: object) -> Path:
        """A fresh copy of a project with no shots, and a briefly trained model of `actor` and `double`."""
        name = "-".join(map(str, ("project", self.count(SHORT), preset, *flags)))
        if not (kept := self.kept / name).exists():
            project, frames = self.scratch() / "project", ("--frames", "0-7") if self.tiny else ()
            clips = {"actor": "grid/s04/train/warm_brwt1n.mpg", "double": "grid/others/s30/pbbm3n.mpg"}
            for who, clip in clips.items():
                faceswap3d("prep", self.footage / clip, "--as", who, "--consent", "GRID", *frames, "--project", project)
            faceswap3d("train", *clips, "--preset", preset, "--steps", self.count(60), *flags, "--project", project)
            project.rename(kept)
        return copy_of(kept, self.scratch() / "project")

    def plate(self, size: str = "1080p", kind: str = "prores", frames: int = SHORT, occluded: bool = False) -> Path:
        """A movie or an EXR pattern: one second of a clip, forward and back, on a blurred surround and with grain."""
        name = f"plate.####.{kind}" if kind == "exr" else f"plate{MOVIES[kind][0]}"
        folder = self.kept / f"{size}-{kind}-{frames}{'-occluded' * occluded}"
        if not folder.exists():
            scratch = self.scratch()
            if frames > SHORT:
                _repeat(self.plate(size, kind, SHORT, occluded), scratch / name, frames)
            elif kind == "exr":
                _to_exr(self.plate(size, "prores", frames, occluded), scratch / name, frames, self.scratch())
            else:
                clip, share = _CLIPS[occluded]
                filters = _filters(*SIZES[size], share)
                options = ("-filter_complex", filters, "-an", "-r", RATE, "-frames:v", frames, *MOVIES[kind][1])
                ffmpeg("-i", self.footage / clip, *options, scratch / name)
            scratch.rename(folder)
        return folder / name


def _filters(width: int, height: int, share: float) -> str:
    return (
        f"trim=start_frame=16:end_frame={16 + SHORT // 2},split[on][back];[back]reverse[back];"
        f"[on][back]concat,setpts=N/{RATE}/TB,split[clip][wide];"
        f"[wide]scale=16:8,gblur=sigma=4,scale={width}:{height}:out_color_matrix=bt709[wide];"
        f"[clip]scale=-2:{2 * round(height * share / 2)}:flags=lanczos:out_color_matrix=bt709[clip];"
        f"[wide][clip]overlay=(W-w)/2:'max(0,H-h)':format=yuv422,noise=alls=4:allf=t,setsar=1,{_TAGS}"
    )


def _to_exr(movie: Path, pattern: Path, frames: int, scratch: Path) -> None:
    """Half floats in ACEScg, with ZIP compression."""
    ffmpeg("-i", movie, "-pix_fmt", "rgb48le", "-compression_algo", "raw", "-start_number", 1001, scratch / "%d.tif")
    colour = ("--colorconvert", "Gamma 2.2 Encoded Rec.709", "ACEScg", "--attrib", "colorInteropID", "lin_ap1_scene")
    half = ("-d", "half", "--compression", "zip", "-o", str(pattern).replace("####", "%04d"))
    run(OIIOTOOL, "--frames", f"1001-{1000 + frames}", scratch / "%d.tif", *colour, *half)
    shutil.rmtree(scratch)


def _repeat(short: Path, long: Path, frames: int) -> None:
    if short.suffix != ".exr":
        ffmpeg("-stream_loop", frames // SHORT, "-i", short, "-c", "copy", "-frames:v", frames, long)
        return
    for index in range(frames):
        os.link(str(short).replace("####", str(1001 + index % SHORT)), str(long).replace("####", str(1001 + index)))
