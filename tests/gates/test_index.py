"""Indices that are defined only here give brute force's results, through every engine and method."""

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from itertools import combinations, product

import numpy as np
import pytest
import sympy
from flint import arb, fmpz_poly

import exactshap as es
from exactshap._support.deadline import Deadline
from exactshap.circuit.forest import forest
from exactshap.encodings import terms
from exactshap.gates import polynomials
from exactshap.gates.index import SHAPLEY, Index
from exactshap.objective.box.family import GameFamily
from exactshap.objective.box.paths import PathTables
from exactshap.regions.band.family import BandFamily
from exactshap.scores.engines import exact, leaves, sweeps, tables, walks
from exactshap.scores.engines.baselines import Independent, WeightedRows
from exactshap.scores.engines.simd import vector_rule
from exactshap.scores.expressions import to_sympy
from exactshap.scores.games import entity_cells, segment_game
from exactshap.scores.polynomial import expand_score
from exactshap.solvers import box
from exactshap.solvers.box import ilp, sat
from exactshap.solvers.polytope import narrowing
from tests import bands, truth
from tests.encodings.cases import distinct_box, long_paths


@dataclass(frozen=True)
class Banzhaf(Index):
    """Every player joins with the same fixed probability."""

    chance: Fraction

    def weight(self, present, absent):
        return self.chance**present * (1 - self.chance) ** absent

    def gauss_nodes(self, count):
        return [(arb(self.chance.numerator) / self.chance.denominator, arb(1))]


class Rising(Index):
    """Beta(2, 1), whose density is 2t. Its nodes are the roots of a Jacobi polynomial."""

    def weight(self, present, absent):
        return Fraction(
            2 * math.factorial(present + 1) * math.factorial(absent), math.factorial(present + absent + 2)
        )

    def gauss_nodes(self, count):
        jacobi = fmpz_poly(
            [(-1) ** k * math.comb(count, k) * math.comb(count + k + 1, count) for k in range(count + 1)]
        )
        nodes = [root.real for root, _ in jacobi.complex_roots()]
        return [(t, 2 / (t * (1 - t) * jacobi.derivative()(t) ** 2)) for t in nodes]


@pytest.fixture(
    params=[Banzhaf(Fraction(1, 2)), Banzhaf(Fraction(2, 7)), Rising()], ids=["half", "biased", "beta"]
)
def index(request, monkeypatch):
    """An index, which brute force then uses in place of Shapley's."""

    def semivalues(players, worth):
        worth, values = cache(worth), dict.fromkeys(players, 0)
        for player, size in product(players, range(len(players))):
            for others in map(frozenset, combinations(set(players) - {player}, size)):
                gain = worth(others | {player}) - worth(others)
                values[player] += request.param.weight(size, len(players) - 1 - size) * gain
        return values

    monkeypatch.setattr(truth, "shapley", semivalues)
    return request.param


MODEL, ENTITY, _ = long_paths(2, 5)
FUNCTION, CELLS = truth.tabulated(MODEL), entity_cells(MODEL, ENTITY)
CHANCES = {name: Fraction(j + 1, 7) for j, name in enumerate(MODEL.features)}


def scores(marginals, entity=ENTITY):
    return list(truth.product_scores(FUNCTION, entity, marginals).values())


def check_floats(add_scores, expected):
    out = np.zeros(np.shape(expected))
    add_scores(out)
    np.testing.assert_allclose(out, np.array(expected, dtype=float), rtol=0, atol=1e-12)


def test_shapleys_weights_are_the_shares_of_the_orders():
    assert [SHAPLEY.weight(size, 3 - size) * 24 for size in range(4)] == [6, 2, 2, 6]


@pytest.mark.parametrize("high_degree", [0, 1000])
def test_values_under_independent_features(index, high_degree, monkeypatch):
    monkeypatch.setattr(polynomials, "HIGH_DEGREE", high_degree)
    marginals, expected = es.Product(CHANCES).select(MODEL.features), [scores(CHANCES)]
    assert expected != [es.shap_values(MODEL, ENTITY, es.Product(CHANCES), exact=True).values.tolist()]
    assert exact.independent(MODEL, CELLS[None], marginals, index)[0].tolist() == expected
    game = segment_game(MODEL, CELLS, [(m, m) for m in marginals], index)
    check_floats(lambda out: np.copyto(out, game.values()[0]), expected)
    baseline = Independent.of(MODEL, marginals)
    check_floats(lambda out: sweeps.add_scores(MODEL, CELLS[None], baseline, out, index), expected)
    check_floats(lambda out: tables.add_scores(MODEL, CELLS[None], baseline, out, index), expected)


