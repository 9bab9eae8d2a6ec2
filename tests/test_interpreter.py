"""A kernel gives the same results as Python and as machine code, and small problems need no machine code."""

import copy
import os
import subprocess
import sys

import numpy as np
import pytest

import exactshap as es
from exactshap._support import kernels
from exactshap._support.bits import count_bits
from exactshap._support.interpreter import Declined, Interpreter
from exactshap._support.kernels import Kernel, compiled, kernel

README = """
import sys, exactshap as es
model, entity = es.from_formula("~(x & y | x & z | y & z)"), {"x": 0, "y": 0, "z": 0}
region = es.Box({"x": (0.4, 0.6), "y": (0.4, 0.6), "z": (0.1, 0.2)})
es.shap_polynomial(model, entity, "z")
print(es.shap_intervals(model, entity, region)["z"], es.dominates(model, entity, region, "x", "z").answer)
print("numba" in sys.modules)
"""


def test_the_readme_example_does_not_import_numba():
    environment = os.environ | {"EXACTSHAP_INTERPRET": "1"}
    output = subprocess.check_output([sys.executable, "-c", README], env=environment, text=True, timeout=120)
    assert output == "[11/375, 9/125] True\nFalse\n"


def test_a_command_imports_no_plots_and_no_engines_that_it_does_not_need():
    command = [sys.executable, "-X", "importtime", "-m", "exactshap", "info", "x & y"]
    done = subprocess.run(
        command, env=os.environ | {"EXACTSHAP_INTERPRET": "1"}, capture_output=True, text=True
    )
    imported = {line.split()[-1] for line in done.stderr.splitlines()}
    assert done.returncode == 0 and "exactshap.circuit" in imported
    assert not imported & {"numba", "exactshap.plots", "exactshap.scores.engines"}


def same(a, b):
    if isinstance(a, tuple):
        return len(a) == len(b) and all(map(same, a, b))
    if isinstance(a, np.ndarray):
        return a.dtype == b.dtype and np.array_equal(a, b, equal_nan=a.dtype.kind == "f")
    return type(a) is type(b) and a == b


@pytest.mark.parametrize("seed", range(3))
def test_real_problems_agree_call_by_call(seed, monkeypatch):
    interpreter, compared = Interpreter(0), set()

    def both_ways(self, *arguments):
        copies, interpreter.steps = copy.deepcopy(arguments), 30_000
        result = self.dispatcher(*arguments)
        try:
            interpreted = interpreter.run(self, copies, {})
        except Declined:
            return result
        assert same(result, interpreted) and same(arguments, copies), self.__name__
        compared.add(self.__name__)
        return result

    monkeypatch.setattr(Kernel, "__call__", both_ways)
    rng, names = np.random.default_rng(seed), list("abcd")
    model, entity = es.from_truth_table(names, rng.integers(0, 2, (9, 4))), rng.integers(0, 2, 4)
    box = es.Box(dict.fromkeys(names, (0.1, 0.9)))
    es.shap_polynomial(model, entity, "a")
    for method in "auto", "branch", "enumerate":
        es.shap_intervals(model, entity, box, features=["a", "b"], method=method)
    inner = {"feature": "x", "threshold": 1 + seed, "low": -1e-200, "high": "1/3"}
    tree = es.from_tree({"feature": "y", "threshold": 2, "low": inner, "high": inner | {"feature": "y"}})
    rows = rng.integers(0, 5, (30, 2))
    es.shap_intervals(tree, rows[0], es.Band.from_data(rows))
    es.shap_values(tree, rows[:2], es.Background(rows[:3]), exact=True)
    assert len(compared) >= 12


@compiled
def _arithmetic(a, b):
    x, y = a[0], b[0]
    return x + y, x - y, x * y, x // y, x % y, x / y, -x, x << 30, x >> 3, x ^ y, max(x, y) * x, min(x, 0.5)


def test_integers_widen_as_in_machine_code():
    interpreter, limits = Interpreter(10_000), np.iinfo(np.int32)
    for x in limits.min + 1, limits.max, -7, 0:
        for y in limits.min, limits.max, 3, -1:
            given = np.array([x], np.int32), np.array([y], np.int32)
            assert same(interpreter.run(_arithmetic, given, {}), _arithmetic.dispatcher(*given))


@kernel
def _divide(a):
    a[0] += 1
    return a[0] / a[1]


@kernel
def _subtract(a):
    a[0] = 5
    return a[1] - a[0]


@kernel
def _negate(a):
    return -a[0]


@kernel
def _quotient(a):
    return a[0] // a[1]


@kernel
def _greatest(a):
    a[0] = 5
    return max(a[0], a[1])


@kernel
def _count(a):
    return count_bits(a[0])


@compiled
def _total(a):
    return a.sum()


@kernel
def _long(a):
    for _ in range(1 << 50):
        a[0] += 1


@pytest.mark.parametrize(
    ("function", "given"),
    [
        (_divide, np.zeros(2)),
        (_divide, np.ones(2, np.float32)),
        (_divide, np.ones(10_000)),
        (_subtract, np.ones(2, np.uint32)),
        (_subtract, np.array([0, -(2**63)])),
        (_quotient, np.array([-(2**63), -1])),
        (_negate, np.array([-128], np.int8)),
        (_greatest, np.array([0, np.nan])),
        (_count, np.ones(1, np.int64)),
        (_total, np.ones(2)),
        (_long, np.zeros(1)),
    ],
)
def test_what_may_differ_or_take_long_is_declined_and_undone(function, given):
    before = given.copy()
    with pytest.raises(Declined):
        Interpreter(1000).run(function, (given,), {})
    assert same(given, before)


@pytest.mark.parametrize("interruption", [KeyboardInterrupt, TimeoutError])
def test_an_interruption_reaches_the_caller_and_leaves_nothing_half_done(interruption, monkeypatch):
    given = np.zeros(1)

    def step(_):
        if given[0] == 3:
            raise interruption

    monkeypatch.setattr(Interpreter, "_step", step)
    with pytest.raises(interruption):
        Interpreter(1000).run(_long, (given,), {})
    assert given[0] == 0


def test_a_file_that_changed_after_its_import_is_not_interpreted(tmp_path):
    source, scope = tmp_path / "one.py", {}
    source.write_text("def one(): return 1")
    exec(compile(source.read_text(), source, "exec"), scope)
    one = kernel(scope["one"])
    assert Interpreter(1000).run(one, (), {}) == 1
    source.write_text("def one(): return 2")
    os.utime(source, (one.defined_at + 1,) * 2)
    with pytest.raises(Declined):
        Interpreter(1000).run(one, (), {})


def test_a_process_that_keeps_calling_moves_to_machine_code(monkeypatch):
    monkeypatch.setattr(kernels, "interpreter", Interpreter(100))
    divide, given = kernel(_divide.py_func), np.array([0.0, 2.0])
    assert divide(given) == 0.5 and not divide.dispatcher.signatures
    assert [divide(given) for _ in range(100)] == [k / 2 for k in range(2, 102)]
    assert divide.dispatcher.signatures
