import json

import lightgbm as lgb
import numpy as np
import pandas as pd
import polars as pl
import pytest

import exactshap as es
from tests.models.fitted.probes import COLOURS, awkward, check, classes, coded, frame, numbers

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
FEW = {"n_estimators": 5, "min_child_samples": 3, "min_data_per_group": 3, "n_jobs": 1, "verbose": -1}


def margin(model, column=0):
    return lambda rows: model.predict(rows, raw_score=True).reshape(len(rows), -1)[:, column]


def each_way(model, tmp_path, **options):
    model.booster_.save_model(tmp_path / "model.txt")
    es.load(model, **options).save(tmp_path / "circuit.json")
    yield from (es.load(source, **options) for source in (model, model.booster_, tmp_path / "model.txt"))
    yield es.load(tmp_path / "circuit.json")


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"zero_as_missing": True},
        {"use_missing": False},
        {"boosting_type": "dart", "drop_rate": 0.5, "skip_drop": 0},
        {"boosting_type": "rf", "subsample": 0.6, "subsample_freq": 1},
        {"data_sample_strategy": "goss"},
        {"extra_trees": True},
        {"min_split_gain": 1e9},
    ],
    ids=str,
)
def test_booster_and_missing_modes(options, tmp_path):
    x, y = numbers()
    model = lgb.LGBMRegressor(**FEW, **options).fit(x, y)
    for circuit in each_way(model, tmp_path):
        assert (circuit.output, circuit.features) == ("prediction", ("x0", "x1", "x2"))
        check(circuit, model.predict, awkward(circuit, x))
    extremes = np.array([[np.inf] * 3, [-np.inf] * 3, [1e305] * 3])
    np.testing.assert_allclose(circuit.predict(extremes), model.predict(extremes))


@pytest.mark.parametrize(
    "objective",
    [
        *("regression", "regression_l1", "huber", "fair", "poisson", "quantile", "mape", "gamma", "tweedie"),
        *("binary", "cross_entropy", "cross_entropy_lambda", "lambdarank", "rank_xendcg", "sqrt", "custom"),
    ],
)
def test_objectives(objective):
    x, y = numbers()
    label = y > 1 if objective.startswith(("binary", "cross")) or "rank" in objective else np.exp(y)
    special = {
        "sqrt": {"reg_sqrt": True},
        "custom": {"objective": lambda guess, _: (guess - y, np.ones(len(y)))},
    }
    options = special.get(objective, {"objective": objective}) | {"verbose": -1, "num_threads": 1}
    booster = lgb.train(options, lgb.Dataset(x, label, group=[len(x)]), 2)
    circuit = es.load(booster)
    np.testing.assert_allclose(circuit.predict(x), margin(booster)(x), atol=1e-12)
    if circuit.output == "prediction":
        np.testing.assert_allclose(circuit.predict(x), booster.predict(x), atol=1e-12)


@pytest.mark.parametrize("objective", ["multiclass", "multiclassova"])
def test_classes(objective, tmp_path):
    x, y = numbers()
    model = lgb.LGBMClassifier(objective=objective, **FEW).fit(x, np.array(["a", "b", "c"])[classes(y, 3)])
    assert es.load(model, output=2).output == "raw margin of class 'c'"
    for k in range(3):
        for circuit in each_way(model, tmp_path, output=k):
            check(circuit, margin(model, k), x)
    with pytest.raises(es.ExactShapError, match="3 outputs"):
        es.load(model)


def test_a_forest_s_margin_is_the_logit_of_its_probability():
    x, y = numbers()
    model = lgb.LGBMClassifier(boosting_type="rf", subsample=0.6, subsample_freq=1, **FEW).fit(x, y > 1)
    np.testing.assert_allclose(1 / (1 + np.exp(-es.load(model).predict(x))), model.predict_proba(x)[:, 1])


def test_early_stopping():
    x, y = numbers()
    data = lgb.Dataset(x[:150], y[:150])
    booster = lgb.train(
        {"learning_rate": 1, "early_stopping_round": 3, "verbose": -1, "num_threads": 1},
        data,
        valid_sets=[data.create_valid(x[150:], y[150:])],
        keep_training_booster=True,
    )
    assert booster.best_iteration < booster.num_trees()
    check(es.load(booster), booster.predict, x)


