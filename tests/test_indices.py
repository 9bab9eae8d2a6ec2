"""Every index gives brute force's scores, through each public function."""

import json
import math
import random
import runpy
from fractions import Fraction
from functools import cache
from itertools import combinations, product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sympy
from click.testing import CliRunner

import exactshap as es
from exactshap import checker
from exactshap.cli import main
from exactshap.gates.quadrature import gauss_rule
from exactshap.indices import Banzhaf, Beta, Lime
from exactshap.scores import contingencies
from exactshap.solvers.box import METHODS

F, NAMES = Fraction, "abcd"
BOX = {"a": (F(1, 5), F(3, 5)), "b": (0, F(1, 2)), "c": (F(2, 7), 1), "d": (F(1, 3), F(1, 3))}
CHANCES = {"a": F(1, 5), "b": F(1, 2), "c": F(2, 7), "d": F(9, 10)}


def mean(function, marginals):
    draws = product(*(marginal.items() for marginal in marginals))
    return sum(function(tuple(x for x, _ in draw)) * math.prod(p for _, p in draw) for draw in draws)


def semivalue(weight):
    def scores(function, entity, marginals):
        n = len(entity)

        @cache
        def worth(present):
            return mean(function, [{entity[j]: 1} if j in present else marginals[j] for j in range(n)])

        def gains(i, size):
            coalitions = map(frozenset, combinations(set(range(n)) - {i}, size))
            return sum(worth(others | {i}) - worth(others) for others in coalitions)

        return [sum(weight(size, n - 1 - size) * gains(i, size) for size in range(n)) for i in range(n)]

    return scores


def beta(a, b):
    def weight(present, absent):
        ratio = sympy.rf(a, present) * sympy.rf(b, absent) / sympy.rf(a + b, present + absent)
        return F(ratio.p, ratio.q)

    return semivalue(cache(weight))


def lime(decay):
    """The weighted least squares. A feature that never varies is taken in the limit, by conditioning."""

    def scores(function, entity, marginals):
        n = len(entity)
        if any(marginal.get(own, 0) in (0, 1) for marginal, own in zip(marginals, entity, strict=True)):
            return [conditioned(function, entity, marginals, i) for i in range(n)]
        left, right = np.zeros((n + 1, n + 1), dtype=object), np.zeros(n + 1, dtype=object)
        for draw in product(*(marginal.items() for marginal in marginals)):
            agrees = np.array([1, *(int(x == own) for (x, _), own in zip(draw, entity, strict=True))], object)
            weight = math.prod(p for _, p in draw) * decay ** (n + 1 - sum(agrees))
            left += weight * np.outer(agrees, agrees)
            right += weight * agrees * function(tuple(x for x, _ in draw))
        return [F(x.p, x.q) for x in sympy.Matrix(left).LUsolve(sympy.Matrix(right))[1:]]

    def conditioned(function, entity, marginals, i):
        weighted = [
            {x: p * decay ** (x != e) for x, p in m.items()} for m, e in zip(marginals, entity, strict=True)
        ]
        weighted = [{x: p / sum(m.values()) for x, p in m.items()} for m in weighted]
        with_, without = ([*weighted[:i], {x: 1}, *weighted[i + 1 :]] for x in (entity[i], 1 - entity[i]))
        return mean(function, with_) - mean(function, without)

    return scores


def resp(function, entity, marginals):
    def label(flips):
        return function(tuple(x ^ (j in flips) for j, x in enumerate(entity)))

    def score(i):
        others = set(range(len(entity))) - {i}
        for size in range(len(entity)):
            if any(label(()) == label(flips) != label((*flips, i)) for flips in combinations(others, size)):
                return marginals[i][1 - entity[i]] / F(1 + size)
        return 0

    return list(map(score, range(len(entity))))


SEMIVALUES = {
    "banzhaf": semivalue(lambda p, a: F(1, 2) ** (p + a)),
    Banzhaf("2/7"): semivalue(lambda p, a: F(2, 7) ** p * F(5, 7) ** a),
    Beta(4, 1): beta(4, 1),
    "Beta(1/2, 0.3)": beta(F(1, 2), F(3, 10)),
}
TRUTHS = SEMIVALUES | {"lime": lime(F("0.800737")), Lime("1/3"): lime(F(1, 3)), "resp": resp}


def every(indices):
    return pytest.mark.parametrize("index", list(indices), ids=str)


