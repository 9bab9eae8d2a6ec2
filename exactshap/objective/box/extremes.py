"""The extremes of many scores at once, in a large circuit of two-valued features with no negative number.

Let u_j be the probability that feature j differs from the entity, and x_j = (1 − t)·u_j. With F for the mean
output, score i is u_i times g_i = −∫ ∂F/∂x_i, where g_i is free of u_i. The slope of g_i in u_j is

    −∫ (1 − t)·∂²F/∂x_i∂x_j,

which is also that of g_j in u_i. So one sweep of score j tells every other score which end of u_j is best.

Most variables need no sweep. Let A_i be the mean output when feature i differs, and A_ij when both do. Then

    (1 − x_i)·(1 − x_j)·∂²F/∂x_i∂x_j = F − A_i − A_j + A_ij.

Call a feature *sensitive* if the greatest ∫ (1 − t)·A_i/t² in the box is below half the least ∫ (1 − t)·F.
Since A_ij ≥ 0 and t ≤ 1 − x ≤ 1, the slope is negative for any two sensitive features. Their scores differ
only in the ends that they want for the other variables, and those that agree are read from one exact pass.
"""

from __future__ import annotations

import heapq
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from itertools import count
from typing import NamedTuple

import numpy as np

from exactshap._support.deadline import Deadline, Expired
from exactshap.gates.factoring import factored
from exactshap.gates.game import Game
from exactshap.gates.polynomials import HIGH_DEGREE
from exactshap.gates.quadrature import gauss_rule, nearly_exact_rule
from exactshap.objective.box.derivative import Derivatives
from exactshap.objective.box.enclosure import enclose, in_passes
from exactshap.objective.box.family import GameFamily
from exactshap.objective.box.integral import FREE, Integral
from exactshap.objective.family import Extreme

_FEW = 8  # scores, which are as quickly searched one by one
_MOST_EDGES = 300_000
_HALF = 0.499  # less a margin for the rounding of the weights
_MAGNIFIED = 2.0**270  # Only the slopes' signs matter, and this keeps those of very small ones.
_SHARE = 0.9  # of a time limit, which leaves the other scores a first look
_PASS = 4  # exact values of single scores that cost as much as a pass for all


class SharingFamily(GameFamily):
    """A circuit's scores, in which player j owns variable j."""

    def extremes(self, chosen: Sequence[int], deadline: Deadline) -> Iterator[Extreme]:
        game = self.game
        is_suited = len(chosen) > _FEW and len(game.gates.left) <= _MOST_EDGES and game.degree >= HIGH_DEGREE
        if is_suited and game.numbers.signs.min() >= 0 and (differing := _differing(game)):
            with suppress(Expired):
                search = SharedSearch(game, differing, deadline.share(_SHARE))
                yield from search.extremes(chosen, search.sensitive())


def _differing(game: Game) -> dict[int, tuple[Fraction, ...]] | None:
    """For each variable that occurs, u at its two ends. None unless each of its inputs is u or 1 − u."""
    differing: dict[int, tuple[Fraction, ...]] = {}
    for j, present, *absent in np.column_stack([game.variable, game.present, game.absent]).tolist():
        if j >= 0:
            ends = tuple(abs(present - game.numbers[k]) for k in absent)  # 0 and 1 are at positions 0 and 1
            if present > 1 or differing.setdefault(j, ends) != ends:
                return None
    return differing


class _Group(NamedTuple):
    """Scores, each with a sign, whose g has its maximum among the vertices with these `sides`."""

    scores: np.ndarray
    signs: np.ndarray
    sides: np.ndarray


