"""Branch and bound over the vertices of a box.

A node of the search fixes some variables. There are two upper bounds for it: interval arithmetic on the
gates, which needs no expansion, and the centred polynomial, which is used once it is affordable and proves
better. Each also fixes the variables whose better end is certain. In a decision diagram, `Differences` first
cancels what the two branches of a decision share. Deep trees have too many monomials, so they start from a
`Truncation` to the heavy ones, which is made again with more terms as variables are fixed.

Floats discard a node only by a proved bound. Where rounding hides the answer, the node is expanded again
exactly, and the best value so far is always exact. The node with the highest bound is taken next, and
searched depth first, so a deadline leaves a good bound. The worst case takes exponential time.
"""

from __future__ import annotations

import math
from contextlib import suppress
from fractions import Fraction

import numpy as np

from exactshap._support.deadline import Deadline, Expired
from exactshap._support.rationals import float_above
from exactshap.objective import Point
from exactshap.objective.box.centred import Centred, CoefficientBounds, Remainder
from exactshap.objective.box.differences import Differences, is_diagram
from exactshap.objective.box.enclosure import Enclosure, enclose
from exactshap.objective.box.expansion import MAX_PRODUCTS, Expansion
from exactshap.objective.box.integral import FREE, Integral
from exactshap.solvers.box.frontier import Frontier, Subbox
from exactshap.solvers.box.gradients import climb, mean_value_bound
from exactshap.solvers.box.refinement import OpenNode, Refinement
from exactshap.solvers.protocol import Finding, Goal, Maximum

_SWEEP_COST = 12  # a sweep costs about this many of an expansion's products for each edge
_FIRST_ALLOWANCE = 4  # sweeps' worth of expansion that is tried at once
_REWRITE_COST = 6e-6  # seconds for each edge of a diagram whose differences are worked out
_FEW_EDGES = 500  # for which that is worth trying in a tree too
_REWRITE_PRODUCTS = 400  # for each edge of such a tree, below which its expansion is quicker
_TIE = 1e-9  # a bound within this share of the cut may exceed it only by rounding


def maximize(objective: Integral, deadline: Deadline) -> Maximum:
    return BoxSearch(objective).maximize(deadline)


def find(objective: Integral, goal: Goal, deadline: Deadline) -> Finding:
    search = BoxSearch(objective, goal)
    search.run(deadline)
    return search.finding()


