"""Strategies for what goes with a model: entities, distributions and regions."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import cache
from typing import Any

from exactshap.circuit import Circuit, Domain
from exactshap.data.types import Value
from exactshap.distributions import Product
from exactshap.models.load import Model, load
from exactshap.priors.prior import Prior
from exactshap.regions.box import Box
from exactshap.regions.drift import Drift
from exactshap.strategies.scalars import Ends, intervals, listed_intervals, probabilities, st
from exactshap.strategies.structures import models

_BITS = st.integers(0, 1)


def entities(model: Model) -> st.SearchStrategy[dict[str, Value]]:
    """Entities for a model.

    Parameters:
        model: Anything that `load` reads.

    Returns:
        A strategy for mappings from feature names to values.

    Guarantee:
        Every value that the model can tell apart is drawn, including its thresholds themselves.

    Cost:
        A draw is linear in the features.

    Example:
        >>> import exactshap as es
        >>> from hypothesis import find
        >>> find(entities(es.from_formula("x")), lambda entity: entity["x"])
        {'x': 1}
    """
    circuit = load(model)
    # Spare draws keep those that follow in place when the model shrinks by a feature.
    return _each(circuit.features, [*map(_values, circuit.domains), *[_BITS] * (-len(circuit.domains) % 6)])


def products(model: Model) -> st.SearchStrategy[Product]:
    """Distributions of independent features for a model.

    Parameters:
        model: Anything that `load` reads.

    Returns:
        A strategy that draws a `Product`.

    Guarantee:
        Every value in the distribution is valid input for the model. Some have probability 0.

    Cost:
        A draw is linear in the values that the model tells apart.

    Example:
        >>> import exactshap as es
        >>> from hypothesis import find
        >>> find(products(es.from_formula("x")), lambda product: product["x"].denominator == 2)
        Product({'x': '1/2'})
    """
    circuit = load(model)
    return _each(circuit.features, [*map(_marginals, circuit.domains)]).map(Product)


def tied_products(model: Model) -> st.SearchStrategy[Product]:
    """Distributions whose marginals are formulas in the symbols p and q, so that some are tied together.

    Parameters:
        model: Anything that `load` reads.

    Returns:
        A strategy that draws a `Product`.

    Guarantee:
        Each marginal mixes two from `products`, so it is a distribution whenever p and q lie in [0, 1].

    Cost:
        Twice that of `products`.

    Example:
        >>> import exactshap as es
        >>> from hypothesis import find
        >>> find(tied_products(es.from_formula("x")), lambda product: product.symbolic)
        Product({'x': p})
    """
    from sympy import symbols

    circuit, (p, q) = load(model), symbols("p q")

    def mixed(first: Any, last: Any, step: Any) -> Any:
        if isinstance(first, dict):
            return {value: mixed(share, last[value], step) for value, share in first.items()}
        return first + (last - first) * step

    steps = st.sampled_from([p, q, p * q])
    parts = [st.builds(mixed, _marginals(domain), _marginals(domain), steps) for domain in circuit.domains]
    return _each(circuit.features, parts).map(Product)


def boxes(model: Model) -> st.SearchStrategy[Box]:
    """Boxes for a model. A feature that is not binary gets an interval for each value.

    Parameters:
        model: Anything that `load` reads.

    Returns:
        A strategy that draws a `Box`.

    Guarantee:
        Single points, ends at 0 and 1, and features with equal intervals are all common.

    Cost:
        A draw is linear in the features.

    Example:
        >>> import exactshap as es
        >>> from hypothesis import find
        >>> find(boxes(es.from_formula("x")), lambda box: True)
        Box({'x': ('0', '1')})
    """
    circuit = load(model)
    return _box(circuit.features, circuit.domains)


@st.composite
def _box(draw: st.DrawFn, features: Sequence[str], domains: Sequence[Domain]) -> Box:
    drawn: dict[str, Any] = {}
    last = listed_intervals()[0]
    for name, domain in zip(features, domains, strict=True):
        if domain.beyond_binary():  # around one marginal, so that the box is never empty
            around = [(value, p, draw(intervals())) for value, p in draw(_marginals(domain)).items()]
            drawn[name] = {value: (min(p, low), max(p, high)) for value, p, (low, high) in around}
        else:
            drawn[name] = last = draw(_interval_or_repeat()) or last
    return Box(drawn)


@cache
def _interval_or_repeat() -> st.SearchStrategy[Ends | None]:
    return st.sampled_from([*listed_intervals(), *[None] * 50])


def drifts(model: Model) -> st.SearchStrategy[Drift]:
    """Drifts for a model with features of any kind.

    Parameters:
        model: Anything that `load` reads.

    Returns:
        A strategy that draws a `Drift`.

    Guarantee:
        The two ends are drawn separately from `products`.

    Cost:
        Twice that of `products`.

    Example:
        >>> import exactshap as es
        >>> from hypothesis import find
        >>> find(drifts(es.from_formula("x")), lambda drift: True).before
        Product({'x': '0'})
    """
    return st.builds(Drift, products(model), products(model))


def priors(model: Model) -> st.SearchStrategy[Prior]:
    """Priors for a model with features of any kind.

    Parameters:
        model: Anything that `load` reads.

    Returns:
        A strategy that draws a `Prior`.

    Guarantee:
        Parameters lie between 1/3 and 10. A Dirichlet law may leave out some of its feature's values.

    Cost:
        A draw is linear in the values that the model tells apart.

    Example:
        >>> import exactshap as es
        >>> from hypothesis import find
        >>> find(priors(es.from_formula("x")), lambda prior: True)
        Prior({'x': ('1', '1')})
    """
    circuit = load(model)
    parameters = st.sampled_from([1, 2, 3, 10, *map(Fraction, ("1/2", "1/3", "5/2"))])
    laws = [
        st.dictionaries(_values(domain), parameters, min_size=1)
        if domain.beyond_binary()
        else st.tuples(parameters, parameters)
        for domain in circuit.domains
    ]
    return _each(circuit.features, laws).map(Prior)


def cases(
    models: st.SearchStrategy[Circuit] = models(),  # noqa: B008
    regions: Callable[[Circuit], st.SearchStrategy[Any]] | None = None,
) -> st.SearchStrategy[tuple[Circuit, dict[str, Any], Any]]:
    """A model, with an entity and a region for it.

    Parameters:
        models: A strategy for the model.
        regions: `boxes`, `drifts`, `priors`, or `products` for a single distribution. By default it is
            `boxes` if all the model's features are 0 or 1, and otherwise `drifts`.

    Returns:
        A strategy for triples `(model, entity, region)`.

    Guarantee:
        The three have the same features.

    Cost:
        That of drawing each.

    Example:
        >>> from hypothesis import find
        >>> model, entity, box = find(cases(), lambda case: True)
        >>> list(model.features) == list(entity) == list(box)
        True
    """

    def around(model: Circuit) -> st.SearchStrategy[tuple[Circuit, dict[str, Any], Any]]:
        chosen = regions or (boxes if _is_binary(model) else drifts)
        return st.tuples(st.just(model), entities(model), chosen(model))

    return models.flatmap(around)


@st.composite
def _each(
    draw: st.DrawFn, features: Sequence[str], parts: Sequence[st.SearchStrategy[Any]]
) -> dict[str, Any]:
    return dict(zip(features, [draw(part) for part in parts], strict=False))


def _is_binary(circuit: Circuit) -> bool:
    return not any(domain.beyond_binary() for domain in circuit.domains)


def _values(domain: Domain) -> st.SearchStrategy[Any]:
    return st.sampled_from(domain.examples()) if domain.beyond_binary() else _BITS


def _marginals(domain: Domain) -> st.SearchStrategy[Any]:
    if not domain.beyond_binary():
        return probabilities()
    values = domain.examples()

    def shares(counts: tuple[int, ...]) -> dict[Any, Fraction]:
        counts = counts if any(counts) else (1, *counts[1:])
        return {value: Fraction(count, sum(counts)) for value, count in zip(values, counts, strict=True)}

    return st.tuples(*[st.integers(0, 3)] * len(values)).map(shares)
