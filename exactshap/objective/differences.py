"""Subtracting decision diagrams before bounding them.

A derivative turns a decision into slope × (A − B). In a compiled formula A and B share most of their gates,
so their bounds are wide where their difference is small, and hide even that a monotone formula's scores keep
their signs. Pushing the subtraction down through both diagrams cancels what they share.
"""

from __future__ import annotations

from dataclasses import replace
from fractions import Fraction
from functools import cache

import numpy as np

from exactshap.gates.grid import Grid
from exactshap.gates.layout import Gates
from exactshap.objective.integral import Integral
from exactshap.rationals import Rationals

MAX_EDGES = 20_000
_GROWTH = 6  # the most differences for each of the integral's own gates

_Edges = list[tuple[int, int]]


def is_diagram(integral: Integral) -> bool:
    """Whether the gates are few enough to rewrite, and shared enough for that to cancel much."""
    gates = integral.gates
    if len(gates.left) > MAX_EDGES:
        return False
    uses = np.bincount(gates.right)[gates.inputs :]
    return bool(8 * (uses > 1).sum() > len(uses))


class Differences:
    """An integral's gates, to which differences are added. Inputs and gates share one list of slots.

    Slot 0 is the number 0, which is a gate with no edges.
    """

    def __init__(self, integral: Integral) -> None:
        self._integral, numbers = integral, cache(integral.grid.numbers.__getitem__)
        self._edges: list[_Edges] = [[]]
        self._scope = [0]  # the bits of the variables, and of the other decisions, at or below each slot
        self._inputs: dict[int, tuple[int, tuple[Fraction | int, ...]]] = {}  # a variable, and four corners
        self._partner: dict[int, int] = {}  # for an input p that is a probability, the input 1 − p
        self._known: dict[tuple[int, int], int] = {}
        self._one, self._minus = self._input(-1, (1,) * 4), self._input(-1, (-1,) * 4)

        inputs, start, left, right = integral.gates
        given = zip(integral.variable.tolist(), integral.corners.reshape(-1, 4).tolist(), strict=True)
        self._slots = [self._input(variable, tuple(map(numbers, own))) for variable, own in given]
        """Where each of the integral's slots is."""
        self._ones = {slot for slot, (_, corners) in self._inputs.items() if corners == (1,) * 4}
        pairs = list(zip(left.tolist(), right.tolist(), strict=True))
        old = [pairs[a:b] for a, b in zip(start[:-1].tolist(), start[1:].tolist(), strict=True)]
        self._total = cache(self._sum)
        lefts = {tuple(a for a, _ in own) for own in old if 0 < len(own) < 3 and max(own)[0] < inputs}
        for own in sorted(lefts, key=lambda own: (-len(own), own)):
            self._pair_off(*(self._slots[k] for k in own))
        for edges in old:
            self._slots.append(self._gate([(self._slots[a], self._slots[b]) for a, b in edges]))
        self._count = len(self._edges)

    def subtracted(self) -> Integral | None:
        """The same function with its differences worked out, or None if they are too many."""
        made = list(range(self._count))
        for slot, own in enumerate(self._edges[: self._count]):
            if own and (edges := self._subtracting([(made[a], made[b]) for a, b in own])) != own:
                if edges is None:
                    return None
                made[slot] = self._gate(edges)
        return self._integral_of(made[self._slots[-1]])

    def slope(self, variable: int) -> Integral | None:
        """The partial derivative with its differences worked out, or None if they are too many."""
        derivative = [0] * self._count
        for slot, own in enumerate(self._edges[: self._count]):
            if not self._scope[slot] >> variable & 1:
                continue
            if own:
                terms = [term for a, b in own for term in ((derivative[a], b), (a, derivative[b]))]
                if (edges := self._subtracting([term for term in terms if all(term)])) is None:
                    return None
                derivative[slot] = self._gate(edges)
            else:
                a, b, c, d = self._inputs[slot][1]
                derivative[slot] = self._input(-1, (b - a, b - a, d - c, d - c))
        return self._integral_of(derivative[self._slots[-1]])

    def _input(self, variable: int, corners: tuple[Fraction | int, ...]) -> int:
        self._inputs[len(self._edges)] = variable, corners
        self._edges.append([])
        self._scope.append(1 << variable if variable >= 0 else 0)
        return len(self._edges) - 1

    def _gate(self, edges: _Edges) -> int:
        edges = [edge for edge in edges if all(edge)]
        if len(edges) < 2 and (not edges or edges[0][0] in self._ones):
            return edges[0][1] if edges else 0
        scope = 0
        for a, b in edges:
            scope |= self._scope[a] | self._scope[b]
        self._edges.append(edges)
        self._scope.append(scope)
        return len(self._edges) - 1

    def _sum(self, p: int, q: int) -> Fraction | int | None:
        """The sum of a gate's two left operands, if they are inputs and it is constant."""
        if p not in self._inputs or q not in self._inputs:
            return None
        first, *others = (a + b for a, b in zip(self._inputs[p][1], self._inputs[q][1], strict=True))
        return first if others == [first] * 3 else None

    def _pair_off(self, p: int, q: int | None = None) -> None:
        """Note that a gate with these left operands is a decision, if it is one."""
        variable, corners = self._inputs[p]
        if p in self._ones or p in self._partner or q in self._partner or min(corners) < 0:
            return
        if q is None:
            q = self._input(variable, tuple(1 - corner for corner in corners))
        if max(corners) <= 1 and self._total(p, q) == 1:
            self._partner |= {p: q, q: p}
            self._scope[p] = self._scope[q] = self._scope[p] or 1 << self._integral.variables + p

    def _subtracting(self, edges: _Edges) -> _Edges | None:
        """A gate's edges, as one if they are s × A and −s × B. None if that takes too many differences."""
        if len(edges) != 2 or self._total(edges[0][0], edges[1][0]) != 0:
            return edges
        known, wanted = self._known, (edges[0][1], edges[1][1])
        stack = [wanted]
        while stack:
            a, b = stack[-1]
            if (a, b) in known:
                stack.pop()
            elif len(known) > _GROWTH * self._count:
                return None
            elif a == b or not b:
                known[a, b] = 0 if a == b else a
            elif not (cases := a and self._cases(a, b)):
                known[a, b] = self._gate([(self._one, a), (self._minus, b)])
            elif missing := [pair for pair in cases.values() if pair not in known]:
                stack += missing
            else:
                known[a, b] = self._gate([(p, known[pair]) for p, pair in cases.items()])
        return [(edges[0][0], known[wanted])]

    def _cases(self, a: int, b: int) -> dict[int, tuple[int, int]] | None:
        """Inputs p and 1 − p, each with the two slots that stand for a and b in its case."""
        for slot in (a, b):
            if self._edges[slot] and (p := self._edges[slot][0][0]) in self._partner:
                of_a, of_b = self._branches(a, p), self._branches(b, p)
                if of_a and of_b:
                    return {p: (of_a[0], of_b[0]), self._partner[p]: (of_a[1], of_b[1])}
        return None

    def _branches(self, slot: int, p: int) -> tuple[int, int] | None:
        """Slots x and y, free of p's variable, for which the slot is p·x + (1 − p)·y."""
        if not self._scope[slot] & self._scope[p]:
            return slot, slot
        own = dict(self._edges[slot])
        if not own or len(own) < len(self._edges[slot]) or not own.keys() <= {p, self._partner[p]}:
            return None
        return own.get(p, 0), own.get(self._partner[p], 0)

    def _integral_of(self, root: int) -> Integral:
        reached, stack = {self._one, root}, [root]
        while stack:
            fresh = {slot for edge in self._edges[stack.pop()] for slot in edge} - reached
            reached |= fresh
            stack += fresh
        inputs, gates = sorted(reached & self._inputs.keys()), sorted(reached - self._inputs.keys())
        place = {slot: k for k, slot in enumerate(inputs + gates)}
        edges = [*(self._edges[slot] for slot in gates), [(self._one, root)]]
        left, right = (np.array([place[e[k]] for own in edges for e in own], dtype=np.int32) for k in (0, 1))
        pool: dict[tuple[int, int], int] = {}
        corners = [
            pool.setdefault(x.as_integer_ratio(), len(pool)) for k in inputs for x in self._inputs[k][1]
        ]
        numbers, grid = Rationals.of(Fraction(*ratio) for ratio in pool), self._integral.grid
        return replace(
            self._integral,
            gates=Gates(len(inputs), np.cumsum([0, *map(len, edges)], dtype=np.int32), left, right),
            variable=np.array([self._inputs[k][0] for k in inputs], dtype=np.int32),
            corners=np.array(corners, dtype=np.int32).reshape(-1, 2, 2),
            grid=Grid(numbers, grid.denominator, grid.bits + 1),
        )
