"""Rows in forms that a library reads in its own way give the model's prediction or an error."""

from collections import namedtuple

import lightgbm as lgb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xgboost as xgb
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.tree import DecisionTreeRegressor

import exactshap as es
from exactshap.tables import read_table

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
CODES = np.tile([0, 1, 2, 3, -1], 20)
Y = np.array([0, 5, 1, 9, 20])[CODES]
MODELS = {
    "lightgbm": lambda: lgb.LGBMRegressor(n_estimators=3, min_child_samples=2, n_jobs=1, verbose=-1),
    "xgboost": lambda: xgb.XGBRegressor(n_estimators=3, enable_categorical=True, n_jobs=1),
    "histogram": lambda: HistGradientBoostingRegressor(max_iter=3, min_samples_leaf=2),
}


def categories(levels, **options):
    return pd.DataFrame({"c": pd.Categorical.from_codes(CODES, levels, **options)})


def agree(model, rows, own=None):
    np.testing.assert_allclose(
        es.load(model).predict(rows), model.predict(rows if own is None else own), atol=1e-5
    )


def refused(model, rows, good, message):
    """Wherever rows go in, and after the circuit is saved."""
    circuit = es.load(es.to_document(es.load(model)))
    for call in (
        lambda: circuit.predict(rows),
        lambda: es.shap_values(circuit, good, es.Background(rows)),
        lambda: es.shap_values(circuit, good, es.Product.from_data(rows)),
        lambda: es.shap_intervals(circuit, good[:1], es.Band.from_data(rows)),
        lambda: es.shap_intervals(circuit, good[:1], es.Drift(good, rows)),
    ):
        with pytest.raises(es.ExactShapError, match=message):
            call()


@pytest.mark.parametrize("library", ["lightgbm", "xgboost"])
@pytest.mark.parametrize("levels", [[1, 2, 3, 4], [3, 1, 0, 2], ["0", "1", "2", "3+"]], ids=str)
def test_unnamed_numbers_may_be_codes_or_categories(library, levels):
    x = categories(levels)
    model = MODELS[library]().fit(x, Y)
    agree(model, x)
    agree(model, {"c": x.c.tolist()}, x)
    for rows in np.array([[1.0], [2.0]]), [[1], [2]]:
        refused(model, rows, x, "would read 'c' as codes")


@pytest.mark.parametrize("ordered", [False, True])
def test_categories_that_are_their_own_codes_come_in_arrays(ordered):
    x = categories([0, 1, 2, 3], ordered=ordered)
    agree(MODELS["lightgbm"]().fit(x, Y), x.to_numpy(float))


def test_lightgbm_rounds_an_array_of_integers():
    stamps = 1_700_000_000 + 256 * CODES[:, None]
    model = MODELS["lightgbm"]().fit(stamps, Y)
    later = stamps + 129
    assert (model.predict(later) != model.predict(later.astype(float))).any()
    refused(model, later, stamps, "would round 'x0' to float32")
    for rows in stamps, later.astype(float), pd.DataFrame(later):
        agree(model, rows)
    agree(model, later.astype(np.float32), later)


def test_xgboost_without_stored_categories_reads_a_column_s_codes():
    codes = np.where(CODES < 0, np.nan, CODES)[:, None]
    model = MODELS["xgboost"]().set_params(feature_types=["c"]).fit(codes, Y)
    circuit = es.load(model, features=["c"])
    refused(circuit, categories([1, 2, 3, 4]), codes, "does not store its categories")
    np.testing.assert_allclose(circuit.predict(categories([0, 1, 2, 3])), model.predict(codes), atol=1e-5)


def test_lightgbm_categories_that_fit_another_column_better():
    x = categories([10, 20, 30, 40], ordered=True).assign(k=np.arange(len(Y)) % 4)
    model = MODELS["lightgbm"]().fit(x, Y, categorical_feature=["k"])
    refused(model, x, x.astype(float), "does not record which columns")


def test_histogram_boosting_tells_none_from_nan():
    nones, nans = (
        pd.DataFrame({"c": pd.Series(np.array([*"abcd", gap], dtype=object)[CODES], dtype=object)})
        for gap in (None, np.nan)
    )
    model = MODELS["histogram"]().set_params(categorical_features=["c"]).fit(nones, Y)
    assert (model.predict(nones) != model.predict(nans)).any()
    agree(model, nones)
    refused(model, nans, nones, "fitted with None")
    agree(model.fit(nans, Y), nones)


@pytest.mark.parametrize("library", MODELS)
def test_categories_that_floats_cannot_tell_apart(library):
    x = categories(2**60 + np.arange(4))
    model = MODELS[library]().fit(x, Y)
    for rows in x, pl.from_pandas(x), pa.Table.from_pandas(x):
        agree(model, rows, x)


@pytest.mark.parametrize("unit", ["s", "ns"])
def test_dates_as_categories(unit):
    x = categories(pd.date_range("2020", periods=4, unit=unit))
    model = MODELS["histogram"]().fit(x, Y)
    agree(model, x)
    agree(model, x.iloc[1], x[1:2])
    np.testing.assert_allclose(es.load(es.to_document(es.load(model))).predict(x), model.predict(x))


def test_a_column_of_records_is_refused():
    x = pd.DataFrame({"c": pd.cut(CODES, 3)})
    circuit = es.load(MODELS["histogram"]().fit(x, Y))
    for rows in pl.from_pandas(x), pa.Table.from_pandas(x):
        with pytest.raises(es.ExactShapError, match="cannot be a category"):
            circuit.predict(rows)


@pytest.mark.parametrize("library", ["lightgbm", "xgboost"])
def test_a_file_of_codes(library, tmp_path):
    x = categories(["yes", "no", "NA", "maybe"])
    model = MODELS[library]().fit(x, Y)
    pd.DataFrame({"c": np.where(CODES < 0, np.nan, CODES)}).to_csv(tmp_path / "codes.csv", na_rep="?")
    agree(model, read_table(tmp_path / "codes.csv", es.load(model)), x)


def test_a_list_of_named_rows_is_matched_by_name():
    x = pd.DataFrame({"a": [0, 0, 1, 1], "b": [0, 1, 0, 1]})
    circuit, turned = es.load(DecisionTreeRegressor().fit(x, 4 * x.a)), x[["b", "a"]]
    for rows in [row for _, row in turned.iterrows()], list(turned.itertuples()), list(turned.to_records()):
        assert circuit.predict(rows).tolist() == [0, 0, 4, 4]
        assert circuit.predict(rows[2]) == 4
    assert circuit.predict(namedtuple("Row", "b a")(0, 1)) == 4
    for rows in [x.iloc[0], [0, 1]], [np.zeros((2, 2)), np.zeros((2, 3))]:
        with pytest.raises(es.ExactShapError, match="row"):
            circuit.predict(rows)


def test_a_frame_s_default_labels(tmp_path):
    x = pd.DataFrame(np.column_stack([CODES, Y % 2]))
    model = MODELS["lightgbm"]().fit(x, Y)
    x.to_csv(tmp_path / "rows.csv", index=False)
    saved = read_table(tmp_path / "rows.csv", es.load(model), header=True)
    for rows in x.rename(columns=str), saved, list(x.itertuples(index=False)), [r for _, r in x.iterrows()]:
        agree(model, rows, x)
    model.fit(x[[1, 0]], Y)
    agree(model, x.rename(columns=str), x[[1, 0]])
    with pytest.raises(es.ExactShapError, match="by label or by position"):
        es.load(model).predict(x)
