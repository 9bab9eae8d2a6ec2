"""Confidence bounds on the mean of a bounded variable, which hold at any sample size.

To test whether the mean is as low as m, bet on each draw being above m, and stake a fixed fraction c of the
wealth on the worst possible draw. If the mean is at most m, no such bet gains on average. So by Markov's
inequality, a portfolio of them multiplies its wealth by 1/risk with probability at most `risk` (Waudby-Smith
and Ramdas, 2024). The sample's mean, variance and extremes give a lower bound on that wealth.

The sample may hold the entity that is explained. Against its own row every score is 0, which is no random
draw. So whatever a bet would gain on one draw of 0 is taken off its wealth.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from exactshap._support.deadline import Deadline
from exactshap._support.kernels import kernel
from exactshap._support.unsettled import Cause
from exactshap.objective import Point
from exactshap.solvers.protocol import Finding, Goal, Maximum, Solver

_TYPICAL_REACH = 20
"""A guess at how many standard deviations lie between a mean and the worst possible draw."""


class SampleMean(NamedTuple):
    """An unknown mean, as an objective: what a sample says of it. Each draw may be off by `error`."""

    mean: float
    variance: float  # or more
    seen: tuple[float, float]  # bounds on the sample
    possible: tuple[float, float]  # bounds on any draw, which do not depend on the sample
    error: float
    measured: Callable[[], SampleMean] | None = None
    """If `variance` and `seen` are only rough bounds, this finds the sample's own, which takes longer."""

    def sharpened(self) -> SampleMean:
        return self.measured() if self.measured else self

    def value(self, point: Point) -> Fraction:
        return Fraction(self.mean)

    def __neg__(self) -> SampleMean:
        (least, most), (floor, ceiling) = self.seen, self.possible
        measured = (lambda: -self.sharpened()) if self.measured else None
        return SampleMean(
            -self.mean, self.variance, (-most, -least), (-ceiling, -floor), self.error, measured
        )


@dataclass(frozen=True)
class Betting:
    """A solver whose every bound is wrong with probability at most `risk`. It has no points to give."""

    rows: int
    risk: float

    def _upper(self, sample: SampleMean) -> float:
        ceiling = sample.possible[1]
        gaps = ceiling - sample.mean, ceiling - sample.seen[1], ceiling + sample.error
        gap = _least_mean(*gaps, sample.variance, self.rows, _portfolio(self.rows, self.risk))
        return min(ceiling, ceiling - gap + sample.error)

    def rows_needed(self, sample: SampleMean) -> float:
        """About how many rows like these would show that the mean is positive. Infinite if none would."""
        rows, opposite = self.rows, -sample.sharpened()
        while Betting(rows, self.risk)._upper(opposite) >= 0:
            if sample.mean <= sample.error or rows > 1e12:
                return math.inf
            rows += rows // 5 + 1
        return rows

    def maximize(self, objective: SampleMean, deadline: Deadline) -> Maximum:
        return Maximum(bound=Fraction(self._upper(objective.sharpened())), cause=Cause.SAMPLE)

    def find(self, objective: SampleMean, goal: Goal, deadline: Deadline) -> Finding:
        """Both tries bound the wealth of the same bets, so the second adds no risk."""
        answer = self._shown(objective, _cut(goal))
        if answer is None and objective.measured:
            answer = self._shown(objective.sharpened(), _cut(goal))
        return Finding(answer, cause=Cause.SAMPLE)

    def _shown(self, sample: SampleMean, cut: float) -> bool | None:
        """Whether the sample shows that the mean is above the cut."""
        if sample.mean > cut:
            return -self._upper(-sample) > cut or None
        return None if self._upper(sample) > cut else False


_cut = lru_cache(maxsize=8)(Goal.cut)


def sharing_risk(solver: Solver[Any], bounds: int) -> Solver[Any]:
    """The solver for a question that may use so many one-sided bounds, which must all hold at once."""
    return replace(solver, risk=solver.risk / max(bounds, 1)) if isinstance(solver, Betting) else solver


@lru_cache(maxsize=256)
def _portfolio(rows: int, risk: float) -> np.ndarray:
    """Each bet's stake, and its share of the wealth over the goal. Neither depends on the rows' values."""
    timid = min(math.sqrt(-2 * math.log(risk) / rows), 0.5)  # the best stake at a reach of 1
    stakes = 0.98 * 0.5 ** np.arange(4 - int(math.log2(timid)))
    shares = 1 / (1 + abs(np.log(stakes / min(_TYPICAL_REACH * timid, 1))) ** 3)
    return np.column_stack([stakes, risk * shares / shares.sum()])


@kernel
def _least_mean(mean: float, least: float, own: float, variance: float, rows: int, bets: np.ndarray) -> float:
    """A lower confidence bound on the mean of a variable that is never negative.

    One draw of at most `own` need not be random. With or without it, wealth falls as m rises. So bisection
    may keep any m at which the bound on the lesser of those two wealths reaches the goal.
    """
    low, high = 0.0, mean
    for _ in range(24 if mean > 0 else 0):
        m, wealth = (low + high) / 2, 0.0
        for bet in range(len(bets)):
            stake, share = bets[bet, 0], bets[bet, 1]
            # A draw multiplies the wealth by growth × (1 + u), where u has mean 0 and is at least -drop.
            growth = 1 + stake * (mean - m) / m
            slope = stake / m / growth
            drop = max(slope * (mean - max(least, 0.0)), 1e-3)
            curvature = (-math.log1p(-drop) - drop) / drop**2  # log(1 + u) ≥ u − curvature × u²
            unearned = max(1 + stake * (own - m) / m, 1.0)
            wealth += share / unearned * math.exp(rows * (math.log(growth) - curvature * slope**2 * variance))
        low, high = (m, high) if wealth > 1.0001 else (low, m)  # the excess covers rounding
    return low
