"""Why no certificate can be made. Estimates of the checker's work keep to the sizes that it takes."""

from __future__ import annotations

from typing import Any

import numpy as np

from exactshap import checker
from exactshap._support.deadline import Deadline
from exactshap.circuit import Circuit
from exactshap.errors import ExactShapError, LimitError
from exactshap.gates.game import Game
from exactshap.gates.products import count_multiplications
from exactshap.objective.box.family import GameFamily
from exactshap.objective.family import ScoreFamily

INEXACT = "scores on the response's scale are not exact"
MAX_RANKED = 1_000
"""A ranking can need a statement for each pair of features."""

_SAMPLED_ROWS = 8


def refusal(reason: str, kind: type[ExactShapError] = ExactShapError) -> ExactShapError:
    return kind(f"no certificate can be made, since {reason}")


def within(amount: float, limit: int, what: str, remedy: str = "use a smaller model") -> None:
    if amount > limit:
        raise refusal(
            f"the checker takes at most {limit:,} {what}, and this needs more: {remedy}", LimitError
        )


def terms(edges: int, degree: int) -> float:
    """About how many terms the checker's sums have for some gates: one for each edge and coalition size."""
    return edges * (degree + 2) / 2


def check_model(circuit: Circuit) -> None:
    """The checker keeps each node and edge as it is read, as it is routed and as a gate."""
    within(3 * len(circuit) + 4 * len(circuit.nodes.child), checker.MAX_TERMS, "terms")


def check_scores(family: ScoreFamily[Any], count: int) -> None:
    """For a box or a drift, whose checker builds `count` of the scores."""
    if not isinstance(family, GameFamily):
        raise refusal("the checker takes a Box of features that are 0 or 1, not of intervals on other values")
    game: Game = family.game
    bits = game.grid.denominator.bit_length() + game.grid.bits
    within(bits, checker.MAX_BITS, "bits in a number", "use shorter numbers, or a smaller model")
    # A score's own terms are those above its feature's tests. In a tree, each edge is above few features'.
    each = max(count * game.degree / max(game.players, 1), min(count, 1))
    size = terms(len(game.gates.left), game.degree) * (1 + each / 2) * (1 + bits // 1500)
    within(size, checker.MAX_TERMS, "terms", "certify fewer features, or use a smaller model")


def check_rows(circuit: Circuit, entity: np.ndarray, rows: np.ndarray) -> None:
    """For whole rows, given as cells. The checker lists the paths between the entity and each row."""
    gates, constants, literals = circuit.lowered
    present, counts = literals.holding(entity), []
    for row in rows[:: 1 + len(rows) // _SAMPLED_ROWS]:
        live = np.append(np.ones(len(constants)), present | literals.holding(row))
        counts.append(count_multiplications(gates, live.astype(np.int8), 1e30))
    within(max(counts), checker.MAX_TERMS // 8, "paths between the entity and a row")
    steps = len(gates.left) + 20 * np.mean(counts)
    within(len(rows) * steps, checker.MAX_STEPS, "operations", "use fewer rows, or a smaller model")


class Effort:
    """The steps that the proofs so far will cost the checker."""

    def __init__(self, deadline: Deadline) -> None:
        self.deadline, self._steps = deadline, 0.0

    def add(self, steps: float) -> None:
        self.deadline.check()
        self._steps += steps
        within(
            self._steps, checker.MAX_STEPS, "operations", "certify fewer features, or use a smaller region"
        )
