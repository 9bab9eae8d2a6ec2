"""Regions in which each feature's marginal lies on a segment between two marginals."""

from __future__ import annotations

import math
from abc import abstractmethod
from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from itertools import compress
from typing import Any, NoReturn

import numpy as np

from exactshap._support.about import INDEPENDENT, About
from exactshap._support.deadline import Deadline
from exactshap._support.report import Tabular
from exactshap.circuit import Circuit
from exactshap.circuit.symmetry import symmetric_sets
from exactshap.data.rows import Table
from exactshap.distributions import Product
from exactshap.distributions.marginal import Marginal, Segment
from exactshap.errors import LimitError
from exactshap.gates.game import Game
from exactshap.models.load import load
from exactshap.objective import Point
from exactshap.objective.box import symmetric
from exactshap.objective.box.extremes import SharingFamily
from exactshap.objective.box.family import GameFamily
from exactshap.regions.region import Pose, Region
from exactshap.robustness.problem import Problem
from exactshap.scores.games import entity_cells, segment_game
from exactshap.scores.indices import fitted, naming
from exactshap.scores.lime import Lime, Tilt, lime_game, tilt
from exactshap.scores.resp import Resp, bits, resp_game, responsibilities
from exactshap.solvers import box

_FEW_FEATURES = 200  # with more, a witness stores only its point


class SegmentRegion(Region, Tabular):
    """Features are independent, and each marginal moves along its own segment."""

    description: str

    @abstractmethod
    def segments(self, circuit: Circuit) -> list[Segment]:
        """The two ends of each feature's marginal."""

    def prepare(self, model: Any, method: str) -> Pose:
        circuit = load(model)
        solver, about = box.solver(method), About(circuit.output, INDEPENDENT, self.description)
        family = _SegmentFamilies(circuit, self, shares=method == "auto")
        return lambda entity, deadline: Problem(family(entity, deadline), solver, naming(about, family.index))


def segment_family(circuit: Circuit, entity: Any, region: SegmentRegion) -> GameFamily:
    """One entity's scores. Variable j moves feature j's marginal along its segment."""
    return _SegmentFamilies(circuit, region)(entity, Deadline())


class _SegmentFamilies:
    """Gives each entity's scores. All their witnesses share the marginals that stay at the first end."""

    def __init__(self, circuit: Circuit, region: SegmentRegion, shares: bool = False) -> None:
        self.index, self._shares = fitted(region.index, circuit), shares
        self._circuit, self._segments = circuit, region.segments(circuit)
        self._start = {name: low for name, (low, _) in zip(circuit.features, self._segments, strict=True)}
        self._positions = {name: j for j, name in enumerate(circuit.features)}
        self._checked = [(low if low.declared_binary else high,) for low, high in self._segments]
        self._symmetric = {j: own[0] for own in symmetric_sets(circuit) for j in own}

    def __call__(self, entity: Any, deadline: Deadline) -> GameFamily:
        circuit, segments, index = self._circuit, self._segments, self.index
        cells = entity_cells(circuit, entity, self._checked)
        if not isinstance(index, Lime | Resp):
            return self._semivalues(segment_game(circuit, cells, segments, index), cells)
        values = circuit.feature_values(Table.entity(entity).filled(circuit.sparse_fill))
        if isinstance(index, Resp):
            return self._resp(bits(circuit, values).ravel().tolist(), deadline)
        tilting = partial(tilt, decay=index.decay_for(len(segments)))
        tilts = list(map(tilting, segments, values, cells, circuit.domains, circuit.features))
        family = GameFamily(
            lime_game(circuit, cells, tilts), circuit.features, partial(self._untilted, tilts)
        )
        family.centre = tuple(own.coordinate(Fraction(1, 2)) for own in tilts)
        return family

    def _semivalues(self, game: Game, cells: np.ndarray) -> GameFamily:
        names, sets = self._circuit.features, self._interchangeable(cells)
        family = (
            SharingFamily(game, names, self._witness)
            if self._shares and not sets
            else symmetric.family(game, names, self._witness, sets)
        )
        family.has_interactions = True
        return family

    def _resp(self, entity: list[int], deadline: Deadline) -> GameFamily:
        circuit, shares = self._circuit, responsibilities(self._circuit, entity, deadline)
        missing = len(entity) - len(shares)
        game = resp_game(circuit, entity, self._segments, shares + [Fraction(1)] * missing)
        if missing:
            return _UnfinishedResp(game, circuit.features, self._witness, len(shares))
        return GameFamily(game, circuit.features, self._witness)

    def _interchangeable(self, cells: np.ndarray) -> list[list[int]]:
        """The uncertain features, in sets that the model, the entity and the region all treat alike.

        It gives none if counting would not help.
        """
        sets: dict[Any, list[int]] = {}
        for j, (low, high) in enumerate(self._segments if self._symmetric else ()):
            if low.probability is None or high.probability is None or len(sets) > symmetric.MOST_SETS:
                return []
            if low.probability != high.probability:
                key = self._symmetric.get(j, j), cells[j], low.probability, high.probability
                sets.setdefault(key, []).append(j)
        return list(sets.values())

    def _untilted(self, tilts: list[Tilt], point: Point) -> Product:
        return self._witness(tuple(own.share(z) for own, z in zip(tilts, point, strict=True)))

    def _witness(self, point: Point) -> Product:
        if not any(point):
            return Product.of(self._start)
        moved = _Moved(self._positions, self._segments, point)
        if len(point) <= _FEW_FEATURES:
            return Product.of(self._start | dict(moved))
        return Product.of(ChainMap(moved, self._start))  # type: ignore[arg-type]


@dataclass(eq=False)
class _Moved(Mapping[str, Marginal]):
    """The marginals that a point moves from their first end. Each is made when it is read."""

    positions: dict[str, int]
    segments: list[Segment]
    point: Point

    def __getitem__(self, name: str) -> Marginal:
        if not (step := self.point[j := self.positions[name]]):
            raise KeyError(name)
        return self.segments[j][0].towards(self.segments[j][1], step)

    def __iter__(self) -> Iterator[str]:
        return compress(self.positions, self.point)

    def __len__(self) -> int:
        return sum(map(bool, self.point))


class _UnfinishedResp(GameFamily):
    """RESP scores when time ran out after the first `known` features. They have only rough bounds.

    The game gives every later feature the greatest responsibility, 1, and so bounds its score from above.
    """

    exact_seconds = math.inf

    def __init__(self, game: Game, names: Sequence[str], witness: Callable[[Point], Any], known: int) -> None:
        super().__init__(game, names, witness)
        self._known = known

    def rough_bounds(self) -> Sequence[tuple[Fraction, Fraction]]:
        bounds = enumerate(super().rough_bounds())
        return [(low if i < self._known else Fraction(0), high) for i, (low, high) in bounds]

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise LimitError("time ran out before RESP's smallest sets of flips were found: raise the time limit")

    objective = combination = scores = _refuse
