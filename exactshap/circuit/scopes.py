"""The structural check that products are decomposable."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple


class Overlap(NamedTuple):
    """Two factors of a product that both read a variable."""

    product: int
    first: int
    second: int
    variable: int


def find_overlap(
    variable: Sequence[int], children: Sequence[Sequence[int]], is_product: Sequence[bool]
) -> Overlap | None:
    """The first product that is not decomposable, among nodes that come after their children.

    Node n itself reads `variable[n]`, or nothing if that is -1. Scopes are bit sets, kept only while needed.
    """
    last_parent = {child: node for node, own in enumerate(children) for child in own}
    scopes: dict[int, int] = {}

    def scope(node: int) -> int:
        own = 1 << variable[node] if variable[node] >= 0 else 0
        return scopes[node] | own if children[node] else own

    for node, own in enumerate(children):
        below = 0
        for child in own:
            reads = scope(child)
            if is_product[node] and below & reads:
                shared = (below & reads).bit_length() - 1
                return Overlap(node, next(c for c in own if scope(c) >> shared & 1), child, shared)
            below |= reads
        for child in own:
            if last_parent[child] == node:
                scopes.pop(child, None)
        if own and node in last_parent:
            scopes[node] = below
    return None
