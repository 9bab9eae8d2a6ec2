"""The `.nnf` files of c2d and dsharp."""

from __future__ import annotations

from exactshap.circuit import Circuit
from exactshap.errors import brief
from exactshap.models.lines import cut_short, lines
from exactshap.models.nnf.conversion import to_circuit
from exactshap.models.nnf.graph import Graph


def read_c2d(text: str) -> Circuit:
    """`nnf nodes edges variables`, then nodes that count from 0, with the root last."""
    header, *body = lines(text)
    promised, _, variables = header.integers(3)
    header.variables(variables)
    graph = Graph()
    nodes: list[int] = []
    used: set[int] = set()
    for line in body:
        if line.tag == "l":
            nodes.append(graph.leaf(line.literal(line.integers(1)[0], variables)))
            continue
        if line.tag not in ("a", "o"):
            raise line.error("a node is 'L literal', 'A count children' or 'O variable count children'")
        numbers = line.integers()[line.tag == "o" :]
        children = numbers[1:]
        if numbers[:1] != [len(children)]:
            raise line.error("the count of children is missing, or differs from the number that follow")
        if wrong := [child for child in children if not 0 <= child < len(nodes)]:
            raise line.error(
                f"node {len(nodes)} has the child {brief(wrong[0])}, but children come first, with no cycle"
            )
        used.update(children)
        nodes.append(graph.gate(line.tag == "a", [nodes[c] for c in children], (len(nodes), line.number)))

    # Every prefix of a file is a circuit too, and a header's counts can be wrong, so refusal takes two signs.
    if not nodes:
        raise cut_short("it has no nodes")
    loose = len(used) < len(nodes) - 1
    if len(nodes) < promised and (loose or len(set(map(abs, graph.literal)) - {0}) < variables):
        raise cut_short(f"its header promises {brief(promised)} nodes and it has {len(nodes)}")
    if loose and not text[-1].isspace():
        raise cut_short("its last line has no end, and its last node leaves others out")
    return to_circuit(graph, nodes[-1], variables)
