"""Compiling a formula to an ordered binary decision diagram, with OxiDD."""

from __future__ import annotations

import operator
from collections import Counter
from collections.abc import Callable
from itertools import groupby
from typing import Any

from exactshap.circuit import Builder, Circuit
from exactshap.errors import LimitError
from exactshap.models.boolean.formula import AND, NOT, OR, VARIABLE, XOR, Formula
from exactshap.models.boolean.ordering import variable_order

MAX_NODES = 4_000_000
"""The most diagram nodes alive at once."""
MAX_WORK = 40_000_000
"""The most diagram nodes made in all."""

_APPLY = {AND: operator.and_, OR: operator.or_, XOR: operator.xor}


def compile_formula(formula: Formula, root: int) -> Circuit:
    """The decision diagram of the gate `root`, over all the formula's names."""
    from oxidd.util import DDMemoryError

    order = variable_order(formula, root)
    try:
        diagram = _Compiler(len(order)).run(formula, root, order)
    except DDMemoryError:
        raise _too_large(f"{MAX_NODES:,} nodes at once") from None
    return _circuit(diagram, order, Builder(list(formula.names)))


class _Compiler:
    def __init__(self, variables: int) -> None:
        from oxidd.bdd import BDDManager

        capacity = min(MAX_NODES, 2 ** min(variables + 12, 32))
        self.manager = BDDManager(capacity, capacity // 4, 1)
        self.manager.add_vars(variables)
        self.capacity, self.next_collection, self.freed = capacity, capacity // 4, 0

    def run(self, formula: Formula, root: int, order: list[int]) -> Any:
        level = {variable: k for k, variable in enumerate(order)}
        uses = Counter(child for index in range(root + 1) for child in formula.children(index))
        diagrams: dict[int, Any] = {}
        for index, (kind, operands) in enumerate(formula.gates[: root + 1]):
            if kind == VARIABLE:
                diagrams[index] = self.manager.var(level[operands[0]])
                continue
            parts = [diagrams[child] for child in operands]
            for child in operands:
                uses[child] -= 1
                if not uses[child]:
                    del diagrams[child]
            diagrams[index] = self._apply(operator.invert, *parts) if kind == NOT else self._fold(kind, parts)
        return diagrams[root]

    def _fold(self, kind: int, parts: list[Any]) -> Any:
        """Combine parts from the bottom of the order up, so that each step leaves most of the result alone."""
        result = neutral = self.manager.true() if kind == AND else self.manager.false()
        for _, group in groupby(sorted(parts, key=_top, reverse=True), key=_top):
            bucket = neutral
            for part in group:
                bucket = self._apply(_APPLY[kind], bucket, part)
            result = self._apply(_APPLY[kind], result, bucket)
        return result

    def _apply(self, function: Callable[..., Any], *operands: Any) -> Any:
        if self.manager.approx_num_inner_nodes() > self.next_collection:
            self.freed += self.manager.gc()
            if self.freed > MAX_WORK:
                raise _too_large(f"{MAX_WORK:,} nodes in all")
            alive = self.manager.num_inner_nodes()
            self.next_collection = alive + (self.capacity - alive) // 4
        return function(*operands)


def _top(diagram: Any) -> int:
    return diagram.node_level() or 0


def _circuit(diagram: Any, order: list[int], builder: Builder) -> Circuit:
    node = {diagram.manager.false(): builder.zero, diagram.manager.true(): builder.one}
    stack = [diagram] if diagram not in node else []
    while stack:
        high, low = stack[-1].cofactors()
        if low not in node:
            stack.append(low)
        elif high not in node:
            stack.append(high)
        else:
            done = stack.pop()
            node[done] = builder.decision(order[done.node_var()], node[low], node[high])
    return builder.build(node[diagram])


def _too_large(limit: str) -> LimitError:
    return LimitError(
        f"compiling this formula takes more than {limit}: "
        "compile it with d4, c2d or the SDD package, and load the .nnf or .sdd file"
    )
