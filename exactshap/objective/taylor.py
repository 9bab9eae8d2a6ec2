"""Terms expanded about the centre of a box of their variables.

Equal monomials are collected, so what cancels between terms is gone before anything is bounded. Floats leave
out the small monomials, and account for them and for rounding in a proved slack. Fractions keep everything.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from typing import Any

import flint
import numpy as np
from numba import njit

from exactshap.deadline import Deadline
from exactshap.gates.arithmetic import ROUNDOFF, TINY, gauss_lanes
from exactshap.objective.polytopes import Region
from exactshap.objective.terms import KINDS, MAX_FACTORS, Blockwise, Lists, Terms

MAX_MONOMIALS = 1_000_000

_TERM_ROOM = 4096  # the most monomials of one term, beside the linear ones
_CHUNK = 4096  # terms between looks at the clock
_OVERHEAD = 4000  # the work of an expansion of nothing


@dataclass(frozen=True, eq=False)
class Taylor:
    """A polynomial in z, where variable v is `centre[v]` + `radius[v]` × z[v].

    Monomial 0 is the constant and monomial 1 + v is z[v]. Any other is monomial `parent` times z[`variable`].
    Where no |z| exceeds 1, the objective is within `slack` of the polynomial, and its slope in z[v] within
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
        """How far the objective, and its slope in each z, can be from those of its monomials of order 1 or 2."""
        sizes = np.abs(self.coefficient)
        sizes[self.parent <= (order - 1) * len(self.centre)] = 0
        kernel = _by_variable.py_func if sizes.dtype == object else _by_variable
        return sizes.sum() + self.slack, kernel(
            sizes.copy(), self.parent, self.variable, len(self.centre)
        ) + self.slacks

    def per_unit(self, slopes: np.ndarray) -> np.ndarray:
        """Slopes in z as slopes in the variables."""
        units = np.maximum(self.radius, 1)
        return slopes / (np.array([Fraction(int(u)) for u in units]) if slopes.dtype == object else units)


class Expander:
    """Expands one objective again and again, and counts the `work`."""

    def __init__(self, objective: Blockwise, terms: Terms, deadline: Deadline) -> None:
        self.objective, self.terms, self.deadline = objective, terms, deadline
        self.longest = int(np.diff(terms.factors.start).max(initial=1))
        self.work, self._room = 0, min(max(8 * len(terms.weight), 1024), MAX_MONOMIALS)

    def floats(self, region: Region, least: float) -> Taylor:
        """Leaves out of each term the families of monomials, beyond the linear, whose total is below `least`."""
        return self._floats(*_box(region), least)

    def at(self, variables: np.ndarray) -> Taylor:
        """The value and the gradient at a point."""
        return self._floats(variables, np.ones_like(variables), np.arange(len(variables)), math.inf)

    def _floats(self, centre: np.ndarray, radius: np.ndarray, leader: np.ndarray, least: float) -> Taylor:
        lanes, terms, variables = gauss_lanes(self.longest - 1), self.terms, len(centre)
        table = _table(lanes.s, lanes.t)
        shares = _shares(terms.sets, centre, radius, leader, float(self.objective.total), np.zeros(1))
        while True:
            room = 0 if least == math.inf else self._room
            found = self._collect(
                _expand, terms, (table, lanes.weight, *shares, least, TINY), variables, room
            )
            if len(found[0]) <= variables + room or not 0 < room < MAX_MONOMIALS:
                break
            self._room = min(4 * room, MAX_MONOMIALS)
        coefficient, size, parent, variable, reach, work = found
        self.work += work + _OVERHEAD
        # Each figure is a sum of products without cancellation, but for the last sum that gives a coefficient.
        # The margin also covers the sums over coefficients that are made later.
        operations = len(terms.weight) * (self.longest + len(lanes.t)) + work + variables + 8 * MAX_FACTORS
        margin = 8 * operations * ROUNDOFF
        rounding = reach[-1] * margin
        slack = reach[-1] - size.sum() + rounding
        slacks = reach[:-1] * (1 + margin) - _by_variable(size, parent, variable, variables)
        return Taylor(centre, radius, coefficient, parent, variable, slack, slacks, rounding)

    def exact_cost(self, region: Region) -> float:
        """A measure of the time that `exact` takes: it is about a second at 50,000."""
        monomials = self._monomials(region)
        return float((monomials[monomials > 1] + self.longest).sum() * self.longest)

    def exact(self, region: Region) -> Taylor | None:
        """None if the monomials outgrow the room that the float expansions have needed.

        Only the terms that move are expanded. The others' sum comes from the objective's value at a point.
        """
        (centre, radius, leader), (t, rule) = _box(region), _exact_rule(self.longest - 1)
        terms = self.terms.exactly(np.flatnonzero(self._monomials(region) > 1))
        zeros, total = np.zeros(len(centre), dtype=object), Fraction(self.objective.total)

        def expand(centre: np.ndarray, radius: np.ndarray) -> tuple[Any, ...]:
            shares = _shares.py_func(terms.sets, centre.astype(object), radius, leader, total, zeros)
            arguments = _table(1 - t, t), rule, *shares, 0, 0
            return self._collect(_expand.py_func, terms, arguments, len(centre), self._room)

        coefficient, size, parent, variable, reach, work = expand(centre, radius.astype(object))
        point = region.best(np.zeros(len(centre)))
        coefficient[0] += self.objective.value(point) - expand(region.variables(point), zeros)[0][0]
        self.work += 100 * (len(terms.kind) + work) * self.longest + 10 * _OVERHEAD
        taylor = Taylor(centre, radius, coefficient, parent, variable, 0, zeros, 0)
        return taylor if size.sum() == reach[-1] else None

    def _monomials(self, region: Region) -> np.ndarray:
        """About how many monomials each term has."""
        factors, moves = self.terms.factors, _shares(self.terms.sets, *_box(region), 1.0, np.zeros(1))[1]
        logs = np.append(0, np.log1p(np.diff(moves))[factors.items].cumsum())
        return np.exp(np.diff(logs[factors.start])).round()

    def _collect(
        self, kernel: Any, terms: Terms, arguments: tuple[Any, ...], variables: int, room: int
    ) -> tuple[Any, ...]:
        """The coefficients, their sizes, parents and variables, the reach, and the work."""
        made, work, weights = 1 + variables, 0, self.objective.sign * terms.weight
        sums, links = np.zeros((made + room, 2), weights.dtype), np.zeros((made + room, 2), np.int32)
        links[1:made, 1] = np.arange(variables)
        reach, places = np.zeros(made, weights.dtype), np.zeros(2 << room.bit_length(), np.int32)
        chunk = _CHUNK // 256 if weights.dtype == object else _CHUNK
        self.deadline.check()
        for first in range(0, len(weights), chunk):
            own = terms.factors.start[first : first + chunk + 1], terms.factors.items, terms.kind
            made, more = kernel(
                *own, weights[first : first + chunk], *arguments, sums, links, places, made, reach
            )
            work += more
            self.deadline.check()
        return *sums[:made].T.copy(), *links[:made].T.copy(), reach, work


