"""For claims.py: the slides of Cifuentes et al., The Distributional Uncertainty of the SHAP Score."""

from fractions import Fraction
from itertools import combinations, product
from math import prod

import networkx as nx
import sympy

import exactshap as es
import reductions

NAMES = ["x", "y", "z"]
ZEROS = dict.fromkeys(NAMES, 0)
P = dict(zip(NAMES, sympy.symbols("p_x p_y p_z"), strict=True))
AT_MOST_ONE = [(0, 0, 0), (0, 0, 1), (0, 1, 0), (1, 0, 0)]
TREE = [(0, 0, 0), (0, 1, 1), (1, 1, 0), (1, 1, 1)]  # the slides' decision tree
BOX = es.Box({"x": ("1/10", "9/10"), "y": ("1/5", "7/10"), "z": ("1/10", "4/5")})


def by_definition(accepted):
    """The scores of the entity 000 as polynomials, from the mean over each coalition's completions."""

    def worth(known):
        completions = [dict(zip(NAMES, row, strict=True)) for row in accepted]
        return sum(
            prod(P[n] if row[n] else 1 - P[n] for n in NAMES if n not in known)
            for row in completions
            if not any(row[n] for n in known)
        )

    return {name: sympy.expand(score) for name, score in es.shapley_values(NAMES, worth).items()}


def at(polynomial, marginals):
    return Fraction(str(polynomial.subs({P[name]: marginals[name] for name in NAMES})))


def example():
    """The classifier that accepts at most one 1 has Shap(000, z) = p_z(−4 p_x p_y + 3 p_x + 3 p_y)/6."""
    x, y, z = P.values()
    found = es.shap_polynomial(es.from_truth_table(NAMES, AT_MOST_ONE), ZEROS, "z")
    published = sympy.expand(z * (-4 * x * y + 3 * x + 3 * y) / 6)
    return found == published == by_definition(AT_MOST_ONE)["z"], f"Shap = {es.factored(found)}"


def multilinear():
    """Under a product distribution, a score is a multilinear polynomial in the marginals."""
    # A score is linear in the classifier, so those that accept one entity stand for all.
    scores = [score for row in product((0, 1), repeat=3) for score in by_definition([row]).values()]
    degree = max(sympy.degree(score, p) for score in scores for p in P.values())
    return degree == 1, f"over all classifiers of 3 features, the highest power of a marginal is {degree}"


def vertices():
    """A score's least and greatest values over a box are at its vertices, so 2^n evaluations find them."""
    found = es.shap_intervals(es.from_truth_table(NAMES, TREE), ZEROS, BOX)
    holds = True
    for name, score in by_definition(TREE).items():
        for steps in (1, 4):
            ticks = [[low + (high - low) * k / steps for k in range(steps + 1)] for low, high in BOX.values()]
            values = [at(score, dict(zip(NAMES, point, strict=True))) for point in product(*ticks)]
            holds &= (min(values), max(values)) == (found[name].low, found[name].high)
    return holds, f"for the slides' tree, the 8 vertices and a grid of 125 points both give {dict(found)}"


def rankings_change():
    """An error in the distribution can change the ranking: neither of two features need dominate."""
    model, scores = es.from_truth_table(NAMES, TREE), by_definition(TREE)
    verdicts = [es.dominates(model, ZEROS, BOX, a, b) for a, b in (("x", "z"), ("z", "x"))]
    leads = [at(scores["x"] - scores["z"], w) for verdict in verdicts for w in verdict.witnesses]
    return len(leads) == 2 and leads[0] < 0 < leads[1], f"Shap(x) − Shap(z) takes {listed(leads)}"


def ambiguity():
    """A score can be negative under one distribution, positive under another and 0 under a third."""
    model, score = es.from_truth_table(NAMES, TREE), by_definition(TREE)["y"]
    verdicts = [ask(model, ZEROS, BOX, "y") for ask in (es.is_ambiguous, es.is_irrelevant)]
    values = [at(score, witness) for verdict in verdicts for witness in verdict.witnesses]
    return len(values) == 3 and values[0] < 0 == values[2] < values[1], f"Shap(y) takes {listed(values)}"


