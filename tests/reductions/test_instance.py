import threading
from fractions import Fraction
from itertools import combinations, product

import networkx as nx
import numpy as np
import pytest
import sympy
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import exactshap as es
import reductions
from reductions import PROBLEMS, vertex_cover
from reductions.strategies import graphs, instances
from tests import truth

ATLAS = [graph for graph in nx.graph_atlas_g()[:60] if len(graph) <= 5]
LOOPED = [
    nx.Graph([(0, 0)]),
    nx.Graph([(0, 0), (1, 1)]),
    nx.Graph([(0, 1), (1, 1), (1, 2)]),
    nx.Graph([(0, 0), (0, 3), (1, 2), (2, 3), (3, 3)]),
    nx.Graph([*nx.cycle_graph(5).edges, (2, 2), (3, 3)]),
]


def covers(graph, vertices):
    return set(vertices) <= set(graph) and all(u in vertices or v in vertices for u, v in graph.edges())


def least(graph):
    subsets = (set(subset) for size in range(len(graph) + 1) for subset in combinations(graph, size))
    return next(subset for subset in subsets if covers(graph, subset))


def score(instance, witness):
    return es.shap_values(instance.model, instance.entity, witness, exact=True)[instance.feature]


def check(graph, k, problem, method="auto"):
    instance = vertex_cover(graph, k, problem)
    verdict, exists = instance.solve(method=method), len(least(graph)) <= k
    assert verdict.answer is (exists != (problem == "dominates")), (graph.edges, k)
    cover = instance.decode(verdict)
    assert (covers(graph, cover) and len(cover) <= k) if exists else cover is None


def is_witness(instance, witness):
    inside = all(low <= witness[name] <= high for name, (low, high) in instance.region.items())
    value = score(instance, witness)
    if instance.problem == "reaches":
        return inside and value >= instance.threshold
    return inside and (value == 0 if instance.problem == "irrelevant" else value > 0)


@pytest.mark.parametrize("problem", PROBLEMS)
def test_every_graph_of_up_to_five_vertices(problem):
    assert len(ATLAS) == 1 + 1 + 2 + 4 + 11 + 34
    for graph in ATLAS + LOOPED:
        for k in range(len(graph) + 5):
            check(graph, k, problem)


@pytest.mark.parametrize("method", ["enumerate", "branch", "sat", "ilp"])
@pytest.mark.parametrize("problem", PROBLEMS)
def test_each_method_at_the_least_cover_and_one_below(problem, method):
    for k in (2, 3):
        check(nx.cycle_graph(5), k, problem, method)


def test_the_tree_accepts_the_edges_and_nothing_else():
    graph = LOOPED[3]
    instance = vertex_cover(graph, 2, "dominates")
    accepted = [{"x", "w"}] + [{"x", instance.names[u], instance.names[v]} for u, v in graph.edges]
    rows = np.array(list(product((0, 1), repeat=len(instance.model.features))))
    for row, output in zip(rows, instance.model.predict(rows), strict=True):
        ones = {name for name, bit in zip(instance.model.features, row, strict=True) if bit}
        assert output == (ones - {"y", "z"} in accepted if "x" in ones else "y" in ones)


def corners(instance):
    for corner in product(*(sorted(set(ends)) for ends in instance.region.values())):
        yield dict(zip(instance.region, corner, strict=True))


def at(expression, point):
    return expression.xreplace({sympy.Symbol(f"p_{name}"): sympy.Rational(p) for name, p in point.items()})


def test_the_closed_form_equals_the_engine_at_every_corner():
    for place, graph in enumerate(ATLAS + LOOPED):
        instance = vertex_cover(graph, place % 3, PROBLEMS[place % 4])
        form = instance.closed_form()
        for point in corners(instance):
            assert at(form, point) == score(instance, es.Product(point))


def test_the_closed_form_equals_the_definition():
    instance = vertex_cover(LOOPED[2], 1, "ambiguous")
    form, function = instance.closed_form(), truth.tabulated(instance.model)
    for point in corners(instance):
        assert at(form, point) == truth.product_scores(function, instance.entity, point)["x"]


def test_the_closed_form_can_keep_m():
    m, instance = sympy.Symbol("m"), vertex_cover(nx.path_graph(3), 1)
    form = instance.closed_form(m)
    assert form.free_symbols == {m, *sympy.symbols("p_v0 p_v1 p_v2")}
    assert form.subs({m: 2, sympy.Symbol("p_v1"): 0}) == instance.threshold == Fraction(-1, 27 * 12)


