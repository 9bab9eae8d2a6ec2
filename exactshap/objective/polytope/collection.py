"""The kernels that multiply terms out about a centre, and collect equal monomials.

Each factor of a term is its value at the centre plus a linear function of z. The kernels run compiled on
floats, and interpreted on Fractions, so their helpers are written to be called either way.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable

from exactshap._support.kernels import compiled, inlined
from exactshap.gates.products import Lists
from exactshap.objective.polytope.terms import MAX_FACTORS

_TERM_ROOM = 4096  # the most monomials of one term, beside the linear ones
_CENTRE, _REST, _RADIUS = range(3)  # the columns of `SetShares.share`
_SLOPE = 2  # the row of `Setting.kinds` after a and b

_helper: Any = register_jitable(**inlined.keywords)


class SetShares(NamedTuple):
    """Set k's share of the mass moves by `step[m]` × z[`variable[m]`], for m in its run of `start`."""

    share: np.ndarray
    """For each set: its share at the centre, one minus that, and how far it can move."""
    start: np.ndarray
    variable: np.ndarray
    step: np.ndarray


class Setting(NamedTuple):
    """What all terms of one expansion share."""

    shares: SetShares
    kinds: np.ndarray
    """For each kind of factor p·a + (1 − p)·b: a, b and a − b at each node of the quadrature rule."""
    weights: np.ndarray
    """The weights of those nodes."""
    least: Any
    """A term's nonlinear monomial is left out if it and its multiples total less than this."""
    floor: Any
    """What is added to each bound to cover underflow."""


class Monomials(NamedTuple):
    """The monomials so far. Number 0 is the constant, and 1 + v is z[v]. There are `size[0]` in all."""

    sums: np.ndarray
    """Each one's coefficient, and the total size of what was added to it."""
    links: np.ndarray
    """Each one as an earlier monomial and one more variable."""
    places: np.ndarray
    """A hash table from links to monomials, in which 0 is an empty place."""
    size: np.ndarray
    reach: np.ndarray
    """The total size of all monomials, kept or not: of those with each variable, and last of them all."""

    @classmethod
    def empty(cls, variables: int, room: int, dtype: np.dtype) -> Monomials:
        """With `room` for nonlinear monomials."""
        count = 1 + variables
        sums, links = np.zeros((count + room, 2), dtype), np.zeros((count + room, 2), np.int32)
        links[1:count, 1] = np.arange(variables)
        places = np.zeros(2 << room.bit_length(), np.int32)
        return cls(sums, links, places, np.array([count]), np.zeros(count, dtype))

    def columns(self) -> tuple[np.ndarray, ...]:
        """The coefficients, their sizes, the parents and the variables."""
        return *self.sums[: self.size[0]].T.copy(), *self.links[: self.size[0]].T.copy()


class _Partial(NamedTuple):
    """One term while it is multiplied out. All but `monomial` have a column for each node."""

    monomial: np.ndarray
    value: np.ndarray  # of each monomial so far
    centre: np.ndarray  # each factor's value at the centre
    before: np.ndarray  # a bound on the size of the product so far
    after: np.ndarray  # for each factor, the same for the product from it on, times the node's weight


@compiled
def set_shares(
    sets: Lists, centre: np.ndarray, radius: np.ndarray, leader: np.ndarray, total: Any
) -> SetShares:
    """The sets' shares in the box with this centre and radius, in the type of the radius."""
    count = len(sets.start) - 1
    share, start = np.zeros((count, 3), dtype=radius.dtype), np.zeros(count + 1, dtype=np.int64)
    free, step = np.empty(len(sets.items), dtype=np.int32), np.zeros(len(sets.items), dtype=radius.dtype)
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
        share[k, _CENTRE], share[k, _REST] = mass / total, (total - mass) / total
        for item in range(start[k], at):
            share[k, _RADIUS] += abs(step[item])
    return SetShares(share, start, free, step)


@compiled
def expand_terms(
    factors: Lists, kinds: np.ndarray, weights: np.ndarray, setting: Setting, out: Monomials
) -> int:
    """Add the monomials of some terms to `out`, and give how many there were. See `ProductTerms`."""
    (start, sets), moves, nodes, dtype = factors, setting.shares.start, len(setting.weights), weights.dtype
    work = longest = widest = 0
    for k in range(len(weights)):
        linear = 0
        for at in range(start[k], start[k + 1]):
            linear += moves[sets[at] + 1] - moves[sets[at]]
        longest, widest = max(longest, start[k + 1] - start[k]), max(widest, linear)
    room = min(_TERM_ROOM, 1 << min(widest, 30)) + widest + 1
    value, centre = np.empty((room, nodes), dtype), np.empty((longest, nodes), dtype)
    before, after = np.empty(nodes, dtype), np.empty((longest + 1, nodes), dtype)
    term = _Partial(np.zeros(room, np.int64), value, centre, before, after)
    for k in range(len(weights)):
        first, end, count = start[k], start[k + 1], 1
        if _begin(term, weights[k], sets[first:end], kinds[first:end], setting):
            for f in range(end - first):
                count = _multiply(term, count, f, sets[first + f], kinds[first + f], setting, out)
            _integrate(term, count, setting, out)
            work += count
    return work


