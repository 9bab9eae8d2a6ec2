"""Lowering a circuit to decomposable gates, which merges the tests of one feature along each path.

A decision whose feature is tested again below does not multiply by its literal at once. The literal stays
pending, later tests narrow it, and it is multiplied in on the first edge below which the feature is unused.
The columns of a group count as one feature, so a group's tests on a path merge into one literal too.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from exactshap._support.kernels import inlined, kernel
from exactshap._support.rationals import Rationals
from exactshap.circuit.cells import CellSets
from exactshap.circuit.ir import CONSTANT, DECISION, PRODUCT, CircuitIR, Nodes
from exactshap.circuit.literals import Literals
from exactshap.errors import LimitError
from exactshap.gates.layout import Gates

MAX_EDGES = 100_000_000
SPARE_EDGES = 10_000_000
"""Lowering may make this many edges, and 100 for each of the circuit's own. Shared rules can need more."""

_ZERO = -1  # While lowering: a gate goes by its last edge, and input k is -2 - k.
_ONE = -2
_LAST = np.True_
_UNKNOWN = 1 << 62
_widened: Any = np.int64  # in a kernel, `int` leaves an int32 as it is


class Lowered(NamedTuple):
    """Gates whose inputs are the `constants`, the first of which is 1, and then the `literals`.

    A literal is only ever a left operand, in a gate whose left operands are all literals of one feature.
    """

    gates: Gates
    constants: Rationals
    literals: Literals


def lower(circuit: CircuitIR) -> Lowered:
    most = min(SPARE_EDGES + 100 * len(circuit.nodes.child), MAX_EDGES)
    if (made := _unfolded(circuit, most)) is None:
        remedy = "use smaller groups, or " if circuit.grouping else "use "
        raise LimitError(
            f"merging this model's repeated tests takes more than {most:,} edges: "
            f"{remedy}fewer or shallower trees, or write shared rules as a formula"
        )
    edges, literals = made
    constants = Rationals.join(Rationals(np.ones(1)), circuit.numbers)
    inputs, ends = len(constants) + len(literals.feature), edges[:, 2].cumsum(dtype=np.int32)
    slots = np.concatenate([ends + (inputs - 1), np.arange(inputs - 1, -2, -1, dtype=np.int32)])
    start = np.append(0, edges[:, 2].nonzero()[0] + 1 if len(edges) else 0).astype(np.int32)
    return Lowered(Gates(inputs, start, slots[edges[:, 0]], slots[edges[:, 1]]), constants, literals)


