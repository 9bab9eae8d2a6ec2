"""Whether a certificate's claim is true, by brute force. It shares no code with the checker."""

import json
import operator
from fractions import Fraction
from functools import cache
from itertools import permutations, product

from exactshap import checker
from tests.truth import product_scores


def accepted(document):
    try:
        checker.check(json.dumps(document).encode())
    except checker.Rejected:
        return False
    return True


def predict(model, row):
    """The model's output, as docs/certificates.md defines it."""

    def cell(feature, value):
        _, cuts, named = feature
        if value in named:
            return named.index(value) + (0 if cuts is None else len(cuts) + 1)
        return sum(Fraction(cut) < Fraction(value) for cut in cuts)

    cells, gates = list(map(cell, model["features"], row)), [1]
    for j, terms in model["gates"]:
        passed = [t for t in terms if t[1] is None or any(start <= cells[j] < end for start, end in t[1])]
        gates.append(sum(Fraction(k) * gates[a] * gates[b] for k, _, a, b in passed))
    return gates[-1]


def extreme_scores(document):
    """The scores at points among which are the extremes of every sum of scores."""
    region, names = document["region"], [name for name, _, _ in document["model"]["features"]]
    entity = {name: json.dumps(document["entity"][name]) for name in names}  # as text, to be hashable
    output = cache(lambda row: predict(document["model"], list(map(json.loads, row))))

    def function(row):
        return output(tuple(row[name] for name in names))

    def law(marginal, z):
        pairs = [(json.dumps(value), Fraction(ends[z])) for value, *ends in marginal]
        return {x: sum(p for y, p in pairs if y == x) for x, _ in pairs}

    def against(row):
        return product_scores(
            function, entity, {n: {json.dumps(x): 1} for n, x in zip(names, row, strict=True)}
        )

    def mean(rows, weights):
        return {name: sum(w * row[name] for row, w in zip(rows, weights, strict=True)) for name in names}

    if "marginals" in region:
        ends = [[law(region["marginals"][name], z) for z in (0, 1)] for name in names]
        return [product_scores(function, entity, dict(zip(names, at, strict=True))) for at in product(*ends)]
    if "tables" in region:
        return [
            mean(list(map(against, t)), [Fraction(1, len(t))] * len(t)) for t in region["tables"].values()
        ]
    rows = list(map(against, region["rows"]))
    weights = _greedy(
        len(rows), **{key: Fraction(region[key]) for key in ("factor", "share") if key in region}
    )
    return [mean(rows, order) for order in set(permutations(weights))]


def _greedy(n, factor=None, share=None):
    """The weights that favour the first rows most. Their permutations hold the region's vertices."""
    weights = [Fraction(1, n) / (factor or 1)] * n
    left = 1 - sum(weights) if factor else share
    for k in range(n) if factor else reversed(range(1, n)):
        moved = min(left, factor / n - weights[k] if factor else weights[k])
        weights[k], left = weights[k] + (moved if factor else -moved), left - moved
    weights[0] += 1 - sum(weights)
    return weights


RELATIONS = {
    "below": operator.lt,
    "at most": operator.le,
    "exactly": operator.eq,
    "at least": operator.ge,
    "above": operator.gt,
}


def is_true(document):
    points = extreme_scores(document)

    def holds(end, names, relation, value):
        values = [at[names[0]] - sum(at[name] for name in names[1:]) for at in points]
        return RELATIONS[relation]({"least": min, "greatest": max}[end](values), Fraction(value))

    return all(holds(*statement) for statement in document["claim"])