class SharedSearch:
    """Splits the scores into groups by the ends that they want, and settles the largest groups first.

    It only ever fixes a variable whose slope keeps its sign. A score that needs branching is left out.
    """

    def __init__(self, game: Game, differing: dict[int, tuple[Fraction, ...]], deadline: Deadline) -> None:
        ones = [k for k in np.unique(game.corners).tolist() if game.numbers[k] == 1]
        is_one = np.all(np.isin(game.corners, ones), axis=(1, 2))
        self._game = replace(game, gates=factored(game.gates, is_one, deadline)).pruned()
        self._derivatives, self._differing, self._deadline = Derivatives(self._game), differing, deadline
        self._high = np.zeros(game.variables, dtype=np.int8)
        """The end of each variable at which u is greater."""
        self._high[list(differing)] = [last > first for first, last in differing.values()]
        # Only the two derivatives' factors can be negative, and each is rounded outwards by over 2⁻⁵² of its
        # size. So a slope's bounds have 2⁻¹⁰⁴ of its terms' sizes to spare, which covers this rule's error.
        rule = nearly_exact_rule(game.index, game.degree)
        self._passes = in_passes(rule._replace(weight=rule.weight * _MAGNIFIED))

    def extremes(self, chosen: Sequence[int], is_sensitive: np.ndarray) -> Iterator[Extreme]:
        whole = np.where(np.isin(np.arange(len(self._high)), list(self._differing)), FREE, 0).astype(np.int8)
        together, waiting, turn = [], [], count()
        for i in sorted(self._differing.keys() & chosen):
            if is_sensitive[i] and all(self._differing[i]):  # where u_i is 0, the score does not show g_i
                together += [(i, -1), (i, 1)]
            else:
                sides = whole.copy()
                sides[i] = self._high[i]
                waiting.append(((0, i, next(turn)), _Group(np.array([i, i]), np.array([-1, 1]), sides)))
        scores, signs = np.array(together, dtype=int).reshape(-1, 2).T
        parts = self._split(_Group(scores, signs, whole), is_sensitive) if together else ()
        while True:
            for part in parts:
                heapq.heappush(waiting, ((-len(part.scores), part.scores[0], next(turn)), part))
            if not waiting:
                return
            if ((group := heapq.heappop(waiting)[1]).sides == FREE).any():
                parts = self._split(group, np.zeros_like(is_sensitive))
            else:
                parts = ()
                yield from self._settled(group)

    def _split(self, group: _Group, is_sensitive: np.ndarray) -> Iterator[_Group]:
        """Parts with more variables fixed. Those marked sensitive need no sweep, as the scores are too."""
        scores, signs, sides = group
        free = np.flatnonzero((sides == FREE) & ~is_sensitive)
        self._deadline.progress.detail = f"{len(scores):,} extremes together"
        if len(free) < len(set(scores.tolist())):
            slopes = self._slopes(free, scores, sides).swapaxes(0, 1)
            slopes = slopes * np.where(self._high[scores, None] == self._high[free], 1, -1)[..., None]
        else:
            slopes = self._slopes(scores, free, sides)
        slopes = slopes * signs[:, None, None]
        rises, falls = slopes.min(axis=2) >= 0, slopes.max(axis=2) <= 0
        for sign in np.unique(signs):
            own = np.flatnonzero(signs == sign)
            usual = rises[own].sum(axis=0) > falls[own].sum(axis=0)  # for scores to which both ends are alike
            ends = np.where(rises[own], np.where(falls[own], usual, 1), np.where(falls[own], 0, FREE))
            alike = defaultdict(list)
            for k, wanted in zip(own, map(bytes, ends.astype(np.int8, order="C")), strict=True):
                alike[wanted].append(k)
            for wanted, members in alike.items():
                fixed = np.where(is_sensitive, self._high ^ (sign > 0), sides)
                fixed[free] = np.frombuffer(wanted, dtype=np.int8)
                if (fixed != sides).any():
                    yield _Group(scores[members], signs[members], fixed)

    def _slopes(self, scores: np.ndarray, variables: np.ndarray, sides: np.ndarray) -> np.ndarray:
        """The signs of a low and a high bound on each score's g's slope in each variable."""
        wanted, found = np.isin(np.arange(len(sides)), variables), {}
        for i in set(scores.tolist()):
            objective, point = self._derivatives.objective({i: 1}), sides.astype(float)
            point[i] = self._high[i]
            bounds = enclose(objective, self._deadline, point, slopes=wanted, passes=self._passes)
            found[i] = np.sign(bounds.slopes[variables])
        return np.array([found[i] for i in scores.tolist()], dtype=np.int8).reshape(
            len(scores), len(variables), 2
        )

    def sensitive(self) -> np.ndarray:
        """Marks features that are proved sensitive.

        A_i is greatest when every input is, and there it is F plus F's slope as feature i comes to differ.
        """
        game, deadline = self._game, self._deadline
        rule = gauss_rule(game.index, max(game.degree - 1, 0))
        mean = Integral(game.gates, game.variables, game.variable, game.corners, game.grid, game.index)
        passes = in_passes(rule._replace(weight=rule.weight * rule.s))
        least = enclose(mean, deadline, slopes=False, passes=passes).low
        corners, moves = game.corners.copy(), np.flatnonzero(game.variable >= 0)
        corners[moves, 0, 0] = game.absent[moves, self._high[game.variable[moves]] ^ game.present[moves]]
        corners[moves, :, 1] = 1 - game.present[moves, None]
        passes = in_passes(rule._replace(weight=rule.weight * rule.s / rule.t**2))
        most = enclose(replace(mean, corners=corners), deadline, np.zeros(game.variables), passes=passes)
        return np.asarray(most.high + most.slopes[:, 1] < _HALF * least)

    def _settled(self, group: _Group) -> Iterator[Extreme]:
        """Evaluate the group's vertex, and give each score's own variable its better end."""
        vertex, scores = tuple(group.sides.tolist()), group.scores.tolist()
        if len(scores) >= _PASS:
            values = self._game.values(vertex, exact=True, deadline=self._deadline)[0][scores].tolist()
        else:
            values = [self._derivatives.objective({i: 1}).value(vertex, self._deadline) for i in scores]
        for i, sign, value in zip(scores, group.signs.tolist(), values, strict=True):
            end, u = int(self._high[i]) ^ (sign * value.numerator < 0), self._differing[i]
            yield i, sign, (*vertex[:i], end, *vertex[i + 1 :]), value * (sign * u[end] / u[vertex[i]])
