"""SHAP values: against woodelf-explainer, shap, XGBoost and the published dynamic programme."""

import copy
import itertools
import time
from functools import cache

import numpy as np
import pandas as pd

import exactshap as es
from benchmarks import arenas
from benchmarks.harness import apart, data, duration, ratio, table, timed

PEER_SECONDS = 20
NAMES = [f"c{k}" for k in range(30)]


@cache
def sample(count=20_000):
    """Correlated normal features, and a target with interactions and noise."""
    rng = np.random.default_rng(0)
    slopes = rng.normal(size=30) / 2
    rows = rng.normal(size=(count, 30))
    rows[:, 15:] += 0.6 * rows[:, :15]
    rows = rows.astype(np.float32).astype(np.float64)
    target = np.sin(rows[:, :10] * rows[:, 10:20]).sum(axis=1) + rows @ slopes + rng.normal(size=count)
    return pd.DataFrame(rows, columns=NAMES), target


@cache
def model(depth):
    """100 boosted trees, or for no depth a fully grown forest of 100 trees."""
    from sklearn.ensemble import RandomForestRegressor
    from xgboost import XGBRegressor

    rows, target = sample()
    if depth is None:
        return RandomForestRegressor(max_features=0.3, random_state=0).fit(rows[:2000], target[:2000])
    return XGBRegressor(n_estimators=100, max_depth=depth, learning_rate=0.1, n_jobs=1).fit(rows, target)


def first_trees(fitted, count):
    """A model of the first trees, and how many times as many nodes the whole has."""
    if hasattr(fitted, "get_booster"):
        part = fitted.get_booster()[:count]
    else:
        part = copy.copy(fitted)
        part.estimators_, part.n_estimators = fitted.estimators_[:count], count
    return part, len(es.load(fitted)) / len(es.load(part))


def head(values):
    return np.asarray(values)[:10]


def ours(fitted, rows, background):
    return es.shap_values(fitted, rows, es.Background(background)).values


def by_woodelf(fitted, rows, background):
    from woodelf import WoodelfExplainer

    return WoodelfExplainer(fitted, background).shap_values(rows, verbose=False)


def shap_explainer(fitted, background):
    import shap

    return shap.TreeExplainer(fitted, shap.maskers.Independent(background, max_samples=len(background)))


def warm_up():
    """Loads every tool's code, which no timing includes."""
    rows = sample()[0]
    for count, others in ((1, 1), (200, 200)):
        ours(model(6), rows[:count], rows[:others])
    es.shap_values(model(6), rows[:1], es.Product.from_data(rows[:10]))
    by_woodelf(first_trees(model(6), 1)[0], rows[:10], rows[:10])


def compared(label, fitted, rows, woodelf_trees):
    background = sample()[0][-1000:]
    seconds, memory, values = apart(lambda: ours(fitted, rows, background), keep=head)
    product = apart(lambda: es.shap_values(fitted, rows, es.Product.from_data(background)).values)[0]

    explainer = shap_explainer(fitted, background)
    by_shap, theirs = timed(lambda: explainer.shap_values(rows[:10], check_additivity=False), repeats=1)
    by_shap *= len(rows) / 10
    np.testing.assert_allclose(values, theirs, atol=1e-3)

    part, scale = first_trees(fitted, woodelf_trees) if woodelf_trees else (fitted, 1)
    limit = PEER_SECONDS if woodelf_trees else 600
    if found := apart(lambda: by_woodelf(part, rows, background), limit, head):
        np.testing.assert_allclose(ours(part, rows[:10], background), found[2], atol=1e-3)
    mark = "over " if not found else "about " if woodelf_trees else ""
    woodelf = scale * (found[0] if found else limit)
    return [
        label,
        f"{len(rows):,}",
        duration(seconds),
        f"{mark}{duration(woodelf)} ({ratio(woodelf, seconds)})",
        f"about {duration(by_shap)} ({ratio(by_shap, seconds)})",
        duration(product),
        f"{memory:.0f} MB for {rows.size * 8 / 1e6:.0f} MB",
    ]


def many_rows():
    warm_up()
    rows = sample()[0]
    cases = [
        ("XGBoost, depth 6", model(6), rows, None),
        ("XGBoost, depth 6", model(6), sample(200_000)[0], None),
        ("XGBoost, depth 12", model(12), rows, 2),
        ("Fully grown forest", model(None), rows, 2),
    ]
    header = ["Model", "Rows", "exactshap", "woodelf-explainer", "shap", "exactshap, `Product`"]
    return table([*header, "Memory, for an output of"], [compared(*case) for case in cases])


