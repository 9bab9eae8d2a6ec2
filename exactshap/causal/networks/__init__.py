"""Discrete Bayesian networks as causal models.

A model becomes `terms`, each of which fixes some states. A `planner` orders the variable elimination of each,
`factors` records it as gates, and `inference` turns those into the games whose values `game` reports.
"""
