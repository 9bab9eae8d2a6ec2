"""The unknown distribution that a table's rows were drawn from."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from exactshap._support.about import About
from exactshap._support.kernels import kernel
from exactshap._support.rationals import Number, as_fraction
from exactshap.data.types import Rows
from exactshap.distributions.confidence import miss_probability, percent
from exactshap.errors import LimitError
from exactshap.objective import Point
from exactshap.objective.family import ScoreFamily
from exactshap.regions.rows.region import RowRegion, copied
from exactshap.robustness.problem import Problem
from exactshap.scores.by_row import RowScores
from exactshap.scores.ranges import shape
from exactshap.solvers.betting import Betting, SampleMean


class Population(RowRegion):
    """A region for sampling error: the unknown distribution that the rows were drawn from.

    Absent features are filled from whole rows, as by a `Background`. Results are confidence statements about
    the scores against the whole population. They are floats, and have no witnesses.

    Parameters:
        rows: Independent draws from the population, in any form that a `Background` takes. They are copied.
        confidence: The least probability that the statements are true.

    Guarantee:
        All that one call says about one entity holds at once, with at least that probability. This is so at
        any sample size, and allows for rare rows that the sample missed. The entity may be one of the rows.
        The model must not have been fitted to them, nor the entity picked by comparing it with them.

    Cost:
        For each entity, linear in the number of rows at most.

    Example:
        >>> import exactshap as es
        >>> people = es.Population({"x": [0, 1] * 500})
        >>> interval = es.shap_intervals(es.from_formula("x"), {"x": 1}, people)["x"]
        >>> interval.estimate, round(interval.low, 1), interval.sign, interval.confidence
        (0.5, 0.4, '+', 0.95)
    """

    def __init__(self, rows: Rows, confidence: Number = 0.95) -> None:
        self._risk, self.confidence = miss_probability(confidence), float(as_fraction(confidence))
        super().__init__(copied(rows))
        self.description = (
            f"the population behind {self.rows.length:,} rows, with {percent(confidence)} confidence"
        )

    def problem(self, scores: RowScores, entity: np.ndarray, about: About) -> Problem[SampleMean]:
        if not shape(scores.circuit).magnitude < 1e50:
            raise LimitError("this model's numbers are too large for a Population, which works in floats")
        solver = Betting(self.rows.length, self._risk)
        return Problem(_SampledFamily(scores, entity), solver, replace(about, confidence=self.confidence))


class _Column(NamedTuple):
    """One feature's score against each distinct row, and their mean, mean square and extremes."""

    scores: np.ndarray
    mean: float
    square: float
    least: float
    most: float


class _SampledFamily(ScoreFamily[SampleMean]):
    """Its one point is the sample itself, which is no witness."""

    origin: Point = ()

    def __init__(self, scores: RowScores, entity: np.ndarray) -> None:
        self.names, self._scores, self._entity = scores.circuit.features, scores, entity
        self._columns: dict[int, _Column] = {}
        self._is_lazy = False

    def expect_few_close_pairs(self) -> None:
        """Start from means and rough variances, and compute columns only for the pairs that need them."""
        self._is_lazy = self._scores.is_separable

    @cached_property
    def _moments(self) -> list[list[float]]:
        """The scores' means, and upper bounds on their standard deviations."""
        if self._is_lazy:
            return self._scores.moments(self._entity).tolist()
        self._keep(range(len(self.names)), self._scores.floats(self._entity))
        columns = self._columns.values()
        return [[each.mean for each in columns], [1.001 * math.sqrt(each.square) for each in columns]]

    @cached_property
    def _possible(self) -> list[list[float]]:
        """Each score's least and greatest against any row, and its rounding error.

        The smaller the sample, the more the ranges matter, and the more steps they get.
        """
        steps = min(max(2e9 / len(self._scores.which), 2.5e5), 2e6)
        return np.column_stack(self._scores.possible(self._entity, steps)).tolist()

    @property
    def exact_seconds(self) -> float:
        return self._scores.seconds

    def objective(self, signs: Mapping[int, int]) -> SampleMean:
        means, deviations = self._moments
        mean = deviation = floor = ceiling = error = 0.0
        for i, sign in signs.items():
            *ends, own_error = self._possible[i]
            low, high = (sign * end for end in ends[::sign])
            mean, floor, ceiling = mean + sign * means[i], floor + low, ceiling + high
            deviation, error = deviation + deviations[i], error + own_error
        rough = SampleMean(mean, (deviation + error) ** 2, (floor, ceiling), (floor, ceiling), error)
        measured = partial(self._measured, signs, rough)
        return rough._replace(measured=measured) if self._is_lazy else measured()

    def _measured(self, signs: Mapping[int, int], rough: SampleMean) -> SampleMean:
        if not signs.keys() <= self._columns.keys():
            self._compute(list(signs))
        mean = square = least = most = 0.0
        for i, sign in signs.items():
            column = self._columns[i]
            low, high = (sign * end for end in (column.least, column.most)[::sign])
            mean, square = mean + sign * column.mean, square + column.square
            least, most = least + low, most + high
        rounding = square * (len(self._scores.cells) + 16) * 2.0**-49
        if len(signs) == 2:
            first, second = (self._columns[i].scores for i in signs)
            square += 2 * math.prod(signs.values()) * _mean_product(first, second, self._scores.shares)
        return rough._replace(variance=max(square - mean**2, 0) + rounding, seen=(least, most))

    def _compute(self, wanted: list[int]) -> None:
        """Four columns cost as much as one, so those with the nearest means come too. They may be next."""
        means = np.array(self._moments[0])
        distances = abs(means[:, None] - means[wanted]).min(axis=1)
        distances[wanted] = -1
        missing = [i for i in np.argsort(distances, kind="stable").tolist() if i not in self._columns]
        chosen = missing if len(self._columns) >= 8 else missing[:4]
        self._keep(chosen, self._scores.columns(self._entity, np.array(chosen)))

    def _keep(self, features: Sequence[int], matrix: np.ndarray) -> None:
        summary = np.repeat([[0.0], [0.0], [np.inf], [-np.inf]], len(features), axis=1)
        _summarise(matrix, self._scores.shares, summary)
        for i, scores, numbers in zip(features, matrix.T, summary.T.tolist(), strict=True):
            self._columns[i] = _Column(scores, *numbers)

    def scores(self, point: Point) -> Sequence[Fraction]:
        return list(map(Fraction, self._moments[0]))

    def witness(self, point: Point) -> None:
        return None

    def rough_bounds(self) -> Sequence[tuple[Fraction, Fraction]]:
        return [(Fraction(low), Fraction(high)) for low, high, _ in self._possible]


@kernel
def _summarise(matrix: np.ndarray, shares: np.ndarray, summary: np.ndarray) -> None:
    for row in range(len(matrix)):
        for i in range(matrix.shape[1]):
            score = matrix[row, i]
            summary[0, i] += shares[row] * score
            summary[1, i] += shares[row] * score * score
            summary[2, i], summary[3, i] = min(summary[2, i], score), max(summary[3, i], score)


@kernel
def _mean_product(first: np.ndarray, second: np.ndarray, shares: np.ndarray) -> float:
    total = 0.0
    for row in range(len(shares)):
        total += shares[row] * first[row] * second[row]
    return total
