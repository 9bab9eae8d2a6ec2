"""Graphs in DIMACS, PACE and Matrix Market files and in edge lists, and covers in PACE's form."""

from __future__ import annotations

import hashlib
import io
import re
from collections.abc import Hashable, Sequence
from pathlib import Path

import networkx as nx

from exactshap import ExactShapError, LimitError
from exactshap._support.files import PathLike, in_file, read_text
from exactshap.data.names import folded
from exactshap.tables.fields import number
from exactshap.tables.layout import TextRow, find_header, find_separator, read_rows
from reductions import families

MAX_VERTICES = 1_000_000

_PROBLEM = re.compile(r"^[ \t]*p[ \t]+[a-z]+[ \t]+\d+[ \t]+\d+[ \t]*$", re.IGNORECASE | re.MULTILINE)
_AFTER_EDGE = re.compile(r"[ \t,;]\{.*\}[ \t]*$|[ \t]#[ \t].*", re.MULTILINE)  # attributes, or a comment
_SPREADSHEET_ERROR = re.compile(r"^[^#%\n]*(#N/A\b|#NAME\?|#(?:DIV/0|VALUE|REF|NUM|NULL)!)", re.MULTILINE)
_PLAIN_NUMBER = re.compile(r"0|[1-9][0-9]{0,17}")
_PROBLEMS = ("edge", "edges", "col", "clq", "td", "tw", "vc", "cep", "ds")
_ENDS = [("source", "target"), ("from", "to"), ("src", "dst"), ("source", "destination"), ("start", "end")]
_ENDS += [(f"{word}1", f"{word}2") for word in ("node", "vertex", "id")] + [("fromnodeid", "tonodeid")]


def read_graph(path: PathLike, *, complement: bool = False, header: bool | None = None) -> nx.Graph:
    """The graph in a DIMACS, PACE or Matrix Market file, or in an edge list.

    Parameters:
        path: The file, which may be a pipe. Its content tells the format.
        complement: Whether to join exactly the vertices that the file does not. Clique benchmarks need this.
        header: Whether an edge list's first row names its columns. By default this is detected, and an
            ambiguous first row is an error.

    Returns:
        An undirected networkx graph without weights.

    Guarantee:
        A file with fewer edges than it declares is refused, as is a first row that may be a header.

    Cost:
        Linear in the size of the file. The complement is quadratic in the number of vertices.

    Example:
        >>> _ = Path("roads.csv").write_text("from,to\\nOslo,Bergen\\n")
        >>> list(read_graph("roads.csv").edges)
        [('Oslo', 'Bergen')]
    """
    text = read_text(path)
    with in_file(path):
        if text.lstrip()[:14].lower() == "%%matrixmarket":
            graph = _matrix_market(text)
        else:
            graph = _dimacs(text) if _PROBLEM.search(text) else _edge_list(text, header)
        if complement:
            if len(graph) > families.MAX_VERTICES:
                raise LimitError(f"the complement is taken only up to {families.MAX_VERTICES:,} vertices")
            graph = nx.complement(graph)
    digest = hashlib.sha256(text.encode()).hexdigest()
    return families.stamped(graph, file=Path(path).name, text_sha256=digest, complement=complement)


def read_cover(path: PathLike) -> set[Hashable]:
    """The vertices of a cover in a file.

    Parameters:
        path: A file with a vertex on each line. A PACE solution has `s vc VERTICES SIZE` above them.

    Returns:
        Integers if every vertex is one, and otherwise text.

    Guarantee:
        A PACE solution has as many vertices as it declares. `vertex_cover` checks that they cover its graph.

    Cost:
        Linear in the size of the file.

    Example:
        >>> _ = Path("cover.sol").write_text("s vc 5 2\\n2\\n4\\n")
        >>> read_cover("cover.sol")
        {2, 4}
    """
    text = read_text(path)
    with in_file(path):
        if not re.search(r"(?im)^[ \t]*s[ \t]+vc\b", text):
            names = (line.strip(',;" \t') for line in _uncommented(text).split("\n"))
            return set(_vertices(list(filter(None, names))))
        summary, *rest = _words(text, "#%cC")
        n, size = _integers(summary, summary.fields[2:], 2, "'s vc VERTICES SIZE'")
        cover: set[Hashable] = {_within(row, row.fields, 1, n)[0] for row in rest}
        if len(cover) != size:
            raise summary.error(f"declares {size} vertices, but {len(cover)} follow: copy the file again")
        return cover


