"""Hard instances with known answers: vertex cover as questions about a decision tree's SHAP scores."""

from reductions.covers import least_cover
from reductions.instance import PROBLEMS, Instance, vertex_cover

__all__ = ["PROBLEMS", "Instance", "least_cover", "vertex_cover"]
