"""How a score weighs coalitions. This is the only place that knows Shapley's weights.

Draw t from some distribution on [0, 1], and let each other player join with probability t. A player's mean
contribution to that coalition is a semivalue: the Shapley value if t is uniform, and the Banzhaf value if
t is 1/2. Every "integral over t" in exactshap is against such a distribution, which an `Index` describes.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache

import numpy as np
from flint import arb, arb_poly, ctx, fmpq, fmpz_poly

from exactshap._support.rationals import Number, as_fraction, to_text
from exactshap.errors import ExactShapError, brief


class Index(ABC):
    """A semivalue, as the distribution of t, which has no mass at 0 or 1. It must be hashable."""

    @abstractmethod
    def weight(self, present: int, absent: int) -> Fraction:
        """The mean of t^present × (1 − t)^absent: the weight of a coalition of `present` other players."""

    @abstractmethod
    def gauss_nodes(self, count: int) -> Iterable[tuple[arb, arb]]:
        """The Gauss rule: at most `count` pairs of a node and a positive weight, at FLINT's precision.

        It gives the mean of any polynomial in t of degree below 2 × `count`.
        """

    @property
    def point(self) -> Fraction | None:
        """The value of t, if it has only one, which is when its variance is 0."""
        return mean if (mean := self.weight(1, 0)) ** 2 == self.weight(2, 0) else None


@dataclass(frozen=True)
class Shapley(Index):
    """The uniform distribution, whose Gauss rule is Legendre's."""

    def weight(self, present: int, absent: int) -> Fraction:
        return Fraction(1, (present + absent + 1) * math.comb(present + absent, present))

    def gauss_nodes(self, count: int) -> Iterable[tuple[arb, arb]]:
        roots = (arb.legendre_p_root(count, k, weight=True) for k in range(count))
        return [((1 - root) / 2, weight / 2) for root, weight in roots]

    def __str__(self) -> str:
        return "Shapley"


SHAPLEY = Shapley()


@dataclass(frozen=True, init=False)
class Banzhaf(Index):
    """A feature's mean contribution when each other feature is present with probability q.

    Parameters:
        q: That probability, strictly between 0 and 1. Any but 1/2 gives a weighted Banzhaf value.

    Example:
        >>> import exactshap as es
        >>> model, box = es.from_formula("x & y"), es.Box({"x": 0, "y": (0, 1)})
        >>> es.shap_intervals(model, [1, 1], box, index=es.indices.Banzhaf("1/3"))["x"]
        [1/3, 1]
    """

    q: Fraction

    def __init__(self, q: Number = Fraction(1, 2)) -> None:
        object.__setattr__(self, "q", parameter(q, "Banzhaf's q", "0.000001", "0.999999"))

    def weight(self, present: int, absent: int) -> Fraction:
        return self.q**present * (1 - self.q) ** absent

    def gauss_nodes(self, count: int) -> Iterable[tuple[arb, arb]]:
        return [(_ball(self.q), arb(1))]

    def __str__(self) -> str:
        return "Banzhaf" if 2 * self.q == 1 else f"Banzhaf({to_text(self.q)})"


