"""Each feature's mean absolute score over many rows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from operator import mul
from typing import Any

import numpy as np

from exactshap._support.about import About
from exactshap._support.deadline import Deadline
from exactshap._support.rationals import float_above, float_below, to_float
from exactshap._support.unsettled import Cause, Unsettled
from exactshap.robustness.intervals import intervals
from exactshap.robustness.problem import Problem
from exactshap.robustness.results import RegionResult
from exactshap.solvers.betting import sharing_risk


@dataclass(frozen=True, eq=False, repr=False)
class Importance(RegionResult):
    """Each feature's mean absolute score over some rows. The arrays are floats, in the order of `features`.

    Attributes:
        features: The features' names.
        values: The means under the distribution, or at the region's centre.
        stderr: None, unless the time limit ran out before every row was scored. Then `values` are estimates
            from rows taken at random, and these are their standard errors.
        rows: How many rows were averaged.
        low: Lower bounds on the means throughout the region. It is None under one distribution.
        high: Upper bounds, likewise.
        unsettled: Why the bounds are wider than a finished search would give. Otherwise None.
        about: The output, the game and the region that it is about.

    Example:
        >>> import exactshap as es
        >>> result = es.importance(es.from_formula("x"), [[1], [1]], es.Box({"x": (0.25, 0.5)}))
        >>> result.low.tolist(), result.high.tolist()
        ([0.5], [0.75])
    """

    about: About
    features: tuple[str, ...]
    values: np.ndarray
    rows: int
    low: np.ndarray | None = None
    high: np.ndarray | None = None
    stderr: np.ndarray | None = None
    _causes: frozenset[Cause] = frozenset()
    _at_vertices: Sequence[Sequence[Fraction]] = ()
    """For one row, its scores at each of the `Problem`'s vertices."""

    @classmethod
    def mean(cls, each: Sequence[Importance]) -> Importance:
        """The mean over all the rows of some results, with its bounds rounded outwards."""
        counts = [part.rows for part in each]

        def averaged(name: str, rounded: Any) -> np.ndarray:
            columns = np.array([getattr(row, name) for row in each]).T.tolist()
            return np.array(
                [rounded(sum(map(mul, map(Fraction, column), counts)) / sum(counts)) for column in columns]
            )

        low, high = averaged("low", float_below), averaged("high", float_above)
        if all(row._at_vertices for row in each):
            scores = np.array([row._at_vertices for row in each], dtype=object)
            least, high = np.array(list(map(_mixed_magnitude, scores.T))).T
            low = np.maximum(low, least)
        causes = frozenset().union(*(row._causes for row in each))
        values = averaged("values", to_float)
        return cls(each[0].about, each[0].features, values, sum(counts), low, high + 0.0, None, causes)

    @cached_property
    def ranks(self) -> dict[str, tuple[int, int]]:
        """Bounds (best, worst) on each rank, from the top down. Tied features share a rank."""
        low, high = (
            (self.values, self.values) if self.low is None or self.high is None else (self.low, self.high)
        )
        best = 1 + len(low) - np.searchsorted(np.sort(low), high, side="right")
        worst = 1 + len(low) - np.searchsorted(np.sort(high), low, side="right") - (high > low)
        return {self.features[i]: (int(best[i]), int(worst[i])) for i in self._order}

    @property
    def _order(self) -> np.ndarray:
        return np.argsort(-self.values, kind="stable")

    @property
    def unsettled(self) -> Unsettled | None:
        return Unsettled.of("The exact range of some rows' scores is unknown", self._causes)

    def heading(self) -> str:
        subject = f"Mean absolute {'' if self.about.index else 'SHAP '}scores of the model's {self.output}"
        estimated = "" if self.stderr is None else ", estimated from some of them"
        return f"{subject} over {self.rows:,} rows{estimated} ({self.about.setting})"

    def table(self) -> dict[str, Any]:
        columns = {"feature": list(self.ranks), "importance": self.values[self._order]}
        if self.stderr is not None:
            columns["standard error"] = self.stderr[self._order]
        if self.low is not None and self.high is not None:
            columns |= {"low": self.low[self._order], "high": self.high[self._order]}
            columns |= {
                f"{end} rank": [rank[k] for rank in self.ranks.values()]
                for k, end in enumerate(("best", "worst"))
            }
        return columns

    def fields(self) -> dict[str, Any]:
        names = ("rows", "features", "values", "stderr", "low", "high", "ranks")
        return super().fields() | {name: getattr(self, name) for name in names}


def magnitudes(problem: Problem[Any], deadline: Deadline, rows: int) -> Importance:
    """One row's absolute scores. Confidence bounds hold together with those of so many rows in all."""
    found = intervals(replace(problem, solver=sharing_risk(problem.solver, rows)), deadline)
    values = np.array([abs(to_float(Fraction(each.estimate))) for each in found.values()])
    low = np.array([float_below(Fraction(max(each.low, -each.high, Fraction(0)))) for each in found.values()])
    high = np.array([float_above(Fraction(max(-each.low, each.high))) for each in found.values()])
    causes = frozenset(found.unsettled.causes if found.unsettled else ())
    at_vertices = [problem.family.scores(vertex) for vertex in problem.vertices]
    return Importance(problem.about, tuple(found), values, 1, low, high, None, causes, at_vertices)


def _mixed_magnitude(scores: np.ndarray) -> tuple[float, float]:
    """The range of a mean absolute score over all mixtures, from its exact scores as vertices × rows.

    It is convex, so it is greatest at a vertex. For any signs between −1 and 1, it is at least the signed
    mean, which is least at a vertex. A linear program in floats only picks those signs.
    """
    from scipy.optimize import linprog

    (vertices, rows), most = scores.shape, np.abs(scores).sum(axis=1).max()
    limits = np.column_stack([-(scores * rows / (most or 1)).astype(float), np.ones(vertices)])
    best = linprog([0] * rows + [-1], limits, np.zeros(vertices), bounds=[(-1, 1)] * rows + [(None, None)])
    signs = list(map(Fraction, best.x[:-1].clip(-1, 1) if best.success else np.zeros(rows)))
    return float_below((scores @ np.array(signs)).min() / rows), float_above(most / rows)
