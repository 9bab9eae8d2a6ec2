"""A game's values over a box, in floats."""

from __future__ import annotations

import numpy as np

from exactshap.gates.quadrature import gauss_rule
from exactshap.objective import Point
from exactshap.objective.box.derivative import Derivatives
from exactshap.objective.floats import FloatScores, nonzero_floats


def float_values(derivatives: Derivatives) -> FloatScores:
    game, owner = derivatives.game, derivatives.game.variable + 1
    own, changes = np.split(nonzero_floats(derivatives.grid.numbers)[derivatives.corners[:-2]], 2)
    first, last = np.concatenate([own, changes[:, :1]], axis=1).T.copy()  # at each end of the variable
    steps = last[:2] - first[:2]

    def inputs(point: Point) -> np.ndarray:
        z = np.fromiter((0, *point), float)[owner]
        return first * (1 - z) + last * z

    def best(slopes: np.ndarray) -> Point:
        gains = np.bincount(owner, (slopes * steps).sum(axis=0), game.variables + 1)[1:]
        return tuple((gains > 0).astype(int).tolist())

    rule = gauss_rule(game.index, max(game.degree - 1, 0))
    return FloatScores(game.gates, game.player, game.players, rule, inputs, best)
