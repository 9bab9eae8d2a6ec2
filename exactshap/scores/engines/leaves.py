"""The scores that one path gives its own features, for each set of its literals that some row fails.

A set is a bit mask, with bit j for the path's literal j. Each function writes `scores[k, columns[j]]` for the set
`fails[k]`, on a path of value 1. Against a background, a row that fails A reaches the path only with the background
rows that fail a set B disjoint from A. Such a pair gives each feature of B `worth[|B|, |A|]`, and takes
`worth[|A|, |B|]` from each of A, where `worth[a, b]` is (a − 1)!·b!/(a + b)!.
"""

from __future__ import annotations

import numpy as np
from numba import njit
from numba.cpython.unsafe.numbers import trailing_zeros

from exactshap.scores.engines.quads import load, spread, store, total

MAX_SUBSET_BITS = 18
"""The longest path for which a table of all subsets is made."""

_NIBBLES = (np.arange(16)[:, None] >> np.arange(4) & 1).astype(np.float64)


@njit(cache=True)
def independent(
    fails: np.ndarray, probabilities: np.ndarray, rule: np.ndarray, columns: np.ndarray, scores: np.ndarray
) -> None:
    """Owen's integral of the product of the literals, in O(length²) for each set."""
    length, nodes = len(columns), rule.shape[1]
    factor, slope = np.empty((2 * length, nodes)), np.empty((2 * length, nodes))
    for j in range(length):
        for node in range(nodes):
            t, s, p = rule[0, node], rule[1, node], probabilities[j]
            factor[2 * j, node], factor[2 * j + 1, node] = t + s * p, s * p
            slope[2 * j, node], slope[2 * j + 1, node] = (1 - p) / (t + s * p), -1 / s
    quads = nodes // 4
    for quad in range(quads):
        for k in range(len(fails)):
            product = load(rule, 2 * quads + quad)
            for j in range(length):
                product *= load(factor, (2 * j + (fails[k] >> j & 1)) * quads + quad)
            for j in range(length):
                scores[k, columns[j]] += total(
                    product * load(slope, (2 * j + (fails[k] >> j & 1)) * quads + quad)
                )


@njit(cache=True)
def by_subsets(
    fails: np.ndarray,
    others: np.ndarray,
    shares: np.ndarray,
    rule: np.ndarray,
    columns: np.ndarray,
    scores: np.ndarray,
    space: np.ndarray,
) -> None:
    """Against a background, in O(2^length × length²) however many sets there are.

    Let G(A) be the sum of share × t^|B| × (1 − t)^|A| over the B disjoint from A: a subset sum for each node t.
    Feature j scores ∫ G(A)/t − ∫ G(A ∪ j)/(t(1 − t)).
    """
    length, quads = len(columns), rule.shape[1] // 4
    size = 1 << length
    sums, plain, divided = space[: 4 * size], space[4 * size : 5 * size], space[5 * size : 6 * size]
    plain[:], divided[:] = 0.0, 0.0
    powers = np.empty((3, length + 2, 4))  # t^k, then weight × (1 − t)^(k − 1)/t
    for quad in range(quads):
        for lane in range(4):
            t, s, weight = rule[0, 4 * quad + lane], rule[1, 4 * quad + lane], rule[2, 4 * quad + lane]
            powers[0, 0, lane], powers[1, 0, lane] = 1.0, weight / (t * s)
            for k in range(length + 1):
                powers[0, k + 1, lane], powers[1, k + 1, lane] = (
                    powers[0, k, lane] * t,
                    powers[1, k, lane] * s,
                )
        sums[:] = 0.0
        for k in range(len(others)):
            store(sums, others[k], spread(shares[k]) * load(powers, count_bits(others[k])))
        for j in range(0, length - 1, 2):  # two bits at a time
            bit = 1 << j
            for base in range(0, size, 4 * bit):
                for at in range(base, base + bit):
                    a, c = load(sums, at), load(sums, at + 2 * bit)
                    b = load(sums, at + bit) + a
                    store(sums, at + bit, b)
                    store(sums, at + 2 * bit, c + a)
                    store(sums, at + 3 * bit, (load(sums, at + 3 * bit) + c) + b)
        for at in range(size // 2 if length % 2 else 0):
            store(sums, at + size // 2, load(sums, at + size // 2) + load(sums, at))
        for failed in range(size):
            here, at = load(sums, size - 1 - failed), length + 2 + count_bits(failed)
            divided[failed] += total(here * load(powers, at))
            plain[failed] += total(here * load(powers, at + 1))
    for k in range(len(fails)):
        failed = np.uint64(fails[k])
        for j in range(length):
            scores[k, columns[j]] = plain[failed] - divided[failed | np.uint64(1 << j)]


@njit(cache=True)
def by_pairs(
    fails: np.ndarray,
    others: np.ndarray,
    shares: np.ndarray,
    worth: np.ndarray,
    columns: np.ndarray,
    scores: np.ndarray,
) -> None:
    """Against a background, by listing the disjoint pairs, 64 at a time. Exact on integers that stay below 2⁵³."""
    length, words = len(columns), (len(others) + 63) // 64
    passing = np.zeros((words, length + 1), dtype=np.int64)  # for each literal, the others that pass it
    for k in range(len(others)):
        for j in range(length + 1):
            passing[k >> 6, j] |= (~others[k] >> j & 1) << (k & 63)
    met, gains = np.empty(len(others), dtype=np.int64), np.empty(len(others))
    failed, gained = np.empty(length, dtype=np.uint32), np.empty(length + 8)
    for k in range(len(fails)):
        own = 0
        for j in range(length):
            failed[own] = j
            own += fails[k] >> j & 1
        found, loss = 0, 0.0
        for word in range(words):
            disjoint = passing[word, length]
            for at in range(own):
                disjoint &= passing[word, failed[at]]
            while disjoint:
                other = np.uint64(64 * word + trailing_zeros(disjoint))
                disjoint &= disjoint - 1
                size = np.uint64(count_bits(others[other]))
                met[found], gains[found] = others[other], shares[other] * worth[size, own]
                loss += shares[other] * worth[own, size]
                found += 1
        if not found:
            continue
        for quad in range(0, (length + 3) // 4, 2):
            low = high = spread(0.0)
            for at in range(found):
                gain, bits = spread(gains[at]), met[at] >> 4 * quad
                low += gain * load(_NIBBLES, bits & 15)
                high += gain * load(_NIBBLES, bits >> 4 & 15)
            store(gained, quad, low)
            store(gained, quad + 1, high)
        for j in range(length):
            scores[k, columns[j]] = gained[j] - loss * (fails[k] >> j & 1)


@njit(cache=True)
def costs(length: float, sets: float, others: float) -> tuple[float, float]:
    """The cycles of `by_subsets` and of `by_pairs`."""
    subsets = np.ceil(length / 8) * 2**length * (10 + length * (0.6 if length < 14 else 1.0))
    each = 20 + 3 * length + others * (length / 100 + 0.8**length * (12 + length / 2))
    return (
        subsets + 2 * length * sets if length <= MAX_SUBSET_BITS else np.inf,
        2 * length * others + sets * each,
    )


@njit(cache=True, inline="always")
def count_bits(mask: int) -> int:
    count = 0
    while mask:  # compiles to one instruction
        mask &= mask - 1
        count += 1
    return count
