"""The wait after installing, and exact scores of tiny functions, against release 0.1.0."""

import itertools
import json
import math
import tempfile
import time
from fractions import Fraction

from benchmarks.harness import duration, ratio, run_python, table
from benchmarks.release import ROOT, environment, released

FORMULA = "~(x & y | x & z | y & z)"
COMMAND = ["intervals", FORMULA, "--entity", "000", "--box", "x=0.4:0.6,y=0.4:0.6,z=0.1:0.2"]
README = f"""
import exactshap as es
model, entity = es.from_formula("{FORMULA}"), dict(x=0, y=0, z=0)
es.shap_polynomial(model, entity, "z")
region = es.Box(dict(x=(0.4, 0.6), y=(0.4, 0.6), z=(0.1, 0.2)))
es.shap_intervals(model, entity, region)
es.dominates(model, entity, region, "x", "z")
"""
FITTED = """
import time, numpy as np
from {library} import {kind}
rows = np.random.default_rng(0).normal(size=(1000, 10))
model = {kind}({settings}).fit(rows, rows[:, 0] * rows[:, 1] + rows[:, 2])
start = time.process_time()
import exactshap as es
es.shap_values(model, {asked})
print(time.process_time() - start)
"""
MODELS = {
    "scikit-learn": ("sklearn.ensemble", "GradientBoostingRegressor", "max_depth=5, random_state=0"),
    "XGBoost": ("xgboost", "XGBRegressor", "n_jobs=1"),
    "LightGBM": ("lightgbm", "LGBMRegressor", "n_jobs=1, verbose=-1"),
}
MANY, ONE = "rows, es.Background(rows[:100])", "rows[0], es.Product.from_data(rows)"


def _fitted(model, asked):
    library, kind, settings = MODELS[model]
    return ["-c", FITTED.format(library=library, kind=kind, settings=settings, asked=asked)]


PROCESSES = {"The README's example": ["-c", README], "The command": ["-m", "exactshap", *COMMAND]}
JOBS = PROCESSES | {
    "scikit-learn, 1,000 rows against a background": _fitted("scikit-learn", MANY),
    "LightGBM, 1,000 rows against a background": _fitted("LightGBM", MANY),
    "XGBoost, one row under a product": _fitted("XGBoost", ONE),
}

FUNCTIONS, STRIDE = 1 << 16, 61
POINTS, ENTITY = list(itertools.product((0, 1), repeat=4)), (1, 0, 1, 1)
CHANCES = [Fraction(1, 2), Fraction(1, 3), Fraction(2, 5), Fraction(3, 4)]


def _first_and_next(tree, arguments):
    with tempfile.TemporaryDirectory() as folder:
        variables = environment(tree) | {"NUMBA_CACHE_DIR": folder, "EXACTSHAP_INTERPRET": "1"}
        runs = [run_python(*arguments, env=variables) for _ in range(2)]
    return [seconds if arguments in PROCESSES.values() else float(output) for seconds, _, output in runs]


def first_runs():
    lines = []
    for name, arguments in JOBS.items():
        old, new = (_first_and_next(tree, arguments) for tree in (released(), ROOT))
        for run, before, now in zip(("first", "next"), old, new, strict=True):
            lines.append([name, run, duration(before), duration(now), f"{now / before:.2f}"])
    return table(["Job", "Run", "Release 0.1.0", "Today", "Today ÷ release"], lines)


def _by_definition(accepted):
    def worth(present):
        agreeing = (x for x in accepted if all(x[j] == ENTITY[j] for j in range(4) if present[j]))
        return sum(
            math.prod(p if x[j] else 1 - p for j, p in enumerate(CHANCES) if not present[j]) for x in agreeing
        )

    worths = {present: worth(present) for present in POINTS}
    return [
        sum(
            Fraction(worths[(*s[:j], 1, *s[j + 1 :])] - worths[s], 4 * math.comb(3, sum(s)))
            for s in POINTS
            if not s[j]
        )
        for j in range(4)
    ]


def _score_functions(method, stride):
    """Prints the seconds that all functions would take, and the scores of some."""
    import exactshap as es

    names = list("abcd")
    product = es.Product(dict(zip(names, CHANCES, strict=True)))

    def by_library(accepted):
        return es.shap_values(es.from_truth_table(names, accepted), ENTITY, product, exact=True).values

    score = by_library if method == "library" else _by_definition
    tables = [[x for k, x in enumerate(POINTS) if bits >> k & 1] for bits in range(0, FUNCTIONS, stride)]
    score(tables[-1])
    start = time.process_time()
    scores = list(map(score, tables))
    seconds = (time.process_time() - start) * stride
    print(json.dumps([seconds, [list(map(str, each)) for each in scores[:: STRIDE // stride]]]))


def tiny_functions():
    def run(tree, *arguments):
        code = f"from benchmarks.start import _score_functions; _score_functions{arguments}"
        return json.loads(run_python("-c", code, env=environment(tree))[2])

    runs = {
        "Today": run(ROOT, "library", 1),
        "Release 0.1.0": run(released(), "library", STRIDE),
        "The definition": run(ROOT, "definition", STRIDE),
    }
    today, scores = runs["Today"]
    assert all(found == scores for _, found in runs.values())
    lines = [[name, duration(t / FUNCTIONS), duration(t), ratio(t, today)] for name, (t, _) in runs.items()]
    return table(["", "One function", "All 65,536", "Time ÷ today's"], lines)


FIGURES = [first_runs, tiny_functions]
