"""Files over Boolean variables: DIMACS CNF and WCNF, OPB and LP."""

from __future__ import annotations

import io
import textwrap
from collections.abc import Callable, Iterable, Iterator, Sequence
from fractions import Fraction

from exactshap._support.deadline import Deadline
from exactshap._support.rationals import to_text
from exactshap.encodings.cnf import Clauses
from exactshap.encodings.demands import CostScale, Demand, Posed, pose_demands
from exactshap.encodings.diagram import diagram
from exactshap.encodings.linear import LinearObjective, Row, binaries, budget_row, hard_rows, linear_objective
from exactshap.encodings.program import Budget, Program
from exactshap.errors import LimitError

_WCNF_BITS = 63  # of the sum of the soft weights, which then fits the MaxSAT Evaluation's 64-bit integers
_CLASP_BITS = 31
_LP_SIZE = 2**16  # the greatest absolute sum of a row's weights. A solver then sees a difference of 1.
_LP_COST_BITS = 30  # of the sum of an objective's weights
_WIDTH = 200  # Some readers limit the length of a line.
_ROUNDED = "Its numbers are rounded, so a narrow margin can be misjudged."


def cnf(demands: Sequence[Demand], header: Sequence[str]) -> str:
    posed = pose_demands(demands, optimizing=False)
    clauses = Clauses(posed.program)
    parts = [clauses.hard(), *map(clauses.within, posed.program.budgets)]
    body, count = _joined(_clause(clause) for part in parts for clause in part)
    meaning = ["The formula is satisfiable exactly when witnesses exist.", *_remarks(posed)]
    return f"{comments('c', [*header, *meaning])}p cnf {clauses.variables} {count}\n{body}"


def wcnf(demands: Sequence[Demand], header: Sequence[str]) -> str:
    """In the MaxSAT Evaluation's format since 2022. Weights that are too long for it lose their last bits."""
    posed = pose_demands(demands, optimizing=True)
    clauses, budgets = Clauses(posed.program), posed.program.budgets
    parts, cut = [clauses.hard()], _excess_bits(budgets, _WCNF_BITS)
    if _maximizes(demands):
        meaning = _cost_meaning("the weight of the violated soft clauses", posed.scales[0], cut)
        if cut:
            meaning.append(f"So an optimum can miss the greatest score by {to_text(rounding_loss(posed))}.")
    elif cut:
        parts += map(clauses.within, budgets)
        meaning = [
            "The hard clauses are satisfiable exactly when witnesses exist.",
            f"The soft clauses only favour a wide margin: their weights have lost their last {cut} bits.",
        ]
    else:
        meaning = [
            "Witnesses exist exactly when the optimum keeps each copy within its budget.",
            *(
                f"Copy {copy} has {len(budget.costs)} soft clauses, and a budget of {to_text(budget.limit)}."
                for copy, budget in enumerate(budgets, 1)
            ),
        ]
        if any(budget.limit < 0 for budget in budgets) and not posed.constant:
            meaning.append(
                "No optimum is within a negative budget. The other formats leave that to the solver."
            )
    hard, _ = _joined(f"h {_clause(clause)}" for part in parts for clause in part)
    costs = ((cost >> cut, literal) for budget in budgets for literal, cost in budget.costs.items())
    soft = "".join(f"{cost} {-literal} 0\n" for cost, literal in costs if cost)
    if not soft:
        meaning.append("Some solvers need a soft clause, so there is one on a variable of its own.")
        soft = f"1 {clauses.variables + 1} 0\n"
    return comments("c", [*header, *meaning, *_remarks(posed)]) + hard + soft


def rounding_loss(posed: Posed) -> Fraction:
    """The most by which the optimum of one objective's WCNF file can fall short of the maximum."""
    (budget,), (scale,) = posed.program.budgets, posed.scales
    step = 1 << _excess_bits([budget], _WCNF_BITS)
    return scale.unit * sum(cost % step for cost in budget.costs.values())