def small_jobs():
    warm_up()
    rows = sample()[0]

    def line(label, depth, count, others):
        circuit, some, background = es.load(model(depth)), rows[:count].to_numpy(), rows[-others:]
        explainer, distribution = shap_explainer(model(depth), background), es.Background(background)
        seconds, result = timed(lambda: es.shap_values(circuit, some, distribution), 4, 3.0)
        by_shap, theirs = timed(lambda: explainer.shap_values(some, check_additivity=False), 4, 1.0)
        np.testing.assert_allclose(result.values, theirs, atol=1e-3)
        return [
            label,
            f"{count:,}",
            f"{others:,}",
            duration(seconds),
            duration(by_shap),
            ratio(by_shap, seconds),
        ]

    models = [("XGBoost, depth 6", 6), ("Fully grown forest", None)]
    sizes = [(1, 1), (1, 100), (1, 1000), (2000, 1), (200, 10), (50, 100)]
    header = ["Model", "Rows", "Background", "exactshap", "shap", "Ratio"]
    return table(header, [line(*kind, *size) for kind in models for size in sizes])


def one_row():
    from xgboost import DMatrix

    booster, rows = model(6).get_booster(), sample()[0]
    circuit, product, entities = es.load(booster), es.Product.from_data(rows), rows[:200].to_numpy()
    matrices = [DMatrix(rows[k : k + 1], nthread=1) for k in range(len(entities))]
    seconds, _ = timed(lambda: [es.shap_values(circuit, entity, product) for entity in entities], 5, 10)
    theirs, _ = timed(lambda: [booster.predict(matrix, pred_contribs=True) for matrix in matrices], 5)
    times = [duration(total / len(entities)) for total in (seconds, theirs)]
    return table(["exactshap", "`pred_contribs`", "Ratio"], [[*times, ratio(theirs, seconds)]])


def banded_formula(variables=100, width=12, clauses=150):
    """Random clauses of three literals that lie near each other, so that the formula compiles."""
    rng = np.random.default_rng(0)
    starts = np.linspace(0, variables - width, clauses).astype(int)
    chosen = (start + rng.choice(width, 3, replace=False) for start in starts)
    text = " & ".join(f"({' | '.join('~' * rng.integers(2) + f'x{k}' for k in each)})" for each in chosen)
    return es.from_formula(text, [f"x{k}" for k in range(variables)])


def dynamic_programme():
    def line(label, circuit):
        rng = np.random.default_rng(1)
        entity, p = rng.integers(0, 2, len(circuit.features)), rng.integers(1, 10, len(circuit.features)) / 10
        product = es.Product(dict(zip(circuit.features, p, strict=True)))
        arguments = arenas.prepare(circuit, entity, p)
        seconds, result = timed(lambda: es.shap_values(circuit, entity, product), 20, 30)
        cells = [label, len(p), f"{len(circuit.lowered.gates.left):,}", duration(seconds)]
        for baseline, repeats in ((arenas.scores, 1), (arenas.compiled_scores, 2)):
            theirs, values = timed(lambda run=baseline: run(*arguments), repeats, 60)
            np.testing.assert_allclose(result.values, values, atol=1e-9 * abs(values).max())
            cells.append(f"{duration(theirs)} ({ratio(theirs, seconds)})")
        return cells

    circuits = [("Random 3-CNF", banded_formula())]
    if path := data("circuits/berkeleydb_dsharp.nnf"):
        circuits.append((path.name, es.load(path)))
    header = ["Circuit", "Variables", "Edges", "exactshap", "Programme, numpy", "Programme, numba"]
    return table(header, list(itertools.starmap(line, circuits)))


def circuit_files():
    def line(name):
        circuit = es.load(data(f"circuits/{name}"))
        entity, halves = [0] * len(circuit.features), es.Product(dict.fromkeys(circuit.features, "1/2"))
        start = time.perf_counter()
        es.shap_values(circuit, entity, halves)
        first = time.perf_counter() - start
        again = timed(lambda: es.shap_values(circuit, entity, halves))[0]
        exactly = timed(lambda: es.shap_values(circuit, entity, halves, exact=True), budget=6)[0]
        return [name, f"{len(entity):,}", duration(first), duration(again), duration(exactly)]

    if not data("circuits"):
        return None
    es.shap_values(es.from_formula("x"), [0], es.Product({"x": 0.5}))
    files = ["busybox_c2d.nnf", "axTLS_d4.nnf", "auto1_c2d.nnf"]
    return table(["File", "Variables", "Floats, first call", "Floats, again", "Exact"], map(line, files))


FIGURES = [many_rows, small_jobs, one_row, dynamic_programme, circuit_files]
