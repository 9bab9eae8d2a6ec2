"""How far a distribution may move before a sign or an order can reverse."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from exactshap.deadline import Deadline
from exactshap.errors import ExactShapError, brief
from exactshap.objective.family import ScoreFamily
from exactshap.rationals import as_fraction
from exactshap.report import Report, shown
from exactshap.robustness.decisions import POSITIVE, score, search
from exactshap.solvers.protocol import Solver

_FIRST_RADIUS = Fraction(1, 32)


@dataclass(frozen=True, repr=False)
class Radius(Report):
    """Nothing reverses within `low`, and `witness` reverses it within `high`."""

    subject: str
    low: Fraction
    high: Fraction | None
    """None, like the witness, if time ran out before any reversal was found."""
    witness: Any
    tight: bool
    """Whether `low` and `high` are proved and within the tolerance."""
    proved: bool = True

    def title(self) -> str:
        return f"The radius at which {self.subject} can reverse"

    def table(self) -> dict[str, Any]:
        return {name: [getattr(self, name)] for name in ("subject", "low", "high", "tight", "proved")}

    def fields(self) -> dict[str, Any]:
        return dict(vars(self))


def stability_radius(
    within: Callable[[Fraction], ScoreFamily],
    solver: Solver,
    deadline: Deadline,
    a: str,
    b: str | None,
    tolerance: Any,
) -> Radius | None:
    """Doubles the radius until a reversal appears, since small regions are easier, and then bisects."""
    precision = as_fraction(tolerance, "the tolerance")
    if precision <= 0:
        raise ExactShapError(f"the tolerance is {brief(tolerance)}, but must be above 0")
    subject = f"the sign of {shown(a)}" if b is None else f"the order of {shown(a)} and {shown(b)}"
    family, names = within(Fraction(0)), [a] if b is None else [a, b]
    centre = score(family, *names).value(family.origin)
    if not centre:
        cause = "its score is 0" if b is None else "their scores are equal"
        raise ExactShapError(f"{subject} has no stability radius, since {cause} at the centre")

    low, high, witness, proved = Fraction(0), None, None, True
    while (high is None or high - low > precision) and not deadline.expired():
        radius = max(2 * low, _FIRST_RADIUS) if high is None else (low + high) / 2
        deadline.progress.task = f"radius {shown(radius)}"
        family = within(radius)
        outcome = search(score(family, *names), -1 if centre > 0 else 1, POSITIVE, solver, deadline)
        if outcome.answer is None:
            break
        if outcome.answer:
            high, witness = radius, family.witness(outcome.samples[0].point)
            continue
        low, proved = radius, outcome.proved
        if low == 1:
            if proved:
                return None
            break
    return Radius(
        subject, low, high, witness, proved and high is not None and high - low <= precision, proved
    )
