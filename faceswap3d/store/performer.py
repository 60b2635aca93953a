"""A performer: their consent, and any number of prepared clips."""

from dataclasses import asdict, dataclass, field
from pathlib import Path

from faceswap3d.errors import UsageError
from faceswap3d.store.crops import Crops
from faceswap3d.store.project import Project
from faceswap3d.store.records import load_manifest, opens, save_record
from faceswap3d.store.track import Track

_RECORD = "performer.safetensors"


@dataclass(frozen=True)
class Clip:
    track: Track
    crops: Crops  # one for each frame in which the face was found


@dataclass
class Performer:
    name: str
    consent: str | None = None  # a reference on one line, or the text of a TOML record
    clips: dict[str, str] = field(default_factory=dict)  # a fingerprint and a range of frames -> the clip's folder
    consent_file: str | None = None  # where the record was read from, relative to the project

    @classmethod
    def load(cls, project: Project, name: str) -> "Performer":
        if not cls.exists(project, name):
            known = ", ".join(cls.names(project))
            raise UsageError(
                f"no performer named {name!r} in {project.root} (it has {known or 'none'}): "
                "add one with `faceswap3d prep FOOTAGE --as NAME`"
            )
        manifest = load_manifest(project.performer(name) / _RECORD, "performer")
        return cls(name, manifest["consent"], manifest["clips"], manifest.get("consent_file"))

    @classmethod
    def find(cls, project: Project, name: str) -> "Performer | None":
        return cls.load(project, name) if cls.exists(project, name) else None

    @staticmethod
    def exists(project: Project, name: str) -> bool:
        return (project.performer(name) / _RECORD).is_file()

    @staticmethod
    def names(project: Project) -> list[str]:
        return sorted(path.parent.name for path in project.root.glob(f"performers/*/{_RECORD}"))

    def save(self, project: Project) -> None:
        save_record(project.performer(self.name) / _RECORD, "performer", asdict(self), {})

    def clip_files(self, project: Project, folder: str) -> tuple[Path, Path]:
        """The track and the crops."""
        path = project.performer(self.name) / "clips" / Path(folder).name
        return path / "track.safetensors", path / "crops.npy"

    def has_clip(self, project: Project, folder: str) -> bool:
        track, crops = self.clip_files(project, folder)
        return opens(Track.load, track) and opens(Crops, crops)

    def open_clips(self, project: Project) -> list[Clip]:
        files = (self.clip_files(project, folder) for folder in sorted(self.clips.values()))
        return [Clip(Track.load(track), Crops(crops)) for track, crops in files]
