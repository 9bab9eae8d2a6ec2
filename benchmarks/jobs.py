"""The jobs that `release` times under each version. They use only public names.

Run as a program, this answers one JSON request a line: ["list", group], ["has", group, name], or
["time", group, name].
"""

import contextlib
import gc
import json
import subprocess
import sys
import tempfile
from functools import cache, partial

import numpy as np
from matplotlib import pyplot

import exactshap as es
from benchmarks import bands, binary_models, causal, networks, polynomials, survey, values, vertex_cover
from benchmarks.harness import data, timed


def _scores(depth, rows, others):
    table = values.sample()[0]
    return partial(values.ours, values.model(depth), table[:rows], table[-others:])


def _one_row():
    rows = values.sample()[0]
    return partial(es.shap_values, es.load(values.model(6)), rows.to_numpy()[0], es.Product.from_data(rows))


def _circuit(name, **options):
    model = es.load(data(f"circuits/{name}"))
    halves = es.Product(dict.fromkeys(model.features, "1/2"))
    return partial(es.shap_values, model, [0] * len(halves), halves, **options)


def _boxed(question, width, radius, **options):
    model, entity, product = binary_models.fitted(width)
    return partial(question, model, entity, es.Box.around(product, radius), **options)


def _polynomial():
    names = [f"x{k}" for k in range(10)]
    tree = polynomials.random_tree(names, 8, polynomials.random.Random(8))
    return lambda: es.shap_polynomial(es.from_tree(tree, names), [0, 1] * 5, tree["feature"])


def _band():
    model, rows, _ = bands.housing()
    return partial(
        es.shap_intervals, model, rows.iloc[0], es.Band.from_data(rows.sample(1000, random_state=0))
    )


def _cover(vertices, method):
    return partial(vertex_cover.both, *vertex_cover.random_case(vertices), method)


def _linear(size, rows):
    edges, names, model = causal.linear_case(size, 3 * size, 10)
    table = np.random.default_rng(2).normal(size=(rows, size))
    return partial(es.causal.shap_values, model, table, es.causal.LinearSCM(edges, names))


def _sampled():
    chain, rows, path = causal.bike()
    return partial(es.causal.shap_values, es.load(path), rows, chain, rng=0)


def _alarm(exact):
    tree, entity = networks.fitted(network := networks.public("alarm"))
    model = es.load(tree)
    return lambda: es.causal.shap_values(model, entity, network, exact=exact).with_parts()


HEADLINES = {
    "Scores of 20,000 rows against 1,000, depth 6": partial(_scores, 6, 20_000, 1000),
    "Scores of 200 rows against 10, fully grown forest": partial(_scores, None, 200, 10),
    "Scores of one row under a product": _one_row,
    "Polynomial of a tree of depth 8": _polynomial,
    "Intervals of 60 features at ±0.05": partial(_boxed, es.shap_intervals, 60, 0.05),
    "Intervals of 120 features at ±0.1": partial(_boxed, es.shap_intervals, 120, 0.1),
    "Intervals of 60 features at ±0.2": partial(_boxed, es.shap_intervals, 60, 0.2),
    "Ranking of 60 features by magnitude": partial(_boxed, es.ranking, 60, 0.05, by="magnitude"),
    "Enumeration of 26 features": partial(
        _boxed, es.shap_intervals, 26, 0.1, features=["x0"], method="enumerate"
    ),
    "Vertex cover of 100 by `sat`": partial(_cover, 100, "sat"),
    "Vertex cover of 40 by `branch`": partial(_cover, 40, "branch"),
    "Vertex cover of 20 by `ilp`": partial(_cover, 20, "ilp"),
    "Causal values of 10,000 features": partial(_linear, 10_000, 1),
    "Causal values of 100,000 rows": partial(_linear, 100, 100_000),
}
ON_PUBLIC_DATA = {
    "Scores of `auto1`, in floats": partial(_circuit, "auto1_c2d.nnf"),
    "Scores of `busybox`, exactly": partial(_circuit, "busybox_c2d.nnf", exact=True),
    "Band intervals on California Housing": _band,
    "Sampled causal values of four days of bike rentals": _sampled,
    "Causal values on ALARM, in floats": partial(_alarm, False),
    "Causal values on ALARM, exactly": partial(_alarm, True),
}


def _call(text, given):
    scope = survey.PACKAGES | {"np": np} | vars(given(given.usual))
    return partial(eval, compile(text, text, "eval"), scope)


def _command(text, given):
    words = text.format(**vars(given(given.usual))).split()
    return partial(
        subprocess.run, [sys.executable, "-m", "exactshap", *words], capture_output=True, check=True
    )


GROUPS = {
    "headlines": HEADLINES | (ON_PUBLIC_DATA if data("") else {}),
    "survey": {
        f"`{text}`, {given.unit}": partial(make, text, given)
        for entries, make in ((survey.CALLS, _call), (survey.COMMANDS, _command))
        for given, texts in entries.items()
        for text in texts
    },
}


@cache
def _warm(group, name):
    """A job's call, once its inputs are made and its kernels compiled."""
    call = GROUPS[group][name]()
    call()
    gc.freeze()
    return call


def _has(group, name):
    """Whether this version knows the job's functions, arguments and options."""
    try:
        _warm(group, name)
    except (AttributeError, TypeError, es.ExactShapError, subprocess.CalledProcessError):
        return False
    return True


def _reply(verb, group, name=None):
    pyplot.close("all")
    if verb == "has":
        return _has(group, name)
    return list(GROUPS[group]) if verb == "list" else timed(_warm(group, name), 15, 0.1)[0]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for line in sys.stdin:
            print(json.dumps(_reply(*json.loads(line))), flush=True)
