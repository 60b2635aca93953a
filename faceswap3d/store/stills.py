"""A set of stills that a model trains on: for each person, one clip of their usable photographs."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from faceswap3d.store.crops import Crops
from faceswap3d.store.performer import Clip
from faceswap3d.store.records import DamagedError, load_manifest, opens
from faceswap3d.store.track import Track

SURVEY = "album.safetensors"
ORIGIN = ".origin.safetensors"  # no person's subfolder is hidden


def origin_of(path: Path) -> str | None:
    """The folder that a set's consent was given for, relative to the project. Another may have the same name."""
    with suppress(DamagedError):
        return load_manifest(path, "stills").get("folder")
    return None


def album_folder(stills: Path, person: str, size: int) -> Path:
    """Each size has its own, as a run reads its crops for as long as it trains, and another may start meanwhile."""
    return stills / person / str(size)


def album_files(folder: Path) -> tuple[Path, Path]:
    """The track and the crops."""
    return folder / "track.safetensors", folder / "crops.npy"


def prepared_album(folder: Path, key: str) -> dict[str, Any] | None:
    """What became of a person's pictures, if they are prepared as `key` says and their files are whole."""
    track, crops = album_files(folder)
    if not opens(lambda path: load_manifest(path, "album"), folder / SURVEY):
        return None
    survey = load_manifest(folder / SURVEY, "album")
    whole = not survey.get("kept") or (opens(Track.load, track) and opens(Crops, crops))
    return survey if whole and survey.get("key") == key else None


@dataclass(frozen=True)
class Crowd:
    """Only their names are held. A person is read when they are asked for."""

    folder: Path
    people: Sequence[str]
    size: int
    key: str  # changes with any picture

    def __len__(self) -> int:
        return len(self.people)

    def __getitem__(self, index: int) -> Clip:
        track, crops = album_files(album_folder(self.folder, self.people[index], self.size))
        return Clip(Track.load(track), Crops(crops))
