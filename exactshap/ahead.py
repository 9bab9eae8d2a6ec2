"""Compiling ahead of time. Small models are asked each kind of question, which reaches every kernel."""

from __future__ import annotations

from typing import Any

import numpy as np

import exactshap as es
from exactshap._support import kernels
from exactshap._support.deadline import Progress
from exactshap.circuit import Circuit, Numeric
from exactshap.errors import ExactShapError

_NAMES = list("abcdefgh")


def compile_ahead() -> None:
    """Compile all of exactshap's inner loops now and keep them on disk, so that no later call waits for that.

    Call it, or run `exactshap compile`, as a step in building a container image.

    Returns:
        Nothing. If the compiled code cannot be written to disk, it raises an `ExactShapError`.

    Guarantee:
        Later processes on the same kind of processor load the code, even from a read-only folder.

    Cost:
        About a minute the first time, and a few seconds after that.

    Example:
        >>> import exactshap as es
        >>> es.compile_ahead()  # doctest: +SKIP
    """
    from exactshap._support import code_cache

    kernels.interpreter.steps = 0
    with Progress() as progress:
        for done, part in enumerate(_PARTS, 1):
            progress.task = f"part {done} of {len(_PARTS)}"
            part()
            if code_cache.unsaved:
                raise ExactShapError(
                    "the compiled code cannot be saved: set NUMBA_CACHE_DIR to a folder that can be written"
                )


def _rows(count: int) -> np.ndarray:
    return np.random.default_rng(count).integers(0, 8, (count, len(_NAMES))).astype(float)


def _trees(count: int, depth: int, cuts: int = 7) -> Circuit:
    """Random trees on numeric features, like a fitted model's."""
    rng = np.random.default_rng(0)
    builder = es.Builder(_NAMES, [Numeric(np.arange(cuts) + 0.5)] * len(_NAMES))
    nodes = [builder.constant(value) for value in rng.integers(-99, 99, count << depth).tolist()]
    while len(nodes) > count:
        tests = rng.integers((0, 1), (len(_NAMES), 8), (len(nodes) // 2, 2)).tolist()
        nodes = [
            builder.decision(feature, nodes[2 * k], nodes[2 * k + 1], range(cell))
            for k, (feature, cell) in enumerate(tests)
        ]
    return builder.build(builder.sum(nodes))


def _scores() -> None:
    rows = _rows(500)
    for model in _trees(8, 4), _trees(8, 4, cuts=1 << 15):  # so many cells take a wider type of integer
        for distribution in es.Product.from_data(rows), es.Background(rows):
            for explained in rows[0], rows:
                es.shap_values(model, explained, distribution).to_json()
            es.shap_interactions(model, rows, distribution)
            es.shap_values(model, rows[0], distribution, exact=True)
    grouped = es.load(_trees(8, 4), groups={"ab": ["a", "b"]})
    es.shap_values(grouped, rows[0], es.Product.from_data(rows))


def _formulas() -> None:
    """A long product has a high degree, for which exact arithmetic has its own kernels."""
    builder = es.Builder([f"x{k}" for k in range(70)])
    model, entity = builder.build(builder.product(map(builder.literal, range(70)))), [1] * 70
    model.predict(entity)
    es.shap_interactions(model, entity, dict.fromkeys(model.features, 0.5))
    es.shap_values(model, entity, dict.fromkeys(model.features, 0.5), exact=True)


def _boxes() -> None:
    rng = np.random.default_rng(0)
    model, entity = es.from_truth_table(_NAMES, rng.integers(0, 2, (150, len(_NAMES)))), [1] * len(_NAMES)
    box = es.Box(dict.fromkeys(_NAMES, (0.1, 0.9)))
    es.shap_polynomial(model, entity, "a")
    es.shap_moments(model, entity, es.Prior(dict.fromkeys(_NAMES, (1, 2)))).credible_interval("a")
    es.encode(model, entity, box, "ambiguous", "a").text("opb")
    es.shap_intervals(model, entity, box, features=["a"], method="enumerate")
    es.shap_intervals(model, entity, box, features=["a"], method="branch")
    _ask(model, entity, box)
    many = es.from_formula(" | ".join(f"x{k} & x{k + 1}" for k in range(0, 16, 2)))  # with many close pairs
    es.ranking(many, [1] * 16, es.Box(dict.fromkeys(many.features, (0.1, 0.9))))


def _regions() -> None:
    model, rows, later = _trees(4, 3), _rows(200), _rows(100)
    es.shap_intervals(_trees(4, 4), rows[0], es.Band.from_data(rows[:20]), features=["a"], time_limit=5)
    drift = es.Drift(es.Product.from_data(rows), es.Product.from_data(later))
    es.shap_intervals(_trees(8, 9), rows[0], drift, features=["a"], method="branch")  # too deep to expand
    es.top_features(model, rows[:2], es.Population(rows), 2)
    for width in 3, 4:  # the rows' scores of a product are laid out with gaps, or without
        builder = es.Builder(_NAMES[:width])
        product = builder.build(builder.product(map(builder.literal, range(width))))
        es.shap_intervals(product, [1] * width, es.Population(rows[:, :width] % 2))
    for region in (
        es.Band.from_data(rows),
        drift,
        es.Population(rows),
        es.Reweighting(rows, factor=2),
    ):
        _ask(model, rows[0], region)


def _ask(model: Circuit, entity: Any, region: es.Region) -> None:
    for time_limit in 0, 2:  # a search that is cut short falls back on other bounds
        es.shap_intervals(model, entity, region, time_limit=time_limit)
        es.ranking(model, entity, region, time_limit=time_limit)


def _causal() -> None:
    model = _trees(4, 3)
    for names in _NAMES, [*_NAMES, *"ijklmnopqrstuvwx"]:  # many features are sampled in another way
        edges = {(names[k // 2], names[k]): 0.5 for k in range(1, len(names))}
        scm = es.causal.LinearSCM(edges, names)
        for asymmetric, samples in (False, 64), (True, 64), (False, 4096):
            es.causal.shap_values(
                model, [1.0] * len(names), scm, asymmetric=asymmetric, samples=samples, rng=0
            )


_PARTS = [_scores, _formulas, _boxes, _regions, _causal]
