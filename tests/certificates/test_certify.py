"""`certify` and its commands, on fitted models and hard instances, and where it must refuse."""

import json

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import exactshap as es
import reductions
from exactshap import checker
from exactshap.cli import main
from tests.certificates.oracle import predict

MODEL, BOX = es.from_formula("x & y"), es.Box({"x": (0.2, 0.4), "y": (0.5, 0.9)})
ROWS = {"x": [0, 1, 1], "y": [1, 0, 1]}


def fitted(library):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(
        {"a": rng.normal(size=200).round(1), "b": rng.integers(-1, 3, 200).astype(np.float32) / 10}
    )
    rows["c"] = pd.Categorical(rng.choice(["red", "green", "blue"], 200))
    target = rows.a * (rows.c == "red") + 5 * rows.b
    rows.loc[::7, "a"] = np.nan
    module = pytest.importorskip(library)
    if library == "xgboost":
        model = module.XGBRegressor(n_estimators=4, max_depth=4, enable_categorical=True)
    else:
        model = module.LGBMRegressor(
            n_estimators=4, num_leaves=9, min_child_samples=3, zero_as_missing=True, verbose=-1
        )
    return es.load(model.fit(rows, target)), rows


@pytest.mark.parametrize("library", ["xgboost", "lightgbm"])
def test_a_fitted_model_with_gaps_and_categories(library):
    """The checker finds the values' cells by itself, so its exact intervals must be the package's."""
    model, rows = fitted(library)
    document = es.certify(model, rows.iloc[[0]], es.Reweighting(rows[:40], 2), "ambiguous", "a").to_dict()
    written = [float(predict(document["model"], row)) for row in document["region"]["rows"]]
    assert written == pytest.approx(model.predict(rows[:40]))
    old, new = rows[:30], rows[30:50]
    for region in (es.Drift(old, new), es.Reweighting(old, share=0.1), es.Mixture({2011: old, 2012: new})):
        for row in (0, 1):
            assert "is exactly" in es.certify(model, rows.iloc[[row]], region, "intervals").check()


def test_a_pipeline_that_rescales():
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    from sklearn.tree import DecisionTreeRegressor

    rows = np.random.default_rng(0).normal(3, 7, (60, 2))
    model = es.load(make_pipeline(StandardScaler(), DecisionTreeRegressor()).fit(rows, rows.prod(axis=1)))
    for region in (es.Drift(rows[:9], rows[9:]), es.Reweighting(rows, 2)):
        certificate = es.certify(model, rows[0], region, "intervals")
        certificate.check()
        assert certificate.claim[0][-1] == str(es.shap_intervals(model, rows[0], region)["x0"].low)
    near = np.repeat(model.domains[0].cuts, 2).astype(np.float32).reshape(-1, 2)
    assert (model.encode(near) != model.encode(near.astype(float))).any()
    with pytest.raises(es.ExactShapError, match="float32"):
        es.certify(model, rows[0], es.Reweighting(near, 2), "intervals")


def test_a_pipeline_that_takes_only_positive_numbers():
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import PowerTransformer
    from sklearn.tree import DecisionTreeRegressor

    rows = np.random.default_rng(0).uniform(1, 9, (30, 2))
    model = make_pipeline(PowerTransformer("box-cox"), DecisionTreeRegressor()).fit(rows, rows.prod(axis=1))
    assert "is exactly" in es.certify(model, rows[0], es.Reweighting(rows, 2), "intervals").check()
    with pytest.raises(es.ExactShapError, match="above 0"):
        es.certify(model, rows[0], es.Reweighting(-rows, 2), "intervals")


def test_groups_are_refused():
    with pytest.raises(es.ExactShapError, match="groups"):
        es.certify(
            es.load(
                es.from_tree({"feature": "x", "low": 0, "high": 1}, ["x", "y"]), groups={"g": ["x", "y"]}
            ),
            [1, 1],
            es.Reweighting(ROWS, 2),
            "ranking",
        )


def test_a_box_on_a_model_that_names_its_categories():
    model = es.from_tree({"feature": "x", "branches": {True: 3, False: 1}}, ["x", "unused"])
    words = es.certify(model, [True, 0], es.Box({"x": (0.2, 0.4), "unused": 0.5}), "intervals", "x").check()
    assert words.endswith('exactly 6/5.\nThe greatest value of score("x") is exactly 8/5.')


@pytest.mark.parametrize("problem", ["reaches", "ambiguous", "irrelevant", "dominates"])
@pytest.mark.parametrize("k", [7, 8])
def test_vertex_cover(problem, k):
    instance = reductions.vertex_cover(nx.cycle_graph(15), k, problem)
    certificate = es.certify(
        instance.model, instance.entity, instance.region, problem, *instance.arguments[3:]
    )
    assert certificate.answer == ((k == 8) != (problem == "dominates"))
    certificate.check()
    if k == 7 and problem == "reaches":  # the same proof, for a size at which there is a cover
        document = certificate.to_dict()
        document["claim"][0][-1] = str(reductions.vertex_cover(instance.graph, 8).threshold)
        with pytest.raises(checker.Rejected):
            checker.check(json.dumps(document).encode())


