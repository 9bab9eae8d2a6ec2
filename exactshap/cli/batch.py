"""Answering for many rows, with each result written as it comes, so that a killed run can resume."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import click

from exactshap.cli import plotting
from exactshap.cli.inputs import Inputs
from exactshap.cli.output import UNDECIDED, emit
from exactshap.errors import ExactShapError
from exactshap.files import read_bytes, write_text
from exactshap.parallel import each_row

FORMAT = {"format": "exactshap batch", "version": 1}


@dataclass
class Run:
    """The options that say how to run a command and present it. They may change when a batch resumes."""

    jobs: int | None = None
    save: str | None = None
    time_limit: float | None = None
    as_json: bool = False
    plot: str | None = None

    @classmethod
    def taken_from(cls, given: dict[str, Any]) -> Run:
        return cls(**{field.name: given.pop(field.name) for field in fields(cls) if field.name in given})

    def answer(
        self,
        ask: Callable[..., Any],
        inputs: Inputs,
        settled: Callable[[Any], bool],
        notes: Callable[[Any], list[str]] = lambda _: [],
    ) -> None:
        """Print `ask(entity, time_limit=…)` for each entity, or add to the saved file those that it lacks."""
        table = inputs.entities()
        if table.single and self.save is None:
            result = ask(table, time_limit=self.time_limit)
            emit(result, self.as_json, settled=settled(result), notes=notes(result), plot=self.plot)
            return
        plotting.refuse(self.plot, "draws one entity, not a batch: pick one with --row, and drop --save")
        log = None if self.save is None else _Log(Path(self.save), _fingerprint(click.get_current_context()))
        done = log.done if log else {}
        rows = [row for row in range(table.length) if row not in done]
        for row, result in zip(rows, each_row(ask, table, rows, self.jobs, self.time_limit), strict=True):
            done[row] = settled(result)
            if log or self.as_json:
                line = json.dumps({"row": row, "settled": done[row], **result.to_dict()}, ensure_ascii=False)
                (log.append if log else click.echo)(line)
            else:
                click.echo("\n".join([f"Row {row}. {result.text()}", *notes(result), ""]))
        if log:
            click.echo(
                f"{self.save} holds {len(done):,} rows: {len(rows):,} new, {sum(done.values()):,} settled"
            )
        if not all(done.values()):
            click.get_current_context().exit(UNDECIDED)


def _fingerprint(context: click.Context) -> str:
    """What decides the results: the command, its options, and the contents of the files that they name."""
    given = {
        name: hashlib.sha256(read_bytes(value)).hexdigest()
        if isinstance(value, str) and os.path.isfile(value)
        else value
        for name, value in context.params.items()
        if name not in vars(Run()) and (value or type(value) is int)
    }
    return hashlib.sha256(json.dumps([context.command.name, given], sort_keys=True).encode()).hexdigest()


class _Log:
    """JSON lines: a header that names the job, then a line for each row. A line counts once it is ended."""

    def __init__(self, path: Path, job: str) -> None:
        self._path = path
        self.done: dict[int, bool] = {}
        """Whether each saved row is settled."""
        if not path.is_file() or not path.stat().st_size:
            write_text(path, json.dumps(FORMAT | {"job": job}) + "\n")
        with self._opened("r+b") as file:
            header = _parsed(file.readline(1000))
            if not FORMAT.items() <= header.items():
                raise ExactShapError(f"{path} holds something other than a batch: save to another file")
            if header.get("job") != job:
                raise ExactShapError(
                    f"{path} holds a batch with other inputs or options: save to another file"
                )
            for number, line in enumerate(iter(file.readline, b""), 2):
                if not line.endswith(b"\n"):  # cut short by a kill
                    file.truncate(file.tell() - len(line))
                elif isinstance(row := (entry := _parsed(line)).get("row"), int):
                    self.done[row] = entry.get("settled") is True
                elif line.strip():
                    raise ExactShapError(
                        f"line {number} of {path} is damaged: delete it, and its row is redone"
                    )

    def append(self, line: str) -> None:
        with self._opened("ab") as file:
            file.write(line.encode() + b"\n")
            file.flush()
            os.fsync(file.fileno())

    @contextmanager
    def _opened(self, mode: str) -> Iterator[Any]:
        try:
            with self._path.open(mode) as file:
                yield file
        except OSError as error:
            raise ExactShapError(f"cannot write {self._path}: {error.strerror}") from error


def _parsed(line: bytes) -> dict[str, Any]:
    try:
        entry = json.loads(line)
    except (ValueError, RecursionError):
        return {}
    return entry if isinstance(entry, dict) else {}
