import contextlib
import json
import pickle
from fractions import Fraction

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sympy import Symbol

import exactshap as es
from exactshap import causal
from exactshap.causal import ChainGraph, LinearSCM

FRAME = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 3)) @ np.tri(3), columns=list("abc"))
PAIR = LinearSCM({("a", "b"): 2})
NETWORK = {
    "nodes": ["b", "a"],
    "arcs": [["a", "b"]],
    "cpds": {
        "a": {"coefficients": {"(Intercept)": [3]}, "variance": [2], "parents": []},
        "b": {"coefficients": {"(Intercept)": [1], "a": [0.1]}, "variance": [0.5], "parents": ["a"]},
    },
}


def test_a_digraph_keeps_its_weights_and_lone_nodes():
    graph = nx.DiGraph([("a", "b", {"weight": "1/3"})])
    graph.add_node("c")
    scm = LinearSCM(graph, means=pd.Series({"c": 1, "a": 3}))
    assert (scm.features, dict(scm.edges)) == (("a", "b", "c"), {("a", "b"): Fraction(1, 3)})
    assert scm.intercepts == {"a": 3, "b": -1, "c": 1}
    assert scm.with_weights({("a", "b"): 5}).covariance[1, 1] == 26
    assert scm.covariance[1, 1] == pytest.approx(10 / 9)


def test_an_edge_of_weight_zero_constrains_the_order():
    a, b = Symbol("a"), Symbol("b")

    assert causal.shap_values(a * b, [1, 1], LinearSCM({("a", "b"): 0}), asymmetric=True).values.tolist() == [
        0,
        1,
    ]


def test_a_fit_is_least_squares():
    scm = LinearSCM.from_data(FRAME, [("a", "c"), ("b", "c")])
    solution, [squares], *_ = np.linalg.lstsq(np.c_[FRAME[["a", "b"]], np.ones(40)], FRAME["c"])
    assert [*scm.edges.values(), scm.intercepts["c"]] == pytest.approx(solution)
    assert scm.noise.tolist() == pytest.approx([FRAME["a"].var(), FRAME["b"].var(), squares / 37])


def test_a_complete_dag_and_a_full_order_agree():
    scm = LinearSCM.from_data(FRAME, [("c", "a"), ("c", "b"), ("a", "b")])
    chain = ChainGraph.from_data(FRAME, ["c", "a", "b"])
    named = ChainGraph(["b", "c", "a"], FRAME.mean(), FRAME.cov(), ["c", "a", "b"])
    first, *others = (causal.shap_values({"b": 1, "a": -2}, FRAME, causes) for causes in (scm, chain, named))
    for other in others:
        np.testing.assert_allclose([other[name] for name in "abc"], first.values.T)


@pytest.mark.parametrize("scale", [1e-9, 1e9])
def test_units_do_not_matter(scale):
    def explain(frame, slope):
        chain = ChainGraph.from_data(frame, [["a", "b"], "c"], False)
        return causal.shap_values({"a": slope, "c": 1}, frame, chain).values

    np.testing.assert_allclose(explain(FRAME.assign(a=FRAME["a"] * scale), 1 / scale), explain(FRAME, 1))


@pytest.mark.parametrize(
    ("extra", "message"),
    [(0.1, "'k' is constant"), (FRAME["a"] * 3 - FRAME["b"], "'k' is collinear with 'a', 'b'")],
)
def test_constant_and_collinear_columns(extra, message):
    frame = FRAME.assign(k=extra)
    chain = ChainGraph.from_data(frame, ["a", "b", "k", "c"])
    with pytest.raises(es.ExactShapError, match=message):
        causal.shap_values({"c": 1}, frame, chain)
    with pytest.raises(es.ExactShapError, match=message):
        LinearSCM.from_data(frame, [(name, "c") for name in "abk"])
    found = causal.shap_values({"k": 2}, frame, chain, "marginal")
    np.testing.assert_allclose(found["k"], 2 * (frame["k"] - frame["k"].mean()), atol=1e-12)
    last = causal.shap_values({"c": 1}, frame, ChainGraph.from_data(frame, ["a", "b", "c", "k"]))
    without = causal.shap_values({"c": 1}, frame, ChainGraph.from_data(FRAME, ["a", "b", "c"]))
    np.testing.assert_allclose(last.values, np.c_[without.values, np.zeros(40)], atol=1e-12)


