"""Runs a kernel as Python, with the results that its machine code would give, or declines to.

Python and numba disagree in places: numpy's int32 overflows where numba widens it, and Python's integers
outgrow 64 bits. So the source is rewritten to do each operation by numba's rules, and to count its steps.
Only what is listed here is allowed. On anything else, on an overflow or an error, and when the steps run out,
the arguments are put back as they were, and the caller turns to machine code. Whoever writes a kernel need
not know the lists.
"""

from __future__ import annotations

import ast
import builtins
import linecache
import operator
import os
import threading
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from exactshap._support.deadline import clock

_OPTIONS = {"error_model", "_nrt", "forceinline"}
_DTYPES = {"bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "float64"}
_NUMPY = _DTYPES | {"bool_", "inf", "empty", "zeros", "ones", "full", "rint", "logaddexp2"}
_METHODS = {"append", "pop", "copy", "reshape"}
_BUILTINS = {"len", "range", "enumerate", "zip", "bool", "float"}
_PLAIN = {int: int, float: float, bool: bool, np.bool_: bool, np.float64: float}
_PLAIN |= dict.fromkeys((np.int8, np.int16, np.int32, np.int64), int)
"""The numbers that take part in arithmetic, each with Python's type for it. None of them is unsigned."""
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: lambda a, b: float(a) / float(b),
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.BitXor: operator.xor,
    ast.LShift: lambda a, b: a << range(64).index(b),
    ast.RShift: lambda a, b: a >> range(64).index(b),
}
_HALF = 1 << 63
_STEPS_PER_VALUE = 10
"""A call is not tried unless this many steps are left for each number in its arrays."""


class Declined(Exception):
    """The interpreter did not run a call, and its arguments are unchanged."""


_ERRORS = Declined, ArithmeticError, AttributeError, LookupError, NameError, TypeError, ValueError, Warning
"""What running a kernel may raise. Anything else comes from outside, such as Ctrl-C or a caller's alarm."""


class Interpretable:
    """A function, and the options that numba would compile it with."""

    def __init__(self, function: Any, options: dict[str, Any]) -> None:
        self.py_func, self.targetoptions = function, options  # numba reads these two names
        self.defined_at = time.time()


class Interpreter:
    """Runs kernels until it has taken so many `steps` in all. A step is an operation, or a turn of a loop."""

    def __init__(self, steps: int) -> None:
        self.steps = steps
        self._functions: dict[Interpretable, Callable[..., Any]] = {}
        self._names = {kind.__name__: self._binary(function) for kind, function in _OPERATORS.items()}
        self._names |= {"Step": self._step, "Invert": _inverted, "int": lambda a: _plain(int(_plain(a)))}
        self._names["USub"] = lambda a: _plain(-a)  # numba does not widen for this, and numpy says so
        self._names |= {f.__name__: partial(_on_numbers, f) for f in (min, max, abs)}
        self._names |= {name: getattr(builtins, name) for name in _BUILTINS}

    def run(self, kernel: Interpretable, arguments: tuple[Any, ...], named: dict[str, Any]) -> Any:
        """The kernel's result. Like compiling, this does not count against a time limit."""
        start, saved = time.monotonic(), []
        try:
            arrays = list(_arrays((*arguments, *named.values())))
            # Putting arrays back could undo another thread's work on them.
            _require(threading.current_thread() is threading.main_thread())
            _require(_STEPS_PER_VALUE * sum(array.size for array in arrays) < self.steps)
            function = self._translated(kernel)
            saved = [(array, array.copy()) for array in arrays if array.flags.writeable]
            with np.errstate(all="raise"):
                return _returned(function(*arguments, **named))
        except BaseException as error:  # even Ctrl-C leaves nothing half done, as in machine code
            for array, before in saved:
                array[...] = before
            if isinstance(error, _ERRORS):
                raise Declined from error
            raise
        finally:
            clock.skip(time.monotonic() - start)

    def _step(self) -> None:
        self.steps -= 1
        if self.steps < 0:
            raise Declined

    def _binary(self, function: Callable[[Any, Any], Any]) -> Callable[..., Any]:
        def apply(a: Any, b: Any) -> Any:
            self.steps -= 1
            result = function(_PLAIN[type(a)](a), _PLAIN[type(b)](b))
            if type(result) is int and not -_HALF <= result < _HALF:
                raise Declined
            return result

        return apply

    def _translated(self, kernel: Interpretable) -> Callable[..., Any]:
        if kernel not in self._functions:
            function, code = kernel.py_func, kernel.py_func.__code__
            _require(kernel.targetoptions.keys() <= _OPTIONS and not code.co_freevars)
            tree = ast.fix_missing_locations(_Rewriter().visit(_source(kernel)))
            module = compile(tree, code.co_filename, "exec")
            scope = {"__builtins__": self._names}
            exec(module, scope)  # our own source, which defines the function
            translated: Any = scope.pop(code.co_name)
            translated.__defaults__ = function.__defaults__
            for name in {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}:
                if name in function.__globals__ and name not in code.co_varnames + code.co_cellvars:
                    _require(name != code.co_name and name not in self._names)
                    scope[name] = self._global(name, function.__globals__[name])
            self._functions[kernel] = translated
        return self._functions[kernel]

    def _global(self, name: str, value: Any) -> Any:
        if isinstance(value, Interpretable):
            return self._translated(value)
        is_type = isinstance(value, type) and (value in _PLAIN or issubclass(value, tuple))
        _require(is_type or (value is np and name == "np") or not list(_arrays(value)))
        return value


