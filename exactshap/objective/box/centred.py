"""An objective as a polynomial in y = 2z − 1, which is ±1 at vertices, and the bounds that follow from that.

The polynomial is at most its constant plus the sizes of its other coefficients. That bound is good on a
narrow box, since terms of order k shrink with the k-th power of the box's radius, and since what cancels
between a model's leaves is gone before it is bounded. Each float coefficient has a proved error.
"""

from __future__ import annotations

import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from exactshap._support.bits import count_bits, lowest_bit
from exactshap._support.deadline import Deadline
from exactshap._support.kernels import compiled
from exactshap.gates.arithmetic import ROUNDOFF
from exactshap.objective.box.expansion import Expansion, find_mask, table_bits
from exactshap.objective.box.integral import FREE


class CoefficientBounds(NamedTuple):
    """What follows from a `Centred` polynomial's coefficients, before its offset and unit are applied."""

    high: float
    """A proved upper bound."""
    spread: float
    """The total size of the terms that are not constant."""
    noise: float
    """The part of `high` that allows for rounding."""
    linear: np.ndarray
    """Each variable's linear coefficient."""
    nonlinear: np.ndarray
    """For each variable, the total size of its terms that are not linear or not listed, and of errors."""


class Remainder(NamedTuple):
    """What is known of the terms that a `Truncation` left out."""

    total: float
    """A proved bound on their total size."""
    by_variable: np.ndarray
    """The same, for those that have each variable."""
    lightest: float
    """Roughly the mass of the lightest term that was kept. It is 0 if keeping more would not help."""
    seconds: float
    """How long the expansion takes on a typical machine."""


