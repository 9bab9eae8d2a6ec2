"""Distributions over a model's features, and regions of them."""

from exactshap.distributions.background import Background
from exactshap.distributions.band import Band
from exactshap.distributions.product import Product
from exactshap.distributions.segments import Box, Drift

__all__ = ["Background", "Band", "Box", "Drift", "Product"]
