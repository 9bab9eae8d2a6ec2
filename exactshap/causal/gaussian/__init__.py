"""Linear-Gaussian causal models, their closed forms, and sampling from them."""
