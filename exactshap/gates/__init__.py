"""Flat arithmetic circuits, and the kernels that evaluate them in floats or exactly."""
