"""The Taylor polynomial of an objective, about the centre of a box that holds a polytope.

Equal monomials are collected, so what cancels between terms is gone before anything is bounded. In floats,
small monomials are left out, and a proved slack covers them and all rounding. In Fractions, all are kept.
The polynomial for a part of the polytope follows from that of the whole, by a change of variables.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from exactshap._support.deadline import Deadline
from exactshap.gates.arithmetic import ROUNDOFF, TINY
from exactshap.gates.products import Lists
from exactshap.gates.quadrature import exact_rule, gauss_rule
from exactshap.objective.polytope.collection import (
    Monomials,
    Setting,
    expand_terms,
    plan_images,
    set_shares,
    sizes_by_variable,
    substitute,
    tangent,
)
from exactshap.objective.polytope.polytopes import Polytope
from exactshap.objective.polytope.terms import KINDS, MAX_FACTORS, Blockwise, ProductTerms

MAX_MONOMIALS = 1_000_000

_CHUNK = 4096  # terms between looks at the clock
_OVERHEAD = 4000  # the work of an expansion of nothing


@dataclass(frozen=True, eq=False)
class Taylor:
    """A polynomial in z, where variable v is `centre[v]` + `radius[v]` × z[v].

    Monomial 0 is the constant and monomial 1 + v is z[v]. Any other is monomial `parent` times z[`variable`].
    Throughout its polytope, the objective is within `slack` of the polynomial, and its slope in z[v] within
    `slacks[v]` of the polynomial's.
    """

    centre: np.ndarray
    radius: np.ndarray
    coefficient: np.ndarray
    parent: np.ndarray
    variable: np.ndarray
    slack: Any
    slacks: np.ndarray
    rounding: Any
    """The part of the slack that no finer expansion removes."""

    @property
    def constant(self) -> Any:
        return self.coefficient[0]

    @property
    def linear(self) -> np.ndarray:
        return self.coefficient[1 : 1 + len(self.centre)]

    def spread(self, order: int = 1) -> tuple[Any, np.ndarray]:
        """How far the objective, and its slope in each z, can be from the polynomial cut at order 1 or 2."""
        kernel = sizes_by_variable.py_func if self.coefficient.dtype == object else sizes_by_variable
        sizes = kernel(self.coefficient, self.parent, self.variable, len(self.centre), order)
        return sizes[-1] + self.slack, sizes[:-1] + self.slacks

    def per_unit(self, slopes: np.ndarray) -> np.ndarray:
        """Slopes in z as slopes in the variables."""
        if slopes.dtype == object:
            return slopes / np.array([Fraction(int(unit)) for unit in self._units])
        return slopes / self._units

    @cached_property
    def _units(self) -> np.ndarray:
        return np.maximum(self.radius, 1.0)


class Tangent(NamedTuple):
    """The objective at the point `centre`, to within `rounding`, and its gradient there."""

    centre: np.ndarray
    constant: float
    linear: np.ndarray
    rounding: float


class Expander:
    """Expands one objective again and again, and counts the `work`."""

    def __init__(self, objective: Blockwise, terms: ProductTerms, deadline: Deadline) -> None:
        self.objective, self.terms, self.deadline = objective, terms, deadline
        self.longest = int(np.diff(terms.factors.start).max(initial=1))
        self.work = self._latest_work = 0
        self._room = min(max(8 * len(terms.weight), 1024), MAX_MONOMIALS)
        self._rule, self._weights = (
            gauss_rule(objective.index, self.longest - 1),
            objective.sign * terms.weight,
        )
        self._kinds = _kinds(self._rule.s, self._rule.t)

    def at(self, variables: np.ndarray) -> Tangent:
        self.deadline.check()
        terms, rule, total = self.terms, self._rule, float(self.objective.total)
        value, size, gradient = tangent(
            terms.factors, terms.kind, self._weights, terms.sets, variables, total, self._kinds, rule.weight
        )
        self.work += len(terms.kind) + _OVERHEAD
        return Tangent(variables, value, gradient, (size + len(terms.weight) * TINY) * self._margin(0))

    def _margin(self, sums: int) -> float:
        """The relative error of a sum of products without cancellation, after so many more additions."""
        operations = len(self.terms.weight) * (self.longest + len(self._rule.t)) + sums + 8 * MAX_FACTORS
        return 8 * operations * ROUNDOFF

    def floats(self, region: Polytope, least: float) -> Taylor:
        """Leaves out a term's nonlinear monomial, and its multiples, if their total is below `least`."""
        centre, radius, leader = region.box
        rule, terms, variables = self._rule, self.terms, len(centre)
        shares = set_shares(terms.sets, centre, radius * 1.0, leader, float(self.objective.total))
        setting = Setting(shares, self._kinds, rule.weight, least, TINY)
        while True:
            room = 0 if least == math.inf else self._room
            found = self._collect(terms, setting, variables, room)
            if len(found[0]) <= variables + room or not 0 < room < MAX_MONOMIALS:
                break
            self._room = min(4 * room, MAX_MONOMIALS)
        coefficient, size, parent, variable, reach, work = found
        self._latest_work = len(terms.kind) + work + _OVERHEAD
        self.work += work + _OVERHEAD
        # Each figure is a sum of products without cancellation, but for a coefficient's last sum.
        # The margin also covers the sums over coefficients that are made later.
        margin = self._margin(work + variables)
        rounding = reach[-1] * margin
        slack = reach[-1] - size.sum() + rounding
        slacks = reach[:-1] * (1 + margin) - sizes_by_variable(size, parent, variable, variables, 0)[:-1]
        return Taylor(centre, radius, coefficient, parent, variable, slack, slacks, rounding)

    def recentred(self, old: Taylor, region: Polytope, least: float) -> Taylor | None:
        """The polynomial for a part of the old one's polytope, or None if `floats` would be quicker.

        It inherits the slack. Monomials are left out as in `floats`, but after they were collected.
        """
        self.deadline.check()
        centre, radius, leader = region.box
        unit = old.per_unit(old.radius > 0)
        shift, scale = (centre[leader] - old.centre) * unit, radius[leader] * unit
        given = old.coefficient, old.parent, old.variable, shift, scale
        start, lost = plan_images(*given, least)
        if (work := int(start[-1])) > min(self._latest_work, 2 * MAX_MONOMIALS):
            return None
        out = Monomials.empty(len(centre), work, shift.dtype)
        substitute(*given, leader, start, out)
        coefficient, size, parent, variable = out.columns()
        self.work += work + _OVERHEAD
        margin = 8 * (work + len(start) + 8 * MAX_FACTORS) * ROUNDOFF
        rounding = sizes_by_variable(size, parent, variable, len(centre), 0) * margin
        slack = (old.slack + lost[-1] + TINY) * (1 + margin) + rounding[-1] + size[0] * margin
        slacks = np.bincount(leader, scale * (old.slacks + lost[:-1]), len(centre)) * (1 + margin)
        return Taylor(
            centre, radius, coefficient, parent, variable, slack, slacks + rounding[:-1], old.rounding
        )

    def affords_exact(self, region: Polytope, most: float) -> bool:
        """Whether narrowing by `exact` takes at most this much time, in units of about 20 µs."""
        if len(region.low) > most:
            return False
        monomials = self._monomials(region)
        return len(region.low) + (monomials[monomials > 1] + self.longest).sum() * self.longest <= most

    def exact(self, region: Polytope) -> Taylor | None:
        """None if the monomials outgrow the room that the float expansions have needed.

        Only the terms that move are expanded. The others' sum comes from the objective's value at a point.
        """
        centre, radius, leader = region.box
        t, rule = exact_rule(self.objective.index, self.longest - 1, steps=max(self.longest - 1, 1))
        terms = self.terms.exactly(np.flatnonzero(self._monomials(region) > 1))
        zeros, total = np.zeros(len(centre), dtype=object), Fraction(self.objective.total)

        def expand(centre: np.ndarray, radius: np.ndarray) -> tuple[Any, ...]:
            shares = set_shares.py_func(terms.sets, centre.astype(object), radius, leader, total)
            return self._collect(
                terms, Setting(shares, _kinds(1 - t, t), rule, 0, 0), len(centre), self._room
            )

        coefficient, size, parent, variable, reach, work = expand(centre, radius.astype(object))
        point = region.best(np.zeros(len(centre)))
        coefficient[0] += self.objective.value(point) - expand(region.variables(point), zeros)[0][0]
        self.work += 100 * (len(terms.kind) + work) * self.longest + 10 * _OVERHEAD
        taylor = Taylor(centre, radius, coefficient, parent, variable, 0, zeros, 0)
        return taylor if size.sum() == reach[-1] else None

    def _monomials(self, region: Polytope) -> np.ndarray:
        """About how many monomials each term has."""
        (centre, radius, leader), factors = region.box, self.terms.factors
        moves = set_shares(self.terms.sets, centre, radius * 1.0, leader, 1.0).start
        logs = np.append(0, np.log1p(np.diff(moves))[factors.items].cumsum())
        return np.exp(np.diff(logs[factors.start])).round()

    def _collect(self, terms: ProductTerms, setting: Setting, variables: int, room: int) -> tuple[Any, ...]:
        """The coefficients, their sizes, parents and variables, the reach, and the work."""
        work, weights = 0, self.objective.sign * terms.weight
        out = Monomials.empty(variables, room, weights.dtype)
        kernel, chunk = (
            (expand_terms.py_func, _CHUNK // 256) if weights.dtype == object else (expand_terms, _CHUNK)
        )
        self.deadline.check()
        for first in range(0, len(weights), chunk):
            factors = Lists(terms.factors.start[first : first + chunk + 1], terms.factors.items)
            work += kernel(factors, terms.kind, weights[first : first + chunk], setting, out)
            self.deadline.check()
        return *out.columns(), out.reach, work


def _kinds(s: np.ndarray, t: np.ndarray) -> np.ndarray:
    """For each kind and node: a, b and a − b."""
    ends = np.concatenate([KINDS, KINDS[:, :1] - KINDS[:, 1:]], axis=1).astype(t.dtype)
    return ends[..., :1] * s + ends[..., 1:] * t
