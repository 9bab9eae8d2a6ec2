"""Exact numbers: reading them, writing them, and holding many at once."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterable, Iterator
from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from numbers import Integral, Rational
from typing import Any

import numpy as np

from exactshap.errors import ExactShapError, LimitError, brief, listing

Number = int | float | Fraction | Decimal | str | np.integer | np.floating
"""What `as_fraction` reads exactly. Text is a decimal or a ratio, such as "0.25" or "1/3"."""

MAX_DIGITS = 100_000
"""The most digits in a number that is given as text, and the largest power of ten."""

_DECIMAL = r"[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d{1,9})?"
_NUMBER = re.compile(rf"\s*({_DECIMAL})\s*(?:/\s*({_DECIMAL})\s*)?", re.ASCII)


def as_fraction(value: Any, what: str = "a value") -> Fraction:
    """Read a user's number exactly. A float means its shortest decimal, so 0.1 is 1/10."""
    if type(value) is Fraction:
        return value
    if isinstance(value, np.ndarray) and not value.shape:
        value = value[()]
    if isinstance(value, np.longdouble) and value == float(value):
        value = float(value)
    if isinstance(value, Integral | np.bool_):
        if not isinstance(value, np.timedelta64):  # which numpy counts among the integers
            return Fraction(int(value))
    elif isinstance(value, Rational):
        return Fraction(int(value.numerator), int(value.denominator))
    if isinstance(value, str | float | np.floating | Decimal) or getattr(value, "is_Float", False):
        match = _NUMBER.fullmatch(str(value))
        if match and not match[2]:
            return _from_decimal(match[1], what)
        if match and (divisor := _from_decimal(match[2], what)):
            return _from_decimal(match[1], what) / divisor
    raise ExactShapError(f"{what} must be a finite number such as 0.25 or '1/3', not {brief(value)}")


def _from_decimal(text: str, what: str) -> Fraction:
    decimal = Decimal(text)
    if len(text) > MAX_DIGITS or abs(decimal.adjusted()) > MAX_DIGITS:
        raise LimitError(f"{what} has more than {MAX_DIGITS:,} digits")
    return Fraction(decimal)


def as_probability(value: Any, what: str) -> Fraction:
    """`as_fraction` of a number that must lie between 0 and 1."""
    number = as_fraction(value, what)
    if not 0 <= number.numerator <= number.denominator:
        raise ExactShapError(f"{what} is {brief(value)}, but a probability must lie in [0, 1]")
    return number


def as_interval(given: Any, what: str, read: Callable[[Any, str], Fraction]) -> tuple[Fraction, Fraction]:
    """The ends of `(low, high)`, `{"low": …, "high": …}` or one number, each as `read` reads it."""
    if hasattr(given, "keys") and set(given.keys()) == {"low", "high"}:
        given = given["low"], given["high"]
    ends = list(given) if isinstance(given, list | tuple) or np.ndim(given) == 1 else [given, given]
    if len(ends) != 2:
        raise ExactShapError(f"{what} must be (low, high) or one number, not {brief(given)}")
    low, high = (read(end, f"an end of {what}") for end in ends)
    if low > high:
        raise ExactShapError(f"{what} is reversed: give the low end first, not {listing(ends)}")
    return low, high


def to_text(number: Fraction | int) -> str:
    """`p/q` or `p`, of any length: `str` refuses integers past 4,300 digits."""
    if int(number.numerator).bit_length() + int(number.denominator).bit_length() < 2000:
        return f"{number.numerator}/{number.denominator}".removesuffix("/1")
    top, bottom = (format(Decimal(int(part)), "f") for part in (number.numerator, number.denominator))
    return top if bottom == "1" else f"{top}/{bottom}"


def to_float(number: Fraction | int) -> float:
    """The nearest float, which is infinite past the floats' range."""
    return _divide(number.numerator, number.denominator)


