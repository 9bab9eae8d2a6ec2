"""Exact and symbolic Shapley explanations, and their range over uncertain distributions."""

from exactshap.circuit import Circuit
from exactshap.distributions import Box, Drift, Product
from exactshap.errors import ExactShapError, LimitError
from exactshap.explain import shap_values
from exactshap.models.boolean.text import from_formula
from exactshap.models.load import load
from exactshap.models.trees import from_tree
from exactshap.models.truth_tables import from_truth_table
from exactshap.scores.explanation import Explanation

__all__ = [
    "Box",
    "Circuit",
    "Drift",
    "ExactShapError",
    "Explanation",
    "LimitError",
    "Product",
    "from_formula",
    "from_tree",
    "from_truth_table",
    "load",
    "shap_values",
]
