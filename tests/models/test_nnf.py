import json
import re
from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import exactshap as es
from exactshap.circuit.ir import DECISION, SUM
from exactshap.models.nnf import checks
from tests.models.checking import refused, table, written

ENTITIES = list(product((0, 1), repeat=4))
XOR = {(0, 0): 0, (0, 1): 1, (1, 0): 1, (1, 1): 0}
C2D = "nnf 7 6 2\nL 1\nL -2\nA 2 0 1\nL -1\nL 2\nA 2 3 4\nO 1 2 2 5\n"
D4 = "o 1 0\no 2 0\nt 3 0\n2 3 1 -2 0\n2 3 -1 2 0\n1 2 0\n"
SDD = "sdd 5\nL 4 0 1\nL 2 2 -2\nL 3 0 -1\nL 1 2 2\nD 0 1 2 4 2 3 1\n"


class Drawn:
    """A c2d file in the making, with each node's models and variables."""

    def __init__(self):
        self.lines, self.models, self.scopes = [], [], []
        for k, bit in product(range(4), (0, 1)):
            self.add(f"L {k + 1 if bit else -k - 1}", {e for e in ENTITIES if e[k] == bit}, {k})

    def add(self, line, models, scope):
        self.lines.append(line)
        self.models.append(models)
        self.scopes.append(scope)
        return len(self.lines) - 1

    def gate(self, tag, children):
        own = [self.models[child] for child in children]
        models = set(ENTITIES).intersection(*own) if tag == "A" else set().union(*own)
        scope = set().union(*(self.scopes[child] for child in children))
        return self.add(" ".join(map(str, [tag, len(children), *children])), models, scope)

    def text(self):
        return f"nnf {len(self.lines)} 0 4\n" + "\n".join(self.lines) + "\n"


@st.composite
def circuits(draw):
    """Decomposable and deterministic, but in no compiler's shape."""
    drawn = Drawn()
    for _ in range(draw(st.integers(1, 25))):
        tag = draw(st.sampled_from(["A", "O 0"]))
        apart, children = drawn.scopes if tag == "A" else drawn.models, []
        for _ in range(draw(st.sampled_from([2, 2, 3, 4, 0]))):
            fitting = [n for n, own in enumerate(apart) if not any(own & apart[c] for c in children)]
            children += [draw(st.sampled_from(fitting[::-1]))] if fitting else []
        drawn.gate(tag, children)
    return drawn


@given(drawn=circuits())
def test_a_sound_circuit_keeps_its_models(tmp_path, drawn):
    model = es.load(written(tmp_path, "f.nnf", drawn.text()))
    assert table(model) == {entity: entity in drawn.models[-1] for entity in ENTITIES}


@given(drawn=circuits(), data=st.data())
def test_an_or_is_refused_exactly_when_its_children_overlap(tmp_path, drawn, data):
    children = data.draw(st.lists(st.sampled_from(range(len(drawn.lines))[::-1]), min_size=2, max_size=3))
    root = drawn.gate("O 0", children)
    path = written(tmp_path, "f.nnf", drawn.text())
    twice = set().union(*(drawn.models[a] & drawn.models[b] for a, b in combinations(children, 2)))
    if not twice:
        assert table(es.load(path)) == {entity: entity in drawn.models[root] for entity in ENTITIES}
        return
    message = refused(es.load, path, saying=rf"OR at node {root} \(line {root + 2}\) is not deterministic")
    fixed = {int(k) - 1: int(bit) for k, bit in re.findall(r"x(\d) = (\d)", message)}
    assert {e for e in ENTITIES if all(e[k] == bit for k, bit in fixed.items())} <= twice


def test_an_and_that_is_not_decomposable(tmp_path):
    path = written(tmp_path, "f.nnf", "nnf 5 4 2\nL 1\nL 2\nA 2 0 1\nL -2\nA 2 2 3\n")
    refused(es.load, path, saying=r"node 4 \(line 6\) is not decomposable.*node 2 .* literal -2 both read x2")
    path = written(tmp_path, "f.nnf", "o 1 0\no 2 0\nt 3 0\n2 3 1 0\n2 3 -1 2 0\n1 2 2 0\n")
    refused(es.load, path, saying="node 1 .* is not decomposable.* x2")


def test_sdd_primes_are_checked(tmp_path):
    overlapping = "sdd 4\nL 1 0 1\nL 2 2 2\nT 3\nD 0 1 2 1 3 3 2\n"
    refused(es.load, written(tmp_path, "f.sdd", overlapping), saying="node 0 .* when x1 = 1, x2 = 1")


def test_decisions_are_recognised_and_smoothing_is_dropped(tmp_path):
    smooth = "nnf 5 4 2\nL 1\nL 2\nL -2\nO 2 2 1 2\nA 2 0 3\n"
    assert len(es.load(written(tmp_path, "f.nnf", smooth))) == len(es.from_formula("x"))
    three = "nnf 7 7 2\nL 1\nL -1\nL 2\nL -2\nA 2 1 2\nA 2 1 3\nO 0 3 4 0 5\n"
    assert len(es.load(written(tmp_path, "f.nnf", three))) == 1


