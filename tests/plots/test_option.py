import json
import sys

import matplotlib
import pytest

from exactshap import causal
from tests.cli.test_commands import BOX, FORMULA, SLIDES, run

HEAT = ["causal", "heat=3", "--network", "heat.json", "-e", "season=1,heat=5"]
HALVES = ["--product", "x=1/2,y=1/2,z=1/2"]
POLYNOMIAL = ["polynomial", FORMULA, "z", "-e", "000"]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "heat.json").write_text(json.dumps(causal.LinearSCM({("season", "heat"): 2}).to_dict()))
    (tmp_path / "rows.csv").write_text("x,y,z\n0,0,0\n1,0,1\n")


@pytest.mark.parametrize(
    ("arguments", "extra", "words"),
    [
        (["intervals", *SLIDES, "--json"], [], "positive"),
        (["rank", *SLIDES], [], "dominates"),
        (["values", FORMULA, "-e", "000", *HALVES], [], "SHAP scores"),
        (["values", FORMULA, "--rows", "rows.csv", *HALVES], [], "feature's value"),
        (POLYNOMIAL, ["--box", BOX, "--over", "y,x"], "P(y = 1)"),
        (HEAT, [], "indirect"),
        ([*HEAT, "--radius", "1"], [], "positive"),
    ],
)
def test_a_plot_comes_with_the_usual_output(arguments, extra, words, tmp_path):
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        assert run(*arguments, *extra, "--plot", "plot.svg") == run(*arguments)
    assert words in (tmp_path / "plot.svg").read_text("utf-8")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["intervals", "absent.json", "--plot", "plot.txt"], "end the name with one of .png"),
        (["intervals", "absent.json", "--plot", "absent/plot.png"], "a folder that exists"),
        (["intervals", "absent.json", "--plot", "rows.csv/plot.png"], "a folder that exists"),
        (["rank", FORMULA, "--rows", "rows.csv", "--box", BOX, "--plot", "plot.png"], "not a batch"),
        ([*HEAT, "--radius", "1", "ambiguous", "heat", "--plot", "plot.png"], "not a yes-or-no"),
        ([*POLYNOMIAL, "--over", "x,y"], "only go with --plot"),
    ],
)
def test_what_cannot_be_plotted_is_refused_first(arguments, message, tmp_path):
    assert message in run(*arguments, code=2)
    assert not list(tmp_path.glob("plot*"))


def test_a_missing_extra_is_reported_first(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "matplotlib", None)
        assert "[plot] extra" in run("values", "absent.json", "--plot", "plot.png", code=2)
