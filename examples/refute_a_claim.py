"""Refute a plausible claim: "if one feature dominates another, their intervals are disjoint".

Hypothesis searches for a Boolean tree, an entity and a box that break the claim, and shrinks what it finds.
It needs the `strategies` extra.
"""

from itertools import permutations, product

from hypothesis import find, settings

import exactshap as es
from exactshap import strategies


def overlapping_pair(case):
    """Features a and b whose intervals overlap, though a dominates b and does not merely tie with it."""
    intervals = es.shap_intervals(*case)
    for (a, first), (b, second) in permutations(intervals.items(), 2):
        if second.low < first.low < second.high < first.high and es.dominates(*case, a, b):
            return a, b
    return None


def counterexample():
    cases = strategies.cases(strategies.trees(max_features=3, boolean=True))
    search = settings(max_examples=2000, deadline=None, derandomize=True, database=None)
    return find(cases, overlapping_pair, settings=search)


def explain(case):
    model, entity, box = case
    a, b = overlapping_pair(case)
    intervals = es.shap_intervals(*case)
    accepted = [row for row in product((0, 1), repeat=len(entity)) if model.predict(row)]
    print(f"The tree over {model.features} accepts {accepted}.")
    print(f"For the entity {entity} and {box},")
    print(f"{a} dominates {b}, yet their intervals {intervals[a]} and {intervals[b]} overlap:")
    print("the first score's least and the second's greatest come from different distributions.")


if __name__ == "__main__":
    explain(counterexample())