def case(seed, index):
    draw = random.Random(seed)
    outputs = [0, 0, 1] if index == "resp" else range(-4, 5)
    table = {x: draw.choice(outputs) for x in product((0, 1), repeat=4)}
    builder = es.Builder(list(NAMES))
    nodes = [builder.constant(value) for value in table.values()]
    for j in reversed(range(4)):
        nodes = [builder.decision(j, *pair) for pair in zip(nodes[::2], nodes[1::2], strict=True)]
    return builder.build(nodes[0]), table.get, draw.choice(list(table))


def bernoulli(chances):
    return [{0: 1 - F(p), 1: F(p)} for p in chances]


def corner_scores(index, function, entity):
    return np.array([TRUTHS[index](function, entity, bernoulli(c)) for c in product(*map(set, BOX.values()))])


@every(TRUTHS)
@pytest.mark.parametrize("seed", range(2))
def test_values_and_polynomials(index, seed):
    model, function, entity = case(seed, index)
    rows = [entity, (0, 1, 1, 0), entity]
    expected = [TRUTHS[index](function, row, bernoulli(CHANCES.values())) for row in rows]
    result = es.shap_values(model, rows, CHANCES, index=index, exact=True)
    assert result.values.tolist() == expected
    assert result.base_value == mean(function, bernoulli(CHANCES.values()))
    floats = es.shap_values(model, rows, CHANCES, index=index).values
    np.testing.assert_allclose(floats, np.array(expected, dtype=float), atol=1e-13)
    assert es.shap_values(model, np.zeros((0, 4)), CHANCES, index=index).values.shape == (0, 4)
    point = {sympy.Symbol(f"p_{name}"): p for name, p in CHANCES.items()}
    assert [es.shap_polynomial(model, entity, name, index=index).subs(point) for name in NAMES] == expected[0]


@every(TRUTHS)
def test_questions_over_a_box(index):
    model, function, entity = case(2, index)
    posed, scores = (model, entity, es.Box(BOX)), corner_scores(index, function, entity)
    ends = list(zip(scores.min(axis=0), scores.max(axis=0), strict=True))
    for method in set(METHODS) - {"ilp"}:
        found = es.shap_intervals(*posed, index=index, method=method)
        assert [(found[name].low, found[name].high) for name in NAMES] == ends
    middle = TRUTHS[index](function, entity, bernoulli(F(sum(own), 2) for own in BOX.values()))
    assert [found[name].estimate for name in NAMES] == middle
    for name, (low, high) in zip(NAMES, ends, strict=True):
        assert es.shap_values(model, entity, found[name].argmax, index=index, exact=True)[name] == high
        assert es.is_ambiguous(*posed, name, index=index).answer == (low < 0 < high)
        assert not es.reaches(*posed, name, high + F(1, 10**20), index=index).answer
        zero = es.is_irrelevant(*posed, name, index=index)
        assert zero.answer == (low <= 0 <= high)
        for witness in zero.witnesses:
            assert es.shap_values(model, entity, witness, index=index, exact=True)[name] == 0
    for a, b in product(range(4), repeat=2):
        verdict = es.dominates(*posed, NAMES[a], NAMES[b], index=index)
        assert verdict.answer == all(scores[:, a] >= scores[:, b])
    results = [found, verdict, es.ranking(*posed, index=index)]
    results += [es.shap_values(model, entity, CHANCES, index=index)]
    results += [es.top_features(*posed, 1, index=index), es.importance(*posed, index=index)]
    for result in results:
        assert found.about.index in result.title() and "SHAP" not in result.title()
        assert "base value" not in result.title()
        assert f'"index": "{found.about.index}"' in json.dumps(result.to_dict())


@every(SEMIVALUES)
def test_whole_rows(index):
    model, function, entity = case(3, index)
    rows = [(0, 0, 1, 1), (1, 0, 0, 0), (1, 1, 1, 0)]
    each = np.array([TRUTHS[index](function, entity, [{x: 1} for x in row]) for row in rows])
    found = es.shap_values(model, entity, es.Background(rows), index=index, exact=True)
    assert found.values.tolist() == (each.sum(axis=0) / 3).tolist()
    region = es.Mixture({str(row): [row] for row in rows})
    shapley = es.shap_intervals(model, entity, region).to_dict()
    found = es.shap_intervals(model, entity, region, index=index)
    assert [[found[name].low, found[name].high] for name in NAMES] == np.sort(each.T)[:, [0, -1]].tolist()
    assert es.shap_intervals(model, entity, region).to_dict() == shapley
    assert "the index" in es.certify(model, entity, region, "intervals", index=index).check()


