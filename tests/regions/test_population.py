"""Confidence statements about a population, importance, standard errors and the response's scale."""

import dataclasses
from fractions import Fraction as F

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from scipy.stats import binom

import exactshap as es
from exactshap._support.deadline import Deadline, clock
from exactshap.circuit import Link
from exactshap.robustness.importance import magnitudes
from exactshap.scores.by_row import RowScores
from exactshap.solvers.betting import Betting, SampleMean, _portfolio
from tests.regions.test_rows import against

RNG = np.random.default_rng(0)
MODEL = es.from_tree(
    {
        "feature": "x",
        "low": {"feature": "y", "low": -1, "high": {"feature": "z", "low": 2, "high": -3}},
        "high": {"feature": "z", "low": 1, "high": "1/2"},
    }
)
ROWS = pd.DataFrame(RNG.random((400, 3)) < [0.3, 0.6, 0.5], columns=MODEL.features).astype(int)
ENTITY = {"x": 1, "y": 0, "z": 1}


@pytest.mark.parametrize("rows", [10, 100, 1000, 10_000])
def test_coverage_summed_over_every_possible_sample(rows):
    """With one binary feature a sample is a count, so no simulation is needed. The rare leaf is heavy."""
    model, counts = es.from_tree({"feature": "x", "low": 0, "high": 1000}), np.arange(min(rows, 40) + 1)
    samples = (es.Population((np.arange(rows) < count)[:, None], 0.9) for count in counts)
    found = [es.shap_intervals(model, [0], sample)["x"] for sample in samples]
    low, high = np.array([(interval.low, interval.high) for interval in found]).T
    for chance in np.geomspace(0.01, min(rows, 20), 300) / rows:
        assert binom.pmf(counts, rows, chance) @ ((low <= -1000 * chance) & (-1000 * chance <= high)) >= 0.9


@pytest.mark.parametrize("rows", [10, 100, 1000, 10_000])
def test_simulated_coverage_of_all_statements_at_once(rows):
    heavy = {"feature": "y", "low": -1, "high": {"feature": "z", "low": 2, "high": -300}}
    model = es.from_tree({"feature": "x", "low": heavy, "high": {"feature": "z", "low": 1, "high": 0}})
    kinds = np.array([[0, 0, 0], [0, 1, 0], [1, 0, 1], [1, 1, 0], [0, 1, 1]])
    chances = np.array([0.4, 0.3, 0.2, 0.1, 0]) * (1 - 0.5 / rows) + [0, 0, 0, 0, 0.5 / rows]
    scores = against(model, ENTITY, [dict(zip("xyz", kind, strict=True)) for kind in kinds.tolist()])
    truth = {name: chances @ [float(row[name]) for row in scores] for name in "xyz"}
    rng, covered, ordered = np.random.default_rng(rows), 0, 0
    for _ in range(40):
        people = es.Population(kinds[rng.choice(5, rows, p=chances)], 0.8)
        found = es.shap_intervals(model, ENTITY, people)
        covered += all(found[name].low <= truth[name] <= found[name].high for name in truth)
        ordered += all(truth[a] >= truth[b] for a, b in es.ranking(model, ENTITY, people).dominances)
    assert min(covered, ordered) >= 0.8 * 40


@pytest.mark.parametrize("rows", [10, 100, 1000])
@pytest.mark.parametrize("sign", [1, -1])
def test_coverage_holds_for_an_entity_that_is_one_of_the_rows(rows, sign):
    """Its own row scores 0, so a sample that holds a rare entity overstates how common its kind is."""
    model, counts = es.from_tree({"feature": "x", "low": 0, "high": sign}), np.arange(min(rows, 30))
    samples = (es.Population((np.arange(rows) <= others)[:, None], 0.9) for others in counts)
    found = [es.shap_intervals(model, [1], sample)["x"] for sample in samples]
    low, high = np.array([(interval.low, interval.high) for interval in found]).T
    for chance in np.geomspace(1e-6, 9, 100) / rows:
        truth = sign * (1 - chance)
        assert binom.pmf(counts, rows - 1, chance) @ ((low <= truth) & (truth <= high)) >= 0.9


@pytest.mark.parametrize("rows", [100, 1000, 10_000])
@pytest.mark.parametrize("holds_entity", [False, True])
def test_a_bound_is_ruled_out_by_the_wealth_from_the_random_rows_alone(rows, holds_entity):
    drawn = np.random.default_rng(rows).uniform(0.49, 0.51, rows - 1)
    scores = np.append(drawn, 0.0 if holds_entity else 0.5)
    sample = SampleMean(scores.mean(), scores.var(), (scores.min(), scores.max()), (0.0, 1.0), 0.0)
    high = float(Betting(rows, 0.05).maximize(sample, Deadline()).bound)
    stakes, shares = _portfolio(rows, 0.05).T
    growths = 1 + stakes[:, None] * (high - scores[: rows - holds_entity]) / (1 - high)
    assert shares.sum() == pytest.approx(0.05) and 1 <= shares @ growths.prod(axis=1) < 4


