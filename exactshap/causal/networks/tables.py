"""Reading a node's states and its table of probabilities."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence, Set
from fractions import Fraction
from itertools import product
from typing import Any

import numpy as np

from exactshap._support.formulas import as_exact_probability, is_formula
from exactshap._support.rationals import to_float
from exactshap.causal.game import GraphModel
from exactshap.causal.inputs import as_list
from exactshap.data.values import as_label, distinct_values, is_missing
from exactshap.errors import ExactShapError, LimitError, brief, listing

MAX_ENTRIES = 1 << 20
"""The most entries in one node's table."""

TOLERANCE = Fraction(1, 10**6)


class States(tuple[Any, ...]):
    """A node's states. A value matches the state that it equals, or else one that spells the same number."""

    name: str
    aliases: tuple[str, ...]
    _places: dict[Any, int]

    @classmethod
    def of(cls, name: str, given: Any, aliases: Sequence[str] = ()) -> States:
        """`aliases` are other names for the same states, in the same order."""
        listed = as_list(given)
        if not listed or any(np.ndim(s) or isinstance(s, Mapping | Set) or is_missing(s) for s in listed):
            raise ExactShapError(
                f"the states of {name!r} must be a list of names or numbers, not {brief(given)}"
            )
        states = cls(state.item() if isinstance(state, np.generic) else state for state in listed)
        if len(set(states)) < len(states):
            raise ExactShapError(f"{name!r} has a state twice: {listing(states)}")
        spelled = {as_label(state): k for names in (aliases, states) for k, state in enumerate(names)}
        states.aliases = tuple(aliases)
        states.name, states._places = name, spelled | {state: k for k, state in enumerate(states)}
        return states

    def place(self, value: Any) -> int:
        """Where a value stands among the states."""
        try:
            return self._places[value if value in self._places else as_label(value)]
        except (KeyError, TypeError, ValueError):
            raise ExactShapError(
                f"{self.name!r} has no state {brief(value)}: its states are {listing(self, 30)}"
            ) from None

    def encode(self, column: np.ndarray) -> np.ndarray:
        """The place of each value."""
        values, which = distinct_values(column, self.name)
        return np.array([self.place(value) for value in values], dtype=np.int64)[which]

    @property
    def numeric(self) -> bool:
        """Whether every state is a number or spells one."""
        return all(isinstance(as_label(state), Fraction) for state in self)

    def numbers(self) -> list[Fraction]:
        """The states as numbers, for a model that computes with them."""
        if not self.numeric:
            raise ExactShapError(
                f"the model reads {self.name!r} as a number, but its states are {listing(self)}:"
                " number them with the network's coded(), or with --codes"
            )
        return [as_label(state) for state in self]


class DiscreteModel(GraphModel):
    """What inference needs from a Bayesian network. Its nodes are the features, and then the latent ones."""

    states: dict[str, States]
    tables: dict[str, np.ndarray]
    """For each node, exact entries with an axis for each parent and a last one for the node."""


def table_shape(states: States, parents: Sequence[States]) -> tuple[int, ...]:
    shape = tuple(map(len, (*parents, states)))
    if math.prod(shape) > MAX_ENTRIES or len(shape) > 32:
        raise LimitError(
            f"the table of {states.name!r} has {len(parents)} parents and {brief(math.prod(shape))} entries,"
            f" past the limit of 31 and {MAX_ENTRIES:,}: remove some parents or merge some states"
        )
    return shape


def condition(parents: Sequence[States], places: Sequence[int]) -> str:
    """A row's part of a label such as "wet=yes | rain=no, hose=no"."""
    given = ", ".join(f"{states.name}={states[k]}" for states, k in zip(parents, places, strict=True))
    return f" | {given}" if given else ""


def read_table(given: Any, states: States, parents: Sequence[States]) -> np.ndarray:
    """An array of exact entries, with an axis for each parent and a last one for the node.

    A node without parents has one row. Otherwise `given` maps the parents' states to rows, or lists the rows
    with the last parent changing fastest.
    """
    shape, name = table_shape(states, parents), states.name
    keys = list(product(*map(range, shape[:-1])))
    if isinstance(given, np.ndarray) and given.shape == shape:
        rows: Any = list(given.reshape(len(keys), -1))
    elif not parents:
        rows = [given]
    elif isinstance(given, Mapping):
        rows = _keyed_rows(given, keys, name, parents)
    elif len(rows := as_list(given) or []) != len(keys):
        raise ExactShapError(
            f"the table of {name!r} needs {len(keys):,} rows, one for each choice of its parents' states,"
            f" not {brief(given)}"
        )
    table = np.empty(shape, dtype=object)
    for key, row in zip(keys, rows, strict=True):
        table[key] = _read_row(row, states, brief(name + condition(parents, key), 200))
    table.flags.writeable = False
    return table


def _keyed_rows(
    given: Mapping[Any, Any], keys: list[tuple[int, ...]], name: str, parents: Sequence[States]
) -> list[Any]:
    rows = {}
    for label, row in given.items():
        values = label if isinstance(label, tuple) else (label,)
        if len(values) != len(parents):
            raise ExactShapError(
                f"a row of {name!r} is named by a state for each of {listing(p.name for p in parents)},"
                f" not by {brief(label)}"
            )
        key = tuple(states.place(value) for states, value in zip(parents, values, strict=True))
        if key in rows:
            raise ExactShapError(f"the row {brief(name + condition(parents, key), 200)} is given twice")
        rows[key] = row
    if missing := [name + condition(parents, key) for key in keys if key not in rows][:1]:
        raise ExactShapError(f"the row {brief(missing[0], 200)} is missing: give its probabilities")
    return [rows[key] for key in keys]


def _read_row(given: Any, states: States, label: str) -> list[Any]:
    """From a list, a mapping from states, or the probability of 1 for a node that is 0 or 1."""
    what = f"a probability in the row {label}"
    cells = as_list(given)
    if isinstance(given, Mapping):
        named = {states.place(state): cell for state, cell in given.items()}
        cells = [named.get(k, 0) for k in range(len(states))] if len(named) == len(given) else []
    elif cells is None and len(states) == 2 and set(map(as_label, states)) == {0, 1}:
        chance = as_exact_probability(given, what)
        cells = [chance if as_label(state) else 1 - chance for state in states]
    if cells is None or len(cells) != len(states):
        raise ExactShapError(
            f"the row {label} needs a probability for each of {listing(states)}, not {brief(given)}"
        )
    row = [as_exact_probability(cell, what) for cell in cells]
    total: Any = sum(row)
    if is_formula(total):
        import sympy

        if sympy.cancel(total - 1) != 0:
            raise ExactShapError(
                f"the row {label} sums to {brief(total)}: write its last entry as 1 minus the rest"
            )
    elif abs(total - 1) > TOLERANCE:
        raise ExactShapError(f"the row {label} sums to {to_float(total):.10g}, but must sum to 1 within 1e-6")
    elif total != 1:
        row = [entry / total for entry in row]
    return row
