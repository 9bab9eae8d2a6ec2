"""Choosing a variable order under which a formula's decision diagram is small."""

from __future__ import annotations

from exactshap.models.boolean.formula import VARIABLE, Formula


def variable_order(formula: Formula, root: int) -> list[int]:
    """The variables that the root reads, from the top of the diagram to its bottom."""
    return _depth_first(formula, root)


def _depth_first(formula: Formula, root: int) -> list[int]:
    """Keeps each part's variables together, and puts those of shallow parts on top."""
    depth: list[int] = []
    for index in range(root + 1):
        depth.append(max((depth[child] + 1 for child in formula.children(index)), default=0))
    order, seen, stack = [], set(), [root]
    while stack:
        if (index := stack.pop()) not in seen:
            seen.add(index)
            if formula.gates[index].operator == VARIABLE:
                order.append(formula.gates[index].operands[0])
            stack += reversed(sorted(formula.children(index), key=depth.__getitem__))
    return order
