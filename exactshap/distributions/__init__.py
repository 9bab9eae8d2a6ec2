"""Distributions over a model's features, and regions of them."""

from exactshap.distributions.background import Background
from exactshap.distributions.product import Product
from exactshap.distributions.segments import Box, Drift

__all__ = ["Background", "Box", "Drift", "Product"]