@every(list(TRUTHS)[:-1])
def test_exports(index):
    from pysat.formula import CNF
    from pysat.solvers import Glucose4

    model, function, entity = case(4, index)
    high = corner_scores(index, function, entity)[:, 0].max()
    for threshold in (high, high + F(1, 10**6)):
        encoding = es.encode(model, entity, es.Box(BOX), "reaches", "a", threshold, index=index)
        assert f"of {encoding.about.index} scores" in encoding.text("cnf")
        with Glucose4(CNF(from_string=encoding.text("cnf")).clauses) as solver:
            assert solver.solve() == (threshold == high)
            assert threshold > high or encoding.decode(solver.get_model()).answer


@every([Beta(4, 1), Lime("1/3")])
def test_smt_files(index):
    z3 = pytest.importorskip("z3")
    model, function, entity = case(4, index)
    high = corner_scores(index, function, entity)[:, 0].max()
    for threshold in (high, high + F(1, 1000)):
        solver = z3.Solver()
        solver.from_string(
            es.encode(model, entity, es.Box(BOX), "reaches", "a", threshold, index=index).text("smt2")
        )
        assert solver.check() == (z3.sat if threshold == high else z3.unsat)


@every(list(TRUTHS)[:-1])
def test_certificates(index):
    model, *_, entity = case(5, index)
    assert "the index" in es.certify(model, entity, es.Box(BOX), "ranking", index=index).check()
    certificate = es.certify(model, entity, es.Box(BOX), "intervals", index=index)
    assert "the index" in certificate.check()
    for other in (
        "shapley",
        ["banzhaf", "1/9"],
        ["lime", "1/9"],
        ["beta", "0", "1"],
        ["resp"],
        "banzhaf",
        [],
    ):
        with pytest.raises(checker.Rejected):
            checker.check(json.dumps(certificate.to_dict() | {"index": other}).encode())


@pytest.mark.parametrize("parameters", [(1, 1), ("1/2", "1/2"), ("0.001", 1000), (1000, 1000)])
def test_betas_rule_gives_its_moments(parameters):
    index = Beta(*parameters)
    rule = gauss_rule(index, 40)
    for k in range(41):
        found = rule.weight @ (rule.t**k * rule.s ** (40 - k))
        assert found == pytest.approx(float(index.weight(k, 40 - k)), rel=1e-13, abs=0)


@pytest.mark.parametrize("finished", range(3))
def test_resp_gives_bounds_when_time_ends_its_search(monkeypatch, finished):
    model, box = es.from_formula("x & (y | z)"), es.Box(dict.fromkeys("xyz", (0.2, 0.6)))
    exact = es.shap_intervals(model, [1, 1, 1], box, index="resp")

    def interrupted(circuit, entity, i, deadline, search=contingencies._by_sat):
        deadline.progress.stopped = i == finished
        return search(circuit, entity, i, deadline)

    monkeypatch.setattr(contingencies, "_MOST_PAIRS", 0)
    monkeypatch.setattr(contingencies, "_by_sat", interrupted)
    found = es.shap_intervals(model, [1, 1, 1], box, index="resp")
    assert all(
        found[n].low <= exact[n].low <= exact[n].high <= found[n].high and found[n].proved for n in "xyz"
    )
    assert [found[n].sign for n in "xyz"] == ["+"] * finished + ["≥0"] * (3 - finished)
    assert not found.tight
    assert es.dominates(model, [1, 1, 1], box, "z", "x", index="resp").answer is None
    assert ("z", "x") in es.ranking(model, [1, 1, 1], box, index="resp").undecided


def test_the_council_of_the_european_community_in_1958():
    """The `powerindex` package's page gives the shares of all swings: 5/21, 1/7 and 0, as decimals.

    France swings when the others cast 8 to 11 votes: with both large members and at most one middle one
    (3 ways), or with either large member and both middle ones (2 ways). Luxembourg's vote doubles that.
    """
    council = es.from_formula("atleast(12, 4*F, 4*D, 4*I, 2*B, 2*N, L)")
    nobody = dict.fromkeys(council.features, 0)
    scores = es.shap_values(council, [1] * 6, nobody, index="banzhaf", exact=True)
    assert [scores[name] * 32 for name in "FDIBNL"] == [10, 10, 10, 6, 6, 0]
    assert [scores[name] / sum(scores.values) for name in "FBL"] == [F(5, 21), F(1, 7), 0]


