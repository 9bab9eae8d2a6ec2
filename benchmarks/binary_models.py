"""Models on binary features, real and synthetic, for the benchmarks of intervals and decisions."""

from functools import cache

import numpy as np

import exactshap as es
from benchmarks.harness import data


@cache
def dataset(name):
    """Rows of 0 and 1 with their labels, or None if the data is absent. A number names a synthetic table."""
    if isinstance(name, int):
        rng = np.random.default_rng(name)
        rows = (rng.random((5000, name)) < rng.uniform(0.1, 0.9, name)).astype(int)
        terms = (
            rows[:, rng.choice(name, rng.integers(1, 4), replace=False)].prod(axis=1) for _ in range(name)
        )
        target = sum(rng.normal() * term for term in terms) + rng.normal(0, 0.3, len(rows))
        return rows, (target > np.median(target)).astype(int)
    path = data(f"tables/{name}.txt")
    if path is None:
        return None
    table = np.loadtxt(path, dtype=int)
    return table[:, 1:], table[:, 0]


def label(name):
    return f"synthetic, {name}" if isinstance(name, int) else f"{name}, {dataset(name)[0].shape[1]}"


@cache
def fitted(name, kind="boosted", depth=6):
    """A circuit, an entity, and the product of the table's frequencies."""
    from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
    from sklearn.tree import DecisionTreeClassifier

    estimator = {
        "boosted": GradientBoostingClassifier(n_estimators=100, max_depth=depth, random_state=0),
        "forest": RandomForestClassifier(random_state=0),
        "tree": DecisionTreeClassifier(random_state=0),
    }[kind]
    rows, labels = dataset(name)
    return es.load(estimator.fit(rows, labels)), rows[0], es.Product.from_data(rows)
