"""Bounds on every score over a band, from the feature's own splits and without a search.

Let each feature be present with probability t. Given the path to a decision, the band confines the chance of
each branch to an interval. Letting every decision pick its chance alone gives an interval for each node's
mean output. A score is the mean change that setting its feature makes, and a change arises only at a split on
that feature: it is the chance of leaving the entity there, times the difference between the two branches.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from exactshap._support.kernels import compiled, inlined, kernel
from exactshap.circuit import Circuit
from exactshap.circuit.cells import CellSets
from exactshap.circuit.ir import CONSTANT, DECISION, SUM, Nodes
from exactshap.circuit.lowering import intersect
from exactshap.gates.index import Index
from exactshap.gates.quadrature import gauss_rule
from exactshap.objective.polytope.polytopes import Block, Chain
from exactshap.scores.ranges import shape

MAX_STEPS = 1_000_000_000
"""The most visits to nodes. A feature that would need more gets no bound here."""

_MAX_CLIMB = 256  # a decision looks this far up its path for an earlier test of its feature
_NONE, _UNKNOWN = -1, -2  # in place of an edge
_MEAN, _SET, _CHANGE = 0, 2, 4  # a node's intervals: its mean, that with the feature set, and the change
_RELATIVE, _ABSOLUTE = 2.0**-47, 2.0**-1000  # what each step adds for its rounding


class Branches(NamedTuple):
    """For each edge of a decision, the values of its feature that pass it and all the tests above it."""

    outer: np.ndarray
    """For each decision, the nearest edge above it on the same feature."""
    share: np.ndarray
    """The least and greatest probability of those values."""


def branches(circuit: Circuit, tests: CellSets, blocks: Sequence[Block], total: int) -> Branches:
    """`tests` are the circuit's, as sets of bins."""
    limits = [_run_limits(block) for block in blocks]
    offset = np.cumsum([0, *map(len, limits)])
    outer = _outer_edges(circuit.nodes, tests.feature)
    return Branches(outer, _shares(circuit.nodes, tests, outer, offset, np.concatenate(limits), total))


def _run_limits(block: Block) -> np.ndarray:
    """Rows r such that the bins from a up to b hold between r[b, 0] − r[a, 1] and r[b, 2] − r[a, 3]."""
    if isinstance(block, Chain):
        return np.column_stack([block.low, block.high, block.high, block.low])
    floors, ceilings = (np.append(0, ends.cumsum()) for ends in (block.floor, block.ceiling))
    return np.column_stack([floors, floors, ceilings, ceilings])


def score_bounds(circuit: Circuit, cells: np.ndarray, limits: Branches, index: Index) -> np.ndarray:
    """Features × (low, high), which allow for rounding. They are not finite where nothing is proved."""
    nodes, count, (scope, degree, _) = circuit.nodes, len(circuit.features), shape(circuit)
    rule, bounds = gauss_rule(index, max(degree - 1, 0)), np.full((count, 2), np.nan)
    holding, feature = circuit.tests.holding(cells), circuit.tests.feature
    seen, queue = np.full(len(circuit), -1, dtype=np.int32), np.empty(len(circuit), dtype=np.int32)
    readers: list[np.ndarray] = []
    steps = MAX_STEPS // len(rule.t) - len(circuit)
    while steps > 0 and len(readers) < count:
        readers.append(np.sort(queue[: _readers(nodes, feature, holding, scope, len(readers), seen, queue)]))
        steps -= len(readers[-1])
    follows = np.zeros(len(nodes.child), dtype=np.bool_)
    _mark_followed(nodes, holding, limits.outer, follows)
    parts, known = (
        (nodes, feature, holding, follows, limits, circuit.numbers.floats),
        np.zeros((len(seen), 6)),
    )
    everything, bounds[: len(readers)] = np.arange(len(circuit), dtype=np.int32), 0.0
    for t, s, weight in zip(rule.t, rule.s, rule.weight, strict=True) if readers else ():
        _pass(parts, everything, t, s, -1, known)
        for i, own in enumerate(readers):
            _pass(parts, own, t, s, i, known)
            with np.errstate(over="ignore", invalid="ignore"):
                change = weight * known[-1, _CHANGE:]
                bounds[i] += change + (abs(change) + abs(bounds[i])) * [-_RELATIVE, _RELATIVE]
            _reset(own, known)
    return bounds


