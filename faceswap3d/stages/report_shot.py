"""`report SHOT`: which frames of a swap to doubt and why, what to shoot, and the papers' measures."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from faceswap3d.backbones.hub import INCEPTION, RESNET
from faceswap3d.errors import UsageError
from faceswap3d.face.crops import MAX_CROP_SIZE
from faceswap3d.face.solve import CROP_MM
from faceswap3d.face.usual import usual_neutral
from faceswap3d.frames import format_frames
from faceswap3d.geometry.scene import FACE_MM
from faceswap3d.media import open_footage
from faceswap3d.metrics.measures import Measures, spaced
from faceswap3d.report.checks import FrameCheck, Problem, check_frames, faceless, problems, worst
from faceswap3d.report.coverage import Coverage
from faceswap3d.report.needs import ENLARGED, Need, needs
from faceswap3d.report.page import embedded, render
from faceswap3d.stages.measure import SAMPLES, scorer_for
from faceswap3d.stages.report_footage import tracks_of
from faceswap3d.stages.report_model import ModelStudy
from faceswap3d.stages.report_pages import page_path
from faceswap3d.stages.report_take import SwappedShot
from faceswap3d.stages.sealing import seal_shot
from faceswap3d.stages.workspace import Workspace
from faceswap3d.store.model import Model
from faceswap3d.store.performer import Performer
from faceswap3d.store.project import Project
from faceswap3d.store.track import Track

MAX_SAMPLES = 256
_VIEWS, _WORST = 48, 6  # frames that a page shows, however long the shot
_LANDMARKS = "MediaPipe's face mesh, run afresh on plate and swap"
_NETWORKS = {
    "fid": f"Inception v3 ({INCEPTION.repository})",
    "identity": f"ResNet-18 ({RESNET.repository}), and a linear discriminant between the two people",
    "pose_error": _LANDMARKS,
    "expression_error": _LANDMARKS,
}
_CAVEAT = (
    "These figures compare swaps of the same shot and source, and cannot be set beside published ones. Papers take FID "
    "over thousands of whole pictures with TensorFlow's Inception weights, and it rises steeply as the sample shrinks. "
    "They take identity from ArcFace, whose weights are not licensed for paid work, and pose and expression from other "
    "networks, in other units."
)


@dataclass(frozen=True)
class ShotSettings:
    colorspace: str | None = None
    frames: str | None = None
    samples: int = SAMPLES  # frames that the four measures are taken over

    def __post_init__(self) -> None:
        if not 2 <= self.samples <= MAX_SAMPLES:
            raise UsageError(f"--samples runs from 2 to {MAX_SAMPLES}, not {self.samples}")


@dataclass(frozen=True)
class ShotReport:
    name: str
    source: str
    model: str
    colorspace: str
    range: str
    notes: list[str]  # what the reader should know about what was judged
    flagged: str
    flagged_count: int
    problems: list[Problem]
    worst: list[int]
    needs: list[Need]
    measures: Measures
    networks: dict[str, str]
    caveat: str
    frames: list[FrameCheck]


def report_shot(
    workspace: Workspace, plate: Path | str, settings: ShotSettings | None = None, page: Path | bool = False
) -> tuple[ShotReport, Path | None]:
    """Judge a shot's take. The page, as `page_path` takes it, shows the new face: it needs consent, and is signed."""
    settings = settings or ShotSettings()
    shot = SwappedShot(workspace, open_footage(plate, settings.colorspace), settings.frames)
    path = page_path(workspace.project, "shots", shot.folder.name, page)
    seal = seal_shot(workspace, shot.footage, shot.take) if path else None
    study = ShotStudy(workspace, shot)
    scorer = scorer_for(workspace, shot.take.source, min(settings.samples, max(len(shot.rendered), 8)))
    checks = study.checks()
    report = ShotReport(
        name=shot.footage.name,
        source=shot.take.source,
        model=shot.take.model,
        colorspace=shot.footage.colorspace,
        range=format_frames(shot.numbers),
        notes=list(study.notes()),
        flagged=format_frames(check.frame for check in checks if check.flagged),
        flagged_count=sum(check.flagged for check in checks),
        problems=problems(checks),
        worst=[check.frame for check in worst(checks, _WORST)],
        needs=needs(study.footage, study.wanted, shot.rendered),
        measures=scorer(shot.pairs([shot.rendered[k] for k in spaced(len(shot.rendered), settings.samples)])),
        networks=_NETWORKS,
        caveat=_CAVEAT,
        frames=checks,
    )
    if path and seal:
        with seal.publishing(path) as partial:  # with no frames, as a report is no use of a performer's face
            partial.write_bytes(study.page(report, seal.mark))
    return report, path


