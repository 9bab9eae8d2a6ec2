"""One entity's scores over a band, as objectives over a product of polytopes."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from functools import cached_property, lru_cache, partial
from typing import Any

import numpy as np

from exactshap._support.deadline import Deadline
from exactshap._support.kernels import kernel
from exactshap.circuit import Circuit
from exactshap.data.rows import Table
from exactshap.data.types import Entity
from exactshap.distributions import Product
from exactshap.gates.index import SHAPLEY, Index
from exactshap.gates.products import Lists
from exactshap.gates.quadrature import gauss_rule
from exactshap.objective import Point
from exactshap.objective.family import ScoreFamily
from exactshap.objective.floats import FloatScores, nonzero_floats
from exactshap.objective.polytope.polytopes import Polytope
from exactshap.objective.polytope.reduction import Reduced
from exactshap.objective.polytope.terms import Blockwise, ProductTerms
from exactshap.regions.band.bins import Bins, Marginals
from exactshap.regions.band.bounds import score_bounds
from exactshap.regions.band.layout import BandLayout, block_of
from exactshap.regions.drift import Drift
from exactshap.scores.games import entity_cells
from exactshap.scores.ranges import greatest_scores

_SLOW = 0.01  # seconds for an exact evaluation, from which a model counts as large
_SEARCH = 30  # a search of such a model finds a good point if it has time for this many evaluations
_REMEMBERED = 256  # points whose exact scores are kept


class BandFamily(ScoreFamily[Blockwise]):
    """A point holds the masses of each feature's bins. Entities may share one `layout` of these bins."""

    def __init__(
        self,
        circuit: Circuit,
        entity: Entity | Table,
        bins: Sequence[Bins],
        index: Index = SHAPLEY,
        layout: BandLayout | None = None,
    ) -> None:
        self.circuit, self.bins, self.index = circuit, bins, index
        self.layout = layout or BandLayout(circuit, bins, index)
        self.names, self.cells, self._entity = circuit.features, entity_cells(circuit, entity), entity
        self.origin = self.layout.origin
        self._scores: dict[tuple[Any, ...], list[Fraction]] = {}
        self._terms_of = lru_cache(maxsize=1)(self._terms)

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy for another process leaves the caches behind."""
        return BandFamily, (self.circuit, self._entity, self.bins, self.index)

    @property
    def exact_seconds(self) -> float:
        return self.layout.exact_seconds

    def as_drift(self) -> Drift | None:
        """The same region, if no feature has more than two bins, which makes it a box."""
        if any(len(bins.cells) > 2 for bins in self.bins):
            return None
        if not self.bins:
            return Drift({}, {})
        return Drift(*map(self.witness, self._ends))

    def sample_on_drift(self) -> tuple[Fraction, ...]:
        """How far the sample lies from the first end of `as_drift` towards the second, for each feature."""
        ends = zip(self.origin, *self._ends, strict=True) if self.bins else ()
        return tuple(Fraction(int(own[0] - low[0]), int(high[0] - low[0]) or 1) for own, low, high in ends)

    @cached_property
    def _ends(self) -> tuple[Point, Point]:
        """The points with the least and the most mass in each feature's first bin."""
        blocks = [block_of(bins, np.tri(len(bins.cells) + 1, len(bins.cells), -1)) for bins in self.bins]
        region = Polytope(tuple(blocks))
        first_bins = np.bincount(region.offset[:-1] + 1, minlength=region.offset[-1]) * 1.0
        return region.best(-first_bins), region.best(first_bins)

    def objective(self, signs: Mapping[int, int]) -> Blockwise:
        def evaluate(point: Point) -> Fraction:
            return sum((sign * self.scores(point)[i] for i, sign in signs.items()), Fraction(0))

        layout, listing = self.layout, partial(self._terms_of, *signs.items())
        start = self.origin, layout.origin_variables
        return Blockwise(
            layout.region, layout.total, *start, evaluate, self.exact_seconds, listing, self.index
        )

    def scores(self, point: Point) -> Sequence[Fraction]:
        key = tuple(tuple(own) if own.dtype == object else own.tobytes() for own in point)
        if key not in self._scores:
            self._scores[key] = self.layout.scores(self.cells, self._holding, point)
            if len(self._scores) > _REMEMBERED:
                del self._scores[next(iter(self._scores))]
        return self._scores[key]

    def witness(self, point: Point) -> Product:
        """Where the point is at the origin, all witnesses share one `Marginal`."""
        return Product.of(Marginals(self.layout.place, self.bins, point))

    def in_floats(self) -> FloatScores:
        (gates, constants, literals), layout = self.circuit.lowered, self.layout
        reduced, count = Reduced(self.objective({}), layout.variables[1]), len(constants)
        region, variables, owner = reduced.objective.region, reduced.sets.items, reduced.sets.owner + count
        sign = np.tile([-1.0, 1.0], len(owner) // 2)
        fixed = np.where([[True], [True], [False]], nonzero_floats(constants), 0.0)

        def inputs(point: Point) -> np.ndarray:
            masses, present = layout.literal_masses(point), self._holding * layout.total
            return np.hstack([fixed, np.array([masses, present, present - masses]) / layout.total])

        def best(slopes: np.ndarray) -> Point:
            gradient = np.bincount(variables, sign * slopes[0, owner], len(region.low))
            return reduced.extended(region.best(gradient))

        rule = gauss_rule(self.index, max(layout.degree - 1, 0))
        player = np.append(np.full(count, -1), literals.feature)
        return FloatScores(gates, player, len(self.names), rule, inputs, best)

    def rough_bounds(self) -> Sequence[tuple[Fraction, Fraction]]:
        bounds = score_bounds(self.circuit, self.cells, self.layout.branches, self.index).tolist()
        return [
            (Fraction(max(low, -width)), Fraction(min(high, width)))
            if math.isfinite(high - low)
            else (-width, width)
            for (low, high), width in zip(bounds, greatest_scores(self.circuit), strict=True)
        ]

    def trial_points(self, chosen: Sequence[int], deadline: Deadline) -> Iterator[Point]:
        """One point where every feature moves so as to raise its own score, and one to lower it.

        If the model is too large for searches in the time left, two for each chosen score follow.
        """
        floats, seconds = self.in_floats(), self.exact_seconds
        hurried = seconds > _SLOW and deadline.remaining < _SEARCH * seconds * 2 * len(chosen)
        with np.errstate(all="ignore"):
            start = floats.at(self.origin)
        for i in (None, *chosen) if hurried else (None,):
            with np.errstate(all="ignore"):
                only = np.arange(len(self.names)) == i
                slopes = floats.own_slopes(start) if i is None else floats.slopes(start, only * 1.0)
                ends = floats.best(slopes), floats.best(-slopes)
            yield from ends
            if deadline.remaining < 2 * seconds:
                return

    @cached_property
    def _holding(self) -> np.ndarray:
        return self.circuit.lowered.literals.holding(self.cells)

    def _terms(self, *signs: tuple[int, int]) -> ProductTerms | None:
        """By Owen's formula: each product that tests a feature, with that factor differentiated."""
        if self.layout.products is None:
            return None
        factors, own, weights, readers = self.layout.products
        _, constants, literals = self.circuit.lowered
        testing = readers.take(np.array([i for i, _ in signs], dtype=np.int64))
        chosen = testing.items
        player, sign = np.array(signs, dtype=np.int64).reshape(-1, 2)[testing.owner].T
        factors = factors.take(chosen)
        _sort_each(factors, literals.feature)
        differentiated = literals.feature[factors.items] == np.repeat(player, np.diff(factors.start))
        kind = (self._holding[factors.items] + 2 * differentiated).astype(np.int8)

        def exact_weight(term: int) -> Fraction:
            first, end = own.start[chosen[term] : chosen[term] + 2]
            return math.prod(
                (constants[1 + k] for k in own.items[first:end].tolist()), start=Fraction(int(sign[term]))
            )

        _, sets = self.layout.variables
        return ProductTerms(factors, kind, weights[chosen] * sign, exact_weight, sets).compact()


@kernel
def _sort_each(lists: Lists, key: np.ndarray) -> None:
    """Sorts each of some short lists in place, by its items' keys."""
    start, items = lists
    for k in range(len(start) - 1):
        for at in range(start[k] + 1, start[k + 1]):
            while at > start[k] and key[items[at - 1]] > key[items[at]]:
                items[at - 1], items[at] = items[at], items[at - 1]
                at -= 1
