"""What `Game.values` does not cover: the worths of given coalitions, and numbers that are formulas."""

from __future__ import annotations

from itertools import pairwise

import numpy as np

from exactshap.causal.networks.inference import Piece
from exactshap.causal.networks.slides import Pool, Slides
from exactshap.causal.numbers import Arithmetic
from exactshap.errors import LimitError
from exactshap.gates.arithmetic import Floats, Lanes, Residues, gauss_lanes
from exactshap.gates.layout import Gates, heaviest_product
from exactshap.gates.passes import integrate

MAX_SYMBOLIC_TERMS = 20_000


class Evaluator:
    """A piece's output when each input is 0, 1 or its own `entry`, all of which are places in the pool."""

    def __init__(self, piece: Piece, entry: np.ndarray, pool: Pool, arithmetic: Arithmetic) -> None:
        self._gates, self._arithmetic = piece.gates, arithmetic
        self._system: Floats | Residues | None = None
        if arithmetic.symbolic:
            self._symbols = arithmetic.array(pool.numbers)
        elif arithmetic.exact:
            ones = np.ones_like(entry)
            hull = Slides(piece.gates, piece.node, ones, -ones, np.stack([entry, entry], axis=1))
            self._system = hull.game(pool, 0).grid.residues()
        else:
            self._system = Floats(pool.rationals)
        self.cost = piece.gates.inputs * self._system.table.shape[1] if self._system else piece.gates.slots
        """The numbers held for each lane."""

    def __call__(self, places: np.ndarray) -> np.ndarray:
        """From inputs × lanes."""
        gates, system, count = self._gates, self._system, places.shape[1]
        if system is None:
            return _forward(gates, self._symbols[places], self._arithmetic)[-1]
        table, own = system.table[places].reshape(gates.inputs, -1), np.arange(gates.inputs, dtype=np.int32)
        each = system.lanes(0) if self._arithmetic.exact else gauss_lanes(0)
        lanes = Lanes(*(np.tile(field, count) for field in each))
        totals = integrate(
            gates, table, own, own, lanes._replace(column=np.arange(len(lanes.t), dtype=np.int32))
        )
        return self._arithmetic.array(system.read(totals.reshape(count, -1)))


def symbolic_values(
    slides: Slides, numbers: np.ndarray, players: int, arithmetic: Arithmetic
) -> tuple[np.ndarray, np.ndarray]:
    """What `Game.values` gives, for numbers that are objects: Owen's integral, by one backward pass."""
    gates, player = slides.gates, slides.player
    t, weights = arithmetic.quadrature(max(heaviest_product(gates, (player >= 0).astype(np.int64)) - 1, 0))
    first = numbers[slides.absent[:, 0]]
    slope = numbers[np.where(player >= 0, slides.present, slides.absent[:, 0])] - first
    value = _forward(gates, first[:, None] + slope[:, None] * t, arithmetic)
    adjoint = arithmetic.zeros(*value.shape)
    adjoint[-1] = weights
    for slot, (start, stop) in reversed(list(enumerate(pairwise(gates.start.tolist()), gates.inputs))):
        _check_size(adjoint[slot])
        for a, b in zip(gates.left[start:stop].tolist(), gates.right[start:stop].tolist(), strict=True):
            adjoint[a] += adjoint[slot] * value[b]
            adjoint[b] += adjoint[slot] * value[a]
    values, owned = arithmetic.zeros(players), np.flatnonzero(player >= 0)
    np.add.at(values, player[owned], adjoint[owned].sum(axis=1) * slope[owned])
    return values, value[-1, 0]  # the first node is t = 0


def _forward(gates: Gates, inputs: np.ndarray, arithmetic: Arithmetic) -> np.ndarray:
    value = arithmetic.zeros(gates.slots, inputs.shape[1])
    value[: gates.inputs] = inputs
    for slot, (start, stop) in enumerate(pairwise(gates.start.tolist()), gates.inputs):
        if start < stop:
            value[slot] = (value[gates.left[start:stop]] * value[gates.right[start:stop]]).sum(axis=0)
            _check_size(value[slot])
    return value


def _check_size(lanes: np.ndarray) -> None:
    if max(len(number.top) for number in lanes) > MAX_SYMBOLIC_TERMS:
        raise LimitError(
            f"these formulas have more than {MAX_SYMBOLIC_TERMS:,} terms: give numbers for some symbols"
        )
