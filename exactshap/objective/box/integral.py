"""The objective over a box: an integral of gates."""

from __future__ import annotations

from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from exactshap._support.deadline import Deadline
from exactshap._support.kernels import compiled
from exactshap.gates.grid import Grid, interpolate, refine
from exactshap.gates.index import Index
from exactshap.gates.layout import Gates, heaviest_product, prune
from exactshap.gates.polynomials import integrate_exactly
from exactshap.objective import Point

FREE = -1
"""An int8 array of `sides` fixes each variable at 0 or 1, or has this for one that is not fixed."""

_GRACE_SECONDS = 0.5  # A search keeps a point only with its exact value, which is worth a short wait.


@dataclass(frozen=True, eq=False)
class Integral:
    """`sign` times the integral of the gates' output over t, by the `index`, for z in [0, 1]^`variables`.

    Input k is affine in t and in z[`variable[k]`], and equals `grid.numbers[corners[k, t, z]]` where both are
    0 or 1. Variable -1 is none. No product holds two inputs of one variable, so the function is multilinear.
    An input with a variable is only ever a left operand, in a gate whose left operands all have that
    variable. Values at vertices lie on the `grid`.
    """

    gates: Gates
    variables: int
    variable: np.ndarray
    corners: np.ndarray
    grid: Grid
    index: Index
    sign: int = 1

    def __neg__(self) -> Integral:
        negative = replace(self, sign=-self.sign)
        vars(negative)["shared"] = self.shared
        return negative

    @cached_property
    def shared(self) -> dict[str, Any]:
        """Work that the searches of an integral and of its negative keep for each other."""
        return {}

    @cached_property
    def degree(self) -> int:
        """A bound on the integrand's degree in t."""
        ends = self.corners.view(np.int64)  # both z at once
        return heaviest_product(self.gates, (ends[:, 0, 0] != ends[:, 1, 0]).astype(np.int64))

    @cached_property
    def moving(self) -> np.ndarray:
        """Which inputs change with their variable."""
        differs = self.corners[:, :, 0] != self.corners[:, :, 1]
        return differs[:, 0] | differs[:, 1]

    @cached_property
    def support(self) -> np.ndarray:
        """The variables that occur, in order. The others have no effect."""
        return np.flatnonzero(np.bincount(self.variable[self.moving], minlength=self.variables))

    def value(self, point: Point, deadline: Deadline | None = None) -> Fraction:
        """The exact value at any point of the box. It raises `Expired` if it runs well past the deadline."""
        ends, variable = self.corners.reshape(-1, 2), np.repeat(self.variable, 2)
        numbers, positions = interpolate(self.grid.numbers, ends, variable, point)
        system = refine(self.grid, numbers, point).residues()
        inputs = system.table, positions[0::2].copy(), positions[1::2].copy()
        totals = integrate_exactly(self.gates, system, inputs, self.index, self.degree, with_grace(deadline))
        return self.sign * system.read(totals)[0]

    def restrict(self, sides: np.ndarray | None = None) -> Integral:
        """The function with some variables fixed, less the gates that are zero."""
        sides = np.full(self.variables, FREE, dtype=np.int8) if sides is None else sides
        variable, corners, nonzero = _fix(self.variable, self.corners, sides, self.grid.numbers.signs)
        gates, kept = prune(self.gates, nonzero)
        variable, corners = variable[kept], corners.take(kept, 0)
        return Integral(gates, self.variables, variable, corners, self.grid, self.index, self.sign)


def with_grace(deadline: Deadline | None) -> Deadline | None:
    """The deadline for an exact evaluation, which is a little later than the search's."""
    return None if deadline is None else Deadline(deadline.remaining + _GRACE_SECONDS)


@compiled
def _fix(
    variable: np.ndarray, corners: np.ndarray, sides: np.ndarray, signs: np.ndarray
) -> tuple[np.ndarray, ...]:
    """The inputs' variables and corners once some sides are substituted, and which inputs are not zero."""
    free, fixed = variable.copy(), corners.copy()
    nonzero = np.zeros(len(variable), dtype=np.bool_)
    for k in range(len(variable)):
        side = sides[variable[k]] if variable[k] >= 0 else FREE
        free[k] = variable[k] if side == FREE else -1
        for t in range(2):
            for z in range(2):
                fixed[k, t, z] = corners[k, t, z if side == FREE else side]
                nonzero[k] |= signs[fixed[k, t, z]] != 0
    return free, fixed, nonzero
