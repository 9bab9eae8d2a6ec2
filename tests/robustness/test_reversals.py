"""Refuting many pairs at once in floats changes no answer."""

import pickle
import random
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import exactshap as es
from exactshap.api.asking import pose
from exactshap.robustness import orders
from tests.awkward import awkward_cases
from tests.bands import check_witness, small_case
from tests.robustness.test_ranking import check_holds
from tests.truth import vertex_scores


@pytest.fixture(autouse=True, scope="module")
def even_for_few_pairs():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(orders, "_FEW_PAIRS", 0)
        patch.setattr("exactshap.robustness.top._FEW_LEADERS", 0)
        yield


def sparse_case(seed, features=24):
    """A sum of short conjunctions, whose scores lie close together."""
    rng = random.Random(seed)
    builder = es.Builder([f"x{j}" for j in range(features)])
    terms = [builder.product(map(builder.literal, rng.sample(range(features - 2), 3))) for _ in range(40)]
    model = builder.build(builder.sum(terms, [rng.gauss(0, 1) for _ in terms]))
    box = es.Box(
        {name: (Fraction(k := rng.randint(1, 7), 10), Fraction(k + 1, 10)) for name in model.features}
    )
    return model, [int(rng.random() < 0.7) for _ in range(features)], box


def check_errors(family, seed):
    """At some vertices. Gives how many scores had a finite bound."""
    rng, bounded = np.random.default_rng(seed), 0
    with np.errstate(all="ignore"):
        floats = family.in_floats()
        for weights in rng.normal(size=(3, len(family.names))):
            vertex = floats.at(floats.best(floats.slopes(floats.at(family.centre), weights)))
            exact = family.scores(vertex.point)
            for truth, score, error in zip(exact, vertex.scores, floats.errors(vertex), strict=True):
                if np.isfinite(error):
                    assert abs(Fraction(score) - truth) <= Fraction(error)
                    bounded += 1
            places = orders._proved_places(floats, vertex)
            assert places is None or (places == orders._places(exact)).all()
    return bounded


@settings(max_examples=30)
@given(awkward_cases(), st.sampled_from(["shapley", "banzhaf", "lime"]), st.integers(0, 9))
def test_float_scores_are_within_their_errors(case, index, seed):
    check_errors(pose(*case, index=index).family, seed)


def test_ordinary_numbers_get_finite_errors():
    assert check_errors(pose(*sparse_case(0)).family, 0) == 3 * 24


def test_a_product_that_underflows_is_not_taken_for_zero():
    names = list("abcde")
    box = es.Box(dict.fromkeys(names, (Fraction(1, 10**90), Fraction(2, 10**90))))
    assert check_errors(pose(es.from_formula(" & ".join(names)), [0] * 5, box).family, 0) == 0


@settings(max_examples=12)
@given(awkward_cases(features=4))
def test_rankings_are_what_the_vertices_give(case):
    vertices, ranking = vertex_scores(*case), es.ranking(*case)
    check_holds(ranking, case, vertices, lambda score: score)
    assert not ranking.undecided
    check_holds(es.ranking(*case, by="magnitude"), case, vertices, abs)


@pytest.mark.parametrize("seed", range(6))
def test_over_a_band(seed):
    model, entity, band, _ = small_case(seed)
    if (family := pose(model, entity, band).family).in_floats():
        assert check_errors(family, seed)
    for (a, b), witness in pickle.loads(
        pickle.dumps(es.ranking(model, entity, band))
    ).counterexamples.items():
        scores = check_witness(model, entity, band, witness)
        assert scores[a] < scores[b]


@pytest.mark.parametrize(("by", "measure"), [("value", np.positive), ("magnitude", np.abs)])
def test_the_answer_is_that_of_a_search_for_each_pair_with_fewer_witnesses(monkeypatch, by, measure):
    case = sparse_case(1)

    def answers():
        return es.ranking(*case, by=by), es.top_features(case[0], [case[1]], case[2], 6, by=by)[0]

    ranking, top = answers()
    monkeypatch.setattr(orders, "_FEW_PAIRS", 10**6)
    slow, slow_top = answers()
    assert (ranking.ranks, ranking.dominances, ranking.swaps) == (slow.ranks, slow.dominances, slow.swaps)
    assert (top.features, top.robust, top.certain) == (slow_top.features, slow_top.robust, slow_top.certain)
    assert len(ranking._witnesses) < len(slow._witnesses)
    for witness, places in ranking._witnesses:
        scores = measure(es.shap_values(*case[:2], witness, exact=True).values)
        assert ((scores[:, None] < scores) == (places[:, None] < places)).all()


@settings(max_examples=12)
@given(awkward_cases(features=4), st.integers(1, 3))
def test_a_leader_is_certain_unless_k_features_can_pass_it(case, k):
    (model, entity, box), vertices = case, vertex_scores(*case)
    top = es.top_features(model, [entity], box, k)[0]
    passing = {a: {b for b in entity if any(at[b] > at[a] for at in vertices)} for a in top.features}
    assert top.certain == [a for a in top.features if len(passing[a]) < k]
    assert top.robust is (set().union(*passing.values()) <= set(top.features)) and not top.unsettled
