"""Rows as cells: numeric and binary features all at once, and float32 as a pipeline rounds it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from exactshap.circuit.domains import Binary, Domain, Numeric
from exactshap.circuit.thresholds import Thresholds
from exactshap.data.column_types import check_type
from exactshap.data.rows import Table
from exactshap.data.values import as_floats
from exactshap.errors import ExactShapError, brief

_BLOCK = 1 << 16  # values at a time, to stay in the cache


class Encoder:
    """Finds the cell of each value in a table."""

    def __init__(self, features: Sequence[str], domains: Sequence[Domain]) -> None:
        self.features, self.domains = features, domains
        fitted = {
            j: d
            for j, d in enumerate(domains)
            if isinstance(d, Numeric) and d.decimals is None and d.least == -np.inf
        }
        self.numeric = list(fitted)
        self.thresholds = Thresholds.of([(d.cuts, d.marker, d.missing) for d in fitted.values()])
        self.binary = [j for j, domain in enumerate(domains) if isinstance(domain, Binary)]
        self.others = sorted(set(range(len(domains))).difference(self.numeric, self.binary))
        self.refusing = [j for j, domain in enumerate(domains) if domain.refuses]
        self.precision = Precision(features, domains)

    def encode(self, table: Table) -> np.ndarray:
        """The cell of each value, as an int32 array of rows × features."""
        names = table.names(self.features)
        for j in self.refusing:
            check_type(self.domains[j].refuses, table.column_types(names[j]), self.features[j], table.what)
        cells = rest = np.empty((table.length, len(names)), dtype=np.int32)
        for part in self.precision.read(table).dense_parts():
            columns = [part.columns[name] for name in names]
            own, rest = rest[: part.length], rest[part.length :]
            for j in self.others if self._together(columns, own) else range(len(columns)):
                own[:, j] = self.domains[j].encode(columns[j], self.features[j])
        return cells

    def _together(self, columns: list[np.ndarray], cells: np.ndarray) -> bool:
        """Fill in the numeric and binary features. False if they must go one by one, or a value is wrong."""
        if len(cells) > 1 and any(columns[j].dtype == object for j in self.numeric + self.binary):
            return False
        step = max(_BLOCK // max(len(columns), 1), 256)
        for first in range(0, len(cells), step):
            part = columns if len(cells) <= step else [column[first : first + step] for column in columns]
            for group in filter(None, (self.numeric, self.binary)):
                values = np.concatenate([part[j] for j in group])
                try:
                    if group is self.binary:
                        found = Binary().encode(values, "").reshape(len(group), -1)
                    else:
                        found = self.thresholds.locate(as_floats(values, "").reshape(len(group), -1))
                except ExactShapError:
                    return False
                if found.min() < 0:
                    return False
                cells[first : first + step, group if len(group) < len(columns) else slice(None)] = found.T
        return True


class Precision:
    """Replaces values that a pipeline rescales in float32 by float64 values that reach the same leaves."""

    def __init__(self, names: Sequence[str], domains: Sequence[Domain]) -> None:
        self.names = names
        self.rescaled = {j: d for j, d in enumerate(domains) if isinstance(d, Numeric) and d.float32}
        self.blocks = {j: domain.float32.block for j, domain in self.rescaled.items() if domain.float32}

    def read(self, table: Table) -> Table:
        """The table with those values replaced, or the table itself if it has no such column."""
        if not self.rescaled:
            return table
        names = table.names(self.names)
        own = {j: _number_type(table.columns[names[j]]) for j in self.rescaled}
        if not any(dtype in (np.float16, np.float32) for dtype in own.values()):
            return table
        own = {j: np.dtype(float) if names[j] in table.foreign else own[j] for j in own}
        common: dict[int | None, np.dtype] = {}
        for j, block in self.blocks.items():
            common[block] = np.result_type(common.get(block, bool), own[j])
        moved, uniform = {}, all(dtype == np.float32 for dtype in own.values())
        for j, block in self.blocks.items():
            dtype = own[j] if block is None else common[block]
            if dtype == np.float16:
                raise _unsure(self.names[j], "float16 values")
            if dtype == np.float32 or (block is None and np.can_cast(dtype, np.float32)):
                name, sure = names[j], uniform or block is not None
                moved[name] = _moved(self.rescaled[j], table.columns[name], name, sure)
        return replace(table, columns={**table.columns, **moved}) if moved else table


def _number_type(column: np.ndarray) -> np.dtype:
    if column.dtype != object:
        return column.dtype
    kinds = set(map(type, column.tolist())) - {type(None)}
    numpy = kinds and all(issubclass(kind, np.number | np.bool_) for kind in kinds)
    return np.result_type(*kinds) if numpy else np.dtype(float)


def _moved(domain: Numeric, column: np.ndarray, name: str, sure: bool) -> np.ndarray:
    """Unless it is `sure` that the pipeline computes in float32, both types must give the same cells."""
    assert domain.float32
    values, (cuts, cells, _) = as_floats(column, name), domain.float32
    wide = domain.encode(values, name)
    narrow = cells[np.where(np.isnan(values), len(cells) - 1, np.searchsorted(cuts, values))]
    unsure = narrow < 0 if sure else narrow != wide
    if unsure.any():
        raise _unsure(name, f"the float32 value {brief(values[unsure][0])}")
    return np.where(narrow == wide, values, np.array(domain.examples(), dtype=float)[narrow])


def _unsure(name: str, what: str) -> ExactShapError:
    return ExactShapError(
        f"feature {name!r} has {what}, which the pipeline may round across a threshold: convert the "
        "columns to float64, for the pipeline too"
    )
