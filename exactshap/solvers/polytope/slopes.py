"""Linear functions that lie above and below each slope of a Taylor polynomial.

Each z lies in [−1, 1]. The slope in one variable is a constant, plus terms h·z[a] from the monomials of
order 2, plus terms c·z[a]·z[b] from those of order 3, plus a remainder. Adding |c| for each product gives a
function above the slope, but a loose one where the product is least at the corner where the linear terms are
greatest. That is so, for example, if z[a] and z[b] have positive weights h and c is negative. Then

    c·z[a]·z[b] ≤ |c| − δ·z[a] − δ·z[b]    for any δ from 0 to |c|,

so δ can come off both weights at no cost in the constant. A product that is greatest at that corner
tightens the function below the slope in the same way.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from exactshap._support.kernels import compiled
from exactshap.gates.arithmetic import ROUNDOFF
from exactshap.objective.polytope.collection import place_of
from exactshap.objective.polytope.taylor import Taylor

ABOVE, BELOW, QUADRATIC = range(3)


class Slopes(NamedTuple):
    """Three linear functions for the slope in each variable v.

    Function k is `linear[v]` plus, for each entry e in v's run of `start`, `weight[k, e]` times the distance
    of variable `other[e]` from its `centre`. The slope is at most `ABOVE` plus `error[v]`, and at least
    `BELOW` minus that. `QUADRATIC` is the slope of the polynomial cut at order 2, and is within
    `apart[k, v]` of each of the other two.
    """

    linear: np.ndarray
    error: np.ndarray
    centre: np.ndarray
    start: np.ndarray
    other: np.ndarray
    weight: np.ndarray
    apart: np.ndarray


def slopes_of(taylor: Taylor, total: int) -> tuple[Slopes, float]:
    """The slopes, and how far the objective can be from the polynomial cut at order 2.

    Each feature has a mass of `total`.
    """
    linear, (rest, error) = taylor.per_unit(taylor.linear), taylor.spread(order=2)
    monomials = taylor.coefficient, taylor.parent, taylor.variable
    *rows, size = _rows(*monomials, taylor.radius, _reductions(*monomials, len(linear)))
    # Exchanges add up slopes. The margins of the slopes in a sum cover its rounding.
    margin = 64 * (len(linear) + 4) * ROUNDOFF * (np.abs(linear) + total * size)
    return Slopes(linear, taylor.per_unit(error) + margin, taylor.centre, *rows), rest + margin.sum() * total


@compiled
def quadratic_at(slopes: Slopes, variables: np.ndarray) -> np.ndarray:
    """The `QUADRATIC` slopes at a point."""
    here = np.empty(len(variables))
    for v in range(len(here)):
        own = slopes.linear[v]
        for e in range(slopes.start[v], slopes.start[v + 1]):
            other = slopes.other[e]
            own += slopes.weight[QUADRATIC, e] * (variables[other] - slopes.centre[other])
        here[v] = own
    return here


@compiled
def _reductions(coefficient: np.ndarray, parent: np.ndarray, variable: np.ndarray, count: int) -> np.ndarray:
    """For each monomial of order 2, the total δ in each of its variables' slopes, above and below."""
    taken, mask = np.zeros((len(parent), 2, 2)), 1
    while mask < len(parent):
        mask = 2 * mask + 1
    places = np.zeros(2 * mask + 2, np.int32)
    for m in range(count + 1, len(parent)):
        if parent[m] <= count:
            places[place_of(places, parent, variable, np.int64(parent[m]), variable[m])] = m
    for m in range(count + 1, len(parent)):
        ab = parent[m]
        if ab > count and parent[ab] <= count:  # the monomial is z[a]·z[b]·z[c]
            ac = places[place_of(places, parent, variable, np.int64(parent[ab]), variable[m])]
            bc = places[place_of(places, parent, variable, 1 + variable[ab], variable[m])]
            for p, i, q, j in ((ab, 0, ac, 0), (ab, 1, bc, 0), (ac, 1, bc, 1)):
                if p and q:
                    k = np.int64((coefficient[m] > 0) ^ (coefficient[p] < 0) ^ (coefficient[q] < 0))
                    room = min(abs(coefficient[p]) - taken[p, i, k], abs(coefficient[q]) - taken[q, j, k])
                    delta = max(min(abs(coefficient[m]), room), 0.0)
                    taken[p, i, k] += delta
                    taken[q, j, k] += delta
    return taken


@compiled
def _rows(
    coefficient: np.ndarray, parent: np.ndarray, variable: np.ndarray, radius: np.ndarray, taken: np.ndarray
) -> tuple[np.ndarray, ...]:
    """The last four fields of `Slopes`, and the total size of each run's weights."""
    count = len(radius)
    start, size, apart = np.zeros(count + 2, np.int64), np.zeros(count), np.zeros((2, count))
    for m in range(count + 1, len(parent)):
        if parent[m] <= count:
            start[parent[m] + 1] += 1
            start[variable[m] + 2] += 1
    for v in range(count):
        start[v + 2] += start[v + 1]
    other, weight = np.empty(start[-1], np.uint32), np.empty((3, start[-1]))
    for m in range(count + 1, len(parent)):
        if parent[m] <= count:
            a, b = np.int64(parent[m] - 1), np.int64(variable[m])
            unit = 1 / (float(radius[a]) * radius[b])
            for i in range(2):
                e, start[a + 1] = start[a + 1], start[a + 1] + 1
                other[e], weight[QUADRATIC, e] = b, coefficient[m] * unit
                size[a] += abs(coefficient[m]) * unit
                for k in (ABOVE, BELOW):
                    weight[k, e] = (coefficient[m] - np.copysign(taken[m, i, k], coefficient[m])) * unit
                    apart[k, a] += taken[m, i, k] * unit * radius[b]
                a, b = b, a
    return start[:-1], other, weight, apart, size
