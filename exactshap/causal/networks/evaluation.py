"""Gates at given inputs, in any of the causal number systems. Inputs are an array of inputs × lanes."""

from __future__ import annotations

from itertools import pairwise

import numpy as np

from exactshap.causal.networks.slides import Slides
from exactshap.causal.numbers import Arithmetic
from exactshap.errors import LimitError
from exactshap.gates.arithmetic import Lanes
from exactshap.gates.layout import Gates, heaviest_product
from exactshap.gates.passes import integrate

MAX_SYMBOLIC_TERMS = 20_000


def outputs(gates: Gates, inputs: np.ndarray, arithmetic: Arithmetic) -> np.ndarray:
    """The output in each lane."""
    if arithmetic.exact:
        return _forward(gates, inputs, arithmetic)[-1]
    zeros, ones = np.zeros(inputs.shape[1]), np.ones(inputs.shape[1])
    lanes = Lanes(zeros, ones, ones, np.arange(len(ones), dtype=np.int32), zeros, zeros, zeros)
    own = np.arange(gates.inputs, dtype=np.int32)
    return integrate(gates, np.ascontiguousarray(inputs), own, own, lanes)[0]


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
    if hasattr(lanes[0], "top") and max(len(number.top) for number in lanes) > MAX_SYMBOLIC_TERMS:
        raise LimitError(
            f"these formulas have more than {MAX_SYMBOLIC_TERMS:,} terms: give numbers for some symbols"
        )