def test_values_against_a_background(index):
    cells = np.random.default_rng(0).integers(0, 2, (7, 5)).astype(np.int32)
    rows = [dict(zip(MODEL.features, row, strict=True)) for row in cells.tolist()]
    expected = sum(
        np.array([scores(other, row) for row in rows[:3]]) * Fraction(count, 10)
        for count, other in enumerate(rows[3:], 1)
    )
    cells, baseline = cells[:3], WeightedRows.of(cells[3:], np.arange(1, 5).astype(object))
    for engine in (exact.by_games, exact.by_tables):
        assert engine(MODEL, cells, baseline, index)[0].tolist() == expected.tolist()
    check_floats(lambda out: sweeps.add_scores(MODEL, cells, baseline, out, index), expected)
    check_floats(lambda out: tables.add_scores(MODEL, cells, baseline, out, index), expected)
    check_floats(lambda out: walks.add_scores(forest(MODEL), cells, baseline, out, 1.0, index), expected)


def test_the_subset_sums_of_one_path(index):
    """The path is a & b & c. A set has a bit for each feature that is 0."""
    sets, shares = np.arange(8), np.arange(8.0)
    rows = [{name: 1 - (mask >> j & 1) for j, name in enumerate("abc")} for mask in range(8)]
    pairs = [[truth.product_scores(lambda x: all(x.values()), row, other) for other in rows] for row in rows]
    expected = [[sum(k * pair[name] for k, pair in enumerate(own)) for name in "abc"] for own in pairs]

    def add_scores(out):
        target = leaves.PathScores(sets, np.arange(3, dtype=np.uint32), out.reshape(-1), 3)
        leaves.by_subsets(3, sets, shares, vector_rule(index, 3), target, np.empty(200), None)

    check_floats(add_scores, expected)


def test_the_polynomial(index):
    symbols = {name: sympy.Symbol(name) for name in MODEL.features}
    for feature, expected in enumerate(scores(symbols)):
        score = expand_score(MODEL, CELLS, feature, lambda _: np.arange(2), index)
        found = to_sympy(*score.polynomial, [symbols[MODEL.features[j]] for j, _ in score.symbols])
        assert found == sympy.expand(expected)


def test_the_ends_of_intervals_over_a_box(index, monkeypatch):
    region = distinct_box(MODEL.features[:3], Fraction(1, 5))
    region = es.Box(CHANCES | {name: region[name] for name in MODEL.features[:3]})
    values = np.array([list(each.values()) for each in truth.vertex_scores(MODEL, ENTITY, region)])
    family = GameFamily(segment_game(MODEL, CELLS, region.segments(MODEL), index), MODEL.features, tuple)
    for (low, high), column in zip(family.rough_bounds(), values.T, strict=True):
        assert low <= min(column) < max(column) <= high

    def check(method):
        for feature, sign in product((0, 4), (1, -1)):
            found, best = (
                method.maximize(family.objective({feature: sign}), Deadline()),
                max(sign * values[:, feature]),
            )
            assert found.value == best <= found.bound <= best + (Fraction(1, 1000) if method is ilp else 0)

    for method in box.METHODS:
        check(box.solver(method))
    monkeypatch.setattr(
        sat, "terms", lambda f, deadline: terms._by_counting(PathTables(f, deadline), deadline)
    )
    check(sat)
    monkeypatch.setattr(terms, "MAX_TERMS", 0)  # which leaves the encoding of the diagram
    check(ilp)


@pytest.mark.parametrize("seed", [0, 3])
def test_the_ends_of_intervals_over_a_band(index, seed):
    model, entity, band, values = bands.small_case(seed)
    family = BandFamily(model, entity, band.bins(model), index)
    for feature, sign in product(range(3), (1, -1)):
        found = narrowing.maximize(family.objective({feature: sign}), Deadline())
        assert found.value == found.bound == max(sign * values[:, feature])
