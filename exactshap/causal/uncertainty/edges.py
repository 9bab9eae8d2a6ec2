"""A linear model's values over intervals on a linear SCM's edge weights, with the means held fixed."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from exactshap._support.deadline import Deadline
from exactshap._support.rationals import as_fraction, as_interval
from exactshap.causal.game import Options
from exactshap.causal.gaussian.model import not_gaussian, read_data
from exactshap.causal.gaussian.scm import LinearSCM
from exactshap.causal.inputs import ARROW, Edge, read_dag, read_rows
from exactshap.causal.networks.factors import ONE, Factors
from exactshap.causal.numbers import rational
from exactshap.causal.predictors import Polynomial, Predictor
from exactshap.causal.uncertainty.families import family_within
from exactshap.causal.uncertainty.region import Ends, Given, UncertainNumbers, numbers_at, uncertain_numbers
from exactshap.data.rows import Table
from exactshap.errors import ExactShapError, brief, listing
from exactshap.gates.game import Game, Pool
from exactshap.objective.box.family import GameFamily


@uncertain_numbers.register(LinearSCM)
@dataclass
class EdgeWeights(UncertainNumbers):
    scm: LinearSCM
    noun = "edge weights"

    def read(self, key: Any, given: Any) -> tuple[Edge, Ends]:
        """A key is (cause, effect) or "cause -> effect"."""
        names = [name.strip() for name in ARROW.split(key)] if isinstance(key, str) else key
        if not isinstance(names, list | tuple) or len(names) != 2:
            raise ExactShapError(f"an edge is (cause, effect) or 'cause -> effect', not {brief(key)}")
        if (edge := (str(names[0]), str(names[1]))) not in self.scm.edges:
            raise ExactShapError(
                f"the causal model has no edge {brief(edge)}: add it with weight 0, or choose from"
                f" {listing(self.scm.edges)}"
            )
        return edge, as_interval(given, f"the interval of {brief(key)}", as_fraction)

    def around(self, radius: Fraction, relative: bool) -> dict[Edge, Ends]:
        weights = {edge: rational(weight, "a weight") for edge, weight in self.scm.edges.items()}
        spread = {edge: radius * (abs(weight) if relative else 1) for edge, weight in weights.items()}
        return {edge: (weight - spread[edge], weight + spread[edge]) for edge, weight in weights.items()}

    def confidence_intervals(self, rows: Table, risk: float) -> dict[Edge, Ends]:
        from scipy.special import stdtrit

        scm = self.scm
        if scm.noise.ndim == 2 and np.triu(scm.noise != 0, 1).any():
            raise ExactShapError(
                "this model's noise is confounded, which biases a least-squares fit:"
                " give the intervals yourself"
            )
        fit = LinearSCM.from_data(rows, scm.edges, scm.features)
        parents = read_dag(scm.edges, rows, scm.features)[1]
        centred = dict(zip(fit.features, read_data(rows, fit.features)[1].T, strict=True))
        intervals = {}
        for (effect, causes), variance in zip(parents.items(), fit.noise, strict=True):
            if not causes:
                continue
            if effect in fit.ties and not scm.assume_gaussian:
                raise not_gaussian(effect, fit.ties[effect], "the confidence intervals of its edges")
            block = np.column_stack([centred[cause] for cause in causes])
            sizes = np.linalg.norm(block, axis=0)
            errors = math.sqrt(variance) * np.linalg.norm(np.linalg.pinv(block / sizes), axis=1) / sizes
            quantile = -stdtrit(len(block) - len(causes) - 1, risk / len(fit.edges) / 2)
            for cause, error in zip(causes, errors, strict=True):
                weight, reach = as_fraction(fit.edges[cause, effect]), as_fraction(quantile * error)
                reach = max(reach, abs(weight) / 10**12)  # a perfect fit is still rounded
                unit = Fraction(10) ** (math.floor(math.log10(reach or 1)) - 3)
                low, high = math.floor((weight - reach) / unit), math.ceil((weight + reach) / unit)
                intervals[cause, effect] = low * unit, high * unit
        return {edge: intervals[edge] for edge in fit.edges}

    def family(
        self, given: Given, predictor: Predictor, options: Options, entity: Table, deadline: Deadline
    ) -> GameFamily:
        """The gates are no larger than the graph, so building them need not watch the deadline."""
        scm = self.scm
        if not (isinstance(predictor, Polynomial) and predictor.degree <= 1):
            raise ExactShapError(
                "edge intervals need a linear model, since no other's values are multilinear in the weights:"
                " pass coefficients or a linear estimator"
            )
        scm.check(predictor, options)
        cells = zip(scm.features, read_rows(entity, scm.features, decimals=True)[0][0], scm.mean, strict=True)
        deviations = [
            rational(x, f"the value of {n!r}") - rational(m, f"the mean of {n!r}") for n, x, m in cells
        ]
        coefficients = [
            rational(predictor.terms.get((j,), 0), "a coefficient") for j in range(len(deviations))
        ]
        equations = _EquationGates(scm, {} if options.conditioning == "marginal" else scm.edges, given)
        (equations.ordered if options.asymmetric else equations.symmetric)(coefficients, deviations)
        game = equations.game(len(given))
        return family_within(deadline, game, scm.features, lambda at: scm.with_weights(numbers_at(given, at)))


class _EquationGates:
    """Gates for the centred equations. Each input multiplies one slot, in a gate of its own."""

    def __init__(self, scm: LinearSCM, weights: Mapping[Edge, Any], given: dict[Edge, Ends]) -> None:
        place = {name: j for j, name in enumerate(scm.features)}
        variables = {edge: k for k, edge in enumerate(given)}
        self._order = np.argsort(scm.precedence.level, kind="stable").tolist()
        self._into: list[list[tuple[int, Ends, int]]] = [[] for _ in place]
        """For each feature: a parent, the ends of its weight, and their variable."""
        for edge, weight in weights.items():
            ends = given.get(edge) or (rational(weight, "a weight"),) * 2
            variable = variables[edge] if ends[0] != ends[1] else -1
            self._into[place[edge[1]]].append((place[edge[0]], ends, variable))
        self.pool, self._factors = Pool(), Factors([], 1)
        self._inputs = [(-1, 1, -1, 1, 1)]  # the player, its number, the variable and its two ends

    def symmetric(self, coefficients: list[Fraction], deviations: list[Fraction]) -> None:
        """With feature j set with chance t_j, its mean is m_j = t_j·x_j + Σ_k (1 − t_j)·B_jk·m_k."""
        means: dict[int, int] = {}
        for j in self._order:
            caused = [self._times(means[k], ends, variable, player=j) for k, ends, variable in self._into[j]]
            means[j] = self._sum([self._times(ONE, (0, 0), player=j, present=deviations[j]), *caused])
        self._sum([self._times(means[j], (beta, beta)) for j, beta in enumerate(coefficients)])

    def ordered(self, coefficients: list[Fraction], deviations: list[Fraction]) -> None:
        """In any order that has causes first, a feature adds its total effect times its residual."""
        effects, values = [[self._times(ONE, (beta, beta))] for beta in coefficients], []
        for j in reversed(self._order):
            effect = self._sum(effects[j])
            shares = [self._times(effect, (deviations[j],) * 2)]
            for k, ends, variable in self._into[j]:
                effects[k].append(self._times(effect, ends, variable))
                shares.append(self._times(effects[k][-1], (-deviations[k],) * 2))
            values.append(self._times(self._sum(shares), (0, 0), player=j, present=1))
        self._sum(values)

    def game(self, variables: int) -> Game:
        player, present, variable, *ends = np.array(self._inputs).T
        gates, absent = self._factors.gates(), np.column_stack(ends)
        return Game.of(
            gates, self.pool, len(self._into), player, present, absent, variables, variable
        ).pruned()

    def _times(
        self, slot: int, ends: tuple[Any, ...], variable: int = -1, player: int = -1, present: Any = 0
    ) -> int:
        joined, low, high = self.pool.place([present, *ends]).tolist()
        self._inputs.append((player, joined, variable, low, high))
        return self._factors.total([(self._factors.slot[self._factors.table(())], slot)])

    def _sum(self, slots: list[int]) -> int:
        return self._factors.total((ONE, slot) for slot in slots)
