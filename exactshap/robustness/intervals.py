"""The search for the least and greatest value of each score over a region."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, partial
from typing import Any

from exactshap._support.deadline import Deadline, clock
from exactshap._support.unsettled import Cause
from exactshap._support.workers import Kept
from exactshap.data.names import position
from exactshap.objective import Objective, Point
from exactshap.objective.family import WRITABLE, ScoreFamily
from exactshap.robustness.problem import Problem
from exactshap.robustness.ranges import Interval, Intervals, Postponed
from exactshap.robustness.schedule import affords, share_time
from exactshap.robustness.targets import with_targets
from exactshap.solvers.betting import sharing_risk
from exactshap.solvers.protocol import Maximum, Resume

_PAUSED_BYTES = 500_000_000  # for all the searches that wait for more time; any others start again
_FEW = 10  # scores that are quicker to evaluate one by one than all together
_MOMENT = 1e-3  # seconds for an evaluation, below which a problem is small enough to keep for later


def intervals(
    problem: Problem[Any], deadline: Deadline, features: Sequence[str] | str | None = None
) -> Intervals:
    chosen: Sequence[int] = range(len(problem.family.names))
    if features is not None:
        wanted = features if isinstance(features, Iterable) and not isinstance(features, str) else [features]
        problem, wanted = with_targets(problem, wanted)
        chosen = list(dict.fromkeys(position(name, problem.family.names) for name in wanted))
    search = _IntervalSearch(problem, chosen, deadline)
    search.run()
    return search.result()


class _PointScores(dict[int, Fraction]):
    """A family's scores at one point: the first few one at a time, and then all in one pass."""

    def __init__(self, family: ScoreFamily, point: Point) -> None:
        self.family, self.point = family, point

    def fill(self) -> None:
        self.update(enumerate(self.family.scores(self.point)))

    def __missing__(self, i: int) -> Fraction:
        if len(self) < _FEW:
            self[i] = self.family.objective({i: 1}).value(self.point)
        else:
            self.fill()
        return self[i]


@dataclass
class _End:
    """What the searches have shown of the maximum of one score, or of its negative."""

    bound: Fraction | None = None
    proved: bool = True
    cause: Cause = Cause.TIME
    resume: Resume[Maximum] | None = None
    bytes: int = 0
    """What `resume` holds."""

    def tighten(self, bound: Fraction | None, proved: bool = True) -> None:
        if bound is not None and (self.bound is None or (bound, not proved) < (self.bound, not self.proved)):
            self.bound, self.proved = bound, proved


