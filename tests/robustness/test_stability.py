from fractions import Fraction

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import exactshap as es
from exactshap import strategies
from tests.robustness.test_ranking import grid_scores
from tests.truth import product_scores, tabulated

SLIDES = es.from_formula("~(x & y | x & z | y & z)")
CENTRE = es.Product({"x": 0.5, "y": 0.5, "z": 0.1})


@settings(max_examples=40)
@given(strategies.models(min_features=2, max_features=3), st.booleans(), st.data())
def test_nothing_reverses_within_the_radius_and_the_witness_does(model, compares, data):
    entity, centre = data.draw(strategies.entities(model)), data.draw(strategies.products(model))
    a, b = model.features[0], model.features[1] if compares else None

    def margin(scores):
        return scores[a] - scores.get(b, 0)

    at_centre = margin(product_scores(tabulated(model), entity, dict(centre)))
    assume(at_centre)
    radius = es.stability_radius(model, entity, centre, a, b, tolerance=1e-3)
    safe = es.Box.around(centre, 1 if radius is None else radius.low)
    assert all(at_centre * margin(scores) >= 0 for scores in grid_scores(model, entity, safe))
    if radius is not None:
        assert radius.tight
        assert 0 <= radius.high - radius.low <= Fraction(1, 1000)
        assert all(abs(radius.witness[name] - centre[name]) <= radius.high for name in entity)
        assert at_centre * margin(product_scores(tabulated(model), entity, dict(radius.witness))) < 0


def test_a_known_radius():
    """Shap_x − Shap_z = p_y·(p_x − p_z)/2, which reverses once p_x and p_z cross."""
    radius = es.stability_radius(SLIDES, [0, 0, 0], CENTRE, "x", "z")
    assert radius.low <= Fraction(1, 5) < radius.high <= radius.low + Fraction(1, 10**6)


@pytest.mark.parametrize("tolerance", [1e-6, 1e-40])
def test_guesses_take_fewer_boxes_than_bisection_would(monkeypatch, tolerance):
    radii, around = [], es.Box.around
    monkeypatch.setattr(es.Box, "around", lambda *given: radii.append(given[1]) or around(*given))
    radius = es.stability_radius(SLIDES, [0, 0, 0], CENTRE, "x", "z", tolerance=tolerance)
    assert radius.tight and radius.low <= Fraction(1, 5) < radius.high
    assert len(set(radii)) == len(radii) < (12 if tolerance == 1e-6 else 145)


def test_a_sign_that_never_reverses():
    assert es.stability_radius(SLIDES, [0, 0, 0], CENTRE, "z") is None


def test_running_out_of_time_is_not_never():
    radius = es.stability_radius(SLIDES, [0, 0, 0], CENTRE, "z", time_limit=0)
    assert (radius.low, radius.high, radius.tight) == (0, None, False)


def test_a_tie_at_the_centre_is_an_error():
    with pytest.raises(es.ExactShapError, match="equal at the centre"):
        es.stability_radius(SLIDES, [0, 0, 0], CENTRE, "x", "y")
