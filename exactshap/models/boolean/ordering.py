"""Choosing a variable order under which a formula's decision diagram is small.

A formula that joins many simple parts, as a CNF does, is a hypergraph with an edge for each part. The diagram
is narrow where few edges cross from the variables above to those below. Each heuristic here suits another
kind of hypergraph, and an estimate of the diagram's size picks among them.
"""

from __future__ import annotations

import heapq
from itertools import chain

import numpy as np

from exactshap.models.boolean.formula import NOT, VARIABLE, Formula

_SMALL_PART = 64  # gates
_MOST_FILL = 5_000_000  # steps of elimination


def variable_orders(formula: Formula, root: int) -> list[list[int]]:
    """Orders worth trying, best first. Each lists the variables that the root reads, from the top down."""
    order = _depth_first(formula, root, shallow_first=True)
    edges = _parts(formula, root) if len(order) > 12 else []
    if len(edges) < 3:
        other = _depth_first(formula, root, shallow_first=False)
        return [order] if other == order else [order, other]
    graph = _Hypergraph(order, edges)
    grown = graph.by_growth()
    starts = [order, sorted(order), graph.by_sweep(), grown, graph.by_elimination()]
    candidates = [*starts, *map(graph.tightened, starts)]
    narrowest = min([*candidates, *(candidate[::-1] for candidate in candidates)], key=graph.log_size)
    # Parts are combined from the bottom up, so a dense core there rules out most entities early.
    return [narrowest, grown[::-1]]


def _depth_first(formula: Formula, root: int, shallow_first: bool) -> list[int]:
    """Keeps each part's variables together."""
    depth: list[int] = []
    for index in range(root + 1):
        depth.append(max((depth[child] + 1 for child in formula.children(index)), default=0))
    order, seen, stack = [], set(), [root]
    while stack:
        if (index := stack.pop()) not in seen:
            seen.add(index)
            if formula.gates[index].operator == VARIABLE:
                order.append(formula.gates[index].operands[0])
            stack += sorted(formula.children(index), key=depth.__getitem__, reverse=not shallow_first)[::-1]
    return order


def _parts(formula: Formula, root: int) -> list[list[int]]:
    """The variables of each part that the root joins, or nothing if some part is neither flat nor small."""
    gates = formula.gates
    while gates[root].operator == NOT:
        root = gates[root].operands[0]
    edges, parts = [], list(dict.fromkeys(formula.children(root)))
    known = set(parts)
    for part in parts:
        if gates[part].operator == gates[root].operator:
            parts += [child for child in gates[part].operands if child not in known]
            known.update(gates[part].operands)
            continue
        reached = [part]
        for index in reached:
            reached += formula.children(index)
            if len(reached) > 2 * len(gates[part].operands) + _SMALL_PART:
                return []
        edges.append(sorted({gates[i].operands[0] for i in reached if gates[i].operator == VARIABLE}))
    return [edge for edge in edges if len(edge) > 1]


class _Hypergraph:
    def __init__(self, variables: list[int], edges: list[list[int]]) -> None:
        self.edges = edges
        self.touching: dict[int, list[int]] = {variable: [] for variable in variables}
        for e, edge in enumerate(edges):
            for variable in edge:
                self.touching[variable].append(e)
        self.sizes = np.array([len(edge) for edge in edges])
        self.starts = np.cumsum(self.sizes) - self.sizes
        self.pins = np.fromiter(chain.from_iterable(edges), dtype=np.int64)

    def _levels(self, order: list[int] | np.ndarray) -> np.ndarray:
        """The level of each edge's variables."""
        level = np.zeros(np.max(order) + 1, dtype=np.int64)
        level[order] = np.arange(len(order))
        return level[self.pins]

    def log_size(self, order: list[int]) -> float:
        """At a cut the diagram recalls either the crossing edges' variables above it, or their truth."""
        levels, count = self._levels(order), len(order)
        first, last = np.minimum.reduceat(levels, self.starts), np.maximum.reduceat(levels, self.starts)
        needed_until = np.arange(count)
        np.maximum.at(needed_until, levels, np.repeat(last, self.sizes))
        variables = np.cumsum(1 - np.bincount(needed_until, minlength=count))
        crossing = np.cumsum(np.bincount(first, minlength=count) - np.bincount(last, minlength=count))
        return float(np.logaddexp2.reduce(np.minimum(variables, crossing)))

    def tightened(self, order: list[int]) -> list[int]:
        """FORCE (Aloul, Markov and Sakallah): move each variable to the mean centre of its edges."""
        current = np.array(order)
        degree = np.bincount(self.pins, minlength=current.max() + 1).clip(min=1)
        for _ in range(30):
            centres = np.add.reduceat(self._levels(current), self.starts) / self.sizes
            pull = np.bincount(self.pins, np.repeat(centres, self.sizes), len(degree)) / degree
            current = current[np.argsort(pull[current], kind="stable")]
        return current.tolist()

    def by_sweep(self) -> list[int]:
        """For long, thin graphs: breadth first through each component, from one of its far ends."""
        order: dict[int, None] = {}
        for variable in self.touching:
            if variable not in order:
                order |= dict.fromkeys(self._breadth_first(self._breadth_first(variable)[-1]))
        return list(order)

    def _breadth_first(self, start: int) -> list[int]:
        order, seen, crossed = [start], {start}, set()
        for variable in order:
            for e in self.touching[variable]:
                if e not in crossed:
                    crossed.add(e)
                    order += [other for other in self.edges[e] if other not in seen]
                    seen.update(self.edges[e])
        return order

    def by_growth(self) -> list[int]:
        """For dense graphs: take next the variable that is most tied to those already taken."""
        tie = dict.fromkeys(self.touching, 0.0)
        left = self.sizes.tolist()
        heap = [(0.0, -len(edges), variable) for variable, edges in self.touching.items()]
        heapq.heapify(heap)
        order = []
        while heap:
            if (variable := heapq.heappop(heap)[2]) not in tie:
                continue
            del tie[variable]
            order.append(variable)
            for e in self.touching[variable]:
                left[e] -= 1
                if left[e] < 4 or left[e] == len(self.edges[e]) - 1:
                    for other in filter(tie.__contains__, self.edges[e]):
                        tie[other] += 1 / left[e] ** 2
                        heapq.heappush(heap, (-tie[other], -len(self.touching[other]), other))
        return order

    def by_elimination(self) -> list[int]:
        """For graphs like trees: walk the tree of a least-degree elimination, small branches first."""
        budget = _MOST_FILL - int((self.sizes**2).sum())
        if budget < 0:
            return list(self.touching)
        near = {v: {u for e in edges for u in self.edges[e]} - {v} for v, edges in self.touching.items()}
        heap = sorted((len(others), variable) for variable, others in near.items())
        time: dict[int, int] = {}
        while heap:
            degree, variable = heapq.heappop(heap)
            if variable in time or degree != len(near[variable]):
                continue
            time[variable] = len(time)
            if (budget := budget - degree**2) < 0:
                return list(self.touching)
            for other in near[variable]:
                near[other] |= near[variable]
                near[other] -= {other, variable}
                heapq.heappush(heap, (len(near[other]), other))

        branches: dict[int, list[int]] = {variable: [] for variable in [*time, -1]}
        size: dict[int, int] = {}
        for variable in time:
            size[variable] = 1 + sum(size[branch] for branch in branches[variable])
            branches[min(near[variable], key=time.__getitem__, default=-1)].append(variable)
        order, stack = [], [-1]
        while stack:
            order.append(stack.pop())
            stack += sorted(branches[order[-1]], key=size.__getitem__, reverse=True)
        return order[1:]
