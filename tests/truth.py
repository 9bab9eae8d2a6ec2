"""Brute force from the definitions. Nothing here calls the code under test, but for a model's `predict`."""

from fractions import Fraction
from itertools import combinations, product
from math import factorial, prod


def shapley(players, worth):
    """Each player's Shapley value, for a worth that takes a frozenset."""
    n = len(players)
    worths = {frozenset(c): worth(frozenset(c)) for size in range(n + 1) for c in combinations(players, size)}
    return {
        player: sum(
            Fraction(factorial(len(c)) * factorial(n - len(c) - 1), factorial(n))
            * (worths[c | {player}] - value)
            for c, value in worths.items()
            if player not in c
        )
        for player in players
    }


def tabulated(model):
    """A circuit as an exact function of a mapping, which remembers its answers."""
    known = {}

    def function(entity):
        key = tuple(entity[name] for name in model.features)
        if key not in known:
            known[key] = model.predict(key, exact=True)
        return known[key]

    return function


def product_scores(function, entity, marginals):
    """SHAP scores under independent features. A marginal is P(1), or a mapping of values to probabilities."""
    laws = {name: p if isinstance(p, dict) else {0: 1 - p, 1: p} for name, p in marginals.items()}

    def worth(coalition):
        options = [[(entity[name], 1)] if name in coalition else laws[name].items() for name in entity]
        return sum(
            prod(p for _, p in draw) * function(dict(zip(entity, (value for value, _ in draw), strict=True)))
            for draw in product(*options)
        )

    return shapley(list(entity), worth)


def vertex_scores(model, entity, box):
    """The scores at every vertex of a box."""
    function = tabulated(model)
    vertices = product(*(sorted(set(box[name])) for name in entity))
    return [product_scores(function, entity, dict(zip(entity, vertex, strict=True))) for vertex in vertices]
