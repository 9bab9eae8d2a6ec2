"""Evaluating gates, and their derivatives, in every lane at once.

Input k slides from the number `first[k]` at t = 0 to the number `last[k]` at t = 1, both rows of a table.
"""

from __future__ import annotations

import numpy as np
from numba import njit

from exactshap.gates.arithmetic import Lanes
from exactshap.gates.layout import Gates


def integrate(
    gates: Gates, table: np.ndarray, first: np.ndarray, last: np.ndarray, lanes: Lanes, outputs: int = 1
) -> np.ndarray:
    """The integrals of the last few gates, in each column of the table."""
    totals = np.zeros((outputs, table.shape[1]))
    for block in lanes.blocks(gates.slots):
        _integrate(gates, table, first, last, block, totals)
    return totals


def integrate_slopes(
    gates: Gates,
    table: np.ndarray,
    first: np.ndarray,
    last: np.ndarray,
    lanes: Lanes,
    group: np.ndarray,
    groups: int,
) -> np.ndarray:
    """For each group of inputs, the integral of the output's derivative as that group alone slides.

    One more row holds the output at t = 0. An input of group -1 belongs to none.
    """
    totals = np.zeros((groups + 1, table.shape[1]))
    for block in lanes.blocks(2 * gates.slots):
        _integrate_slopes(gates, table, first, last, block, group, totals)
    return totals


@njit(cache=True, inline="always")
def _reduced(x: float, lanes: Lanes, lane: int) -> float:
    return x - np.rint(x * lanes.inverse[lane]) * lanes.modulus[lane]


@njit(cache=True)
def _forward(
    gates: Gates, table: np.ndarray, first: np.ndarray, last: np.ndarray, lanes: Lanes
) -> np.ndarray:
    width = len(lanes.t)
    value = np.empty((gates.inputs + len(gates.start) - 1, width))
    for k in range(gates.inputs):
        for lane in range(width):
            column = lanes.column[lane]
            slid = lanes.s[lane] * table[first[k], column] + lanes.t[lane] * table[last[k], column]
            value[k, lane] = _reduced(slid, lanes, lane)
    total = np.empty(width)
    for g in range(len(gates.start) - 1):
        for lane in range(width):
            total[lane] = lanes.floor[lane]
        for e in range(gates.start[g], gates.start[g + 1]):
            a, b = np.uint32(gates.left[e]), np.uint32(gates.right[e])
            for lane in range(width):
                total[lane] = _reduced(total[lane] + value[a, lane] * value[b, lane], lanes, lane)
        slot = np.uint32(gates.inputs + g)
        for lane in range(width):
            value[slot, lane] = total[lane]
    return value


@njit(cache=True)
def _integrate(
    gates: Gates, table: np.ndarray, first: np.ndarray, last: np.ndarray, lanes: Lanes, totals: np.ndarray
) -> None:
    value = _forward(gates, table, first, last, lanes)
    offset = len(value) - len(totals)
    for row in range(len(totals)):
        for lane in range(len(lanes.t)):
            column = lanes.column[lane]
            term = lanes.weight[lane] * value[offset + row, lane]
            totals[row, column] = _reduced(totals[row, column] + term, lanes, lane)


@njit(cache=True)
def _integrate_slopes(
    gates: Gates,
    table: np.ndarray,
    first: np.ndarray,
    last: np.ndarray,
    lanes: Lanes,
    group: np.ndarray,
    totals: np.ndarray,
) -> None:
    width = len(lanes.t)
    value = _forward(gates, table, first, last, lanes)
    adjoint = np.zeros(value.shape)
    here = np.empty(width)
    for lane in range(width):
        adjoint[-1, lane] = lanes.weight[lane]
        if lanes.t[lane] == 0:
            totals[-1, lanes.column[lane]] = value[-1, lane]
    for g in range(len(gates.start) - 2, -1, -1):
        slot = np.uint32(gates.inputs + g)
        for lane in range(width):
            here[lane] = adjoint[slot, lane]
        for e in range(gates.start[g], gates.start[g + 1]):
            a, b = np.uint32(gates.left[e]), np.uint32(gates.right[e])
            for _ in range(2):
                if a >= gates.inputs or group[a] >= 0:
                    for lane in range(width):
                        adjoint[a, lane] = _reduced(
                            adjoint[a, lane] + here[lane] * value[b, lane], lanes, lane
                        )
                a, b = b, a
    for k in range(gates.inputs):
        if group[k] >= 0:
            for lane in range(width):
                column = lanes.column[lane]
                term = adjoint[k, lane] * (table[last[k], column] - table[first[k], column])
                totals[group[k], column] = _reduced(totals[group[k], column] + term, lanes, lane)
