"""Hypothesis strategies for models, entities, distributions and regions.

A strategy draws random inputs for a test. These favour the cases that break conjectures and programs: ties,
probabilities of 0 and 1, unused features, repeated tests and constant models. When a test fails, hypothesis
simplifies the input towards few features, few nodes and simple numbers.
"""

from exactshap.strategies.inputs import boxes, cases, drifts, entities, priors, products, tied_products
from exactshap.strategies.scalars import formulas, intervals, numbers, probabilities
from exactshap.strategies.structures import circuits, from_steps, models, trees, voting_games

__all__ = [
    "boxes",
    "cases",
    "circuits",
    "drifts",
    "entities",
    "formulas",
    "from_steps",
    "intervals",
    "models",
    "numbers",
    "priors",
    "probabilities",
    "products",
    "tied_products",
    "trees",
    "voting_games",
]
