"""Multilinear functions over blocks of variables, and the views of them that solvers need."""

from __future__ import annotations

from fractions import Fraction
from typing import Any, Protocol, Self

Point = tuple[Any, ...]
"""One coordinate for each block. `a + step * (b - a)` mixes two coordinates of a block, exactly."""


class Objective(Protocol):
    """A function on a product of convex blocks that is affine in each block."""

    def value(self, point: Point) -> Fraction: ...

    def __neg__(self) -> Self: ...
