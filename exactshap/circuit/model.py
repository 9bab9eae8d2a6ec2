"""The circuit as users meet it: the IR, with methods to predict, save and draw."""

from __future__ import annotations

from collections.abc import Mapping
from fractions import Fraction
from functools import cached_property, lru_cache
from typing import Any, Literal, Self, overload

import numpy as np

from exactshap._support.files import PathLike
from exactshap.circuit.domains import Binary
from exactshap.circuit.encoder import Encoder
from exactshap.circuit.ir import CircuitIR
from exactshap.circuit.lowering import Lowered, lower
from exactshap.circuit.prediction import predict_cells
from exactshap.circuit.saving import save
from exactshap.data.rows import Table
from exactshap.data.types import Entity, ManyRows, Rows
from exactshap.data.values import as_objects, is_missing
from exactshap.errors import ExactShapError

_SHOWN = 3  # of a group's values


class Circuit(CircuitIR):
    """A model in the form that exactshap computes with: a graph of decisions, weighted sums and products.

    Get one from `load`, `from_tree`, `from_formula` or a `Builder`. It never changes, and it remembers the
    work that calls share, so load a model once and pass the circuit from then on.

    Attributes:
        features: The features' names. Each feature gets a score.
        columns: The names of a row's values, in the order that rows without names must follow. They are the
            features, unless `load` was given `groups`.
        output: What the model computes, such as "raw margin".

    Example:
        >>> import exactshap as es
        >>> model = es.from_formula("x & ~y")
        >>> model.features
        ('x', 'y')
        >>> model.predict([[1, 0], [1, 1]]).tolist()
        [1.0, 0.0]
    """

    def __new__(cls, *parts: Any, **named: Any) -> Self:
        if len(parts) == 1 and not named:
            raise ExactShapError("a Circuit is not made directly: use load, from_tree or from_formula")
        return super().__new__(cls)

    @overload
    def predict(self, rows: Entity, *, exact: Literal[False] = False) -> float: ...  # type: ignore[overload-overlap]
    @overload
    def predict(self, rows: Entity, *, exact: Literal[True]) -> Fraction: ...  # type: ignore[overload-overlap]
    @overload
    def predict(self, rows: ManyRows, *, exact: bool = False) -> np.ndarray: ...
    @overload
    def predict(self, rows: Rows, *, exact: bool = False) -> np.ndarray | Any: ...
    def predict(self, rows: Rows, *, exact: bool = False) -> float | Fraction | np.ndarray:
        """The model's output for one entity, or an array of outputs for rows: Fractions if `exact`."""
        table = Table.of(rows).filled(self.sparse_fill)
        outputs = [predict_cells(self, self._encoder.encode(part), exact) for part in table.dense_parts()]
        return outputs[0][0] if table.single else np.concatenate(outputs)

    def encode(self, rows: Rows) -> np.ndarray:
        """For each row and column, the number of the cell that holds its value.

        A cell is a set of values that the model cannot tell apart, such as those between two thresholds.
        """
        return self._encoder.encode(Table.of(rows).filled(self.sparse_fill))

    def feature_values(self, table: Table) -> list[np.ndarray]:
        """A copy of each feature's values in the rows, to show beside its scores. A group's are text."""
        columns = table.snapshot(self.columns)
        if self.grouping is None:
            return columns
        return [_as_one({self.columns[k]: columns[k] for k in own}) for own in self.members]

    def save(self, path: PathLike) -> None:
        """Write a JSON file that `load` reads back, with nothing rounded."""
        save(self, path)

    @cached_property
    def lowered(self) -> Lowered:
        """The same function as sums of products, each of which tests a feature at most once."""
        return lower(self)

    @cached_property
    def _encoder(self) -> Encoder:
        binary = set(map(type, self.domains)) == {Binary}
        return _binary_encoder(tuple(self.columns)) if binary else Encoder(self.columns, self.domains)

    def __repr__(self) -> str:
        return f"<Circuit of {len(self):,} nodes over {len(self.features):,} features: {self.output}>"

    def _repr_svg_(self) -> str | None:
        from exactshap.circuit.drawing import draw

        return draw(self)


@lru_cache(maxsize=4)
def _binary_encoder(columns: tuple[str, ...]) -> Encoder:
    """Shared, since a study of Boolean functions makes thousands of circuits on the same features."""
    return Encoder(columns, (Binary(),) * len(columns))


def _as_one(columns: Mapping[str, np.ndarray]) -> np.ndarray:
    """A group as text: for dummies the name of the one that is 1, and otherwise its first few values."""
    own = list(columns.values())
    if len(own) == 1:
        return own[0]
    if _are_dummies(own):
        return as_objects([*columns, "none"])[np.argmax([*own, np.ones(len(own[0]))], axis=0)]
    texts = [list(map(_text, column.tolist())) for column in own[:_SHOWN]]
    return as_objects([", ".join(row) + ", …" * (len(own) > _SHOWN) for row in zip(*texts, strict=True)])


def _are_dummies(columns: list[np.ndarray]) -> bool:
    values = np.array(columns)
    if values.dtype == object and not set(map(type, values.flat)) <= {bool, int, float}:
        return False
    return bool(((values == 0) | (values == 1)).all() and (values.sum(axis=0) <= 1).all())


def _text(value: object) -> str:
    if is_missing(value):
        return "missing"
    return f"{value:.6g}" if isinstance(value, float) else str(value)
