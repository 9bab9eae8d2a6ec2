import hashlib
import json
from contextlib import suppress

import networkx as nx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import exactshap as es
import reductions
from reductions import load, save_suite, vertex_cover
from reductions.strategies import instances


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("saved") / "instance.json"


@settings(max_examples=25)
@given(instances())
def test_an_instance_comes_back(path, instance):
    instance.save(path)
    saved, again = path.read_bytes(), load(path)
    assert nx.utils.edges_equal(again.graph.edges, instance.graph.edges)
    assert (again.k, again.problem, again.expected) == (instance.k, instance.problem, instance.expected)
    assert es.load(path).features == instance.model.features
    again.save(path)
    assert path.read_bytes() == saved


def test_names_come_back(path):
    names = ["x", 1, "1", 2.5, (0, ("a", None)), frozenset("ab"), "é\n"]
    vertex_cover(nx.path_graph(names), 3).save(path)
    instance = load(path)
    assert instance.decode(instance.solve()) == set(names[1::2])
    with pytest.raises(es.ExactShapError, match="rename"):
        vertex_cover(nx.path_graph([object()]), 0).save(path)
    assert list(load(path).graph) == names


def test_a_seed_keeps_its_instance(path):
    """`load` builds an instance again, so a change to this digest needs a new version of the format."""
    vertex_cover(reductions.planted_graph(12, rng=0), 8, "dominates").save(path)
    document = json.loads(path.read_text())
    del document["made"]["by"]
    assert hashlib.sha256(json.dumps(document).encode()).hexdigest()[:16] == "a629f8d4b05e25fa"


def test_a_changed_graph_does_not_claim_its_origin(path):
    graph = reductions.random_graph(6, rng=0)
    graph.add_edge(0, 0)
    vertex_cover(graph, 3).save(path)
    assert json.loads(path.read_text())["made"]["graph"] is None


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 1', '"version": 2', "upgrade"),
        ('"k":1', '"k":2', "'question' does not follow"),
        ('"answer":true', '"answer":false', "'expected' does not follow"),
        ('"v0":["0","1"]', '"v0":["0","1/2"]', "'box' does not follow"),
        ('"made"', '"other"', "lacks 'made'"),
        ("exactshap instance", "other", "not a saved instance"),
    ],
)
def test_an_edited_file_is_refused(path, old, new, message):
    vertex_cover(nx.path_graph(3), 1, cover=[1]).save(path)
    path.write_text(path.read_text().replace(old, new, 1))
    with pytest.raises(es.ExactShapError, match=message):
        load(path)


@given(st.integers(0, 600), st.integers(0, 8), st.text('019-.e[]{}",:', max_size=3))
def test_damaged_files_give_an_instance_or_a_message(path, start, length, patch):
    vertex_cover(nx.path_graph(3), 1, cover=[1]).save(path)
    text = path.read_text()
    path.write_text(text[:start] + patch + text[start + length :])
    with suppress(es.ExactShapError):
        assert nx.is_isomorphic(load(path).graph, nx.path_graph(3))


def test_a_suite_is_written_whole_or_not_at_all(tmp_path):
    one, other = (vertex_cover(nx.path_graph(3), k) for k in (0, 1))
    for name in ("a", "index", "../b"):
        with pytest.raises(es.ExactShapError, match="name of its own"):
            save_suite([("a", one), (name, other)], tmp_path / "new" / "suite")
        assert not list(tmp_path.iterdir())
    save_suite([("b", one)], tmp_path, index=False)
    with pytest.raises(es.ExactShapError, match="differs"):
        save_suite([("a", one), ("b", other)], tmp_path)
    assert [file.name for file in tmp_path.iterdir()] == ["b.json"] and load(tmp_path / "b.json").k == 0
    save_suite([("b", other)], tmp_path, overwrite=True)
    assert load(tmp_path / "b.json").k == 1
