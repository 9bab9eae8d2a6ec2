"""The structural equations of centred features: X = B·X + noise."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from exactshap.causal.numbers import Arithmetic
from exactshap.causal.orders import Precedence


class Interaction(NamedTuple):
    """Features of one level that interact mutually, and the covariance of their noise."""

    members: np.ndarray
    covariance: np.ndarray


class Bundle(NamedTuple):
    """The edges at one level, grouped by their end there: those of `near[k]` begin at `starts[k]`."""

    near: np.ndarray
    starts: np.ndarray
    far: np.ndarray
    weight: np.ndarray

    def gather(self, values: np.ndarray, into: np.ndarray) -> None:
        """Add to each near end the weighted values at the far ends of its edges."""
        if len(self.far):
            terms = values[self.far] * self.weight.reshape(-1, *[1] * (values.ndim - 1))
            into[self.near] += np.add.reduceat(terms, self.starts)


@dataclass(frozen=True, eq=False)
class Equations:
    """Weighted edges, each from a lower level to a higher one, and the components with mutual interaction."""

    arithmetic: Arithmetic
    precedence: Precedence
    cause: np.ndarray
    effect: np.ndarray
    weight: np.ndarray
    interactions: list[Interaction] = field(default_factory=list)

    @classmethod
    def flat(cls, arithmetic: Arithmetic, size: int, interactions: list[Interaction]) -> Equations:
        """Equations without edges."""
        none = np.zeros(0, dtype=np.int64)
        return cls(arithmetic, Precedence.free(size), none, none, arithmetic.zeros(0), interactions)

    @cached_property
    def incoming(self) -> list[Bundle]:
        return self._bundles(self.effect, self.cause)

    @cached_property
    def outgoing(self) -> list[Bundle]:
        return self._bundles(self.cause, self.effect)

    def _bundles(self, near: np.ndarray, far: np.ndarray) -> list[Bundle]:
        level = self.precedence.level[near]
        ends = np.cumsum(np.bincount(level, minlength=len(self.precedence.levels)))
        bundles = []
        for edges in np.split(np.lexsort((near, level)), ends[:-1]):
            features, starts = np.unique(near[edges], return_index=True)
            bundles.append(Bundle(features, starts, far[edges], self.weight[edges]))
        return bundles

    def solve(self, noise: np.ndarray) -> np.ndarray:
        """(I − B)⁻¹·noise."""
        values = noise.copy()
        for bundle in self.incoming:
            bundle.gather(values, values)
        return values

    def response(self) -> np.ndarray:
        """The response matrix. Setting a feature moves its own noise, and any that interacts with it."""
        moves = self.arithmetic.identity(len(self.precedence.level))
        for members, covariance in self.interactions:
            moves[np.ix_(members, members)] = covariance
        return self.solve(moves)