@_helper
def _begin(term: _Partial, weight: Any, sets: np.ndarray, kinds: np.ndarray, setting: Setting) -> bool:
    """Start a term from its weight, and bound its factors. False if one of them is zero throughout."""
    share, table = setting.shares.share, setting.kinds
    for node in range(len(term.before)):
        term.value[0, node], term.before[node] = weight, abs(weight)
        term.after[len(sets), node] = setting.weights[node]
    for f in range(len(sets) - 1, -1, -1):
        k, kind, nonzero = sets[f], kinds[f], False
        for node in range(len(term.before)):
            centre = share[k, _CENTRE] * table[kind, 0, node] + share[k, _REST] * table[kind, 1, node]
            most = abs(centre) + share[k, _RADIUS] * abs(table[kind, _SLOPE, node])
            term.centre[f, node], term.after[f, node] = centre, term.after[f + 1, node] * most
            nonzero |= most != 0
        if not nonzero:
            return False
    return True


@_helper
def _multiply(term: _Partial, known: int, f: int, k: int, kind: int, setting: Setting, out: Monomials) -> int:
    """Multiply a term's `known` monomials by its factor f, which is on set k. Gives their new number."""
    (share, moves, variable, step), slope, after = (
        setting.shares,
        setting.kinds[kind, _SLOPE],
        term.after[f + 1],
    )
    count, others = known, 0 * setting.floor
    for node in range(len(slope)):
        others += term.before[node] * abs(slope[node]) * after[node]
        term.before[node] *= abs(term.centre[f, node]) + share[k, _RADIUS] * abs(slope[node])
    for move in range(moves[k], moves[k + 1]):
        out.reach[variable[move]] += others * abs(step[move]) + setting.floor
    for m in range(known if moves[k] < moves[k + 1] else 0):
        multiples = 0 * setting.floor
        for node in range(len(slope)):
            multiples += abs(term.value[m, node] * slope[node] * after[node])
        for move in range(moves[k], moves[k + 1]):
            if m and (multiples * abs(step[move]) < setting.least or count >= _TERM_ROOM):
                continue
            monomial = _find(out, term.monomial[m], variable[move]) if m else 1 + variable[move]
            if monomial:
                term.monomial[count] = monomial
                for node in range(len(slope)):
                    term.value[count, node] = term.value[m, node] * slope[node] * step[move]
                count += 1
    for m in range(known):
        for node in range(len(slope)):
            term.value[m, node] *= term.centre[f, node]
    return count


@_helper
def _find(out: Monomials, parent: int, variable: int) -> int:
    """The number of monomial `parent` times z[`variable`], which is added if new. 0 if the table is full."""
    at = place_of(out.places, out.links[:, 0], out.links[:, 1], parent, variable)
    if out.places[at]:
        return out.places[at]
    new = out.size[0]
    if new == len(out.sums):
        return 0
    out.places[at], out.links[new, 0], out.links[new, 1], out.size[0] = new, parent, variable, new + 1
    return new


@_helper
def place_of(
    places: np.ndarray, parents: np.ndarray, variables: np.ndarray, parent: int, variable: int
) -> Any:
    """Where a hash table has the monomial with this parent and variable, or else the empty place for it."""
    mask = len(places) - 1
    at = (parent * 2654435761 + np.int64(variable) * 1597334677) >> 9 & mask
    while places[at] and (parents[places[at]] != parent or variables[places[at]] != variable):
        at = (at + 1) & mask
    return at


@_helper
def _integrate(term: _Partial, count: int, setting: Setting, out: Monomials) -> None:
    """Add the integrals of a finished term's monomials, and of the bound on them all."""
    for m in range(count):
        coefficient = 0 * setting.floor
        for node in range(len(setting.weights)):
            coefficient += setting.weights[node] * term.value[m, node]
        out.sums[term.monomial[m], 0] += coefficient
        out.sums[term.monomial[m], 1] += abs(coefficient)
    for node in range(len(setting.weights)):
        out.reach[-1] += setting.weights[node] * term.before[node] + setting.floor


