"""`export -o FILE.nk`: find a shot's layers, or write them, and write the Nuke script that reads them."""

import os
from collections.abc import Sequence
from pathlib import Path

from faceswap3d.errors import UsageError
from faceswap3d.frames import format_frames, select_frames
from faceswap3d.handoff.files import LayerFiles
from faceswap3d.handoff.nuke import nuke_script
from faceswap3d.handoff.output import TAKE_NOTE
from faceswap3d.media import Footage
from faceswap3d.media.canvas import Canvas
from faceswap3d.media.layers import read_note
from faceswap3d.stages.blend import BlendSettings, blend_footage
from faceswap3d.stages.deliver import OutputSettings
from faceswap3d.stages.layers import last_layers
from faceswap3d.stages.sealing import require_replaceable, seal_shot
from faceswap3d.stages.takes import current_take
from faceswap3d.stages.workspace import Workspace
from faceswap3d.store.take import Take


def export_script(workspace: Workspace, footage: Footage, path: Path, frames: str | None) -> Path:
    """With no `frames`, it covers those that have layers."""
    folder, numbers = workspace.project.shot(footage), select_frames(frames, footage.numbers)
    take, canvas = current_take(folder, footage), Canvas(footage)
    seal = seal_shot(workspace, footage, take)
    require_replaceable(workspace, [path], footage.files)
    layers = last_layers(workspace, folder)
    if not (layers and any(map(layers.has, numbers))):  # some may lie here still, if only the project has moved
        layers = LayerFiles.beside(footage, path.parent)
    if written := list(filter(layers.has, numbers)):
        numbers = _up_to_date(layers, take, numbers if frames else written)
    else:
        numbers = numbers if frames else _rendered(take, folder, numbers)
    script = nuke_script(path, canvas, layers, numbers, seal.mark)
    if not written:
        workspace.progress.note(f"{footage.path} has no layers yet: writing them with its last blend")
        output = OutputSettings(layers.path, format_frames(numbers))
        blend_footage(workspace, footage, BlendSettings(output, layers=True))
    with seal.publishing(path, numbers) as partial:
        partial.write_bytes(os.fsencode(script))
    workspace.progress.note(f"{path} reads frames {format_frames(numbers)} of {layers.path}")
    return path


def _up_to_date(layers: LayerFiles, take: Take, numbers: Sequence[int]) -> Sequence[int]:
    stale = [n for n in numbers if not layers.has(n) or read_note(layers.file(n), TAKE_NOTE) != take.stamp(n)]
    if stale:
        raise UsageError(
            f"frames {format_frames(stale)} of {layers.path} are missing or show an earlier swap: "
            "run `faceswap3d blend --layers` again"
        )
    return numbers


def _rendered(take: Take, folder: Path, numbers: Sequence[int]) -> Sequence[int]:
    """After a swap of part of the shot, that part."""
    missing = {n for n in set(numbers) - take.blank if not take.has(folder, n)}
    return [number for number in numbers if number not in missing] or numbers
