"""An interaction or a difference in place of a feature, against brute force at every vertex."""

import json
import pickle
from fractions import Fraction
from itertools import product

import pytest
import sympy
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

import exactshap as es
from exactshap import strategies
from exactshap.cli import main
from tests import pairs
from tests.truth import tabulated

CASES = strategies.cases(strategies.models(min_features=2, max_features=4))
INDICES = st.sampled_from(list(pairs.WEIGHTS))
TARGETS = [es.interaction("x1", "x0"), es.interaction("x0", "x0"), es.difference("x1", "x0")]
MODEL, ROWS = es.from_formula("x & y | z"), [[0, 0, 0], [0, 1, 0], [1, 0, 1], [0, 1, 1]] * 5
BOX = es.Box({"x": (0.1, 0.6), "y": (0.2, 0.5), "z": (0, 0.5)})


def truth(model, entity, marginals, index="shapley"):
    """The value of each of `TARGETS`."""
    worth = pairs.product_worth(tabulated(model), entity, marginals)
    matrix = pairs.matrix(list(entity), worth, pairs.WEIGHTS[index])
    return matrix[0][1], matrix[0][0], sum(matrix[1]) - sum(matrix[0])


@settings(max_examples=30)
@given(CASES, INDICES, st.sampled_from(["auto", "branch", "enumerate", "sat"]))
def test_intervals_and_decisions_over_a_box(case, index, method):
    model, entity, box = case
    vertices = product(*(set(box[name]) for name in entity))
    values = [truth(model, entity, dict(zip(entity, vertex, strict=True)), index) for vertex in vertices]
    options = {"index": index, "method": method}
    found = es.shap_intervals(*case, features=[*TARGETS, "x0"], **options)
    rough = es.shap_intervals(*case, features=TARGETS, index=index, time_limit=0)
    for k, (target, own) in enumerate(zip(TARGETS, zip(*values, strict=True), strict=True)):
        low, high = min(own), max(own)
        assert (found[target].low, found[target].high, found[target].tight) == (low, high, True)
        assert truth(model, entity, found[target].argmax, index)[k] == high
        assert rough[target].low <= low <= high <= rough[target].high
        assert es.is_ambiguous(*case, target, **options).answer == (low < 0 < high)
        assert es.is_irrelevant(*case, target, **options).answer == (low <= 0 <= high)
        assert es.reaches(*case, target, high, **options)
        assert not es.reaches(*case, target, high + Fraction(1, 10**9), **options)
    assert es.dominates(*case, *TARGETS[1:], **options).answer == all(b >= c for _, b, c in values)


@settings(max_examples=15)
@given(strategies.cases(strategies.models(min_features=2, max_features=3, kinds=["numeric", "categorical"])))
def test_the_ends_over_a_drift_are_at_its_vertices(case):
    model, entity, drift = case
    vertices = product(*((drift.before[name], drift.after[name]) for name in entity))
    values = [truth(model, entity, dict(zip(entity, vertex, strict=True))) for vertex in vertices]
    found = es.shap_intervals(*case, features=TARGETS)
    assert [(each.low, each.high) for each in found.values()] == [
        (min(v), max(v)) for v in zip(*values, strict=True)
    ]


@settings(max_examples=30)
@given(strategies.cases(strategies.models(min_features=2, max_features=4), strategies.products), INDICES)
def test_polynomials(case, index):
    model, entity, marginals = case
    at = {sympy.Symbol(f"p_{name}"): marginals[name] for name in entity}
    found = [es.shap_polynomial(model, entity, target, index=index).subs(at) for target in TARGETS]
    assert tuple(found) == truth(*case, index)


