"""Measure edits against true answers: how far a tattoo slides, and how added light agrees with Mitsuba.

python benchmarks/edits.py slide FOOTAGE/truth --project WORK   # WORK has a model, as truth.py leaves it
python benchmarks/edits.py light --project WORK                 # a model of the example performers; needs mitsuba, anny
"""

import argparse
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np
from commands import EXAMPLES

from faceswap3d.edits.changes import Changes
from faceswap3d.edits.spelling import parse_edit
from faceswap3d.media import open_footage, write_picture
from faceswap3d.media.tints import LUMINANCE
from faceswap3d.stages.blend import BlendSettings
from faceswap3d.stages.deliver import OutputSettings
from faceswap3d.stages.edit import EditSettings, edit
from faceswap3d.stages.workspace import Workspace
from faceswap3d.store.take import Take

LIGHTS = [(0, 0), (45, 10), (-45, 10), (80, 0), (-80, 0), (0, 55), (30, -35)]


def pictures(project: Path, shot: Path, frames: str, **flags: str) -> np.ndarray:
    """(N, H, W, 3) finished frames, in linear light, with only these edits."""
    changes = Changes(tuple(parse_edit(*flag) for flag in flags.items()), clear=True)
    with tempfile.TemporaryDirectory() as folder:
        output = OutputSettings(Path(folder) / "out.####.exr", frames)
        edit(Workspace(project), shot, EditSettings(changes, blend=BlendSettings(output)))
        footage = open_footage(output.path)
        return np.stack([frame.linear() for frame in footage.read(footage.numbers)])


def slide(arguments: argparse.Namespace, scratch: Path) -> None:
    """A dot's middle, against the one point of the head whose true path it follows best."""
    shot, known = arguments.footage / "turn_plate.mp4", np.load(arguments.footage / "turn.npz")
    yaw = known["yaw_pitch_roll"][:, 0]
    numbers = np.flatnonzero(np.abs(yaw) <= 60)
    frames, dot = ",".join(map(str, numbers)), scratch / "dot.png"
    cv2.imwrite(str(dot), cv2.circle(np.zeros((256, 256, 4), np.uint8), (128, 128), 120, (0, 0, 0, 255), -1))
    plain = pictures(arguments.project, shot, frames) @ LUMINANCE
    height, width = plain.shape[1:]
    lens = np.array([[known["focal"], 0, width / 2], [0, known["focal"], height / 2], [0, 0, 1]])
    cameras = lens @ np.concatenate([known["rotation"], known["translation"][..., None]], -1)[numbers]
    centres = np.dstack(np.meshgrid(np.arange(width), np.arange(height))) + 0.5
    for place in ("left-cheek", "right-cheek", "forehead"):
        inked = pictures(arguments.project, shot, frames, tattoo=f"{dot},at={place},size=6") @ LUMINANCE
        ink = ((plain - inked) / (plain + 1e-3)).clip(0)
        area = ink.sum((1, 2))
        seen = area > area.max() / 3  # else it has all but turned out of sight
        found, camera = np.einsum("nhw,hwc->nc", ink, centres)[seen] / area[seen, None], cameras[seen]
        rows = (found[..., None] * camera[:, 2:] - camera[:, :2]).reshape(-1, 4)
        path = camera @ np.r_[np.linalg.lstsq(rows[:, :3], -rows[:, 3], rcond=None)[0], 1]
        errors = np.linalg.norm(path[:, :2] / path[:, 2:] - found, axis=1)
        print(
            f"{place}: seen in {seen.sum()} of {len(seen)} frames, yaw {yaw[numbers][seen].min():.0f} to "
            f"{yaw[numbers][seen].max():.0f}; slides {errors.mean():.2f} px on average, {errors.max():.2f} at most"
        )


def light(arguments: argparse.Namespace, scratch: Path) -> None:
    """The light that an edit adds to the shot, against the actor's true mesh in the same pose, lit by Mitsuba.

    They are compared on the new face's skin, since the true mesh has no brows and its eyes have no colour.
    """
    sys.path.insert(0, str(EXAMPLES))
    from mitsuba_light import TrueFace

    numbers, shot, project = (0, 32, 74), EXAMPLES / "shot.mp4", arguments.project
    frames, faces = ",".join(map(str, numbers)), [TrueFace(number) for number in numbers]
    plain = pictures(project, shot, frames) @ LUMINANCE
    folder, skins = Workspace(project).project.shot(open_footage(shot)), np.zeros(plain.shape, bool)
    for skin, number in zip(skins, numbers, strict=True):
        element = Take.load(folder, shot.name).read(folder, number)
        skin[element.box.slices] = np.minimum(element.skin, element.matte) > 127
    for azimuth, elevation in LIGHTS:
        added = pictures(project, shot, frames, light=f"{azimuth},{elevation},1") @ LUMINANCE - plain
        scores = []
        for ours, face, skin, number in zip(added, faces, skins, numbers, strict=True):
            theirs = face.lit(azimuth, elevation)
            scores.append(f"frame {number}: {np.corrcoef(ours[skin], theirs[skin])[0, 1]:.3f}")
            if arguments.pictures:
                pair = np.hstack([image[:, 300:660] * 0.2 / image[skin].mean() for image in (ours, theirs)])
                write_picture(arguments.pictures / f"light_{azimuth}_{elevation}.{number}.png", np.dstack([pair] * 3))
        print(f"--light {azimuth},{elevation},1: correlation at", ", ".join(scores), flush=True)


def main() -> None:
    measures = {"slide": slide, "light": light}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("footage", type=Path, nargs="?")
    parser.add_argument("--project", type=Path, required=True, help="the shot's edits there are replaced")
    parser.add_argument("--pictures", type=Path, help="a folder for our light beside Mitsuba's")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        measures[arguments.measure](arguments, Path(scratch))


if __name__ == "__main__":
    main()
