"""Finding a few vertices that reverse the order of many pairs of scores.

Most pairs depend on only a part of the variables, so one vertex can serve many. Each step lines up the pairs
that look easiest to reverse, gives each less weight than the one before, and takes the best vertex for the
weighted sum of their differences. This only guides a ranking: it proves nothing.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np

from exactshap.objective import Point
from exactshap.objective.floats import Evaluation, FloatScores

_MOST_PAIRS = 200  # in one step
_REWARD, _MOST_CREDIT = 2, 30  # the steps that a reversed pair earns, and how many can be saved up
_NEAR = 0.02  # two ranges count as touching within this part of their widths


def reversing_vertices(
    floats: FloatScores, centre: Point, compared: Callable[[np.ndarray], np.ndarray], pairs: np.ndarray
) -> Iterator[Evaluation | None]:
    """For each step, a vertex that seems to put some new b above its a, or None. The pairs are rows a and b.

    It ends once steps find too little to be cheaper than a search for each pair.
    """
    (a, b), middle = pairs, floats.at(centre)
    low = high = compared(middle.scores)  # the ranges seen so far
    signs, least = np.where(low == middle.scores, 1.0, -1.0), 1e-6 * np.abs(low).mean() + 1e-200
    tries, credit, rate = np.zeros(len(a)), 3, float(_MOST_PAIRS)
    while credit and len(a):
        widths = high - low + least
        width = widths[a] + widths[b]
        cost = tries - np.arcsinh((high[b] - low[a]) / (_NEAR * width))
        chosen = np.argpartition(cost, min(_MOST_PAIRS, len(a)) - 1)[:_MOST_PAIRS]
        chosen = chosen[np.argsort(cost[chosen])]
        # The fewer pairs a step reverses, the more the first in line have their own way.
        shares = (1 - 2 / (3 + rate)) ** np.arange(len(chosen))
        tries[chosen] += np.sqrt(shares)
        up, down = (np.bincount(side[chosen], shares / width[chosen], len(low)) for side in (b, a))
        vertex = floats.at(floats.best(floats.slopes(middle, signs * (up - down) * least)))
        scores = compared(vertex.scores)
        low, high = np.minimum(low, scores), np.maximum(high, scores)
        kept = np.flatnonzero(~(scores[b] - scores[a] > 1e-6 * least))
        found, (a, b, tries) = len(a) - len(kept), (a[kept], b[kept], tries[kept])
        credit, rate = min(credit + _REWARD * found, _MOST_CREDIT) - 1, rate + (found - rate) / 10
        yield vertex if found else None