@given(instances())
def test_a_cover_encodes_to_a_witness_and_back(instance):
    cover = least(instance.graph)
    assert instance.expected is ((len(cover) <= instance.k) != (instance.problem == "dominates"))
    if len(cover) > instance.k:
        with pytest.raises(es.ExactShapError, match="at most"):
            instance.encode(cover)
    else:
        witness = instance.encode(cover)
        assert is_witness(instance, witness)
        assert cover <= instance.decode(witness)


@settings(max_examples=settings().max_examples // 2)
@given(graphs(min_vertices=3), st.data())
def test_a_witness_decodes_when_every_coordinate_is_fractional(graph, data):
    cover = least(graph)
    assume(len(cover) < len(graph))
    instance = vertex_cover(graph, len(cover) + 1)
    corner = instance.encode(cover)
    nudges = {name: Fraction(data.draw(st.integers(1, 9)), 10**9) for name in instance.free}
    witness = es.Product({name: abs(corner[name] - nudges.get(name, 0)) for name in corner})
    assert is_witness(instance, witness)
    decoded = instance.decode(witness)
    assert covers(graph, decoded) and len(decoded) <= instance.k


def test_a_witness_decodes_where_rounding_to_the_nearest_end_would_not_do():
    instance = vertex_cover(nx.star_graph(5), 3)
    witness = es.Product(dict(instance.encode({0})) | dict.fromkeys(["v1", "v2", "v3"], "0.49"))
    assert is_witness(instance, witness)
    assert instance.decode(witness) == {0}


@pytest.mark.parametrize("problem", PROBLEMS)
def test_any_hashable_names(problem):
    names = ["x", "w", "y", "z", "v0", "pad0", 1, "1", (1, 2), frozenset("ab"), threading.Lock()]
    graph = nx.star_graph(names[:6])
    nx.add_path(graph, names[6:])
    for k in (2, 3):
        check(graph, k, problem)


def test_directions_and_parallel_edges_are_ignored():
    check(nx.MultiDiGraph([(0, 1), (1, 0), (0, 1), (2, 1)]), 1, "reaches")


def test_an_instance_keeps_its_own_graph():
    graph = nx.path_graph(3)
    instance = vertex_cover(graph, np.int64(1))
    graph.add_edge(0, 2)
    assert instance.decode(instance.solve()) == {1}


def test_what_is_known_gives_the_expected_answer():
    graph = nx.cycle_graph(6)
    answers = [vertex_cover(graph, k, cover=[0, 1, 3, 5], lower_bound=2).expected for k in range(6)]
    assert answers == [False, False, None, None, True, True]
    assert vertex_cover(graph, 10**30, "dominates").expected is False


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda g: vertex_cover(g, -1), "0 or more"),
        (lambda g: vertex_cover(g, 1.5), "whole number"),
        (lambda g: vertex_cover(g, 1, "reach"), "choose from"),
        (lambda g: vertex_cover("petersen.clq", 1), "read_graph"),
        (lambda g: vertex_cover(g, 1, cover=[1], lower_bound=2), "is wrong"),
        (lambda g: vertex_cover(g, 1).encode([0]), "not a cover"),
        (lambda g: vertex_cover(g, 2).encode([1, 7]), "holds 7"),
        (lambda g: vertex_cover(g, 2).encode(None), "collection"),
        (lambda g: vertex_cover(g, 1).decode(es.Product({"v0": 1})), "no probability"),
        (lambda g: vertex_cover(g, 1).decode(vertex_cover(g, 2).encode([0, 2])), "no witness"),
        (lambda g: vertex_cover(nx.complete_bipartite_graph(5000, 1), 1), "nodes"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(es.ExactShapError, match=message):
        call(nx.path_graph(3))


@pytest.mark.parametrize(("name", "size"), [("johnson8-2-4.clq", 24), ("MANN_a9.clq", 29)])
def test_published_covers(data, name, size):
    graph = reductions.read_graph(data / "graphs" / name, complement=True)
    instance = vertex_cover(graph, size)
    cover = instance.decode(instance.solve())
    assert covers(graph, cover) and len(cover) == size
    assert vertex_cover(graph, size - 1).solve().answer is False


def test_the_pace_organisers_cover_is_a_witness(data):
    graph = reductions.read_graph(data / "graphs/vc-exact_006.gr")
    instance = vertex_cover(graph, 126)
    witness = instance.encode(reductions.read_cover(data / "graphs/vc-exact_006.vc"))
    assert vertex_cover(graph, 125).threshold > score(instance, witness) == instance.threshold