def correlated(size):
    names = [f"x{k}" for k in range(size)]
    return ChainGraph(names, 0, np.eye(size) + 1, [names], True)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: LinearSCM({("a", "b"): 1, ("b", "a"): 1}), "cycle '[ab]' → '[ab]' → '[ab]'"),
        (lambda: LinearSCM({("a", "a"): 1}), "cycle"),
        (lambda: LinearSCM({("a", "b"): 1}, ["a"]), "names 'b'"),
        (lambda: LinearSCM({("a", "b"): np.nan}), "weight of 'a' → 'b' is missing"),
        (lambda: LinearSCM(nx.DiGraph([("a", "b")])), "weight of 'a' → 'b' is missing"),
        (lambda: LinearSCM(nx.Graph([("a", "b")])), "DiGraph"),
        (lambda: LinearSCM({"ab": 1}), "an edge is a pair"),
        (lambda: LinearSCM([("a", "b", 1), ("a", "b", 2)]), "more than once"),
        (lambda: LinearSCM({}), "no features"),
        (lambda: LinearSCM({}, ["a", "b"], [1]), "1 means for the 2"),
        (lambda: LinearSCM({}, ["a", "b"], noise=[1, -1]), "'b' is negative"),
        (lambda: LinearSCM({}, ["a", "b"], noise=[[1, 2], [2, 1]]), "not positive semidefinite.*'a', 'b'"),
        (lambda: LinearSCM({}, ["a", "b"], noise=[[1e12, 2], [2, 1e-12]]), "not positive semidefinite"),
        (lambda: LinearSCM({}, ["a", "b"], noise=[[1, 0.5], [0, 1]]), "not symmetric"),
        (lambda: LinearSCM({}, ["a", "b"], noise=[[-1, Symbol("k")], [Symbol("k"), 1]]), "'a' is negative"),
        (lambda: LinearSCM({("a", "b"): [1, [2]]}), "must be a finite number"),
        (lambda: PAIR.with_weights({("b", "a"): 1}), "no edge"),
        (lambda: LinearSCM.from_data(FRAME[:2], [("a", "b")]), "at least 3 rows"),
        (lambda: ChainGraph.from_data(FRAME, ["a", "b"]), "order lacks 'c'"),
        (lambda: ChainGraph.from_data(FRAME, ["a", "b", "c", "a"]), "'a' more than once"),
        (lambda: ChainGraph.from_data(FRAME, ["a", "b", "c", "d"]), "names 'd'"),
        (lambda: ChainGraph.from_data(FRAME, ["a", ["b", "c"]]), "`confounded` whether 'b', 'c'"),
        (lambda: ChainGraph.from_data(FRAME, ["a", ["b", "c"]], [True]), "each of 2 components"),
        (lambda: ChainGraph.from_data(FRAME, ["a", ["b", "c"]], "no"), "True or False"),
        (
            lambda: ChainGraph.from_data(FRAME.mask(FRAME["b"][7] == FRAME), [*"abc"]),
            "'b' in row 7 is missing",
        ),
        (lambda: ChainGraph.from_data(FRAME.assign(c="x"), [*"abc"]), "'c' in row 0 must be a finite number"),
        (lambda: ChainGraph(["a"], 0, np.eye(2), ["a"]), "1 × 1"),
        (lambda: causal.shap_values({"a": 1}, [1, None], PAIR), "'b' is missing"),
        (lambda: causal.shap_values({"a": 1}, np.array([[1, np.inf]]), PAIR), "'b' must be a finite"),
        (lambda: causal.shap_values({"a": 1}, {"a": 1}, PAIR), "lacks"),
        (lambda: causal.shap_values({"a": 1}, [1, 1], PAIR, "do"), "conditioning"),
        (lambda: causal.shap_values({"a": 1}, [1, 1], None), "a causal model is"),
        (lambda: causal.shap_values({"b": 1e300}, [1e300, 1], PAIR), "overflow"),
        (lambda: causal.shap_values(np.sin, [1, 1], PAIR, exact=True), "linear or polynomial"),
        (lambda: causal.shap_values(np.sin, [1, 1], PAIR, samples=1), "samples"),
        (lambda: causal.shap_values(np.sin, [1, 1], PAIR, rng="x"), "rng"),
        (
            lambda: causal.shap_values({"x0": 1}, [1] * 21, correlated(21), "conditional"),
            "limit of 20.*samples",
        ),
        (lambda: causal.shap_values({}, [1] * 13, correlated(13), "conditional", exact=True), "limit of 12"),
        (lambda: causal.worth({"a": 1}, [1, 1], PAIR, ["c"]), "coalition names 'c'"),
        (lambda: causal.contributions({"a": 1}, [1, 1], PAIR, ["a"]), "lacks 'b'"),
        (lambda: causal.contributions({"a": 1}, [1, 1], PAIR, ["a", "b"], [2]), "sum to 1"),
    ],
)
@pytest.mark.filterwarnings("ignore:(overflow|invalid value)")
def test_bad_input_is_named(call, message):
    with pytest.raises(es.ExactShapError, match=message):
        call()


