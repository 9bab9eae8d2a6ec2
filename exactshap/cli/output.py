"""Printing a result, and the exit code that goes with it."""

from __future__ import annotations

import click

from exactshap.report import Report

BAD_INPUT, UNDECIDED, INTERRUPTED = 2, 3, 130


def emit(result: Report, as_json: bool, *, settled: bool = True, notes: list[str] | None = None) -> None:
    """Print a result as JSON, or as its table and some notes. One that is not settled exits as undecided."""
    click.echo(result.to_json() if as_json else "\n".join([result.text(), *(notes or [])]))
    if not settled:
        click.get_current_context().exit(UNDECIDED)
