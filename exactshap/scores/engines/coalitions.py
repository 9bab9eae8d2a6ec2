"""Exact scores of a model with very few entities, from the worth of every coalition, in Python's integers.

At this size, preparing gates and residues for a `Game` takes longer than the whole definition does.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import lru_cache
from itertools import pairwise, repeat
from operator import add, itemgetter, mul
from typing import Any

import numpy as np

from exactshap.circuit import Circuit
from exactshap.circuit.ir import CONSTANT, DECISION, SUM
from exactshap.gates.index import Index, over_one_denominator

_MAX_ENTITIES = 64
_MAX_NODES = 64


def affordable(circuit: Circuit) -> bool:
    """Whether the entities, and so the coalitions, are few enough."""
    if circuit.grouping is not None or len(circuit) > _MAX_NODES or len(circuit.domains) > _MAX_ENTITIES:
        return False
    return math.prod([max(domain.size, 2) for domain in circuit.domains]) <= _MAX_ENTITIES


def scores(
    circuit: Circuit, cells: np.ndarray, masses: Sequence[Any], index: Index
) -> tuple[np.ndarray, Fraction]:
    """Each row's scores and the base value, given the `cell_masses` of independent features."""
    masses = [mass.tolist() for mass in masses]
    outputs, unit = _outputs(circuit, tuple(map(len, masses))), 1
    if Fraction in map(type, outputs):
        outputs, unit = over_one_denominator(list(outputs))
    weights, scale = _weights(index, len(masses))
    unit *= math.prod(map(sum, masses))
    values = np.empty(cells.shape, dtype=object)
    for k, row in enumerate(cells.tolist()):
        worths = outputs
        for cell, mass in zip(row, masses, strict=True):
            size = len(mass)  # the fastest axis, this feature's cell, becomes the slowest, its presence
            absent = map(mul, repeat(mass[0]), worths[::size])
            for other in range(1, size):
                absent = map(add, absent, map(mul, repeat(mass[other]), worths[other::size]))
            worths = [*absent, *map(mul, repeat(sum(mass)), worths[cell::size])]
        for j, line in enumerate(weights):
            values[k, j] = Fraction(sum(map(mul, line, worths)), unit * scale)
    return values, Fraction(worths[0], unit)


def _outputs(circuit: Circuit, sizes: tuple[int, ...]) -> Sequence[Any]:
    """The exact output for every combination of cells. The first feature's cell changes fastest."""
    kinds, labels, start, child, weight = map(np.ndarray.tolist, circuit.nodes)
    feature, first, bounds = map(np.ndarray.tolist, circuit.tests)

    def number(k: int) -> Fraction | int:
        near = circuit.numbers.floats.item(k)
        return int(near) if near.is_integer() and k not in circuit.numbers.inexact else circuit.numbers[k]

    known: list[tuple[Any, ...]] = []
    for kind, label, (begin, end) in zip(kinds, labels, pairwise(start), strict=True):
        if kind == CONSTANT:
            known.append((number(label),) * math.prod(sizes))
        elif kind == DECISION:
            choose = _chooser(sizes, feature[label], *bounds[first[label] : first[label + 1]])
            known.append(choose(known[child[begin]] + known[child[begin + 1]]))
        else:
            below = zip(*map(known.__getitem__, child[begin:end]), strict=True)
            factors = list(map(number, weight[begin:end])) if kind == SUM else []
            known.append(tuple(sum(map(mul, factors, own)) if factors else math.prod(own) for own in below))
    return known[-1]


@lru_cache(maxsize=256)
def _chooser(sizes: tuple[int, ...], feature: int, *bounds: int) -> Callable[[Any], tuple[Any, ...]]:
    """Picks a decision's outputs from those of its two children, given the bounds of its set of cells."""
    entities = np.arange(math.prod(sizes))
    sides = np.searchsorted(bounds, entities // math.prod(sizes[:feature]) % sizes[feature], side="right") % 2
    places = (entities + len(entities) * sides).tolist()
    return itemgetter(*places) if len(places) > 1 else itemgetter(slice(places[0], places[0] + 1))


@lru_cache(maxsize=16)
def _weights(index: Index, players: int) -> tuple[list[list[int]], int]:
    """What each coalition's worth adds to each player's score, over a denominator. Player j is bit j."""
    tops, bottom = over_one_denominator([index.weight(k, players - 1 - k) for k in range(players)])
    return [
        [tops[s.bit_count() - 1] if s >> j & 1 else -tops[s.bit_count()] for s in range(1 << players)]
        for j in range(players)
    ], bottom
