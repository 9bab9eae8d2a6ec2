"""Scores of any circuit by Owen's integral: a forward and a backward sweep of its gates for each four nodes.

A row costs O(size × degree) under independent features, and that for each row of a background.
"""

from __future__ import annotations

import numpy as np
from numba import njit

from exactshap.circuit import Circuit
from exactshap.circuit.cells import CellSets, holds
from exactshap.circuit.paths import extent
from exactshap.gates.layout import Gates
from exactshap.scores.engines import BATCH
from exactshap.scores.engines.laws import Independent, Law
from exactshap.scores.engines.quads import load, quadrature, quads_for, spread, store, total

_AT_ZERO = np.array([[0.0] * 4, [1.0] * 4, [0.0] * 4])


def cost(circuit: Circuit, rows: int, law: Law) -> float:
    return rows * (1 if isinstance(law, Independent) else len(law.cells)) * _pair_cost(circuit)


def _pair_cost(circuit: Circuit) -> float:
    gates = circuit.lowered.gates
    return 100 + quads_for(extent(circuit).degree) * (14 * len(gates.left) + 8 * gates.inputs)


def mean(circuit: Circuit, law: Independent) -> float:
    """The circuit's mean output."""
    cells = np.zeros((1, len(circuit.features)), dtype=np.int32)
    return _run(circuit, cells, law.probabilities[None], np.ones(1), _AT_ZERO, np.zeros(cells.shape))


def add_scores(circuit: Circuit, cells: np.ndarray, law: Law, out: np.ndarray) -> None:
    degree, pairs = extent(circuit).degree, int(BATCH / _pair_cost(circuit)) + 1
    if isinstance(law, Independent):
        for first in range(0, len(cells), pairs):
            rows = slice(first, first + pairs)
            _run(circuit, cells[rows], law.probabilities[None], np.ones(1), quadrature(degree), out[rows])
        return
    literals = circuit.lowered.literals
    taken = min(pairs, len(law.cells), 1 + (1 << 20) // (len(literals.feature) + cells.shape[1] + 1))
    count = min(pairs // taken, 1 + (1 << 24) // (taken * cells.shape[1] + 1))
    for begin in range(0, len(law.cells), taken):
        others, shares = law.cells[begin : begin + taken], law.shares[begin : begin + taken]
        absent = np.array([literals.holding(other) for other in others], dtype=np.float64)
        for first in range(0, len(cells), count):
            rows = slice(first, first + count)
            differing = int((cells[rows, None] != others).sum(axis=2).max())  # only these depend on t
            _run(circuit, cells[rows], absent, shares, quadrature(min(degree, differing)), out[rows])


def _run(
    circuit: Circuit,
    cells: np.ndarray,
    absent: np.ndarray,
    shares: np.ndarray,
    rule: np.ndarray,
    out: np.ndarray,
) -> float:
    gates, constants, literals = circuit.lowered
    return _sweep(gates, constants.floats, literals, cells, absent, shares, rule, out, _aligned(gates.slots))


def _aligned(slots: int) -> np.ndarray:
    """Two quads for each slot, in one cache line."""
    space = np.empty(8 * slots + 8)
    return space[-space.ctypes.data % 64 // 8 :]


@njit(cache=True)
def _sweep(
    gates: Gates,
    constants: np.ndarray,
    literals: CellSets,
    cells: np.ndarray,
    absent: np.ndarray,
    shares: np.ndarray,
    rule: np.ndarray,
    out: np.ndarray,
    space: np.ndarray,
) -> float:
    """Adds each row's scores under each row of literals' probabilities. Gives the last output in the first lane.

    A slot's value is quad 2 × slot of the space, and the output's derivative by it is the next quad.
    """
    inputs, start, left, right = gates
    fixed, root, quads, zero = len(constants), inputs + len(start) - 2, rule.shape[1] // 4, spread(0.0)
    for k in range(fixed):
        store(space, 2 * k, spread(constants[k]))
        store(space, 2 * k + 1, zero)
    present, slopes = np.empty(inputs - fixed), np.empty((cells.shape[1], 4))
    for row in range(len(cells)):
        for k in range(inputs - fixed):
            present[k] = holds(literals, k, cells[row, np.uint32(literals.feature[k])])
        for j in range(len(slopes)):
            store(slopes, j, zero)
        for other in range(len(absent)):
            for quad in range(quads):
                t, s = load(rule, quad), load(rule, quads + quad)
                for k in range(inputs - fixed):
                    store(space, 2 * (fixed + k), s * spread(absent[other, k]) + t * spread(present[k]))
                    store(space, 2 * (fixed + k) + 1, zero)
                for g in range(len(start) - 1):
                    value = zero
                    for e in range(np.uint32(start[g]), np.uint32(start[g + 1])):
                        value += load(space, 2 * left[e]) * load(space, 2 * right[e])
                    store(space, 2 * (inputs + g), value)
                    store(space, 2 * (inputs + g) + 1, zero)
                store(space, 2 * root + 1, load(rule, 2 * quads + quad) * spread(shares[other]))
                for g in range(len(start) - 2, -1, -1):
                    slope = load(space, 2 * (inputs + g) + 1)
                    for e in range(np.uint32(start[g]), np.uint32(start[g + 1])):
                        a, b = 2 * left[e], 2 * right[e]
                        store(space, a + 1, load(space, a + 1) + slope * load(space, b))
                        store(space, b + 1, load(space, b + 1) + slope * load(space, a))
                for k in range(inputs - fixed):
                    j, change = literals.feature[k], spread(present[k] - absent[other, k])
                    store(slopes, j, load(slopes, j) + change * load(space, 2 * (fixed + k) + 1))
        for j in range(len(slopes)):
            out[row, j] += total(load(slopes, j))
    return space[8 * root]
