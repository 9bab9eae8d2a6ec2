"""Vertex cover as a question about SHAP scores, after the approach of Cifuentes et al. (arXiv 2401.12731).

For n vertices, the entity is all zeros, p_v ∈ [0, 1], p_x = 1 and p_w = ε = 1/n³. A corner of that box is the
set C = {v : p_v = 0}. If C is a cover, x scores q(|C|) = −ε/((n − |C| + 1)(n − |C| + 2)), and if not it
scores below every cover. So the score reaches q(k) exactly when some cover has at most k vertices. The other
problems add a feature y that subtracts a constant from the score, so that the same comparison is one with
zero.
"""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from importlib.metadata import version
from numbers import Integral
from typing import TYPE_CHECKING, Any, Literal, overload

import networkx as nx

import exactshap as es
from exactshap._support.files import PathLike, write_text
from exactshap._support.report import plain
from exactshap.errors import brief, listing
from reductions.covers import checked_cover, planted_bounds, simple, whole
from reductions.families import origin_of
from reductions.tree import FEATURE, RIVAL, SHIFT, WEIGHT, check_size, closed_form, edge_tree

if TYPE_CHECKING:
    import sympy

    from exactshap.api.export import Encoding
    from exactshap.api.optimum import Optimum
    from exactshap.api.questions import Method

FORMAT, VERSION = "exactshap instance", 1

Problem = Literal["reaches", "ambiguous", "irrelevant", "dominates"]
QUESTIONS: dict[Problem, Callable[..., es.Verdict]] = {
    "reaches": es.reaches,
    "ambiguous": es.is_ambiguous,
    "irrelevant": es.is_irrelevant,
    "dominates": es.dominates,
}
PROBLEMS = tuple(QUESTIONS)


def vertex_cover(
    graph: nx.Graph,
    k: int,
    problem: Problem = "reaches",
    *,
    cover: Iterable[Hashable] | None = None,
    lower_bound: int = 0,
) -> Instance:
    """A question about a tree's SHAP scores, whose answer says whether k vertices can cover a graph.

    Parameters:
        graph: Any networkx graph. Directions, parallel edges and weights are ignored.
        k: The most vertices that a cover may have.
        problem: Which of exactshap's four decisions to pose.
        cover: A cover that you know. It is checked, and affects only `Instance.expected`.
        lower_bound: A size that you know no cover to be below. It is trusted, and affects only `expected`.

    Returns:
        An `Instance`.

    Guarantee:
        The answer is yes exactly when such a cover exists. For "dominates" it is the reverse: the answer is
        no exactly when such a cover exists.

    Cost:
        The tree has at most about n²/2 nodes for n vertices. One of over 10 million is refused.

    Example:
        >>> vertex_cover(nx.cycle_graph(5), 2).solve().answer
        False
    """
    if problem not in PROBLEMS:
        raise es.ExactShapError(f"unknown problem {brief(problem)}: choose from {listing(PROBLEMS)}")
    own = nx.freeze(simple(graph))
    best, least = planted_bounds(own)
    if cover is not None:
        best = min(checked_cover(own, cover), best, key=len)
    least = max(least, whole(lower_bound, "lower_bound"))
    if least > len(best):
        raise es.ExactShapError(f"the lower bound of {least} is wrong: {len(best)} vertices cover the graph")
    instance = Instance(own, min(whole(k, "k"), len(own)), problem, frozenset(best), least)
    check_size(len(own), instance.edges)
    return instance


