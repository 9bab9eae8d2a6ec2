"""How a model divides a feature's values into the finitely many cells that it can tell apart."""

from __future__ import annotations

import math
from bisect import bisect_left
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from exactshap.errors import ExactShapError, brief, listing
from exactshap.rationals import as_fraction, to_float
from exactshap.rows import is_missing


@dataclass(frozen=True)
class Binary:
    """The values 0 and 1, which are also the cells."""

    size = 2

    def encode(self, column: np.ndarray, name: str) -> np.ndarray:
        """The cell of each value."""
        if column.dtype == object:
            column = np.array([_bit(value, name) for value in column], dtype=np.int32)
        wrong = (column != 0) & (column != 1)
        if wrong.any():
            raise _not_binary(column[wrong][0], name)
        return column.astype(np.int32)

    def beyond_binary(self) -> str | None:
        """What in the model's tests shows that the feature is not binary, if anything does."""
        return None


def _bit(value: Any, name: str) -> int:
    number = as_label(value)
    if number not in (0, 1):
        raise _not_binary(value, name)
    return int(number)


def _not_binary(value: Any, name: str) -> ExactShapError:
    return ExactShapError(f"feature {name!r} is binary, so it must be 0 or 1, not {brief(value)}")


@dataclass(frozen=True, eq=False)
class Numeric:
    """The real line, cut at increasing points. Cell k holds the x with cuts[k-1] < x ≤ cuts[k].

    A last cell holds missing values, if the model takes them. A reader states its library's comparison,
    such as `<` in float32, as the float64 cut that sends every value the same way.
    """

    cuts: np.ndarray
    missing: bool = False
    decimals: tuple[Fraction, ...] | None = None
    """The exact cuts of a typed-in tree, which compares decimal with decimal."""

    @classmethod
    def typed(cls, thresholds: tuple[Fraction, ...]) -> Numeric:
        """The domain of increasing decimal thresholds."""
        return cls(np.array([to_float(threshold) for threshold in thresholds]), decimals=thresholds)

    @property
    def size(self) -> int:
        return len(self.cuts) + 1 + self.missing

    def encode(self, column: np.ndarray, name: str) -> np.ndarray:
        if column.dtype == object:
            values = np.array([_real(value, name) for value in column], dtype=np.float64)
        elif self.decimals is not None and column.dtype.kind == "f" and column.itemsize < 8:
            values = column.astype(str).astype(np.float64)
        else:
            values = column.astype(np.float64, copy=False)
        cells = np.searchsorted(self.cuts, values).astype(np.int32)
        if self.decimals is not None:
            # Rounding keeps order, so only a value that rounds to a cut needs an exact comparison.
            for row in np.flatnonzero(np.isin(values, self.cuts) & np.isfinite(values)):
                cells[row] = bisect_left(self.decimals, as_fraction(column[row]))
        absent = np.isnan(values)
        if absent.any():
            if not self.missing:
                raise _no_missing(name)
            cells[absent] = self.size - 1
        return cells

    def beyond_binary(self) -> str | None:
        cuts = self.decimals or self.cuts[np.isfinite(self.cuts)]
        outside = [cut for cut in (*cuts[:1], *cuts[-1:]) if not 0 <= cut < 1]
        return f"compares it with {float(outside[-1]):g}" if outside else None


def _real(value: Any, name: str) -> float:
    if is_missing(value):
        return math.nan
    if isinstance(value, float):
        return value
    return to_float(as_fraction(value, f"the value of {name!r}"))


def _no_missing(name: str) -> ExactShapError:
    return ExactShapError(f"feature {name!r} has a missing value, which this model does not take")


@dataclass(frozen=True)
class Categorical:
    """A cell for each level, then one for unseen values and one for missing values, if the model takes them."""

    levels: tuple[Any, ...]
    unseen: bool = False
    missing: bool = False

    @property
    def size(self) -> int:
        return len(self.levels) + self.unseen + self.missing

    @cached_property
    def _cells(self) -> dict[Any, int]:
        """A level matches itself first, and otherwise what spells the same number."""
        spelled = {as_label(level): cell for cell, level in enumerate(self.levels)}
        return spelled | {level: cell for cell, level in enumerate(self.levels)}

    def encode(self, column: np.ndarray, name: str) -> np.ndarray:
        if column.dtype != object:
            values, inverse = np.unique(column, return_inverse=True)
            return np.array([self._cell(value, name) for value in values], dtype=np.int32)[inverse]
        cells = {value: self._cell(value, name) for value in dict.fromkeys(column)}
        return np.array([cells[value] for value in column], dtype=np.int32)

    def _cell(self, value: Any, name: str) -> int:
        if is_missing(value):
            if not self.missing:
                raise _no_missing(name)
            return self.size - 1
        cell = self._cells[value] if value in self._cells else self._cells.get(as_label(value))
        if cell is None and not self.unseen:
            raise ExactShapError(
                f"feature {name!r} has no category {brief(value)}: its categories are {listing(self.levels)}"
            )
        return len(self.levels) if cell is None else cell

    def beyond_binary(self) -> str | None:
        others = [level for level in self.levels if as_label(level) not in (0, 1)]
        return f"has the category {brief(others[0])} for it" if others else None


def as_label(value: Any) -> Any:
    """A number, or text that spells one, as a Fraction; None if missing; anything else as it is."""
    if is_missing(value):
        return None
    try:
        return as_fraction(value)
    except ExactShapError:
        return value


Domain = Binary | Numeric | Categorical
