"""Bounds on an entity's scores against any one row at all, whether or not a table has it.

A score is the mean change that setting its feature makes, when each other feature is present with probability
t. So a test follows the entity with probability t, and otherwise the row may send it either way. Once a path
has left the entity on some feature, that feature is absent, and the row alone decides its later tests.
Intervals of the mean go up the circuit by this rule. All nodes must agree on the row's value of the score's
own feature, so its cells are tried in turn.
"""

from __future__ import annotations

from fractions import Fraction
from typing import NamedTuple

import numpy as np

from exactshap._support.kernels import compiled, inlined, kernel
from exactshap._support.rationals import to_float
from exactshap.circuit import Circuit, Link
from exactshap.circuit.cells import CellSets
from exactshap.circuit.extent import output_range, output_width
from exactshap.circuit.ir import CONSTANT, DECISION, SUM, Nodes
from exactshap.circuit.views import view
from exactshap.gates.index import Index
from exactshap.gates.quadrature import gauss_rule
from exactshap.scores.response import slope_range

_MAX_STEPS = 1e9
"""Past this many steps, every score just gets the range of the output's changes."""
_ANY_CELL = 1 << 31  # the one run that stands for all the values of a group
_SET, _UNSET, _CHANGE = 0, 2, 4  # a node's intervals: with the entity's value, with the row's, and between


class Shape(NamedTuple):
    """What does not depend on the entity. A set of features has 64 bits, so j also stands for j + 64."""

    scope: np.ndarray  # the features that each node reads
    degree: int  # at least the most features that any path tests
    magnitude: float  # the greatest output if every number were positive


@view
def _tested(circuit: Circuit) -> np.ndarray:
    """Each test's feature, which may be a group of columns."""
    return circuit.players[circuit.tests.feature]


@view
def shape(circuit: Circuit) -> Shape:
    scope, degree, magnitude = _shape(circuit.nodes, _tested(circuit), circuit.numbers.floats)
    return Shape(scope, min(int(degree), len(circuit.features)), magnitude)


@view
def read_features(circuit: Circuit) -> np.ndarray:
    """Whether the circuit tests each feature."""
    tested = _tested(circuit)[circuit.nodes.label[circuit.nodes.kind == DECISION]]
    return np.bincount(tested, minlength=len(circuit.features)) > 0


@view
def _readers(circuit: Circuit) -> list[np.ndarray]:
    """The nodes that have each bit in their scope."""
    bits, scope = np.int64(1) << np.arange(min(len(circuit.features), 64)), shape(circuit).scope
    return [np.flatnonzero(scope & bit).astype(np.int32) for bit in bits]


def greatest_scores(circuit: Circuit, link: Link | None = None) -> list[Fraction]:
    """Proved bounds on each absolute score, for any entity and any distribution, at almost no cost."""
    most = output_width(circuit)
    if link is not None:
        steepest = max(abs(slope_range(link, circuit, to_float(end))).max() for end in output_range(circuit))
        most *= Fraction(1.01 * steepest)
    return [most * read for read in read_features(circuit).tolist()]


def score_ranges(circuit: Circuit, entity: np.ndarray, index: Index, steps: float) -> np.ndarray:
    """Features × (low, high), up to rounding. Cells are tried in as many runs as so many steps allow."""
    rule, read = gauss_rule(index, max(shape(circuit).degree - 1, 0)), np.flatnonzero(read_features(circuit))
    ranges, readers = np.zeros((len(circuit.features), 2)), _readers(circuit)
    cost = len(rule.t) * sum(len(readers[i % 64]) for i in read.tolist())
    if cost > _MAX_STEPS:
        ranges[read] = np.array([-1, 1]) * to_float(output_width(circuit))
        return ranges
    parts, known = _parts(circuit, entity), np.empty((len(circuit), 6))
    runs, nodes = max(int(steps / max(cost, 1)), 1), np.arange(len(circuit), dtype=np.int32)
    sizes = [circuit.domains[own[0]].size if len(own) == 1 else _ANY_CELL for own in circuit.members]
    totals = {i: np.zeros((1 if sizes[i] == _ANY_CELL else min(runs, sizes[i]), 2)) for i in read.tolist()}
    for t, weight in zip(rule.t.tolist(), rule.weight.tolist(), strict=True):
        _pass(parts, nodes, t, -1, 0, 0, known)
        for i, total in totals.items():
            _add_runs(parts, readers[i % 64], t, weight, i, sizes[i], known, total)
    for i, total in totals.items():
        ranges[i] = total.min(), total.max()
    return ranges


_Parts = tuple[Nodes, CellSets, np.ndarray, np.ndarray, np.ndarray, np.ndarray]


def _parts(circuit: Circuit, entity: np.ndarray) -> _Parts:
    absent, holding = np.zeros(len(circuit), dtype=np.int64), circuit.tests.holding(entity)
    _mark_absent(circuit.nodes, _tested(circuit), holding, absent)
    return circuit.nodes, circuit.tests, _tested(circuit), circuit.numbers.floats, absent, holding


