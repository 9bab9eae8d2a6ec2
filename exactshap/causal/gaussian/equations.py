"""The structural equations of centred features, X = B·X + noise, and the models that have them."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from exactshap.causal.game import CausalModel
from exactshap.causal.gaussian.algebra import check_regular, closure, square_root
from exactshap.causal.numbers import Arithmetic
from exactshap.causal.orders import Precedence
from exactshap.errors import LimitError

MAX_DENSE = 3000
"""The most features for whatever needs their whole covariance matrix."""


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


class GaussianLaw(CausalModel):
    """Jointly Gaussian features, each linear in its causes."""

    can_sample = True
    mean: np.ndarray
    """E[X], in the features' order."""

    @abstractmethod
    def parameters(self) -> list[np.ndarray]:
        """Every number that defines the model."""

    @abstractmethod
    def covariance_in(self, arithmetic: Arithmetic) -> np.ndarray:
        """The observational covariance."""

    def covariance_root(self) -> np.ndarray:
        """In floats, the matrix that turns independent standard normals into centred features."""
        return square_root(self.covariance_in(Arithmetic()), self.precedence.level)

    @abstractmethod
    def causal_equations(self, arithmetic: Arithmetic) -> Equations:
        """The equations that interventions act on."""

    @abstractmethod
    def ordered_equations(self, arithmetic: Arithmetic) -> Equations | None:
        """Equations in which setting the features, causes first, is the same as observing them, if any."""

    def equations(self, conditioning: str, arithmetic: Arithmetic) -> Equations:
        """Equations in which intervening has the effect of this conditioning."""
        if conditioning == "causal":
            return self.causal_equations(arithmetic)
        interactions = []
        if conditioning == "conditional":
            interactions = self.interactions(
                np.arange(len(self.mean)), self.covariance_in(arithmetic), arithmetic
            )
        return Equations.flat(arithmetic, len(self.mean), interactions)

    def interactions(
        self, members: np.ndarray, covariance: np.ndarray, arithmetic: Arithmetic
    ) -> list[Interaction]:
        """Split interacting features into groups that are independent of each other."""
        linked = covariance.astype(bool)
        left = linked.sum(axis=1) > 1
        groups = []
        while left.any():
            group = closure(linked, [int(left.argmax())])
            left[group] = False
            groups.append(Interaction(members[group], covariance[np.ix_(group, group)]))
            check_regular(groups[-1].covariance, [self.features[j] for j in members[group]], arithmetic)
        return groups

    def check_dense(self) -> None:
        if len(self.features) > MAX_DENSE:
            raise LimitError(
                f"this needs the covariance of all {len(self.features):,} features, past the limit of"
                f" {MAX_DENSE:,}: only a linear model's causal and marginal values go further"
            )
