"""Taking common factors out of sums: a·x + b·x becomes (a + b)·x.

The branches of a compiled formula repeat many factors. Taking them out lowers the degrees of most gates,
which speeds up exact evaluation, and it narrows interval bounds on the difference of two branches.
"""

from __future__ import annotations

import heapq
from collections.abc import Iterable
from itertools import pairwise

import numpy as np

from exactshap._support.deadline import Deadline
from exactshap.gates.layout import Gates

_MOST_FACTORS = 5_000_000  # in all products together, after which each further product counts as one factor
_ONE = 0

_Edges = tuple[tuple[int, int], ...]


def factored(gates: Gates, is_one: np.ndarray, deadline: Deadline) -> Gates:
    """Gates with the same inputs and output. `is_one` marks the inputs that are 1, as input 0 must be.

    Another input is an operand only on the left, alone or beside the left operands that it had.
    """
    made = _Distinct(gates.inputs)
    factors = [() if is_one[k] else (made.gate(((k, _ONE),)),) for k in range(gates.inputs)]
    edges = list(zip(gates.left.tolist(), gates.right.tolist(), strict=True))
    room = _MOST_FACTORS
    for first, last in deadline.watch(pairwise(gates.start.tolist())):
        own = edges[first:last]
        if len(own) == 1:
            product = factors[own[0][0]] + factors[own[0][1]]
        else:
            common = set(factors[own[0][1]] if own else ()).intersection(*(factors[b] for _, b in own))
            lefts = [a if a < gates.inputs else made.product(factors[a]) for a, _ in own]
            rights = [made.product(f for f in factors[b] if f not in common) for _, b in own]
            product = (*common, made.gate(tuple(zip(lefts, rights, strict=True))))
        room -= len(product)
        is_set = room > 0 and len(set(product)) == len(product)
        factors.append(product if is_set else (made.product(product),))
    output = made.product(factors[-1])
    listed = [*made.slots, ((_ONE, output),)]
    left, right = np.array([edge for own in listed for edge in own], dtype=np.int32).T.copy()
    return Gates(gates.inputs, np.cumsum([0, *map(len, listed)]).astype(np.int32), left, right)


class _Distinct:
    """Gates in order, each made once."""

    def __init__(self, inputs: int) -> None:
        self.slots: dict[_Edges, int] = {}
        self._degrees = [0] + [1] * (inputs - 1)

    def gate(self, edges: _Edges) -> int:
        degrees = self._degrees
        if (slot := self.slots.setdefault(edges, len(degrees))) == len(degrees):
            degrees.append(max((degrees[a] + degrees[b] for a, b in edges), default=0))
        return slot

    def product(self, factors: Iterable[int]) -> int:
        """The factors of least degree are multiplied first, as in a Huffman code."""
        heap = sorted((self._degrees[slot], slot) for slot in factors)
        while len(heap) > 1:
            slot = self.gate(((heapq.heappop(heap)[1], heapq.heappop(heap)[1]),))
            heapq.heappush(heap, (self._degrees[slot], slot))
        return heap[0][1] if heap else _ONE
