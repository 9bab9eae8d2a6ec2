"""The smallest contingencies of a Boolean model's features, on which the responsibility score rests.

A contingency of a feature is a set of others whose flipping keeps the label, and after which flipping that
feature changes it. So the search follows two copies of the circuit, which differ in that feature alone. In an
ordered decision diagram, the smallest contingency is a shortest path through pairs of nodes, one in each
copy. For any other circuit, a SAT solver finds it.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import reduce
from typing import Any

import numpy as np

from exactshap._support.deadline import Deadline, Expired
from exactshap.circuit import Circuit
from exactshap.circuit.diagram import OrderedDiagram, ordered_diagram
from exactshap.circuit.ir import CONSTANT, DECISION, PRODUCT, SUM
from exactshap.circuit.views import view
from exactshap.errors import ExactShapError

_TRUE, _FALSE = 1, -1
_MOST_WEIGHT = 64  # in a sum, where a child counts as so many children
_SLICE = 1_000_000  # propagations between looks at the deadline
_MOST_PAIRS = 20_000_000  # of a diagram's nodes, which then take a few hundred megabytes


def smallest_contingencies(
    circuit: Circuit, entity: Sequence[int], features: Sequence[int], deadline: Deadline
) -> Iterator[float]:
    """The size of each feature's smallest contingency, or infinity. The model has passed `check_boolean`."""
    diagram = _diagram(circuit)
    sizes = None if diagram is None else _by_pairs(circuit, diagram, entity, deadline)
    for i in deadline.watch(features, every=1):
        yield _by_sat(circuit, entity, i, deadline) if sizes is None else sizes[i]


def _by_pairs(
    circuit: Circuit, diagram: OrderedDiagram, entity: Sequence[int], deadline: Deadline
) -> np.ndarray | None:
    """Every feature's size, or None if there are too many pairs.

    The copies go down together to a node that tests the feature, and from there on are at a pair of nodes.
    The flips that a pair still needs do not depend on where they parted, so one pass serves all features.
    """
    (order, level, child), count = diagram, len(circuit)
    levels = np.split(np.argsort(level), np.cumsum(np.bincount(level))[:-1])
    reach = np.append(np.full(count - 1, math.inf), 0)  # the fewest flips that lead to each node
    pairs, steps, room = np.zeros(0, dtype=np.int64), [], _MOST_PAIRS
    for depth, j in enumerate(deadline.watch(order, every=1)):
        nodes, ends, sides = levels[depth], np.array(np.divmod(pairs, count)), [entity[j], 1 - entity[j]]
        parted = child[nodes][:, sides]
        np.minimum.at(reach, parted, reach[nodes, None] + [0, 1])
        moved = [np.where(level[ends] == depth, child[ends, side], ends) for side in sides]
        first, second = np.hstack([*moved, parted.T])
        # Copies that meet again can never differ, so all such pairs become pair 0: node 0 in both copies.
        pairs, place = np.unique(np.where(first == second, 0, first * count + second), return_inverse=True)
        steps.append(np.split(place.astype(np.int32), [len(ends[0]), 2 * len(ends[0])]))
        if (room := room - len(pairs)) < 0:
            return None

    label, node = circuit.numbers.floats[circuit.nodes.label[levels[-1]]], count - 1
    while level[node] < len(order):
        node = child[node, entity[order[level[node]]]]
    agrees = np.isin(np.divmod(pairs, count), levels[-1][label == label[levels[-1] == node]])
    needed, sizes = np.where(agrees[0] & ~agrees[1], 0, math.inf), np.full(len(entity), math.inf)
    for j, nodes, (kept, flipped, parted) in reversed(list(zip(order, levels, steps, strict=False))):
        sizes[j] = (reach[nodes] + needed[parted]).min()
        needed = np.minimum(needed[kept], needed[flipped] + 1)
    return sizes


def _by_sat(circuit: Circuit, entity: Sequence[int], i: int, deadline: Deadline) -> float:
    with _Formula(circuit, deadline) as formula:
        flips = [formula.fresh() for _ in entity]
        values = [-flip if bit else flip for bit, flip in zip(entity, flips, strict=True)]
        label = formula.output([_TRUE if bit else _FALSE for bit in entity])
        for sign in (1, -1):  # as the entity has it, and flipped
            values[i] = sign * (_TRUE if entity[i] else _FALSE)
            formula.solver.add_clause([sign * label * formula.output(values)])
        return formula.fewest(flips[:i] + flips[i + 1 :])


