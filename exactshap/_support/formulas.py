"""Users' sympy expressions, where a number may stand. Nothing here imports sympy before the user has."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from typing import Any, Protocol

from exactshap._support.rationals import as_fraction, as_probability
from exactshap.errors import ExactShapError, brief


class SympyExpression(Protocol):
    """An expression of sympy."""

    @property
    def free_symbols(self) -> Any: ...


def is_formula(value: Any) -> bool:
    """Whether this is a sympy expression, even a plain number."""
    return "sympy" in sys.modules and isinstance(value, sys.modules["sympy"].Expr)


def is_symbolic(value: Any) -> bool:
    """Whether this is a sympy expression other than a plain number."""
    return is_formula(value) and not value.is_Number


def as_exact(value: Any, what: str) -> Any:
    """A user's number as a Fraction, or their expression with its decimals made exact. Text is a number."""
    if not is_symbolic(value):
        return as_fraction(value, what)
    from exactshap._support.symbols import decimals_as_rationals

    return decimals_as_rationals(real_formula(value, what))


def as_exact_probability(value: Any, what: str) -> Any:
    """`as_exact` of a number that must lie between 0 and 1, as far as that can be told."""
    if not is_symbolic(value):
        return as_probability(value, what)
    formula = as_exact(value, what)
    if formula.is_negative or (formula - 1).is_positive:
        raise ExactShapError(f"{what} is {brief(value)}, but a probability must lie in [0, 1]")
    return formula


def real_formula(value: Any, what: str) -> Any:
    """The same expression, once it has been checked to be real and finite."""
    from sympy import S

    if (
        value.has(S.NaN, S.Infinity, S.NegativeInfinity, S.ComplexInfinity, S.ImaginaryUnit)
        or not value.is_commutative
    ):
        raise ExactShapError(f"{what} must be real and finite, not {brief(value)}")
    return value


def substituted(number: Any, values: Mapping[Any, Any]) -> Any:
    """A Fraction or an expression, with values in place of the symbols that are given, or named."""
    if not isinstance(values, Mapping):
        raise ExactShapError(f"subs takes a mapping from symbols to numbers, not {brief(values)}")
    if not is_symbolic(number):
        return number
    from sympy import S

    given = {s: values[key] for s in number.free_symbols for key in (str(s), s) if key in values}
    return number.xreplace({s: S.One * as_exact(value, f"the value of {s}") for s, value in given.items()})
