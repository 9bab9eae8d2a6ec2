"""The responsibility score of Bertossi, Li, Schleich, Suciu and Vagena (2020), for Boolean models."""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from exactshap._support.deadline import Deadline, Expired
from exactshap.circuit import Circuit
from exactshap.data.values import as_label
from exactshap.distributions.marginal import Marginal, Segment
from exactshap.errors import brief
from exactshap.gates.game import Game, Pool
from exactshap.gates.layout import Gates
from exactshap.scores.contingencies import check_boolean, not_bits, smallest_contingencies


@dataclass(frozen=True)
class Resp:
    """The responsibility score, for a model whose output and features are all 0 or 1.

    It is the probability that the feature differs from the entity, over 1 + k. Here k is the fewest other
    features to flip, keeping the output, until flipping this one changes it. If none will do, the score is 0.

    Example:
        >>> import exactshap as es
        >>> model, box = es.from_formula("x | y"), es.Box({"x": (0.2, 0.4), "y": 0.5})
        >>> es.shap_intervals(model, [1, 1], box, index=es.indices.Resp())["x"]
        [3/10, 2/5]
    """

    def __str__(self) -> str:
        return "RESP"


def bits(circuit: Circuit, columns: Sequence[np.ndarray]) -> np.ndarray:
    """Rows × features of 0 and 1, for a model that has been checked to be Boolean."""
    check_boolean(circuit)
    labels = [list(map(as_label, column.tolist())) for column in columns]
    for name, own in zip(circuit.features, labels, strict=True):
        for odd in set(own) - {0, 1}:
            raise not_bits(name, f"the entity has the value {brief(odd)}")
    return np.array(labels, dtype=int).T


def resp_scores(circuit: Circuit, rows: np.ndarray, marginals: Sequence[Marginal]) -> np.ndarray:
    """Rows × features of Fractions, for rows of `bits`."""
    ones, known = list(map(_probability, marginals, circuit.features)), {}
    for row in dict.fromkeys(map(tuple, rows.tolist())):
        shares = responsibilities(circuit, row, Deadline())
        known[row] = [share * abs(bit - p) for share, bit, p in zip(shares, row, ones, strict=True)]
    return np.array([known[tuple(row)] for row in rows.tolist()], dtype=object)


def resp_game(
    circuit: Circuit, entity: Sequence[int], segments: Sequence[Segment], shares: Sequence[Fraction]
) -> Game:
    """An additive game, in which each player gains its score. Variable j moves feature j's marginal.

    `shares` holds the `responsibilities`.
    """
    ones = [
        [_probability(end, name) for end in own] for own, name in zip(segments, circuit.features, strict=True)
    ]
    pool, n = Pool(), len(segments)
    losses = (
        -share * abs(bit - p) for share, bit, ends in zip(shares, entity, ones, strict=True) for p in ends
    )
    absent, own = np.append(pool.place(losses), [1, 1]).reshape(-1, 2), np.arange(n)
    start, left, right = np.append(np.arange(n + 1), 2 * n), np.append(own, n + 1 + own), np.full(2 * n, n)
    gates = Gates(n + 1, *(array.astype(np.int32) for array in (start, left, right)))  # input n is 1
    player = np.append(own, -1)
    variable = np.where(absent[:, 0] != absent[:, 1], player, -1)
    return Game.of(gates, pool, n, player, np.append(0 * own, 1), absent, n, variable)


def responsibilities(
    circuit: Circuit, entity: Sequence[int], deadline: Deadline, features: Sequence[int] | None = None
) -> list[Fraction]:
    """1 / (1 + the size of a smallest contingency) for each feature, or the first few if time runs out."""
    shares = []
    with suppress(Expired):
        for size in smallest_contingencies(circuit, entity, features or range(len(entity)), deadline):
            shares.append(Fraction(0) if size == math.inf else Fraction(1, 1 + int(size)))
    return shares


def _probability(marginal: Marginal, name: str) -> Fraction:
    if marginal.probability is None:
        raise not_bits(name, "the distribution gives it other values")
    return marginal.probability
