"""Closed forms for a linear model, without going through coalitions.

Suppose that each feature is set to the entity's value x with probability t. One pass down the graph gives
each feature's mean given its causes, and one pass up gives its effect on the output. Its Shapley value is the
integral over t of effect × (x − that mean), a polynomial whose degree is the graph's depth. So all values
cost O(edges × depth), plus 2^k for each component of k mutually interacting features.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from exactshap._support.deadline import Progress
from exactshap.causal.game import BLOCK, CausalGame, slices
from exactshap.causal.gaussian.algebra import gains
from exactshap.causal.gaussian.equations import Equations, GaussianLaw, Interaction
from exactshap.causal.numbers import Arithmetic
from exactshap.causal.orders import Steps
from exactshap.causal.predictors import Polynomial
from exactshap.causal.results import CausalExplanation
from exactshap.errors import LimitError, listing


class GainSums(NamedTuple):
    """The gains K_s of an interacting component, summed over the subsets s of each size z."""

    total: np.ndarray
    """total[z] = Σ K_s."""
    step: np.ndarray
    """step[z, i] = Σ (K_{s ∪ i} − K_s), over the s without i."""

    @classmethod
    def of(cls, covariance: np.ndarray, arithmetic: Arithmetic, progress: Progress) -> GainSums:
        k = len(covariance)
        total, inside = arithmetic.zeros(k + 1, k, k), arithmetic.zeros(k + 1, k, k, k)
        for part in slices(1 << k, 1 << 10):
            # The last feature varies fastest, so a part's subsets share most of their elimination.
            subsets = (np.arange(part.start, part.stop)[:, None] >> np.arange(k)[::-1] & 1).astype(bool)
            found, sizes = gains(covariance, subsets, arithmetic), subsets.sum(axis=1)
            progress.detail = f"{part.start:,} of {1 << k:,}"
            for z in np.unique(sizes):
                progress.refresh()
                chosen, members = found[sizes == z], subsets[sizes == z]
                total[z] += chosen.sum(axis=0)
                if arithmetic.exact:
                    inside[z] += [chosen[has].sum(axis=0) for has in members.T]
                else:
                    inside[z] += np.tensordot(members.T.astype(float), chosen, 1)
        return cls(total, inside[1:] + inside[:-1] - total[:-1, None])


def _mixture(sums: np.ndarray, t: np.ndarray) -> np.ndarray:
    """Σ_z t^z·(1 − t)^(last − z)·sums[z], for each t."""
    last = len(sums) - 1
    return np.tensordot(np.stack([t**z * (1 - t) ** (last - z) for z in range(last + 1)], axis=1), sums, 1)


class Intervention(NamedTuple):
    """A random intervention, for each of several values of t or coalitions, which are called lanes."""

    share: np.ndarray
    """Features × lanes: the chance of being set."""
    gains: list[np.ndarray]
    """For each interacting component, which overrides `share`: its mean gain in each lane."""


class Passes:
    """The two passes over some equations, for the model with these coefficients."""

    def __init__(self, equations: Equations, coefficients: np.ndarray) -> None:
        self.equations, self.coefficients = equations, coefficients
        self.arithmetic, self.levels = equations.arithmetic, equations.precedence.levels
        self.components: list[list[tuple[int, Interaction]]] = [[] for _ in self.levels]
        for k, interaction in enumerate(equations.interactions):
            self.components[equations.precedence.level[interaction.members[0]]].append((k, interaction))
        self.width = max(len(coefficients), *(len(bundle.far) for bundle in equations.incoming))

    def down(self, setting: Intervention, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Features × lanes × rows: the means, and how far x lies from the mean that its causes give."""
        means = self.arithmetic.zeros(len(x), setting.share.shape[1], x.shape[1])
        surprise = np.empty_like(means)
        for level, edges, components in zip(
            self.levels, self.equations.incoming, self.components, strict=True
        ):
            edges.gather(means, means)
            gap = surprise[level] = x[level, None] - means[level]
            joint = [means[c.members] + _apply(setting.gains[k], surprise[c.members]) for k, c in components]
            means[level] += setting.share[level, :, None] * gap
            for (_, component), moved in zip(components, joint, strict=True):
                means[component.members] = moved
        return means, surprise

    def up(self, setting: Intervention) -> np.ndarray:
        """Features × lanes: the effect on the output of moving each feature's mean."""
        effect = np.repeat(self.coefficients[:, None], setting.share.shape[1], axis=1)
        passed = np.empty_like(effect)
        stages = zip(self.levels, self.equations.outgoing, self.components, strict=True)
        for level, edges, components in reversed(list(stages)):
            edges.gather(passed, effect)
            passed[level] = (1 - setting.share[level]) * effect[level]
            for k, (members, _) in components:
                blocked = _apply(setting.gains[k].transpose(0, 2, 1), effect[members, :, None])
                passed[members] = effect[members] - blocked[:, :, 0]
        return effect

    def worths(self, setting: np.ndarray, showing: np.ndarray, x: np.ndarray) -> np.ndarray:
        """Centred worths, with a lane for each coalition."""
        found = [gains(c, setting[:, members], self.arithmetic) for members, c in self.equations.interactions]
        means, _ = self.down(Intervention(self.arithmetic.array([0, 1])[setting.T.astype(int)], found), x)
        return np.tensordot(self.coefficients, np.where(showing.T[:, :, None], x[:, None], means), 1)

    @cached_property
    def sums(self) -> list[GainSums]:
        with Progress("Going through subsets") as progress:
            return [GainSums.of(c, self.arithmetic, progress) for _, c in self.equations.interactions]

    def at(self, t: np.ndarray) -> Intervention:
        share = np.broadcast_to(t, (len(self.coefficients), len(t)))
        return Intervention(share, [_mixture(sums.total, t) for sums in self.sums])

    def values(self, x: np.ndarray, asymmetric: bool, direct: bool) -> np.ndarray:
        """The values of centred rows, or their direct parts."""
        size, length = x.shape
        spans = [max((len(c.members) for _, c in components), default=1) for components in self.components]
        nodes, weights = self.arithmetic.quadrature((max(spans) if asymmetric else sum(spans)) - 1)
        values = self.arithmetic.zeros(size, length)
        for lanes in slices(len(nodes), self.width // 4):
            t, weight = nodes[lanes], weights[lanes]
            # In an admissible order, all of a feature's causes are set before it, and none of its effects.
            causes, effects = (self.at(t**0), self.at(t * 0)) if asymmetric else [self.at(t)] * 2
            effect = (self.coefficients[:, None] if direct else self.up(effects)) * weight
            joint = []
            for (members, _), sums in zip(self.equations.interactions, self.sums, strict=True):
                moves = _mixture(sums.step, t) * effect[members].T[:, None, :, None]
                own = np.arange(len(members))
                joint.append((members, moves[:, own, own] if direct else moves.sum(axis=2)))
            for rows in slices(length, self.width * len(t)):
                _, surprise = self.down(causes, x[:, rows])
                found = (effect[:, None] @ surprise)[:, 0]
                for members, slopes in joint:
                    found[members] = _apply(slopes, surprise[members]).sum(axis=1)
                values[:, rows] += found
        return values


def _apply(matrices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Each lane's matrix, on that lane of an array of members × lanes × rows."""
    return (matrices @ vectors.transpose(1, 0, 2)).transpose(1, 0, 2)


@dataclass(eq=False)
class LinearGame(CausalGame):
    causes: GaussianLaw
    predictor: Polynomial

    def __post_init__(self) -> None:
        arithmetic, terms = self.arithmetic, self.predictor.terms
        self._mean = mean = arithmetic.array(self.causes.mean)
        self._coefficients = arithmetic.array([terms.get((j,), 0) for j in range(len(mean))])
        self._base = arithmetic.array([terms.get((), 0)]) + (self._coefficients * mean).sum(keepdims=True)

    @cached_property
    def _passes(self) -> Passes:
        return Passes(self.causes.equations(self.options.conditioning, self.arithmetic), self._coefficients)

    def base_value(self) -> np.ndarray:
        return self._base

    def worths(self, setting: np.ndarray, showing: np.ndarray) -> np.ndarray:
        passes, x = self._passes, (self.rows - self._mean).T
        width = passes.width * self.length + sum(c.size for _, c in passes.equations.interactions)
        found = [passes.worths(setting[part], showing[part], x) for part in slices(len(setting), width)]
        return np.concatenate(found) + self._base

    def _linear(self, measure: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """A linear measure of the centred rows. Many rows share the matrix that the unit rows give."""
        size = len(self._mean)
        if self.length <= size:
            return measure((self.rows - self._mean).T)
        matrix, values = measure(self.arithmetic.identity(size)).T, np.empty(self.rows.shape, self.rows.dtype)
        for part in slices(self.length, min(32 * size, BLOCK // size)):  # a part stays in the cache
            np.matmul(self.rows[part] - self._mean, matrix, out=values[part])
        return values.T

    def along(self, steps: Steps, variant: str) -> CausalExplanation:
        totals, directs = (partial(self._centred, m, steps) for m in (CausalGame.totals, CausalGame.directs))
        return self.report(variant, self._linear(totals), partial(self._linear, directs))

    def _centred(self, measure: Callable[..., np.ndarray], steps: Steps, x: np.ndarray) -> np.ndarray:
        game, zero = self.part(slice(0)), self.arithmetic.zeros(1)
        game.rows, game._mean, game._base, game._passes = x.T, zero, zero, self._passes
        return game.over_rows(measure, steps)

    def shapley(self) -> CausalExplanation:
        asymmetric = self.options.asymmetric
        if self.options.variant == "asymmetric conditional" and len(self.causes.precedence.levels) > 1:
            equations = self.causes.ordered_equations(self.arithmetic)
            if equations is None:
                return super().shapley()
            passes = Passes(equations, self._coefficients)
        else:
            passes = self._passes
        for members, _ in passes.equations.interactions:
            if len(members) > self.arithmetic.most_interacting:
                raise LimitError(
                    f"{listing((self.causes.features[j] for j in members), 3)} all move each other, past"
                    f" the limit of {self.arithmetic.most_interacting} features in {self.arithmetic.name}"
                )
        totals, directs = (partial(passes.values, asymmetric=asymmetric, direct=d) for d in (False, True))
        return self.report(self.options.variant, self._linear(totals), partial(self._linear, directs))
