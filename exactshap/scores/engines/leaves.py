"""The scores that one path gives its own features, for each set of its literals that some row fails.

A set is a bit mask, with bit j for the path's literal j. A `rule` starts with as many nodes as the path
needs, and `space` and `integers` are scratch memory.

Against a background, take a row that fails the set A and a background row that fails the set B. A mix of the
two follows the path only if the features of B are present and those of A absent, so A and B must be disjoint.
The index's `product_values` then say what each of these features gains or loses.

Interactions take one more derivative. They are asked for with the index's table `pairs`, which is otherwise
None. The pair of the literals i > j has its scores at `columns[i(i − 1)/2 + j]`.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from exactshap._support.bits import count_bits, lowest_bit
from exactshap._support.kernels import inlined, kernel
from exactshap.scores.engines.simd import clear, load, spread, store, total

MAX_SUBSET_BITS = 18
"""The longest path for which a table of all subsets is made."""

_NIBBLES = (np.arange(16)[:, None] >> np.arange(4) & 1).astype(np.float64)


class PathScores(NamedTuple):
    """Where the results go: a line of `width` scores for each set in `fails`, literal j's at `columns[j]`."""

    fails: np.ndarray
    columns: np.ndarray
    scores: np.ndarray
    width: int


@kernel
def independent(
    path: np.ndarray,
    probabilities: np.ndarray,
    value: float,
    rule: np.ndarray,
    out: PathScores,
    space: np.ndarray,
    pairs: np.ndarray | None,
) -> None:
    """Owen's integral of the product of the literals, in O(length²) for each set.

    `space` gets, by literal, failure and node, the literal's value, and then its derivative over that value.
    """
    fails, columns, scores, width = out
    length, vectors, weights = len(path), len(path) + 7 >> 3, rule[2]
    nodes = 4 * vectors
    for j in range(length):
        for node in range(nodes):
            t, s, p, at = rule[0, node], rule[1, node], probabilities[path[j]], 4 * j * nodes + node
            space[at], space[at + nodes] = t + s * p, s * p
            space[at + 2 * nodes], space[at + 3 * nodes] = (1 - p) / (t + s * p), -1 / s
    for vector in range(vectors):
        for k in range(len(fails)):
            product = spread(value) * load(weights, vector)
            for j in range(length):
                product *= load(space, (4 * j + (fails[k] >> j & 1)) * vectors + vector)
            for i in range(length):
                once = product * load(space, (4 * i + 2 + (fails[k] >> i & 1)) * vectors + vector)
                if pairs is None:
                    scores[np.uint64(k * width + columns[i])] += total(once)
                    continue
                for j in range(i):
                    twice = once * load(space, (4 * j + 2 + (fails[k] >> j & 1)) * vectors + vector)
                    scores[np.uint64(k * width + columns[(i * (i - 1) >> 1) + j])] += total(twice)


@inlined
def _subset_sums(
    others: np.ndarray, shares: np.ndarray, powers: np.ndarray, length: int, sums: np.ndarray
) -> None:
    """Vector C of `sums` becomes the sum of share × t^|B| over the sets B within C."""
    size = 1 << length
    clear(sums, 4 * size)
    for k in range(len(others)):
        share = spread(shares[k]) * load(powers, count_bits(others[k]))
        store(sums, others[k], load(sums, others[k]) + share)
    for j in range(0, length - 1, 2):  # two bits at a time
        bit = 1 << j
        for base in range(0, size, 4 * bit):
            for at in range(base, base + bit):
                a, c = load(sums, at), load(sums, at + 2 * bit)
                b = load(sums, at + bit) + a
                store(sums, at + bit, b)
                store(sums, at + 2 * bit, c + a)
                store(sums, at + 3 * bit, (load(sums, at + 3 * bit) + c) + b)
    half = size >> 1 if length & 1 else 0
    for at in range(half):
        store(sums, at + half, load(sums, at + half) + load(sums, at))


