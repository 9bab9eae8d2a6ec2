"""An objective over polytopes, as a sum of integrated products."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from numba import njit

from exactshap.gates.layout import Gates
from exactshap.objective import Point
from exactshap.objective.polytopes import Block

MAX_ENTRIES = 40_000_000
"""The most inputs in all of a circuit's products together, for which they are listed."""

MAX_FACTORS = 200
"""The most inputs in one product, for which products are listed."""


class Lists(NamedTuple):
    """List k is `items[start[k]:start[k + 1]]`."""

    start: np.ndarray
    items: np.ndarray

    def take(self, chosen: np.ndarray) -> Lists:
        """Some of the lists."""
        lengths = self.start[chosen + 1] - self.start[chosen]
        start = np.append(0, np.cumsum(lengths))
        return Lists(
            start, self.items[np.repeat(self.start[chosen] - start[:-1], lengths) + np.arange(start[-1])]
        )

    def where(self, kept: np.ndarray) -> Lists:
        """Every list, with some of the items."""
        return Lists(np.append(0, np.cumsum(kept))[self.start], self.items[kept])


class Terms(NamedTuple):
    """The sum over terms of `weight` × the integral over t in [0, 1] of a product of `factors`.

    A factor is a mixture p·a + (1 − p)·b, where p is the share of a block's mass that is in one of the `sets`.
    Its `kind` picks a and b from `KINDS`. A term's factors are of different blocks, in order. A set lists
    variables, numbered through all blocks, and its mass is their sum with the signs −, +, −, +, ….
    """

    factors: Lists
    kind: np.ndarray
    weight: np.ndarray
    """Floats within `MAX_FACTORS` roundings of the weights."""
    exact_weight: Callable[[int], Fraction]
    sets: Lists

    def exactly(self, chosen: np.ndarray) -> Terms:
        """Some of the terms, with Fractions for weights and only their own sets."""
        start, at = Lists(self.factors.start, np.arange(len(self.kind))).take(chosen)
        used, factors = np.unique(self.factors.items[at], return_inverse=True)
        weight = np.array([self.exact_weight(k) for k in chosen.tolist()], dtype=object)
        return Terms(Lists(start, factors), self.kind[at], weight, weight.item, self.sets.take(used))


KINDS = np.array([[[1, 0], [0, 0]], [[1, 1], [0, 1]], [[-1, -1], [0, 0]], [[0, 0], [1, 1]]])
"""a and b, each at t = 0 and t = 1: a share that slides to 0, one that slides to 1, and the slopes of those."""


@dataclass(frozen=True, eq=False)
class Blockwise:
    """`sign` times a function of the masses of each block's atoms, which have one `total` in every block."""

    blocks: tuple[Block, ...]
    total: int
    start: Point
    """A point to search from."""
    evaluate: Callable[[Point], Fraction]
    listing: Callable[[], Terms | None]
    """The terms, unless they are too many."""
    sign: int = 1

    def __neg__(self) -> Blockwise:
        return replace(self, sign=-self.sign)

    def value(self, point: Point) -> Fraction:
        return self.sign * self.evaluate(point)


def products(gates: Gates, rank: np.ndarray) -> Lists | None:
    """The inputs of each product in the expanded output, by rising rank, or None if they are too many.

    Inputs of negative rank are 1, and are left out.
    """
    count, entries, longest = _measure(gates, rank)
    if entries > MAX_ENTRIES or count > MAX_ENTRIES or longest > MAX_FACTORS:
        return None
    return Lists(*_list_products(gates, rank, int(count), int(entries)))


@njit(cache=True)
def _measure(gates: Gates, rank: np.ndarray) -> tuple[float, float, float]:
    size = np.zeros((gates.inputs + len(gates.start) - 1, 3))
    for k in range(gates.inputs):
        size[k, 0] = 1.0
        size[k, 1] = size[k, 2] = 1.0 if rank[k] >= 0 else 0.0
    for g in range(len(gates.start) - 1):
        slot = gates.inputs + g
        for e in range(gates.start[g], gates.start[g + 1]):
            a, b = gates.left[e], gates.right[e]
            size[slot, 0] = min(size[slot, 0] + size[a, 0] * size[b, 0], 1e99)
            size[slot, 1] = min(size[slot, 1] + size[a, 1] * size[b, 0] + size[a, 0] * size[b, 1], 1e99)
            size[slot, 2] = max(size[slot, 2], size[a, 2] + size[b, 2])
    return size[-1, 0], size[-1, 1], size[-1, 2]


@njit(cache=True)
def _list_products(gates: Gates, rank: np.ndarray, count: int, entries: int) -> tuple[np.ndarray, np.ndarray]:
    """Backtracking. The slots still to be multiplied in are a linked list in `agenda`, whose tails are shared."""
    start, items = np.zeros(count + 1, dtype=np.int64), np.empty(entries, dtype=np.int32)
    path, made = np.empty(MAX_FACTORS + 1, dtype=np.int32), 0
    agenda = [(gates.inputs + len(gates.start) - 2, -1)]
    choices = [(0, 0, 0, 0, 0)][:0]  # a gate's next and last edge, the rest of the agenda, and two lengths
    head, length = 0, 0
    while True:
        while head >= 0 and agenda[head][0] < gates.inputs:
            slot, head = agenda[head]
            if rank[slot] >= 0:
                path[length] = slot
                length += 1
        if head >= 0:
            g = agenda[head][0] - gates.inputs
            choices.append(
                (np.int64(gates.start[g]), np.int64(gates.start[g + 1]), agenda[head][1], length, len(agenda))
            )
        else:
            for k in range(length):
                at = start[made] + k
                while at > start[made] and rank[items[at - 1]] > rank[path[k]]:
                    items[at] = items[at - 1]
                    at -= 1
                items[at] = path[k]
            start[made + 1] = start[made] + length
            made += 1
        while choices and choices[-1][0] == choices[-1][1]:
            choices.pop()
        if not choices:
            return start, items
        edge, end, rest, length, used = choices[-1]
        choices[-1] = (edge + 1, end, rest, length, used)
        while len(agenda) > used:
            agenda.pop()
        agenda.append((np.int64(gates.right[edge]), rest))
        agenda.append((np.int64(gates.left[edge]), used))
        head = used + 1
