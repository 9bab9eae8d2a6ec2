import pickle
from fractions import Fraction
from functools import partial
from itertools import count
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings

import exactshap as es
from exactshap import strategies
from exactshap.objective.box.family import GameFamily
from exactshap.solvers.box import branch, frontier
from exactshap.solvers.box import enumerate as enumeration
from tests.awkward import TINY, awkward_cases
from tests.truth import vertex_scores

SLIDES = es.from_formula("~(x & y | x & z | y & z)")
REGION = es.Box({"x": (0.4, 0.6), "y": (0.4, 0.6), "z": (0.1, 0.2)})

# Each way through the solvers, by the limits that force it.
ROUTES = [
    ("branch", {}),
    ("branch", {(branch, "MAX_PRODUCTS"): -1}),
    ("branch", {(frontier, "MAX_BYTES"): 0}),
    ("enumerate", {}),
    ("enumerate", {(enumeration, "MAX_PRODUCTS"): 20, (enumeration, "_BLOCK_BITS"): 1}),
    ("enumerate", {(enumeration, "_FEW"): 0, (enumeration, "_BLOCK_BITS"): 2}),
]


def check_every_route(model, entity, box):
    truth = vertex_scores(model, entity, box)
    for method, limits in ROUTES:
        with pytest.MonkeyPatch.context() as patch:
            for (module, name), value in limits.items():
                patch.setattr(module, name, value)
            result = es.shap_intervals(model, entity, box, method=method)
        for name, interval in result.items():
            scores = [vertex[name] for vertex in truth]
            assert interval.tight
            assert (interval.low, interval.high) == (min(scores), max(scores))
    for name, interval in result.items():
        check_witnesses(model, entity, box, name, interval)


def check_witnesses(model, entity, box, name, interval):
    for witness, score in zip((interval.argmin, interval.argmax), interval.attained, strict=True):
        assert all(low <= witness[feature] <= high for feature, (low, high) in box.items())
        assert es.shap_values(model, entity, witness, exact=True)[name] == score


def boosted(features, trees, depth, seed=0):
    rng = np.random.default_rng(seed)
    builder = es.Builder([f"x{j}" for j in range(features)])

    def tree(level):
        if level == depth:
            return builder.constant(Fraction(int(rng.integers(-99, 100)), 64))
        return builder.decision(int(rng.integers(features)), tree(level + 1), tree(level + 1))

    model = builder.build(builder.sum([tree(0) for _ in range(trees)]))
    return model, dict(zip(model.features, rng.integers(0, 2, features).tolist(), strict=True))


def test_the_slides_example():
    interval = es.shap_intervals(SLIDES, [0, 0, 0], REGION)["z"]
    assert (interval.low, interval.high) == (Fraction(11, 375), Fraction(9, 125))
    assert dict(interval.argmax) == {"x": Fraction(3, 5), "y": Fraction(3, 5), "z": Fraction(1, 5)}
    assert interval.sign == "+"


@given(strategies.cases())
def test_intervals_equal_the_definition(case):
    check_every_route(*case)


@settings(max_examples=40)
@given(awkward_cases(features=4))
def test_intervals_are_exact_where_floats_are_not(case):
    check_every_route(*case)


@pytest.mark.parametrize("radius", [0.1, 0.3, 1])
def test_branching_agrees_with_enumeration_where_it_must_branch(radius):
    model, entity = boosted(16, 12, 6)
    box = es.Box.around(dict.fromkeys(model.features, 0.5), radius)
    ours, reference = (es.shap_intervals(model, entity, box, method=m) for m in ("branch", "enumerate"))
    assert [(i.low, i.high) for i in ours.values()] == [(i.low, i.high) for i in reference.values()]


def test_many_effects_far_below_rounding_do_not_need_enumeration():
    """x·(1 + 10⁻²⁵·Σ ±y_j): from the entity 0, each y_j adds ±10⁻²⁵·p_j/2 to minus x's score at p_x = 1."""
    names = ["x", *(f"y{j}" for j in range(60))]
    builder = es.Builder(names)
    terms = [builder.one, *(builder.literal(j) for j in range(1, 61))]
    weights = [1, *((-1) ** j * TINY for j in range(60))]
    model = builder.build(builder.decision(0, builder.zero, builder.sum(terms, weights)))
    box = es.Box({"x": 1} | dict.fromkeys(names[1:], (0, 1)))
    interval = es.shap_intervals(model, [0] * 61, box, features=["x"], method="branch")["x"]
    assert (interval.low, interval.high) == (-1 - 15 * TINY, -1 + 15 * TINY)


def test_a_path_of_depth_2000_has_its_closed_form():
    """A conjunction at its accepted entity scores (1 − 2⁻ⁿ)/n when every p is 1/2, and 1/2 when the other
    features are certain."""
    names = [f"x{j}" for j in range(2000)]
    builder = es.Builder(names)
    node = builder.one
    for j in range(2000):
        node = builder.decision(j, builder.zero, node)
    box = es.Box({"x0": "1/2"} | dict.fromkeys(names[1:], ("1/2", 1)))
    interval = es.shap_intervals(builder.build(node), [1] * 2000, box, features=["x0"], method="branch")["x0"]
    assert (interval.low, interval.high) == ((1 - Fraction(1, 2**2000)) / 2000, Fraction(1, 2))


