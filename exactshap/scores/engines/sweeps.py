"""Scores of any circuit by Owen's integral: reverse-mode differentiation, at four Gauss nodes at a time.

A row costs O(size × degree) under independent features, and that for each row of a background.
Interactions cost that twice for each feature: a pair's is what one of them adds to the other's score.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from exactshap._support.kernels import kernel
from exactshap.circuit import Circuit
from exactshap.circuit.paths import extent
from exactshap.circuit.views import view
from exactshap.gates.index import SHAPLEY, Index
from exactshap.scores.engines import BATCH
from exactshap.scores.engines.baselines import Baseline, Independent
from exactshap.scores.engines.simd import aligned, clear, load, spread, store, total, vector_rule, vectors_for

_AT_ZERO = np.array([[0.0] * 4, [1.0] * 4, [0.0] * 4])

_Drawn = tuple[np.ndarray, np.ndarray]  # rows of the literals' probabilities, and each row's share
_Pinned = tuple[int, float] | None  # a feature that is always present (1.0) or always absent (0.0)


class _Edges(NamedTuple):
    """The gates, with their inputs folded into their edges so that few slots remain. Slot 0 is 1.

    Edge e adds to `target[e]` the product of `right[e]` and `left[e]`, each twice a slot. If `left[e]` is 0,
    `constant[e]` times `literal[e]` stands in for it. A last literal, of a last feature, always holds.
    """

    slots: int
    target: np.ndarray
    left: np.ndarray
    right: np.ndarray
    literal: np.ndarray
    constant: np.ndarray
    feature: np.ndarray  # of each literal
    runs: np.ndarray  # a literal, its column, the first cell of one of its runs, and the run's width
    chained: np.ndarray  # a literal, and the outer one that it needs


@view
def _edges(circuit: Circuit) -> _Edges:
    (inputs, start, left, right), constants, literals = circuit.lowered
    fixed, count = len(constants), len(literals.feature)
    slots = [2 * np.maximum(side - inputs + 1, 0) for side in (left, right)]
    factors = [constants.floats[np.where(side < fixed, side, 0)] for side in (left, right)]
    owner = np.repeat(np.arange(count), np.diff(literals.start) // 2)
    runs = owner, literals.column[owner], literals.bounds[::2], np.diff(literals.bounds)[::2]
    chained = np.flatnonzero(literals.outer >= 0)
    return _Edges(
        len(start),
        np.repeat(np.arange(2, 2 * len(start), 2, dtype=np.uint32), np.diff(start)),
        np.minimum(*slots).astype(np.uint32),
        np.maximum(*slots).astype(np.uint32),
        np.where((fixed <= left) & (left < inputs), left - fixed, count).astype(np.uint32),
        factors[0] * factors[1],
        np.append(literals.feature, len(circuit.features)).astype(np.uint32),
        np.column_stack(runs).astype(np.uint32),
        np.column_stack([chained, literals.outer[chained]]).astype(np.uint32),
    )


def cost(circuit: Circuit, rows: int, baseline: Baseline, pairs: bool = False) -> float:
    sweeps = rows * (2 * len(circuit.features) if pairs else 1)
    return sweeps * (1 if isinstance(baseline, Independent) else len(baseline.cells)) * _pair_cost(circuit)


def _pair_cost(circuit: Circuit) -> float:
    return 100 + 20 * vectors_for(extent(circuit).degree) * len(circuit.lowered.gates.left)


def mean(circuit: Circuit, baseline: Independent) -> float:
    """The circuit's mean output."""
    cells = np.zeros((1, len(circuit.columns)), dtype=np.int32)
    return _run(circuit, cells, (baseline.probabilities[None], np.ones(1)), _AT_ZERO, np.zeros(cells.shape))


