import subprocess
import sys
from fractions import Fraction as F
from itertools import combinations
from types import SimpleNamespace
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
import sympy
from matplotlib import pyplot

import exactshap as es
from exactshap import causal, plots
from exactshap._support.about import About
from exactshap.plots.orders import hasse
from exactshap.robustness.orders import AT_LEAST, Order

MODEL = es.from_formula("~(x & y | x & z | y & z)")
ZEROS = [0, 0, 0]
BOX = es.Box({"x": (0.4, 0.6), "y": (0.4, 0.6), "z": (0.1, 0.2)})
ABOUT = About("value", "features independent")
SCM = causal.LinearSCM({("season", "heat"): 2})


def ranges(**ends):
    """Intervals from (low, high), which are tight, or from (low, high, least, most, proved)."""
    full = {name: given if len(given) == 5 else (*given, *given, True) for name, given in ends.items()}
    return es.Intervals(
        [
            es.Interval(ABOUT, n, F(a), F(b), None, None, (F(c), F(d)), p)
            for n, (a, b, c, d, p) in full.items()
        ],
        ABOUT,
    )


def order(names, *pairs):
    """A ranking in which these pairs are proved, and nothing else is known."""
    family = SimpleNamespace(
        names=tuple(names),
        origin=(),
        witness=lambda _: None,
        rough_bounds=lambda: [(F(0), F(1))] * len(names),
    )
    known = Order(family, None)
    for a, b in pairs:
        known.known[names.index(a), names.index(b)] = AT_LEAST
    return es.Ranking(ABOUT, "value", known)


def rows_of(ax):
    return [label.get_text() for label in ax.get_yticklabels()]


def bars_of(ax):
    """For each label, the ends of its bar in each row."""
    names = rows_of(ax)
    return {
        bars.get_label(): {
            names[round(b.get_center()[1])]: (b.get_x(), b.get_x() + b.get_width()) for b in bars
        }
        for bars in ax.containers
    }


def test_intervals_show_attained_scores_signs_and_gaps():
    given = ranges(up=(1, 2), both=(-1, 3), open=(-9, 4, 1, 2, True), down=(-5, -3), ilp=(6, 8, 6, 7, False))
    ax = plots.intervals(given)
    assert rows_of(ax) == ["ilp", "up", "both", "open", "down"]
    assert bars_of(ax) == {
        "positive": {"up": (1, 2)},
        "negative": {"down": (-5, -3)},
        "either sign": {"both": (-1, 3)},
        "sign undecided": {"open": (1, 2), "ilp": (6, 7)},
    }
    whiskers = {c.get_label(): np.array(c.get_segments()).tolist() for c in ax.collections}
    assert whiskers == {"proved bounds": [[[-9, 3], [4, 3]]], "bounds, not proved": [[[6, 0], [8, 0]]]}
    ax = plots.intervals(given, top=3)
    assert rows_of(ax) == ["ilp", "open", "down"]
    assert "showing 3 of 5 features" in " ".join(ax.get_title().split())


def test_intervals_start_no_computation_that_time_did_not_allow():
    late = es.Interval(ABOUT, "x", F(-1), F(1), None, None, None, _later=lambda: pytest.fail("computed"))
    ax = plots.intervals(es.Intervals([late], ABOUT))
    assert (bars_of(ax), ax.collections[0].get_label()) == ({}, "proved bounds")


def test_intervals_show_estimates_values_and_the_confidence():
    rows = [[0, 0, 0], [1, 1, 0], [1, 0, 1]] * 100
    result = es.shap_intervals(MODEL, [0, 1, 0], es.Population(rows))
    ax = plots.intervals(result)
    drawn = {name: ends for bars in bars_of(ax).values() for name, ends in bars.items()}
    dots = dict(zip(rows_of(ax), ax.lines[-1].get_xdata(), strict=True))
    for name, label in zip("xyz", ["x = 0", "y = 1", "z = 0"], strict=True):
        assert drawn[label] == pytest.approx((result[name].low, result[name].high))
        assert dots[label] == result[name].estimate
    assert not ax.collections and "95% confidence" in " ".join(ax.get_title().split())


