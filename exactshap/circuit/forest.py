"""A weighted sum of decision trees or diagrams, laid out so that a step down takes no branch."""

from __future__ import annotations

from collections import defaultdict
from typing import NamedTuple

import numpy as np
from numba import njit

from exactshap.circuit.cells import CellSets, holds
from exactshap.circuit.ir import CONSTANT, DECISION, PRODUCT, SUM, Circuit
from exactshap.circuit.views import view

FEATURE, FIRST, WIDTH, CHILDREN = range(4)
_SCATTERED = 2**32 - 1


class Forest(NamedTuple):
    """`offset` plus the trees at `roots`, each times its weight. Nodes below `len(leaves)` are the leaves.

    Node n goes to `steps[n, CHILDREN + 1]` for the WIDTH cells of its FEATURE from FIRST on, and otherwise to
    `steps[n, CHILDREN]`. A leaf goes to itself. For cells that are no such run, FIRST is one of the `tests`.
    """

    offset: float
    roots: np.ndarray
    weights: np.ndarray
    leaves: np.ndarray
    steps: np.ndarray
    tests: CellSets


@njit(cache=True, forceinline=True, _nrt=False)  # counting references would take ten times the step
def step(steps: np.ndarray, tests: CellSets, node: int, cell: int) -> int:
    """The child to which a node sends this cell of its feature."""
    first, width = steps[node, FIRST], steps[node, WIDTH]
    inside = holds(tests, first, cell) if width == _SCATTERED else np.uint32(cell - first) < width
    return steps[node, np.uint32(CHILDREN + inside)]


@view
def forest(circuit: Circuit) -> Forest | None:
    """The circuit as a forest, unless it has a product, or a sum below a decision."""
    kind, label, start, child, weight = circuit.nodes
    numbers, tests = circuit.numbers.floats, circuit.tests
    constants, decisions = np.flatnonzero(kind == CONSTANT), np.flatnonzero(kind == DECISION)
    children = child[start[decisions, None] + np.arange(2)]
    if (kind == PRODUCT).any() or (kind[children] == SUM).any():
        return None

    shares = defaultdict(float, {len(kind) - 1: 1.0})
    for node in np.flatnonzero(kind == SUM)[::-1].tolist():
        share, edges = shares.pop(node, 0.0), slice(start[node], start[node + 1])
        for term, factor in zip(child[edges].tolist(), numbers[weight[edges]].tolist(), strict=True):
            shares[term] += share * factor
    offset = sum(share * float(numbers[label[n]]) for n, share in shares.items() if kind[n] == CONSTANT)
    roots = [node for node in shares if kind[node] == DECISION]

    place = np.zeros(len(kind), dtype=np.uint32)
    place[np.concatenate([constants, decisions])] = np.arange(len(constants) + len(decisions))
    steps = np.zeros((len(constants) + len(decisions), CHILDREN + 2), dtype=np.uint32)
    steps[: len(constants), CHILDREN:] = place[constants, None]
    test = label[decisions]
    steps[len(constants) :] = np.column_stack([tests.feature[test], *_runs(tests, test), place[children]])
    weights = np.array([shares[root] for root in roots], dtype=np.float64)
    return Forest(float(offset), place[roots], weights, numbers[label[constants]], steps, tests)


def _runs(tests: CellSets, test: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """FIRST and WIDTH for each test."""
    single = tests.start[test + 1] - tests.start[test] == 2
    first, width = test.astype(np.int64), np.full(len(test), _SCATTERED)
    at = tests.start[test[single]]
    first[single], width[single] = tests.bounds[at], tests.bounds[at + 1] - tests.bounds[at]
    return first, width
