"""A Nuke script that rebuilds the comp from its layers.

A script is Tcl. Each node takes its inputs from the top of a stack, input 0 first, and is pushed in their place.
"""

import os
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from faceswap3d.errors import UsageError
from faceswap3d.frames import FILM_RATE
from faceswap3d.handoff.files import LayerFiles, numbered, plain
from faceswap3d.handoff.stmaps import crop_size
from faceswap3d.media.canvas import Canvas
from faceswap3d.media.names import Pattern

_COLUMN, _ROW = 180, 110
_OWN_LAYERS = {"face": "red green blue alpha", "under": "red green blue alpha", "stmap": "u v"}


def nuke_script(path: Path, canvas: Canvas, layers: LayerFiles, numbers: Sequence[int], mark: str) -> str:
    """Every file is read and written raw, so the result depends on no colour config."""
    footage, first, last, side = canvas.footage, numbers[0], numbers[-1], crop_size(canvas)
    size = _format(*canvas.size, float(canvas.pixel_aspect))
    own = footage.path if footage.path in footage.files else Pattern.parse(footage.path) or footage.path
    plate = own if canvas.holds_plate else layers.plate
    comp = numbered(path.parent, f"{plain(footage.name)}_comp", ".exr")
    view = canvas.space.to_linear(np.eye(3, dtype=np.float32)[None])[0].T
    rows = " ".join("{" + " ".join(f"{value:.6g}" for value in row) + "}" for row in view)

    def read(name: str, column: int, file: Path | Pattern, size: str, label: str) -> str:
        frames = {"first": first, "last": last, "origfirst": first, "origlast": last, "origset": "true"}
        source = {"file_type": "exr", "file": _file(file, path.parent), "format": size, **frames, "raw": "true"}
        return _node("Read", name, (column, 0), 0, **source, label=_text(label))

    root = _block(
        "Root",
        inputs=0,
        project_directory=_word("[file dirname [value root.name]]"),
        frame=first,
        first_frame=first,
        last_frame=last,
        lock_range="true",
        fps=f"{float(footage.rate or FILM_RATE):.6g}",
        format=size,
    )
    over = {"operation": "over", "output": "rgb", "metainput": "All"}
    lines = [
        f"# {mark}",
        "version 13.0 v1",
        root,
        *(f"add_layer {{{name} {_channels(name)}}}" for name in _OWN_LAYERS),
        read("Stabilise_map", 3, layers.stabilise, _format(side, side, 1), "ST map"),
        read("Layers", 0, layers.pattern or layers.path, size, canvas.space.name),
        "set Nlayers [stack 0]",
        _node("Shuffle", "Face", (0, 2), 1, **{"in": "face"}, label=_text("premultiplied: grade it here")),
        "push $Nlayers",
        _node("Shuffle", "Under", (1, 1), 1, **{"in": "under"}, label=_text("the plate, bent to the new outline")),
        read("Plate", 2, plate, size, footage.name),
        _node("Merge2", "Under_over_plate", (2, 1), 2, **over),
        _node("Merge2", "Comp", (2, 2), 2, **over),
        "set Ncomp [stack 0]",
        _node("STMap", "Stabilised", (3, 2), 2, channels="rgb", uv="rgb", label=_text("paint below this")),
        "set Nstabilised [stack 0]",
        "push $Nlayers",
        "push $Nstabilised",
        _node("STMap", "Matchmoved", (3, 3), 2, channels="rgb", uv="stmap"),
        "push $Ncomp",
        _node(
            "Write",
            "Write_comp",
            (2, 4),
            1,
            channels="rgba" if footage.has_alpha else "rgb",
            file=_file(comp, path.parent),
            raw="true",
            file_type="exr",
            metadata=_word("all metadata"),
            create_directories="true",
        ),
        "push $Ncomp",
        _node("ColorMatrix", "To_Rec709", (1, 3), 1, matrix=f"{{{rows}}}", label=_text("for Nuke's default viewer")),
        _node("Viewer", "Viewer1", (1, 4), 1),
    ]
    return "\n".join([*lines, ""])


def _channels(layer: str) -> str:
    return " ".join(f"{layer}.{channel}" for channel in _OWN_LAYERS[layer].split())


def _node(kind: str, name: str, place: tuple[int, int], inputs: int, **knobs: object) -> str:
    return _block(kind, inputs=inputs, **knobs, name=name, xpos=place[0] * _COLUMN, ypos=place[1] * _ROW)


def _block(kind: str, **knobs: object) -> str:
    return "\n".join([f"{kind} {{", *(f" {knob} {value}" for knob, value in knobs.items()), "}"])


def _format(width: int, height: int, pixel_aspect: float) -> str:
    return _word(f"{width} {height} 0 0 {width} {height} {pixel_aspect:.6g} ")


def _file(file: Path | Pattern, folder: Path) -> str:
    """From the script's folder. Nuke puts the frame number in place of %04d or ####, and reads %% as %."""
    place, *names = (file.folder, file.head, file.tail) if isinstance(file, Pattern) else (file.parent, file.name)
    start = Path(os.path.relpath(Path(place).resolve(), folder.resolve())).as_posix()
    pieces = [f"{start}/{names[0]}", *map(str, names[1:])]
    if any("#" in piece for piece in pieces):
        raise UsageError(f"Nuke would read the # in {pieces[0]} as a frame number: rename it")
    number = f"%0{file.padding}d" if isinstance(file, Pattern) else ""
    return _text(number.join(piece.replace("%", "%%") for piece in pieces))


def _text(text: str) -> str:
    """Nuke reads a text knob twice: as a word of the script, and then for the commands and variables in it."""
    return _word(re.sub(r"[\\\[\]$]", r"\\\g<0>", text))


def _word(text: str) -> str:
    escaped = re.sub(r'[\\"\[\]${}]', r"\\\g<0>", text)
    return '"' + re.sub(r"[\x00-\x1f\x7f]", lambda match: f"\\{ord(match[0]):03o}", escaped) + '"'
