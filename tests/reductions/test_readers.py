from contextlib import suppress

import networkx as nx
import pytest
from hypothesis import given
from hypothesis import strategies as st

import exactshap as es
from reductions import read_cover, read_graph

PATH = {
    "plain.clq": "c a path\np edge 3 2\ne 1 2\ne 2 3\n",
    "windows.col": "\ufeffC a path\r\n\r\nP COL 3 2  \r\nE\t1\t2\r\nE 2 3",
    "repeated.mis": "p edge 3 4\ne 1 2\ne 2 1\nc between\ne 3 2\ne 3 2\n",
    "weighted.clq": "p edge 3 2\nn 1 5\ne 1 2\ne 2 3\n",
    "pace.gr": "p td 3 2\n1 2\n2 3\n",
    "dimacs.txt": "p edge 3 2\ne 1 2\ne 2 3\n",
    "matrix.mtx": "%%MatrixMarket matrix coordinate pattern symmetric\n% a path\n3 3 2\n2 1\n3 2\n",
    "snap.txt": "# FromNodeId\tToNodeId\n1\t2\n2\t3\n",
    "aligned.txt": "  1   2  # first\n\n  2   3\n",
    "networkx.edgelist": "1 2 {}\n2 3 {'weight': 2, 'colour': 'red'}\n",
    "weights.txt": "1 2 0.5\n2 3 1e-3\n",
    "header.csv": "Source,Target\n1,2\n,\n2,3\n",
    "quoted.csv": '"from";"to";"label"\n"1";"2";"a, b"\n"2";"3";""\n',
    "pandas.csv": ",u,v\n0,1,2\n1,2,3\n",
    "titled.csv": "sep=,\nA path,,\n,,\nsource,target\n1,2.0\n2,3.0\n",
    "bare.csv": "1, 2,\n2, 3,\n",
    "savetxt.txt": "1.0e+00 2\n2.0e+00 3\n",
}


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    folder = tmp_path_factory.mktemp("graphs")

    def write(text, name="graph.txt"):
        (folder / name).write_bytes(text.encode())
        return folder / name

    return write


def edges(graph):
    return {frozenset(edge) for edge in graph.edges}


@pytest.mark.parametrize("name", PATH)
def test_one_path_in_many_forms(file, name):
    graph = read_graph(file(PATH[name], name))
    assert list(graph) == [1, 2, 3] and edges(graph) == edges(nx.path_graph([1, 2, 3]))


def test_isolated_vertices_loops_and_the_complement(file):
    path = file("p edge 3 2\ne 1 2\ne 1 1\n")
    assert list(read_graph(path).edges) == [(1, 2), (1, 1)] and len(read_graph(path)) == 3
    assert list(read_graph(path, complement=True).edges) == [(1, 3), (2, 3)]
    assert len(read_graph(file("p edge 0 0"))) == 0


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("c p\np e\ne x\n", [("c", "p"), ("p", "e"), ("e", "x")]),
        ("u v\nx w\n", [("u", "v"), ("x", "w")]),
        ("source target\ntarget sink\n", [("source", "target"), ("target", "sink")]),
        ('New York,Oslo\nOslo,"Paris, TX"\n', [("New York", "Oslo"), ("Oslo", "Paris, TX")]),
        ("0 1\n01 1\n", [("0", "1"), ("01", "1")]),
    ],
)
def test_named_vertices(file, text, expected):
    assert edges(read_graph(file(text))) == edges(nx.Graph(expected))


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("left right\n1 2\n2 3\n", ("left", "right")),
        ("who,whom\na,b\nb,c\n", ("who", "whom")),
        ("4 2\n1 2\n2 3\n", (4, 2)),
    ],
)
def test_a_doubtful_first_row_must_be_settled(file, text, first):
    with pytest.raises(es.ExactShapError, match=r"line 1.*header"):
        read_graph(file(text))
    assert nx.is_isomorphic(read_graph(file(text), header=True), nx.path_graph(3))
    assert read_graph(file(text), header=False).has_edge(*first)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no graph"),
        ("p edge 3 2\ne 1 2\n", "only 1 edges"),
        ("p edge 3 2\ne 1 2\ne 2", "line 3"),
        ("p edge 3 1\ne 0 2\n", "from 1 to 3"),
        ("p edge 3 1\ne 1 4\n", "from 1 to 3"),
        ("p edge 99999999999 0\n", "at most"),
        ("p cnf 3 1\n1 2 0\n", "not a graph"),
        ("c lost\ne 1 2\ne 2 3\n", "is missing"),
        ("1 2 3\n2 1\n3 1\n", "line 1"),
        ("source,target\n-,-\n1,2\n", "one header row"),
        ("a b c\nb c d\n", "two vertices"),
    ],
)
def test_bad_graphs(file, text, message):
    with pytest.raises(es.ExactShapError, match=message):
        read_graph(file(text))


def test_covers(file):
    assert read_cover(file("c found\r\ns vc 5 2\r\n4\r\n2\r\n")) == read_cover(file("2\n4\n")) == {2, 4}
    assert read_cover(file("cat\ndog\n")) == {"cat", "dog"}
    with pytest.raises(es.ExactShapError, match="declares 2"):
        read_cover(file("s vc 5 2\n4\n"))


@given(st.sampled_from([*PATH.values(), "s vc 5 2\n4\n2\n"]), st.data(), st.sampled_from([None, True, False]))
def test_damaged_files_give_a_result_or_a_message(file, text, data, header):
    for _ in range(5):
        start = data.draw(st.integers(0, len(text)))
        patch = data.draw(st.text('0129²-pec "{},;\t\n\0', max_size=3))
        text = text[:start] + patch + text[start + data.draw(st.integers(0, 6)) :]
        with suppress(es.ExactShapError):
            assert isinstance(read_graph(file(text), header=header), nx.Graph)
        with suppress(es.ExactShapError):
            assert isinstance(read_cover(file(text)), set)


@pytest.mark.parametrize(
    ("name", "vertices", "count"),
    [("keller4.clq", 171, 9435), ("C125.9.clq", 125, 6963), ("frb30-15-1.mis", 450, 17827)],
)
def test_published_files(data, name, vertices, count):
    graph = read_graph(data / "graphs" / name)
    assert (len(graph), graph.number_of_edges()) == (vertices, count)


@pytest.mark.parametrize("row", ["#N/A,2", "2,#REF!", '"#DIV/0!",2', "#NAME?"])
def test_a_spreadsheets_error_is_neither_a_comment_nor_a_vertex(row, tmp_path):
    (path := tmp_path / "edges.csv").write_text(f"# gaps were #N/A\n1,2\n{row}\n3,4\n")
    for read in read_graph, read_cover:
        with pytest.raises(es.ExactShapError, match=r"line 3 has #.*spreadsheet's error"):
            read(path)
