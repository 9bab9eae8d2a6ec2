"""Strategies for the numbers in models and distributions."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from functools import cache
from typing import TYPE_CHECKING, Any

from exactshap.errors import require

if TYPE_CHECKING:
    from hypothesis import strategies as st
else:
    st = require("hypothesis.strategies", "strategies")

Ends = tuple[Fraction, Fraction]


def _fractions(largest: int, denominators: Sequence[int]) -> list[Fraction]:
    """The multiples of each 1/denominator from 0 to `largest`, simplest first."""
    return list(dict.fromkeys(Fraction(k, d) for d in denominators for k in range(largest * d + 1)))


_SIMPLE = _fractions(1, [1, 2])
_PROBABILITIES = _fractions(1, [1, 2, 3, 4, 5, 10])


@cache
def probabilities() -> st.SearchStrategy[Fraction]:
    """Probabilities, of which a third are 0, 1 or 1/2.

    Returns:
        A strategy for Fractions.

    Guarantee:
        Denominators are at most 10.

    Cost:
        Constant.

    Example:
        >>> from hypothesis import find
        >>> find(probabilities(), lambda p: p.denominator == 2)
        Fraction(1, 2)
    """
    return st.sampled_from(_SIMPLE + _PROBABILITIES)


@cache
def listed_intervals() -> list[Ends]:
    """Simplest first, from the whole of [0, 1]. The simplest ones and the points are listed again."""
    pairs = [(min(p, q), max(p, q)) for j, p in enumerate(_PROBABILITIES) for q in _PROBABILITIES[: j + 1]]
    pairs.insert(0, pairs.pop(1))
    return pairs + pairs[:6] * 2 + [(p, p) for p in _PROBABILITIES]


@cache
def intervals() -> st.SearchStrategy[Ends]:
    """Intervals of probabilities, including single points.

    Returns:
        A strategy for pairs `(low, high)` of Fractions.

    Guarantee:
        0 ≤ low ≤ high ≤ 1.

    Cost:
        Constant.

    Example:
        >>> from hypothesis import find
        >>> find(intervals(), lambda ends: True)
        (Fraction(0, 1), Fraction(1, 1))
    """
    return st.sampled_from(listed_intervals())


@cache
def numbers() -> st.SearchStrategy[Fraction | int]:
    """Small numbers of either sign, for a tree's leaves.

    Returns:
        A strategy for integers and Fractions, about half of each.

    Guarantee:
        They lie between −3 and 3.

    Cost:
        Constant.

    Example:
        >>> from hypothesis import find
        >>> find(numbers(), lambda number: isinstance(number, int))
        0
    """
    signed = [sign * number for number in _fractions(3, [2, 3])[1:] for sign in (1, -1)]
    return st.sampled_from([0, 1, -1, 2, -2, 3] * 3 + [n for n in signed if n.denominator > 1])


@cache
def formulas() -> st.SearchStrategy[Any]:
    """Small sympy expressions in the symbols a and b, for a tree's leaves.

    Returns:
        A strategy for expressions, of which some are plain numbers.

    Guarantee:
        Each is a number plus a multiple of a, b, a·b or a².

    Cost:
        Constant.

    Example:
        >>> from hypothesis import find
        >>> find(formulas(), lambda formula: formula.free_symbols)
        a
    """
    from sympy import symbols

    a, b = symbols("a b")
    return st.builds(
        lambda n, k, term: n + k * term, numbers(), numbers(), st.sampled_from([a, b, a * b, a**2])
    )
