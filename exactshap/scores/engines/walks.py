"""Scores of a forest against a background, by walking each pair of rows down each tree.

The walk forks only where the explained row and the background row go different ways, on a feature that is not
yet taken from either. So it sees few of a deep tree's leaves. Reaching a leaf needs some features to be
present and others absent, and the index's `product_values` say what each of them gains or loses.
"""

from __future__ import annotations

import math

import numpy as np

from exactshap._support.kernels import kernel
from exactshap.circuit.forest import FEATURE, Forest, step
from exactshap.gates.index import SHAPLEY, Index, float_product_values
from exactshap.scores.engines import BATCH
from exactshap.scores.engines.baselines import WeightedRows

_STEP = 40
"""Cycles for each node that a walk visits."""
MAX_FORKS = 128
"""The most forks on the way to one leaf. The table of `product_values` grows with its square."""
_UNDECIDED, _ROW, _OTHER = range(3)


def least_cost(trees: Forest, cells: np.ndarray, baseline: WeightedRows) -> float:
    """One step for each pair of rows and each tree."""
    return _STEP * len(cells) * len(baseline.cells) * len(trees.roots)


def cost(trees: Forest, cells: np.ndarray, baseline: WeightedRows) -> float:
    """From the steps of a few pairs. Infinite if a walk outgrows the forest, as it can in a diagram."""
    pairs = len(cells) * len(baseline.cells)
    taken = min(4, 1 + pairs // 64)
    rows, others = (side[:: -(-len(side) // taken)].copy() for side in (cells, baseline.cells))
    no_weights = np.zeros((min(cells.shape[1], MAX_FORKS) + 1,) * 2 + (2,))
    steps = _walk(trees, rows, (others, np.zeros(len(others)), no_weights), np.zeros(rows.shape))
    return math.inf if steps < 0 else _STEP * steps * pairs / (len(rows) * len(others))


def add_scores(
    trees: Forest,
    cells: np.ndarray,
    baseline: WeightedRows,
    out: np.ndarray,
    cycles: float,
    index: Index = SHAPLEY,
) -> bool:
    """Whether every walk stayed within its limits. If not, `out` holds only a part of the scores."""
    count = int(len(cells) * BATCH / max(cycles, BATCH)) or 1
    background = baseline.cells, baseline.shares, float_product_values(index, min(cells.shape[1], MAX_FORKS))
    batches = (slice(first, first + count) for first in range(0, len(cells), count))
    return all(_walk(trees, cells[rows], background, out[rows]) >= 0 for rows in batches)


def against_each(
    trees: Forest, entity: np.ndarray, others: np.ndarray, product_values: np.ndarray
) -> np.ndarray | None:
    """One entity's scores against each of the others, or None if a walk outgrew its limits.

    The two sides swap places, so that what the entity gains, the other row loses.
    """
    out = np.zeros((len(others), trees.players.max(initial=-1) + 1))
    count = int(BATCH / (100 * _STEP * len(trees.roots) + 1)) + 1
    swapped = entity[None], -np.ones(1), product_values.transpose(1, 0, 2)[:, :, ::-1].copy()
    batches = (slice(first, first + count) for first in range(0, len(others), count))
    return out if all(_walk(trees, others[rows], swapped, out[rows]) >= 0 for rows in batches) else None


def _walk(trees: Forest, cells: np.ndarray, background: tuple[np.ndarray, ...], out: np.ndarray) -> int:
    """The number of steps, or -1 once a walk has taken many more than there are nodes, or too many forks.

    `background` holds its rows, their shares, and the index's `product_values`.
    """
    features = cells.shape[1]
    source, forks = np.zeros(features, dtype=np.uint8), np.empty((features, 3), dtype=np.uint32)
    return _walk_pairs(trees, cells, background, out, source, forks, np.empty((features, 2)))


@kernel
def _walk_pairs(
    trees: Forest,
    cells: np.ndarray,
    background: tuple[np.ndarray, ...],
    out: np.ndarray,
    source: np.ndarray,
    forks: np.ndarray,
    kept: np.ndarray,
) -> int:
    """A fork has its feature, its second way and the row's features so far. The first way's gain and loss are
    `kept`."""
    others, shares, product_values = background
    _, roots, weights, leaves, steps, players = trees
    taken = 0
    for tree in range(len(roots)):
        for row in range(len(cells)):
            for other in range(len(others)):
                node, factor, depth, own = roots[tree], weights[tree] * shares[other], 0, 0
                most = taken + 8 * len(steps)
                while True:
                    while node >= len(leaves):
                        column = steps[node, FEATURE]
                        first = step(steps, node, cells[row, column])
                        second = step(steps, node, others[other, column])
                        j = np.uint32(players[column])
                        node = second if source[j] == _OTHER else first
                        taken += 1
                        if first != second and source[j] == _UNDECIDED:
                            forks[depth, 0], forks[depth, 1], forks[depth, 2] = j, second, own
                            source[j], own, depth = _ROW, own + 1, depth + 1
                    if depth >= len(product_values):
                        return -1
                    value, a, b = factor * leaves[node], np.uint64(own), np.uint64(depth - own)
                    gain, loss = value * product_values[a, b, 0], value * product_values[a, b, 1]
                    while depth and source[forks[depth - 1, 0]] == _OTHER:
                        depth -= 1
                        out[row, forks[depth, 0]] -= loss
                        source[forks[depth, 0]] = _UNDECIDED
                        gain, loss = gain + kept[depth, 0], loss + kept[depth, 1]
                    if not depth:
                        break
                    if taken > most:
                        return -1
                    j, node, own = forks[depth - 1, 0], forks[depth - 1, 1], forks[depth - 1, 2]
                    out[row, j] += gain
                    source[j], kept[depth - 1, 0], kept[depth - 1, 1] = _OTHER, gain, loss
    return taken