def add_scores(
    circuit: Circuit,
    cells: np.ndarray,
    baseline: Baseline,
    out: np.ndarray,
    index: Index = SHAPLEY,
    pairs: bool = False,
) -> None:
    if not pairs:
        _add_scores(circuit, cells, baseline, out, index, None)
        return
    for i in np.unique(circuit.lowered.literals.feature).tolist():
        present, absent = np.zeros((2, len(cells), i))
        _add_scores(circuit, cells, baseline, present, index, (i, 1.0))
        _add_scores(circuit, cells, baseline, absent, index, (i, 0.0))
        out[:, i * (i - 1) // 2 :][:, :i] += present - absent


def _add_scores(
    circuit: Circuit, cells: np.ndarray, baseline: Baseline, out: np.ndarray, index: Index, pinned: _Pinned
) -> None:
    degree, pairs = extent(circuit).degree, int(BATCH / _pair_cost(circuit)) + 1
    if isinstance(baseline, Independent):
        absent, rule = baseline.probabilities[None], vector_rule(index, degree)
        for first in range(0, len(cells), pairs):
            rows = slice(first, first + pairs)
            _run(circuit, cells[rows], (absent, np.ones(1)), rule, out[rows], pinned)
        return
    literals = circuit.lowered.literals
    taken = min(pairs, len(baseline.cells), 1 + (1 << 20) // (len(literals.feature) + cells.shape[1] + 1))
    count = min(pairs // taken, 1 + (1 << 24) // (taken * cells.shape[1] + 1))
    for begin in range(0, len(baseline.cells), taken):
        others, shares = baseline.cells[begin : begin + taken], baseline.shares[begin : begin + taken]
        absent = np.ones((len(others), len(literals.feature) + 1))
        absent[:, :-1] = [literals.holding(other) for other in others]
        for first in range(0, len(cells), count):
            rows = slice(first, first + count)
            differing = int((cells[rows, None] != others).sum(axis=2).max())  # only these depend on t
            rule = vector_rule(index, min(degree, differing))
            _run(circuit, cells[rows], (absent, shares), rule, out[rows], pinned)


def _run(
    circuit: Circuit,
    cells: np.ndarray,
    drawn: _Drawn,
    rule: np.ndarray,
    out: np.ndarray,
    pinned: _Pinned = None,
) -> float:
    edges = _edges(circuit)
    size, present = 8 * edges.slots, np.empty(len(edges.feature), dtype=np.uint8)
    space = aligned(np.empty(size + 4 * cells.shape[1] + 12))
    slopes = space[size : size + 4 * cells.shape[1] + 4]
    return _sweep(edges, cells, drawn, rule, out, space[:size], present, slopes, pinned)


@kernel
def _sweep(
    edges: _Edges,
    cells: np.ndarray,
    drawn: _Drawn,
    rule: np.ndarray,
    out: np.ndarray,
    space: np.ndarray,
    present: np.ndarray,
    slopes: np.ndarray,
    pinned: _Pinned,
) -> float:
    """Adds each row's scores to `out`. Gives the last output that it computes at the first node.

    Vector 2k of the space is slot k's value, and the next vector is the output's derivative by it.
    """
    slots, target, left, right, literal, constant, feature, runs, chained = edges
    (absent, shares), vectors = drawn, rule.shape[1] >> 2
    for row in range(len(cells)):
        for k in range(len(present)):
            present[k] = k == len(present) - 1
        for run in range(len(runs)):
            present[runs[run, 0]] |= np.uint32(cells[row, runs[run, 1]] - runs[run, 2]) < runs[run, 3]
        for link in range(len(chained)):
            present[chained[link, 0]] &= present[chained[link, 1]]
        clear(slopes, len(slopes))
        for other in range(len(absent)):
            for vector in range(vectors):
                t, s = load(rule, vector), load(rule, vectors + vector)
                clear(space, len(space))
                store(space, 0, spread(1.0))
                for e in range(len(target)):
                    if left[e]:
                        factor = load(space, left[e])
                    else:
                        k = literal[e]
                        factor = s * spread(absent[other, k]) + t * spread(present[k])
                        if pinned is not None and feature[k] == pinned[0]:
                            factor = spread(present[k] if pinned[1] else absent[other, k])
                        factor *= spread(constant[e])
                    store(space, target[e], load(space, target[e]) + factor * load(space, right[e]))
                store(space, 2 * slots - 1, load(rule, 2 * vectors + vector) * spread(shares[other]))
                for back in range(len(target)):
                    e = max(len(target) - 1 - back, 0)  # known not to count from the end
                    slope, by_right = load(space, target[e] + 1), load(space, right[e])
                    if left[e]:
                        factor = load(space, left[e])
                        store(space, left[e] + 1, load(space, left[e] + 1) + slope * by_right)
                    else:
                        k, slope = literal[e], slope * spread(constant[e])
                        factor = s * spread(absent[other, k]) + t * spread(present[k])
                        if pinned is not None and feature[k] == pinned[0]:
                            factor = spread(present[k] if pinned[1] else absent[other, k])
                        change = spread(present[k] - absent[other, k]) * by_right
                        store(slopes, feature[k], load(slopes, feature[k]) + slope * change)
                    store(space, right[e] + 1, load(space, right[e] + 1) + slope * factor)
        for j in range(out.shape[1]):
            out[row, j] += total(load(slopes, j))
    return space[8 * (slots - 1)]
