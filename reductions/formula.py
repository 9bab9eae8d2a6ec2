"""The reduction's score in closed form."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction

import sympy


def closed_form(
    vertices: Sequence[str], edges: Sequence[tuple[int, int]], epsilon: Fraction, m: sympy.Expr | None
) -> sympy.Expr:
    """−Σ p_u·p_v·I − Σ p_v·L − T over edges and loops, where each p_v is 0 or 1 and m of them are 1.

    I = ∫ s²(1−s)^(m−2)(1−εs) ds, L = ∫ s(1−s)^(m−1)(1−εs) ds and T = ε∫ s(1−s)^m ds are beta integrals.
    """
    p = [sympy.Symbol(f"p_{name}") for name in vertices]
    m = sympy.Add(*p) if m is None else m
    eps = sympy.Rational(epsilon)
    edge = sympy.Piecewise((2 * (1 - 3 * eps / (m + 2)) / (m + 1) / m / (m - 1), m >= 2), (0, True))
    loop = sympy.Piecewise(((1 - 2 * eps / (m + 2)) / (m + 1) / m, m >= 1), (0, True))
    edge_sum = sympy.Add(*(p[u] * p[v] for u, v in edges if u != v))
    loop_sum = sympy.Add(*(p[u] for u, v in edges if u == v))
    return -(edge_sum * edge) - loop_sum * loop - eps / (m + 1) / (m + 2)
