"""How a model divides a feature's values into the finitely many cells that it can tell apart."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from exactshap._support.rationals import to_float
from exactshap.circuit.thresholds import Marker, Thresholds
from exactshap.data.column_types import ColumnType
from exactshap.data.values import (
    all_words,
    as_float,
    as_floats,
    as_label,
    as_number,
    as_objects,
    distinct_values,
    is_missing,
    widened,
)
from exactshap.errors import ExactShapError, brief, listing


@dataclass(frozen=True)
class Binary:
    """The values 0 and 1, which are also the cells."""

    size = 2
    refuses = None

    def encode(self, column: np.ndarray, name: str) -> np.ndarray:
        """The cell of each value."""
        bits = column
        if column.dtype == object:
            labels = [
                value if type(value) in (int, float, bool) else as_label(value) for value in column.tolist()
            ]
            bits = np.array([label if label in (0, 1) else -1 for label in labels], dtype=np.int32)
        wrong = (bits != 0) & (bits != 1)
        if wrong.any():
            odd = brief(column[wrong][0])
            raise ExactShapError(f"feature {name!r} is binary, so it must be 0 or 1, not {odd}")
        return bits.astype(np.int32)

    def read(self, column: np.ndarray) -> np.ndarray:
        """The same values, with narrow floats replaced by the float64s that the model takes them for."""
        return column

    def examples(self) -> list[Any]:
        """A value in each cell. None stands for a missing value."""
        return [0, 1]

    def beyond_binary(self) -> str | None:
        """What in the model's tests shows that the feature is not binary, if anything does."""
        return None


class Float32Cells(NamedTuple):
    """The cells of a feature's values when a pipeline rescales them in float32."""

    cuts: np.ndarray
    cells: np.ndarray
    """For each stretch between these cuts, and then for a missing value, the cell that acts alike, or -1."""
    block: int | None
    """Features with one block are rescaled together, in their common type. None if it is not that simple."""


@dataclass(frozen=True, eq=False)
class Numeric:
    """The number line, cut at increasing points. Cell k holds the x with cuts[k-1] < x ≤ cuts[k].

    A last cell holds missing values, if the model takes them. Libraries compare in different ways, such as
    `<` in float32, so a model's reader turns each threshold into the float64 cut that has the same effect.
    """

    cuts: np.ndarray
    missing: bool = False
    decimals: tuple[Fraction, ...] | None = None
    """The exact cuts of a typed-in tree, which compares them with `as_number` of a value."""
    marker: Marker = None
    refuses: ColumnType | None = None
    """The types of column that the model's library does not read by their values."""
    float32: Float32Cells | None = None
    least: float = -math.inf
    """The model refuses smaller numbers, as a pipeline with a Box-Cox step does."""

    @classmethod
    def typed(cls, thresholds: tuple[Fraction, ...]) -> Numeric:
        """The domain of increasing decimal thresholds."""
        return cls(np.array([to_float(threshold) for threshold in thresholds]), decimals=thresholds)

    @property
    def size(self) -> int:
        return len(self.cuts) + 1 + self.missing

    @cached_property
    def _thresholds(self) -> Thresholds:
        return Thresholds.of([(self.cuts, self.marker, self.missing)])

    def read(self, column: np.ndarray) -> np.ndarray:
        return widened(column, decimal=self.decimals is not None)

    def encode(self, column: np.ndarray, name: str) -> np.ndarray:
        floats = as_floats(column if self.decimals is None else self.read(column), name)
        cells = self._thresholds.locate(floats[None])[0]
        if not self.missing and (cells < 0).any():
            raise _no_missing(name)
        if self.least > -math.inf and (small := floats < self.least).any():
            raise ExactShapError(
                f"feature {name!r} has the value {brief(column[small][0])}, but the pipeline takes only "
                f"numbers {'above 0' if self.least == math.ulp(0) else f'from {self.least + 0.0} on'}"
            )
        # Rounding keeps order, so only a value that rounds to a cut needs an exact comparison.
        if self.decimals is not None and (tied := np.isin(floats, self.cuts)).any():
            values, which = distinct_values(column[tied], name)
            numbers: list[Any] = list(map(as_number, values))
            cells[tied] = np.array([bisect_left(self.decimals, number) for number in numbers])[which]
        return cells

    def examples(self) -> list[Any]:
        if self.decimals is not None:
            values: list[Any] = [*self.decimals, max(self.decimals, default=0) + 1]
        else:
            cuts = self.cuts.tolist()
            values = [*cuts, math.nextafter(cuts[-1], math.inf) if cuts else max(self.least, 0.0)]
            if self.marker:
                low, high = self.marker
                below, above = math.nextafter(low, -math.inf), math.nextafter(high, math.inf)
                values = [
                    (below if floor < below else above) if low <= value <= high else value
                    for floor, value in zip([-math.inf, *cuts], values, strict=True)
                ]
        return values + [None] * self.missing

    def beyond_binary(self) -> str | None:
        cuts = self.decimals or self.cuts[np.isfinite(self.cuts)]
        ends = (*cuts[:1], *cuts[-1:])
        outside = [cut for cut in ends if not 0 <= cut < 1 and not self._separates_missing(float(cut))]
        return f"compares it with {float(outside[-1]):g}" if outside else None

    @cached_property
    def bit_cells(self) -> list[int] | None:
        """The cells of 0 and 1, if the feature may be binary and the model takes both."""
        try:
            return None if self.beyond_binary() else self.encode(np.arange(2), "").tolist()
        except ExactShapError:
            return None

    def _separates_missing(self, cut: float) -> bool:
        """Whether a cut only separates missing values from 0 and 1.

        LightGBM puts such a cut just below a zero that counts as missing, and XGBoost a little below 0 or
        above 2. A pipeline has one just below the zero that a sparse matrix leaves out.
        """
        if cut == -math.ulp(0):
            return True
        if self.marker and cut == math.nextafter(self.marker[0], -math.inf):
            return self.marker[0] <= 0 <= self.marker[1]
        return self.missing and 5e-7 < max(-cut, cut - 2) < 2e-5


