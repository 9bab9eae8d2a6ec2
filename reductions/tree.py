"""The decision tree of the reduction, and its score in closed form."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from typing import TYPE_CHECKING

import exactshap as es

if TYPE_CHECKING:
    import sympy

FEATURE, WEIGHT, SHIFT, RIVAL = "x", "w", "y", "z"
"""The features beside the vertices'. Only some problems have the last two."""

MAX_NODES = 10_000_000


def check_size(n: int, edges: Sequence[tuple[int, int]]) -> None:
    """Refuse a graph whose tree would be too large. The edges are sorted."""
    if 2 * n + sum(last - first for first, last in dict(edges).items()) > MAX_NODES:
        raise es.LimitError(f"this graph's tree has more than {MAX_NODES:,} nodes: use a smaller graph")


def edge_tree(vertices: Sequence[str], edges: Sequence[tuple[int, int]], extras: Sequence[str]) -> es.Circuit:
    """The tree that accepts when the ones are {x, w}, or x and the ends of an edge; or else y without x.

    An edge is a pair of positions, the smaller first. The tree looks for the first vertex that is 1, then for
    the second, and then checks that the rest are 0. It has O(n·|E|) nodes, of which O(n²) are distinct.
    """
    later: list[set[int]] = [set() for _ in vertices]
    for u, v in edges:
        later[u].add(v)

    n = len(vertices)
    builder = es.Builder([*vertices, FEATURE, WEIGHT, *extras])
    reject = builder.zero
    zeros_from = [builder.one] * (n + 1)
    first = reject
    for u in reversed(range(n)):
        zeros_from[u] = builder.decision(u, zeros_from[u + 1], reject)
        last = max(later[u], default=u)
        second = zeros_from[last + 1] if u in later[u] else reject
        for v in range(last, u, -1):
            second = builder.decision(v, second, zeros_from[v + 1] if v in later[u] else reject)
        first = builder.decision(u, first, second)
    without_x = builder.literal(builder.features.index(SHIFT)) if SHIFT in extras else reject
    return builder.build(builder.decision(n, without_x, builder.decision(n + 1, first, zeros_from[0])))


def closed_form(
    vertices: Sequence[str], edges: Sequence[tuple[int, int]], epsilon: Fraction, m: sympy.Expr | None
) -> sympy.Expr:
    """−Σ p_u·p_v·I − Σ p_v·L − T over edges and loops, where each p_v is 0 or 1 and m of them are 1.

    I = ∫ s²(1−s)^(m−2)(1−εs) ds, L = ∫ s(1−s)^(m−1)(1−εs) ds and T = ε∫ s(1−s)^m ds are beta integrals.
    """
    import sympy

    p = [sympy.Symbol(f"p_{name}") for name in vertices]
    m = sympy.Add(*p) if m is None else m
    eps = sympy.Rational(epsilon)
    edge = sympy.Piecewise((2 * (1 - 3 * eps / (m + 2)) / (m + 1) / m / (m - 1), m >= 2), (0, True))
    loop = sympy.Piecewise(((1 - 2 * eps / (m + 2)) / (m + 1) / m, m >= 1), (0, True))
    edge_sum = sympy.Add(*(p[u] * p[v] for u, v in edges if u != v))
    loop_sum = sympy.Add(*(p[u] for u, v in edges if u == v))
    return -(edge_sum * edge) - loop_sum * loop - eps / (m + 1) / (m + 2)