@dataclass(frozen=True, eq=False, repr=False)
class Instance:
    """A vertex cover problem, posed as a question about SHAP scores. `vertex_cover` makes one.

    Attributes:
        graph: A frozen copy of the graph.
        k: The most vertices that a cover may have, at most as many as there are.
        problem: "reaches", "ambiguous", "irrelevant" or "dominates".
        known_cover: The smallest cover known, which may be every vertex.
        lower_bound: Every cover has at least this many vertices.
        feature: The feature whose score the question is about.

    Example:
        >>> instance = vertex_cover(nx.star_graph(["hub", "x", "w"]), 1)
        >>> instance.decode(instance.solve())
        {'hub'}
    """

    graph: nx.Graph
    k: int
    problem: Problem
    known_cover: frozenset[Hashable]
    lower_bound: int

    feature = FEATURE

    def __repr__(self) -> str:
        size = f"{len(self.graph):,} vertices and {self.graph.number_of_edges():,} edges"
        return f"<Instance of {self.problem!r}: a cover of at most {self.k:,} in a graph of {size}>"

    @cached_property
    def names(self) -> dict[Hashable, str]:
        """Each vertex's feature name, such as "v3". The number is the vertex itself if all vertices are
        numbers, and otherwise its position.
        """
        numbered = all(isinstance(v, Integral) and 0 <= int(v) < 2**63 for v in self.graph)
        return {v: f"v{int(v) if numbered else place}" for place, v in enumerate(self.graph)}

    @cached_property
    def free(self) -> tuple[str, ...]:
        """The features whose probability runs from 0 to 1: the vertices, and two more if n < 2 or k = n."""
        padded = len(self.graph) < 2 or self.k == len(self.graph)
        return (*self.names.values(), *(("pad0", "pad1") if padded else ()))

    @cached_property
    def edges(self) -> list[tuple[int, int]]:
        """The edges as sorted pairs of positions."""
        place = {vertex: j for j, vertex in enumerate(self.graph)}
        return sorted((min(place[u], place[v]), max(place[u], place[v])) for u, v in self.graph.edges)

    @property
    def epsilon(self) -> Fraction:
        """The probability of the feature w."""
        return Fraction(1, len(self.free) ** 3)

    @property
    def shift(self) -> Fraction:
        """The constant θ by which the extra feature y lowers the score. See "The construction" in
        docs/hard-instances.md.
        """
        if self.problem == "reaches":
            return Fraction(0)
        at_k = self._cover_score(self.k)
        return at_k if self.problem == "irrelevant" else (at_k + self._cover_score(self.k + 1)) / 2

    def _cover_score(self, size: int) -> Fraction:
        outside = len(self.free) - size
        return -self.epsilon / ((outside + 1) * (outside + 2))

    @property
    def threshold(self) -> Fraction | None:
        """What the score must reach, for "reaches"."""
        return self._cover_score(self.k) if self.problem == "reaches" else None

    @property
    def rival(self) -> str | None:
        """For "dominates", the feature that may dominate `feature`. The tree ignores it, so it scores 0."""
        return RIVAL if self.problem == "dominates" else None

    @property
    def compared(self) -> tuple[str, ...]:
        """The features that the question names, in its order."""
        return (self.rival, self.feature) if self.rival else (self.feature,)

    @cached_property
    def _fixed(self) -> dict[str, Fraction]:
        fixed = {FEATURE: Fraction(1), WEIGHT: self.epsilon}
        if self.shift:
            fixed[SHIFT] = -2 * self.shift
        return fixed | ({self.rival: Fraction(1, 2)} if self.rival else {})

    @cached_property
    def model(self) -> es.Circuit:
        """The decision tree."""
        return edge_tree(self.free, self.edges, list(self._fixed)[2:])

    @property
    def entity(self) -> dict[str, int]:
        """The entity to explain, in which every feature is 0."""
        return dict.fromkeys([*self.free, *self._fixed], 0)

    @cached_property
    def region(self) -> es.Box:
        """The box of distributions, in which each vertex's probability runs from 0 to 1."""
        return es.Box({**dict.fromkeys(self.free, (0, 1)), **self._fixed})

    @property
    def expected(self) -> bool | None:
        """The question's answer, if what is known of the minimum cover settles it."""
        if self.lower_bound <= self.k < len(self.known_cover):
            return None
        return (len(self.known_cover) <= self.k) != (self.problem == "dominates")

    @property
    def optimum(self) -> Fraction | None:
        """The greatest score of `feature` in the region, if the size of a minimum cover is known."""
        size = len(self.known_cover)
        return self._cover_score(size) - self.shift if size == self.lower_bound else None

    @property
    def arguments(self) -> tuple[Any, ...]:
        """The arguments of exactshap's function for this problem."""
        threshold = () if self.threshold is None else (self.threshold,)
        return (self.model, self.entity, self.region, *self.compared, *threshold)

    def solve(self, *, method: Method = "auto", time_limit: float | None = None) -> es.Verdict:
        """Answer the question with exactshap, which sees the tree and nothing of the graph."""
        return QUESTIONS[self.problem](*self.arguments, method=method, time_limit=time_limit)

    @overload
    def export(self, *, maximize: Literal[False] = False) -> Encoding[es.Verdict]: ...
    @overload
    def export(self, *, maximize: Literal[True]) -> Encoding[Optimum]: ...
    def export(self, *, maximize: bool = False) -> Encoding[es.Verdict] | Encoding[Optimum]:
        """The question for other solvers, from `exactshap.encode`, or else "maximise `feature`'s score"."""
        if maximize:
            return es.encode(*self.arguments[:3], "maximize", self.feature)
        return es.encode(*self.arguments[:3], self.problem, *self.arguments[3:])

    def encode(self, cover: Iterable[Hashable]) -> es.Product:
        """The distribution that proves the answer (a witness), made from a cover of at most k vertices.

        For "ambiguous" the score is positive there. It is negative where every vertex has probability 0.
        """
        chosen = {self.names[vertex] for vertex in checked_cover(self.graph, cover)}
        if len(chosen) > self.k:
            raise es.ExactShapError(
                f"the cover has {len(chosen)} vertices, but a witness needs at most {self.k}"
            )
        if self.problem == "irrelevant":  # only a cover of exactly k scores 0
            chosen.update([name for name in self.free if name not in chosen][: self.k - len(chosen)])
        return es.Product({name: int(name not in chosen) for name in self.free} | self._fixed)

    def decode(self, evidence: es.Verdict | es.Product) -> set[Hashable] | None:
        """The cover of at most k vertices in a verdict or a witness. None if the verdict has no witness.

        A probability between 0 and 1 is rounded in the direction that does not lower the score.
        """
        if isinstance(evidence, es.Verdict):
            return self.decode(evidence.witnesses[-1]) if evidence.witnesses else None
        point = self._point(evidence)
        for name in self.free:
            if 0 < point[name] < 1:
                point[name] = max((0, 1), key=lambda end: self._score(point | {name: end}))
        cover = {vertex for vertex, name in self.names.items() if not point[name]}
        if len(cover) > self.k or not all(u in cover or v in cover for u, v in self.graph.edges):
            raise es.ExactShapError(
                "this is no witness for this instance: give the verdict of its own question"
            )
        return cover

    def _point(self, witness: Any) -> dict[str, Any]:
        product = witness if isinstance(witness, es.Product) else es.Product(witness)
        point = {name: product.get(name) for name in self.free}
        if lacking := [name for name, p in point.items() if not isinstance(p, Fraction)]:
            raise es.ExactShapError(
                f"the witness has no probability for {listing(lacking)}: give this instance's"
            )
        return point

    def _score(self, point: dict[str, Any]) -> Fraction:
        return es.shap_values(self.model, self.entity, es.Product(point | self._fixed), exact=True)[FEATURE]

    def closed_form(self, m: sympy.Symbol | None = None) -> sympy.Expr:
        """The score at the corners of the box, −Σ p_u·p_v·I − T − θ, in the symbols of `shap_polynomial`.

        I and T are defined in docs/hard-instances.md. They depend on the number of vertices outside the
        cover, written as Σ p_v, or as the symbol `m` if you give one.
        """
        return closed_form(self.free, self.edges, self.epsilon, m) - self.shift

    def save(self, path: PathLike) -> None:
        """Write a versioned JSON file, which `load` reads back and `exactshap decide` runs."""
        parts = (
            f'"{key}": {json.dumps(part, separators=(",", ":"))}' for key, part in to_document(self).items()
        )
        write_text(path, "{\n" + ",\n".join(parts) + "\n}\n")


