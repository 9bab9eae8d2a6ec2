"""Causal Shapley values (Heskes, Sijben, Bucur and Claassen, NeurIPS 2020)."""

from exactshap.causal.game import CausalModel
from exactshap.causal.gaussian.chain import ChainGraph
from exactshap.causal.gaussian.scm import LinearSCM
from exactshap.causal.loading import load
from exactshap.causal.results import CausalExplanation, Worth
from exactshap.causal.values import contributions, shap_values, worth

__all__ = [
    "CausalExplanation",
    "CausalModel",
    "ChainGraph",
    "LinearSCM",
    "Worth",
    "contributions",
    "load",
    "shap_values",
    "worth",
]
