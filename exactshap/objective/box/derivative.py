"""The values of a game with uncertain numbers, as objectives."""

from __future__ import annotations

from collections.abc import Mapping
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from exactshap._support.kernels import compiled
from exactshap._support.rationals import Rationals
from exactshap.data.targets import Term
from exactshap.gates.game import Game, Pool
from exactshap.gates.grid import Grid
from exactshap.gates.layout import Gates, prune
from exactshap.objective.box.integral import Integral


class _Derived(NamedTuple):
    """Some gates, and the place of each of their inputs in the shared list."""

    gates: Gates
    inputs: np.ndarray


class Derivatives:
    """A player's value is the integral of the gates' derivative as that player's inputs move to `present`.

    The derivatives share one list of inputs: the game's own, the slope in t of each of them, then 1 and −1.
    An interaction takes a second derivative.
    """

    def __init__(self, game: Game) -> None:
        self.game = game
        numbers, count = game.numbers, len(game.numbers)
        absent, present = game.corners[:, 0], game.corners[:, 1]
        steps = np.where(absent == present, 0, absent.astype(np.int64) * count + present)
        distinct, which = np.unique(steps, return_inverse=True)
        slopes = Pool()  # equal slopes share a place, so one that is the same at both ends does not move
        places = slopes.place(numbers[step % count] - numbers[step // count] for step in distinct.tolist())
        extended = Rationals.join(numbers, Rationals.of([1, -1, *slopes.numbers]))
        units = np.broadcast_to(count + np.arange(2)[:, None, None], (2, 2, 2))
        slope_corners = np.repeat(count + 2 + places[which].reshape(-1, 1, 2), 2, axis=1)
        self.grid = Grid(extended, game.grid.denominator, game.grid.bits)
        self.corners = np.concatenate([game.corners, slope_corners, units]).astype(np.int32)
        self._variable = np.concatenate([game.variable, game.variable, [-1, -1]]).astype(np.int32)
        self._nonzero = np.asarray(extended.signs[self.corners].any(axis=(1, 2)))

    def objective(self, signs: Mapping[int, int]) -> Integral:
        """The sum of up to two players' values, each with a sign of 1 or −1."""
        gates, kept = self._first(signs)
        variable, corners = self._variable[kept], self.corners.take(kept, 0)
        return Integral(gates, self.game.variables, variable, corners, self.grid, self.game.index)

    def combination(self, terms: Mapping[Term, int]) -> Integral:
        """A sum of whole multiples of values and of entries of the matrix of interactions.

        An entry is half a second derivative. On the diagonal it is the value less the line's other entries.
        """
        game, parts = self.game, []
        for (i, *other), factor in terms.items():
            first = self._first({i: 1})
            if other in ([], [i]):
                parts.append((first, Fraction(factor)))
            if other:
                moving = game.player >= 0 if other == [i] else game.player == other[0]
                parts.append((self._again(first, moving), Fraction(-factor if other == [i] else factor, 2)))
        gates = _weighted_sum([part.gates for part, _ in parts])
        numbers = Rationals.join(self.grid.numbers, Rationals.of(factor for _, factor in parts))
        inputs = np.concatenate([part.inputs for part, _ in parts])
        factors = np.repeat(np.arange(len(self.grid.numbers), len(numbers), dtype=np.int32), 4)
        corners = np.concatenate([self.corners[inputs], factors.reshape(-1, 2, 2)])
        variable = np.append(self._variable[inputs], np.full(len(parts), -1, dtype=np.int32))
        spare_bits = (game.players * sum(map(abs, terms.values()))).bit_length()
        grid = Grid(numbers, 2 * self.grid.denominator, self.grid.bits + spare_bits)
        return Integral(gates, game.variables, variable, corners, grid, game.index).restrict()

    def _first(self, signs: Mapping[int, int]) -> _Derived:
        players, negative = np.array(list(signs), dtype=np.int64), np.array(list(signs.values())) < 0
        derived = _differentiate(self.game.gates, self.game.player, players, negative)
        return _Derived(*prune(Gates(len(self.corners), *derived), self._nonzero))

    def _again(self, first: _Derived, moving: np.ndarray) -> _Derived:
        """The derivative of a derivative, as these inputs of the game move together."""
        count = len(moving)
        own = first.inputs < count
        player = np.where(own & moving[first.inputs * own], 0, -1).astype(np.int32)
        derived = _differentiate(first.gates, player, np.zeros(1, dtype=np.int64), np.zeros(1, dtype=bool))
        inputs = np.concatenate([first.inputs, (first.inputs + count) * own, [2 * count, 2 * count + 1]])
        gates, kept = prune(Gates(len(inputs), *derived), self._nonzero[inputs])
        return _Derived(gates, inputs[kept])


def _weighted_sum(parts: list[Gates]) -> Gates:
    """The inputs are those of each part in turn, and then a weight for each part."""
    weights = sum(part.inputs for part in parts) + np.arange(len(parts))
    inputs, slots, sizes, left, right, outputs = 0, weights[-1] + 1, [], [], [], []
    for part in parts:
        place = np.append(inputs + np.arange(part.inputs), slots + np.arange(part.slots - part.inputs))
        inputs, slots = inputs + part.inputs, place[-1] + 1
        sizes.append(np.diff(part.start))
        left.append(place[part.left])
        right.append(place[part.right])
        outputs.append(place[-1])
    arrays = (
        np.hstack([0, *sizes, len(parts)]).cumsum(),
        np.hstack([*left, weights]),
        np.hstack([*right, outputs]),
    )
    return Gates(inputs + len(parts), *(array.astype(np.int32) for array in arrays))


@compiled
def _differentiate(
    gates: Gates, player: np.ndarray, chosen: np.ndarray, negative: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The gates, then their derivatives for each chosen player by the product rule, then the signed sum."""
    inputs, count, edges = gates.inputs, len(gates.start) - 1, len(gates.left)
    shift = inputs + 2
    start = np.empty(count * (1 + len(chosen)) + 2, dtype=np.int32)
    left = np.empty(edges * (1 + 2 * len(chosen)) + len(chosen), dtype=np.int32)
    right = np.empty(len(left), dtype=np.int32)
    for g in range(count + 1):
        start[g] = gates.start[g]
    for e in range(edges):
        left[e] = gates.left[e] + (shift if gates.left[e] >= inputs else 0)
        right[e] = gates.right[e] + (shift if gates.right[e] >= inputs else 0)
    made = count
    roots = np.empty(len(chosen), dtype=np.int32)
    for turn in range(len(chosen)):
        derivative = np.full(inputs + count, -1, dtype=np.int32)
        for k in range(inputs):
            if player[k] == chosen[turn]:
                derivative[k] = inputs + k
        for g in range(count):
            for e in range(gates.start[g], gates.start[g + 1]):
                if derivative[gates.left[e]] >= 0:
                    left[edges], right[edges] = derivative[gates.left[e]], right[e]
                    edges += 1
                if derivative[gates.right[e]] >= 0:
                    left[edges], right[edges] = left[e], derivative[gates.right[e]]
                    edges += 1
            if edges > start[made]:
                derivative[inputs + g] = inputs + shift + made
                made += 1
                start[made] = edges
        roots[turn] = derivative[-1]
    for turn in range(len(chosen)):
        if roots[turn] >= 0:
            left[edges], right[edges] = 2 * inputs + negative[turn], roots[turn]
            edges += 1
    start[made + 1] = edges
    return start[: made + 2], left[:edges], right[:edges]
