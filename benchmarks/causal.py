"""Causal Shapley values: closed forms at scale, and the cost of sampling."""

import json
import math
import time

import numpy as np
import sympy

import exactshap as es
from benchmarks.harness import data, duration, ratio, table, timed
from exactshap import causal

SHAPR_SECONDS, SHAPR_DEVIATION = 0.26, 8.2
"""shapr 1.0.8 on the bike XGBoost model at 1,000 samples: CPU time a row, and the spread between seeds."""


def layered_edges(size, count, depth):
    """A random DAG of equal layers, in which each feature has a parent in the layer above."""
    rng, width = np.random.default_rng(0), size // depth
    pairs = {(int((j // width - 1) * width + rng.integers(width)), j) for j in range(width, size)}
    while len(pairs) < count:
        effect = int(rng.integers(width, size))
        pairs.add((int(rng.integers(effect // width * width)), effect))
    return {(f"x{i}", f"x{j}"): rng.uniform(-0.6, 0.6) for i, j in sorted(pairs)}


def linear_case(size, count, depth):
    names, rng = [f"x{j}" for j in range(size)], np.random.default_rng(1)
    return layered_edges(size, count, depth), names, dict(zip(names, rng.normal(size=size), strict=True))


def large_graphs():
    def line(size, count, depth):
        edges, names, model = linear_case(size, count, depth)
        row = np.random.default_rng(2).normal(size=(1, size))
        building, scm = timed(lambda: causal.LinearSCM(edges, names))
        seconds, result = timed(lambda: causal.shap_values(model, row, scm))
        assert math.isclose(result.values.sum(), row[0] @ list(model.values()), rel_tol=1e-9)
        cost = f"{seconds / count / depth * 1e9:.0f} ns"
        return f"{size:,}", f"{count:,}", depth, duration(building), duration(seconds), cost

    sizes = [(1000, 3000, 50), *((10_000, 30_000, depth) for depth in (50, 200, 1000)), (10_000, 120_000, 50)]
    header = ["Features", "Edges", "Depth", "Building the SCM", "All values", "Values ÷ (edges × depth)"]
    return table(header, [line(*size) for size in [*sizes, (100_000, 300_000, 50)]])


def many_rows():
    edges, names, model = linear_case(100, 300, 10)
    scm, rng = causal.LinearSCM(edges, names, means=1), np.random.default_rng(2)
    rows, matrix = rng.normal(size=(100_000, 100)), rng.normal(size=(100, 100))
    ours, _ = timed(lambda: causal.shap_values(model, rows, scm), repeats=7)
    product, _ = timed(lambda: rows @ matrix, repeats=7)
    header = ["Rows", "Features", "exactshap", "One matrix product", "Cost in products"]
    return table(header, [["100,000", 100, duration(ours), duration(product), f"{ours / product:.1f}"]])


def symbolic():
    def line(kind, pairs):
        x, slopes = sympy.symbols("x:8"), sympy.symbols("b:8")
        weights = {(f"x{i}", f"x{j}"): sympy.Symbol(f"w{i}{j}") for i, j in pairs}

        def explain():
            sympy.core.cache.clear_cache()
            scm = causal.LinearSCM(weights, map(str, x))
            return causal.shap_values(dict(zip(scm.features, slopes, strict=True)), x, scm).with_parts()

        seconds, result = timed(explain)
        assert result.values.sum() == np.dot(slopes, x)
        terms = sum(len(sympy.Add.make_args(value)) for value in result.values)
        return kind, len(pairs), f"{terms:,}", duration(seconds)

    complete = [(i, j) for j in range(8) for i in range(j)]
    lines = [
        line("Two parents each", [(i, j) for i, j in complete if j - i <= 2]),
        line("Complete", complete),
    ]
    return table(["DAG of 8 features", "Edges", "Terms in the values", "Time"], lines)


def interacting():
    def line(size):
        rng, names = np.random.default_rng(size), [f"x{j}" for j in range(size)]
        rows = rng.normal(size=(1000, size)) @ rng.normal(size=(size, size))
        chain = causal.ChainGraph.from_data(rows, [names], confounded=False)
        return size, duration(timed(lambda: causal.shap_values(dict.fromkeys(names, 1), rows, chain))[0])

    return table(["Interacting features", "Time for 1,000 rows"], [line(size) for size in (10, 16, 20)])


def bike():
    path = data("causal/bike_reference.json")
    if path is None:
        return None
    case = json.loads(path.read_text())
    chain = causal.ChainGraph(
        *(case[key] for key in ("features", "mean", "covariance", "order", "confounded"))
    )
    return chain, np.array(case["rows"]), path.with_name(case["xgboost"]["model"])


def plain_monte_carlo(predict, chain, row, rng, samples=1000):
    """The paper's method: fresh draws for each coalition, one component after another (equation 7)."""
    size, mean, covariance = len(row), chain.mean.astype(float), chain.covariance.astype(float)
    members = (np.arange(1 << size)[:, None] >> np.arange(size) & 1).astype(bool)
    points = np.tile(row - mean, (len(members), samples, 1))
    for inside, drawn in zip(members, points, strict=True):
        earlier = []
        for names, confounded in zip(chain.order, chain.confounded, strict=True):
            part = [chain.features.index(name) for name in names]
            free = [j for j in part if not inside[j]]
            given = earlier + [j for j in part if inside[j] and not confounded]
            if free:
                slopes = np.linalg.solve(covariance[np.ix_(given, given)], covariance[np.ix_(given, free)])
                left = covariance[np.ix_(free, free)] - covariance[np.ix_(free, given)] @ slopes
                noise = rng.standard_normal((samples, len(free))) @ np.linalg.cholesky(left).T
                drawn[:, free] = drawn[:, given] @ slopes + noise
            earlier += part
    worths = (
        predict((points + mean).reshape(-1, size)).reshape(len(members), samples).mean(axis=1, dtype=float)
    )
    others = members.sum(axis=1)[:, None] - members
    chances = 1 / np.array([size * math.comb(size - 1, k) for k in range(size)])[others]
    return worths @ np.where(members, chances, -chances)


def sampling():
    import xgboost

    if (case := bike()) is None:
        return None
    chain, rows, path = case
    model, booster = es.load(path), xgboost.Booster({"nthread": 1}, model_file=path)

    def over_seeds(explain, seeds):
        explain(rows[0], 0)
        start = time.process_time()
        runs = [[explain(row, seed) for row in rows] for seed in range(seeds)]
        return (time.process_time() - start) / seeds / len(rows), np.var(runs, axis=0, ddof=1).mean()

    def ours(model):
        return lambda row, seed: causal.shap_values(model, row, chain, rng=seed).values

    def plain(row, seed):
        return plain_monte_carlo(booster.inplace_predict, chain, row, np.random.default_rng(seed))

    costs = {
        "exactshap, default settings": over_seeds(ours(model), 40),
        "exactshap, with XGBoost's `predict` as a black box": over_seeds(ours(booster.inplace_predict), 6),
        "Plain Monte Carlo, 1,000 samples": over_seeds(plain, 16),
        "shapr 1.0.8, 1,000 samples (recorded)": (SHAPR_SECONDS, SHAPR_DEVIATION**2),
    }
    best = math.prod(next(iter(costs.values())))
    lines = [
        (name, duration(seconds), f"{variance**0.5:.2f}", ratio(seconds * variance, best))
        for name, (seconds, variance) in costs.items()
    ]
    return table(["Method", "CPU time a row", "Standard deviation", "Variance × time, relative"], lines)


def coverage():
    if (case := bike()) is None:
        return None
    chain, rows, path = case
    model = es.load(path)
    truth = causal.shap_values(model, rows, chain, samples=1 << 17, rng=1000).values

    def line(samples, seeds):
        runs = [causal.shap_values(model, rows, chain, samples=samples, rng=seed) for seed in range(seeds)]
        covered = [abs(run.values - truth) <= 1.96 * run.stderr for run in runs]
        return f"{samples:,}", seeds, f"{np.mean(covered):.1%}"

    return table(["Samples", "Seeds", "Covered by ±1.96 standard errors"], [line(256, 200), line(4096, 40)])


FIGURES = [large_graphs, many_rows, symbolic, interacting, sampling, coverage]
