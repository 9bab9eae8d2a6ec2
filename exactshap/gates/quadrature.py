"""Rules that integrate a polynomial in t against an index, from its values at a few nodes."""

from __future__ import annotations

import math
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

import flint
import numpy as np

from exactshap.gates.index import SHAPLEY, Index, moments


class Quadrature(NamedTuple):
    """Arrays with an entry for each node `t`, where `s` is 1 − t. Kernels evaluate all nodes at once.

    A node reads one `column` of a table of numbers, and adds to that column's integral with its `weight`.
    Its gates start from `floor` and are reduced by `modulus`, whose reciprocal is `inverse`. In floating
    point these last two are 0.
    """

    t: np.ndarray
    s: np.ndarray
    weight: np.ndarray
    column: np.ndarray
    modulus: np.ndarray
    inverse: np.ndarray
    floor: np.ndarray

    def blocks(self, rows: int) -> list[Quadrature]:
        """Groups of nodes, narrow enough that a buffer of this many rows stays small."""
        if len(self.t) <= (width := block_width(rows)):
            return [self]
        return [
            Quadrature(*(field[at : at + width] for field in self)) for at in range(0, len(self.t), width)
        ]


def block_width(rows: int) -> int:
    """How many nodes to take at once, with a buffer of this many rows."""
    return 64 if rows <= 1 << 14 else 32 if rows <= 1 << 18 else 8 if rows <= 1 << 23 else 2


@lru_cache(maxsize=64)
def gauss_rule(index: Index, degree: int) -> Quadrature:
    """The rule in floats for this degree. Nodes and weights are within 2 roundoffs of the true ones."""
    with flint.ctx.workprec(160):
        nodes = [(float(t), float(1 - t), float(weight)) for t, weight in index.gauss_nodes(degree // 2 + 1)]
    (t, s, weight), zeros = np.array(nodes).T.copy(), np.zeros(len(nodes))
    return Quadrature(t, s, weight, zeros.astype(np.int32), zeros, zeros, zeros)


def nearly_exact_rule(index: Index, degree: int) -> Quadrature:
    """A Gauss rule that integrates each t^a·(1 − t)^b up to this degree to within 2⁻¹⁰⁶ of its own size.

    For Shapley values, a high degree n needs only about 7√n nodes. Times its binomial coefficient, such a
    product has an integral of at least 1/(n + 1), and a k-th Chebyshev coefficient below 2·exp(nη²/2 − kη)
    for any η > 0. With N nodes and η = 2N/n, the relative error is thus below 4(n + 1)²·exp(−2N²/n).
    """
    nodes = math.ceil(math.sqrt(degree / 2 * math.log(2**108 * (degree + 1) ** 2)))
    return gauss_rule(index, min(degree, 2 * nodes) if index == SHAPLEY else degree)


@lru_cache(maxsize=64)
def gauss_rule_after_zero(
    index: Index, degree: int, weight: float = 0.0, column: int = 0, floor: float = 0.0
) -> Quadrature:
    """`gauss_rule`, after one more node at t = 0."""
    first = (0.0, 1.0, weight, column, 0.0, 0.0, floor)
    return Quadrature(*map(np.insert, gauss_rule(index, degree), [0] * len(first), first))


@lru_cache(maxsize=64)
def exact_rule(index: Index, degree: int, steps: int = 1) -> tuple[np.ndarray, np.ndarray]:
    """The nodes 0, 1/`steps`, …, `degree`/`steps` and their weights, as arrays of Fractions."""
    tops, bottom = exact_weights(index, degree, steps)
    nodes = np.array([Fraction(k, steps) for k in range(degree + 1)])
    return nodes, np.array([Fraction(int(tops[k]), bottom) for k in range(degree + 1)])


@lru_cache(maxsize=16)
def exact_weights(index: Index, degree: int, steps: int = 1) -> tuple[flint.fmpz_poly, int]:
    """The numerator of node k's weight in `exact_rule` as the coefficient of x^k, and the denominator.

    Put u = `steps` × t. Newton's interpolation formula makes Σ w_k·x^k the mean of Σ_j C(u, j)·(x − 1)^j.
    """
    tops, bottom = moments(index, degree)
    means = tops(flint.fmpz_poly([0, steps]))
    scale, binomials = math.factorial(degree), []
    for j in range(degree + 1):  # coefficient k of `means` is the mean of u^k × u(u − 1)…(u − j + 1)
        binomials.append(means[0] * scale)
        means, scale = means.right_shift(1) - j * means.truncate(degree - j), scale // (j + 1)
    return flint.fmpz_poly(binomials)(flint.fmpz_poly([-1, 1])), bottom * math.factorial(degree)
