"""A model's values over intervals on the table entries of a network's binary nodes."""

from __future__ import annotations

import re
from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np

from exactshap._support.deadline import Deadline, Expired
from exactshap._support.rationals import as_interval, as_probability
from exactshap.causal.game import Options
from exactshap.causal.networks.inference import MAX_EDGES, Entries, Inference
from exactshap.causal.networks.network import BayesianNetwork, tally
from exactshap.causal.networks.tables import condition
from exactshap.causal.numbers import Exact, rational
from exactshap.causal.orders import Steps
from exactshap.causal.predictors import Predictor
from exactshap.causal.uncertainty.families import CoarseFamily, family_within
from exactshap.causal.uncertainty.region import Ends, Given, UncertainNumbers, numbers_at, uncertain_numbers
from exactshap.data.names import distinct
from exactshap.data.rows import Table
from exactshap.distributions.confidence import binomial_interval
from exactshap.errors import ExactShapError, LimitError, brief
from exactshap.gates.game import Game
from exactshap.gates.layout import Gates
from exactshap.objective import Point
from exactshap.objective.box.family import GameFamily

TableRow = tuple[str, tuple[int, ...]]
"""A node, and the positions of its parents' states."""


@uncertain_numbers.register(BayesianNetwork)
class TableEntries(UncertainNumbers):
    """The second entry in each row of a binary node's table. The first moves with it."""

    noun = "binary nodes' probabilities"

    def __init__(self, network: BayesianNetwork) -> None:
        self.network = network
        self._rows = {
            f"{name}={states[1]}{condition(network.parent_states(name), row)}": (name, row)
            for name, states in network.states.items()
            if len(states) == 2
            for row in np.ndindex(network.tables[name].shape[:-1])
        }

    def read(self, key: Any, given: Any) -> tuple[TableRow, Ends]:
        """A key is like "wet=yes | rain=no" or ("wet", "yes", "no")."""
        low, high = as_interval(given, f"the interval of {brief(key)}", as_probability)
        if key in self._rows:  # which needs no parsing, whatever marks the names hold
            return self._rows[key], (low, high)
        name, state, conditions = _entry(key, self.network)
        *row, place = self.network.entry(name, state, conditions)
        if (count := len(self.network.states[name])) != 2:
            raise ExactShapError(f"{name!r} has {count} states, but only binary nodes take intervals")
        return (name, tuple(row)), (low, high) if place else (1 - high, 1 - low)

    def around(self, radius: Fraction, relative: bool) -> dict[str, Ends]:
        intervals = {}
        for label, (name, row) in self._rows.items():
            chance = rational(self.network.tables[name][row][1], "a table entry")
            step = radius * (min(chance, 1 - chance) if relative else 1)
            intervals[label] = max(chance - step, Fraction(0)), min(chance + step, Fraction(1))
        return intervals

    def confidence_intervals(self, rows: Table, risk: float) -> dict[str, Ends]:
        states = self.network.encode(rows, latent=True)
        counts = {
            name: tally(table.shape, states[:, [*self.network.parent_columns[j], j]].T)
            for j, (name, table) in enumerate(self.network.tables.items())
        }
        return {
            label: binomial_interval(
                int(counts[name][row][1]), int(counts[name][row].sum()), risk / len(self._rows)
            )
            for label, (name, row) in self._rows.items()
        }

    def family(
        self, given: Given, predictor: Predictor, options: Options, entity: Table, deadline: Deadline
    ) -> GameFamily:
        network, states = self.network, self.network.encode(entity)

        def witness(point: Point) -> BayesianNetwork:
            tables = {name: network.tables[name].copy() for name in {name for name, _ in given}}
            for (name, row), chance in numbers_at(given, point).items():
                tables[name][row] = 1 - chance, chance
            return network.replaced(tables=network.tables | tables)

        inference, place = Inference(network, predictor), {name: j for j, name in enumerate(network.nodes)}
        variable, uncertain = np.full(inference.first_entry[-1], -1), set()
        for k, ((name, row), (low, high)) in enumerate(given.items()):
            if low < high:
                offset = np.ravel_multi_index((*row, 0), network.tables[name].shape)
                variable[inference.first_entry[place[name]] + offset + np.arange(2)] = k
                uncertain.add(place[name])
        entries = Entries(inference, [witness((z,) * len(given)) for z in (0, 1)], variable)
        for value in entries.pool.numbers:
            rational(value, "a table entry or a coefficient")

        def build(until: Deadline) -> Game:
            piece = inference.whole(options.conditioning, uncertain, until)
            [game] = entries.games(piece, states, len(given))
            if not (options.asymmetric and network.edges):
                return game
            return _over_steps(game, network.precedence.steps(Exact.most_coalitions), until)

        try:
            return family_within(deadline, build(deadline), network.features, witness)
        except Expired:  # no value exceeds the width of the model's outputs
            width = inference.model.width()
            return CoarseFamily(
                partial(build, Deadline()), width, network.features, (0,) * len(given), witness
            )


