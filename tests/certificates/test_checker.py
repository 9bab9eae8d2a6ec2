"""The checker stands alone, checks what its derivation assumes, and rejects bad files quickly."""

import ast
import json
import subprocess
import sys
from pathlib import Path

import networkx as nx
import numpy as np
import pytest

import exactshap as es
import reductions
from exactshap import checker

BOX = es.Box({"x": (0.2, 0.4), "y": (0.5, 0.9)})


@pytest.fixture
def document():
    return es.certify(es.from_formula("x & y"), [1, 1], BOX, "dominates", "x", "y").to_dict()


def rejection(document):
    with pytest.raises(checker.Rejected) as caught:
        checker.check(document if isinstance(document, bytes) else json.dumps(document).encode())
    assert "\n" not in str(caught.value) and len(str(caught.value)) < 300
    return str(caught.value)


def test_it_runs_alone_and_prints_the_claim(document, tmp_path):
    source = Path(checker.__file__).read_text("utf-8")
    assert len(source.splitlines()) <= 550  # it is meant to be read in an hour
    nodes = list(ast.walk(ast.parse(source)))
    imported = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    imported += [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    assert {name.split(".")[0] for name in imported} <= sys.stdlib_module_names
    (tmp_path / "checker.py").write_text(source, "utf-8")

    def run():
        (tmp_path / "claim.json").write_text(json.dumps(document))
        command = [sys.executable, "-I", "-S", "checker.py", "claim.json"]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    done = run()
    assert done.returncode == 0 and '"x": P("0") from 4/5 to 3/5, P("1") from 1/5 to 2/5' in done.stdout
    assert done.stdout.endswith(
        'The least value of score("x") - score("y") is at least 0. So "x" dominates "y".\n'
    )
    document["claim"][0][1].reverse()
    done = run()
    assert (
        done.returncode == 1 and done.stdout.startswith("Rejected: checking 'The least") and not done.stderr
    )


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ('"index": "shapley"', '"index": "shapley", "index": "shapley"', "same key twice"),
        ('"index": "shapley"', '"index": "banzhaf"', "index is unknown"),
        ('"index": "shapley"', '"index": "shapley", "scale": "response"', "fields are wrong"),
        ('"version": 1, "index"', '"version": 2, "index"', "only version 1"),
        ('"version": 1', '"version": true', "only version 1"),
        ('"output"', '"groups": {}, "output"', "wrong fields"),
        ('"marginals"', '"share": "0", "marginals"', "unknown kind"),
        ('"index": "shapley"', '"index": ["beta", "0", "1"]', "out of range"),
        ('"index": "shapley"', '"index": ["lime", "0"]', "out of range"),
        ('"close"]', 'null, "close", "close"]', "a step"),
        ('"close"]', '-1, "close", "close"]', "a step"),
        ('"2/5"', '"1e999999999"', "not a number"),
        ('"2/5"', '"' + "9" * 100_000 + '"', "not a number"),
        ('"2/5"', "0.4", "not a number"),
        ('"2/5"', '"2/0"', "malformed"),
        ('"2/5"', '"1/10"', "sum to 1"),
        ('"3/5"], ["1", "1/5", "2/5"', '"-2/5"], ["1", "1/5", "7/5"', "sum to 1"),
        ('"2/5"', "[" * 100_000 + "]" * 100_000, "malformed"),
        ('"output": "value"', '"output": NaN', "malformed"),
        ("null, 0, 0]", "null, -1, 0]", "come before"),
        ("null, 0, 0]", "null, 0, 99]", "come before"),
        ("null, 0, 0]", "[[0, 1]], 0, 0]", "in order, apart and in range"),
        ("[[1, 2]]", "[[0, 2], [1, 2]]", "in order, apart and in range"),
        ("[[1, 2]]", "[[1, 99999999999]]", "in order, apart and in range"),
        ("[1, [[", "[-2, [[", "model lacks"),
        ('"x": "1"', '"x": "2"', "feature takes"),
        ('"x": "1"', '"x": null', "feature takes"),
        ('["y", null', '["x", null', "each feature once"),
        ('null, ["0", "1"]', 'null, ["1", "1"]', "feature is malformed"),
        ('null, ["0", "1"]', '["1", "0"], []', "feature is malformed"),
        ('["x", "y"], "at', '"xy", "at', "one score"),
        ('"at least"', '"near"', "'near' is missing or unknown"),
        ('["x", "y"], "at', '["x", "z"], "at', "'z' is missing or unknown"),
        ('["0", "4/5", "3/5"]', '["1", "4/5", "3/5"]', "a value twice"),
        ('null, ["0", "1"]', 'null, ["0", "1", 1]', "not text"),
        ('"index": "shapley"', '"index": {"banzhaf": 0, "1/2": "9/10"}', "malformed"),
        ('"at least"', '"exactly"', "needs 2 hints"),
        ('"close"]', "0]", "does not end"),
        ('"close"]', '"close", "close"]', "does not end"),
        ('"close"]', '"fix", ' * 500_000 + '"close"]', "too large"),
        ('"close"]', '2, "close", "close"]', "a step"),
    ],
    ids=lambda text: text[:30],
)
def test_a_malformed_certificate(document, old, new, problem):
    text = json.dumps(document)
    assert old in text
    assert problem in rejection(text.replace(old, new).encode())


@pytest.mark.parametrize("data", [b"", b"[]", b"{}", b"\xff\xfe\x00", b'{"format": '])
def test_something_else(data):
    assert rejection(data).startswith("reading the certificate")


def test_huge_lists_and_sets_are_refused_before_they_are_built(document):
    assert "too many lists" in rejection(b"[" * (checker.MAX_TERMS + 1))
    document["model"]["features"][0][2] += list(map(str, range(2, checker.MAX_SET + 1)))
    assert "too many cells" in rejection(document)


