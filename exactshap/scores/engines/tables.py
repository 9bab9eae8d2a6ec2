"""Scores of many rows from tables, for a circuit with few enough paths.

Neighbouring paths form a group with a few tests. Rows that those tests do not tell apart form a class and share
one line of the group's table, and so do the rows of a background. Each path merges the classes further, by its own
literals, before `leaves` scores them. A row then costs one addition for each feature of each group.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np
from numba import njit

from exactshap.circuit import Circuit
from exactshap.circuit.cells import CellSets
from exactshap.circuit.paths import Paths, extent, paths
from exactshap.scores.engines import BATCH, leaves
from exactshap.scores.engines.laws import Independent, Law
from exactshap.scores.engines.quads import load, quadrature, quads_for, spread, store

MAX_BITS = 62
"""The most tests in a group, and so on a path."""
_ROWS = 1 << 15
"""Rows at a time, which bounds the memory beside the output."""


class Absent(NamedTuple):
    """The literals' `probabilities`, or else a background: `cells` as features × rows, and their `shares`.

    `worth` is as `leaves` defines it, or a multiple in integers, which asks for no rounding if `whole`.
    """

    probabilities: np.ndarray
    cells: np.ndarray
    shares: np.ndarray
    worth: np.ndarray
    whole: bool


def affordable(circuit: Circuit) -> bool:
    """Whether the paths are short enough for bit masks, and take memory in proportion to the gates."""
    size = extent(circuit)
    return size.degree <= MAX_BITS and size.steps <= 64 * len(circuit.lowered.gates.left) + (1 << 22)


def cost(circuit: Circuit, rows: int, law: Law) -> float:
    if not affordable(circuit):
        return math.inf
    size = extent(circuit)
    length = size.literals / max(size.paths, 1)
    sets = min(rows, _ROWS, 2**length)
    if isinstance(law, Independent):
        others, scoring = 0, quads_for(size.degree) * length * (50 + 5 * sets)
    else:
        others = len(law.cells)
        scoring = min(leaves.costs.py_func(length, sets, min(others, 2**length)))
    lookups = (rows * (4 + length) + 6 * others) * min(1, (8 * sets / max(rows, 1)) ** 0.5 + 0.1)
    return 3e5 + 40 * size.steps + size.paths * (lookups + math.ceil(rows / _ROWS) * (2000 + scoring))


def add_scores(circuit: Circuit, cells: np.ndarray, law: Law, out: np.ndarray) -> None:
    none = np.zeros(0)
    if isinstance(law, Independent):
        absent = Absent(law.probabilities, by_feature(circuit, cells[:0]), none, _worth(), False)
    else:
        absent = Absent(none, by_feature(circuit, law.cells), law.shares, _worth(), False)
    values = paths(circuit).coefficients(circuit.lowered.constants.floats)
    for rows, scores, _ in tabulate(circuit, values, cells, absent, cost(circuit, len(cells), law)):
        out[rows] += scores


def tabulate(
    circuit: Circuit, values: np.ndarray, cells: np.ndarray, absent: Absent, cycles: float
) -> Iterator[tuple[slice, np.ndarray, float]]:
    """Runs of rows with their scores, when the paths have these values, and a background's total output."""
    terms, degree = paths(circuit), extent(circuit).degree
    runs = max(math.ceil(len(cells) / _ROWS), 1)
    length, taken = (
        max(math.ceil(len(cells) / runs), 1),
        int(len(values) * min(BATCH * runs / cycles, 1)) + 16,
    )
    rules = np.zeros((quads_for(degree), 12 * quads_for(degree)))
    for k, rule in enumerate(rules):
        rule[: 12 * k + 12] = quadrature(8 * k + 8).flat
    for run in range(runs):
        rows = slice(run * length, (run + 1) * length)
        columns = by_feature(circuit, cells[rows])
        scores, base = np.zeros(columns.shape), 0.0
        for first in range(0, len(values), taken):
            some = values[first : first + taken]
            base += _tabulate(terms, circuit.lowered.literals, first, some, columns, absent, rules, scores)
        yield rows, scores.T, base


def by_feature(circuit: Circuit, cells: np.ndarray) -> np.ndarray:
    """Cells as features × rows, in a narrow type where they fit, so that more are compared at once."""
    narrow = all(domain.size < 1 << 15 for domain in circuit.domains)
    return np.ascontiguousarray(cells.T, dtype=np.int16 if narrow else np.int32)


@cache
def _worth() -> np.ndarray:
    sizes = range(MAX_BITS + 1)
    return np.array([[1 / (a * math.comb(a + b, a)) if a else 0.0 for b in sizes] for a in sizes])


