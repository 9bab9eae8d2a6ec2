"""A circuit's scores under one distribution, by whichever engine costs least."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from exactshap._support.about import About
from exactshap.circuit import Binary, Circuit, Link
from exactshap.circuit.forest import forest
from exactshap.circuit.prediction import predict_cells
from exactshap.circuit.views import view
from exactshap.data.rows import Table
from exactshap.data.types import Rows
from exactshap.distributions import Background, Product
from exactshap.distributions.background import background_cells
from exactshap.errors import LimitError
from exactshap.gates.index import SHAPLEY, Index
from exactshap.scores.engines import exact as exactly
from exactshap.scores.engines import sweeps, tables, walks
from exactshap.scores.engines.baselines import Baseline, Independent, WeightedRows, distinct_rows
from exactshap.scores.explanation import Explanation
from exactshap.scores.indices import AnyIndex, fitted, naming, semivalue
from exactshap.scores.lime import Lime, lime_scores
from exactshap.scores.means import BackgroundMeans
from exactshap.scores.resp import bits, resp_scores
from exactshap.scores.response import rescaled

Distribution = Product | Background

_SMALL = 1e6
"""Below this many processor cycles, no other engine is tried: its kernels may need compiling first."""
_LOWERING = 1000
"""The cycles that it takes, for each node, to prepare a circuit for the sweeps or the tables."""


def circuit_values(
    circuit: Circuit,
    rows: Rows,
    distribution: Distribution,
    exact: bool,
    index: AnyIndex = SHAPLEY,
    link: Link | None = None,
) -> Explanation:
    """Every feature's score in each row."""
    table = Table.of(rows).filled(circuit.sparse_fill)
    columns, cells = circuit.feature_values(table), circuit.encode(table)
    if isinstance(distribution, Product) and distribution.sample is None:
        _check_binary(circuit, columns, distribution)
    index = fitted(index, circuit)
    about, means = naming(About(circuit.output, distribution.game), index), None
    if isinstance(distribution, Background):
        index = semivalue(index, "whole rows", "they draw each feature on its own, so use Product.from_data")
        means = BackgroundMeans(circuit, cells, distribution, link, index)
    base: Any
    if means and link:
        (values, base), about = means.scores(), rescaled(about, link)
    elif isinstance(index, Index):
        values, base = (_exact if exact else _floats)(circuit, cells, distribution, index)
    else:
        assert isinstance(distribution, Product)
        base = (_exact if exact else _floats)(circuit, cells[:0], distribution, SHAPLEY)[1]
        marginals = distribution.read_by(circuit)
        if isinstance(index, Lime):
            values = lime_scores(circuit, cells, columns, marginals, index.decay_for(len(columns)), exact)
        else:
            values = resp_scores(circuit, bits(circuit, columns), marginals).reshape(cells.shape)
            values = values if exact else values.astype(float)
    values, errors = values[0] if table.single else values, means.errors if means else None
    return Explanation(
        circuit.features, values, base, about, columns=columns, index=table.index, _errors=errors
    )


def _check_binary(circuit: Circuit, columns: list[np.ndarray], product: Product) -> None:
    """Refuse values that contradict a claim to be binary, as a `Binary` domain has done already."""
    if circuit.grouping is None and set(map(type, circuit.domains)) == {Binary}:
        return
    marginals = product.typed_for(circuit)
    claimed = [
        column for column, marginal in zip(columns, marginals, strict=True) if marginal.declared_binary
    ]
    if claimed and (len(claimed[0]) > 32 or not set(np.concatenate(claimed).tolist()) <= {0, 1}):
        for name, column, marginal in zip(circuit.features, columns, marginals, strict=True):
            marginal.check_entities(column, name)


@view
def _latest(circuit: Circuit) -> list[tuple[Distribution, Baseline, float]]:
    """The last few distributions that a circuit met, each as the circuit sees it and with its base value."""
    return []


def baseline_of(circuit: Circuit, source: Distribution) -> tuple[Baseline, float]:
    latest = _latest(circuit)
    for known, baseline, base in tuple(latest):
        if known is source:
            return baseline, base
    if isinstance(source, Background):
        baseline = WeightedRows.of(background_cells(circuit, source.table), source.counts)
        base = float(baseline.shares @ predict_cells(circuit, baseline.cells, False))
    else:
        baseline = Independent.of(circuit, source.read_by(circuit))
        base = sweeps.mean(circuit, baseline)
    latest[:] = [(source, baseline, base), *latest[:1]]
    return baseline, base


def _floats(
    circuit: Circuit, cells: np.ndarray, source: Distribution, index: Index
) -> tuple[np.ndarray, float]:
    with np.errstate(over="ignore", invalid="ignore"):
        baseline, base = baseline_of(circuit, source)
        values = np.zeros((len(cells), len(circuit.features)))
        if values.size:
            _add_scores(circuit, cells, baseline, values, index)
        if not math.isfinite(base + values.sum()):
            raise LimitError("this model's numbers are too large for floats: use exact=True")
    return values, base


def _add_scores(
    circuit: Circuit, cells: np.ndarray, baseline: Baseline, out: np.ndarray, index: Index
) -> None:
    def cheapest() -> tuple[float, Any]:
        swept = sweeps.cost(circuit, len(cells), baseline)
        tabled = tables.cost(circuit, len(cells), baseline) if swept > _SMALL else math.inf
        return (swept, sweeps) if swept <= tabled else (tabled, tables)

    def worth_walking(cycles: float) -> bool:
        return cycles < _LOWERING * len(circuit) or cycles < cheapest()[0]

    if (
        isinstance(baseline, WeightedRows)
        and (trees := forest(circuit)) is not None
        and worth_walking(walks.least_cost(trees, cells, baseline))
        and worth_walking(walked := walks.cost(trees, cells, baseline))
    ):
        if walks.add_scores(trees, cells, baseline, out, walked, index):
            return
        out[:] = 0
    cheapest()[1].add_scores(circuit, cells, baseline, out, index)


def _exact(circuit: Circuit, cells: np.ndarray, source: Distribution, index: Index) -> exactly.Scores:
    distinct, which = distinct_rows(cells) if len(cells) > 1 else (cells, slice(len(cells)))
    if not len(distinct):  # any row gives the base value
        distinct = np.zeros((1, cells.shape[1]), dtype=np.int32)
    if isinstance(source, Background):
        with np.errstate(over="ignore", invalid="ignore"):
            baseline, _ = baseline_of(circuit, source)
        assert isinstance(baseline, WeightedRows)
        values, base = exactly.background(circuit, distinct, baseline, index)
    else:
        values, base = exactly.independent(circuit, distinct, source.read_by(circuit), index)
    return values[which], base