class _IntervalSearch:
    """Closes in on both ends of each chosen score. An end is named by the score's position and a sign."""

    def __init__(self, problem: Problem[Any], chosen: Sequence[int], deadline: Deadline) -> None:
        self._problem, self._family, self._about = problem, problem.family, problem.about
        self._solver, self._deadline = sharing_risk(problem.solver, 2 * len(chosen)), deadline
        self._number = {i: k for k, i in enumerate(chosen, 1)}
        self._ends = {(i, sign): _End() for i in chosen for sign in (-1, 1)}
        self._room = _PAUSED_BYTES
        self._searched: set[tuple[int, int]] = set()
        self._witnesses: dict[int, dict[Fraction, Any]] = {i: {} for i in chosen}
        self._latest: dict[int, Objective] = {}  # both ends of a score share its objective

        family = problem.family
        self._origin = family.witness(family.origin)
        self._at_origin = at_origin = _PointScores(family, family.origin)
        self._at_centre = at_origin if family.centre is family.origin else _PointScores(family, family.centre)
        self._is_limited = deadline.remaining < math.inf
        is_light = family.exact_seconds < _MOMENT and len(chosen) < min(_FEW, len(family.names))
        self._postpones = is_light and not self._is_limited and self._at_centre is not at_origin

    def run(self) -> None:
        """Rough bounds and a few points' scores stand in for any search that runs out of time.

        Under a limit they come first, since they cannot be cut short.
        """
        deadline, started = self._deadline, clock()
        if self._is_limited:
            _ = self._rough_bounds
            self._evaluate(self._at_origin)
        least = 2 * (clock() - started)
        if not self._postpones:
            self._evaluate(self._at_centre)
        waiting = dict.fromkeys(self._ends)
        for i, sign, point, value in self._family.extremes(list(self._number), deadline):
            self._witnesses[i][sign * value] = self._family.witness(point)
            self._ends[i, sign].tighten(value)
            del waiting[i, sign]
        if self._is_limited and waiting:
            self._try_points()
        if not self._problem.is_hopeless(deadline):
            share_time(waiting, len(waiting), self._attempt, deadline, least, self._looseness)
        if not self._is_limited and any(end.cause is Cause.SIZE for end in self._ends.values()):
            self._try_points()

    def result(self) -> Intervals:
        # A result must pickle, though a family may hold closures.
        number, at_centre = self._about.number, self._at_centre
        at_origin, estimate = Kept(self._at_origin.__getitem__), Kept(lambda i: number(at_centre[i]))
        found = []
        for i in self._number:
            later = Postponed(partial(estimate, i)) if self._postpones else partial(estimate, i)
            found.append(self._interval(i, partial(at_origin, i), estimate(i) if i in at_centre else later))
        return Intervals(found, self._about, self._origin)

    @cached_property
    def _rough_bounds(self) -> Sequence[tuple[Fraction, Fraction]]:
        return self._family.rough_bounds()

    @cached_property
    def _centre(self) -> Any:
        """The centre as a witness. It is None with many features, all of which it would have to list."""
        family = self._family
        is_useful = family.centre is not family.origin and len(family.names) <= WRITABLE
        return family.witness(family.centre) if is_useful else None

    def _evaluate(self, scores: _PointScores) -> None:
        if not scores and affords(self._deadline, self._family.exact_seconds):
            scores.fill()

    def _try_points(self) -> None:
        family, deadline = self._family, self._deadline
        if not self._at_origin or deadline.expired():
            return
        for point in family.trial_points(list(self._number), deadline):
            if family.exact_seconds <= deadline.remaining:
                scores, witness = family.scores(point), family.witness(point)
                for i, witnesses in self._witnesses.items():
                    witnesses.setdefault(scores[i], witness)

    def _attempt(self, job: tuple[int, int], share: Deadline) -> bool:
        """Search for one end, or go on with its search. False if more time would help."""
        (i, sign), end = job, self._ends[job]
        self._deadline.progress.task = f"interval {self._number[i]} of {len(self._number)}"
        found = end.resume(share) if end.resume else self._solver.maximize(self._objective(i, sign), share)
        self._searched.add(job)
        end.tighten(found.bound, found.proved)
        end.cause = found.cause
        self._keep_paused(end, found)
        if found.point is not None and found.value is not None:
            self._witnesses[i][sign * found.value] = self._family.witness(found.point)  # within the limit
        return (found.value is not None and found.value == found.bound) or found.cause is not Cause.TIME

    def _keep_paused(self, end: _End, found: Maximum) -> None:
        """Keep a search that has results to show for its time, if there is room."""
        self._room += end.bytes
        is_kept = found.bytes <= self._room and found.value is not None and found.bound is not None
        end.resume, end.bytes = (found.resume, found.bytes) if is_kept else (None, 0)
        self._room -= end.bytes

    def _looseness(self, job: tuple[int, int]) -> float:
        """For a search that can go on, its gap as a share of that and the attained width. Otherwise 0."""
        (i, sign), end = job, self._ends[job]
        if end.resume is None or end.bound is None:
            return 0.0
        attained = [sign * value for value in self._witnesses[i]]
        return float((end.bound - max(attained)) / (end.bound - min(attained) or 1))

    def _objective(self, i: int, sign: int) -> Objective:
        if i not in self._latest:
            self._latest = {i: self._family.objective({i: 1})}
        return self._latest[i] if sign > 0 else -self._latest[i]

    def _bound(self, i: int, sign: int) -> Fraction:
        """The best bound on one side. A floating-point solver's may fall short of an attained score."""
        end, attained = self._ends[i, sign], [sign * value for value in self._witnesses[i]]
        if end.bound not in attained:
            end.tighten(sign * self._rough_bounds[i][sign > 0])
        assert end.bound is not None
        return sign * (end.bound if end.proved else max([end.bound, *attained]))

    def _interval(self, i: int, at_origin: Any, estimate: Any) -> Interval:
        about, reached, origin = self._about, self._witnesses[i], self._origin
        if i in self._at_origin:
            reached.setdefault(self._at_origin[i], origin)
        is_unbounded = None in (self._ends[i, -1].bound, self._ends[i, 1].bound)
        if is_unbounded and i in self._at_centre and self._centre is not None:
            reached.setdefault(self._at_centre[i], self._centre)
        low, high, ends = self._bound(i, -1), self._bound(i, 1), (self._ends[i, -1], self._ends[i, 1])
        make = partial(Interval, about, self._family.names[i], about.number(low), about.number(high))
        if about.confidence:
            causes = tuple(Cause.TIME for sign in (-1, 1) if (i, sign) not in self._searched and low < high)
            return make(None, None, None, None, causes, None, estimate)
        proved = ends[0].proved and ends[1].proved
        if not reached and proved and low == high:
            reached[low] = origin
        bounds = zip(ends, (low, high), strict=True)
        causes = tuple(end.cause for end, bound in bounds if not (end.proved and bound in reached))
        if not reached:
            return make(origin, origin, None, proved and about.exact, causes, at_origin, estimate)
        least, most = min(reached), max(reached)
        known = about.number(least), about.number(most)
        return make(reached[least], reached[most], known, proved and about.exact, causes, None, estimate)
