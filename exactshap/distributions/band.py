"""A confidence region for numeric, categorical and missing values."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from exactshap.distributions.categories import CategoryBand
from exactshap.distributions.ordered import OrderedBand, is_numeric
from exactshap.distributions.product import Product, sample
from exactshap.distributions.segments import miss_probability
from exactshap.report import Tabular
from exactshap.rows import Naming, match, position

ColumnBand = OrderedBand | CategoryBand


class Band(Tabular):
    """For each column, the marginals that a sample leaves plausible. Features stay independent.

    >>> band = Band.from_data({"age": [31, 45, 52, None] * 50, "plan": ["basic", "plus"] * 100})
    >>> ages = {31: "1/4", 45: "3/10", 52: "1/5", None: "1/4"}
    >>> Product({"age": ages, "plan": {"basic": 0.55, "plus": 0.45}}) in band
    True
    """

    def __init__(self, columns: Mapping[str, ColumnBand], naming: Naming) -> None:
        self.columns, self.naming = dict(columns), naming

    @classmethod
    def from_data(cls, rows: Any, confidence: Any = 0.95, *, categorical: Collection[str] | str = ()) -> Band:
        """A region that holds every column's true marginal at once, with at least this probability.

        The rows are independent draws. A column of numbers gets a band around its distribution function, and
        any other an interval for each category, as do categorical dtypes and the columns in `categorical`.
        """
        table = sample(rows)
        names = list(table.columns)
        risk = miss_probability(confidence) / max(len(names), 1)
        listed = [categorical] if isinstance(categorical, str) else categorical
        unordered = {position(name, names) for name in listed}
        if hasattr(rows, "columns"):
            unordered |= {
                j for j, dtype in enumerate(getattr(rows, "dtypes", ())) if str(dtype) == "category"
            }
        columns = {
            name: (OrderedBand if j not in unordered and is_numeric(column) else CategoryBand)(column, risk)
            for j, (name, column) in enumerate(table.columns.items())
        }
        return cls(columns, table.naming)

    def select(self, features: Sequence[str]) -> list[ColumnBand]:
        """The band of each feature."""
        return [self.columns[name] for name in match(self.columns, self.naming, features, "the band")]

    def __contains__(self, product: Product | Mapping[str, Any]) -> bool:
        """Whether each of the product's marginals lies in its column's band, decided exactly."""
        marginals = (product if isinstance(product, Product) else Product(product)).marginals
        bands = self.select(list(marginals))
        return all(band.holds(marginal) for band, marginal in zip(bands, marginals.values(), strict=True))

    def title(self) -> str:
        return "A band: the marginals that a sample leaves plausible"

    def table(self) -> dict[str, Any]:
        rows = [band.summary() for band in self.columns.values()]
        headers = ("kind", "values seen", "reach", "most missing")
        return {"feature": list(self.columns)} | {h: [row[k] for row in rows] for k, h in enumerate(headers)}

    def __repr__(self) -> str:
        return f"Band({self.columns})"
