"""A circuit as an ordered decision diagram: only decisions, which every path makes in the same order."""

from __future__ import annotations

from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

import numpy as np

from exactshap.circuit.ir import DECISION, CircuitIR


class OrderedDiagram(NamedTuple):
    """Node n tests the feature `order[level[n]]`, and goes to `child[n, bit]`. Constants come last."""

    order: list[int]
    level: np.ndarray
    child: np.ndarray


def ordered_diagram(circuit: CircuitIR, cells: np.ndarray) -> OrderedDiagram | None:
    """None if the circuit is not one. `cells` has a row for all features being 0, and one for all being 1."""
    nodes, tests, count = circuit.nodes, circuit.tests, len(circuit.features)
    decisions = np.flatnonzero(nodes.kind == DECISION)
    if circuit.grouping or not len(decisions) or (nodes.kind > DECISION).any():
        return None
    feature = np.full(len(circuit), count)  # constants come after every feature
    feature[decisions] = tests.feature[nodes.label[decisions]]
    child = np.zeros((len(circuit), 2), dtype=np.int64)
    for bit in (0, 1):
        holds = tests.holding(cells[bit])[nodes.label[decisions]]
        child[decisions, bit] = nodes.child[nodes.start[decisions] + holds]

    graph: TopologicalSorter[int] = TopologicalSorter({count: np.unique(feature[decisions]).tolist()})
    for pair in np.unique(feature[decisions, None] * (count + 1) + feature[child[decisions]]).tolist():
        first, second = divmod(pair, count + 1)
        graph.add(second, first)
    try:
        order = list(graph.static_order())
    except CycleError:
        return None
    place = np.empty(count + 1, dtype=np.int64)
    place[order] = np.arange(len(order))
    return OrderedDiagram(order[:-1], place[feature], child)
