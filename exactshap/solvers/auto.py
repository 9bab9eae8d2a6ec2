"""The exact method that suits a problem's shape.

Branch and bound is the default, and takes any problem. Two shapes have something better:

- Long paths over few distinct intervals go to SAT, if the goal turns all their weights into clauses.
- With few variables, enumeration takes a time that is known beforehand. Branching gets nearly that long
  first, so the two together take about twice as long as the better one at worst.
"""

from __future__ import annotations

from contextlib import suppress

from exactshap.deadline import Deadline, Expired
from exactshap.encodings.terms import MAX_STEPS
from exactshap.errors import LimitError
from exactshap.objective.expansion import MAX_PRODUCTS, Expansion
from exactshap.objective.integral import Integral
from exactshap.objective.paths import count_steps
from exactshap.solvers import enumerate as enumeration
from exactshap.solvers.branch import Search
from exactshap.solvers.protocol import Finding, Goal, Maximum, Solver

_TINY = 6  # Up to this many variables, nothing is timed, so a tie always gives the same vertex.
_LONG = 14  # factors on a path
_FEW_FACTORS = 32
_FIRST_TRY = 0.002  # seconds
_PATIENCE = 0.7  # branching's share of the time that enumeration would take

# Seconds for each unit of work, on a typical machine.
_VERTEX, _PRODUCT, _STEP = 4e-9, 1.2e-8, 1e-7


def maximize(objective: Integral, deadline: Deadline) -> Maximum:
    search = Search(objective)
    if method := _choose(objective, None, search, deadline):
        with suppress(LimitError):
            return _merge(search.maximum(), method.maximize(objective, deadline))
    search.run(deadline)
    return search.maximum()


def find(objective: Integral, goal: Goal, deadline: Deadline) -> Finding:
    search = Search(objective, goal)
    if method := _choose(objective, goal, search, deadline):
        with suppress(LimitError):
            return method.find(objective, goal, deadline)
    search.run(deadline)
    return search.finding()


def _choose(objective: Integral, goal: Goal | None, search: Search, deadline: Deadline) -> Solver | None:
    """The method to go on with, after a first try at branching, or None for more branching."""
    variables = len(objective.support)
    if variables <= _TINY:
        return None
    if steps := _steps_of_alike_paths(objective):
        search.run(deadline.within(_FIRST_TRY + _STEP * steps))
        if search.finished:
            return None
        from exactshap.solvers import sat  # python-sat takes a while to import

        with suppress(LimitError, Expired):
            if sat.leaves_only_clauses(objective, goal, deadline):
                return sat
    if variables <= enumeration.MAX_VARIABLES:
        products = Expansion(objective).products
        seconds = _PRODUCT * products + _VERTEX * 2.0**variables * (1 + min(products, MAX_PRODUCTS) / 2**22)
        if seconds < deadline.remaining / 3:  # an enumeration that is cut short proves nothing
            search.run(deadline.within(max(_PATIENCE * seconds, _FIRST_TRY)))
            return None if search.finished else enumeration
    return None


def _steps_of_alike_paths(objective: Integral) -> float:
    """The work of listing the paths, or 0 unless they are few, long, made of few factors, and can vanish."""
    if objective.degree < max(_LONG, len(objective.support) / 2):
        return 0
    if objective.grid.numbers.signs[objective.corners].any(axis=1).all():
        return 0
    if len(set(map(bytes, objective.corners))) > _FEW_FACTORS:
        return 0
    steps = count_steps(objective.gates)
    return steps if 1000 * steps <= Expansion(objective).products and steps <= MAX_STEPS else 0


def _merge(first: Maximum, second: Maximum) -> Maximum:
    """The better point and the better bound."""
    best = (
        second if first.value is None or (second.value is not None and second.value >= first.value) else first
    )
    bound = min((each.bound for each in (first, second) if each.bound is not None), default=None)
    return Maximum(best.point, best.value, bound)
