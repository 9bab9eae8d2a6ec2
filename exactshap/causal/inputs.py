"""Reading the names, vectors, matrices and rows that users give to causal models."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np

from exactshap._support.formulas import is_formula
from exactshap._support.rationals import Number
from exactshap.causal.numbers import nearest_floats, read_number
from exactshap.data.names import distinct
from exactshap.data.rows import Table
from exactshap.data.types import Array
from exactshap.data.values import widened
from exactshap.errors import ExactShapError, brief, listing

Names = Iterable[str]
Vector = Mapping[str, Any] | Sequence[Any] | Array | Number
"""A number or a sympy expression for each feature: by name, in order, or one for all."""
Matrix = Sequence[Sequence[Any]] | Array
Edge = tuple[str, str]
"""A cause and its effect."""
Graph = Iterable[Any]
"""A networkx DiGraph, or edges: (cause, effect) pairs, or a mapping from those to weights."""

ARROW = re.compile("-*>|→")
"""Between a cause and its effect, in text."""


def as_list(given: Any) -> list[Any] | None:
    """The items of a collection that has an order."""
    ordered = isinstance(given, Iterable) and not isinstance(given, str | bytes | Mapping | set | frozenset)
    return list(given) if ordered and getattr(given, "ndim", None) != 0 else None


def read_names(names: Any, what: str, ordered: bool = True) -> list[str]:
    """A list of names, or a single one. A set will do if their order does not matter."""
    if isinstance(names, str):
        return [names]
    if not ordered and isinstance(names, set | frozenset):
        return sorted(map(str, names))
    if (listed := as_list(names)) is None:
        raise ExactShapError(f"{what} must be a list of feature names, not {brief(names)}")
    return [str(name) for name in listed]


def read_features(names: Any) -> tuple[str, ...]:
    listed = list(names) if isinstance(names, Mapping) else names  # such as a networkx graph's nodes
    features = distinct(read_names(listed, "features"), "the causal model")
    if not features:
        raise ExactShapError("the causal model has no features: list them in `features`")
    return features


def read_nodes(nodes: Any, latent: Any) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """A graph's features, which get Shapley values, and its latent nodes, which do not."""
    names, hidden = (
        read_features(nodes),
        read_names(() if latent is None else latent, "`latent`", ordered=False),
    )
    columns_of(hidden, names, "`latent`")
    if len(hidden) == len(names):
        raise ExactShapError("every node is latent, so there is no feature to explain")
    return tuple(name for name in names if name not in hidden), tuple(hidden)


def read_size(size: Any) -> int:
    if not isinstance(size, Integral) or size < 0:
        raise ExactShapError(f"the size of a sample is a whole number, 0 or more, not {brief(size)}")
    return int(size)


def columns_of(names: Sequence[str], features: Sequence[str], what: str = "the model") -> list[int]:
    """Where each name stands among the features."""
    place = {name: j for j, name in enumerate(features)}
    unknown = [name for name in distinct(names, what) if name not in place]
    if unknown:
        raise ExactShapError(
            f"{what} names {listing(unknown)}, but the causal model's features are {listing(features)}"
        )
    return [place[name] for name in names]


def by_name(series: Any, what: str) -> dict[str, Any]:
    """A pandas Series as a mapping, in which a float32 stays one."""
    return dict(zip(distinct(list(series.index), what), series.to_numpy(), strict=True))


def read_order(names: Sequence[str], features: Sequence[str]) -> list[int]:
    """The positions of names that must list every feature once."""
    positions = columns_of(names, features, "the order")
    if missing := sorted(set(features) - set(names), key=features.index):
        raise ExactShapError(
            f"the order lacks {listing(missing)} among [{listing(names)}]: give each feature one place"
        )
    return positions


def read_vector(given: Any, features: Sequence[str], what: str, default: int | None = None) -> np.ndarray:
    """A number for each feature, from a mapping, a Series, a sequence or one number for all."""
    if given is None and default is not None:
        return np.full(len(features), float(default))
    if hasattr(given, "iloc") and given.ndim == 1 and list(given.index) != list(range(len(given))):
        given = by_name(given, f"the {what}s")
    if isinstance(given, Mapping):
        cells: list[Any] = [default] * len(features)
        columns = columns_of([str(name) for name in given], features, f"a {what}")
        for j, value in zip(columns, given.values(), strict=True):
            cells[j] = value
    elif (listed := as_list(given)) is not None:
        cells = listed
    else:
        cells = list(given) if getattr(given, "is_Matrix", False) else [given] * len(features)
    if len(cells) != len(features):
        raise ExactShapError(f"there are {len(cells)} {what}s for the {len(features)} features")
    numbers = [
        read_number(cell, f"the {what} of {name!r}") for name, cell in zip(features, cells, strict=True)
    ]
    return np.array(numbers, dtype=object)


