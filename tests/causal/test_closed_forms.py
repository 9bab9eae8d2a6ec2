from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st

from exactshap import causal
from tests.causal import definition
from tests.causal.definition import VARIANTS, admissible, cases, formula, over_orders

variants = st.sampled_from(VARIANTS)
any_case = st.one_of(cases(1), cases(3, most=4))


def scaled(examples):
    return settings(max_examples=settings().max_examples * examples // 60)


@scaled(50)
@given(any_case)
def test_every_variant_equals_brute_force_over_orders(case):
    law, terms, x = case
    model = formula(terms, law.names)
    for conditioning in ("causal", "conditional", "marginal"):
        worth = definition.game(law, terms, x, conditioning)
        for asymmetric in (False, True):
            values, direct = over_orders(worth, admissible(law, asymmetric))
            found = causal.shap_values(model, x, law.model, conditioning, asymmetric, exact=True)
            assert all(type(cell) is Fraction for cell in [*found.values, *found.direct, found.base_value])
            assert found.base_value == worth(frozenset())
            assert [*found.values, *found.direct, *found.indirect] == [*values, *direct, *values - direct]
            near = causal.shap_values(model, x, law.model, conditioning, asymmetric)
            assert [*near.values, *near.direct] == pytest.approx([*values, *direct], rel=1e-9, abs=1e-7)
            assert not found.stderr.any() and not near.stderr.any()


@scaled(30)
@given(any_case, variants, st.data())
def test_worths_and_weighted_orders_equal_their_definitions(case, variant, data):
    law, terms, x = case
    arguments, options = (
        (formula(terms, law.names), x, law.model),
        {"conditioning": variant[0], "exact": True},
    )
    worth = definition.game(law, terms, x, variant[0])
    orders = [data.draw(st.permutations(range(len(x)))) for _ in range(3)]
    named, weights = [[law.names[j] for j in order] for order in orders], [Fraction(k, 6) for k in (1, 2, 3)]
    for size in range(len(x) + 1):
        assert causal.worth(*arguments, named[0][:size], **options).value == worth(
            frozenset(orders[0][:size])
        )
    found = causal.contributions(*arguments, named, weights, **options)
    assert (np.array([found.values, found.direct]) == over_orders(worth, orders, weights)).all()
    assert (
        causal.contributions(*arguments, named[0], **options).values == over_orders(worth, orders[:1])[0]
    ).all()


@scaled(25)
@given(any_case, variants, st.data())
def test_efficiency_and_linearity(case, variant, data):
    law, f, x = case
    g = data.draw(definition.polynomials(len(x), 2))
    f, g = formula(f, law.names), formula(g, law.names)
    of_f, of_g, of_both = (
        causal.shap_values(h, x, law.model, *variant, exact=True) for h in (f, g, 2 * f - g / 3)
    )
    assert of_f.base_value + of_f.values.sum() == f.subs(dict(zip(law.names, x, strict=True)))
    assert (of_both.values == 2 * of_f.values - of_g.values / 3).all()
    assert (of_both.direct == 2 * of_f.direct - of_g.direct / 3).all()


@scaled(25)
@given(any_case, variants, st.data())
def test_an_independent_unused_feature_is_a_null_player(case, variant, data):
    law, terms, x = case
    covariance = np.pad(law.covariance, (0, 1), constant_values=Fraction(0))
    covariance[-1, -1] = 2
    order = [[name] for name in law.names]
    order[data.draw(st.integers(0, len(x) - 1))].append("idle")
    chain = causal.ChainGraph(
        [*law.names, "idle"], [*law.mean, 1], covariance, order, data.draw(st.booleans())
    )
    assert causal.shap_values(formula(terms, law.names), [*x, 7], chain, *variant, exact=True)["idle"] == 0


@scaled(25)
@given(definition.vectors(6), variants, st.booleans())
def test_interchangeable_features_get_equal_values(numbers, variant, confounded):
    up, down, x, root, leaf, weight = numbers
    a, b, c, d = sympy.symbols("a b c d")
    scm = causal.LinearSCM({("a", "b"): up, ("a", "c"): up, ("b", "d"): down, ("c", "d"): down})
    covariance = [[3, 1, 1, 1], [1, 4, 2, -1], [1, 2, 4, -1], [1, -1, -1, 5]]
    chain = causal.ChainGraph(scm.features, 0, covariance, ["a", ["b", "c"], "d"], confounded)
    for causes in (scm, chain):
        for model in (weight * b * c * d + a * (b + c), weight * (b + c) + d):
            found = causal.shap_values(model, [root, x, x, leaf], causes, *variant, exact=True)
            assert found["b"] == found["c"]


@pytest.mark.parametrize("conditioning", ["causal", "conditional", "marginal"])
def test_asymmetric_values_give_nothing_to_an_unused_feature(conditioning):
    """shapr 1.0.8 gives (0.4, 0.4, 0.2)."""
    chain = causal.ChainGraph(list("abc"), 0, np.eye(3), [["a", "b"], ["c"]], confounded=False)
    found = causal.shap_values(
        sympy.Symbol("a") * sympy.Symbol("b"), [1, 1, 1], chain, conditioning, True, True
    )
    assert found.values.tolist() == [Fraction(1, 2), Fraction(1, 2), 0]


@scaled(20)
@given(any_case, variants)
def test_many_rows_equal_one_at_a_time(case, variant):
    law, terms, _ = case
    model, rows = formula(terms, law.names), np.random.default_rng(0).normal(size=(7, len(law.names)))
    together = causal.shap_values(model, rows, law.model, *variant)
    alone = causal.shap_values(model, rows[5].copy(), law.model, *variant)
    rows[:] = 0  # the split is computed later, from the rows as they were
    np.testing.assert_allclose(
        [together.values[5], together.direct[5]], [alone.values, alone.direct], atol=1e-7
    )


def test_a_deep_chain():
    n = 400
    scm = causal.LinearSCM({(f"x{k}", f"x{k + 1}"): 1 for k in range(n - 1)})
    found = causal.shap_values({f"x{n - 1}": 1}, np.eye(n)[0], scm)
    # The root counts only if it comes first. Any other feature undoes it if it comes second, after the root.
    assert found.values == pytest.approx([1 / n] + [-1 / (n * (n - 1))] * (n - 1), rel=1e-9)


def test_marginal_values_of_a_wide_polynomial_need_no_enumeration():
    x = sympy.symbols("x:60")
    scm = causal.LinearSCM({}, map(str, x))
    found = causal.shap_values(sum(x[k] * x[k - 1] for k in range(60)), [1] * 60, scm, "marginal", exact=True)
    assert found.values.tolist() == [1] * 60


def test_a_large_interacting_component_in_floats():
    """Equal correlations r: knowing s features at 1 moves each other one to s·r/(1 + (s − 1)·r)."""
    n, r = 14, 0.3
    names = [f"x{k}" for k in range(n)]
    chain = causal.ChainGraph(names, 0, (1 - r) * np.eye(n) + r, [names], confounded=False)
    own = np.mean([1 - s * r / (1 + (s - 1) * r) for s in range(n)])
    found = causal.shap_values({"x0": 1}, [1] * n, chain)
    assert found.values == pytest.approx([own] + [(1 - own) / (n - 1)] * (n - 1), rel=1e-10)


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_polynomial_far_from_zero_loses_no_digits(variant):
    year, z = sympy.symbols("year z")
    scm = causal.LinearSCM({("year", "z"): 0.5}, means={"year": 2010, "z": 1e9})
    problem = (year - 2010) ** 6 + (z - 10**9) ** 2 * (year - 2009), [2011.5, 1e9 + 1], scm, *variant
    found, exact = causal.shap_values(*problem), causal.shap_values(*problem, exact=True)
    for name in ("values", "direct", "base_value"):
        np.testing.assert_allclose(getattr(found, name), np.float64(getattr(exact, name)), atol=1e-11)


def test_a_float32_means_its_shortest_decimal():
    tenths = pd.Series([0.1, 0.3], ["a", "b"], dtype=np.float32)
    chain = causal.ChainGraph(["a", "b"], tenths, np.float32([[1, 0.1], [0.1, 1]]), ["a", "b"])
    row = np.float32([0.3, 0.7])
    for rows in (row, list(row), row[None], pd.DataFrame([row], columns=["a", "b"])):
        found = causal.shap_values(tenths, rows, chain, exact=True)
        assert found.values.ravel().tolist() == [Fraction("0.023"), Fraction("0.117")]
    intervals = causal.shap_intervals(tenths, row, causal.LinearSCM({}, ["a", "b"]), {})
    assert intervals["a"].low == Fraction("0.03")
