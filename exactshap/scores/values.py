"""A circuit's scores under one distribution."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from exactshap.circuit import Circuit
from exactshap.distributions import Product
from exactshap.errors import ExactShapError, brief
from exactshap.rows import Table
from exactshap.scores.explanation import Explanation
from exactshap.scores.games import segment_game


def circuit_values(circuit: Circuit, rows: Any, distribution: Any, exact: bool = False) -> Explanation:
    if not isinstance(distribution, Mapping):
        raise ExactShapError(f"the distribution must be a Product or a Background, not {brief(distribution)}")
    product = distribution if isinstance(distribution, Product) else Product(distribution)
    table, marginals = Table.of(rows), product.select(circuit.features)
    for name, column, marginal in zip(
        circuit.features, table.select(circuit.features), marginals, strict=True
    ):
        marginal.check_entities(column, name)
    cells, segments = circuit.encode(table), [(marginal, marginal) for marginal in marginals]
    values = np.empty(cells.shape, dtype=object if exact else np.float64)
    base = None
    for row in range(len(cells)):
        values[row], base = segment_game(circuit, cells[row], segments).values(exact=exact)
    return Explanation(circuit.features, values[0] if table.single else values, base, circuit.output)
