"""LIME's coefficients in the limit of many samples.

Weighting each draw keeps the features independent, and only tilts each marginal towards the entity's value.
A feature's coefficient is then the tilted mean where it agrees with the entity, less that where it differs.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import starmap
from typing import Any, NamedTuple

import numpy as np

from exactshap._support.rationals import Number, to_text
from exactshap.circuit import Binary, Categorical, Circuit, Domain, Numeric
from exactshap.data.values import as_floats, as_label, as_objects, distinct_values, joined
from exactshap.distributions.marginal import Marginal, Segment
from exactshap.errors import ExactShapError
from exactshap.gates.game import Game
from exactshap.gates.index import Banzhaf, parameter
from exactshap.gates.quadrature import Quadrature
from exactshap.scores.cases import case_scores
from exactshap.scores.games import cell_masses, circuit_game, literal_probabilities

_AT_ONCE = 32
_AT_ZERO = Quadrature(*np.array([[0.0], [1], [1], [0], [0], [0], [0]]))  # one node, t = 0, of weight 1

_Feature = tuple[Marginal, np.ndarray, Domain, str]  # a marginal, the rows' values, a domain and a name


@dataclass(frozen=True, init=False)
class Lime:
    """The coefficients of tabular LIME's regression, in the limit of many samples.

    LIME draws features independently, and regresses the output on whether each has the entity's value.

    Parameters:
        decay: A draw's weight is this to the power of the number of features that differ from the entity. By
            default it is the `lime` package's, exp(−1 / (2 × 0.75² × features)), rounded to six decimals.

    Example:
        >>> import exactshap as es
        >>> model, box = es.from_formula("x & y"), es.Box({"x": 0.5, "y": (0.5, 1)})
        >>> es.shap_intervals(model, [1, 1], box, index=es.indices.Lime("1/2"))["x"]
        [2/3, 1]
    """

    decay: Fraction | None

    def __init__(self, decay: Number | None = None) -> None:
        read = None if decay is None else parameter(decay, "LIME's decay", "0.000001", "1")
        object.__setattr__(self, "decay", read)

    def decay_for(self, features: int) -> Fraction:
        """The decay for a model that has so many features."""
        return self.decay or round(Fraction(math.exp(-1 / (2 * 0.75**2 * max(features, 1)))), 6)

    def __str__(self) -> str:
        if self.decay is None:
            return "LIME"
        return f"LIME({to_text(self.decay) if 10**6 % self.decay.denominator else float(self.decay)})"


class Alone(Banzhaf):
    """No other feature is present. This gives LIME's polynomial, once the symbols are tilted."""

    def weight(self, present: int, absent: int) -> Fraction:
        return Fraction(present == 0)


class Tilt(NamedTuple):
    """One feature's segment of marginals, as LIME's weights change it for one entity."""

    ends: tuple[np.ndarray, np.ndarray]
    """The cells' weighted masses at each end."""
    differing: np.ndarray
    """The cells' masses where the feature differs from the entity."""
    stretch: Fraction
    """A draw's mean weight at the second end, over that at the first."""

    def coordinate(self, share: Fraction) -> Fraction:
        """The place between the tilted ends of the marginal that is this far along the segment."""
        return share * self.stretch / (1 - share + share * self.stretch)

    def share(self, coordinate: Fraction | int) -> Fraction | int:
        """The inverse of `coordinate`."""
        if coordinate in (0, 1):
            return coordinate
        return coordinate / (coordinate + (1 - coordinate) * self.stretch)


def tilt(segment: Segment, value: np.ndarray, cell: int, domain: Domain, name: str, decay: Fraction) -> Tilt:
    """`value` is an array that holds only the entity's value, which lies in this cell."""
    ends, means, differing = [], [], np.zeros(domain.size, dtype=object)
    for marginal in segment:
        masses = marginal.masses(domain, name).astype(object)
        (same,) = _agreeing_counts(marginal, value, domain, name).tolist()
        masses[cell] -= same
        differing += masses
        ends.append(masses * decay.numerator)
        ends[-1][cell] += same * decay.denominator
        means.append(Fraction(ends[-1].sum(), marginal.total))
    if segment[0] is not segment[1]:
        _check_binary(segment, value, domain, name)
    if not differing.any():
        differing[_other_cell(value, cell, domain, name)] = 1
    return Tilt((ends[0], ends[1]), differing, means[1] / means[0])