def to_document(instance: Instance) -> dict[str, Any]:
    """The instance in JSON's types. Edges and the cover hold positions among the vertices."""
    graph = instance.graph
    question: dict[str, Any] = {"problem": instance.problem, "features": list(instance.compared)}
    if instance.threshold is not None:
        question["threshold"] = plain(instance.threshold)
    return {
        "format": FORMAT,
        "version": VERSION,
        "question": question,
        "expected": {
            "answer": instance.expected,
            "lower_bound": instance.lower_bound,
            "cover": [place for place, vertex in enumerate(graph) if vertex in instance.known_cover],
        },
        "made": {
            "by": f"exactshap {version('exactshap')}",
            "reduction": "vertex cover",
            "k": instance.k,
            "graph": plain(origin_of(graph)),
        },
        "graph": {
            "vertices": [_stored(vertex) for vertex in graph],
            "features": list(instance.names.values()),
            "edges": plain(instance.edges),
        },
        "entity": instance.entity,
        "box": instance.region.to_dict(),
        "model": es.to_document(instance.model),
    }


def _stored(vertex: Hashable) -> Any:
    if isinstance(vertex, str | bool | None) or (isinstance(vertex, float) and math.isfinite(vertex)):
        return vertex
    if isinstance(vertex, Integral) and abs(int(vertex)) < 10**4000:
        return int(vertex)
    if isinstance(vertex, tuple):
        return [_stored(part) for part in vertex]
    if isinstance(vertex, frozenset):
        return {"set": sorted(map(_stored, vertex), key=json.dumps)}
    raise es.ExactShapError(
        f"the vertex {brief(vertex)} has no form in JSON: rename the vertices to text, numbers, or tuples of "
        "those, as networkx.convert_node_labels_to_integers does"
    )
