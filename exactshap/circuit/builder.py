"""Building a circuit node by node."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import get_args

import numpy as np

from exactshap._support.rationals import Number, Rationals, as_fraction
from exactshap.circuit.cells import CellSets, runs
from exactshap.circuit.domains import Binary, Domain
from exactshap.circuit.ir import CONSTANT, DECISION, PRODUCT, SUM, Link, Nodes
from exactshap.circuit.model import Circuit
from exactshap.circuit.scopes import undecomposable
from exactshap.data.names import distinct
from exactshap.errors import ExactShapError, brief

_Node = tuple[int, int, tuple[int, ...], tuple[int, ...]]  # kind, label, children, weights
_DOMAINS = set(get_args(Domain))
_ONE = (1,)  # the usual cells of a decision, whose runs are known


class Builder:
    """Builds a circuit by hand, from its leaves up.

    Each method returns a node's number, to pass to later calls. Equal nodes are shared. `zero` and `one` are
    ready-made constants, and a feature is given by its position in `features`.

    Parameters:
        features: The features' names.
        domains: A `Binary`, `Numeric` or `Categorical` from `exactshap.circuit` for each feature, which
            divides its values into numbered cells. By default every feature is 0 or 1.

    Guarantee:
        Numbers are kept exactly. A float means its shortest decimal, so 0.1 is 1/10.

    Cost:
        Each call is linear in its arguments.

    Example:
        >>> import exactshap as es
        >>> builder = es.Builder(["x", "y"])
        >>> both = builder.product([builder.literal(0), builder.literal(1)])
        >>> model = builder.build(builder.sum([both, builder.one], weights=[3, 0.5]))
        >>> model.predict([[1, 1], [1, 0]]).tolist()
        [3.5, 0.5]
    """

    def __init__(self, features: Sequence[str], domains: Sequence[Domain] | None = None) -> None:
        if isinstance(features, str) or not isinstance(features, Iterable):
            raise ExactShapError(f"a Builder takes a list of feature names, not {brief(features)}")
        self.features = distinct(list(map(str, features)), "the list of features")
        self.domains = (Binary(),) * len(self.features) if domains is None else tuple(domains)
        if len(self.domains) != len(self.features) or not _DOMAINS.issuperset(map(type, self.domains)):
            raise ExactShapError("give each feature a domain: a Binary, a Numeric or a Categorical")
        self._nodes: dict[_Node, int] = {}
        self._tests: dict[tuple[int, tuple[int, ...]], int] = {}
        self._numbers: dict[Fraction | int, int] = {}
        self.zero, self.one = self.constant(0), self.constant(1)

    def constant(self, value: Number) -> int:
        """A leaf with this value."""
        return self._node(CONSTANT, self._number(value), ())

    def decision(self, feature: int, low: int, high: int, cells: Iterable[int] = _ONE) -> int:
        """`high` where the feature's value is in one of the cells, and `low` elsewhere."""
        if low == high:
            return low
        test = self._tests.setdefault((feature, (1, 2) if cells is _ONE else runs(cells)), len(self._tests))
        return self._node(DECISION, test, (low, high))

    def literal(self, feature: int, positive: bool = True) -> int:
        """A node that is 1 where a binary feature is 1, or where it is 0 if not `positive`."""
        low, high = (self.zero, self.one) if positive else (self.one, self.zero)
        return self.decision(feature, low, high)

    def sum(self, children: Sequence[int], weights: Sequence[Number] | None = None) -> int:
        """The sum of the children, each times its weight, which is 1 by default."""
        weighted = zip(children, [1] * len(children) if weights is None else weights, strict=True)
        terms = [(child, weight) for child, weight in weighted if weight and child != self.zero]
        if not terms:
            return self.zero
        if len(terms) == 1 and terms[0][1] == 1:
            return terms[0][0]
        return self._node(SUM, -1, tuple(c for c, _ in terms), tuple(self._number(w) for _, w in terms))

    def product(self, children: Iterable[int]) -> int:
        """The product of the children, no two of which may depend on the same feature."""
        factors = tuple(child for child in children if child != self.one)
        if self.zero in factors:
            return self.zero
        if len(factors) < 2:
            return factors[0] if factors else self.one
        return self._node(PRODUCT, -1, factors)

    def complement(self, child: int) -> int:
        """1 minus the child."""
        return self.sum([self.one, child], [1, -1])

    def build(
        self, root: int, output: str = "value", *, link: Link | None = None, check: bool = True
    ) -> Circuit:
        """The circuit that computes the node `root`. `output` is the label that results use for the circuit's
        value, and `link` says how that value gives a probability or a mean.

        A product whose factors share a feature is an error. A caller that has proved otherwise can skip the
        `check`.
        """
        made = list(self._nodes)
        reached = {root}
        for node in range(len(made) - 1, -1, -1):
            if node in reached:
                reached.update(made[node][2])
        place: dict[int, int] = {}
        columns: tuple[list[int], ...] = [], [], [0], [], []
        kinds, labels, start, child, weight = columns
        try:
            for node in sorted(reached.intersection(range(len(made)))):
                kind, label, children, weights = made[node]
                child += map(place.__getitem__, children)
                weight += weights or (-1,) * len(children)
                kinds.append(kind)
                labels.append(label)
                start.append(len(child))
                place[node] = len(place)
        except KeyError:
            raise _not_a_node() from None
        if root not in place:
            raise _not_a_node()
        nodes = Nodes(*[np.array(column, dtype=np.int32) for column in columns])
        tests, numbers = self._checked_tests(), Rationals.of(self._numbers)
        if check and (problem := undecomposable(nodes, tests, self.features)):
            raise ExactShapError(f"{problem}: use a decision on that feature")
        return Circuit(self.features, self.domains, nodes, tests, numbers, output, link=link)

    def _checked_tests(self) -> CellSets:
        if odd := {feature for feature, _ in self._tests}.difference(range(len(self.features))):
            raise ExactShapError(f"give a feature by its position from 0, not as {brief(odd.pop())}")
        for feature, bounds in self._tests:
            if bounds and (bounds[0] < 0 or bounds[-1] > self.domains[int(feature)].size):
                raise ExactShapError(f"a decision names a cell that {self.features[int(feature)]!r} lacks")
        return CellSets.of(list(self._tests))

    def _number(self, value: Number) -> int:
        exact = value if type(value) is int else as_fraction(value, "a number")
        return self._numbers.setdefault(exact, len(self._numbers))

    def _node(self, kind: int, label: int, children: tuple[int, ...], weights: tuple[int, ...] = ()) -> int:
        return self._nodes.setdefault((kind, label, children, weights), len(self._nodes))


def _not_a_node() -> ExactShapError:
    return ExactShapError("give a node that this builder has returned: `constant` makes one for a number")
