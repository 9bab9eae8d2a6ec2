"""Entities and tables, in whatever form they come, as named columns."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Number
from types import NoneType
from typing import Any

import numpy as np

from exactshap.data.column_types import ColumnType
from exactshap.data.columns import MatrixColumns, SparseColumns, as_array
from exactshap.data.names import Naming, distinct, match, name_of, unnamed
from exactshap.data.values import is_missing
from exactshap.errors import ExactShapError

_PLAIN = {bool, int, float, str}
_DENSE_ENTRIES = 1 << 22  # of a sparse matrix at a time


@dataclass(frozen=True)
class Table:
    """Named columns of equal length. Each is an array of numbers or of Python objects.

    One entity has its own memory, but rows may be views of the caller's array. So whatever outlives the call
    keeps a `snapshot`.
    """

    columns: Mapping[str, np.ndarray]
    naming: Naming
    length: int
    single: bool
    """Whether this came as one entity rather than as rows."""
    array: bool = False
    """Whether it came as an array or a sequence of nothing but numbers."""
    categories: Mapping[str, Any] = field(default_factory=dict)
    """The categories of each column that came as a pandas category."""
    index: Any = None
    """A copy of the pandas index that labels the caller's rows, or None if they have no labels."""
    foreign: frozenset[str] = frozenset()
    """The columns of a frame whose types are not numpy's, which scikit-learn converts to float64."""
    from_python: bool = False
    """Whether None and NaN are the caller's own. A file or a command has only one missing value."""

    @classmethod
    def of(cls, rows: Any) -> Table:
        """Read a mapping, a Series, a sequence, a dense or sparse matrix, a list of named rows or a frame."""
        if isinstance(rows, Table):
            return rows
        if hasattr(rows, "column_names"):
            table = cls._labelled(rows.column_names, list(map(as_array, rows.columns)), len(rows))
            return replace(table, foreign=frozenset(table.columns))
        if hasattr(rows, "collect_schema") and not hasattr(rows, "to_numpy"):
            raise ExactShapError("this frame is lazy: call its collect method first")
        if hasattr(rows, "columns"):
            return cls._from_frame(rows)
        if hasattr(rows, "tocsr") and rows.ndim <= 2:
            csr = (rows.reshape(1, -1) if rows.ndim == 1 else rows).tocsr(copy=True)
            csr.sum_duplicates()
            table = cls(SparseColumns(csr), Naming.POSITIONS, csr.shape[0], rows.ndim == 1, array=True)
            return replace(table, from_python=True)
        if isinstance(rows, Mapping):
            return cls._from_mapping(rows)
        if hasattr(rows, "index") and hasattr(rows, "iloc"):
            return cls._labelled(_listed(rows.index), list(as_array(rows).copy()[:, None]), 1, single=True)
        if (record := _record(rows)) is not None:
            return cls._from_records([record]).row(0)
        if isinstance(rows, list | tuple) and rows and _record(rows[0]) is not None:
            return cls._from_records(list(map(_record, rows)))
        if isinstance(rows, np.ndarray) and rows.dtype.names:
            return cls._from_mapping({name: rows[name] for name in rows.dtype.names})
        return cls._from_array(rows)

    @classmethod
    def entity(cls, given: Any) -> Table:
        """Read exactly one row."""
        table = cls.of(given)
        if table.length != 1:
            raise ExactShapError(f"this takes one entity, but got {table.length} rows")
        return table

    @classmethod
    def parsed(cls, rows: Any) -> Table:
        """Read values that were parsed from text, which has only one missing value."""
        return replace(cls.of(rows), from_python=False)

    @classmethod
    def _labelled(
        cls, labels: list[Any], columns: list[np.ndarray], length: int, single: bool = False
    ) -> Table:
        if labels == list(range(len(labels))):
            names, naming = unnamed(len(labels)), Naming.POSITIONS
        else:
            names = _names(labels, "the entity" if single else "the table")
            naming = Naming.COLUMNS if any(isinstance(label, str) for label in labels) else Naming.LABELS
        return cls(dict(zip(names, columns, strict=True)), naming, length, single, from_python=True)

    @classmethod
    def _from_frame(cls, frame: Any) -> Table:
        labels, types = _listed(frame.columns), _listed(getattr(frame, "dtypes", ()))
        is_pandas = hasattr(frame, "iloc")
        if len(set(types)) == 1 and isinstance(types[0], np.dtype):  # far quicker for a few rows
            columns = list(as_array(frame.to_numpy()).T)
        else:
            each = (series for _, series in frame.items()) if is_pandas else (frame[name] for name in labels)
            columns = list(map(as_array, each))
        table = cls._labelled(labels, columns, len(frame))
        typed = list(zip(table.columns, types, strict=False))
        categories = {name: dtype.categories for name, dtype in typed if hasattr(dtype, "ordered")}
        foreign = frozenset(name for name, dtype in typed if not isinstance(dtype, np.dtype))
        index = frame.index.copy(deep=True) if is_pandas else None
        return replace(table, categories=categories, index=index, foreign=foreign)

    @classmethod
    def _from_mapping(cls, rows: Mapping[Any, Any]) -> Table:
        names, values = _names(rows, "the entity"), list(rows.values())
        if _PLAIN.issuperset(map(type, values)) or not any(map(_is_column, values)):
            named = dict(zip(names, as_array(values).reshape(-1, 1), strict=True))
            return cls(named, Naming.TYPED, 1, True, from_python=True)
        columns = list(map(as_array, values))
        if any(column.shape != columns[0].shape or column.ndim != 1 for column in columns):
            raise ExactShapError("give one value for each feature, or columns of equal length")
        named = dict(zip(names, columns, strict=True))
        return cls(named, Naming.COLUMNS, len(columns[0]), False, from_python=True)

    @classmethod
    def _from_records(cls, records: list[Any]) -> Table:
        if any(record is None or record.keys() != records[0].keys() for record in records):
            raise ExactShapError("every row must name the same features")
        table = cls._from_mapping({name: [record[name] for record in records] for name in records[0]})
        return cls._labelled(list(records[0]), list(table.columns.values()), len(records))

    @classmethod
    def _from_array(cls, rows: Any) -> Table:
        array = as_array(rows)
        kinds = set(map(type, array.flat)) if array.dtype == object else set()
        if array.ndim not in (1, 2) or any(issubclass(kind, list | tuple | np.ndarray) for kind in kinds):
            raise ExactShapError(
                "an entity is a mapping or a sequence, and rows are a data frame or rows of equal length"
            )
        matrix = array if array.ndim == 2 else array[None].copy()
        columns = MatrixColumns(zip(unnamed(matrix.shape[1]), matrix.T, strict=True))
        columns.matrix = matrix
        numbers = all(issubclass(kind, Number | np.bool_ | None) for kind in kinds)
        return cls(columns, Naming.POSITIONS, len(matrix), array.ndim == 1, numbers, from_python=True)

    @property
    def what(self) -> str:
        """How a message names this."""
        return "the entity" if self.single else "the table"

    def stored(self, name: str) -> np.ndarray:
        """A column's values, without those that a sparse matrix leaves out."""
        return self.columns.stored(name) if type(self.columns) is SparseColumns else self.columns[name]

    def filled(self, fill: float | None) -> Table:
        """The table as a model reads it, given its `sparse_fill`. Only a sparse matrix changes."""
        if type(self.columns) is SparseColumns:
            return replace(self, columns=SparseColumns(self.columns.matrix, fill))
        return self

    def dense_parts(self) -> Iterator[Table]:
        """The table itself, or a sparse matrix as dense tables of a bounded size."""
        if type(self.columns) is not SparseColumns:
            yield self
            return
        step = max(_DENSE_ENTRIES // max(len(self.columns), 1), 256)
        for first in range(0, max(self.length, 1), step):
            part = replace(self.columns, matrix=self.columns.matrix[first : first + step])
            yield replace(self, columns=part.dense(), length=part.matrix.shape[0])

    def column_types(self, name: str) -> frozenset[ColumnType]:
        """The ways in which a column came, of those that some model's library misreads."""
        column = self.stored(name)
        dtype, kinds = column.dtype, set(map(type, column.tolist())) if column.dtype == object else None
        found = [ColumnType.ARRAY] if self.array else []
        if np.can_cast(dtype, np.float32) or np.float32 in (kinds or ()):
            found += [ColumnType.NARROW, ColumnType.SHORT] if dtype.kind in "biu" else [ColumnType.NARROW]
        elif dtype.kind in "iu" and (column.astype(np.float32) != column).any():
            found += [ColumnType.LARGE, ColumnType.INTEGERS] if self.array else [ColumnType.LARGE]
        if name in self.categories:
            own_codes = list(self.categories[name]) == list(range(len(self.categories[name])))
            found += [ColumnType.CATEGORY] if own_codes else [ColumnType.CATEGORY, ColumnType.LABELS]
        if self.from_python and dtype.kind in "fO" and _has_nan(column, kinds):
            found.append(ColumnType.NAN)
        if self.from_python and NoneType in (kinds or ()):
            found.append(ColumnType.NONE)
        return frozenset(found)

    def names(self, features: Sequence[str]) -> list[str]:
        """The name of each feature's column."""
        return match(self.columns, self.naming, features, self.what)

    def select(self, features: Sequence[str]) -> list[np.ndarray]:
        """The column of each feature."""
        names = self.names(features)
        columns = self.columns.dense() if type(self.columns) is SparseColumns else self.columns
        return [columns[name] for name in names]

    def snapshot(self, features: Sequence[str]) -> list[np.ndarray]:
        """A copy of each feature's column, for a result to keep whatever the caller does to the rows."""
        columns = self.select(features)
        if self.single or type(self.columns) is SparseColumns:
            return columns
        if type(self.columns) is MatrixColumns:  # which have no names, so they are all taken, in order
            return list(self.columns.matrix.copy("K").T)
        return list(map(np.ndarray.copy, columns))

    def row(self, index: int) -> Table:
        """One row, as an entity."""
        return replace(self.part(np.array([index])), single=True)

    def part(self, rows: range | np.ndarray) -> Table:
        """The rows at these positions: a view for a range of consecutive rows, and a copy for an array."""
        at = slice(rows.start, rows.stop) if isinstance(rows, range) else rows
        columns: Mapping[str, np.ndarray]
        if type(self.columns) is SparseColumns:
            columns = replace(self.columns, matrix=self.columns.matrix[at])
        else:
            columns = {name: column[at] for name, column in self.columns.items()}
        index = None if self.index is None else self.index[at]
        return replace(self, columns=columns, length=len(rows), single=False, index=index)


def _has_nan(column: np.ndarray, kinds: set[type] | None) -> bool:
    """Whether a column has a missing value other than None. `kinds` are its objects' types, if it has any."""
    if kinds is None:
        return bool((column != column).any())
    return not kinds <= {str, NoneType} and any(c is not None and is_missing(c) for c in column.tolist())


def _names(labels: Iterable[Any], what: str) -> tuple[str, ...]:
    return distinct([label if type(label) is str else name_of(label) for label in labels], what)


def _listed(labels: Any) -> list[Any]:
    return labels.tolist() if hasattr(labels, "tolist") else list(labels)


def _is_column(value: Any) -> bool:
    if hasattr(value, "__array__"):
        return getattr(value, "shape", None) != ()
    return isinstance(value, list | tuple | range)


def _record(row: Any) -> Mapping[Any, Any] | None:
    """A row's values by name, if it has names: a mapping, a Series, a named tuple or a numpy record."""
    if isinstance(row, Mapping):
        return row
    if hasattr(row, "iloc") and row.ndim == 1:
        _names(row.index, "a row")
        return dict(zip(row.index, as_array(row), strict=True))
    names = row.dtype.names if isinstance(row, np.void) else getattr(row, "_fields", None)
    if names and not all(name.startswith("_") for name in names):  # as pandas renames its default labels
        return dict(zip(names, row, strict=True))
    return None


def row_kinds(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The position of each distinct row's first occurrence, and each row's place among the distinct rows."""
    if len(matrix) < 2 or not matrix.size:
        return np.arange(min(len(matrix), 1)), np.zeros(len(matrix), dtype=np.int64)
    rows = np.ascontiguousarray(np.packbits(matrix, axis=1) if matrix.dtype == bool else matrix)
    return np.unique(rows.view(f"V{rows[0].nbytes}")[:, 0], return_index=True, return_inverse=True)[1:]
