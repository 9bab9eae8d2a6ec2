"""Small cases on which other explainers have gone wrong, and agreement with shap elsewhere."""

import lightgbm as lgb
import numpy as np
import pandas as pd
import pytest
import xgboost as xgb
from sklearn.ensemble import GradientBoostingClassifier, HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.tree import DecisionTreeRegressor

import exactshap as es
from tests.models.fitted.probes import numbers

ONE_TREE = {
    "n_estimators": 1,
    "learning_rate": 1,
    "min_child_samples": 1,
    "min_data_in_bin": 1,
    "verbose": -1,
}


def explain(model, entity, background):
    result = es.shap_values(model, entity, es.Background(background))
    return [*result.values.ravel(), result.base_value]


def test_neighbouring_float32_values():
    x = np.array([[2**24 + 2], [2**24 + 4]], dtype=float)
    assert explain(DecisionTreeRegressor().fit(x, [0, 1]), x[1], x[:1]) == [1, 0]


def test_a_float64_threshold():
    model = lgb.LGBMRegressor(**ONE_TREE).fit(np.array([[0.1], [0.2]]), [0, 1])
    assert explain(model, [0.150000003], [[0.1]]) == pytest.approx([1, 0])


def test_a_base_score_for_each_class():
    x = np.ones((8, 1))
    model = xgb.XGBClassifier(n_estimators=1, learning_rate=1, reg_lambda=0, min_child_weight=0)
    model.fit(x, [0] * 5 + [1] * 2 + [2])
    for k, base in enumerate([0.8419, -0.0744, -0.7675]):
        assert explain(es.load(model, output=k), [1], x) == [0, pytest.approx(base, abs=5e-5)]


@pytest.mark.parametrize("library", ["sklearn", "lightgbm"])
def test_a_category_after_a_constant_column(library):
    x = np.array([[0.0, 0], [0, 1], [0, 2]] * 10)
    y = 6.0 * (x[:, 1] == 1)
    if library == "sklearn":
        options = {"max_iter": 1, "learning_rate": 1, "min_samples_leaf": 1, "categorical_features": [1]}
        model = HistGradientBoostingRegressor(**options).fit(x, y)
    else:
        model = lgb.LGBMRegressor(min_data_per_group=1, **ONE_TREE).fit(x, y, categorical_feature=[1])
    assert explain(model, x[1], x[:3]) == pytest.approx([0, 4, 2])


def test_columns_in_another_order():
    grid = pd.DataFrame({"a": [0, 0, 1, 1], "b": [0, 1, 0, 1]})
    model = DecisionTreeRegressor().fit(grid, 4 * grid.a)
    assert explain(model, pd.DataFrame({"b": [0], "a": [1]}), grid) == [2, 0, 2]


def test_a_background_of_more_than_a_hundred_rows():
    x = np.array([[0]] * 100 + [[1]])
    assert explain(DecisionTreeRegressor().fit(x, 101 * x[:, 0]), [1], x) == pytest.approx([100, 1])


def test_a_path_of_a_hundred_features():
    x = np.vstack([np.zeros(100), np.eye(100)])
    model = DecisionTreeRegressor().fit(x, [1] + [0] * 100)
    assert explain(model, x[0], np.ones((1, 100))) == pytest.approx([0.01] * 100 + [0])


@pytest.mark.parametrize(
    "model",
    [
        RandomForestRegressor(5, max_depth=6, random_state=0),
        GradientBoostingClassifier(n_estimators=5, random_state=0),
        xgb.XGBRegressor(n_estimators=5, n_jobs=1),
        lgb.LGBMClassifier(n_estimators=5, n_jobs=1, verbose=-1),
    ],
    ids=lambda model: type(model).__name__,
)
def test_background_values_agree_with_shap(model):
    shap = pytest.importorskip("shap")
    x, y = numbers(missing=False)
    x = x.astype(np.float32).astype(float)
    model.fit(x, y > 1)
    theirs = shap.TreeExplainer(model, shap.maskers.Independent(x[:150], max_samples=150))
    ours = es.shap_values(model, x[150:], es.Background(x[:150]))
    np.testing.assert_allclose(ours.values, theirs.shap_values(x[150:]), atol=1e-5)
    assert ours.base_value == pytest.approx(theirs.expected_value, abs=1e-5)


@pytest.mark.parametrize("options", [{}, {"missing": 0}, {"missing": -999}], ids=str)
def test_binary_features_take_single_probabilities(options):
    x = np.random.default_rng(0).integers(2, size=(200, 3)).astype(float)
    y = x[:, 0] * x[:, 1] - x[:, 2]
    halves = es.Product(dict.fromkeys(["x0", "x1", "x2"], "1/2"))
    for model in (
        xgb.XGBRegressor(n_estimators=3, n_jobs=1, **options),
        lgb.LGBMRegressor(n_estimators=3, n_jobs=1, verbose=-1, zero_as_missing=bool(options)),
    ):
        mean = model.fit(x, y).predict(np.unique(x, axis=0)).mean()
        assert es.shap_values(model, [1, 0, 1], halves).base_value == pytest.approx(mean, abs=1e-6)