def test_results_are_confidence_statements_without_witnesses():
    people = es.Population(ROWS)
    found, order = es.shap_intervals(MODEL, ENTITY, people), es.ranking(MODEL, ENTITY, people)
    x, plain = found["x"], es.shap_values(MODEL, ENTITY, es.Background(ROWS))
    assert (x.argmin, x.argmax, x.attained, x.tight, x.confidence) == (None, None, None, None, 0.95)
    assert x.estimate == pytest.approx(plain["x"]) and x.high - x.low < 4 * 2.4 * plain.stderr[0]
    assert order.dominances and not order.counterexamples and not order.swaps
    verdict = es.dominates(MODEL, ENTITY, people, "x", "z")
    assert verdict.answer and not verdict.witnesses
    for result in (found, x, order, verdict, es.top_features(MODEL, ROWS[:2], people, 1)):
        assert result.unsettled is None and result.to_dict()["confidence"] == 0.95
        assert "with 95% confidence" in result.text()
        assert "proved" not in result.text() and "tight" not in result.text()


def test_a_question_is_answered_only_if_the_sample_shows_it():
    many, few = es.Population(ROWS), es.Population([ENTITY, ENTITY | {"y": 1, "z": 0}])
    for people, shown in ((many, False), (few, None)):
        assert es.is_ambiguous(MODEL, ENTITY, people, "x").answer is shown
        assert es.is_irrelevant(MODEL, ENTITY, people, "x").answer is shown
        assert es.dominates(MODEL, ENTITY, people, "z", "x").answer is shown
    estimate = es.shap_intervals(MODEL, ENTITY, many)["x"].estimate
    answers = [es.reaches(MODEL, ENTITY, many, "x", estimate + step).answer for step in (-0.5, 0, 0.5)]
    assert answers == [True, None, False]
    assert "more rows" in str(es.dominates(MODEL, ENTITY, few, "z", "x").unsettled)
    ignoring = es.from_formula("x", features=["x", "y", "z"])
    assert es.is_irrelevant(ignoring, ENTITY, few, "y") and not es.is_ambiguous(ignoring, ENTITY, few, "y")


