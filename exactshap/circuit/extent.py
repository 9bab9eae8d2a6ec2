"""How far apart two outputs of a circuit can be."""

from __future__ import annotations

from fractions import Fraction

import numpy as np
from numba import njit

from exactshap.circuit.ir import CONSTANT, DECISION, SUM, Circuit, Nodes


def output_width(circuit: Circuit) -> Fraction:
    """A proved bound, by interval arithmetic: in floats rounded outwards or, where those overflow, exactly."""
    floats = circuit.numbers.floats
    ends = np.stack([np.nextafter(floats, -np.inf), np.nextafter(floats, np.inf)], axis=1)
    low, high = _extent(circuit.nodes, ends, 2.0**-51, 2.0**-1000, 2.0**500)
    if not low <= high:
        ends = np.array([[circuit.numbers[k]] * 2 for k in range(len(floats))], dtype=object)
        low, high = _extent.py_func(circuit.nodes, ends, 0, 0, np.inf)
    return Fraction(high) - Fraction(low)


@njit(cache=True)
def _extent(
    nodes: Nodes, ends: np.ndarray, relative: float, absolute: float, huge: float
) -> tuple[float, float]:
    """The least and greatest output, or NaNs once a figure is `huge`."""
    known = np.empty((len(nodes.kind), 2), dtype=ends.dtype)
    for node in range(len(known)):
        kind, first = nodes.kind[node], nodes.start[node]
        low = high = 0 * relative
        if kind == CONSTANT:
            low, high = ends[nodes.label[node], 0], ends[nodes.label[node], 1]
        elif kind != SUM:
            low, high = known[nodes.child[first], 0], known[nodes.child[first], 1]
        for edge in range(first + (kind != SUM), nodes.start[node + 1]):
            a, b = known[nodes.child[edge], 0], known[nodes.child[edge], 1]
            if kind == DECISION:
                low, high = min(low, a), max(high, b)
                continue
            c, d = (ends[nodes.weight[edge], 0], ends[nodes.weight[edge], 1]) if kind == SUM else (low, high)
            least, most = min(a * c, a * d, b * c, b * d), max(a * c, a * d, b * c, b * d)
            margin = (max(-least, most) + max(-low, high) * (kind == SUM)) * relative * 2 + absolute
            low, high = (low + least, high + most) if kind == SUM else (least, most)
            low, high = low - margin, high + margin
            if not max(abs(c), abs(d), -low, high) < huge:
                return np.nan, np.nan
        if not max(-low, high) < huge:
            return np.nan, np.nan
        known[node, 0], known[node, 1] = low, high
    return known[-1, 0], known[-1, 1]
