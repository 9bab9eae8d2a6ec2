"""Comparing every pair of scores over a region.

Overlapping intervals settle nothing, so a pair is decided on its difference. Few pairs need a search of their
own. A few vertices refute most of those that can be refuted, and each counterexample is tried on all pairs.
Of the rest, neighbours in the order go first, and transitivity joins them.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from itertools import islice, product
from typing import Any

import numpy as np

from exactshap._support.deadline import Deadline, clock
from exactshap._support.unsettled import Cause
from exactshap.errors import LimitError
from exactshap.objective import Point
from exactshap.objective.family import ScoreFamily
from exactshap.objective.floats import Evaluation, FloatScores
from exactshap.robustness.decisions import NOT_NEGATIVE, POSITIVE, Outcome, Sample, search, zero_between
from exactshap.robustness.reversals import reversing_vertices
from exactshap.robustness.schedule import affords, share_time
from exactshap.solvers.betting import Betting, sharing_risk
from exactshap.solvers.protocol import Solver

UNKNOWN, AT_LEAST, ABOVE = range(3)

MAX_FEATURES = 20_000
"""The most features in an order, which keeps a few bytes for each pair."""

_ZERO_WALKS = 6
_FEW_PAIRS = 100  # up to which each gets a search of its own
_MOST_LISTED = 20_000_000  # open pairs, for which the list takes about as much memory as the matrices


class Order:
    """What is known of each pair (a, b): a proof in `known`, or in `refuted` that b can be above a."""

    def __init__(self, family: ScoreFamily, solver: Solver) -> None:
        count = len(family.names)
        if count > MAX_FEATURES:
            raise LimitError(
                f"a ranking takes at most {MAX_FEATURES:,} features: compare some with `dominates`"
            )
        self.family, self._started = family, clock()
        self.solver = sharing_risk(solver, self.bounds_used(count))
        self.sampled = isinstance(solver, Betting)
        """If so, there are no witnesses, and `refuted` only marks what the sample cannot show."""
        self.visited: list[tuple[Point, np.ndarray]] = []
        """Each point that was tried, and the scores' places there: integers with their signs and order."""
        self.witnesses: list[tuple[Any, np.ndarray]] = []
        """Each distribution that refuted a new pair, and the scores' places under it."""
        self.causes: dict[tuple[int, int], set[Cause]] = {}
        """Why each pair that was tried is still open."""
        self._obstacles: set[Cause] = set()  # what the searches for the present pair have met
        self._finished: dict[Any, Outcome] = {}  # searches that more time would not change
        self._floats: FloatScores | None = None
        self._listed: np.ndarray | None = None  # all open pairs, and perhaps more, as rows a and b
        self.refuted, self.can_tie = np.zeros((2, count, count), dtype=bool)
        self.bounds = _places([end for ends in family.rough_bounds() for end in ends]).reshape(count, 2)
        low, high = self.compared_bounds().T
        self.known = np.add(low[:, None] >= high, low[:, None] > high, dtype=np.int8)
        np.fill_diagonal(self.known, AT_LEAST)

    def bounds_used(self, features: int) -> int:
        """How many one-sided bounds the comparisons can ask for: here, one for each ordered pair."""
        return features * (features - 1)

    def compared_bounds(self) -> np.ndarray:
        return self.bounds

    def compared(self, scores: np.ndarray) -> np.ndarray:
        return scores

    def complete(self, deadline: Deadline) -> None:
        """Settle as many pairs as time allows."""
        if not affords(deadline, self.family.exact_seconds):
            return
        line = np.argsort(-self.visit(self.family.origin), kind="stable")
        self.refute_many(deadline)
        self.settle_all(self._open_pairs(line), int(np.count_nonzero(self._is_open(...))), deadline)

    def refute_many(self, deadline: Deadline, firsts: Any = ...) -> None:
        """Try vertices that are chosen to refute many pairs (a, b) at once, where a is among `firsts`."""
        is_open, started = self._is_open(...), clock()
        if np.count_nonzero(is_open[firsts]) <= _FEW_PAIRS or np.count_nonzero(is_open) > _MOST_LISTED:
            return
        deadline.progress.task, share = "looking for counterexamples", deadline.share(0.5)
        with np.errstate(all="ignore"):
            if share.expired() or (floats := self.family.in_floats()) is None:
                return
            self._floats, self._listed = floats, np.array(np.nonzero(is_open))
            pairs = self._listed[:, np.isin(self._listed[0], np.arange(len(is_open))[firsts])]
            for vertex in reversing_vertices(floats, self.family.centre, self.compared, pairs):
                if vertex is not None:
                    self._learn(vertex.point, _proved_places(floats, vertex))
                if share.expired():
                    break
        self._started += clock() - started  # which is no guide to how long a search takes

    def settle_all(self, pairs: Iterable[tuple[int, int]], count: int, deadline: Deadline) -> None:
        """Share the time among up to `count` pairs."""
        share_time(pairs, count, self.settle, deadline, least=2 * (clock() - self._started))

    def _is_open(self, pairs: Any) -> Any:
        return ~self.refuted[pairs] & (self.known[pairs] + self.can_tie[pairs] < ABOVE)

    def _open_pairs(self, line: np.ndarray) -> Iterator[tuple[int, int]]:
        """Neighbours in the line first, and last the pairs that go against it, which tie at the origin."""
        for order in (line, line[::-1]):
            for gap in range(1, len(line)):
                pairs = np.stack([order[:-gap], order[gap:]])
                yield from map(tuple, pairs.T[self._is_open(tuple(pairs))].tolist())

    def visit(self, point: Point, scores: Sequence[Fraction] | None = None) -> np.ndarray:
        """Try a vertex, or any point with its exact scores, on every pair. Gives the compared places."""
        if scores is not None or self._floats is None:
            return self._learn(point, None if scores is None else _places(scores))
        with np.errstate(all="ignore"):
            return self._learn(point, _proved_places(self._floats, self._floats.at(point)))

    def _learn(self, point: Point, signed: np.ndarray | None) -> np.ndarray:
        """Note what a point shows, given its scores' places if they are known."""
        signed = _places(self.family.scores(point)) if signed is None else signed
        self.visited.append((point, signed))
        places, listed = self.compared(signed), self._listed
        pairs: Any = ... if listed is None else tuple(listed)
        first, second = (places[:, None], places) if listed is None else places[listed]
        new = (first < second) > self.refuted[pairs]
        if new.any() and not self.sampled:
            self.witnesses.append((self.family.witness(point), places))
        self.refuted[pairs] |= new
        self.can_tie[pairs] |= first == second
        if listed is not None:
            self._listed = listed.compress(~new, axis=1)
        return places

    def settle(self, pair: tuple[int, int], deadline: Deadline) -> bool:
        """Learn whether the first score is always above the second, always at least it, or neither.

        Gives False if that needs more time.
        """
        if not self._is_open(pair):
            return True
        (a, b), self._obstacles = pair, set()
        deadline.progress.task = f"comparing {self.family.names[a]} with {self.family.names[b]}"
        through = (self.known[a] != UNKNOWN) & (self.known[:, b] != UNKNOWN)
        self.known[pair] = np.maximum(self.known[a], self.known[:, b])[through].max(initial=UNKNOWN)
        if self.known[pair] != ABOVE and not self.can_tie[pair] and self.holds(a, b, True, deadline):
            self.known[pair] = ABOVE
        if self.known[pair] == UNKNOWN and self.can_tie[pair] and not self.refuted[pair]:
            self.known[pair] = AT_LEAST if self.holds(a, b, False, deadline) else UNKNOWN
        if not self._is_open(pair):
            return True
        # Only a comparison of magnitudes can stay open though each of its searches ended.
        self.causes[pair] = self._obstacles or {Cause.MAGNITUDES}
        return Cause.TIME not in self._obstacles

    def holds(self, a: int, b: int, strictly: bool, deadline: Deadline) -> bool:
        return self.stays_up({a: 1, b: -1}, strictly, deadline)

    def stays_up(self, signs: dict[int, int], strictly: bool, deadline: Deadline) -> bool:
        """Whether a sum of scores is proved never negative, or always positive. A counterexample is kept."""
        goal, key = NOT_NEGATIVE if strictly else POSITIVE, (strictly, *signs.items())
        if (outcome := self._finished.get(key)) is None:
            outcome = search(self.family.objective(signs), -1, goal, self.solver, deadline)
            if outcome.samples:
                self.visit(outcome.samples[0].point)
            if outcome.cause is not Cause.TIME:
                self._finished[key] = outcome
        if outcome.cause:
            self._obstacles.add(outcome.cause)
        return outcome.answer is False and not outcome.cause


