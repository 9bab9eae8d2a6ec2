import json

import numpy as np
import pytest

from exactshap import causal

VARIANTS = [
    "symmetric_causal",
    "asymmetric_causal",
    "symmetric_conditional",
    "asymmetric_conditional",
    "marginal",
]


@pytest.fixture(scope="module")
def bike(data):
    return json.loads((data / "causal/bike_reference.json").read_text())


def explain(model, bike, variant, **options):
    chain = causal.ChainGraph(
        *(bike[key] for key in ("features", "mean", "covariance", "order", "confounded"))
    )
    conditioning, asymmetric = variant.split("_")[-1], variant.startswith("asymmetric")
    return causal.shap_values(model, bike["rows"], chain, conditioning, asymmetric, **options)


@pytest.mark.parametrize("variant", VARIANTS)
def test_the_linear_model_matches_the_definition(bike, variant):
    found = explain(dict(zip(bike["features"], bike["linear"]["coefficients"], strict=True)), bike, variant)
    for part, expected in bike["linear"]["by_definition"][variant].items():
        np.testing.assert_allclose(
            getattr(found, part), expected, rtol=0, atol=1e-9 * abs(found.values).max()
        )


def test_xgboost_matches_shapr(bike, data):
    reference = bike["xgboost"]
    for variant, theirs in reference["shapr"].items():
        found = explain(data / "causal" / reference["model"], bike, variant, rng=0)
        shift = (reference["shapr_empty_coalition"] - found.base_value) / 7
        assert abs(found.values - theirs - shift).max() < 12  # shapr's own error is up to 10
        assert found.base_value == pytest.approx(4424, abs=4 * found.base_stderr + 2)
        np.testing.assert_allclose(
            found.values.sum(axis=1) + found.base_value, reference["predictions"], 1e-5
        )
