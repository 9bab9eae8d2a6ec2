"""The survey's inputs, each small, usual and ten times usual. Their files go in the current folder."""

import itertools
import json
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import networkx as nx
import numpy as np
import pandas as pd

import exactshap as es
import reductions
from exactshap import causal


def sized(unit, small, usual):
    """Makes an input of a function that takes a size and returns its local variables."""

    def decorate(make):
        made = cache(lambda size: SimpleNamespace(**make(size)))
        made.unit, made.usual, made.sizes = unit, usual, (small, usual, 10 * usual)
        return made

    return decorate


def _mixed(count, seed=0):
    """Skewed amounts with gaps, counts and categories, and a target."""
    rng = np.random.default_rng(seed)
    amounts = rng.lognormal(seed / 10, size=(count, 12)).round(2)
    counts, codes = rng.poisson(3 + seed / 10, (count, 6)), rng.zipf(1.5, (count, 6)) % 12
    target = np.log1p(amounts[:, :6] * counts).sum(axis=1) + np.sin(codes * amounts[:, 6:]).sum(axis=1)
    amounts[rng.random(amounts.shape) < 0.05] = np.nan
    columns = {f"amount{k}": column for k, column in enumerate(amounts.T)}
    columns |= {f"count{k}": column for k, column in enumerate(counts.T)}
    levels = [f"type {letter}" for letter in "ABCDEFGHIJKL"]
    columns |= {f"kind{k}": pd.Categorical.from_codes(column, levels) for k, column in enumerate(codes.T)}
    return pd.DataFrame(columns), target


def _saved(path, text):
    Path(path).write_text(text, "utf-8")
    return path


@sized("LightGBM trees", 3, 100)
def boosted(trees):
    from lightgbm import LGBMRegressor

    (rows, target), later = _mixed(3000), _mixed(3000, seed=1)[0]
    fitted = LGBMRegressor(n_estimators=trees, learning_rate=0.05, n_jobs=1, verbose=-1).fit(rows, target)
    model, entity, product = es.load(fitted), rows.iloc[0], es.Product.from_data(rows)
    drift, band = es.Drift(product, es.Product.from_data(later)), es.Band.from_data(rows)
    path = _saved(f"boosted{trees}.txt", fitted.booster_.model_to_string())
    data, drifted = (
        _saved("now.csv", rows.to_csv(index=False)),
        _saved("later.csv", later.to_csv(index=False)),
    )
    return locals()


@sized("trees of a classifier", 3, 100)
def classifiers(trees):
    from catboost import CatBoostClassifier
    from lightgbm import LGBMClassifier
    from sklearn.compose import make_column_transformer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    rows, target = _mixed(3000)
    labels, kinds = target > np.median(target), list(rows.select_dtypes("category"))
    steps = make_column_transformer((OneHotEncoder(sparse_output=False), kinds), remainder=StandardScaler())
    pipeline = make_pipeline(steps, LGBMClassifier(n_estimators=trees, n_jobs=1, verbose=-1)).fit(
        rows, labels
    )
    catboost = CatBoostClassifier(trees, verbose=0, thread_count=1, allow_writing_files=False)
    catboost.fit(rows.drop(columns=kinds), labels)
    groups = {f"group{k}": [f"amount{k}", f"count{k}"] for k in range(6)}
    model, grouped = es.load(pipeline), es.load(pipeline, groups=groups)
    return locals()


@sized("trees of depth 8 on 40 binary features", 3, 100)
def binary(trees):
    from lightgbm import LGBMRegressor

    rng = np.random.default_rng(0)
    rows = pd.DataFrame((rng.random((3000, 40)) < rng.uniform(0.1, 0.9, 40)).astype(int)).add_prefix("b")
    target = np.tanh(rows.to_numpy() @ rng.normal(size=(40, 5)) / 3).sum(axis=1)
    fitted = LGBMRegressor(n_estimators=trees, max_depth=8, n_jobs=1, verbose=-1).fit(rows, target)
    model, entity, product = es.load(fitted), rows.iloc[0], es.Product.from_data(rows)
    box = es.Box.around(product, 0.02)
    return locals()