class BoxSearch:
    """One search, which can be resumed. With a goal it stops at the first point that meets it."""

    def __init__(self, objective: Integral, goal: Goal | None = None) -> None:
        self._objective, self._goal, self._decides = objective, goal, goal is not None
        self._cut = goal.cut() if goal else -math.inf
        self._point: Point | None = None
        self._value: Fraction | None = None
        self._frontier = Frontier(objective)
        self._allowance = float(_FIRST_ALLOWANCE * _SWEEP_COST * len(objective.gates.left))
        self._deadline = Deadline()
        self._is_subtracted = False
        self._slopes_due = 0.0
        self._refinement = Refinement(objective, shares=goal is None)
        self._offered: Point | None = None  # the last vertex that was evaluated
        self.nodes = 0
        self.work = 0.0
        """The seconds that the search so far takes on a typical machine. Unlike a clock, it is repeatable."""

    @property
    def finished(self) -> bool:
        return not self._frontier or (self._decides and self._point is not None)

    def maximize(self, deadline: Deadline) -> Maximum:
        self.run(deadline)
        return self.maximum()

    def maximum(self) -> Maximum:
        high = self._frontier.high
        if self._value is not None and self._value >= high:
            return Maximum(self._point, self._value, self._value)
        bound = Fraction(high) if high < math.inf else None
        held = self._frontier.bytes + 64 * len(self._objective.gates.left)
        return Maximum(self._point, self._value, bound, resume=self.maximize, bytes=held)

    def finding(self) -> Finding:
        return Finding(self._point is not None if self.finished else None, self._point)

    def run(self, deadline: Deadline, work: float = math.inf) -> None:
        """Go on until the search is finished, the deadline passes, or its `work` reaches this much."""
        self._deadline = deadline
        with suppress(Expired):
            while not self.finished and self.work < work:
                deadline.check()
                self._frontier.replace(self._visit(self._frontier.current()))
                self.nodes += 1
                deadline.progress.detail = f"{self.nodes:,} nodes, {len(self._frontier):,} open"

    def _visit(self, node: Subbox) -> list[Subbox]:
        """What replaces the node: nothing, itself with another view, or two children, the better last."""
        if -node.priority <= self._cut:
            return []
        if isinstance(node.view, Centred):
            return self._visit_polynomial(node, node.view)
        if node.lightest and (polynomial := self._refinement.truncate(node.view, node.lightest)):
            self.work += polynomial.remainder.seconds if polynomial.remainder else 0.0
            return self._visit_polynomial(node, polynomial)
        node.lightest = 0.0
        return self._visit_gates(node, node.view)

    def _visit_gates(self, node: Subbox, integral: Integral) -> list[Subbox]:
        sides = node.sides
        while True:
            integral = integral.restrict(sides)
            free = integral.support
            if not len(free):
                self._offer(sides, integral)
                return []
            bounds = enclose(integral, self._deadline)
            self.work += 1.5e-4 + 3e-8 * len(integral.gates.left) * (integral.degree + 2)
            self._allowance += _SWEEP_COST * len(integral.gates.left) / 4
            if self._closes(node, bounds.high):
                return []
            highs = np.nextafter(bounds.high - bounds.drops[free], math.inf)
            rises = (bounds.slopes[free, 0] >= 0) | (highs[:, 0] <= self._cut)
            falls = (bounds.slopes[free, 1] <= 0) | (highs[:, 1] <= self._cut)
            if (np.where(rises, highs[:, 1], highs[:, 0])[rises | falls] <= self._cut).any():
                return []  # a variable's better end cannot reach the goal
            sides[free[falls]], sides[free[rises]] = 0, 1
            if (rises | falls).any():
                continue
            if (better := self._subtract(integral, sides, bounds)) is not None:
                node.view = integral = better
            elif not self._break_ties(integral, sides, bounds):
                break

        expansion = Expansion(integral)
        if expansion.products <= min(self._allowance, MAX_PRODUCTS):
            self.work += 1e-4 + 3e-8 * expansion.products
            polynomial, summary = Centred.rounded(expansion).settle(sides.copy(), math.inf)
            if _bound(polynomial, summary.high - 4 * summary.noise) <= -node.priority:
                return self._visit_polynomial(node, polynomial)
            self._allowance = expansion.products / 4
        if self._closes(node, mean_value_bound(integral, bounds.slopes, self._deadline)):
            return []
        if not self.nodes:
            self._offer_climbed(sides, integral, bounds)
        low, high = bounds.slopes[free].T
        with np.errstate(invalid="ignore"):
            pick = int(np.argmax(np.minimum(-low, high) + bounds.drops[free].max(axis=1)))
            return node.split(integral, free[pick], high[pick] + low[pick] > 0, highs[pick])

    def _subtract(self, integral: Integral, sides: np.ndarray, bounds: Enclosure) -> Integral | None:
        """Once, at the root: the objective with its differences worked out, if that bounds it better."""
        if self._is_subtracted:
            return None
        self._is_subtracted = True
        whole, edges = self._objective, len(self._objective.gates.left)
        if not (edges <= _FEW_EDGES or is_diagram(whole)):
            return None
        products = Expansion(integral).products
        if products <= self._allowance or (products <= _REWRITE_PRODUCTS * edges and not is_diagram(whole)):
            return None
        self.work += 2 * _REWRITE_COST * edges
        if (other := Differences(whole).subtracted()) is None:
            return None
        return (
            other if enclose(other.restrict(sides), self._deadline, slopes=False).high < bounds.high else None
        )

    def _break_ties(self, integral: Integral, sides: np.ndarray, bounds: Enclosure) -> bool:
        """Where only rounding keeps a node open, fix the variables whose slopes keep their signs."""
        tied = bounds.high - self._cut <= _TIE * abs(bounds.high) < math.inf
        if not tied or self.work < self._slopes_due or not is_diagram(integral):
            return False
        differences, free = Differences(integral), integral.support
        cost = _REWRITE_COST * len(integral.gates.left) * len(free)
        self.work += cost
        for variable in free.tolist():
            if (slope := differences.slope(variable)) is None:
                break
            low, high, *_ = enclose(slope, self._deadline, slopes=False)
            if low >= 0 or high <= 0:
                sides[variable] = high > 0
        if (sides[free] != FREE).any():
            return True
        self._slopes_due = self.work + 2 * cost
        return False

    def _visit_polynomial(self, node: Subbox, polynomial: Centred) -> list[Subbox]:
        sides, exact = node.sides, False
        while True:
            self.work += 4e-5 + 5e-8 * len(polynomial.masks)
            cut = self._cut_for(polynomial)
            polynomial, summary = polynomial.settle(sides, cut)
            if summary.high <= cut:
                return []
            if not summary.nonlinear.any():
                self._offer(sides, self._objective)
                return []
            if polynomial.remainder:
                if (nodes := self._refine(node, polynomial, summary, polynomial.remainder)) is not None:
                    return nodes
                break
            hidden = summary.spread <= 1000 * summary.noise or summary.high - cut <= 4 * summary.noise
            if exact or not hidden:
                break
            expansion = Expansion(self._objective.restrict(sides))
            if expansion.products > MAX_PRODUCTS:
                break
            self.work += 5e-4 + 1e-7 * expansion.products
            (polynomial, high), exact = Centred.exact(expansion, self._deadline), True
            if self._goal and not self._goal.met_by(high):
                return []
        node.priority = max(node.priority, -_bound(polynomial, summary.high))
        if self._offered is None:
            guess = sides.copy()
            free = sides[polynomial.variables] == FREE
            guess[polynomial.variables[free]] = summary.linear[free] > 0
            self._offer(guess, self._objective)
        pick = int(np.argmax(summary.nonlinear))
        upwards = summary.linear[pick] > 0
        worse = _bound(polynomial, summary.high + summary.noise - 2 * abs(summary.linear[pick]))
        highs = (worse, math.inf) if upwards else (math.inf, worse)
        return node.split(polynomial, polynomial.variables[pick], upwards, highs)

    def _refine(
        self, node: Subbox, polynomial: Centred, bounds: CoefficientBounds, rest: Remainder
    ) -> list[Subbox] | None:
        """No node if it closes, or the node itself if it needs more terms. None if it is to be split."""
        node.view, (vertex, high) = polynomial, polynomial.peak(node.sides)
        free, linear = node.sides[polynomial.variables] == FREE, np.abs(bounds.linear).sum()
        if not self._closes(node, high) and self._offered is None:
            self._offer(vertex, self._objective)
            if self._decides and not self.finished and rest.total > linear:  # the listed terms guide poorly
                self._offer_climbed(node.sides, self._objective, enclose(self._objective, self._deadline))
        if high <= self._cut or self.finished:
            return []
        state = OpenNode(
            node.sides, free, rest, linear, bounds.high - self._cut, self._cut - high + rest.total
        )
        if (plan := self._refinement.plan(state, self._deadline)) is None:
            return None
        node.view, node.lightest = plan
        if not self._decides:  # for a goal, interval arithmetic is often quicker than a whole expansion
            self._allowance = MAX_PRODUCTS
        return [node]

    def _closes(self, node: Subbox, high: float) -> bool:
        node.priority = max(node.priority, -high)
        return high <= self._cut

    def _cut_for(self, polynomial: Centred) -> float:
        if self._goal is None or (polynomial.offset == 0 and polynomial.unit == 1):
            return self._cut
        return self._goal.cut(polynomial.offset, polynomial.unit)

    def _offer_climbed(self, sides: np.ndarray, integral: Integral, bounds: Enclosure) -> None:
        vertex = climb(integral, bounds.slopes, self._deadline.share(0.5))
        self._offer(np.where(sides == FREE, vertex, sides), integral)

    def _offer(self, sides: np.ndarray, integral: Integral) -> None:
        """Evaluate a vertex exactly, and keep it if it meets the goal. Free variables go to 0."""
        point = tuple((sides == 1).astype(int).tolist())
        if point == self._offered:
            return
        value, self._offered = integral.value(point, self._deadline), point
        if self._goal is None or self._goal.met_by(value):
            self._point, self._value, self._goal = point, value, Goal(value, strict=True)
            self._cut = self._goal.cut()


def _bound(polynomial: Centred, high: float) -> float:
    if polynomial.offset == 0 and polynomial.unit == 1:
        return high
    return float_above(polynomial.offset + polynomial.unit * Fraction(high))