@njit(cache=True)
def _tabulate(
    terms: Paths,
    literals: CellSets,
    offset: int,
    values: np.ndarray,
    cells: np.ndarray,
    absent: Absent,
    rules: np.ndarray,
    out: np.ndarray,
) -> float:
    """Adds the scores of the paths from `offset` on, which have these values, to `out`: features × rows."""
    rows, others = cells.shape[1], len(absent.shares)
    most = max(rows, others)
    index = np.full(max(1 << 16, 4 << int(np.log2(most + 1))), -1, dtype=np.int32)
    keys, shares = np.empty((5, most), dtype=np.int64), np.empty((3, others))
    classes, plane = np.empty((3, most), dtype=np.uint32), np.empty(most, dtype=np.uint16)
    tables = np.empty((2, rows * 64))
    subsets = np.empty(6 << leaves.MAX_SUBSET_BITS if others else 0)
    chosen, features = np.empty(MAX_BITS, dtype=np.int32), np.empty(MAX_BITS, dtype=np.int32)
    bits, columns = np.empty(MAX_BITS, dtype=np.uint32), np.empty(MAX_BITS, dtype=np.uint32)
    chances = np.empty(MAX_BITS)
    first, limit, base = offset, 8, 0.0
    while first < offset + len(values):
        stop, tests = _group(terms, first, offset + len(values), limit, chosen)
        used = 0
        for literal in chosen[:tests]:
            features[used] = literals.feature[literal]
            used += _find(features, features[used]) == used
        quads = (used + 3) // 4

        _outcomes(literals, chosen[:tests], absent.cells, plane, keys[0])
        backdrop = _classify(keys[0, :others], tests, index, classes[2], keys[1])
        _merge(absent.shares, classes[2], shares[0, : len(backdrop)])
        _outcomes(literals, chosen[:tests], cells, plane, keys[0])
        patterns = _classify(keys[0, :rows], tests, index, classes[0], keys[2])
        table = tables[0, : 4 * quads * len(patterns)]
        table[:] = 0.0

        for path in range(first, stop):
            length, wanted = terms.start[path + 1] - terms.start[path], 0
            for j in range(length):
                literal = terms.literal[terms.start[path] + j]
                bits[j] = bit = _bit(terms.test, chosen, tests, literal)
                columns[j] = _find(features, literals.feature[literal])
                wanted |= (terms.side[literal] == terms.side[chosen[bit]]) << bit
                chances[j] = 0.0 if others else absent.probabilities[literal]
            fails = _failures(patterns, wanted, bits[:length], tests, index, keys[0], classes[1], keys[3])
            scores = tables[1, : 4 * quads * len(fails)].reshape((len(fails), 4 * quads))
            tables[1, : scores.size] = 0.0
            nodes = 4 * max((length + 7) // 8, 1)
            rule = rules[nodes // 4 - 1, : 3 * nodes].reshape((3, nodes))
            if others:
                missed = _failures(
                    backdrop, wanted, bits[:length], tests, index, keys[0], classes[2], keys[4]
                )
                _merge(shares[0, : len(backdrop)], classes[2], shares[1, : len(missed)])
                for k in range(len(missed)):
                    base += values[path - offset] * shares[1, k] if missed[k] == 0 else 0.0
                dense, sparse = leaves.costs(float(length), float(len(fails)), float(len(missed)))
                if dense < sparse and not absent.whole:
                    leaves.by_subsets(fails, missed, shares[1], rule, columns[:length], scores, subsets)
                else:
                    leaves.by_pairs(fails, missed, shares[1], absent.worth, columns[:length], scores)
            else:
                leaves.independent(fails, chances, rule, columns[:length], scores)
            value, merged = spread(values[path - offset]), classes[1]
            for k in range(len(patterns)):
                for quad in range(quads):
                    at = k * quads + quad
                    store(table, at, load(table, at) + value * load(scores, merged[k] * quads + quad))

        _look_up(table, 4 * quads, classes[0], features[:used], out)
        # A larger group spares work on rows and adds work on classes: keep the two about level.
        on_classes = (stop - first) * (len(patterns) * (6 + 2 * quads) + 8 * len(backdrop))
        on_rows = rows * (5 + used) + 8 * others + 1000
        limit = (
            min(limit + 1, MAX_BITS) if 2 * on_classes < on_rows else max(limit - (on_classes > on_rows), 1)
        )
        first = stop
    return base


@njit(cache=True)
def _group(terms: Paths, first: int, last: int, limit: int, chosen: np.ndarray) -> tuple[int, int]:
    """Takes paths while their tests stay within the limit, and chooses a literal for each test.

    Gives the end of the group and the number of tests.
    """
    tests = 0
    for path in range(first, last):
        more = tests
        for literal in terms.literal[terms.start[path] : terms.start[path + 1]]:
            if _bit(terms.test, chosen, tests, literal) == tests:
                if more >= limit and path > first:
                    return path, tests
                chosen[more] = literal
                more += 1
        tests = more
    return last, tests


@njit(cache=True, inline="always")
def _bit(test: np.ndarray, chosen: np.ndarray, tests: int, literal: int) -> int:
    """Where a literal's test is among those chosen, or `tests`."""
    bit = 0
    while bit < tests and test[chosen[bit]] != test[literal]:
        bit += 1
    return bit


@njit(cache=True, inline="always")
def _find(items: np.ndarray, item: int) -> int:
    at = 0
    while items[at] != item:
        at += 1
    return at


@njit(cache=True)
def _outcomes(
    literals: CellSets, chosen: np.ndarray, cells: np.ndarray, plane: np.ndarray, keys: np.ndarray
) -> None:
    """Sets bit k of each row's key to whether the chosen literal k holds. Works on 16 bits at a time."""
    rows = cells.shape[1]
    keys[:rows] = 0
    for shift in range(0, len(chosen), 16):
        plane[:rows] = 0
        for k in range(shift, min(shift + 16, len(chosen))):
            column, bit = cells[literals.feature[chosen[k]]], np.uint16(1 << k - shift)
            for at in range(literals.start[chosen[k]], literals.start[chosen[k] + 1], 2):
                low, high = cells.dtype.type(literals.bounds[at]), cells.dtype.type(literals.bounds[at + 1])
                for row in range(rows):
                    plane[row] |= bit if (column[row] >= low) & (column[row] < high) else np.uint16(0)
        for row in range(rows):
            keys[row] |= np.int64(plane[row]) << shift


@njit(cache=True)
def _classify(
    keys: np.ndarray, bits: int, index: np.ndarray, classes: np.ndarray, distinct: np.ndarray
) -> np.ndarray:
    """The distinct keys, with each key's place among them in `classes`. Spoils the keys.

    `index` is a hash table, all -1 before and after. Keys of few enough bits are their own slots.
    """
    shift, last = np.uint64(64 - leaves.count_bits(len(index) - 1)), np.uint64(len(index) - 1)
    factor = np.uint64(1) << shift if 1 << bits <= len(index) else np.uint64(0x9E3779B97F4A7C15)
    count = 0
    for k in range(len(keys)):
        key = keys[k]
        slot = np.uint64(key) * factor >> shift
        while index[slot] >= 0 and distinct[np.uint32(index[slot])] != key:
            slot = (slot + np.uint64(1)) & last
        if index[slot] < 0:
            index[slot], distinct[count], keys[count] = count, key, slot
            count += 1
        classes[k] = index[slot]
    for k in range(count):
        index[np.uint64(keys[k])] = -1
    return distinct[:count]


@njit(cache=True)
def _failures(
    patterns: np.ndarray,
    wanted: int,
    bits: np.ndarray,
    tests: int,
    index: np.ndarray,
    keys: np.ndarray,
    classes: np.ndarray,
    distinct: np.ndarray,
) -> np.ndarray:
    """The distinct sets of a path's literals that the patterns fail, with each pattern's place in `classes`."""
    care = 0
    for bit in bits:
        care |= 1 << bit
    for k in range(len(patterns)):
        keys[k] = (patterns[k] ^ wanted) & care
    fails = _classify(keys[: len(patterns)], tests, index, classes, distinct)
    for k in range(len(fails)):
        keys[k], fails[k] = fails[k], 0
    for j in range(len(bits)):
        bit = np.uint64(bits[j])
        for k in range(len(fails)):
            fails[k] |= np.int64(np.uint64(keys[k]) >> bit & np.uint64(1)) << j
    return fails


@njit(cache=True)
def _merge(shares: np.ndarray, classes: np.ndarray, merged: np.ndarray) -> None:
    merged[:] = 0.0
    for k in range(len(shares)):
        merged[classes[k]] += shares[k]


@njit(cache=True)
def _look_up(
    table: np.ndarray, width: int, classes: np.ndarray, features: np.ndarray, out: np.ndarray
) -> None:
    """Adds each row's line of the table to its scores, four features at a time while there are so many."""
    whole = len(features) // 4 * 4
    for j in range(0, whole, 4):
        a, b, c, d = out[features[j]], out[features[j + 1]], out[features[j + 2]], out[features[j + 3]]
        for row in range(len(a)):
            at = np.uint64(classes[row] * width + j)
            a[row] += table[at]
            b[row] += table[at + np.uint64(1)]
            c[row] += table[at + np.uint64(2)]
            d[row] += table[at + np.uint64(3)]
    for j in range(whole, len(features)):
        a = out[features[j]]
        for row in range(len(a)):
            a[row] += table[np.uint64(classes[row] * width + j)]
