"""A band laid over a model: all that does not depend on the entity, which the rows of a batch share."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from exactshap.circuit import Circuit
from exactshap.circuit.cells import CellSets
from exactshap.circuit.domains import Categorical
from exactshap.circuit.paths import paths
from exactshap.errors import LimitError
from exactshap.gates.index import SHAPLEY, Index
from exactshap.gates.layout import heaviest_product
from exactshap.gates.products import Extent, Lists, measure
from exactshap.objective import Point
from exactshap.objective.polytope.polytopes import Block, Chain, Polytope, Shares
from exactshap.objective.polytope.terms import MAX_ENTRIES, MAX_FACTORS
from exactshap.regions.band.bins import Bins
from exactshap.regions.band.bounds import Branches, branches
from exactshap.regions.band.exact import PathScorer
from exactshap.scores.games import circuit_game, literal_probabilities

MAX_CATEGORIES = 2000
"""The most categories of one feature that a model may tell apart."""

_ENTRIES_PER_EDGE = 10  # up to here, paths are quicker to evaluate than gates
_TAME_BITS = 400  # weights this near to 1 neither overflow nor underflow in an expansion


class BandLayout:
    """The band's variables, the model's tests and products in terms of them, and exact scores."""

    def __init__(self, circuit: Circuit, bins: Sequence[Bins], index: Index = SHAPLEY) -> None:
        self.circuit, self.bins, self.index = circuit, bins, index
        self.total = int(bins[0].observed.sum()) if bins else 1
        self.origin: Point = tuple(own.observed for own in bins)
        self.place = {name: j for j, name in enumerate(circuit.features)}

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy for another process leaves the caches behind."""
        return BandLayout, (self.circuit, self.bins, self.index)

    @cached_property
    def degree(self) -> int:
        """The most literals in one product."""
        gates, constants, _ = self.circuit.lowered
        return heaviest_product(gates, (np.arange(gates.inputs) >= len(constants)).astype(np.int64))

    @cached_property
    def variables(self) -> tuple[tuple[Block, ...], Lists]:
        """The blocks, and each literal as a set of their variables."""
        blocks: list[Block] = []
        offset = 0

        def convert(j: int, own: Lists) -> Lists:
            nonlocal offset
            bins, domain = self.bins[j], self.circuit.domains[j]
            categorical = isinstance(domain, Categorical)
            if (categorical or not bins.ordered) and domain.size > MAX_CATEGORIES:
                name = self.circuit.features[j]
                raise LimitError(f"{name!r} has over {MAX_CATEGORIES:,} categories in the model: use a Drift")
            if bins.ordered:
                sets, own = None, _in_bins(own, bins.cells, categorical)
            else:
                sets, own = _category_sets(own, bins.cells)
            blocks.append(block_of(bins, sets))
            first, offset = offset, offset + len(blocks[-1].low)
            return Lists(own.start, own.items + first)

        sets = _by_feature(CellSets(*self.circuit.lowered.literals[:3]), len(self.bins), convert)
        return tuple(blocks), sets

    @cached_property
    def region(self) -> Polytope:
        return Polytope(self.variables[0])

    @cached_property
    def origin_variables(self) -> np.ndarray:
        return self.region.variables(self.origin)

    @cached_property
    def branches(self) -> Branches:
        def convert(j: int, own: Lists) -> Lists:
            unordered = isinstance(self.circuit.domains[j], Categorical) or not self.bins[j].ordered
            return _in_bins(own, self.bins[j].cells, unordered)

        (blocks, _), tests = self.variables, self.circuit.tests
        start, bounds = _by_feature(tests, len(self.bins), convert)
        return branches(
            self.circuit, CellSets(tests.feature, start.astype(np.int32), bounds), blocks, self.total
        )

    @cached_property
    def products(self) -> tuple[Lists, Lists, np.ndarray, Lists] | None:
        """Each product's literals, constants and float weight, and the products that test each feature."""
        size, (_, constants, literals) = self._size, self.circuit.lowered
        if max(size.products, size.entries, size.depth) > MAX_ENTRIES or size.degree > MAX_FACTORS:
            return None
        listed = paths(self.circuit)
        with np.errstate(divide="ignore"):
            bits = np.abs(np.log2(np.abs(constants.floats[1:][listed.constants.items])))
        if np.bincount(listed.constants.owner, bits).max(initial=0) > _TAME_BITS:
            return None
        order, start = _grouped(literals.feature[listed.literals.items], len(self.bins))
        readers = Lists(start, listed.literals.owner.astype(np.int32)[order])
        return listed.literals, listed.constants, listed.coefficients(constants.floats), readers

    @cached_property
    def exact_seconds(self) -> float:
        """Roughly how long `scores` takes."""
        if not self._is_treelike:
            return 3e-6 * len(self.circuit.lowered.gates.left) + 1e-4 * len(self.bins)
        return 1e-7 * self._size.entries * max(self.degree / 8, 1) + 1e-5 * len(self.bins)

    def scores(self, cells: np.ndarray, holding: np.ndarray, point: Point) -> list[Fraction]:
        """Every score at a point, exactly. `holding` marks the literals that the entity's `cells` pass."""
        masses, scale = self._cell_masses(point), 1
        if masses.dtype == object:  # a point between vertices
            scale = math.lcm(*(Fraction(mass).denominator for mass in set(masses.tolist())))
            masses = np.frompyfunc(int, 1, 1)(masses * scale)
        if self._is_treelike:
            return (self._whole_steps if scale == 1 else self._scorer(scale)).scores(holding, masses)
        shares = literal_probabilities(self.circuit, np.split(masses, self._first_cell[1:-1]))
        return circuit_game(self.circuit, cells, *shares, self.index).values(exact=True)[0].tolist()

    def literal_masses(self, point: Point) -> np.ndarray:
        return self._literals.totals([self._cell_masses(point)])

    @cached_property
    def _literals(self) -> CellSets:
        """The literals, as if the cells of all features in turn were those of one."""
        feature, start, bounds, *_ = self.circuit.lowered.literals
        return CellSets(0 * feature, start, bounds + np.repeat(self._first_cell[feature], np.diff(start)))

    def _cell_masses(self, point: Point) -> np.ndarray:
        """The mass in each cell of each feature in turn."""
        given = np.concatenate(point)
        masses = np.zeros(self._first_cell[-1], dtype=given.dtype)
        np.add.at(masses, self._cell_of_bin, given)
        return masses

    @cached_property
    def _first_cell(self) -> np.ndarray:
        return np.cumsum([0, *(domain.size for domain in self.circuit.domains)], dtype=np.int32)

    @cached_property
    def _cell_of_bin(self) -> np.ndarray:
        return np.concatenate(
            [own.cells + first for own, first in zip(self.bins, self._first_cell, strict=False)]
        )

    @cached_property
    def _size(self) -> Extent:
        gates = self.circuit.lowered.gates
        return measure(gates, 1, gates.inputs)

    @cached_property
    def _is_treelike(self) -> bool:
        most = min(_ENTRIES_PER_EDGE * len(self.circuit.lowered.gates.left), MAX_ENTRIES)
        return max(self._size.products, self._size.entries, self._size.depth) <= most

    @cached_property
    def _whole_steps(self) -> PathScorer:
        return self._scorer(1)

    def _scorer(self, scale: int) -> PathScorer:
        return PathScorer(self.circuit, self._literals, self.degree, self.total * scale, self.index)


