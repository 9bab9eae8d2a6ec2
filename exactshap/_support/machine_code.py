"""Kernels as machine code, through numba. This is imported only when it is needed.

Neither compiling nor loading counts against a time limit.
"""

import gc
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import numba
from numba.core import event

from exactshap._support.code_cache import CodeCache
from exactshap._support.deadline import Progress, clock


def for_python(function: Callable[..., Any], options: dict[str, Any]) -> Any:
    """A function for Python to call, whose code is kept on disk."""
    dispatcher = _dispatcher(function, **options)
    CodeCache.attach(dispatcher)
    return dispatcher


def for_kernels(function: Callable[..., Any], options: dict[str, Any]) -> Any:
    """A function for kernels to call. Its code becomes part of theirs."""
    return _dispatcher(function, no_cpython_wrapper=True, **options)


def _dispatcher(function: Callable[..., Any], **options: Any) -> Any:
    options["no_cfunc_wrapper"] = True
    return numba.njit(**options)(function)


class _StopTheClock(event.Listener):
    def on_start(self, _: event.Event) -> None:
        clock.pause()

    def on_end(self, _: event.Event) -> None:
        clock.resume()


class _WhileCompiling(event.Listener):
    """While one of our kernels compiles, says why the user waits, and makes the wait shorter."""

    def __init__(self) -> None:
        self._open: list[ExitStack] = []

    def on_start(self, started: Any) -> None:
        self._open.append(stack := ExitStack())
        if len(self._open) == 1 and started.data["dispatcher"].py_func.__module__.startswith("exactshap."):
            stack.enter_context(Progress("compiling for this machine (first use only)")).show()
            if gc.isenabled():  # numba's many objects keep the collector busy
                gc.disable()
                stack.callback(gc.enable)

    def on_end(self, _: event.Event) -> None:
        if self._open:
            self._open.pop().close()


event.register("numba:compiler_lock", _StopTheClock())  # held while code is compiled or loaded
event.register("numba:compile", _WhileCompiling())
