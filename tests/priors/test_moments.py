import json
from fractions import Fraction
from itertools import product
from math import prod

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from scipy import sparse, stats

import exactshap as es
from exactshap import strategies
from exactshap.circuit import Categorical
from exactshap.cli import main
from exactshap.priors import variance
from tests.truth import product_scores, tabulated

AND, FLAT = es.from_formula("x & y"), es.Prior({"x": (1, 1), "y": (1, 1)})


def brute_force(model, entity, prior):
    """A score is its mean over one draw from each marginal, so its square is a mean over two draws.

    Two draws from one marginal follow Pólya's urn. From two independent copies of it, they are independent.
    """
    laws = {name: law if isinstance(law, dict) else {1: law[0], 0: law[1]} for name, law in prior.items()}
    function, draws = tabulated(model), list(product(*laws.values()))
    scores = [
        product_scores(function, entity, {n: {v: 1} for n, v in zip(laws, draw, strict=True)})
        for draw in draws
    ]

    def squares(copied):
        def chance(name, a, b):
            law, total = laws[name], sum(laws[name].values())
            return law[a] / total * (law[b] / total if name in copied else (law[b] + (a == b)) / (total + 1))

        pairs = list(product(zip(draws, scores, strict=True), repeat=2))
        chances = [prod(map(chance, laws, a, b)) for (a, _), (b, _) in pairs]
        return {
            i: sum(p * s[i] * t[i] for p, ((_, s), (_, t)) in zip(chances, pairs, strict=True)) for i in laws
        }

    square, of_mean, without = squares([]), squares(laws), {j: squares([j]) for j in laws}
    means = product_scores(function, entity, dict(prior.mean))
    spread = {i: square[i] - of_mean[i] for i in laws}
    return means, spread, {i: {j: (square[i] - without[j][i]) / (spread[i] or 1) for j in laws} for i in laws}


def check(model, entity, prior):
    found = es.shap_moments(model, entity, prior)
    effects = {name: found.total_effect(name) for name in model.features}
    assert (found.mean, found.variance, effects) == brute_force(model, entity, prior)


