import json
from fractions import Fraction as F

import pytest
from click.testing import CliRunner

from exactshap import causal
from exactshap.cli import main

BIF = """variable rain { type discrete [ 2 ] { yes, no }; }
variable hose { type discrete [ 2 ] { on, off }; }
variable wet { type discrete [ 2 ] { yes, no }; }
probability ( rain ) { table 0.25, 0.75; }
probability ( hose ) { table 0.5, 0.5; }
probability ( wet | rain, hose ) { (no, off) 0, 1; (no, on) 0.5, 0.5; default 1, 0; }
"""
GARDEN = [
    "wet=1",
    "--network",
    "garden.bif",
    "--codes",
    "yes=1,no=0,on=1,off=0",
    "-e",
    "rain=yes,hose=off,wet=yes",
]
HEAT = ["heat=3", "--network", "heat.json", "-e", "season=1,heat=5"]


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "garden.bif").write_text(BIF)
    (tmp_path / "heat.json").write_text(json.dumps(causal.LinearSCM({("season", "heat"): 2}).to_dict()))
    (tmp_path / "days.csv").write_text("sky,wet\nsun,0\nsun,0\nsun,1\nrain,1\n")
    (tmp_path / "heat.csv").write_text("season,heat\n0,0.1\n1,2\n2,3.9\n3,6.2\n")

    def invoke(*arguments, code=0):
        result = CliRunner().invoke(main, ["causal", *arguments])
        assert result.exit_code == code, result.output
        return json.loads(result.output) if "--json" in arguments else result.output

    return invoke


def ends(document, name):
    return F(document["intervals"][name]["low"]), F(document["intervals"][name]["high"])


def test_values_on_a_bif_file(run):
    network = causal.load("garden.bif").coded({"yes": 1, "no": 0, "on": 1, "off": 0})
    expected = causal.shap_values({"wet": 1}, [1, 0, 1], network, exact=True).to_dict()
    assert expected["base_value"] == "7/16"
    assert run(*GARDEN, "--exact", "--json") == expected
    assert run(*GARDEN[:-1], "1,0,1", "--exact", "--json") == expected


def test_a_tree_on_named_states_for_a_table_of_rows(run, tmp_path):
    (tmp_path / "tree.json").write_text('{"feature": "wet", "branches": {"yes": 1, "no": 0}}')
    (tmp_path / "rows.csv").write_text("wet,rain,hose\nyes,yes,off\nno,no,off\n")
    found = run("tree.json", "--network", "garden.bif", "--rows", "rows.csv", "--exact", "--json")
    assert [sum(map(F, row)) for row in found["values"]] == [F(9, 16), F(-7, 16)]


def test_a_fitted_network(run):
    fit = ["wet=1", "--data", "days.csv", "--dag", "sky>wet", "--discrete", "--row", "3"]
    found = run(*fit, "--exact", "--json")
    assert dict(zip(found["features"], found["values"], strict=True)) == {"sky": "1/4", "wet": "1/4"}
    assert run(*fit, "--pseudocount", "1", "--exact", "--json")["base_value"] == "22/45"
    low, high = ends(run(*fit, "--confidence", "0.9", "--json"), "sky")
    assert low < 0 < F(1, 4) < high


def test_intervals_on_edges(run):
    assert ends(run(*HEAT, "--box", "season>heat=-1:3", "--json"), "season") == (F(-3, 2), F(9, 2))
    assert ends(run(*HEAT, "--radius", "10%", "--json"), "season") == (F(27, 10), F(33, 10))
    found = run(*HEAT, "intervals", "season", "--radius", "1", "--asymmetric", "--json")
    assert list(found["intervals"]) == ["season"] and ends(found, "season") == (3, 9)
    low, high = ends(run(*HEAT, "--data", "heat.csv", "--confidence", "0.95", "--json"), "season")
    assert float(low + high) / 2 == pytest.approx(1.5 * 2.02, abs=1e-3)


def test_intervals_for_many_rows(run, tmp_path):
    run(*HEAT[:3], "--rows", "heat.csv", "--radius", "1", "--save", "out.jsonl")
    lines = (tmp_path / "out.jsonl").read_text().splitlines()[1:]
    assert [ends(json.loads(line), "season") for line in lines] == [(1.5 * x, 4.5 * x) for x in range(4)]


def test_questions_and_their_witnesses(run, tmp_path):
    box = ["--box", "season>heat=-1:3"]
    assert "Witness 1: season>heat=0" in run(*HEAT, "irrelevant", "season", *box)
    assert run(*HEAT, "reaches", "season", "-1", *box, "--json")["answer"] is True
    assert run(*HEAT, "rank", "magnitude", *box, "--json")["ranks"] == {"heat": [1, 1], "season": [2, 2]}
    verdict = run(*HEAT, "ambiguous", "season", *box, "--json")
    (tmp_path / "heat.json").write_text(json.dumps(verdict["witnesses"][0]))
    assert run(*HEAT, "--exact", "--json")["values"][0] == verdict["scores"][0] == "-3/2"


def test_a_witness_on_tables_is_a_box(run):
    box = "P(wet=yes | rain=no, hose=on)=0.2:0.9; rain=yes=0.1:0.9"
    high = ends(run(*GARDEN, "--box", box, "--json"), "rain")[1]
    witness = run(*GARDEN, "reaches", "rain", str(high), "--box", box).split("Witness 1: ")[1].strip()
    assert ends(run(*GARDEN, "--box", witness, "--json"), "rain") == (high, high)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([*HEAT, "rank"], "one of --box, --radius and --confidence"),
        ([*HEAT, "--radius", "1", "--confidence", "0.9"], "not --radius and --confidence"),
        ([*HEAT, "--radius", "1", "--conditioning", "conditional"], "not multilinear"),
        ([*HEAT, "--radius", "1", "sort"], "ask for intervals"),
        ([*HEAT, "--radios", "1"], "--radios"),
        ([*HEAT, "--confidence", "0.9"], "--data"),
        ([*HEAT, "--codes", "order"], "Gaussian"),
        ([*HEAT, "--time-limit", "1"], "need --box"),
        ([*GARDEN[:-1], "rain=maybe,hose=on,wet=no"], "'rain' has no state 'maybe'"),
        ([*GARDEN[:3], *GARDEN[5:]], "--codes"),
    ],
)
def test_refusals(run, arguments, message):
    assert message in run(*arguments, code=2)
