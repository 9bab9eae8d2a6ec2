"""The sets over which one block of an objective ranges. A point spreads a fixed total mass over some bins.

A block's variables are the masses of certain sets of bins, from the empty set to the set of all. Masses are
integers at the limits and at the vertices. Gradients are floats, or Fractions in an array of objects.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from exactshap._support.kernels import compiled, kernel
from exactshap.gates.arithmetic import ROUNDOFF
from exactshap.objective import Point


@dataclass(frozen=True, eq=False)
class Chain:
    """Ordered bins, with limits on their distribution function.

    Variable k is the total of the first k bins. It lies in [`low[k]`, `high[k]`], and can reach both ends.
    Think of the mass as laid out along [0, total]. The piece at u may go to any bin k with
    low[k] < u ≤ high[k + 1], whatever the other pieces do. These bins are its window, and a linear function
    is greatest when each piece goes to the best bin in its window.

    Several chains laid end to end, with an empty bin between neighbours, are a chain too.
    """

    low: np.ndarray
    high: np.ndarray
    alive: np.ndarray
    """The bins that may have mass."""

    @classmethod
    def within(cls, low: np.ndarray, high: np.ndarray) -> Chain:
        low, high = np.maximum.accumulate(low), np.minimum.accumulate(high[::-1])[::-1].copy()
        return cls(low, high, high[1:] > low[:-1])

    @cached_property
    def leader(self) -> np.ndarray:
        """For each variable, the first variable that always equals it."""
        return _leaders(self.alive)

    def variables(self, masses: np.ndarray) -> np.ndarray:
        totals = np.zeros(len(masses) + 1, masses.dtype)
        masses.cumsum(out=totals[1:])
        return totals

    def narrow(self, least: np.ndarray, most: np.ndarray) -> Chain:
        """A part that holds a maximum of each linear function whose gradient is within these bounds."""
        return self._favoured(*_widened(least, most))

    def best(self, gradient: np.ndarray) -> np.ndarray:
        """The masses at a vertex where a linear function is greatest, up to the rounding of partial sums."""
        totals = self._favoured(gradient, gradient).low
        return totals[1:] - totals[:-1]

    def _favoured(self, least: np.ndarray, most: np.ndarray) -> Chain:
        windows = _undominated.py_func if least.dtype == object else _undominated
        low, high, alive = self.low.copy(), self.high.copy(), self.alive.copy()
        restrict(low, high, alive, *windows(low, high, alive, least, most), 0, len(alive))
        return Chain(low, high, alive)

    def split(self, variable: int) -> tuple[Chain, Chain]:
        """Two parts that hold all the vertices between them, cut across a variable that is free."""
        levels = np.concatenate([self.low, self.high])  # the values that variables take at vertices
        above = levels > (self.low[variable] + self.high[variable]) // 2
        same = self.leader == self.leader[variable]
        lower = Chain.within(self.low, np.where(same, levels[~above].max(), self.high))
        upper = Chain.within(np.where(same, levels[above].min(), self.low), self.high)
        return replace(lower, alive=lower.alive & self.alive), replace(upper, alive=upper.alive & self.alive)


@compiled
def _leaders(alive: np.ndarray) -> np.ndarray:
    leader = np.zeros(len(alive) + 1, np.int64)
    for k in range(len(alive)):
        leader[k + 1] = max(leader[k], (k + 1) * alive[k])
    return leader


@compiled
def _undominated(
    low: np.ndarray, high: np.ndarray, alive: np.ndarray, least: np.ndarray, most: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Keep each piece of mass away from a bin if a surely better one is in its window. Ties go to the left.

    Moving mass to an earlier bin gains the slopes between the two. It gives the windows for `restrict`.
    """
    bottom, top, count = low[:-1].copy(), high[1:].copy(), 0
    bins, stack = np.empty(len(low), np.int64), np.empty(len(low), np.int64)
    lower, upper, least_sum, most_sum = least.copy(), most.copy(), 0 * least[0], 0 * most[0]
    for k in range(len(alive)):  # list the bins that are alive, with the sums of the slopes up to each
        least_sum, most_sum = least_sum + least[k], most_sum + most[k]
        bins[count], lower[count], upper[count] = k, least_sum, most_sum
        count += alive[k]
    size = 0
    for n in range(count):
        while size and lower[stack[size - 1]] > lower[n]:
            size -= 1
        if size:
            bottom[bins[n]] = max(bottom[bins[n]], high[bins[stack[size - 1]] + 1])
        stack[size], size = n, size + 1
    size = 0
    for n in range(count - 1, -1, -1):
        while size and upper[stack[size - 1]] >= upper[n]:
            size -= 1
        if size:
            top[bins[n]] = min(top[bins[n]], low[bins[stack[size - 1]]])
        stack[size], size = n, size + 1
    return bottom, top