@settings(max_examples=settings().max_examples // 2)
@given(strategies.cases(strategies.models() | strategies.voting_games(), strategies.priors))
def test_moments_under_beta_laws_equal_brute_force(case):
    check(*case)


@settings(max_examples=settings().max_examples // 2)
@given(
    strategies.cases(
        strategies.models(max_features=3, kinds=["binary", "numeric", "categorical"]), strategies.priors
    )
)
def test_moments_under_dirichlet_laws_equal_brute_force(case):
    check(*case)


@pytest.mark.parametrize(("index", "t"), [("banzhaf", "1/2"), ("banzhaf:1/3", "1/3"), ("beta:4,1", "4/5")])
def test_moments_of_other_semivalues(index, t):
    """In x & y, x scores (1 − p)(t + (1 − t)q), where t is the chance that y is present."""
    found, t = es.shap_moments(AND, [1, 1], FLAT, index=index), Fraction(t)
    assert found.mean["x"] == (1 + t) / 4
    assert found.variance["x"] == (1 + t + t * t) / 9 - found.mean["x"] ** 2
    draws = np.random.default_rng(1).random((2, 200_000))
    high = found.credible_interval("x", 0.5)[1]
    truth = np.quantile(draws[0] * (float(t) + float(1 - t) * draws[1]), 0.75)
    assert abs(high.value - truth) < 4 * high.stderr


def test_moments_name_their_index_and_refuse_those_that_are_not_semivalues():
    command = ["moments", "x & y", "--entity", "11", "--prior", "x=1:1,y=1:1", "--index", "beta:4,1"]
    output = CliRunner().invoke(main, command).output
    assert output.startswith("Moments of the scores of the model's value (Beta(4, 1) scores, ")
    assert " 0.45 " in output
    for index in ("lime", "resp"):
        with pytest.raises(es.ExactShapError, match="need a semivalue"):
            es.shap_moments(AND, [1, 1], FLAT, index=index)


def test_long_exact_numbers_take_several_blocks_of_primes(monkeypatch):
    monkeypatch.setattr(variance, "_HELD", 1)
    tree = {
        "feature": "c",
        "branches": {"a": 1e-30, "b": {"feature": "x", "low": 1e30, "high": "1/7"}, "c": 2},
    }
    largest_prime = 2**26 - 5
    prior = es.Prior({"c": {"a": 1, "b": largest_prime - 2, "c": 2}, "x": (0.123456789, 1e9)})
    check(es.from_tree(tree), {"c": "b", "x": 0}, prior)


def test_monomials_that_take_several_words():
    def pairs(count):
        """A sum of models of two features each. A feature has four variables, and so takes three bits."""
        builder = es.Builder([f"x{k}" for k in range(2 * count)], [Categorical((0, 1, 2, 3))] * 2 * count)
        terms = [
            builder.product(builder.decision(2 * k + j, builder.zero, builder.one, cells) for j in (0, 1))
            for k, cells in product(range(count), [[0], [1], [0, 1], [1, 2]])
        ]
        model = builder.build(builder.sum(terms))
        return model, dict.fromkeys(model.features, 3), es.Prior(dict.fromkeys(model.features, law))

    law = {0: 1, 1: 2, 2: 3}
    assert set(es.shap_moments(*pairs(25)).variance.values()) == {brute_force(*pairs(1))[1]["x0"]}


def test_estimates_agree_with_the_beta_distribution():
    """The scores are 1 − p and 2(1 − q)."""
    builder = es.Builder(["x", "y"])
    model = builder.build(builder.sum([builder.literal(0), builder.literal(1)], [1, 2]))
    found = es.shap_moments(model, [1, 1], es.Prior({"x": (2, 5), "y": (1, 1)}))
    estimates = [
        *found.credible_interval("x", 0.9),
        found.probability_above("x", "y"),
        found.probability_negative("x"),
    ]
    for estimate, truth in zip(estimates, [*stats.beta(5, 2).interval(0.9), 5 / 14, 0], strict=True):
        assert abs(estimate.value - truth) < 4 * estimate.stderr < 0.03


def test_draws_from_dirichlet_laws_have_the_exact_moments():
    age = {
        "feature": "age",
        "threshold": 40,
        "low": -1,
        "high": {"feature": "age", "threshold": 60, "low": 4, "high": 0},
    }
    model = es.from_tree({"feature": "c", "branches": {"a": 0, "b": age, "c": 1}})
    prior = es.Prior.from_data({"c": list("aabcc"), "age": [30, 35, 50, 70, 80]})
    found = es.shap_moments(model, {"c": "b", "age": 55}, prior)
    for name, draws in zip(model.features, found._sampled._scores, strict=False):
        assert draws.mean() == pytest.approx(float(found.mean[name]), rel=0.02)
        assert draws.var() == pytest.approx(float(found.variance[name]), rel=0.06)


def test_equal_scores_are_never_in_order_and_rounding_widens_the_error():
    tied = es.shap_moments(
        es.from_formula("x & y", list("xyz")), [0, 0, 0], es.Prior(dict.fromkeys("xyz", (2, 3)))
    )
    assert tied.probability_above("x", "y") == tied.probability_positive("z") == (0, 0)
    sure = es.shap_moments(AND, [1, 1], es.Prior(dict.fromkeys("xy", (0.01, 0.01)))).probability_positive("x")
    assert 1 - sure.value <= sure.stderr


def test_a_prior_from_data_adds_the_pseudocount():
    prior = es.Prior.from_data(
        {"x": [1, 1, 0], "never": [0, 0, 0], "always": [True] * 3, "c": ["a", None, "b"]}
    )
    third = Fraction(5, 3)
    assert dict(prior) == {
        "x": (3, 2),
        "never": (1, 4),
        "always": (4, 1),
        "c": dict.fromkeys(["a", None, "b"], third),
    }
    assert es.Prior(json.loads(json.dumps(prior.to_dict()))) == prior


def test_sparse_rows_give_the_same_moments():
    from sklearn.tree import DecisionTreeRegressor

    model = es.load(DecisionTreeRegressor().fit([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 2, 7]))
    rows = np.array([[0, 0], [1, 0], [1, 0]])
    dense, thin = (
        es.shap_moments(model, [1, 1], es.Prior.from_data(r)) for r in (rows, sparse.csr_matrix(rows))
    )
    assert dense.to_dict() == thin.to_dict()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: es.Prior({"x": (0, 1)}), "must be positive"),
        (lambda: es.Prior({"x": 0.5}), r"must be \(a, b\)"),
        (lambda: es.Prior({"x": (1, 2, 3)}), r"must be \(a, b\)"),
        (lambda: es.shap_moments(AND, [1, 1], {"x": 0.5}), "must be a Prior"),
        (lambda: es.shap_moments(AND, [1, 1], es.Prior({"x": (1, 1)})), "'y'"),
        (lambda: es.shap_moments(AND, [1, 1], FLAT, samples=0), "samples"),
        (lambda: es.shap_moments(AND, [1, 1], FLAT).credible_interval("x", 0.99999), "samples or more"),
        (lambda: es.shap_moments(AND, [1, 1], FLAT).total_effect("w"), "unknown feature"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(es.ExactShapError, match=message):
        call()


def test_a_long_path_is_refused():
    model = es.from_formula(" & ".join(f"x{k}" for k in range(50)))
    with pytest.raises(es.LimitError, match="shallower"):
        es.shap_moments(model, [0] * 50, es.Prior(dict.fromkeys(model.features, (1, 1))))


def test_the_command_gives_what_the_library_does(tmp_path):
    tree = {"feature": "c", "branches": {"a": 0, "b": {"feature": "x", "low": 1, "high": 3}}}
    (tmp_path / "tree.json").write_text(json.dumps(tree))
    (tmp_path / "rows.csv").write_text("c,x\na,1\nb,1\nb,1\n")
    found = es.shap_moments(tree, ["b", 0], es.Prior({"c": {"a": 2, "b": 3}, "x": (4, 1)}))
    posed = ["moments", str(tmp_path / "tree.json"), "-e", "b,0", "--credible", "0.9", "--above", "c", "x"]
    for prior in ["--prior", "c[a]=2,c[b]=3,x=4:1"], ["--data", str(tmp_path / "rows.csv")]:
        printed = json.loads(CliRunner().invoke(main, [*posed, *prior, "--json"]).output)
        assert all(printed[key] == found.to_dict()[key] for key in ("mean", "variance", "total_effect"))
        assert printed["low"]["x"] == found.credible_interval("x", 0.9)[0]._asdict()
        assert "P(c above x) = " in CliRunner().invoke(main, [*posed, *prior]).output
    assert "not a table" in CliRunner().invoke(main, [*posed, "--prior", str(tmp_path / "rows.csv")]).output
    assert "give a prior" in CliRunner().invoke(main, posed).output