def _uncommented(text: str) -> str:
    if "#" in text and (found := _SPREADSHEET_ERROR.search(text)):  # which would pass for a comment
        line = text.count("\n", 0, found.start()) + 1
        raise ExactShapError(f"line {line} has {found[1]}, a spreadsheet's error: mend or remove it")
    return re.sub(r"(?m)^[ \t]*[#%].*", "", text)


def _words(text: str, comments: str) -> list[TextRow]:
    """The words of each line that does not start with one of the characters in `comments`."""
    rows = (TextRow(line, words.split()) for line, words in enumerate(text.lower().split("\n"), 1))
    return [row for row in rows if row.fields and row.fields[0][0] not in comments]


def _dimacs(text: str) -> nx.Graph:
    """DIMACS and PACE differ only in the problem's name, and in the `e` before an edge."""
    problem, *rest = _words(text, "#%cn")  # n starts a vertex's weight
    if not _PROBLEM.fullmatch(" ".join(problem.fields)):
        raise problem.error("comes before the 'p' line, where only comments may: start it with 'c'")
    if problem.fields[1] not in _PROBLEMS:
        raise problem.error("is not a graph, whose problem is 'edge', 'col' or 'td'")
    n, count = _integers(problem, problem.fields[2:], 2, "two counts")
    return _declared(problem, n, count, [(row, row.fields[row.fields[0] == "e" :]) for row in rest])


def _matrix_market(text: str) -> nx.Graph:
    rows = _words(text, "#%")
    if "coordinate" not in text.lstrip().partition("\n")[0].lower() or not rows:
        raise ExactShapError("this is not a sparse matrix: save it in Matrix Market's coordinate form")
    size, *rest = rows
    n, columns, entries = _integers(size, size.fields, 3, "the numbers of rows, columns and entries")
    if n != columns:
        raise size.error("declares a matrix that is not square, so it is no graph")
    return _declared(size, n, entries, [(row, row.fields[:2]) for row in rest])


def _declared(header: TextRow, n: int, count: int, edges: list[tuple[TextRow, list[str]]]) -> nx.Graph:
    """The graph on 1, …, n."""
    if n > MAX_VERTICES:
        raise LimitError(f"a graph file may have at most {MAX_VERTICES:,} vertices, but this has {n:,}")
    graph = nx.empty_graph(range(1, n + 1))
    graph.add_edges_from(_within(row, words, 2, n) for row, words in edges)
    if len(edges) < count:
        raise header.error(f"declares {count} edges, but only {len(edges)} edges follow: copy the whole file")
    return graph


def _within(row: TextRow, words: list[str], count: int, n: int) -> list[int]:
    vertices = _integers(row, words, count, "an edge's two ends" if count == 2 else "one vertex")
    if min(vertices) < 1 or max(vertices) > n:
        raise row.error(f"has a vertex that is not numbered from 1 to {n}, as declared")
    return vertices


def _integers(row: TextRow, words: list[str], count: int, wanted: str) -> list[int]:
    if len(words) != count or not all(word.isdecimal() and len(word) < 19 for word in words):
        raise row.error(f"should hold {wanted}, in whole numbers")
    return list(map(int, words))


