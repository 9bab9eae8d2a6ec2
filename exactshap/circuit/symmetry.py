"""Features whose values can be swapped without changing a model's output, as voters' can in a majority."""

from __future__ import annotations

import numpy as np

from exactshap.circuit.diagram import ordered_diagram
from exactshap.circuit.domains import Binary
from exactshap.circuit.ir import CircuitIR


def symmetric_sets(circuit: CircuitIR) -> list[list[int]]:
    """Sets of two or more features, within which any permutation leaves the output as it is.

    They are found only in a decision diagram that tests binary features in one order, and only among features
    that follow one another in it. Others are missed, which costs only time.
    """
    if not all(isinstance(domain, Binary) for domain in circuit.domains):
        return []
    cells = np.repeat(np.array([[0], [1]], dtype=np.int32), len(circuit.columns), axis=1)
    if (diagram := ordered_diagram(circuit, cells)) is None:
        return []
    order, level, child = diagram
    decisions = np.flatnonzero(level < len(order))
    children = child[decisions]

    # Two neighbours are symmetric if 0, 1 leads where 1, 0 does, and no path tests only the second.
    follows = level[children] == level[decisions, None] + 1
    crossed = np.where(follows, child[children, [1, 0]], children)
    starts = np.zeros(len(order) + 1, dtype=bool)
    starts[level[decisions[crossed[:, 0] != crossed[:, 1]]] + 1] = True
    starts[level[children[~follows]]] = starts[level[-1]] = True
    sets = np.split(np.array(order), np.flatnonzero(starts[:-1]))
    return [own.tolist() for own in sets if len(own) > 1]
