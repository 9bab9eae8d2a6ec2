"""An integral expanded into monomials.

Expanding turns the gates into larger gates, with one output for each monomial's coefficient. Those run in
floats, beside one more evaluation that bounds their rounding error, or exactly.
"""

from __future__ import annotations

from collections.abc import Iterator
from fractions import Fraction
from itertools import pairwise

import numpy as np

from exactshap._support.deadline import Deadline
from exactshap._support.kernels import compiled, inlined
from exactshap.errors import LimitError
from exactshap.gates.arithmetic import ROUNDOFF, TINY
from exactshap.gates.layout import Gates, heaviest_product
from exactshap.gates.passes import Inputs, integrate
from exactshap.gates.polynomials import integrate_exactly
from exactshap.gates.products import count_multiplications
from exactshap.gates.quadrature import gauss_rule_after_zero
from exactshap.objective.box.integral import Integral, with_grace

MAX_PRODUCTS = 8_000_000
"""The most multiplications in one expansion, which then takes a few hundred megabytes."""

MIX = -7046029254386353131  # 2⁶⁴ over the golden ratio


class Expansion:
    """An integral as a polynomial in z or, if `centred`, in 2z − 1.

    A monomial is given as a mask, in which bit b is set if it has the variable `integral.support[b]`.
    """

    def __init__(self, integral: Integral, centred: bool = True) -> None:
        self.integral, self.centred = integral, centred
        self._terms = _input_terms(integral, centred)
        terms, most = np.add(*self._terms.T, dtype=np.int8), 2.0 ** min(len(integral.support), 99)
        self.products = count_multiplications(integral.gates, terms, most)
        """An upper bound on the multiplications, known before any is made."""

    def floats(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The masks, the coefficients, and a proved bound on each coefficient's error."""
        integral = self.integral
        corners = integral.grid.numbers.floats[integral.corners]
        size = np.abs(corners).max(axis=(1, 2), initial=0.0) * (1 if self.centred else 2) + TINY
        with np.errstate(over="ignore", invalid="ignore"):
            parts = self._parts(corners, 0.5)
            table = np.stack([parts, np.broadcast_to(size[:, None, None], parts.shape)], axis=-1)
            # The extra node evaluates the gates on the inputs' sizes, which bounds all that is rounded.
            rule = gauss_rule_after_zero(integral.index, integral.degree, weight=1.0, column=1, floor=TINY)
            masks, gates, inputs = self._expanded(table)
            totals = integrate(gates, *inputs, rule, len(masks))
            # Each input is within 8 roundoffs of its size, and a gate rounds twice for each edge.
            roundings = heaviest_product(integral.gates, np.full(len(size), 8), 2) + len(rule.t) + 3
            return masks, integral.sign * totals[:, 0], totals[:, 1] * (2 * roundings * ROUNDOFF)

    def exact(self, deadline: Deadline | None = None) -> tuple[np.ndarray, np.ndarray, int]:
        """The masks and integer numerators of the coefficients that are not zero, and their denominator."""
        integral = self.integral
        order = heaviest_product(integral.gates, integral.moving.astype(np.int64))
        system = integral.grid.residues(order)
        primes = np.array(system.primes, dtype=np.float64)
        table = self._parts(system.table[integral.corners], (primes + 1) / 2)
        table -= np.rint(table / primes) * primes  # many times quicker than `%`
        masks, gates, (rows, first, last) = self._expanded(table)
        inputs = rows, first, np.where((rows[0::2] == rows[1::2]).all(axis=1), first, last)
        totals = integrate_exactly(
            gates, system, inputs, integral.index, integral.degree, with_grace(deadline), outputs=len(masks)
        )
        nonzero = (totals % primes).any(axis=1)
        scale = 2**order if self.centred else 1
        numerators = system.numerators(totals[nonzero], integral.sign * scale)
        return masks[nonzero], numerators, system.denominator * scale

    def _parts(self, corners: np.ndarray, half: float | np.ndarray) -> np.ndarray:
        """Each input's constant and slope, at both ends of t."""
        low, high = corners[:, :, 0], corners[:, :, 1]
        if self.centred:
            return np.stack([(high + low) * half, (high - low) * half], axis=1)
        return np.stack([low, high - low], axis=1)

    def _expanded(self, table: np.ndarray) -> tuple[np.ndarray, Gates, Inputs]:
        """The masks, and gates whose last few are those monomials' coefficients."""
        if self.products > MAX_PRODUCTS:
            raise LimitError(f"expanding the score takes more than {MAX_PRODUCTS:,} multiplications")
        integral = self.integral
        bit = np.searchsorted(integral.support, integral.variable)
        words = max((len(integral.support) + 63) // 64, 1)
        *arrays, masks = expand_gates(integral.gates, self._terms, bit, words, int(self.products))
        gates = Gates(2 * integral.gates.inputs, *arrays)
        first = np.arange(0, 2 * gates.inputs, 2, dtype=np.int32)
        rows = table.reshape(2 * gates.inputs, table.shape[-1])
        return masks, gates, (rows, first, first + 1)


def monomials(integral: Integral) -> dict[tuple[int, ...], Fraction]:
    """The exact coefficient of each product of variables z that has one."""
    masks, numerators, denominator = Expansion(integral, centred=False).exact()
    coefficients = (Fraction(numerator, denominator) for numerator in numerators)
    return dict(zip(members(masks, integral.support), coefficients, strict=True))


def members(masks: np.ndarray, labels: np.ndarray) -> Iterator[tuple[int, ...]]:
    """For each mask, the labels of the bits that are set."""
    rows, bits = np.nonzero(np.unpackbits(masks.view(np.uint8), axis=1, bitorder="little"))
    chosen, ends = labels[bits].tolist(), np.searchsorted(rows, np.arange(len(masks) + 1)).tolist()
    return (tuple(chosen[first:end]) for first, end in pairwise(ends))


def _input_terms(integral: Integral, centred: bool) -> np.ndarray:
    """Whether each input has a constant term, and whether it has a slope."""
    terms = np.ones((integral.gates.inputs, 2), dtype=bool)
    if not centred:
        terms[:, 0] = integral.grid.numbers.signs[integral.corners[:, :, 0]].any(axis=1)
    terms[:, 1] = integral.moving
    return terms


@inlined
def find_mask(masks: np.ndarray, row: int, table: np.ndarray, bits: int) -> int:
    """The first row with the same mask as `row`, by a hash table of 2^`bits` entries that start at -1."""
    key = 0
    for word in range(masks.shape[1]):
        key = (key ^ (key >> 31) ^ masks[row, word]) * MIX
    at = ((key ^ (key >> 29)) * MIX >> (64 - bits)) & ((1 << bits) - 1)
    while table[at] >= 0:
        same = True
        for word in range(masks.shape[1]):
            same &= masks[table[at], word] == masks[row, word]
        if same:
            return table[at]
        at = (at + 1) & ((1 << bits) - 1)
    table[at] = row
    return row


@inlined
def table_bits(entries: int) -> int:
    bits = 2
    while 1 << bits < 2 * entries:
        bits += 1
    return bits


@compiled
def expand_gates(
    gates: Gates, terms: np.ndarray, bit: np.ndarray, words: int, room: int, code: np.ndarray | None = None
) -> tuple[np.ndarray, ...]:
    """Input k becomes the inputs 2k and 2k + 1, and a gate becomes a run of gates, one for each monomial.

    The mask of input k's slope is 1, or else `code[k]`, shifted up to `bit[k]`.
    """
    inputs = 2 * gates.inputs
    masks = np.empty((inputs + room + 1, words), dtype=np.int64)
    begin = np.empty(gates.inputs + len(gates.start) - 1, dtype=np.int64)
    end = np.empty(len(begin), dtype=np.int64)
    for k in range(gates.inputs):
        begin[k], end[k] = 2 * k + 1 - terms[k, 0], 2 * k + 1 + terms[k, 1]
        own_code = 1 if code is None else code[k]
        for word in range(words):
            masks[2 * k, word] = 0
            masks[2 * k + 1, word] = own_code << (bit[k] & 63) if word == bit[k] >> 6 else 0
    start, target = np.empty(room + 2, dtype=np.int32), np.empty(room, dtype=np.int32)
    left, right = np.empty(room, dtype=np.int32), np.empty(room, dtype=np.int32)
    table = np.empty(1 << table_bits(room), dtype=np.int32)
    slots, edges = inputs, 0
    for g in range(len(gates.start) - 1):
        own = range(gates.start[g], gates.start[g + 1])
        products = 0
        for e in own:
            products += (end[gates.left[e]] - begin[gates.left[e]]) * (
                end[gates.right[e]] - begin[gates.right[e]]
            )
        bits, merges = table_bits(products), len(own) > 1
        for at in range(1 << bits if merges else 0):
            table[at] = -1
        first, product = slots, 0
        for e in own:  # find each product's monomial, and count each monomial's products
            for a in range(begin[gates.left[e]], end[gates.left[e]]):
                for b in range(begin[gates.right[e]], end[gates.right[e]]):
                    for word in range(words):
                        masks[slots, word] = masks[a, word] | masks[b, word]
                    slot = find_mask(masks, slots, table, bits) if merges else slots
                    if slot == slots:
                        start[slot - inputs] = 0
                        slots += 1
                    start[slot - inputs] += 1
                    target[product] = slot - inputs
                    product += 1
        for made in range(first - inputs, slots - inputs):
            edges += start[made]
            start[made] = edges
        product = 0
        for e in own:  # fill each monomial's edges from its end back to its start
            for a in range(begin[gates.left[e]], end[gates.left[e]]):
                for b in range(begin[gates.right[e]], end[gates.right[e]]):
                    start[target[product]] -= 1
                    left[start[target[product]]], right[start[target[product]]] = a, b
                    product += 1
        begin[gates.inputs + g], end[gates.inputs + g] = first, slots
    start[slots - inputs] = edges
    return start[: slots - inputs + 1], left[:edges], right[:edges], masks[begin[-1] : end[-1]].copy()
