"""Regions that are polytopes of weights on known rows. Everything here is computed in integers."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from exactshap._support.about import About
from exactshap._support.deadline import Deadline
from exactshap._support.digits import Digits
from exactshap.distributions import Background
from exactshap.distributions.background import checksum
from exactshap.distributions.weights import Weights
from exactshap.objective import Point
from exactshap.objective.family import ScoreFamily
from exactshap.regions.rows.region import RowRegion
from exactshap.robustness.problem import Problem
from exactshap.scores.by_row import Ratios, RowScores
from exactshap.scores.ranges import greatest_scores
from exactshap.solvers.protocol import Finding, Goal, Maximum


@dataclass(frozen=True)
class WeightedMean:
    """A linear objective: the mean of a number for each row, in a positive unit. A point holds `Weights`."""

    numbers: Digits
    unit: Fraction

    def value(self, point: Point) -> Any:
        return sum(self.numbers.total(chosen) * weight for chosen, weight in point[0]) * self.unit

    def __neg__(self) -> WeightedMean:
        return WeightedMean(-self.numbers, self.unit)


class WeightedRegion(RowRegion):
    """A kind gives its `best` weights for any numbers, which makes it its own solver."""

    vertices: Sequence[Weights] = ()
    """All of them, if they are few."""

    @abstractmethod
    def best(self, numbers: Digits) -> Weights:
        """The weights in the region under which the mean of these numbers is greatest."""

    @cached_property
    def equal(self) -> Weights:
        """The region's centre."""
        return Weights.of(self.rows.length, [(..., Fraction(1, self.rows.length))])

    @cached_property
    def checksum(self) -> str:
        """What tells the `rows` from any others when a saved witness is read back."""
        return checksum(self.rows)

    def problem(self, scores: RowScores, entity: np.ndarray, about: About) -> Problem[WeightedMean]:
        return Problem(
            _WeightedFamily(self, scores, entity), self, about, [(each,) for each in self.vertices]
        )

    def maximize(self, objective: WeightedMean, deadline: Deadline) -> Maximum:
        point = (self.best(objective.numbers),)
        value = objective.value(point)
        return Maximum(point, value, value)

    def find(self, objective: WeightedMean, goal: Goal, deadline: Deadline) -> Finding:
        point = (self.best(objective.numbers),)
        return Finding(True, point) if goal.met_by(objective.value(point)) else Finding(False)


class _WeightedFamily(ScoreFamily[WeightedMean]):
    def __init__(self, region: WeightedRegion, scores: RowScores, entity: np.ndarray) -> None:
        self._region, self._scores, self._entity = region, scores, entity
        self.names, self.origin = scores.circuit.features, (region.equal,)

    @cached_property
    def _matrix(self) -> Ratios:
        return self._scores.ratios(self._entity)

    @property
    def exact_seconds(self) -> float:
        return 3 * self._scores.seconds

    def objective(self, signs: Mapping[int, int]) -> WeightedMean:
        numbers, unit = self._matrix
        return WeightedMean(numbers.combined(signs), unit)

    def scores(self, point: Point) -> Sequence[Fraction]:
        return list(WeightedMean(*self._matrix).value(point))

    def witness(self, point: Point) -> Background:
        return Background.of(self._region.rows, point[0], self._region.checksum)

    def rough_bounds(self) -> Sequence[tuple[Fraction, Fraction]]:
        return [(-most, most) for most in greatest_scores(self._scores.circuit, self._scores.link)]
