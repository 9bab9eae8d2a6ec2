"""The game of a model on a discrete network."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from exactshap.causal.game import Game, Options, slices
from exactshap.causal.networks.evaluation import Evaluator, is_symbolic, symbolic_values
from exactshap.causal.networks.inference import Inference, Piece
from exactshap.causal.networks.network import BayesianNetwork
from exactshap.causal.networks.slides import Entries
from exactshap.causal.numbers import arithmetic_for
from exactshap.causal.orders import Precedence, Steps
from exactshap.causal.predictors import Predictor
from exactshap.causal.results import CausalExplanation
from exactshap.deadline import Progress
from exactshap.errors import ExactShapError, LimitError, listing
from exactshap.rows import Table

MAX_WORK = {"floats": 1 << 33, "exact rationals": 1 << 29, "symbols": 1 << 22}
"""The most multiplications for each row, where coalitions are gone through one by one."""

_REMEDY = "symmetric causal and marginal values have no such limit"
_SMALLEST = 1e-280  # below this, floats start to lose a probability's digits


def network_game(network: BayesianNetwork, predictor: Predictor, rows: Any, options: Options) -> NetworkGame:
    table = Table.of(rows)
    states = network.encode(table)
    inference = Inference(network, predictor)
    entries = Entries(inference)
    inputs = [*network.tables.values(), np.array(entries.pool.numbers, dtype=object)]
    arithmetic = arithmetic_for(inputs, options.exact)
    return NetworkGame(
        network, predictor, options, arithmetic, len(states), table.single, inference, entries, states
    )


@dataclass(eq=False)
class NetworkGame(Game):
    """Symmetric causal and marginal values come from one integral. The others go through their coalitions."""

    inference: Inference
    entries: Entries
    states: np.ndarray
    """Rows × features."""
    _base: Any = None

    def shapley(self, asymmetric: bool) -> CausalExplanation:
        conditional = self.options.conditioning == "conditional"
        if conditional:
            self._check_possible()
        if (asymmetric or conditional) and self.inference.network.edges:
            return super().shapley(asymmetric)
        direct, indirect = self._integrate()
        return self.report(self.variant(asymmetric), direct + indirect, lambda: direct)

    def entity_columns(self) -> list[np.ndarray]:
        states = self.inference.network.states.values()
        return [np.array(own, dtype=object)[at] for own, at in zip(states, self.states.T, strict=True)]

    def base_value(self) -> np.ndarray:
        return super().base_value() if self._base is None else self._base

    def _integrate(self) -> np.ndarray:
        """The direct and the indirect parts. Rows that agree on every node that matters are done once."""
        arithmetic, inference, players = self.arithmetic, self.inference, 2 * self.states.shape[1]
        kept, which = _distinct_rows(self.states[:, inference.relevant])
        entries = self.entries
        parts, self._base = arithmetic.zeros(players, len(kept)), arithmetic.zeros(1)
        numbers = arithmetic.array(entries.pool.numbers) if is_symbolic(arithmetic) else None
        with Progress("Inference") as progress:
            pieces = inference.pieces("marginal" if self.options.conditioning == "marginal" else "split")
            for count, piece in enumerate(pieces, 1):
                for row, entity in enumerate(self.states[kept]):
                    progress.detail = f"part {count:,}, row {row + 1:,} of {len(kept):,}"
                    progress.refresh()
                    slides = entries.slides(piece, entity, split=True, exact=arithmetic.exact)
                    if numbers is not None:
                        values, base = symbolic_values(slides, numbers, players, arithmetic)
                    else:
                        values, base = slides.game(entries.pool, players).values(exact=arithmetic.exact)
                        values, base = arithmetic.array(values), arithmetic.array([base])
                    parts[:, row] += values
                self._base += base
        return parts[:, which].reshape(2, players // 2, -1)

    def steps(self, orders: Precedence) -> Steps:
        try:
            steps = super().steps(orders)
        except LimitError as error:
            raise LimitError(f"{error}: {_REMEDY}") from None
        work, most = len(steps.coalitions) * len(self._mean.piece.gates.left), MAX_WORK[self.arithmetic.name]
        if work > most:
            raise LimitError(
                f"going through {len(steps.coalitions):,} coalitions takes {work:,} multiplications, past the"
                f" limit of {most:,} in {self.arithmetic.name}: {_REMEDY}"
            )
        return steps

    def worths(self, setting: np.ndarray, showing: np.ndarray) -> np.ndarray:
        if self.options.conditioning == "marginal":
            setting = np.zeros_like(setting)
        means = self._mean.at(setting, showing)
        if self.options.conditioning != "conditional":
            return means
        chances = self._chance.at(setting, setting)
        for coalition, row in np.argwhere(
            ~chances.astype(bool) if self.arithmetic.exact else chances < _SMALLEST
        ):
            self._check_possible(np.flatnonzero(setting[coalition]), row)
            small = "" if self.arithmetic.exact else ", or too small for floats (exact=True tells which)"
            raise self._impossible(np.flatnonzero(setting[coalition]), row, f"zero{small}")
        return means / chances

    @cached_property
    def _mean(self) -> _Mean:
        return _Mean(self, self.predictor)

    @cached_property
    def _chance(self) -> _Mean:
        return _Mean(self, None)

    def _check_possible(self, nodes: np.ndarray | None = None, row: int | None = None) -> None:
        """Refuse to condition on nodes, all by default, that hold a family whose entry is 0."""
        network, first = self.inference.network, row or 0
        states = self.states if row is None else self.states[row : row + 1]
        for j, (parents, table) in enumerate(
            zip(network.parent_columns, network.tables.values(), strict=True)
        ):
            family = [*parents, j]
            if nodes is None or np.isin(family, nodes).all():
                for at in np.flatnonzero(table[tuple(states[:, family].T)] == 0):
                    raise self._impossible(family, first + at, "zero")

    def _impossible(self, nodes: Any, row: Any, chance: str) -> ExactShapError:
        states = list(self.inference.network.states.values())
        event = listing(f"{states[j].name}={states[j][self.states[row, j]]}" for j in nodes)
        return ExactShapError(
            f"cannot condition on {event}{'' if self.single else f' in row {row}'}, whose probability is"
            f" {chance}: causal and marginal values are defined there"
        )


class _Mean:
    """A model's mean under an intervention or, for a conditional game, times the chance of an observation."""

    def __init__(self, game: NetworkGame, predictor: Predictor | None) -> None:
        self._game, self._observing = game, game.options.conditioning == "conditional"
        inference = Inference(game.inference.network, predictor, True) if self._observing else game.inference
        self.piece: Piece = inference.whole("causal")
        self._relevant, entries = inference.relevant, Entries(inference) if self._observing else game.entries
        self._entry = entries.ends[self.piece.entry, :1]
        self._evaluate = Evaluator(self.piece, self._entry[:, 0], entries.pool, game.arithmetic)

    def at(self, setting: np.ndarray, showing: np.ndarray) -> np.ndarray:
        """Coalitions × rows."""
        piece, arithmetic = self.piece, self._game.arithmetic
        kept, which = _distinct_rows(np.hstack([setting[:, self._relevant], showing[:, self._relevant]]))
        # A last player, who never joins, stands for the constants.
        setting, showing = (np.pad(members[kept].T, [(0, 1), (0, 0)]) for members in (setting, showing))
        means = arithmetic.zeros(len(kept), self._game.length)
        for row, entity in enumerate(self._game.states):
            at_state, at_entity, delta = (flags[:, None] for flags in piece.readings(entity))
            when_set = delta * (self._entry if self._observing else 1)
            for part in slices(len(kept), self._evaluate.cost):
                places = np.where(setting[piece.node, part], when_set, self._entry)
                places *= np.where(showing[piece.node, part], at_entity, at_state)
                means[part, row] = self._evaluate(places)
        return means[which]


def _distinct_rows(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first row of each kind, and each row's kind."""
    rows = np.pad(np.packbits(matrix, axis=1) if matrix.dtype == bool else matrix, [(0, 0), (0, 1)])
    keys = np.ascontiguousarray(rows).view(f"V{rows.shape[1] * rows.itemsize}")[:, 0]
    return np.unique(keys, return_index=True, return_inverse=True)[1:]