@kernel
def restrict(
    low: np.ndarray,
    high: np.ndarray,
    alive: np.ndarray,
    bottom: np.ndarray,
    top: np.ndarray,
    first: int,
    last: int,
) -> None:
    """Narrows a chain between two fixed variables, so that bin k takes only pieces in (bottom[k], top[k]]."""
    limit = high[first]
    for k in range(first, last):
        end = min(top[k], high[k + 1])
        alive[k] &= max(bottom[k], low[k]) < end
        high[k + 1] = limit = max(limit, end * alive[k])
    for k in range(last - 1, first - 1, -1):
        low[k] = limit = min(limit, max(bottom[k], low[k], limit * (not alive[k])))


@dataclass(frozen=True, eq=False)
class Shares:
    """Each bin's mass is from `floor` to `ceiling`, and the `new` bins hold at most `allowance` in all.

    Variable k is the total of the bins in `sets[k]`. Above the floors this is the base of a polymatroid,
    so a linear function is greatest where the bins are filled greedily.
    """

    floor: np.ndarray
    ceiling: np.ndarray
    total: int
    new: np.ndarray
    allowance: int
    sets: np.ndarray
    """Rows of floats that are 0 or 1."""

    def _capacity(self, sets: np.ndarray) -> np.ndarray:
        """The most that each set can hold above its floors."""
        room = self.ceiling - self.floor
        return self._limited(_totals(sets, room * ~self.new), _totals(sets, room * self.new))

    def _limited(self, old: np.ndarray, new: np.ndarray) -> np.ndarray:
        allowed = self.allowance - self.floor[self.new].sum()
        return np.minimum(old + np.minimum(new, allowed), self.total - self.floor.sum())

    @cached_property
    def low(self) -> np.ndarray:
        return self.total - self.floor.sum() + self.variables(self.floor) - self._capacity(1 - self.sets)

    @cached_property
    def high(self) -> np.ndarray:
        return self.variables(self.floor) + self._capacity(self.sets)

    @property
    def leader(self) -> np.ndarray:
        return np.arange(len(self.sets))

    def variables(self, masses: np.ndarray) -> np.ndarray:
        return _totals(self.sets, masses)

    def narrow(self, least: np.ndarray, most: np.ndarray) -> Shares:
        """A part that holds a maximum of each linear function whose gradient is within these bounds.

        A bin gets the most when only the surely better ones are filled before it, and the least when all
        are that could be. Ties go to the left.
        """
        least, most = _widened(least, most)
        used = (least != 0) | (most != 0)
        sets = self.sets[used].astype(np.int64).astype(least.dtype)
        gain = (sets.T * least[used]) @ (1 - sets) - ((1 - sets).T * most[used]) @ sets
        ahead = (gain > 0) | np.triu(gain >= 0, 1)  # bin j is surely filled before bin k
        itself = np.eye(len(ahead))
        sure, possible = ahead.T * 1.0, 1 - ahead - itself
        floor, ceiling = (
            self.floor + self._capacity(before + itself) - self._capacity(before)
            for before in (possible, sure)
        )
        return replace(self, floor=floor, ceiling=ceiling)

    def best(self, gradient: np.ndarray) -> np.ndarray:
        """The masses at a vertex where a linear function is greatest, up to the rounding of its sums."""
        sets = self.sets.astype(np.int64) if gradient.dtype == object else self.sets
        order = np.argsort(-(gradient @ sets), kind="stable")
        room, new, masses = (self.ceiling - self.floor)[order], self.new[order], self.floor.copy()
        masses[order] += np.diff(self._limited(np.cumsum(room * ~new), np.cumsum(room * new)), prepend=0)
        return masses

    def split(self, variable: int) -> tuple[Shares, Shares]:
        """Two parts that hold all the vertices. The bin that is halved is one that moves this variable."""
        bins = replace(self, sets=np.eye(len(self.floor)))
        least = self.total - self.floor.sum() + self.floor - self._capacity(1 - bins.sets)
        width, inside = bins.high - least, self.sets[variable] > 0
        side = inside if width[inside].sum() <= width[~inside].sum() else ~inside
        chosen = np.arange(len(width)) == np.argmax(width * side)
        middle = least + width // 2
        return (
            replace(self, floor=least, ceiling=np.where(chosen, middle, bins.high)),
            replace(self, floor=np.where(chosen, middle + 1, least), ceiling=bins.high),
        )


