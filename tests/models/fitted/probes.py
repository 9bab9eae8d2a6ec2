"""Training data, awkward rows, and the comparison of a circuit with the model that it came from."""

from itertools import product

import numpy as np
import pandas as pd

import exactshap as es
from exactshap.circuit import Numeric
from tests.truth import shapley

COLOURS = ["red", "green", "NA", "None", "blue", "teal"]


def numbers(missing=True, rows=240, seed=0):
    """A real feature, one of small integers with many zeros, one of a huge scale, and a target."""
    rng = np.random.default_rng(seed)
    x = np.column_stack([rng.normal(size=rows), rng.integers(-2, 3, rows), rng.normal(size=rows) * 1e8])
    y = x[:, 0] * (x[:, 1] > 0) + (x[:, 1] == 0) + np.sin(x[:, 2] / 1e8) + rng.normal(size=rows) / 10
    if missing:
        gaps = rng.random(rows) < 0.2
        x[gaps, 0], y[gaps] = np.nan, y[gaps] + 2
    return x, y


def frame(rows=300, seed=0):
    """A number, a category of words with gaps, a category of integers, and a target."""
    rng = np.random.default_rng(seed)
    x = pd.DataFrame(
        {
            "net size": rng.normal(size=rows),
            "colour": pd.Categorical(rng.choice([*COLOURS, None], rows), categories=COLOURS),
            "zone": pd.Categorical(rng.choice([30, 10, 20, 1], rows)),
        }
    )
    effect = np.array([1, -2, 3, 0, 2, -1, 4])[x.colour.cat.codes]
    return x, effect * (1 + (x.zone == 20).to_numpy()) + x["net size"].to_numpy()


def coded(rows=300):
    """The same, as an array of numbers and category codes."""
    x, y = frame(rows)
    colour = x.colour.cat.codes.replace(-1, np.nan)
    return np.column_stack([x["net size"], colour, x.zone.astype(int)]), y


def classes(y, count):
    return np.searchsorted(np.quantile(y, np.arange(1, count) / count), y)


def neighbours(points):
    """Each point, the float32 numbers around it and the ties between them, with float64 neighbours."""
    near = np.asarray(points, dtype=np.float32)
    around = [np.nextafter(near, np.float32(side)).astype(float) for side in (-np.inf, np.inf)]
    centres = np.concatenate([points, near, *around, *((near + side) / 2 for side in around)])
    return np.concatenate([centres, np.nextafter(centres, -np.inf), np.nextafter(centres, np.inf)])


def awkward(circuit, x, extra=()):
    """Training rows, each with one value moved beside a threshold, to zero, to NaN or to an extra value."""
    rng = np.random.default_rng(1)
    blocks = [x]
    for j, domain in enumerate(circuit.domains):
        cuts = domain.cuts[abs(domain.cuts) < 1e30] if isinstance(domain, Numeric) else []
        values = [*neighbours([*cuts, 0.0, 1e-35, -1e-35, *extra]), *[np.nan] * 20 * domain.missing]
        block = x[rng.integers(len(x), size=3 * len(values))].copy()
        block[:, j] = values * 3
        blocks.append(block)
    return np.concatenate(blocks)


def check(circuit, predict, rows, tolerance=1e-12):
    """Predictions equal the model's own, and so do scores by brute force on the model's `predict`."""
    np.testing.assert_allclose(circuit.predict(rows), predict(rows), rtol=tolerance, atol=tolerance)
    picked = np.random.default_rng(2).choice(len(rows), 4, replace=False)
    few = rows.iloc[picked] if hasattr(rows, "iloc") else rows[picked]
    width = rows.shape[1]

    # Entry (i, j, …) is the output for row i's first value, row j's second, and so on. Row 0 is the entity.
    picks = np.array(list(product(range(4), repeat=width)))
    if hasattr(few, "iloc"):
        mixed = pd.DataFrame({name: few[name].array[picks[:, j]] for j, name in enumerate(few)})
    else:
        mixed = few[picks, np.arange(width)]
    outputs = np.asarray(predict(mixed), dtype=float).reshape([4] * width)

    def independent(present):
        return outputs[tuple(0 if j in present else slice(1, 4) for j in range(width))].mean()

    def whole_rows(present):
        return np.mean([outputs[tuple(0 if j in present else k for j in range(width))] for k in (1, 2, 3)])

    for distribution, worth in (
        (es.Product.from_data(few[1:]), independent),
        (es.Background(few[1:]), whole_rows),
    ):
        result = es.shap_values(circuit, few[:1], distribution)
        expected = [*shapley(range(width), worth).values(), worth(frozenset())]
        np.testing.assert_allclose([*result.values[0], result.base_value], expected, atol=10 * tolerance)