class _Rewriter(ast.NodeTransformer):
    """Turns operators into calls of the interpreter's functions, which are named as in `ast`."""

    def visit_FunctionDef(self, node: ast.FunctionDef) -> Any:
        node.decorator_list, node.returns = [], None
        for argument in node.args.args:
            argument.annotation = None
        if not node.col_offset:  # the kernel's own defaults are copied, not evaluated again
            node.args.defaults = []
        return self.generic_visit(node)

    def visit_For(self, node: ast.For | ast.While | ast.comprehension) -> Any:
        if isinstance(node, ast.comprehension):
            raise Declined
        node.body.insert(0, ast.Expr(_call("Step")))
        return self.generic_visit(node)

    visit_While = visit_comprehension = visit_For

    def visit_BinOp(self, node: ast.BinOp) -> Any:
        _require(type(node.op) in _OPERATORS)
        return _call(type(node.op).__name__, self.visit(node.left), self.visit(node.right))

    def visit_UnaryOp(self, node: ast.UnaryOp) -> Any:
        if isinstance(node.op, ast.Not) or (
            isinstance(node.op, ast.USub) and type(node.operand) is ast.Constant
        ):
            return self.generic_visit(node)
        return _call(type(node.op).__name__, self.visit(node.operand))

    def visit_AugAssign(self, node: ast.AugAssign) -> Any:
        """`a += b` becomes `a = a + b`, which evaluates `a` twice, so it may call no function that acts."""
        calls = (part.func for part in ast.walk(node.target) if isinstance(part, ast.Call))
        _require(all(ast.unparse(called).split(".")[0] in ("np", "len") for called in calls))
        read = ast.parse(ast.unparse(node.target), mode="eval").body
        return self.visit(ast.Assign([node.target], ast.BinOp(read, node.op, node.value)))

    def visit_Attribute(self, node: ast.Attribute) -> Any:
        if isinstance(node.value, ast.Name) and node.value.id == "np":
            _require(node.attr in _NUMPY)
        return self.generic_visit(node)

    def visit_Call(self, node: ast.Call) -> Any:
        if isinstance(node.func, ast.Attribute):
            _require(node.func.attr in _METHODS | _NUMPY)
        return self.generic_visit(node)


def _source(kernel: Interpretable) -> ast.Module:
    """A kernel's lines, which end with the last that has code. Its file must be as it was when imported."""
    code = kernel.py_func.__code__
    linecache.checkcache(code.co_filename)
    lines, last = linecache.getlines(code.co_filename), max(end or 0 for _, end, _, _ in code.co_positions())
    try:
        _require(os.path.getmtime(code.co_filename) < kernel.defined_at)
        return ast.parse("".join(lines[code.co_firstlineno - 1 : last]))
    except (FileNotFoundError, NotADirectoryError, SyntaxError) as error:
        raise Declined from error


def _call(name: str, *arguments: ast.expr) -> ast.Call:
    return ast.Call(ast.Name(name, ast.Load()), list(arguments), [])


def _require(condition: bool) -> None:
    if not condition:
        raise Declined


def _arrays(value: Any) -> Iterator[np.ndarray]:
    """The arrays in a value, which may otherwise hold only tuples, None, and numbers that fit in 64 bits."""
    if isinstance(value, tuple):
        for part in value:
            yield from _arrays(part)
    elif type(value) is np.ndarray:
        _require(value.dtype.name in _DTYPES)
        yield value
    elif value is not None:
        _plain(value)


def _returned(value: Any) -> Any:
    """Machine code gives Python's numbers, not numpy's."""
    if isinstance(value, tuple):
        return tuple.__new__(type(value), map(_returned, value))
    return value.item() if isinstance(value, np.generic) else value


def _plain(number: Any) -> Any:
    """A number in Python's type for it, which must fit in 64 bits."""
    number = _PLAIN[type(number)](number)
    _require(type(number) is not int or -_HALF <= number < _HALF)
    return number


def _inverted(a: Any) -> Any:
    _require(_PLAIN[type(a)] is int)
    return ~int(a)


def _on_numbers(function: Callable[..., Any], *given: Any) -> Any:
    """`min`, `max` or `abs`, of numbers other than NaN, on which Python and numba may differ."""
    _require(all(_plain(number) == number for number in given))
    result = function(*given)
    _plain(result)
    return float(result) if any(isinstance(number, float) for number in given) else result
