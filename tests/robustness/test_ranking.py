from fractions import Fraction
from itertools import permutations, product

import pytest
from hypothesis import given, settings

import exactshap as es
from exactshap import strategies
from tests.awkward import awkward_cases
from tests.truth import product_scores, tabulated, vertex_scores

SMALL = strategies.cases(strategies.models(min_features=2, max_features=3))


def grid_scores(model, entity, box, steps=(0, Fraction(1, 3), Fraction(5, 8), 1)):
    """The scores on a grid that has the vertices and interior points."""
    function = tabulated(model)
    axes = [{low + step * (high - low) for step in steps} for low, high in map(box.get, entity)]
    return [
        product_scores(function, entity, dict(zip(entity, point, strict=True))) for point in product(*axes)
    ]


def check_holds(ranking, case, points, measure):
    model, entity, box = case
    pairs = [*ranking.dominances, *ranking.counterexamples, *ranking.undecided]
    assert sorted(pairs) == sorted(permutations(model.features, 2))
    assert set(ranking.graph.edges) == set(ranking.dominances)
    for scores in points:
        assert all(measure(scores[a]) >= measure(scores[b]) for a, b in ranking.dominances)
        for name, (best, worst) in ranking.ranks.items():
            assert (
                best <= 1 + sum(measure(other) > measure(scores[name]) for other in scores.values()) <= worst
            )
    for (a, b), witness in ranking.counterexamples.items():
        assert all(low <= witness[name] <= high for name, (low, high) in box.items())
        scores = product_scores(tabulated(model), entity, dict(witness))
        assert measure(scores[a]) < measure(scores[b])


@given(SMALL)
def test_ranking_by_value_holds_on_a_grid(case):
    ranking = es.ranking(*case)
    check_holds(ranking, case, grid_scores(*case), lambda score: score)
    assert not ranking.undecided


@given(SMALL)
def test_ranking_by_magnitude_holds_on_a_grid(case):
    check_holds(es.ranking(*case, by="magnitude"), case, grid_scores(*case), abs)


@settings(max_examples=25)
@given(awkward_cases(features=4))
def test_the_order_and_the_rank_bounds_are_exactly_what_the_vertices_give(case):
    vertices, ranking, names = vertex_scores(*case), es.ranking(*case), case[0].features
    assert set(ranking.dominances) == {
        (a, b) for a, b in permutations(names, 2) if all(s[a] >= s[b] for s in vertices)
    }
    for a in names:
        above = [[scores[b] > scores[a] for scores in vertices] for b in names]
        assert ranking.ranks[a] == (1 + sum(map(all, above)), 1 + sum(map(any, above)))


def test_magnitudes_can_swap_only_inside_the_region():
    model = es.from_truth_table(["x", "y", "z"], [(0, 0, 0), (0, 1, 0), (0, 1, 1), (1, 0, 0), (1, 0, 1)])
    entity, box = dict.fromkeys("xyz", 0), es.Box({"x": (0.1, 0.9), "y": 0.5, "z": 0.5})
    assert all(abs(scores["y"]) > abs(scores["x"]) for scores in vertex_scores(model, entity, box))
    assert es.ranking(model, entity, box, by="magnitude").counterexamples["y", "x"]["x"] == Fraction(3, 8)


def test_dominance_needs_no_disjoint_intervals_and_ties_go_both_ways():
    model = es.from_formula("a & b & c & d", features=["a", "b", "c", "d", "unused"])
    box = es.Box({"a": 0.4, "b": 0.5, "c": 0.5, "d": (0.6, 1), "unused": (0, 1)})
    intervals, ranking = es.shap_intervals(model, [1] * 5, box), es.ranking(model, [1] * 5, box)
    assert dict(ranking.ranks) == {"a": (1, 1), "b": (2, 2), "c": (2, 2), "d": (4, 4), "unused": (4, 5)}
    assert intervals["b"].low < intervals["c"].high
    assert {("b", "c"), ("c", "b")} <= set(ranking.dominances)
    assert ranking.top(2) == ["a", "b", "c"]


@settings(max_examples=15)
@given(SMALL)
def test_a_ranking_claims_nothing_unproved(case):
    for options in ({"time_limit": 0}, {"method": "ilp"}):
        check_holds(es.ranking(*case, **options), case, grid_scores(*case, steps=(0, 1)), lambda score: score)


def test_an_unknown_measure_is_refused():
    with pytest.raises(es.ExactShapError, match="'value' or by 'magnitude'"):
        es.ranking(es.from_formula("x"), [0], es.Box({"x": 0.5}), by="size")
