import numpy as np
import pytest
import sympy
from sympy import Rational

from exactshap import causal
from tests.causal.definition import VARIANTS

alpha, beta, x1, x2, s = sympy.symbols("alpha beta x1 x2 s")
NAMES = ["x1", "x2"]
COVARIANCE = [[1, alpha], [alpha, alpha**2 + s]]
STRUCTURES = {
    "chain": [
        causal.ChainGraph(NAMES, 0, COVARIANCE, [["x1"], ["x2"]]),
        causal.LinearSCM({("x1", "x2"): alpha}, NAMES),
    ],
    "fork": [
        causal.ChainGraph(NAMES, 0, COVARIANCE, [["x2"], ["x1"]]),
        causal.LinearSCM(
            {("x2", "x1"): alpha / (alpha**2 + s)}, NAMES, noise=[s / (alpha**2 + s), alpha**2 + s]
        ),
    ],
    "confounder": [
        causal.ChainGraph(NAMES, 0, COVARIANCE, [NAMES], [True]),
        causal.LinearSCM({}, NAMES, noise=sympy.Matrix(COVARIANCE)),
    ],
    "cycle": [causal.ChainGraph(NAMES, 0, COVARIANCE, [NAMES], [False])],
}
FIGURE_1 = {"chain": "DERER", "fork": "DEDDD", "confounder": "DEEDD", "cycle": "DEEEE"}
COLUMNS = [
    ("marginal", False),
    ("conditional", False),
    ("conditional", True),
    ("causal", False),
    ("causal", True),
]


@pytest.mark.parametrize("column", range(5))
@pytest.mark.parametrize("structure", FIGURE_1)
def test_figure_1(structure, column):
    passed_on = {"D": 0, "E": Rational(1, 2), "R": 1}[FIGURE_1[structure][column]] * beta * alpha * x1
    for causes in STRUCTURES[structure]:
        found = causal.shap_values({"x2": beta}, [x1, x2], causes, *COLUMNS[column])
        assert found.direct.tolist() == [0, beta * x2 - passed_on]
        assert found.indirect.tolist() == [passed_on, 0]
        assert found.values.tolist() == [passed_on, beta * x2 - passed_on]
        assert found.base_value == 0


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("degree", [1, 2])
def test_symbols_agree_with_rationals(variant, degree):
    a, b, c, w, v, m, k, y = sympy.symbols("a b c w v m k y")
    at = {w: Rational(2, 3), v: Rational(9, 4), m: Rational(-1), k: Rational(5), y: Rational(1, 7)}

    def explain(w, v, m, k, y):
        noise = [[1, 0, "1/2"], [0, v, 0], [0.5, 0, 2]]
        scm = causal.LinearSCM(
            {("a", "b"): w, ("b", "c"): sympy.sqrt(v), ("a", "c"): 0.1}, None, {"a": m}, noise
        )
        return causal.shap_values(
            k * c * b ** (degree - 1) + 0.3 * a + 1, [y, 2, 0.5], scm, *variant, exact=True
        )

    symbolic, exact = explain(*at), explain(*at.values())
    found = [cell.subs(at) for cell in [*symbolic.values, *symbolic.direct, symbolic.base_value]]
    assert found == [*exact.values, *exact.direct, exact.base_value]


def test_one_symbol_anywhere_makes_the_result_symbolic():
    scm = causal.LinearSCM({("a", "b"): 0.5})
    found = causal.shap_values({"b": 2}, {"a": x1, "b": 0.1}, scm)
    assert found.values.tolist() == [x1 / 2, Rational(1, 5) - x1 / 2]
    assert found.to_dict()["values"] == ["x1/2", "1/5 - x1/2"]
    assert causal.worth({"b": beta}, [3, 0], scm, ["a"]).value == 3 * beta / 2
    assert causal.shap_values({"b": 2}, [sympy.sqrt(2), 0], scm).values == pytest.approx(
        [2**-0.5, -(2**-0.5)]
    )
    assert causal.shap_values({"b": 2}, [sympy.sqrt(2), 0], scm, exact=True)["a"] == sympy.sqrt(2) / 2
    assert np.array_equal(causal.LinearSCM({("a", "b"): alpha}, noise=[1, s]).covariance, COVARIANCE)