def read_covariance(given: Any, features: Sequence[str], what: str) -> np.ndarray:
    """A symmetric, positive semidefinite matrix. A data frame is matched by name."""
    size = len(features)
    if hasattr(given, "loc") and list(given.columns) != list(range(size)):
        given = given.rename(index=str, columns=str)
        if missing := [name for name in features if name not in given.columns or name not in given.index]:
            raise ExactShapError(f"{what} lacks a row or a column for {listing(missing)}")
        given = given.loc[list(features), list(features)].to_numpy()
    if hasattr(given, "dtype") or hasattr(given, "dtypes"):
        given = widened(np.asarray(given), decimal=True)
    plain = isinstance(given, np.ndarray) and given.dtype == np.float64 and np.isfinite(given).all()
    matrix = np.array(given, dtype=np.float64 if plain else object)
    if matrix.shape != (size, size):
        raise ExactShapError(f"{what} must be a {size} × {size} matrix, not of shape {matrix.shape}")
    if not plain:
        for (i, j), cell in np.ndenumerate(matrix):
            matrix[i, j] = read_number(cell, f"{what} of {features[i]!r} and {features[j]!r}")
    floats = nearest_floats(matrix)
    if floats is None:
        check_variances(matrix.diagonal(), features, "variance")
        lopsided = np.vectorize(lambda gap: bool(getattr(gap, "expand", lambda: gap)() != 0))(
            matrix - matrix.T
        )
    else:
        spread = np.sqrt(np.abs(floats.diagonal()))
        lopsided = np.abs(floats - floats.T) > 1e-9 * np.outer(spread, spread)
    if lopsided.any():
        i, j = np.argwhere(lopsided)[0]
        raise ExactShapError(
            f"{what} is not symmetric: see the entries of {features[i]!r} and {features[j]!r}"
        )
    if floats is not None:
        _check_semidefinite(floats, features, what)
    return np.where(np.tri(size, dtype=bool), matrix, matrix.T)


def check_variances(variances: np.ndarray, features: Sequence[str], what: str) -> None:
    pairs = zip(features, variances, strict=True)
    if negative := [name for name, v in pairs if (v.is_negative if is_formula(v) else v < 0)]:
        raise ExactShapError(f"the {what} of {listing(negative)} is negative: it must be 0 or more")


def _check_semidefinite(matrix: np.ndarray, features: Sequence[str], what: str) -> None:
    """The test is on correlations, so that it does not depend on units."""
    if not np.isfinite(matrix).all():
        raise ExactShapError(f"{what} is too large for floats: rescale the features")
    variances = matrix.diagonal()
    culprits = (variances <= 0) & matrix.any(axis=1)
    if not culprits.any():
        spread = np.sqrt(np.where(variances > 0, variances, 1))
        values, vectors = np.linalg.eigh(matrix / spread / spread[:, None])
        culprits = (values[0] < -1e-12 * len(matrix)) & (abs(vectors[:, 0]) > 0.1 * abs(vectors[:, 0]).max())
    if culprits.any():
        names = listing(features[j] for j in np.flatnonzero(culprits).tolist())
        raise ExactShapError(
            f"{what} is not positive semidefinite: it gives a combination of {names} a negative variance,"
            " so correct their entries"
        )


def read_rows(rows: Any, features: Sequence[str], decimals: bool = False) -> tuple[np.ndarray, bool, Any]:
    """Rows × features, as float64 where that loses nothing; whether they are one entity; and their index.

    A float32 keeps its binary value, as a fitted model reads it, unless `decimals` asks for its shortest one.
    """
    plain = type(rows) is np.ndarray and rows.dtype == np.float64 and rows.shape[1:] == (len(features),)
    if plain and len(rows) and np.isfinite(rows).all():
        return rows, False, None
    table = Table.of(rows)
    if not table.length:
        raise ExactShapError("the table has no rows")
    given = [widened(column, decimal=True) if decimals else column for column in table.select(features)]
    columns = [_numbers(column, name) for column, name in zip(given, features, strict=True)]
    return np.array(columns).T, table.single, table.index


def _numbers(column: np.ndarray, name: str) -> np.ndarray:
    kind = column.dtype.kind
    if (kind == "f" and np.isfinite(column).all()) or (kind in "biu" and (abs(column * 1.0) < 2**53).all()):
        return column.astype(np.float64, copy=False)
    where = " in row {}" * (len(column) > 1)
    cells = [
        read_number(cell, f"the value of {name!r}" + where.format(k))
        for k, cell in enumerate(widened(column))
    ]
    return np.array(cells, dtype=object)


def read_graph(graph: Any) -> tuple[list[str], list[Edge], list[Any]]:
    """Nodes, edges and weights, from a DiGraph, a mapping, or (cause, effect) with or without a weight."""
    nodes: list[Any] = []
    if hasattr(graph, "is_directed"):
        if not graph.is_directed():
            raise ExactShapError("the graph has no directions: pass a DiGraph")
        nodes, entries = list(graph), list(graph.edges(data="weight"))
    elif isinstance(graph, Mapping):
        entries = [(*edge, weight) if isinstance(edge, tuple) else edge for edge, weight in graph.items()]
    else:
        entries = list(graph) if isinstance(graph, Iterable) and not isinstance(graph, str) else [graph]
    for entry in entries:
        if not isinstance(entry, tuple | list) or len(entry) not in (2, 3):
            raise ExactShapError(f"an edge is a pair (cause, effect), not {brief(entry)}")
    pairs = [(str(entry[0]), str(entry[1])) for entry in entries]
    if len(set(pairs)) < len(pairs):
        distinct([" → ".join(pair) for pair in pairs], "the list of edges")
    names = dict.fromkeys([*map(str, nodes), *(name for pair in pairs for name in pair)])
    return list(names), pairs, [entry[2] if len(entry) == 3 else None for entry in entries]


def read_dag(dag: Graph, table: Table, features: Names | None) -> tuple[list[Edge], dict[str, list[str]]]:
    """The edges of a graph to fit, and each feature's parents. By default the features are the columns."""
    parents: dict[str, list[str]] = {
        n: [] for n in read_features(table.columns if features is None else features)
    }
    nodes, edges, _ = read_graph(dag)
    columns_of(nodes, list(parents), "the graph")
    for cause, effect in edges:
        parents[effect].append(cause)
    return edges, parents
