"""A model's mean over a network, as gates whose inputs are the entries of its tables.

The model is a sum of terms, each of which allows a node some of its states. Let L(s) be 1 if the state s is
allowed, and 0 if not. The node's table entry P for s then counts as P·L(s). Intervening on the node turns
that into δ(s)·L(x), where x is the entity's state, and δ(s) is 1 only at x. The change is the sum of two,
which give the direct and indirect parts in equation 5 of Heskes et al.:

    direct:    from P·L(s) to P·L(x)          the model reads x, but the children still see s
    indirect:  from 0 to (δ(s) − P)·L(x)      the children see x too

Marginal values have only the first.
"""

from __future__ import annotations

import copy
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np

from exactshap._support.deadline import Deadline
from exactshap.causal.networks.factors import ONE, Factors
from exactshap.causal.networks.planner import NONE, Planner, members
from exactshap.causal.networks.tables import DiscreteModel
from exactshap.causal.networks.terms import Events, read_terms
from exactshap.causal.predictors import Predictor
from exactshap.errors import LimitError
from exactshap.gates.game import Game, Pool
from exactshap.gates.layout import Gates

PIECE_EDGES = 1 << 20
"""The mean is a sum over terms, so it is built and evaluated in pieces of about this size."""
MAX_EDGES = 1 << 24
"""The most edges where the gates are needed in one piece."""

FIXED, DIRECT, READING, INDIRECT, WHOLE, UNREAD, _BOTH = range(7)
"""How an input changes when its node joins: not at all, by one of the two parts, or by the WHOLE of both.
READING is DIRECT with P = 1, and UNREAD is WHOLE with L = 1."""


