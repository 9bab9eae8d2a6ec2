"""Extremes of an objective, with a module for each method. None of them knows what SHAP is."""

import importlib

from exactshap.errors import ExactShapError, brief, listing
from exactshap.solvers.protocol import Solver

METHODS = ("auto", "enumerate", "branch", "sat", "ilp")


def solver(method: str) -> Solver:
    """The method of this name, for objectives over a box."""
    if method not in METHODS:
        raise ExactShapError(f"unknown method {brief(method)}: choose from {listing(METHODS)}")
    return importlib.import_module(f"{__name__}.{method}")
