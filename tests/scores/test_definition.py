from fractions import Fraction
from itertools import permutations

import numpy as np
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st

import exactshap as es


@given(st.integers(0, 4), st.lists(st.fractions(max_denominator=9), min_size=16, max_size=16))
def test_is_the_mean_gain_over_all_orders(count, table):
    def worth(coalition):
        return table[sum(1 << player for player in coalition)]

    orders = list(permutations(range(count)))
    expected = {
        player: sum(worth(o[: o.index(player) + 1]) - worth(o[: o.index(player)]) for o in orders)
        / len(orders)
        for player in range(count)
    }
    assert es.shapley_values(range(count), worth) == expected


def test_the_security_council():
    """Shapley and Shubik's index for 5 permanent members and 10 others, of whom 9 must agree."""
    values = es.shapley_values(range(15), lambda members: len(members) >= 9 and members >= set(range(5)))
    assert (values[0], values[14]) == (Fraction(421, 2145), Fraction(4, 2145))


def test_values_have_the_type_of_the_worths():
    a, b = sympy.symbols("a b")
    assert es.shapley_values("xy", {"x": a, "y": "1/2", ("x", "y"): (a + b) * b}) == {
        "x": a / 2 + a * b / 2 + b**2 / 2 - sympy.Rational(1, 4),
        "y": a * b / 2 + b**2 / 2 - a / 2 + sympy.Rational(1, 4),
    }
    floats = es.shapley_values("xyz", lambda coalition: np.float64(0.1) * ("x" in coalition) + 0.0)
    assert floats == {"x": 0.1, "y": 0, "z": 0} and type(floats["y"]) is float
    assert es.shapley_values("xy", lambda coalition: np.int64(2**62) * (len(coalition) == 2))["x"] == 2**61


@pytest.mark.parametrize(
    ("players", "worth", "message"),
    [
        (range(23), len, "at most 22 players"),
        ("aa", len, "each player once"),
        (3, len, "list of names"),
        ("ab", 3, "function of a coalition"),
        ("ab", lambda _: None, "finite number"),
        ("ab", lambda _: float("nan"), "finite number"),
        ("ab", {"a": 1, "b": 1}, "give a worth for the coalition of 'a', 'b'"),
        ("ab", {"c": 1}, "no coalition"),
        ("ab", {("a", "b"): 1, ("b", "a"): 2}, "twice"),
    ],
)
def test_bad_input(players, worth, message):
    with pytest.raises(es.ExactShapError, match=message):
        es.shapley_values(players, worth)
