"""The decision tree of the reduction."""

from __future__ import annotations

from collections.abc import Sequence

import exactshap as es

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
