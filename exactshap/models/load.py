"""`load`, the one way from any source to a circuit."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Protocol

from exactshap._support.files import PathLike
from exactshap.circuit import Binary, Circuit
from exactshap.circuit.groups import Groups, grouped, ungrouped
from exactshap.errors import ExactShapError, brief
from exactshap.models import fitted
from exactshap.models.boolean.symbolic import from_sympy
from exactshap.models.formats import read_document, read_file
from exactshap.models.naming import Source, arrange, feature_names
from exactshap.models.polynomials import from_polynomial


class FittedModel(Protocol):
    """A fitted model of scikit-learn, XGBoost, LightGBM or CatBoost."""

    def predict(self, *args: Any, **kwargs: Any) -> Any: ...


class SympyBoolean(Protocol):
    """A Boolean expression or a polynomial of sympy."""

    is_Boolean: bool


Model = Circuit | PathLike | Mapping[str, Any] | FittedModel | SympyBoolean
"""Anything that `load` reads."""

_FORMULA = re.compile(
    r"^(?!.*[/\\]).*(?:[&|^~]|->)|(?:^|[\s(!¬])(?:atleast|atmost|exactly)\s*\(.*,", re.DOTALL | re.IGNORECASE
)
"""An operator and no folder, or a threshold."""


def load(
    source: Model,
    *,
    features: Iterable[str] | None = None,
    output: int | None = None,
    groups: Groups | None = None,
) -> Circuit:
    """Read a model into a `Circuit`, the form on which everything is computed.

    Every function that takes a model calls this. To ask several questions of one model, load it once.

    Parameters:
        source: A fitted tree model of scikit-learn, XGBoost or LightGBM; the path of a model file or a pipe;
            a pipeline that ends in such a model, whose raw columns become the features; a fitted search;
            a sympy Boolean, or a sympy polynomial in features that are 0 or 1;
            a tree as `from_tree` takes it; or a circuit.
        features: Names for the inputs, in order, if the model has none. Otherwise its names in a new order.
        output: The index of the class or target to explain. With two classes the default is the second.
        groups: Columns that count as one feature, such as `{"place": ["Latitude", "Longitude"]}`. Rows keep
            their own columns, and results have one score for each group.

    Returns:
        The circuit. Its `output` says what it computes, such as a prediction or a class's raw margin.

    Guarantee:
        The circuit sends every row to the same leaves as the model. A fitted object is also compared with
        its circuit on rows made from its splits, and is refused if they differ.

    Cost:
        About linear in the model's size. Compiling a formula or a CNF file can take exponential time, and
        raises a `LimitError` if the result grows too large.

    Example:
        >>> import exactshap as es
        >>> from sklearn.tree import DecisionTreeRegressor
        >>> tree = DecisionTreeRegressor().fit([[20], [60]], [0, 10])
        >>> es.load(tree, features=["age"]).predict({"age": [30, 50]}).tolist()
        [0.0, 10.0]
    """
    if isinstance(source, Circuit) and features is None and output is None:
        return source if groups is None else grouped(source, groups)
    names = None if features is None else feature_names(features)
    found = _read(source, output)
    if output is not None and not found.has_outputs:
        raise ExactShapError("output chooses among a fitted model's outputs, but this has one: leave it out")
    if found.circuit.grouping is not None and names is not None:
        if groups is None:
            raise ExactShapError("this circuit has groups of columns: with `features`, give `groups` again")
        found = Source.of(ungrouped(found.circuit))
    named = found.named
    if named is None:  # default names give way to new ones, and are otherwise reordered
        named = not set(found.circuit.features).isdisjoint(names or ())
    circuit = arrange(found.circuit, names, named=named, spare=found.spare)
    return circuit if groups is None else grouped(circuit, groups)


def looks_like_formula(source: Any) -> bool:
    """Whether a source is text with an operator in it, and names no file."""
    return isinstance(source, str) and _FORMULA.search(source) is not None and not os.path.exists(source)


def _read(source: Any, output: int | None) -> Source:
    if isinstance(source, Circuit):
        return Source.of(source)
    if looks_like_formula(source):
        raise ExactShapError(f"there is no file {brief(source)}: for a formula, use exactshap.from_formula")
    if isinstance(source, str | os.PathLike):
        return read_file(Path(source), output)
    if isinstance(source, Mapping):
        return read_document(source, output)
    if type(source).__module__.startswith("sympy.") and hasattr(source, "is_Boolean"):
        if hasattr(source, "as_expr"):
            return Source(from_polynomial(source.as_expr()), spare=Binary())
        return Source(from_sympy(source), spare=Binary())
    if found := fitted.read_live(source, output):
        return found
    raise ExactShapError(
        f"{brief(source)} is not a model: give a path, a fitted scikit-learn, XGBoost, LightGBM or "
        "CatBoost model, a sympy expression or a typed-in tree"
    )
