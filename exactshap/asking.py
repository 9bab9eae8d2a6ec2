"""Running a question under one time limit, for an entity or for each of many rows."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from exactshap.deadline import Deadline, Progress
from exactshap.objective.family import ScoreFamily
from exactshap.parallel import Batch, each_row
from exactshap.report import Report
from exactshap.rows import Table
from exactshap.solvers.protocol import Solver

Result = TypeVar("Result", bound=Report)
Pose = Callable[[Any], tuple[ScoreFamily, Solver]]
"""From an entity to its scores over some region, and the solver for them."""


def ask(
    question: Callable[..., Result],
    pose: Pose,
    arguments: tuple[Any, ...],
    entity: Any,
    time_limit: float | None,
) -> Result:
    """Ask one of the questions in `robustness`."""
    with Progress() as progress:
        deadline = Deadline(time_limit, progress)
        return question(*pose(entity), deadline, *arguments)


def ask_rows(
    question: Callable[..., Report],
    pose: Pose,
    arguments: tuple[Any, ...],
    rows: Any,
    time_limit: float | None,
    n_jobs: int | None,
) -> Any:
    """The answer for one entity, or a `Batch` of answers for a table."""
    table, ask_one = Table.of(rows), partial(ask, question, pose, arguments)
    if table.single:
        return ask_one(table, time_limit)
    return Batch(each_row(ask_one, table, range(table.length), n_jobs, time_limit))