def _entry(key: Any, network: BayesianNetwork) -> tuple[str, Any, dict[str, Any]]:
    """A node, its state, and its parents' states. A bare name stands for the state 1."""
    if isinstance(key, tuple) and len(key) > 1:
        parents = network.parents.get(key[0], key[2:])
        if len(parents) == len(key) - 2:
            return key[0], key[1], dict(zip(parents, key[2:], strict=True))
    elif isinstance(key, str):
        head, _, tail = re.sub(r"^\s*P\((.*)\)\s*$", r"\1", key).partition("|")
        pairs = [item.partition("=") for item in (head, *filter(str.strip, tail.split(",")))]
        (name, state), *given = [(n.strip(), value.strip() if mark else 1) for n, mark, value in pairs]
        distinct([parent for parent, _ in given], f"the entry {brief(key)}")
        return name, state, dict(given)
    raise ExactShapError(
        f"a table entry is 'wet=yes | rain=no', or (node, state, each parent's state), not {brief(key)}"
    )


def _over_steps(game: Game, steps: Steps, deadline: Deadline) -> Game:
    """A game whose Shapley values are another's average contributions along these steps.

    It has a copy of the gates for each coalition's worth, and each player switches on a weighted sum of them.
    """
    players, acting = game.players, np.isin(np.arange(game.players), game.player)
    coalitions, which = np.unique(steps.coalitions & acting, axis=0, return_inverse=True)
    counts = np.zeros((players, len(coalitions)), dtype=object)
    np.add.at(counts, (steps.player, which[steps.after]), steps.count)
    np.subtract.at(counts, (steps.player, which[steps.before]), steps.count)
    copies, edges = [], 0
    for members in deadline.watch(coalitions, 16):
        copies.append(_at(game, members))
        if (edges := edges + len(copies[-1].gates.left)) > MAX_EDGES:
            raise LimitError(
                f"the worths of {len(coalitions):,} coalitions take more than {MAX_EDGES:,} multiplications:"
                " symmetric values need none of them"
            )

    # The inputs are the copies' own, then the weights, the players' switches and 1.
    owner, summed = np.nonzero(counts)
    weights = game.pool.place(Fraction(count, steps.total) for count in counts[owner, summed])
    first_input = np.cumsum([0, *(copy.gates.inputs for copy in copies)])
    switches = first_input[-1] + len(weights) + np.arange(players)
    one = switches[-1] + 1
    first_gate = one + 1 + np.cumsum([0, *(len(copy.gates.start) - 1 for copy in copies)])
    sums = first_gate[-1] + np.arange(players)

    def moved(side: int) -> list[np.ndarray]:
        return [
            gates[side] + np.where(gates[side] < gates.inputs, first_input[k], first_gate[k] - gates.inputs)
            for k, gates in enumerate(copy.gates for copy in copies)
        ]

    fans = [[0], *(np.diff(c.gates.start) for c in copies), np.bincount(owner, minlength=players)]
    start = np.cumsum(np.concatenate([*fans, [1] * players, [players]]))
    left = np.concatenate([*moved(2), np.arange(first_input[-1], one), [one] * players])
    right = np.concatenate([*moved(3), first_gate[1:][summed] - 1, sums, sums + players])
    numbers = np.concatenate([weights, [0] * players, [1]]).repeat(2).reshape(-1, 2)
    player, present = np.full(one + 1, -1), np.zeros(one + 1, dtype=np.int32)
    player[switches], present[switches] = np.arange(players), 1
    variable = np.concatenate([*(copy.variable for copy in copies), np.full(len(numbers), -1)])
    gates = Gates(int(one) + 1, *(array.astype(np.int32) for array in (start, left, right)))
    absent = np.vstack([*(copy.absent for copy in copies), numbers])
    return Game.of(gates, game.pool, players, player, present, absent, game.variables, variable).pruned()


def _at(game: Game, members: np.ndarray) -> Game:
    """Gates for one coalition's worth, in `absent` alone."""
    joined = np.append(members, False)[game.player]
    absent = np.where(joined[:, None], game.present[:, None], game.absent)
    return replace(
        game, present=0 * game.present, variable=np.where(joined, -1, game.variable), absent=absent
    ).pruned()
