"""Exact arithmetic that runs on the floating-point kernels.

Numbers are replaced by their residues modulo primes below 2²⁶. Sums of products of residues stay below 2⁵³,
so floats never round them. Enough primes determine the rational result, by the Chinese remainder theorem.
"""

from __future__ import annotations

from fractions import Fraction
from functools import cache, lru_cache
from itertools import count

import flint
import numpy as np

from exactshap._support.rationals import Rationals
from exactshap.gates.index import Index
from exactshap.gates.quadrature import Quadrature, exact_weights

PRIME_BITS = 26
ROUNDOFF = 2.0**-53
"""The greatest relative error of one floating-point operation."""
TINY = 2.0**-500
"""Error bounds treat smaller magnitudes as this one, so that no product of two of them underflows."""


class Residues:
    """Exact arithmetic on some numbers, for results that are multiples of 1/`denominator` below 2^`bits`.

    Every prime factor of a used number's denominator must divide `denominator`.
    """

    def __init__(self, numbers: Rationals, denominator: int, bits: int) -> None:
        self.denominator = denominator
        self.primes: list[int] = []
        self._product = 1
        usable = (prime for prime in map(_prime, count()) if denominator % prime)
        while self._product.bit_length() <= denominator.bit_length() + max(bits, 0) + 2:
            self.primes.append(next(usable))
            self._product *= self.primes[-1]
        cofactors = [self._product // prime for prime in self.primes]
        self._basis = np.array(
            [c * (denominator % p * pow(c, -1, p) % p) for c, p in zip(cofactors, self.primes, strict=True)],
            dtype=object,
        )
        self.table = self._reduce(numbers)
        self._rules: dict[tuple[Index, int], Quadrature] = {}
        self._moments: dict[Index, np.ndarray] = {}

    def _reduce(self, numbers: Rationals) -> np.ndarray:
        primes = np.array(self.primes, dtype=np.int64)
        tops, bottoms = numbers.ratios
        place: dict[int, int] = {}
        which = np.array([place.setdefault(bottom, len(place)) for bottom in bottoms], dtype=np.int64)
        base = _remainders(np.array(list(place), dtype=object), primes)
        inverse, exponent = np.ones_like(base), primes - 2  # Fermat's little theorem
        while exponent.any():
            inverse = np.where(exponent & 1, inverse * base % primes, inverse)
            base, exponent = base * base % primes, exponent >> 1
        return (_remainders(tops, primes) * inverse[which] % primes).astype(np.float64)

    def rule(self, index: Index, degree: int) -> Quadrature:
        """The nodes 0, 1, …, `degree` for each prime, whose residues are one column of the table.

        If the index has only one value of t, the nodes are 0 and that value.
        """
        if (index, degree) not in self._rules:
            if degree > 1 and (q := index.point) is not None:
                t = np.ravel([(0.0, q.numerator * pow(q.denominator, -1, p) % p) for p in self.primes])
                weight = np.resize([0.0, 1.0], len(t))
            else:
                t = np.tile(np.arange(degree + 1.0), len(self.primes))
                weight = np.concatenate([_weights_modulo(index, degree, p) for p in self.primes])
            column = np.repeat(np.arange(len(self.primes), dtype=np.int32), len(t) // len(self.primes))
            modulus = np.array(self.primes, dtype=np.float64)[column]
            self._rules[index, degree] = Quadrature(t, 1 - t, weight, column, modulus, 1 / modulus, 0 * t)
        return self._rules[index, degree]

    def moments(self, index: Index, count: int) -> np.ndarray:
        """The means of the first `count` powers of t, from t⁰ on, with a row for each prime."""
        if index not in self._moments or self._moments[index].shape[1] < count:
            means = Rationals.of(index.weight(power, 0) for power in range(count))
            self._moments[index] = self._reduce(means).T.astype(np.int64, order="C")
        return self._moments[index][:, :count]

    def numerators(self, totals: np.ndarray, scale: int = 1) -> np.ndarray:
        """For each row of residues, the result times `denominator` times `scale`, which is an integer."""
        half = self._product // 2
        return (totals.astype(np.int64).astype(object).dot(self._basis) * scale + half) % self._product - half

    def read(self, totals: np.ndarray) -> np.ndarray:
        """Each row of residues as a Fraction."""
        rows = list(map(bytes, np.ascontiguousarray(totals)))
        distinct = {row: k for k, row in enumerate(rows)}
        tops = self.numerators(totals[list(distinct.values())])
        known = {row: Fraction(top, self.denominator) for row, top in zip(distinct, tops, strict=True)}
        return np.array([known[row] for row in rows], dtype=object)


def _remainders(integers: np.ndarray, primes: np.ndarray) -> np.ndarray:
    try:
        return integers.astype(np.int64)[:, None] % primes
    except OverflowError:
        return (integers[:, None] % primes.astype(object)).astype(np.int64)


@cache
def _prime(k: int) -> int:
    """The primes below 2²⁶, counting down. Ask for them in order."""
    candidate = _prime(k - 1) - 2 if k else 2**PRIME_BITS - 1
    while not flint.fmpz(candidate).is_prime():
        candidate -= 2
    return candidate


@lru_cache(maxsize=4096)
def _weights_modulo(index: Index, degree: int, prime: int) -> np.ndarray:
    """The residues of `exact_weights`, as floats."""
    tops, bottom = exact_weights(index, degree)
    reduced = flint.nmod_poly(tops, prime) * pow(bottom, -1, prime)
    return np.array([*map(int, reduced.coeffs()), *[0] * (degree + 1 - reduced.length())], dtype=np.float64)
