"""What a search makes of bounds on an objective's slopes: a good vertex, and an upper bound."""

from __future__ import annotations

import math
from contextlib import suppress

import numpy as np

from exactshap._support.deadline import Deadline, Expired
from exactshap.objective.box.enclosure import enclose
from exactshap.objective.box.integral import Integral

_MOST_STEPS = 40


def climb(integral: Integral, slopes: np.ndarray, deadline: Deadline) -> np.ndarray:
    """A good vertex: follow the slopes, moving fewer variables at once when many overshoot."""
    with np.errstate(invalid="ignore"), suppress(Expired):
        best = (slopes.sum(axis=1) > 0).astype(np.float64)
        here, count = enclose(integral, deadline, best), len(best)
        for _ in range(_MOST_STEPS):
            gain = here.slopes.sum(axis=1) * (1 - 2 * best)
            if not (count := min(count, int((gain > 0).sum()))):
                break
            moved, point = np.argsort(-gain)[:count], best.copy()
            point[moved] = 1 - point[moved]
            there = enclose(integral, deadline, point)
            best, here, count = (
                (point, there, 2 * count) if there.low > here.low else (best, here, count // 2)
            )
    return best


def mean_value_bound(integral: Integral, slopes: np.ndarray, deadline: Deadline) -> float:
    """The value at the point from which the slopes can gain least, plus that gain."""
    if not np.isfinite(slopes).all():
        return math.inf
    fall, rise = np.maximum(-slopes[:, 0], 0.0), np.maximum(slopes[:, 1], 0.0)
    point = np.rint(256 * rise / np.maximum(rise + fall, 1e-300)) / 256
    gain = float(np.maximum(rise * (1 - point), fall * point).sum()) * (1 + 1e-9)
    return math.nextafter(enclose(integral, deadline, point, slopes=False).high + gain, math.inf)
