"""Plain help, with a command's flags under their headings, and the parser's errors as one line."""

from collections import defaultdict
from typing import Any

from typer import BadParameter
from typer.core import TyperCommand

from faceswap3d.errors import UsageError

_ParserError: Any = BadParameter.__base__  # Typer has no public name for it


class Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except _ParserError as error:
            cause = error.format_message().removesuffix(".")
            raise UsageError(f"{cause} (see `{ctx.command_path} --help`)") from error

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections = defaultdict(list)
        for parameter in self.get_params(ctx):
            usual = "Arguments" if parameter.param_type_name == "argument" else "Options"
            sections[getattr(parameter, "rich_help_panel", None) or usual].append(parameter.get_help_record(ctx))
        for heading, records in sections.items():
            with formatter.section(heading):
                formatter.write_dl(records)
