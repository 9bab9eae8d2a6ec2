"""What is known about an exact result before it is computed: a denominator, and a bound on its size."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from fractions import Fraction

import numpy as np

from exactshap._support.kernels import compiled
from exactshap._support.rationals import Rationals
from exactshap.gates.arithmetic import Residues
from exactshap.gates.layout import Gates, heaviest_product

Coordinates = Sequence[Fraction | int]
"""A coordinate in [0, 1] for each variable."""


@dataclass(frozen=True, eq=False)
class Grid:
    """Some input `numbers`, for results that are multiples of 1/`denominator` and below 2^`bits` in size."""

    numbers: Rationals
    denominator: int
    bits: int
    _residues: dict[int, Residues] = field(default_factory=dict, repr=False)

    def residues(self, spare_bits: int = 0) -> Residues:
        """Exact arithmetic for such results, and for ones up to `spare_bits` longer."""
        spare_bits = 24 * max(1, math.ceil(spare_bits / 24))
        if spare_bits not in self._residues:
            self._residues[spare_bits] = Residues(self.numbers, self.denominator, self.bits + spare_bits)
        return self._residues[spare_bits]


def interpolate(
    numbers: Rationals, ends: np.ndarray, variable: np.ndarray, point: Coordinates
) -> tuple[Rationals, np.ndarray]:
    """The number that each pair of `ends` takes at its variable's coordinate, as an index into the numbers.

    The numbers are extended if the point is not a vertex. Variable -1 stays at its first end.
    """
    sides = np.array([1 if z == 1 else 0 if z == 0 else -1 for z in point] + [0], dtype=np.int8)[variable]
    index = np.where(sides == 1, ends[:, 1], ends[:, 0])
    inner = np.flatnonzero(sides < 0)
    if not len(inner):
        return numbers, index
    place: dict[tuple[int, int, int, int], int] = {}
    ratios = [z.as_integer_ratio() for z in point]
    index[inner] = [
        place.setdefault((low, high, *ratios[j]), len(numbers) + len(place))
        for (low, high), j in zip(ends[inner].tolist(), variable[inner].tolist(), strict=True)
    ]
    tops, bottoms = numbers.ratios
    between = [
        Fraction(tops[a] * bottoms[b] * (q - p) + tops[b] * bottoms[a] * p, bottoms[a] * bottoms[b] * q)
        for a, b, p, q in place
    ]
    return Rationals.join(numbers, Rationals.of(between)), index


def refine(grid: Grid, numbers: Rationals, point: Coordinates) -> Grid:
    """The grid of the results at a point inside the box, given the numbers that `interpolate` made for it."""
    if numbers is grid.numbers:
        return grid
    return Grid(numbers, grid.denominator * math.prod(z.denominator for z in point), grid.bits)


def common_denominator(
    gates: Gates, numbers: Rationals, corners: np.ndarray, group: np.ndarray, degree: int
) -> int:
    """A denominator for the output, when input k is any integer combination of the numbers `corners[k]`.

    No product holds two inputs of one group, or more than `degree` inputs that are in groups.
    """
    bottoms = numbers.ratios[1]
    grouped = group >= 0
    each: dict[int, int] = {}
    for key in np.unique(group[grouped, None].astype(np.int64) * len(numbers) + corners[grouped]).tolist():
        owner, index = divmod(key, len(numbers))
        each[owner] = math.lcm(each.get(owner, 1), bottoms[index])
    of_groups = math.prod(each.values())
    shared = math.lcm(*each.values())
    if degree < len(each) and shared.bit_length() * degree < 64 * of_groups.bit_length():
        of_groups = math.gcd(of_groups, shared**degree)

    # The other inputs are mostly floats, so their powers of two are counted apart from their odd parts.
    powers = bottoms & -bottoms
    odd = bottoms // powers
    twos = np.array([power.bit_length() - 1 for power in powers], dtype=np.int64)[corners].max(axis=1)
    has_odd = (odd != 1)[corners].any(axis=1) & ~grouped
    of_others = math.lcm(*set(odd[corners[has_odd]].flat)) ** heaviest_product(
        gates, has_odd.astype(np.int64)
    )
    return of_groups * of_others << heaviest_product(gates, twos * ~grouped)


def magnitude_bits(gates: Gates, numbers: Rationals, corners: np.ndarray) -> int:
    """An exponent e with |output| < 2^e, when each input is a mixture of its `corners`.

    The inputs that are left operands of one gate mix their corners in the same proportions.
    """
    with np.errstate(divide="ignore"):
        logs = np.log2(np.abs(numbers.floats))
    for k, number in numbers.inexact.items():
        logs[k] = math.log2(abs(number.numerator)) - math.log2(number.denominator)
    # The rounding of these logarithms is many orders of magnitude below the bit that is added.
    return math.ceil(max(_log_magnitude(gates, logs[corners]), 0.0)) + 1


@compiled
def _log_magnitude(gates: Gates, logs: np.ndarray) -> float:
    size = np.full(gates.inputs + len(gates.start) - 1, -np.inf)
    for k in range(gates.inputs):
        for corner in range(logs.shape[1]):
            size[k] = max(size[k], logs[k, corner])
    for g in range(len(gates.start) - 1):
        for corner in range(logs.shape[1]):
            total = -np.inf
            for e in range(gates.start[g], gates.start[g + 1]):
                a = gates.left[e]
                term = (logs[a, corner] if a < gates.inputs else size[a]) + size[gates.right[e]]
                if term > -np.inf:
                    total = term if total == -np.inf else np.logaddexp2(total, term)
            size[gates.inputs + g] = max(size[gates.inputs + g], total)
    return size[-1]
