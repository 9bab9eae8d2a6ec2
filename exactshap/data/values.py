"""What a feature's value means. Every conversion of a value is here, so that all parts of the package agree.

A value is missing, a number, or something else that serves as a category. A number has two readings:

- `as_number` is exact, and takes a float for its shortest decimal. Typed-in trees compare this.
- `as_float` is the nearest float64. Fitted models compare this, as their libraries do.

The difference shows in narrow floats: `np.float32(0.1)` is 1/10 to the first and 0.10000000149 to the second.
So a value keeps its own type until it meets a model. A column is an array of numbers or of Python objects.
"""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable
from datetime import date, datetime
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from numbers import Real
from types import NoneType
from typing import Any

import numpy as np

from exactshap._support.rationals import as_fraction, to_float
from exactshap.errors import ExactShapError, brief

_WHOLE_FLOATS = 2**53  # float64 holds every integer up to this
_NARROW = (np.float16, np.float32)
_INFINITIES = {sign + word for sign in ("", "+", "-") for word in ("inf", "infinity")}


class Sparse(Enum):
    """The value of an entry that a sparse matrix does not store, until a model reads it as 0 or missing."""

    ABSENT = "absent"

    def __repr__(self) -> str:
        return self.value

    __str__ = __repr__


def is_missing(value: Any) -> bool:
    """Whether a value is None, NaN or one of pandas' markers."""
    try:
        return value is None or bool(value != value)
    except (TypeError, ArithmeticError):  # pandas.NA, and a signalling NaN
        return True


def is_single(value: Any) -> bool:
    """Whether this is one value, and not a collection."""
    return isinstance(value, Hashable) and not isinstance(value, tuple | frozenset)


def as_label(value: Any) -> Any:
    """What a value stands for as a category, whichever type spells it.

    A number, or text that spells one, gives a Fraction. A date gives its midnight, and a missing value None.
    """
    if type(value) is str and value[:1].isalpha():  # a word, which spares the slow error below
        return value
    if is_missing(value):
        return None
    if isinstance(value, np.datetime64 | np.timedelta64):
        return as_objects(np.array([value]))[0]
    if type(value) is date:
        return datetime(value.year, value.month, value.day)
    try:
        return as_fraction(value)
    except ExactShapError:
        return value


def all_words(values: Iterable[Any]) -> bool:
    """Whether every value is text that spells no number."""
    return all(isinstance(as_label(value), str) for value in values)


def as_number(value: Any) -> Fraction | float | None:
    """The exact number, or an infinite float. None if the value is not a number."""
    label = as_label(value)
    if isinstance(label, Fraction):
        return label
    return float(label) if str(label).lower() in _INFINITIES else None


def as_float(value: Any) -> float | None:
    """The nearest float64, or NaN if the value is missing. None if it is not a number."""
    if isinstance(value, float | np.floating) or _is_small_integer(value):
        return float(value)
    if is_missing(value):
        return math.nan
    number = as_number(value)
    return to_float(number) if isinstance(number, Fraction) else number


def simplest(value: Any) -> Any:
    """None, an int or a float in place of a value that every model reads in the same way."""
    if is_missing(value):
        return None
    if isinstance(value, np.timedelta64) or not isinstance(value, Real | Decimal | np.bool_):
        return value
    if isinstance(value, int | float | np.integer | np.bool_):
        return value.item() if isinstance(value, np.generic) else value
    number, nearest = as_number(value), as_float(value)
    if isinstance(number, Fraction) and number.denominator == 1 and not isinstance(value, np.floating):
        return int(number)
    if as_number(nearest) == number:
        return nearest
    return value if isinstance(value, _NARROW) else number


def identity(value: Any) -> Hashable:
    """A key that two values share if every model reads them alike, which `==` does not tell."""
    value = simplest(value)
    if isinstance(value, str | float | None) or _is_small_integer(value):
        return value
    number = as_number(value)
    return as_label(value) if number is None else (number, as_float(value))


def _is_small_integer(value: Any) -> bool:
    whole = isinstance(value, int | np.integer) and not isinstance(value, np.timedelta64)
    return whole and -_WHOLE_FLOATS <= value <= _WHOLE_FLOATS


