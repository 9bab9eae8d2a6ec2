"""What rankings and decisions cost, beside the intervals of the same model."""

from functools import partial

import exactshap as es
from benchmarks.binary_models import dataset, fitted, label
from benchmarks.harness import duration, table, timed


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


FIGURES = [rankings, decisions]