@compiled
def sizes_by_variable(
    coefficient: np.ndarray, parent: np.ndarray, variable: np.ndarray, variables: int, order: int
) -> np.ndarray:
    """The total size of the monomials above order 0, 1 or 2: of those with each variable, and of all."""
    sizes, totals = np.zeros(len(parent), coefficient.dtype), np.zeros(variables + 1, coefficient.dtype)
    for m in range(len(sizes) - 1, 0, -1):
        size = sizes[m] + abs(coefficient[m]) * (parent[m] > (order - 1) * variables)
        totals[variable[m]] += size
        sizes[parent[m]] += size
    totals[-1] = sizes[0]
    return totals


@compiled
def plan_images(
    coefficient: np.ndarray,
    parent: np.ndarray,
    variable: np.ndarray,
    shift: np.ndarray,
    scale: np.ndarray,
    least: float,
) -> tuple[np.ndarray, np.ndarray]:
    """Where each monomial's image under `substitute` starts in a list of all, and the size of what is lost.

    A nonlinear monomial is left out if it and its multiples total at most `least`. The sizes of those left
    out are totalled as in `sizes_by_variable`.
    """
    multiples, lost, start = (
        np.zeros(len(parent)),
        np.zeros(len(shift) + 1),
        np.zeros(len(parent) + 1, np.int64),
    )
    for m in range(len(parent) - 1, len(shift), -1):
        multiples[m] += abs(coefficient[m])
        multiples[parent[m]] += multiples[m]
    start[1] = 1
    for m in range(1, len(parent)):
        ways = (shift[variable[m]] != 0) + np.int64(scale[variable[m]] != 0)
        if m > len(shift) and multiples[m] <= least:
            lost[-1], ways, at = lost[-1] + abs(coefficient[m]), 0, m
            while at:
                lost[variable[at]] += abs(coefficient[m])
                at = parent[at]
        start[m + 1] = start[m] + ways * (start[parent[m] + 1] - start[parent[m]])
    return start, lost


@compiled
def substitute(
    coefficient: np.ndarray,
    parent: np.ndarray,
    variable: np.ndarray,
    shift: np.ndarray,
    scale: np.ndarray,
    leader: np.ndarray,
    start: np.ndarray,
    out: Monomials,
) -> None:
    """Add a polynomial to `out`, with each z[v] replaced by shift[v] + scale[v] × z[leader[v]].

    A monomial's image is a sum of new monomials times factors, and follows from its parent's.
    """
    image, factor = np.zeros(start[-1], np.int32), np.ones(start[-1])
    for m in range(len(parent)):
        v, at = variable[m], start[m]
        if m and at < start[m + 1]:
            for e in range(start[parent[m]], start[parent[m] + 1]):
                if shift[v]:
                    image[at], factor[at], at = image[e], factor[e] * shift[v], at + 1
                if scale[v]:
                    image[at] = _find(out, np.int64(image[e]), leader[v]) if image[e] else 1 + leader[v]
                    factor[at], at = factor[e] * scale[v], at + 1
        for e in range(start[m], start[m + 1]):
            out.sums[image[e], 0] += coefficient[m] * factor[e]
            out.sums[image[e], 1] += abs(coefficient[m] * factor[e])


@compiled
def tangent(
    factors: Lists,
    kinds: np.ndarray,
    weights: np.ndarray,
    sets: Lists,
    point: np.ndarray,
    total: float,
    table: np.ndarray,
    rule: np.ndarray,
) -> tuple[float, float, np.ndarray]:
    """The terms' sum at a point, the sum of their sizes, and the gradient. `table` is `Setting.kinds`."""
    gradient, value, size = np.zeros(len(point)), 0.0, 0.0
    before, own, inside, rest, slope = np.empty((5, MAX_FACTORS + 1))
    for k in range(len(weights)):
        first, count = factors.start[k], factors.start[k + 1] - factors.start[k]
        for f in range(count):
            mass, which = 0, factors.items[first + f]
            for item in range(sets.start[which], sets.start[which + 1], 2):
                mass += point[sets.items[item + 1]] - point[sets.items[item]]
            inside[f], rest[f], slope[f] = mass / total, (total - mass) / total, 0.0
        for node in range(len(rule)):
            product = weights[k] * rule[node]
            for f in range(count):
                kind = kinds[first + f]
                own[f] = inside[f] * table[kind, 0, node] + rest[f] * table[kind, 1, node]
                before[f], product = product, product * own[f]
            value, size, after = value + product, size + abs(product), 1 / total
            for f in range(count - 1, -1, -1):
                slope[f] += before[f] * after * table[kinds[first + f], _SLOPE, node]
                after *= own[f]
        for f in range(count):
            which = factors.items[first + f]
            for item in range(sets.start[which], sets.start[which + 1], 2):
                gradient[sets.items[item]] -= slope[f]
                gradient[sets.items[item + 1]] += slope[f]
    return value, size, gradient
