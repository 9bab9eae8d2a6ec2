"""How far apart two outputs of a circuit can be."""

from __future__ import annotations

from fractions import Fraction

import numpy as np

from exactshap._support.kernels import kernel
from exactshap.circuit.ir import CONSTANT, DECISION, SUM, CircuitIR, Nodes
from exactshap.circuit.views import view

_HUGE = 2.0**500


def output_width(circuit: CircuitIR) -> Fraction:
    low, high = output_range(circuit)
    return high - low


@view
def output_range(circuit: CircuitIR) -> tuple[Fraction, Fraction]:
    """Proved bounds, by interval arithmetic: in floats rounded outwards, or exactly if those overflow."""
    floats = circuit.numbers.floats
    ends = np.stack([np.nextafter(floats, -np.inf), np.nextafter(floats, np.inf)], axis=1)
    known = np.zeros((len(circuit), 2))
    _extent(circuit.nodes, ends, 2.0**-50, 2.0**-1000, known)
    if not (np.abs(ends) < _HUGE).all() or not (np.abs(known) < _HUGE).all():
        ends = np.array([[circuit.numbers[k]] * 2 for k in range(len(floats))], dtype=object)
        known = np.zeros((len(circuit), 2), dtype=object)
        _extent.py_func(circuit.nodes, ends, 0, 0, known)
    return Fraction(known[-1, 0]), Fraction(known[-1, 1])


@kernel
def _extent(nodes: Nodes, ends: np.ndarray, relative: float, absolute: float, known: np.ndarray) -> None:
    """Each node's least and greatest output."""
    for node in range(len(known)):
        kind, first = nodes.kind[node], nodes.start[node]
        low = high = 0 * relative
        if kind == CONSTANT:
            low, high = ends[nodes.label[node], 0], ends[nodes.label[node], 1]
        for edge in range(first, nodes.start[node + 1]):
            a, b = known[nodes.child[edge], 0], known[nodes.child[edge], 1]
            if kind != SUM and edge == first:
                low, high = a, b
            elif kind == DECISION:
                low, high = min(low, a), max(high, b)
            else:
                c, d = low, high
                if kind == SUM:
                    c, d = ends[nodes.weight[edge], 0], ends[nodes.weight[edge], 1]
                else:
                    low = high = 0 * relative
                least, most = min(a * c, a * d, b * c, b * d), max(a * c, a * d, b * c, b * d)
                margin = (abs(least) + abs(most) + abs(low) + abs(high)) * relative + absolute
                low, high = low + least - margin, high + most + margin
        known[node, 0], known[node, 1] = low, high
