"""The order of the scores that holds throughout a region.

Overlapping intervals settle nothing, so a pair is decided on its difference. Few pairs need a search of their
own: neighbours in the order go first and transitivity joins them, and each counterexample is tried on all
pairs.
"""

from __future__ import annotations

import time
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from itertools import islice, product
from typing import TYPE_CHECKING, Any

import numpy as np

from exactshap.deadline import Deadline
from exactshap.errors import ExactShapError, brief
from exactshap.objective import Point
from exactshap.objective.family import ScoreFamily
from exactshap.report import Report
from exactshap.robustness.decisions import NOT_NEGATIVE, POSITIVE, Sample, search, zero_between
from exactshap.robustness.schedule import share_time
from exactshap.solvers.protocol import Solver

if TYPE_CHECKING:
    import networkx as nx

Pair = tuple[str, str]

_UNKNOWN, _AT_LEAST, _ABOVE = range(3)
_ZERO_WALKS = 6


@dataclass(frozen=True, eq=False, repr=False)
class Ranking(Report):
    """What is proved about the order of the scores. Every ordered pair is an edge, refuted or undecided."""

    by: str
    output: str
    dominances: tuple[Pair, ...]
    """The pairs (a, b) in which a's score is always at least b's."""
    counterexamples: Mapping[Pair, Any]
    """For a pair (a, b), a distribution under which b's score is greater than a's."""
    undecided: tuple[Pair, ...]
    ranks: Mapping[str, tuple[int, int]]
    """Bounds (best, worst) on 1 plus the number of strictly greater scores, from the top down."""

    @property
    def graph(self) -> nx.DiGraph:
        """An edge a → b for every proved dominance, both ways for a tie."""
        import networkx as nx

        graph = nx.DiGraph()
        graph.add_nodes_from(self.ranks)
        graph.add_edges_from(self.dominances)
        return graph

    @property
    def swaps(self) -> list[Pair]:
        """The pairs that come in either order, each once."""
        return [(a, b) for a, b in self.counterexamples if a < b and (b, a) in self.counterexamples]

    def top(self, k: int) -> list[str]:
        """The features whose rank is certainly k or better. Ties can make them more than k."""
        return [name for name, (_, worst) in self.ranks.items() if worst <= k]

    def title(self) -> str:
        rest = f", {len(self.undecided)} comparisons undecided" if self.undecided else ""
        pairs = len(self.ranks) * (len(self.ranks) - 1) // 2
        swaps = f"{len(self.swaps)} of {pairs} pairs can swap"
        return f"Ranks by {self.by} for the model's {self.output}: {swaps}{rest}"

    def table(self) -> dict[str, Any]:
        partners: dict[str, list[str]] = {name: [] for name in self.ranks}
        for a, b in self.swaps:
            partners[a].append(b)
            partners[b].append(a)
        return {
            "feature": list(self.ranks),
            "best rank": [best for best, _ in self.ranks.values()],
            "worst rank": [worst for _, worst in self.ranks.values()],
            "can swap with": [
                ", ".join(p) if len(p) < 4 else f"{len(p)} features" for p in partners.values()
            ],
        }

    def fields(self) -> dict[str, Any]:
        witnesses = {id(witness): witness for witness in self.counterexamples.values()}
        place = {key: k for k, key in enumerate(witnesses)}
        return {
            **{name: getattr(self, name) for name in ("by", "output", "ranks", "dominances", "undecided")},
            "counterexamples": [
                [a, b, place[id(witness)]] for (a, b), witness in self.counterexamples.items()
            ],
            "witnesses": list(witnesses.values()),
        }


def ranking(family: ScoreFamily, solver: Solver, deadline: Deadline, by: str = "value") -> Ranking:
    if by not in ("value", "magnitude"):
        raise ExactShapError(f"rank by 'value' or by 'magnitude', not by {brief(by)}")
    started = time.monotonic()
    order = _MagnitudeOrder(family, solver) if by == "magnitude" else _Order(family, solver)
    names, places = family.names, order.places(order.scores[0])
    line = np.argsort(-places, kind="stable").tolist()
    pairs = [(a, b) for gap in range(1, len(line)) for a, b in zip(line, line[gap:], strict=False)]
    pairs += [(b, a) for a, b in pairs if places[a] == places[b]]

    def attempt(pair: tuple[int, int], share: Deadline) -> bool:
        deadline.progress.task = f"comparing {names[pair[0]]} with {names[pair[1]]}"
        return order.settle(*pair, share)

    open_pairs = [pair for pair in pairs if order.known[pair] != _ABOVE]
    share_time(open_pairs, attempt, deadline, least=2 * (time.monotonic() - started))

    def named(matrix: np.ndarray) -> list[Pair]:
        return [
            (names[a], names[b]) for a, b in np.argwhere(matrix & ~np.eye(len(names), dtype=bool)).tolist()
        ]

    refuted, witnesses = order.refuter >= 0, [family.witness(point) for point in order.points]
    best, worst = 1 + (order.known == _ABOVE).sum(axis=0), 1 + (order.known == _UNKNOWN).sum(axis=1)
    return Ranking(
        by,
        family.output,
        tuple(named(order.known != _UNKNOWN)),
        dict(zip(named(refuted), (witnesses[k] for k in order.refuter[refuted]), strict=True)),
        tuple(named((order.known == _UNKNOWN) & ~refuted)),
        {names[i]: (int(best[i]), int(worst[i])) for i in sorted(line, key=lambda i: best[i] + worst[i])},
    )


