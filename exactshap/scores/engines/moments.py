"""A game's exact values from polynomials in t, for large circuits whose gates mostly have few features.

Forwards, each gate gets its polynomial. Backwards, it gets the moments ∫ a(t)·t^k dt of the output's derivative a
by it, for k below its own degree: all that its inputs' scores depend on. So a gate costs what its own degree
asks, where evaluation at nodes charges every gate the degree of the whole circuit.
"""

from __future__ import annotations

from fractions import Fraction
from itertools import pairwise

import numpy as np
from flint import fmpq, fmpq_poly

from exactshap.gates.game import Game


def degrees(game: Game) -> list[int]:
    """The most players in a product of each slot."""
    degree = (game.player >= 0).astype(int).tolist()
    for edges in _edges(game):
        degree.append(max((degree[a] + degree[b] for a, b in edges), default=0))
    return degree


def values(game: Game, degree: list[int]) -> tuple[np.ndarray, Fraction]:
    """Every player's Shapley value, and the empty coalition's worth, with each variable at 0."""
    numbers = [fmpq(top, bottom) for top, bottom in zip(*game.numbers.ratios, strict=True)]
    value = [fmpq_poly([numbers[a], numbers[b] - numbers[a]]) for a, b in game.corners[:, :, 0].tolist()]
    gates, zero = _edges(game), fmpq_poly()
    for edges in gates:
        value.append(sum((value[a] * value[b] for a, b in edges), zero))
    base = value[-1][0]

    # Moment k of a slot of degree d is the coefficient of x^(d - 1 - k), so that a product shifts moments.
    moments = [zero] * len(value)
    moments[-1] = fmpq_poly([fmpq(1, k) for k in range(degree[-1], 0, -1)])
    for edges in reversed(gates):
        own, length = moments.pop(), degree[len(moments)]
        value.pop()
        for edge in edges:
            for a, b in (edge, edge[::-1]):
                if degree[a]:
                    used = own.right_shift(length - degree[a] - degree[b])
                    moments[a] += used.mul_low(value[b], degree[a] + degree[b]).right_shift(degree[b])

    scores = [fmpq()] * game.players
    for k in np.flatnonzero(game.player >= 0).tolist():
        scores[game.player[k]] += moments[k][0] * value[k][1]
    return np.array([_fraction(score) for score in scores], dtype=object), _fraction(base)


def _edges(game: Game) -> list[list[tuple[int, int]]]:
    """Each gate's pairs of operands."""
    pairs, start = (
        list(zip(game.gates.left.tolist(), game.gates.right.tolist(), strict=True)),
        game.gates.start,
    )
    return [pairs[first:stop] for first, stop in pairwise(start.tolist())]


def _fraction(number: fmpq) -> Fraction:
    return Fraction(int(number.p), int(number.q))