def test_a_deep_model_needs_no_recursion():
    builder = es.Builder(["x"])
    node = builder.one
    for _ in range(1100):
        node = builder.sum([builder.decision(0, builder.zero, node), builder.one], [1, 1])
    es.certify(builder.build(node), [1], es.Box({"x": (0.2, 0.4)}), "intervals").check()


@pytest.mark.parametrize(
    ("region", "arguments", "reason"),
    [
        (es.Band.from_data(ROWS), ["intervals"], "not a Band"),
        (es.Population(ROWS), ["intervals"], "confidence"),
        (BOX, ["intervals", es.interaction("x", "y")], "single features"),
        (BOX, ["reaches", es.difference("x", "y"), 0], "single features"),
        (BOX, ["radius"], "unknown question"),
        (BOX, ["dominates", "x"], "give a and b"),
        (BOX, ["ranking", "x"], "give nothing"),
        (BOX, ["ambiguous", "z"], "'z'"),
    ],
)
def test_refusals(region, arguments, reason):
    with pytest.raises(es.ExactShapError, match=reason):
        es.certify(MODEL, [1, 1], region, *arguments)


def test_a_tie_between_symmetric_features(monkeypatch):
    def tie(count):
        model = es.from_formula(" | ".join(f"x{k}" for k in range(count)))
        box = es.Box(dict.fromkeys(model.features, (0.2, 0.4)) | {"x0": 0.3, "x5": 0.3})
        return es.certify(model, [1] * count, box, "dominates", "x0", "x5")

    assert "is at least" in tie(13).check()
    monkeypatch.setattr(checker, "MAX_STEPS", 200_000)
    with pytest.raises(es.LimitError, match="exact tie"):
        tie(16)


def test_an_undecided_question_is_refused():
    with pytest.raises(es.ExactShapError, match="time ran out"):
        es.certify(MODEL, [1, 1], BOX, "intervals", time_limit=0)


@pytest.mark.parametrize("limit", ["MAX_STEPS", "MAX_TERMS", "MAX_BITS", "MAX_BYTES", "MAX_PROOF", "MAX_SET"])
def test_what_the_checker_would_find_too_large_is_refused(limit, monkeypatch):
    monkeypatch.setattr(checker, limit, 1)
    with pytest.raises(es.LimitError, match="no certificate can be made"):
        es.certify(MODEL, [1, 1], BOX, "ranking")


def test_near_a_limit_the_checker_has_the_last_word(monkeypatch):
    """The estimates leave out the tests that a deep tree repeats."""
    from sklearn.tree import DecisionTreeRegressor

    rows = np.random.default_rng(0).normal(size=(60, 4))
    question = DecisionTreeRegressor().fit(rows, rows.prod(axis=1)), rows[0], es.Drift(rows[:9], rows[9:])
    checker.check(es.certify(*question, "ambiguous", "x0").text().encode(), work := checker.WorkBudget())
    monkeypatch.setattr(checker, "MAX_TERMS", work.terms - 1)
    with pytest.raises(es.LimitError, match="the checker stops"):
        es.certify(*question, "ambiguous", "x0")


def test_each_statement_about_rows_counts_towards_the_limit(monkeypatch):
    model = es.from_tree({"feature": "x0", "low": 0, "high": 1}, [f"x{k}" for k in range(20)])
    monkeypatch.setattr(checker, "MAX_STEPS", 100_000)
    with pytest.raises(es.LimitError, match="operations"):
        es.certify(model, [1] * 20, es.Reweighting([[0] * 20] * 50, 2), "intervals")


def test_a_feature_dominates_itself_in_a_model_too_large_to_expand():
    names = [f"x{k}" for k in range(30)]
    model, box = es.from_formula(" & ".join(names)), es.Box(dict.fromkeys(names, (0.2, 0.4)))
    assert es.certify(model, [1] * 30, box, "dominates", "x3", "x3").check().endswith('dominates "x3".')


def test_the_commands(tmp_path):
    def run(*words):
        return CliRunner().invoke(main, list(map(str, words)))

    path, table = tmp_path / "claim.json", tmp_path / "rows.csv"
    pd.DataFrame(ROWS).to_csv(table, index=False)
    for region in (["-b", "x=0.2:0.4,y=0.5:0.9"], ["--data", table, "--factor", "2"]):
        for question in (["reaches", "x", "-0.1"], ["intervals", "y"], ["ranking"]):
            posed = ["certify", "x & y", *question, "-e", "1,1", *region]
            assert run(*posed, "--to", path).exit_code == 0 and run(*posed).stdout == path.read_text()
            assert run("check", path).exit_code == 0
    for options in ([], ["--factor", "2", "--scale", "response"]):
        refused = run("certify", "x & y", "ranking", "-e", "1,1", "--data", table, *options)
        assert refused.exit_code == 2 and "no certificate can be made" in refused.stderr
    path.write_text("{}")
    assert run("check", path).exit_code == run("check", tmp_path / "absent").exit_code == 1