def _other_cell(value: np.ndarray, cell: int, domain: Domain, name: str) -> int:
    """Where a feature that never differs is taken to go: a bit flips, and any other stays and scores 0."""
    is_bit = (bit := as_label(value[0])) in (0, 1) and not domain.beyond_binary()
    return domain.encode(np.array([1 - int(bit)]), name)[0] if is_bit else cell


def _kinds(domain: Domain, name: str, *columns: np.ndarray) -> np.ndarray:
    """For the columns' values end to end, numbers that are equal where those are, however they are spelled.

    A cell may hold several values, and a pipeline may rescale one value into two cells, by its type.
    """
    cells = np.concatenate([domain.encode(column, name) for column in columns])
    if isinstance(domain, Binary):
        return cells
    if isinstance(domain, Numeric):
        floats = np.concatenate([as_floats(domain.read(column), name) for column in columns])
        within = np.unique(floats, return_inverse=True)[1]
    else:
        within, places = np.zeros(len(cells), dtype=np.int64), dict[Any, int]()
        shared = cells >= (len(domain.levels) if isinstance(domain, Categorical) else 0)
        values, which = distinct_values(joined(*columns)[shared], name)
        labels = [places.setdefault(as_label(value), len(places)) for value in as_objects(values)]
        within[shared] = np.array(labels, dtype=np.int64)[which]
    return np.unique(within * domain.size + cells, return_inverse=True)[1]


def agreeing(values: np.ndarray, value: np.ndarray, domain: Domain, name: str) -> np.ndarray:
    """Which of the values are the one in `value`."""
    kinds = _kinds(domain, name, values, value)
    return kinds[:-1] == kinds[-1]


def _agreeing_counts(marginal: Marginal, column: np.ndarray, domain: Domain, name: str) -> np.ndarray:
    """The marginal's count of each value in the column."""
    drawn = np.flatnonzero(marginal.counts)
    kinds = _kinds(domain, name, marginal.values[drawn], column)
    counts = np.zeros(kinds.max() + 1, dtype=np.int64 if marginal.total < 2**62 else object)
    np.add.at(counts, kinds[: len(drawn)], marginal.counts[drawn].astype(counts.dtype))
    return counts[kinds[len(drawn) :]]


def _check_binary(segment: Segment, value: np.ndarray, domain: Domain, name: str) -> None:
    """Only a feature that can differ in one way may move. Otherwise extremes need not lie at the corners."""
    drawn = joined(*(end.values[end.counts != 0] for end in segment))
    others = drawn[~agreeing(drawn, value, domain, name)]
    several = len(others) > 1 and not agreeing(others, others[:1], domain, name).all()
    if several and segment[0].shares != segment[1].shares:
        raise ExactShapError(
            f"LIME over a region needs binary features, but {name!r} has more than two values: "
            "its coefficients could then peak inside the region, so give one Product"
        )


def lime_game(circuit: Circuit, cells: np.ndarray, tilts: Sequence[Tilt]) -> Game:
    """The game whose Banzhaf values are the coefficients. Variable j moves feature j's tilted marginal.

    A literal is its tilted probability, plus half a step if its player is present and less half if absent.
    The step is what agreeing adds to differing. So the other players average out, and each gains its step.
    """
    pool, means = literal_probabilities(circuit, *([own.ends[z] for own in tilts] for z in (0, 1)))
    others, differing = literal_probabilities(circuit, [own.differing for own in tilts])
    literals = circuit.lowered.literals
    keys = list(
        zip(*means.T.tolist(), differing[:, 0].tolist(), literals.holding(cells).tolist(), strict=True)
    )
    places = {}
    for key in dict.fromkeys(keys):
        half = Fraction(key[3] - others.numbers[key[2]], 2)
        places[key] = pool.place(pool.numbers[mean] + step for step in (-half, half) for mean in key[:2])
    absent, present = np.array([places[key] for key in keys], dtype=np.int32).reshape(-1, 2, 2).swapaxes(0, 1)
    game = circuit_game(circuit, cells, pool, absent, Banzhaf())
    constants = game.present[: len(circuit.lowered.constants)]
    first, last = (np.append(constants, end) for end in present.T)
    player = np.append(np.full(len(constants), -1, dtype=np.int32), literals.feature).astype(np.int32)
    return replace(game, player=player, present=first, present_end=last)


