"""A marginal whose probabilities are sympy expressions."""

from __future__ import annotations

from collections.abc import Mapping
from fractions import Fraction
from typing import Any

from exactshap._support.formulas import as_exact_probability, is_symbolic, substituted
from exactshap.distributions.marginal import Marginal
from exactshap.errors import ExactShapError, brief


class SymbolicMarginal(Marginal):
    """It has no counts, so whatever needs numbers is refused. `like` has the same values, all as likely."""

    name: str
    like: Marginal
    given: Any
    """P(feature = 1), or each value's probability."""
    formulas: list[Any]
    """The probability of each of the values."""

    def __init__(self, given: Any, name: str) -> None:
        from sympy import cancel

        what = f"a probability of {name!r}"
        if is_symbolic(given):
            given = as_exact_probability(given, what)
            like, formulas = Marginal.bernoulli(Fraction(1, 2)), [1 - given, given]
        else:
            given = {v: as_exact_probability(p, what) for v, p in given.items()}
            like = Marginal.from_pairs([(value, Fraction(1, len(given))) for value in given], name)
            formulas = list(given.values())
            if cancel(sum(formulas)) != 1:
                raise ExactShapError(
                    f"the probabilities of {name!r} sum to {brief(sum(formulas))}, but must sum to 1: "
                    "write the last as 1 minus the others"
                )
        own = {"like": like, "given": given, "formulas": formulas, "name": name}
        vars(self).update(own, values=like.values, declared_binary=like.declared_binary)

    def __getattr__(self, attribute: str) -> Any:
        if attribute not in ("counts", "total"):
            raise AttributeError(attribute)
        raise ExactShapError(
            f"this needs numbers, but {self.name!r} has the probability {self.summary()}: "
            "put numbers in with product.subs({symbol: number}), or use shap_values"
        )

    def subs(self, values: Mapping[Any, Any]) -> Marginal:
        if isinstance(self.given, dict):
            return typed_marginal({v: substituted(p, values) for v, p in self.given.items()}, self.name)
        return typed_marginal(substituted(self.given, values), self.name)

    def summary(self) -> str:
        return brief(self.given)


def typed_marginal(given: Any, name: str) -> Marginal:
    """As `Marginal.typed`, but a probability may be an expression."""
    shares = [share for _, share in given.items()] if hasattr(given, "items") else [given]
    return SymbolicMarginal(given, name) if any(map(is_symbolic, shares)) else Marginal.typed(given, name)
