"""SHAP scores as sympy polynomials, with their factored and LaTeX views."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Set
from typing import TYPE_CHECKING, Any

import numpy as np

from exactshap._support.deadline import Deadline
from exactshap.circuit import Binary, Circuit
from exactshap.circuit.symbolic import SymbolicCircuit
from exactshap.data.names import position
from exactshap.data.rows import Table
from exactshap.data.targets import read_target
from exactshap.data.types import Array, Entity, Frame, Value
from exactshap.data.values import as_label, is_missing, is_single
from exactshap.distributions.product import named_items
from exactshap.errors import ExactShapError, brief, listing
from exactshap.models.load import Model, load
from exactshap.scores.games import entity_cells
from exactshap.scores.indices import IndexLike, fitted, interacting, read_index
from exactshap.scores.lime import Alone, Lime, agreeing, tilted_symbols
from exactshap.scores.polynomial import expand_score
from exactshap.scores.resp import Resp, bits, responsibilities

if TYPE_CHECKING:
    import sympy

_MATH = {character: "\\" + character for character in "#$%&_{}"} | {
    "\\": r"\backslash{}",
    "^": r"{{}^{\wedge}}",
    "~": r"{\sim}",
    "<": "{<}",
    ">": "{>}",
    "|": "{|}",
}


def shap_polynomial(
    model: Model,
    entity: Entity | Array | Frame,
    feature: str,
    *,
    index: IndexLike = "shapley",
    states: Mapping[str, Iterable[Value]] | None = None,
) -> sympy.Expr:
    """A feature's SHAP score as a formula in the probabilities of the features, which are independent.

    Parameters:
        model: Anything that `load` reads.
        entity: The instance to explain, which may be an array or a table with one row.
        feature: The name of the feature whose score is wanted, an `interaction` or a `difference`.
        index: Which score: "shapley", "banzhaf", or another from `exactshap.indices`.
        states: The values of each feature that is not binary. Every value but the first gets the symbol
            `p_<name>_<value>`, and the first has the probability that is left.

    Returns:
        An expanded sympy polynomial. For a binary feature x, the symbol `p_x` is the probability that x is 1.
        For LIME it is a rational function.

    Guarantee:
        The coefficients are exact rationals, or formulas if the model has symbols in its leaves.

    Cost:
        It grows with the number of terms, which can be exponential in the model's depth. Past 250,000 terms
        it raises a `LimitError`. Values, intervals and decisions need no polynomial, and have no such limit.

    Example:
        >>> import exactshap as es
        >>> es.shap_polynomial(es.from_formula("x & y"), {"x": 1, "y": 0}, "x")
        -p_x*p_y/2 + p_y/2
    """
    from sympy import Symbol

    from exactshap.scores.expressions import combination, to_sympy

    circuit = load(model)
    circuit.refuse_groups("a polynomial in each column's probabilities")
    index = fitted(read_index(index), circuit)
    if isinstance(circuit, SymbolicCircuit):  # a score is linear in the model
        listed = {circuit.features[j]: own.tolist() for j, own in _states(circuit, states).items()}
        scores = [
            shap_polynomial(part, entity, feature, index=index, states=listed) for _, part in circuit.parts
        ]
        return combination([term for term, _ in circuit.parts], scores)
    row = Table.entity(entity).filled(circuit.sparse_fill)
    pair = read_target(feature, circuit.features)
    term = tuple(position(name, circuit.features) for name in (pair.features if pair else [feature]))
    target, at = term[0], entity_cells(circuit, row)
    columns, given = row.select(circuit.features), _states(circuit, states)
    if pair and pair.kind == "difference":
        listed = {circuit.features[j]: own.tolist() for j, own in given.items()}
        a, b = (shap_polynomial(circuit, entity, name, index=index, states=listed) for name in pair.features)
        return a - b
    if pair:
        interacting(index)
    cells = {j: circuit.domains[j].encode(own, circuit.features[j]) for j, own in given.items()}
    if isinstance(index, Resp):
        if given:
            raise ExactShapError("RESP needs features that are 0 or 1: leave out the states")
        point, p = bits(circuit, columns).ravel().tolist(), Symbol(f"p_{circuit.features[target]}")
        return responsibilities(circuit, point, Deadline(), [target])[0] * (1 - p if point[target] else p)
    score = expand_score(
        circuit,
        at,
        term,
        lambda j: cells[j] if j in cells else _bits(circuit, j, columns[j][0]),
        Alone() if isinstance(index, Lime) else index,
    )

    names = [f"p_{circuit.features[j]}" + (f"_{given[j][k]}" if j in given else "") for j, k in score.symbols]
    owners: dict[str, int] = {}
    for k, name in enumerate(names):
        if (other := owners.setdefault(name, k)) != k:
            features = dict.fromkeys(circuit.features[score.symbols[i][0]] for i in (other, k))
            raise ExactShapError(f"two states of {listing(features)} would both be {brief(name)}: rename one")
    symbols = [Symbol(name) for name in names]
    polynomial = to_sympy(*score.polynomial, symbols)
    if not isinstance(index, Lime):
        return polynomial
    tilted, decay = dict[Any, Any](), index.decay_for(len(columns))
    for j in {j for j, _ in score.symbols}:
        own = [symbol for symbol, (owner, k) in zip(symbols, score.symbols, strict=True) if owner == j and k]
        agrees = agreeing(given.get(j, np.arange(2)), columns[j], circuit.domains[j], circuit.features[j])
        tilted |= tilted_symbols(own, agrees, decay, j == target)
    return polynomial.xreplace(tilted)


def factored(polynomial: sympy.Expr) -> sympy.Expr:
    """A polynomial as a number times factors that cannot be factored further.

    Parameters:
        polynomial: A result of `shap_polynomial`, or any expanded polynomial with rational coefficients in
            which no symbol is raised to a power.

    Returns:
        A sympy product. Each factor has whole coefficients and a positive lowest term, as `1 - p_x` has.

    Guarantee:
        It equals the polynomial exactly.

    Cost:
        It grows with the number of terms times the number of symbols. FLINT does the factoring.

    Example:
        >>> import exactshap as es
        >>> es.factored(es.shap_polynomial(es.from_formula("x & y"), {"x": 1, "y": 0}, "x"))
        p_y*(1 - p_x)/2
    """
    from exactshap.scores import expressions

    return expressions.factored(polynomial)


class Latex(str):
    """LaTeX source, which a notebook shows as a formula."""

    def _repr_latex_(self) -> str:
        return rf"$\displaystyle {self}$"


def to_latex(polynomial: sympy.Expr) -> str:
    r"""A polynomial as LaTeX, for a paper or a notebook.

    Parameters:
        polynomial: A result of `shap_polynomial` or `factored`.

    Returns:
        LaTeX for math mode, which needs `amsmath` or MathJax. A notebook shows it as a formula.

    Guarantee:
        Feature names stay text: `alpha` does not become a Greek letter, and `_` or `%` is escaped.

    Cost:
        About proportional to the length of the result.

    Example:
        >>> import sympy
        >>> import exactshap as es
        >>> print(es.to_latex(sympy.Symbol("p_x") * sympy.Symbol("p_rate_%") / 2))
        \frac{p_{\text{rate}\_\%} p_{x}}{2}
    """
    import sympy

    from exactshap.scores import printing

    if not isinstance(polynomial, sympy.Expr):
        raise ExactShapError(f"expected a polynomial from shap_polynomial, not {brief(polynomial)}")
    symbols = [symbol for symbol in polynomial.free_symbols if symbol.name.startswith("p_")]
    names = {symbol: f"p_{{{_subscript(symbol.name[2:])}}}" for symbol in symbols}
    return Latex(printing.FastLatex({"symbol_names": names}).doprint(polynomial))


def _subscript(name: str) -> str:
    """Special characters stand outside `\\text`, where LaTeX and MathJax read them alike."""
    if re.fullmatch(r"[A-Za-z][0-9]*", name):
        return name
    pieces = re.split(r"([#$%&_{}\\^~<>|])", re.sub(r"[\x00-\x1f\x7f]", " ", name))
    return "".join(_MATH.get(piece) or rf"\text{{{piece}}}" for piece in pieces if piece)


def _states(circuit: Circuit, states: Any) -> dict[int, np.ndarray]:
    """The values that the user listed, by the feature's position."""
    given = {}
    for name, values in named_items({} if states is None else states, "states").items():
        j = position(name, circuit.features)
        if isinstance(values, str | Set | Mapping) or not isinstance(values, Iterable):
            raise ExactShapError(f"the states of {name!r} must be a list of values, not {brief(values)}")
        given[j] = np.fromiter((None if is_missing(value) else value for value in values), dtype=object)
        if not len(given[j]) or not all(map(is_single, given[j])):
            raise ExactShapError(f"the states of {name!r} must be a list of one or more single values")
        if len(set(given[j])) < len(given[j]):
            raise ExactShapError(f"the states of {name!r} list a value twice: {listing(given[j])}")
    return given


def _bits(circuit: Circuit, j: int, value: Any) -> np.ndarray:
    """The cells of 0 and 1, for a feature that has no states."""
    name, domain = circuit.features[j], circuit.domains[j]
    if isinstance(domain, Binary):
        return np.arange(2)
    evidence = None if as_label(value) in (0, 1) else f"the entity has the value {brief(value)}"
    if test := domain.beyond_binary():
        evidence = f"the model {test}"
    if evidence:
        raise ExactShapError(f"{name!r} is not binary, since {evidence}: list its values in states")
    return domain.encode(np.arange(2), name)