def _grouped(feature: np.ndarray, features: int) -> tuple[np.ndarray, np.ndarray]:
    """The order that sorts by feature, and where each feature starts in it."""
    order = np.argsort(feature.astype(np.min_scalar_type(features)), kind="stable")  # a radix sort if narrow
    return order, np.append(0, np.bincount(feature, minlength=features).cumsum())


def _by_feature(sets: CellSets, features: int, convert: Callable[[int, Lists], Lists]) -> Lists:
    """The sets in their own order, once those of each feature in turn are converted."""
    order, edges = _grouped(sets.feature, features)
    lists = Lists(sets.start, sets.bounds)
    parts = [convert(j, lists.take(order[edges[j] : edges[j + 1]])) for j in range(features)]
    start = np.append(0, np.cumsum(np.concatenate([np.diff(part.start) for part in parts])))
    return Lists(start, np.concatenate([part.items for part in parts]).astype(np.int32)).take(
        np.argsort(order)
    )


def block_of(bins: Bins, sets: np.ndarray | None) -> Block:
    if bins.ordered or sets is None:
        return Chain.within(bins.low, bins.high)
    new = np.arange(len(bins.cells)) >= len(bins.cells) - bins.new
    return Shares(bins.low, bins.high, int(bins.observed.sum()), new, bins.allowance, sets)


def _members(literals: Lists, cells: np.ndarray) -> np.ndarray:
    """Whether each literal holds each bin."""
    feature = np.zeros(len(literals.start) - 1, dtype=np.int32)
    sets = CellSets(feature, literals.start.astype(np.int32), literals.items)
    return np.stack([sets.holding(np.array([cell], dtype=np.int32)) for cell in cells], axis=1)


def _category_sets(literals: Lists, cells: np.ndarray) -> tuple[np.ndarray, Lists]:
    """A variable for each distinct set of bins without the first. A literal is such a set, or the rest."""
    inside = _members(literals, cells)
    rows = np.vstack([np.zeros(len(cells), dtype=bool), inside ^ inside[:, :1]])
    distinct, which = np.unique(rows, axis=0, return_inverse=True)
    own = which.reshape(-1)[1:, None]
    ends = np.where(inside[:, :1], own * [1, 0] + [0, len(distinct)], own * [0, 1])
    return np.vstack([distinct, np.ones(len(cells))]), Lists(2 * np.arange(len(rows)), ends.reshape(-1))


def _in_bins(literals: Lists, cells: np.ndarray, categorical: bool) -> Lists:
    """Bounds of sets of cells as bounds of sets of bins.

    Categories are few and in any order. Thresholds are many, but in a few stretches whose cells count up.
    """
    if categorical:
        owner, bounds = np.nonzero(np.diff(_members(literals, cells), prepend=False, append=False))
    else:
        first = np.flatnonzero(np.diff(cells, prepend=-2) != 1)
        ends = np.append(first[1:], len(cells))
        clipped = np.clip(literals.items[:, None] - cells[first] + first, first, ends)
        keys, counts = np.unique(literals.owner[:, None] * (len(cells) + 1) + clipped, return_counts=True)
        owner, bounds = np.divmod(keys[counts % 2 == 1], len(cells) + 1)
    return Lists(owner.searchsorted(np.arange(len(literals.start))), bounds)
