"""The interactions that one path gives its pairs of features: `leaves`, with one more derivative.

The pair of the path's literals i > j has its scores at `columns[i(i − 1)/2 + j]`.
"""

from __future__ import annotations

from functools import lru_cache

import numpy as np

from exactshap._support.bits import count_bits, lowest_bit
from exactshap._support.kernels import kernel
from exactshap.gates.index import Index, over_one_denominator
from exactshap.scores.engines.leaves import PathScores, fill_factors, subset_sums
from exactshap.scores.engines.simd import clear, load, spread, total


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
def independent(
    path: np.ndarray,
    probabilities: np.ndarray,
    value: float,
    rule: np.ndarray,
    out: PathScores,
    space: np.ndarray,
) -> None:
    """Owen's integral of the second derivatives of the product of the literals."""
    fails, columns, scores, width = out
    length, vectors = len(path), fill_factors(path, probabilities, rule, space)
    for vector in range(vectors):
        for k in range(len(fails)):
            product, at = spread(value) * load(rule[2], vector), 0
            for j in range(length):
                product *= load(space, (4 * j + (fails[k] >> j & 1)) * vectors + vector)
            for i in range(length):
                once = product * load(space, (4 * i + 2 + (fails[k] >> i & 1)) * vectors + vector)
                for j in range(i):
                    twice = once * load(space, (4 * j + 2 + (fails[k] >> j & 1)) * vectors + vector)
                    scores[np.uint64(k * width + columns[at + j])] += total(twice)
                at += i


@kernel
def is_stable(rule: np.ndarray) -> bool:
    """Whether `by_subsets`, whose terms of size weight/t² cancel, loses at most about three digits."""
    size = 0.0
    for node in range(rule.shape[1]):
        size += rule[2, node] / rule[0, node] ** 2
    return size < 2000


@kernel
def by_subsets(
    length: int, others: np.ndarray, shares: np.ndarray, rule: np.ndarray, out: PathScores, space: np.ndarray
) -> None:
    """Against a background, with G as in `leaves.by_subsets` and s = 1 − t.

    The pair i, j scores ∫ G(A)/t² − ∫ (G(A ∪ i) + G(A ∪ j))/(t²s) + ∫ G(A ∪ i ∪ j)/(t²s²).
    """
    fails, columns, scores, width = out
    size = 1 << length
    sums, integrals = space[: 4 * size], space[4 * size : 7 * size]  # the three integrals of each set
    clear(integrals, 3 * size)
    powers, factors = space[7 * size :], space[7 * size + 4 * length + 12 :]  # t^k; weight × s^(k − 2)/t²
    for vector in range((length + 7) // 8):
        for lane in range(4):
            t, s, weight = rule[0, 4 * vector + lane], rule[1, 4 * vector + lane], rule[2, 4 * vector + lane]
            powers[lane], factors[lane] = 1.0, weight / (t * s) ** 2
            for at in range(lane, 4 * length + 8, 4):
                powers[at + 4], factors[at + 4] = powers[at] * t, factors[at] * s
        subset_sums(others, shares, powers, length, sums)
        for failed in range(size):
            here, at = load(sums, size - 1 - failed), count_bits(failed)
            for k in range(3):
                integrals[3 * failed + k] += total(here * load(factors, at + 2 - k))
    for k in range(len(fails)):
        own, at = fails[k], 0
        for i in range(length):
            with_i = own | 1 << i
            first = integrals[3 * own] - integrals[3 * with_i + 1]
            for j in range(i):
                second = integrals[3 * (own | 1 << j) + 1] - integrals[3 * (with_i | 1 << j) + 2]
                scores[np.uint64(k * width + columns[at + j])] = first - second
            at += i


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
