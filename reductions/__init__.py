"""Hard instances with known answers: vertex cover as questions about a decision tree's SHAP scores."""

from reductions.covers import least_cover
from reductions.families import FAMILIES, planted_graph, random_graph, regular_graph
from reductions.instance import PROBLEMS, Instance, vertex_cover
from reductions.readers import read_cover, read_graph
from reductions.storage import load, save_suite

__all__ = [
    "FAMILIES",
    "PROBLEMS",
    "Instance",
    "least_cover",
    "load",
    "planted_graph",
    "random_graph",
    "read_cover",
    "read_graph",
    "regular_graph",
    "save_suite",
    "vertex_cover",
]
