"""A model's mean output, multiplied out about an entity.

A *variable* is the probability of a set of one feature's cells that lacks the entity's. Each literal's
probability is a variable, or 1 less a variable. So a path of k tests has 2^k monomials, however many cells
its features have.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from exactshap._support.bits import lowest_bit
from exactshap._support.kernels import compiled
from exactshap.circuit import Circuit
from exactshap.circuit.cells import CellSets
from exactshap.errors import LimitError
from exactshap.gates.layout import Gates
from exactshap.gates.products import Lists, count_multiplications
from exactshap.objective.box.expansion import expand_gates, find_mask, table_bits

MAX_PRODUCTS = 30_000_000
"""The most multiplications in the expansion, which then takes a gigabyte or two."""
_MAX_MASK_WORDS = 50_000_000


class ExpandedMean(NamedTuple):
    """The last few of the `gates` are the monomials' coefficients. A monomial's parts are monomials too."""

    gates: Gates
    """Its inputs 2k and 2k + 1 are the lowered circuit's input k: its value at the entity, and its slope."""
    variables: CellSets
    factors: Lists
    """Each monomial's variables, in the order of their features."""
    rest: np.ndarray
    """For each of those factors, the monomial that is left without it."""
    alike: Lists
    """The monomials in groups, whose members have the same features."""


def monomials(circuit: Circuit, held: np.ndarray) -> ExpandedMean:
    """`held` says which literals hold at the entity."""
    gates, constants, literals = circuit.lowered
    sets = []
    for k, (j, holds) in enumerate(zip(literals.feature.tolist(), held.tolist(), strict=True)):
        complement = {0, circuit.domains[j].size} if holds else set()
        sets.append((j, tuple(sorted(complement.symmetric_difference(literals.bounds_of(k).tolist())))))
    place = {own: k for k, own in enumerate(sorted(set(sets)))}
    variables = CellSets.of(list(place))
    counts = np.bincount(variables.feature, minlength=len(circuit.features))
    fields, words = _fields(counts)

    terms = np.ones((gates.inputs, 2), dtype=bool)
    terms[: len(constants), 1] = False
    most = float(min(math.prod((counts + 1).tolist()), 2**99))
    products = int(count_multiplications(gates, terms.sum(axis=1, dtype=np.int8), most))
    if products > (limit := min(MAX_PRODUCTS, _MAX_MASK_WORDS // words)):
        raise too_large(f"{limit:,} multiplications, since a path of k tests has 2^k terms")
    bit, code = np.zeros((2, gates.inputs), dtype=np.int64)
    bit[len(constants) :], _, before = fields[literals.feature].T
    code[len(constants) :] = [place[own] for own in sets] - before
    *arrays, masks = expand_gates(gates, terms, bit, words, products, code)

    owner = np.repeat(fields, np.diff(fields[:, 0], append=64 * words), axis=0)
    start, factors, rest, group = _factors(masks, owner)
    sizes = np.bincount(group)
    alike = Lists(np.append(0, np.cumsum(sizes[sizes > 0])), np.argsort(group, kind="stable"))
    return ExpandedMean(Gates(2 * gates.inputs, *arrays), variables, Lists(start, factors), rest, alike)


def _fields(counts: np.ndarray) -> tuple[np.ndarray, int]:
    """How a monomial is written in a mask of some words, given each feature's count of variables.

    A feature has a field of bits, which holds 0 or the number of its variable, counted from 1. Its row here
    has the field's first bit, the largest number that fits, and the count of earlier variables less 1.
    """
    fields, bit, before = [], 0, -1
    for count in counts.tolist():
        width = count.bit_length()
        bit += -bit % 64 if bit % 64 + width > 64 else 0
        fields.append((bit, 2**width - 1, before))
        bit, before = bit + width, before + count
    return np.array(fields, dtype=np.int64).reshape(-1, 3), max(-(-bit // 64), 1)


@compiled
def _factors(masks: np.ndarray, owner: np.ndarray) -> tuple[np.ndarray, ...]:
    """The `factors` and `rest`, and the first monomial of each one's group. `owner` has each bit's field."""
    (count, words), bits = masks.shape, table_bits(len(masks))
    keys, features = np.empty((count + 1, words), dtype=np.int64), np.zeros((count, words), dtype=np.int64)
    table, groups = np.full(1 << bits, -1, dtype=np.int32), np.full(1 << bits, -1, dtype=np.int32)
    start, group = np.zeros(count + 1, dtype=np.int64), np.empty(count, dtype=np.int64)
    for row in range(count):
        start[row + 1] = start[row]
        for word in range(words):
            left = keys[row, word] = masks[row, word]
            while left:
                field = owner[64 * word + lowest_bit(left)]
                features[row, word] |= 1 << (field[0] & 63)
                left &= ~(field[1] << (field[0] & 63))
                start[row + 1] += 1
        find_mask(keys, row, table, bits)
        group[row] = find_mask(features, row, groups, bits)
    factors, rest, at = np.empty(start[-1], dtype=np.int32), np.empty(start[-1], dtype=np.int32), 0
    for row in range(count):
        for word in range(words):
            keys[count, word] = masks[row, word]
        for word in range(words):
            left = features[row, word]
            while left:
                shift = lowest_bit(left)
                field = owner[64 * word + shift]
                keys[count, word] = masks[row, word] & ~(field[1] << shift)
                factors[at] = field[2] + (masks[row, word] >> shift & field[1])
                rest[at] = find_mask(keys, count, table, bits)
                left, at = left & (left - 1), at + 1
            keys[count, word] = masks[row, word]
    return start, factors, rest, group


def too_large(limit: str) -> LimitError:
    return LimitError(
        f"the exact variances take more than {limit}: use fewer or shallower trees, "
        "or get the means alone from shap_values(model, entity, prior.mean)"
    )