@kernel
def by_subsets(
    length: int,
    others: np.ndarray,
    shares: np.ndarray,
    rule: np.ndarray,
    out: PathScores,
    space: np.ndarray,
    pairs: np.ndarray | None,
) -> None:
    """Against a background, in O(2^length × length²) however many sets there are.

    Let s = 1 − t, and G(A) be the sum of share × t^|B| × s^|A| over the B disjoint from A: a subset sum for
    each node t. Feature j scores ∫ G(A)/t − ∫ G(A ∪ j)/(ts). The pair i, j scores
    ∫ G(A)/t² − ∫ (G(A ∪ i) + G(A ∪ j))/(t²s) + ∫ G(A ∪ i ∪ j)/(t²s²).
    """
    fails, columns, scores, width = out
    size, order = 1 << length, 1 if pairs is None else 2
    integrals = space[4 * size :]  # those of each set, side by side
    clear(integrals, (order + 1) * size)
    powers, factors = space[7 * size :], space[7 * size + 4 * length + 12 :]  # t^k; weight × s^k/(ts)^order
    for vector in range(length + 7 >> 3):
        for lane in range(4):
            t, s, weight = rule[0, 4 * vector + lane], rule[1, 4 * vector + lane], rule[2, 4 * vector + lane]
            powers[lane], factors[lane] = 1.0, weight / (t * s if pairs is None else t * s * t * s)
            for at in range(lane, 4 * (length + order), 4):
                powers[at + 4], factors[at + 4] = powers[at] * t, factors[at] * s
        _subset_sums(others, shares, powers, length, space)
        for failed in range(size):
            here, at = load(space, size - 1 - failed), count_bits(failed) + order
            for k in range(order + 1):
                integrals[np.uint64((order + 1) * failed + k)] += total(here * load(factors, at - k))
    for k in range(len(fails)):
        own = fails[k]
        for i in range(length):
            with_i = own | 1 << i
            once = integrals[np.uint64((order + 1) * own)] - integrals[np.uint64((order + 1) * with_i + 1)]
            if pairs is None:
                scores[np.uint64(k * width + columns[i])] = once
                continue
            for j in range(i):
                with_j = integrals[3 * (own | 1 << j) + 1] - integrals[3 * (with_i | 1 << j) + 2]
                scores[np.uint64(k * width + columns[(i * (i - 1) >> 1) + j])] = once - with_j


@kernel
def by_pairs(
    others: np.ndarray,
    shares: np.ndarray,
    product_values: np.ndarray,
    out: PathScores,
    space: np.ndarray,
    integers: np.ndarray,
) -> None:
    """Against a background, by listing the disjoint pairs. Exact on integers that stay below 2⁵³."""
    fails, columns, scores, width = out
    length, words = len(columns), len(others) + 63 >> 6
    failed, met, gained, gains = integers, integers[64:], space, space[64:]
    passing = met[len(others) :]  # 64 words for each 64 others: those that pass each literal, then all
    clear(passing, 64 * words)
    for k in range(len(others)):
        for j in range(length + 1):
            passing[np.uint64(k & -64 | j)] |= (~others[k] >> j & 1) << (k & 63)
    for k in range(len(fails)):
        own = 0
        for j in range(length):
            failed[own] = j
            own += fails[k] >> j & 1
        found, loss = 0, 0.0
        for word in range(words):
            disjoint = passing[np.uint64(64 * word + length)]
            for at in range(own):
                disjoint &= passing[np.uint64(64 * word + failed[at])]
            while disjoint:
                other = np.uint64(64 * word + lowest_bit(disjoint))
                disjoint &= disjoint - 1
                size = np.uint64(count_bits(others[other]))
                met[found], gains[found] = others[other], shares[other] * product_values[size, own, 0]
                loss += shares[other] * product_values[size, own, 1]
                found += 1
        if not found:
            continue
        for vector in range(length + 7 >> 3):
            low = high = spread(0.0)
            for at in range(found):
                gain, bits = spread(gains[at]), met[at] >> 8 * vector
                low += gain * load(_NIBBLES, bits & 15)
                high += gain * load(_NIBBLES, bits >> 4 & 15)
            store(gained, 2 * vector, low)
            store(gained, 2 * vector + 1, high)
        for j in range(length):
            scores[np.uint64(k * width + columns[j])] = gained[j] - loss * (fails[k] >> j & 1)


@kernel
def costs(length: int, sets: int, others: int) -> tuple[float, float]:
    """The cycles of `by_subsets` and of `by_pairs`."""
    by_pairs = 2 * length * others + sets * (
        20 + 3 * length + others * (length / 64 + 20 * math.exp(-0.223 * length))
    )
    if length > MAX_SUBSET_BITS:
        return np.inf, by_pairs
    each = 10 + length * (0.7 if length < 14 else 1.2)
    return (length + 7) // 8 * math.exp(0.693 * length) * each + 2 * length * sets, by_pairs
