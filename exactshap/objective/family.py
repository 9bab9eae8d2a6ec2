"""Named scores that vary together over one region."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from functools import cached_property
from typing import Any, Protocol, TypeVar

from exactshap._support.deadline import Deadline
from exactshap.objective import Objective, Point
from exactshap.objective.floats import FloatScores

Kind = TypeVar("Kind", bound=Objective, covariant=True)

WRITABLE = 300
"""The most features for which every score may have a whole witness of its own in JSON."""

Extreme = tuple[int, int, Point, Fraction]
"""A score's position, a sign, a point at which sign × score is proved greatest, and that greatest value."""


class ScoreFamily(Protocol[Kind]):
    """All that intervals, decisions and rankings need to know about scores. `Kind` is their objective.

    A family subclasses this, and so inherits the members that have defaults.
    """

    names: tuple[str, ...]
    origin: Point
    """Some point of the region."""

    @cached_property
    def centre(self) -> Point:
        """Where estimates are taken. By default it is the origin."""
        return self.origin

    @property
    def exact_seconds(self) -> float:
        """Roughly how long `scores` takes. It cannot be cut short."""

    def objective(self, signs: Mapping[int, int]) -> Kind:
        """The sum of up to two scores, given by position, each with a sign of 1 or −1."""

    def scores(self, point: Point) -> Sequence[Fraction]:
        """Every score at a point, exactly."""

    def witness(self, point: Point) -> Any:
        """A point, as the distribution or causal model that users see."""

    def rough_bounds(self) -> Sequence[tuple[Fraction, Fraction]]:
        """Proved bounds on every score, for about the cost of one evaluation."""

    def in_floats(self) -> FloatScores | None:
        """A quick way to evaluate all scores at many vertices, if there is one."""
        return None

    def extremes(self, chosen: Sequence[int], deadline: Deadline) -> Iterable[Extreme]:
        """Extremes of the chosen scores that are quicker to prove together than one by one."""
        return ()

    def trial_points(self, chosen: Sequence[int], deadline: Deadline) -> Iterable[Point]:
        """Points at which the chosen scores are likely to be far apart, found without a search."""
        return ()

    def expect_few_close_pairs(self) -> None:
        """A hint that only a few pairs of scores will be compared closely. By default it changes nothing."""
        return