class Piece(NamedTuple):
    """Gates, and what each input stands for."""

    gates: Gates
    kind: np.ndarray
    node: np.ndarray
    state: np.ndarray
    entry: np.ndarray
    """A place among all tables' entries, end to end, which are followed by the model's constants."""
    test: np.ndarray
    allowed: np.ndarray
    """L(s) is `allowed[test + s]`."""

    def readings(self, entity: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """L(s), L(x) and δ(s) for each input."""
        x = np.append(entity, 0)[np.minimum(self.node, len(entity))]  # a latent node is never set or read
        return self.allowed[self.test + self.state], self.allowed[self.test + x], self.state == x


class Inference:
    """A model and a network, planned once for any entity and any numbers in the tables."""

    def __init__(self, network: DiscreteModel, predictor: Predictor | None, observing: bool = False) -> None:
        """Without a predictor the model is 1. Any node can be evidence, so `observing` keeps them all."""
        self.network, self.events = network, Events(network)
        self.model = read_terms(predictor, network, self.events)
        self.kept = (1 << len(network.nodes)) - 1 if observing else 0
        level = network.level.tolist()
        self.planner = Planner(self.events.sizes, network.parent_columns, level, self.model.read | self.kept)
        self.first_entry = np.cumsum([0, *(table.size for table in network.tables.values())])

    @cached_property
    def relevant(self) -> np.ndarray:
        """The nodes on which the mean depends."""
        return np.fromiter(members(self.planner.relevant), dtype=np.int64)

    @cached_property
    def players(self) -> np.ndarray:
        """Those of them that are not latent."""
        return self.relevant[self.relevant < len(self.network.features)]

    def pieces(
        self, mode: str, uncertain: Collection[int] = (), most: int = 0, deadline: Deadline | None = None
    ) -> Iterator[Piece]:
        """Gates that sum to the mean, where `mode` is "causal", "marginal", or "split" for both parts.

        The `uncertain` nodes' entries stay apart from the inputs that marginal conditioning changes.
        """
        shared, deadline = _Builder(self, mode, uncertain), deadline or Deadline()
        terms = self.model.expand(shared.factors, self._alone(), shared.chance, deadline)
        needs = {event: self.nodes(event) for event in sorted(terms)}
        for nodes in deadline.watch(sorted(set(needs.values()), key=int.bit_count, reverse=True), 64):
            self.planner.plan(nodes)  # the likeliest to be refused comes first
        builder = shared.fork()
        pairs: list[tuple[int, int]] = []
        for event, nodes in deadline.watch(needs.items(), 64):
            if builder.factors.edges - shared.factors.edges > (most or PIECE_EDGES):
                yield builder.finish(pairs)
                builder, pairs = shared.fork(), []
            pairs.append((terms[event], builder.chance(event, nodes)))
        yield builder.finish(pairs)

    def whole(self, mode: str, uncertain: Collection[int] = (), deadline: Deadline | None = None) -> Piece:
        piece, *rest = islice(self.pieces(mode, uncertain, MAX_EDGES, deadline), 2)
        if rest:
            raise LimitError(
                f"this model's mean over the network takes more than {MAX_EDGES:,} multiplications, and only"
                " symmetric causal and marginal values go further: use a smaller model"
            )
        return piece

    def nodes(self, event: int) -> int:
        """The nodes on which an event's probability depends."""
        nodes = self.kept
        for node, _ in self.events.parts(event):
            nodes |= self.planner.ancestry[node]
        return nodes

    def _alone(self) -> int:
        """The nodes that the model reads, and that share no ancestor with another such node."""
        once = twice = self.kept
        for j in members(self.model.read):
            twice |= once & self.planner.ancestry[j]
            once |= self.planner.ancestry[j]
        return sum(1 << j for j in members(self.model.read) if not self.planner.ancestry[j] & twice)


class Entries:
    """The entries of the tables that matter, and the model's constants, as positions in a pool.

    Each has two `ends`, which differ where an uncertain `variable` moves it from one network's to another's.
    """

    def __init__(
        self, inference: Inference, ends: Sequence[DiscreteModel] = (), variable: np.ndarray | None = None
    ) -> None:
        self.pool, self._features = Pool(), len(inference.network.features)
        first, constants = inference.first_entry, inference.model.constants
        self.ends = np.zeros((first[-1] + len(constants), 2), dtype=np.int32)
        for end, network in enumerate(ends or [inference.network]):
            for j in inference.relevant.tolist():
                table = network.tables[network.nodes[j]]
                self.ends[first[j] : first[j + 1], end:] = self.pool.place(table.flat)[:, None]
        entries = [] if ends or inference.kept else self.pool.numbers[:]  # only these are ever split
        self._rest = np.array([self.pool.place(delta - entry for entry in entries) for delta in (0, 1)])
        self.ends[first[-1] :] = self.pool.place(constants)[:, None]
        self.variable = np.full(len(self.ends), -1, dtype=np.int32)
        if variable is not None:
            self.variable[: first[-1]] = variable

    def games(
        self, piece: Piece, rows: np.ndarray, variables: int = 0, *, split: bool = False, exact: bool = True
    ) -> Iterator[Game]:
        """Each row's game, in which player j is node j.

        With a `split` that player has only the direct part, and player n + j has the rest.
        """
        kind, entry, variable = piece.kind, self.ends[piece.entry], self.variable[piece.entry]
        is_set, is_direct = (kind == WHOLE) | (kind == UNREAD), kind != INDIRECT
        indirect = np.flatnonzero(~is_direct)
        players = self._features * (1 + split)
        player = piece.node + self._features * (split & (~is_direct | (kind == UNREAD)))
        # A fixed table costs floats fewer lanes without a player, and rationals fewer digits with one.
        moving = np.isin(piece.node, piece.node[variable >= 0]) if exact else True
        player[(kind == FIXED) & moving | (piece.node >= self._features)] = -1
        for entity in rows:
            at_state, at_entity, delta = piece.readings(entity)
            present = np.where(is_set, delta, entry[:, 0])
            present[indirect] = self._rest[delta[indirect].astype(int), entry[indirect, 0]]
            numbers = present * at_entity, entry * (at_state & is_direct)[:, None]
            yield Game.of(piece.gates, self.pool, players, player, *numbers, variables, variable).pruned()


class _Builder:
    """Follows plans, on tables that are made when first needed."""

    def __init__(self, inference: Inference, mode: str, uncertain: Collection[int]) -> None:
        self._inference, self._mode, self._uncertain = inference, mode, uncertain
        self._parts_axis = len(inference.events.sizes)
        self.factors = Factors([*inference.events.sizes, 2], len(inference.model.constants))
        self._tables: dict[tuple[int, int, int], int] = {}
        self._blocks: list[tuple[int, int, int, int]] = []  # the first input, its kind, node and test
        self._allowed = [True]

    def fork(self) -> _Builder:
        other = copy.copy(self)
        other.factors, other._tables = self.factors.fork(), self._tables.copy()
        other._blocks, other._allowed = self._blocks.copy(), self._allowed.copy()
        return other

    def chance(self, event: int, nodes: int = 0) -> int:
        """The slot of an event's probability."""
        plan = self._inference.planner.plan(nodes or self._inference.nodes(event))
        ruled_out, known = dict(self._inference.events.parts(event)), self._tables
        contract = self.factors.contract
        registers = []
        for node in plan.nodes:
            key = (node, ruled_out[node], plan.causes >> node & 1) if node in ruled_out else (node, 0, 1)
            registers.append(known.get(key) or known.setdefault(key, self._table(*key)))
        for a, b, node in plan.steps:
            registers.append(contract(registers[a], ONE if b == NONE else registers[b], node))
        return self.factors.slot[registers[-1]] if registers else ONE

    def _table(self, node: int, ruled_out: int, has_effects: int) -> int:
        """An unread node has no direct part, and one without children has no indirect part."""
        axes, contract = (*self._inference.network.parent_columns[node], node), self.factors.contract

        def inputs(kind: int, axes: tuple[int, ...], ruled_out: int) -> int:
            self._blocks.append((self.factors.inputs, kind, node, len(self._allowed)))
            self._allowed += [not ruled_out >> s & 1 for s in range(self._inference.events.sizes[node])]
            return self.factors.table(axes)

        if node >= len(self._inference.network.features):
            return inputs(FIXED, axes, 0)
        if self._mode == "marginal":
            if ruled_out and node in self._uncertain:
                return contract(inputs(FIXED, axes, 0), inputs(READING, (node,), ruled_out))
            return inputs(DIRECT if ruled_out else FIXED, axes, ruled_out)
        if self._mode == "split" and ruled_out and has_effects:
            return contract(inputs(_BOTH, (self._parts_axis, *axes), ruled_out), ONE, self._parts_axis)
        return inputs(WHOLE if ruled_out else UNREAD, axes, ruled_out)

    def finish(self, pairs: list[tuple[int, int]]) -> Piece:
        """The sum of the products of pairs of slots."""
        if pairs:
            self.factors.total(pairs)
            gates = self.factors.gates()
        else:
            gates = Gates(self.factors.inputs, *(np.zeros(n, dtype=np.int32) for n in (2, 0, 0)))
        first_entry, constants = self._inference.first_entry, len(self._inference.model.constants)
        first, *columns = np.array([(0, FIXED, -1, 0), *self._blocks]).T
        counts = np.diff(first, append=gates.inputs)
        kind, node, test = (np.repeat(column, counts) for column in columns)
        offset = np.arange(gates.inputs) - np.repeat(first, counts)
        part, place = np.divmod(offset, np.append(np.diff(first_entry), constants)[node])
        entry = np.where(kind == READING, first_entry[-1], first_entry[node] + place)
        state = place % np.array([*self._inference.events.sizes, 1])[node]
        kind = np.where(kind == _BOTH, np.where(part, INDIRECT, DIRECT), kind)
        return Piece(gates, kind, node, state, entry, test, np.array(self._allowed))