class NegativeOrder(Order):
    """The least score comes first."""

    def compared_bounds(self) -> np.ndarray:
        return -self.bounds[:, ::-1]

    def compared(self, scores: np.ndarray) -> np.ndarray:
        return -scores

    def holds(self, a: int, b: int, strictly: bool, deadline: Deadline) -> bool:
        return self.stays_up({a: -1, b: 1}, strictly, deadline)


class MagnitudeOrder(Order):
    """Magnitudes need not be extreme at vertices, so each comparison goes by the scores' signs."""

    def __init__(self, family: ScoreFamily, solver: Solver) -> None:
        super().__init__(family, solver)
        self._walks = [0] * len(self.family.names)
        self._seen = {sign: np.zeros(len(self._walks), dtype=bool) for sign in (1, -1)}

    def _learn(self, point: Point, signed: np.ndarray | None) -> np.ndarray:
        places = super()._learn(point, signed)
        for sign, seen in self._seen.items():
            seen |= sign * self.visited[-1][1] > 0
        return places

    def bounds_used(self, features: int) -> int:
        """Both sides of each score, and of each pair's sum and difference."""
        return 2 * features**2

    def compared_bounds(self) -> np.ndarray:
        low, high = self.bounds.T
        return np.stack([np.maximum(np.maximum(low, -high), 0), np.maximum(-low, high)], axis=1)

    def compared(self, scores: np.ndarray) -> np.ndarray:
        return np.abs(scores)

    def keeps_sign(self, i: int, sign: int, deadline: Deadline) -> bool:
        """Whether sign × score is proved never negative. Both signs are kept by a score that is always 0."""
        if min(sign * self.bounds[i]) >= 0:
            return True
        return not self._seen[-sign][i] and self.stays_up({i: sign}, False, deadline)

    def holds(self, a: int, b: int, strictly: bool, deadline: Deadline) -> bool:
        of_a, of_b = ([sign for sign in (1, -1) if self.keeps_sign(i, sign, deadline)] for i in (a, b))
        if self.refuted[a, b] or (strictly and self.can_tie[a, b]):
            return False
        if of_a:
            return all(self.stays_up({a: of_a[0], b: -s}, strictly, deadline) for s in of_b[:1] or (1, -1))
        self.visit_zeros(a, b, strictly, deadline)
        if strictly or self.refuted[a, b]:
            return False
        return len(of_b) == 2 or any(
            all(at[a] == same * at[b] for _, at in self.visited)
            and all(self.stays_up({a: s, b: -s * same}, False, deadline) for s in (1, -1))
            for same in (1, -1)
        )

    def visit_zeros(self, a: int, b: int, strictly: bool, deadline: Deadline) -> None:
        """Where a's score is 0, it is below every score that is not. Try a few such points."""
        opposite = product(*([point for point, at in self.visited if s * at[a] > 0] for s in (-1, 1)))
        walks = (walk for ends in opposite for walk in (ends, ends[::-1]))
        for walk in islice(walks, self._walks[a], _ZERO_WALKS):
            if self.refuted[a, b] or (strictly and self.can_tie[a, b]):
                return
            if deadline.expired():
                self._obstacles.add(Cause.TIME)
                return
            self._walks[a] += 1
            score = self.family.objective({a: 1})
            zero = zero_between(score, *(Sample(point, score.value(point)) for point in walk)).point
            self.visit(zero, self.family.scores(zero))


def _places(numbers: Sequence[Fraction]) -> np.ndarray:
    """Small integers with the numbers' signs, whose sizes are in the same order as theirs, ties included."""
    scale = math.lcm(*(number.denominator for number in numbers))  # integers compare faster than fractions
    scaled = np.array([0, *(n.numerator * (scale // n.denominator) for n in numbers)], dtype=object)
    sizes = np.unique(np.abs(scaled), return_inverse=True)[1].astype(np.int32)
    return np.where(scaled < 0, -sizes, sizes)[1:]


def _proved_places(floats: FloatScores, vertex: Evaluation) -> np.ndarray | None:
    """The scores' `_places`, unless rounding leaves one in doubt. Only an exact 0 has no error."""
    scores, errors = vertex.scores, floats.errors(vertex)
    line = np.flatnonzero(errors)
    line = line[np.argsort(np.abs(scores[line]))]
    sizes, errors = np.abs(scores[line]), errors[line]
    if not (sizes - errors > np.append(0, sizes + errors)[:-1]).all():
        return None
    places = np.zeros(len(scores), dtype=np.int32)
    places[line] = np.copysign(np.arange(1, len(line) + 1), scores[line])
    return places
