"""Exported files, read back and solved by python-sat, HiGHS, SCIP, clasp and z3."""

import re
import subprocess
import sys
from fractions import Fraction

import highspy
import networkx as nx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pysat.examples.rc2 import RC2
from pysat.formula import CNF, WCNF
from pysat.solvers import Solver

import exactshap as es
import reductions
from exactshap import strategies
from exactshap.api.export import FORMATS
from exactshap.encodings import terms
from tests.encodings.cases import distinct_box, long_paths
from tests.truth import product_scores, tabulated, vertex_scores

SLIDES = (
    es.from_formula("~(x & y | x & z | y & z)"),
    {"x": 0, "y": 0, "z": 0},
    es.Box({"x": (0.4, 0.6), "y": (0.4, 0.6), "z": (0.1, 0.2)}),
)


def by_sat(encoding, folder):
    formula = CNF(from_string=(text := encoding.text("cnf")))
    variables, clauses = map(int, re.search(r"^p cnf (\d+) (\d+)$", text, re.M).groups())
    assert formula.nv <= variables and len(formula.clauses) == clauses
    with Solver("cadical195", formula) as solver:
        return encoding.decode(solver.get_model()) if solver.solve() else None


def by_maxsat(encoding, folder):
    with RC2(WCNF(from_string=encoding.text("wcnf"))) as solver:
        model = solver.compute()
    verdict = None if model is None else encoding.decode(model, optimal=True)
    return verdict if model is not None and verdict.proved else None


def by_highs(encoding, folder):
    encoding.write(folder / "q.lp")
    highs = highspy.Highs()
    highs.silent()
    assert highs.readModel(str(folder / "q.lp")) == highspy.HighsStatus.kOk
    highs.run()
    highs.writeSolution(str(folder / "highs.sol"), 0)
    verdict = encoding.read_answer(folder / "highs.sol")
    return verdict if verdict.proved else None


def by_scip(format):
    def solve(encoding, folder):
        scip = pytest.importorskip("pyscipopt").Model()
        scip.hideOutput()
        encoding.write(folder / f"q.{format}")
        scip.readProblem(str(folder / f"q.{format}"))
        scip.optimize()
        if scip.getStatus() == "infeasible":
            return None
        scip.writeBestSol(str(folder / "scip.sol"))
        return encoding.read_answer(folder / "scip.sol")

    return solve


def by_z3(encoding, folder):
    z3 = pytest.importorskip("z3")
    context = z3.Context()
    try:
        output = z3.Z3_eval_smtlib2_string(context.ref(), encoding.text("smt2"))
    except z3.Z3Exception as error:  # After `unsat`, there is no model to get.
        output = error.value.decode()
        assert output.startswith("unsat") and output.count("error") == 1
    (folder / "z3.out").write_text(output)
    verdict = encoding.read_answer(folder / "z3.out")
    assert verdict.answer is not None
    return verdict if output.startswith("sat") else None


def by_clasp(encoding, folder):
    pytest.importorskip("clingo")
    encoding.write(folder / "q.opb")
    command = [sys.executable, "-m", "clingo", "--mode=clasp", folder / "q.opb"]
    (folder / "clasp.out").write_bytes(subprocess.run(command, capture_output=True, timeout=60).stdout)
    return encoding.read_answer(folder / "clasp.out")


def best_by_maxsat(encoding, folder):
    with RC2(WCNF(from_string=encoding.text("wcnf"))) as solver:
        return encoding.decode(solver.compute(), optimal=True), solver.cost


def best_by_scip(format):
    def solve(encoding, folder):
        best = by_scip(format)(encoding, folder)
        return best, round(float(re.search(r"objective value: +(\S+)", (folder / "scip.sol").read_text())[1]))

    return solve


def best_by_clasp(encoding, folder):
    best = by_clasp(encoding, folder)
    return best, int(re.findall(r"^o (\d+)", (folder / "clasp.out").read_text(), re.M)[-1])


OPTIMIZERS = [best_by_maxsat, best_by_scip("opb"), best_by_scip("lp")]
EXACT = [by_sat, by_maxsat]
ALL = [*EXACT, by_highs, by_scip("lp"), by_scip("opb")]


