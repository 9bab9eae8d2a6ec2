"""For claims.py: Heskes et al., Causal Shapley Values (NeurIPS 2020)."""

from fractions import Fraction
from itertools import combinations, permutations

import numpy as np
import sympy

from exactshap import causal

VARIANTS = [
    ("marginal", False),
    ("conditional", False),
    ("conditional", True),
    ("causal", False),
    ("causal", True),
]
a, b, c, d = SYMBOLS = sympy.symbols("a b c d")
NAMES = [str(symbol) for symbol in SYMBOLS]
SCM = causal.LinearSCM({("a", "b"): 2, ("b", "c"): "1/2", ("a", "c"): -3}, NAMES)
ENTITY = {"a": 1, "b": 3, "c": -1, "d": 2}
MODEL = a * b + 2 * c


def explain(model, *variant, entity=ENTITY, causes=SCM):
    return causal.shap_values(model, entity, causes, *variant, exact=True)


def text(numbers):
    return f"({', '.join(map(str, numbers))})"


def efficiency():
    """Equations 1, 2 and 4: in any order, and any average of orders, contributions sum to f(x) − E f."""
    orders = list(permutations(NAMES))
    results = [causal.contributions(MODEL, ENTITY, SCM, order, exact=True) for order in orders]
    results.append(causal.contributions(MODEL, ENTITY, SCM, orders[:2], ["1/3", "2/3"], exact=True))
    results += [explain(MODEL, *variant) for variant in VARIANTS]
    sums, truth = {sum(result.values) for result in results}, int(MODEL.subs(ENTITY)) - 2  # E f = E[ab] = 2
    return sums == {
        truth
    }, f"24 orders, a weighted pair and 5 variants sum to {text(sums)}; f(x) − E f = {truth}"


def uniform_orders():
    """The mean contribution over all orders is the Shapley value."""
    mean = causal.contributions(MODEL, ENTITY, SCM, list(permutations(NAMES)), exact=True).values
    values = explain(MODEL).values
    return list(mean) == list(values), f"{text(mean)} and {text(values)}"


def linearity():
    """Every variant is linear in the model."""
    equal = [
        list(explain(3 * MODEL - c * d, *variant).values)
        == list(3 * explain(MODEL, *variant).values - explain(c * d, *variant).values)
        for variant in VARIANTS
    ]
    return all(equal), f"φ(3f − g) = 3φ(f) − φ(g) for {sum(equal)} of 5 variants"


def null_player():
    """A feature that never contributes, directly or indirectly, gets 0."""
    values = [explain(MODEL, *variant)["d"] for variant in VARIANTS]
    return not any(values), f"an isolated, unread feature gets {text(values)} in the 5 variants"


def symmetry():
    """Marginal, conditional and causal values are symmetric, and asymmetric values are not."""
    causes = causal.LinearSCM({("a", "b"): 0})
    pairs = [explain(a * b, *variant, entity=[1, 1], causes=causes).values for variant in VARIANTS]
    holds = all((x == y) != asymmetric for (x, y), (_, asymmetric) in zip(pairs, VARIANTS, strict=True))
    return holds, f"for f = ab at (1, 1), the 5 variants give {' '.join(map(text, pairs))}"


def decomposition():
    """Equation 5: a value is a direct plus an indirect effect, and marginal values have no indirect one."""
    # Reading feature i as a constant gives equation 5's middle term, and so the direct effect of one order.
    direct = dict.fromkeys(NAMES, Fraction(0))
    for size in range(4):
        for known in combinations(NAMES, size):
            for name in set(NAMES) - set(known):
                change = MODEL.subs(name, ENTITY[name]) - MODEL
                weight = Fraction(1, 4 * (1, 3, 3, 1)[size])
                direct[name] += weight * causal.worth(change, ENTITY, SCM, known, exact=True).value
    found, marginal = explain(MODEL), explain(MODEL, "marginal")
    holds = list(found.direct) == list(direct.values()) == list(found.values - found.indirect)
    return holds and not marginal.indirect.any(), (
        f"{text(found.values)} = {text(found.direct)} + {text(found.indirect)}, "
        f"and the marginal indirect parts are {text(marginal.indirect)}"
    )


