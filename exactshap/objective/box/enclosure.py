"""Proved bounds on an integral and on its gradient, by interval arithmetic on the gates. Nothing is expanded.

Every operation rounds outwards in proportion to its result, so zeros stay zero and signs are kept. A gate
that depends on a variable is bounded at each end of that variable in turn. That keeps the bounds on a
decision between those on its children.

A product of many factors is often negligible unless t is near 1. So the quadrature's nodes are taken from
that end, and once they stop mattering the rest are bounded in a few runs, with t as an interval in each.
"""

from __future__ import annotations

import math
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from exactshap._support.deadline import Deadline
from exactshap._support.kernels import compiled, inlined, kernel
from exactshap._support.rationals import Rationals
from exactshap.gates.arithmetic import ROUNDOFF, TINY
from exactshap.gates.index import Index
from exactshap.gates.layout import Gates
from exactshap.gates.quadrature import Quadrature, block_width, gauss_rule
from exactshap.objective.box.derivative import Derivatives
from exactshap.objective.box.integral import Integral

_WIDEN = 8 * ROUNDOFF
_HUGE = 2.0**300  # no product of three smaller numbers overflows
_LONG, _WIDTH = 64, 16  # nodes above which a rule is long, and the most in one pass of such a rule
_FADING = 1e-6  # the relative change from one pass, below which the other nodes are tried as runs
_NEGLIGIBLE = 1e-10  # the relative change from those runs, below which they are kept
_HULL, _ADJOINT = 2, 3  # The first two planes hold a slot's intervals at the two ends of its variable.


class Enclosure(NamedTuple):
    """Bounds that hold throughout a box. They are infinite where floats overflow."""

    low: float
    high: float
    slopes: np.ndarray
    """The least and greatest partial derivative in each variable."""
    drops: np.ndarray
    """How far `high` is known to fall when a variable is fixed at 0, and at 1."""


class _Intervals(NamedTuple):
    """The inputs of some gates, as intervals."""

    corners: np.ndarray
    z: np.ndarray
    """Each input's coordinate, or -1 if it ranges over [0, 1]."""
    group: np.ndarray
    """The slope that each input counts towards, or -1."""
    steps: np.ndarray
    """`steps[k, case, t]` is how far input k moves. A gate's inputs are all in one case, whichever it is."""


class _Runs(NamedTuple):
    """Runs of neighbouring nodes. `t` and `s` = 1 − t have a row for the runs' least t, then the greatest."""

    t: np.ndarray
    s: np.ndarray
    weight: np.ndarray


Passes = list[tuple[_Runs, _Runs | None]]


def enclose(
    integral: Integral,
    deadline: Deadline,
    point: np.ndarray | None = None,
    *,
    slopes: bool | np.ndarray = True,
    passes: Passes | None = None,
) -> Enclosure:
    """Bounds over the whole box, or at a point of floats, whose coordinates of -1 still range over [0, 1].

    `slopes` may be a mask of the variables whose slopes and drops are wanted. With `passes`, the bounds are
    on that rule's weighted sum in place of the integral.
    """
    corners = _corner_intervals(integral.grid.numbers, integral.corners)
    z = np.where(integral.variable < 0, 0.0, -1.0 if point is None else point[integral.variable])
    group, groups = integral.variable, 0 if slopes is False else integral.variables
    if isinstance(slopes, np.ndarray):
        group = np.where(slopes[group], group, -1)
    inputs = _Intervals(corners, z, group, _steps(corners, integral.corners).reshape(-1, 1, 2, 2))
    passes = passes or _gauss_passes(integral.index, integral.degree, block_width(8 * integral.gates.slots))
    totals = _sweep(integral.gates, inputs, groups, passes, integral.sign, deadline)
    return Enclosure(totals[-1, 0], totals[-1, 1], totals[:-1, :2], totals[:-1, 2:])


