"""Named scores that vary together over one region."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from functools import cached_property
from typing import Any, Protocol

from exactshap.deadline import Deadline
from exactshap.gates.arithmetic import PRIME_BITS
from exactshap.gates.game import Game
from exactshap.objective import Objective, Point
from exactshap.objective.derivative import Derivatives
from exactshap.objective.enclosure import enclose_values
from exactshap.objective.integral import Integral


class ScoreFamily(Protocol):
    """All that intervals, decisions and rankings need to know about scores."""

    names: tuple[str, ...]
    output: str
    """What is explained."""
    origin: Point
    """Some point of the region."""

    @property
    def exact_seconds(self) -> float:
        """Roughly how long `scores` takes. It cannot be cut short."""

    def objective(self, signs: Mapping[int, int]) -> Objective:
        """The sum of up to two scores, given by position, each with a sign of 1 or −1."""

    def scores(self, point: Point) -> Sequence[Fraction]:
        """Every score at a point, exactly."""

    def witness(self, point: Point) -> Any:
        """A point, as the distribution or causal model that users see."""

    def rough_bounds(self) -> Sequence[tuple[Fraction, Fraction]]:
        """Proved bounds on every score, for about the cost of one evaluation."""


class GameFamily:
    """The Shapley values of a game, over the box of its variables."""

    def __init__(
        self, game: Game, names: Sequence[str], output: str, witness: Callable[[Point], Any]
    ) -> None:
        self.game, self.names, self.output, self._witness = game, tuple(names), output, witness
        self.origin: Point = (0,) * game.variables

    @cached_property
    def _derivatives(self) -> Derivatives:
        return Derivatives(self.game)

    @property
    def exact_seconds(self) -> float:
        game = self.game
        primes = 2 + game.grid.denominator.bit_length() / PRIME_BITS
        return 2e-9 * len(game.gates.left) * game.degree * primes

    def objective(self, signs: Mapping[int, int]) -> Integral:
        return self._derivatives.objective(signs)

    def scores(self, point: Point) -> Sequence[Fraction]:
        return self.game.values(point, exact=True)[0].tolist()

    def witness(self, point: Point) -> Any:
        return self._witness(point)

    def rough_bounds(self) -> Sequence[tuple[Fraction, Fraction]]:
        most = Fraction(2**self.game.grid.bits)
        return [
            (Fraction(low) if math.isfinite(low) else -most, Fraction(high) if math.isfinite(high) else most)
            for low, high in enclose_values(self._derivatives, Deadline()).tolist()
        ]