def figure_1():
    """Figure 1: a chain, a fork, a confounder and a cycle give only the patterns D, E and R."""
    alpha, beta, x1, x2, noise = sympy.symbols("alpha beta x1 x2 s")
    names, covariance = ["x1", "x2"], [[1, alpha], [alpha, alpha**2 + noise]]
    structures = {
        "chain": ([["x1"], ["x2"]], None, "DERER"),
        "fork": ([["x2"], ["x1"]], None, "DEDDD"),
        "confounder": ([names], True, "DEEDD"),
        "cycle": ([names], False, "DEEEE"),
    }
    passed_on = {"D": 0, "E": beta * alpha * x1 / 2, "R": beta * alpha * x1}
    patterns = {(0, beta * x2 - part, part, 0): letter for letter, part in passed_on.items()}
    found = {}
    for name, (order, confounded, _) in structures.items():
        chain = causal.ChainGraph(names, 0, covariance, order, confounded)
        results = (explain({"x2": beta}, *variant, entity=[x1, x2], causes=chain) for variant in VARIANTS)
        found[name] = "".join(patterns.get((*result.direct, *result.indirect), "?") for result in results)
    holds = found == {name: letters for name, (*_, letters) in structures.items()}
    return holds, f"marginal, conditional, asymmetric conditional, causal, asymmetric causal: {found}"


def xor():
    """XOR's values are ±1/4 each. A link of zero strength changes only asymmetric ones, to 0 and ±1/2."""
    free = causal.BayesianNetwork({"a": {"table": "1/2"}, "b": {"table": "1/2"}})
    linked = causal.BayesianNetwork(
        {"a": {"table": "1/2"}, "b": {"parents": ["a"], "table": {0: "1/2", 1: "1/2"}}}
    )
    holds, seen = True, []
    for entity, half in (([0, 1], Fraction(1, 2)), ([1, 1], Fraction(-1, 2))):
        for causes in (free, linked):
            for variant in VARIANTS:
                values = explain(a + b - 2 * a * b, *variant, entity=entity, causes=causes).values
                holds &= list(values) == ([0, half] if causes is linked and variant[1] else [half / 2] * 2)
            seen.append(text(values))
    return holds, "asymmetric values go from {} to {} where f = 1, and from {} to {} where f = 0".format(
        *seen
    )


def interventions(weights, noise, order, confounded):
    """How many of 16 coalitions are worth what cutting their equations out of X = BX + noise gives."""
    weights, coefficients = sympy.Matrix(weights), [1, -2, 3, 5]
    spread = (sympy.eye(4) - weights).inv()
    chain = causal.ChainGraph(NAMES, 0, spread * sympy.Matrix(noise) * spread.T, order, confounded)
    model, agree = dict(zip(NAMES, coefficients, strict=True)), 0
    for known in (known for size in range(5) for known in combinations(NAMES, size)):
        kept = sympy.diag(*(int(name not in known) for name in NAMES))
        means = (sympy.eye(4) - kept * weights).solve(sympy.Matrix([ENTITY[n] * (n in known) for n in NAMES]))
        agree += causal.worth(model, ENTITY, chain, known, exact=True).value == means.dot(coefficients)
    return agree == 16, f"v(S) equals the mean under the cut equations for {agree} of 16 coalitions"


def dag_formula():
    """Equation 6: under a complete causal order, the observed law gives every intervention."""
    weights = [[0, 0, 0, 0], [2, 0, 0, 0], [-1, 3, 0, 0], [1, 1, -2, 0]]
    return interventions(weights, sympy.diag(1, 2, 1, 3), [[name] for name in NAMES], None)


def confounding():
    """Theorem 1, for a component with a hidden common cause."""
    weights = [[0, 0, 0, 0], [2, 0, 0, 0], [-1, 0, 0, 0], [1, 1, -2, 0]]
    return interventions(
        weights, sympy.diag(1, sympy.Matrix([[2, 1], [1, 3]]), 1), [["a"], ["b", "c"], ["d"]], True
    )


