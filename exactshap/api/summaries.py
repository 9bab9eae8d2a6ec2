"""What reports show of many rows: each row's leading features, and each feature's overall importance."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from exactshap._support.deadline import Deadline, clock
from exactshap._support.rationals import float_above
from exactshap._support.unsettled import Cause
from exactshap.api.asking import ask_each, limited
from exactshap.api.batch import GRACE_SECONDS, Batch
from exactshap.api.values import shap_values
from exactshap.data.rows import Table
from exactshap.data.types import Rows
from exactshap.distributions import Background, Product
from exactshap.errors import ExactShapError
from exactshap.models.load import Model, load
from exactshap.regions.region import Region
from exactshap.regions.rows.region import RowRegion
from exactshap.robustness.importance import Importance, magnitudes
from exactshap.robustness.top import Direction, Top, check_top, top
from exactshap.scores.explanation import Explanation
from exactshap.scores.indices import IndexLike
from exactshap.scores.ranges import greatest_scores
from exactshap.scores.response import Scale, is_response, link_of

_SEARCH_SHARE = 0.8  # of a time limit; the rest is for scoring the rows that no search reached
_LATE = frozenset([Cause.TIME])


class TopFeatures(Batch[Top]):
    """Each row's leading features, and whether they lead throughout a region.

    Each list has an entry for each row. `result[r]` is row r on its own, with its `scores` at the region's
    centre and, if it is not robust, a `witness` under which another feature overtakes one of them.

    Attributes:
        k: How many features were asked for.
        by: "value", "negative" or "magnitude".
        unsettled: How many rows are not settled, why, and what would settle them. Otherwise None.
        about: The output, the game and the region that the results are about.

    Example:
        >>> import exactshap as es
        >>> region = es.Box({"x": (0.2, 0.4), "y": 0.5})
        >>> result = es.top_features(es.from_formula("x & y"), [[1, 1], [1, 0]], region, 1, by="magnitude")
        >>> result.features, result.robust
        ([['x'], ['y']], [True, True])
    """

    k: int
    by: Direction

    @cached_property
    def features(self) -> list[list[str]]:
        """The k leading features at the region's centre, best first.

        Reading this computes them for any row that the time limit did not reach.
        """
        return [row.features for row in self]

    @cached_property
    def robust(self) -> list[bool | None]:
        """True if no other feature can overtake one of them, False if one can, and None if it is unknown."""
        return [row.robust if row else None for row in self._results]

    @cached_property
    def certain(self) -> list[list[str]]:
        """Those of the features that are shown to stay in the top k."""
        return [row.certain if row else [] for row in self._results]

    @cached_property
    def rows_needed(self) -> list[int | None]:
        """For a `Population` that is too small to tell, an estimate of the sample size that would.

        It is None for any other row, and where two estimates tie.
        """
        return [row.rows_needed if row else None for row in self._results]

    def heading(self) -> str:
        robust = f"robust in {self.robust.count(True):,} of {len(self):,} rows"
        if not self._results:
            return f"The top {self.k} by {self.by}: {robust}"
        return f"The top {self.k} by {self.by} for the model's {self.output}: {robust} ({self.about.setting})"

    def table(self) -> dict[str, Any]:
        columns: dict[str, Any] = {"row": range(len(self))}
        for place in range(len(self[0].features) if self._results else 0):
            columns[f"feature {place + 1}"] = [row and row.features[place] for row in self._results]
        columns |= {"robust": self.robust, "certain": list(map(", ".join, self.certain))}
        return columns | ({"rows needed": self.rows_needed} if self._results and self.confidence else {})

    def fields(self) -> dict[str, Any]:
        return {"k": self.k, "by": self.by} | super().fields()


def top_features(
    model: Model,
    rows: Rows,
    region: Region | Product,
    k: int,
    *,
    by: Direction = "value",
    index: IndexLike = "shapley",
    scale: Scale = "model",
    time_limit: float | None = None,
    n_jobs: int | None = None,
) -> TopFeatures:
    """Each row's k leading features, as for reason codes, and whether that set holds throughout a region.

    Parameters:
        model: Anything that `load` reads.
        rows: The instances to explain.
        region: The distributions to consider, such as a `Population`. Any `Region` works.
        k: How many features to take. If the model has fewer, all are taken.
        by: "value" takes the greatest scores, "negative" the least, and "magnitude" the furthest from 0.
        index: Which score: "shapley", "banzhaf", or another from `exactshap.indices`.
        scale: "response" rescales the scores to add up to a probability or a mean. It needs whole rows.
        time_limit: Seconds for the whole call. Easy rows are finished first.
        n_jobs: How many workers share the rows. -1 means all cores.

    Returns:
        One `TopFeatures` for all the rows.

    Guarantee:
        A robust set is proved to lead, though another feature may tie with it. A no has a witness,
        and what is unknown is None. For a `Population`, a row's statements hold at once at its confidence.

    Cost:
        For each row, about one `dominates` for each feature, and k for each at worst.

    Example:
        >>> import exactshap as es
        >>> people = es.Population({"x": [0, 0, 0, 1] * 200, "y": [0, 1, 1, 1] * 200})
        >>> result = es.top_features(es.from_formula("x & y"), [{"x": 1, "y": 1}], people, 1)
        >>> result.features, result.robust
        ([['x']], [True])
    """
    check_top(k, by)
    question = partial(top, k=k, by=by)
    result = TopFeatures(
        *ask_each(question, model, Table.of(rows), region, "auto", time_limit, n_jobs, scale, index)
    )
    result.k, result.by = int(k), by
    return result


def importance(
    model: Model,
    rows: Rows,
    distribution_or_region: Product | Background | Region,
    *,
    index: IndexLike = "shapley",
    scale: Scale = "model",
    time_limit: float | None = None,
    n_jobs: int | None = None,
) -> Importance:
    """Each feature's mean absolute score over some rows, with bounds on it and on its rank over a region.

    Parameters:
        model: Anything that `load` reads.
        rows: The instances to average over.
        distribution_or_region: A `Background` or a `Product`, or any `Region`.
        index: Which score: "shapley", "banzhaf", or another from `exactshap.indices`.
        scale: "response" rescales the scores to add up to a probability or a mean. It needs whole rows.
        time_limit: Seconds for the whole call, over a region. Rows that it leaves unsearched widen the
            bounds. If it leaves some unscored too, the means are estimates, with a `stderr`.
        n_jobs: How many workers share the rows over a region. -1 means all cores.

    Returns:
        An `Importance`.

    Guarantee:
        The bounds hold throughout the region. Over a `Mixture` they are the extremes, up to rounding.
        Otherwise they need not be attained, since each row is bounded on its own.
        For a `Population` they all hold at once at its confidence. They are about these rows, and do not
        allow for these being a sample too.

    Cost:
        That of `shap_values`, or over a region that of `shap_intervals`, for all the rows.

    Example:
        >>> import exactshap as es
        >>> region = es.Box({"x": (0.25, 0.5), "y": 0.75})
        >>> result = es.importance(es.from_formula("x & y"), [[1, 1], [0, 1]], region)
        >>> result.values.tolist(), result.ranks
        ([0.4375, 0.109375], {'x': (1, 1), 'y': (2, 2)})
    """
    table = Table.of(rows)
    if not table.length:
        raise ExactShapError("the table has no rows to average the scores over")
    if not isinstance(distribution_or_region, Region):
        scores = shap_values(model, table, distribution_or_region, index=index, scale=scale)
        if scores.values.dtype == object:
            raise ExactShapError("importance needs numbers, but the model or the distribution has symbols")
        return Importance(
            scores.about, scores.features, np.abs(np.atleast_2d(scores.values)).mean(axis=0), table.length
        )
    circuit, region = load(model), distribution_or_region
    question = partial(magnitudes, rows=table.length)
    order = np.random.default_rng(0).permutation(table.length).tolist()  # so any first rows are a sample
    with limited(time_limit) as deadline:
        seconds = deadline.remaining * _SEARCH_SHARE
        batch = Batch(
            *ask_each(question, circuit, table, region, "auto", seconds, n_jobs, scale, index, order)
        )
        unreached = set(batch.unreached).difference(order[:2])  # a standard error needs two
        searched = [batch[row] for row in order if row not in unreached]
        if not unreached:
            return Importance.mean(searched)
        scored = [each.values for each in searched]
        if isinstance(region, RowRegion):
            score = partial(
                shap_values, circuit, distribution=Background(region.rows), index=index, scale=scale
            )
            late = table.part(np.array([row for row in order if row in unreached]))
            scored.extend(np.abs(values) for values in _while_time_allows(score, late, deadline))
    link = link_of(circuit) if is_response(scale) else None
    high = np.array([float_above(most) for most in greatest_scores(circuit, link)])
    rest = Importance(batch.about, circuit.features, 0 * high, len(unreached), 0 * high, high, None, _LATE)
    sample, result = np.vstack(scored), Importance.mean([*searched, rest])
    variance = sample.var(axis=0, ddof=1) * (1 / len(sample) - 1 / table.length)
    stderr = np.sqrt(variance) if len(sample) < table.length else None
    return replace(result, values=sample.mean(axis=0), stderr=stderr)


def _while_time_allows(
    score: Callable[[Table], Explanation], table: Table, deadline: Deadline
) -> Iterator[np.ndarray]:
    """The scores of the first rows, in growing parts. Scoring rows together is far quicker than searching."""
    done, size, deadline = 0, 8, Deadline(deadline.remaining + GRACE_SECONDS, deadline.progress)
    while size := min(size, table.length - done):
        started = clock()
        yield score(table.part(np.arange(done, done + size))).values
        done, size = done + size, int(size * min(deadline.remaining / max(clock() - started, 1e-6), 100))
