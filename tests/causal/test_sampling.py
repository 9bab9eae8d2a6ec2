from collections import Counter
from fractions import Fraction
from itertools import permutations

import numpy as np
import pytest
import sympy
from scipy.stats import chisquare, norm

import exactshap as es
from exactshap import causal
from exactshap.causal.orders import Precedence
from exactshap.causal.quickscorer import leaf_tables
from exactshap.causal.reading import read_model
from exactshap.causal.sampling.linear_extensions import random_orders
from tests.causal.definition import VARIANTS

a, b, c, d = SYMBOLS = sympy.symbols("a b c d")
CUBIC = a * b * d - 2 * c**2 + 3 * d
ROW = [1.0, -0.5, 2.0, 0.3]
COVARIANCE = [[3, 1, 1, 1], [1, 4, 2, -1], [1, 2, 4, 0], [1, -1, 0, 5]]
CHAIN = causal.ChainGraph(
    ["a", "b", "c", "d"], [1, 0, 0, -1], COVARIANCE, [["d", "b"], ["a", "c"]], [True, False]
)
SCM = causal.LinearSCM({("a", "c"): 0.8, ("b", "c"): -1, ("b", "d"): 0.5}, CHAIN.features, 1, COVARIANCE)


def black_box(formula, symbols=SYMBOLS):
    function = sympy.lambdify(symbols, formula)
    return lambda points: function(*points.T)


def assert_within_errors(found, truth):
    for name in ("values", "direct", "indirect"):
        stderr = found.stderr if name == "values" else getattr(found, f"{name}_stderr")
        assert (abs(getattr(found, name) - getattr(truth, name)) <= 4.5 * stderr + 1e-9).all()
        assert stderr.max() < 0.05 * abs(truth.values).max()
    assert abs(found.base_value - truth.base_value) <= 4.5 * found.base_stderr
    assert found.values.sum() + found.base_value == pytest.approx(truth.values.sum() + truth.base_value)


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("causes", [CHAIN, SCM], ids=repr)
@pytest.mark.parametrize("most_coalitions", [4096, 2], ids=["enumerated", "walked"])
def test_estimates_agree_with_closed_forms(causes, variant, most_coalitions, monkeypatch):
    monkeypatch.setattr("exactshap.causal.sampling.game.MOST_COALITIONS", most_coalitions)
    found = causal.shap_values(black_box(CUBIC), ROW, causes, *variant, samples=8192, rng=0)
    assert_within_errors(found, causal.shap_values(CUBIC, ROW, causes, *variant))


def test_many_features_sample_orders():
    x = sympy.symbols("x:24")
    scm = causal.LinearSCM({(f"x{k // 2}", f"x{k + 1}"): 0.9 for k in range(23)})
    model, row = x[23] * x[9] + 2 * x[17], np.linspace(3, -2, 24)
    found = causal.shap_values(black_box(model, x), row, scm, rng=1)
    assert_within_errors(found, causal.shap_values(model, row, scm))
    assert found["x22"] == 0


def test_sampled_worths_and_contributions():
    found = causal.worth(black_box(CUBIC), ROW, CHAIN, ["b", "c"], rng=0)
    assert 0 < abs(found.value - causal.worth(CUBIC, ROW, CHAIN, ["b", "c"]).value) < 4 * found.stderr < 0.2
    orders = {("c", "a", "d", "b"): 0.25, ("b", "d", "a", "c"): 0.75}
    found = causal.contributions(black_box(CUBIC), ROW, CHAIN, orders, rng=0)
    assert_within_errors(found, causal.contributions(CUBIC, ROW, CHAIN, orders))


@pytest.mark.parametrize("most_coalitions", [4096, 2], ids=["enumerated", "walked"])
def test_error_bars_cover_95_percent(most_coalitions, monkeypatch):
    monkeypatch.setattr("exactshap.causal.sampling.game.MOST_COALITIONS", most_coalitions)
    truth = causal.shap_values(CUBIC, ROW, CHAIN).values
    model = black_box(CUBIC)
    runs = [causal.shap_values(model, ROW, CHAIN, samples=250, rng=seed) for seed in range(200)]
    assert 0.92 < np.mean([abs(run.values - truth) <= 1.96 * run.stderr for run in runs]) < 0.98


def test_a_stump_has_the_normal_probabilities():
    tree = es.from_tree({"feature": "b", "threshold": 1, "low": 0, "high": 1})
    found = causal.shap_values(tree, {"a": 2, "b": 1}, causal.LinearSCM({("a", "b"): 1}), rng=0)
    nobody, only_a = norm.sf(1, scale=2**0.5), norm.sf(1, loc=2)
    assert found.values == pytest.approx([(only_a - nobody) / 2, -(only_a + nobody) / 2], abs=2e-3)


@pytest.mark.parametrize("size", [4, 14])
def test_a_row_depends_only_on_the_seed(size):
    scm = causal.LinearSCM({(f"x{k}", f"x{k + 1}"): 0.5 for k in range(size - 1)})
    rows = np.random.default_rng(0).normal(size=(3, size))

    def explain(rows, rng):
        return causal.shap_values(lambda x: np.tanh(x).prod(axis=1), rows, scm, samples=64, rng=rng)

    together, alone = explain(rows, 0), explain(rows[2], 0)
    assert (together.values[2] == alone.values).all() and (together.direct[2] == alone.direct).all()
    assert together.base_value == alone.base_value != explain(rows, 1).base_value


