"""A truncated polynomial and its remainder must hold at every vertex, and searches on it must be exact."""

import math
from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import exactshap as es
from exactshap._support.deadline import Deadline
from exactshap.objective.box import truncation
from exactshap.objective.box.expansion import members
from exactshap.objective.box.integral import FREE
from exactshap.objective.box.truncation import Truncation, can_truncate
from exactshap.regions.segments import segment_family
from exactshap.solvers.box import branch, refinement
from exactshap.solvers.protocol import Goal
from tests.awkward import awkward_cases
from tests.encodings.cases import drifting
from tests.truth import vertex_scores

LEAVES = {
    "plain": lambda rng: Fraction(int(rng.integers(-999, 999)), 1000),
    "ties": lambda rng: int(rng.integers(2)),
    "tiny margins": lambda rng: int(rng.integers(2)) + Fraction(int(rng.integers(9)), 10**25),
    "large mean": lambda rng: 10**9 + Fraction(int(rng.integers(99)), 7),
    "tiny numbers": lambda rng: Fraction(int(rng.integers(-99, 99)), 10**148),
}


def forest(seed, leaves, features=6, trees=3, depth=5):
    """Random trees, an entity, and a box of intervals that are narrow, wide or a single point."""
    rng, names = np.random.default_rng(seed), [f"x{k}" for k in range(features)]
    builder = es.Builder(names)

    def tree(unused):
        if len(unused) <= features - depth or rng.random() < 0.05:
            return builder.constant(LEAVES[leaves](rng))
        first, *rest = rng.permutation(unused).tolist()
        return builder.decision(first, tree(rest), tree(rest))

    model = builder.build(builder.sum([tree(range(features)) for _ in range(trees)]))
    intervals = [(0.45, 0.55), (0.45, 0.55), (0.1, 0.2), (0, 0.1), (0.3, 0.9), (0.7, 0.7)]
    box = es.Box({name: intervals[rng.integers(len(intervals))] for name in names})
    return model, dict(zip(names, rng.integers(0, 2, features).tolist(), strict=True)), box


def check_remainder(objective, share, points):
    """The terms left out are within the remainder, and their slopes within each variable's part of it."""
    if not can_truncate(objective) or (whole := Truncation(objective)).order == math.inf:
        return None
    polynomial = whole.polynomial(share * whole.mass)
    monomials = members(polynomial.masks, polynomial.variables)
    terms = list(zip(monomials, map(Fraction, polynomial.coefficients), strict=True))
    values = {point: objective.value(point) for point in points}
    rest = {
        point: value - sum(c * math.prod(2 * point[j] - 1 for j in own) for own, c in terms)
        for point, value in values.items()
    }
    for point, omitted in rest.items():
        assert abs(omitted) <= polynomial.remainder.total
        for j, most in zip(polynomial.variables, polynomial.remainder.by_variable.tolist(), strict=True):
            other = (*point[:j], 1 - point[j], *point[j + 1 :])
            assert abs(omitted - rest.get(other, omitted)) <= 2 * most
    assert max(values.values()) <= polynomial.peak(np.full(objective.variables, FREE, dtype=np.int8))[1]
    return polynomial.remainder.total / whole.mass


def corners(objective):
    return product((0, 1), repeat=objective.variables)


@given(awkward_cases(), st.sampled_from([0.3, 0.01, 1e-30]))
def test_the_remainder_holds_for_awkward_numbers(case, share):
    objective = -segment_family(*case).objective({0: 1})
    check_remainder(objective, share, corners(objective))


@pytest.mark.parametrize("leaves", LEAVES)
def test_the_remainder_holds_for_forests_and_falls_as_terms_are_added(leaves):
    objective = segment_family(*forest(1, leaves)).objective({0: 1, 1: -1})
    coarse, fine, whole = (check_remainder(objective, x, corners(objective)) for x in (1e-2, 1e-4, 1e-30))
    assert coarse > fine > whole


@pytest.mark.parametrize("seed", range(3))
def test_the_remainder_holds_for_a_drift_and_other_indices(seed):
    model, entity, drift = drifting(seed)
    for region in drift, drift.with_index(es.indices.Banzhaf()):
        objective = segment_family(model, entity, region).objective({0: 1})
        assert check_remainder(objective, 1e-3, corners(objective)) is not None


def test_the_remainder_holds_for_masks_of_several_words():
    objective = segment_family(*forest(0, "plain", features=150, trees=40)).objective({0: 1, 149: 1})
    everything = segment_family(*forest(0, "plain", features=150, trees=40)).combination(
        {(j,): 1 for j in range(0, 150, 5)}
    )
    assert len(everything.support) > 64
    points = [tuple(row) for row in np.random.default_rng(0).integers(0, 2, (4, 150)).tolist()]
    assert check_remainder(objective, 1e-4, points) < 0.1
    assert check_remainder(everything, 1e-30, points) < 1e-5


def test_a_walk_that_runs_out_of_room_leaves_a_true_remainder(monkeypatch):
    objective = segment_family(*forest(2, "plain")).objective({0: 1})
    monkeypatch.setattr(truncation, "table_bits", lambda _: 6)
    assert check_remainder(objective, 1e-30, corners(objective)) > 0.01


@pytest.fixture
def truncating(monkeypatch):
    """Searches truncate even small models, coarsely at first, and never turn to the whole expansion."""
    for name, value in {"_MANY_EDGES": 0, "_MANY_MONOMIALS": 0, "_FIRST_MASS": 3, "MAX_PRODUCTS": 0}.items():
        monkeypatch.setattr(refinement, name, value)


@pytest.mark.parametrize(("seed", "leaves"), list(enumerate([*LEAVES] * 2)))
def test_searches_on_truncations_are_exact(seed, leaves, truncating):
    model, entity, box = forest(seed, leaves, features=5, depth=4)
    truth, family = vertex_scores(model, entity, box), segment_family(model, entity, box)
    found = es.shap_intervals(model, entity, box, method="branch")
    for i, name in enumerate(model.features):
        scores = [own[name] for own in truth]
        assert (found[name].low, found[name].high) == (min(scores), max(scores))
        for strict in False, True:
            finding = branch.find(family.objective({i: 1}), Goal(max(scores), strict), Deadline())
            assert finding.answer is not strict


def test_a_search_that_is_paused_keeps_true_bounds_and_ends_at_the_maximum(truncating):
    objective = segment_family(*forest(3, "plain", features=8, trees=6)).objective({0: 1})
    most, search = max(map(objective.value, corners(objective))), branch.BoxSearch(objective)
    search.run(Deadline(), work=1e-9)
    paused = search.maximum()
    assert "truncation" in objective.shared and paused.value <= most < paused.bound
    again = paused.resume(Deadline(0))
    assert (again.value, again.bound) == (paused.value, paused.bound)
    last = again.resume(Deadline())
    assert last.value == last.bound == most and last.resume is None
