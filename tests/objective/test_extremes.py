"""Extremes that many scores prove together must be those of a look at every vertex."""

import math
import pickle
import random
from dataclasses import replace
from fractions import Fraction
from itertools import product

import flint
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import exactshap as es
from exactshap import strategies
from exactshap._support.deadline import Deadline, Expired
from exactshap.gates import polynomials
from exactshap.gates.factoring import factored
from exactshap.gates.index import SHAPLEY
from exactshap.gates.quadrature import nearly_exact_rule
from exactshap.objective.box import extremes, integral
from exactshap.objective.box.expansion import Expansion
from exactshap.objective.box.extremes import SharedSearch, SharingFamily, _differing
from exactshap.regions.segments import segment_family
from tests.awkward import ENDS

UNCERTAIN = 5


@st.composite
def required_and_optional(draw):
    """Five uncertain features, and many required ones that put the integrand's mass near t = 1."""
    names = [f"x{j}" for j in range(UNCERTAIN + draw(st.sampled_from([0, 12, 40])))]
    builder, entity = es.Builder(names), [draw(st.integers(0, 1)) for _ in range(UNCERTAIN)]

    def part(own):
        if not own:
            return builder.constant(draw(st.sampled_from([1, 1, 0, 3, Fraction(1, 50)])))
        kind, first, rest = draw(st.integers(0, 4)), own[0], draw(st.permutations(own[1:]))
        if kind == 0:
            return builder.product([builder.literal(first, bool(entity[first])), part(rest)])
        if kind == 1 and rest:
            return builder.product([part(own[:2]), part(own[2:])])
        return builder.decision(first, part(rest), part(rest[kind % 2 :]))

    required = [builder.literal(j, True) for j in range(UNCERTAIN, len(names))]
    model = builder.build(builder.product([part(list(range(UNCERTAIN))), *required]))
    ends = st.sampled_from([*ENDS[2:], Fraction(2, 5), Fraction(3, 5), Fraction(2, 3)])
    box = dict.fromkeys(names, 0.5) | {name: sorted([draw(ends), draw(ends)]) for name in names[:UNCERTAIN]}
    index = draw(st.sampled_from([SHAPLEY, SHAPLEY, es.indices.Banzhaf("9/10"), es.indices.Beta(4, 1)]))
    return segment_family(model, entity + [1] * len(required), es.Box(box).with_index(index))


@given(required_and_optional())
def test_shared_extremes_are_the_best_of_all_vertices(family):
    game, differing = family.game, _differing(family.game)
    rest = (0,) * (game.variables - UNCERTAIN)
    table = {own + rest: family.scores(own + rest) for own in product((0, 1), repeat=UNCERTAIN)}
    search = SharedSearch(game, differing, Deadline())
    for i, sign, point, value in search.extremes(range(UNCERTAIN)):
        assert value == sign * table[point][i] == max(sign * scores[i] for scores in table.values())
    for i, j in product(np.flatnonzero(search.is_sensitive), repeat=2):
        for point, scores in table.items() if i != j else ():
            moved, (first, last) = table[(*point[:j], 1, *point[j + 1 :])], differing[j]
            assert (moved[i] - scores[i]) * (last - first) <= 0


@pytest.mark.parametrize(("kept", "expected"), [("0.4", True), ("0.51", False)])
def test_features_are_sensitive_only_if_a_flip_loses_over_half(kept, expected):
    """One flip leaves `kept` and two leave 0, so the second derivative is 1 − 2 × `kept`."""
    builder = es.Builder(names := [f"x{j}" for j in range(200)])
    one_flip = builder.constant(Fraction(kept))
    pair = [builder.decision(1, builder.zero, one_flip), builder.decision(1, one_flip, builder.one)]
    factors = [builder.decision(0, *pair), *(builder.literal(j, True) for j in range(2, 200))]
    box = es.Box(dict.fromkeys(names, (0.5, 0.501)))
    game = segment_family(builder.build(builder.product(factors)), [1] * 200, box).game
    found = SharedSearch(game, _differing(game), Deadline()).is_sensitive
    assert found.tolist() == [expected] * 2 + [True] * 198


@settings(max_examples=30)
@given(st.data())
def test_factoring_keeps_every_score(data):
    model = data.draw(strategies.circuits())
    game = segment_family(
        model, data.draw(strategies.entities(model)), data.draw(strategies.boxes(model))
    ).game
    other = replace(game, gates=factored(game.gates, np.arange(game.gates.inputs) == 0, Deadline()))
    assert other.values(exact=True)[0].tolist() == game.values(exact=True)[0].tolist()


@pytest.mark.parametrize("degree", [200, 700])
def test_few_nodes_integrate_every_term_almost_exactly(degree):
    count = len(nearly_exact_rule(SHAPLEY, degree).t)
    assert count < degree / 2
    with flint.ctx.workprec(200):
        nodes = SHAPLEY.gauss_nodes(count)
        for a in range(0, degree + 1, 25):
            total = sum(weight * t**a * (1 - t) ** (degree - a) for t, weight in nodes)
            assert abs(total * (degree + 1) * math.comb(degree, a) - 1) < 2.0**-106


