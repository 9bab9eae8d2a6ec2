"""The least and greatest value of each score over a region."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cache, lru_cache
from typing import Any

from exactshap.deadline import Deadline
from exactshap.objective import Objective
from exactshap.objective.family import ScoreFamily
from exactshap.rationals import to_text
from exactshap.report import Report, shown
from exactshap.robustness.schedule import share_time
from exactshap.rows import position
from exactshap.solvers.protocol import Maximum, Solver


@dataclass(frozen=True, repr=False)
class Interval(Report):
    """A score's range: bounds on it, and the distributions that come nearest to them."""

    feature: str
    low: Fraction
    high: Fraction
    argmin: Any
    argmax: Any
    attained: tuple[Fraction, Fraction]
    """The exact scores at `argmin` and `argmax`."""
    proved: bool = True
    """False if a bound rests on the ILP solver's floating-point word."""

    @property
    def tight(self) -> bool:
        """Whether the proved bounds are attained, which makes them the exact extremes."""
        return self.proved and self.attained == (self.low, self.high)

    @property
    def gap(self) -> Fraction:
        """How much wider the bounds are than the attained scores."""
        return self.high - self.low - (self.attained[1] - self.attained[0])

    @property
    def sign(self) -> str:
        """What is certain of the sign: "+", "-", "0", "≥0", "≤0", "±" if both occur, or else "?"."""
        if self.attained[0] < 0 < self.attained[1]:
            return "±"
        if self.low >= 0:
            return "+" if self.low else "≥0" if self.high else "0"
        return "?" if self.high > 0 else "-" if self.high else "≤0"

    def title(self) -> str:
        return f"The range of the score of {shown(self.feature)}"

    def table(self) -> dict[str, Any]:
        return _table([self])

    def fields(self) -> dict[str, Any]:
        names = ("low", "high", "attained", "tight", "proved", "argmin", "argmax")
        return {name: getattr(self, name) for name in names}

    def __repr__(self) -> str:
        low, high, least, most = (
            text if len(text := to_text(number)) < 24 else f"≈{shown(number)}"
            for number in (self.low, self.high, *self.attained)
        )
        rest = f", attained [{least}, {most}]" + ("" if self.proved else ", not proved")
        return f"[{low}, {high}]" + ("" if self.tight else rest)


class Intervals(Report, Mapping[str, Interval]):
    """An `Interval` for each feature."""

    def __init__(self, intervals: Sequence[Interval], output: str) -> None:
        self._intervals = {interval.feature: interval for interval in intervals}
        self.output = output

    @property
    def tight(self) -> bool:
        return all(interval.tight for interval in self.values())

    def __getitem__(self, name: str) -> Interval:
        return self._intervals[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._intervals)

    def __len__(self) -> int:
        return len(self._intervals)

    def title(self) -> str:
        tight = sum(interval.tight for interval in self.values())
        return f"SHAP intervals of the model's {self.output}: {tight} of {len(self)} tight"

    def table(self) -> dict[str, Any]:
        return _table(list(self.values()))

    def fields(self) -> dict[str, Any]:
        return {"output": self.output, "intervals": self._intervals}


def _table(intervals: Sequence[Interval]) -> dict[str, Any]:
    columns = {
        name: [getattr(interval, name) for interval in intervals]
        for name in ("feature", "low", "high", "sign", "tight")
    }
    if not all(columns["tight"]):
        columns["least attained"] = [interval.attained[0] for interval in intervals]
        columns["most attained"] = [interval.attained[1] for interval in intervals]
        columns["proved"] = [interval.proved for interval in intervals]
    return columns


def intervals(
    family: ScoreFamily, solver: Solver, deadline: Deadline, features: Sequence[str] | str | None = None
) -> Intervals:
    wanted = family.names if features is None else [features] if isinstance(features, str) else features
    chosen = list(dict.fromkeys(position(name, family.names) for name in wanted))
    maxima: dict[tuple[int, int], list[Maximum]] = {(i, sign): [] for i in chosen for sign in (-1, 1)}

    @lru_cache(maxsize=1)
    def objective(i: int) -> Objective:
        return family.objective({i: 1})

    def attempt(job: tuple[int, int], share: Deadline) -> bool:
        i, sign = job
        deadline.progress.task = f"interval {chosen.index(i) + 1} of {len(chosen)}"
        found = solver.maximize(objective(i) if sign > 0 else -objective(i), share)
        maxima[job].append(found)
        return found.value is not None and found.value == found.bound

    # One pass for bounds and one for scores stand in for any search that runs out of time. Under a limit
    # they come first, since they cannot be cut short.
    rough_bounds, origin_scores = cache(family.rough_bounds), cache(lambda: family.scores(family.origin))
    started = time.monotonic()
    if deadline.remaining < math.inf:
        rough_bounds(), origin_scores()
    share_time(maxima, attempt, deadline, least=2 * (time.monotonic() - started))

    origin = family.witness(family.origin)

    def interval(i: int) -> Interval:
        reached = [
            (sign * m.value, m.point) for sign in (-1, 1) for m in maxima[i, sign] if m.value is not None
        ]
        if len(reached) < 2:
            reached.append((origin_scores()[i], family.origin))
        ends = min(reached, key=lambda pair: pair[0]), max(reached, key=lambda pair: pair[0])
        bounds, proved = [], True
        for sign, (value, _) in zip((-1, 1), ends, strict=True):
            known = [(m.bound, m.proved) for m in maxima[i, sign] if m.bound is not None]
            if not known or min(known)[0] > sign * value:
                known.append((sign * rough_bounds()[i][sign > 0], True))
            bound, sure = min(known)
            bounds.append(sign * max(bound, sign * value))
            proved &= sure
        argmin, argmax = (
            origin if point is family.origin else family.witness(point or ()) for _, point in ends
        )
        return Interval(
            family.names[i], bounds[0], bounds[1], argmin, argmax, (ends[0][0], ends[1][0]), proved
        )

    return Intervals([interval(i) for i in chosen], family.output)
