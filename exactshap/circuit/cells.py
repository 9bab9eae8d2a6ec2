"""Sets of cells, stored by their boundaries so that a feature may have any number of cells."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from exactshap._support.kernels import compiled, inlined


class CellSets(NamedTuple):
    """Set k is of `feature[k]`, and `bounds[start[k]:start[k + 1]]` lists its runs [b0, b1), [b2, b3), ….

    Runs increase and do not touch. The arrays are int32.
    """

    feature: np.ndarray
    start: np.ndarray
    bounds: np.ndarray

    @classmethod
    def of(cls, sets: Sequence[tuple[int, Sequence[int]]]) -> CellSets:
        """From pairs of a feature and its bounds."""
        return cls(
            np.array([feature for feature, _ in sets], dtype=np.int32),
            np.array([0, *accumulate(len(bounds) for _, bounds in sets)], dtype=np.int32),
            np.array([bound for _, bounds in sets for bound in bounds], dtype=np.int32),
        )

    def bounds_of(self, k: int) -> np.ndarray:
        return self.bounds[self.start[k] : self.start[k + 1]]

    def holding(self, cells: np.ndarray) -> np.ndarray:
        """Whether each set holds the entity that has these cells."""
        return _holding(self, cells)

    def totals(self, masses: Sequence[np.ndarray]) -> np.ndarray:
        """Each set's total, given each feature's mass in each cell. Exact for integer and object masses."""
        offset = np.cumsum([0, *(len(mass) for mass in masses)])
        below = np.cumsum(np.concatenate([np.zeros(1, dtype=np.int64), *masses]))
        at = below[self.bounds + np.repeat(offset[self.feature], np.diff(self.start))]
        running = np.cumsum(np.concatenate([below[:1], at[1::2] - at[::2]]))
        return np.diff(running[self.start // 2])


def runs(cells: Iterable[int]) -> tuple[int, ...]:
    """The bounds of a set that is given by its cells."""
    if isinstance(cells, range) and cells and cells.step == 1:
        return cells.start, cells.stop
    members = set(cells)
    return tuple(sorted(members ^ {cell + 1 for cell in members}))


@inlined
def holds(sets: Any, k: int, cell: int) -> bool:
    """Whether set k, of `CellSets` or of literals, holds the cell."""
    inside = False
    for at in range(sets.start[k], sets.start[k + 1]):
        inside ^= sets.bounds[at] <= cell
    return inside


@compiled
def _holding(sets: CellSets, cells: np.ndarray) -> np.ndarray:
    result = np.empty(len(sets.feature), dtype=np.bool_)
    for k in range(len(result)):
        result[k] = holds(sets, k, cells[sets.feature[k]])
    return result
