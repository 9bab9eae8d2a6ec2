"""Independent features."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from fractions import Fraction
from typing import Any, TypeAlias

import numpy as np

from exactshap._support.about import INDEPENDENT
from exactshap._support.formulas import SympyExpression
from exactshap._support.rationals import Number, to_text
from exactshap._support.report import Tabular, entry
from exactshap.circuit import Circuit
from exactshap.circuit.encoder import Precision
from exactshap.data.names import Naming, distinct, match
from exactshap.data.rows import Table
from exactshap.data.types import Labelled, Rows
from exactshap.data.value_json import read_value
from exactshap.data.values import is_single
from exactshap.distributions.joint import joint_marginal
from exactshap.distributions.marginal import Marginal
from exactshap.distributions.symbolic import SymbolicMarginal, typed_marginal
from exactshap.errors import ExactShapError, brief

Probabilities: TypeAlias = (
    Mapping[str, Number | SympyExpression | Mapping[Any, Number | SympyExpression] | Labelled] | Labelled
)
"""For each feature, the probability that it is 1, or a probability for each of its values."""


class Product(Tabular, Mapping[str, Any]):
    """A distribution in which the features are independent.

    It works like a dictionary from each feature's name to its marginal, which is the feature's own
    distribution.

    Parameters:
        marginals: For a feature that is 0 or 1, the probability of 1. For any other, a mapping from its
            values to probabilities that sum to exactly 1, in which None stands for a missing value. A
            probability may be a sympy expression, and scores are then formulas.

    Guarantee:
        Probabilities are kept exactly. A float means its shortest decimal, so 0.1 is 1/10.

    Cost:
        Linear in the number of values.

    Example:
        >>> import exactshap as es
        >>> es.Product({"x": "1/3", "colour": {"red": 0.25, "blue": 0.75}})["x"]
        Fraction(1, 3)
    """

    game = INDEPENDENT
    """How absent features are drawn, in the words of a result's title."""
    sample_size: int | None = None
    """The number of rows, if it was made from data."""
    sample: Table | None = None
    """A copy of those rows, from which a group of columns gets its distribution."""

    def __init__(self, marginals: Probabilities) -> None:
        if hasattr(marginals, "columns"):
            raise ExactShapError("a Product takes probabilities: for a table, use Product.from_data(rows)")
        self.marginals: Mapping[str, Marginal] = {
            name: typed_marginal(given, name) for name, given in named_items(marginals, "a Product").items()
        }
        self.naming = Naming.TYPED

    @classmethod
    def of(cls, marginals: Mapping[str, Marginal]) -> Product:
        """Make a `Product` from marginals that are already converted and validated."""
        product = cls.__new__(cls)
        product.marginals, product.naming = marginals, Naming.TYPED
        return product

    @classmethod
    def from_data(cls, rows: Rows) -> Product:
        """Independent features, each with the frequencies of its column.

        Parameters:
            rows: A data frame, an array, a sparse matrix, or a mapping from names to columns.

        Returns:
            A `Product`, which forgets how the columns vary together. A `Background` keeps that. Only the
            columns of a model's group stay together.

        Guarantee:
            The frequencies are exact, and no value is rounded or put in a bin.

        Cost:
            That of sorting each column.

        Example:
            >>> import exactshap as es
            >>> es.Product.from_data({"plan": ["basic", "basic", "plus"], "member": [0, 1, 1]})
            Product({'plan': {'basic': '2/3', 'plus': '1/3'}, 'member': '2/3'})
        """
        table = sample(rows)
        product = cls.of({name: Marginal.observed(table, name) for name in table.columns})
        product.naming, product.sample_size = table.naming, table.length
        product.sample = table.part(np.arange(table.length))
        return product

    @classmethod
    def from_dict(cls, fields: Mapping[str, Any]) -> Product:
        """The product that `to_dict` wrote, such as a witness in a result's JSON.

        Parameters:
            fields: For each feature, a probability or a list of [value, probability] pairs.

        Returns:
            A `Product`.

        Guarantee:
            It gives the same scores as the product that was written.

        Cost:
            Linear in the number of values.

        Example:
            >>> import exactshap as es
            >>> es.Product.from_dict({"x": "1/3", "age": [[30, "1/4"], [None, "3/4"]]})
            Product({'x': '1/3', 'age': {30: '1/4', None: '3/4'}})
        """
        return cls.of({name: _read(given, name) for name, given in named_items(fields, "a Product").items()})

    def to_dict(self) -> dict[str, Any]:
        """JSON's types: for each feature, a probability as text, or [value, probability] pairs."""
        return {name: marginal.spelled() for name, marginal in self.marginals.items()}

    @property
    def symbolic(self) -> bool:
        """Whether some probability is a sympy expression."""
        return "sympy" in sys.modules and SymbolicMarginal in map(type, self.marginals.values())

    def subs(self, values: Mapping[Any, Any]) -> Product:
        """The product with numbers or other expressions in place of some symbols, or of their names."""
        if not self.symbolic:
            return self
        return Product.of(
            {n: m.subs(values) if isinstance(m, SymbolicMarginal) else m for n, m in self.marginals.items()}
        )

    def select(self, features: Sequence[str]) -> list[Marginal]:
        """The marginal of each feature."""
        return [self.marginals[n] for n in match(self.marginals, self.naming, features, "the distribution")]

    def read_by(self, circuit: Circuit) -> list[Marginal]:
        """Each model feature's marginal, with its values converted as the model reads them."""
        if self.sample is None:
            marginals = self.typed_for(circuit)
        elif (rescaled := self.rescaled_by(circuit)) is not self:
            return rescaled.read_by(circuit)
        else:
            own = self.select(circuit.columns)
            marginals = [
                joint_marginal(self.sample, circuit, j) if others else own[k]
                for j, (k, *others) in enumerate(circuit.members)
            ]
        return [
            marginal if others else marginal.read_by(circuit.domains[k], circuit.sparse_fill)
            for marginal, (k, *others) in zip(marginals, circuit.members, strict=True)
        ]

    def rescaled_by(self, circuit: Circuit) -> Product:
        """With float64 values in place of the columns that a pipeline rescales in float32, if any."""
        if self.sample is None:
            return self
        table = Precision(circuit.columns, circuit.domains).read(self.sample)
        return self if table is self.sample else Product.from_data(table)

    def typed_for(self, circuit: Circuit) -> list[Marginal]:
        """Each model feature's marginal, in a product that is not from data. A group needs one of its own."""
        for name, members in zip(circuit.features, circuit.members if circuit.grouping else (), strict=False):
            if len(members) > 1 and (name not in self.marginals or self.marginals[name].declared_binary):
                raise ExactShapError(
                    f"the distribution does not say how the columns of the group {name!r} vary together: "
                    "use Product.from_data(rows), or give the group a probability for each tuple of values"
                )
        return self.select(circuit.features)

    def title(self) -> str:
        return "Independent features, each with P(1) or its values' probabilities"

    def table(self) -> dict[str, Any]:
        return {"feature": list(self), "marginal": [m.summary() for m in self.marginals.values()]}

    def __getitem__(self, name: str) -> Fraction | dict[Any, Fraction]:
        marginal = entry(self.marginals, name)
        if isinstance(marginal, SymbolicMarginal):
            return copy(marginal.given)
        return dict(marginal.shares) if marginal.probability is None else marginal.probability

    def __iter__(self) -> Iterator[str]:
        return iter(self.marginals)

    def __len__(self) -> int:
        return len(self.marginals)

    def __repr__(self) -> str:
        return f"Product({ {name: _short(marginal) for name, marginal in self.marginals.items()} })"


