"""A question's answer as statements about least and greatest scores, and the hints that prove them."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from functools import lru_cache
from typing import Any, NamedTuple, cast

import numpy as np

from exactshap import checker
from exactshap._support.about import WHOLE_ROWS
from exactshap._support.deadline import Deadline, Expired
from exactshap._support.rationals import to_text
from exactshap.api.decisions import DECISIONS, split_arguments
from exactshap.certificates.limits import Effort, within
from exactshap.certificates.proofs import Prover
from exactshap.data.names import position
from exactshap.objective import Point
from exactshap.objective.box.integral import Integral
from exactshap.robustness import decisions
from exactshap.robustness.intervals import intervals
from exactshap.robustness.orders import ABOVE, UNKNOWN, Order
from exactshap.robustness.problem import Problem
from exactshap.solvers.protocol import Goal

_WORDS = {
    ">": ("greatest", "above", "at most"),
    ">=": ("greatest", "at least", "below"),
    "<": ("least", "below", "at least"),
    "<=": ("least", "at most", "above"),
}
"""For each relation: the end that settles whether a score is ever in it, and its words for yes and for no."""


class Statement(NamedTuple):
    """That the "least" or "greatest" value of one score, or of one less another, is in some relation."""

    end: str
    names: Sequence[str]
    relation: str
    value: Fraction = Fraction(0)
    corner: Point | None = None
    """Where a witness shows it, if it needs one."""

    def written(self) -> list[Any]:
        return [self.end, list(self.names), self.relation, to_text(self.value)]


def claim(
    problem: Problem[Any], deadline: Deadline, question: str, arguments: Sequence[Any]
) -> tuple[bool | None, list[Statement]]:
    """A decision's answer, and any question's statements. Raises `Expired` if time leaves it undecided."""
    family: Any = copy.copy(problem.family)
    family.witness = lambda point: point  # a certificate names a corner, where a result shows a distribution
    problem = replace(problem, family=family)
    if question in DECISIONS:
        return _decision(problem, deadline, question, arguments)
    return None, _ranking(problem, deadline) if question == "ranking" else _ends(problem, deadline, arguments)


def _ends(problem: Problem[Any], deadline: Deadline, features: Sequence[str]) -> list[Statement]:
    statements = []
    for name, interval in intervals(problem, deadline, features or None).items():
        if not interval.tight:
            raise Expired
        statements.append(Statement("least", [name], "exactly", interval.low, interval.argmin))
        statements.append(Statement("greatest", [name], "exactly", interval.high, interval.argmax))
    return statements


def _ranking(problem: Problem[Any], deadline: Deadline) -> list[Statement]:
    """Whether each score is always at least each other, less what follows from the rest by transitivity."""
    order, names = Order(problem.family, problem.solver), problem.family.names
    order.complete(deadline)
    holds, above = order.known != UNKNOWN, order.known == ABOVE
    if not (holds | order.refuted).all():
        raise Expired
    equal, everyone = holds & holds.T, np.arange(len(names))
    first = equal.argmax(axis=1) if names else everyone  # stands for all that equal it
    leaders = (first == everyone) & (first == everyone)[:, None]
    steps = (holds & ~equal & leaders).astype(np.float32)
    strict = steps * above
    listed = (steps > 0) & (np.where(above, strict @ steps + steps @ strict, steps @ steps) == 0)
    listed[first, everyone] = listed[everyone, first] = first != everyone
    # If a can be below b, then whatever never exceeds a can be below whatever b never exceeds.
    fails = (~holds & leaders).astype(np.float32)
    refuted = (fails > 0) & ~above.T & (steps.T @ fails + fails @ steps.T == 0)
    places = np.array([places for _, places in order.witnesses])

    def statement(a: int, b: int) -> Statement:
        if listed[a, b]:
            return Statement("least", [names[a], names[b]], "above" if above[a, b] else "at least")
        corner, _ = order.witnesses[np.argmax(places[:, a] < places[:, b])]
        return Statement("least", [names[a], names[b]], "below", corner=corner)

    return [statement(a, b) for pairs in (listed, refuted) for a, b in np.argwhere(pairs).tolist()]


def _decision(
    problem: Problem[Any], deadline: Deadline, question: str, arguments: Sequence[Any]
) -> tuple[bool, list[Statement]]:
    """A statement for each witness, or else that one of the witnesses does not exist."""
    decision, family = DECISIONS[question], problem.family
    verdict = decision.decide(problem, deadline, *arguments)
    if verdict.answer is None:
        raise Expired
    features, threshold = split_arguments(question, arguments)
    names, score = (
        [family.names[position(x, family.names)] for x in features],
        decisions.score(family, *features),
    )
    known = [point for point in (*verdict.witnesses, family.origin) if _is_corner(problem, point)]

    def witness(relation: str) -> Point | None:
        sign = 1 if ">" in relation else -1
        goal = Goal(sign * threshold, strict="=" not in relation)
        for point in known:
            if goal.met_by(sign * score.value(point)):
                return point
        found = decisions.search(score, sign, goal, problem.solver, deadline)
        if found.answer is None:
            raise Expired
        return found.samples[0].point if found.answer else None

    if verdict.answer == decision.witnessed:
        return verdict.answer, [
            Statement(_WORDS[r][0], names, _WORDS[r][1], threshold, witness(r)) for r in decision.relations
        ]
    # Of two relations, one that holds at the origin is not the missing one, and needs no search.
    relations = sorted(decision.relations, key=lambda r: (">" in r) != (score.value(family.origin) > 0))
    end, _, never = _WORDS[next((r for r in relations[:-1] if witness(r) is None), relations[-1])]
    return verdict.answer, [Statement(end, names, never, threshold)]


def _is_corner(problem: Problem[Any], point: Point) -> bool:
    return problem.about.game == WHOLE_ROWS or set(point) <= {0, 1}


def hints(problem: Problem[Any], effort: Effort, statements: list[Statement]) -> list[Any]:
    """A corner or a proof for each goal that the checker draws from the statements. Rows need neither."""
    family = problem.family
    places, made = {name: j for j, name in enumerate(family.names)}, list[Any]()

    @lru_cache(maxsize=1)
    def prover(*names: str) -> Prover:
        return Prover(cast(Integral, decisions.score(family, *names)), effort)

    for statement in statements:
        sign = 1 if statement.end == "greatest" else -1
        for _, relation, threshold in checker.read_statement(statement.written(), places)[0]:
            effort.add(effort.per_goal)
            if problem.about.game == WHOLE_ROWS:
                made.append(None)
            elif ">" in relation:
                made.append("".join("01"[int(end)] for end in statement.corner or ()))
            else:
                made.append(prover(*statement.names).proof(sign, Goal(threshold, relation == "<=")))
    steps = len(statements) + sum(len(hint) for hint in made if isinstance(hint, list))
    within(
        steps,
        checker.MAX_PROOF,
        "statements and steps of proofs",
        "certify fewer features, or use a smaller region",
    )
    return made
