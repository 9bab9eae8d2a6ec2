"""An objective over only the variables that its terms read, so that a search pays nothing for the others.

All chains are laid end to end as the first block, and one call of a kernel serves them. Each is raised by the
mass of the chains before it. That cancels in every set, since a set's mass is a sum of differences.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from exactshap.gates.products import Lists
from exactshap.objective import Point
from exactshap.objective.polytope.polytopes import Chain, Polytope
from exactshap.objective.polytope.terms import Blockwise, ProductTerms


class Reduced:
    """An `objective` and its `terms`, which take the same values as the ones given.

    `owner` has the given block of each variable. Variables that never decrease, which are those of one given
    chain or any other alone, form a `group`. The groups begin at `groups`.
    """

    def __init__(self, given: Blockwise, terms: ProductTerms) -> None:
        whole, self._given = given.region, given
        kept = np.zeros(len(whole.low), dtype=bool)
        kept[terms.sets.items] = True
        read = np.logical_or.reduceat(kept, whole.offset[:-1])
        self._chains, self._others = (
            np.flatnonzero(read & whole.is_chain),
            np.flatnonzero(read & ~whole.is_chain),
        )
        kept[whole.offset[self._chains]] = kept[whole.offset[self._chains + 1] - 1] = True
        # The chain begins with the first variable of all, which is 0, so it is never empty.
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
        self.terms = terms._replace(sets=Lists(terms.sets.start, place[terms.sets.items]))
        self.objective = replace(
            given,
            region=region,
            start=start,
            start_variables=region.variables(start),
            evaluate=lambda point: given.evaluate(self.extended(point)),
            listing=lambda: self.terms,
        )

    def mixed(self, point: Point, other: Point, j: int) -> Point:
        """A point with the given block j taken from the other."""
        chain = np.where(self.owner[: len(point[0])] == j, other[0], point[0])
        rest = zip(self._others, other[1:], point[1:], strict=True)
        return chain, *(new if k == j else old for k, new, old in rest)

    def extended(self, point: Point) -> Point:
        """The same point over the given blocks. What is not read stays as near to the start as it can."""
        given, links, parts = self._given, self._links, list(self._given.start)
        known = np.append(0, point[0].cumsum()) - self._raised
        every = np.arange(links[-1] + 1)
        below, above = known[links.searchsorted(every, "right") - 1], known[links.searchsorted(every)]
        masses = np.diff(np.clip(given.start_variables[: len(every)], below, above))
        for j, first in zip(self._chains.tolist(), given.region.offset[self._chains].tolist(), strict=True):
            parts[j] = masses[first : first + len(parts[j])]
        for j, own in zip(self._others.tolist(), point[1:], strict=True):
            parts[j] = own
        return tuple(parts)
