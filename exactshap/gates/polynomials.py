"""Evaluating gates as exact polynomials in t.

Lanes pay for the output's degree and digits at every gate. Polynomials pay for each gate's own, which is far
less in a large circuit, where most gates are small.
"""

from __future__ import annotations

from fractions import Fraction

import numpy as np
from flint import fmpq, fmpq_poly

from exactshap.gates.layout import Gates
from exactshap.rationals import Rationals

MANY_LANES = 10_000
"""From about this many lanes on, polynomials are the faster way to one exact integral."""


def integrate_polynomials(gates: Gates, numbers: Rationals, first: np.ndarray, last: np.ndarray) -> Fraction:
    """The output's integral, when input k slides from `numbers[first[k]]` to `numbers[last[k]]`."""
    exact = {k: fmpq(*numbers[k].as_integer_ratio()) for k in np.union1d(first, last).tolist()}
    slides = zip(first.tolist(), last.tolist(), strict=True)
    value = {k: fmpq_poly([exact[a], exact[b] - exact[a]]) for k, (a, b) in enumerate(slides)}
    uses = np.bincount(np.concatenate([gates.left, gates.right]), minlength=gates.slots).tolist()
    start, left, right = gates.start.tolist(), gates.left.tolist(), gates.right.tolist()
    for g in range(len(start) - 1):
        total = fmpq_poly()
        for e in range(start[g], start[g + 1]):
            product = value[left[e]] * value[right[e]]
            total = total + product if total else product
            for operand in (left[e], right[e]):
                uses[operand] -= 1
                if not uses[operand]:
                    del value[operand]
        value[gates.inputs + g] = total
    result = value[gates.slots - 1].integral()(1)
    return Fraction(int(result.p), int(result.q))
