"""Evaluating gates exactly as polynomials in t, modulo one prime at a time.

Quadrature pays for the output's degree at every gate. Polynomials pay for each gate's own, which is far less
in a large circuit, where most gates are small. The backward pass keeps that saving. In place of a gate's
adjoint (the output's derivative by that gate) it holds the integrals of the adjoint times 1, t, t², …, up to
the gate's own degree.
"""

from __future__ import annotations

import numpy as np

from exactshap._support.deadline import Deadline, Progress
from exactshap._support.kernels import compiled, inlined, kernel
from exactshap.gates.arithmetic import Residues
from exactshap.gates.index import Index
from exactshap.gates.layout import Gates
from exactshap.gates.passes import Groups, integrate, integrate_slopes

HIGH_DEGREE = 64
"""From about this degree on, polynomials are faster than quadrature."""

_MANY_EDGES = 20_000  # with which a lower degree will do, if most gates have far less, as in deep trees
_MAX_COEFFICIENTS = 100_000_000
_RUN = 2000  # so many products of residues, each within 2⁵², fit in an int64


def integrate_exactly(
    gates: Gates,
    system: Residues,
    first: np.ndarray,
    last: np.ndarray,
    index: Index,
    degree: int,
    groups: Groups | None = None,
    deadline: Deadline | None = None,
) -> np.ndarray:
    """The residues of what `integrate` gives or, with groups, `integrate_slopes`, by the faster method.

    `degree` bounds the degree in t of what is integrated. With groups, only polynomials watch the deadline.
    """
    least = HIGH_DEGREE // 4 if len(gates.left) >= _MANY_EDGES else HIGH_DEGREE
    offset = _offsets(gates, first != last) if degree >= least and index.point is None else None
    if offset is None or offset[-1] > (
        _MAX_COEFFICIENTS if degree >= HIGH_DEGREE else gates.slots * degree / 4
    ):
        given = gates, system.table, first, last, system.rule(index, degree)
        return integrate(*given, deadline=deadline) if groups is None else integrate_slopes(*given, groups)
    totals = np.zeros((groups[1] + 1 if groups else 1, len(system.primes)))
    value, adjoint = (np.empty(offset[-1], dtype=np.int32) for _ in range(2))
    work, root = np.zeros(np.diff(offset).max(), dtype=np.int64), slice(offset[-2], None)
    means = system.moments(index, len(value[root]))
    with Progress("evaluating") as progress:
        for column, prime in enumerate(system.primes):
            if deadline:
                deadline.check()
            numbers = system.table[:, column].astype(np.int64)
            start, end = numbers[first], numbers[last]
            _forward(gates, offset, (start, end), prime, value, work)
            if groups is None:
                totals[0, column] = (value[root] * means[column] % prime).sum() % prime
            else:
                adjoint[: root.start], adjoint[root] = 0, means[column]
                _backward(gates, offset, prime, value, adjoint, work)
                slopes = (end - start) * adjoint[offset[: gates.inputs]] % prime
                totals[:-1, column] = np.bincount(groups[0] + 1, slopes, len(totals))[1:] % prime
                totals[-1, column] = value[root.start]
            progress.detail = f"prime {column + 1:,} of {len(system.primes):,}"
            if column:
                progress.refresh()
    return totals


@compiled
def _offsets(gates: Gates, varies: np.ndarray) -> np.ndarray:
    """Where each slot's coefficients start."""
    offset = np.zeros(gates.inputs + len(gates.start), dtype=np.int64)
    for k in range(gates.inputs):
        offset[k + 1] = offset[k] + 1 + varies[k]
    for g in range(len(gates.start) - 1):
        size = 1
        for e in range(gates.start[g], gates.start[g + 1]):
            a, b = gates.left[e], gates.right[e]
            size = max(size, offset[a + 1] - offset[a] + offset[b + 1] - offset[b] - 1)
        offset[gates.inputs + g + 1] = offset[gates.inputs + g] + size
    return offset


@inlined
def _reduced(x: int, prime: int) -> int:
    return x - int(x * (1.0 / prime)) * prime


@inlined
def _add_multiple(work: np.ndarray, factor: int, source: np.ndarray) -> None:
    for k in range(len(work)):
        work[k] += np.int64(factor) * np.int64(source[k])


@inlined
def _reduce(work: np.ndarray, prime: int) -> None:
    for k in range(len(work)):
        work[k] = _reduced(work[k], prime)


@inlined
def _move(work: np.ndarray, target: np.ndarray, prime: int) -> None:
    """Add the work to the target, and clear it."""
    for k in range(len(target)):
        target[k], work[k] = _reduced(target[k] + work[k], prime), 0


@kernel
def _forward(
    gates: Gates,
    offset: np.ndarray,
    ends: tuple[np.ndarray, ...],
    prime: int,
    value: np.ndarray,
    work: np.ndarray,
) -> None:
    start, end = ends
    for k in range(gates.inputs):
        value[offset[k + 1] - 1] = end[k] - start[k]
        value[offset[k]] = start[k]  # which overwrites the slope if there is none
    for g in range(len(gates.start) - 1):
        total, added = value[offset[gates.inputs + g] : offset[gates.inputs + g + 1]], 0
        for e in range(gates.start[g], gates.start[g + 1]):
            short = value[offset[gates.left[e]] : offset[gates.left[e] + 1]]
            long = value[offset[gates.right[e]] : offset[gates.right[e] + 1]]
            if len(short) > len(long):
                short, long = long, short
            for j in range(len(short)):
                _add_multiple(work[j : j + len(long)], short[j], long)
                added += 1
                if added % _RUN == 0:
                    _reduce(work[: len(total)], prime)
        total[:] = 0
        _move(work, total, prime)


@kernel
def _backward(
    gates: Gates, offset: np.ndarray, prime: int, value: np.ndarray, adjoint: np.ndarray, work: np.ndarray
) -> None:
    for g in range(len(gates.start) - 2, -1, -1):
        here = adjoint[offset[gates.inputs + g] : offset[gates.inputs + g + 1]]
        for e in range(2 * gates.start[g], 2 * gates.start[g + 1]):
            a, b = gates.left[e >> 1], gates.right[e >> 1]
            if e & 1:
                a, b = b, a
            other = value[offset[b] : offset[b + 1]]
            target = adjoint[offset[a] : offset[a] + 1 if a < gates.inputs else offset[a + 1]]
            for at in range(0, len(other), _RUN):
                part = other[at : at + _RUN]
                if len(target) > len(part):
                    for j in range(len(part)):
                        _add_multiple(work[: len(target)], part[j], here[at + j :])
                else:
                    for k in range(len(target)):
                        shifted, total = here[at + k :], np.int64(0)
                        for j in range(len(part)):
                            total += np.int64(part[j]) * np.int64(shifted[j])
                        work[k] = total
                _move(work, target, prime)
