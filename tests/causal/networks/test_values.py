import random
from fractions import Fraction as F
from itertools import product
from math import prod

import numpy as np
import pandas as pd
import pytest
import sympy
from hypothesis import given
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeRegressor

import exactshap as es
from exactshap import causal
from exactshap.causal.networks import inference, terms
from exactshap.errors import LimitError
from tests.causal.networks.enumeration import (
    VARIANTS,
    Case,
    by_orders,
    cases,
    entry,
    nodes_of,
    random_nodes,
    share,
    worths,
)


def check(case, conditioning="causal", asymmetric=False):
    values, direct, base = by_orders(case, conditioning, asymmetric)
    exact = causal.shap_values(case.model, case.entity, case.network, conditioning, asymmetric, exact=True)
    assert (list(exact.values), list(exact.direct), exact.base_value) == (values, direct, base)
    assert all(type(value) is F for value in exact.indirect)
    floats = causal.shap_values(case.model, case.entity, case.network, conditioning, asymmetric)
    found = [*floats.values, *floats.direct, floats.base_value]
    assert found == pytest.approx([*values, *direct, base], abs=1e-11)


def chain(size, stay="9/10"):
    links = {f"n{j}": {"parents": [f"n{j - 1}"], "table": [1 - F(stay), stay]} for j in range(1, size)}
    return causal.BayesianNetwork({"n0": {"table": "1/2"}} | links)


@pytest.mark.parametrize(("conditioning", "asymmetric"), VARIANTS)
@share(1 / 2)
@given(case=cases())
def test_values_equal_brute_force(case, conditioning, asymmetric):
    if conditioning == "conditional" and not prod(entry(case.nodes, n, case.entity) for n in case.nodes):
        with pytest.raises(es.ExactShapError, match="whose probability is zero"):
            causal.shap_values(case.model, case.entity, case.network, conditioning, asymmetric)
    else:
        check(case, conditioning, asymmetric)


@share(1 / 8)
@given(cases(most=6, sizes=(2,), density=0.35))
def test_sparse_networks_in_many_pieces(case):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(inference, "PIECE_EDGES", 5)
        check(case)
        check(case, "marginal")


@share(1 / 3)
@given(cases(density=0))
def test_without_edges_every_variant_gives_the_product_scores(case):
    laws = es.Product({n: dict(enumerate(spec["table"][()])) for n, spec in case.nodes.items()})
    expected = es.shap_values(case.model, case.entity, laws, exact=True)
    for conditioning, asymmetric in product(("causal", "marginal"), (False, True)):
        found = causal.shap_values(
            case.model, case.entity, case.network, conditioning, asymmetric, exact=True
        )
        assert (list(found.values), found.base_value) == (list(expected.values), expected.base_value)
        assert not found.indirect.any()


def test_a_circuit_is_multiplied_out_only_where_features_depend_on_each_other():
    names = [f"n{j}" for j in range(80)]
    parity, entity = es.from_formula(" ^ ".join(names)), dict.fromkeys(names, 1)
    nodes = {name: {"table": F(1, j + 3)} for j, name in enumerate(names)}
    laws = es.Product({name: spec["table"] for name, spec in nodes.items()})
    expected = list(es.shap_values(parity, entity, laws, exact=True).values)
    for conditioning in ("causal", "conditional"):
        found = causal.shap_values(parity, entity, causal.BayesianNetwork(nodes), conditioning, exact=True)
        assert list(found.values) == expected
    nodes["n1"] = {"parents": ["n0"], "table": ["1/4", "1/4"]}
    assert (
        list(causal.shap_values(parity, entity, causal.BayesianNetwork(nodes), exact=True).values) == expected
    )


@pytest.mark.parametrize(("x1", "x2"), list(product((0, 1), repeat=2)))
def test_xor_with_a_link_of_zero_strength(x1, x2):
    network, sign = chain(2, "1/2"), 1 if x1 != x2 else -1
    for conditioning in ("causal", "conditional", "marginal"):
        subject = es.from_formula("n0 ^ n1"), [x1, x2], network, conditioning
        both = [
            list(causal.shap_values(*subject, asymmetric, exact=True).values) for asymmetric in (False, True)
        ]
        assert both == [[F(sign, 4), F(sign, 4)], [0, F(sign, 2)]]


