"""DIMACS CNF files."""

from __future__ import annotations

import re
from collections import defaultdict

from exactshap.circuit import Circuit
from exactshap.errors import ExactShapError, brief
from exactshap.models.boolean.compiler import compile_formula
from exactshap.models.boolean.formula import AND, NOT, OR, VARIABLE, Formula
from exactshap.models.lines import cut_short, lines, numbered

_HEADER = re.compile(r"^[ \t]*p[ \t]", re.MULTILINE | re.IGNORECASE)
_COMMENTED_HEADER = re.compile(r"^[ \t]*c[ \t]*(?=p[ \t]+cnf[ \t]+\d+[ \t]+\d+\s*$)", re.MULTILINE)


def read_cnf(text: str) -> Circuit:
    """The compiled conjunction of the clauses."""
    variables, clauses = _parse(text if _HEADER.search(text) else _COMMENTED_HEADER.sub("", text, count=1))
    formula = Formula(numbered(variables))

    def gate(literal: int) -> int:
        variable = formula.gate(VARIABLE, abs(literal) - 1)
        return variable if literal > 0 else formula.gate(NOT, variable)

    clauses = _propagated(clauses)
    gates = dict.fromkeys(formula.gate(OR, *map(gate, sorted(set(clause), key=abs))) for clause in clauses)
    return compile_formula(formula, formula.gate(AND, *gates))


def _propagated(clauses: list[list[int]]) -> list[list[int]]:
    """Equivalent clauses, in which a literal that unit propagation forces stands only in its own."""
    remaining = [set(clause) for clause in clauses]
    holders = defaultdict(list)
    for clause in remaining:
        for literal in clause:
            holders[literal].append(clause)
    forced = [literal for clause in remaining if len(clause) == 1 for literal in clause]
    for literal in forced:
        for clause in holders.pop(-literal, ()):
            clause.remove(-literal)
            if len(clause) == 1:
                forced += clause
    true = set(forced)
    return [[literal] for literal in forced] + [list(c) for c in remaining if true.isdisjoint(c)]


def _parse(text: str) -> tuple[int, list[list[int]]]:
    variables, promised = None, 0
    clauses: list[list[int]] = [[]]
    for line in lines(text):
        if line.tag == "%":  # SATLIB's end mark
            break
        if line.tag == "p" and variables is None and clauses == [[]]:
            if len(line.words) != 3 or line.words[0].lower() != "cnf":
                raise line.error("the header must be 'p cnf VARIABLES CLAUSES'")
            variables, promised = line._replace(words=line.words[1:]).integers()
            line.variables(variables)
        elif line.tag:
            raise line.error(f"expected a clause, but found {brief(line.tag)}: start a comment with 'c'")
        else:
            for literal in line.integers():
                if literal:
                    clauses[-1].append(line.literal(literal, variables))
                else:
                    clauses.append([])
    if not clauses[-1]:
        clauses.pop()
    elif len(clauses) != promised or not text.endswith("\n"):
        raise cut_short("its last clause does not end in 0")
    if len(clauses) < promised:
        raise cut_short(f"its header promises {brief(promised)} clauses and it has {len(clauses)}")
    if variables is not None and len(clauses) > promised and [] in clauses:
        raise ExactShapError(
            "there is a 0 too many, which reads as a clause that nothing satisfies: remove it"
        )
    if variables is None:
        variables = max((abs(literal) for clause in clauses for literal in clause), default=0)
    return variables, clauses
