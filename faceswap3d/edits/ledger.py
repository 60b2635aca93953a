"""A shot's stored edits: a TOML file that artists can read and change, the arrays that it names, and its past."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from faceswap3d.edits.changes import Changes
from faceswap3d.edits.edit import Edit
from faceswap3d.edits.kinds import KINDS, MAX_EDITS
from faceswap3d.errors import InputError, UsageError
from faceswap3d.files import read_toml, write_bytes, writing
from faceswap3d.store.project import locked
from faceswap3d.store.records import load_record, save_record

FILE = "edits.toml"
VERSION = 1
_MAX_BYTES = 2**22
_ASSET = re.compile(r"[\w-]+\.safetensors")
_CHANNELS = {"tattoo": 4, "texture": 4, "mask": 1, "sculpt": 3, "env": 3}
_HEADER = f"""\
# This shot's edits. Change them here or with `faceswap3d edit`, which writes this file anew.
# Any number can be keyed by frame: strength = {{ 1001 = 0, 1050 = 1.5 }}
version = {VERSION}
"""


class Ledger:
    def __init__(self, shot: Path) -> None:
        self.path, self._folder, self._past = shot / FILE, shot / "edits", shot / "edits" / "undo"
        if link := next((path for path in (self.path, self._folder, self._past) if path.is_symlink()), None):
            raise InputError(f"{link} is a link, but a shot's edits must lie in its own folder")

    def read(self) -> list[Edit]:
        return _parsed(self.path) if self.path.exists() else []

    def is_empty(self) -> bool:
        """As it is when new or cleared. A mistyped file still holds someone's work."""
        try:
            return not self.read()
        except InputError:
            return False

    def after(self, changes: Changes) -> list[Edit]:
        """The edits as `commit` would leave them."""
        return changes.applied_to(self._start(changes))

    def commit(self, changes: Changes, assets: Mapping[str, np.ndarray]) -> None:
        """Other processes may be doing the same: each one's changes are made to what the last one left."""
        if changes == Changes():
            return
        with locked(self._folder):
            start = self._start(changes)
            edits = changes.applied_to(start)
            for name, values in assets.items():
                save_record(self._folder / name, "edit", {}, {"values": values})
            if changes.undo:
                self._step_back()
            if edits != start or changes.clear:
                self._step_on(_written(edits))

    def _step_back(self) -> None:
        """What is undone may have been typed by hand, so it is kept too."""
        write_bytes(self._past / "undone.toml", self._text())
        with writing(self.path):
            self._steps()[-1].replace(self.path)

    def _step_on(self, text: bytes) -> None:
        if text != self._text():
            number = max((int(step.stem) for step in self._steps()), default=0) + 1
            write_bytes(self._past / f"{number:04d}.toml", self._text())
            write_bytes(self.path, text)

    def _text(self) -> bytes:
        return self.path.read_bytes() if self.path.exists() else _written([])

    def asset(self, kind: str, name: str) -> np.ndarray:
        """(H, W, C) the picture or offsets that an edit's `file` names."""
        try:
            values = load_record(self._folder / name, "edit")[1].get("values", np.empty(0))
        except InputError as error:
            raise InputError(f"{error}; give its file again with --{kind}, or --remove {kind}") from error
        square = kind in ("tattoo", "env") or len(set(values.shape[:2])) == 1
        if not (values.ndim == 3 and values.size and values.shape[2] == _CHANNELS[kind] and square):
            raise InputError(f"{self._folder / name} is not a {kind}: give its file again with --{kind}")
        return np.nan_to_num(values, posinf=0, neginf=0)

    def _start(self, changes: Changes) -> list[Edit]:
        """Undoing and clearing do not read the file, so they work when it has been mistyped."""
        if changes.undo:
            if not (steps := self._steps()):
                raise UsageError("--undo: this shot's edits have no earlier state")
            return _parsed(steps[-1])
        return [] if changes.clear and not changes.remove else self.read()

    def _steps(self) -> list[Path]:
        steps = (path for path in self._past.glob("*.toml") if path.stem.isdecimal() and not path.is_symlink())
        return sorted(steps, key=lambda path: int(path.stem))


def _parsed(path: Path) -> list[Edit]:
    if path.stat().st_size > _MAX_BYTES:
        raise InputError(f"{path} is larger than the limit of {_MAX_BYTES >> 20} MiB")
    document = read_toml(path)
    try:
        if (version := document.pop("version", VERSION)) != VERSION:
            raise UsageError(f"version must be {VERSION}, not {version!r}; for a later one, upgrade faceswap3d")
        tables = document.pop("edit", [])
        if document or not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables):
            raise UsageError(f"each edit starts with [[edit]], so {next(iter(document), 'edit')!r} is out of place")
        if len(tables) > MAX_EDITS:
            raise UsageError(f"a shot may have {MAX_EDITS} edits, not {len(tables)}")
        return list(Changes(tuple(map(_edit_in, tables))).add)
    except UsageError as error:
        raise InputError(f"{path}: {error}") from error


def _edit_in(table: dict[str, Any]) -> Edit:
    kind, name = table.pop("kind", ""), table.pop("name", "")
    edit = Edit(kind, {key: _keyed(value) if isinstance(value, dict) else value for key, value in table.items()}, name)
    if "file" in table and not _ASSET.fullmatch(table["file"]):
        raise UsageError(f"{table['file']!r} is not one of the shot's own files: bring it in with --{kind}")
    if "pixel" in table or "frame" in table:
        raise UsageError("a tattoo is stored by `at` or `uv`: give its pixel with --tattoo")
    return edit


def _keyed(table: dict[str, Any]) -> dict[Any, Any]:
    keys = {int(frame) if re.fullmatch(r"-?\d{1,10}", frame) else frame: value for frame, value in table.items()}
    if len(keys) < len(table):
        raise UsageError(f"a frame is keyed twice among {', '.join(table)}")
    return keys


def _written(edits: Sequence[Edit]) -> bytes:
    lines = [_HEADER]
    for edit in edits:
        settings = {name: edit.values[name] for name in KINDS[edit.kind].settings if name in edit.values}
        entries = {"kind": edit.kind, **({"name": edit.name} if edit.name else {}), **settings}
        lines += ["[[edit]]", *(f"{name} = {_as_toml(value)}" for name, value in entries.items()), ""]
    return "\n".join(lines).encode()


def _as_toml(value: Any) -> str:
    """JSON's numbers, arrays and printable strings are also TOML's."""
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{frame} = {_as_toml(value[frame])}" for frame in sorted(value)) + " }"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