STATES = [
    {0: F(1, 2), 1: F(1, 3), 2: F(1, 6)},
    {0: F(1, 4), 1: F(3, 4)},
    {0: F(1, 5), 1: F(1, 5), 2: F(3, 5)},
]


@cache
def tree_on_states():
    from sklearn.tree import DecisionTreeRegressor

    rows = list(product(*STATES))
    return DecisionTreeRegressor().fit(rows, [4 * (a > 0) * b + (a - b) * (c > 1) for a, b, c in rows])


@pytest.mark.parametrize("entity", [(1, 1, 0), (0, 0, 2)])
def test_lime_tells_apart_values_that_the_model_does_not(entity):
    model = es.load(tree_on_states(), features=list("abc"))
    expected = lime(F(1, 3))(lambda x: model.predict(x, exact=True), entity, STATES)
    marginals = dict(zip("abc", STATES, strict=True))
    assert es.shap_values(model, entity, marginals, index="lime:1/3", exact=True).values.tolist() == expected
    point = {sympy.Symbol(f"p_{name}_{x}"): p for name, own in marginals.items() for x, p in own.items()}
    states = {name: list(own) for name, own in marginals.items()}
    formulas = [es.shap_polynomial(model, entity, name, index="lime:1/3", states=states) for name in "abc"]
    assert [formula.subs(point) for formula in formulas] == expected
    fixed = es.shap_intervals(model, entity, es.Product(marginals), index="lime:1/3")
    assert [fixed[name].low for name in "abc"] == expected
    with pytest.raises(es.ExactShapError, match="needs binary features, but 'a'"):
        es.shap_intervals(model, entity, es.Drift(marginals, marginals | {"a": STATES[2]}), index="lime")


@pytest.mark.parametrize("values", [(0, 1), (0, 1, 2)])
def test_a_box_with_intervals_on_values(values):
    model, index, entity = es.load(tree_on_states(), features=list("abc")), Beta(4, 1), (1, 1, 0)
    box = es.Box({"a": STATES[0], "b": STATES[1], "c": dict.fromkeys(values, (0, 1))})
    corners = [[*STATES[:2], {x: 1}] for x in values]
    scores = np.array([TRUTHS[index](lambda x: model.predict(x, exact=True), entity, c) for c in corners])
    found = es.shap_intervals(model, entity, box, index=index)
    assert [[found[name].low, found[name].high] for name in "abc"] == np.sort(scores.T)[:, [0, -1]].tolist()
    with pytest.raises(es.ExactShapError, match="this Box"):
        es.shap_intervals(model, entity, box, index="lime")


@pytest.mark.parametrize("width", [2, 3])
def test_a_bands_ends_are_scores_of_its_witnesses(width):
    model, entity = es.load(tree_on_states(), features=list("abc")), (1, 1, 0)
    band = es.Band.from_data(np.random.default_rng(0).integers(0, width, (200, 3)))
    for name, own in es.shap_intervals(model, entity, band, index="banzhaf:1/5").items():
        scores = (
            es.shap_values(model, entity, at, index="banzhaf:1/5", exact=True)
            for at in (own.argmin, own.argmax)
        )
        assert [score[name] for score in scores] == [own.low, own.high]


def test_the_example_finds_irrelevant_features_that_lead():
    example = runpy.run_path(str(Path(__file__).parent.parent / "examples" / "irrelevant_features.py"))
    cases = example["sweep"](4, ["shapley"])["shapley"]
    table, certificate = example["certified"](cases)
    assert example["functions"](4).total() == 2**15 and cases.total() == 52
    assert table == 0b1000000011111111 and example["relevant"](table, 4).tolist() == [True, True, True, False]
    assert "Checked" in certificate.check()


def test_lime_takes_a_value_however_it_is_spelled():
    numeric, marginals = (
        es.load(tree_on_states(), features=list("abc")),
        dict(zip("abc", STATES, strict=True)),
    )
    for model, entity, given in ((AND, [1, 0], HALVES), (numeric, [1, 0, 2], marginals)):
        spellings = [entity, list(map(str, entity)), list(map(F, entity)), np.float32(entity)]
        found = [
            es.shap_values(model, row, given, index="lime", exact=True).values.tolist() for row in spellings
        ]
        assert found == found[:1] * 4
    words = ["polynomial", "x & y", "x", "-e", "1,1", "--index", "lime:1/2"]
    assert CliRunner().invoke(main, words).output == "2*p_y/(p_y + 1)\n"


