"""The commands, in the order that --help lists them."""

from typing import Annotated

import typer

from faceswap3d.cli.commands.blend import blend
from faceswap3d.cli.commands.edit import edit
from faceswap3d.cli.commands.export import export
from faceswap3d.cli.commands.forget import forget
from faceswap3d.cli.commands.job import job
from faceswap3d.cli.commands.prep import prep
from faceswap3d.cli.commands.report import report
from faceswap3d.cli.commands.swap import swap
from faceswap3d.cli.commands.train import train
from faceswap3d.cli.commands.verify import verify
from faceswap3d.cli.commands.weights import weights
from faceswap3d.cli.groups import flattened
from faceswap3d.cli.help import Command

COMMANDS = (prep, train, swap, edit, blend, export, job, report, verify, forget, weights)

# Rich's help takes longer to import and lay out than all the rest of a start.
app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print("faceswap3d", version("faceswap3d"))
        raise typer.Exit


@app.callback()
def _program(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Put an actor's face on a double's performance."""


for command in COMMANDS:
    app.command(cls=Command, short_help=(command.__doc__ or "").partition("\n")[0])(flattened(command))
