"""The kernel of `tables`, which scores many rows by looking them up.

Neighbouring paths form a group, which makes few distinct tests. A row's outcomes on these tests are the bits
of its pattern. Rows with the same pattern form a class, and share one line of the group's table of scores.
The rows of a background are merged in the same way. Each half of a group has fewer tests and so fewer
classes, down to single paths, which `leaves` scores. A table is the sum of its halves' tables, so a row costs
one addition for each feature of each group.

For interactions, a table has a column for each pair of features that share a path. `pair_values` is then the
index's table. An argument that does not apply is None, and numba then leaves out the code that needs it.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from exactshap._support.bits import count_bits
from exactshap._support.kernels import kernel
from exactshap.circuit.literals import Literals
from exactshap.circuit.paths import Paths
from exactshap.scores.engines import leaf_pairs, leaves
from exactshap.scores.engines.classes import classify, failures, packed
from exactshap.scores.engines.simd import clear, load, store, transposed

MAX_BITS = 62
"""The most tests in a group, and so on a path."""
_MAX_PATHS = 64
_PARTS = 24
"""Two for each level of halving, where a half is at least a third."""


class Others(NamedTuple):
    """A background: `cells` as features × rows, and their `shares`.

    `product_values` is the index's table. If `whole`, all numbers are integers, and none may be rounded.
    """

    cells: np.ndarray
    shares: np.ndarray
    product_values: np.ndarray
    whole: bool


class Work(NamedTuple):
    """The kernel's memory, of which it touches only what the classes fill.

    Part 0 is the group, and parts 2k and 2k + 1 are the halves of the part that is open k - 1 levels down.
    Part 1 holds the rows themselves. Side 0 is the explained rows, and side 1 the background.
    """

    spans: np.ndarray  # each part's first and last path in the group, and its parent
    counts: np.ndarray  # by part and side: the number of classes
    patterns: np.ndarray  # by part and side: each class's pattern
    classes: np.ndarray  # by part and side: the class of each class of the parent
    shares: np.ndarray  # by part: the share of each class of the background
    tables: np.ndarray  # by part: a line of scores for each class of the rows
    chosen: np.ndarray  # for each bit, the literal that fails where it is set
    features: np.ndarray  # the feature, or the pair, of each column of the tables
    places: np.ndarray  # by path: each literal's bit, then each literal's or each pair's column
    masks: np.ndarray  # by path: its bits, then those that it wants set
    sets: np.ndarray  # by side: the sets of literals that a path's classes fail
    hashes: np.ndarray
    plane: np.ndarray
    space: np.ndarray
    integers: np.ndarray

    @classmethod
    def of(cls, rows: int, others: int, columns: int) -> Work:
        """For tables of at most so many columns."""
        most = max(rows, others) + 4
        return cls(
            np.zeros((_PARTS, 3), dtype=np.int64),
            np.zeros((_PARTS, 2), dtype=np.int64),
            np.empty((_PARTS, 2, most), dtype=np.int64),
            np.zeros((_PARTS, 2, most), dtype=np.uint32),
            np.empty((_PARTS, others)),
            np.empty((_PARTS, rows * (columns + 3))),
            np.empty(MAX_BITS, dtype=np.int32),
            np.empty(columns + 4, dtype=np.int32),
            np.empty((_MAX_PATHS, 2, max(columns, MAX_BITS)), dtype=np.uint32),
            np.empty((_MAX_PATHS, 2), dtype=np.int64),
            np.empty((2, most), dtype=np.int64),
            np.empty(8 << most.bit_length(), dtype=np.uint32),
            np.empty(most, dtype=np.uint16),
            np.empty((8 << leaves.MAX_SUBSET_BITS) + others),
            np.empty(2 * others + 128, dtype=np.int64),
        )


@kernel
def add_paths(
    paths: Paths,
    literals: Literals,
    first: int,
    last: int,
    values: np.ndarray,
    cells: np.ndarray,
    probabilities: np.ndarray | None,
    background: Others | None,
    rules: np.ndarray,
    work: Work,
    out: np.ndarray,
    pair_values: np.ndarray | None,
) -> float:
    """Adds the scores of some paths to `out`, and gives their total output on the background.

    Absent features follow the literals' `probabilities`, or else the `background`.
    `cells` is features × rows. `out` has a line for each score and one more, and rows up to a multiple of 4.
    """
    spans, counts, patterns, classes, shares, tables, chosen, features, places, masks = work[:10]
    sets, hashes, plane, space, integers = work[10:]
    (start, items), _, test, side = paths
    rows, others, feature, base = cells.shape[1], 0, literals.feature, 0.0
    limit: Any = np.int64(12)  # for a plain constant, numba would compile `_gather` once more
    if background is not None:
        other_cells, row_shares, product_values, whole = background
        others = len(row_shares)
        for other in range(others):
            shares[1, other] = row_shares[other]
    counts[1, 0], counts[1, 1] = rows, others
    while first < last:
        own = start[first : min(last, first + _MAX_PATHS) + 1]
        size, tests, used = _gather(own, items, test, side, feature, limit, chosen, features, places, masks)
        if pair_values is not None:
            size, used = _gather_pairs(own, items, feature, size, features, places)
        vectors, tested = used + 3 >> 2, chosen[:tests]
        failures(literals, tested, cells, plane, patterns[1, 0])
        if background is not None:
            failures(literals, tested, other_cells, plane, patterns[1, 1])
        spans[0, 0], spans[0, 1], spans[0, 2] = 0, size - 1, 1
        part = on_classes = np.int64(0)
        while True:
            low, high, parent = spans[part, 0], spans[part, 1], spans[part, 2]
            bits = _bits_of(masks, low, high)
            _merge_classes(bits, part, parent, counts, patterns, classes, shares, hashes)
            if low < high:
                on_classes += counts[part, 0] + counts[part, 1]
                middle, half = _middle(masks, low, high), (part | 1) + 1
                spans[half, 0], spans[half, 1], spans[half, 2] = low, middle, part
                spans[half + 1, 0], spans[half + 1, 1], spans[half + 1, 2] = middle + 1, high, part
                part = half
                continue
            path, value = items[own[low] : own[low + 1]], values[first + low]
            length = count = len(path)
            if pair_values is not None:
                count = length * (length - 1) >> 1
            fails, place = sets[0, : counts[part, 0]], places[low, 0, :length]
            packed(patterns[part, 0], masks[low, 1], place, fails)
            table, rule = tables[part], rules[length - 1 >> 3 if length else 0]
            clear(table, len(fails) * 4 * vectors)
            scores = leaves.PathScores(fails, places[low, 1, :count], table, 4 * vectors)
            if probabilities is not None:
                leaves.independent(path, probabilities, value, rule, scores, space, pair_values)
            if background is not None:
                share, missed = shares[part], sets[1, : counts[part, 1]]
                packed(patterns[part, 1], masks[low, 1], place, missed)
                for other in range(len(missed)):
                    share[other] *= value
                    base += share[other] if missed[other] == 0 else 0.0
                by_subsets, by_pairs = leaves.costs(length, len(fails), len(missed))
                if pair_values is not None:
                    by_pairs *= 4 if leaf_pairs.is_stable(rule) else 0
                if by_subsets < by_pairs and not whole:
                    leaves.by_subsets(length, missed, share, rule, scores, space, pair_values)
                elif pair_values is not None:
                    leaf_pairs.by_pairs(length, missed, share, pair_values, scores, space)
                else:
                    leaves.by_pairs(missed, share, product_values, scores, space, integers)
            while part & 1:
                parent = spans[part, 2]
                _add_halves(tables, classes, part, parent, counts[parent, 0], vectors)
                part = parent
            if not part:
                break
            part += 1
        for spare in range(used, 4 * vectors):
            features[spare] = len(out) - 1
        _look_up(tables[0], classes[0, 0], features, vectors, out)
        # A larger group spares work on rows and adds work on classes: this balance was measured.
        crowded = 6 * on_classes > rows + others + 3000
        limit = max(tests - 1, 1) if crowded else min(limit + (tests + 6 > limit), MAX_BITS)
        first += size
    return base


@kernel
def _gather(
    start: np.ndarray,
    items: np.ndarray,
    test: np.ndarray,
    side: np.ndarray,
    feature: np.ndarray,
    limit: int,
    chosen: np.ndarray,
    features: np.ndarray,
    places: np.ndarray,
    masks: np.ndarray,
) -> tuple[int, int, int]:
    """Takes paths while their tests stay within the limit. Gives the numbers of paths, tests and features."""
    tests = used = 0
    for k in range(len(start) - 1):
        before, care, wanted = (k, tests, used), 0, 0
        for j in range(start[k + 1] - start[k]):
            literal, bit, column = items[start[k] + j], 0, 0
            while bit < tests and test[chosen[bit]] != test[literal]:
                bit += 1
            if bit == tests:
                if tests >= limit and k:
                    return before
                chosen[bit], tests = literal, tests + 1
            features[used] = feature[literal]
            while features[column] != features[used]:
                column += 1
            used += column == used
            places[k, 0, j], places[k, 1, j] = bit, column
            care |= 1 << bit
            wanted |= (side[literal] != side[chosen[bit]]) << bit
        masks[k, 0], masks[k, 1] = care, wanted
    return len(start) - 1, tests, used


@kernel
def _gather_pairs(
    start: np.ndarray,
    items: np.ndarray,
    feature: np.ndarray,
    size: int,
    pairs: np.ndarray,
    places: np.ndarray,
) -> tuple[int, int]:
    """Gives columns to the pairs on a group's paths, while they fit. Gives the numbers of paths and pairs."""
    used = 0
    for k in range(size):
        before, at = used, 0
        for i in range(start[k], start[k + 1]):
            for j in range(start[k], i):
                a, b = np.int64(feature[items[i]]), np.int64(feature[items[j]])
                pairs[used], column = max(a, b) * (max(a, b) - 1) // 2 + min(a, b), 0 if k else used
                while pairs[column] != pairs[used]:
                    column += 1
                used += column == used
                if used > len(pairs) - 4:
                    return k, before
                places[k, 1, at], at = column, at + 1
    return size, used