def test_past_the_limit_samples_give_an_estimate():
    found = causal.shap_values({"x0": 1}, [1] * 25, correlated(25), "conditional", samples=1024, rng=0)
    own = np.mean([1 / (s + 1) for s in range(25)])
    assert found["x0"] == pytest.approx(own, abs=4 * found.stderr[0]) and found.stderr[0] < 0.02


def test_results_print_and_travel():
    found = causal.shap_values({"b": 3}, [1, 5], PAIR, exact=True)
    assert found.to_dict()["indirect"] == ["3", "0"]
    assert found.to_frame().loc["b"].tolist() == [12, 12, 0]
    many = pickle.loads(pickle.dumps(causal.shap_values({"b": 3}, [[1, 5], [0, 1]], PAIR)))
    assert many.with_parts().to_frame()["direct"].tolist() == [0, 12, 0, 3]


def test_a_loaded_network_has_means_and_not_intercepts(tmp_path):
    (path := tmp_path / "net.json").write_text(json.dumps(NETWORK))
    scm = causal.load(path)
    assert scm.means == {"b": Fraction(13, 10), "a": 3}
    assert scm.covariance.tolist() == [[0.52, 0.2], [0.2, 2]]
    assert causal.shap_values({"b": 1}, {"a": 3, "b": 2}, path, exact=True)["b"] == Fraction(7, 10)


def test_ecoli(data):
    scm = causal.load(data / "networks/ecoli70.json")
    assert (len(scm.features), len(scm.edges)) == (46, 70)
    assert scm.intercepts["aceB"] == Fraction("0.1324")
    arguments = dict.fromkeys(scm.features, 1), range(46), scm
    exact = causal.shap_values(*arguments, exact=True)
    assert exact.values.sum() + exact.base_value == sum(range(46))
    np.testing.assert_allclose(causal.shap_values(*arguments).values, exact.values.astype(float))


@given(st.data())
def test_a_damaged_file_is_read_or_refused(tmp_path_factory, data):
    tokens = json.dumps(NETWORK, indent=0).split("\n")
    junk = st.sampled_from(
        ["", "null", "null,", "[]", "{},", '"a"', '"c",', "-1", "1e999", "true", "NaN", "[[1]]"]
    )
    tokens[data.draw(st.integers(0, len(tokens) - 1))] = data.draw(junk)
    (path := tmp_path_factory.getbasetemp() / "damaged.json").write_text("\n".join(tokens))
    with contextlib.suppress(es.ExactShapError):
        assert np.isfinite(causal.shap_values({"b": 1}, [1, 1], causal.load(path)).values).all()
