import itertools

import numpy as np
from hypothesis import given

from exactshap import strategies
from exactshap.circuit import Builder, Categorical
from exactshap.circuit.forest import forest
from exactshap.circuit.prediction import predict_cells


@given(strategies.models(kinds=["binary", "numeric", "categorical"]))
def test_floats_equal_exact_outputs_in_every_cell(model):
    cells = np.array(list(itertools.product(*(range(d.size) for d in model.domains))), dtype=np.int32)
    exact = predict_cells(model, cells, True).astype(float)
    np.testing.assert_allclose(predict_cells(model, cells, False), exact, atol=1e-12)


def test_nested_sums_of_trees_with_any_sets_of_cells():
    builder = Builder(["c"], [Categorical(tuple(range(9)))])
    sets = [{0, 2, 3, 5, 8}, set(), {1, 7}, set(range(9))]
    a, b, c, d = (builder.decision(0, builder.zero, builder.one, cells) for cells in sets)
    model = builder.build(builder.sum([builder.sum([a, b, c, builder.one], [1, 2, 4, 8]), d, a], [2, 32, 64]))
    values = np.arange(5000) % 9
    expected = [66 * (value in sets[0]) + 8 * (value in sets[2]) + 48 for value in values]
    assert forest(model) is not None
    assert model.predict(values[:, None]).tolist() == expected
