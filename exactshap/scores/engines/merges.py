"""One entity's scores against each row of a table, with the work shared between rows that are alike.

Rows that pass the same tests of a path form a class, and get the same scores from it. Runs of paths are
merged in pairs, up to the whole circuit, and a class of a run is a class of each half. The classes are found
once for the table. An entity then costs one addition for each class of each run.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from exactshap._support.bits import count_bits
from exactshap._support.kernels import inlined, kernel
from exactshap.circuit import Circuit
from exactshap.circuit.paths import paths
from exactshap.circuit.views import view
from exactshap.gates.products import Lists
from exactshap.scores.engines.classes import classify, failures
from exactshap.scores.engines.simd import aligned, load, spread, store
from exactshap.scores.engines.tables import by_feature

_ROWS_IN_A_CLASS = 32
"""A run has few classes if they hold at least so many rows on average."""


class Merges(NamedTuple):
    """Steps, with the halves of a run before it. Step k has the classes `start[k]:start[k + 1]`.

    A step writes a line of scores for each class. The key of a path's class has a bit for each literal that
    fails. The key of a run's class holds its two halves' classes, as the high and the low 32 bits.
    """

    path: np.ndarray  # or -1 for a longer run
    lines: np.ndarray  # the first line of each step, and of its two halves
    start: np.ndarray
    keys: np.ndarray
    short_keys: np.ndarray  # runs' keys with 16 bits for each half, if those fit. They are quicker to read.
    line_of_row: np.ndarray
    height: int  # the lines in all


def plan(circuit: Circuit, cells: np.ndarray) -> Merges:
    """The classes of these rows, for a circuit whose paths are affordable and that has at least one."""
    (start, items), _, test, _ = paths(circuit)
    literals, columns, rows = circuit.lowered.literals, by_feature(circuit, cells), len(cells)
    own = [items[first:last] for first, last in pairwise(start.tolist())]
    shared = np.array([len(a & b) for a, b in pairwise(set(test[path].tolist()) for path in own)])
    plane, (patterns, merged) = np.empty(rows, dtype=np.uint16), np.empty((2, rows), dtype=np.int64)
    hashes = np.empty(8 << rows.bit_length(), dtype=np.uint32)
    steps: list[tuple[int, int, np.ndarray]] = []

    def add(first: int, last: int, slot: int) -> tuple[np.ndarray, int]:
        """Each row's class in a run of paths, and the bits that a class takes."""
        classes = np.empty(rows, dtype=np.uint32)
        if last - first == 1:
            patterns[:] = 0
            failures(literals, own[first], columns, plane, patterns)
            count = classify(patterns, (1 << len(own[first])) - 1, hashes, classes, merged)
            steps.append((first, slot, merged[:count].copy()))
        else:
            margin = max((last - first) // 4, 1)  # which keeps the recursion shallow
            cuts = np.arange(first + margin, last - margin + 1)
            cut = int(cuts[np.argmin(shared[cuts - 1] + abs(2 * cuts - first - last) / (last - first))])
            (left, high), (right, low) = add(first, cut, (slot | 1) + 1), add(cut, last, (slot | 1) + 2)
            np.left_shift(left, low, out=patterns, dtype=np.int64)
            np.bitwise_or(patterns, right, out=patterns)
            count = classify(patterns, (1 << high + low) - 1, hashes, classes, merged)
            steps.append((-1, slot, merged[:count] >> low << 32 | merged[:count] & (1 << low) - 1))
        return classes, (count - 1).bit_length()

    line_of_row, _ = add(0, len(own), 0)
    path, slots, keys = zip(*steps, strict=True)
    slot, counts = np.array(slots), list(map(len, keys))
    heights = np.zeros(slot.max() + 4, dtype=np.int64)
    np.maximum.at(heights, slot, counts)
    lines = (np.cumsum(heights) - heights)[np.column_stack([slot, (slot | 1) + 1, (slot | 1) + 2])]
    bounds = np.cumsum([0, *counts])
    short = [(own >> 16 | own).astype(np.uint32) for own in keys] if rows <= 1 << 16 else [line_of_row[:0]]
    return Merges(
        np.array(path),
        lines,
        bounds,
        np.concatenate(keys),
        np.concatenate(short),
        line_of_row,
        int(heights.sum()),
    )


class Runs(NamedTuple):
    """The longest runs that have few classes. They hold each path once, and take a small part of the work."""

    steps: np.ndarray  # those that these runs need
    start: np.ndarray  # for each of them, where its classes begin in `shares`, or -1 if it is inside a run
    shares: np.ndarray  # the total share of a class's rows


def short_runs(merges: Merges, row_shares: np.ndarray) -> Runs:
    """The runs for rows that have these shares."""
    counts, most = np.diff(merges.start), len(row_shares) // _ROWS_IN_A_CLASS
    is_short, is_inside = np.zeros((2, len(counts)), dtype=bool)
    halves: list[int] = []
    for step, path in enumerate(merges.path.tolist()):
        own = [halves.pop(), halves.pop()] if path < 0 else []
        is_short[step] = is_inside[own] = not own or (counts[step] <= most and is_short[own].all())
        halves.append(step)
    kept = counts * (is_short & ~is_inside)
    start, shares = np.where(kept, np.cumsum(kept) - kept, -1), np.empty(kept.sum())
    _hand_down(merges, np.bincount(merges.line_of_row, row_shares, merges.height), start, shares)
    return Runs(np.flatnonzero(is_short), start[is_short], shares)


class Terms(NamedTuple):
    """What the paths give to one entity's scores."""

    literals: Lists
    column: np.ndarray  # where each literal's feature is in a line, or -1 if it is not wanted
    holding: np.ndarray
    values: np.ndarray
    product_values: np.ndarray


def scores(
    circuit: Circuit,
    merges: Merges,
    entity: np.ndarray,
    values: np.ndarray,
    product_values: np.ndarray,
    features: np.ndarray | None = None,
) -> np.ndarray:
    """Rows × features, when the paths have these values. The time goes with the features, four at a time."""
    features = np.arange(len(circuit.features)) if features is None else features
    with _lines(circuit, merges.height, len(features)) as lines:
        _merge(merges, _terms(circuit, entity, values, product_values, features), lines)
        return lines.take(merges.line_of_row, axis=0)[:, : len(features)]


def moments(
    circuit: Circuit,
    merges: Merges,
    entity: np.ndarray,
    values: np.ndarray,
    product_values: np.ndarray,
    runs: Runs,
) -> np.ndarray:
    """For each column of `scores`, its mean and an upper bound on its standard deviation.

    The standard deviation of a sum is at most the sum of those of its parts, which here are the runs.
    """
    count = len(circuit.features)
    with _lines(circuit, merges.height, count) as lines:
        sums = np.zeros((np.count_nonzero(runs.start >= 0), 2, lines.shape[1]))
        _add_moments(
            merges, _terms(circuit, entity, values, product_values, np.arange(count)), runs, lines, sums
        )
    means, squares = sums[:, 0, :count], sums[:, 1, :count]
    variances = squares * (1 + (len(merges.line_of_row) + 16) * 2.0**-49) - means**2  # allowing for rounding
    return np.array([means.sum(axis=0), np.sqrt(variances.clip(0)).sum(axis=0)])


def _terms(
    circuit: Circuit, entity: np.ndarray, values: np.ndarray, product_values: np.ndarray, features: np.ndarray
) -> Terms:
    literals, column = circuit.lowered.literals, np.full(len(circuit.features), -1)
    column[features] = np.arange(len(features))
    holding = literals.holding(entity)
    return Terms(paths(circuit).literals, column[literals.feature], holding, values, product_values)


@contextmanager
def _lines(circuit: Circuit, height: int, features: int) -> Iterator[np.ndarray]:
    """Aligned lines of whole vectors."""
    size = 4 * -(-features // 4) * height
    space = _spare(circuit).pop("space", np.empty(0))  # taken out, so that no other thread writes to it
    space = space if len(space) >= size + 8 else np.empty(size + 8)
    yield aligned(space)[:size].reshape(height, -1)
    _spare(circuit)["space"] = space


@view
def _spare(circuit: Circuit) -> dict[str, np.ndarray]:
    """Memory that the next entity uses again, since fresh memory is slow to touch."""
    return {}


@kernel
def _merge(merges: Merges, terms: Terms, lines: np.ndarray) -> None:
    for step in range(len(merges.path)):
        _step(merges, terms, step, lines)


@kernel
def _add_moments(merges: Merges, terms: Terms, runs: Runs, lines: np.ndarray, sums: np.ndarray) -> None:
    """Fills in each run's means and mean squares."""
    vectors, run = lines.shape[1] // 4, 0
    for at in range(len(runs.steps)):
        step = runs.steps[at]
        _step(merges, terms, step, lines)
        if runs.start[at] < 0:
            continue
        for v in range(vectors):
            mean, square = spread(0.0), spread(0.0)
            for k in range(merges.start[step + 1] - merges.start[step]):
                score = load(lines, (merges.lines[step, 0] + k) * vectors + v)
                weighted = score * spread(runs.shares[runs.start[at] + k])
                mean, square = mean + weighted, square + weighted * score
            store(sums, 2 * run * vectors + v, mean)
            store(sums, (2 * run + 1) * vectors + v, square)
        run += 1


@inlined
def _step(merges: Merges, terms: Terms, step: int, lines: np.ndarray) -> None:
    literals, column, holding, values, product_values = terms
    path, keys = merges.path[step], merges.keys[merges.start[step] : merges.start[step + 1]]
    line, left, right = merges.lines[step, 0], merges.lines[step, 1], merges.lines[step, 2]
    vectors = lines.shape[1] // 4
    if path < 0 and vectors == 1 and len(merges.short_keys):
        short = merges.short_keys[merges.start[step] : merges.start[step + 1]]
        for k in range(len(short)):
            a, b = left + (short[k] >> 16), right + (short[k] & 0xFFFF)
            store(lines, line + k, load(lines, a) + load(lines, b))
        return
    if path < 0:
        for k in range(len(keys)):
            a, b = (left + (keys[k] >> 32)) * vectors, (right + (keys[k] & 0xFFFFFFFF)) * vectors
            for v in range(vectors):
                store(lines, (line + k) * vectors + v, load(lines, a + v) + load(lines, b + v))
        return
    own, absent = literals.items[literals.start[path] : literals.start[path + 1]], np.int64(0)
    for j in range(len(own)):
        absent |= np.int64(not holding[own[j]]) << j
    for v in range(line * vectors, (line + len(keys)) * vectors):
        store(lines, v, spread(0.0))
    for k in range(len(keys)):
        present = keys[k]  # the path needs these from the entity
        if not present & absent:
            a, b = count_bits(present), count_bits(absent)
            gain, loss = values[path] * product_values[a, b, 0], values[path] * product_values[a, b, 1]
            for j in range(len(own)):
                if column[own[j]] >= 0:
                    lines[line + k, column[own[j]]] = gain * (present >> j & 1) - loss * (absent >> j & 1)


@kernel
def _hand_down(merges: Merges, lines: np.ndarray, start: np.ndarray, shares: np.ndarray) -> None:
    """The steps in reverse: each class hands its share to its class in each half. Some steps keep theirs."""
    for step in range(len(merges.path) - 1, -1, -1):
        keys, line = merges.keys[merges.start[step] : merges.start[step + 1]], merges.lines[step, 0]
        for k in range(len(keys)):
            if start[step] >= 0:
                shares[start[step] + k] = lines[line + k]
            elif merges.path[step] < 0:
                lines[merges.lines[step, 1] + (keys[k] >> 32)] += lines[line + k]
                lines[merges.lines[step, 2] + (keys[k] & 0xFFFFFFFF)] += lines[line + k]
            lines[line + k] = 0.0