@pytest.mark.parametrize(("conditioning", "asymmetric"), VARIANTS)
def test_symbolic_entries(conditioning, asymmetric):
    p, q, r = sympy.symbols("p q r")
    half = sympy.Rational(1, 2)
    nodes = {
        "a": {"states": [0, 1], "parents": [], "table": {(): [1 - p, p]}},
        "b": {"states": [0, 1], "parents": ["a"], "table": {(0,): [half, half], (1,): [1 - q, q]}},
        "c": {
            "states": [0, 1],
            "parents": ["b"],
            "table": {(0,): [1 / (1 + r), r / (1 + r)], (1,): [p, 1 - p]},
        },
    }
    model = es.from_formula("(a ^ c) | (b & c)")
    case = Case(nodes, model, lambda x: (x["a"] ^ x["c"]) | (x["b"] & x["c"]), {"a": 1, "b": 0, "c": 0})
    values, direct, base = by_orders(case, conditioning, asymmetric)
    found = causal.shap_values(model, case.entity, case.network, conditioning, asymmetric)
    point = {p: sympy.Rational(2, 7), q: sympy.Rational(3, 11), r: sympy.Rational(13, 5)}
    pairs = zip([*found.values, *found.direct, found.base_value], [*values, *direct, base], strict=True)
    assert all((ours - theirs).subs(point) == 0 for ours, theirs in pairs)
    assert set().union(*(value.free_symbols for value in found.values)) >= {p, r}


@share(1 / 6)
@given(cases(least=1))
def test_worths_and_orders(case):
    names = list(case.nodes)
    for conditioning in ("causal", "conditional", "marginal"):
        worth = worths(case, conditioning)
        steps = [worth(frozenset(names[:k]), frozenset(names[:k])) for k in range(len(names) + 1)]
        subject = case.model, case.entity, case.network
        assert causal.worth(*subject, names[:1], conditioning, exact=True).value == steps[1]
        along = causal.contributions(*subject, names, conditioning=conditioning, exact=True)
        assert list(along.values) == list(np.diff(steps))


@pytest.mark.parametrize("conditioning", ["causal", "conditional"])
def test_every_kind_of_model(conditioning):
    nodes = random_nodes(random.Random(5), 4, sizes=(2, 3), least=1)
    entity, (a, b, c, _) = dict.fromkeys(nodes, 1), sympy.symbols("n:4")
    column = list(nodes).index
    for model, function in [
        ({"n1": 2, "n3": "1/3"}, lambda x: 2 * x["n1"] + F(x["n3"], 3)),
        (a * c**2 - b + 5, lambda x: x["n0"] * x["n2"] ** 2 - x["n1"] + 5),
        (lambda x: np.maximum(x[:, column("n0")], x[:, column("n3")]), lambda x: max(x["n0"], x["n3"])),
        ({"n1": 0}, lambda x: 0),
    ]:
        check(Case(nodes, model, function, entity), conditioning)


def test_symbolic_coefficients():
    beta, n1 = sympy.symbols("beta n1")
    assert list(causal.shap_values(beta * n1, [1, 1], chain(2)).values) == [beta / 5, 3 * beta / 10]


def test_decimals_in_formulas_are_exact():
    p = sympy.Symbol("p")
    network = causal.BayesianNetwork({"a": {"table": 0.7 + 0.1 * p}})
    assert causal.shap_values({"a": 3}, [1], network)["a"] == sympy.Rational(9, 10) - 3 * p / 10


def test_irrational_entries():
    network = causal.BayesianNetwork({"a": {"table": sympy.sqrt(2) / 2}})
    assert causal.shap_values({"a": 1}, [1], network, exact=True)["a"] == 1 - sympy.sqrt(2) / 2
    assert causal.shap_values({"a": 1}, [1], network)["a"] == pytest.approx(1 - 0.5**0.5)


