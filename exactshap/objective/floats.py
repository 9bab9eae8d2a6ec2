"""All of a family's scores at once in floats: their values, proved rounding errors, and slopes.

Input k of some gates runs from an absent value at t = 0 to a present one at t = 1. A player's score is the
sum, over its inputs, of the input's change times the integral of the output's derivative by that input.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from exactshap._support.kernels import compiled
from exactshap._support.rationals import Rationals
from exactshap.gates.arithmetic import ROUNDOFF
from exactshap.gates.layout import Gates, heaviest_product
from exactshap.gates.quadrature import Quadrature
from exactshap.objective import Point

_STEP = 2.0**-100  # along the imaginary axis, which gives a derivative without a subtraction
_LEAST_BITS = 950  # a product of at least 2 to minus this does not underflow


class Evaluation(NamedTuple):
    point: Point
    inputs: np.ndarray
    scores: np.ndarray


@dataclass(frozen=True, eq=False)
class FloatScores:
    """Input k belongs to `player[k]`, or to none if that is -1. The `rule` integrates the derivatives."""

    gates: Gates
    player: np.ndarray
    players: int
    rule: Quadrature
    inputs: Callable[[Point], np.ndarray]
    """Three rows: the absent values, the present ones, and the changes. At a vertex, which is any point that
    a solver gives, each is the nearest float, and is 0 only if the exact number is.
    """
    best: Callable[[np.ndarray], Point]
    """The vertex at which a linear function is greatest, given its slopes in the first two of those rows."""

    def at(self, point: Point) -> Evaluation:
        inputs = self.inputs(point)
        return Evaluation(point, inputs, self._scores(inputs))

    def errors(self, vertex: Evaluation) -> np.ndarray:
        """Proved bounds on the scores' errors. They are not finite if floats are out of range.

        A score is a sum of products, each of which is off by a few roundoffs of its own size. The same pass
        on the inputs' absolute values gives the total size of the products. That holds unless a product
        underflows, so the least one is checked first. Then only an exact 0 has an error of 0.
        """
        roundings, node_bits = self._limits
        bits = np.maximum(-np.frexp(vertex.inputs)[1].min(axis=0), 0).astype(np.int64) + node_bits
        if heaviest_product(self.gates, bits) + node_bits > _LEAST_BITS:
            return np.full(self.players, np.inf)
        return self._scores(np.abs(vertex.inputs)) * (2 * roundings * ROUNDOFF)

    def slopes(self, start: Evaluation, weights: np.ndarray) -> np.ndarray:
        """The slopes of a weighted sum of the scores, as `best` takes them. Their errors have no bound."""
        inputs, weight = start.inputs, np.append(weights, 0.0)[self.player]
        adjoints = _integrate_adjoints(self.gates, inputs + 1j * (_STEP * weight * inputs[2]), self.rule)
        own = weight * adjoints.real.sum(axis=0)
        return _finite(adjoints.imag / _STEP + [-own, own])

    def own_slopes(self, start: Evaluation) -> np.ndarray:
        """The same, but each input has the slopes of its own player's score."""
        own = _integrate_adjoints(self.gates, start.inputs, self.rule).sum(axis=0)
        return _finite(np.array([-own, own]))

    def _scores(self, inputs: np.ndarray) -> np.ndarray:
        absent, present = _integrate_adjoints(self.gates, inputs, self.rule)
        return np.bincount(self.player + 1, (absent + present) * inputs[2], self.players + 1)[1:]

    @cached_property
    def _limits(self) -> tuple[int, int]:
        """The most roundings in one product, and the most bits by which a node of the rule shrinks a factor.

        An input rounds 8 times at most, and a gate twice for each edge. The rest are sums of adjoints.
        """
        gates, rule = self.gates, self.rule
        forward = heaviest_product(gates, np.full(gates.inputs, 8), 2)
        least = np.frexp(np.min([rule.s, rule.t, rule.weight]) + 5e-324)[1]
        return forward + 2 * len(gates.left) + gates.inputs + len(rule.t) + 16, 3 - 2 * int(least)


def nonzero_floats(numbers: Rationals) -> np.ndarray:
    """The nearest floats, except that no number becomes 0."""
    return np.where(numbers.floats == 0, numbers.signs * 5e-324, numbers.floats)


def _finite(slopes: np.ndarray) -> np.ndarray:
    return slopes if np.isfinite(slopes).all() else np.zeros_like(slopes)


@compiled
def _integrate_adjoints(gates: Gates, inputs: np.ndarray, rule: Quadrature) -> np.ndarray:
    """The derivatives of the output's integral by each input's absent value, and by its present one."""
    count, start = gates.inputs, gates.start.view(np.uint32)  # numba indexes faster without a sign
    left, right = gates.left.view(np.uint32), gates.right.view(np.uint32)
    totals = np.zeros((2, count), inputs.dtype)
    value = np.zeros(count + len(start) - 1, inputs.dtype)
    for node in range(len(rule.t)):
        s, t, adjoint = rule.s[node], rule.t[node], np.zeros(len(value), inputs.dtype)
        for k in range(count):
            value[k] = s * inputs[0, k] + t * inputs[1, k]
        for g in range(len(start) - 1):
            total = adjoint[0]  # a zero of the inputs' type, real or complex
            for e in range(start[g], start[g + 1]):
                total += value[left[e]] * value[right[e]]
            value[count + g] = total
        adjoint[-1] = rule.weight[node]
        for g in range(len(start) - 2, -1, -1):
            here = adjoint[count + g]
            for e in range(start[g], start[g + 1]):
                adjoint[left[e]] += here * value[right[e]]
                adjoint[right[e]] += here * value[left[e]]
        for k in range(count):
            totals[0, k] += s * adjoint[k]
            totals[1, k] += t * adjoint[k]
    return totals