@pytest.mark.parametrize("make", [es.Band.from_data, lambda rows: es.Reweighting(rows, 2), es.Population])
def test_other_regions_take_a_difference_and_refuse_an_interaction(make):
    above = {"feature": "x", "threshold": 1.5, "low": {"feature": "y", "low": 1, "high": 3}, "high": 2}
    below = {"feature": "z", "low": 0, "high": 1}
    model = es.from_tree({"feature": "x", "threshold": 0.5, "low": below, "high": above}, list("xyz"))
    lead, region = es.difference("x", "z"), make([*ROWS, [2, 0, 0], [2, 1, 1]])
    found = es.shap_intervals(model, [1, 1, 0], region, features=[lead, "x", "z"])
    assert found[lead].estimate == pytest.approx(found["x"].estimate - found["z"].estimate)
    assert found[lead].low < found[lead].estimate < found[lead].high
    for witness, end in (found[lead].argmin, found[lead].low), (found[lead].argmax, found[lead].high):
        if not found.confidence:
            scores = es.shap_values(model, [1, 1, 0], witness, exact=True)
            assert scores["x"] - scores["z"] == end
    with pytest.raises(es.ExactShapError, match="needs a Drift or a Box"):
        es.is_ambiguous(model, [1, 1, 0], region, es.interaction("x", "y"))
    with pytest.raises(es.ExactShapError, match="comparing a difference"):
        es.dominates(model, [1, 1, 0], region, lead, "y")


@pytest.mark.parametrize("index", ["lime", "resp"])
def test_other_indices_take_a_difference_and_refuse_an_interaction(index):
    lead, pair, posed = es.difference("x", "z"), es.interaction("x", "y"), (MODEL, [1, 1, 0])
    vertices = [dict(zip(BOX, vertex, strict=True)) for vertex in product(*BOX.values())]
    scores = [es.shap_values(*posed, vertex, index=index, exact=True) for vertex in vertices]
    leads = [each["x"] - each["z"] for each in scores]
    found = es.shap_intervals(*posed, BOX, features=[lead], index=index)[lead]
    assert (found.low, found.high) == (min(leads), max(leads))
    for a, b, sign in (lead, "y", 1), ("y", lead, -1):
        holds = all(sign * (each["x"] - each["z"] - each["y"]) >= 0 for each in scores)
        assert es.dominates(*posed, BOX, a, b, index=index).answer is holds
    at = {sympy.Symbol(f"p_{name}"): p for name, p in vertices[-1].items()}
    assert es.shap_polynomial(*posed, lead, index=index).subs(at) == leads[-1]
    for ask, *rest in (
        (es.shap_polynomial, pair),
        (es.is_ambiguous, BOX, pair),
        (es.shap_interactions, vertices[0]),
    ):
        with pytest.raises(es.ExactShapError, match="Banzhaf or Beta"):
            ask(*posed, *rest, index=index)


def test_targets_are_keys():
    assert es.interaction("y", "x") == es.interaction("x", "y") != es.difference("x", "y")
    assert es.difference("a, b", "c") != es.difference("a", "b, c")
    assert pickle.loads(pickle.dumps(es.difference("b", "a"))).features == ("b", "a")
    pair = es.interaction("x", "y")
    batch = es.shap_intervals(MODEL, ROWS[:2], BOX, features=[pair])
    assert batch[1][pair] == es.shap_intervals(MODEL, ROWS[1], BOX, features=pair)[pair]
    assert list(batch[0].to_dict()["intervals"]) == ["interaction(x, y)"]


@pytest.mark.parametrize(
    ("name", "message"),
    [(es.interaction("x", "w"), "unknown feature 'w'"), ("difference(x)", "must name two features")],
)
def test_bad_targets(name, message):
    with pytest.raises(es.ExactShapError, match=message):
        es.shap_intervals(MODEL, [1, 1, 0], BOX, features=[name])


@pytest.mark.parametrize("question", ["intervals", "ambiguous"])
def test_certificates_are_for_single_features(question):
    with pytest.raises(es.ExactShapError, match="feature"):
        es.certify(MODEL, [1, 1, 0], BOX, question, es.interaction("x", "y"))


def test_typed_on_the_command_line():
    words = ["intervals", "x & y", "interaction(y,x)", "-e", "1,1", "-b", "x=0:0.5,y=0.5", "--json"]
    found = json.loads(CliRunner().invoke(main, words).stdout)["intervals"]["interaction(x, y)"]
    assert (found["low"], found["high"]) == ("1/8", "1/4")
