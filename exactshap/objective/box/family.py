"""The players' values in a game whose numbers are uncertain."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from exactshap._support.deadline import Deadline
from exactshap.data.targets import Term
from exactshap.gates.arithmetic import PRIME_BITS
from exactshap.gates.game import Game
from exactshap.objective import Point
from exactshap.objective.box.derivative import Derivatives
from exactshap.objective.box.enclosure import enclose, enclose_values
from exactshap.objective.box.floats import float_values
from exactshap.objective.box.integral import Integral
from exactshap.objective.family import WRITABLE, ScoreFamily
from exactshap.objective.floats import FloatScores

_MARGIN = 3  # an exact pass is begun only with this many times its estimated time left


class GameFamily(ScoreFamily[Integral]):
    """The players' values in a game, over the box of its variables."""

    has_interactions = False
    """Whether the game's second derivatives are the interactions between a model's features."""

    def __init__(self, game: Game, names: Sequence[str], witness: Callable[[Point], Any]) -> None:
        self.game, self.names, self._witness = game, tuple(names), witness
        self.origin: Point = (0,) * game.variables
        self.centre: Point = (Fraction(1, 2),) * game.variables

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

    def combination(self, terms: Mapping[Term, int]) -> Integral:
        """A sum of whole multiples of values and interactions."""
        return self._derivatives.combination(terms)

    def scores(self, point: Point) -> Sequence[Fraction]:
        return self.game.values(point, exact=True)[0].tolist()

    def in_floats(self) -> FloatScores:
        return float_values(self._derivatives)

    def trial_points(self, chosen: Sequence[int], deadline: Deadline) -> Iterator[Point]:
        """If time is too short to search for every score: two opposite vertices.

        At the first, each variable is at the end that raises its own player's value. A search's first step
        takes about as long as an exact pass, and finds better vertices.
        """
        seconds = self.exact_seconds
        if len(self.names) > WRITABLE or not _MARGIN * seconds < deadline.remaining < len(chosen) * seconds:
            return
        with np.errstate(all="ignore"):
            floats = self.in_floats()
            slopes = floats.own_slopes(floats.at(self.centre))
            raising, lowering = floats.best(slopes), floats.best(-slopes)
        yield raising
        if _MARGIN * seconds < deadline.remaining:
            yield lowering

    def witness(self, point: Point) -> Any:
        return self._witness(point)

    def rough_bounds(self) -> Sequence[tuple[Fraction, Fraction]]:
        ends = enclose_values(self._derivatives, Deadline()).tolist()
        return [_finite(low, high, self.game.grid.bits) for low, high in ends]

    def rough_bounds_of(self, terms: Mapping[Term, int]) -> tuple[Fraction, Fraction]:
        """Proved bounds on a `combination`."""
        integral = self.combination(terms)
        low, high, *_ = enclose(integral, Deadline(), slopes=False)
        return _finite(low, high, integral.grid.bits)


def _finite(low: float, high: float, bits: int) -> tuple[Fraction, Fraction]:
    """Bounds as Fractions, with ±2^`bits` where floats overflowed."""
    return Fraction(low if math.isfinite(low) else -(2**bits)), Fraction(
        high if math.isfinite(high) else 2**bits
    )
