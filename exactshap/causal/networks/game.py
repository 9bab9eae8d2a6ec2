"""The game of a model on a discrete network."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from exactshap._support.deadline import Progress
from exactshap.causal.game import CausalGame, slices
from exactshap.causal.networks.inference import Entries, Inference, Piece
from exactshap.causal.networks.tables import DiscreteModel
from exactshap.causal.numbers import Arithmetic
from exactshap.causal.orders import Precedence, Steps
from exactshap.causal.predictors import Predictor
from exactshap.causal.results import CausalExplanation
from exactshap.data.rows import row_kinds
from exactshap.errors import ExactShapError, LimitError, listing
from exactshap.gates.game import Game, Pool
from exactshap.gates.index import SHAPLEY
from exactshap.gates.passes import integrate
from exactshap.gates.quadrature import Quadrature, gauss_rule
from exactshap.gates.symbolic import forward, symbolic_values

MAX_WORK = {"floats": 1 << 33, "exact rationals": 1 << 29, "symbols": 1 << 22}
"""The most multiplications for each row, where coalitions are gone through one by one."""

_REMEDY = "symmetric causal and marginal values have no such limit"
_SMALLEST = 1e-280  # below this, floats start to lose a probability's digits


@dataclass(eq=False)
class NetworkGame(CausalGame):
    """Symmetric causal and marginal values come from one integral. The others go through their coalitions.

    The `rows` hold the position of each value among its node's states.
    """

    causes: DiscreteModel
    inference: Inference
    entries: Entries
    _base: Any = None

    @property
    def task_rows(self) -> int:
        return 4

    def shapley(self) -> CausalExplanation:
        conditional = self.options.conditioning == "conditional"
        if (self.options.asymmetric or conditional) and any(self.causes.parent_columns):
            return super().shapley()
        self._check_possible()
        direct, indirect = self._integrate()
        return self.report(self.options.variant, direct + indirect, direct.copy)

    def along(self, steps: Steps, variant: str) -> CausalExplanation:
        self._check_possible()
        self._base = self.base_value()  # which builds the gates once, for all groups of rows
        return super().along(steps, variant)

    def entity_columns(self) -> list[np.ndarray]:
        states = self.causes.states.values()
        return [np.array(own, dtype=object)[at] for own, at in zip(states, self.rows.T, strict=False)]

    def base_value(self) -> np.ndarray:
        return super().base_value() if self._base is None else self._base

    def _integrate(self) -> np.ndarray:
        """The direct and the indirect parts. Rows that agree on every node that matters are done once."""
        kept, which = row_kinds(self.rows[:, self.inference.players])
        distinct, size = self.part(kept), self.rows.shape[1]
        totals = self.arithmetic.zeros(2 * size + 1, len(kept))
        with Progress("Inference") as progress:
            mode = "marginal" if self.options.conditioning == "marginal" else "split"
            for count, piece in enumerate(self.inference.pieces(mode), 1):
                progress.detail = f"part {count:,}"
                totals += distinct.over_rows(NetworkGame._integrate_piece, piece)
        self._base = totals[-1, :1]
        return totals[:-1, which].reshape(2, size, -1)

    def _integrate_piece(self, piece: Piece) -> np.ndarray:
        """For each row, a column of the direct parts, the indirect parts and the base value."""
        arithmetic, pool, players = self.arithmetic, self.entries.pool, 2 * self.rows.shape[1]
        numbers = arithmetic.array(pool.numbers) if arithmetic.symbolic else None
        found = arithmetic.zeros(players + 1, self.length)
        with Progress() as progress:
            games = self.entries.games(piece, self.rows, split=True, exact=arithmetic.exact)
            for row, game in enumerate(games):
                progress.refresh()
                if numbers is not None:
                    found[:-1, row], found[-1, row] = symbolic_values(game, numbers, arithmetic.array)
                else:
                    values, base = game.values(exact=arithmetic.exact)
                    found[:, row] = arithmetic.array([*values, base])
        return found

    def steps(self, orders: Precedence) -> Steps:
        try:
            steps = super().steps(orders)
        except LimitError as error:
            raise LimitError(f"{error}: {_REMEDY}") from None
        work = len(steps.coalitions) * len(self._means[0].piece.gates.left)
        if work > (most := MAX_WORK[self.arithmetic.name]):
            raise LimitError(
                f"going through {len(steps.coalitions):,} coalitions takes {work:,} multiplications, past the"
                f" limit of {most:,} in {self.arithmetic.name}: {_REMEDY}"
            )
        return steps

    def worths(self, setting: np.ndarray, showing: np.ndarray) -> np.ndarray:
        if self.options.conditioning == "marginal":
            setting = np.zeros_like(setting)
        means = self._means[0].at(setting, showing, self.rows)
        if self.options.conditioning != "conditional":
            return means
        chances = self._means[1].at(setting, setting, self.rows)
        exact = self.arithmetic.exact
        for coalition, row in np.argwhere(~chances.astype(bool) if exact else chances < _SMALLEST):
            small = "" if exact else ", or too small for floats (exact=True tells which)"
            raise self._impossible(np.flatnonzero(setting[coalition]), row, f"zero{small}")
        return means / chances

    @cached_property
    def _means(self) -> list[_Mean]:
        """The model's mean and, for a conditional game, the chance by which it is divided."""
        chance = [_Mean(self, None)] if self.options.conditioning == "conditional" else []
        return [_Mean(self, self.predictor), *chance]

    def _check_possible(self) -> None:
        """Refuse to condition on a whole row, if a node's entry is 0 there."""
        if self.options.conditioning == "conditional":
            for j, table in enumerate(self.causes.tables.values()):
                family = [*self.causes.parent_columns[j], j]
                if max(family) >= self.rows.shape[1]:  # with a latent node, only inference can tell
                    continue
                for row in np.flatnonzero(table[tuple(self.rows[:, family].T)] == 0):
                    raise self._impossible(family, row, "zero")

    def _impossible(self, nodes: Any, row: Any, chance: str) -> ExactShapError:
        states = list(self.causes.states.values())
        event = listing(f"{states[j].name}={states[j][self.rows[row, j]]}" for j in nodes)
        return ExactShapError(
            f"cannot condition on {event}, whose probability is {chance}: use causal or marginal values"
        )