@sized("weighted voters", 5, 20)
def voters(count):
    from sympy import Symbol

    rng = np.random.default_rng(count)
    weights, entity = rng.integers(1, 6, count), rng.integers(0, 2, count)
    text = f"atleast({2 * weights.sum() // 3}, {', '.join(f'{w}*v{k}' for k, w in enumerate(weights))})"
    model = es.from_formula(text)
    product, tied = (es.Product(dict.fromkeys(model.features, p)) for p in ("1/2", Symbol("p")))
    return locals()


@sized("rows of 24 mixed columns", 20, 20_000)
def mixed(count):
    rows, trees = _mixed(count)[0], boosted(100)
    model, csv, parquet = (
        trees.model,
        _saved(f"mixed{count}.csv", rows.to_csv(index=False)),
        f"{count}.parquet",
    )
    numbers = _saved(
        f"numbers{count}.csv",
        pd.DataFrame(np.random.default_rng(0).random(rows.shape)).add_prefix("x").to_csv(index=False),
    )
    rows.to_parquet(parquet)
    scores = es.shap_values(model, rows, trees.product)
    return locals()


@sized("fully grown extra trees", 1, 10)
def forest(trees):
    from sklearn.ensemble import ExtraTreesRegressor

    (rows, target), later = _mixed(1000), _mixed(1000, seed=1)[0]
    rows, later = (frame.select_dtypes("number") for frame in (rows, later))
    fitted = ExtraTreesRegressor(trees, random_state=0).fit(rows, target)
    model, entity, product = es.load(fitted), rows.iloc[0], es.Product.from_data(rows)
    drift = es.Drift(product, es.Product.from_data(later))
    return locals()


@sized("sparse binary features", 10, 100)
def sparse(width):
    """Boosted trees on indicators that are mostly 0, with as many trees as features."""
    from lightgbm import LGBMRegressor

    rng = np.random.default_rng(width)
    rows = pd.DataFrame((rng.random((2000, width)) < rng.uniform(0.03, 0.2, width)).astype(int)).add_prefix(
        "w"
    )
    target = np.tanh(rows.to_numpy() @ rng.normal(size=width) / width**0.5)
    fitted = LGBMRegressor(n_estimators=width, num_leaves=6, colsample_bytree=0.2, n_jobs=1, verbose=-1)
    model, entity, product = es.load(fitted.fit(rows, target)), rows.iloc[0], es.Product.from_data(rows)
    box = es.Box.around(product, 0.02)
    scores = es.shap_values(model, entity, product)
    a, b = (model.features[k] for k in np.argsort(-scores.values)[:2])
    path, data = f"sparse{width}.json", _saved(f"sparse{width}.csv", rows.to_csv(index=False))
    model.save(path)
    return locals()


@sized("features in a result", 10, 30)
def results(width):
    given = sparse(width)
    intervals = es.shap_intervals(given.model, given.entity, given.box)
    ranking = es.ranking(given.model, given.entity, given.box)
    return locals()


@sized("features in a summary", 10, 30)
def summaries(width):
    given = sparse(width)
    model, rows, region = given.model, given.rows[:20], es.Reweighting(given.rows[:200], 2)
    interactions = es.shap_interactions(model, rows, given.product)
    top, importance = es.top_features(model, rows, region, 4), es.importance(model, rows, region)
    moments = es.shap_moments(model, given.entity, es.Prior.from_data(given.rows))
    return locals()