@compiled
def _outer_edges(nodes: Nodes, feature: np.ndarray) -> np.ndarray:
    """The edge is unknown where several paths lead to a decision, and one may have tested its feature."""
    kind, label, start, child, _ = nodes
    above = np.zeros(len(kind), dtype=np.int64)  # the features tested there, where j also stands for j + 64
    parent, entry = np.full(len(kind), _NONE, np.int32), np.full(len(kind), _NONE, np.int32)
    outer = np.full(len(kind), _NONE, np.int32)
    for node in range(len(kind) - 1, -1, -1):
        bit = 1 << (feature[label[node]] & 63) if kind[node] == DECISION else 0
        for edge in range(start[node], start[node + 1]):
            above[child[edge]] |= above[node] | bit
            parent[child[edge]] = node if parent[child[edge]] == _NONE else _UNKNOWN
            entry[child[edge]] = edge
        at, climbed = node, 0
        while above[at] & bit and outer[node] == _NONE:
            up, climbed = parent[at], climbed + 1
            if up == _UNKNOWN or climbed > _MAX_CLIMB:
                outer[node] = _UNKNOWN
            elif kind[up] == DECISION and feature[label[up]] == feature[label[node]]:
                outer[node] = _UNKNOWN if outer[up] == _UNKNOWN else entry[at]
            else:
                at = up
    return outer


@compiled
def _shares(
    nodes: Nodes, tests: CellSets, outer: np.ndarray, offset: np.ndarray, limits: np.ndarray, total: int
) -> np.ndarray:
    share, sets = np.zeros((len(nodes.child), 2)), np.zeros(len(nodes.child), dtype=np.int64)
    room, made = len(tests.bounds) + 2, np.int64(0)  # the most bounds of one set, and the sets so far
    start, bounds = np.zeros(len(nodes.child) + 1, dtype=np.int64), np.zeros(room, dtype=np.int64)
    for node in range(len(outer) - 1, -1, -1):
        if nodes.kind[node] == DECISION and outer[node] != _UNKNOWN:
            test, within = nodes.label[node], sets[outer[node]] if outer[node] >= 0 else -1
            first, end = offset[tests.feature[test]], offset[tests.feature[test] + 1]
            for side in range(2):
                edge, least, most = nodes.start[node] + side, 0, 0
                if start[made] + room > len(bounds):
                    full, bounds = bounds, np.zeros(2 * len(bounds), dtype=np.int64)
                    for at in range(len(full)):
                        bounds[at] = full[at]
                intersect(tests, test, side, end - first - 1, within, made, start, bounds)
                sets[edge], made = made, made + 1
                for at in range(start[made - 1], start[made], 2):
                    a, b = first + bounds[at], first + bounds[at + 1]
                    least += max(limits[b, 0] - limits[a, 1], 0)
                    most += limits[b, 2] - limits[a, 3]
                share[edge, 0], share[edge, 1] = least / total, min(most, total) / total
    return share


@kernel
def _mark_followed(nodes: Nodes, holding: np.ndarray, outer: np.ndarray, follows: np.ndarray) -> None:
    """The edges whose values include the entity's."""
    for node in range(len(outer) - 1, -1, -1):
        if nodes.kind[node] == DECISION:
            follows[nodes.start[node] + holding[nodes.label[node]]] = outer[node] < 0 or follows[outer[node]]


@kernel
def _readers(
    nodes: Nodes,
    feature: np.ndarray,
    holding: np.ndarray,
    scope: np.ndarray,
    i: int,
    seen: np.ndarray,
    queue: np.ndarray,
) -> int:
    """Lists the nodes that may read feature i and can be reached when it is set. Gives their number."""
    queue[0], done, count = len(scope) - 1, 0, 1
    while done < count:
        node, done = queue[done], done + 1
        splits = nodes.kind[node] == DECISION and feature[nodes.label[node]] == i
        for edge in range(nodes.start[node], nodes.start[node + 1]):
            below = nodes.child[edge]
            followed = not splits or edge == nodes.start[node] + holding[nodes.label[node]]
            if followed and seen[below] != i and scope[below] >> (i & 63) & 1:
                queue[count], seen[below] = below, i
                count += 1
    return count


