"""Work on many rows, through joblib. How the rows are split never depends on the number of workers."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, lru_cache
from numbers import Integral
from pickle import PicklingError, loads
from typing import Any, TypeVar

from exactshap.deadline import Deadline, Progress
from exactshap.errors import ExactShapError, brief
from exactshap.report import Report
from exactshap.rows import Table

Result = TypeVar("Result")


def workers(n_jobs: int | None) -> int:
    """How many workers `n_jobs` means: -1 is all, and None is 1 unless `joblib.parallel_config` says more."""
    from joblib import effective_n_jobs

    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise ExactShapError(f"n_jobs must be a number of workers, or -1 for all, not {brief(n_jobs)}")
    return effective_n_jobs(n_jobs)


def run(tasks: Iterable[tuple[Any, ...]], count: int, n_jobs: int | None, unit: str) -> Iterator[Any]:
    """The result of each task, a function and its arguments, in order and as soon as it is ready."""
    from joblib import Parallel, delayed

    with Progress(f"0 of {count:,} {unit}") as progress:
        if workers(n_jobs) == 1 or count < 2:
            results: Iterable[Any] = (function(*arguments) for function, *arguments in tasks)
        else:
            # Arrays go by value: memory-mapped ones are read-only, which would compile each kernel again.
            pool = Parallel(n_jobs, return_as="generator", max_nbytes=None)
            results = pool(delayed(_quietly)(*task) for task in tasks)
        try:
            for done, result in enumerate(results, 1):
                progress.task = f"{done:,} of {count:,} {unit}"
                progress.refresh()
                yield result
        except PicklingError as error:
            raise ExactShapError(
                "the model cannot be pickled for other processes: use n_jobs=1, or joblib's threading backend"
            ) from error


def _quietly(function: Callable[..., Result], *arguments: Any) -> Result:
    with Progress(shown=False):
        return function(*arguments)


def each_row(
    ask: Callable[..., Result],
    table: Table,
    rows: Sequence[int],
    n_jobs: int | None,
    time_limit: float | None,
) -> Iterator[Result]:
    """`ask(entity, time_limit=…)` for each of these rows, which share the time limit equally."""
    deadline, width = Deadline(time_limit), workers(n_jobs)

    def share(started: int) -> float | None:
        # Workers are handed rows two rounds ahead, so the rows that wait count as still to do.
        waiting = len(rows) - (started if width == 1 else max(started - 2 * width, 0))
        return None if time_limit is None else deadline.remaining * min(width / waiting, 1)

    kept = _Kept(ask)
    tasks = ((_ask_row, kept, table.row(row), row, share(k)) for k, row in enumerate(rows))
    return run(tasks, len(rows), n_jobs, "rows")


class _Kept:
    """A function that is pickled once, and that a worker keeps from row to row, with what it has cached."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        return self._function(*arguments, **options)

    @cached_property
    def _pickled(self) -> bytes:
        import cloudpickle

        return cloudpickle.dumps(self._function)

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (self._pickled,)


@lru_cache(maxsize=1)
def _unpickled(function: bytes) -> Callable[..., Any]:
    return loads(function)


def _ask_row(ask: Callable[..., Result], entity: Table, row: int, time_limit: float | None) -> Result:
    with blaming(row):
        return ask(entity, time_limit=time_limit)


@contextmanager
def blaming(row: int) -> Iterator[None]:
    """Name the row in any error."""
    try:
        yield
    except ExactShapError as error:
        raise type(error)(f"row {row}: {error}") from error


class Batch(Report, Sequence[Any]):
    """A result for each row."""

    def __init__(self, results: Iterable[Report]) -> None:
        self._results = list(results)

    def __getitem__(self, row: Any) -> Any:
        return self._results[row]

    def __len__(self) -> int:
        return len(self._results)

    def title(self) -> str:
        return f"Results for {len(self):,} rows"

    def table(self) -> dict[str, Any]:
        tables = [result.table() for result in self._results]
        lengths = [len(next(iter(table.values()))) for table in tables]
        columns: dict[str, Any] = {"row": [row for row, length in enumerate(lengths) for _ in range(length)]}
        for name in dict.fromkeys(name for table in tables for name in table):
            parts = (table.get(name, [None] * length) for table, length in zip(tables, lengths, strict=True))
            columns[name] = [cell for part in parts for cell in part]
        return columns

    def fields(self) -> dict[str, Any]:
        return {"rows": self._results}
