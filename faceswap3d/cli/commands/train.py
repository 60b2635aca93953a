"""`faceswap3d train`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from faceswap3d.cli.environment import speaks
from faceswap3d.cli.flags import common as flag
from faceswap3d.cli.flags.machine import Machine


def train(
    workspace: Machine,
    names: Annotated[list[str], Argument(help="Two or more performers. The first is the default source.")],
    method: Annotated[str, Option(metavar="NAME", help="comb, the 3D method, or crossswap, for any source.")] = "comb",
    preset: Annotated[str, Option(metavar="NAME", help="draft, paper, or for comb, final.")] = "draft",
    size: Annotated[
        int | None, Option(metavar="PX", help="Train on crops of this size, 128-1024. Default: the preset's choice.")
    ] = None,
    stills: Annotated[
        Path | None, Option(metavar="FOLDER", help="For crossswap: more people's photographs, a subfolder each.")
    ] = None,
    consent: Annotated[
        str | None, Option(metavar="REF|FILE", help="The licence or releases for --stills, the first time.")
    ] = None,
    identity_model: Annotated[
        Path | None, Option(metavar="ONNX", help="For crossswap: your own recognition network. Default: it trains one.")
    ] = None,
    minutes: flag.Minutes = None,
    steps: flag.Steps = None,
    seed: flag.Seed = 0,
    restart: Annotated[bool, Option("--restart", help="Start afresh, not from a checkpoint or a model.")] = False,
    plain: Annotated[bool, Option("--plain", help="Train in float32, and on a GPU without a CUDA graph.")] = False,
    rebind: Annotated[
        bool, Option("--rebind", help="Train nothing: only put the project's consent records into the model.")
    ] = False,
) -> None:
    """Learn the performers' faces, or go on from the last checkpoint."""
    from faceswap3d.stages import train as stage
    from faceswap3d.stages.consent import rebind_consent

    settings = stage.TrainSettings(
        preset, minutes, steps, seed, restart, method, size, identity_model, stills, consent, plain=plain
    )
    model = rebind_consent(workspace, names, preset, method) if rebind else stage.train(workspace, names, settings)
    if speaks():
        print(model.folder)