def lime_scores(
    circuit: Circuit,
    cells: np.ndarray,
    columns: Sequence[np.ndarray],
    marginals: Sequence[Marginal],
    decay: Fraction,
    exact: bool,
) -> np.ndarray:
    """Rows × features."""
    features = list(zip(marginals, columns, circuit.domains, circuit.features, strict=True))
    if not exact and cells.size:
        return _float_scores(circuit, cells, features, float(decay))
    known: dict[Any, np.ndarray] = {}
    scores = np.empty(cells.shape, dtype=object if exact else float)
    for r, key in enumerate(zip(*(_kinds(*own[2:], own[1]).tolist() for own in features), strict=True)):
        if key not in known:
            tilts = [
                tilt((marginal, marginal), column[[r]], cell, domain, name, decay)
                for cell, (marginal, column, domain, name) in zip(cells[r], features, strict=True)
            ]
            known[key] = lime_game(circuit, cells[r], tilts).values(exact=True)[0]
        scores[r] = known[key]
    return scores


def _float_scores(circuit: Circuit, cells: np.ndarray, features: list[_Feature], decay: float) -> np.ndarray:
    """As `tilt` and `lime_game` do, but for many rows at once, and with the slopes taken at t = 0.

    Counts are subtracted as integers, since a value that nearly always agrees would leave only rounding.
    """
    literals, marginals = circuit.lowered.literals, [marginal for marginal, *_ in features]
    inside = literals.totals(cell_masses(circuit, marginals))[:, None]
    same = np.array(list(starmap(_agreeing_counts, features)))
    differ = np.array([marginal.total for marginal in marginals], dtype=same.dtype)[:, None] - same
    other = cells[0].copy()
    for j, (_, column, domain, name) in enumerate(features):
        for r in np.flatnonzero(differ[j] == 0)[:1]:
            other[j] = _other_cell(column[[r]], cells[r, j], domain, name)
    flipped, scores = literals.holding(other)[:, None], np.empty(cells.shape)
    for first in range(0, len(cells), _AT_ONCE):
        rows = slice(first, first + _AT_ONCE)
        held = np.array([literals.holding(row) for row in cells[rows]]).T
        agree, others = same[:, rows], differ[:, rows]
        near, far = ((count / (agree + others)).astype(float) for count in (agree, others))
        near, far = (np.array([near, decay * far]) / (near + decay * far))[:, literals.feature]
        agree, others = agree[literals.feature], others[literals.feature]
        differing = ((inside - agree * held) / np.maximum(others, 1)).astype(float) + flipped * (others == 0)
        mean = near * held + far * differing
        scores[rows] = case_scores(circuit, mean, mean + (held - differing), _AT_ZERO)[:-1].T
    return scores


def tilted_symbols(symbols: Sequence[Any], agrees: np.ndarray, decay: Fraction, own: bool) -> dict[Any, Any]:
    """What replaces the probabilities of a feature's states but the first. `agrees` marks the entity's state.

    The scored feature's `own` probabilities are those given that it differs.
    """
    weights = (1, 0) if own else decay.as_integer_ratio()
    weighted = [
        p * weights[same] for p, same in zip([1 - sum(symbols), *symbols], agrees.tolist(), strict=True)
    ]
    return {symbol: part / sum(weighted) for symbol, part in zip(symbols, weighted[1:], strict=True)}
