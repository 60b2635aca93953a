"""Where things lie in a project folder."""

import os
import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from faceswap3d.errors import InputError, ResourceError, UsageError
from faceswap3d.files import PARTIALS, remove_abandoned, sha256, writing
from faceswap3d.media import Footage
from faceswap3d.media.footage import reading, thread_limit
from faceswap3d.store.records import DamagedError, digest, load_manifest, save_record

USUAL_METHOD = "comb"
_NAME_BYTES = 64
_PARTS = ("performers", "models", "shots", "stills", "plates", "provenance", "reports")
_QUICK_TO_READ = 16  # megabytes and files, together


@dataclass(frozen=True)
class Project:
    root: Path

    @classmethod
    def at(cls, root: Path | str | None) -> "Project":
        project = cls(Path(root or os.environ.get("FACESWAP3D_PROJECT") or "faceswap3d-work"))
        for part in _PARTS:
            _require_contained(project.root / part, deeply=part not in ("shots", "stills"))  # searched when used
        return project

    @property
    def reports(self) -> Path:
        return self.root / "reports"

    def performer(self, name: str) -> Path:
        if name != safe_name(name):
            raise UsageError(
                f"{name!r} cannot be a performer's name: use letters, digits, spaces and . _ - ', "
                f"at most {_NAME_BYTES} bytes, such as {safe_name(name)!r}"
            )
        return self.root / "performers" / name

    def stills(self, name: str) -> Path:
        """What is prepared from a set of stills, whose consent record is that of the performer `name`."""
        folder = self.root / "stills" / self.performer(name).name
        _require_contained(folder)
        return folder

    def shot(self, footage: Footage) -> Path:
        """Named by what the plate holds, so that a copy of it shares the folder and any change gets another."""
        contents = digest(list(footage.numbers), self.contents(footage.files), footage.colorspace)
        folder = self.root / "shots" / f"{safe_name(footage.name)}-{contents}"
        _require_contained(folder)
        return folder

    def contents(self, files: Sequence[Path]) -> str:
        """A digest of every byte of some footage. Large footage is read again only when a file's size or time moves."""
        with reading(files[0].parent):
            stamps = [(status.st_size, status.st_mtime_ns, status.st_ctime_ns) for status in map(os.stat, files)]
        large = len(files) + sum(size for size, _, _ in stamps) / 2**20 > _QUICK_TO_READ
        note = self.root / "plates" / f"{digest(files[0].name, stamps)}.safetensors"
        with suppress(DamagedError, KeyError):
            return digest(load_manifest(note, "plate")["contents"])
        with ThreadPoolExecutor(thread_limit()) as threads:
            hashes = list(threads.map(_hash_of, files))
        if large:
            remove_abandoned(note.parent.glob(PARTIALS))
            with suppress(ResourceError):  # a project that we may only read is slower, but works
                save_record(note, "plate", {"contents": digest(hashes)}, {})
        return digest(digest(hashes))

    def model(self, names: Sequence[str], preset: str, method: str = USUAL_METHOD) -> Path:
        cast, kind = "+".join(names), preset if method == USUAL_METHOD else f"{method}-{preset}"
        return self.root / "models" / f"{cast if len(cast.encode()) < 200 else digest(cast)}.{kind}"

    def footage_files(self) -> list[Path]:
        """Every file that a performer was prepared from, so that no output replaces one."""
        return [
            self.root / file
            for track in self.root.glob("performers/*/clips/*/track.safetensors")
            for file in load_manifest(track, "track").get("files", [])
        ]

    def relative(self, path: Path) -> str:
        return os.path.relpath(path.resolve(), self.root.resolve())


def _require_contained(folder: Path, deeply: bool = True) -> None:
    """Refuse links, through which a write could land outside. Records are only ever replaced, so may be links."""
    with reading(folder), suppress(FileNotFoundError, NotADirectoryError, PermissionError):
        if folder.is_symlink():
            raise InputError(f"{folder} is a link, which could lead out of the project: put the real thing there")
        with os.scandir(folder) as entries:
            for entry in entries:
                record = entry.name.endswith((".safetensors", ".npy")) and entry.is_file()
                if not record and (entry.is_symlink() or (deeply and entry.is_dir())):
                    _require_contained(Path(entry.path))


def safe_name(text: str) -> str:
    """`text` as one part of a path on any system."""
    name = re.sub(r"""[\x00-\x1f/\\:*?"<>|+]""", "_", text).encode()[:_NAME_BYTES].decode(errors="ignore")
    return name.strip(" .") or "unnamed"


@contextmanager
def locked(folder: Path, wait: bool = True) -> Iterator[None]:
    """Keep other processes from changing `folder`. The system lets go if this one dies."""
    from filelock import FileLock, Timeout

    lock = FileLock(folder / ".lock")
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire(blocking=wait)
        except Timeout:
            raise ResourceError(f"another process is working on {folder}") from None
    try:
        remove_abandoned(folder.rglob(PARTIALS))
        yield
    finally:
        lock.release()


def _hash_of(file: Path) -> str:
    with reading(file):
        return sha256(file)