def opb(demands: Sequence[Demand], header: Sequence[str]) -> str:
    posed = pose_demands(demands, optimizing=_maximizes(demands))
    program, rows = posed.program, list(hard_rows(posed.program))
    if _maximizes(demands):
        cost, unit_row = _cost(program)
        rows.append(unit_row)
        objective, meaning = f"min: {_integer_sum(cost)} ;\n", _cost_meaning("the objective", posed.scales[0])
    else:
        rows += map(budget_row, program.budgets)
        cost, objective, meaning = {}, "", ["The constraints can be met exactly when witnesses exist."]
    rows = list(map(_not_empty, rows))
    body, count = _joined(
        f"{_integer_sum(row.weights)} {'=' if row.equal else '>='} {to_text(row.bound)} ;" for row in rows
    )
    sizes = (abs(row.bound) + sum(map(abs, row.weights.values())) for row in [*rows, Row(cost, 0)])
    if (bits := max(2, *sizes).bit_length()) > _CLASP_BITS:
        meaning.append(f"Its sums need {bits} bits. clasp reads {_CLASP_BITS}, and SCIP rounds to floats.")
    # clasp knows only the first two counts, and takes what follows the second star for a comment.
    counts = (
        f"#variable= {max(program.variables, 1)} #constraint= {count} * "
        f"#equal= {sum(row.equal for row in rows)} intsize= {bits}"
    )
    return comments("*", [counts, *header, *meaning, *_remarks(posed)]) + objective + body


def lp(demands: Sequence[Demand], header: Sequence[str]) -> str:
    try:
        program, rows, objective, meaning = _linear_by_terms(demands)
    except LimitError:
        program, rows, objective, meaning = _linear_by_diagram(demands)
    sense, name = ("Minimize", "cost:") if _maximizes(demands) else ("Maximize", "margin:")
    if not _maximizes(demands):
        feasible = "The program is feasible exactly when witnesses exist."
        meaning = [f"{feasible} Its objective only favours a wide margin.", *meaning]
    variables = range(1, max(program.variables, 1) + 1)
    binary = set(binaries(program)) or {1}
    constraints = (
        _wrapped([f"r{k}:", *_sum(row.weights or {1: 0}), f"{'=' if row.equal else '>='} {row.bound!r}"])
        for k, row in enumerate([*hard_rows(program), *rows], 1)
    )
    lines = [
        *(sense, _wrapped([name, *_sum(dict.fromkeys(variables, 0) | objective)])),
        *("Subject To", _joined(constraints)[0].rstrip()),
        *("Bounds", *(f" 0 <= x{v} <= 1" for v in variables if v not in binary)),
        *("Binaries", _wrapped([f"x{v}" for v in sorted(binary)])),
        "End\n",
    ]
    return comments("\\", [*header, *meaning]) + "\n".join(lines)


WRITERS: dict[str, Callable[[Sequence[Demand], Sequence[str]], str]] = {
    "cnf": cnf,
    "wcnf": wcnf,
    "opb": opb,
    "lp": lp,
}

_Linear = tuple[Program, list[Row], dict[int, float], list[str]]
"""A program, the rows to add to its own, the objective, and lines for the header."""


def _linear_by_terms(demands: Sequence[Demand]) -> _Linear:
    posed = pose_demands(demands, optimizing=_maximizes(demands))
    program = posed.program
    if _maximizes(demands):
        (cost, unit_row), cut = _cost(program), _excess_bits(program.budgets, _LP_COST_BITS)
        objective = {v: weight / (1 << cut) if cut else weight for v, weight in cost.items()}
        meaning = _cost_meaning("the objective", posed.scales[0], cut)
        return program, [unit_row], objective, [*meaning, *_remarks(posed)]
    goals, exact = [], True
    for demand, budget in zip(demands, program.budgets, strict=True):
        if (total := sum(budget.costs.values())) <= _LP_SIZE:
            near = max(-_LP_SIZE, min(budget.limit, 2 * total))  # Solvers read a huge bound as infinite.
            goals.append(budget_row(budget._replace(limit=near)))
        else:
            rounded, exact = linear_objective(budget, Fraction(1)), False
            goals.append(_rounded_goal(rounded, Fraction(budget.top - budget.limit), demand.strict))
    return program, goals, _margin(goals), ["Its numbers are exact." if exact else _ROUNDED, *_remarks(posed)]


