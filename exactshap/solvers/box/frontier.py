"""The open nodes of a branch and bound over a box, and the order in which they are taken."""

from __future__ import annotations

import heapq
import math
from dataclasses import dataclass, field

import numpy as np

from exactshap.objective.box.centred import Centred
from exactshap.objective.box.integral import FREE, Integral
from exactshap.solvers.box.refinement import FIRST

MAX_BYTES = 200_000_000
"""Once the waiting nodes hold this much, the search goes only depth first."""


@dataclass(order=True)
class Subbox:
    """A node of the search: the vertices that agree with its `sides`."""

    priority: float
    """Minus an upper bound."""
    sides: np.ndarray = field(compare=False)
    view: Integral | Centred = field(compare=False)
    """The objective, with some or all of the fixed variables substituted."""
    lightest: float = field(default=FIRST, compare=False)
    """The lightest mass to keep when the view is next truncated, or 0 if it is not to be."""

    @property
    def bytes(self) -> int:
        view = self.view
        shared = 3 * view.masks.nbytes if isinstance(view, Centred) else 24 * len(view.gates.left)
        return shared + self.sides.nbytes + 1000

    def split(
        self, view: Integral | Centred, variable: int, upwards: bool, highs: np.ndarray | tuple[float, float]
    ) -> list[Subbox]:
        """A child for each end of the variable, given bounds there. The end 1 is last if `upwards`."""
        children = [
            Subbox(max(self.priority, -high), self.sides.copy(), view, self.lightest) for high in highs
        ]
        children[0].sides[variable], children[1].sides[variable] = 0, 1
        return children if upwards else children[::-1]


class Frontier:
    """It takes the node with the highest bound, and dives from there: its better child is always next."""

    def __init__(self, objective: Integral) -> None:
        self._dive = [Subbox(-math.inf, np.full(objective.variables, FREE, dtype=np.int8), objective)]
        self._waiting: list[Subbox] = []  # a heap
        self._waiting_bytes = 0

    def __len__(self) -> int:
        return len(self._dive) + len(self._waiting)

    @property
    def high(self) -> float:
        """An upper bound on all the open nodes."""
        return -min((node.priority for node in self._dive + self._waiting[:1]), default=math.inf)

    @property
    def bytes(self) -> int:
        return self._waiting_bytes + sum(node.bytes for node in self._dive)

    def current(self) -> Subbox:
        """The node to visit. It stays open until `replace`, so a visit that is cut short loses nothing."""
        if not self._dive:
            self._dive.append(heapq.heappop(self._waiting))
            self._waiting_bytes -= self._dive[-1].bytes
        return self._dive[-1]

    def replace(self, nodes: list[Subbox]) -> None:
        """Put these in place of the current node. The first waits for its turn, if there is room."""
        if nodes and self._waiting_bytes < MAX_BYTES:
            self._waiting_bytes += nodes[0].bytes
            heapq.heappush(self._waiting, nodes.pop(0))
        self._dive[-1:] = nodes
