"""A Boolean formula as a flat list of gates, which may be nested to any depth."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

VARIABLE, NOT, AND, OR, XOR = range(5)


class Gate(NamedTuple):
    """A VARIABLE's one operand is a position among the names. Other operands are earlier gates."""

    operator: int
    operands: tuple[int, ...]


class Formula:
    """Collects gates, sharing equal ones. An empty AND is true, and an empty OR is false."""

    def __init__(self, names: Iterable[str] = ()) -> None:
        self.names = {name: j for j, name in enumerate(names)}
        self.gates: list[Gate] = []
        self._known: dict[Gate, int] = {}

    def gate(self, operator: int, *operands: int) -> int:
        gate = Gate(operator, operands)
        if (index := self._known.setdefault(gate, len(self.gates))) == len(self.gates):
            self.gates.append(gate)
        return index

    def variable(self, name: str) -> int:
        return self.gate(VARIABLE, self.names.setdefault(name, len(self.names)))

    def constant(self, value: bool) -> int:
        return self.gate(AND if value else OR)

    def implies(self, premise: int, conclusion: int) -> int:
        return self.gate(OR, self.gate(NOT, premise), conclusion)

    def equivalent(self, left: int, right: int) -> int:
        return self.gate(NOT, self.gate(XOR, left, right))

    def children(self, index: int) -> tuple[int, ...]:
        operator, operands = self.gates[index]
        return () if operator == VARIABLE else operands