def _no_missing(name: str) -> ExactShapError:
    return ExactShapError(f"feature {name!r} has a missing value, which this model does not take")


@dataclass(frozen=True)
class Categorical:
    """A cell for each category in `levels`, then one for `unseen` and one for `missing` values, if taken."""

    levels: tuple[Any, ...]
    unseen: bool = False
    missing: bool = False
    marker: Marker = None
    codes: str | None = None
    """How the model reads a number as a category's code, if it does.

    "truncated" drops the fractional part. "float32" rounds to float32 first, and has no negative codes.
    "exact" refuses a number that is not a code. The levels are then the codes, or words in the codes' order.
    """
    refuses: ColumnType | None = None

    @classmethod
    def coded(
        cls, levels: tuple[Any, ...], codes: str, marker: Marker = None, unseen: bool = False
    ) -> Categorical:
        """A data frame's categories. Their codes are taken too, unless a category looks like a code."""
        own_codes = levels == tuple(range(len(levels)))
        if all_words(levels) or (own_codes and codes != "exact"):
            return cls(levels, unseen, True, marker, codes)
        return cls(levels, unseen, True, refuses=None if own_codes else ColumnType.ARRAY)

    @property
    def size(self) -> int:
        return len(self.levels) + self.unseen + self.missing

    @cached_property
    def _cells(self) -> dict[Any, int]:
        """The cell of each level, and of its label, so that 1, 1.0 and "1" can stand for each other."""
        spelled = {as_label(level): cell for cell, level in enumerate(self.levels)}
        return spelled | {level: cell for cell, level in enumerate(self.levels)}

    def read(self, column: np.ndarray) -> np.ndarray:
        return column

    def encode(self, column: np.ndarray, name: str) -> np.ndarray:
        values, which = distinct_values(column, name)
        return np.array([self._cell(value, name) for value in as_objects(values)], dtype=np.int32)[which]

    def _cell(self, value: Any, name: str) -> int:
        if is_missing(value) or (self.marker and self._is_marker(value)):
            if not self.missing:
                raise _no_missing(name)
            return self.size - 1
        cell = self._cells[value] if value in self._cells else self._spelled(value, name)
        if cell is None and not self.unseen:
            raise ExactShapError(
                f"feature {name!r} has no category {brief(value)}: its categories are {listing(self.levels)}"
            )
        return len(self.levels) if cell is None else cell

    def _is_marker(self, value: Any) -> bool:
        number = as_float(value)
        return self.marker is not None and number is not None and self.marker[0] <= number <= self.marker[1]

    def _spelled(self, value: Any, name: str) -> int | None:
        """The cell of a value that is not itself a level."""
        if self.codes is None:
            label = as_label(value)
            if self._floats and isinstance(label, Fraction) and label.denominator == 1:
                label = to_float(label)  # the model was fitted on a column of integers with gaps
            cell = self._cells.get(label)
            other_text = cell is not None and isinstance(value, str) and isinstance(self.levels[cell], str)
            return None if other_text and self.unseen else cell
        if self._words and isinstance(value, str):
            return None
        if (number := as_float(value)) is None:
            raise ExactShapError(
                f"the model knows the categories of {name!r} only by number: give that, not {brief(value)}"
            )
        if self.codes == "exact" and not (number.is_integer() and 0 <= number < len(self.levels)):
            raise ExactShapError(f"feature {name!r} has no category with the code {brief(value)}")
        if abs(number) >= 2**31:
            return None
        if self.codes == "float32" and (number := float(np.float32(number))) < 0:
            return None
        if self._words:
            return int(number) if 0 <= int(number) < len(self.levels) else None
        return self._cells.get(int(number))

    @cached_property
    def _floats(self) -> bool:
        return all(isinstance(level, float) for level in self.levels)

    @cached_property
    def _words(self) -> bool:
        return bool(self.levels) and isinstance(self.levels[0], str)

    def examples(self) -> list[Any]:
        if self.codes and not self._words:
            candidates: Iterable[Any] = range(len(self.levels) + 2)
        else:
            candidates = ("unseen" + "'" * k for k in range(len(self.levels) + 1))
        other = next(value for value in candidates if value not in self._cells and not self._is_marker(value))
        return [*self.levels, *[other] * self.unseen, *[None] * self.missing]

    def beyond_binary(self) -> str | None:
        others = [level for level in self.levels if as_label(level) not in (0, 1)]
        return f"has the category {brief(others[0])} for it" if others else None


Domain = Binary | Numeric | Categorical
