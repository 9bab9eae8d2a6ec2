"""Intervals and rankings over a band from 1,000 rows, on fitted models."""

import math
import statistics
import time
from functools import cache

import numpy as np
import pandas as pd

import exactshap as es
from benchmarks.harness import data, duration, ratio, table, timed
from benchmarks.release import under_both

ADULT = (
    "age workclass weight education years marital occupation relationship race sex gain loss hours country"
)


@cache
def housing():
    """The model, its rows and their targets."""
    from xgboost import XGBRegressor

    rows = pd.read_csv(data("tables/california_housing.csv"))
    target = rows.pop("MedHouseVal")
    return es.load(XGBRegressor(n_estimators=100, max_depth=6, n_jobs=1).fit(rows, target)), rows, target


@cache
def adult():
    from lightgbm import LGBMClassifier

    names = [*ADULT.split(), "income"]
    rows = pd.read_csv(data("tables/adult-train.csv"), names=names, na_values="?", skipinitialspace=True)
    target = rows.pop("income").str.contains(">")
    rows = rows.astype(dict.fromkeys(rows.select_dtypes(exclude="number"), "category"))
    return es.load(LGBMClassifier(n_jobs=1, verbose=-1).fit(rows, target)), rows, target


def posed(model, rows, count):
    """The band and some random entities, with the kernels compiled."""
    band = es.Band.from_data(rows.sample(1000, random_state=0))
    small, own, _ = housing()
    es.shap_intervals(small, own.iloc[0], es.Band.from_data(own), features=["MedInc"])
    es.shap_intervals(model, rows.iloc[0], band, time_limit=0)
    return band, [entity for _, entity in rows.sample(count, random_state=1).iterrows()]


def measured(model, entity, band, **options):
    seconds, found = timed(lambda: es.shap_intervals(model, entity, band, **options), repeats=1)
    widths = [(i.high - i.low, i.attained[1] - i.attained[0]) for i in found.values()]
    ratios = [
        float(proved / attained) if attained else np.inf if proved else 1 for proved, attained in widths
    ]
    tight = sum(interval.tight for interval in found.values())
    return (
        f"{tight} of {len(found)}",
        f"{statistics.median(ratios):.3f}×",
        f"{max(ratios):.3f}×",
        duration(seconds),
    )


COLUMNS = ["Tight", "Median proved ÷ attained", "Worst", "Time"]


def intervals():
    if not data(""):
        return None
    lines = []
    for name, load, count in (("California Housing", housing, 4), ("Adult", adult, 1)):
        model, rows, _ = load()
        band, entities = posed(model, rows, count)
        lines += [[name, entity.name, *measured(model, entity, band, time_limit=20)] for entity in entities]
    return table(["Data", "Row", *COLUMNS], lines)


def rankings():
    if not data(""):
        return None
    lines = []
    for name, load in (("California Housing", housing), ("Adult", adult)):
        model, rows, _ = load()
        band, (entity,) = posed(model, rows, 1)
        for by in ("value", "magnitude"):
            seconds, order = timed(lambda: es.ranking(model, entity, band, by=by), repeats=1)  # noqa: B023
            counts = len(order.dominances), len(order.counterexamples), len(order.undecided)
            lines.append([name, by, *counts, duration(seconds)])
    return table(["Data", "By", "Proved", "Refuted", "Undecided", "Time"], lines)


def larger_models():
    from sklearn.ensemble import RandomForestRegressor
    from xgboost import XGBRegressor

    if not data(""):
        return None
    _, rows, target = housing()
    rng = np.random.default_rng(0)
    wide = pd.DataFrame(rng.normal(size=(3000, 200))).add_prefix("w")
    signal = wide @ (1 / np.arange(1, 201)) + wide["w0"] * wide["w1"] + 0.3 * rng.normal(size=len(wide))
    boosting, forest = {"learning_rate": 0.1, "n_jobs": 1}, {"max_features": 3, "random_state": 0}
    cases = {
        "XGBoost, depth 6, 200 features": (XGBRegressor(colsample_bytree=0.3, **boosting), wide, signal),
        "XGBoost, depth 10": (XGBRegressor(max_depth=10, **boosting), rows, target),
        "Forest of 30, depth 8": (RandomForestRegressor(30, max_depth=8, **forest), rows, target),
        "Forest of 5, fully grown": (RandomForestRegressor(5, **forest), rows, target),
    }
    lines = []
    for name, (estimator, inputs, outputs) in cases.items():
        model = es.load(estimator.fit(inputs, outputs))
        band, (entity,) = posed(model, inputs, 1)
        found = measured(model, entity, band, features=model.features[:2], time_limit=10)
        lines.append([name, f"{len(model):,}", *found])
    return table(["Model", "Nodes", *COLUMNS], lines)


