"""Exact scores at many points of a band, from one pass over the model's paths for each point.

Let each feature be absent with probability s. A literal of probability p then holds with probability s·p if
the entity fails it, and 1 − s·(1 − p) if the entity passes it. A path's probability is the product of these,
a polynomial in s. A score is the index's mean, over s, of what the paths gain when its feature is present.

Only the passed literals make that polynomial longer. In a tree they are few, so a pass over the paths is
quicker than one over the gates. All of this runs modulo primes, which serve every point of the band.
"""

from __future__ import annotations

import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from exactshap._support.kernels import inlined, kernel
from exactshap._support.rationals import Rationals
from exactshap.circuit import Circuit
from exactshap.circuit.cells import CellSets
from exactshap.circuit.extent import output_width
from exactshap.circuit.paths import paths
from exactshap.gates.arithmetic import Residues
from exactshap.gates.grid import common_denominator
from exactshap.gates.index import Index, moments
from exactshap.gates.modular import add, add_product, multiply, reduced
from exactshap.gates.products import Lists
from exactshap.gates.quadrature import Quadrature


class PathScorer:
    """Scores a circuit under masses that are integers, and sum to `total` for each feature.

    `sets` has the circuit's literals, with the cells of all features numbered in one sequence. No path has
    more than `degree` literals.
    """

    def __init__(self, circuit: Circuit, sets: CellSets, degree: int, total: int, index: Index) -> None:
        gates, given, literals = circuit.lowered
        constants, which = given.distinct(np.arange(len(given)))  # a forest's leaves are often equal
        powers = [index.weight(0, k) for k in range(degree)]  # the means of 1, s, s², …
        numbers = Rationals.join(constants, Rationals.of([Fraction(1, total), *powers]))
        player = np.append(np.full(len(given), -1), literals.feature)
        corners = np.append(which, np.full(len(literals.feature), len(constants)))[:, None]
        worths = common_denominator(gates, numbers, corners, player, degree)
        bits = math.ceil(output_width(circuit)).bit_length()
        self._system = Residues(numbers, worths * moments(index, degree)[1], bits)
        self._rule = self._system.rule(index, 0)  # one node for each prime
        self._constants, (self._step,), self._powers = np.split(
            self._system.table, np.add(len(constants), [0, 1])
        )
        self._literals, (factors, own, *_) = sets._replace(feature=literals.feature), paths(circuit)
        self._paths, self._features = (factors, Lists(own.start, which[1:][own.items])), len(circuit.features)

    def scores(self, holding: np.ndarray, masses: np.ndarray) -> list[Fraction]:
        """`holding` marks the literals that the entity passes. `masses` has each feature's cells in turn."""
        primes, filled = np.array(self._system.primes), masses != 0
        shares = (masses[filled, None] % primes).astype(np.int64) * self._step.astype(np.int64) % primes
        below = np.vstack([0 * primes, shares]).cumsum(axis=0) % primes * 1.0
        tables = _Tables(self._constants, self._powers, below, np.append(0, filled.cumsum()))
        totals, longest = np.zeros((self._features, len(primes))), len(self._powers)
        work = np.empty((2, longest + 2, len(primes))), np.empty((2, longest + 1), np.uint32)
        _add_paths(*self._paths, self._literals, holding, tables, self._rule, work, totals)
        return self._system.read(totals % primes).tolist()


class _Tables(NamedTuple):
    """Numbers as rows of residues. The probability of all cells before cell c is `below[place[c]]`."""

    constants: np.ndarray
    powers: np.ndarray
    below: np.ndarray
    place: np.ndarray


@kernel
def _add_paths(
    factors: Lists,
    constants: Lists,
    literals: CellSets,
    holding: np.ndarray,
    tables: _Tables,
    rule: Quadrature,
    work: tuple[np.ndarray, np.ndarray],
    totals: np.ndarray,
) -> None:
    """Adds each path's part of each score to `totals`, unreduced, since paths are fewer than 2²⁷.

    A path's value is s^failed times `polynomial`, which has the factor 1 − s × `rest[n]` for passed literal
    n. `quotient` runs through the coefficients of `rest[n]` times the polynomial without that factor.
    """
    rows, (fails, passes) = work[0], (work[1][0], work[1][1])
    polynomial, rest, total, quotient = rows[0], rows[1], rows[0, -1], rows[1, -1]
    constant = polynomial[0]
    for path in range(len(factors.start) - 1):
        failed = passed = 0
        for k in factors.items[factors.start[path] : factors.start[path + 1]]:
            fails[failed] = passes[passed] = k
            failed, passed = failed + (not holding[k]), passed + holding[k]
        _fill(constant, 1.0)
        for k in fails[:failed]:
            if not _probability(total, literals, k, tables, rule):
                break
            multiply(constant, constant, total, rule)
        else:
            for k in constants.items[constants.start[path] : constants.start[path + 1]]:
                multiply(constant, constant, tables.constants[k], rule)
            for n in range(passed):
                _probability(total, literals, passes[n], tables, rule)
                for prime in range(len(total)):
                    total[prime] -= 1
                    rest[n, prime], polynomial[n + 1, prime] = -total[prime], 0.0
                for power in range(n, -1, -1):
                    add_product(polynomial[power + 1], polynomial[power], total, rule)
            # Setting a failed literal's feature loses the path's value over s, whichever literal it is.
            _fill(total, 0.0)
            for power in range(passed + 1 if failed else 0):
                add_product(total, polynomial[power], tables.powers[failed - 1 + power], rule)
            for k in fails[:failed]:
                add(totals[literals.feature[k]], total, -1.0)
            # Setting a passed literal's feature gains 1 − p times the path's value without that literal.
            for n in range(passed):
                _fill(total, 0.0)
                _fill(quotient, 0.0)
                for power in range(passed):
                    for prime in range(len(total)):
                        coefficient = quotient[prime] + polynomial[power, prime]
                        quotient[prime] = reduced(coefficient * rest[n, prime], rule, prime)
                    add_product(total, quotient, tables.powers[failed + power], rule)
                add(totals[literals.feature[passes[n]]], total, 1.0)


@inlined
def _probability(out: np.ndarray, literals: CellSets, k: int, tables: _Tables, rule: Quadrature) -> bool:
    """Writes literal k's probability, and says whether it is above 0."""
    possible = False
    _fill(out, 0.0)
    for at in range(literals.start[k], literals.start[k + 1], 2):
        first, end = tables.place[literals.bounds[at]], tables.place[literals.bounds[at + 1]]
        possible |= first < end
        for prime in range(len(out)):
            out[prime] = reduced(
                out[prime] + tables.below[end, prime] - tables.below[first, prime], rule, prime
            )
    return possible


@inlined
def _fill(out: np.ndarray, x: float) -> None:
    for prime in range(len(out)):
        out[prime] = x
