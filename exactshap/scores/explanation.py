"""The scores of one entity or of many rows."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from exactshap.report import Report, shown
from exactshap.rows import position


@dataclass(frozen=True, eq=False, repr=False)
class Explanation(Report):
    """Scores that sum to the prediction minus `base_value`."""

    features: tuple[str, ...]
    values: np.ndarray
    """One score for each feature, or rows × features: float64, or Fractions if exact."""
    base_value: Any
    output: str
    """What is explained, such as "raw margin"."""

    def __getitem__(self, name: str) -> Any:
        """A feature's score, or its score in each row."""
        return self.values.T[position(name, self.features)]

    def title(self) -> str:
        return f"SHAP scores of the model's {self.output}, from the base value {shown(self.base_value)}"

    def table(self) -> dict[str, Any]:
        if self.values.ndim == 1:
            return {"feature": self.features, "score": self.values}
        label = "row"
        while label in self.features:
            label += "_"
        return {label: range(len(self.values)), **dict(zip(self.features, self.values.T, strict=True))}

    def fields(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("output", "features", "base_value", "values")}
