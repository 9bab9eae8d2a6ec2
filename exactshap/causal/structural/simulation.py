"""Running the mechanisms on uniform draws, with and without interventions."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from exactshap.causal.structural.codebook import Codebook
from exactshap.causal.structural.mechanism import Mechanism
from exactshap.errors import ExactShapError, brief

_TRIAL_DRAWS = 256


class Simulation:
    """Arrays have the nodes on their first axis, in the order of `nodes`, and hold `Codebook` floats."""

    def __init__(self, nodes: Mapping[str, Mechanism], parents: list[list[int]], level: np.ndarray) -> None:
        self._mechanisms, self._parents = list(nodes.items()), parents
        self._order = np.argsort(level, kind="stable").tolist()
        # A trial run shows which nodes are numbers and which are labels.
        self.codebooks: dict[int, Codebook] = {}
        self.observe(np.random.default_rng(0).random((len(nodes), _TRIAL_DRAWS)))

    def observe(self, uniforms: np.ndarray) -> np.ndarray:
        """Nodes × draws without any intervention. Root causes take the first uniforms, the most even ones."""
        world = np.empty((len(self._order), uniforms.shape[1]))
        for j, u in zip(self._order, uniforms, strict=False):
            world[j] = self._draw(j, world[self._parents[j]], u.copy())
        return world

    def respond(
        self, world: np.ndarray, uniforms: np.ndarray, fixed: np.ndarray, x: np.ndarray
    ) -> np.ndarray:
        """Nodes × draws × steps: the observed `world` under a sequence of interventions.

        `fixed` is features × draws × steps, and says which features each step sets to x. A mechanism runs
        only where the step before has left its node out of date.
        """
        points = np.empty((*world.shape, fixed.shape[2]))
        moved = np.empty(points.shape, dtype=bool)
        for j, u in zip(self._order, uniforms, strict=False):
            parents, column = self._parents[j], points[j]
            held = fixed[j] if j < len(fixed) else np.zeros(column.shape, dtype=bool)
            column[:] = world[j, :, None]
            if parents:
                stale = np.logical_or.reduce(moved[parents])
                stale[:, 1:] |= held[:, :-1]
                stale &= ~held
                if len(at := np.flatnonzero(stale)):
                    above = np.array([points[k].ravel()[at] for k in parents])
                    column.ravel()[at] = self._draw(j, above, u[at // column.shape[1]])
                    stale[:, 0] = True
                    column[:] = repeated(column[stale], stale)
            if j < len(fixed):
                np.copyto(column, x[j], where=held)
            np.not_equal(column[:, 0], world[j], out=moved[j, :, 0])
            np.not_equal(column[:, 1:], column[:, :-1], out=moved[j, :, 1:])
        return points

    def _draw(self, j: int, above: np.ndarray, u: np.ndarray) -> np.ndarray:
        name, mechanism = self._mechanisms[j]
        books = [self.codebooks[k] for k in self._parents[j]]
        parents = {book.name: book.decode(row.copy()) for book, row in zip(books, above, strict=True)}
        column = mechanism.column(name, parents, u)
        if j not in self.codebooks:
            self.codebooks[j] = Codebook(name, column, mechanism.missing)
        floats = self.codebooks[j].encode(column)
        if not (allowed := self.codebooks[j].allows(floats)).all():
            k = allowed.argmin()
            given = (f"{b.name}={brief(b.decode(row)[k])}" for b, row in zip(books, above, strict=True))
            where = ", ".join([*given, f"u={u[k]:.4g}"])
            raise ExactShapError(
                f"the mechanism of {name!r} gives {brief(column[k])} at {where}: it must give a finite number"
                " or a label wherever an intervention can lead"
            )
        return floats


def repeated(values: np.ndarray, fresh: np.ndarray) -> np.ndarray:
    """An array that takes the next of the values wherever `fresh` is true, and otherwise keeps the last."""
    return np.repeat(values, np.diff(np.flatnonzero(fresh), append=fresh.size)).reshape(fresh.shape)