class Centred(NamedTuple):
    """`offset` + `unit` × Σ coefficient × Π y, where bit b of a term's mask stands for `variables[b]`."""

    variables: np.ndarray
    masks: np.ndarray
    coefficients: np.ndarray
    errors: np.ndarray
    offset: Fraction = Fraction(0)
    unit: Fraction = Fraction(1)
    roundoff: float = 2 * ROUNDOFF
    """The relative error of a sum, which is 0 if the coefficients are small integers."""
    remainder: Remainder | None = None
    """If some terms were left out, they are to be added to the sum."""

    @classmethod
    def rounded(cls, expansion: Expansion) -> Centred:
        """Computed in floats, unless they overflow."""
        masks, coefficients, errors = expansion.floats()
        if not np.abs(coefficients).sum() + errors.sum() < 1e250:
            return cls.exact(expansion)[0]
        return cls(expansion.integral.support, masks, coefficients, errors)

    @classmethod
    def exact(cls, expansion: Expansion, deadline: Deadline | None = None) -> tuple[Centred, Fraction]:
        """Computed exactly, so that terms which cancel are gone and the constant hides no small term.

        Also gives the exact upper bound.
        """
        masks, numerators, denominator = expansion.exact(deadline)
        varies = masks.any(axis=1)
        offset, terms = Fraction(sum(numerators[~varies]), denominator), numerators[varies]
        total, unit = sum(map(abs, terms)), math.gcd(*terms) or 1
        small = total // unit < 2**50
        unit = unit if small else total
        coefficients = (terms / unit).astype(np.float64)
        roundoff = 0.0 if small else 2 * ROUNDOFF
        errors = (np.abs(coefficients) + 1e-300) * roundoff
        variables, scale = expansion.integral.support, Fraction(unit, denominator)
        polynomial = cls(variables, masks[varies], coefficients, errors, offset, scale, roundoff)
        return polynomial, offset + Fraction(total, denominator)

    def signed(self, sign: int) -> Centred:
        return self._replace(coefficients=sign * self.coefficients, offset=sign * self.offset)

    def peak(self, sides: np.ndarray) -> tuple[np.ndarray, float]:
        """A vertex at which the listed terms are about greatest, and a proved bound on the whole sum."""
        vertex, omitted = sides.copy(), self.remainder.total if self.remainder else 0.0
        listed, bounds = self._replace(remainder=None).settle(vertex, -math.inf)
        high = math.nextafter(bounds.high + omitted, math.inf)
        while len(free := np.flatnonzero(vertex[self.variables] == FREE)):
            surest = free[np.argsort(-np.abs(bounds.linear[free]))[: 1 + len(free) // 4]]
            vertex[self.variables[surest]] = bounds.linear[surest] > 0
            listed, bounds = listed.settle(vertex, -math.inf)
        return vertex, high

    def settle(self, sides: np.ndarray, cut: float) -> tuple[Centred, CoefficientBounds]:
        """Substitute the fixed variables, and fix in `sides` each one whose better end is certain.

        Only values above `cut` matter: if the maximum is one, some vertex that attains it is kept.
        """
        own = sides[self.variables]
        omitted = self.remainder[:2] if self.remainder else (0.0, np.zeros(len(own)))
        masks, coefficients, errors, *summary = _settle(
            self.masks, self.coefficients, self.errors, self.roundoff, omitted, own, cut
        )
        sides[self.variables] = own
        return self._replace(masks=masks, coefficients=coefficients, errors=errors), CoefficientBounds._make(
            summary
        )


@compiled
def _substitute(
    masks: np.ndarray, coefficients: np.ndarray, errors: np.ndarray, roundoff: float, sides: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    words = masks.shape[1]
    fixed, negative = np.zeros(words, dtype=np.int64), np.zeros(words, dtype=np.int64)
    for b in range(len(sides)):
        fixed[b >> 6] |= np.int64(sides[b] != FREE) << (b & 63)
        negative[b >> 6] |= np.int64(sides[b] == 0) << (b & 63)
    bits = table_bits(len(masks))
    table = np.full(1 << bits, -1, dtype=np.int32)
    new_masks = np.empty(masks.shape, dtype=np.int64)
    sums, new_errors, count = np.zeros(len(masks)), np.zeros(len(masks)), 0
    for k in range(len(masks)):
        flips = 0
        for word in range(words):
            new_masks[count, word] = masks[k, word] & ~fixed[word]
            flips ^= masks[k, word] & negative[word]
        row = find_mask(new_masks, count, table, bits)
        count += row == count
        sums[row] += (1 - 2 * (count_bits(flips) & 1)) * coefficients[k]
        new_errors[row] = (new_errors[row] + errors[k] + roundoff * abs(sums[row])) * (1 + 2 * roundoff)
    return new_masks[:count].copy(), sums[:count].copy(), new_errors[:count].copy()


@compiled
def _settle(
    masks: np.ndarray,
    coefficients: np.ndarray,
    errors: np.ndarray,
    roundoff: float,
    omitted: tuple[float, np.ndarray],
    sides: np.ndarray,
    cut: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, float, float, float, np.ndarray, np.ndarray]:
    while True:
        masks, coefficients, errors = _substitute(masks, coefficients, errors, roundoff, sides)
        linear, nonlinear = np.zeros(len(sides)), np.zeros(len(sides))
        for b in range(len(sides)):
            nonlinear[b] = omitted[1][b] if sides[b] == FREE else 0.0
        constant = spread = noise = 0.0
        for k in range(len(masks)):
            size, order, b = abs(coefficients[k]), 0, 0
            for word in range(masks.shape[1]):
                order += (masks[k, word] != 0) + (masks[k, word] & (masks[k, word] - 1) != 0)
            for word in range(masks.shape[1]):
                rest = masks[k, word]
                while rest:
                    b, rest = 64 * word + lowest_bit(rest), rest & (rest - 1)
                    nonlinear[b] += errors[k] + (size if order > 1 else 0.0)
            if order == 1:
                linear[b] = coefficients[k]
            constant += 0.0 if order else coefficients[k]
            spread += size if order else 0.0
            noise += errors[k]
        slack = (len(masks) + 8) * roundoff
        noise += slack * (abs(constant) + spread + noise + omitted[0])
        high, changed = constant + spread + noise + omitted[0], False
        for b in range(len(sides) if high > cut else 0):
            # The linear term outweighs the variable's other terms, or its worse end is bounded by the cut.
            size = abs(linear[b])
            if sides[b] == FREE and (size >= nonlinear[b] * (1 + slack) or high + noise - 2 * size <= cut):
                sides[b], changed = linear[b] > 0, True
        if not changed:
            return masks, coefficients, errors, high, spread, noise, linear, nonlinear
