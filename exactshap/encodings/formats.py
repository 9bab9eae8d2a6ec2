"""Files for other solvers: DIMACS CNF and WCNF, OPB and LP.

Each asks for one vertex for every demand, on its own copy of the variables. Copy c of n variables is
numbered from c·n + 1.
"""

from __future__ import annotations

import io
import textwrap
from collections.abc import Callable, Iterable, Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

from exactshap.deadline import Deadline
from exactshap.encodings.cnf import Clauses
from exactshap.encodings.diagram import diagram
from exactshap.encodings.linear import Row, binaries, budget_row, hard_rows
from exactshap.encodings.program import Program
from exactshap.encodings.terms import terms
from exactshap.errors import LimitError
from exactshap.objective.integral import Integral
from exactshap.rationals import to_text

_LP_SIZE = 2**20  # the greatest absolute sum of a row's weights in an LP file
_WIDTH = 200  # Some readers limit the length of a line.


class Demand(NamedTuple):
    """A vertex where the objective is at least the threshold, or above it if `strict`."""

    objective: Integral
    threshold: Fraction
    strict: bool


def cnf(demands: Sequence[Demand], header: Sequence[str]) -> str:
    program = _program(demands)
    clauses = Clauses(program)
    parts = [clauses.hard(), *map(clauses.within, program.budgets)]
    body, count = _joined(_clause(clause) for part in parts for clause in part)
    comments = _comments("c", [*header, "The formula is satisfiable exactly when witnesses exist."])
    return f"{comments}p cnf {clauses.variables} {count}\n{body}"


def wcnf(demands: Sequence[Demand], header: Sequence[str]) -> str:
    program = _program(demands)
    clauses = Clauses(program)
    top = to_text(1 + sum(sum(budget.costs.values()) for budget in program.budgets))
    hard, count = _joined(f"{top} {_clause(clause)}" for clause in clauses.hard())
    soft, more = _joined(
        f"{to_text(cost)} {-literal} 0"
        for budget in program.budgets
        for literal, cost in budget.costs.items()
    )
    limits = [
        f"Copy {copy} has {len(budget.costs)} soft clauses, and a budget of {to_text(budget.limit)}."
        for copy, budget in enumerate(program.budgets, 1)
    ]
    meaning = (
        "Witnesses exist exactly when there is an optimum, and each copy's cost in it is within its budget."
    )
    comments = _comments("c", [*header, meaning, *limits])
    return f"{comments}p wcnf {clauses.variables} {count + more} {top}\n{hard}{soft}"


def opb(demands: Sequence[Demand], header: Sequence[str]) -> str:
    program = _program(demands)
    rows = [*hard_rows(program), *(budget_row(budget) for budget in program.budgets if budget.binds)]
    rows = rows or [Row({}, 0)]
    body, count = _joined(
        " ".join(f"{'' if weight < 0 else '+'}{to_text(weight)} x{v}" for v, weight in row.weights.items())
        + f" {'=' if row.equal else '>='} {to_text(row.bound)} ;"
        for row in map(_not_empty, rows)
    )
    sizes = (abs(row.bound) + sum(map(abs, row.weights.values())) for row in rows)
    counts = (
        f"#variable= {max(program.variables, 1)} #constraint= {count} "
        f"#equal= {sum(row.equal for row in rows)} intsize= {max(2, *sizes).bit_length()}"
    )
    return (
        _comments("*", [counts, *header, "The constraints can be met exactly when witnesses exist."]) + body
    )


def lp(demands: Sequence[Demand], header: Sequence[str]) -> str:
    program = Program(len(demands) * demands[0].objective.variables)
    reals: list[Row] = []
    goals, exact = [], True
    for copy, demand in enumerate(demands):
        try:
            _require(program, demand, copy)
        except LimitError:
            rows, (weights, offset, scale) = diagram(
                demand.objective, program, Deadline(), _shift(demand, copy)
            )
            level = float(min(max((demand.threshold - offset) / scale, -2), 2))
            goals.append(Row({v: _LP_SIZE * weight for v, weight in weights.items()}, _LP_SIZE * level))
            reals, exact = reals + rows, False
    for row in (budget_row(budget) for budget in program.budgets if budget.binds):
        size = sum(map(abs, row.weights.values()))
        if size > _LP_SIZE:
            scaled = {v: _LP_SIZE * weight / size for v, weight in row.weights.items()}
            row, exact = Row(scaled, _LP_SIZE * row.bound / size), False
        goals.append(row)
    meaning = [
        "The program is feasible exactly when witnesses exist. Its objective only favours a wide margin.",
        "Its numbers are exact."
        if exact
        else "Its numbers are rounded, so a narrow margin can be misjudged.",
    ]
    variables = range(1, max(program.variables, 1) + 1)
    objective = dict.fromkeys(variables, 0) | {
        v: weight for row in goals for v, weight in row.weights.items()
    }
    binary = set(binaries(program)) or {1}
    constraints = (
        _wrapped([f"r{k}:", *_sum(row.weights or {1: 0}), f"{'=' if row.equal else '>='} {row.bound!r}"])
        for k, row in enumerate([*hard_rows(program), *reals, *goals] or [Row({}, 0)], 1)
    )
    lines = [
        *("Maximize", _wrapped(["margin:", *_sum(objective)])),
        *("Subject To", _joined(constraints)[0].rstrip()),
        *("Bounds", *(f" 0 <= x{v} <= 1" for v in variables if v not in binary)),
        *("Binaries", _wrapped([f"x{v}" for v in sorted(binary)])),
        "End\n",
    ]
    return _comments("\\", [*header, *meaning]) + "\n".join(lines)


WRITERS: dict[str, Callable[[Sequence[Demand], Sequence[str]], str]] = {
    "cnf": cnf,
    "wcnf": wcnf,
    "opb": opb,
    "lp": lp,
}


def _program(demands: Sequence[Demand]) -> Program:
    program = Program(len(demands) * demands[0].objective.variables)
    for copy, demand in enumerate(demands):
        _require(program, demand, copy)
    return program


def _require(program: Program, demand: Demand, copy: int) -> None:
    sums = terms(demand.objective, Deadline())
    program.require(sums, sums.least(demand.threshold, demand.strict), Deadline(), shift=_shift(demand, copy))


def _shift(demand: Demand, copy: int) -> int:
    return copy * demand.objective.variables


def _comments(mark: str, lines: Iterable[str]) -> str:
    return "".join(f"{mark} {part}\n" for line in lines for part in textwrap.wrap(line, _WIDTH))


def _joined(lines: Iterable[str]) -> tuple[str, int]:
    """The lines as one text, and their number. They are never all held apart."""
    text, count = io.StringIO(), 0
    for line in lines:
        text.write(line + "\n")
        count += 1
    return text.getvalue(), count


def _clause(literals: Sequence[int]) -> str:
    return " ".join([*map(str, literals), "0"])


def _not_empty(row: Row) -> Row:
    """OPB has no empty sum, so one that fails becomes x1 ≥ 2, and one that holds becomes x1 ≥ 0."""
    return row if row.weights else Row({1: 1}, 2 if row.bound > 0 else 0)


def _sum(weights: dict[int, float]) -> Iterator[str]:
    return (f"{'-' if weight < 0 else '+'} {abs(weight)!r} x{v}" for v, weight in weights.items())


def _wrapped(parts: Sequence[str]) -> str:
    return "\n".join(" " + " ".join(parts[k : k + 6]) for k in range(0, len(parts), 6))
