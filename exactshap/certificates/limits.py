"""Why no certificate can be made. Estimates of the checker's work keep to the sizes that it takes."""

from __future__ import annotations

from typing import Any

import numpy as np

from exactshap import checker
from exactshap._support.deadline import Deadline
from exactshap.circuit import Circuit
from exactshap.circuit.ir import DECISION
from exactshap.errors import ExactShapError, LimitError
from exactshap.gates.game import Game
from exactshap.gates.products import count_multiplications
from exactshap.objective.box.family import GameFamily
from exactshap.objective.family import ScoreFamily

INEXACT = "scores on the response's scale are not exact"
MAX_RANKED = 1_000
"""A ranking can need a statement for each pair of features."""

_SAMPLED_ROWS = 8
_NEAR = 5  # an estimate that is within this factor of its limit may be on the wrong side of it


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


class Effort:
    """Estimates of the checker's work. Past a limit they refuse, and `near` one only the checker can tell."""

    def __init__(self, deadline: Deadline) -> None:
        self.deadline, self.near = deadline, False
        self._steps, self._terms, self._length = 0.0, 0.0, 1
        self.per_goal = 0.0
        """The steps to evaluate a witness, or to sort the rows."""

    def _expect(self, amount: float, limit: int, what: str, remedy: str = "use a smaller model") -> None:
        within(amount, limit, what, remedy)
        self.near |= _NEAR * amount > limit

    def add_model(self, circuit: Circuit) -> None:
        """The checker keeps each node and edge as it is read, as it is merged and as a gate."""
        sizes, nodes = np.array([domain.size for domain in circuit.domains], dtype=np.int64), circuit.nodes
        within(max(len(sizes), sizes.max(initial=0)), checker.MAX_SET, "features, or cells of one feature")
        within(sizes.sum(), 10 * checker.MAX_SET, "cells in all")
        tested = sizes[circuit.tests.feature[nodes.label[nodes.kind == DECISION]]]
        sets = 3 * (tested.sum() + len(sizes) * len(circuit)) / 2000  # a large set counts as several terms
        self._terms = 3 * len(circuit) + 4 * len(nodes.child) + sets
        self._expect(self._terms, checker.MAX_TERMS, "terms")

    def add_scores(self, family: ScoreFamily[Any], count: int) -> None:
        """For a box or a drift, whose checker builds `count` of the scores."""
        if not isinstance(family, GameFamily):
            raise refusal(
                "the checker takes a Box of features that are 0 or 1, not intervals on other values"
            )
        game: Game = family.game
        bits = game.grid.denominator.bit_length() + game.grid.bits
        self._expect(bits, checker.MAX_BITS, "bits in a number", "use shorter numbers, or a smaller model")
        self._length = 1 + bits // 1500
        # A score's own terms are those above its feature's tests. In a tree, an edge is above few features'.
        each = max(count * game.degree / max(game.players, 1), min(count, 1))
        self._terms += terms(len(game.gates.left), game.degree) * (1 + each / 2) * self._length
        self._expect(
            self._terms, checker.MAX_TERMS, "terms", "certify fewer features, or use a smaller model"
        )
        self.per_goal = 4 * self._terms / max(count, 1) / self._length

    def add_rows(self, circuit: Circuit, entity: np.ndarray, rows: np.ndarray) -> None:
        """For whole rows, given as cells. The checker lists the paths between the entity and each row."""
        gates, constants, literals = circuit.lowered
        present, counts = literals.holding(entity), []
        for row in rows[:: 1 + len(rows) // _SAMPLED_ROWS]:
            live = np.append(np.ones(len(constants)), present | literals.holding(row))
            counts.append(count_multiplications(gates, live.astype(np.int8), 1e30))
        self._expect(max(counts), checker.MAX_TERMS // 8, "paths between the entity and a row")
        remedy = "use fewer rows, or a smaller model"
        self._expect(self._terms + rows.size / 4, checker.MAX_TERMS, "terms", remedy)
        self._steps = len(rows) * (len(gates.left) + 20 * float(np.mean(counts)))
        self._expect(self._steps, checker.MAX_STEPS, "operations", remedy)
        self.per_goal = 100 * len(rows)

    def holds_expansion(self, products: float) -> bool:
        """Whether the checker surely has room to multiply a score out. It holds a few terms for a product."""
        return _NEAR * products * self._length <= checker.MAX_TERMS

    def add(self, steps: float) -> None:
        """Count the steps for a goal, or for part of its proof. These estimates err on the high side."""
        self.deadline.check()
        self._steps += steps * self._length
        remedy = "certify fewer features, or use a smaller region"
        within(self._steps, checker.MAX_STEPS, "operations", remedy)


class TimedBudget(checker.WorkBudget):
    """The checker's own count of its work, which also stops at a deadline."""

    def __init__(self, deadline: Deadline) -> None:
        self._deadline = deadline

    def spend(self, steps: int = 0, kept: int = 0, held: int = 0, bits: int = 0) -> None:
        checker.need(not self._deadline.expired(), "time ran out, so raise the time limit")
        super().spend(steps, kept, held, bits)
