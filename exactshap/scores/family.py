"""An entity's scores over a box or a drift."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

from exactshap.circuit import Circuit
from exactshap.distributions import Box, Drift, Product
from exactshap.distributions.segments import Segment
from exactshap.objective import Point
from exactshap.objective.family import GameFamily
from exactshap.scores.games import entity_cells, segment_game


def segment_family(circuit: Circuit, entity: Any, region: Box | Drift) -> GameFamily:
    """Variable j moves feature j's marginal along its segment."""
    segments = region.segments(circuit.features)
    game = segment_game(circuit, entity_cells(circuit, entity, segments), segments)
    return GameFamily(game, circuit.features, circuit.output, partial(_witness, circuit.features, segments))


def _witness(features: Sequence[str], segments: Sequence[Segment], point: Point) -> Product:
    marginals = (low.towards(high, z) for (low, high), z in zip(segments, point, strict=True))
    return Product.of(dict(zip(features, marginals, strict=True)))
