"""How many terms of a deep forest's polynomial a search keeps: few at first, and more where they are missed.

Halving a truncation's remainder takes about twice the work. Fixing variables shrinks both much faster, and a
variable can be fixed once its linear term outweighs its other terms and its part of the remainder. So a
search keeps just enough terms for that to start, and then truncates the smaller problem that is left.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from exactshap._support.deadline import Deadline, Expired
from exactshap.gates.arithmetic import TINY
from exactshap.objective.box.centred import Centred, Remainder
from exactshap.objective.box.expansion import MAX_PRODUCTS, Expansion
from exactshap.objective.box.integral import Integral
from exactshap.objective.box.truncation import MAX_SECONDS, Truncation, can_truncate

FIRST = math.inf
"""In place of the lightest mass to keep, it asks for a first, coarse truncation."""

_MANY_EDGES, _MANY_MONOMIALS = 1000, 250_000  # from which truncating pays
_LOW_ORDER = 4.0  # variables in a typical term, beyond which too few terms are light
_FIRST_MASS = 0.01  # the lightest term of a first truncation, as a share of the mass for each edge
_SLIGHT = 0.1  # a remainder that is this share of the linear terms lets most variables be fixed
_MUCH_OF_GAP = 0.4  # a remainder that is this share of what keeps a node open must fall
_NEARLY_WHOLE = 0.6  # with this share of the remainder free of fixed variables, fixing them saves little
_LEAST_GROWTH, _MOST_GROWTH = 2.0, 10.0  # of the work, from one truncation to the next
_FULL_GROWTH = 6.0  # a turn with no time for this much is better left to intervals that have not begun
_POWER = 0.55  # the work grows with about this power of 1 ÷ the lightest mass


class OpenNode(NamedTuple):
    """A node of the search that its truncation has not closed."""

    sides: np.ndarray
    free: np.ndarray
    """Which of the truncation's variables are not fixed."""
    remainder: Remainder
    linear: float
    """The total size of the linear terms."""
    gap: float
    """How far its bound is above the value to beat."""
    room: float
    """How far the listed terms stay below that value."""


class Refinement:
    """The truncations of one search.

    If it `shares`, the search is for one end of an interval. The other end maximises the negative, so each
    can use the other's truncation of the whole box. Such searches also take turns with other intervals'.
    """

    def __init__(self, objective: Integral, *, shares: bool) -> None:
        self._objective, self._shares, self._has_split = objective, shares, False
        self._can_wait = shares  # once, for a turn that is long enough for a full step

    def truncate(self, integral: Integral, lightest: float) -> Centred | None:
        """The heavy terms of the objective or of a restriction of it. None if other bounds suit it better."""
        known, edges = self._objective.shared.get("truncation"), len(integral.gates.left)
        if known is not None and known.remainder.lightest <= 2 * lightest:
            return known.signed(integral.sign)
        is_first = lightest == FIRST
        if is_first and (edges < _MANY_EDGES or edges << integral.degree < _MANY_MONOMIALS):
            return None
        if not can_truncate(integral) or (truncation := Truncation(integral)).order > _LOW_ORDER:
            return None
        polynomial = truncation.polynomial(_FIRST_MASS * truncation.mass / edges if is_first else lightest)
        if integral is self._objective:
            integral.shared["truncation"] = polynomial.signed(integral.sign)
        return polynomial

    def plan(self, node: OpenNode, deadline: Deadline) -> tuple[Integral, float] | None:
        """What to expand next and its lightest mass, which is 0 for every term. None if splitting is better.

        It raises `Expired` if the next step does not fit in the time that is left.
        """
        rest = node.remainder
        # Roughly the share of the remainder that has no fixed variable, and so would be left.
        kept = np.prod(1 - np.minimum(rest.by_variable[~node.free] / rest.total, 1))
        was_whole = len(node.free) == len(self._objective.support) and not self._has_split
        is_whole = self._shares and was_whole and kept > _NEARLY_WHOLE
        shrinks = 1 if is_whole else kept
        seconds = rest.seconds * shrinks + TINY  # to expand again with the same lightest mass
        enough = max(_SLIGHT * node.linear, node.room / 2) + TINY  # the remainder to aim at
        is_slight = rest.total < min(_MUCH_OF_GAP * node.gap, 1.5 * enough)
        if is_slight or _LEAST_GROWTH * seconds > MAX_SECONDS / 2:
            return self._before_splitting(node.sides)
        affordable = deadline.remaining * (2 if is_whole else 1) / seconds
        if affordable < (_FULL_GROWTH if self._can_wait and is_whole else _LEAST_GROWTH):
            self._can_wait = False
            raise Expired
        wanted = max(rest.total * shrinks / enough, _LEAST_GROWTH)
        growth = min(wanted, affordable, _MOST_GROWTH, MAX_SECONDS / 2 / seconds)
        integral = self._objective if is_whole else self._objective.restrict(node.sides)
        return integral, rest.lightest / growth ** (1 / _POWER)

    def _before_splitting(self, sides: np.ndarray) -> tuple[Integral, float] | None:
        """A search that must split gains from having every term, since it then never expands again."""
        if self._has_split:
            return None
        self._has_split, integral = True, self._objective.restrict(sides)
        return (integral, 0.0) if Expansion(integral).products <= MAX_PRODUCTS / 2 else None