class _Formula:
    """Clauses for copies of a Boolean circuit. Equal gates are shared, and constants are folded."""

    def __init__(self, circuit: Circuit, deadline: Deadline) -> None:
        from pysat.solvers import Glucose4

        self._circuit, self._deadline, self._last = circuit, deadline, _TRUE
        self._gates: dict[tuple[int, int, int], int] = {}
        self.solver = Glucose4([[_TRUE]])
        self.faults: list[int] = []
        """If none of these literals holds, every node is 0 or 1, and the clauses describe it."""

    def __enter__(self) -> _Formula:
        return self

    def __exit__(self, *_: Any) -> None:
        self.solver.delete()

    def fresh(self) -> int:
        self._last += 1
        return self._last

    def choice(self, test: int, high: int, low: int) -> int:
        """A literal that is `high` if the test holds, and otherwise `low`."""
        if abs(test) == _TRUE or high == low:
            return high if test > 0 else low
        if (test, high, low) not in self._gates:
            gate = self._gates[test, high, low] = self.fresh()
            for s in (1, -1):
                self.solver.append_formula(
                    [
                        [-test, -s * high, s * gate],
                        [test, -s * low, s * gate],
                        [-s * high, -s * low, s * gate],
                    ]
                )
        return self._gates[test, high, low]

    def output(self, values: Sequence[int]) -> int:
        """The literal of the model's output, given a literal for each feature."""
        circuit, made = self._circuit, list[int]()
        kinds, labels, start, child, weight = (array.tolist() for array in circuit.nodes)
        tested, outcomes = circuit.tests.feature.tolist(), _outcomes(circuit)
        for node, (kind, label) in enumerate(zip(kinds, labels, strict=True)):
            below = [made[k] for k in child[start[node] : start[node + 1]]]
            if kind == CONSTANT:
                made.append(_TRUE if circuit.numbers.signs[label] else _FALSE)
            elif kind == DECISION:
                made.append(self.choice(values[tested[label]], *(below[holds] for holds in outcomes[label])))
            elif kind == PRODUCT:
                made.append(reduce(lambda a, b: self.choice(a, b, _FALSE), below, _TRUE))
            else:
                made.append(
                    self._sum(below, [circuit.numbers[k] for k in weight[start[node] : start[node + 1]]])
                )
        return made[-1]

    def _sum(self, children: list[int], weights: list[Fraction]) -> int:
        """A child with the weight −1 is its negation, less 1."""
        if any(weight.denominator != 1 or abs(weight) > _MOST_WEIGHT for weight in weights):
            raise _not_boolean()
        offset = -int(sum(weight for weight in weights if weight < 0))
        terms = [
            (child if w > 0 else -child, abs(int(w))) for child, w in zip(children, weights, strict=True)
        ]
        reached = self._count(terms, offset + 2)
        self.faults += [-reached[offset], reached[offset + 2]]
        return reached[offset + 1]

    def _count(self, terms: list[tuple[int, int]], most: int) -> list[int]:
        """For each k up to `most`, a literal that says that the true literals weigh k or more."""
        reached = [_TRUE] + [_FALSE] * most
        for literal, weight in terms:
            reached = [
                self.choice(literal, reached[max(k - weight, 0)], own) for k, own in enumerate(reached)
            ]
        return reached

    def solve(self, *assumed: int) -> bool:
        while not self._deadline.expired():
            self.solver.prop_budget(_SLICE)
            if (answer := self.solver.solve_limited(assumed)) is not None:
                return answer
        raise Expired

    def fewest(self, literals: list[int]) -> float:
        """The least number of these literals that hold in a solution, or infinity if there is none.

        Assume that none does. If some assumptions conflict, one of them must fail: assume that only one does.
        """
        assumed, least = {-literal: ([(literal, 1)], 0) for literal in literals}, 0
        if not self.solve():
            return math.inf
        while not self.solve(*assumed):
            core, least = self.solver.get_core(), least + 1
            for terms, most in [*map(assumed.pop, core), ([(-literal, 1) for literal in core], 0)]:
                if most + 1 < len(terms):
                    assumed[-self._count(terms, most + 2)[-1]] = terms, most + 1
        return least


@view
def _bit_cells(circuit: Circuit) -> np.ndarray:
    """The cells where every feature is 0, and where every feature is 1."""
    for name, domain in zip(circuit.features, circuit.domains, strict=True):
        if evidence := domain.beyond_binary():
            raise not_bits(name, f"the model {evidence}")
    return circuit.encode({name: [0, 1] for name in circuit.features})


@view
def _diagram(circuit: Circuit) -> OrderedDiagram | None:
    return ordered_diagram(circuit, _bit_cells(circuit))


@view
def _outcomes(circuit: Circuit) -> list[list[int]]:
    """Whether each test holds where its feature is 1, and where it is 0."""
    return np.array([circuit.tests.holding(row) for row in _bit_cells(circuit)[::-1]], dtype=int).T.tolist()


@view
def check_boolean(circuit: Circuit) -> None:
    """Refuse a model unless its features and all its nodes are always 0 or 1."""
    _bit_cells(circuit)
    kind, label = circuit.nodes[:2]
    if any(circuit.numbers[k] not in (0, 1) for k in set(label[kind == CONSTANT].tolist())):
        raise _not_boolean()
    if (kind == SUM).any():
        with _Formula(circuit, Deadline()) as formula:
            formula.output([formula.fresh() for _ in circuit.features])
            formula.solver.add_clause([_FALSE, *formula.faults])
            if formula.solve():
                raise _not_boolean()


def not_bits(name: str, evidence: str) -> ExactShapError:
    return ExactShapError(f"RESP needs features that are 0 or 1, and {name!r} is not, since {evidence}")


def _not_boolean() -> ExactShapError:
    return ExactShapError(
        "RESP needs a Boolean model, but this one, or a part that it adds up, takes other values than 0 and 1"
    )