def test_fitted_ensembles_on_many_rows():
    nodes = random_nodes(random.Random(2), 5, sizes=(2, 3), density=0.4)
    network = Case(nodes, None, None, None).network
    frame = network.sample(400, rng=0)
    fitted = GradientBoostingRegressor(n_estimators=4, random_state=0)
    fitted.fit(frame, frame.n0 * frame.n4 - (frame.n2 == frame.n3))
    circuit, rows = es.load(fitted), frame.iloc[[0, 1, 0, 2]]
    outputs = {s: circuit.predict(s, exact=True) for s in product(*(n["states"] for n in nodes.values()))}
    found = causal.shap_values(fitted, rows, network, exact=True)
    for k, entity in enumerate(rows.to_dict("records")):
        values, direct, _ = by_orders(Case(nodes, None, lambda x: outputs[tuple(x.values())], entity))
        assert (list(found.values[k]), list(found.direct[k])) == (values, direct)


def test_xgboost_on_named_states():
    import xgboost

    network = causal.BayesianNetwork(
        {
            "sky": {"states": ["sun", "cloud", "rain"], "table": [0.5, 0.3, 0.2]},
            "road": {
                "states": ["wet", "dry"],
                "parents": ["sky"],
                "table": [[0.1, 0.9], [0.3, 0.7], [0.8, 0.2]],
            },
        }
    )
    frame = network.sample(300, rng=1)
    fitted = xgboost.XGBRegressor(n_estimators=3, enable_categorical=True, n_jobs=1)
    fitted.fit(frame, 2.0 * (frame.road == "wet") + (frame.sky == "cloud"))
    outputs = dict(zip(frame.itertuples(index=False, name=None), fitted.predict(frame).tolist(), strict=True))
    entity = {"sky": "rain", "road": "wet"}
    values = by_orders(Case(nodes_of(network), None, lambda x: outputs[x["sky"], x["road"]], entity))[0]
    assert list(causal.shap_values(fitted, entity, network).values) == pytest.approx(values, abs=1e-6)


def test_a_long_chain_has_its_closed_form():
    size, entity = 200, [1] * 200
    found = causal.shap_values({"n199": 1}, entity, chain(size))
    # The nearest member of a coalition, at distance d, lifts the mean by 0.8^d / 2. It comes first among
    # the d + 1 nearest nodes, and then replaces one at distance e with chance 1 / (e·(e + 1)).
    lift = 0.8 ** np.arange(size) / 2
    replaced = [sum(lift[e] / (e * (e + 1)) for e in range(d + 1, size)) for d in range(size)]
    assert found.values[::-1] == pytest.approx(lift / np.arange(1, size + 1) - replaced, abs=1e-13)
    assert not found.direct[:-1].any() and not found.indirect[-1]
    ordered = causal.shap_values({"n29": 1}, entity[:30], chain(30), asymmetric=True)
    assert ordered.values[::-1] == pytest.approx(lift[:30] - [*lift[1:30], 0], abs=1e-13)


def test_alarm(data):
    network = causal.load(data / "networks/alarm.bif").coded()
    frame = network.sample(3000, rng=0)
    tree = DecisionTreeRegressor(max_depth=6, random_state=0).fit(frame, frame.BP * frame.HR - frame.EXPCO2)
    entity = frame.iloc[0]
    found = causal.shap_values(tree, entity, network, exact=True)
    assert found.values.sum() + found.base_value == es.load(tree).predict(entity, exact=True)
    assert float(found.base_value) == pytest.approx(tree.predict(network.sample(50_000, 1)).mean(), abs=0.03)
    assert causal.shap_values(tree, entity, network).values == pytest.approx(found.values.astype(float))
    with pytest.raises(LimitError, match="more than 65,536 coalitions"):
        causal.shap_values(tree, entity, network, "conditional")