@compiled
def _shape(nodes: Nodes, feature: np.ndarray, numbers: np.ndarray) -> tuple[np.ndarray, int, float]:
    kind, label, start, child, weight = nodes
    scope, degree = np.zeros(len(kind), dtype=np.int64), np.zeros(len(kind), dtype=np.int64)
    size = np.zeros(len(kind))
    for node in range(len(kind)):
        scope[node] = 1 << (feature[label[node]] & 63) if kind[node] == DECISION else 0
        size[node] = abs(numbers[label[node]]) if kind[node] == CONSTANT else kind[node] > SUM
        for edge in range(start[node], start[node + 1]):
            below = child[edge]
            scope[node] |= scope[below]
            if kind[node] == DECISION:
                degree[node], size[node] = max(degree[node], degree[below] + 1), max(size[node], size[below])
            elif kind[node] == SUM:
                degree[node] = max(degree[node], degree[below])
                size[node] += abs(numbers[weight[edge]]) * size[below]
            else:
                degree[node], size[node] = degree[node] + degree[below], size[node] * size[below]
    return scope, degree[-1], size[-1]


@kernel
def _mark_absent(nodes: Nodes, feature: np.ndarray, holding: np.ndarray, absent: np.ndarray) -> None:
    """For each node, the features on which some path to it has left the entity."""
    kind, label, start, child, _ = nodes
    for node in range(len(kind) - 1, -1, -1):
        for edge in range(start[node], start[node + 1]):
            absent[child[edge]] |= absent[node]
        if kind[node] == DECISION:
            absent[child[start[node] + 1 - holding[label[node]]]] |= 1 << (feature[label[node]] & 63)


@kernel
def _add_runs(
    parts: _Parts,
    nodes: np.ndarray,
    t: float,
    weight: float,
    i: int,
    size: int,
    known: np.ndarray,
    out: np.ndarray,
) -> None:
    """Adds the bounds for each run of feature i's cells to `out`, and leaves `known` as it was."""
    for run in range(len(out)):
        _pass(parts, nodes, t, i, size * run // len(out), size * (run + 1) // len(out), known)
        out[run, 0] += weight * known[-1, _CHANGE]
        out[run, 1] += weight * known[-1, _CHANGE + 1]
    _pass(parts, nodes, t, np.int64(-1), np.int64(0), np.int64(0), known)


@kernel
def _pass(
    parts: _Parts, nodes: np.ndarray, t: float, i: int, first: int, last: int, known: np.ndarray
) -> None:
    """These nodes' intervals, if the row has feature i in a cell from `first` to before `last`."""
    (kind, label, start, child, weight), tests, tested, numbers, absent, holding = parts
    for place in range(len(nodes)):
        node = np.uint32(nodes[place])  # an index without a sign needs no check for counting from the end
        if kind[node] == DECISION:
            test, low_edge = np.uint32(label[node]), np.uint32(start[node])
            own = np.uint32(child[low_edge + holding[test]])
            other = np.uint32(child[low_edge + 1 - holding[test]])
            if tested[test] != i:
                chance = t * (~absent[node] >> (tested[test] & 63) & 1)
                for k in range(0, 6, 2):
                    low, high = known[own, k], known[own, k + 1]
                    known[node, k] = chance * low + (1 - chance) * min(low, known[other, k])
                    known[node, k + 1] = chance * high + (1 - chance) * max(high, known[other, k + 1])
                continue
            inside, crossed = False, False
            for at in range(tests.start[test], tests.start[test + 1]):
                inside ^= tests.bounds[at] <= first
                crossed |= first < tests.bounds[at] < last
            for k in range(6):
                known[node, k] = known[own, k]
            if crossed or inside != holding[test]:
                low, high = known[other, _UNSET], known[other, _UNSET + 1]
                _join(known, node, _UNSET, low, high, crossed)
                _join(known, node, _CHANGE, known[own, _SET] - high, known[own, _SET + 1] - low, crossed)
            continue
        for k in range(6):
            known[node, k] = (numbers[label[node]] if kind[node] == CONSTANT else kind[node] > SUM) * (k < 4)
        for edge in range(start[node], start[node + 1]):
            if kind[node] == SUM:
                factor = numbers[weight[edge]]
                for k in range(6):
                    known[node, k] += factor * known[child[edge], k ^ (factor < 0)]
                continue
            low, high = _times(known, node, _CHANGE, child[edge], _UNSET)
            least, most = _times(known, node, _SET, child[edge], _CHANGE)
            known[node, _CHANGE], known[node, _CHANGE + 1] = low + least, high + most
            for k in (_SET, _UNSET):
                known[node, k], known[node, k + 1] = _times(known, node, k, child[edge], k)


@inlined
def _join(known: np.ndarray, node: int, k: int, low: float, high: float, keep: bool) -> None:
    known[node, k] = min(low, known[node, k]) if keep else low
    known[node, k + 1] = max(high, known[node, k + 1]) if keep else high


@inlined
def _times(known: np.ndarray, node: int, k: int, other: int, j: int) -> tuple[float, float]:
    a, b, c, d = known[node, k], known[node, k + 1], known[other, j], known[other, j + 1]
    return min(a * c, a * d, b * c, b * d), max(a * c, a * d, b * c, b * d)
