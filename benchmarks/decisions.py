"""What rankings and decisions cost, beside the intervals of the same model."""

import contextlib
import re
import subprocess
import tempfile
from functools import partial

import numpy as np
import pandas as pd

import exactshap as es
from benchmarks.binary_models import dataset, fitted, label
from benchmarks.harness import duration, ratio, run_python, table, timed
from benchmarks.release import ROOT, environment, released, under_both
from benchmarks.survey_inputs import sparse

LIMIT = 110


def rankings():
    rows = []
    for name in filter(dataset, [60, "kr-vs-kp"]):
        model, entity, product = fitted(name)
        posed = model, entity, es.Box.around(product, 0.05)
        intervals, _ = timed(partial(es.shap_intervals, *posed), budget=5)
        for by in ("value", "magnitude"):
            seconds, result = timed(partial(es.ranking, *posed, by=by), budget=5)
            times = duration(intervals), duration(seconds), f"{seconds / intervals:.1f}×"
            rows.append([label(name), by, *times, len(result.swaps), len(result.undecided)])
    return table(["Data, features", "By", "Intervals", "Ranking", "Ratio", "Swaps", "Undecided"], rows)


def rank_sparse():
    """The seconds that the largest sparse case takes, and the ranking's title."""
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for given in sparse(100), sparse(1000):  # the first one loads the kernels
            seconds, ranking = timed(partial(es.ranking, given.model, given.entity, given.box), budget=10)
    return seconds, ranking.title()


def _save_wide(width):
    from xgboost import XGBRegressor

    rng = np.random.default_rng(width)
    rows = pd.DataFrame(rng.normal(size=(2000, width)).round(4)).add_prefix("w")
    target = rows @ (1 / np.arange(1, width + 1)) + rows["w0"] * rows["w1"] + rng.normal(0, 0.3, len(rows))
    XGBRegressor(n_jobs=1).fit(rows, target).save_model(f"{width}.json")
    rows.to_csv(f"{width}.csv", index=False)


def _rank_wide(tree, *options):
    """The command's seconds and its output, or None if it passes the limit."""

    def run(width, limit):
        words = "rank", f"{width}.json", "--row", 0, "--data", f"{width}.csv", *options
        return run_python("-m", "exactshap", *words, timeout=limit, env=environment(tree), codes=(0, 3))[::2]

    run(20, 600)  # compiles the kernels
    with contextlib.suppress(subprocess.TimeoutExpired):
        return run(250, LIMIT)
    return None


def _line(job, old, new):
    """From each version's seconds and words. A ranking's title counts the pairs that can swap."""
    swaps = [re.search(r"[\d,]+ of [\d,]+ pairs", each[1])[0] if each else "" for each in (old, new)]
    undecided = re.search(r"([\d,]+) of [\d,]+ comparisons are undecided", new[1])
    over, seconds = ("", old[0]) if old else ("over ", LIMIT)
    times = over + duration(seconds), duration(new[0]), over + ratio(seconds, new[0])
    return [job, *times, *swaps, undecided[1] if undecided else 0]


def many_features():
    rows = [_line("`ranking`, 1,000 sparse binary features", *under_both(rank_sparse))]
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for width in 20, 250:
            _save_wide(width)
        rows.append(
            _line("`rank`, 250 numeric features", _rank_wide(released()), _rank_wide(ROOT, "--independent"))
        )
        population = duration(_rank_wide(ROOT)[0])
    header = ["Job", "Release 0.1.0", "Today", "Faster by", "Swaps then", "Swaps today", "Undecided today"]
    return f"{table(header, rows)}\n\nOver a `Population`, the second job takes {population}."


def decisions():
    model, entity, product = fitted(60)
    rows = []
    for radius in (0.05, 0.3):
        posed = model, entity, es.Box.around(product, radius)
        totals = dict.fromkeys(
            ["interval", "reaches", "ambiguous", "irrelevant", "two intervals", "dominates"], 0.0
        )
        names = model.features[::6]
        for a, b in zip(names, names[1:] + names[:1], strict=True):
            high = es.shap_intervals(*posed, features=[a])[a].high
            calls = [
                partial(es.shap_intervals, *posed, features=[a]),
                partial(es.reaches, *posed, a, high + abs(high) / 10**30),
                partial(es.is_ambiguous, *posed, a),
                partial(es.is_irrelevant, *posed, a),
                partial(es.shap_intervals, *posed, features=[a, b]),
                partial(es.dominates, *posed, a, b),
            ]
            for key, call in zip(totals, calls, strict=True):
                totals[key] += timed(call)[0] / len(names)
        rows.append([f"±{radius}", *map(duration, totals.values())])
    return table(["Radius", *totals], rows)


FIGURES = [rankings, many_features, decisions]