def as_objects(values: np.ndarray | list[Any]) -> np.ndarray:
    """An array of objects in which each value keeps its meaning, as numpy's own conversion does not."""
    if isinstance(values, list):
        return np.fromiter(values, dtype=object, count=len(values))
    if values.dtype.kind in "mM":
        import pandas as pd

        return pd.Index(values.ravel()).to_numpy(dtype=object).reshape(values.shape)
    if values.dtype in _NARROW:
        return np.fromiter(values.flat, dtype=object).reshape(values.shape)
    return values.astype(object, copy=False)


def joined(*columns: np.ndarray) -> np.ndarray:
    """The columns end to end, with no value converted to another's type."""
    alike = len({column.dtype for column in columns}) == 1
    return np.concatenate(columns if alike else [as_objects(column) for column in columns])


def as_floats(column: np.ndarray, name: str) -> np.ndarray:
    """`as_float` of each value of a feature, which must be a number or missing."""
    if column.dtype != object:
        return column.astype(np.float64, copy=False)
    floats = [value if type(value) is float else as_float(value) for value in column.tolist()]
    if None in floats:
        as_fraction(column[floats.index(None)], f"the value of {name!r}")  # raises, with the reason
    return np.array(floats, dtype=np.float64)


def widened(array: np.ndarray, *, decimal: bool = False) -> np.ndarray:
    """Each narrow float as the float64 that has the same binary value, or the same shortest `decimal`."""
    if array.dtype in _NARROW:
        return (array.astype(str) if decimal else array).astype(np.float64)
    if array.dtype != object or set(map(type, array.flat)).isdisjoint(_NARROW):
        return array
    wide = [float(str(x) if decimal else x) if isinstance(x, _NARROW) else x for x in array.flat]
    return as_objects(wide).reshape(array.shape)


def distinct_values(column: np.ndarray, name: str) -> tuple[np.ndarray, np.ndarray]:
    """A feature's values that differ by `identity`, and the place of each row's value among them."""
    if column.dtype != object:
        return np.unique(column, return_inverse=True)
    items = column.tolist()
    if len(items) == 1 and type(items[0]) is str:
        return column, np.zeros(1, dtype=np.intp)
    mixed = len(set(map(type, items)) - {str, NoneType}) > 1  # within one type, == is enough
    keys = list(zip(map(type, items), items, strict=True)) if mixed else items
    try:
        places = dict.fromkeys(keys, 0)
    except TypeError:
        odd = next((value for value in items if not is_single(value)), items[0])
        raise ExactShapError(
            f"{name!r} takes one number or category at a time, and {brief(odd)} cannot be a category"
        ) from None
    found: dict[Hashable, tuple[int, Any]] = {}
    for key in places:
        value = key[1] if mixed else key
        value = None if is_missing(value) else value
        places[key] = found.setdefault(identity(value) if mixed else value, (len(found), value))[0]
    which = np.fromiter(map(places.__getitem__, keys), dtype=np.intp, count=len(keys))
    return as_objects([value for _, value in found.values()]), which


def sort_keys(*columns: np.ndarray) -> np.ndarray:
    """For the columns' numbers end to end, floats that compare exactly as they do. NaN for a missing one."""
    floats = np.concatenate([as_floats(column, "a numeric feature") for column in columns])
    if all(map(_fits_floats, columns)):
        return floats
    # Rounding keeps order, so only numbers that round to one float need an exact comparison.
    _, rank, count = np.unique(floats, return_inverse=True, return_counts=True)
    tied = (count[rank] > 1) & ~np.isnan(floats)
    numbers: list[Any] = [as_number(value) for value in widened(joined(*columns)[tied])]
    place = {number: k for k, number in enumerate(sorted(set(numbers)))}
    keys = np.where(np.isnan(floats), np.nan, rank * (len(place) + 1.0))
    keys[tied] += [place[number] for number in numbers]
    return keys


def _fits_floats(column: np.ndarray) -> bool:
    if column.dtype == object:
        return all(isinstance(value, float | None) or _is_small_integer(value) for value in column.tolist())
    return column.dtype.kind == "f" or bool((np.abs(column.astype(np.float64)) < _WHOLE_FLOATS).all())
