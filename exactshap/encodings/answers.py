"""Reading what other solvers reply."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from fractions import Fraction
from itertools import pairwise
from numbers import Integral
from typing import Any, NamedTuple

from exactshap._support.rationals import as_fraction
from exactshap.encodings.smt import SYMBOL, model_values
from exactshap.errors import ExactShapError, brief


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.ASCII)


# Whole lines of a solver's output, in lower case and with single spaces.
_REFUTED = _any_of(
    r"(s )?(unsat|unsatisfiable)",
    r"((solution |model )?status:? )?(integer )?infeasible( - objective value \S+)?",  # HiGHS, SCIP, CBC
    r"scip status : problem is solved \[infeasible\]",
    r"problem is infeasible( - .*)?|pre-processing says infeasible or unbounded",  # CBC
    r"result - (problem proven|linear relaxation) infeasible",  # CBC
    r"(problem|lp) has no (primal|integer) feasible solution|status: integer empty",  # GLPK
)
_UNKNOWN = _any_of(
    r"(s )?(unknown|indet(erminate)?)|no solution available|none|timeout|no feasible solution found",
    r"scip status : solving was interrupted .*|status \w+ limit reached|cvc5 interrupted by .*",
)
_SOLVED = _any_of(
    r"s .*|sat(isfiable)?|result - .*|(model )?status:? optimal|scip status : .*|integer optimal solution .*"
)
_SOLUTION = _any_of(r"(# )?objective value( =|:) \S+|optimal - .*|# columns 0( sparse)?")
_VALUE = _any_of(
    r"(?:\*\* )?(?:\d+ )?x(?P<variable>\d{1,18}) (?:\* )?(?P<value>\S+)(?: .*)?",
    r"\d+ 0 1 (?P<primal>\S+) integer x(?P<column>\d{1,18})",  # HiGHS's table for people
)
_LITERAL = re.compile(r"([-~]?)x?(\d{1,18})", re.ASCII)
_POINT_STATUS = "# primal solution values"  # Below this, HiGHS's "Infeasible" is said of one point only.
_END_OF_VALUES = ("# rows", "# dual solution", "# basis")  # HiGHS goes on to other numbers


class Answer(NamedTuple):
    """What a solver replied. Variables that it does not mention count as 0."""

    true: frozenset[int] | None
    """The variables that are 1, or None without an assignment."""
    final: bool = False
    """Whether it says that there is no assignment, or that no assignment to a MaxSAT problem is better."""
    reals: Mapping[str, Fraction | None] | None = None
    """An SMT solver's model, in place of an assignment. None is a value that is not a fraction."""


def given(assignment: Any, final: bool = False) -> Answer:
    """An answer from an assignment, or from a mapping of the SMT-LIB file's variables to numbers."""
    if isinstance(assignment, Mapping) and assignment and all(SYMBOL.fullmatch(str(v)) for v in assignment):
        return Answer(None, reals={str(v): as_fraction(value, str(v)) for v, value in assignment.items()})
    return Answer(_assigned(assignment), final)


def _assigned(assignment: Any) -> frozenset[int]:
    """The variables that are 1, given signed literals, or a mapping from variables to values."""
    if isinstance(assignment, Mapping):
        return _true(_valued(str(name), value) for name, value in assignment.items())
    if isinstance(assignment, Iterable) and not isinstance(assignment, str | bytes):
        literals = list(assignment)
        if all(isinstance(item, Integral) and not isinstance(item, bool) for item in literals):
            if 0 in literals[:-1] or len(set(literals)) < len(literals):
                raise ExactShapError("these look like values, not literals: give a mapping such as {'x1': 0}")
            return _true(map(int, literals))
    raise ExactShapError(
        f"an assignment is literals such as [1, -2] or a mapping such as {{'x1': 1}}, not {brief(assignment)}"
    )


def parse(text: str) -> Answer:
    """The output or the solution file of a SAT, MaxSAT, pseudo-Boolean, ILP or SMT solver."""
    if reals := model_values(text):
        return Answer(None, reals=reals)
    lines = [" ".join(line.lower().split()) for line in text.splitlines() if line.strip()]
    lines = lines[: next((k for k, line in enumerate(lines) if line.startswith(_END_OF_VALUES)), None)]
    if any(_REFUTED.fullmatch(line) for above, line in pairwise(["", *lines]) if above != _POINT_STATUS):
        return Answer(None, final=True)
    literals = _listed(lines)
    if literals is None:
        found = filter(None, map(_VALUE.fullmatch, lines))
        literals = [_valued(m["variable"] or m["column"], m["value"] or m["primal"]) for m in found] or None
    if literals is not None:
        return Answer(_true(literals), final="s optimum found" in lines)
    if any(map(_UNKNOWN.fullmatch, lines)):
        return Answer(None)
    # A solution file need not list zeros. CBC's log also has an objective value, but no solution.
    if any(map(_SOLUTION.fullmatch, lines)) and not any(line.startswith("result - ") for line in lines):
        return Answer(frozenset())
    if any(map(_SOLVED.fullmatch, lines)):
        raise ExactShapError("the solver gave no assignment: have it print or save its solution")
    raise ExactShapError("this is not a solver's answer: give its standard output, or its solution file")


def _listed(lines: list[str]) -> list[int] | None:
    """The last assignment on `v` lines or, as MiniSat writes it, on bare lines."""
    blocks: list[list[str]] = [[]]
    for line in lines:
        if line == "v" or line.startswith("v "):
            blocks[-1] += line.split()[1:] or ["0"]
        elif line.startswith("o ") and blocks[-1]:  # an anytime solver has improved
            blocks.append([])
    words = next((block for block in reversed(blocks) if block), [])
    maxsat = any(line.startswith(("o ", "s optimum")) for line in lines)
    if words and not "".join(words).strip("01") and (maxsat or len(words[0]) > 1):
        return [v if bit == "1" else -v for v, bit in enumerate("".join(words), 1)]
    if not words:
        words = " ".join(line for line in lines if line != "sat").split()
        if not words or not all(map(_LITERAL.fullmatch, words)):
            return None
    return list(map(_literal, words))


def _literal(word: str) -> int:
    if not (match := _LITERAL.fullmatch(word)):
        raise ExactShapError(f"{brief(word)} is not one of the file's variables, such as 3 or x3")
    return -int(match[2]) if match[1] else int(match[2])


def _valued(name: str, value: Any) -> int:
    variable = _literal(name)
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        number = -1.0
    if not -0.01 <= number <= 1.01:
        raise ExactShapError(f"variable {variable} has the value {brief(value)}, but must be 0 or 1")
    return variable if number > 0.5 else -variable


def _true(literals: Iterable[int]) -> frozenset[int]:
    listed = set(literals) - {0}
    if both := [literal for literal in listed if literal > 0 and -literal in listed]:
        raise ExactShapError(f"variable {min(both)} is both true and false: give one assignment")
    return frozenset(literal for literal in listed if literal > 0)
