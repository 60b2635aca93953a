"""A shot's take, held against the edits and fixes that artists may have changed by hand since it was rendered."""

import glob
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from faceswap3d.edits.edit import Edit, digest_at
from faceswap3d.edits.ledger import FILE, Ledger
from faceswap3d.media import Footage
from faceswap3d.stages.workspace import Workspace
from faceswap3d.store.fixes import Fixes
from faceswap3d.store.project import Project, safe_name
from faceswap3d.store.records import digest
from faceswap3d.store.take import Take


def frame_keys(fixes: Fixes, edits: Sequence[Edit], numbers: Iterable[int]) -> dict[str, str]:
    """As `Take.moved`."""
    offsets = {number: digest(offset) for number, offset in fixes.offsets.items()}
    keys = {str(number): offsets.get(number, "") + digest_at(edits, number) for number in numbers}
    return {number: key for number, key in keys.items() if key}


def current_take(shot: Path, footage: Footage) -> Take:
    """It has only those faces that show the shot's edits and fixes as they now stand."""
    take, fixes = Take.load(shot, str(footage.path)), Fixes.load(shot, footage)
    return replace(take, skipped=sorted(fixes.skip), moved=frame_keys(fixes, Ledger(shot).read(), footage.numbers))


def edited_namesakes(project: Project, footage: Footage) -> list[Path]:
    """The shots that have edits and this plate's name, last edited first. Finding them does not read the plate."""
    files = project.root.glob(f"shots/{glob.escape(safe_name(footage.name))}-{'?' * len(digest())}/{FILE}")
    edited = (file for file in files if file.is_symlink() or not Ledger(file.parent).is_empty())
    return [file.parent for file in sorted(edited, key=lambda file: -file.lstat().st_mtime)]


def note_other_edits(workspace: Workspace, footage: Footage, shot: Path) -> None:
    """A retouched plate is a new shot. So is any other plate of that name, so their edits are not simply taken."""
    if (others := edited_namesakes(workspace.project, footage)) and shot not in others:
        workspace.progress.note(
            f"another version or colour space of {footage.name} has edits, which do not apply to this one: "
            f"to take them over, copy {FILE} and edits/ from {others[0]} to {shot}"
        )