def as_product(given: Product | Probabilities) -> Product:
    """A Product as it is, or the one that has these probabilities."""
    return given if isinstance(given, Product) else Product(given)


def named_items(given: Any, what: str) -> dict[str, Any]:
    """A user's mapping, with its keys as feature names."""
    if not hasattr(given, "items"):
        raise ExactShapError(f"{what} takes a mapping from feature names, not {brief(given)}")
    items = list(given.items())
    if odd := [name for name, _ in items if type(name) is not str and (name is None or not is_single(name))]:
        raise ExactShapError(f"{what} takes one feature's name for each entry, not {brief(odd[0])}")
    return dict(zip(distinct([str(name) for name, _ in items], what), (v for _, v in items), strict=True))


def sample(rows: Rows) -> Table:
    """Rows to take a distribution from."""
    if isinstance(rows, Tabular):
        raise ExactShapError(f"this takes rows of data, not a {type(rows).__name__}")
    table = Table.of(rows)
    if not table.length:
        raise ExactShapError("the table has no rows to take a distribution from")
    return table


def _read(given: Any, name: str) -> Marginal:
    if not isinstance(given, list):
        return Marginal.typed(given, name)
    if not all(isinstance(pair, list | tuple) and len(pair) == 2 for pair in given):
        raise ExactShapError(f"the marginal of {name!r} must list [value, probability] pairs")
    return Marginal.from_pairs([(read_value(value), share) for value, share in given], name)


def _short(marginal: Marginal) -> str | dict[Any, str]:
    if isinstance(marginal, SymbolicMarginal):
        return marginal.given
    if len(marginal.values) > 12:
        return f"<{len(marginal.values)} values>"
    if marginal.probability is not None:
        return to_text(marginal.probability)
    return {value: to_text(share) for value, share in marginal.shares.items()}
