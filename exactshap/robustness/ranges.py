"""The results that give each score's range over a region."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import Any

from exactshap._support.about import WHOLE_ROWS, About
from exactshap._support.rationals import to_text
from exactshap._support.report import entry, shown
from exactshap._support.unsettled import Cause, Unsettled
from exactshap.robustness.results import RegionResult


class Postponed:
    """A number that takes a moment, and is computed when it is first read, printed or pickled."""

    def __init__(self, compute: Callable[[], Fraction]) -> None:
        self._compute = compute

    @cached_property
    def value(self) -> Fraction:
        value = self._compute()
        del self._compute  # which holds the whole problem
        return value

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self.value), (self.value,)


@dataclass(frozen=True, repr=False)
class Interval(RegionResult):
    """The range of one score over a region.

    Two intervals are equal if they are about the same score and have the same bounds and attained scores.

    For a `Population`, `low`, `high` and `sign` are confidence statements, and `argmin`, `argmax`,
    `attained`, `tight` and `proved` are None. There and on the response's scale, the numbers are floats.

    Attributes:
        low: A lower bound on the score throughout the region.
        high: An upper bound.
        argmin: The distribution with the least score that was found.
        argmax: The distribution with the greatest score that was found.
        proved: False if a bound comes from the ILP solver, which works in floating point.
        unsettled: Why the interval is not tight, and what would settle it. It is None if it is tight.
        about: The output, the game and the region that it is about.

    Example:
        >>> import exactshap as es
        >>> interval = es.shap_intervals(es.from_formula("x"), [1], es.Box({"x": (0.2, 0.4)}))["x"]
        >>> interval, interval.sign, interval.argmax
        ([3/5, 4/5], '+', Product({'x': '1/5'}))
    """

    about: About
    feature: str
    low: Fraction
    high: Fraction
    argmin: Any = field(compare=False)
    argmax: Any = field(compare=False)
    _known: tuple[Fraction, Fraction] | None
    """The attained scores, unless time did not allow them."""
    proved: bool | None = True
    _causes: tuple[Cause, ...] = ()
    _later: Any = field(default=None, compare=False)
    """If it did not, a function that computes the one score that both witnesses have."""
    _estimate: Any = field(default=None, compare=False)
    """The estimate, perhaps `Postponed`, or a function that computes it if time did not allow that."""

    @property
    def estimate(self) -> Fraction:
        """The score at the region's centre: the sample itself, a mixture's pooled rows, or a box's middle.

        If the time limit ran out before it was computed, accessing this attribute computes it.
        """
        if isinstance(self._estimate, Postponed):
            return self._estimate.value
        return self._estimate() if callable(self._estimate) else self._estimate

    @property
    def attained(self) -> tuple[Fraction, Fraction] | None:
        """The exact scores at `argmin` and `argmax`. If the time limit ran out before they were computed,
        accessing this attribute computes them.
        """
        return None if self.confidence else self._known or (self._later(),) * 2

    @cached_property
    def tight(self) -> bool | None:
        """Whether the proved bounds are attained, which makes them the exact extremes."""
        return self.proved and self._known == (self.low, self.high)

    @property
    def unsettled(self) -> Unsettled | None:
        return Unsettled.of("The exact range is unknown", self._causes)

    @property
    def gap(self) -> Fraction:
        """How much wider the bounds are than the attained scores."""
        least, most = self._known or (0, 0)
        return self.high - self.low - (most - least)

    @property
    def sign(self) -> str:
        """What is certain of the sign: "+", "-", "0", "≥0", "≤0", "±" if both occur, or else "?"."""
        if self._known and self._known[0] < 0 < self._known[1]:
            return "±"
        if not self.proved and self.about.exact:
            return "?"
        if self.low >= 0:
            return "+" if self.low else "≥0" if self.high else "0"
        return "?" if self.high > 0 else "-" if self.high else "≤0"

    def heading(self) -> str:
        return f"The range of the score of {shown(self.feature)} ({self.about})"

    def table(self) -> dict[str, Any]:
        return _table([self])

    def fields(self) -> dict[str, Any]:
        return super().fields() | self._own_fields()

    def _own_fields(self) -> dict[str, Any]:
        unreached: tuple[str, ...] = () if self._known else ("attained", "argmin", "argmax")
        unreached += ("estimate",) * callable(self._estimate)
        names = ("low", "high", "estimate", "attained", "tight", "proved", "argmin", "argmax")
        return {name: None if name in unreached else getattr(self, name) for name in names}

    def __repr__(self) -> str:
        if not self.about.exact:
            level = f" with {100 * self.confidence:.12g}% confidence" if self.confidence else ""
            return f"[{shown(self.low)}, {shown(self.high)}]{level}"
        attained = f", attained {_pair(*self._known)}" if self._known else ", not tight"
        notes = attained + ("" if self.proved else ", not proved")
        return _pair(self.low, self.high) + ("" if self.tight else notes)


def _pair(*numbers: Fraction) -> str:
    texts = (text if len(text := to_text(number)) < 24 else f"≈{shown(number)}" for number in numbers)
    return f"[{', '.join(texts)}]"


class Intervals(RegionResult, Mapping[str, Interval]):
    """A mapping from each feature's name to its `Interval`.

    Attributes:
        unsettled: How many intervals are not tight, why, and what would settle them. Otherwise None.
        about: The output, the game and the region that they are about.

    Example:
        >>> import exactshap as es
        >>> region = es.Box({"x": (0.2, 0.4), "y": 0.5})
        >>> dict(es.shap_intervals(es.from_formula("x & y"), [1, 1], region))
        {'x': [9/20, 3/5], 'y': [3/10, 7/20]}
    """

    def __init__(self, intervals: Sequence[Interval], about: About, base: Any = None) -> None:
        self._intervals = {interval.feature: interval for interval in intervals}
        self.about, self.base = about, base

    @property
    def tight(self) -> bool | None:
        """Whether every interval is tight. It is None for a `Population`."""
        return None if self.confidence else all(interval.tight for interval in self._intervals.values())

    @cached_property
    def unsettled(self) -> Unsettled | None:
        loose = [interval for interval in self.values() if interval._causes]
        unknown = f"The exact range of {len(loose):,} of {len(self):,} scores is unknown"
        return Unsettled.of(unknown, (cause for interval in loose for cause in interval._causes))

    def detach(self) -> None:
        """Compute the estimates that were postponed, so that the result no longer holds its problem."""
        _ = [each.estimate for each in self.values() if isinstance(each._estimate, Postponed)]

    def __getitem__(self, name: str) -> Interval:
        return entry(self._intervals, name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._intervals)

    def __len__(self) -> int:
        return len(self._intervals)

    def heading(self) -> str:
        tight = sum(bool(interval.tight) for interval in self.values())
        summary = f": {tight} of {len(self)} tight" if self.about.exact else ""
        subject = "Intervals" if self.about.index else "SHAP intervals"
        return f"{subject} of the model's {self.output}{summary} ({self.about.setting})"

    def table(self) -> dict[str, Any]:
        return _table(list(self.values()))

    def fields(self) -> dict[str, Any]:
        return super().fields() | {"intervals": {name: each._own_fields() for name, each in self.items()}}


def _table(intervals: Sequence[Interval]) -> dict[str, Any]:
    columns = {
        name: [getattr(interval, name) for interval in intervals]
        for name in ("feature", "low", "high", "sign", "tight")
    }
    if intervals and intervals[0].about.game == WHOLE_ROWS:
        estimates = [None if callable(each._estimate) else each.estimate for each in intervals]
        columns = {"feature": columns["feature"], "estimate": estimates} | columns
    if intervals and not intervals[0].about.exact:
        del columns["tight"]
        return columns
    if not all(columns["tight"]):
        columns["least attained"] = [interval._known and interval._known[0] for interval in intervals]
        columns["most attained"] = [interval._known and interval._known[1] for interval in intervals]
        columns["proved"] = [interval.proved for interval in intervals]
    return columns
