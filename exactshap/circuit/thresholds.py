"""The cuts of many numeric features in flat arrays, and the search that finds each value's cell."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from exactshap._support.kernels import kernel

Marker = tuple[float, float] | None
"""A closed range of numbers that a model reads as missing."""


class Thresholds(NamedTuple):
    """Feature k has the cuts `cuts[start[k]:start[k + 1]]`, the last of which is infinite."""

    cuts: np.ndarray
    start: np.ndarray
    markers: np.ndarray
    missing: np.ndarray
    """The cell of a missing value, or -1."""

    @classmethod
    def of(cls, features: Sequence[tuple[np.ndarray, Marker, bool]]) -> Thresholds:
        """From each feature's cuts, its marker, and whether it takes missing values."""
        end = np.array([np.inf])
        return cls(
            np.concatenate([end[:0], *(part for cuts, _, _ in features for part in (cuts, end))]),
            np.cumsum([0, *(len(cuts) + 1 for cuts, _, _ in features)]),
            np.array([marker or (np.inf, -np.inf) for _, marker, _ in features], float).reshape(-1, 2),
            np.array([len(cuts) + 1 if missing else -1 for cuts, _, missing in features], dtype=np.int64),
        )

    def locate(self, values: np.ndarray) -> np.ndarray:
        """The cells of float64 values, a row for each feature. A missing value that has no cell gets -1."""
        cells = np.zeros(values.shape, dtype=np.int32)
        _locate(*self, np.require(values, np.float64, ("C", "W")), cells)
        return cells


@kernel
def _locate(
    cuts: np.ndarray,
    start: np.ndarray,
    markers: np.ndarray,
    missing: np.ndarray,
    values: np.ndarray,
    cells: np.ndarray,
) -> None:
    """Takes each step of the binary search for all of a feature's values at once, without branching."""
    for k in range(len(values)):
        x, cell = values[k], cells[k]
        width = start[k + 1] - start[k]
        while width > 1:
            half = width >> 1
            ahead = cuts[start[k] + half - 1 :]
            for i in range(len(x)):
                cell[i] += half * (ahead[np.uint32(cell[i])] < x[i])
            width -= half
        low, high, absent = markers[k, 0], markers[k, 1], missing[k]
        for i in range(len(x)):
            cell[i] = absent if (x[i] != x[i]) | ((low <= x[i]) & (x[i] <= high)) else cell[i]