@dataclass(frozen=True, init=False)
class Beta(Index):
    """A feature's mean contribution when the others are present with a probability drawn from Beta(a, b).

    Parameters:
        a: The greater this is, the more the large coalitions count. Beta(1, 1) gives Shapley values.
        b: The greater this is, the more the small coalitions count.

    Example:
        >>> import exactshap as es
        >>> model, box = es.from_formula("x & y"), es.Box({"x": 0, "y": (0, 1)})
        >>> es.shap_intervals(model, [1, 1], box, index=es.indices.Beta(4, 1))["x"]
        [4/5, 1]
    """

    a: Fraction
    b: Fraction

    def __init__(self, a: Number, b: Number) -> None:
        for name, given in (("a", a), ("b", b)):
            object.__setattr__(self, name, parameter(given, f"Beta's {name}", "0.001", "1000"))

    def weight(self, present: int, absent: int) -> Fraction:
        a, b = self.a, self.b
        mean = _rising(a, present) * _rising(b, absent) / _rising(a + b, present + absent)
        return Fraction(int(mean.p), int(mean.q))

    def gauss_nodes(self, count: int) -> Iterable[tuple[arb, arb]]:
        """The nodes are a Jacobi polynomial's roots, which Newton's method refines from floats."""
        a, b, nodes, weights = self.a, self.b, [], []
        with ctx.workprec(ctx.prec + 100 + 20 * count):  # the polynomial's terms nearly cancel
            terms = [arb(1)]
            for k in range(count):
                terms.append(terms[-1] * _ball((k - count) * (count + a + b - 1 + k) / ((a + k) * (k + 1))))
            jacobi = arb_poly(terms)
            slope = jacobi.derivative()
            for t in map(arb, self._rough_nodes(count)):
                for _ in range(4):
                    t = (t - jacobi(t) / slope(t)).mid()
                nodes.append(t)
                weights.append(1 / (t * (1 - t) * slope(t) ** 2))
        total = sum(weights)
        return [(t, weight / total) for t, weight in zip(nodes, weights, strict=True)]

    def _rough_nodes(self, count: int) -> list[float]:
        """Golub and Welsch's eigenvalues, from the continued fraction of the distribution's moments."""
        a, b, k = float(self.a), float(self.b), np.arange(1, count)
        top = a + b + 2 * k
        odd = np.append(a / (a + b), (a + k) * (a + b + k - 1) / ((top - 1) * top))
        even = k * (b + k - 1) / ((top - 2) * (top - 1))
        matrix = np.diag(odd + np.append(0, even)) + np.diag(np.sqrt(odd[:-1] * even), -1)
        return np.linalg.eigvalsh(matrix).tolist()

    def __str__(self) -> str:
        return f"Beta({to_text(self.a)}, {to_text(self.b)})"


def parameter(given: Number, name: str, least: str, most: str) -> Fraction:
    """An index's parameter, read exactly. The limits keep its weights within the reach of floats."""
    number = as_fraction(given, name)
    if not Fraction(least) <= number <= Fraction(most):
        raise ExactShapError(f"{name} is {brief(given)}, but must be from {least} to {most}")
    if number.denominator > 10**24:
        raise ExactShapError(f"{name} has too many digits: round it to 24 decimals or fewer")
    return number


def _ball(number: Fraction) -> arb:
    return arb(number.numerator) / number.denominator


@lru_cache(maxsize=8192)
def _rising(start: Fraction, count: int) -> fmpq:
    """start × (start + 1) × …, with `count` factors."""
    top, step = start.as_integer_ratio()
    return fmpq(math.prod(range(top, top + count * step, step)), step**count)


def over_one_denominator(weights: list[Fraction]) -> tuple[list[int], int]:
    """The numerators, and their least common denominator."""
    bottom = math.lcm(*(weight.denominator for weight in weights))
    return [bottom // weight.denominator * weight.numerator for weight in weights], bottom


@lru_cache(maxsize=64)
def moments(index: Index, degree: int) -> tuple[fmpz_poly, int]:
    """The means of 1, t, …, t^degree as the coefficients of a polynomial, and their denominator.

    That denominator serves the mean of any integer polynomial of this degree.
    """
    tops, bottom = over_one_denominator([index.weight(power, 0) for power in range(degree + 1)])
    return fmpz_poly(tops), bottom


@lru_cache(maxsize=16)
def product_values(index: Index, players: int) -> tuple[np.ndarray, int]:
    """The values of the game that is worth 1 if some a players are all present and b others all absent.

    Entry [a, b] holds what each of the a gains and what each of the b loses, for a + b up to `players`.
    They are Python integers, over the denominator that comes with them.
    """
    a, b = np.nonzero(np.add.outer(range(players), range(players)) < players)
    tops, bottom = over_one_denominator(list(map(index.weight, a.tolist(), b.tolist())))
    table = np.zeros((players + 1, players + 1, 2), dtype=object)
    table[a + 1, b, 0] = table[a, b + 1, 1] = np.array(tops, dtype=object)
    return table, bottom


@lru_cache(maxsize=16)
def float_product_values(index: Index, players: int) -> np.ndarray:
    """`product_values` as the nearest floats."""
    return np.divide(*(np.array(part, dtype=object) for part in product_values(index, players))).astype(float)
