"""Discrete Bayesian networks as causal models.

The model is written as a sum of `terms`. The `planner` orders the variable elimination for each term,
`factors` records it as gates, and `inference` puts the terms together and gives the gates their numbers for
one entity. `game` reports the values.
"""
