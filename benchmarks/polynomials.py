"""Polynomials against sympy on the definition, and the times to load and save circuits."""

import json
import random
import tempfile
from functools import partial
from itertools import combinations
from math import factorial
from pathlib import Path

import numpy as np
import sympy
from sympy.core.cache import clear_cache

import exactshap as es
from benchmarks.harness import data, duration, ratio, table, timed


def random_tree(names, depth, draw):
    if not depth:
        return sympy.Rational(draw.randint(-100, 100), 100)
    name, *others = draw.sample(names, len(names))
    low, high = (random_tree(others, depth - 1, draw) for _ in range(2))
    return {"feature": name, "low": low, "high": high}


def by_definition(tree, entity, feature):
    """The weighted sum of marginal contributions, where each coalition's worth is one walk of the tree."""
    symbols = {name: sympy.Symbol(f"p_{name}") for name in entity}

    def worth(node, coalition):
        if not isinstance(node, dict):
            return node
        name = node["feature"]
        if name in coalition:
            return worth(node["high" if entity[name] else "low"], coalition)
        p = symbols[name]
        return (1 - p) * worth(node["low"], coalition) + p * worth(node["high"], coalition)

    n, others = len(entity), [name for name in entity if name != feature]
    terms = [
        sympy.Rational(factorial(size) * factorial(n - size - 1), factorial(n))
        * (worth(tree, {*coalition, feature}) - worth(tree, set(coalition)))
        for size in range(n)
        for coalition in combinations(others, size)
    ]
    return sympy.expand(sympy.Add(*terms))


def uncached(call):
    """Time a call that finds nothing in sympy's cache."""
    return timed(lambda: (clear_cache(), call())[1], repeats=5)


def definition():
    names, rows = [f"x{k}" for k in range(10)], []
    es.shap_polynomial(es.from_formula("x"), [0], "x")
    for depth in (4, 6, 8):
        draw = random.Random(depth)
        tree, entity = random_tree(names, depth, draw), {name: draw.randint(0, 1) for name in names}
        rows.append([depth, *side_by_side(tree, entity)])
    return table(["Depth", "Terms", "sympy on the definition", "exactshap", "Ratio"], rows)


def side_by_side(tree, entity):
    feature = tree["feature"]
    slow, truth = uncached(lambda: by_definition(tree, entity, feature))
    fast, score = uncached(lambda: es.shap_polynomial(es.from_tree(tree, list(entity)), entity, feature))
    assert score == truth
    return f"{len(score.args):,}", duration(slow), duration(fast), ratio(slow, fast)


def fitted_models(trees):
    from sklearn.ensemble import GradientBoostingRegressor, RandomForestRegressor

    rng = np.random.default_rng(0)
    rows = rng.integers(0, 2, (3000, 60))
    target = rows @ rng.normal(size=60) + rng.normal(size=len(rows))
    boosted = GradientBoostingRegressor(max_depth=6, random_state=0).fit(rows, target)
    forest = RandomForestRegressor(trees, max_features=0.2, random_state=0).fit(rows, target)
    return es.load(boosted), es.load(forest), rows[0]


def sizes():
    boosted, forest, entity = fitted_models(trees=100)
    cases = [
        ("Boosted, 100 trees of depth 6, 60 features", boosted, entity),
        ("Conjunction of 17", es.from_formula("&".join(f"x{k}" for k in range(17))), [1] * 17),
        ("Path 2,000 deep", es.from_formula("&".join(f"x{k}" for k in range(2000))), [0] * 2000),
        ("Conjunction of 40", es.from_formula("&".join(f"x{k}" for k in range(40))), [1] * 40),
        ("Forest, 100 fully grown trees, 60 features", forest, entity),
    ]
    return table(["Model", "Terms", "Time"], [[name, *attempt(*case)] for name, *case in cases])


def attempt(model, entity):
    def terms():
        try:
            return f"{len(sympy.Add.make_args(es.shap_polynomial(model, entity, 'x1'))):,}"
        except es.LimitError:
            return "refused"

    seconds, result = uncached(terms)
    return result, duration(seconds)


def files():
    if not (folder := data("circuits")):
        return None
    rows = []
    for name in json.loads((folder / "counts.json").read_text()):
        seconds, model = timed(lambda name=name: es.load(folder / name))
        rows.append([f"`{name}`", f"{len(model.features):,}", f"{len(model):,}", duration(seconds)])
    return table(["File", "Variables", "Nodes", "Read and checked in"], rows)


def saving():
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.json")
        for model in fitted_models(trees=600)[:2]:
            times = [duration(timed(call)[0]) for call in (partial(model.save, path), partial(es.load, path))]
            rows.append([f"{len(model):,}", f"{path.stat().st_size / 1e6:.1f} MB", *times])
    return table(["Nodes", "File", "Save", "Load and check"], rows)


FIGURES = [definition, sizes, files, saving]
