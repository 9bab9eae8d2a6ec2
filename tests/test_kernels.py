"""Compiled code works whatever becomes of numba's cache, and compiling uses up no time limit."""

import os
import pickle
import re
import subprocess
import sys
import time
from pathlib import Path

import numba
import numpy as np
import pytest

import exactshap as es
from exactshap._support.deadline import Deadline, Progress, clock
from exactshap._support.kernels import compiled, interpreter, kernel

SOURCE = """
from exactshap._support.kernels import compiled
from twice import parts
@compiled
def twice(x, plus=0): return parts.times(x) + plus
"""
PARTS = """
from exactshap._support.kernels import kernel
FACTOR = 2
@kernel
def times(x): return FACTOR * x
"""


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Define a compiled function afresh, as a new process does, and give how often its code was loaded."""
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    monkeypatch.setattr(interpreter, "steps", 0)

    def loads(parts=PARTS, expected=42):
        module = type(sys)("twice")
        module.parts = type(sys)("twice.parts")
        monkeypatch.setitem(sys.modules, "twice", module)
        exec(compile(parts, tmp_path / "parts.py", "exec"), vars(module.parts))
        exec(compile(SOURCE, tmp_path / "twice.py", "exec"), vars(module))
        assert module.twice(21) == expected
        return module.twice.dispatcher.stats.cache_hits.total()

    return loads


def test_compiled_code_is_kept(start):
    """This fails if numba changes the private names that `code_cache` uses."""
    assert [start(), start()] == [0, 1]


def test_a_new_process_runs_kept_code_that_allocates(tmp_path):
    """This fails if loaded code comes to need more of numba than its allocator."""
    (tmp_path / "ones.py").write_text(
        "import numpy as np\nfrom exactshap._support.kernels import compiled\n"
        "@compiled\ndef ones(n): return np.empty(len([n, n]))\n"
        "print(len(ones.dispatcher(1)), ones.dispatcher.stats.cache_hits.total())"
    )
    outputs = [subprocess.check_output([sys.executable, tmp_path / "ones.py"], text=True) for _ in range(2)]
    assert [output.split() for output in outputs] == [["2", "0"], ["2", "1"]]


@pytest.mark.parametrize(("old", "new", "expected"), [("= 2", "= 3", 63), ("* x", "+ x", 23)])
def test_code_is_compiled_again_when_a_callee_changes(start, old, new, expected):
    assert [start(), start(PARTS.replace(old, new), expected)] == [0, 0]


@pytest.mark.parametrize("damage", [lambda b: b[: len(b) // 2], lambda b: b.replace(b"twice", b"twine")])
def test_a_damaged_cache_is_rebuilt(start, tmp_path, damage):
    start()
    [path] = tmp_path.rglob("*.nbc")
    path.write_bytes(damage(path.read_bytes()))
    assert [start(), start()] == [0, 1]


def test_no_folder_need_be_writable(start, tmp_path, monkeypatch):
    (tmp_path / "__pycache__").touch()  # a file in a folder's place stops even root
    for variable in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(variable, os.devnull)
    assert [start(), start()] == [0, 0]


def test_code_is_loaded_from_a_read_only_folder(start, tmp_path, monkeypatch):
    start()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "home"))
    monkeypatch.setattr(os, "access", lambda path, _: "home" in Path(path).parts)  # modes do not stop root
    assert start() == 1


def test_a_chosen_folder_is_the_only_one(start, tmp_path, monkeypatch):
    start()
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "chosen"))
    assert [start(), start()] == [0, 1]


def test_compiling_says_why_in_a_terminal_but_not_in_a_log(tmp_path, monkeypatch, capsys):
    monkeypatch.delenv("TQDM_DISABLE", raising=False)
    for terminal in False, True:
        monkeypatch.setattr(sys.stderr, "isatty", lambda terminal=terminal: terminal)
        scope = {"__name__": "exactshap.errors"}
        exec(compile("def one(): return 1", tmp_path / f"{terminal}.py", "exec"), scope)
        assert compiled(scope["one"]).dispatcher() == 1
        assert ("compiling" in capsys.readouterr().err) is terminal


def test_the_disk_may_be_full(start):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2000, limits[1]))
    try:
        loads = [start(), start()]
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert loads == [0, 0]


def test_all_compiling_goes_through_one_module():
    package = Path(es.__file__).parent
    direct = re.compile(r"\b(n?jit|(gu)?vectorize|cfunc)\(.*cache|@(numba\.)?n?jit\b|numba\.njit\(")
    assert [path.name for path in package.rglob("*.py") if direct.search(path.read_text("utf-8"))] == [
        "machine_code.py"
    ]


def test_numba_still_honours_the_private_option_that_turns_off_reference_counts():
    def allocate():
        return np.empty(3)

    assert len(compiled(allocate)()) == 3
    with pytest.raises(Exception, match="NRT"):
        kernel(lambda: np.empty(3).size)()


def test_compiling_and_loading_use_up_no_time(start, monkeypatch):
    """Here time passes only while numba holds its compiler's lock."""
    now = [time.monotonic()]

    class Slow(numba.core.event.Listener):
        def on_start(self, event):
            now[0] += 100

        def on_end(self, event):
            pass

    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    monkeypatch.setattr(clock, "_skipped", 0.0)
    deadline = Deadline(10)
    with numba.core.event.install_listener("numba:compiler_lock", Slow()):
        assert [start(), start()] == [0, 1]
    assert deadline.remaining == pytest.approx(10)
    now[0] += 11
    assert deadline.expired()


def test_a_worker_keeps_its_own_copy_of_a_deadline():
    deadline = Deadline(100)
    first = pickle.loads(pickle.dumps(deadline))
    assert 50 < first.remaining <= 100
    assert pickle.loads(pickle.dumps(deadline)) is first
    assert pickle.loads(pickle.dumps(Deadline(0))).expired()


@pytest.mark.parametrize("terminal", [False, True])
def test_progress_shows_in_a_terminal_but_not_in_a_log(terminal, monkeypatch, capsys):
    monkeypatch.setattr("exactshap._support.deadline.QUIET_SECONDS", 0.0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    with Progress("searching") as progress:
        progress.refresh()
    assert ("searching" in capsys.readouterr().err) is terminal
