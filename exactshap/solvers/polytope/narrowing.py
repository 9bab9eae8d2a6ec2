"""Branch and bound over a product of polytopes.

Block coordinate ascent finds good vertices. At each node of the search, a Taylor polynomial bounds the
objective and its gradient. Each block is then narrowed to the part that is best for some gradient within
those bounds. That tightens the next polynomial, and so on until little changes and the node is split.
Exchanges sharpen both the bound and the narrowing. Floats discard a node only by a proved bound. Where
rounding or ties keep a small node open, it is narrowed again in Fractions.

A search ends when its bound is attained, or at its deadline. Without a deadline it also ends when it stalls:
when `PATIENCE` of work fails to close a fifth of the gap between the bound and the best value, or the goal.
"""

from __future__ import annotations

import heapq
import math
from contextlib import suppress
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

import numpy as np

from exactshap._support.deadline import Deadline, Expired
from exactshap._support.rationals import float_below
from exactshap._support.unsettled import Cause
from exactshap.objective import Point
from exactshap.objective.polytope.polytopes import Polytope
from exactshap.objective.polytope.reduction import Reduced
from exactshap.objective.polytope.taylor import Expander, Tangent, Taylor
from exactshap.objective.polytope.terms import Blockwise, ProductTerms
from exactshap.solvers.polytope.exchanges import exchange
from exactshap.solvers.protocol import Finding, Goal, Maximum

PATIENCE = 2_000_000
"""Work is counted in monomials, so results do not depend on the machine. It is a fraction of a second."""

MAX_OPEN_VARIABLES = 20_000_000
"""A search also ends once its open nodes have this many variables in all."""

_CHEAP_EXACTLY, _BEARABLE_EXACTLY = 500, 50_000
_FEW = 12  # while ties and their free variables are this few, evaluating vertices settles them sooner
_MOVES = 0.03  # narrowing goes on while a pass takes this share off the variables' ranges
_SWIFT = 0.7  # exchanges are skipped if a pass without them shrinks the ranges to this share
_KEPT_MONOMIALS = 1_000_000  # open nodes keep their polynomials while they have about this many in all
_STALE = 0.05  # a polynomial is reused until its slack is this share of the gap
_DETAIL = 1e-3  # about this share of the gap is given up to the monomials that are left out


def maximize(objective: Blockwise, deadline: Deadline) -> Maximum:
    return PolytopeSearch(objective, None).maximize(deadline)


def find(objective: Blockwise, goal: Goal, deadline: Deadline) -> Finding:
    search = PolytopeSearch(objective, goal)
    search.run(deadline)
    return search.finding()


@dataclass(order=True)
class _Subpolytope:
    priority: float
    """Minus an upper bound."""
    region: Polytope = field(compare=False)
    taylor: Taylor | None = field(default=None, compare=False)
    """A polynomial that holds throughout the region."""


class _Met(Exception):
    """Unwinds a search that has met its goal."""