def test_the_estimated_number_of_rows_settles_the_leaders():
    rows = ROWS[:8]
    result = es.top_features(MODEL, pd.DataFrame([ENTITY], index=["Ann"]), es.Population(rows), 1)
    assert result.robust == [None] and list(result.to_frame().index) == ["Ann"]
    for copies, robust in ((result.rows_needed[0] // 8 + 1, True), (result.rows_needed[0] // 16, None)):
        assert es.top_features(MODEL, ENTITY, es.Population(pd.concat([rows] * copies)), 1).robust == [robust]


def test_rough_variances_are_bounds_and_change_no_answer(monkeypatch):
    from sklearn.ensemble import GradientBoostingRegressor

    rng = np.random.default_rng(1)
    rows = rng.integers(0, 4, (1500, 11)).astype(float)
    target = rows @ rng.normal(size=11) + rows[:, 0] * rows[:, 1]
    model = es.load(
        GradientBoostingRegressor(n_estimators=25, max_features=3, random_state=0).fit(rows, target)
    )
    cells = model.encode(np.vstack([rows, rows[:300]]))
    scores = RowScores(model, cells)
    matrix, (means, deviations) = scores.floats(cells[0])[scores.which], scores.moments(cells[0])
    assert means == pytest.approx(matrix.mean(axis=0), abs=1e-12) and (deviations >= matrix.std(axis=0)).all()
    assert (scores.columns(cells[0], np.array([7, 2]))[scores.which] == matrix[:, [7, 2]]).all()

    def answers():
        people = es.Population(rows)
        tops = [
            es.top_features(model, rows[:8], people, 4, by=by) for by in ("value", "negative", "magnitude")
        ]
        assert all(each.unsettled is None and any(each.rows_needed) for each in tops)
        return [(each.features, each.robust, each.certain, each.rows_needed) for each in tops]

    quick = answers()
    monkeypatch.setattr(RowScores, "is_separable", False)
    assert quick == answers() and {True, None} == {robust for top in quick for robust in top[1]}


def test_standard_errors_are_those_of_the_rows_own_scores():
    each = pd.DataFrame(against(MODEL, ENTITY, ROWS.to_dict("records")), dtype=float)
    assert es.shap_values(MODEL, ENTITY, es.Background(ROWS)).stderr == pytest.approx(each.sem().to_numpy())
    assert es.shap_values(MODEL, ENTITY, es.Product.from_data(ROWS)).stderr is None


@pytest.mark.parametrize(("link", "response"), [("logit", expit), ("log", np.exp), ("identity", float)])
def test_rescaled_scores_add_up_to_the_response(link, response):
    model, rows = dataclasses.replace(MODEL, link=Link(link, 2.0)), ROWS[:40]
    own, others = 2 * MODEL.predict(ENTITY), 2 * MODEL.predict(rows)
    slopes = [2 * (response(own) - response(b + 1e-7)) / (own - b - 1e-7) for b in others]
    each = pd.DataFrame(against(MODEL, ENTITY, rows.to_dict("records")), dtype=float).mul(slopes, axis=0)
    scores = es.shap_values(model, ENTITY, es.Background(rows), scale="response")
    assert scores.values == pytest.approx(each.mean().to_numpy(), rel=1e-5)
    assert scores.base_value + scores.values.sum() == pytest.approx(response(own))
    moved = es.shap_intervals(model, ENTITY, es.Reweighting(rows, share=1), scale="response")["x"]
    assert (moved.low, moved.high) == pytest.approx((each["x"].min(), each["x"].max()), rel=1e-5)
    assert type(moved.low) is float and not moved.tight and moved.unsettled is None
    sampled = es.shap_intervals(model, ENTITY, es.Population(rows[:1]), scale="response")["x"]
    assert sampled.low <= scores["x"] and moved.high <= sampled.high


def test_importance_over_a_mixture_is_its_true_range():
    before, after, rows = ROWS[ROWS.x == 0][:30], ROWS[ROWS.y == 1][:20], ROWS[:12]
    ends = [es.shap_values(MODEL, rows, es.Background(table)).values for table in (before, after)]
    means = np.array([abs(z * ends[0] + (1 - z) * ends[1]).mean(axis=0) for z in np.linspace(0, 1, 5001)])
    found = es.importance(MODEL, rows, es.Mixture({"before": before, "after": after}))
    assert found.low == pytest.approx(means.min(axis=0), abs=1e-3)
    assert found.high == pytest.approx(means.max(axis=0)) and found.values == pytest.approx(means[3000])
    for row in means[::500]:
        for name, value in zip(found.features, row, strict=True):
            assert found.ranks[name][0] <= 1 + (row > value).sum() <= found.ranks[name][1]


@pytest.mark.parametrize("region", [es.Population(ROWS), es.Reweighting(ROWS, F(11, 10))])
def test_importance_lies_within_its_bounds(region):
    plain, found = (es.importance(MODEL, ROWS[:9], given) for given in (es.Background(ROWS), region))
    assert plain.low is None and found.values == pytest.approx(plain.values)
    assert (found.low < plain.values).all() and (plain.values < found.high).all()


@pytest.mark.parametrize("scale", ["model", "response"])
def test_importance_scores_the_rows_that_time_did_not_reach(monkeypatch, scale):
    model, region = dataclasses.replace(MODEL, link=Link("log", 2.0)), es.Reweighting(ROWS, 2)
    monkeypatch.setattr("exactshap.api.batch.GRACE_SECONDS", 0.0)
    full, late = (es.importance(model, ROWS[:9], region, scale=scale, time_limit=t) for t in (None, 0))
    assert late.values == pytest.approx(full.values) and late.rows == 9 and late.unsettled
    assert late.stderr is None and late.about == full.about
    assert (late.low <= full.low).all() and (full.high <= late.high).all()


@pytest.mark.parametrize("region", [es.Population(ROWS), es.Box.from_data(ROWS)])
def test_importance_is_estimated_from_the_rows_that_time_allows(monkeypatch, region):
    """The rows are sorted, so the first ones would be a bad sample."""
    rows = ROWS.sort_values(list(MODEL.features))
    full = es.importance(MODEL, rows, es.Background(ROWS) if isinstance(region, es.Population) else region)

    def slow_search(*arguments, **options):
        clock.skip(-10)
        return magnitudes(*arguments, **options)

    def slow_scores(model, table, **options):
        clock.skip(-table.length)
        return es.shap_values(model, table, **options)

    monkeypatch.setattr("exactshap.api.summaries.magnitudes", slow_search)
    monkeypatch.setattr("exactshap.api.summaries.shap_values", slow_scores)
    started = clock()
    late = es.importance(MODEL, rows, region, time_limit=500)
    assert clock() - started < 520
    assert late.rows == len(rows) and "standard error" in late.to_frame() and "estimated" in late.title()
    assert (late.stderr > 0).all() and (abs(late.values - full.values) < 4 * late.stderr).all()
    assert (late.low <= full.values).all() and (full.values <= late.high).all()


def test_a_box_estimates_at_its_middle():
    box, middle = es.Box({"x": (0, 0.5), "y": (0.5, 1), "z": 0.5}), {"x": 0.25, "y": 0.75, "z": 0.5}
    assert (
        es.shap_intervals(MODEL, ENTITY, box)["x"].estimate
        == es.shap_values(MODEL, ENTITY, middle, exact=True)["x"]
    )
