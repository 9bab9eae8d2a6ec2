"""Compiling the innermost loops."""

from typing import Any

from numba import njit

kernel: Any = njit(cache=True, error_model="numpy", _nrt=False)  # type: ignore[call-overload]
"""Compiles a function that allocates nothing, nor do its callees. It then need not count references to its
arrays, which can take ten times as long as the work of a short function."""
