import json
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
import sympy
from scipy.stats import binom

import exactshap as es


@pytest.mark.parametrize(
    "tenth", [0.1, "0.1", "1/10", " 1 / 10 ", "1e-1", Decimal("0.1"), sympy.Rational(1, 10), np.float32(0.1)]
)
def test_every_spelling_of_a_probability_is_exact(tenth):
    assert es.Product({"x": tenth})["x"] == Fraction(1, 10)
    assert es.Box({"x": tenth})["x"] == (Fraction(1, 10), Fraction(1, 10))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: es.Product({"x": 1.2}), r"'x' is 1.2, but a probability must lie in \[0, 1\]"),
        (lambda: es.Product({"x": "half"}), "must be a finite number"),
        (lambda: es.Product({"x": float("nan")}), "must be a finite number"),
        (lambda: es.Product({"x": "1/0"}), "must be a finite number"),
        (lambda: es.Product({"x": "1e999999999"}), "digits"),
        (lambda: es.Product({"x": {"a": 0.5, "b": 0.4}}), "sum to 0.9"),
        (lambda: es.Product([0.5]), "takes a mapping"),
        (lambda: es.Box({"x": (0.6, 0.4)}), "reversed"),
        (lambda: es.Box({"x": (-0.1, 0.4)}), "must lie in"),
        (lambda: es.Box({"x": (0.1, 0.2, 0.3)}), r"must be \(low, high\)"),
        (lambda: es.Box.around({"x": 0.5}, -0.1), "0 or more"),
        (lambda: es.Box.around({"x": {"a": 1}}, 0.1), "0 or 1"),
        (lambda: es.Box.from_data(np.array([[0.0], [3.7]])), "3.7"),
        (lambda: es.Box.from_data(np.array([[0.0], [np.nan]])), "0 or 1"),
        (lambda: es.Box.from_data(np.zeros((0, 2))), "no rows"),
        (lambda: es.Box.from_data(np.zeros((5, 2)), 95), "between 0 and 1"),
    ],
)
def test_bad_input_names_its_cause(make, message):
    with pytest.raises(es.ExactShapError, match=message):
        make()


def test_a_box_around_a_product_is_clipped():
    box = es.Box.around(es.Product({"x": 0.03, "y": 0.5, "z": 1}), 0.05)
    assert box.to_dict() == {"x": ["0", "2/25"], "y": ["9/20", "11/20"], "z": ["19/20", "1"]}


def test_a_product_has_the_columns_own_frequencies():
    frame = pd.DataFrame(
        {"flag": [True, False, False], "colour": ["red", None, "red"], "age": [1.5, np.nan, np.nan]}
    )
    product = es.Product.from_data(frame)
    third = Fraction(1, 3)
    assert dict(product) == {
        "flag": third,
        "colour": {"red": 2 * third, None: third},
        "age": {1.5: third, None: 2 * third},
    }
    assert es.Product.from_dict(json.loads(json.dumps(product.to_dict()))) == product


@pytest.mark.parametrize("trials", [1, 12, 60])
def test_a_box_from_data_covers_all_columns_at_once(trials):
    """The exact probability of a miss, for two columns, at every true p on a grid."""
    boxes = [es.Box.from_data(np.tile(np.arange(trials)[:, None] < k, 2))["x0"] for k in range(trials + 1)]
    misses = [
        sum(binom.pmf(k, trials, p) for k, (low, high) in enumerate(boxes) if not low <= p <= high)
        for p in np.linspace(0, 1, 101).tolist()
    ]
    assert 0.005 < max(misses) <= 0.05 / 2


def test_a_single_probability_is_never_a_silent_reading_of_a_numeric_feature():
    model = es.from_tree({"feature": "age", "threshold": 40, "low": 0, "high": 1})
    with pytest.raises(es.ExactShapError, match="compares it with 40"):
        es.shap_intervals(model, {"age": 1}, es.Box({"age": (0.2, 0.4)}))
    model = es.from_tree({"feature": "age", "threshold": 0.5, "low": 0, "high": 1})
    with pytest.raises(es.ExactShapError, match=r"has the value 3\.7"):
        es.shap_intervals(model, {"age": 3.7}, es.Box({"age": (0.2, 0.4)}))
