"""The extremes of many scores at once, in a large circuit of two-valued features with no negative number.

Let u_j be the probability that feature j differs from the entity. At a given t it then differs with
probability x_j = (1 − t)·u_j. With F for the mean output, score i is u_i·g_i, where g_i = −∫ ∂F/∂x_i is free
of u_i. So an extreme of the score is at an extreme of g_i. The slope of g_i in u_j is

    −∫ (1 − t)·∂²F/∂x_i∂x_j,

and where that keeps its sign, it says which end of u_j is best. Three facts let the scores share the work.

1. This is also the slope of g_j in u_i. So bounding all the slopes of score j, in one sweep of interval
   arithmetic, tells every other score which end of u_j is best.
2. Most pairs need no sweep. Let A_i be the mean output when feature i differs, and A_ij when both do. Then
   (1 − x_i)·(1 − x_j)·∂²F/∂x_i∂x_j = F − A_i − A_j + A_ij. All four are 0 or more, and t ≤ 1 − x ≤ 1, so
   ∂²F/∂x_i∂x_j ≥ F − A_i/t² − A_j/t². Call feature i *sensitive* if ∫ (1 − t)·A_i/t² is below half of
   ∫ (1 − t)·F throughout the box. The slope is then negative for any two sensitive features. (These integrals
   are sums over the nodes of a Gauss rule, which is exact for the slope.)
3. Scores that want the same vertex, apart from their own variables, are read from one exact pass.
"""

from __future__ import annotations

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from itertools import count, product
from typing import NamedTuple

import numpy as np

from exactshap._support.deadline import Deadline, Expired
from exactshap.gates.factoring import factored
from exactshap.gates.game import Game
from exactshap.gates.polynomials import HIGH_DEGREE, multiplications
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
_CHEAP = 64  # scores that go first when time is short
_SECONDS = 3e-9  # for each multiplication: enough for some ten exact passes. Any less time is short.


class SharingFamily(GameFamily):
    """A circuit's scores, in which player j owns variable j."""

    def extremes(self, chosen: Sequence[int], deadline: Deadline) -> Iterator[Extreme]:
        game = self.game
        is_suited = len(chosen) > _FEW and len(game.gates.left) <= _MOST_EDGES and game.degree >= HIGH_DEGREE
        if is_suited and game.numbers.signs.min() >= 0 and (differing := _differing(game)):
            with suppress(Expired):
                yield from SharedSearch(game, differing, deadline.share(_SHARE)).extremes(chosen)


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
    """Scores, each with a sign, and a face of the box in which the maximum of each sign × g is sought."""

    scores: np.ndarray
    signs: np.ndarray
    sides: np.ndarray

    def part(self, members: np.ndarray | list[int]) -> _Group:
        return _Group(self.scores[members], self.signs[members], self.sides)

    @property
    def signed_scores(self) -> list[tuple[int, int]]:
        return list(zip(self.scores.tolist(), self.signs.tolist(), strict=True))