class _Mean:
    """A model's mean under an intervention or, for a conditional game, times the chance of an observation."""

    def __init__(self, game: NetworkGame, predictor: Predictor | None) -> None:
        self._arithmetic, self._observing = game.arithmetic, game.options.conditioning == "conditional"
        inference = Inference(game.causes, predictor, True) if self._observing else game.inference
        self.piece: Piece = inference.whole("causal")
        self._relevant, entries = inference.players, Entries(inference) if self._observing else game.entries
        self._entry = entries.ends[self.piece.entry, :1]
        self._evaluate = _Evaluator(self.piece, self._entry[:, 0], entries.pool, game.arithmetic)

    def at(self, setting: np.ndarray, showing: np.ndarray, states: np.ndarray) -> np.ndarray:
        """Coalitions × rows."""
        piece, arithmetic = self.piece, self._arithmetic
        kept, which = row_kinds(np.hstack([setting[:, self._relevant], showing[:, self._relevant]]))
        # A last player, who never joins, stands for the constants and the latent nodes.
        setting, showing = (np.pad(members[kept].T, [(0, 1), (0, 0)]) for members in (setting, showing))
        player = np.minimum(piece.node, states.shape[1])
        means = arithmetic.zeros(len(kept), len(states))
        for row, entity in enumerate(states):
            at_state, at_entity, delta = (flags[:, None] for flags in piece.readings(entity))
            when_set = delta * (self._entry if self._observing else 1)
            for part in slices(len(kept), self._evaluate.cost):
                places = np.where(setting[player, part], when_set, self._entry)
                places *= np.where(showing[player, part], at_entity, at_state)
                means[part, row] = self._evaluate(places)
        return means[which]


class _Evaluator:
    """A piece's output when each input is 0, 1 or its own `entry`, all of which are places in the pool."""

    def __init__(self, piece: Piece, entry: np.ndarray, pool: Pool, arithmetic: Arithmetic) -> None:
        self._gates, self._arithmetic = piece.gates, arithmetic
        if arithmetic.symbolic:
            self._table = arithmetic.array(pool.numbers)
        elif arithmetic.exact:
            hull = Game.of(piece.gates, pool, 0, piece.node, np.ones_like(entry), entry)
            self._residues = hull.grid.residues()
            self._table = self._residues.table
        else:
            self._table = pool.rationals.floats[:, None]
        self.cost = piece.gates.slots if arithmetic.symbolic else piece.gates.inputs * self._table.shape[1]
        """How many numbers one evaluation holds."""

    def __call__(self, places: np.ndarray) -> np.ndarray:
        """The output for each column of inputs."""
        gates, arithmetic, count = self._gates, self._arithmetic, places.shape[1]
        if arithmetic.symbolic:
            return forward(gates, self._table[places], arithmetic.array)[-1]
        table, own = self._table[places].reshape(gates.inputs, -1), np.arange(gates.inputs, dtype=np.int32)
        each = self._residues.rule(SHAPLEY, 0) if arithmetic.exact else gauss_rule(SHAPLEY, 0)
        rule = Quadrature(*(np.tile(field, count) for field in each))
        totals = integrate(
            gates, table, own, own, rule._replace(column=np.arange(len(rule.t), dtype=np.int32))
        )
        return arithmetic.array(
            self._residues.read(totals.reshape(count, -1)) if arithmetic.exact else totals
        )
