"""Float scores of many cases at once, where each case gives the literals its own probabilities."""

from __future__ import annotations

import numpy as np

from exactshap.circuit import Circuit
from exactshap.errors import LimitError
from exactshap.gates.passes import integrate_slopes
from exactshap.gates.quadrature import Quadrature


def case_scores(circuit: Circuit, absent: np.ndarray, present: np.ndarray, rule: Quadrature) -> np.ndarray:
    """A row for each feature and then one for the base value, with a column for each case.

    `absent` and `present` are literals × cases. The `rule` is that of one case, and has a node at 0.
    """
    gates, constants, literals = circuit.lowered
    fixed, (count, cases) = len(constants), absent.shape
    table = np.empty((gates.inputs + count, cases))
    table[:fixed] = constants.floats[:, None]
    table[fixed : gates.inputs], table[gates.inputs :] = absent, present
    first = np.arange(gates.inputs, dtype=np.int32)
    last = np.append(first[:fixed], first[fixed:] + count)
    player = np.append(np.full(fixed, -1), literals.feature).astype(np.int32)
    column = np.repeat(np.arange(cases, dtype=np.int32), len(rule.t))
    rule = Quadrature(*(np.tile(field, cases) for field in rule))._replace(column=column)
    scores = integrate_slopes(gates, table, first, last, rule, (player, len(circuit.features)))
    if not np.isfinite(scores).all():
        raise LimitError("this model's numbers are too large for floats: ask for exact results only")
    return scores