@pytest.mark.parametrize("method", ["branch", "enumerate"])
@pytest.mark.parametrize("time_limit", [0, 0.3])
def test_a_time_limit_gives_proved_bounds_and_attained_scores(method, time_limit):
    model, entity = boosted(34, 40, 7)
    box = es.Box(dict.fromkeys(model.features, (0, 1)))
    result = es.shap_intervals(model, entity, box, method=method, time_limit=time_limit)
    assert not result.tight
    rng = np.random.default_rng(1)
    for _ in range(5):
        vertex = es.Product(dict(zip(model.features, rng.integers(0, 2, 34), strict=True)))
        scores = es.shap_values(model, entity, vertex, exact=True)
        assert all(interval.low <= scores[name] <= interval.high for name, interval in result.items())
    check_witnesses(model, entity, box, "x0", result["x0"])
    assert all(i.proved and i.low <= i.attained[0] <= i.attained[1] <= i.high for i in result.values())


def test_scores_that_the_limit_cannot_afford_are_computed_when_read(monkeypatch):
    monkeypatch.setattr(GameFamily, "exact_seconds", 1000.0)
    model, entity = boosted(14, 3, 4)
    box = es.Box(dict.fromkeys(model.features, (0.4, 0.6)))
    result = es.shap_intervals(model, entity, box, time_limit=0)
    assert result.to_frame()["least attained"].isna().any()
    result = pickle.loads(pickle.dumps(result))
    for name, interval in result.items():
        check_witnesses(model, entity, box, name, interval)


def test_a_long_search_shows_progress_and_stops_at_an_interrupt(monkeypatch):
    (model, entity), lines = boosted(60, 60, 7), []

    def show(text):
        lines.append(text)
        if "nodes" in text:
            raise KeyboardInterrupt

    line = SimpleNamespace(set_description_str=show, close=partial(lines.append, "closed"))
    monkeypatch.setattr("tqdm.tqdm", lambda **_: line)
    monkeypatch.setattr("exactshap._support.deadline.time", SimpleNamespace(monotonic=count().__next__))
    with pytest.raises(KeyboardInterrupt):
        es.shap_intervals(model, entity, es.Box(dict.fromkeys(model.features, (0, 1))), method="branch")
    assert "interval 1 of 60, 1 nodes" in lines[-2] and lines[-1] == "closed"


def test_features_that_no_search_reaches_get_scores_from_two_more_vertices(monkeypatch):
    model, entity = boosted(12, 10, 4)
    box = es.Box(dict.fromkeys(model.features, (0.45, 0.55)))
    monkeypatch.setattr("exactshap.robustness.intervals.share_time", lambda *_: None)
    plain = es.shap_intervals(model, entity, box, time_limit=1000)
    monkeypatch.setattr(GameFamily, "exact_seconds", 100.0)
    hurried = es.shap_intervals(model, entity, box, time_limit=1000)
    assert all(hurried[name].gap <= plain[name].gap for name in plain)
    widths = [
        sum(each.attained[1] - each.attained[0] for each in found.values()) for found in (plain, hurried)
    ]
    assert widths[1] > 1.5 * widths[0]
    check_witnesses(model, entity, box, model.features[0], hurried[model.features[0]])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"entity": {"x": 0, "y": 0}}, "lacks the model's feature 'z'"),
        ({"entity": {"x": 0, "y": 0, "z": 0, "w": 1}}, "names 'w'"),
        ({"entity": [0, 0, 3.7]}, "3.7"),
        ({"entity": [[0, 0, 0], [1, 1, 2]]}, "row 1: "),
        ({"entity": [[0, 0, 0]], "n_jobs": 0}, "n_jobs"),
        ({"region": es.Box({"x": 0.5, "y": 0.5})}, "the box lacks"),
        ({"region": {"x": (0, 1)}}, "a region is a Population"),
        ({"features": ["w"]}, "unknown feature 'w'"),
        ({"method": "magic"}, "unknown method"),
        ({"time_limit": -1}, "time_limit"),
    ],
)
def test_bad_input_names_its_cause(change, message):
    with pytest.raises(es.ExactShapError, match=message):
        es.shap_intervals(**{"model": SLIDES, "entity": [0, 0, 0], "region": REGION} | change)


def test_enumeration_refuses_too_many_variables():
    model, entity = boosted(50, 60, 6)
    with pytest.raises(es.LimitError, match="at most 36"):
        es.shap_intervals(model, entity, es.Box(dict.fromkeys(model.features, (0, 1))), method="enumerate")


def test_a_postponed_estimate_is_printed_and_pickled_as_a_number():
    model, box = es.from_formula("x & y | z"), es.Box(dict.fromkeys("xyz", (0.2, 0.4)))
    middle = es.shap_values(model, [1, 1, 0], es.Product(dict.fromkeys("xyz", 0.3)), exact=True)["x"]
    one, other = (es.shap_intervals(model, [1, 1, 0], box, features=["x"]) for _ in range(2))
    assert one.to_dict()["intervals"]["x"]["estimate"] == str(middle)
    assert pickle.loads(pickle.dumps(other))["x"]._estimate == middle
