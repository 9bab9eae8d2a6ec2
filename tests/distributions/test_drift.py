"""Drift between two data sets, against brute force on the models' own predictions."""

from fractions import Fraction
from itertools import product

import numpy as np
import pandas as pd
import pytest

import exactshap as es
from tests.truth import product_scores, tabulated

VALUES = {"size": [0.5, 1.5, 2.5, None], "colour": ["red", "green", "blue", None], "count": [0, 1, 7]}


def frame(rows):
    colours = pd.CategoricalDtype(VALUES["colour"][:3])
    return pd.DataFrame(rows, columns=list(VALUES)).astype({"size": float, "colour": colours})


def sample(rng, rows):
    weights = {name: rng.dirichlet(np.ones(len(own))) for name, own in VALUES.items()}
    return {
        name: [own[k] for k in rng.choice(len(own), rows, p=weights[name])] for name, own in VALUES.items()
    }


@pytest.fixture(scope="module")
def fitted():
    import lightgbm

    grid = list(product(*VALUES.values()))
    target = np.random.default_rng(0).normal(size=len(grid))
    settings = {"min_child_samples": 1, "min_data_per_group": 1, "cat_smooth": 0, "verbose": -1, "n_jobs": 1}
    model = lightgbm.LGBMRegressor(n_estimators=4, num_leaves=10, **settings).fit(
        frame(grid * 5), np.tile(target, 5)
    )
    circuit = es.load(model)
    function = tabulated(circuit)
    exact = [function(dict(zip(VALUES, row, strict=True))) for row in grid]
    assert np.array(exact, dtype=float) == pytest.approx(model.predict(frame(grid)), abs=1e-12)
    return circuit, function


@pytest.mark.parametrize("method", ["auto", "enumerate", "branch"])
@pytest.mark.parametrize("seed", range(3))
def test_extremes_are_at_the_mixes_of_the_two_tables_columns(fitted, method, seed):
    (model, function), rng = fitted, np.random.default_rng(seed)
    tables, entity = (
        (sample(rng, 7), sample(rng, 12)),
        {n: own[rng.integers(len(own))] for n, own in VALUES.items()},
    )
    ends = [
        [{value: Fraction(table[name].count(value), len(table[name])) for value in own} for table in tables]
        for name, own in VALUES.items()
    ]
    corners = [
        product_scores(function, entity, dict(zip(VALUES, mix, strict=True))) for mix in product(*ends)
    ]
    drift = es.Drift(*(es.Product.from_data(frame(table)) for table in tables))
    for name, interval in es.shap_intervals(model, entity, drift, method=method).items():
        scores = [corner[name] for corner in corners]
        assert interval.tight and (interval.low, interval.high) == (min(scores), max(scores))
        assert product_scores(function, entity, laws(interval.argmax))[name] == interval.high
        zero = es.is_irrelevant(model, entity, drift, name, method=method)
        assert zero.answer is (min(scores) <= 0 <= max(scores))
        assert [product_scores(function, entity, laws(w))[name] for w in zero.witnesses] == [0] * zero.answer
    order = {(a, b) for a in VALUES for b in VALUES if a != b and all(c[a] >= c[b] for c in corners)}
    assert set(es.ranking(model, entity, drift, method=method).dominances) == order


def laws(witness):
    return {name: marginal.shares for name, marginal in witness.marginals.items()}
