"""Causal Shapley values by brute force over orders, from the paper's equations 4, 5 and 7.

Each coalition's Gaussian is solved for on its own, and means are taken by Isserlis' theorem. The code under
test is called only to hold the same causal model.
"""

from fractions import Fraction
from functools import cache
from itertools import pairwise, permutations

import numpy as np
import sympy
from hypothesis import strategies as st
from sympy import QQ
from sympy.polys.matrices import DomainMatrix

from exactshap import causal

VARIANTS = [(c, a) for c in ("causal", "conditional", "marginal") for a in (False, True)]


def inverse(matrix):
    rows = [[QQ(cell.numerator, cell.denominator) for cell in row] for row in matrix]
    found = DomainMatrix(rows, matrix.shape, QQ).inv().to_list()
    cells = [[Fraction(int(cell.numerator), int(cell.denominator)) for cell in row] for row in found]
    return np.array(cells, dtype=object).reshape(matrix.shape)


def zeros(*shape):
    return np.full(shape, Fraction(0))


def regression(covariance, targets, given):
    """Slopes and residual covariance."""
    slopes = zeros(len(targets), len(given))
    if given:
        slopes = covariance[np.ix_(targets, given)] @ inverse(covariance[np.ix_(given, given)])
    return slopes, covariance[np.ix_(targets, targets)] - slopes @ covariance[np.ix_(given, targets)]


def solved(slopes, noise, start):
    """The mean and covariance of X = slopes·X + start + noise."""
    total = inverse(np.eye(len(start), dtype=int).astype(object) - slopes)
    return total @ start, total @ noise @ total.T


class Law:
    """A Gaussian causal model in Fractions. `do` gives the centred law under an intervention."""

    def law(self, conditioning, coalition, x):
        n, inside = len(x), sorted(coalition)
        outside = [j for j in range(n) if j not in coalition]
        start = np.array([x[j] - self.mean[j] if j in coalition else Fraction(0) for j in range(n)])
        slopes, noise = zeros(n, n), zeros(n, n)
        if conditioning == "causal":
            self.do(inside, outside, slopes, noise)
        else:
            given = inside if conditioning == "conditional" else []
            slopes[np.ix_(outside, given)], noise[np.ix_(outside, outside)] = regression(
                self.covariance, outside, given
            )
        mean, covariance = solved(slopes, noise, start)
        return mean + self.mean, covariance


class Dag(Law):
    def __init__(self, edges, mean, noise):
        n = len(mean)
        self.names, self.mean, self.noise, self.slopes = [f"f{j}" for j in range(n)], mean, noise, zeros(n, n)
        for (i, j), weight in edges.items():
            self.slopes[j, i] = weight
        self.covariance = solved(self.slopes, noise, zeros(n))[1]
        self.before = list(edges)
        named = {(self.names[i], self.names[j]): weight for (i, j), weight in edges.items()}
        self.model = causal.LinearSCM(named, self.names, mean, noise)

    def do(self, inside, outside, slopes, noise):
        slopes[outside] = self.slopes[outside]
        noise[np.ix_(outside, outside)] = self.noise[np.ix_(outside, outside)]


class Chain(Law):
    def __init__(self, order, confounded, mean, covariance):
        self.names = [f"f{j}" for j in range(len(mean))]
        self.order, self.confounded, self.mean, self.covariance = order, confounded, mean, covariance
        self.before = [
            (i, j) for k, part in enumerate(order) for later in order[k + 1 :] for i in part for j in later
        ]
        named = [[self.names[j] for j in part] for part in order]
        self.model = causal.ChainGraph(self.names, mean, covariance, named, confounded)

    def do(self, inside, outside, slopes, noise):
        earlier = []
        for part, confounded in zip(self.order, self.confounded, strict=True):
            free = [j for j in part if j in outside]
            given = earlier + [j for j in part if j in inside and not confounded]
            slopes[np.ix_(free, given)], noise[np.ix_(free, free)] = regression(self.covariance, free, given)
            earlier = earlier + part


def moment(factors, mean, covariance):
    """Isserlis: each factor stands for its mean, or pairs with another."""
    if not factors:
        return 1
    first, *rest = factors
    return mean[first] * moment(rest, mean, covariance) + sum(
        covariance[first, other] * moment(rest[:k] + rest[k + 1 :], mean, covariance)
        for k, other in enumerate(rest)
    )


def game(law, terms, x, conditioning):
    """v(S), with an optional feature that the model alone reads at its value."""
    laws = cache(lambda coalition: law.law(conditioning, coalition, x))

    @cache
    def worth(coalition, shown=None):
        mean, covariance = (array.copy() for array in laws(coalition))
        if shown is not None:
            mean[shown], covariance[shown], covariance[:, shown] = x[shown], 0, 0
        return sum(c * moment(list(factors), mean, covariance) for factors, c in terms.items())

    return worth


def admissible(law, asymmetric):
    orders = permutations(range(len(law.names)))
    return [o for o in orders if not asymmetric or all(o.index(i) < o.index(j) for i, j in law.before)]


def over_orders(worth, orders, weights=None):
    """The values and their direct parts."""
    values, direct = zeros(len(orders[0])), zeros(len(orders[0]))
    for order, weight in zip(orders, weights or [Fraction(1, len(orders))] * len(orders), strict=True):
        for k, i in enumerate(order):
            before = frozenset(order[:k])
            values[i] += weight * (worth(before | {i}) - worth(before))
            direct[i] += weight * (worth(before, i) - worth(before))
    return values, direct


numbers = st.builds(Fraction, st.sampled_from([1, -2, 3, 0, -1, 5]), st.sampled_from([1, 2, 3]))


def vectors(n):
    return st.lists(numbers, min_size=n, max_size=n).map(np.array)


@st.composite
def covariances(draw, n):
    root = draw(vectors(n * n)).reshape(n, n)
    return root @ root.T + np.eye(n, dtype=int).astype(object)


@st.composite
def laws(draw, most=5):
    n = draw(st.sampled_from(range(most, 0, -1)))
    sequence, mean = draw(st.permutations(range(n))), draw(vectors(n))
    if draw(st.booleans()):
        pairs = [(i, j) for k, i in enumerate(sequence) for j in sequence[k + 1 :]]
        edges = {pair: draw(numbers) for pair in pairs if not draw(st.booleans())}
        noise = draw(covariances(n))
        return Dag(edges, mean, noise if draw(st.booleans()) else noise * np.eye(n, dtype=int))
    cuts = [0, *(k for k in range(1, n) if draw(st.booleans())), n]
    order = [list(sequence[a:b]) for a, b in pairwise(cuts)]
    return Chain(order, [draw(st.booleans()) for _ in order], mean, draw(covariances(n)))


def polynomials(n, degree):
    if degree == 1:
        return vectors(n + 1).map(lambda c: {(): c[n]} | {(j,): c[j] for j in range(n)})
    monomials = st.lists(st.integers(0, n - 1), min_size=1, max_size=degree).map(lambda m: tuple(sorted(m)))
    return st.dictionaries(monomials, numbers, min_size=2, max_size=4)


@st.composite
def cases(draw, degree, most=5):
    """A law, a polynomial's terms and an entity."""
    law = draw(laws(most))
    return law, draw(polynomials(len(law.names), degree)), draw(vectors(len(law.names)))


def formula(terms, names):
    return sympy.Add(*(c * sympy.Mul(*(sympy.Symbol(names[j]) for j in m)) for m, c in terms.items()))
