"""How exactly a shot's layers and USD match its comp, and what they cost. PROJECT holds a trained model."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from commands import faceswap3d

HERE = Path(__file__).resolve().parent
sys.path[0] = str(HERE.parent / "tests")

from handoff.nuke_stand_in import Script  # noqa: E402
from handoff.readers import Exr, Filmed, half_steps, outline_gap, over, round_trip  # noqa: E402
from media.plates import converted  # noqa: E402


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", type=Path)
    parser.add_argument("--plate", type=Path, default=HERE.parent / "examples" / "shot.mp4")
    parser.add_argument("--every", type=int, default=12, help="check one frame in so many")
    parser.add_argument("--blender", metavar="PYTHON", help="an interpreter that has bpy")
    arguments = parser.parse_args()
    shot = (arguments.plate, "--project", arguments.project, "--threads", 1)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        faceswap3d("swap", *shot, "-o", folder / "swap.mp4")
        for command, *flags in (
            ("blend", "-o", folder / "comp.####.exr"),
            ("blend", "--layers", "-o", folder / "layers.####.exr"),
            ("export", "-o", folder / "face.usdc"),
            ("export", "-o", folder / "comp.nk"),
        ):
            print(f"{command} {flags[-1].name}:", faceswap3d(command, *shot, *flags))
        numbers = sorted(int(file.suffixes[0][1:]) for file in folder.glob("layers.*.exr"))
        print(f"{len(numbers)} frames, {_mean_megabytes(folder, 'layers.*.exr'):.1f} MB of layers in each")
        numbers = numbers[:: arguments.every]
        figures = [_against_comp(folder, number) for number in numbers]
        if arguments.blender:
            size = Exr(folder / f"layers.{numbers[0]:04d}.exr").size
            words = [arguments.blender, HERE / "handoff_blender.py", folder / "face.usdc", folder, *size, *numbers]
            subprocess.run(list(map(str, words)), stdout=subprocess.DEVNULL, check=True)
            figures = [row | _against_blender(folder, number) for row, number in zip(figures, numbers, strict=True)]
    for label in figures[0]:
        print(f"{label}: {max(row[label] for row in figures):.2g} at worst")


def _against_comp(folder: Path, number: int) -> dict[str, float]:
    script = Script(folder / "comp.nk")
    layers, plate, stabilise = (Exr(script.file(node, number)) for node in ("Layers", "Plate", "Stabilise_map"))
    comp, filmed = Exr(folder / f"comp.{number:04d}.exr")["R G B"], Filmed.of(folder / "face.usdc", number, layers.size)
    return {
        "element over plate, half steps": half_steps(over(layers, plate), comp),
        "script, half steps": half_steps(script.picture("Write_comp", number)[..., :3], comp),
        "ST round trip, px": round_trip(layers, stabilise).max(),
        "USD skin, px": filmed.misses(layers).max(),
        "USD outline, px": outline_gap(filmed.silhouette(layers.size), layers["render: alpha"][..., 0]),
    }


def _against_blender(folder: Path, number: int) -> dict[str, float]:
    ours, theirs = (Exr(folder / f"{name}.{number:04d}.exr") for name in ("layers", "blender"))
    coverage = ours["render: alpha"][..., 0]
    colour = converted(ours["render: red green blue"], "lin_rec709", ours.spec["colorInteropID"])[coverage == 1]
    return {
        "Blender outline, px": outline_gap(theirs["A"][..., 0], coverage),
        "Blender colour, %": 100 * np.abs(theirs["R G B"][coverage == 1] - colour).mean() / colour.mean(),
    }


def _mean_megabytes(folder: Path, pattern: str) -> float:
    return float(np.mean([file.stat().st_size for file in folder.glob(pattern)])) / 1e6


if __name__ == "__main__":
    main()