@kernel
def _bits_of(masks: np.ndarray, low: int, high: int) -> int:
    bits = 0
    for k in range(low, high + 1):
        bits |= masks[k, 0]
    return bits


@kernel
def _middle(masks: np.ndarray, low: int, high: int) -> int:
    """The last path of a first half, within the middle third, that shares least with the next path."""
    third = (high - low) // 3
    best = low + third
    for k in range(best + 1, high - third):
        if count_bits(masks[k, 0] & masks[k + 1, 0]) < count_bits(masks[best, 0] & masks[best + 1, 0]):
            best = k
    return best


@kernel
def _merge_classes(
    bits: int,
    part: int,
    parent: int,
    counts: np.ndarray,
    patterns: np.ndarray,
    classes: np.ndarray,
    shares: np.ndarray,
    hashes: np.ndarray,
) -> None:
    """Finds a part's classes among its parent's."""
    for side in range(2):
        given = patterns[parent, side, : counts[parent, side]]
        counts[part, side] = classify(given, bits, hashes, classes[part, side], patterns[part, side])
    merged = shares[part]
    clear(merged, counts[part, 1])
    for k in range(counts[parent, 1]):
        merged[classes[part, 1, k]] += shares[parent, k]


@kernel
def _add_halves(
    tables: np.ndarray, classes: np.ndarray, second: int, parent: int, lines: int, vectors: int
) -> None:
    table, a, b = tables[parent], tables[second - 1], tables[second]
    of_a, of_b = classes[second - 1, 0], classes[second, 0]
    for k in range(lines):
        line_a, line_b = of_a[k] * vectors, of_b[k] * vectors
        for vector in range(vectors):
            store(table, k * vectors + vector, load(a, line_a + vector) + load(b, line_b + vector))


@kernel
def _look_up(
    table: np.ndarray, classes: np.ndarray, features: np.ndarray, vectors: int, out: np.ndarray
) -> None:
    """Adds each row's line of the table to its scores, four rows by four features at a time."""
    blocks = out.shape[1] >> 2
    for first in range(0, blocks, 256):  # these rows' lines stay in the cache
        for vector in range(vectors):
            own = (
                features[4 * vector],
                features[4 * vector + 1],
                features[4 * vector + 2],
                features[4 * vector + 3],
            )
            for block in range(max(first, 0), min(first + 256, blocks)):
                columns = transposed(
                    load(table, classes[4 * block] * vectors + vector),
                    load(table, classes[4 * block + 1] * vectors + vector),
                    load(table, classes[4 * block + 2] * vectors + vector),
                    load(table, classes[4 * block + 3] * vectors + vector),
                )
                for j in range(4):
                    store(out, own[j] * blocks + block, load(out, own[j] * blocks + block) + columns[j])
