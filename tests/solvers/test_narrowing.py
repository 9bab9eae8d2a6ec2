"""Questions over a band, against the band's vertices, which are enumerated from the data."""

import math
from fractions import Fraction
from functools import cache, partial
from itertools import combinations, permutations, product

import numpy as np
import pandas as pd
import pytest

import exactshap as es
from exactshap._support.deadline import Deadline
from exactshap.circuit import Numeric
from exactshap.objective.polytope import taylor
from exactshap.objective.polytope.reduction import Reduced
from exactshap.regions.band import layout
from exactshap.regions.band.family import BandFamily
from exactshap.solvers.polytope import exchanges, narrowing, slopes
from tests import bands
from tests.bands import check_witness
from tests.truth import tabulated

small_case = cache(bands.small_case)
HAIR = Fraction(1, 10**40)


def check_intervals(model, entity, band, scores, tight=True, **options):
    found = es.shap_intervals(model, entity, band, **options)
    for (name, interval), column in zip(found.items(), scores.T, strict=True):
        assert interval.low <= min(column) <= interval.attained[0] <= interval.attained[1]
        assert interval.attained[1] <= max(column) <= interval.high
        assert interval.tight or not tight
        ends = [check_witness(model, entity, band, end)[name] for end in (interval.argmin, interval.argmax)]
        assert tuple(ends) == interval.attained
    return found


@pytest.mark.parametrize("seed", range(12))
def test_tiny_models_get_the_extremes_of_the_vertices(seed):
    check_intervals(*small_case(seed))


@pytest.mark.parametrize("seed", range(4))
def test_decisions_are_exact_at_the_boundary(seed):
    model, entity, band, scores = small_case(seed)
    for name, column in zip(model.features, scores.T, strict=True):
        reached = es.reaches(model, entity, band, name, max(column))
        assert check_witness(model, entity, band, reached.witnesses[0])[name] == max(column)
        assert es.reaches(model, entity, band, name, max(column) + HAIR).answer is False
        assert es.is_ambiguous(model, entity, band, name).answer is (min(column) < 0 < max(column))
        zero = es.is_irrelevant(model, entity, band, name)
        assert zero.answer is (min(column) <= 0 <= max(column))
        assert [check_witness(model, entity, band, w)[name] for w in zero.witnesses] == [0] * zero.answer


@pytest.mark.parametrize("seed", range(8))
def test_rankings_hold_at_every_vertex(seed):
    model, entity, band, scores = small_case(seed)
    columns = dict(zip(model.features, scores.T, strict=True))
    order = es.ranking(model, entity, band)
    assert not order.undecided
    assert set(order.dominances) == {
        (a, b) for a, b in permutations(columns, 2) if all(columns[a] >= columns[b])
    }
    sizes = es.ranking(model, entity, band, by="magnitude")
    assert all(all(abs(columns[a]) >= abs(columns[b])) for a, b in sizes.dominances)
    for (a, b), witness in sizes.counterexamples.items():
        at = check_witness(model, entity, band, witness)
        assert abs(at[a]) < abs(at[b])


def check_narrowing(objective, most, least, passes):
    """No incumbent can hide a bound that is too low, or a maximum that was cut away."""
    terms = objective.listing()
    reduced = Reduced(objective, terms.sets)
    own = reduced.objective
    expander = taylor.Expander(own, terms._replace(sets=reduced.sets), Deadline())
    region, here = own.region, expander.at(own.start_variables)
    assert abs(Fraction(here.constant) - objective.value(objective.start)) <= here.rounding
    expansion = expander.floats(region, least)
    for _ in range(passes):
        bound, vertex, narrowed = narrowing.tighten(region, expansion)
        found = exchanges.exchange(reduced, narrowed, expansion, region.variables(vertex), Deadline())
        assert min(bound, found.bound) >= most
        region = found.region
        expansion = expander.recentred(expansion, region, least) or expander.floats(region, least)
        check_slack(expander, region, expansion, region.variables(region.best(here.linear)))


def polynomial_at(expansion, at):
    """The value, and the slope in each variable."""
    z = expansion.per_unit(at - expansion.centre)
    values, gradients = np.ones(len(expansion.parent)), np.zeros((len(expansion.parent), len(z)))
    for m, (parent, v) in list(enumerate(zip(expansion.parent, expansion.variable, strict=True)))[1:]:
        values[m], gradients[m] = values[parent] * z[v], gradients[parent] * z[v]
        gradients[m, v] += values[parent]
    return expansion.coefficient @ values, expansion.per_unit(expansion.coefficient @ gradients)


