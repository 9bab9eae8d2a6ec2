"""Every bound that prunes a search must hold at every vertex."""

import math
from fractions import Fraction
from itertools import product

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from exactshap._support.deadline import Deadline
from exactshap.gates.quadrature import gauss_rule
from exactshap.objective.box.centred import Centred
from exactshap.objective.box.enclosure import enclose, in_passes
from exactshap.objective.box.expansion import Expansion, monomials
from exactshap.regions.segments import segment_family
from tests.awkward import awkward_cases


def vertex_values(objective):
    return {point: objective.value(point) for point in product((0, 1), repeat=objective.variables)}


@given(awkward_cases(), st.booleans())
def test_interval_arithmetic_encloses_values_slopes_and_drops(case, in_runs):
    family = segment_family(*case)
    first, rest = in_passes(gauss_rule(family.game.index, 140))[0]
    passes = [(first, None), (rest, None)] if in_runs else None
    for objective in (family.objective({0: 1}), -family.objective({0: 1})):
        values, bounds = vertex_values(objective), enclose(objective, Deadline(), passes=passes)
        for point, value in values.items():
            assert bounds.low <= value <= bounds.high
            for j, end in enumerate(point):
                slope = values[(*point[:j], 1, *point[j + 1 :])] - values[(*point[:j], 0, *point[j + 1 :])]
                assert float(bounds.slopes[j, 0]) <= slope <= float(bounds.slopes[j, 1])
                assert bounds.high == math.inf or value <= Fraction(bounds.high) - Fraction(
                    bounds.drops[j, end]
                )


@given(awkward_cases())
def test_rough_bounds_hold_for_every_score(case):
    family = segment_family(*case)
    bounds = family.rough_bounds()
    for point in product((0, 1), repeat=len(family.names)):
        assert all(
            low <= score <= high for (low, high), score in zip(bounds, family.scores(point), strict=True)
        )


@given(awkward_cases())
def test_monomials_reproduce_every_vertex(case):
    objective = segment_family(*case).objective({0: -1})
    terms = monomials(objective)
    assert all(terms.values())
    for point, value in vertex_values(objective).items():
        assert sum(c for variables, c in terms.items() if all(point[j] for j in variables)) == value


@given(awkward_cases())
def test_float_coefficients_are_within_their_errors(case):
    objective = segment_family(*case).objective({0: 1})
    polynomial = Centred.rounded(Expansion(objective))
    for point, value in vertex_values(objective).items():
        zeros = sum(1 << bit for bit, j in enumerate(polynomial.variables) if not point[j])
        signs = np.array([(-1) ** (int(mask) & zeros).bit_count() for mask in polynomial.masks[:, 0]])
        total = sum(map(Fraction, signs * polynomial.coefficients))
        error = sum(map(Fraction, polynomial.errors))
        assert abs(polynomial.offset + polynomial.unit * total - value) <= polynomial.unit * error