class ShotStudy:
    """A swapped shot beside the footage that its model learned from."""

    def __init__(self, workspace: Workspace, shot: SwappedShot) -> None:
        self._workspace, self._shot, project, track = workspace, shot, workspace.project, shot.track
        folder = project.root / "models" / Path(shot.take.model).name
        self._model = Model.open(folder) if Model.exists(folder) else None
        tracks = tracks_of(project, shot.take.source)
        learned, self._unlearned = _learned(project, self._model, shot.take.source)
        self._neutral, self.footage = usual_neutral(tracks), Coverage.joined([*map(Coverage.of, learned or [tracks])])
        self.wanted = Coverage.of([track])[np.isin(track.numbers[track.found], shot.rendered)]

    def checks(self) -> list[FrameCheck]:
        """For every frame but those that the artist skips."""
        shot = self._shot
        checks = check_frames(shot.rendered, list(shot.evidence(self._neutral)), self.wanted, self.footage)
        lost = set(shot.numbers).difference(shot.rendered, shot.take.skipped)
        return sorted([*checks, *map(faceless, lost)], key=lambda check: check.frame)

    def notes(self) -> Iterator[str]:
        shot, model = self._shot, self._model
        if shot.unrendered:
            yield f"Frames {format_frames(shot.unrendered)} are not rendered with the present edits, and are left out."
        if skipped := set(shot.numbers).intersection(shot.take.skipped):
            yield f"Frames {format_frames(skipped)} are skipped by the shot's fixes, and are left out."
        if self._unlearned:
            yield f"The model has not learned {self._unlearned} of the clips in the project, so they do not count."
        if model and (crop := _crop_size(model, shot.take.source)):
            drawn, width = crop * FACE_MM / CROP_MM, self.wanted.widths.max()
            if width > ENLARGED * drawn and self.footage.width > 1.1 * drawn:  # else the footage is the limit
                size = min(MAX_CROP_SIZE, 16 * math.ceil(min(width, self.footage.width) * CROP_MM / FACE_MM / 16))
                yield (
                    f"The model learned a face {drawn:.0f} pixels wide, and this one reaches {width:.0f}, so it will "
                    f"look soft: train with --preset final, or with --size {size}."
                )
        if model and model.finished > datetime.fromtimestamp(shot.swapped_at, UTC).isoformat():
            yield "The model has been trained since this swap: swap again to see what it does now."

    def page(self, report: ShotReport, mark: str) -> bytes:
        checks = report.frames
        places = {check.frame: k for k, check in enumerate(checks)}
        shown = sorted({*report.worst, *(checks[k].frame for k in spaced(len(checks), _VIEWS))})
        pairs = zip(shown, self._shot.views(shown), strict=True)
        views = {number: [embedded(before, ""), embedded(after, mark)] for number, (before, after) in pairs}
        frames = [(c.frame, round(c.confidence, 2), c.flagged, [r.text for r in c.reasons[:1]]) for c in checks]
        model = ModelStudy(self._workspace, self._model) if self._model else None
        return render(
            "shot",
            mark,
            report=report,
            views=views,
            worst=[checks[places[number]] for number in report.worst],
            data={"frames": frames, "views": [(places[n], *views[n]) for n in shown], "first": report.worst[0]},
            footage=self.footage,
            shot=self.wanted,
            whose="the cast" if self._model and self._model.any_source else report.source,
            model=model and model.report,
            pictures=model and model.pictures(mark),
        )


def _crop_size(model: Model, source: str) -> int | None:
    """At which a 3D model learned the source. One that takes any source gets its detail from their still."""
    with suppress(LookupError, TypeError, ValueError):
        if (size := int(model.design["crop_sizes"][model.names.index(source)])) < MAX_CROP_SIZE:
            return size
    return None


def _learned(project: Project, model: Model | None, source: str) -> tuple[list[list[Track]], int]:
    """The tracks from which a model knows poses and expressions, by person, and how many it has not seen.

    A 3D model draws the source from their own footage. One that takes any source has learned from its whole cast.
    """
    if model is None:
        return [], 0
    learned, others = [], 0
    for name in model.names if model.any_source else [source]:
        if name in model.clips and Performer.exists(project, name):
            performer = Performer.load(project, name)
            folders = sorted(set(performer.clips.values()).intersection(model.clips[name]))
            others += len(performer.clips) - len(folders)
            learned.append([Track.load(performer.clip_files(project, folder)[0]) for folder in folders])
    learned = [tracks for tracks in learned if tracks]
    return learned, others if learned else 0
