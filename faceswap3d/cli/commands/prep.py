"""`faceswap3d prep`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from faceswap3d.cli.display import counted
from faceswap3d.cli.flags import common as flag
from faceswap3d.cli.flags.machine import Machine
from faceswap3d.errors import UsageError


def prep(
    workspace: Machine,
    footage: Annotated[list[str] | None, Argument(help="Movies, sequences, folders or stills.")] = None,
    name: Annotated[str | None, Option("--as", metavar="NAME", help="The performer whom the footage shows.")] = None,
    consent: flag.Consent = None,
    masks: Annotated[list[Path] | None, Option(help="Your own face masks, once for each clip.")] = None,
    boxes: Annotated[int | None, Option(min=1, max=32, help="Perturbed boxes to average landmarks over.")] = None,
    face: flag.Face = None,
    focal: flag.Focal = None,
    frames: flag.Frames = None,
    colorspace: flag.Colorspace = None,
) -> None:
    """Track, normalise and mask a performer's footage; without --as, track a shot.

    With --as and --consent alone, renew or withdraw a performer's consent.
    """
    from faceswap3d.provenance.clearance import current
    from faceswap3d.stages.consent import record_consent
    from faceswap3d.stages.performers import prep_performer
    from faceswap3d.stages.shots import prep_for_swap
    from faceswap3d.stages.tracking import PrepSettings

    settings = PrepSettings(flag.face_numbers(face), colorspace, boxes, focal, frames, tuple(masks or ()))
    if name is not None and (footage or consent is not None):
        if footage:
            performer = prep_performer(workspace, footage, name, consent, settings)
        else:
            performer = record_consent(workspace, name, consent or "")
        count = sum(int(clip.track.found.sum()) for clip in performer.open_clips(workspace.project))
        agreed = current(performer) or "not on record"
        print(f"{name}: {counted(count, 'frame')} in {counted(len(performer.clips), 'clip')}, consent {agreed}")
        return
    if consent is not None:
        raise UsageError("--consent belongs to a performer: name them with --as NAME")
    if not footage:
        raise UsageError("prep needs FOOTAGE, or --as NAME with --consent to change a performer's consent alone")
    for path in footage:
        track = prep_for_swap(workspace, path, settings).track
        print(f"{path}: face tracked in {track.found.sum()} of {len(track.found)} frames")
