"""Exact and symbolic Shapley explanations, and their range over uncertain distributions."""

from exactshap.circuit import Circuit
from exactshap.distributions import Box, Drift, Product
from exactshap.errors import ExactShapError, LimitError
from exactshap.explain import shap_values
from exactshap.scores.explanation import Explanation

__all__ = [
    "Box",
    "Circuit",
    "Drift",
    "ExactShapError",
    "Explanation",
    "LimitError",
    "Product",
    "shap_values",
]