def grid(side):
    def node(i, j):
        parents = [f"n{a}_{b}" for a, b in ((i - 1, j), (i, j - 1)) if min(a, b) >= 0]
        return {
            "parents": parents,
            "table": ["1/3", "1/2", "1/2", "3/4"][: 2 ** len(parents)] if parents else 0.5,
        }

    return causal.BayesianNetwork({f"n{i}_{j}": node(i, j) for i in range(side) for j in range(side)})


def test_only_the_width_of_what_the_model_reads_counts():
    network, entity = grid(24), [1] * 576
    with pytest.raises(LimitError, match=r"too wide for exact inference: the order found has width \d\d"):
        causal.shap_values({"n23_23": 1}, entity, network)
    found = causal.shap_values({"n1_23": 1, "n23_1": 1}, entity, network)
    assert found.values.sum() + found.base_value == pytest.approx(2)


def test_a_circuit_with_too_many_terms_is_refused(monkeypatch):
    monkeypatch.setattr(terms, "MAX_TERMS", 1000)
    with pytest.raises(LimitError, match="more than 1,000 terms"):
        causal.shap_values(es.from_formula(" ^ ".join(f"n{j}" for j in range(30))), [1] * 30, chain(30))
    with pytest.raises(LimitError, match="each combination of its inputs"):
        causal.shap_values(lambda x: x.max(axis=1), [1] * 30, chain(30))


def test_states_that_do_not_match():
    network = causal.BayesianNetwork({"smoke": {"states": ["yes", "no"], "table": [0.25, 0.75]}})
    smokes = es.from_formula("smoke")
    with pytest.raises(es.ExactShapError, match="'smoke' has no state 'Yes': its states are 'yes', 'no'"):
        causal.shap_values(smokes, {"smoke": "Yes"}, network)
    for model in (smokes, {"smoke": 1}, DecisionTreeRegressor().fit([[0], [1]], [0, 1])):
        with pytest.raises(es.ExactShapError, match=r"reads 'smoke' as a number.*coded\(\)"):
            causal.shap_values(model, {"smoke": "yes"}, network)
    assert causal.shap_values(smokes, [1], network.coded({"yes": 1, "no": 0}))["smoke"] == 0.75
    spelled = causal.BayesianNetwork({"smoke": {"states": ["1", "0"], "table": [0.25, 0.75]}})
    assert causal.shap_values(smokes, [1], spelled)["smoke"] == 0.75


def test_a_model_that_knows_none_of_the_states_is_refused():
    rows = pd.DataFrame({"smoke": pd.Categorical(["no", "yes"] * 40)})
    settings = {"n_estimators": 1, "n_jobs": 1, "verbose": -1}
    encoded = make_pipeline(OneHotEncoder(handle_unknown="ignore"), LGBMClassifier(**settings))
    network = causal.BayesianNetwork({"smoke": {"states": ["No", "Yes"], "table": [0.5, 0.5]}})
    scm = causal.SCM({"smoke": causal.Mechanism([], lambda _, u: np.where(u < 0.5, "No", "Yes"))})
    for model, causes in product((LGBMRegressor(**settings), encoded), (network, scm)):
        with pytest.raises(es.ExactShapError, match=r"'no', 'yes', but the causal model's are '(No|Yes)'"):
            causal.shap_values(model.fit(rows, rows.smoke == "yes"), {"smoke": "Yes"}, causes)


@pytest.mark.parametrize("exact", [False, True])
def test_conditioning_on_an_impossible_event(exact):
    subject = {"n2": 1}, [[1, 1, 1], [1, 1, 0]], chain(3, "1")
    assert list(causal.worth(*subject, ["n0", "n1"], "conditional", exact).value) == [1, 1]
    with pytest.raises(es.ExactShapError, match="'n0=1', 'n2=0', whose probability is zero"):
        causal.worth(*subject, ["n0", "n2"], "conditional", exact)
    with pytest.raises(es.ExactShapError, match="'n1=1', 'n2=0', whose probability is zero:"):
        causal.shap_values(*subject, "conditional", exact=exact)