def check_slack(expander, region, expansion, at):
    """At a point of the region, the polynomial's value and slopes are as near to the true ones as it says."""
    (value, gradient), true = polynomial_at(expansion, at), expander.at(at)
    assert abs(value - true.constant) <= expansion.slack + true.rounding
    errors = (gradient - np.bincount(region.leader, true.linear, len(at))) * expansion.radius
    assert (abs(errors) <= expansion.slacks + 1e-12).all()


@pytest.mark.parametrize("seed", range(6))
def test_the_envelopes_of_the_slopes_hold_at_every_corner(seed):
    rng, count = np.random.default_rng(seed), 5
    monomials = [()] + [each for order in (1, 2, 3, 4) for each in combinations(range(count), order)]
    monomials = [each for each in monomials if each[:2] != (1, 3)]  # as if these were too small to keep
    links = np.array([(0, 0)] + [(monomials.index(each[:-1]), each[-1]) for each in monomials[1:]], np.int32)
    coefficient = rng.normal(size=len(links)) * [(0.2 + seed / 5) ** len(each) for each in monomials]
    centre, radius = rng.integers(1, 9, size=(2, count))
    expansion = taylor.Taylor(centre, radius, coefficient, *links.T.copy(), 0.0, np.zeros(count), 0.0)
    found, _ = slopes.slopes_of(expansion, 100)
    assert found.apart.any()
    for z in product((-1, 1), repeat=count):
        _, gradient = polynomial_at(expansion, centre + radius * z)
        parts = np.add.reduceat(found.weight * (radius * z)[found.other], found.start[:-1], axis=1)
        above, below, quadratic = found.linear + parts
        assert (below - found.error <= gradient).all() and (gradient <= above + found.error).all()
        assert (abs(quadratic - [above, below]) <= found.apart + 1e-12).all()


@pytest.mark.parametrize(("least", "pairs"), [(0.0, 10**6), (1e-2, 10**6), (math.inf, 10**6), (1e-3, 6)])
@pytest.mark.parametrize("seed", range(12))
def test_each_bound_holds_and_narrowing_keeps_a_maximum_whatever_is_left_out(monkeypatch, seed, least, pairs):
    monkeypatch.setattr(exchanges, "MAX_PAIRS", pairs)
    model, entity, band, scores = small_case(seed)
    family = BandFamily(model, entity, band.bins(model))
    for i, sign in product(range(3), (1, -1)):
        check_narrowing(family.objective({i: sign}), max(sign * scores[:, i]), least, passes=3)


@pytest.mark.parametrize("seed", range(4))
def test_the_exchange_bound_holds_over_chains_of_many_bins(seed):
    """Two numeric features, so the score is bilinear and the best reply to each vertex of one is exact."""
    rng = np.random.default_rng(seed)

    def grow(depth):
        test = {"feature": "xy"[depth % 2], "threshold": int(rng.integers(6 if depth % 2 else 150))}
        return test | {"low": grow(depth - 1), "high": grow(depth - 1)} if depth else int(rng.integers(-9, 9))

    model = es.from_tree(grow(9), ["x", "y"])
    rows = {"x": rng.integers(150, size=200).tolist(), "y": rng.integers(7, size=200).tolist()}
    band = es.Band.from_data(rows)
    objective = BandFamily(model, [70, 3], band.bins(model)).objective({seed % 2: 1})
    expander, most = taylor.Expander(objective, objective.listing(), Deadline()), -math.inf
    region = objective.region
    for shares in bands.numeric_vertices(rows["y"], band.columns["y"], range(6)):
        masses = np.array([int(share * objective.total) for share in shares])
        slopes = expander.at(region.variables((objective.start[0], masses))).linear
        most = max(most, objective.value((region.best(slopes)[0], masses)))
    check_narrowing(objective, most, 0.0, passes=8)
    assert narrowing.maximize(objective, Deadline()).value == most


@pytest.mark.parametrize(("module", "limit"), [(layout, "MAX_ENTRIES"), (taylor, "MAX_MONOMIALS")])
def test_bounds_hold_past_the_limits_of_size(monkeypatch, module, limit):
    monkeypatch.setattr(module, limit, 2)
    monkeypatch.setattr(narrowing, "PATIENCE", 50_000)
    check_intervals(*small_case(0), tight=False)


