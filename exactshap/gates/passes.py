"""Evaluating gates, and their derivatives, at every node of a quadrature rule at once.

Input k moves linearly from the number `first[k]` at t = 0 to the number `last[k]` at t = 1. Both are rows of
a table, which has one column of floats, or a column of residues for each prime.
"""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from exactshap._support.deadline import Deadline, Progress
from exactshap._support.kernels import kernel
from exactshap.gates.layout import Gates
from exactshap.gates.modular import add_product, reduced
from exactshap.gates.quadrature import Quadrature

Groups = tuple[np.ndarray, int]
"""Each input's group, or -1 for none, and the number of groups. An input in a group is a left operand."""

Inputs = tuple[np.ndarray, np.ndarray, np.ndarray]
"""The table, `first` and `last`."""


def integrate(
    gates: Gates,
    table: np.ndarray,
    first: np.ndarray,
    last: np.ndarray,
    rule: Quadrature,
    outputs: int = 1,
    deadline: Deadline | None = None,
) -> np.ndarray:
    """The integrals of the last few gates, in each column of the table."""
    totals = np.zeros((outputs, table.shape[1]))
    for block, (value,) in _buffered(rule, gates.slots, 1, deadline):
        _forward(gates, (table, first, last), block, value)
        _accumulate(value[len(value) - outputs :], block, totals)
    return totals


def integrate_slopes(
    gates: Gates,
    table: np.ndarray,
    first: np.ndarray,
    last: np.ndarray,
    rule: Quadrature,
    groups: Groups,
    deadline: Deadline | None = None,
) -> np.ndarray:
    """For each group of inputs, the integral of the output's derivative as that group alone moves.

    One more row holds the output at t = 0, if the rule has that node.
    """
    totals = np.zeros((groups[1] + 1, table.shape[1]))
    for block, buffers in _buffered(rule, gates.slots, 2, deadline):  # the values and the adjoints
        _forward(gates, (table, first, last), block, buffers[0])
        buffers[1].fill(0.0)
        _backward(gates, (table, first, last), block, buffers, groups[0], totals)
    return totals


def _buffered(
    rule: Quadrature, slots: int, count: int, deadline: Deadline | None
) -> Iterable[tuple[Quadrature, np.ndarray]]:
    """Blocks of nodes, each with `count` buffers of slots × nodes that reuse the same memory."""
    blocks = rule.blocks(count * slots)
    memory = np.empty(count * slots * len(blocks[0].t))
    with Progress("evaluating") as progress:
        for done, block in enumerate(blocks):
            yield block, memory[: count * slots * len(block.t)].reshape(count, slots, len(block.t))
            if deadline:
                deadline.check()
            progress.detail = f"part {done + 1:,} of {len(blocks):,}"
            if done:
                progress.refresh()


@kernel
def _forward(gates: Gates, inputs: Inputs, rule: Quadrature, value: np.ndarray) -> None:
    table, first, last = inputs
    for k in range(gates.inputs):
        start, end, own = table[first[k]], table[last[k]], value[k]
        for node in range(len(own)):
            own[node] = start[np.uint32(rule.column[node])]
        if first[k] != last[k]:
            for node in range(len(own)):
                own[node] = rule.s[node] * own[node] + rule.t[node] * end[np.uint32(rule.column[node])]
            for node in range(len(own)):
                own[node] = reduced(own[node], rule, node)
    for g in range(len(gates.start) - 1):
        total = value[gates.inputs + g]
        for node in range(len(total)):
            total[node] = rule.floor[node]
        for e in range(gates.start[g], gates.start[g + 1]):
            add_product(total, value[gates.left[e]], value[gates.right[e]], rule)


@kernel
def _accumulate(value: np.ndarray, rule: Quadrature, totals: np.ndarray) -> None:
    for row in range(len(totals)):
        for node in range(len(rule.t)):
            column = rule.column[node]
            totals[row, column] = reduced(
                totals[row, column] + rule.weight[node] * value[row, node], rule, node
            )


@kernel
def _backward(
    gates: Gates,
    inputs: Inputs,
    rule: Quadrature,
    buffers: np.ndarray,
    group: np.ndarray,
    totals: np.ndarray,
) -> None:
    (table, first, last), value, adjoint = inputs, buffers[0], buffers[1]
    for node in range(len(rule.t)):
        adjoint[-1, node] = rule.weight[node]
        if rule.t[node] == 0:
            totals[-1, rule.column[node]] = value[-1, node]
    for g in range(len(gates.start) - 2, -1, -1):
        here = adjoint[gates.inputs + g]
        for e in range(gates.start[g], gates.start[g + 1]):
            a, b = gates.left[e], gates.right[e]
            if a >= gates.inputs or group[a] >= 0:
                add_product(adjoint[a], here, value[b], rule)
            if b >= gates.inputs:
                add_product(adjoint[b], here, value[a], rule)
    for k in range(gates.inputs):
        if group[k] >= 0:
            start, end, total = table[first[k]], table[last[k]], totals[group[k]]
            for node in range(len(rule.t)):
                column = np.uint32(rule.column[node])
                term = adjoint[k, node] * (end[column] - start[column])
                total[column] = reduced(total[column] + term, rule, node)
