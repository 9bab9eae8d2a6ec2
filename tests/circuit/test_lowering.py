"""Lowering keeps a circuit's function."""

import numpy as np

import exactshap as es


def test_gates_may_outgrow_the_first_room_that_is_made_for_them():
    """A list of rules tests every feature twice, so each way out of it takes a literal of nearly each."""
    count = 60
    builder = es.Builder([f"x{k}" for k in range(count)])
    node = builder.one
    for k in range(2 * count):
        node = builder.decision(k % count, builder.constant(k + 2), node)
    model, rows = builder.build(node), np.vstack([np.tri(count), np.tri(count).T])
    assert len(model.lowered.gates.left) > 7 * len(model.nodes.child)
    result = es.shap_values(model, rows, dict.fromkeys(model.features, 0.9))
    np.testing.assert_allclose(result.base_value + result.values.sum(axis=1), model.predict(rows))
