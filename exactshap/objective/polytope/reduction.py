"""An objective over only the variables that its terms read, so that a search pays nothing for the others.

All chains are laid end to end as the first block, so that one call of a kernel serves them. To keep the
variables in ascending order, each chain's are raised by the total mass of the chains before it. That changes
no set's mass, which is a sum of differences between variables of one chain.
"""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property

import numpy as np

from exactshap.errors import LimitError
from exactshap.gates.products import Lists
from exactshap.objective import Point
from exactshap.objective.polytope.polytopes import Chain, Polytope
from exactshap.objective.polytope.terms import Blockwise


class Reduced:
    """The given `objective` and `sets`, rewritten over the variables that the sets read.

    `owner` has each variable's block in the given objective. The variables from one given chain form a group,
    and any other variable is a group alone. `group` has each variable's, and `groups` says where each begins.
    """

    def __init__(self, given: Blockwise, sets: Lists) -> None:
        whole, self._given = given.region, given
        kept = np.zeros(len(whole.low), dtype=bool)
        kept[sets.items] = True
        read = np.logical_or.reduceat(kept, whole.offset[:-1])
        self._chains, self._others = (
            np.flatnonzero(read & whole.is_chain),
            np.flatnonzero(read & ~whole.is_chain),
        )
        if len(self._chains) * given.total > 2**51:  # past which floats cannot hold the raised masses
            raise LimitError("a Band's rows times the features that a model reads must be under 2 × 10^12")
        kept[whole.offset[self._chains]] = kept[whole.offset[self._chains + 1] - 1] = True
        # The joined chain starts with variable 0, whose mass is always 0, so that it is never empty.
        self._links = links = np.append(0, np.flatnonzero(kept & whole.is_chain[whole.owner]))
        self._raised = raised = self._chains.searchsorted(whole.owner[links]) * given.total
        order = np.concatenate([links, *(np.arange(*whole.offset[j : j + 2]) for j in self._others)])
        place = np.zeros(len(kept), dtype=np.int32)
        place[order] = np.arange(len(order))

        chain = Chain.within(whole.low[links] + raised, whole.high[links] + raised)
        region = Polytope((chain, *(whole.blocks[j] for j in self._others)))
        start = np.diff(given.start_variables[links] + raised), *(given.start[j] for j in self._others)
        self.owner = owner = whole.owner[order]
        begins = (np.diff(owner, prepend=-1) != 0) | (np.arange(len(order)) >= len(links))
        self.group, self.groups = begins.cumsum() - 1, np.append(np.flatnonzero(begins), len(order))
        self.sets = Lists(sets.start, place[sets.items])
        self.objective = replace(
            given,
            region=region,
            start=start,
            start_variables=region.variables(start),
            evaluate=lambda point: given.evaluate(self.extended(point)),
            listing=lambda: None,
        )

    def mixed(self, point: Point, other: Point, j: int) -> Point:
        """`point`, with the masses of the given objective's block j taken from `other`."""
        chain = np.where(self.owner[: len(point[0])] == j, other[0], point[0])
        rest = zip(self._others, other[1:], point[1:], strict=True)
        return chain, *(new if k == j else old for k, new, old in rest)

    def extended(self, point: Point) -> Point:
        """The same point over the given blocks. What is not read stays as near to the start as it can."""
        given, parts, (below, above) = self._given, list(self._given.start), self._neighbours
        known = np.append(0, point[0].cumsum()) - self._raised
        masses = np.diff(np.clip(given.start_variables[: len(below)], known[below], known[above]))
        for j, first in zip(self._chains.tolist(), given.region.offset[self._chains].tolist(), strict=True):
            parts[j] = masses[first : first + len(parts[j])]
        for j, own in zip(self._others.tolist(), point[1:], strict=True):
            parts[j] = own
        return tuple(parts)

    @cached_property
    def _neighbours(self) -> tuple[np.ndarray, np.ndarray]:
        """For each given variable, the nearest ones in the chain that are not after it and not before it."""
        before = np.bincount(self._links).cumsum()
        return before - 1, np.append(0, before[:-1])
