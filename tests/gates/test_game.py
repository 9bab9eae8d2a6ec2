from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import exactshap as es
from exactshap import strategies
from exactshap._support.rationals import Rationals
from exactshap.gates import polynomials
from exactshap.gates.arithmetic import Residues
from exactshap.gates.index import SHAPLEY
from exactshap.gates.quadrature import exact_rule, gauss_rule
from exactshap.regions.segments import segment_family
from tests.truth import product_scores, tabulated

KINDS = ["binary", "numeric", "categorical"]


@pytest.fixture(params=[0, 1000], ids=["polynomials", "quadrature"])
def either_way(request, monkeypatch):
    monkeypatch.setattr(polynomials, "HIGH_DEGREE", request.param)


@given(strategies.cases(strategies.models(kinds=KINDS), strategies.drifts), st.data())
def test_values_inside_a_region_equal_the_definition(either_way, case, data):
    model, entity, _ = case
    family = segment_family(*case)
    point = tuple(data.draw(strategies.probabilities()) for _ in model.features)
    expected = list(product_scores(tabulated(model), entity, dict(family.witness(point))).values())

    values, base = family.game.values(point, exact=True)
    assert values.tolist() == expected
    assert base + sum(expected) == model.predict(entity, exact=True)
    assert family.game.values(point)[0] == pytest.approx(np.array(expected, dtype=float), abs=1e-9)
    assert [family.objective({i: 1}).value(point) for i in range(len(expected))] == expected


def test_long_products_of_polynomials_do_not_overflow():
    """A conjunction at its accepted entity shares 1 − Πp equally."""
    builder = es.Builder([f"x{j}" for j in range(4200)])
    model = builder.build(builder.product([builder.literal(j) for j in range(4200)]))
    game = segment_family(model, [1] * 4200, es.Box(dict.fromkeys(model.features, "1/3"))).game
    system, first = Residues(game.numbers, 1, 1), game.absent[:, 0].copy()
    totals = polynomials.integrate_exactly(
        game.gates, system, (system.table, first, game.present), SHAPLEY, 4199, groups=(game.player, 4200)
    )
    prime = system.primes[0]
    assert set(totals[:-1, 0].tolist()) == {(1 - pow(3, -4200, prime)) * pow(4200, -1, prime) % prime}


@pytest.mark.parametrize("degree", [0, 1, 2, 7, 60])
def test_all_quadratures_integrate_their_degree(degree):
    rule = gauss_rule(SHAPLEY, degree)
    assert rule.weight @ rule.t**degree == pytest.approx(1 / (degree + 1), rel=1e-13)
    for steps in (1, 7):
        nodes, weights = exact_rule(SHAPLEY, degree, steps)
        assert [weights @ nodes**k for k in range(degree + 1)] == [
            Fraction(1, k + 1) for k in range(degree + 1)
        ]

    system = Residues(Rationals.of([1]), degree + 1, 1)
    rule = system.rule(SHAPLEY, degree)
    for column, prime in enumerate(system.primes):
        nodes = zip(rule.weight[rule.column == column], rule.t[rule.column == column], strict=True)
        assert sum(int(w) * int(t) ** degree for w, t in nodes) * (degree + 1) % prime == 1


def test_a_denominator_that_is_one_of_the_primes():
    largest_prime = 2**26 - 5
    model = es.from_formula("x & y")
    box = es.Box({"x": Fraction(1, largest_prime), "y": "1/2"})
    assert es.shap_intervals(model, [1, 1], box)["x"].low == (1 - Fraction(1, largest_prime)) * Fraction(3, 4)
