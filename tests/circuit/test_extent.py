from itertools import product

import pytest
from hypothesis import given

import exactshap as es
from exactshap import strategies
from exactshap.circuit.extent import output_width


@given(strategies.models())
def test_no_two_outputs_are_further_apart(model):
    outputs = [model.predict(row, exact=True) for row in product(*(d.examples() for d in model.domains))]
    assert max(outputs) - min(outputs) <= output_width(model)


@pytest.mark.parametrize("unit", [1, 10**400])
def test_a_tree_gets_the_spread_of_its_leaves(unit):
    inner = {"feature": "y", "low": 5 * unit, "high": -2 * unit}
    width = output_width(es.from_tree({"feature": "x", "low": unit, "high": inner}))
    assert 7 <= width / unit < 7 + 1e-12
