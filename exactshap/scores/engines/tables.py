"""Scores of many rows from tables, for a circuit with few enough paths. `groups` has the method."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from exactshap.circuit import Circuit
from exactshap.circuit.paths import extent, paths
from exactshap.gates.index import SHAPLEY, Index, float_product_values
from exactshap.scores.engines import BATCH, leaf_pairs, leaves
from exactshap.scores.engines.baselines import Baseline, Independent
from exactshap.scores.engines.groups import MAX_BITS, Others, Work, add_paths
from exactshap.scores.engines.simd import vector_rule, vectors_for

_ROWS = 1 << 15
"""Rows at a time, which bounds the memory beside the output."""
_PAIR_COLUMNS = 128
"""The most columns in a table of pairs, unless one path needs more."""
_PAIR_SCORES = 1 << 22
"""The interactions in one run of rows, unless long paths call for more. Fresh memory is slow to touch."""


def affordable(circuit: Circuit) -> bool:
    """Whether the paths are short enough for bit masks, and take memory in proportion to the gates."""
    size = extent(circuit)
    return size.degree <= MAX_BITS and size.steps <= 64 * len(circuit.lowered.gates.left) + (1 << 22)


def cost(circuit: Circuit, rows: int, baseline: Baseline, pairs: bool = False) -> float:
    if not affordable(circuit):
        return math.inf
    size = extent(circuit)
    length = size.entries / max(size.products, 1)
    sets = min(rows, _ROWS, 2**length)
    if isinstance(baseline, Independent):
        others, scoring = 0, vectors_for(size.degree) * length * (50 + 5 * sets)
    else:
        others = len(baseline.cells)
        scoring = min(leaves.costs.py_func(length, sets, min(others, 2**length)))
    lookups = (rows * (4 + length) + 6 * others) * min(1, (8 * sets / max(rows, 1)) ** 0.5 + 0.1)
    each = (lookups + math.ceil(rows / _ROWS) * (2000 + scoring)) * (1 + pairs * length / 2)
    return 3e5 + 40 * size.steps + size.products * each


def add_scores(
    circuit: Circuit,
    cells: np.ndarray,
    baseline: Baseline,
    out: np.ndarray,
    index: Index = SHAPLEY,
    pairs: bool = False,
) -> None:
    absent: np.ndarray | Others
    if isinstance(baseline, Independent):
        absent = baseline.probabilities
    else:
        weights = float_product_values(index, extent(circuit).degree)
        absent = Others(by_feature(circuit, baseline.cells), baseline.shares, weights, False)
    values = paths(circuit).coefficients(circuit.lowered.constants.floats)
    cycles = cost(circuit, len(cells), baseline, pairs)
    pair_values = (
        np.divide(*leaf_pairs.pair_values(index, extent(circuit).degree)).astype(float) if pairs else None
    )
    for rows, scores, _ in tabulate(circuit, values, cells, absent, index, cycles, pair_values):
        out[rows] += scores


def tabulate(
    circuit: Circuit,
    values: np.ndarray,
    cells: np.ndarray,
    absent: np.ndarray | Others,
    index: Index,
    cycles: float,
    pair_values: np.ndarray | None = None,
) -> Iterator[tuple[slice, np.ndarray, float]]:
    """Runs of rows with their scores, when the paths have these values, and a background's total output.

    `absent` is the literals' probabilities, or a background. Each run overwrites the last one's scores.
    """
    terms, literals, most = paths(circuit), circuit.lowered.literals, vectors_for(extent(circuit).degree)
    rules = np.array([vector_rule(index, 8 * k + 8, most) for k in range(most)])
    count, width, at_once = len(circuit.features), min(cells.shape[1], MAX_BITS), _ROWS
    if pair_values is not None:
        count, width = math.comb(count, 2), max(math.comb(extent(circuit).degree, 2), _PAIR_COLUMNS)
        worthwhile = max(
            _PAIR_SCORES // (count + 1), 64 << extent(circuit).degree
        )  # each run makes the tables
        at_once = min(_ROWS * _PAIR_COLUMNS // width, worthwhile)
    runs = math.ceil(len(cells) / at_once)
    length, taken = math.ceil(len(cells) / runs), int(len(values) * min(BATCH * runs / cycles, 1)) + 256
    drawn = (None, absent) if isinstance(absent, Others) else (absent, None)
    work = Work.of(length, len(absent.shares) if isinstance(absent, Others) else 0, width)
    memory = np.empty((count + 1) * (length + 3))
    for start in range(0, len(cells), length):
        columns = by_feature(circuit, cells[start : start + length])
        rows = columns.shape[1]
        scores, base = memory[: (count + 1) * (-(-rows // 4) * 4)].reshape(count + 1, -1), 0.0
        scores[:] = 0.0
        for first in range(0, len(values), taken):
            last = min(first + taken, len(values))
            base += add_paths(
                terms, literals, first, last, values, columns, *drawn, rules, work, scores, pair_values
            )
        yield slice(start, start + length), scores[:count, :rows].T, base


def by_feature(circuit: Circuit, cells: np.ndarray) -> np.ndarray:
    """Cells as features × rows, unsigned, and narrow where they fit, so that more are compared at once."""
    narrow = all(domain.size < 1 << 15 for domain in circuit.domains)
    return np.ascontiguousarray(cells.T, dtype=np.uint16 if narrow else np.uint32)