def _record(model, entity, band, **options):
    """Processor seconds, and each feature's proved width and the attained width that the call reached."""
    start = time.process_time()
    found = es.shap_intervals(model, entity, band, **options)
    seconds = time.process_time() - start
    reached = [
        own["attained"] and each.attained
        for each, own in zip(found.values(), found.to_dict()["intervals"].values(), strict=True)
    ]
    proved = [float(each.high - each.low) for each in found.values()]
    return seconds, proved, [float(ends[1] - ends[0]) if ends else 0.0 for ends in reached]


def _housing_job():
    from lightgbm import LGBMRegressor
    from sklearn.ensemble import RandomForestRegressor

    model, rows, target = housing()
    band, entities = posed(model, rows, 4)
    records = {f"XGBoost, row {entity.name}": _record(model, entity, band) for entity in entities}
    others = {
        "LightGBM": LGBMRegressor(n_jobs=1, verbose=-1),
        "Forest of 30, depth 8": RandomForestRegressor(30, max_depth=8, max_features=3, random_state=0),
    }
    for name, estimator in others.items():
        model = es.load(estimator.fit(rows, target))
        records[f"{name}, row {entities[0].name}"] = _record(model, entities[0], band)
    return records


def _forest_job():
    from sklearn.ensemble import RandomForestRegressor

    (_, rows, target), records = housing(), {}
    for trees, tried, limit in (5, 3, 5), (30, 3, 10), (100, 8, 25):
        model = es.load(RandomForestRegressor(trees, max_features=tried, random_state=0).fit(rows, target))
        band, (entity,) = posed(model, rows, 1)
        records[f"{trees} trees, {limit} s"] = _record(model, entity, band, time_limit=limit)
    return records


def _cases(job):
    """Each of a job's cases, with its record under the release and today."""
    old, new = under_both(job)
    return [(name, old[name], new[name]) for name in new]


def _ratios(proved, attained):
    return [p / a if a else math.inf for p, a in zip(proved, attained, strict=True)]


def against_release():
    if not data(""):
        return None

    def tightness(_, proved, attained):
        ratios = _ratios(proved, attained)
        return f"{ratios.count(1)} of {len(ratios)}, worst {max(ratios):.3f}×"

    lines = [
        [name, duration(old[0]), duration(new[0]), ratio(old[0], new[0]), tightness(*old), tightness(*new)]
        for name, old, new in _cases(_housing_job)
    ]
    return table(
        ["Model and entity", "Release 0.1.0", "Today", "Faster", "Tight, release", "Tight, today"], lines
    )


def grown_forests():
    if not data(""):
        return None
    lines = []
    for name, old, new in _cases(_forest_job):
        narrower = f"{statistics.median(_ratios(old[1], new[1])):.1f}×"
        for version, (seconds, proved, attained) in ("Release 0.1.0", old), ("Today", new):
            ranges, median = (
                f"{np.count_nonzero(attained)} of {len(proved)}",
                statistics.median(_ratios(proved, attained)),
            )
            width = f"{statistics.median(proved):.2f}"
            lines.append(
                [
                    name,
                    version,
                    width,
                    narrower * (version == "Today"),
                    ranges,
                    f"{median:.1f}×",
                    duration(seconds),
                ]
            )
    columns = [
        "Median proved width",
        "Narrower",
        "With an attained range",
        "Median proved ÷ attained",
        "Time",
    ]
    return table(["Forest and limit", "Version", *columns], lines)


FIGURES = [intervals, against_release, grown_forests, rankings, larger_models]