def check(case, a, b, solvers, folder, step):
    model, entity, box = case
    vertices = vertex_scores(*case)
    low, high = min(scores[a] for scores in vertices), max(scores[a] for scores in vertices)
    lead = min(scores[a] - scores[b] for scores in vertices)
    for question, exist, holds in [
        (("reaches", a, high), True, lambda s: s[a] >= high),
        (("reaches", a, high + step), False, None),
        (("ambiguous", a), low < 0 < high, lambda s, t: s[a] < 0 < t[a]),
        (("irrelevant", a), low <= 0 <= high, lambda s: s[a] == 0),
        (("dominates", a, b), lead < 0, lambda s: s[a] < s[b]),
    ]:
        encoding = es.encode(*case, *question)
        for solve in solvers:
            verdict = solve(encoding, folder)
            assert (verdict is not None) == exist
            if exist:
                assert verdict.answer is (question[0] != "dominates")
                assert all(box[n][0] <= w[n] <= box[n][1] for w in verdict.witnesses for n in entity)
                assert holds(*(product_scores(tabulated(model), entity, dict(w)) for w in verdict.witnesses))


@settings(max_examples=settings().max_examples // 2)
@given(strategies.cases(strategies.models(min_features=2)))
def test_clause_files_give_the_true_answers(case):
    check(case, *case[0].features[:2], EXACT, None, Fraction(1, 10**30))


@settings(max_examples=settings().max_examples // 4)
@given(strategies.cases(strategies.models(min_features=2, max_features=3)))
def test_z3_gives_the_true_answers(tmp_path_factory, case):
    check(case, *case[0].features[:2], [by_z3], tmp_path_factory.getbasetemp(), Fraction(1, 10**30))


def test_z3_finds_the_ends_of_a_drifts_interval_when_paths_test_a_feature_twice(tmp_path):
    tree = pytest.importorskip("sklearn.tree").DecisionTreeRegressor(random_state=0)
    rows = [[a, b] for a in range(4) for b in range(2)]
    model = es.load(tree.fit(rows, [3, -1, 0, 7, 2, 2, -5, 4]))
    case, name = (model, [2, 1], es.Drift(rows[:5], rows[3:])), model.features[0]
    high = es.shap_intervals(*case)[name].high
    assert by_z3(es.encode(*case, "reaches", name, high), tmp_path).scores == (high,)
    assert by_z3(es.encode(*case, "reaches", name, high + Fraction(1, 10**30)), tmp_path) is None


def test_an_smt_file_grows_with_the_nodes_and_not_the_paths():
    def size(n):
        names = [f"x{j}" for j in range(n)]
        case = es.from_formula(" ^ ".join(names)), [1] * n, distinct_box(names, 0.3)
        return len(es.encode(*case, "ambiguous", "x0").text("smt2"))

    assert size(60) < 5 * size(30)


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("sat\n(\n (define-fun p3_1 () Real\n (/ 1.0 5.0))\n (define-fun p1_1 () Real 0.5))", True),
        ("sat\n((p1_1 (/ 1 2)) (p2_1 (/ 2 5)) (p3_1 0.2))", True),
        ("sat\n((p1_1 (root-obj (+ (* 3 (^ x 2)) (- 1)) 2)) (p3_1 0.2))", True),
        ("sat\n((p1_1 0.4) (p2_1 0.4) (p3_1 0.1))", None),
        ('unknown\n(error "line 9 column 10: model is not available")', None),
    ],
)
def test_an_smt_model_is_checked_exactly(text, answer, tmp_path):
    (tmp_path / "out").write_text(text)
    verdict = es.encode(*SLIDES, "reaches", "z", "3/50").read_answer(tmp_path / "out")
    assert verdict.answer is answer
    if answer:
        assert verdict.scores == (
            product_scores(tabulated(SLIDES[0]), SLIDES[1], dict(verdict.witnesses[0]))["z"],
        )


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        (("dominates", "x", "z"), True),
        (("reaches", "z", 5), False),
        (("reaches", "z", -5), True),
        (("irrelevant", "z"), False),
    ],
)
def test_an_easy_question_is_still_left_to_the_solver(question, answer, tmp_path):
    encoding = es.encode(*SLIDES, *question)
    clauses = CNF(from_string=encoding.text("cnf")).clauses
    units = {clause[0] for clause in clauses if len(clause) == 1}
    assert all(clauses) and not any(-literal in units for literal in units)
    assert {1, 2, 3} <= {abs(literal) for clause in clauses for literal in clause}
    formula = WCNF(from_string=encoding.text("wcnf"))
    with Solver("glucose4", formula.hard) as solver:
        assert formula.soft and solver.solve()
    assert encoding.text("opb").splitlines()[-1].count("x") > 3
    assert not any("Decided" in encoding.text(format) for format in FORMATS)
    assert by_clasp(encoding, tmp_path).answer is answer