def test_a_feature_that_cannot_move_a_score_keeps_the_origins_marginal():
    builder = es.Builder(["a", "b"], [Numeric(np.array([1.0, 2.0]))] * 2)
    model = builder.build(builder.sum([builder.decision(j, builder.zero, builder.one, [1]) for j in (0, 1)]))
    family = BandFamily(
        model, [2, 2], es.Band.from_data({"a": [1, 2, 3] * 9, "b": [1, 2, 3] * 9}).bins(model)
    )
    origin = family.witness(family.origin).marginals
    for sign in (1, -1):
        witness = family.witness(narrowing.maximize(family.objective({0: sign}), Deadline()).point).marginals
        assert witness["b"] is origin["b"] and witness["a"] is not origin["a"]


@pytest.mark.parametrize("seed", range(3))
def test_a_search_that_is_stopped_at_any_step_gives_true_results_and_can_go_on(monkeypatch, seed):
    model, entity, band, scores = small_case(seed)
    family, resumed = BandFamily(model, entity, band.bins(model)), 0
    for steps in range(16):
        monkeypatch.setattr(Deadline, "expired", partial(next, iter([False] * steps), True))
        found = narrowing.maximize(family.objective({0: 1}), Deadline())
        assert found.bound is None or found.bound >= max(scores[:, 0])
        if found.point is not None:
            assert check_witness(model, entity, band, family.witness(found.point))["a"] == found.value
        monkeypatch.undo()
        if found.resume:
            found, resumed = found.resume(Deadline()), resumed + 1
            assert found.value == found.bound == max(scores[:, 0]) and not found.resume
    assert resumed


def test_no_time_gives_bounds_and_no_answer():
    model, entity, band, scores = small_case(0)
    assert not check_intervals(model, entity, band, scores, tight=False, time_limit=0).tight
    assert es.reaches(model, entity, band, "a", max(scores[:, 0]), time_limit=0).answer is None


@pytest.mark.parametrize("scale", ["1e400", "1e-400"])
def test_leaves_beyond_floats_still_get_bounds(scale):
    inner = {"feature": "x", "threshold": 2, "low": scale, "high": 0}
    model = es.from_tree({"feature": "x", "threshold": 1, "low": 0, "high": inner})
    rows = {"x": [1, 2, 3] * 40}
    band = es.Band.from_data(rows)
    vertices = {"x": bands.numeric_vertices(rows["x"], band.columns["x"], [1, 2])}
    scores = bands.vertex_scores(tabulated(model), {"x": 2}, {"x": [1, 2, 3]}, vertices)
    check_intervals(model, {"x": 2}, band, scores, tight=False)


def test_a_band_over_binary_features_is_a_box():
    model, entity = es.from_formula("x & y | ~x & z"), {"x": 1, "y": 0, "z": 1}
    rows = {"x": [0, 1] * 50, "y": [0, 0, 0, 1] * 25, "z": [True, False] * 50}
    band, values = es.Band.from_data(rows), dict.fromkeys(entity, (0, 1))
    vertices = {name: bands.numeric_vertices(rows[name], band.columns[name], [0]) for name in "xy"}
    vertices["z"] = bands.category_vertices(band.columns["z"], [0, 1])
    check_intervals(model, entity, band, bands.vertex_scores(tabulated(model), entity, values, vertices))


@pytest.mark.parametrize("method", ["sat", "ilp", "enumerate"])
def test_other_methods_are_refused(method):
    with pytest.raises(es.ExactShapError, match="'auto' or 'branch'"):
        es.shap_intervals(*small_case(0)[:3], method=method)


def test_observed_values_that_the_model_refuses_are_an_error():
    model = es.from_tree({"feature": "x", "threshold": 1, "low": 0, "high": 1})
    with pytest.raises(es.ExactShapError, match="missing value"):
        es.shap_intervals(model, {"x": 0}, es.Band.from_data({"x": [0, 2, None]}))


def test_too_many_categories_are_refused():
    model = es.from_tree({"feature": "c", "branches": {f"c{k}": k for k in range(2001)}})
    with pytest.raises(es.LimitError, match="2,000 categories"):
        es.shap_intervals(model, {"c": "c0"}, es.Band.from_data({"c": ["c0", "c1"]}))