def _linear_by_diagram(demands: Sequence[Demand]) -> _Linear:
    count = demands[0].objective.variables
    program, rows, goals = Program(len(demands) * count), [], []
    for copy, (objective, threshold, strict) in enumerate(demands):
        own, rounded = diagram(objective, program, Deadline(), copy * count)
        rows += own
        if threshold is None:
            cost = {variable: -_LP_SIZE * weight for variable, weight in rounded.weights.items()}
            meaning = _cost_meaning("the objective", CostScale(rounded.offset, rounded.scale / _LP_SIZE))
            return program, rows or [Row({}, 0)], cost, [*meaning, _ROUNDED]
        goals.append(_rounded_goal(rounded, threshold, strict))
    return program, rows + goals, _margin(goals), [_ROUNDED]


def _rounded_goal(rounded: LinearObjective, threshold: Fraction, strict: bool) -> Row:
    weights = {variable: _LP_SIZE * weight for variable, weight in rounded.weights.items()}
    return Row(weights, _LP_SIZE * rounded.level(threshold) + strict)  # a tie must not pass as strict


def _margin(goals: Sequence[Row]) -> dict[int, float]:
    return {variable: weight for row in goals for variable, weight in row.weights.items()}


def _maximizes(demands: Sequence[Demand]) -> bool:
    return demands[0].threshold is None


def _cost(program: Program) -> tuple[dict[int, int], Row]:
    """The cost as a sum over variables. Its constant needs a new variable, which the row keeps at 1."""
    saved = budget_row(program.budgets[0]._replace(limit=0))
    program.variables += 1
    cost = {variable: -weight for variable, weight in saved.weights.items()}
    return cost | {program.variables: saved.bound}, Row({program.variables: 1}, 1)


def _excess_bits(budgets: Sequence[Budget], most: int) -> int:
    return max(sum(sum(budget.costs.values()) for budget in budgets).bit_length() - most, 0)


def _cost_meaning(cost: str, scale: CostScale, cut: int = 0) -> list[str]:
    if cut:
        cost += f" times 2^{cut}, up to the rounding of the weights"
    listed = [f"At cost {k}, the score is {to_text(score)}." for k, score in enumerate(scale.listed)]
    formula = f"The score is {to_text(scale.top)} - {to_text(scale.unit)} * cost."
    return [f"The cost is {cost}. The least cost gives the greatest score.", *(listed or [formula])]


def _remarks(posed: Posed) -> list[str]:
    """How much of the work was done before the solver sees the file."""
    if posed.constant:
        return [
            "Decided while encoding: what is asked about is the same at every corner of the region.",
            "For a file that leaves this to the solver, write a yes-or-no question in the format smt2.",
        ]
    if posed.shortened:
        return ["Where one path of the model is enough to rule out a choice of ends, a clause forbids it."]
    return []


def comments(mark: str, lines: Iterable[str]) -> str:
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


def _integer_sum(weights: dict[int, int]) -> str:
    return " ".join(f"{'' if weight < 0 else '+'}{to_text(weight)} x{v}" for v, weight in weights.items())


def _sum(weights: dict[int, float]) -> Iterator[str]:
    return (f"{'-' if weight < 0 else '+'} {abs(weight)!r} x{v}" for v, weight in weights.items())


def _wrapped(parts: Sequence[str]) -> str:
    return "\n".join(" " + " ".join(parts[k : k + 6]) for k in range(0, len(parts), 6))
