"""What a band gives without a search, against brute force."""

import random
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import exactshap as es
from exactshap import strategies
from exactshap._support.deadline import Deadline
from exactshap.regions.band import bounds, layout
from exactshap.regions.band.family import BandFamily
from tests import bands
from tests.truth import product_scores, tabulated

KINDS = ("binary", "numeric", "categorical")


def check_bounds(model, entity, band, scores):
    found = BandFamily(model, entity, band.bins(model)).rough_bounds()
    for (low, high), column in zip(found, scores.T, strict=True):
        assert low <= min(column) and max(column) <= high


@pytest.mark.parametrize("seed", range(12, 24))
def test_bounds_hold_at_every_vertex(seed):
    check_bounds(*bands.small_case(seed))


@pytest.mark.parametrize(("limit", "value"), [("MAX_STEPS", 0), ("MAX_STEPS", 80)])
def test_bounds_hold_past_the_limit_of_work(monkeypatch, limit, value):
    monkeypatch.setattr(bounds, limit, value)
    check_bounds(*bands.small_case(0))


@given(st.data(), st.sampled_from([strategies.circuits, strategies.trees]), st.sampled_from([3, 40, 2000]))
def test_scores_and_bounds_of_circuits_with_sums_products_and_shared_nodes(data, models, size):
    model = data.draw(models(max_features=3, kinds=KINDS))
    entity, *seen = (data.draw(strategies.entities(model)) for _ in range(5))
    rng = random.Random(size)
    band = es.Band.from_data({name: [rng.choice(seen)[name] for _ in range(size)] for name in entity})
    family = BandFamily(model, entity, band.bins(model))
    region, found, function = family.layout.region, family.rough_bounds(), tabulated(model)
    by_gates = layout.BandLayout(model, family.bins)
    by_gates._is_treelike = False
    ones = 1.0 + 0 * region.low
    vertices = [region.best(ones * [rng.gauss(0, 1) for _ in ones]) for _ in range(4)]
    between = tuple((a + 2 * b) * Fraction(1, 3) for a, b in zip(*vertices[:2], strict=True))
    for point in (family.origin, between, *vertices, *family.trial_points([], Deadline())):
        laws = {
            name: {
                value: Fraction(count, own.total)
                for value, count in zip(own.values.tolist(), own.counts.tolist(), strict=True)
            }
            for name, own in family.witness(point).marginals.items()
        }
        truth = product_scores(function, entity, laws)
        exact = family.scores(point)
        assert exact == [truth[name] for name in model.features]
        assert exact == by_gates.scores(family.cells, None, point)
        assert all(
            low <= truth[name] <= high for name, (low, high) in zip(model.features, found, strict=True)
        )


def test_a_feature_with_one_small_split_gets_a_small_bound_at_once():
    small = {"feature": "y", "threshold": 1, "low": 100, "high": 101}
    model = es.from_tree(
        {
            "feature": "x",
            "threshold": 1,
            "low": {"feature": "x", "threshold": 0, "low": 0, "high": 5},
            "high": small,
        }
    )
    band, entity = es.Band.from_data({"x": [0, 1, 2, 2] * 100, "y": [1, 2] * 200}), {"x": 2, "y": 2}
    quick, exact = (es.shap_intervals(model, entity, band, time_limit=limit)["y"] for limit in (0, None))
    assert (
        exact.tight
        and exact.low - 1e-9 < quick.low <= exact.low < exact.high <= quick.high < exact.high + 1e-9
    )


@pytest.mark.parametrize("time_limit", [None, 60])
def test_every_feature_has_an_attained_range_when_no_search_is_possible(monkeypatch, time_limit):
    monkeypatch.setattr(layout, "MAX_ENTRIES", 2)
    model, entity, band, _ = bands.small_case(0)
    for name, interval in es.shap_intervals(model, entity, band, time_limit=time_limit).items():
        least, most = (
            bands.check_witness(model, entity, band, w)[name] for w in (interval.argmin, interval.argmax)
        )
        assert interval.low <= least < most <= interval.high and interval.attained == (least, most)


def test_a_large_model_gets_a_good_point_for_each_end_before_any_search(monkeypatch):
    monkeypatch.setattr(BandFamily, "exact_seconds", 10.0)
    model, entity, band, scores = bands.small_case(0)
    family = BandFamily(model, entity, band.bins(model))
    *_, most, least = (family.scores(point)[1] for point in family.trial_points([1], Deadline(100)))
    assert (least, most) == (min(scores[:, 1]), max(scores[:, 1]))


def test_bounds_hold_for_over_64_features_with_missing_values_and_categories():
    from lightgbm import LGBMRegressor

    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.integers(5, size=(400, 70)) * 1.0).add_prefix("x")
    rows = rows.mask(rng.random(rows.shape) < 0.1).astype({"x1": "category", "x65": "category"})
    settings = {"num_leaves": 6, "min_data_per_group": 1, "colsample_bytree": 0.2, "n_jobs": 1, "verbose": -1}
    model = es.load(LGBMRegressor(n_estimators=30, **settings).fit(rows, rng.normal(size=400)))
    band, entity = es.Band.from_data(rows), rows.iloc[0]
    found = BandFamily(model, entity, band.bins(model)).rough_bounds()
    for name, interval in es.shap_intervals(
        model, entity, band, features=model.features[:6] + model.features[64:]
    ).items():
        low, high = found[model.features.index(name)]
        assert low <= interval.attained[0] <= interval.attained[1] <= high