def counting():
    """Computing SHAP is #P-hard for Boolean circuits, because scores count the accepted entities."""
    model = es.from_formula("(a | b | ~c) & (~a | d | e) & (c | ~d | f) & (~b | ~e | ~f)")
    rows = list(product((0, 1), repeat=6))
    scores = es.shap_values(model, rows[0], es.Product(dict.fromkeys(model.features, "1/2")), exact=True)
    count, truth = 2**6 * (model.predict(rows[0], exact=True) - sum(scores.values)), model.predict(rows).sum()
    return count == truth, f"the scores of a 3-CNF give {count} models, and enumeration gives {truth:.0f}"


def tractable():
    """SHAP takes polynomial time on decision trees and on deterministic, decomposable circuits."""
    names = [f"x{k}" for k in range(100)]
    uniform = es.Product(dict.fromkeys(names, "1/2"))
    scores = set(es.shap_values(es.from_formula(" & ".join(names)), [1] * 100, uniform, exact=True).values)
    holds = scores == {(1 - Fraction(1, 2**100)) / 100}
    return holds, f"an AND of 100 features has 2^100 coalitions, and its exact scores are {listed(scores)}"


def reduction_score():
    """In the reduction, Shap(x) at the corner of a vertex set is −Σ p_u p_v I − T, summed over the edges."""
    # The slides do not give I and T. These are those of our construction.
    graph, s = nx.house_graph(), sympy.Symbol("s")
    instance = reductions.vertex_cover(graph, 3)
    fixed, epsilon = {name: low for name, (low, _) in instance.region.items()}, instance.epsilon
    agree = 0
    for corner in product((0, 1), repeat=len(graph)):
        m, uncovered = sum(corner), sum(corner[u] * corner[v] for u, v in graph.edges)
        integral = sympy.Poly(s**2 * (1 - s) ** max(m - 2, 0) * (1 - epsilon * s), s).integrate()(1)
        marginals = es.Product(fixed | {instance.names[v]: corner[v] for v in graph})
        found = es.shap_values(instance.model, instance.entity, marginals, exact=True)[instance.feature]
        agree += found == -uncovered * Fraction(str(integral)) - epsilon / ((m + 1) * (m + 2))
    return agree == 2 ** len(graph), f"equal at {agree} of the {2 ** len(graph)} corners of the house graph"


def hardness():
    """Reaching a threshold, ambiguity, irrelevancy and dominance each decide vertex cover on a tree."""
    graph = nx.petersen_graph()
    least = next(
        k
        for k in range(len(graph))
        if any(all(u in cover or v in cover for u, v in graph.edges) for cover in combinations(graph, k))
    )
    answers = {
        problem: [reductions.vertex_cover(graph, k, problem).solve().answer for k in (least - 1, least)]
        for problem in reductions.PROBLEMS
    }
    holds = all(pair == [problem == "dominates", problem != "dominates"] for problem, pair in answers.items())
    return holds, (
        f"the Petersen graph's least cover has {least} vertices, and the answers for {least - 1} and {least} "
        f"are {answers}. Dominance is reversed: it is its negation that is NP-complete"
    )


def intervals_shrink(intervals, rankings):
    """The larger the sample, the narrower the SHAP intervals."""
    widths = [sum(float(i.high - i.low) for i in found.values()) / len(found) for found in intervals.values()]
    holds = len(widths) > 1 and widths == sorted(set(widths), reverse=True)
    return holds, f"the mean widths at {listed(intervals)} rows are {listed(widths)}"


def rankings_survive(intervals, rankings):
    """Dominance tells something of the ranking even while the distribution is uncertain."""
    settled = [len({frozenset(pair) for pair in ranking.dominances}) for ranking in rankings.values()]
    holds = 0 < settled[len(settled) // 2] <= settled[-1]
    return holds, f"of the 28 pairs, those in a proved order at {listed(rankings)} rows are {listed(settled)}"


def listed(numbers):
    return ", ".join(str(number) if isinstance(number, int) else f"{float(number):.3g}" for number in numbers)


THEORY = [
    example,
    multilinear,
    vertices,
    rankings_change,
    ambiguity,
    counting,
    tractable,
    reduction_score,
    hardness,
]
EXPERIMENT = [intervals_shrink, rankings_survive]
