"""The `exactshap` command. It only reads arguments and presents results."""

from __future__ import annotations

import gc
import importlib
import re
from typing import Any

import click

from exactshap.cli.output import BAD_INPUT, INTERRUPTED
from exactshap.errors import ExactShapError

# Each command's module, which is imported only when the command runs.
COMMANDS = {
    "info": "scores",
    "polynomial": "scores",
    "values": "scores",
    "intervals": "questions",
    "decide": "questions",
    "rank": "questions",
    "stability": "questions",
    "encode": "encode",
    "generate": "generate",
    "causal": "causal",
}

_NEGATIVE = re.compile(r"-[\d.][\d./eE+-]*")


class _Commands(click.Group):
    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """Run as a process. The collector is kept from going through numba's objects, also on the way out."""
        gc.freeze()
        gc.set_threshold(100_000)
        try:
            return super().__call__(*args, **kwargs)
        finally:
            gc.freeze()

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        return getattr(importlib.import_module(f"{__name__}.{COMMANDS[cmd_name]}"), cmd_name)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """A space before a negative number, such as a threshold, keeps it from being read as options."""
        return super().parse_args(ctx, [f" {word}" if _NEGATIVE.fullmatch(word) else word for word in args])

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except click.exceptions.NoArgsIsHelpError:
            raise
        except (ExactShapError, click.UsageError) as error:
            message = error.format_message() if isinstance(error, click.UsageError) else str(error)
            click.echo(f"error: {' '.join(message.split())}", err=True)
            ctx.exit(BAD_INPUT)
        except KeyboardInterrupt:
            click.echo("interrupted", err=True)
            ctx.exit(INTERRUPTED)


@click.group(cls=_Commands, name="exactshap", context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="exactshap")
def main() -> None:
    """Exact Shapley explanations, and their range over uncertain distributions.

    Exit codes: 0 answered, 2 bad input, 3 undecided or not tight, 130 interrupted.
    """
