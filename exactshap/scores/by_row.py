"""An entity's scores against each single row of a table. Against any background, they are averaged."""

from __future__ import annotations

import math
from collections.abc import Iterator
from fractions import Fraction
from functools import cached_property

import numpy as np

from exactshap._support.digits import Digits
from exactshap._support.rationals import limbs
from exactshap.circuit import Circuit, Link
from exactshap.circuit.forest import Forest, forest
from exactshap.circuit.ir import CONSTANT, DECISION, SUM
from exactshap.circuit.paths import extent, paths
from exactshap.circuit.prediction import predict_cells
from exactshap.circuit.views import view
from exactshap.errors import LimitError
from exactshap.gates.index import SHAPLEY, Index, float_product_values, over_one_denominator, product_values
from exactshap.scores.engines import exact, merges, sweeps, tables, walks
from exactshap.scores.engines.baselines import WeightedRows, distinct_rows
from exactshap.scores.ranges import read_features, score_ranges, shape
from exactshap.scores.response import slope_range, slopes

Ratios = tuple[Digits, Fraction]
"""Features × rows of integers, and the number that they all multiply."""

_FEW_ROWS = 200
_LARGE_TREE = 1000  # nodes
_MAX_ENTRIES = 3e8


class RowScores:
    """Gives any entity's matrix of scores against these rows. With a link, they are on the response's scale.

    Rows share their work if the circuit has few enough paths. Large trees are walked instead, and any other
    circuit is swept once for each row.
    """

    def __init__(
        self, circuit: Circuit, cells: np.ndarray, link: Link | None = None, index: Index = SHAPLEY
    ) -> None:
        if cells.size > _MAX_ENTRIES:
            raise LimitError(
                f"this takes at most {_MAX_ENTRIES:,.0f} rows × features: use a sample of the rows"
            )
        self.circuit, self.link, self.index = circuit, link, index
        self.cells, self.which = distinct_rows(cells)
        """The distinct rows, and each row's place among them."""

    @cached_property
    def _trees(self) -> Forest | None:
        """The forest, if it is best walked."""
        trees, (rows, features) = forest(self.circuit), self.cells.shape
        if trees is None or shape(self.circuit).degree > walks.MAX_FORKS:
            return None
        large = len(trees.steps) > _LARGE_TREE * len(trees.roots)
        return trees if rows < _FEW_ROWS or features > 300 or large else None

    @cached_property
    def _merges(self) -> merges.Merges | None:
        if tables.affordable(self.circuit) and extent(self.circuit).products:
            return merges.plan(self.circuit, self.cells)
        return None

    @cached_property
    def _values(self) -> np.ndarray:
        return paths(self.circuit).coefficients(self.circuit.lowered.constants.floats)

    @cached_property
    def outputs(self) -> np.ndarray:
        """The model's output for each distinct row."""
        return predict_cells(self.circuit, self.cells, False)

    def output(self, entity: np.ndarray) -> float:
        return float(predict_cells(self.circuit, entity[None], False)[0])

    @property
    def seconds(self) -> float:
        """Roughly how long the next entity's floats take."""
        if plan := vars(self).get("_merges"):
            return 3e-10 * len(plan.keys) * len(self.circuit.features)
        trees, swept = forest(self.circuit), 1000 + len(self.circuit) * (1 + shape(self.circuit).degree / 16)
        return 1e-7 * len(self.cells) * (len(trees.roots) if trees else swept)

    @cached_property
    def shares(self) -> np.ndarray:
        """Each distinct row's share of all the rows."""
        return np.bincount(self.which) / len(self.which)

    def possible(self, entity: np.ndarray, steps: float) -> tuple[np.ndarray, np.ndarray]:
        """Bounds against any row, as features × 2, and how far rounding can move a mean of `floats`.

        Every float is a sum of products whose absolute values add up to at most twice the circuit's
        magnitude. None takes more operations than the lowered circuit can have edges, plus one for each row.
        """
        circuit = self.circuit
        factors = slope_range(self.link, circuit, self.output(entity)) if self.link else np.ones(2)
        magnitude, operations = shape(circuit).magnitude, 128 * len(circuit) + len(self.which) + 1024
        error = operations * 2.0**-50 * magnitude * (1 + magnitude * abs(self.link.scale) if self.link else 1)
        errors = (error * abs(factors).max() + 1e-140) * read_features(circuit)
        ends = score_ranges(circuit, entity, self.index, steps)[:, :, None] * factors
        return np.column_stack([ends.min(axis=(1, 2)) - errors, ends.max(axis=(1, 2)) + errors]), errors

    def floats(self, entity: np.ndarray) -> np.ndarray:
        """Distinct rows × features."""
        matrix = self._floats(entity)
        return (
            matrix
            if self.link is None
            else matrix * slopes(self.link, self.output(entity), self.outputs)[:, None]
        )

    @cached_property
    def is_separable(self) -> bool:
        """Whether `moments` and `columns` work. They give parts of `floats` for a part of its cost."""
        return self.link is None and self._trees is None and self._merges is not None

    def moments(self, entity: np.ndarray) -> np.ndarray:
        """The scores' means over all the rows, and upper bounds on their standard deviations."""
        return merges.moments(*self._merging(entity), self._short_runs)

    def columns(self, entity: np.ndarray, features: np.ndarray) -> np.ndarray:
        """Distinct rows × these features."""
        return merges.scores(*self._merging(entity), features)

    def _merging(
        self, entity: np.ndarray
    ) -> tuple[Circuit, merges.Merges, np.ndarray, np.ndarray, np.ndarray]:
        assert self._merges is not None
        weights = float_product_values(self.index, extent(self.circuit).degree)
        return self.circuit, self._merges, entity, self._values, weights

    @cached_property
    def _short_runs(self) -> merges.Runs:
        assert self._merges is not None
        return merges.short_runs(self._merges, self.shares)

    def _floats(self, entity: np.ndarray) -> np.ndarray:
        circuit, index = self.circuit, self.index
        if self._trees is not None:
            weights = float_product_values(index, shape(circuit).degree)
            if (matrix := walks.against_each(self._trees, entity, self.cells, weights)) is not None:
                return matrix
        if self._merges is not None:
            return merges.scores(*self._merging(entity))
        matrix = np.zeros((len(self.cells), len(circuit.features)))
        for row, alone in enumerate(self._alone()):
            sweeps.add_scores(circuit, entity[None], alone, matrix[row : row + 1], index)
        return matrix

    def _alone(self) -> Iterator[WeightedRows]:
        return (WeightedRows(row[None], np.ones(1, dtype=object), np.ones(1)) for row in self.cells)

    def ratios(self, entity: np.ndarray) -> Ratios:
        """Exactly, for all the rows. Only the slopes of a link are rounded."""
        digits, unit = self._walked(entity) or self._merged(entity) or self._played(entity)
        if self.link is not None:
            factors = slopes(self.link, self.output(entity), self.outputs)
            tops, bottom = over_one_denominator(list(map(Fraction, factors.tolist())))
            digits, unit = _digits(digits.integers() * np.array(tops, dtype=object)), unit / bottom
        return Digits(digits.digits.take(self.which, axis=2)), unit

    def _walked(self, entity: np.ndarray) -> Ratios | None:
        if (trees := self._trees) is None or not len(trees.roots):
            return None
        parts, (pieces, unit), which = [], self._tree_limbs, _whole_trees(self.circuit)[1]
        for shift, _, (leaves, weights, table) in pieces:
            part = walks.against_each(
                trees._replace(leaves=leaves[which], weights=weights), entity, self.cells, table
            )
            if part is None:
                return None
            parts.append((shift, part.T))
        return Digits.of(parts), unit

    @cached_property
    def _tree_limbs(self) -> tuple[list[exact.Limbs], Fraction]:
        assert self._trees is not None
        degree, (leaves, _, weights, unit) = shape(self.circuit).degree, _whole_trees(self.circuit)
        table, scale = product_values(self.index, degree)
        reached = len(weights) * min(2**degree, 16 * len(self._trees.steps))
        return list(exact.in_limbs(leaves, weights, table, reached)), unit / scale

    def _merged(self, entity: np.ndarray) -> Ratios | None:
        if (plan := self._merges) is None:
            return None
        pieces, unit = self._path_limbs
        parts = (
            (at, merges.scores(self.circuit, plan, entity, values, table).T)
            for at, _, (values, _, table) in pieces
        )
        return Digits.of(parts), unit

    @cached_property
    def _path_limbs(self) -> tuple[list[exact.Limbs], Fraction]:
        values, unit = exact.whole_paths(self.circuit)
        table, scale = product_values(self.index, extent(self.circuit).degree)
        ones = np.ones(1, dtype=object)
        return list(exact.in_limbs(values, ones, table, len(values))), Fraction(1, unit * scale)

    def _played(self, entity: np.ndarray) -> Ratios:
        scores = [exact.by_games(self.circuit, entity[None], row, self.index)[0][0] for row in self._alone()]
        tops, bottom = over_one_denominator([Fraction(score) for row in scores for score in row])
        return _digits(np.array(tops, dtype=object).reshape(len(self.cells), -1).T), Fraction(1, bottom)


def _digits(integers: np.ndarray) -> Digits:
    return Digits.of(limbs(integers, int(np.abs(integers).max(initial=1)).bit_length(), 53))


@view
def _whole_trees(circuit: Circuit) -> tuple[np.ndarray, np.ndarray, np.ndarray, Fraction]:
    """The `forest` in integers: the leaves' values, each leaf's place among them, the weights, and a unit."""
    kind, label, start, child, weight = circuit.nodes
    shares = {len(kind) - 1: Fraction(1)}
    for node in np.flatnonzero(kind == SUM)[::-1].tolist():
        share = shares.pop(node, 0)
        for edge in range(start[node], start[node + 1]):
            shares[child[edge]] = shares.get(child[edge], 0) + share * circuit.numbers[weight[edge]]
    weights, unit = over_one_denominator([share for node, share in shares.items() if kind[node] == DECISION])
    common = math.gcd(*weights) or 1
    leaves, which = circuit.numbers.distinct(label[kind == CONSTANT])
    tops, bottom = over_one_denominator([leaves[k] for k in range(len(leaves))])
    return (
        np.array(tops, dtype=object),
        which,
        np.array(weights, dtype=object) // common,
        Fraction(common, unit * bottom),
    )