def test_long_paths_are_written_in_full_when_shortening_would_decide():
    arguments = reductions.vertex_cover(nx.cycle_graph(8), 4).arguments[:3]
    for threshold, reached in [(1, False), (-1, True)]:
        encoding = es.encode(*arguments, "reaches", "x", threshold)
        clauses = CNF(from_string=encoding.text("cnf")).clauses
        assert len(clauses) > 100 and all(clauses)
        assert (by_sat(encoding, None) is not None) == reached


def test_only_single_features_are_encoded():
    with pytest.raises(es.ExactShapError, match="single features"):
        es.encode(
            es.from_formula("x & y"), [1, 1], es.Box({"x": 0, "y": 1}), "maximize", es.difference("x", "y")
        )


def test_a_decided_file_says_so():
    encoding = es.encode(es.from_tree(1, ["x"]), [0], es.Box({"x": (0, 1)}), "reaches", "x", 1)
    assert all(("Decided while encoding" in encoding.text(name)) == (name != "smt2") for name in FORMATS)
    assert WCNF(from_string=encoding.text("wcnf")).soft  # RC2's stratified search needs one
    encoding = es.encode(es.from_formula("x"), [1], es.Box({"x": (0, 1)}), "reaches", "x", 2)
    assert "negative budget" in encoding.text("wcnf")