def test_a_ranking_of_many_features_shows_the_leaders_ranks():
    names = [f"f{k}" for k in range(100)]
    ax = plots.ranking(order(names, *((a, b) for a in names[:2] for b in names[2:])))
    assert rows_of(ax)[:2] == names[:2] and len(rows_of(ax)) == 20
    assert [text.get_text() for text in ax.texts[1:3]] == ["1–2", "1–100"]
    (bars,) = ax.collections
    assert bars.get_label() == "best to worst rank"
    assert bars.get_paths()[1].get_extents().extents == pytest.approx((0.6, 0.7, 2.4, 1.3))
    assert max(ax.figure.get_size_inches()) < 8


def test_importance_shows_means_bounds_and_ranks():
    ax = plots.importance(es.importance(es.from_formula("x"), [[1], [1]], es.Box({"x": (0.25, 0.5)})))
    assert list(bars_of(ax).values()) == [{"x": (0, 0.625)}]
    assert ax.collections[0].get_segments()[0].tolist() == [[0.5, 0], [0.75, 0]]
    assert [text.get_text() for text in ax.texts] == ["rank 1"]


def test_top_features_are_counted():
    """x leads for 10, y for 01, and for 11 they can swap."""
    box = es.Box({"x": (0.2, 0.4), "y": (0.3, 0.6)})
    ax = plots.top_features(es.top_features(es.from_formula("x & y"), [[1, 0], [0, 1], [1, 1]], box, 1))
    assert bars_of(ax) == {"certain": {"x": (0, 1), "y": (0, 1)}, "not certain": {"x": (1, 2), "y": (1, 1)}}


def test_widths_follow_the_sample_size():
    ax = plots.widths({100: ranges(a=(0, 1), _b=(1, 3), c=(0, 0)), 10: ranges(a=(0, 4), _b=(0, 8), c=(0, 0))})
    assert [line.get_xydata().tolist() for line in ax.lines] == [[[10, 8], [100, 2]], [[10, 4], [100, 1]]]
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["_b", "a"]


def test_a_hasse_diagram_merges_ties_and_drops_implied_edges():
    result = order("abcde", "ab", "ac", "ad", "bc", "cb", "bd", "cd")
    assert hasse(result, list("abcde")) == ([["a"], ["b", "c"], ["d"], ["e"]], [(0, 1), (1, 2)])
    ax = plots.ranking(result)
    height = {text.get_text(): ax.transData.transform(text.get_position())[1] for text in ax.texts}
    assert height["a"] > height["b\n= c"] > height["d"]
    assert len(ax.lines) == 2


@pytest.mark.parametrize("chance", [0, 0.05, 0.6])
def test_no_boxes_overlap_among_100_long_names(chance):
    names, rng = (
        [f"the feature that has a long name, number {k}" for k in range(100)],
        np.random.default_rng(0),
    )
    pairs = (pair for pair in combinations(names, 2) if rng.random() < chance)
    ax = plots.ranking(order(names, *pairs), top=None, diagram=True)
    ax.figure.get_layout_engine().execute(ax.figure)
    boxes = [text.get_window_extent() for text in ax.texts]
    assert len(boxes) == 100
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))


def test_a_surface_is_the_polynomial_with_the_box_on_it():
    ax = plots.surface(MODEL, ZEROS, "z", BOX, over=["z", "x"])
    z, x = np.meshgrid(*[np.linspace(0, 1, 101)] * 2)
    np.testing.assert_allclose(ax.collections[0].get_array(), z * (3 * x + 1.5 - 2 * x) / 6, atol=1e-15)
    assert {*map(tuple, ax.lines[0].get_xydata())} == {(0.1, 0.4), (0.2, 0.4), (0.2, 0.6), (0.1, 0.6)}
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("P(z = 1)", "P(x = 1)")