def interaction():
    """Theorem 1, for a component in the equilibrium of mutual interactions."""
    # b and c are redrawn in turn, each given half the other. This noise gives the law that they settle in.
    k = sympy.Rational(1, 2)
    weights = [[0, 0, 0, 0], [2, 0, k, 0], [-1, k, 0, 0], [1, 1, -2, 0]]
    return interventions(
        weights, sympy.diag(1, sympy.Matrix([[1, -k], [-k, 1]]), 1), [["a"], ["b", "c"], ["d"]], False
    )


def special_cases():
    """With one component, causal values are marginal if it is confounded, and conditional if not."""
    covariance, pairs = [[2, 1, 0, 1], [1, 3, 1, 0], [0, 1, 2, 1], [1, 0, 1, 4]], {}
    for confounded, other in ((True, "marginal"), (False, "conditional")):
        chain = causal.ChainGraph(NAMES, 0, covariance, [NAMES], confounded)
        pairs[other] = [text(explain(MODEL, kind, causes=chain).values) for kind in ("causal", other)]
    holds = all(x == y for x, y in pairs.values())
    return holds, "; ".join(f"causal {x} and {other} {y}" for other, (x, y) in pairs.items())


def trend_and_season(study):
    """Figure 3: the trend and the season matter, and of the season's two features, cosyear most."""
    result = study.on_test["causal"]
    size = {name: abs(result[name]).mean() for name in result.features}
    holds = max(size, key=size.get) == "trend" and size["cosyear"] > max(size["sinyear"], size["windspeed"])
    return holds, "mean magnitudes: " + ", ".join(f"{name} {value:.0f}" for name, value in size.items())


def credit_to_season(study):
    """Figure 3: cosyear's causal values vary more than its marginal ones, and temp's vary less."""
    spread = [study.on_test[v][name].std() for name in ("cosyear", "temp") for v in ("causal", "marginal")]
    evidence = (
        "standard deviations, causal against marginal: cosyear {:.0f} and {:.0f}, temp {:.0f} and {:.0f}"
    )
    return spread[0] > spread[1] and spread[2] < spread[3], evidence.format(*spread)


def two_days(study):
    """Figure 4's days in October and December 2012 have 13 and 13.27 °C, and much the same prediction."""
    temperatures, (first, second) = study.days["temp"], study.model.predict(study.days)
    holds = np.allclose(temperatures, [13, 13.27], atol=0.01) and abs(first - second) < 0.15 * first
    return holds, (
        "October 9 has {:.2f} °C and December 3 has {:.2f}; ".format(*temperatures)
        + f"October 10, which the paper names, has {study.features['temp'].get('2012-10-10', np.nan):.2f}. "
        f"We predict {first:.0f} and {second:.0f}, where their split gave 6117 and 6241"
    )


def between_extremes(study):
    """Figure 4: marginal values explain both days alike, asymmetric ones stress cosyear, and causal values
    lie between."""
    variants = ("marginal", "causal", "asymmetric conditional")
    change = {n: [abs(np.diff(study.on_days[v][n])[0]) for v in variants] for n in ("cosyear", "temp")}
    holds = all(3 * least < middle < most for least, middle, most in change.values())
    changes = "; ".join(f"{name} by {text(map(round, sizes))}" for name, sizes in change.items())
    return holds and change["cosyear"][2] > change["temp"][
        2
    ], f"marginal, causal and asymmetric values differ between the days in {changes}"


def asymmetric_alike(study):
    """Figure 4: asymmetric conditional and asymmetric causal values are almost the same."""
    first, second = (study.on_days[f"asymmetric {kind}"] for kind in ("conditional", "causal"))
    apart = max(abs(first[name] - second[name]).max() for name in ("cosyear", "temp"))
    size = max(abs(first[name]).max() for name in ("cosyear", "temp"))
    error = max(first.stderr.max(), second.stderr.max())
    return (
        apart < 0.05 * size,
        f"they differ by up to {apart:.0f} in {size:.0f}, with standard errors to {error:.0f}",
    )


THEORY = [
    efficiency,
    uniform_orders,
    linearity,
    null_player,
    symmetry,
    decomposition,
    figure_1,
    xor,
    dag_formula,
    confounding,
    interaction,
    special_cases,
]
EXPERIMENT = [trend_and_season, credit_to_season, two_days, between_extremes, asymmetric_alike]
