"""The seal that every file showing a learned face is written through. Getting one checks consent."""

import os
from collections.abc import Sequence
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

from faceswap3d.errors import UsageError
from faceswap3d.files import writing
from faceswap3d.media import Footage
from faceswap3d.media.outputs import check_targets
from faceswap3d.provenance.archive import Archive, Entry
from faceswap3d.provenance.clearance import clear
from faceswap3d.provenance.consent import Consent
from faceswap3d.provenance.marks import Mark
from faceswap3d.stages.consent import consent_to_render
from faceswap3d.stages.workspace import Workspace
from faceswap3d.store.model import Model
from faceswap3d.store.records import digest
from faceswap3d.store.take import Take

if TYPE_CHECKING:
    from faceswap3d.provenance.seal import SignedSeal


def seal_shot(workspace: Workspace, footage: Footage, take: Take, recipe: str = "") -> "SignedSeal":
    """For whatever is made from a take. `recipe` is a digest of all else that decides the pixels."""
    project = workspace.project
    folder, shot = project.root / "models" / Path(take.model).name, project.shot(footage).name
    if Model.exists(folder):
        consent = consent_to_render(workspace, Model.open(folder), take.source)
    else:
        consent = clear(project, workspace.studio, take.source, {})
    seal = _seal(workspace, take.source, take.model, consent, _recipe(shot, take.key, recipe))
    entry = replace(seal.entry, shot=shot, plate=footage.name, rate=str(footage.rate) if footage.rate else None)
    return replace(seal, entry=entry, untouched=frozenset(take.blank), moved=take.moved)


def seal_plate(workspace: Workspace, footage: Footage, take: Take, codec: str | None) -> "SignedSeal":
    """For the copy of the plate that goes with a take's layers."""
    seal = seal_shot(workspace, footage, take)
    recipe = _recipe(seal.entry.shot, codec)
    return replace(seal, recipe=recipe, untouched=frozenset(footage.numbers), moved={}, is_plate=True)


def seal_face(workspace: Workspace, model: Model, name: str) -> "SignedSeal":
    """For a performer's own mesh or texture."""
    return _seal(workspace, name, model.folder.name, consent_to_render(workspace, model, name), model.key)


def seal_preview(workspace: Workspace, folder: Path, source: str) -> "SignedSeal":
    """For the pictures of swapped faces that a training leaves in its model's folder."""
    return _seal(workspace, source, folder.name, clear(workspace.project, workspace.studio, source, {}), "")


def is_intact(path: Path) -> bool:
    from faceswap3d.provenance.verdict import examine

    return path.is_file() and not examine(path).problem


def require_replaceable(workspace: Workspace, targets: list[Path], inputs: Sequence[Path] = ()) -> None:
    """Artists sculpt, paint and comp in the exported files themselves, so only one that is untouched is replaced."""
    with writing(targets[0]):
        check_targets(targets, [*inputs, *workspace.project.footage_files()])
        for target in targets:
            if target.is_file() and target.stat().st_size and not is_intact(target):
                raise UsageError(
                    f"cannot write {target}: it is not as an export left it, and may hold someone's work; "
                    "delete it, or choose another name with -o"
                )


def _recipe(*parts: object) -> str:
    return digest(version("faceswap3d"), os.environ.get("OCIO"), *parts)


def _seal(workspace: Workspace, name: str, model: str, consent: Consent, recipe: str) -> "SignedSeal":
    from faceswap3d.provenance.seal import SignedSeal
    from faceswap3d.provenance.signers import project_signer, studio_signer

    archive = Archive(workspace.project)
    signer = studio_signer(workspace.studio, workspace.progress) or project_signer(archive)
    ids = Mark(
        archive.opaque("performer", name), archive.opaque("model", model), archive.opaque("consent", consent.text)
    )
    return SignedSeal(archive, signer, ids, Entry("", str(ids), name, model, str(consent), ""), recipe)
