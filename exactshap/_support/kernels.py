"""The innermost loops. Every compiled function gets one of the three decorators here.

A process starts by running kernels in the `interpreter`, which spares a small problem the seconds of
compiling, and even the import of numba. A kernel moves to `machine_code` for good when the interpreter turns
it down, as it does once the process has used up its allowance of work. The results are the same either way.
"""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import cached_property, partial, update_wrapper
from typing import Any

from exactshap._support.deadline import clock
from exactshap._support.interpreter import Declined, Interpretable, Interpreter

STEPS = 150_000
"""The interpreter's allowance in one process, about a tenth of a second. Starting numba takes longer."""

interpreter = Interpreter(0 if os.environ.get("EXACTSHAP_INTERPRET") == "0" else STEPS)


class Kernel(Interpretable):
    """A function that Python and other kernels can call. `py_func` is the function as it was written."""

    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        super().__init__(function, options)
        update_wrapper(self, function)
        self._run = self._interpret

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        return self._run(*arguments, **named)

    def _interpret(self, *arguments: Any, **named: Any) -> Any:
        try:
            return interpreter.run(self, arguments, named)
        except Declined:
            self._run = self.dispatcher
        result = self._run(*arguments, **named)
        if self.dispatcher.stats.cache_hits:  # numba has started and finds code on disk, so loading is quick
            interpreter.steps = 0
        return result

    @cached_property
    def dispatcher(self) -> Any:
        """numba's function, which loads or compiles machine code for each type of arguments."""
        clock.pause()  # starting numba counts as compiling
        try:
            from exactshap._support import machine_code

            return machine_code.for_python(self.py_func, self.targetoptions)
        finally:
            clock.resume()

    @cached_property
    def _numba_type_(self) -> Any:
        """What numba sees when it compiles a caller."""
        import numba

        from exactshap._support import machine_code

        self._callee = machine_code.for_kernels(self.py_func, self.targetoptions)  # its type does not keep it
        return numba.typeof(self._callee)

    def __reduce__(self) -> str:
        return self.py_func.__qualname__


def compiled(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Compile a function when that pays: `@compiled`, or `@compiled(...)` with numba's options."""
    return partial(compiled, **options) if function is None else Kernel(function, options)


kernel = compiled(error_model="numpy", _nrt=False)
"""Compiles a function that allocates nothing, nor do its callees. It then need not count references to its
arrays, which can take ten times as long as the work of a short function."""

inlined = kernel(forceinline=True)
"""A kernel that helps in an inner loop, and is compiled into its callers."""