@settings(max_examples=settings().max_examples // 2)
@given(strategies.cases(strategies.models()))
def test_maxsat_brackets_the_greatest_score(case):
    name = case[0].features[0]
    best, _ = best_by_maxsat(es.encode(*case, "maximize", name), None)
    assert best.score <= max(scores[name] for scores in vertex_scores(*case)) <= best.bound
    assert product_scores(tabulated(case[0]), case[1], dict(best.witness))[name] == best.score


@pytest.mark.parametrize("seed", range(4))
def test_every_format_has_the_greatest_score_at_the_same_cost(seed, tmp_path):
    case = long_paths(seed, 4)
    encoding, high = es.encode(*case, "maximize", "x1"), max(scores["x1"] for scores in vertex_scores(*case))
    for solve in OPTIMIZERS:
        best, cost = solve(encoding, tmp_path)
        assert (best.score, cost) == (high, encoding.cost(high))


@pytest.mark.parametrize(("n", "size"), [(5, 3), (12, 8), (50, 41)])
def test_solvers_find_a_suites_known_optimum(n, size, tmp_path):
    instance = reductions.vertex_cover(reductions.planted_graph(n, size, hardness=0.3, rng=0), size)
    (entry,) = reductions.save_suite([("one", instance)], tmp_path, formats=["wcnf"], maximize=True)
    encoding = instance.export(maximize=True)
    assert (tmp_path / "one.wcnf").read_text() == encoding.text("wcnf")
    for solve in [*OPTIMIZERS, best_by_clasp] if n < 50 else [best_by_maxsat]:
        best, cost = solve(encoding, tmp_path)
        assert (best.score, cost) == (Fraction(entry["optimum"]), entry["cost"])
        assert len(instance.decode(best.witness)) == size


def test_wcnf_weights_are_rounded_to_the_evaluations_limit():
    tiny = Fraction(1, 3**70)
    case = *SLIDES[:2], es.Box({"x": (tiny, "1/2"), "y": (tiny, 1 - tiny), "z": (tiny, "1/7")})
    encoding = es.encode(*case, "maximize", "z")
    text, (best, _) = encoding.text("wcnf"), best_by_maxsat(encoding, None)
    assert "can miss the greatest score" in text and not re.search("^p ", text, re.M)
    assert 2**61 < sum(WCNF(from_string=text).wght) < 2**63
    assert best.score <= max(scores["z"] for scores in vertex_scores(*case)) < best.bound < best.score + 1e-15


def test_weights_past_200_bits():
    tiny = Fraction(1, 3**70)
    box = es.Box({"x": (tiny, "1/2"), "y": (tiny, 1 - tiny), "z": (tiny, "1/7")})
    assert (
        int(re.search(r"intsize= (\d+)", es.encode(*SLIDES[:2], box, "reaches", "z", 0.01).text("opb"))[1])
        > 200
    )
    check((*SLIDES[:2], box), "z", "x", EXACT, None, Fraction(1, 10**90))


@pytest.mark.parametrize("seed", range(6))
def test_every_format_gives_the_true_answers(seed, tmp_path):
    check(long_paths(seed, 4), "x1", "x2", ALL, tmp_path, Fraction(1, 100))


def test_a_constant_score(tmp_path):
    check(
        (es.from_tree(1, ["x", "y"]), {"x": 0, "y": 0}, es.Box({"x": (0, 1), "y": 0})),
        "x",
        "y",
        ALL,
        tmp_path,
        1,
    )


@pytest.mark.parametrize("problem", ["reaches", "ambiguous", "irrelevant", "dominates"])
@pytest.mark.parametrize("k", [5, 6])
def test_vertex_cover_in_every_format(problem, k, tmp_path):
    instance = reductions.vertex_cover(nx.petersen_graph(), k, problem)
    encoding = instance.export()
    for solve in ALL:
        verdict = solve(encoding, tmp_path)
        assert verdict is None if k == 5 else len(instance.decode(verdict)) == 6


def test_a_diagram_is_written_as_lp_when_terms_are_too_many(tmp_path, monkeypatch):
    monkeypatch.setattr(terms, "MAX_TERMS", 0)
    model, entity, _ = long_paths(1, 4)
    case = model, entity, distinct_box(model.features, 0.3)
    check(case, "x1", "x2", [by_highs, by_scip("lp")], tmp_path, Fraction(1, 100))
    best = by_scip("lp")(es.encode(*case, "maximize", "x1"), tmp_path)
    assert best.score == max(scores["x1"] for scores in vertex_scores(*case))
    with pytest.raises(es.LimitError):
        es.encode(*case, "ambiguous", "x1").text("cnf")


def test_names_stay_text(tmp_path):
    names = ["a\n1 0\np cnf 1 1", "b\r\nEnd\\ #product= 9 Obj. scale : 0 \u2028é" + "long " * 20_000]
    model = es.from_truth_table(names, [(1, 1)])
    case = model, dict.fromkeys(names, 1), es.Box(dict.fromkeys(names, (0.25, 0.5)))
    check(case, *names, [*ALL, by_z3], tmp_path, Fraction(1, 100))
    for format in FORMATS:
        text = es.encode(*case, "dominates", *names).text(format)
        assert text.isascii() and max(map(len, text.splitlines())) < 255


@pytest.mark.parametrize(
    "text",
    [
        "c hello\ns SATISFIABLE\nv 1 2\nv 3 -4 0\n",
        "\ufeffs  satisfiable\r\n\r\nv\t1 2 3 0\r\n",
        "SAT\n1 2 3 -4 0\n",
        "1 2 3",
        "o 9\nv 0000\no 0\ns OPTIMUM FOUND\nv 1110\n",
        "o 0\ns OPTIMUM FOUND\nv 1 2 3 -4\n",
        "s SATISFIABLE\nv x1 x2 x3 -x4\n",
        "# Objective value = 3\nx1 1\nx2 0.9999999\nx3 1\nx4 -0\n",
        "Optimal - objective value 3.0\n  0 x1  1  0\n  1 x2  1  0\n  2 x3  1  0\n",
    ],
)
def test_solvers_spell_an_assignment_in_many_ways(text, tmp_path):
    (tmp_path / "out").write_bytes(text.encode())
    verdict = es.encode(*SLIDES, "reaches", "z", "9/125").read_answer(tmp_path / "out")
    assert verdict.answer is True and dict(verdict.witnesses[0]) == {
        "x": Fraction(3, 5),
        "y": Fraction(3, 5),
        "z": Fraction(1, 5),
    }


@pytest.mark.parametrize(
    ("text", "answer", "proved"),
    [
        ("s UNSATISFIABLE\n", False, False),
        ("solution status: infeasible\nno solution available\n", False, False),
        ("s OPTIMUM FOUND\nv 000\n", False, False),
        ("s UNKNOWN\n", None, True),
        ("Model status\nInfeasible\n\n# Primal solution values\nNone\n", False, False),
        ("Model status\nTime limit reached\n\n# Primal solution values\nInfeasible\nx1 0\n", None, True),
        ("s SATISFIABLE\nv -1 -2 -3 0\n", None, True),
    ],
)
def test_a_solvers_word_is_never_a_proof(text, answer, proved, tmp_path):
    (tmp_path / "out").write_text(text)
    verdict = es.encode(*SLIDES, "reaches", "z", "9/125").read_answer(tmp_path / "out")
    assert (verdict.answer, verdict.proved, verdict.witnesses) == (answer, proved, ())


def test_any_assignment_gives_its_distributions():
    first, second = es.encode(*SLIDES, "ambiguous", "z").distributions({"x1": 1.0, 6: True})
    assert first.to_dict() == {"x": "3/5", "y": "2/5", "z": "1/10"}
    assert second.to_dict() == {"x": "2/5", "y": "2/5", "z": "1/5"}


WORDS = [
    "s",
    "v",
    "o",
    "SAT",
    "OPTIMUM FOUND",
    "x1",
    "-x2",
    "1",
    "-1",
    "0",
    "011",
    "nan",
    "9" * 5000,
    "\n",
    "\n",
    "é",
]


@given(st.lists(st.sampled_from(WORDS) | st.text(max_size=3), max_size=12))
def test_damaged_answers_are_refused_or_checked(tmp_path_factory, words):
    path = tmp_path_factory.getbasetemp() / "damaged"
    path.write_bytes(" ".join(words).encode())
    try:
        verdict = es.encode(*SLIDES, "reaches", "z", 1).read_answer(path)
    except es.ExactShapError as error:
        assert "damaged" in str(error)
    else:
        assert verdict.answer is None or (verdict.answer, verdict.proved) == (False, False)


def test_bad_requests_are_explained(tmp_path):
    encoding = es.encode(*SLIDES, "ambiguous", "z")
    for call, cause in [
        (lambda: es.encode(*SLIDES, "positive", "z"), "unknown question"),
        (lambda: es.encode(*SLIDES, "reaches", "z"), "threshold"),
        (lambda: es.encode(*SLIDES, "dominates", "z", "w"), "'w'"),
        (lambda: encoding.text("mps"), "unknown format"),
        (lambda: encoding.write(tmp_path / "q.txt"), "no format"),
        (lambda: es.encode(*SLIDES, "maximize", "z").text("cnf"), "cannot maximise"),
        (lambda: encoding.cost(0), "maximize"),
        (lambda: encoding.decode({"p1_1": "0.7"}), "outside its range"),
        (lambda: encoding.decode({"p4_1": "0.5"}), "p4_1"),
        (lambda: encoding.decode(None), "literals"),
        (lambda: encoding.decode([1, 0, 1]), "look like values"),
        (lambda: encoding.decode([1, -1]), "both true and false"),
        (lambda: encoding.decode({"z": 1}), "'z'"),
    ]:
        with pytest.raises(es.ExactShapError, match=cause):
            call()
    assert not list(tmp_path.iterdir())
