"""Seeded graphs on 0, …, n − 1. Each records how it was made in its attribute "origin"."""

from __future__ import annotations

import math
import random
from collections.abc import Callable
from itertools import combinations
from numbers import Integral
from typing import Any

import networkx as nx

from exactshap import ExactShapError, LimitError
from exactshap._support.rationals import Number, as_fraction, as_probability, to_float
from exactshap._support.seeds import Seed, read_rng
from exactshap.errors import brief
from reductions.covers import whole

MAX_VERTICES = 4_400
"""About as many as `tree.MAX_NODES` allows a graph with edges everywhere."""


def planted_graph(
    n: int, cover_size: int | None = None, *, hardness: Number = 1, rng: Seed = None
) -> nx.Graph:
    """A random graph whose minimum vertex cover is known, because it was built around one.

    The vertices fall into n − `cover_size` cliques. One vertex of each stays outside the cover, and random
    edges join the cliques, but never two of those vertices.

    Parameters:
        n: The number of vertices.
        cover_size: The size of the minimum cover. By default about n − n^(5/9).
        hardness: How many edges join the cliques. At 0 there are none. At 1, about one minimum cover is
            expected besides the planted one, and higher values make others unlikely.
        rng: A seed or a numpy `Generator`.

    Returns:
        A graph on 0, …, n − 1. `graph.graph` holds the "cover", the "cliques" and its "origin".

    Guarantee:
        No cover is smaller, since a cover leaves out at most one vertex of each clique.

    Cost:
        Quadratic in n.

    Example:
        >>> len(planted_graph(12, 8, rng=0).graph["cover"])
        8
    """
    n, seed = _order(n), _seed(rng)
    size = n - round(n ** (5 / 9)) if cover_size is None else whole(cover_size, "the cover's size")
    if size > max(n - 1, 0):
        raise ExactShapError(f"a minimum cover of {n} vertices has at most {max(n - 1, 0)}, so not {size}")
    if (dial := to_float(as_fraction(hardness, "hardness"))) < 0 or math.isinf(dial):
        raise ExactShapError(f"hardness must be from 0 (easy) through 1 (hard), not {brief(hardness)}")

    draw = random.Random(seed).random  # the one method whose stream Python promises to keep
    shuffled = sorted(range(n), key=lambda _: draw())
    count = n - size
    cliques = [sorted(shuffled[start::count]) for start in range(count)]
    home = {vertex: place % count for place, vertex in enumerate(shuffled)}
    outside = set(shuffled[:count])
    # Each of the ways to pick from every clique survives with probability (1 − density)^pairs.
    log_ways = sum(math.log(len(clique)) for clique in cliques)
    density = round(-math.expm1(-dial * log_ways / max(math.comb(count, 2), 1)), 9)
    graph = nx.empty_graph(n)
    graph.add_edges_from(
        (u, v)
        for u, v in combinations(range(n), 2)
        if home[u] == home[v] or (draw() < density and not (u in outside and v in outside))
    )
    graph.graph.update(cover=sorted(shuffled[count:]), cliques=cliques)
    return stamped(graph, family="planted", cover_size=size, hardness=dial, seed=seed)


def random_graph(n: int, density: Number = 0.2, *, rng: Seed = None) -> nx.Graph:
    """A graph in which each pair of vertices is an edge by an independent draw: G(n, p).

    Parameters:
        n: The number of vertices.
        density: The probability of each edge.
        rng: A seed or a numpy `Generator`.

    Returns:
        A graph on 0, …, n − 1.

    Guarantee:
        It is networkx's `gnp_random_graph` for the seed in `graph.graph["origin"]`.

    Cost:
        Quadratic in n.

    Example:
        >>> random_graph(4, 1, rng=0).number_of_edges()
        6
    """
    seed, p = _seed(rng), float(as_probability(density, "the density"))
    return stamped(nx.gnp_random_graph(_order(n), p, seed=seed), family="random", density=p, seed=seed)


def regular_graph(n: int, degree: int = 3, *, rng: Seed = None) -> nx.Graph:
    """A random graph in which all vertices have the same number of neighbours.

    Parameters:
        n: The number of vertices.
        degree: Each one's number of neighbours. It is below n, and n × degree is even.
        rng: A seed or a numpy `Generator`.

    Returns:
        A graph on 0, …, n − 1.

    Guarantee:
        The seed in `graph.graph["origin"]` makes it again, with the same version of networkx.

    Cost:
        About n × degree².

    Example:
        >>> regular_graph(6, 3, rng=0).number_of_edges()
        9
    """
    n, degree, seed = _order(n), whole(degree, "the degree"), _seed(rng)
    if degree >= n or n * degree % 2:
        raise ExactShapError(
            f"no graph of {n} vertices has degree {degree}: the degree must be below n, and n × degree even"
        )
    sparse = min(degree, n - 1 - degree)  # pairing at random stalls on a dense graph
    graph = nx.empty_graph(n)
    graph.add_edges_from(sorted(nx.random_regular_graph(sparse, n, seed=seed).edges))
    graph = graph if sparse == degree else nx.complement(graph)
    return stamped(graph, family="regular", degree=degree, seed=seed)


FAMILIES: dict[str, Callable[..., nx.Graph]] = {
    "planted": planted_graph,
    "random": random_graph,
    "regular": regular_graph,
}


def stamped(graph: nx.Graph, **origin: Any) -> nx.Graph:
    """The graph, with a record of how it was made."""
    graph.graph["origin"] = origin | _size(graph)
    return graph


def origin_of(graph: nx.Graph) -> dict[str, Any] | None:
    """How the graph was made, unless its size shows that it has changed since."""
    origin = graph.graph.get("origin")
    return origin if isinstance(origin, dict) and _size(graph).items() <= origin.items() else None


def _size(graph: nx.Graph) -> dict[str, int]:
    return {"vertices": len(graph), "edges": graph.number_of_edges()}


def _order(n: Any) -> int:
    if whole(n, "the number of vertices") > MAX_VERTICES:
        raise LimitError(f"a generated graph has at most {MAX_VERTICES:,} vertices, not {brief(n)}")
    return int(n)


def _seed(rng: Seed) -> int:
    """A seed as it is, or else one drawn from the generator, so that every graph can be made again."""
    if isinstance(rng, Integral):
        return whole(rng, "the seed")
    return int(read_rng(rng).integers(2**53))