def test_the_split_is_computed_only_when_read():
    calls = []

    def model(points):
        calls.append(len(points))
        points[:, 1] = 0  # a careless model must not spoil the draws
        return points[:, 0] ** 2

    found = causal.shap_values(model, ROW, CHAIN, samples=32, rng=0)
    assert "direct" not in repr(found) + found.to_json()
    assert sum(calls) <= 17 * 32
    np.testing.assert_allclose(found.direct + found.indirect, found.values)
    spent = sum(calls)
    assert "indirect_stderr" in found.with_parts().to_dict()
    assert sum(calls) == spent > 17 * 32


def test_deterministic_features_are_sampled_too():
    scm = causal.LinearSCM({("a", "b"): 2}, ["a", "b", "c", "d"], {"d": 3}, {"b": 0, "d": 0})
    found = causal.shap_values(black_box(CUBIC), ROW, scm, rng=0)
    assert_within_errors(found, causal.shap_values(CUBIC, ROW, scm))


@pytest.mark.parametrize(
    "edges",
    [
        [(0, 1), (1, 2)],
        [(0, 2), (1, 2), (1, 3), (3, 4)],
        [(4, 0), (4, 1), (1, 2), (2, 3), (4, 3)],
        [(0, 1), (3, 2)],
    ],
)
def test_admissible_orders_are_uniform(edges):
    admissible = [o for o in permutations(range(5)) if all(o.index(i) < o.index(j) for i, j in edges)]
    precedence = Precedence.of_dag(range(5), edges)
    counts = Counter(map(tuple, random_orders(precedence, 8000, np.random.default_rng(0)).tolist()))
    assert set(counts) == set(admissible)
    assert chisquare(list(counts.values())).pvalue > 0.001
    assert precedence.steps(32).total == len(admissible)


@pytest.mark.parametrize("leaves", [2, 40, 64, 65])
def test_masks_predict_as_the_circuit_does(leaves):
    from sklearn.ensemble import RandomForestRegressor

    rng = np.random.default_rng(leaves)
    x = rng.integers(-9, 9, size=(400, 8)).astype(float)
    forest = RandomForestRegressor(5, max_leaf_nodes=leaves, random_state=0).fit(x, rng.normal(size=400))
    circuit = es.load(forest)
    points = rng.integers(-20, 20, size=(700, 8)) / 2  # many lie on thresholds
    points[:300, :5], points[:256] = points[0, :5], points[0]
    assert (leaf_tables(circuit) is None) == (leaves > 64)
    found = read_model(circuit, circuit.features[::-1]).predict(points[:, ::-1])
    np.testing.assert_allclose(found, forest.predict(points), atol=1e-12)


@pytest.mark.parametrize(
    ("threshold", "value", "output"),
    [("5/3", Fraction(5, 3), 0), ("5/3", 5 / 3, 1), (0.1, 0.1, 0), (1, 1 + Fraction(1, 10**30), 1)],
)
def test_an_entity_at_a_typed_threshold_goes_the_way_of_the_tree(threshold, value, output):
    tree = es.from_tree({"feature": "a", "threshold": threshold, "low": 0, "high": 1})
    assert causal.worth(tree, [value], causal.LinearSCM({}, ["a"]), ["a"], samples=2).value == output


def test_error_bars_cover_a_threshold_that_all_replicates_count_alike():
    scm, covered = causal.LinearSCM({}, ["a", "b"]), []
    for seed, threshold in enumerate(np.random.default_rng(0).uniform(-2, 2, 400)):
        found = causal.shap_values(
            lambda x, t=threshold: 1e3 + (x[:, 0] > t), [9, 0], scm, samples=256, rng=seed
        )
        assert found.stderr[1] == 0 < min(found.stderr[0], found.base_stderr) < 0.01
        covered.append(abs(found["a"] - norm.cdf(threshold)) <= 1.96 * found.stderr[0])
    assert 0.92 < np.mean(covered) < 0.98


def test_a_split_is_refused_once_the_model_has_changed():
    power = [2]
    early, late = (
        causal.shap_values(lambda x: x[:, 2] ** power[0], ROW, SCM, samples=32, rng=0) for _ in "12"
    )
    early = early.with_parts()
    power[0] = 3
    assert early.indirect[2] == 0
    with pytest.raises(es.ExactShapError, match="model has changed"):
        late.with_parts()


def test_a_float32_meets_a_typed_threshold_as_a_decimal():
    tree = es.from_tree({"feature": "a", "threshold": 0.1, "low": 0, "high": 1})
    assert causal.worth(tree, np.float32([0.1]), causal.LinearSCM({}, ["a"]), ["a"], samples=2).value == 0


@pytest.mark.parametrize("scale", [2.0**-700, 2.0**700])
def test_error_bars_scale_with_the_outputs(scale):
    plain, scaled = (
        causal.shap_values(lambda x, s=s: s * x[:, 2], ROW, SCM, samples=32, rng=0) for s in (1, scale)
    )
    assert (scaled.stderr == scale * plain.stderr).all()


def test_small_noise_survives_a_huge_cause():
    scm = causal.LinearSCM({("a", "b"): 1e8})
    found = causal.shap_values(
        lambda x: (x[:, 1] - 1e8 * x[:, 0]) ** 2, [1, 1e8 + 2], scm, asymmetric=True, rng=0
    )
    assert [*found.values, found.base_value] == pytest.approx([0, 3, 1], abs=0.01)
