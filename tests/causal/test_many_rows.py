import json
import pickle
import subprocess
import sys
import threading

import joblib
import numpy as np
import pytest
import sympy
from click.testing import CliRunner

import exactshap as es
from exactshap import causal
from exactshap.cli import main

a, b, c = sympy.symbols("a b c")
EDGES = {("a", "b"): 0.5, ("b", "c"): -1}
SCM = causal.LinearSCM(EDGES, means=2)
CONFOUNDED = causal.LinearSCM(EDGES, noise=np.eye(3) + 1)
LONG = causal.LinearSCM(EDGES, [*"abc", *(f"x{k}" for k in range(11))])
NETWORK = causal.BayesianNetwork(
    {
        "a": {"table": 0.3},
        "b": {"parents": ["a"], "table": [0.1, 0.8]},
        "c": {"parents": ["b"], "table": [0.6, 0.2]},
    }
)
TREE = {
    "feature": "c",
    "threshold": 0.2,
    "low": 1,
    "high": {"feature": "b", "threshold": 0, "low": 2, "high": 7},
}
NUMBERS = np.random.default_rng(0).normal(size=(70, 14)).round(2)
BITS = np.random.default_rng(0).integers(2, size=(20, 3))
CASES = {
    "enumerated": (TREE, NUMBERS[:5, :3], SCM, {"samples": 64, "rng": 1}),
    "walked": (lambda x: np.tanh(x[:, 1] * x[:, 2]), NUMBERS[:3], LONG, {"samples": 64, "rng": 1}),
    "polynomial": (a * c + b**2, NUMBERS[:, :3], SCM, {"exact": True}),
    "linear": (
        {"c": 1},
        NUMBERS[:, :3],
        CONFOUNDED,
        {"conditioning": "conditional", "asymmetric": True, "exact": True},
    ),
    "integral": (TREE, BITS, NETWORK, {}),
    "conditional": (TREE, BITS, NETWORK, {"conditioning": "conditional", "exact": True}),
}


@pytest.mark.parametrize("case", CASES)
def test_each_row_gets_its_own_result_from_any_number_of_workers(case):
    model, rows, causes, options = CASES[case]
    one, two = (causal.shap_values(model, rows, causes, n_jobs=n, **options).with_parts() for n in (1, 2))
    assert one.to_dict() == two.to_dict()
    for k in (0, len(rows) - 1):
        assert (
            two.row(k).to_dict()
            == causal.shap_values(model, rows[k], causes, **options).with_parts().to_dict()
        )


def test_all_workers_share_the_draws_without_a_seed():
    found = causal.shap_values(TREE, NUMBERS[[0] * 4, :3], SCM, samples=64, n_jobs=2)
    assert (found.values == found.values[0]).all() and (found.direct == found.direct[0]).all()


def test_workers_do_the_rows_and_their_split():
    threads = []

    def model(points):
        threads.append(threading.get_ident())
        return points[:, 2] ** 2

    with joblib.parallel_config(backend="threading"):
        found = causal.shap_values(model, NUMBERS[:4, :3], SCM, samples=32, n_jobs=2)
        assert set(threads) > {threading.get_ident()}
        threads.clear()
        found.with_parts()
        assert set(threads) > {threading.get_ident()}


@pytest.mark.parametrize("case", ["enumerated", "polynomial", "linear", "integral"])
def test_a_result_can_be_pickled(case):
    model, rows, causes, options = CASES[case]
    found = causal.shap_values(model, rows[0], causes, **options)
    assert pickle.loads(pickle.dumps(found)).direct.tolist() == found.direct.tolist()


def test_causal_is_an_attribute_that_is_imported_late():
    code = "import sys, exactshap as es; assert 'exactshap.causal' not in sys.modules; es.causal.LinearSCM"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.fixture
def command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.savetxt("rows.csv", NUMBERS[:11, :3], fmt="%.2f", delimiter=",", header="a,b,c", comments="")
    (tmp_path / "scm.json").write_text(json.dumps(SCM.to_dict()))
    (tmp_path / "tree.json").write_text(json.dumps(TREE))
    common = ["--network", "scm.json", "--rows", "rows.csv", "--samples", "64", "--split"]
    return lambda *arguments: CliRunner().invoke(main, ["causal", *arguments, *common])


@pytest.mark.parametrize("model", ["tree.json", "c=2"])
def test_the_command_saves_and_resumes(command, tmp_path, model):
    assert "11 new" in command(model, "--save", "out.jsonl").stdout
    path = tmp_path / "out.jsonl"
    lines = path.read_text().splitlines()
    alone = json.loads(command(model, "--row", "7", "--json").stdout)
    assert json.loads(lines[8]) == {"row": 7, "settled": True} | alone

    path.write_text("\n".join(lines[:2] + lines[3:7])[:-9])  # a line deleted, and one torn by a kill
    assert "holds 11 rows: 7 new" in command(model, "--save", "out.jsonl", "--jobs", "2").stdout
    assert sorted(path.read_text().splitlines()) == sorted(lines)
    assert "other inputs" in command(model, "--save", "out.jsonl", "--seed", "1").stderr


def test_a_failed_start_does_not_bar_the_corrected_run(command):
    assert "names 'q'" in command("q=2", "--save", "out.jsonl").stderr
    assert "11 new" in command("c=2", "--save", "out.jsonl").stdout


def test_a_bad_row_is_named_and_earlier_blocks_are_kept(command, tmp_path):
    (tmp_path / "rows.csv").write_text("a,b,c\n" + "1,2,3\n" * 7 + "1,,3\n1,2,3\n")
    assert "row 7: the value of 'b' is missing" in command("c=2", "--save", "out.jsonl").stderr
    assert len((tmp_path / "out.jsonl").read_text().splitlines()) == 1 + 6


def test_bad_workers():
    lock = threading.Lock()
    with pytest.raises(es.ExactShapError, match="cannot be pickled"):
        causal.shap_values(lambda x: x[:, 0] * lock.locked(), NUMBERS[:2, :3], SCM, samples=2, n_jobs=2)
    with pytest.raises(es.ExactShapError, match="n_jobs"):
        causal.shap_values({"a": 1}, [1, 2, 3], SCM, n_jobs=0)
