"""What every method offers. Solvers only maximise: a minimum is the maximum of `-objective`."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Protocol, TypeVar

from exactshap._support.deadline import Deadline
from exactshap._support.rationals import float_below
from exactshap._support.unsettled import Cause
from exactshap.objective import Objective, Point

Kind = TypeVar("Kind", bound=Objective, contravariant=True)
Outcome = TypeVar("Outcome")

Resume = Callable[[Deadline], Outcome]
"""Goes on with a search from where its deadline stopped it. Call it once: its outcome brings the next."""


@dataclass(frozen=True)
class Goal:
    """A value of at least `threshold`, or above it if `strict`."""

    threshold: Fraction
    strict: bool = False

    def met_by(self, value: Fraction | float) -> bool:
        return value > self.threshold if self.strict else value >= self.threshold

    def cut(self, offset: Fraction = Fraction(0), unit: Fraction = Fraction(1)) -> float:
        """The greatest float x for which `offset` + `unit` × x misses the goal."""
        level = (self.threshold - offset) / unit
        below = float_below(level)
        return below if self.strict or below < level else math.nextafter(below, -math.inf)


@dataclass(frozen=True)
class Maximum:
    """The best point found, its exact value, and an upper bound. What time did not allow is None."""

    point: Point | None = None
    value: Fraction | None = None
    bound: Fraction | None = None
    proved: bool = True
    """False if the bound comes from a floating-point solver, whose rounding errors are not bounded."""
    cause: Cause = Cause.TIME
    """Why the bound is above the value or is not proved, if so."""
    resume: Resume[Maximum] | None = field(default=None, compare=False, repr=False)
    """None if the search is over, or would have to start again."""
    bytes: int = field(default=0, compare=False, repr=False)
    """Roughly how much memory `resume` holds."""


@dataclass(frozen=True)
class Finding:
    """Whether some point meets a goal: True with such a point, False, or None for undecided."""

    answer: bool | None
    point: Point | None = None
    proved: bool = True
    """False if the answer comes from a floating-point solver, and has no point that was checked exactly."""
    cause: Cause = Cause.TIME
    """Why the answer is undecided or is not proved, if so."""


class Solver(Protocol[Kind]):
    """A method for one kind of objective.

    Both calls return what they have when the deadline passes, and let Ctrl-C through.
    """

    def maximize(self, objective: Kind, deadline: Deadline) -> Maximum: ...

    def find(self, objective: Kind, goal: Goal, deadline: Deadline) -> Finding:
        """Stops as soon as the answer is known."""