def enclose_values(derivatives: Derivatives, deadline: Deadline) -> np.ndarray:
    """A low and a high bound on every player's value, from one pass."""
    game, count = derivatives.game, derivatives.game.gates.inputs
    corners = _corner_intervals(derivatives.grid.numbers, derivatives.corners[: 2 * count])
    steps = np.ascontiguousarray(corners[count:].swapaxes(1, 2))
    inputs = _Intervals(corners[:count], np.where(game.variable >= 0, -1.0, 0.0), game.player, steps)
    passes = _gauss_passes(game.index, max(game.degree - 1, 0), block_width(8 * game.gates.slots))
    return _sweep(game.gates, inputs, game.players, passes, 1, deadline)[:-1, :2]


def _corner_intervals(numbers: Rationals, corners: np.ndarray) -> np.ndarray:
    return _surround(numbers.floats, numbers.signs, corners.reshape(-1)).reshape(-1, 2, 2, 2)


@lru_cache(maxsize=64)
def _gauss_passes(index: Index, degree: int, widest: int) -> Passes:
    return in_passes(gauss_rule(index, degree), widest)


def in_passes(rule: Quadrature, widest: int = _WIDTH) -> Passes:
    """A rule in blocks, from t = 1 down. Each comes with all later nodes as runs, if they are many."""
    t, s, weight = np.array(rule[:3])[:, np.argsort(rule.s)]
    width = min(widest, _WIDTH) if len(t) > _LONG else widest

    def runs(cuts: np.ndarray) -> _Runs:
        ends = np.array([cuts[1:] - 1, cuts[:-1]])
        return _Runs(t[ends], s[ends], np.array([math.fsum(weight[a:b]) for a, b in pairwise(cuts)]))

    def rest(first: int) -> _Runs | None:
        if len(t) - first <= 2 * width:
            return None
        return runs(np.unique(np.geomspace(first, len(t), width + 1).round().astype(int)))

    cuts = [*range(0, len(t), width), len(t)]
    return [(runs(np.arange(a, b + 1)), rest(b)) for a, b in pairwise(cuts)]


def _sweep(
    gates: Gates,
    inputs: _Intervals,
    groups: int,
    passes: Passes,
    sign: int,
    deadline: Deadline,
) -> np.ndarray:
    """A row of slopes and drops for each group of inputs, and then a row with the bounds."""
    totals, rows = np.zeros((groups + 1, 4)), 4 * (gates.slots + 1)
    memory = np.empty(rows * 2 * len(passes[0][0].weight))

    def plus(runs: _Runs) -> np.ndarray | None:
        deadline.check()
        box = memory[: rows * 2 * len(runs.weight)].reshape(4, -1, 2, len(runs.weight))
        return more if _sweep_nodes(gates, inputs, runs, sign, box, more := totals.copy()) else None

    def is_near(other: np.ndarray, share: float) -> bool:
        """Whether the bounds are about the same, and so are the slopes that the other has no sign for."""
        matters = np.append((other[:-1, 0] < 0) & (other[:-1, 1] > 0), True)
        return bool((abs(other - totals) <= share * abs(totals))[matters, :2].all())

    patience = 0
    for done, (block, rest) in enumerate(passes):
        before, after = totals, plus(block)
        if after is None:
            return np.tile([-np.inf, np.inf, 0.0, 0.0], (groups + 1, 1))
        totals = after
        if rest is not None and done >= patience and is_near(before, _FADING):
            if (whole := plus(rest)) is not None and is_near(whole, _NEGLIGIBLE):
                return whole
            patience = done * 5 // 4 + 1
    return totals


@compiled
def _up(x: float) -> float:
    return x + abs(x) * _WIDEN


@compiled
def _lifted(x: float) -> float:
    """An upper bound that is 0 or at least TINY in size."""
    return (TINY if x > 0 else 0.0) if abs(x) < TINY else x


