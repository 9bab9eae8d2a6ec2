"""Chooses the exact method that suits a problem.

Branch and bound is the default, and takes any problem. Three kinds of problem have something better:

- With interchangeable variables, one table of their counts answers every question about an entity. Branch and
  bound is tried until it has cost half as much as that table would.
- Long paths over few distinct intervals go to SAT, if the goal can be stated in plain clauses, without
  weights. Branch and bound gets a short try first if the gates are few, or if listing the paths takes long.
- With few variables, enumeration takes a time that is known beforehand. Branch and bound gets nearly that
  long first, so at worst the two together take two or three times as long as the better one. A diagram that
  is about as large as a truth table is enumerated at once.

Work is counted and not timed, so without a time limit the choice is always the same.
"""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from functools import partial

from exactshap._support.deadline import Deadline, Expired
from exactshap.encodings.terms import MAX_STEPS
from exactshap.errors import LimitError
from exactshap.gates.products import count_multiplications
from exactshap.objective.box.differences import is_diagram
from exactshap.objective.box.expansion import MAX_PRODUCTS, Expansion
from exactshap.objective.box.integral import Integral
from exactshap.objective.box.symmetric import SymmetricIntegral
from exactshap.solvers.box import counts
from exactshap.solvers.box import enumerate as enumeration
from exactshap.solvers.box.branch import BoxSearch
from exactshap.solvers.protocol import Finding, Goal, Maximum, Solver

_LONG = 14  # factors on a path
_FEW_FACTORS = 32
_MANY_STEPS, _STEP = 100, 1e-5  # steps that list paths: many for each edge, and the seconds that one takes
_FIRST_TRY = 0.002  # seconds of work, within which easy problems end before their shape is measured
_SMALL, _SMALL_TRY = 12_000, 0.01  # edges × degree up to which branching is tried before SAT, and how long
_DENSE_EDGES, _DENSE_VERTICES = 100, 32  # at least these edges, and at most these vertices for each
_PATIENCE = 0.5  # branching's share of enumeration's estimated time, which is up to twice the true one
_VERTEX, _PRODUCT = 4e-9, 1.5e-8  # enumeration's seconds for each, on a typical machine


def maximize(objective: Integral, deadline: Deadline) -> Maximum:
    return _go_on(objective, BoxSearch(objective), deadline)


def _go_on(objective: Integral, search: BoxSearch, deadline: Deadline) -> Maximum:
    """The choice of method is made again on each turn, since it depends on the time allowed."""
    if method := _choose(objective, None, search, deadline):
        with suppress(LimitError):
            return _merge(search.maximum(), method.maximize(objective, deadline))
    found = search.maximize(deadline)
    return replace(found, resume=partial(_go_on, objective, search)) if found.resume else found


def find(objective: Integral, goal: Goal, deadline: Deadline) -> Finding:
    search = BoxSearch(objective, goal)
    if method := _choose(objective, goal, search, deadline):
        with suppress(LimitError):
            return method.find(objective, goal, deadline)
    search.run(deadline)
    return search.finding()


def _choose(
    objective: Integral, goal: Goal | None, search: BoxSearch, deadline: Deadline
) -> Solver[Integral] | None:
    """The method to go on with, perhaps after a try at branching, or None for more branching."""
    if isinstance(objective, SymmetricIntegral) and _counting_beats_enumeration(objective):
        before = search.work
        search.run(deadline, before + _PATIENCE * objective.family.table_seconds - objective.family.spent)
        objective.family.spent += search.work - before
        return None if search.finished else counts
    if _has_long_alike_paths(objective):
        if (steps := count_multiplications(objective.gates)) > _MANY_STEPS * len(objective.gates.left):
            search.run(deadline, _STEP * steps)
        elif len(objective.gates.left) * objective.degree <= _SMALL:
            search.run(deadline, _SMALL_TRY)
        if search.finished:
            return None
        from exactshap.solvers.box import sat  # python-sat takes a while to import

        with suppress(LimitError, Expired):
            if sat.leaves_only_clauses(objective, goal, deadline):
                return sat
    if _is_dense(objective) and _enumeration_seconds(objective) < deadline.remaining / 2:
        return enumeration
    search.run(deadline, _FIRST_TRY)
    if search.finished or len(objective.support) > enumeration.MAX_VARIABLES:
        return None
    seconds = _enumeration_seconds(objective)
    search.run(deadline, _PATIENCE * seconds)
    fits = seconds < deadline.remaining / 2  # an enumeration that is cut short proves nothing
    return enumeration if fits and not search.finished else None


def _enumeration_seconds(objective: Integral) -> float:
    """The expansion, and then the vertices, each block of which reads every term."""
    products, vertices = Expansion(objective).products, 2.0 ** len(objective.support)
    return _PRODUCT * products + _VERTEX * vertices * (1 + min(products, MAX_PRODUCTS) / 2**22)


def _counting_beats_enumeration(objective: SymmetricIntegral) -> bool:
    """The table serves every variable's score, where each needs an enumeration of its own."""
    count = len(objective.support)
    if count > enumeration.MAX_VARIABLES:
        return True
    return objective.family.table_seconds < count * _enumeration_seconds(objective)


def _is_dense(objective: Integral) -> bool:
    """Whether it is a decision diagram with about as many edges as a truth table of its variables needs."""
    edges = len(objective.gates.left)
    return (
        edges >= _DENSE_EDGES
        and 2 ** len(objective.support) <= _DENSE_VERTICES * edges
        and is_diagram(objective)
    )


def _has_long_alike_paths(objective: Integral) -> bool:
    """Whether the paths are long, far fewer than the monomials, made of few factors, and can vanish."""
    return (
        objective.degree >= max(_LONG, len(objective.support) / 2)
        and not objective.grid.numbers.signs[objective.corners].any(axis=1).all()
        and len(set(map(bytes, objective.corners))) <= _FEW_FACTORS
        and count_multiplications(objective.gates) <= min(Expansion(objective).products / 1000, MAX_STEPS)
    )


def _merge(first: Maximum, second: Maximum) -> Maximum:
    """The better point and the better bound."""
    best = (
        second if first.value is None or (second.value is not None and second.value >= first.value) else first
    )
    bound = min((each.bound for each in (first, second) if each.bound is not None), default=None)
    return Maximum(best.point, best.value, bound)