class _Order:
    """What is known of each pair: a proof in `known`, or in `refuter` a point that puts the second first."""

    def __init__(self, family: ScoreFamily, solver: Solver) -> None:
        self.family, self.solver = family, solver
        count = len(family.names)
        self.points: list[Point] = []
        self.scores: list[np.ndarray] = []
        self.refuter = np.full((count, count), -1, dtype=np.int32)
        self.can_tie = np.zeros((count, count), dtype=bool)
        self.bounds = np.array(family.rough_bounds(), dtype=object).reshape(count, 2)
        low, high = _places(self.compared_bounds().reshape(-1)).reshape(count, 2).T
        self.known = np.sign(low[:, None] - high).astype(np.int8) + 1
        np.fill_diagonal(self.known, _AT_LEAST)
        self.visit(family.origin)

    def compared_bounds(self) -> np.ndarray:
        return self.bounds

    def places(self, scores: np.ndarray) -> np.ndarray:
        return _places(scores)

    def visit(self, point: Point) -> None:
        """Try a point on every pair."""
        self.scores.append(np.array(self.family.scores(point), dtype=object))
        places = self.places(self.scores[-1])
        self.refuter[(places[:, None] < places) & (self.refuter < 0)] = len(self.points)
        self.can_tie |= places[:, None] == places
        self.points.append(point)

    def settle(self, a: int, b: int, deadline: Deadline) -> bool:
        """Learn whether a's score is always above b's, always at least b's, or neither."""
        if self.refuter[a, b] >= 0:
            return True
        through = (self.known[a] != _UNKNOWN) & (self.known[:, b] != _UNKNOWN)
        self.known[a, b] = np.maximum(self.known[a], self.known[:, b])[through].max(initial=_UNKNOWN)
        if self.known[a, b] != _ABOVE and not self.can_tie[a, b] and self.holds(a, b, True, deadline):
            self.known[a, b] = _ABOVE
        if self.known[a, b] == _UNKNOWN and self.can_tie[a, b] and self.refuter[a, b] < 0:
            self.known[a, b] = _AT_LEAST if self.holds(a, b, False, deadline) else _UNKNOWN
        return bool(self.refuter[a, b] >= 0 or self.known[a, b] + self.can_tie[a, b] >= _ABOVE)

    def holds(self, a: int, b: int, strictly: bool, deadline: Deadline) -> bool:
        return self.stays_up({a: 1, b: -1}, strictly, deadline)

    def stays_up(self, signs: dict[int, int], strictly: bool, deadline: Deadline) -> bool:
        """Whether a sum of scores is proved never negative, or always positive. A counterexample is kept."""
        goal = NOT_NEGATIVE if strictly else POSITIVE
        if any(goal.met_by(-sum(sign * at[i] for i, sign in signs.items())) for at in self.scores):
            return False
        outcome = search(self.family.objective(signs), -1, goal, self.solver, deadline)
        if outcome.answer:
            self.visit(outcome.samples[0].point)
        return outcome.answer is False and outcome.proved


class _MagnitudeOrder(_Order):
    """Magnitudes need not be extreme at vertices, so each comparison goes by the scores' signs."""

    def __init__(self, family: ScoreFamily, solver: Solver) -> None:
        super().__init__(family, solver)
        self._keeps = {(i, 1) for i in np.flatnonzero(self.bounds[:, 0] >= 0)}
        self._keeps |= {(i, -1) for i in np.flatnonzero(self.bounds[:, 1] <= 0)}
        self._walks = [0] * len(family.names)

    def compared_bounds(self) -> np.ndarray:
        low, high = self.bounds.T
        return np.stack([np.maximum(np.maximum(low, -high), 0), np.maximum(-low, high)], axis=1)

    def places(self, scores: np.ndarray) -> np.ndarray:
        return _places(np.abs(scores))

    def signs(self, i: int, deadline: Deadline) -> list[int]:
        """The signs σ for which σ × score is proved never negative: both, if the score is always 0."""
        for sign in (1, -1):
            if (i, sign) not in self._keeps and self.stays_up({i: sign}, False, deadline):
                self._keeps.add((i, sign))
        return [sign for sign in (1, -1) if (i, sign) in self._keeps]

    def holds(self, a: int, b: int, strictly: bool, deadline: Deadline) -> bool:
        of_a, of_b = self.signs(a, deadline), self.signs(b, deadline)
        if self.refuter[a, b] >= 0:
            return False
        if of_a:
            return all(self.stays_up({a: of_a[0], b: -s}, strictly, deadline) for s in of_b[:1] or (1, -1))
        self.visit_zeros(a, b, deadline)
        if strictly or self.refuter[a, b] >= 0:
            return False
        return len(of_b) == 2 or any(
            all(self.stays_up({a: s, b: s * same}, False, deadline) for s in (1, -1)) for same in (-1, 1)
        )

    def visit_zeros(self, a: int, b: int, deadline: Deadline) -> None:
        """Where a's score is 0, it is below every score that is not. Try a few such points."""
        samples = [Sample(point, scores[a]) for point, scores in zip(self.points, self.scores, strict=True)]
        opposite = product([s for s in samples if s.value < 0], [s for s in samples if s.value > 0])
        walks = (walk for ends in opposite for walk in (ends, ends[::-1]))
        for walk in islice(walks, self._walks[a], _ZERO_WALKS):
            if self.refuter[a, b] >= 0 or deadline.expired():
                return
            self._walks[a] += 1
            self.visit(zero_between(self.family.objective({a: 1}), *walk).point)


def _places(numbers: np.ndarray) -> np.ndarray:
    """Integers in the same order as some exact numbers, ties included."""
    exact: list[Fraction] = numbers.tolist()
    place = {number: k for k, number in enumerate(sorted(set(exact)))}
    return np.array([place[number] for number in exact], dtype=np.int64)