_Parts = tuple[Nodes, np.ndarray, np.ndarray, np.ndarray, Branches, np.ndarray]


@kernel
def _pass(parts: _Parts, chosen: np.ndarray, t: float, s: float, i: int, known: np.ndarray) -> None:
    """These nodes' intervals when feature i is set, or their means if i is -1. Here s is 1 − t."""
    (kind, label, start, child, weight), feature, holding, follows, (outer, share), numbers = parts
    for node in chosen:
        low = high = least = most = 0.0  # the output, and its change
        if kind[node] == CONSTANT:
            low, high = _outwards(numbers[label[node]], numbers[label[node]], abs(numbers[label[node]]))
        elif kind[node] == DECISION:
            side, splits = holding[label[node]], feature[label[node]] == i
            own, other = start[node] + side, start[node] + 1 - side
            rare, often = 0.0, 1.0  # the chance of the entity's branch
            if outer[node] != _UNKNOWN:
                present = t / s if follows[own] and not splits else 0.0
                rare = _chance(present + share[own, 0], share[other, 1], 1.0)
                often = _chance(present + share[own, 1], share[other, 0], 0.0)
            a, b = known[child[own]], known[child[other]]
            if splits:
                low, high, lost, gained = a[_SET], a[_SET + 1], a[_SET] - b[_MEAN + 1], a[_SET + 1] - b[_MEAN]
            else:
                low, high = _mixed(rare, often, a[_SET], a[_SET + 1], b[_SET], b[_SET + 1])
                lost, gained = b[_CHANGE], b[_CHANGE + 1]
            if i >= 0:
                least, most = _mixed(rare, often, a[_CHANGE], a[_CHANGE + 1], lost, gained)
        else:
            low = high = 0.0 if kind[node] == SUM else 1.0
            for edge in range(start[node], start[node + 1]):
                a = known[child[edge]]
                if kind[node] == SUM:
                    w, x = _outwards(numbers[weight[edge]], numbers[weight[edge]], abs(numbers[weight[edge]]))
                    least, most = _plus_product(least, most, w, x, a[_CHANGE], a[_CHANGE + 1])
                    low, high = _plus_product(low, high, w, x, a[_SET], a[_SET + 1])
                else:  # only one factor changes
                    least, most = _plus_product(0.0, 0.0, least, most, a[_SET], a[_SET + 1])
                    least, most = _plus_product(least, most, low, high, a[_CHANGE], a[_CHANGE + 1])
                    low, high = _plus_product(0.0, 0.0, low, high, a[_SET], a[_SET + 1])
        known[node, _SET], known[node, _SET + 1] = low, high
        if i < 0:
            known[node, _MEAN], known[node, _MEAN + 1] = low, high
        else:
            known[node, _CHANGE], known[node, _CHANGE + 1] = least, most


@kernel
def _reset(chosen: np.ndarray, known: np.ndarray) -> None:
    for node in chosen:
        for end in range(2):
            known[node, _SET + end], known[node, _CHANGE + end] = known[node, _MEAN + end], 0.0


@inlined
def _chance(own: float, other: float, if_neither: float) -> float:
    return own / (own + other) if own + other else if_neither


@inlined
def _outwards(low: float, high: float, size: float) -> tuple[float, float]:
    """Room for rounding among numbers of this size. An overflow in any of them spoils both ends."""
    return low - (size * _RELATIVE + _ABSOLUTE), high + (size * _RELATIVE + _ABSOLUTE)


@inlined
def _mixed(p: float, q: float, a: float, b: float, c: float, d: float) -> tuple[float, float]:
    """[a, b] with a chance between p and q, and otherwise [c, d]."""
    low, high = c + min(p * (a - c), q * (a - c)), d + max(p * (b - d), q * (b - d))
    return _outwards(low, high, abs(a) + abs(b) + abs(c) + abs(d))


@inlined
def _plus_product(low: float, high: float, a: float, b: float, c: float, d: float) -> tuple[float, float]:
    """[low, high] + [a, b] × [c, d]."""
    size = abs(low) + abs(high) + (abs(a) + abs(b)) * (abs(c) + abs(d))
    return _outwards(low + min(a * c, a * d, b * c, b * d), high + max(a * c, a * d, b * c, b * d), size)