def test_lime_on_categories_and_missing_values():
    from sklearn.compose import make_column_transformer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder
    from sklearn.tree import DecisionTreeRegressor

    rows = pd.DataFrame(list(product(["red", "blue"], [0.5, 2.0, np.nan])), columns=["colour", "size"])
    encoder = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["colour"]), remainder="passthrough"
    )
    model = es.load(make_pipeline(encoder, DecisionTreeRegressor()).fit(rows, [1, 5, 2, -3, 0, 7]))
    colours = {"red": F(1, 2), "blue": F(1, 4), "pink": F(1, 6), "grey": F(1, 12)}
    marginals = {"colour": colours, "size": {0.5: F(1, 2), 0.75: F(1, 3), None: F(1, 6)}}
    for entity in [("red", 0.5), ("pink", None)]:
        expected = lime(F(1, 3))(lambda x: model.predict(x, exact=True), entity, list(marginals.values()))
        assert (
            es.shap_values(model, entity, marginals, index="lime:1/3", exact=True).values.tolist() == expected
        )
        assert es.shap_values(model, entity, marginals, index="lime:1/3").values == pytest.approx(expected)


@pytest.mark.parametrize("decay", ["1/3", "0.000001"])
def test_lime_in_floats_is_its_exact_value_in_many_rows(decay):
    model, tiny = es.load(tree_on_states(), features=list("abc")), F(1, 10**30)
    rows = list(product([0, 1, 2, 2.5], [0, 1], [0, 1, 2, -1, 7]))
    for a, b in product([STATES[0], {0: tiny, 1: 1 - 3 * tiny, 2: 2 * tiny}, {2: 1}], [F(3, 4), 1]):
        given = model, rows, {"a": a, "b": b, "c": STATES[2]}
        exact, floats = (es.shap_values(*given, index=Lime(decay), exact=own).values for own in (True, False))
        np.testing.assert_allclose(floats, exact.astype(float), atol=1e-13)


def test_lime_agrees_with_its_package():
    tabular = pytest.importorskip("lime.lime_tabular")
    table = np.array([np.repeat(list(own), [int(60 * p) for p in own.values()]) for own in STATES]).T
    explainer = tabular.LimeTabularExplainer(
        table, "regression", categorical_features=range(3), feature_selection="none", random_state=0
    )
    entity, tree = np.array([1, 1, 0]), tree_on_states()
    sampled = explainer.explain_instance(entity, tree.predict, num_samples=200_000).local_exp[1]
    limit = es.shap_values(tree, entity, es.Product.from_data(table), index="lime").values
    np.testing.assert_allclose([score for _, score in sorted(sampled)], limit, atol=0.02)


@pytest.mark.parametrize("most_pairs", [0, 1000], ids=["sat", "pairs"])
def test_resp_of_random_formulas(monkeypatch, most_pairs):
    monkeypatch.setattr(contingencies, "_MOST_PAIRS", most_pairs)
    draw, names, points = random.Random(0), list("abcdef"), list(product((0, 1), repeat=6))
    for _ in range(30):
        terms = [[draw.choice(["", "~"]) + x for x in draw.sample(names, draw.randint(2, 4))] for _ in "123"]
        model = es.from_formula(" | ".join(map(" & ".join, terms)), names)
        table, entity = dict(zip(points, model.predict(points), strict=True)), draw.choice(points)
        found = es.shap_values(model, entity, dict.fromkeys(names, "1/2"), index="resp", exact=True)
        assert found.values.tolist() == resp(table.get, entity, bernoulli(["1/2"] * 6))


def test_resp_of_weighted_votes_by_both_searches(monkeypatch):
    rng, found = np.random.default_rng(0), []
    votes = [", ".join(f"{w}*v{k}" for k, w in enumerate(rng.integers(1, 9, 12))) for _ in range(4)]
    models, rows = [es.from_formula(f"exactly(20, {own})") for own in votes], rng.random((2, 12)) < 0.9
    for most_pairs in (0, 10**6):
        monkeypatch.setattr(contingencies, "_MOST_PAIRS", most_pairs)
        halves = dict.fromkeys(models[0].features, "1/2")
        found.append([es.shap_values(model, rows, halves, index="resp").values for model in models])
    assert np.array_equal(*found) and len(np.unique(found)) > 2