class PolytopeSearch:
    """One search, which can be resumed.

    A maximum is always at the best `point` so far, or in an open or abandoned node.
    """

    def __init__(self, objective: Blockwise, goal: Goal | None) -> None:
        self.objective, self.goal = objective, goal
        self.open: list[_Subpolytope] = []
        self.abandoned, self.explored, self.ties, self.cause = math.inf, 0, 0, Cause.TIME
        self.point: Point | None = None
        """The best point that was evaluated exactly. Every other point is over the `reduced` blocks."""
        self.value: Fraction | None = None
        self.candidate: Point = ()
        self.estimate = -math.inf
        """The best point by floats and a lower bound on its value, which is made exact only if it matters."""
        self.cut = goal.cut() if goal else -math.inf
        """A node whose bound is at most this is of no interest."""

    def run(self, deadline: Deadline) -> None:
        self.deadline = deadline
        with suppress(Expired, _Met), np.errstate(over="ignore", invalid="ignore"):
            deadline.check()
            if self.open:
                self.expander.deadline = deadline
                heapq.heapify(self.open)  # the first node's bound may have fallen before time ran out
            elif (terms := self.objective.listing()) is not None:
                self._begin(terms)
            else:
                self.cause = Cause.SIZE
                return self._evaluate(self.objective.start)
            self._branch()

    def maximize(self, deadline: Deadline) -> Maximum:
        """Reserves time to evaluate the best point exactly. If too little is left, it gives only a bound."""
        attain = deadline.remaining > 1.5 * self.objective.exact_seconds
        self.run(deadline.within(max(deadline.remaining - attain * self.objective.exact_seconds, 0)))
        if attain and self.estimate > -math.inf:
            self._offer(self.candidate)
        bounds = [self._bound(), self.cut] + ([] if self.value is None else [self.value])
        bound = None if max(bounds) == math.inf else Fraction(max(bounds))
        if self.open and self.cause is Cause.TIME and (bound is None or bound != self.value):
            return Maximum(self.point, self.value, bound, resume=self.maximize, bytes=self._bytes())
        return Maximum(self.point, self.value, bound, cause=self.cause)

    def finding(self) -> Finding:
        if self.goal and self.value is not None and self.goal.met_by(self.value):
            return Finding(True, self.point)
        return Finding(False if self._bound() <= self.cut else None, cause=self.cause)

    def _begin(self, terms: ProductTerms) -> None:
        self.reduced = Reduced(self.objective, terms.sets)
        terms = terms._replace(sets=self.reduced.sets)
        self.expander = Expander(self.reduced.objective, terms, self.deadline)
        self.root, self.candidate = self.reduced.objective.region, self.reduced.objective.start
        self.open, self.abandoned = [_Subpolytope(-math.inf, self.root)], -math.inf
        self._ascend(self.candidate, self._try(self.candidate), once=not self.goal)

    def _bytes(self) -> int:
        """Roughly what the terms, the open nodes and their polynomials take."""
        terms, taylors = self.expander.terms, {node.taylor for node in self.open if node.taylor}
        factors, monomials = len(terms.kind) + len(terms.sets.items), sum(len(t.parent) for t in taylors)
        variables = (len(self.open) + len(taylors)) * len(self.root.low) + len(self.objective.region.low)
        return 8 * factors + 32 * len(terms.weight) + 16 * monomials + 64 * variables

    def _bound(self) -> float:
        return max([self.abandoned, *(-node.priority for node in self.open)])

    def _branch(self) -> None:
        milestone, due = math.inf, math.inf
        while self.open and -self.open[0].priority > self.cut:
            gap = -self.open[0].priority - self.cut
            if gap <= 0.8 * milestone:
                milestone, due = gap, self.expander.work + PATIENCE
            stalled = self.expander.work > due and self.deadline.remaining == math.inf
            if stalled or len(self.open) * len(self.root.low) > MAX_OPEN_VARIABLES:
                self.cause = Cause.STALLED if stalled else Cause.SIZE
                return
            node = self.open[0]
            parts = self._explore(node)
            heapq.heappop(self.open)
            if node.taylor and len(self.open) * len(node.taylor.parent) > _KEPT_MONOMIALS:
                node.taylor = None
            for part in parts:
                heapq.heappush(self.open, _Subpolytope(node.priority, part, node.taylor))
        if self.abandoned > self.cut:
            self.cause = Cause.SIZE

    def _explore(self, node: _Subpolytope) -> tuple[Polytope, ...]:
        """Lower the node's bound, and give the parts of it that are still of interest."""
        guess = self.root.variables(self.candidate)
        while True:
            region, least = node.region, self._least(node)
            taylor = node.taylor = self._expand(node, least)
            bound, vertex, narrowed = tighten(region, taylor)
            if not math.isfinite(bound):
                return self._abandon(node)
            node.priority, node.region = max(node.priority, -bound), narrowed
            if bound > self.cut and least < math.inf and narrowed.size > _SWIFT * region.size:
                found = exchange(self.reduced, narrowed, taylor, guess, self.deadline)
                node.priority, node.region, vertex = (
                    max(node.priority, -found.bound),
                    found.region,
                    found.point,
                )
                guess = self.root.variables(vertex)
                self.expander.work += found.work
            if -node.priority <= self.cut:
                return ()
            if not region.size:
                self._offer(vertex)
                return ()
            if node.region.size > (1 - _MOVES) * region.size and least <= 4 * self._least(node):
                break
        self.explored += 1
        here = self._try(vertex)
        if self.explored.bit_count() == 1 or self.candidate is vertex:
            self._ascend(vertex, here)
        if -node.priority <= self.cut:
            return ()
        rounding = 16 * taylor.rounding + 2 * region.best_error(taylor.per_unit(taylor.linear))
        blurred = -node.priority - self.cut <= rounding
        self.ties += blurred
        few = self.ties + np.count_nonzero(node.region.width) <= _FEW
        if self.expander.affords_exact(
            node.region, _BEARABLE_EXACTLY if blurred and not few else _CHEAP_EXACTLY
        ):
            if self._settle_exactly(node):
                return ()
        elif blurred and not few and np.count_nonzero(taylor.radius) > 3:
            return self._abandon(node)
        return node.region.split(taylor.spread()[1])

    def _expand(self, node: _Subpolytope, least: float) -> Taylor:
        """From the node's last polynomial while the slack of that is small, and otherwise from the terms."""
        old, taylor = node.taylor, None
        if old and old.slack < _STALE * (-node.priority - self.cut):
            taylor = self.expander.recentred(old, node.region, least)
        return taylor or self.expander.floats(node.region, least)

    def _least(self, node: _Subpolytope) -> float:
        """The size below which a monomial is left out of this node's polynomial."""
        gap = -node.priority - self.cut
        return _DETAIL * gap / max(len(self.expander.terms.weight), 1) if gap > 0 else math.inf

    def _abandon(self, node: _Subpolytope) -> tuple[()]:
        self.abandoned = max(self.abandoned, -node.priority)
        return ()

    def _settle_exactly(self, node: _Subpolytope) -> bool:
        """Narrow the node without rounding. True if nothing of interest is left in it."""
        while taylor := self.expander.exact(region := node.region):
            bound, vertex, node.region = tighten(region, taylor)
            if self.goal and not self.goal.met_by(bound):
                return True
            if not taylor.spread()[0]:
                self._offer(vertex)
            elif not self.goal:
                self._offer(self.candidate)
            if self.value is not None and bound <= self.value:
                return True
            if node.region.size > (1 - _MOVES) * region.size:
                break
        return False

    def _ascend(self, point: Point, here: Tangent, once: bool = False) -> None:
        """Move all features to their best vertices together or, failing that, the one that gains most."""
        root = self.root
        while math.isfinite(here.rounding):
            vertex = root.best(here.linear)
            gains = np.bincount(self.reduced.owner, here.linear * (root.variables(vertex) - here.centre))
            j = int(np.argmax(gains))
            for move in (vertex, self.reduced.mixed(point, vertex, j)):
                if gains[j] > here.rounding and (there := self._try(move)).constant > here.constant:
                    point, here = move, there
                    break
            else:
                return
            if once:
                return

    def _try(self, point: Point) -> Tangent:
        taylor = self.expander.at(self.root.variables(point))
        if taylor.constant - taylor.rounding > self.estimate:
            self.candidate, self.estimate = point, taylor.constant - taylor.rounding
            if not self.goal:
                self.cut = max(self.cut, self.estimate)
            elif taylor.constant + taylor.rounding > self.cut:
                self._offer(point)
        return taylor

    def _offer(self, point: Point) -> None:
        self._evaluate(self.reduced.extended(point))

    def _evaluate(self, point: Point) -> None:
        value = self.objective.value(point)
        if self.value is None or value > self.value:
            self.point, self.value = point, value
            if not self.goal:
                self.cut = max(self.cut, float_below(value))
            elif self.goal.met_by(value):
                raise _Met


def tighten(region: Polytope, taylor: Taylor) -> tuple[Any, Point, Polytope]:
    """An upper bound, the vertex that is best for the linear part, and a part that holds a maximum."""
    gradient, (spread, spreads) = taylor.per_unit(taylor.linear), taylor.spread()
    vertex, error = region.best(gradient), taylor.per_unit(spreads)
    gain = gradient @ (region.variables(vertex) - taylor.centre).astype(gradient.dtype)
    bound = taylor.constant + gain + spread + region.best_error(gradient)
    return bound, vertex, region.narrow(gradient - error, gradient + error)