def float_below(number: Fraction) -> float:
    """The greatest float that is at most `number`."""
    nearest = to_float(number)
    return nearest if nearest <= number else math.nextafter(nearest, -math.inf)


def float_above(number: Fraction) -> float:
    """The least float that is at least `number`."""
    return -float_below(-number)


def limbs(integers: np.ndarray, length: int, width: int) -> Iterator[tuple[int, np.ndarray]]:
    """Integers of `length` bits, in pieces of `width` bits that floats hold exactly, each with its shift."""
    for shift in range(0, length, width):
        yield shift, (np.sign(integers) * (np.abs(integers) >> shift & (1 << width) - 1)).astype(np.float64)


def _divide(top: int, bottom: int) -> float:
    try:
        return top / bottom
    except OverflowError:
        return math.inf if top > 0 else -math.inf


class Rationals:
    """An immutable array of exact numbers, with the nearest float of each.

    Numbers that came as floats, such as a fitted model's leaves, stay floats until exactness is asked for.
    """

    def __init__(self, floats: np.ndarray, inexact: dict[int, Fraction] | None = None) -> None:
        """Entry k is `inexact[k]` where there is one, and otherwise exactly the binary number `floats[k]`."""
        self.floats = np.ascontiguousarray(floats, dtype=np.float64)
        self.inexact = inexact or {}

    @classmethod
    def of(cls, numbers: Iterable[Fraction | int]) -> Rationals:
        exact = list(numbers)
        floats = [to_float(number) for number in exact]
        inexact = {
            k: as_fraction(number)
            for k, (number, near) in enumerate(zip(exact, floats, strict=True))
            if math.isinf(near) or near.as_integer_ratio() != (number.numerator, number.denominator)
        }
        return cls(np.array(floats, dtype=np.float64), inexact)

    @classmethod
    def join(cls, *parts: Rationals) -> Rationals:
        inexact: dict[int, Fraction] = {}
        offset = 0
        for part in parts:
            inexact.update((offset + k, number) for k, number in part.inexact.items())
            offset += len(part)
        joined = cls(np.concatenate([part.floats for part in parts]), inexact)
        if "ratios" in vars(parts[0]):  # they are slow to find, and usually only a few numbers are added
            tops, bottoms = zip(*(part.ratios for part in parts), strict=True)
            joined.ratios = np.concatenate(tops), np.concatenate(bottoms)
        return joined

    def __len__(self) -> int:
        return len(self.floats)

    def __getitem__(self, index: int) -> Fraction:
        return self.inexact.get(index) or Fraction(self.floats[index])

    def distinct(self, chosen: np.ndarray) -> tuple[Rationals, np.ndarray]:
        """The entries at these positions with equal floats merged, and the place of each among those."""
        keys, inexact = self.floats[chosen], np.flatnonzero(np.isin(chosen, list(self.inexact)))
        keys[inexact] = np.nan
        floats, place = np.unique(keys, return_inverse=True, equal_nan=False)
        floats[place[inexact]] = self.floats[chosen[inexact]]
        return Rationals(floats, {int(place[k]): self.inexact[chosen[k]] for k in inexact}), place

    @cached_property
    def ratios(self) -> tuple[np.ndarray, np.ndarray]:
        """Numerators and denominators in lowest terms, as arrays of Python integers."""
        pairs = np.empty((len(self), 2), dtype=object)
        finite = np.where(np.isfinite(self.floats), self.floats, 0.0)
        if len(self):
            pairs[:] = [number.as_integer_ratio() for number in finite.tolist()]
        for k, number in self.inexact.items():
            pairs[k] = number.numerator, number.denominator
        return pairs[:, 0], pairs[:, 1]

    @cached_property
    def signs(self) -> np.ndarray:
        """The exact sign of each number, even of one too small for a float."""
        signs = np.sign(self.floats).astype(np.int8)
        for k, number in self.inexact.items():
            signs[k] = 1 if number.numerator > 0 else -1
        return signs