def test_resp_of_a_large_majority():
    """If all 101 vote yes, a voter decides once 50 of the others have changed sides."""
    names = [f"v{k}" for k in range(101)]
    model = es.from_formula(f"atleast(51, {', '.join(names)})")
    found = es.shap_values(model, [1] * 101, dict.fromkeys(names, 0), index="resp", exact=True)
    assert set(found.values) == {F(1, 51)}


def test_resp_of_sums_and_products():
    builder = es.Builder(list("abcd"))
    a, b, c, _ = map(builder.literal, range(4))
    differ = builder.sum([a, b, builder.product([a, b])], [1, 1, -2])
    model = builder.build(builder.complement(builder.product([differ, builder.complement(c)])))
    for entity in product((0, 1), repeat=4):
        expected = resp(model.predict, entity, bernoulli(CHANCES.values()))
        assert es.shap_values(model, entity, CHANCES, index="resp", exact=True).values.tolist() == expected
    for root in (builder.sum([a, b]), builder.sum([a, b], [1, -1]), builder.sum([a], ["1/2"])):
        with pytest.raises(es.ExactShapError, match="Boolean model"):
            es.shap_values(builder.build(root), entity, CHANCES, index="resp")


@pytest.mark.parametrize(
    ("polynomial", "formula"),
    [
        (lambda x, y: x + y - x * y, "x | y"),
        (lambda x, y: x + y - 2 * x * y, "x & ~y | ~x & y"),
        (lambda x, y: 1 - x * (1 - y), "~x | y"),
    ],
)
def test_resp_takes_a_polynomial_that_is_boolean(polynomial, formula):
    models = polynomial(*sympy.symbols("x y")), es.from_formula(formula)
    found, expected = (
        es.shap_values(model, [1, 1], HALVES, index="resp").values.tolist() for model in models
    )
    assert found == expected


class Wrapped(es.Region):
    def prepare(self, model, method):
        return es.Box({"x": 0.5, "y": 0.5}).prepare(model, method)


AND, ROWS = es.from_formula("x & y"), [[0, 1], [1, 1], [1, 0]]
HALVES = es.Product({"x": 0.5, "y": 0.5})


@pytest.mark.parametrize(
    "call, reason",
    [
        (lambda: Banzhaf(1), "must be from"),
        (lambda: Beta(0, 1), "must be from"),
        (lambda: Lime(2), "must be from"),
        (lambda: es.shap_values(AND, [1, 1], HALVES, index="owen"), "unknown index"),
        (lambda: es.shap_values(AND, [1, 1], HALVES, index=None), "unknown index"),
        (lambda: es.shap_values(AND, [1, 1], HALVES, index="beta"), "takes a and b"),
        (lambda: es.shap_values(AND, [1, 1], es.Background(ROWS), index="lime"), "whole rows"),
        (
            lambda: es.shap_values(AND, [1, 1], es.Background(ROWS), index="banzhaf", scale="response"),
            "add up",
        ),
        (lambda: es.ranking(AND, [1, 1], es.Population(ROWS), index="resp"), "this Population"),
        (lambda: es.ranking(AND, [1, 1], es.Band.from_data(ROWS), index="lime"), "this Band"),
        (lambda: es.ranking(AND, [1, 1], Wrapped(), index="banzhaf"), "only Shapley"),
        (lambda: es.encode(AND, [1, 1], HALVES, "ambiguous", "x", index="resp"), "cannot be encoded"),
        (lambda: es.certify(AND, [1, 1], HALVES, "ranking", index="resp"), "smallest"),
    ],
)
def test_what_has_no_meaning_is_refused(call, reason):
    with pytest.raises(es.ExactShapError, match=reason):
        call()


def test_a_batch_resumes_under_any_spelling_of_its_index(tmp_path):
    def run(file, *index):
        words = ["intervals", "x & y", "-e", "1,1", "--box", "x=0:1,y=0.5", "--save", str(tmp_path / file)]
        return CliRunner().invoke(main, [*words, *index])

    assert "1 new" in run("a").output and "0 new" in run("a", "--index", "Shapley").output
    assert run("a", "--index", "banzhaf").exit_code != 0
    assert "1 new" in run("b", "--index", "banzhaf").output
    assert "0 new" in run("b", "--index", "banzhaf:0.5").output