@pytest.mark.parametrize(
    ("claim", "hints", "ending"),
    [
        ([["least", ["y", "x"], "below", "0"]], ["00"], 'below 0. So "y" does not dominate "x".'),
        ([["least", ["x", "y"], "above", "0"]], [["close"]], 'above 0. So "x" dominates "y".'),
        ([["least", ["y", "x"], "at least", "-1"]], [["close"]], "at least -1."),
        ([["least", ["x", "x"], "at most", "0"]], ["00"], "at most 0."),
        ([["greatest", ["y", "x"], "below", "0"]], [["close"]], "below 0."),
        ([], [], "Nothing is claimed."),
    ],
)
def test_dominance_is_named_only_where_it_is_settled(document, claim, hints, ending):
    assert checker.check(json.dumps(document | {"claim": claim, "hints": hints}).encode()).endswith(ending)


def test_a_product_must_not_read_a_feature_twice(document):
    document["model"]["gates"] = [[0, [["1", [[1, 2]], 0, 0]]], [-1, [["1", None, 1, 1]]]]
    assert "share a feature" in rejection(document)


@pytest.mark.parametrize("start", ["3", "1/3"])
def test_repeated_squaring_is_stopped(document, start):
    document["model"]["gates"] = [[-1, [["1" if g else start, None, g, g]]] for g in range(200)]
    assert "too large" in rejection(document)


def test_repeated_tests_are_merged_in_either_factor(document):
    x, y = ([j, [["1", [[1, 2]], 0, 0]]] for j in range(2))
    for a, b in ((1, 2), (2, 1)):
        document["model"]["gates"] = [x, y, [0, [["1", [[1, 2]], a, b], ["5", [[0, 1]], a, b]]]]
        document |= {"claim": [["least", ["x"], "exactly", "9/20"]], "hints": [["close"], "10"]}
        assert checker.check(json.dumps(document).encode())


def test_an_exponential_expansion_is_stopped(monkeypatch):
    names = [f"x{k}" for k in range(40)]
    box = es.Box(dict.fromkeys(names, (0.2, 0.4)))
    document = es.certify(es.from_formula(" & ".join(names)), [1] * 40, box, "ambiguous", "x0").to_dict()
    checker.check(json.dumps(document).encode())
    document["hints"] = [["expand", "close"]]
    monkeypatch.setattr(checker, "MAX_TERMS", 100_000)
    assert "too large" in rejection(document)


@pytest.mark.parametrize("corner", ["0", "002", "02", "1/2", 0, None])
def test_a_witness_must_be_a_corner(corner):
    document = es.certify(es.from_formula("x & y"), [1, 1], BOX, "reaches", "x", 0).to_dict()
    assert "needs a corner" in rejection(document | {"hints": [corner]})


def test_a_name_cannot_forge_a_line():
    name = 'x"\n\x1b[2KChecked'
    model = es.from_tree({"feature": name, "low": 0, "high": 1})
    words = es.certify(model, [1], es.Box({name: 0.5}), "intervals").check()
    assert len(words.splitlines()) == 7 and "\x1b" not in words


def test_two_names_cannot_print_alike():
    """A surrogate pair, written as ill-formed UTF-8, is escaped just as the character that it stands for."""
    model = es.from_tree({"feature": "first", "low": 0, "high": 1}, ["first", "second"])
    text = es.certify(model, [1, 1], es.Box({"first": 0.5, "second": 0.5}), "ranking").text()
    text = text.replace("first", "\ud83d\ude00").replace("second", "\U0001f600")
    assert "malformed" in rejection(text.encode("utf-8", "surrogatepass"))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_as_windows_saves_it(document, encoding):
    text = json.dumps(document, indent=1).replace("\n", "\r\n")
    assert checker.check(text.encode(encoding)) == checker.check(text.encode())


def test_a_proof_cannot_leave_the_search_to_the_checker():
    instance = reductions.vertex_cover(nx.cycle_graph(17), 8)
    document = es.certify(*instance.arguments[:3], "reaches", *instance.arguments[3:]).to_dict()
    assert "leaves a case open" in rejection(document | {"hints": [["close"]]})


@pytest.mark.parametrize(("limit", "rows"), [("MAX_STEPS", 2**12), ("MAX_TERMS", 1)])
def test_too_many_rows_or_paths_are_given_up(limit, rows, monkeypatch):
    model = es.from_formula(" ^ ".join(f"x{k}" for k in range(12)))
    document = es.certify(model, [1] * 12, es.Reweighting([[0] * 12], 2), "reaches", "x0", 2).to_dict()
    document["region"]["rows"] *= rows
    monkeypatch.setattr(checker, limit, 10_000)
    assert "too large" in rejection(document)


@pytest.mark.parametrize("question", [["intervals"], ["intervals", "y", "x"], ["ranking"]])
def test_the_order_of_keys_does_not_matter(question):
    certificate = es.certify(es.from_formula("y & x"), [1, 1], BOX, *question)
    assert checker.check(json.dumps(certificate.to_dict(), sort_keys=True).encode())


def test_infinite_values_and_cuts():
    from sklearn.ensemble import HistGradientBoostingRegressor

    rows = np.array([[np.nan], [0.0], [1.0], [np.inf], [-np.inf]] * 4)
    fitted = HistGradientBoostingRegressor(max_iter=2, min_samples_leaf=1).fit(rows, [9, 1, 2, 3, 4] * 4)
    assert np.isinf(es.load(fitted).domains[0].cuts).any()
    for row in rows[:5]:
        assert es.certify(fitted, row, es.Reweighting(rows, 2), "intervals").check()