@compiled
def _mixed(s: float, a: float, t: float, b: float) -> float:
    """An upper bound on s·a + t·b, for weights s and t that are not negative and were rounded."""
    return _lifted(_up(_up(s * a) + _up(t * b)))


@compiled
def _surround(floats: np.ndarray, signs: np.ndarray, index: np.ndarray) -> np.ndarray:
    ends = np.empty((len(index), 2))
    for k in range(len(index)):
        near = floats[index[k]] if abs(floats[index[k]]) >= TINY else signs[index[k]] * TINY / 2
        ends[k, 0], ends[k, 1] = -_lifted(_up(-near)), _lifted(_up(near))
    return ends


@compiled
def _steps(corners: np.ndarray, index: np.ndarray) -> np.ndarray:
    """How much each input grows from z = 0 to z = 1, at both ends of t."""
    steps = np.zeros((len(index), 2, 2))
    for k in range(len(index)):
        for t in range(2):
            if index[k, t, 0] != index[k, t, 1]:
                steps[k, t, 0] = -_lifted(_up(corners[k, t, 0, 1] - corners[k, t, 1, 0]))
                steps[k, t, 1] = _lifted(_up(corners[k, t, 1, 1] - corners[k, t, 0, 0]))
    return steps


@inlined
def _add_product(total: np.ndarray, x: np.ndarray, y: np.ndarray) -> None:
    """Add the product of two rows of intervals to a third. A row holds −low, then high."""
    for node in range(total.shape[1]):
        x0, x1, y0, y1 = -x[0, node], x[1, node], -y[0, node], y[1, node]
        p, q, r, s = x0 * y0, x0 * y1, x1 * y0, x1 * y1
        total[0, node] = _lifted(_up(total[0, node] + _up(-min(min(p, q), min(r, s)))))
        total[1, node] = _lifted(_up(total[1, node] + _up(max(max(p, q), max(r, s)))))


@inlined
def _splits(gates: Gates, g: int, z: np.ndarray) -> bool:
    """Whether a gate is on a variable that is free."""
    first = gates.start[g]
    return first < gates.start[g + 1] and gates.left[first] < gates.inputs and z[gates.left[first]] < 0


@inlined
def _along_t(bounds: np.ndarray, first: float, last: float, runs: _Runs) -> None:
    """An upper bound in each run on what goes from `first` at t = 0 to `last` at t = 1."""
    s, t = runs.s[int(last > first)], runs.t[int(last > first)]
    for node in range(len(bounds)):
        bounds[node] = _mixed(s[node], first, t[node], last)


@inlined
def _clear(row: np.ndarray) -> None:
    for side in range(2):
        for node in range(row.shape[1]):
            row[side, node] = 0.0


@inlined
def _join(hull: np.ndarray, first: np.ndarray, second: np.ndarray) -> None:
    for side in range(2):
        for node in range(hull.shape[1]):
            hull[side, node] = max(first[side, node], second[side, node])


@inlined
def _overflows(row: np.ndarray) -> int:
    count = 0
    for node in range(row.shape[1]):
        count += not (abs(row[0, node]) < _HUGE) & (abs(row[1, node]) < _HUGE)
    return count


@kernel
def _forward(gates: Gates, corners: np.ndarray, z: np.ndarray, runs: _Runs, box: np.ndarray) -> int:
    """Fill in every slot's intervals, and count those that come near to overflow."""
    overflows = 0
    for k in range(gates.inputs):
        for plane in range(0 if z[k] < 0 else _HULL, 2 if z[k] < 0 else _HULL + 1):
            for side in range(2):
                at, flip = float(plane) if z[k] < 0 else z[k], 2.0 * side - 1.0
                first = _mixed(1 - at, flip * corners[k, 0, 0, side], at, flip * corners[k, 0, 1, side])
                last = _mixed(1 - at, flip * corners[k, 1, 0, side], at, flip * corners[k, 1, 1, side])
                _along_t(box[plane, k, side], first, last, runs)
                overflows += not abs(first) + abs(last) < _HUGE
        if z[k] < 0:
            _join(box[_HULL, k], box[0, k], box[1, k])
    for g in range(len(gates.start) - 1):
        slot, splits = gates.inputs + g, _splits(gates, g, z)
        for plane in range(0 if splits else _HULL, 2 if splits else _HULL + 1):
            _clear(box[plane, slot])
            for e in range(gates.start[g], gates.start[g + 1]):
                _add_product(box[plane, slot], box[plane, gates.left[e]], box[_HULL, gates.right[e]])
        if splits:
            _join(box[_HULL, slot], box[0, slot], box[1, slot])
        overflows += _overflows(box[_HULL, slot])
    return overflows