def test_float32_rows_meet_a_typed_tree_as_decimals():
    inner = {"feature": "x", "threshold": "1/3", "low": 5, "high": 0}
    model = es.from_tree({"feature": "x", "threshold": 0.1, "low": 1, "high": inner})
    rows = [0.1, 0.3, 0.7] * 30
    band = es.Band.from_data({"x": np.float32(rows)})
    vertices = {"x": bands.numeric_vertices(rows, band.columns["x"], [0.1, 1 / 3])}
    scores = bands.vertex_scores(tabulated(model), {"x": 0}, {"x": [0.1, 0.3, 0.7]}, vertices)
    check_intervals(model, {"x": 0}, band, scores)


def boosted(library, grid, **settings):
    target = np.tile(np.random.default_rng(1).normal(size=len(grid)), 4)
    if library == "xgboost":
        from xgboost import XGBRegressor as Regressor

        settings |= {"enable_categorical": True}
    else:
        from lightgbm import LGBMRegressor as Regressor

        settings |= {"min_child_samples": 1, "min_data_per_group": 1, "cat_smooth": 0, "verbose": -1}
    return es.load(
        Regressor(n_estimators=5, max_depth=4, n_jobs=1, **settings).fit(pd.concat([grid] * 4), target)
    )


@pytest.mark.parametrize("library", ["xgboost", "lightgbm"])
def test_boosted_models_with_categories_and_missing_values(library):
    values = {"size": [1.0, 2.0, 3.0, None], "colour": ["blue", "green", "red", None]}
    grid = pd.DataFrame(product(*values.values()), columns=list(values)).astype({"colour": "category"})
    model, entity = boosted(library, grid), {"size": None, "colour": "red"}
    rows = {"size": [1.0, 2.0, 2.0, 3.0, None] * 30, "colour": ["red", "red", "green", "red", None] * 30}
    band = es.Band.from_data(rows)
    values["size"].insert(0, 0.0)  # LightGBM also cuts at 0
    values["colour"] += ["violet"] * model.domains[1].unseen
    vertices = {
        "size": bands.numeric_vertices(rows["size"], band.columns["size"], [0, 1, 2], takes_missing=True),
        "colour": bands.category_vertices(band.columns["colour"], values["colour"]),
    }
    check_intervals(model, entity, band, bands.vertex_scores(tabulated(model), entity, values, vertices))


@pytest.mark.parametrize(
    ("library", "settings", "line"),
    [
        ("xgboost", {"missing": 2}, [0, 1, 1.5, 2, 2.5, 3, 9]),
        ("lightgbm", {"zero_as_missing": True}, [-2, -1, -0.5, 0, 0.5, 1, 2]),
        ("lightgbm", {"categorical_column": [0]}, [-1, 0, 1, 2, 3, 4, 5]),
    ],
)
@pytest.mark.filterwarnings("ignore:.*categorical_column")
def test_cells_that_are_not_in_the_order_of_the_line(library, settings, line):
    """A marker of missing values amid the numbers, and categories that the band takes for numbers."""
    model = boosted(library, pd.DataFrame({"x": [*line[1::2], np.nan]}), **settings)
    rows, entity = {"x": [*line[1::2], line[1], None] * 40}, {"x": line[1]}
    band = es.Band.from_data(rows)
    vertices = {"x": bands.numeric_vertices(rows["x"], band.columns["x"], line[:-1], takes_missing=True)}
    scores = bands.vertex_scores(tabulated(model), entity, {"x": [*line, None]}, vertices)
    check_intervals(model, entity, band, scores)


def test_a_real_model_gets_the_same_extreme_without_exchanges_or_ascent(data, monkeypatch):
    from xgboost import XGBRegressor

    rows = pd.read_csv(data / "tables" / "california_housing.csv").sample(1000, random_state=0)
    target = rows.pop("MedHouseVal")
    model = es.load(XGBRegressor(n_estimators=15, max_depth=4, n_jobs=1).fit(rows, target))
    band, entity = es.Band.from_data(rows), rows.iloc[0]
    found = es.shap_intervals(model, entity, band, features=["MedInc", "Latitude"])
    assert found.tight
    assert check_witness(model, entity, band, found["Latitude"].argmin)["Latitude"] == found["Latitude"].low
    monkeypatch.setattr(narrowing, "_SWIFT", 2)
    monkeypatch.setattr(narrowing.PolytopeSearch, "_ascend", lambda *_, **__: None)
    for name, plain in es.shap_intervals(model, entity, band, features=list(found)).items():
        assert plain.tight and plain.attained == found[name].attained
