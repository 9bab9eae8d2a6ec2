"""Arithmetic on rows of floats, where entry k is a residue modulo the prime of a rule's node k.

A residue may be negative. Under a floating-point rule nothing is reduced, so the same kernels serve floats.
"""

from __future__ import annotations

import numpy as np

from exactshap._support.kernels import inlined
from exactshap.gates.quadrature import Quadrature


@inlined
def reduced(x: float, rule: Quadrature, node: int) -> float:
    return x - np.rint(x * rule.inverse[node]) * rule.modulus[node]


@inlined
def add_product(total: np.ndarray, a: np.ndarray, b: np.ndarray, rule: Quadrature) -> None:
    for node in range(len(total)):
        total[node] = reduced(total[node] + a[node] * b[node], rule, node)


@inlined
def multiply(product: np.ndarray, a: np.ndarray, b: np.ndarray, rule: Quadrature) -> None:
    for node in range(len(product)):
        product[node] = reduced(a[node] * b[node], rule, node)


@inlined
def add(total: np.ndarray, a: np.ndarray, factor: float) -> None:
    """Add `factor` × `a` without reducing: a float holds the sum of 2²⁷ residues."""
    for node in range(len(total)):
        total[node] += factor * a[node]