class SharedSearch:
    """Splits the scores into groups by the vertices that they want, and takes the largest group first.

    Where no slope keeps its sign, a large group tries both ends of a variable. A small one is left out.
    """

    def __init__(self, game: Game, differing: dict[int, tuple[Fraction, ...]], deadline: Deadline) -> None:
        ones = [k for k in np.unique(game.corners).tolist() if game.numbers[k] == 1]
        is_one = np.all(np.isin(game.corners, ones), axis=(1, 2))
        self._game = replace(game, gates=factored(game.gates, is_one, deadline)).pruned()
        self._derivatives, self._differing, self._deadline = Derivatives(self._game), differing, deadline
        self._high = np.zeros(game.variables, dtype=np.int8)
        """The end of each variable at which u is greater."""
        self._high[list(differing)] = [last > first for first, last in differing.values()]
        # The sweeps' own rounding covers this rule's error. A slope is a sum of terms, each of which keeps
        # its sign for all t. Call the sum of their absolute values its size. Two factors in a term are
        # derivatives of inputs, and the others are not negative. The intervals of those two reach 2⁻⁵² of
        # their size past the truth on each side. Margins add in a sum, and at least multiply in a product, so
        # the slope's bounds have a margin of 2⁻¹⁰⁴ of its size. The rule is off by at most 2⁻¹⁰⁶ of it.
        rule = nearly_exact_rule(game.index, game.degree)
        self._passes = in_passes(rule._replace(weight=rule.weight * _MAGNIFIED))
        self.is_sensitive = self._sensitive()
        self._is_together = self.is_sensitive.copy()
        self._is_together[[j for j, u in differing.items() if not all(u)]] = False  # u_j = 0 would hide g_j

    def extremes(self, chosen: Sequence[int]) -> Iterator[Extreme]:
        """The extremes that it proves. It raises `Expired` at the deadline."""
        is_cheap, turn = self._cheap(chosen), count()
        waiting: list[tuple[tuple[int, ...], _Group]] = []
        faces: Counter[tuple[int, int]] = Counter()  # how many are left to search, for each score and sign
        best: dict[tuple[int, int], Extreme] = {}

        def add(groups: Iterable[_Group]) -> None:
            for group in groups:
                goes_first = is_cheap[group.scores].all() and 4 * len(group.scores) >= _CHEAP
                order = not goes_first, -len(group.scores), group.scores[0], next(turn)
                heapq.heappush(waiting, (order, group))
                faces.update(group.signed_scores)

        add(self._first_groups(chosen, is_cheap))
        while waiting:
            group = heapq.heappop(waiting)[1]
            self._deadline.progress.detail = f"{len(group.scores):,} extremes together"
            if (group.sides != FREE).all():
                faces.subtract(group.signed_scores)
                for key, found in zip(group.signed_scores, self._evaluated(group), strict=True):
                    if key not in best or found[-1] > best[key][-1]:
                        best[key] = found
                    if not faces[key]:
                        yield best.pop(key)
                continue
            for part in self._split(group):
                smaller = [part] if (part.sides != group.sides).any() else _halves(part)
                if smaller:  # or else its face stays unsearched, and its scores are never given
                    faces.subtract(part.signed_scores)
                    add(smaller)

    def _first_groups(self, chosen: Sequence[int], is_cheap: np.ndarray) -> Iterator[_Group]:
        """The sensitive scores, with the cheap ones apart, and then a group for each other score."""
        whole = np.where(np.isin(np.arange(len(self._high)), list(self._differing)), FREE, 0).astype(np.int8)
        scores = np.array(sorted(self._differing.keys() & chosen), dtype=int)
        together = scores[self._is_together[scores]]
        groups = [_Group(together.repeat(2), np.tile([-1, 1], len(together)), whole)]
        if len(self._differing) - self.is_sensitive.sum() < is_cheap.sum():  # the same sweeps serve both
            groups = list(self._split(groups[0]))
        for group, cheap in product(groups, (True, False)):
            if (members := is_cheap[group.scores] == cheap).any():
                yield group.part(members)
        for i in scores[~self._is_together[scores]]:
            yield _Group(np.array([i, i]), np.array([-1, 1]), _fixed(whole, i, self._high[i]))

    def _cheap(self, chosen: Sequence[int]) -> np.ndarray:
        """If time is short, marks the sensitive scores that need the least of an exact backward pass."""
        game, gates = self._game, self._game.gates
        is_cheap, costs = np.zeros(game.players, dtype=bool), multiplications(gates, game.player >= 0)
        if self._deadline.remaining < _SECONDS * costs.sum() * len(game.grid.residues().primes):
            above = [0.0] * gates.slots  # the cost of all paths from the output to each slot
            owners = np.repeat(np.arange(gates.inputs, gates.slots), np.diff(gates.start))
            for slot, a, b, cost in np.column_stack([owners, gates.left, gates.right, costs])[::-1].tolist():
                above[a] += above[slot] + cost
                above[b] += above[slot] + cost
            order = np.bincount(game.player + 1, above[: gates.inputs], game.players + 1)[1:].argsort()
            is_cheap[order[self._is_together[order] & np.isin(order, chosen)][:_CHEAP]] = True
        return is_cheap

    def _split(self, group: _Group) -> Iterator[_Group]:
        """Parts of the group that agree on the variables whose better end is proved, with those fixed."""
        scores, signs, sides = group
        is_known = self.is_sensitive & self._is_together[scores[0]]
        free = np.flatnonzero((sides == FREE) & ~is_known)
        if len(free) < len(set(scores.tolist())):  # fewer sweeps, by the slopes' symmetry in u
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
            known = np.where(is_known, self._high ^ (sign > 0), sides)
            for wanted, members in alike.items():
                yield _Group(
                    scores[members], signs[members], _fixed(known, free, np.frombuffer(wanted, np.int8))
                )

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

    def _sensitive(self) -> np.ndarray:
        """Marks features that are proved sensitive.

        A_i is greatest when every input is. So each input starts from its greatest value, and moves to its
        value when the feature differs. Then the output plus its slope in variable i bounds A_i.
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

    def _evaluated(self, group: _Group) -> Iterator[Extreme]:
        """The scores at the group's vertex, each with its own variable moved to the better end."""
        vertex, scores = tuple(group.sides.tolist()), group.scores.tolist()
        if len(scores) == 1:  # which needs no backward pass
            values = [self._derivatives.objective({scores[0]: 1}).value(vertex, self._deadline)]
        else:
            values = self._game.values(vertex, exact=True, only=scores, deadline=self._deadline)[0][
                scores
            ].tolist()
        for i, sign, value in zip(scores, group.signs.tolist(), values, strict=True):
            end, u = int(self._high[i]) ^ (sign * value.numerator < 0), self._differing[i]
            yield i, sign, (*vertex[:i], end, *vertex[i + 1 :]), value * (sign * u[end] / u[vertex[i]])


def _fixed(sides: np.ndarray, variables: np.ndarray | int, ends: np.ndarray | int) -> np.ndarray:
    sides = sides.copy()
    sides[variables] = ends
    return sides


def _halves(group: _Group) -> list[_Group]:
    """The group at each end of a free variable, or nothing if its vertices outnumber its scores."""
    free = np.flatnonzero(group.sides == FREE)
    if 2 ** len(free) > len(group.scores):
        return []
    return [group._replace(sides=_fixed(group.sides, free[0], end)) for end in (0, 1)]