def _box(region: Region) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Whole centres and radii. A leader stands for the variables that follow it."""
    return (region.low + region.high) // 2, (region.width + 1) // 2, region.leader


def _table(s: np.ndarray, t: np.ndarray) -> np.ndarray:
    """For each kind and lane: a, b and a − b."""
    ends = np.concatenate([KINDS, KINDS[:, :1] - KINDS[:, 1:]], axis=1).astype(t.dtype)
    return ends[..., :1] * s + ends[..., 1:] * t


@cache
def _exact_rule(degree: int) -> tuple[np.ndarray, np.ndarray]:
    """Evenly spaced nodes in [0, 1], and the weights that integrate this degree."""
    t = [flint.fmpq(k, max(degree, 1)) for k in range(degree + 1)]
    powers = flint.fmpq_mat([[node**k for node in t] for k in range(degree + 1)])
    weights = powers.solve(flint.fmpq_mat([[flint.fmpq(1, k + 1)] for k in range(degree + 1)])).entries()
    nodes, rule = (np.array([Fraction(int(x.p), int(x.q)) for x in xs]) for xs in (t, weights))
    return nodes, rule


@njit(cache=True)
def _shares(
    sets: Lists, centre: np.ndarray, radius: np.ndarray, leader: np.ndarray, total: float, like: np.ndarray
) -> tuple[np.ndarray, ...]:
    """Each set's share at the centre, that of the rest, and how far they move; then each set's z and their steps."""
    count = len(sets.start) - 1
    share, start = np.zeros((count, 3), dtype=like.dtype), np.zeros(count + 1, dtype=np.int64)
    free, step = np.empty(len(sets.items), dtype=np.int32), np.zeros(len(sets.items), dtype=like.dtype)
    at = 0
    for k in range(count):
        mass, sign = 0, -1
        for item in range(sets.start[k], sets.start[k + 1]):
            v = leader[sets.items[item]]
            mass += sign * centre[v]
            if at > start[k] and free[at - 1] == v:
                at -= 1
            elif radius[v]:
                free[at], step[at] = v, sign * radius[v] / total
                at += 1
            sign = -sign
        start[k + 1] = at
        share[k, 0], share[k, 1] = mass / total, (total - mass) / total
        for item in range(start[k], at):
            share[k, 2] += abs(step[item])
    return share, start, free, step


@njit(cache=True)
def _expand(
    start: np.ndarray,
    factors: np.ndarray,
    kinds: np.ndarray,
    weights: np.ndarray,
    table: np.ndarray,
    rule: np.ndarray,
    share: np.ndarray,
    moves: np.ndarray,
    free: np.ndarray,
    step: np.ndarray,
    least: float,
    floor: float,
    sums: np.ndarray,
    links: np.ndarray,
    places: np.ndarray,
    made: int,
    reach: np.ndarray,
) -> tuple[int, int]:
    """Add each term's monomials to `sums`, with their sizes beside them. `places` is their hash table.

    `reach` totals the sizes of all monomials, kept or not: those with each variable, and last all of them.
    """
    lanes, work, longest, widest = len(rule), 0, 0, 0
    for term in range(len(weights)):
        steps = 0
        for at in range(start[term], start[term + 1]):
            steps += moves[factors[at] + 1] - moves[factors[at]]
        longest, widest = max(longest, start[term + 1] - start[term]), max(widest, steps)
    room = min(_TERM_ROOM, 1 << min(widest, 30))
    value, own = (
        np.empty((room + widest + 1, lanes), dtype=rule.dtype),
        np.empty(room + widest + 1, dtype=np.int64),
    )
    middle, after = (
        np.empty((longest, lanes), dtype=rule.dtype),
        np.ones((longest + 1, lanes), dtype=rule.dtype),
    )
    before = np.empty(lanes, dtype=rule.dtype)
    for term in range(len(weights)):
        first, length, vanishes = start[term], start[term + 1] - start[term], False
        for lane in range(lanes):
            after[length, lane] = rule[lane]
            before[lane] = abs(weights[term])
            value[0, lane] = weights[term]
        for f in range(length - 1, -1, -1):
            k, kind, nonzero = factors[first + f], kinds[first + f], False
            for lane in range(lanes):
                middle[f, lane] = share[k, 0] * table[kind, 0, lane] + share[k, 1] * table[kind, 1, lane]
                most = abs(middle[f, lane]) + share[k, 2] * abs(table[kind, 2, lane])
                after[f, lane] = after[f + 1, lane] * most
                nonzero |= most != 0
            vanishes |= not nonzero
        if vanishes:
            continue
        own[0], count = 0, 1
        for f in range(length):
            k, kind, known = factors[first + f], kinds[first + f], count
            if moves[k] < moves[k + 1]:
                others = 0 * floor
                for lane in range(lanes):
                    others += before[lane] * abs(table[kind, 2, lane]) * after[f + 1, lane]
                    before[lane] *= abs(middle[f, lane]) + share[k, 2] * abs(table[kind, 2, lane])
                for move in range(moves[k], moves[k + 1]):
                    reach[free[move]] += others * abs(step[move]) + floor
                for m in range(known):
                    family = 0 * floor
                    for lane in range(lanes):
                        family += abs(value[m, lane] * table[kind, 2, lane] * after[f + 1, lane])
                    for move in range(moves[k], moves[k + 1]):
                        place = 1 + free[move]
                        if m:
                            if family * abs(step[move]) < least or count >= room:
                                continue
                            slot = (own[m] * 2654435761 + np.int64(free[move]) * 1597334677) >> 9 & len(
                                places
                            ) - 1
                            place = places[slot]
                            while place and (links[place, 0] != own[m] or links[place, 1] != free[move]):
                                slot = (slot + 1) & len(places) - 1
                                place = places[slot]
                            if not place:
                                if made == len(sums):
                                    continue
                                place, places[slot], links[made, 0], links[made, 1] = (
                                    made,
                                    made,
                                    own[m],
                                    free[move],
                                )
                                made += 1
                        own[count] = place
                        for lane in range(lanes):
                            value[count, lane] = value[m, lane] * table[kind, 2, lane] * step[move]
                        count += 1
            else:
                for lane in range(lanes):
                    before[lane] *= abs(middle[f, lane])
            for m in range(known):
                for lane in range(lanes):
                    value[m, lane] *= middle[f, lane]
        for m in range(count):
            coefficient = 0 * floor
            for lane in range(lanes):
                coefficient += rule[lane] * value[m, lane]
            sums[own[m], 0] += coefficient
            sums[own[m], 1] += abs(coefficient)
        for lane in range(lanes):
            reach[-1] += rule[lane] * before[lane] + floor
        work += count
    return made, work


@njit(cache=True)
def _by_variable(sizes: np.ndarray, parent: np.ndarray, variable: np.ndarray, variables: int) -> np.ndarray:
    """The total size of the monomials that hold each variable. `sizes` is used up."""
    totals = np.zeros(variables, dtype=sizes.dtype)
    for m in range(len(sizes) - 1, 0, -1):
        totals[variable[m]] += sizes[m]
        sizes[parent[m]] += sizes[m]
    return totals
