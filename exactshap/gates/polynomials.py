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
from exactshap.gates.factoring import factored
from exactshap.gates.index import Index
from exactshap.gates.layout import Gates
from exactshap.gates.passes import Groups, Inputs, integrate, integrate_slopes

HIGH_DEGREE = 64
"""From about this degree on, polynomials are faster than quadrature."""

_MANY_EDGES = 20_000  # with which a lower degree will do, if most gates have far less, as in deep trees
_MAX_COEFFICIENTS = 100_000_000
_RUN = 2000  # so many products of residues, each about 2⁵² at most, fit in an int64 with a block to spare
_BLOCK = 8  # multiples that are added in one go, which is twice as quick as one at a time
_WORTH_FACTORING = 50_000  # multiplications for each edge, which take several times as long as factoring


def integrate_exactly(
    gates: Gates,
    system: Residues,
    inputs: Inputs,
    index: Index,
    degree: int,
    deadline: Deadline | None = None,
    *,
    outputs: int = 1,
    groups: Groups | None = None,
) -> np.ndarray:
    """The residues of what `integrate` gives or, with groups, `integrate_slopes`, by the faster method.

    `degree` bounds the degree in t of what is integrated.
    """
    table, first, last = inputs
    least = HIGH_DEGREE // 4 if len(gates.left) >= _MANY_EDGES else HIGH_DEGREE
    most = _MAX_COEFFICIENTS if degree >= HIGH_DEGREE else gates.slots * degree / 4
    if degree < least or index.point is not None or _offsets(gates, first != last)[-1] > most:
        if groups is None:
            return integrate(gates, *inputs, system.rule(index, degree), outputs, deadline)
        return integrate_slopes(gates, *inputs, system.rule(index, degree), groups, deadline)
    count = multiplications(gates, first != last).sum()
    if outputs == 1 and count * len(system.primes) > _WORTH_FACTORING * len(gates.left):
        is_one = (first == last) & (table == 1).all(axis=1)[first]
        other = factored(gates, is_one, deadline or Deadline()) if is_one[0] else gates
        if multiplications(other, first != last).sum() < count:
            gates = other
    return _by_polynomials(gates, system, inputs, index, deadline, outputs, groups)


def multiplications(gates: Gates, varies: np.ndarray) -> np.ndarray:
    """How many each edge takes for one prime, when the marked inputs vary with t."""
    sizes = np.diff(_offsets(gates, varies))
    return np.asarray(sizes[gates.left] * sizes[gates.right])


def _by_polynomials(
    gates: Gates,
    system: Residues,
    inputs: Inputs,
    index: Index,
    deadline: Deadline | None,
    outputs: int,
    groups: Groups | None,
) -> np.ndarray:
    table, first, last = inputs
    offset = _offsets(gates, first != last)
    totals = np.zeros((groups[1] + 1 if groups else outputs, len(system.primes)))
    value, adjoint = (np.empty(offset[-1], dtype=np.int32) for _ in range(2))
    room = np.diff(offset).max() + 2 * _BLOCK
    work, padded = np.zeros(room, dtype=np.int64), np.zeros(room, dtype=np.int32)
    root = offset[-1 - outputs]
    bounds = offset[-1 - outputs :] - root  # of each output's coefficients
    powers = np.arange(bounds[-1]) - np.repeat(bounds[:-1], np.diff(bounds))
    means = system.moments(index, powers.max(initial=0) + 1)
    if groups:
        is_wanted = np.diff(_offsets(gates, groups[0] >= 0)) > 1  # the slots with a group's input below them
    with Progress("evaluating") as progress:
        for column, prime in enumerate(system.primes):
            if deadline:
                deadline.check()
            numbers = table[:, column].astype(np.int64)
            start, end = numbers[first], numbers[last]
            _forward(gates, offset, (start, end), prime, value, work, padded)
            if groups is None:
                terms = value[root:] * means[column, powers] % prime
                totals[:, column] = np.add.reduceat(terms, bounds[:-1]) % prime
            else:
                adjoint[:root], adjoint[root:] = 0, means[column]
                _backward(gates, offset, is_wanted, prime, value, adjoint, work)
                slopes = (end - start) * adjoint[offset[: gates.inputs]] % prime
                totals[:-1, column] = np.bincount(groups[0] + 1, slopes, len(totals))[1:] % prime
                totals[-1, column] = value[root]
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
def _add_block(work: np.ndarray, factors: np.ndarray, source: np.ndarray) -> None:
    """Add `factors[j]` times `source[j:]`, for each j in a block."""
    for k in range(len(work)):
        total = work[k]
        for j in range(_BLOCK):
            total += np.int64(factors[j]) * np.int64(source[k + j])
        work[k] = total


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
    padded: np.ndarray,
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
            blocked = len(short) - len(short) % _BLOCK
            for k in range(len(long) + _BLOCK if blocked else 0):  # a block reads zeros past both ends
                padded[_BLOCK - 1 + k] = long[k] if k < len(long) else 0
            j = 0
            while j < len(short):
                if j < blocked:
                    _add_block(work[j : j + len(long) + _BLOCK - 1], short[j : j + _BLOCK][::-1], padded)
                else:
                    _add_multiple(work[j : j + len(long)], short[j], long)
                step = _BLOCK if j < blocked else 1
                j, added = j + step, added + step
                if added >= _RUN:
                    _reduce(work[: len(total)], prime)
                    added = 0
        total[:] = 0
        _move(work, total, prime)


@kernel
def _backward(
    gates: Gates,
    offset: np.ndarray,
    is_wanted: np.ndarray,
    prime: int,
    value: np.ndarray,
    adjoint: np.ndarray,
    work: np.ndarray,
) -> None:
    for g in range(len(gates.start) - 2, -1, -1):
        here = adjoint[offset[gates.inputs + g] : offset[gates.inputs + g + 1]]
        for e in range(2 * gates.start[g], 2 * gates.start[g + 1]):
            a, b = gates.left[e >> 1], gates.right[e >> 1]
            if e & 1:
                a, b = b, a
            if not is_wanted[a]:
                continue
            other = value[offset[b] : offset[b + 1]]
            target = adjoint[offset[a] : offset[a] + 1 if a < gates.inputs else offset[a + 1]]
            for at in range(0, len(other), _RUN):
                part = other[at : at + _RUN]
                if len(target) > min(len(part), 8 * _BLOCK):
                    blocked = len(part) - len(part) % _BLOCK
                    for j in range(0, blocked, _BLOCK):
                        _add_block(work[: len(target)], part[j:], here[at + j :])
                    for j in range(blocked, len(part)):
                        _add_multiple(work[: len(target)], part[j], here[at + j :])
                else:
                    for k in range(len(target)):
                        shifted, total = here[at + k :], np.int64(0)
                        for j in range(len(part)):
                            total += np.int64(part[j]) * np.int64(shifted[j])
                        work[k] = total
                _move(work, target, prime)
