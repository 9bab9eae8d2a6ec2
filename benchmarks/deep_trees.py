"""Intervals of deep tree ensembles within a time limit, under the release and today."""

import math
import statistics
from functools import cache

import numpy as np

import exactshap as es
from benchmarks.binary_models import dataset, fitted, label
from benchmarks.harness import duration, table, timed
from benchmarks.release import under_both

MODELS = {
    "boosted": "100 boosted trees of depth 10",
    "forest": "default random forest",
    "drift": "XGBoost of depth 10, numeric",
}


@cache
def _drifting(count):
    """XGBoost on numeric features, an entity, and a drift of every mean by a tenth of a deviation."""
    from xgboost import XGBRegressor

    rng = np.random.default_rng(count)
    rows = rng.normal(size=(5000, count)).round(1)
    target = np.sin(rows * rows[:, ::-1]) @ rng.normal(size=count) + rows @ rng.normal(size=count)
    model = es.load(XGBRegressor(max_depth=10, n_jobs=1).fit(rows, target))
    return model, rows[0], es.Drift(es.Product.from_data(rows), es.Product.from_data(rows + 0.1))


def _case(name, kind, radius):
    if kind == "drift":
        return _drifting(name)
    model, entity, product = fitted(name, kind, 10 if kind == "boosted" else None)
    return model, entity, es.Box.around(product, radius)


def _excess(interval):
    """Proved ÷ attained width, which is infinite where the search left no attained range."""
    attained = interval.to_dict()["attained"] and interval.attained
    if interval.tight or not attained or attained[0] == attained[1]:
        return 1.0 if interval.tight else math.inf
    return float((interval.high - interval.low) / (attained[1] - attained[0]))


def measure(cases):
    """For each case: the seconds taken, and each feature's proved ÷ attained width."""
    found = []
    for name, kind, radius, limit in cases:
        given = _case(name, kind, radius)
        es.shap_intervals(*given, features=given[0].features[:1], time_limit=2)  # loads the kernels
        seconds, result = timed(lambda: es.shap_intervals(*given, time_limit=limit), repeats=1)  # noqa: B023
        found.append((seconds, [_excess(interval) for interval in result.values()]))
    return found


def _figure(cases):
    cases, rows = [case for case in cases if dataset(case[0])], []
    for (name, kind, radius, limit), *both in zip(cases, *under_both(measure, cases), strict=True):
        region = f"±{radius}" if radius else "drift"
        for version, (seconds, ratios) in zip(("0.1.0", "today"), both, strict=True):
            widths = (f"{x:.2f}".replace("inf", "∞") for x in (statistics.median(ratios), max(ratios)))
            counts = ratios.count(1.0), ratios.count(math.inf)
            setting = label(name), MODELS[kind], region, duration(limit)
            rows.append([*setting, version, duration(seconds), *counts, *widths])
    header = ["Data, features", "Model", "Region", "Limit", "Version", "Time", "Tight", "No attained range"]
    return table([*header, "Median", "Worst"], rows)


def synthetic():
    return _figure([(50, "boosted", 0.05, 15), (50, "forest", 0.05, 15), (20, "drift", None, 15)])


def others():
    return _figure(
        [("kr-vs-kp", "forest", 0.05, 15), ("anneal", "forest", 0.05, 15), (50, "boosted", 0.1, 15)]
    )


def short_limits():
    return _figure([(50, "boosted", 0.05, 1), (50, "forest", 0.05, 1), (50, "forest", 0.05, 5)])


FIGURES = [synthetic, others, short_limits]
