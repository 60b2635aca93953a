"""Flags for the project and the machine."""

import os
from collections.abc import Callable
from functools import partial, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Context, Option

from faceswap3d.cli.config import apply_config
from faceswap3d.cli.display import STYLES, Display
from faceswap3d.cli.environment import limit_threads, loading_torch, speaks
from faceswap3d.cli.flags.studio import Statements
from faceswap3d.cli.groups import Group
from faceswap3d.errors import InputError, UsageError
from faceswap3d.progress import SILENT

if TYPE_CHECKING:
    from faceswap3d.stages.workspace import Workspace

_PANEL = "Project and machine"


def _show_as(context: Context, style: str) -> str:
    if style not in STYLES:
        raise UsageError(f"--progress takes {', '.join(STYLES)}, not {style!r}")
    context.ensure_object(Display).style = style  # for errors, which are shown after the command has ended
    return style


def _enter(directory: Path | None) -> None:
    try:
        os.chdir(directory or os.curdir)
    except OSError as error:
        raise InputError(f"cannot enter --directory {directory}: {error.strerror}") from error


Project = Annotated[
    Path | None, Option(help="Default: $FACESWAP3D_PROJECT, else ./faceswap3d-work.", rich_help_panel=_PANEL)
]
Cache = Annotated[
    Path | None,
    Option(help="Holds the pretrained networks. Default: $FACESWAP3D_CACHE, else your cache.", rich_help_panel=_PANEL),
]
Device = Annotated[str, Option(metavar="NAME", help="auto, cpu, cuda or cuda:N.", rich_help_panel=_PANEL)]
Renderer = Annotated[str, Option(metavar="NAME", help="auto, cpu, cuda or nvdiffrast.", rich_help_panel=_PANEL)]
Threads = Annotated[
    int | None, Option(min=1, help="For every library. Default: the CPU affinity.", rich_help_panel=_PANEL)
]
Config = Annotated[
    Path | None,
    Option(callback=apply_config, is_eager=True, help="A TOML file of settings; flags win.", rich_help_panel=_PANEL),
]
Style = Annotated[
    str,
    Option(
        callback=_show_as, is_eager=True, metavar="STYLE", help=f"One of {', '.join(STYLES)}.", rich_help_panel=_PANEL
    ),
]
Directory = Annotated[
    Path | None,
    Option(callback=_enter, is_eager=True, help="Take relative paths from this folder.", rich_help_panel=_PANEL),
]


def _workspace(
    studio: Statements,
    project: Project = None,
    cache: Cache = None,
    device: Device = "auto",
    renderer: Renderer = "auto",
    threads: Threads = None,
    config: Config = None,
    progress: Style = "auto",
    directory: Directory = None,
) -> "Workspace":
    threads = limit_threads(threads)
    with loading_torch():
        from faceswap3d.stages.workspace import Workspace

    display = Display(progress) if speaks() else SILENT
    return Workspace(
        project, device=device, renderer=renderer, threads=threads, cache=cache, progress=display, studio=studio
    )


@wraps(_workspace)
def _workspace_later(**flags: Any) -> Callable[[], "Workspace"]:
    return partial(_workspace, **flags)


Machine = Annotated["Workspace", Group(_workspace)]
LazyMachine = Annotated[Callable[[], "Workspace"], Group(_workspace_later)]  # for a command that may need no torch
