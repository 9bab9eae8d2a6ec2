"""Scores of a forest against a background, by walking each pair of rows down each tree.

The walk forks only where the two rows part on a feature that it has not yet taken from either, so it sees few
of a deep tree's leaves. A leaf that takes a features from the row and b from the background row gives each of
the first 1/a, and each of the second −1/b, of its value times a!·b!/(a + b)!.
"""

from __future__ import annotations

import math

import numpy as np
from numba import njit

from exactshap.circuit.forest import FEATURE, Forest, step
from exactshap.scores.engines import BATCH
from exactshap.scores.engines.laws import Mixture

_STEP = 40
"""Cycles for each node that a walk visits."""
_UNDECIDED, _ROW, _OTHER = range(3)


def cost(trees: Forest, cells: np.ndarray, law: Mixture) -> float:
    """From the steps of a few pairs. Infinite if a walk outgrows the forest, as it can in a diagram."""
    pairs = len(cells) * len(law.cells)
    taken = min(4, 1 + pairs // 64)
    rows, others = (side[:: -(-len(side) // taken)].copy() for side in (cells, law.cells))
    steps = _walk(trees, rows, others, np.zeros(len(others)), np.zeros(rows.shape))
    return math.inf if steps < 0 else _STEP * steps * pairs / (len(rows) * len(others))


def add_scores(trees: Forest, cells: np.ndarray, law: Mixture, out: np.ndarray, cycles: float) -> bool:
    """Whether every walk stayed within the forest's size. If not, `out` holds only a part of the scores."""
    count = int(len(cells) * BATCH / max(cycles, BATCH)) or 1
    return all(
        _walk(trees, cells[first : first + count], law.cells, law.shares, out[first : first + count]) >= 0
        for first in range(0, len(cells), count)
    )


@njit(cache=True)
def _walk(trees: Forest, cells: np.ndarray, others: np.ndarray, shares: np.ndarray, out: np.ndarray) -> int:
    """The number of steps, or -1 once a walk has taken many more than there are nodes."""
    _, roots, weights, leaves, steps = trees
    features, taken = cells.shape[1], 0
    source = np.zeros(features, dtype=np.uint8)
    forks = np.empty((features, 3), dtype=np.uint32)  # the feature, the second way, the row's features so far
    kept = np.empty((features, 3))  # the factor so far, and the first way's gain and loss
    inverse = np.zeros(features + 1)
    for k in range(1, features + 1):
        inverse[k] = 1 / k
    for tree in range(len(roots)):
        for row in range(len(cells)):
            for other in range(len(others)):
                node, factor, depth, own = roots[tree], weights[tree] * shares[other], 0, 0
                most = taken + 8 * len(steps)
                while True:
                    while node >= len(leaves):
                        j = steps[node, FEATURE]
                        first = step(steps, node, cells[row, j])
                        second = step(steps, node, others[other, j])
                        node = second if source[j] == _OTHER else first
                        taken += 1
                        if first != second and source[j] == _UNDECIDED:
                            forks[depth, 0], forks[depth, 1], forks[depth, 2] = j, second, own
                            kept[depth, 0], source[j] = factor, _ROW
                            own, depth = own + 1, depth + 1
                            factor *= own * inverse[depth]
                    value = factor * leaves[node]
                    gain, loss = value * inverse[own], value * inverse[depth - own]
                    while depth and source[forks[depth - 1, 0]] == _OTHER:
                        depth -= 1
                        out[row, forks[depth, 0]] -= loss
                        source[forks[depth, 0]] = _UNDECIDED
                        gain, loss = gain + kept[depth, 1], loss + kept[depth, 2]
                    if not depth:
                        break
                    if taken > most:
                        return -1
                    j, node, own = forks[depth - 1, 0], forks[depth - 1, 1], forks[depth - 1, 2]
                    out[row, j] += gain
                    source[j], kept[depth - 1, 1], kept[depth - 1, 2] = _OTHER, gain, loss
                    factor = kept[depth - 1, 0] * (depth - own) * inverse[depth]
    return taken