def test_the_search_for_a_counterexample_has_a_limit(tmp_path, monkeypatch):
    """Two opposite parities, summed in different orders, exclude each other for no short reason."""
    monkeypatch.setattr(checks, "MAX_CONFLICTS", checks._SLICE)
    lines, ends = ["A 0", "O 0 0"], []
    for order in (range(1, 61), np.random.default_rng(0).permutation(60) + 1):
        even, odd = 0, 1
        for k in order:
            n = len(lines)
            lines += [
                f"L {-k}",
                f"L {k}",
                *(f"A 2 {n + bit} {side}" for side in (even, odd) for bit in (0, 1)),
            ]
            lines += [f"O {k} 2 {n + 2} {n + 5}", f"O {k} 2 {n + 3} {n + 4}"]
            even, odd = n + 6, n + 7
        ends.append((even, odd))
    text = "\n".join([f"nnf {len(lines) + 1} 0 60", *lines, f"O 0 2 {ends[0][0]} {ends[1][1]}\n"])
    refused(es.load, written(tmp_path, "f.nnf", text), saying="not proved deterministic", kind=es.LimitError)


@pytest.mark.parametrize(("name", "text"), [("f.nnf", C2D), ("f.nnf", D4), ("f.sdd", SDD)])
def test_each_format_and_every_truncation_of_it(tmp_path, name, text):
    for variant in (text, text.replace("\n", "\r\n\r\n").replace(" ", "\t"), "c note\n" + text.swapcase()):
        assert table(es.load(written(tmp_path, name, variant))) == XOR
    assert table(es.load(written(tmp_path, "no suffix", text))) == XOR
    # The first three nodes of the c2d file read both variables, and so pass for a file with a wrong header.
    whole = [C2D.index("\nL -1"), C2D.index("L -1")] if text is C2D else []
    for end in set(range(len(text) - 1)).difference(whole):
        refused(es.load, written(tmp_path, name, text[:end]), saying=name)


@pytest.mark.parametrize(
    ("name", "text", "saying"),
    [
        ("f.nnf", "nnf 2 1 1\nL 1\nA 1 1\n", "line 3: node 1 has the child 1.*cycle"),
        ("f.nnf", "nnf 1 0 1\nL 2\n", "variable 2 is used"),
        ("f.nnf", "nnf 1 0 1\nL 0\n", "not a literal"),
        ("f.nnf", "o 1 0\na 2 0\n1 2 1 0\n2 1 0\n", "form a cycle"),
        ("f.nnf", "o 1 0\n1 2 1 0\n", "node 2 is needed, but never declared"),
        ("f.nnf", "t 1 0\nf 1 0\n", "declared twice"),
        ("f.sdd", "sdd 2\nT 1\nD 0 1 1 0 1\n", "must come before its parents"),
    ],
)
def test_damage_is_named(tmp_path, name, text, saying):
    refused(es.load, written(tmp_path, name, text), saying=saying)


def test_wrong_counts_in_a_header_are_harmless(tmp_path):
    for header in ("nnf 1 1 2", "nnf 99 99 2"):
        assert table(es.load(written(tmp_path, "f.nnf", C2D.replace("nnf 7 6 2", header)))) == XOR


def test_unused_variables(tmp_path):
    assert es.load(written(tmp_path, "f.nnf", D4), features=["a", "b", "c"]).predict([0, 1, 1]) == 1
    path = written(tmp_path, "f.sdd", SDD)
    written(tmp_path, "f.vtree", "vtree 5\nL 0 1\nL 2 2\nL 4 3\nI 3 2 4\nI 1 0 3\n")
    assert es.load(path).features == ("x1", "x2", "x3")
    written(tmp_path, "f.vtree", "vtree 5\nL 0 1\n")
    refused(es.load, path, saying="f.vtree: the file seems to be truncated")


def test_a_chain_thousands_deep(tmp_path):
    depth = 5000
    nodes = "".join(f"o {k} 0\n" for k in range(1, depth + 1)) + f"t {depth + 1} 0\n"
    edges = "".join(f"{k} {k + 1} {-k} 0\n{k} {depth + 1} {k} {depth + k} 0\n" for k in range(1, depth + 1))
    model = es.load(written(tmp_path, "f.nnf", nodes + edges))
    assert model.predict([[0] * 2 * depth, [0] * (depth - 1) + [1] + [0] * depth]).tolist() == [1, 0]


def test_public_circuits_have_their_counts(data):
    counts = json.loads((data / "circuits" / "counts.json").read_text())
    for name, known in counts.items():
        model = es.load(data / "circuits" / name)
        entity = np.random.default_rng(0).integers(0, 2, known["variables"])
        half = es.Product(dict.fromkeys(model.features, "1/2"))
        assert name.endswith(".sdd") or SUM not in model.nodes.kind
        if known["variables"] > 1000:  # exact scores take too long for a test
            found = es.shap_values(model, entity, half)
            assert exact_mean(model) * 2 ** known["variables"] == int(known["models"]), name
            assert found.values.sum() == pytest.approx(model.predict(entity) - found.base_value, abs=1e-9)
        else:
            found = es.shap_values(model, entity, half, exact=True)
            assert found.base_value * 2 ** known["variables"] == int(known["models"]), name
            assert found.values.sum() == model.predict(entity, exact=True) - found.base_value


def exact_mean(model):
    means = []
    for node, (kind, label) in enumerate(zip(model.nodes.kind, model.nodes.label, strict=True)):
        below = np.array([means[child] for child in model.nodes.children(node)], dtype=object)
        means.append(
            below.sum() / 2 if kind == DECISION else below.prod() if len(below) else model.numbers[label]
        )
    return means[-1]