def _totals(sets: np.ndarray, masses: np.ndarray) -> np.ndarray:
    """Exact, since the sums are integers below 2⁵³."""
    return (sets @ masses).astype(np.int64)


def _widened(least: np.ndarray, most: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Bounds with room for the rounding of any sum of them. Adding a zero is exact, so zeros stay."""
    if least.dtype == object:
        return least, most
    size = np.maximum(np.abs(least), np.abs(most))
    margin = np.where(size > 0, 4 * (len(size) + 2) * ROUNDOFF * size.sum(), 0.0)
    return least - margin, most + margin


def _joined(arrays: list[np.ndarray]) -> np.ndarray:
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)


Block = Chain | Shares


@dataclass(frozen=True, eq=False)
class Polytope:
    """A product of blocks, whose variables are numbered in one sequence."""

    blocks: tuple[Block, ...]

    @cached_property
    def offset(self) -> np.ndarray:
        """Where each block's variables begin."""
        return np.array([0, *accumulate(len(block.low) for block in self.blocks)])

    @cached_property
    def low(self) -> np.ndarray:
        return _joined([block.low for block in self.blocks])

    @cached_property
    def high(self) -> np.ndarray:
        return _joined([block.high for block in self.blocks])

    @cached_property
    def leader(self) -> np.ndarray:
        return _joined([block.leader + k for block, k in zip(self.blocks, self.offset, strict=False)])

    @cached_property
    def width(self) -> np.ndarray:
        """Each variable's range, or 0 if it always equals an earlier one."""
        return (self.high - self.low) * (self.leader == np.arange(len(self.low)))

    @cached_property
    def box(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Integer centres and radii of a box around it, and each variable's `leader`."""
        return (self.low + self.high) >> 1, (self.width + 1) >> 1, self.leader

    @cached_property
    def owner(self) -> np.ndarray:
        """Each variable's block."""
        return np.repeat(np.arange(len(self.blocks)), np.diff(self.offset))

    @cached_property
    def is_chain(self) -> np.ndarray:
        return np.array([isinstance(block, Chain) for block in self.blocks])

    @cached_property
    def size(self) -> int:
        return int(self.width.sum())

    def pieces(self, *arrays: np.ndarray) -> Iterator[tuple[Any, ...]]:
        """Each block, with its part of some arrays over the variables."""
        for block, (first, end) in zip(self.blocks, pairwise(self.offset.tolist()), strict=True):
            yield block, *(array[first:end] for array in arrays)

    def variables(self, point: Point) -> np.ndarray:
        return _joined([b.variables(masses) for b, masses in zip(self.blocks, point, strict=True)])

    def best(self, gradient: np.ndarray) -> Point:
        return tuple(block.best(own) for block, own in self.pieces(gradient))

    def best_error(self, gradient: np.ndarray) -> float:
        """How far the linear function at `best`, as floats compute it, can be below its maximum."""
        if gradient.dtype == object:
            return 0
        return 8 * (len(gradient) + 4) * ROUNDOFF * float(np.abs(gradient).sum() * self.high.max())

    def narrow(self, least: np.ndarray, most: np.ndarray) -> Polytope:
        pieces = self.pieces(self.width, least, most)
        return Polytope(
            tuple(block.narrow(*bounds) if width.any() else block for block, width, *bounds in pieces)
        )

    def split(self, priority: np.ndarray) -> tuple[Polytope, ...]:
        """Parts that hold all the vertices between them, cut across the free variable of most priority."""
        if not self.size:
            return (self,)
        variable = int(np.argmax(np.where(self.width > 0, priority[self.leader], -1)))
        j = int(self.offset.searchsorted(variable, "right")) - 1
        parts = self.blocks[j].split(variable - self.offset[j])
        return tuple(Polytope((*self.blocks[:j], part, *self.blocks[j + 1 :])) for part in parts)