def _edge_list(text: str, header: bool | None) -> nx.Graph:
    """A table with an edge in each row. What networkx writes after an edge, in braces, is left out."""
    text, separator = find_separator(_AFTER_EDGE.sub("", _uncommented(text)))
    rows = [row for row in read_rows(io.StringIO(text), separator) if any(row.fields)]
    if not rows:
        raise ExactShapError("there is no graph here: write an edge on each line, or 'p edge 0 0'")
    if re.search(r"(?im)^e\s+\d+\s+\d+$", text) and all(row.fields[0] in "cCeE" for row in rows):
        raise ExactShapError("the line 'p edge VERTICES EDGES' is missing: add it above the edges")
    for _, fields in rows:
        while not fields[-1]:
            fields.pop()
    at, ends = (0, None) if header is False else _named_ends(rows)
    if header is None and not ends and (doubt := _doubt(rows, separator)):
        raise rows[0].error(f"may be an edge, or {doubt}: say whether the file has a header")
    (u, v), edges, names = ends or (0, 1), rows[at + bool(header or ends) :], []
    last = len(rows[-1].fields)
    for row in edges:
        fields, width = row.fields, len(row.fields)
        is_pair = width == 2 or (width == 3 and number(fields[2]) is not None)
        fits = max(u, v) < width <= len(rows[at].fields) if ends else is_pair and width == last
        if not (fits and fields[u] and fields[v]):
            raise row.error("should hold two vertices, with a weight on all lines or none, or start with #")
        names += [fields[u], fields[v]]
    vertices = _vertices(names)
    if (header or ends) and _are_numbered(names[2:]) and not _are_numbered(names[:2]):
        raise edges[0].error("has no numbered vertices, unlike the rows below: keep one header row")
    graph = nx.Graph()
    graph.add_edges_from(zip(vertices[::2], vertices[1::2], strict=True))
    return graph


def _named_ends(rows: list[TextRow]) -> tuple[int, tuple[int, int] | None]:
    """The header's place and the columns of an edge's ends, if they have usual names that no vertex has."""
    head = [TextRow(line, [folded(name).replace("_", "") for name in names]) for line, names in rows[:20]]
    for ends in [*_ENDS, ("u", "v")] if _are_numbered(_ends_of(rows[-1:])) else _ENDS:
        at, named = find_header(head, ends)
        if named:
            u, v = map(head[at].fields.index, ends)
            names = {rows[at].fields[u], rows[at].fields[v]}
            if not any(names.intersection(row.fields) for row in rows[at + 1 :]):
                return at, (u, v)
    return 0, None


def _doubt(rows: list[TextRow], separator: str) -> str | None:
    """What else a first row without the usual names could be."""
    first, rest = rows[0].fields, _ends_of(rows[1:])
    if len(first) < 2 or not rest:
        return None
    if _are_numbered([*first[:2], *rest]):
        n, count, *ends = (number(name, ".") or 0 for name in [*first[:2], *set(rest)])
        counts = len(first) == 2 and count == len(rows) - 1 and all(0 <= end <= n for end in ends)
        return "the numbers of vertices and edges" if counts else None
    stands_out = set(first[:2]).isdisjoint(rest) and (separator != " " or _are_numbered(rest))
    return "a header" if stands_out else None


def _ends_of(rows: Sequence[TextRow]) -> list[str]:
    return [name for row in rows for name in row.fields[:2]]


def _vertices(names: list[str]) -> list[Hashable]:
    """Integers if every name spells one, and otherwise text. 01 is a name, and not the vertex 1."""
    if all(map(_PLAIN_NUMBER.fullmatch, names)):  # as is usual, and quick to tell
        return list(map(int, names))
    numbers = {name: number(name, ".") for name in dict.fromkeys(names)}
    if any(x is None or x % 1 or re.match(r"[-+]?0\d|\+|.*\s", name) for name, x in numbers.items()):
        return list(names)
    return [int(numbers[name] or 0) for name in names]


def _are_numbered(names: list[str]) -> bool:
    return bool(names) and isinstance(_vertices(names)[0], int)
