"""Machine code on disk. It only saves time, so code that is missing, damaged or outdated is compiled again.

This stands in for numba's own cache, which fails on a damaged file or a full disk, ignores a read-only
folder, and runs outdated code when a function that a kernel calls has changed. numba has no public way to
replace it, so this uses private names: a dispatcher's `_cache`, and a result's `_reduce` and `_rebuild`.
"""

import hashlib
import inspect
import os
import pickle
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core import caching, compiler, serialize
from numba.core.runtime import rtsys

from exactshap._support.files import replacing
from exactshap.errors import ExactShapError

unsaved: list[str] = []
"""The kernels whose code this process could not write to disk."""


class CodeCache(caching.NullCache):
    """A file for each type of arguments and kind of processor, which starts with a checksum.

    The checksum also covers what the code was compiled from.
    """

    def __init__(self, function: Any, options: dict[str, Any]) -> None:
        self._function = function
        self._origin = repr([numba.__version__, options, *_ingredients(function)])

    @classmethod
    def attach(cls, dispatcher: Any) -> None:
        dispatcher._cache = cls(dispatcher.py_func, dispatcher.targetoptions)

    def load_overload(self, signature: Any, context: Any) -> Any:
        for path in self._paths(signature, context):
            with suppress(OSError):
                stored = path.read_bytes()
                if stored[:32] == self._checksum(stored[32:]):
                    rtsys.initialize(context)  # the allocator; the rest of numba starts only to compile
                    return compiler.CompileResult._rebuild(context, *pickle.loads(stored[32:]))
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        if not result.library.has_dynamic_globals:  # those are addresses in this process
            code = serialize.dumps(result._reduce())
            *_, path = self._paths(signature, result.target_context)
            with suppress(OSError, ExactShapError):
                with replacing(path) as draft:
                    draft.write_bytes(self._checksum(code) + code)
                return
        unsaved.append(self._function.__qualname__)

    def _checksum(self, code: bytes) -> bytes:
        return _digest(self._origin.encode() + code)

    def _paths(self, signature: Any, context: Any) -> Iterator[Path]:
        """The file in each folder, up to the first that can be written."""
        source = Path(self._function.__code__.co_filename).absolute()
        key = repr([_layout(signature), context.codegen().magic_tuple(), sys.implementation.cache_tag])
        name = f"{source.stem}.{self._function.__name__.strip('<>')}-{_digest(key.encode()).hex()[:24]}.nbc"
        for folder in _folders(source.parent):
            with suppress(OSError):
                folder.mkdir(parents=True, exist_ok=True)
            yield folder / name
            if os.path.isdir(folder) and os.access(folder, os.W_OK):
                return


def _folders(package: Path) -> Iterator[Path]:
    own = f"{package.name}_{_digest(os.fsencode(package)).hex()[:16]}"
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        yield Path(chosen, own)
    yield package / "__pycache__"
    if os.path.isabs(home := os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")):
        yield Path(home, "exactshap", own)


def _digest(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()


def _layout(kinds: Any) -> list[Any]:
    """numba's types as text, with the names of named tuples' fields."""
    return [
        (getattr(kind, "fields", ()), _layout(kind)) if isinstance(kind, numba.types.BaseTuple) else str(kind)
        for kind in kinds
    ]


def _ingredients(kernel: Any) -> Iterator[Any]:
    """The bytecode of a function and of all that it calls, and the constants that they read.

    They are taken from memory, since the files may have changed since they were imported.
    """
    functions, package = [kernel], kernel.__module__.partition(".")[0]
    for function in functions:
        codes, scope = [function.__code__], function.__globals__
        yield function.__defaults__, [cell.cell_contents for cell in function.__closure__ or ()]
        for code in codes:
            codes += filter(inspect.iscode, code.co_consts)
            yield code.co_code, code.co_names, [each for each in code.co_consts if not inspect.iscode(each)]
        names = dict.fromkeys(name for code in codes for name in code.co_names)
        modules = [vars(scope[name]) for name in names if inspect.ismodule(scope.get(name))]
        scopes = scope, *(each for each in modules if each["__name__"].startswith(package))
        for value in (each[name] for each in scopes for name in names if name in each):
            if inspect.isfunction(called := getattr(value, "__wrapped__", value)):
                yield getattr(value, "targetoptions", None)
                if called not in functions and called.__module__.startswith(package):
                    functions.append(called)
            elif isinstance(value, np.ndarray):
                yield value.dtype.name, value.tolist()
            elif isinstance(value, int | float | tuple | np.generic | type):
                yield value, getattr(value, "_fields", ())
