"""`load`, the one way from any source to a circuit."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

from exactshap.circuit import Binary, Circuit
from exactshap.errors import ExactShapError, brief
from exactshap.models.boolean.symbolic import from_sympy
from exactshap.models.naming import arrange
from exactshap.models.trees import from_tree


def load(source: Any, *, features: Any = None, output: int | None = None) -> Circuit:
    """A circuit from a path, a fitted model, a sympy Boolean, a typed-in tree or a circuit."""
    if isinstance(source, Circuit):
        return arrange(source, features)
    if isinstance(source, Mapping):
        return from_tree(source, features)
    if hasattr(source, "is_Boolean"):
        return arrange(from_sympy(source), features, spare=Binary())
    if isinstance(source, str | os.PathLike):
        raise ExactShapError("files are not read yet")
    from exactshap.models import fitted

    if found := fitted.read_object(source, output):
        return arrange(found[0], features, named=found[1])
    raise ExactShapError(f"{brief(source)} is not a model")
