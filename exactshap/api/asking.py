"""Putting a question to a region under one time limit, for an entity or for each of many rows."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

from exactshap._support.deadline import Deadline, Progress
from exactshap.api.batch import Batch, Each, as_finished
from exactshap.circuit import Circuit
from exactshap.data.rows import Table
from exactshap.distributions import Product
from exactshap.errors import ExactShapError, brief
from exactshap.regions.drift import Drift
from exactshap.regions.region import Pose, Region
from exactshap.robustness.problem import Problem
from exactshap.robustness.ranges import Intervals
from exactshap.robustness.ranking import Ranking
from exactshap.scores.indices import IndexLike, is_shapley, read_index
from exactshap.scores.response import Scale, is_response

Question = Callable[[Problem[Any], Deadline], Each]


@contextmanager
def limited(time_limit: float | None) -> Iterator[Deadline]:
    """The deadline of one call, which shows a progress line if the call is long."""
    with Progress() as progress:
        yield Deadline(time_limit, progress)


def prepare(
    model: Any, region: Any, method: str, scale: Scale = "model", index: IndexLike = "shapley"
) -> Pose:
    """A `Product` stands for the region that holds only itself."""
    if isinstance(region, Product):
        region = Drift(region, region)
        region.description = "one distribution"
    if not isinstance(region, Region):
        kinds = "a Population, a Reweighting, a Mixture, a Box, a Band, a Drift or another Region"
        raise ExactShapError(f"a region is {kinds}, not {brief(region)}")
    if not is_shapley(index := read_index(index, is_response(scale))):
        return partial(_of_another_index, region.with_index(index).prepare(model, method))
    return (region.on_response_scale() if is_response(scale) else region).prepare(model, method)


def _of_another_index(posing: Pose, entity: Table, deadline: Deadline) -> Problem[Any]:
    """A kind of region that ignores the index must not pass Shapley values off as its scores."""
    problem = posing(entity, deadline)
    if problem.about.index is None:
        raise ExactShapError(f"only Shapley values are defined for this region ({problem.about.setting})")
    return problem


def pose(
    model: Any, entity: Any, region: Any, method: str = "auto", index: IndexLike = "shapley"
) -> Problem[Any]:
    """One entity's scores over the region, and the solver that the method names."""
    return prepare(model, region, method, index=index)(Table.entity(entity), Deadline())


def ask(
    question: Question[Each],
    model: Any,
    entity: Any,
    region: Any,
    method: str,
    time_limit: float | None,
    scale: Scale = "model",
    index: IndexLike = "shapley",
) -> Each:
    """The answer for one entity."""
    with limited(time_limit) as deadline:
        posing = prepare(model, region, method, scale, index)
        return _answer(question, _grouped(model), posing, Table.entity(entity), deadline.remaining)


def ask_rows(
    question: Question[Each],
    model: Any,
    rows: Any,
    region: Any,
    method: str,
    time_limit: float | None,
    n_jobs: int | None,
    scale: Scale = "model",
    index: IndexLike = "shapley",
) -> Each | Batch[Each]:
    """The answer for one entity, or a `Batch` of answers for a table."""
    if (table := Table.of(rows)).single:
        return ask(question, model, table, region, method, time_limit, scale, index)
    return Batch(*ask_each(question, model, table, region, method, time_limit, n_jobs, scale, index))


def ask_each(
    question: Question[Each],
    model: Any,
    table: Table,
    region: Any,
    method: str,
    time_limit: float | None,
    n_jobs: int | None,
    scale: Scale,
    index: IndexLike = "shapley",
    order: Sequence[int] = (),
) -> tuple[list[Each | None], Table, Callable[..., Each]]:
    """What a `Batch` is made from: each row's answer, the table, and a way to answer for a row later.

    The rows are begun in the table's order, unless another is given.
    """
    with limited(time_limit) as deadline:
        answer = partial(_answer, question, _grouped(model), prepare(model, region, method, scale, index))
        found = {}
        for row, result in as_finished(
            answer, table, order or range(table.length), n_jobs, deadline.remaining
        ):
            found[row] = result
            if isinstance(result, Intervals):
                result.detach()
        return [found.get(row) for row in range(table.length)], table, answer


def _answer(
    question: Question[Each], grouped: Circuit | None, posing: Pose, entity: Table, time_limit: float
) -> Each:
    with limited(time_limit) as deadline:
        problem = posing(entity, deadline)
        result = question(problem, deadline)
    if isinstance(result, Intervals | Ranking):
        result.entity = _values(entity, problem.family.names, grouped)
    return result


def _grouped(model: Any) -> Circuit | None:
    return model if isinstance(model, Circuit) and model.grouping is not None else None


def _values(entity: Table, features: Sequence[str], grouped: Circuit | None) -> dict[str, Any]:
    """Each feature's value, or none if they cannot be read without the model, as in a sparse matrix."""
    with suppress(ExactShapError):
        columns = grouped.feature_values(entity) if grouped else entity.select(features)
        return {name: column[0] for name, column in zip(features, columns, strict=True)}
    return {}
