"""Proofs that no corner of a box meets a goal, found in floats for the checker to replay exactly.

This is branch and bound with only the rules that the checker knows. A proof lists its steps depth first:
"expand" into monomials, "fix" the variables whose better end is certain, split on a variable, or "close".
"""

from __future__ import annotations

from fractions import Fraction
from functools import cached_property

import numpy as np

from exactshap import checker
from exactshap.certificates.limits import Effort, terms, within
from exactshap.objective.box.centred import Centred
from exactshap.objective.box.enclosure import enclose
from exactshap.objective.box.expansion import Expansion
from exactshap.objective.box.integral import FREE, Integral
from exactshap.solvers.protocol import Goal

Step = int | str
_Case = tuple[Integral | Centred | None, np.ndarray]
"""The objective, or None once the case is closed, and the variables that are fixed."""

_SHALLOW = 10  # the degree up to which monomials bound a score better than intervals do
_CHEAP = 10  # products for each term, at which an expansion costs the checker about as much as a bound
_CASE = 20_000  # steps that each case counts for at least, so that a hopeless search ends within seconds
_TIE = 1e-9  # a bound within this share of the threshold may exceed it only by rounding


class Prover:
    """Proofs about one objective and its negative, which share an expansion."""

    def __init__(self, objective: Integral, effort: Effort) -> None:
        self._objective, self._effort = objective, effort
        self._terms = terms(len(objective.gates.left), objective.degree)

    @cached_property
    def _polynomial(self) -> Centred | None:
        return self._expand(self._objective, self._objective.degree <= _SHALLOW)

    def proof(self, sign: int, goal: Goal) -> list[Step]:
        """The steps which show that `sign` × the objective never meets the goal."""
        view: Integral | Centred | None = self._objective if sign > 0 else -self._objective
        steps: list[Step] = []
        self._flat: bool | None = None
        if (whole := self._polynomial) is not None:
            view = whole._replace(coefficients=sign * whole.coefficients, offset=sign * whole.offset)
            steps.append("expand")
        cases: list[_Case] = [(view, np.full(self._objective.variables, FREE, dtype=np.int8))]
        while cases:
            view, sides = cases.pop()
            if view is None:
                steps[len(steps) - (steps[-1:] == ["fix"]) :] = ["close"]  # closing starts by fixing
            elif isinstance(view, Centred):
                cases += self._by_monomials(view, sides, goal, steps)
            else:
                cases += self._by_ranges(view, sides, goal, steps)
        return steps

    def _expand(self, integral: Integral, eagerly: bool) -> Centred | None:
        expansion = Expansion(integral)
        is_wanted = eagerly or expansion.products <= _CHEAP * self._terms
        if not (is_wanted and self._effort.holds_expansion(expansion.products)):
            return None
        self._effort.add(3 * expansion.products)
        return Centred.rounded(expansion)

    def _is_flat(self, integral: Integral, goal: Goal) -> bool:
        """Whether the objective seems to equal the threshold everywhere, as symmetric features make it.

        Intervals never show that, so every monomial must be listed and cancelled. Too many are refused.
        """
        if self._flat is None:
            inside = np.random.default_rng(0).integers(1, 64, integral.variables).tolist()
            self._flat = integral.value(tuple(Fraction(k, 64) for k in inside)) == goal.threshold
            if self._flat:
                remedy = "the claim is an exact tie among too many uncertain features"
                within(30 * Expansion(integral).products, checker.MAX_STEPS, "operations", remedy)
        return self._flat

    def _by_monomials(
        self, polynomial: Centred, sides: np.ndarray, goal: Goal, steps: list[Step]
    ) -> list[_Case]:
        """Add one case's steps. Gives the cases that it leaves, the next one last."""
        self._effort.add(25 * len(polynomial.masks) + _CASE)
        cut = goal.cut(polynomial.offset, polynomial.unit)
        polynomial, bounds = polynomial.settle(sides, cut)
        if bounds.high - cut <= 4 * bounds.noise or not bounds.nonlinear.any():
            return [(None, sides)]  # the checker settles what rounding hides
        steps.append("fix")
        return _split(polynomial, sides, polynomial.variables[np.argmax(bounds.nonlinear)], steps)

    def _by_ranges(self, integral: Integral, sides: np.ndarray, goal: Goal, steps: list[Step]) -> list[_Case]:
        """The same, by interval arithmetic. An end that cannot meet the goal is split off and closed."""
        cut, later = goal.cut(), list[_Case]()
        while True:
            integral = integral.restrict(sides)
            free = integral.support
            self._effort.add(10 * self._terms + _CASE)
            bounds = enclose(integral, self._effort.deadline)
            highs = bounds.high - bounds.drops[free]
            if bounds.high <= cut or not len(free):
                return [*later, (None, sides)]
            low, high = bounds.slopes[free].T
            if (certain := (low >= 0) | (high <= 0)).any():
                self._effort.add(50 * self._terms)
                if certain.all():  # one corner is left, where the claim is known to hold
                    return [*later, (None, sides)]
                sides[free[certain]] = high[certain] > 0
                steps += ["fix"] * (steps[-1:] != ["fix"])
            elif (highs <= cut).any():
                for k in np.flatnonzero((highs <= cut).any(axis=1)).tolist():
                    self._effort.add(15 * self._terms)
                    sides[free[k]] = end = highs[k, 0] <= cut
                    steps += [int(free[k]), "close"] if end else [int(free[k])]
                    later += [] if end else [(None, sides)]
            else:
                break
        tied = bounds.high - cut <= _TIE * abs(bounds.high)
        eagerly = tied or integral.degree <= _SHALLOW or self._is_flat(integral, goal)
        if eagerly and (polynomial := self._expand(integral, True)) is not None:
            steps.append("expand")
            return [*later, (polynomial, sides)]
        with np.errstate(invalid="ignore"):
            pick = free[np.argmax(np.minimum(-low, high) + bounds.drops[free].max(axis=1))]
        return later + _split(integral, sides, pick, steps)


def _split(view: Integral | Centred, sides: np.ndarray, variable: int, steps: list[Step]) -> list[_Case]:
    steps.append(int(variable))
    return [(view, np.where(np.arange(len(sides)) == variable, np.int8(end), sides)) for end in (1, 0)]
