"""A circuit's output for given entities."""

from __future__ import annotations

from fractions import Fraction
from typing import Any

import numpy as np

from exactshap._support.kernels import kernel
from exactshap.circuit.cells import CellSets, holds
from exactshap.circuit.forest import FEATURE, Forest, forest, step
from exactshap.circuit.ir import CONSTANT, DECISION, SUM, CircuitIR, Nodes

_ABREAST = 64
"""Rows that go down a tree together, so that the processor overlaps their steps."""


def predict_cells(circuit: CircuitIR, cells: np.ndarray, exact: bool) -> np.ndarray:
    """The output for each row of cells, as floats or Fractions."""
    if not exact and (trees := forest(circuit)) is not None:
        totals = np.full(len(cells), trees.offset)
        _predict_forest(trees, np.ascontiguousarray(cells), np.empty(_ABREAST, dtype=np.uint32), totals)
        return totals
    return walk_nodes(circuit, cells, exact)


def walk_nodes(circuit: CircuitIR, cells: np.ndarray, exact: bool = False) -> np.ndarray:
    """The same for any circuit. It lays nothing out first, so it also suits a few rows of a large forest."""
    numbers = circuit.numbers
    outputs = np.empty(len(cells), dtype=object if exact else np.float64)
    scratch = (
        np.empty(len(circuit), outputs.dtype),
        np.full(len(circuit), -1),
        np.empty((len(circuit), 2), int),
    )
    if exact:  # the same code, interpreted
        _predict.py_func(circuit.nodes, circuit.tests, numbers, cells, Fraction(0), *scratch, outputs)
    else:
        _predict(circuit.nodes, circuit.tests, numbers.floats, cells, 0.0, *scratch, outputs)
    return outputs


@kernel
def _predict_forest(trees: Forest, cells: np.ndarray, at: np.ndarray, outputs: np.ndarray) -> None:
    _, roots, weights, leaves, steps, _ = trees
    for chunk in range(0, len(cells), 32 * _ABREAST):  # these rows and one tree stay in the cache
        for tree in range(len(roots)):
            root, weight = roots[tree], weights[tree]
            for first in range(chunk, min(chunk + 32 * _ABREAST, len(cells)), _ABREAST):
                block, totals = cells[first : first + _ABREAST], outputs[first : first + _ABREAST]
                for row in range(len(block)):
                    at[row] = root
                while _step_down(steps, block, at) >= len(leaves):
                    pass
                for row in range(len(block)):
                    totals[row] += weight * leaves[at[row]]


@kernel
def _step_down(steps: np.ndarray, block: np.ndarray, at: np.ndarray) -> np.uint32:
    """Moves each row one step, and gives the highest node that any has come to."""
    for row in range(len(block)):
        node = at[row]
        at[row] = step(steps, node, block[row, steps[node, FEATURE]])
    highest = np.uint32(0)
    for row in range(len(block)):
        highest = max(highest, at[row])
    return highest


@kernel
def _predict(
    nodes: Nodes,
    tests: CellSets,
    numbers: Any,
    cells: np.ndarray,
    zero: Any,
    known: np.ndarray,
    known_for: np.ndarray,
    stack: np.ndarray,
    outputs: np.ndarray,
) -> None:
    """Follows each decision one way only, and evaluates each sum or product once for a row.

    The stack has the open sums and products, each with its edge. `known` has their results so far.
    """
    kind, label, start, child, weight = nodes
    for row in range(len(cells)):
        node, depth = len(kind) - 1, 0
        while node >= 0:
            while kind[node] == DECISION:
                test = label[node]
                node = child[start[node] + holds(tests, test, cells[row, tests.feature[test]])]
            if kind[node] != CONSTANT and known_for[node] != row:
                stack[depth, 0], stack[depth, 1], depth = node, start[node], depth + 1
                known[node], known_for[node] = zero if kind[node] == SUM else zero + 1, row
                node = child[start[node]]
                continue
            value = numbers[label[node]] if kind[node] == CONSTANT else known[node]
            node = -1
            while depth and node < 0:
                parent, edge = stack[depth - 1, 0], stack[depth - 1, 1]
                total = known[parent]
                value = total + numbers[weight[edge]] * value if kind[parent] == SUM else total * value
                known[parent] = value
                if edge + 1 < start[parent + 1]:
                    stack[depth - 1, 1], node = edge + 1, child[edge + 1]
                else:
                    depth -= 1
        outputs[row] = value
