"""Arguments of the wrong kind are refused, and never read as something else."""

import numpy as np
import pytest
import sympy
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PowerTransformer

import exactshap as es
from exactshap import causal

a, b = sympy.symbols("a b")
SCM = causal.LinearSCM({("a", "b"): 1})
PROBLEM = {"b": 1}, [1, 2], SCM
LAW = ["a", "b"], 0, np.eye(2)
NETWORK = causal.BayesianNetwork({"a": {"states": ["no", "yes"], "table": [0.5, 0.5]}})
DATA = np.random.default_rng(0).uniform(1, 2, (20, 2))
POSITIVE = make_pipeline(PowerTransformer("box-cox"), Ridge()).fit(DATA, DATA[:, 0])


@pytest.mark.parametrize(
    ("slip", "message"),
    [
        (lambda: causal.ChainGraph(*LAW, ["a", "b"], {0: False, 1: False}), "confounded must be"),
        (lambda: causal.ChainGraph(*LAW, {"a": 2, "b": 1}), "order must be a list"),
        (lambda: causal.LinearSCM({}, {"a", "b"}), "must be a list"),
        (lambda: causal.LinearSCM({}, ["a", "b"], means={1, 2}), "mean of 'a'"),
        (lambda: causal.LinearSCM.from_data(DATA * 1e200, [("x0", "x1")]), "rescale"),
        (lambda: causal.ChainGraph.from_data(DATA * 1e-200, ["x0", "x1"]), "rescale"),
        (lambda: causal.worth(*PROBLEM, {"a": False, "b": True}), "coalition must be a list"),
        (lambda: causal.contributions(*PROBLEM, {"a", "b"}), "must list"),
        (lambda: causal.contributions(*PROBLEM, [{"a", "b"}]), "must be a list"),
        (lambda: causal.contributions(*PROBLEM, [["a", "b"], ["b", "a"]], {0: 0.5, 1: 0.5}), "a weight for"),
        (lambda: causal.shap_values(Ridge, [1, 2], SCM), "is a class"),
        (lambda: causal.shap_values(POSITIVE, [1, 2], SCM, samples=32, rng=0), "strictly positive"),
        (lambda: causal.shap_values(lambda _: [[1], [1, 2]], [1, 2], SCM), "one number for each row"),
        (lambda: causal.shap_values(sympy.Integral(a, b), [1, 2], SCM), "cannot evaluate"),
        (lambda: causal.shap_values({"a": 1e300}, [1e300, 2], SCM), "overflow"),
        (lambda: causal.shap_values({"a": 1}, [a, b], SCM).to_shap(), "formulas"),
        (lambda: causal.shap_values(*PROBLEM).row(0), "one entity"),
        (lambda: NETWORK.sample(1, rng="seed"), "rng must be"),
        (lambda: NETWORK.coded([0, 1]), "codes map"),
        (lambda: NETWORK.probability("a", "no", [1]), "no condition"),
    ],
)
def test_a_slip_is_named(slip, message):
    with pytest.raises(es.ExactShapError, match=message):
        slip()


def test_sets_serve_where_order_does_not_matter():
    assert causal.worth(*PROBLEM, {"a"}).value == 1
    assert causal.ChainGraph(*LAW, [{"b", "a"}], True).order == (("a", "b"),)
