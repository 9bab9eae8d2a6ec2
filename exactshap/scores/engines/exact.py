"""Scores as Fractions."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import product
from typing import NamedTuple

import numpy as np

from exactshap._support.rationals import limbs
from exactshap.circuit import Circuit
from exactshap.circuit.paths import extent, paths
from exactshap.distributions.marginal import Marginal
from exactshap.gates.game import Game, Pool
from exactshap.gates.index import SHAPLEY, Index, product_values
from exactshap.scores.engines import coalitions, sweeps, tables
from exactshap.scores.engines.baselines import WeightedRows
from exactshap.scores.engines.leaf_pairs import pair_values
from exactshap.scores.games import cell_masses, circuit_game, literal_probabilities

Scores = tuple[np.ndarray, Fraction]
"""Rows × features, or rows × pairs, and the base value."""


class Limbs(NamedTuple):
    """One limb of each of three factors, whose product belongs `shift` bits to the left."""

    shift: int
    third_shift: int
    factors: tuple[np.ndarray, np.ndarray, np.ndarray]


def independent(
    circuit: Circuit,
    cells: np.ndarray,
    marginals: Sequence[Marginal],
    index: Index = SHAPLEY,
    pairs: bool = False,
) -> Scores:
    """Under independent features, for at least one row."""
    masses = cell_masses(circuit, marginals)
    if not pairs and coalitions.affordable(circuit):
        return coalitions.scores(circuit, cells, masses, index)
    pool, absent = literal_probabilities(circuit, masses)
    results = [_values(circuit_game(circuit, row, pool, absent, index), pairs) for row in cells]
    return np.array([scores for scores, _ in results], dtype=object), results[0][1]


def _values(game: Game, pairs: bool) -> Scores:
    """A pair's interaction is what one player's presence adds to the other's value."""
    values, base = game.values(exact=True)
    if pairs:
        values = np.full(math.comb(game.players, 2), Fraction(0))
        for i in np.unique(game.player[game.player >= 0])[1:].tolist():
            own = game.player == i
            absent = replace(game, player=np.where(own, np.int32(-1), game.player))
            present = replace(absent, absent=np.where(own[:, None], game.present[:, None], game.absent))
            gains = present.values(exact=True)[0] - absent.values(exact=True)[0]
            values[math.comb(i, 2) :][:i] = gains[:i]
    return values, base


def background(
    circuit: Circuit, cells: np.ndarray, baseline: WeightedRows, index: Index = SHAPLEY, pairs: bool = False
) -> Scores:
    """Against whole rows, for at least one row, by the cheaper method."""
    games = sweeps.cost(circuit, len(cells), baseline) + 1e5 * len(cells) * len(baseline.cells)
    games *= 2 * len(circuit.features) if pairs else 1
    method = by_tables if tables.cost(circuit, len(cells), baseline, pairs) < games else by_games
    return method(circuit, cells, baseline, index, pairs)


def zeros(circuit: Circuit, rows: int, pairs: bool, dtype: type) -> np.ndarray:
    """A 0 for each score of each row."""
    return np.zeros((rows, math.comb(len(circuit.features), 1 + pairs)), dtype=dtype)


def by_games(
    circuit: Circuit, cells: np.ndarray, baseline: WeightedRows, index: Index = SHAPLEY, pairs: bool = False
) -> Scores:
    """From one game for each pair of a row and a background row."""
    scores, bases = zeros(circuit, len(cells), pairs, object), np.zeros(len(cells), dtype=object)
    pool = Pool(circuit.lowered.constants)
    for other, count in zip(baseline.cells, baseline.counts, strict=True):
        absent = np.column_stack([circuit.lowered.literals.holding(other)] * 2)
        for row in range(len(cells)):
            values, base = _values(circuit_game(circuit, cells[row], pool, absent, index), pairs)
            scores[row] += values * count
            bases[row] += base * count
    return scores / baseline.counts.sum(), bases[0] / baseline.counts.sum()


def by_tables(
    circuit: Circuit, cells: np.ndarray, baseline: WeightedRows, index: Index = SHAPLEY, pairs: bool = False
) -> Scores:
    """Scores are linear in the paths' values, the counts and `product_values`: all integers once scaled."""
    tops, unit = whole_paths(circuit)
    weights, scale = (pair_values if pairs else product_values)(index, extent(circuit).degree)
    pieces = in_limbs(tops, baseline.counts, weights, len(tops) * len(baseline.counts))
    others, cycles = (
        tables.by_feature(circuit, baseline.cells),
        tables.cost(circuit, len(cells), baseline, pairs),
    )
    scores, base = zeros(circuit, len(cells), pairs, object), 0
    for shift, of_weights, (values, shares, limb) in pieces:
        absent = tables.Others(others, shares, limb, True)
        runs = tables.tabulate(circuit, values, cells, absent, index, cycles, limb if pairs else None)
        for rows, part, output in runs:
            scores[rows] += part.astype(np.int64).astype(object) << shift
            if not of_weights and not rows.start:
                base += int(output) << shift
    unit *= baseline.counts.sum()
    return scores * Fraction(1, unit * scale), Fraction(base, unit)


def whole_paths(circuit: Circuit) -> tuple[np.ndarray, int]:
    """The paths' values as Python integers, and their denominator."""
    tops, bottoms = (paths(circuit).coefficients(part) for part in circuit.lowered.constants.ratios)
    unit = math.lcm(*bottoms)
    return tops * (unit // bottoms), unit


def in_limbs(first: np.ndarray, second: np.ndarray, third: np.ndarray, terms: int) -> Iterator[Limbs]:
    """Cuts three arrays of integers into limbs (groups of bits), and gives each choice of one limb of each.

    The limbs are so short that floats never round in a sum of `terms` products of three.
    """
    factors = first, second, third
    lengths = [int(np.abs(factor).max(initial=1)).bit_length() for factor in factors]
    room = 53 - terms.bit_length()
    splits = [(room - b - c, b, c) for b in range(1, room) for c in range(1, room - b)]
    widths = min(splits, key=lambda split: math.prod(-(-n // w) for n, w in zip(lengths, split, strict=True)))
    for (i, a), (j, b), (k, c) in product(*map(limbs, factors, lengths, widths)):
        yield Limbs(i + j + k, k, (a, b, c))
