"""Add known grain, defocus and motion blur to clips, swap them, and measure the new face against the plate's.

python benchmarks/matching.py CLIP --source NAME --project WORK [--cases NAME...] [--keep FOLDER]

Each figure is the new face's over the plate's. No measure shares anything with the product's estimators:

  grain   the median size of diagonal Haar coefficients over the face, at 1 and at 2 pixels, in the channel that is
          furthest out
  blur    the width of the Gaussian that best takes the picture without the blur to the picture with it
  edges   the whole width of the face's strongest edges, by how much a known blur weakens them (Zhuo and Sim, 2011)
"""

import argparse
import shutil
import tempfile
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import av
import cv2
import numpy as np
from scipy.optimize import minimize

from faceswap3d.media import open_footage
from faceswap3d.stages.blend import BlendSettings, blend
from faceswap3d.stages.casting import Casting
from faceswap3d.stages.deliver import OutputSettings
from faceswap3d.stages.swap import SwapSettings, swap
from faceswap3d.stages.takes import current_take
from faceswap3d.stages.workspace import Workspace

FRAMES = 24
GAMMA = 2.4
SPACE = "Rec.1886 Rec.709 - Display"


@dataclass(frozen=True)
class Case:
    grain: tuple[float, float, float] = (0, 0, 0)  # standard deviations in 8-bit codes, at mid grey
    size: float = 0.0  # of the Gaussian that shapes it
    alike: float = 1.0  # the correlation of its channels
    growth: float = 0.0  # the power of the code value with which it grows
    defocus: tuple[float, float] = (0, 0)  # standard deviations in pixels, before and after a pull
    disc: bool = True  # else Gaussian
    pan: float = 0.0  # the camera's greatest speed, in pixels a frame
    stride: int = 1  # above 1, the clip is sped up and its own motion is blurred
    shutter: float = 0.0


CASES = {
    "clean": Case(),
    "fine": Case((3, 3, 3)),
    "film": Case((5, 4, 8), 0.7, alike=0.3),
    "coarse": Case((8, 8, 8), 1.3, alike=0.8, growth=1),
    "soft": Case(defocus=(1.5, 1.5), disc=False),
    "defocused": Case(defocus=(3, 3)),
    "pull": Case(defocus=(0, 4)),
    "pan": Case(pan=16, shutter=0.5),
    "turn": Case(stride=4, shutter=0.75),
    "all": Case((4, 4, 5), 0.5, alike=0.6, defocus=(2, 2), pan=16, shutter=0.75),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("clip", type=Path)
    parser.add_argument("--source", required=True)
    parser.add_argument("--project", type=Path, required=True)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=[name for name in CASES if name != "turn"])
    parser.add_argument("--keep", type=Path, help="a folder for the plates and swaps")
    arguments = parser.parse_args()
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_ERROR)  # it does not know the signature's TIFF tag
    for name in arguments.cases:
        with tempfile.TemporaryDirectory() as scratch:
            folder = (arguments.keep or Path(scratch)) / f"{arguments.clip.stem}-{name}"
            figures = measured(Workspace(arguments.project), arguments.clip, arguments.source, CASES[name], folder)
        print(
            arguments.clip.name, name, *(f"{key} {value:.2f}" for key, value in figures.items()), sep="  ", flush=True
        )


def measured(workspace: Workspace, clip: Path, source: str, case: Case, folder: Path) -> dict[str, float]:
    sharp, blurred, plate = degraded(clip, case)
    shutil.rmtree(folder, ignore_errors=True)  # or an earlier run's swaps would count as done
    folder.mkdir(parents=True)
    for number, picture in enumerate(plate):
        cv2.imwrite(str(folder / f"plate.{number:04d}.tif"), np.uint16(picture[..., ::-1].clip(0, 1) * 65535 + 0.5))
    path, settings = folder / "plate.####.tif", BlendSettings(colorspace=SPACE, reset=True)

    def made(name: str, **amounts: float) -> np.ndarray:
        asked = replace(settings, output=OutputSettings(folder / f"{name}.####.tif"), **amounts)
        blend(workspace, path, asked) if amounts else swap(workspace, path, SwapSettings(Casting(source), asked))
        return (
            np.float32([cv2.imread(str(file), -1)[..., ::-1] for file in sorted(folder.glob(f"{name}.*.tif"))]) / 65535
        )

    matched, figures = made("matched"), {}
    footage = open_footage(path, SPACE)
    shot, faces = workspace.project.shot(footage), np.zeros(plate.shape[:3], bool)
    take = current_take(shot, footage)
    for number in set(footage.numbers) - set(take.faceless):
        element = take.read(shot, number)
        (x0, y0, x1, y1), inset = element.box, np.ones((round(0.12 * element.width),) * 2)
        faces[number, y0:y1, x0:x1] = cv2.erode(np.uint8((element.matte > 200) & (element.occlusion < 20)), inset)
    if any(case.grain):
        for scale in (1, 2):
            ratios = grain(matched, faces, scale) / grain(plate, faces, scale)
            figures[f"grain@{scale}"] = ratios[np.abs(ratios - 1).argmax()]
    if any(case.defocus) or case.shutter or case == Case():
        smooth, bare = made("smooth", grain=0), made("bare", grain=0, defocus=0, motion_blur=0)
        chosen = [number for number in range(1, len(plate), 3) if faces[number].any()]
        old, new = (
            np.array([blur(before[n], after[n], faces[n]) for n in chosen])
            for before, after in ((sharp, blurred), (bare, smooth))
        )
        if not (seen := old > 1).any():
            return {"added pixels": new.max()}
        figures["blur"] = np.mean(new[seen] / old[seen])
        figures["worst frame"] = max(new[seen] / old[seen], key=lambda ratio: abs(ratio - 1))
        for key, pictures in {"edges": smooth, "unmatched edges": bare}.items():
            figures[key] = np.mean(
                [edges(pictures[n], faces[n]) / edges(blurred[n], faces[n]) for n in np.array(chosen)[seen]]
            )
    return figures