@pytest.mark.parametrize("options", [{}, {"max_cat_to_onehot": 99}, {"zero_as_missing": True}], ids=str)
@pytest.mark.parametrize("ordered", [(), ("colour",), ("colour", "zone")], ids=str)
def test_categories_of_a_frame(options, ordered, tmp_path):
    x, y = frame()
    x = x.assign(**{name: x[name].cat.as_ordered() for name in ordered})
    model = lgb.LGBMRegressor(**FEW, **options).fit(x, y)
    rows = frame(seed=1)[0]
    rows["colour"] = rows.colour.cat.set_categories(["mauve", *COLOURS[::-1]])
    rows["zone"] = rows.zone.cat.add_categories([2])
    rows.loc[::5, "colour"], rows.loc[::7, "zone"] = "mauve", 2
    for circuit in each_way(model, tmp_path):
        check(circuit, model.predict, rows)
    expected = circuit.predict(x)
    for same in pl.from_pandas(x), x.to_numpy(), x.iloc[:, ::-1], x.assign(colour=coded()[0][:, 1]):
        assert (circuit.predict(same) == expected).all()


def test_integers_declared_categorical_beside_a_category_column():
    x, y = frame()
    x = x.assign(zone=x.zone.cat.codes, unused=pd.Categorical(["only"] * len(x)))[
        ["zone", "unused", "colour"]
    ]
    model = lgb.LGBMRegressor(**FEW).fit(x, y, categorical_feature=["zone", "unused", "colour"])
    check(es.load(model), model.predict, x)


def test_levels_that_could_belong_to_two_columns_are_never_guessed():
    x, y = frame()
    for levels, message in ([5, 6, 7, 8], "does not record which column"), ([*"abcd"], "must be a .*number"):
        grade = pd.Categorical.from_codes(x.zone.cat.codes, levels, ordered=True)
        rows = pd.DataFrame({"count": x.colour.cat.codes % 4, "grade": grade})
        model = lgb.LGBMRegressor(**FEW).fit(rows, y)
        with pytest.raises(es.ExactShapError, match=message):
            es.load(model).predict(rows)


def test_category_codes(tmp_path):
    x, y = coded()
    model = lgb.LGBMRegressor(**FEW).fit(x, y, categorical_feature=[1, 2])
    for circuit in each_way(model, tmp_path):
        check(circuit, model.predict, awkward(circuit, x, [-1, -0.5, 1, 2, 2.5, 20, 77, 1e12]))


def test_a_polars_frame():
    x, y = coded()
    rows = pl.DataFrame(x, schema=["net size", "colour", "zone"]).fill_nan(None).cast({"colour": pl.Int8})
    model = lgb.LGBMRegressor(**FEW).fit(rows, y, categorical_feature=["colour"])
    np.testing.assert_allclose(es.load(model).predict(rows), model.predict(rows))


def test_a_file_with_windows_line_ends(tmp_path):
    x, y = frame()
    model = lgb.LGBMRegressor(**FEW).fit(x, y)
    (tmp_path / "model").write_text(model.booster_.model_to_string(), newline="\r\n")
    check(es.load(tmp_path / "model"), model.predict, x)


def test_refusals(tmp_path):
    x, y = numbers()
    model = lgb.LGBMRegressor(**FEW).fit(x, y)
    (tmp_path / "dump.json").write_text(json.dumps(model.booster_.dump_model()))
    for source, message in [
        (lgb.LGBMRegressor(linear_tree=True, **FEW).fit(x, y), "linear leaves"),
        (lgb.LGBMRegressor(zero_as_missing=True, **FEW).fit(x, y, init_model=model), "only some trees"),
        (lgb.LGBMRegressor(), "not fitted"),
        (lgb.Dataset(x), "Dataset is not a single model"),
        (lgb.CVBooster(), "CVBooster is not a single model"),
        (tmp_path / "dump.json", "dump.*save_model"),
    ]:
        with pytest.raises(es.ExactShapError, match=message):
            es.load(source)
