"""An objective over polytopes, as a sum of integrated products."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from exactshap.gates.index import Index
from exactshap.gates.products import Lists
from exactshap.objective import Point
from exactshap.objective.polytope.polytopes import Polytope

MAX_ENTRIES = 40_000_000
"""The most inputs in all of a circuit's products together, for which they are listed."""

MAX_FACTORS = 200
"""The most inputs in one product, for which products are listed."""


class ProductTerms(NamedTuple):
    """The sum over terms of `weight` × the integral over t in [0, 1] of a product of `factors`.

    A factor is p·a + (1 − p)·b, where p is the share of a block's mass that lies in one of the `sets`. The
    factor's `kind` picks a and b, which are affine in t, from `KINDS`. A term's factors belong to different
    blocks, in order. A set is a list of variables, and its mass is their sum with the signs −, +, −, +, ….
    """

    factors: Lists
    kind: np.ndarray
    weight: np.ndarray
    """Floats within `MAX_FACTORS` roundings of the weights."""
    exact_weight: Callable[[int], Fraction]
    sets: Lists

    def compact(self) -> ProductTerms:
        """The same terms, with only their own sets."""
        used = np.bincount(self.factors.items, minlength=len(self.sets.start) - 1) > 0
        factors = Lists(self.factors.start, (used.cumsum() - 1)[self.factors.items].astype(np.int32))
        return self._replace(factors=factors, sets=self.sets.take(np.flatnonzero(used)))

    def exactly(self, chosen: np.ndarray) -> ProductTerms:
        """Some of the terms, with Fractions for weights and only their own sets."""
        start, at = Lists(self.factors.start, np.arange(len(self.kind))).take(chosen)
        weight = np.array([self.exact_weight(k) for k in chosen.tolist()], dtype=object)
        return ProductTerms(
            Lists(start, self.factors.items[at]), self.kind[at], weight, weight.item, self.sets
        ).compact()


KINDS = np.array([[[1, 0], [0, 0]], [[1, 1], [0, 1]], [[-1, -1], [0, 0]], [[0, 0], [1, 1]]])
"""a and b at t = 0 and t = 1: for a test that the entity fails, for one that it passes, and their slopes."""


@dataclass(frozen=True, eq=False)
class Blockwise:
    """The objective over polytopes: `sign` times a function of masses that sum to `total` in each block."""

    region: Polytope
    total: int
    start: Point
    """A point to search from."""
    start_variables: np.ndarray
    evaluate: Callable[[Point], Fraction]
    exact_seconds: float
    """Roughly how long an evaluation takes. It cannot be cut short."""
    listing: Callable[[], ProductTerms | None]
    """The terms, unless they are too many."""
    index: Index
    sign: int = 1

    def __neg__(self) -> Blockwise:
        return replace(self, sign=-self.sign)

    def value(self, point: Point) -> Fraction:
        return self.sign * self.evaluate(point)