def test_a_surface_picks_the_features_that_move_the_score():
    ax = plots.surface(MODEL, ZEROS, "z", es.Box({"x": 0.5, "y": (0, 1), "z": (0.1, 0.2)}))
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("P(y = 1)", "P(z = 1)")
    flat = plots.surface(es.from_formula("x & y", features=["x", "y", "z"]), ZEROS, "z")
    assert not flat.collections[0].get_array().any()


def test_bars_and_parts():
    result = causal.shap_values({"heat": 3}, {"season": 1, "heat": 5}, SCM, exact=True)
    assert list(bars_of(plots.bars(result)).values()) == [{"heat = 5": (0, 12), "season = 1": (0, 3)}]
    assert bars_of(plots.parts(result)) == {
        "direct": {"heat = 5": (0, 12), "season = 1": (0, 0)},
        "indirect": {"heat = 5": (0, 0), "season = 1": (0, 3)},
    }


def test_estimates_show_their_errors():
    result = causal.shap_values(lambda rows: np.tanh(rows[:, 1]), [1, 5], SCM, samples=16, rng=0)
    for ax, errors in ((plots.bars(result), result.stderr), (plots.parts(result), result.direct_stderr)):
        lengths = [end[0] - start[0] for start, end in ax.collections[0].get_segments()]
        assert errors.any()
        assert sorted(lengths) == pytest.approx(sorted(4 * errors))


def test_a_sina_plot_has_every_score_in_its_features_row():
    values = np.random.default_rng(0).normal(size=(50, 3)) * [1, 0, 5]
    columns = [np.array(["a", "b"] * 25, dtype=object), np.ones(50), np.append(np.nan, np.arange(49))]
    ax = plots.sina(es.Explanation(("kind", "same", "age"), values, 0.0, ABOUT, columns=columns))
    grey, coloured = (dots.get_offsets() for dots in ax.collections)
    assert (rows_of(ax), len(grey)) == (["age", "kind", "same"], 51)
    dots = np.concatenate([grey, coloured])
    for row, column in enumerate([2, 0, 1]):
        assert sorted(dots[abs(dots[:, 1] - row) < 0.45, 0]) == sorted(values[:, column])
    ages = ax.collections[1].get_array()[coloured[:, 1] < 0.5]
    assert (ages[0], ages[-1]) == (0, 1)


NAMES = ["from $1 to $2", r"_\frac{$ <b>$"]
TREE = es.from_tree({"feature": NAMES[0], "low": 0, "high": {"feature": NAMES[1], "low": 1, "high": 3}})
HALVES = es.Product(dict.fromkeys(NAMES, 0.5))
NEAR = es.Box.around(HALVES, 0.1)
EVERY_PLOT = {
    "intervals": lambda: [es.shap_intervals(TREE, [1, 1], NEAR)],
    "widths": lambda: [{10: es.shap_intervals(TREE, [1, 1], NEAR)}],
    "ranking": lambda: [es.ranking(TREE, [1, 1], NEAR)],
    "surface": lambda: [TREE, [1, 1], NAMES[0], HALVES],
    "importance": lambda: [es.importance(TREE, [[1, 1], [0, 1]], NEAR)],
    "top_features": lambda: [es.top_features(TREE, [[1, 1], [0, 1]], NEAR, 2)],
    "bars": lambda: [es.shap_values(TREE, [1, 1], HALVES)],
    "sina": lambda: [es.shap_values(TREE, [[1, 1], [0, 1]], HALVES)],
    "parts": lambda: [causal.shap_values({NAMES[1]: 1}, [1, 1], causal.LinearSCM({tuple(NAMES): 1}))],
}


@pytest.mark.parametrize("name", EVERY_PLOT)
def test_a_plot_uses_the_given_axes_and_keeps_names_as_text(name, tmp_path):
    ax = pyplot.subplots()[1]
    assert getattr(plots, name)(*EVERY_PLOT[name](), ax=ax) is ax
    assert len(pyplot.get_fignums()) == 1
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        plots.save(ax, tmp_path / "plot.SVG")
    texts = list(ElementTree.parse(tmp_path / "plot.SVG").getroot().itertext())
    assert all(any(given in text for text in texts) for given in NAMES)