def _unfolded(circuit: CircuitIR, most: int) -> tuple[np.ndarray, Literals] | None:
    """Each edge's two operands and whether it ends a gate, and the literals. None if there are too many."""
    nodes, tests, signs = circuit.nodes, circuit.tests, circuit.numbers.signs
    decisions, leaves = (nodes.kind == DECISION).nonzero()[0], (nodes.kind == CONSTANT).nonzero()[0]
    tested = np.full(len(circuit), -1)
    tested[decisions] = circuit.players[tests.feature[nodes.label[decisions]]]
    retested = _retested(nodes, tested, len(circuit.features))
    bit = np.where(retested, retested.cumsum() - 1, -1)
    scope = _scopes(nodes, tested, bit, (int(retested.sum()) + 63) // 64)
    sizes = np.array([domain.size for domain in circuit.domains], dtype=np.int64)
    step = len(nodes.child) + len(tests.bounds) + len(bit) + 2  # the most that one step adds to any array
    room = min(3 * step, most)
    while True:
        done = np.full(len(circuit), _UNKNOWN)
        done[leaves] = np.where(signs[nodes.label[leaves]], -3 - nodes.label[leaves], _ZERO)
        edges, sets = np.empty((room + step, 3), np.int32), np.empty((3, room + 2), np.int32)
        bounds, sets[0, 0] = np.empty(room + step, np.int32), 0
        scratch = (
            np.full(2 * len(tests.feature), -1),
            np.full(len(bit), -1),
            np.empty(len(bit), np.int64),
            np.empty((len(circuit), 5), np.int64),
            np.empty((2 * len(nodes.child), 2), np.int64),
        )
        used = count = 0
        if done[-1] == _UNKNOWN:
            given = nodes, tests, -3 - len(signs), sizes, tested, bit, scope
            used, count = _lower(*given, room, scratch, done, edges, *sets, bounds)
        if done[-1] != _UNKNOWN:
            break
        if room == most:
            return None
        room = min(4 * room, most)
    if done[-1] == _ZERO:
        used = 0
    elif done[-1] != used - 1:  # the output must be the last gate
        edges[used], used = (_ONE, done[-1], _LAST), used + 1
    start, column, outer = sets[0, : count + 1].copy(), *sets[1:, :count].copy()
    return edges[:used], Literals(circuit.players[column], start, bounds[: start[-1]].copy(), column, outer)


def _retested(nodes: Nodes, tested: np.ndarray, features: int) -> np.ndarray:
    """Which features some path tests twice. Takes 64 features at a time, to keep memory linear."""
    retested = np.zeros(features, dtype=bool)
    decisions = np.flatnonzero(tested >= 0)
    group = tested[decisions] // 64
    for word in np.bincount(group).nonzero()[0]:
        offset = np.arange(features) - 64 * word
        bit = np.where((offset >= 0) & (offset < 64), offset, -1)
        scope = _scopes(nodes, tested, bit, 1)[:, 0]
        here = decisions[group == word]
        below = scope[nodes.child[nodes.start[here]]] | scope[nodes.child[nodes.start[here] + 1]]
        retested[tested[here[(below >> bit[tested[here]]) & 1 == 1]]] = True
    return retested


def _scopes(nodes: Nodes, tested: np.ndarray, bit: np.ndarray, words: int) -> np.ndarray:
    """The features tested at or below each node, among those that have a bit."""
    scope, own = np.zeros((len(tested), words), dtype=np.int64), np.append(bit, -1)[tested]
    _fill_scopes(nodes.start, nodes.child, own, scope)
    return scope


@kernel
def _fill_scopes(start: np.ndarray, child: np.ndarray, own: np.ndarray, scope: np.ndarray) -> None:
    for node in range(len(own)):
        for word in range(scope.shape[1]):
            bits = (own[node] >> 6 == word) << (own[node] & 63)
            for edge in range(start[node], start[node + 1]):
                bits |= scope[child[edge], word]
            scope[node, word] = bits


@kernel
def _lower(
    nodes: Nodes,
    tests: CellSets,
    first_literal: int,
    sizes: np.ndarray,
    tested: np.ndarray,
    bit: np.ndarray,
    scope: np.ndarray,
    room: int,
    scratch: tuple[np.ndarray, ...],
    done: np.ndarray,
    edges: np.ndarray,
    set_start: np.ndarray,
    set_column: np.ndarray,
    set_outer: np.ndarray,
    bounds: np.ndarray,
) -> tuple[int, int]:
    """Goes depth first until the root is `done` or the room is used up. Counts the edges and the literals.

    `done` has a node's result where none of its features is pending. `plain` has the literals of the tests
    that nothing narrows, `narrowed` each feature's pending literal, and `pending` the features that have had
    one on this path. `operands` has the finished edges of the open nodes.
    """
    kind, label, start, child, weight = nodes
    plain, narrowed, pending, stack, operands = scratch
    used = count = waiting = top = depth = base = _widened(0)
    node, outer, shared = len(kind) - 1, base - 1, base + 1  # `outer` is the literal pending on entry
    edge = _widened(start[node])
    while used <= room and count <= room and set_start[count] <= room:
        if edge < start[node + 1]:
            feature, below, result = tested[node], _widened(child[edge]), _UNKNOWN
            if feature >= 0:
                test, side = label[node], edge - start[node]
                literal = plain[2 * test + side] if outer < 0 else -1
                if literal < 0:
                    literal, count, column = count, count + 1, tests.feature[test]
                    same = outer >= 0 and set_column[outer] == column
                    set_column[literal], set_outer[literal] = column, set_outer[outer] if same else outer
                    intersect(
                        tests, test, side, sizes[column], outer if same else -1, literal, set_start, bounds
                    )
                    if outer < 0:
                        plain[2 * test + side] = literal
                narrowed[feature] = literal
                if set_start[literal] == set_start[literal + 1]:
                    result = _ZERO
                if outer < 0 and _has(scope, below, bit[feature]):
                    pending[waiting], waiting = feature, waiting + 1
            free = 1
            for k in range(waiting):
                free &= not _has(scope, below, bit[pending[k]])
            if free and result == _UNKNOWN:
                result = done[below]
            if result == _UNKNOWN:
                stack[depth, 0], stack[depth, 1], stack[depth, 2] = node, edge, base
                stack[depth, 3], stack[depth, 4] = outer, shared
                node, edge, base, shared, depth = below, _widened(start[below]), top, free, depth + 1
                outer = narrowed[tested[node]] if tested[node] >= 0 else -1
                continue
        else:
            result = _ZERO
            if kind[node] != PRODUCT and top > base:
                if kind[node] == DECISION and (operands[base, 0] == _ONE) != (operands[top - 1, 0] == _ONE):
                    at = base + (operands[base, 0] == _ONE)  # a literal shares no gate with a constant
                    used = _add_edge(edges, used, operands[at, 0], operands[at, 1], _LAST)
                    operands[at, 0], operands[at, 1] = _ONE, used - 1
                for at in range(base, top):
                    used = _add_edge(edges, used, operands[at, 0], operands[at, 1], at == top - 1)
                result = used - 1
            elif kind[node] == PRODUCT and top - base == edge - start[node]:  # no factor is zero
                for at in range(base, 2 * top - base - 2, 2):  # pair them off, into a balanced tree
                    used = _add_edge(edges, used, operands[at, 1], operands[at + 1, 1], _LAST)
                    operands[top, 1], top = used - 1, top + 1
                result = operands[top - 1, 1]
            if shared:
                done[node] = result
            if not depth:
                break
            below, top, depth = node, base, depth - 1
            node, edge, base = stack[depth, 0], stack[depth, 1], stack[depth, 2]
            feature, outer, shared = tested[node], stack[depth, 3], stack[depth, 4]

        if result != _ZERO and kind[node] != PRODUCT:
            for k in range(waiting):
                other = pending[k]
                if other != feature and _has(scope, node, bit[other]) and not _has(scope, below, bit[other]):
                    used = _add_edge(edges, used, first_literal - narrowed[other], result, _LAST)
                    result = used - 1
        factor = -3 - weight[edge]  # 1, unless the node is a sum
        if feature >= 0:
            if not _has(scope, below, bit[feature]):
                factor = first_literal - narrowed[feature]
            elif outer < 0:
                waiting -= 1
            narrowed[feature] = outer
        if result != _ZERO:
            operands[top, 0], operands[top, 1], top = factor, result, top + 1
        edge += 1
    return used, count


@inlined
def _has(scope: np.ndarray, node: int, bit: int) -> bool:
    return bit >= 0 and scope[node, bit >> 6] >> (bit & 63) & 1 == 1


@inlined
def _add_edge(edges: np.ndarray, used: int, left: int, right: int, last: bool) -> int:
    edges[used, 0], edges[used, 1], edges[used, 2] = left, right, last
    return used + 1


@kernel
def intersect(
    tests: CellSets,
    test: int,
    side: int,
    size: int,
    outer: int,
    new: int,
    start: np.ndarray,
    bounds: np.ndarray,
) -> None:
    """Set `new` becomes the cells of set `outer` (all cells if it is -1) that go to this side of the test.

    It is written after the sets before it, and takes at most two more bounds than the tests have in all.
    """
    a, a_end, end = _widened(tests.start[test]), tests.start[test + 1], _widened(start[new])
    b, b_end = (
        _widened(start[outer]) if outer >= 0 else end,
        _widened(start[outer + 1]) if outer >= 0 else end,
    )
    in_test, in_outer, inside, cell = side == 0, outer < 0, False, 0
    while cell < size:
        while a < a_end and tests.bounds[a] <= cell:
            in_test, a = not in_test, a + 1
        while b < b_end and bounds[b] <= cell:
            in_outer, b = not in_outer, b + 1
        if inside != (in_test and in_outer):
            inside, bounds[end], end = not inside, cell, end + 1
        cell = tests.bounds[a] if a < a_end else size
        if b < b_end and bounds[b] < cell:
            cell = bounds[b]
    bounds[end], start[new + 1] = size, end + inside
