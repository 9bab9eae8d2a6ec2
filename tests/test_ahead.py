"""Compiling ahead leaves nothing to compile later."""

import importlib
import pkgutil

import pytest

import exactshap as es
from exactshap._support import code_cache
from exactshap._support.kernels import Kernel


def test_every_kernel_is_reached(monkeypatch):
    """If a new kernel fails this, ask a question that needs it in exactshap/ahead.py."""
    reached, call = set(), Kernel.__call__
    monkeypatch.setattr(Kernel, "__call__", lambda self, *a, **k: reached.add(self) or call(self, *a, **k))
    monkeypatch.setattr(code_cache, "unsaved", [])
    es.compile_ahead()
    modules = [importlib.import_module(m.name) for m in pkgutil.walk_packages(es.__path__, "exactshap.")]
    every = {each for module in modules for each in vars(module).values() if isinstance(each, Kernel)}
    callees = {name for each in every for name in each.py_func.__code__.co_names}
    assert [f"{k.__module__}.{k.__name__}" for k in every - reached if k.__name__ not in callees] == []


def test_code_that_cannot_be_saved_is_an_error(monkeypatch):
    monkeypatch.setattr(code_cache, "unsaved", ["a kernel"])
    with pytest.raises(es.ExactShapError, match="NUMBA_CACHE_DIR"):
        es.compile_ahead()