@pytest.mark.parametrize("name", EVERY_PLOT)
def test_a_plot_says_what_it_is_about(name):
    given = EVERY_PLOT[name]()
    title = " ".join(getattr(plots, name)(*given).get_title().split())
    assert "the model's value" in title
    assert (given[0].about.game if name == "parts" else "features independent") in title
    assert ("box of radius 0.1" in title) == (
        name in ("intervals", "widths", "ranking", "importance", "top_features")
    )


def test_plots_name_the_confidence_and_lead_with_what_is_unknown():
    boxes = {n: es.Box.from_data(dict.fromkeys("xyz", [0, 1] * (n // 2)), 0.9) for n in (10, 1000)}
    hurried = {n: es.shap_intervals(MODEL, ZEROS, box, time_limit=0) for n, box in boxes.items()}
    sizes, ranges, surface = (
        " ".join(ax.get_title().split())
        for ax in (
            plots.widths(hurried),
            plots.intervals(hurried[10]),
            plots.surface(MODEL, ZEROS, "z", boxes[10]),
        )
    )
    assert sizes.startswith("At 2 of 2 sizes") and "90% box from 10 rows to 90% box from 1,000 rows" in sizes
    assert ranges.startswith("The exact range of 3 of 3 scores is unknown: the time limit ran out")
    assert "90% box from 10 rows" in ranges and "90% box from 10 rows" in surface


def test_long_names_stay_distinct():
    twins = ["a" * 40 + middle + "z" * 40 for middle in "12"]
    shown = rows_of(plots.intervals(ranges(**dict.fromkeys([*twins, "b" * 500, "two\nlines"], (0, 1)))))
    assert shown == [*twins, "b" * 24 + "…" + "b" * 23, r"two\nlines"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: plots.intervals({"x": (0, 1)}), "takes the result of shap_intervals"),
        (lambda: plots.intervals(ranges(x=(0, 1)), top=0), "top must be"),
        (lambda: plots.intervals(ranges(x=(0, 1)), ax=3), "matplotlib axes"),
        (lambda: plots.intervals(ranges(x=(0, 10**400))), "too large to plot"),
        (lambda: plots.widths({0: ranges(x=(0, 1))}), "sample size must be"),
        (lambda: plots.widths({1: ranges(x=(0, 1)), 2: ranges(y=(0, 1))}), "the same features"),
        (lambda: plots.bars(es.shap_values(TREE, [[0, 1]] * 2, HALVES)), "use sina"),
        (lambda: plots.parts(es.shap_values(TREE, [0, 1], HALVES)), "use bars"),
        (lambda: plots.parts(causal.shap_values({"heat": sympy.Symbol("k")}, [1, 1], SCM)), "its symbols"),
        (lambda: plots.surface(MODEL, ZEROS, "z", over=["x", "x"]), "two different features"),
        (lambda: plots.surface(MODEL, ZEROS, "z", over=["x", "w"]), "'w'"),
        (lambda: plots.surface(es.from_formula("x"), [0], "x"), "needs two binary features"),
        (lambda: plots.surface(TREE, [0, 0], NAMES[0], es.Drift(HALVES, HALVES)), "a Box or a Product"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(es.ExactShapError, match=message):
        call()


def test_a_failed_save_keeps_the_old_file(tmp_path):
    (path := tmp_path / "plot.png").write_text("old")
    ax = plots.intervals(ranges(x=(0, 1)))
    ax.set_title(r"$\frac{$")
    with pytest.raises(ValueError, match="frac"):
        plots.save(ax, path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_the_extra_is_named_and_not_imported_early(monkeypatch):
    code = "import exactshap, sys; exactshap.plots.sina; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
    with monkeypatch.context() as patch, pytest.raises(es.ExactShapError, match=r"\[plot\] extra"):
        patch.setitem(sys.modules, "matplotlib.pyplot", None)
        plots.intervals(ranges(x=(0, 1)))
