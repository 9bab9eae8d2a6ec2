"""What only interactions need, beside `leaves`."""

from __future__ import annotations

from functools import lru_cache

import numpy as np

from exactshap._support.bits import count_bits, lowest_bit
from exactshap._support.kernels import kernel
from exactshap.gates.index import Index, over_one_denominator
from exactshap.scores.engines.leaves import PathScores
from exactshap.scores.engines.simd import clear


@lru_cache(maxsize=16)
def pair_values(index: Index, players: int) -> tuple[np.ndarray, np.ndarray]:
    """The interactions in the game that is worth 1 if some a players are present and b others absent.

    Entry [a, b, k] is that of a pair with k players among the b, and is to be negated if k is 1. They are
    Python integers, over the denominator that comes with them.
    """
    a, b = np.nonzero(np.add.outer(range(players), range(players)) < players - 1)
    tops, bottom = over_one_denominator(list(map(index.weight, a.tolist(), b.tolist())))
    table = np.zeros((players + 1, players + 1, 3), dtype=object)
    table[a + 2, b, 0] = table[a + 1, b + 1, 1] = table[a, b + 2, 2] = np.array(tops, dtype=object)
    return table, np.array(bottom, dtype=object)


@kernel
def is_stable(rule: np.ndarray) -> bool:
    """Whether `leaves.by_subsets`, whose terms of size weight/t² cancel, loses at most about three digits."""
    size = 0.0
    for node in range(rule.shape[1]):
        size += rule[2, node] / rule[0, node] ** 2
    return size < 2000


@kernel
def by_pairs(
    length: int,
    others: np.ndarray,
    shares: np.ndarray,
    values: np.ndarray,
    out: PathScores,
    space: np.ndarray,
) -> None:
    """Against a background, by listing the disjoint sets. Exact on integers that stay below 2⁵³."""
    fails, columns, scores, width = out
    for k in range(len(fails)):
        own, line = fails[k], scores[k * width :]
        mixed, both_failed = space[:length], 0.0  # `mixed[i]` is for i with any literal that the row fails
        clear(mixed, length)
        for other in range(len(others)):
            if others[other] & own:
                continue
            rest, weights = others[other], values[count_bits(others[other]), count_bits(own)]
            both_failed += shares[other] * weights[2]
            while rest:
                j = lowest_bit(rest)
                mixed[j] -= shares[other] * weights[1]
                later = rest = rest & rest - 1
                while later:
                    i = lowest_bit(later)
                    line[columns[i * (i - 1) // 2 + j]] += shares[other] * weights[0]
                    later &= later - 1
        for i in range(length):
            for j in range(i):
                a, b = own >> i & 1, own >> j & 1
                line[columns[i * (i - 1) // 2 + j]] += a * b * both_failed + a * mixed[j] + b * mixed[i]
