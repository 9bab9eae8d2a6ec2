"""Truth tables."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from itertools import chain, repeat
from typing import Any

import numpy as np

from exactshap._support.formulas import as_exact
from exactshap._support.rationals import as_fraction
from exactshap.circuit import Binary, Builder, Circuit
from exactshap.circuit.symbolic import Leaves
from exactshap.data.rows import Table
from exactshap.data.types import Array, Entity, Frame
from exactshap.errors import ExactShapError, brief, listing
from exactshap.models.naming import feature_names

_FEW = 6  # features, up to which listing every entity is quicker than sorting the rows
_PLACES = 2 ** np.arange(_FEW)[::-1]
_PAIR = np.array([2**32, 1])  # makes one number of two nodes


def from_truth_table(
    features: Iterable[str], accepted: Iterable[Entity | str] | Mapping[Any, Any] | Frame | Array
) -> Circuit:
    """The function of binary features that is 1, or a given number, on the listed entities, and otherwise 0.

    Parameters:
        features: The names of the features, each of which is 0 or 1.
        accepted: The entities on which the output is 1. Each is a sequence in the order of `features`, a
            mapping, or a string of bits such as "010". An array or a data frame has one in each row, and no
            column but the features. For other outputs than 1, give a mapping from tuples or strings of bits
            to numbers or sympy expressions.

    Returns:
        The function as a circuit.

    Guarantee:
        The circuit has exactly that truth table.

    Cost:
        About linear in the number of accepted entities times the number of features.

    Example:
        >>> import exactshap as es
        >>> es.from_truth_table(["x", "y"], [(0, 1), "10"]).predict([[1, 0], [1, 1]]).tolist()
        [1.0, 0.0]
    """
    builder = Builder(feature_names(features))
    if isinstance(accepted, Mapping):
        if names := set(accepted).intersection(builder.features):
            raise ExactShapError(
                "accepted must be a list of entities, or map entities to outputs, "
                f"but its key {brief(min(names))} is a feature"
            )
        outputs = [as_exact(value, f"the output for {brief(key)}") for key, value in accepted.items()]
        return _with_outputs(builder, _accepted_bits(list(accepted), builder.features), outputs)
    bits = _accepted_bits(accepted, builder.features)
    return builder.build(_diagram(builder, bits, [builder.one] * len(bits)), check=False)


def from_full_table(table: Table) -> Circuit:
    """The function in a table that has one row for every entity, and the output in its last column."""
    *features, output = table.columns
    if table.length != 2 ** len(features):
        raise ExactShapError(
            f"a truth table of {len(features)} features and the output {brief(output)} has a row for each of "
            f"the 2^{len(features)} entities, but this table has {table.length:,} rows"
        )
    try:
        builder, bits = Builder(features), _bits(table, tuple(features))
    except ExactShapError as error:
        raise ExactShapError(f"{error}: only the last column of a truth table is its output") from None
    column = table.columns[output]
    exact = {value: as_fraction(value, f"the output {brief(output)}") for value in dict.fromkeys(column)}
    return _with_outputs(builder, bits, [exact[value] for value in column])


def _with_outputs(builder: Builder, bits: np.ndarray, outputs: list[Any]) -> Circuit:
    rows, counts = np.unique(bits, axis=0, return_counts=True)
    if len(rows) < len(bits):
        raise ExactShapError(f"the truth table has two rows for {rows[counts.argmax()].tolist()}")
    leaves = Leaves(builder, outputs)
    return leaves.build(_diagram(builder, bits, leaves.nodes))


def _accepted_bits(accepted: Any, features: tuple[str, ...]) -> np.ndarray:
    if hasattr(accepted, "columns") or getattr(accepted, "ndim", None) == 2:
        return _bits(_only_features(accepted, features), features)
    if isinstance(accepted, str) or not isinstance(accepted, Iterable):
        raise ExactShapError(f"accepted must be a list of entities, not {brief(accepted)}")
    rows = [_values(entity, features) for entity in accepted]
    values = list(chain.from_iterable(rows))
    if {int, bool}.issuperset(map(type, values)) and {0, 1}.issuperset(values):
        return np.array(values, dtype=np.int8).reshape(len(rows), len(features))
    return _bits(Table.of(rows), features)


def _values(entity: Any, features: tuple[str, ...]) -> Any:
    """One entity's values, in the order of the features."""
    if isinstance(entity, str):
        entity = [{"0": 0, "1": 1}.get(bit, bit) for bit in entity]
    if type(entity) in (list, tuple) and len(entity) == len(features):
        return entity
    table = _only_features(entity, features)
    if not table.single:
        raise ExactShapError(f"accepted must be a list of entities, but it holds {brief(entity)}")
    return [column.tolist()[0] for column in table.select(features)]


def _only_features(rows: Any, features: tuple[str, ...]) -> Table:
    """The rows as a table. A further column may well be the output, so it is never ignored."""
    table = Table.of(rows).filled(0)
    if further := sorted(set(table.columns).difference(table.names(features))):
        raise ExactShapError(
            f"accepted has {listing(further)} besides the features: give only the rows whose output is 1, "
            "and only the features' columns"
        )
    return table


def _bits(table: Table, features: tuple[str, ...]) -> np.ndarray:
    bits = np.empty((table.length, len(features)), dtype=np.int8)
    for j, column in enumerate(table.select(features)):
        bits[:, j] = Binary().encode(column, features[j])
    return bits


def _diagram(builder: Builder, bits: np.ndarray, ends: list[int]) -> int:
    """The ordered decision diagram that leads each row of bits to its end, and any other entity to 0."""
    if not bits.size:
        return ends[0] if ends else builder.zero
    if bits.shape[1] <= _FEW:
        level = [builder.zero] * 2 ** bits.shape[1]
        for entity, node in zip(bits.dot(_PLACES[-bits.shape[1] :]).tolist(), ends, strict=True):
            level[entity] = node
        for j in reversed(range(bits.shape[1])):
            level = list(map(builder.decision, repeat(j), level[::2], level[1::2]))
        return level[0]
    rows = np.lexsort(bits.T[::-1])
    ordered, nodes = bits[rows], np.array(ends)[rows]
    # How many leading bits each row shares with the one before it.
    parts_at = np.ones((len(rows), bits.shape[1] + 1), dtype=bool)
    parts_at[1:, :-1] = ordered[1:] != ordered[:-1]
    shared = parts_at.argmax(axis=1)
    shared[0] = -1
    for j in reversed(range(bits.shape[1])):
        first = (shared < j).nonzero()[0]
        children = np.zeros((len(first), 2), dtype=np.int64)  # the builder's zero is node 0
        children[(shared < j).cumsum() - 1, bits[:, j][rows]] = nodes
        pairs = children.dot(_PAIR)
        distinct = sorted(set(pairs.tolist()))
        made = np.array([builder.decision(j, *divmod(pair, 2**32)) for pair in distinct])
        nodes, rows, shared = made[np.array(distinct).searchsorted(pairs)], rows[first], shared[first]
    return int(nodes[0])