def options(count, seed):
    """A tree of options, each of which needs its parent, and an entity that picks only a few."""
    rng, names = random.Random(seed), [f"x{j}" for j in range(count)]
    builder, parents = es.Builder(names), [rng.randrange(j) if j else -1 for j in range(count)]
    off, either = {}, {}
    for j in reversed(range(count)):
        own = [k for k in range(count) if parents[k] == j]
        none = builder.product([off[k] for k in own])
        off[j] = builder.decision(j, none, builder.zero)
        either[j] = builder.decision(j, none, builder.product([either[k] for k in own]))
    ends = {name: (Fraction(rng.randint(7, 9), 20), Fraction(rng.randint(10, 13), 20)) for name in names}
    return builder.build(either[0]), [1] + [0] * (count - 1), es.Box(ends)


def test_a_large_formula_gets_the_intervals_that_branching_finds():
    model, entity, box = options(220, 0)
    family = box.prepare(model, "auto")(entity, Deadline()).family
    assert isinstance(family, SharingFamily)
    assert len(list(family.extremes(range(0, 220, 5), Deadline()))) > 60
    assert not list(family.extremes(range(220), Deadline(0)))
    found = pickle.loads(pickle.dumps(es.shap_intervals(model, entity, box, features=model.features[60::8])))
    for name, interval in es.shap_intervals(
        model, entity, box, features=list(found), method="branch"
    ).items():
        assert interval.tight
        assert found[name] == interval
    assert es.shap_values(model, entity, found[name].argmax, exact=True)[name] == interval.high


def test_a_group_tries_both_ends_where_no_slope_keeps_its_sign(monkeypatch):
    """The output is high when x0 and x1 disagree. So the better end of each depends on the other."""
    monkeypatch.setattr(extremes, "_SECONDS", 1e9)
    monkeypatch.setattr(extremes, "_CHEAP", 8)
    builder = es.Builder(names := [f"x{j}" for j in range(70)])
    one, high = builder.one, builder.constant(5)
    pair = builder.decision(0, builder.decision(1, one, high), builder.decision(1, high, one))
    model = builder.build(builder.product([pair, *map(builder.literal, range(2, 70))]))
    ends = {"x0": (0, 0.99), "x1": (0.02, 1)} | dict.fromkeys(names[2:], (0.5, 0.51))
    family = segment_family(model, [1] * 70, es.Box(ends).with_index(es.indices.Banzhaf("0.3")))
    search = SharedSearch(family.game, _differing(family.game), Deadline(100))
    found = list(search.extremes(range(2, 70)))
    table = [family.scores((a, b, *[c] * 68)) for a, b, c in product((0, 1), repeat=3)]
    assert len(found) == 136
    assert len({i for i, *_ in found[:16]}) == 8  # both extremes of the cheap scores come first
    for i, sign, point, value in found[::7]:
        own = 1 if sign > 0 else Fraction(49, 50)  # u_i's better end, over its end in the table
        scale = [own if c == 0 else own * Fraction(50, 49) for _, _, c in product((0, 1), repeat=3)]
        assert (
            value
            == sign * family.scores(point)[i]
            == max(sign * s[i] * k for s, k in zip(table, scale, strict=True))
        )


@pytest.mark.parametrize("worth_factoring", [0, math.inf])
def test_an_exact_pass_of_high_degree_agrees_with_quadrature(monkeypatch, worth_factoring):
    model, entity, box = options(150, 1)
    game = segment_family(model, entity, box).game
    monkeypatch.setattr(polynomials, "_WORTH_FACTORING", worth_factoring)
    (values, base), some = game.values(exact=True), game.values(exact=True, only=[3, 140])[0]
    monkeypatch.setattr(polynomials, "HIGH_DEGREE", 10_000)
    expected = game.values(exact=True)
    assert (values.tolist(), base) == (expected[0].tolist(), expected[1])
    assert some.tolist() == [value * (i in (3, 140)) for i, value in enumerate(values)]


def test_an_exact_expansion_of_high_degree_agrees_with_quadrature_and_keeps_a_deadline(monkeypatch):
    objective = segment_family(*options(90, 2)).objective({7: 1})
    sides = np.zeros(90, dtype=np.int8)
    sides[[3, 40, 80]] = integral.FREE
    expansion = Expansion(objective.restrict(sides))
    found = expansion.exact()
    monkeypatch.setattr(integral, "_GRACE_SECONDS", 0)
    for degree in 64, 10_000:
        monkeypatch.setattr(polynomials, "HIGH_DEGREE", degree)
        with pytest.raises(Expired):
            expansion.exact(Deadline(0))
    assert len(found[0]) == 8
    assert all(map(np.array_equal, found, expansion.exact()))
