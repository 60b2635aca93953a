"""Take every image in a folder to linear light and back, and compare pixels, windows and EXR headers."""

import argparse
import sys
import tempfile
from importlib import import_module
from pathlib import Path

import numpy as np

from faceswap3d.errors import FaceSwapError
from faceswap3d.media import Box, default_output, open_footage, open_output
from faceswap3d.media.names import image_format

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
exr_header = import_module("media.plates").exr_header

LOSSY_EXR = ("b44", "dwa")
# Rewritten by every writer: the preview would show the old picture, and the rest describe the file's layout.
OWN_ATTRIBUTES = {"preview", "chunkCount", "type", "version"}


def differences(plate: Path, result: Path) -> list[str]:
    """What a round trip failed to keep, by a plain read of both files."""
    import OpenImageIO as oiio

    before, after = oiio.ImageInput.open(str(plate)), oiio.ImageInput.open(str(result))
    assert before and after
    lost, part = [], 0
    while before.seek_subimage(part, 0):
        if not after.seek_subimage(part, 0):
            return [f"part {part}"]
        old, new = before.spec(), after.spec()
        if (old.roi, old.roi_full, old.channelnames) != (new.roi, new.roi_full, new.channelnames):
            return [f"the shape of part {part}"]
        one, other = (np.asarray(file.read_image(part, 0, 0, old.nchannels, old.format)) for file in (before, after))
        if old.get_string_attribute("compression").startswith(LOSSY_EXR):
            same = np.abs(one.astype(float) - other).mean() < 0.01 * np.abs(one.astype(float)).mean()
        elif plate.suffix != result.suffix:
            same = np.array_equal(one >> 6, other >> 6)
        else:
            same = one.tobytes() == other.tobytes()
        lost += [] if same else [f"the pixels of part {part}"]
        part += 1
    if image_format(plate) == "openexr":
        kept = exr_header(result)
        wanted = exr_header(plate).items()
        lost += [name for name, value in wanted if name not in OWN_ATTRIBUTES and kept.get(name) != value]
    return lost


def formats(source: Path, folder: Path) -> bool:
    """Pass every image through the colour pipeline unchanged. Images in a Chromaticities folder must look alike."""
    passed, alike = True, {}
    for path in sorted(filter(image_format, source.rglob("*"))):
        try:
            footage = open_footage(path, "ADX10" if image_format(path) in ("dpx", "cineon") else None)
            (frame,) = footage.read()
            linear = frame.linear()
            frame.replace(Box(0, 0, footage.width, footage.height), linear, np.ones(linear.shape[:2], bool))
            with open_output(footage, folder / default_output(footage).name, footage.numbers) as output:
                output.write(frame)
        except FaceSwapError as error:
            print(f"refused  {error}")
            continue
        lost = differences(path, output.path) + ([] if np.isfinite(linear).all() else ["finite light"])
        print(f"{'LOST' if lost else 'intact':8} {path.relative_to(source)} ({footage.colorspace}) {', '.join(lost)}")
        passed &= not lost
        if path.parent.name == "Chromaticities":
            alike[path.name] = linear
    for name, linear in list(alike.items())[1:]:
        first, reference = next(iter(alike.items()))
        apart = float(np.abs(linear - reference).mean() / reference.mean())
        print(f"{name} differs from {first} by {apart:.2%} of its mean")
        passed &= apart < 0.01
    return passed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    with tempfile.TemporaryDirectory() as scratch:
        passed = formats(parser.parse_args().folder, Path(scratch))
    raise SystemExit(0 if passed else "something was lost")


if __name__ == "__main__":
    main()
