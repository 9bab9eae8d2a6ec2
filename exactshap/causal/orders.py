"""Which orders of the features are admissible, and the steps between coalitions that they take."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from graphlib import CycleError, TopologicalSorter

import numpy as np

from exactshap.errors import ExactShapError, LimitError, brief


@dataclass(frozen=True, eq=False)
class Precedence:
    """Causes before effects, among features that are numbered from 0."""

    level: np.ndarray
    """For each feature, the length of the longest chain of causes above it."""
    edges: np.ndarray | None = None
    """Rows of a cause and its effect. Without them, each level precedes all of the next."""

    @classmethod
    def free(cls, size: int) -> Precedence:
        """Every order is admissible."""
        return cls(np.zeros(size, dtype=np.int64))

    @classmethod
    def of_dag(cls, features: Sequence[str], edges: Iterable[tuple[str, str]]) -> Precedence:
        """From the names of each cause and its effect. A cycle is an error."""
        place = {name: j for j, name in enumerate(features)}
        pairs = [(place[cause], place[effect]) for cause, effect in edges]
        parents: dict[int, list[int]] = {j: [] for j in range(len(features))}
        for cause, effect in pairs:
            parents[effect].append(cause)
        level = [0] * len(features)
        try:
            for j in TopologicalSorter(parents).static_order():
                level[j] = max((level[parent] + 1 for parent in parents[j]), default=0)
        except CycleError as error:
            names = [brief(features[j]) for j in error.args[1]]
            cycle = " → ".join(names if len(names) <= 9 else [*names[:7], "…", names[-1]])
            raise ExactShapError(
                f"the graph has the cycle {cycle}: remove an edge, or make them one component of a ChainGraph"
            ) from None
        return cls(np.array(level, dtype=np.int64), np.array(pairs, dtype=np.int64) if pairs else None)

    def among(self, features: Sequence[str]) -> Precedence:
        """The precedence of a DAG's first nodes, which follows paths through the others too."""
        if len(features) == len(self.level):
            return self
        above: list[set[int]] = [set() for _ in self.level]
        edges = [] if self.edges is None else self.edges.tolist()
        for cause, effect in sorted(edges, key=lambda edge: self.level[edge[1]]):
            above[effect] |= {cause} if cause < len(features) else above[cause]
        pairs = [(features[k], name) for j, name in enumerate(features) for k in sorted(above[j])]
        return self.of_dag(features, pairs)

    @cached_property
    def levels(self) -> list[np.ndarray]:
        """The features at each level."""
        return np.split(np.argsort(self.level, kind="stable"), np.cumsum(np.bincount(self.level))[:-1])

    def steps(self, most: int) -> Steps:
        """The steps of all admissible orders, equally weighted. Refuses past `most` coalitions."""
        size = len(self.level)
        refusal = LimitError(f"these {size} features have more than {most:,} coalitions to go through")
        if max(map(len, self.levels)) >= most.bit_length():
            raise refusal
        needs = self._needs()
        # Count the orders that lead to each coalition, and then those that lead on from it.
        coalitions, place, ways_to, moves = [0], {0: 0}, [1], []
        for before, members in enumerate(coalitions):
            absent = ~members
            for player in range(size):
                if absent >> player & 1 and not needs[player] & absent:
                    after = place.setdefault(members | 1 << player, len(place))
                    if after == len(coalitions):
                        coalitions.append(members | 1 << player)
                        ways_to.append(0)
                    ways_to[after] += ways_to[before]
                    moves.append((before, player, after))
            if len(coalitions) > most:
                raise refusal
        ways_on = [0] * (len(coalitions) - 1) + [1]
        for before, _, after in reversed(moves):
            ways_on[before] += ways_on[after]
        counts = [ways_to[before] * ways_on[after] for before, _, after in moves]
        return Steps.of_masks(size, coalitions, moves, counts, ways_on[0])

    def _needs(self) -> list[int]:
        """For each feature, the bits of those that directly precede it."""
        if self.edges is None:
            masks = [0, *(sum(1 << j for j in members.tolist()) for members in self.levels)]
            return [masks[level] for level in self.level]
        needs = [0] * len(self.level)
        for cause, effect in self.edges.tolist():
            needs[effect] |= 1 << cause
        return needs


@dataclass(frozen=True, eq=False)
class Steps:
    """A distribution over orders, as the chance of each step that adds a player to a coalition.

    Step k adds `player[k]` to coalition `before[k]`, which makes coalition `after[k]`, and its chance is
    `count[k] / total`. Coalitions are rows of booleans, and the first is empty.
    """

    coalitions: np.ndarray
    before: np.ndarray
    player: np.ndarray
    after: np.ndarray
    count: np.ndarray
    total: int

    @classmethod
    def of_masks(
        cls, size: int, masks: list[int], moves: list[tuple[int, int, int]], counts: list[int], total: int
    ) -> Steps:
        packed = np.frombuffer(b"".join(mask.to_bytes(size // 8 + 1, "little") for mask in masks), np.uint8)
        members = np.unpackbits(packed.reshape(len(masks), -1), axis=1, count=size, bitorder="little")
        before, player, after = np.array(moves, dtype=np.int64).T
        return cls(members.view(bool), before, player, after, np.array(counts, dtype=object), total)

    @classmethod
    def of_orders(cls, orders: Sequence[Sequence[int]], weights: Sequence[Fraction]) -> Steps:
        """The steps of these orders, whose weights sum to 1."""
        total = math.lcm(*(weight.denominator for weight in weights))
        place = {0: 0}
        counts: Counter[tuple[int, int, int]] = Counter()
        for order, weight in zip(orders, weights, strict=True):
            members = 0
            for player in order:
                before, members = place[members], members | 1 << player
                counts[before, player, place.setdefault(members, len(place))] += int(weight * total)
        return cls.of_masks(len(orders[0]), list(place), list(counts), list(counts.values()), total)

    def ends(self, part: slice = slice(None)) -> tuple[np.ndarray, np.ndarray]:
        """The coalitions before and after these steps."""
        return self.coalitions[self.before[part]], self.coalitions[self.after[part]]