def degraded(clip: Path, case: Case) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """(FRAMES, H, W, 3) codes from 0 to 1: moved but sharp, then blurred, then grainy too."""
    with av.open(str(clip)) as movie:
        frames = [each.to_ndarray(format="rgb24") for each in islice(movie.decode(video=0), FRAMES * case.stride)]
    sharp, blurred = [], []
    for number, index in enumerate(range(0, len(frames), case.stride)):
        light, flow = (frames[index] / np.float32(255)) ** GAMMA, np.zeros((*frames[0].shape[:2], 2), np.float32)
        if case.pan:
            light = np.roll(light, np.rint(_camera(case, number)).astype(int), (1, 0))
            flow += _camera(case, number + 0.5) - _camera(case, number - 0.5)
        if case.stride > 1:
            greys = (cv2.cvtColor(each, cv2.COLOR_RGB2GRAY) for each in frames[index : index + 2])
            flow += case.stride * cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM).calc(*greys, None)
        sharp.append(light)
        if case.shutter:
            here = np.dstack(np.meshgrid(*map(np.arange, light.shape[1::-1]))).astype(np.float32)
            times = np.linspace(-0.47, 0.47, 15, dtype=np.float32) * case.shutter
            light = sum(cv2.remap(light, here + t * flow, None, 1, borderMode=cv2.BORDER_REFLECT) for t in times) / 15
        if deviation := np.interp(number, (0.25 * FRAMES, 0.75 * FRAMES), case.defocus):
            light = _disc(light, deviation) if case.disc else cv2.GaussianBlur(light, (0, 0), deviation)
        blurred.append(light)
    before, after = (np.array(each).clip(0) ** (1 / GAMMA) for each in (sharp, blurred))
    return before, after, np.array([each + _grain(case, each, seed) for seed, each in enumerate(after)])


def _camera(case: Case, time: float) -> np.ndarray:
    return 2 * case.pan * np.array([0.9 * np.sin(time / 2), 0.4 * np.sin(time / 2 + 1)])


def _disc(light: np.ndarray, deviation: float) -> np.ndarray:
    half = int(2 * deviation) + 1
    disc = (2 * deviation + 0.5 - np.hypot(*np.mgrid[-half : half + 1, -half : half + 1])).clip(0, 1)
    return cv2.filter2D(light, -1, disc / disc.sum())


def _grain(case: Case, codes: np.ndarray, seed: int) -> np.ndarray | float:
    if not any(case.grain):
        return 0.0
    noise = np.random.default_rng(seed).standard_normal((*codes.shape[:2], 4), np.float32)
    noise = cv2.GaussianBlur(noise, (0, 0), case.size) if case.size else noise
    noise = (case.alike**0.5 * noise[..., 3:] + (1 - case.alike) ** 0.5 * noise[..., :3]) / noise.std()
    return noise * np.float32(case.grain) / 255 * (2 * codes) ** case.growth


def grain(pictures: np.ndarray, faces: np.ndarray, scale: int) -> np.ndarray:
    """(3,)"""
    sizes = []
    for picture, face in zip(pictures, faces, strict=True):
        means = cv2.blur(picture, (scale, scale))
        down = means - np.roll(means, scale, 0)
        sizes.append(np.abs(down - np.roll(down, scale, 1))[face])
    return np.median(np.concatenate(sizes), 0)


def _around(face: np.ndarray, *pictures: np.ndarray) -> list[np.ndarray]:
    """The face's mask and each picture's linear brightness, cut down to a box around it."""
    x, y, width, height = cv2.boundingRect(face.view(np.uint8))
    box = np.s_[max(y - 20, 0) : y + height + 20, max(x - 20, 0) : x + width + 20]
    return [face[box], *((picture[box].clip(0) ** GAMMA).mean(-1) for picture in pictures)]


def blur(before: np.ndarray, after: np.ndarray, face: np.ndarray) -> float:
    """The standard deviation along the Gaussian's longer axis, in pixels."""
    face, before, after = _around(face, before, after)
    spectrum, across, down = np.fft.rfft2(before), np.fft.rfftfreq(face.shape[1]), np.fft.fftfreq(len(face))[:, None]

    def error(root: np.ndarray) -> float:
        passed = np.exp(-2 * np.pi**2 * ((root[0] * across + root[1] * down) ** 2 + (root[2] * down) ** 2))
        return np.log(np.mean((np.fft.irfft2(spectrum * passed, face.shape) - after)[face] ** 2) + 1e-12)

    a, b, c = minimize(error, [1.5, 0.3, 1.5], method="L-BFGS-B", options={"eps": 1e-3, "maxiter": 20}).x
    return float(np.linalg.norm([[a, b], [0, c]], 2))


def edges(picture: np.ndarray, face: np.ndarray) -> float:
    face, light = _around(face, picture)
    slight, more = (np.hypot(*np.gradient(cv2.GaussianBlur(light, (0, 0), sigma)))[face] for sigma in (0.7, 2.5))
    strong = slight > np.quantile(slight, 0.97)
    ratio = slight[strong].mean() / more[strong].mean()
    return float(np.sqrt(max(2.5**2 - (0.7 * ratio) ** 2, 0) / max(ratio**2 - 1, 1e-3)))


if __name__ == "__main__":
    main()