@sized("CNF variables", 10, 50)
def cnf(count):
    """Like a product line's constraints: a tree of implications, and exclusions between some siblings."""
    rng = np.random.default_rng(count)
    clauses = [(-k, (k + 1) // 3) for k in range(2, count + 1)]
    clauses += [(-k, -k - 1) for k in range(2, count, 3) if rng.random() < 0.5]
    text = " & ".join("(" + " | ".join(f"{'~' * (k < 0)}x{abs(k)}" for k in each) + ")" for each in clauses)
    path = _saved(
        f"{count}.cnf", f"p cnf {count} {len(clauses)}\n" + "".join(f"{a} {b} 0\n" for a, b in clauses)
    )
    model, entity = es.load(path), [1] + [0] * (count - 1)
    product = es.Product({name: f"{rng.integers(1, 10)}/100" for name in model.features})
    box = es.Box.around(product, 0.01)
    return locals()


@sized("leaves of a typed tree", 8, 100)
def typed(leaves):
    rng, names = np.random.default_rng(leaves), [f"f{k}" for k in range(30)]
    tree = {}
    ends = [tree]
    for _ in range(leaves - 1):
        end = ends.pop(0)
        end |= {"feature": names[rng.integers(30) if end is not tree else 0], "low": {}, "high": {}}
        ends += end["low"], end["high"]
    tree = json.loads(json.dumps(tree), object_hook=lambda node: node or int(rng.integers(100)) / 10)
    model, entity = es.from_tree(tree, names), [1] + [0, 0, 0, 1] * 7 + [0]
    bits = "".join(map(str, entity))
    path, polynomial = f"typed{leaves}.json", es.shap_polynomial(model, entity, "f0")
    model.save(path)
    box = es.Box(dict.fromkeys(names, (0.2, 0.4)))
    return locals()


@sized("leaves of a certified tree", 8, 100)
def certified(leaves):
    given, claim = typed(leaves), f"claim{leaves}.json"
    certificate = es.certify(given.model, given.entity, given.box, "ranking")
    certificate.write(claim)
    return vars(given) | locals() | {"ranges": ",".join(f"{name}=0.2:0.4" for name in given.names)}


def nothing(_):
    return SimpleNamespace()


nothing.unit, nothing.usual, nothing.sizes = "no input, with the kernels already on disk", 0, (0,)


@sized("coalitions or accepted entities", 16, 3300)
def listed(count):
    players = range(round(np.log2(count)))
    accepted, names = np.random.default_rng(0).integers(0, 2, (count, 24)), [f"x{k}" for k in range(24)]
    return locals()


def _dag(count, rng):
    """Each node has up to two parents among the four before it."""
    pairs = ((k - back, k) for k in range(1, count) for back in rng.choice(4, 2, replace=False) + 1)
    return [(f"n{cause}", f"n{effect}") for cause, effect in pairs if cause >= 0]


def _parents(count, edges):
    return {f"n{k}": [cause for cause, effect in edges if effect == f"n{k}"] for k in range(count)}


def _doubted(scm, model, rows):
    entity, doubt = rows.iloc[0], causal.around(scm, 0.01)
    path = _saved(f"{type(scm).__name__}{len(scm.features)}.json", json.dumps(scm.to_dict()))
    data = _saved(path.replace("json", "csv"), rows.to_csv(index=False))
    scores = causal.shap_values(model, entity, scm)
    return locals()


@sized("nodes of a linear SCM", 5, 20)
def linear(count):
    rng, names = np.random.default_rng(count), [f"n{k}" for k in range(count)]
    scm = causal.LinearSCM({edge: round(rng.uniform(-0.6, 0.6), 2) for edge in _dag(count, rng)}, names)
    rows = pd.DataFrame(rng.multivariate_normal(np.zeros(count), scm.covariance, 2000), columns=names)
    return _doubted(scm, {name: round(rng.normal(), 2) for name in names}, rows.round(3))


@sized("nodes of a general SCM", 5, 10)
def structural(count):
    def noisy(causes, u):
        return np.tanh(sum(causes.values())) + u

    edges = _dag(count, np.random.default_rng(count))
    parents = _parents(count, edges)
    scm = causal.SCM({name: causal.Mechanism(own, noisy) for name, own in parents.items()})
    rows, model = scm.sample(2000, rng=0), lambda x: np.tanh(x).sum(axis=1)
    return locals()


@sized("nodes of a network", 5, 10)
def network(count):
    rng = np.random.default_rng(count)
    nodes = {
        name: {"parents": parents, "table": chances if parents else chances[0]}
        for name, parents in _parents(count, _dag(count, rng)).items()
        for chances in [(rng.integers(2, 9, 2 ** len(parents)) / 10).tolist()]
    }
    scm, model = causal.BayesianNetwork(nodes), es.from_formula(f"n1 & n{count // 2} | n{count - 1}")
    return _doubted(scm, model, scm.sample(2000, rng=0)) | {"nodes": nodes}


@sized("vertices", 10, 40)
def graphs(count):
    graph = nx.gnm_random_graph(count, 3 * count // 2, seed=0)
    cover = reductions.least_cover(graph)
    instance, path = reductions.vertex_cover(graph, len(cover)), f"instance{count}.json"
    instance.save(path)
    edges = _saved(
        f"edges{count}.csv", "source,target\n" + "".join(itertools.starmap("{},{}\n".format, graph.edges))
    )
    solution = _saved(f"cover{count}.txt", "\n".join(map(str, cover)))
    return locals()
