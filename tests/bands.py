"""Small models over bands, and their scores at every vertex. Only a band's stated limits are read."""

import json
import random
from fractions import Fraction
from itertools import combinations_with_replacement, permutations, product

import numpy as np

import exactshap as es
from tests.truth import product_scores

COLOURS = ["red", "green", "blue", "teal"]


def numeric_vertices(column, band, cuts, takes_missing=False):
    """Masses on the cells, then on missing values: at each cut the CDF is at a limit of some cut."""
    reach = Fraction(band.reach, band.total)
    shares = [Fraction(sum(x is not None and x <= cut for x in column), len(column)) for cut in cuts]
    limits = [(max(share - reach, 0), min(share + reach, 1)) for share in shares]
    if takes_missing:
        present = Fraction(sum(x is not None for x in column), len(column))
        low, high = (1 - Fraction(end, band.total) for end in band.missing[::-1])
        limits.append((max(low, present - reach), min(high, present + reach)))
    levels = sorted({end for ends in limits for end in ends})
    return [
        np.diff([0, *cdf, 1]).tolist()
        for cdf in combinations_with_replacement(levels, len(limits))
        if all(low <= level <= high for level, (low, high) in zip(cdf, limits, strict=True))
    ]


def category_vertices(band, values):
    """Masses on the values: each is filled to its limit in turn, in every order."""
    limits = dict(zip(band.values, zip(band.low.tolist(), band.high.tolist(), strict=True), strict=True))
    vertices = set()
    for order in permutations(values):
        masses, allowance = {value: limits.get(value, (0, 0))[0] for value in values}, band.allowance
        for value in order:
            left = band.total - sum(masses.values())
            more = min(left, limits[value][1] - masses[value] if value in limits else allowance)
            masses[value] += more
            allowance -= more * (value not in limits)
        vertices.add(tuple(Fraction(masses[value], band.total) for value in values))
    return list(vertices)


def vertex_scores(function, entity, values, vertices):
    """An array of vertices × features. A score is the mean of the scores against single rows."""
    names = list(entity)
    rows = product(*(values[name] for name in names))
    single = [
        product_scores(function, entity, {n: {x: 1} for n, x in zip(names, row, strict=True)}) for row in rows
    ]
    scores = np.array([[each[name] for each in single] for name in names], dtype=object)
    scores = scores.reshape(len(names), *(len(values[name]) for name in names))
    for name in names:
        scores = np.tensordot(scores, np.array(vertices[name], dtype=object), axes=(1, 1))
    return scores.reshape(len(names), -1).T


def walk(tree, row):
    while isinstance(tree, dict):
        value = row[tree["feature"]]
        if "branches" in tree:
            tree = tree["branches"][value]
        else:
            tree = tree["low" if value <= tree.get("threshold", 0) else "high"]
    return tree


def small_case(seed):
    """A tree with many ties, an entity, a band, and the scores at the band's vertices."""
    rng = random.Random(seed)
    cuts = {"a": [1, 2, 3], "b": [1, 2]}
    third = rng.choice(["colour", "flag"])
    leaves = rng.choice([[0, 1], range(-3, 4), [Fraction(k, 7) for k in range(-50, 50)]])

    def grow(depth):
        name = rng.choice(["a", "a", "b", "b", third])
        if not depth:
            return rng.choice(leaves)
        if name == "colour":
            return {"feature": name, "branches": {colour: grow(rng.randrange(depth)) for colour in COLOURS}}
        test = {"threshold": rng.choice(cuts[name])} if name in cuts else {}
        return {"feature": name, **test, "low": grow(depth - 1), "high": grow(depth - 1)}

    values = {"a": [1, 2, 3, 4], "b": [1, 2, 3], third: COLOURS if third == "colour" else [0, 1]}
    tree = grow(4)
    while not all(f"'{name}'" in str(tree) for name in values):
        tree = grow(4)
    size = rng.choice([5, 30, 100, 400])
    rows = {name: rng.choices(own, [rng.random() ** 3 for _ in own], k=size) for name, own in values.items()}
    band, entity = es.Band.from_data(rows), {name: rng.choice(own) for name, own in values.items()}
    vertices = {
        name: category_vertices(band.columns[name], own)
        if name == "colour"
        else numeric_vertices(rows[name], band.columns[name], own[:-1])
        for name, own in values.items()
    }
    scores = vertex_scores(lambda row: walk(tree, row), entity, values, vertices)
    return es.from_tree(tree, list(values)), entity, band, scores


def check_witness(model, entity, band, witness):
    """The witness's scores, once it is checked that it lies in the band and survives JSON."""
    copy = es.Product.from_dict(json.loads(json.dumps(witness.to_dict(), allow_nan=False)))
    assert witness in band and copy in band
    scores = es.shap_values(model, entity, witness, exact=True)
    assert es.shap_values(model, entity, copy, exact=True).values.tolist() == scores.values.tolist()
    return scores
