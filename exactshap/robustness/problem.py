"""What every question starts from."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from exactshap._support.about import WHOLE_ROWS, About
from exactshap._support.deadline import Deadline
from exactshap.objective import Objective, Point
from exactshap.objective.family import ScoreFamily
from exactshap.robustness.schedule import affords
from exactshap.solvers.protocol import Solver

Kind = TypeVar("Kind", bound=Objective)


@dataclass(frozen=True)
class Problem(Generic[Kind]):
    """One entity's scores over one region, with a solver for their kind of objective."""

    family: ScoreFamily[Kind]
    solver: Solver[Kind]
    about: About
    vertices: Sequence[Point] = ()
    """If the scores are linear on the region and it has few vertices, all of them."""

    def is_hopeless(self, deadline: Deadline) -> bool:
        """Whether there is no time to begin. Over whole rows, any search begins with a whole evaluation."""
        whole = self.about.game == WHOLE_ROWS
        return (whole or deadline.expired()) and not affords(deadline, self.family.exact_seconds)
