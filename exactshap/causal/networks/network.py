"""A discrete Bayesian network: typed in, fitted to data, or sampled from."""

from __future__ import annotations

import copy
import math
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import TYPE_CHECKING, Any

import numpy as np

from exactshap._support.rationals import Number, as_fraction
from exactshap._support.report import plain
from exactshap._support.seeds import Seed, read_rng
from exactshap.causal.game import CausalGame, Options, quantity
from exactshap.causal.inputs import Graph, Names, columns_of, read_dag, read_names, read_nodes, read_size
from exactshap.causal.networks.game import NetworkGame
from exactshap.causal.networks.inference import Entries, Inference
from exactshap.causal.networks.tables import DiscreteModel, States, condition, read_table, table_shape
from exactshap.causal.numbers import arithmetic_for, nearest_floats
from exactshap.causal.predictors import Predictor
from exactshap.data.names import distinct, position
from exactshap.data.rows import Table
from exactshap.data.types import Rows
from exactshap.data.values import all_words, as_label, distinct_values, is_missing
from exactshap.errors import ExactShapError, brief, listing

if TYPE_CHECKING:
    import pandas as pd

_KEYS = ("states", "parents", "table")


class BayesianNetwork(DiscreteModel):
    """A discrete causal model: each feature has a table of its states' probabilities, given its parents.

    Parameters:
        nodes: For each feature, a mapping with its "table", its "parents" if any, and its "states", which
            are 0 and 1 by default. A table maps the parents' states to a row; without parents it is one row.
            A row lists each state's probability, or maps states to probabilities, or is just the
            probability of 1. Numbers are read exactly, and may be sympy expressions.
        latent: The nodes that are hidden causes. They get no Shapley value, and the model cannot read them.

    Example:
        >>> mud = {"parents": ["rain"], "table": {0: 0.1, 1: 1}}
        >>> net = BayesianNetwork({"rain": {"table": "1/4"}, "mud": mud})
        >>> net.probability("mud", 0, {"rain": 0})
        Fraction(9, 10)
    """

    kind = "Bayesian network"

    def __init__(self, nodes: Mapping[str, Mapping[str, Any]], latent: Names = ()) -> None:
        if not isinstance(nodes, Mapping):
            raise ExactShapError(
                f"a network maps each node's name to its table and parents, not {brief(nodes)}"
            )
        self.features, self.latent = read_nodes(nodes, latent)
        given = {str(name): spec for name, spec in nodes.items()}
        specs = {name: given[name] for name in self.nodes}
        for name, spec in specs.items():
            if not isinstance(spec, Mapping) or "table" not in spec or not set(spec) <= set(_KEYS):
                raise ExactShapError(
                    f"node {name!r} needs a 'table', with 'parents' and 'states' if any, not {brief(spec)}"
                )
        self.states = {name: States.of(name, spec.get("states", (0, 1))) for name, spec in specs.items()}
        listed = {n: read_names(s.get("parents", ()), f"the parents of {n!r}") for n, s in specs.items()}
        self._connect({name: distinct(own, f"node {name!r}") for name, own in listed.items()})
        self.tables = {
            name: read_table(spec["table"], self.states[name], self.parent_states(name))
            for name, spec in specs.items()
        }

    @classmethod
    def from_data(
        cls,
        rows: Rows,
        dag: Graph,
        features: Names | None = None,
        *,
        states: Mapping[str, Sequence[Any]] | None = None,
        pseudocount: Number = 0,
        latent: Names = (),
    ) -> BayesianNetwork:
        """Fit each table to the frequencies in the data.

        Parameters:
            rows: The data, without missing values.
            dag: The causal graph: (cause, effect) pairs, or a networkx DiGraph.
            features: The columns to use, all by default.
            states: The states of some nodes. By default they are the column's values, sorted.
            pseudocount: Added to every count. Without it, the data must show each combination of a node's
                parents, since an intervention can reach any of them.
            latent: Columns that take part in the graph, but get no Shapley value.

        Returns:
            The fitted network, whose entries are exact fractions.

        Cost:
            Linear in the rows and in the tables' sizes.

        Example:
            >>> BayesianNetwork.from_data({"rain": [0, 0, 1]}, []).probability("rain", 1)
            Fraction(1, 3)
        """
        table = Table.of(rows)
        parents = read_dag(dag, table, features)[1]
        names = tuple(parents)
        columns_of([str(name) for name in states or {}], names, "`states`")
        if (extra := as_fraction(pseudocount, "the pseudocount")) < 0:
            raise ExactShapError(f"the pseudocount is {brief(pseudocount)}, but must be 0 or more")
        levels, places = {}, {}
        for name, column in zip(names, _columns(table, names), strict=True):
            given = states[name] if states and name in states else _observed_states(column, name)
            levels[name] = States.of(name, given)
            places[name] = levels[name].encode(column)

        def fitted(name: str) -> dict[str, Any]:
            above = [levels[parent] for parent in parents[name]]
            counts = tally(table_shape(levels[name], above), [places[n] for n in (*parents[name], name)])
            if not extra and len(unseen := np.argwhere(counts.sum(axis=-1) == 0)):
                raise ExactShapError(
                    f"no row of the data shows {brief(name + condition(above, unseen[0]), 200)}, so its"
                    " probabilities are unknown: give a pseudocount, such as 1"
                )
            shares = counts.astype(object) + extra
            shares /= shares.sum(axis=-1, keepdims=True)
            return {"states": levels[name], "parents": parents[name], "table": shares}

        network = cls({name: fitted(name) for name in names}, latent)
        network.origin = f"fitted to {quantity(table.length, 'row')}"
        return network

    def parent_states(self, name: str) -> list[States]:
        """The states of each of a node's parents."""
        return [self.states[parent] for parent in self.parents[name]]

    def probability(self, name: str, state: Any, given: Mapping[str, Any] | None = None) -> Any:
        """One entry of a table. `given` has a state for each of the node's parents."""
        return self.tables[self.nodes[position(name, self.nodes)]][self.entry(name, state, given or {})]

    def entry(self, name: str, state: Any, given: Mapping[str, Any]) -> tuple[int, ...]:
        """Where an entry stands in its node's table."""
        position(name, self.nodes)
        if not isinstance(given, Mapping) or set(given) != set(self.parents[name]):
            wanted = (
                f"a state for each of {listing(self.parents[name])}" if self.parents[name] else "no condition"
            )
            raise ExactShapError(f"an entry of {name!r} takes {wanted}, not {brief(given)}")
        row = (states.place(given[states.name]) for states in self.parent_states(name))
        return (*row, self.states[name].place(state))

    def with_tables(self, tables: Mapping[str, Any]) -> BayesianNetwork:
        """A copy in which these nodes have other tables."""
        columns_of(list(tables), self.nodes, "a table")
        read = {
            name: read_table(tables[name], self.states[name], self.parent_states(name)) for name in tables
        }
        return self.replaced(tables=self.tables | read)

    def coded(self, codes: Mapping[Any, Any] | None = None) -> BayesianNetwork:
        """A copy with numbers for states, for a model that was fitted on numbers.

        By default a node's states become 0, 1, … in their order, unless they are numbers already. `codes`
        maps a state to its number, such as {"no": 0, "yes": 1}, or a node to such a mapping. An entity may
        still name a state by its word.
        """
        if codes is not None and not isinstance(codes, Mapping):
            raise ExactShapError(
                f"codes map states to numbers, as in {{'no': 0, 'yes': 1}}, not {brief(codes)}"
            )
        other = copy.copy(self)
        other.states = {}
        for name, states in self.states.items():
            if states.numeric and name not in (codes or {}):
                numbers = list(states)
            elif codes is None:
                numbers = list(range(len(states)))
            else:
                own = codes[name] if isinstance(codes.get(name), Mapping) else codes
                if missing := [state for state in states if state not in own]:
                    raise ExactShapError(f"the codes lack the state {listing(missing)} of {name!r}")
                numbers = [own[state] for state in states]
            other.states[name] = States.of(name, numbers, states if all_words(states) else states.aliases)
        return other

    def sample(self, size: int, rng: Seed = None) -> pd.DataFrame:
        """Rows drawn from the network. A column of numbers is numeric, and any other is categorical."""
        import pandas as pd

        size, generator = read_size(size), read_rng(rng)
        places: dict[str, np.ndarray] = {}
        for j in np.argsort(self.level, kind="stable"):
            name = self.nodes[j]
            if (table := nearest_floats(self.tables[name])) is None:
                raise ExactShapError(f"the table of {name!r} has symbols: give them numbers to sample it")
            below = table.cumsum(axis=-1)[tuple(places[parent] for parent in self.parents[name])]
            places[name] = (generator.random((size, 1)) * below[..., -1:] >= below[..., :-1]).sum(axis=1)

        def column(states: States) -> Any:
            if not states.numeric:
                return pd.Categorical.from_codes(places[states.name], list(states))
            numbers = [int(n) if n.denominator == 1 else float(n) for n in states.numbers()]
            return np.array(numbers)[places[states.name]]

        return pd.DataFrame({name: column(self.states[name]) for name in self.features})

    def encode(self, rows: Any, latent: bool = False) -> np.ndarray:
        """The place of each value among its node's states, as rows × features, or × all nodes."""
        columns = _columns(Table.of(rows), self.nodes if latent else self.features)
        return np.array([s.encode(c) for s, c in zip(self.states.values(), columns, strict=False)]).T

    def game(self, predictor: Predictor, rows: Rows, options: Options) -> CausalGame:
        table = Table.of(rows)
        states, inference = self.encode(table), Inference(self, predictor)
        entries = Entries(inference)
        numbers = [*self.tables.values(), np.array(entries.pool.numbers, dtype=object)]
        arithmetic = arithmetic_for(numbers, options.exact)
        return NetworkGame(
            self, predictor, options, arithmetic, states, table.single, table.index, inference, entries
        )

    def to_dict(self) -> dict[str, Any]:
        """The network in JSON's types. `causal.load` reads a file of them back."""
        nodes = {
            name: {
                "states": self.states[name],
                "parents": self.parents[name],
                "table": table.reshape(-1, table.shape[-1]) if self.parents[name] else table,
            }
            for name, table in self.tables.items()
        }
        optional = {key: value for key in ("latent", "origin") if (value := getattr(self, key))}
        return plain({"features": self.features, "nodes": nodes} | optional)


def tally(shape: tuple[int, ...], places: Any) -> np.ndarray:
    """How many rows fall on each entry of a table, given each axis's places."""
    return np.bincount(np.ravel_multi_index(tuple(places), shape), minlength=math.prod(shape)).reshape(shape)


def _columns(table: Table, names: tuple[str, ...]) -> list[np.ndarray]:
    if not table.length:
        raise ExactShapError("the table has no rows")
    return table.select(names)


def _observed_states(column: np.ndarray, name: str) -> list[Any]:
    """Numbers in increasing order, and then text."""
    values = distinct_values(column, name)[0]
    if any(map(is_missing, values)):
        raise ExactShapError(
            f"{name!r} has missing values: drop those rows, or give them a state of their own"
        )
    return sorted(values, key=lambda v: (0, n) if isinstance(n := as_label(v), Fraction) else (1, str(v)))
