"""An entity's k leading features, and whether they lead throughout a region."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from exactshap._support.about import About
from exactshap._support.deadline import Deadline
from exactshap._support.unsettled import Cause, Unsettled
from exactshap.errors import ExactShapError, brief
from exactshap.robustness.orders import UNKNOWN, MagnitudeOrder, NegativeOrder, Order
from exactshap.robustness.problem import Problem
from exactshap.robustness.ranking import check_count
from exactshap.robustness.results import RegionResult
from exactshap.solvers.betting import Betting

Direction = Literal["value", "negative", "magnitude"]

_ORDERS = {"value": Order, "negative": NegativeOrder, "magnitude": MagnitudeOrder}
_FEW_LEADERS = 30  # up to which searches find counterexamples to them soon enough


@dataclass(frozen=True, repr=False)
class Top(RegionResult):
    """One row of `TopFeatures`, which describes the fields."""

    about: About
    by: Direction
    features: list[str]
    scores: list[Any]
    robust: bool | None
    certain: list[str]
    rows_needed: int | None
    witness: Any
    _causes: frozenset[Cause]

    @property
    def unsettled(self) -> Unsettled | None:
        return Unsettled.of("It is unknown which of these features always lead", self._causes)

    def heading(self) -> str:
        word = {True: "robust", False: "not robust", None: "not shown to be robust"}[self.robust]
        subject = f"The top {len(self.features)} by {self.by} for the model's {self.output}"
        return f"{subject}: {word} ({self.about.setting})"

    def table(self) -> dict[str, Any]:
        return {
            "feature": self.features,
            "score": self.scores,
            "certain": [f in self.certain for f in self.features],
        }

    def fields(self) -> dict[str, Any]:
        names = ("by", "features", "scores", "robust", "certain", "rows_needed", "witness")
        return super().fields() | {name: getattr(self, name) for name in names}


def check_top(k: int, by: Direction) -> None:
    check_count(k)
    if not isinstance(by, str) or by not in _ORDERS:
        raise ExactShapError(f"take the top by 'value', 'negative' or 'magnitude', not by {brief(by)}")


def top(problem: Problem[Any], deadline: Deadline, k: int, by: Direction) -> Top:
    """A tie does not count against a feature: it leads unless another's score is strictly ahead."""
    order, names = _ORDERS[by](problem.family, problem.solver), problem.family.names
    if order.sampled:
        problem.family.expect_few_close_pairs()
    centre = problem.family.centre
    estimates = problem.family.scores(centre)
    line = np.argsort(-order.visit(centre, estimates), kind="stable")
    leaders, others = line[:k], line[k:]
    across = np.ix_(leaders, others)
    order.can_tie[:] = True
    if k > _FEW_LEADERS:
        order.refute_many(deadline, leaders)

    def pairs() -> Iterator[tuple[int, int]]:
        """From the last leader up, so that transitivity settles most. Then what single leaders still need."""
        for place, a in reversed(list(enumerate(leaders.tolist()))):
            if (order.known[a, others] == UNKNOWN).any():
                # A sample shows a wide gap more cheaply than the narrow ones that it spans.
                rivals = others if order.sampled else line[place + 1 :]
                yield from ((a, b) for b in rivals.tolist() if not is_beaten(a))
        for a in leaders.tolist():
            yield from ((a, b) for b in leaders.tolist() if not (is_certain(a) or is_beaten(a)))

    def is_certain(a: int) -> bool:
        return int(np.count_nonzero(order.known[a] == UNKNOWN)) < k

    def is_beaten(a: int) -> bool:
        """Whether k features can be ahead of it. Then it is not certain, and the set is not robust."""
        return int(np.count_nonzero(order.refuted[a])) >= k

    order.settle_all(pairs(), len(leaders) * (len(line) + len(leaders)), deadline)
    proved, refuted = order.known != UNKNOWN, order.refuted
    overtaken = (
        w for w, places in order.witnesses if len(others) and places[leaders].min() < places[others].max()
    )
    witness = next(overtaken, None)
    robust = True if proved[across].all() else None if witness is None else False
    causes = {
        cause
        for a in leaders.tolist()
        if robust is None or not (is_certain(a) or is_beaten(a))
        for b in (others if is_certain(a) else line).tolist()
        if not (proved[a, b] or refuted[a, b])
        for cause in order.causes.get((a, b), [Cause.TIME])
    }
    scores = [problem.about.number(estimates[i]) for i in leaders]
    needed = None
    if isinstance(order.solver, Betting):
        causes &= {Cause.TIME}
        if robust is None and not causes:
            unproved = [(leaders[a], others[b]) for a, b in np.argwhere(~proved[across])]
            needed = _rows_needed(order, order.solver, unproved)
    features, certain = [names[i] for i in leaders], [names[i] for i in leaders if is_certain(i)]
    return Top(problem.about, by, features, scores, robust, certain, needed, witness, frozenset(causes))


def _rows_needed(order: Order, betting: Betting, pairs: list[tuple[int, int]]) -> int | None:
    """The sample size at which these pairs would part if the estimates stayed as they are. None for a tie."""
    scores = order.visited[0][1]
    signs = np.where(order.compared(scores) == scores, 1, -1).tolist()
    leads = [order.family.objective({a: signs[a], b: -signs[b]}) for a, b in pairs]
    needed = max(map(betting.rows_needed, leads))
    return math.ceil(needed) if math.isfinite(needed) else None
