import math
from itertools import product

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import exactshap as es
from reductions import FAMILIES, least_cover, planted_graph, random_graph, regular_graph, vertex_cover
from reductions.strategies import graphs


def least_size(graph):
    """By networkx's clique search, in the complement of the vertices without loops."""
    free = graph.subgraph(set(graph) - set(nx.nodes_with_selfloops(graph)))
    return len(graph) - nx.max_weight_clique(nx.complement(free), None)[1]


@given(graphs(max_vertices=9))
def test_least_cover(graph):
    cover = least_cover(graph)
    assert len(cover) == least_size(graph)
    assert all(u in cover or v in cover for u, v in graph.edges)


def test_least_cover_stops_at_its_time_limit():
    with pytest.raises(es.LimitError, match="more time"):
        least_cover(random_graph(300, 0.05, rng=0), time_limit=0.05)


@given(st.integers(1, 24), st.data(), st.sampled_from([0, "1/2", 1, 3, 1000]), st.integers(0, 99))
def test_a_planted_cover_is_least(n, data, hardness, seed):
    size = data.draw(st.integers(0, n - 1))
    graph = planted_graph(n, size, hardness=hardness, rng=seed)
    assert (len(graph), least_size(graph)) == (n, size)
    assert [vertex_cover(graph, k).expected for k in range(n + 1)] == [k >= size for k in range(n + 1)]


def test_hardness_thins_out_the_least_covers():
    def count(hardness, seed):
        graph = planted_graph(20, 15, hardness=hardness, rng=seed)
        picks = product(*graph.graph["cliques"])
        return sum(not any(v in graph[u] for u in pick for v in pick) for pick in picks)

    none, half, full = (math.prod(count(h, seed) for seed in range(4)) ** 0.25 for h in (0, 0.5, 1))
    assert round(none) == 4**5 and 16 < half < 128 and 1 <= full < 8


def test_a_changed_graph_loses_what_no_longer_holds():
    graph = planted_graph(12, 8, rng=1)
    nx.add_path(graph, set(graph) - set(graph.graph["cover"]))
    assert vertex_cover(graph, 8).expected is None
    graph.remove_edges_from(list(graph.edges))
    assert vertex_cover(graph, 0).expected is not False
    assert least_cover(graph) == set()


@pytest.mark.parametrize("family", FAMILIES.values())
def test_seeds(family):
    def edges(rng):
        return list(family(20, rng=rng).edges)

    assert edges(0) == edges(0) != edges(1)
    for rng in (None, np.random.default_rng(5)):
        graph = family(20, rng=rng)
        assert list(graph.edges) == edges(graph.graph["origin"]["seed"])


def test_random_and_regular_graphs():
    assert nx.utils.edges_equal(random_graph(30, "1/5", rng=3).edges, nx.gnp_random_graph(30, 0.2, 3).edges)
    for degree in (0, 3, 37, 39):
        assert {d for _, d in regular_graph(40, degree, rng=0).degree} == {degree}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: planted_graph(5, 5), "at most 4"),
        (lambda: planted_graph(5, hardness=-1), "hardness"),
        (lambda: planted_graph(10**6), "at most 4,400"),
        (lambda: random_graph(5, 2), "probability"),
        (lambda: random_graph(5, rng="seed"), "rng"),
        (lambda: regular_graph(5, 3), "even"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(es.ExactShapError, match=message):
        call()