@kernel
def _gather(total: np.ndarray, x: np.ndarray, y: np.ndarray, work: np.ndarray) -> None:
    """Add the product of two rows, summed over the nodes, to a low and a high bound."""
    _clear(work)
    _add_product(work, x, y)
    low, high = total[0], total[1]
    for node in range(work.shape[1]):
        low, high = -_up(work[0, node] - low), _up(work[1, node] + high)
    total[0], total[1] = low, high


@inlined
def _drop(adjoint: np.ndarray, hull: np.ndarray, end: np.ndarray) -> float:
    """What a gate gives up at an end, times the adjoint's least size where that keeps one sign."""
    drop = 0.0
    for side in range(2):
        for node in range(hull.shape[1]):
            given_up = hull[side, node] - end[side, node]
            drop += max(-adjoint[1 - side, node] * given_up * (1 - 1e-6) - TINY, 0.0)
    return drop


@kernel
def _sweep_nodes(
    gates: Gates, inputs: _Intervals, runs: _Runs, sign: int, box: np.ndarray, totals: np.ndarray
) -> bool:
    """Add these nodes' share to the totals. False if floats came near to overflow.

    Each of the four planes of the `box` has a row for each slot, and then one to work in.
    """
    corners, z, group, steps = inputs
    overflows, root = _forward(gates, corners, z, runs, box), box.shape[1] - 2
    hull, adjoint, work = box[_HULL], box[_ADJOINT], box[_ADJOINT, -1]
    for slot in range(gates.inputs, root if len(totals) > 1 else 0):
        _clear(adjoint[slot])
    for node in range(len(runs.weight)):
        weight = sign * max(runs.weight[node], TINY / 2)  # a weight is positive, even if it underflowed
        adjoint[root, 0, node], adjoint[root, 1, node] = _lifted(_up(-weight)), _lifted(_up(weight))
    _gather(totals[-1], adjoint[root], hull[root], work)
    for g in range(len(gates.start) - 2 if len(totals) > 1 else -1, -1, -1):
        slot, own = gates.inputs + g, range(gates.start[g], gates.start[g + 1])
        overflows += _overflows(adjoint[slot])
        for e in own:
            a, b = gates.left[e], gates.right[e]
            if a >= gates.inputs:
                _add_product(adjoint[a], adjoint[slot], hull[b])
            if b >= gates.inputs:
                _add_product(adjoint[b], adjoint[slot], hull[a])
        owner = group[gates.left[own.start]] if len(own) and gates.left[own.start] < gates.inputs else -1
        if owner >= 0:
            for case in range(steps.shape[1]):
                _clear(box[case, -1])
                for e in own:
                    for side in range(2):
                        step, flip = steps[gates.left[e], case], 2 * side - 1
                        _along_t(work[side], flip * step[0, side], flip * step[1, side], runs)
                    _add_product(box[case, -1], work, hull[gates.right[e]])
            _join(hull[-1], box[0, -1], box[steps.shape[1] - 1, -1])
            _gather(totals[owner], adjoint[slot], hull[-1], work)
            for end in range(2 if _splits(gates, g, z) else 0):
                totals[owner, 2 + end] += _drop(adjoint[slot], hull[slot], box[end, slot])
    return overflows == 0
