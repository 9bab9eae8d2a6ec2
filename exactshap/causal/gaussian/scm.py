"""Linear structural causal models on a DAG."""

from __future__ import annotations

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

import numpy as np

from exactshap._support.report import plain
from exactshap.causal.game import quantity
from exactshap.causal.gaussian.algebra import regress, square_root
from exactshap.causal.gaussian.equations import Equations
from exactshap.causal.gaussian.model import GaussianModel, read_data
from exactshap.causal.inputs import (
    Edge,
    Graph,
    Matrix,
    Names,
    Vector,
    check_variances,
    columns_of,
    read_covariance,
    read_dag,
    read_features,
    read_graph,
    read_vector,
)
from exactshap.causal.numbers import Arithmetic, arithmetic_for, read_number
from exactshap.causal.orders import Precedence
from exactshap.data.rows import Table
from exactshap.data.types import Rows
from exactshap.errors import ExactShapError, listing

FIT_KEYS = ("origin", "ties", "assume_gaussian")
"""What a saved model keeps of its fit."""


class LinearSCM(GaussianModel):
    """A linear structural causal model (SCM): each feature is a weighted sum of its parents, plus noise.

    The noise is Gaussian. Numbers are kept as they are given: floats, Fractions or sympy expressions.

    Parameters:
        edges: A mapping from (cause, effect) to a weight, or a networkx DiGraph whose edges have a "weight".
        features: The features in order, including any without an edge. By default, those of the edges.
        means: Each feature's mean, 0 by default.
        noise: Each feature's noise variance, 1 by default. Or the noise's covariance matrix, in which a
            correlation stands for a hidden common cause.

    Example:
        >>> LinearSCM({("rain", "mud"): "1/2"}, means={"rain": 3}).intercepts["mud"]
        Fraction(-3, 2)
    """

    def __init__(
        self,
        edges: Graph,
        features: Names | None = None,
        means: Vector | None = None,
        noise: Vector | Matrix | None = None,
    ) -> None:
        nodes, pairs, weights = read_graph(edges)
        self.features = read_features(nodes if features is None else features)
        columns_of(nodes, self.features, "the graph")
        self.precedence = Precedence.of_dag(self.features, pairs)
        self._ends = np.zeros((0, 2), np.int64) if self.precedence.edges is None else self.precedence.edges
        self._edges = {edge: _read_weight(edge, weight) for edge, weight in zip(pairs, weights, strict=True)}
        self.mean = read_vector(means, self.features, "mean", default=0)
        self.noise = _read_noise(noise, self.features)
        """A vector of variances, or a covariance matrix, in the features' order."""

    @classmethod
    def from_intercepts(
        cls,
        edges: Graph,
        features: Names | None = None,
        intercepts: Vector | None = None,
        noise: Vector | Matrix | None = None,
    ) -> LinearSCM:
        """The model in which each feature is its intercept, plus its weighted parents, plus noise.

        Parameters:
            edges, features, noise: As for `LinearSCM`.
            intercepts: Each feature's mean when its parents are 0. The default is 0.

        Returns:
            The model, with means that are solved for exactly.

        Example:
            >>> LinearSCM.from_intercepts({("a", "b"): 2}, intercepts=[1, 3]).means["b"]
            Fraction(5, 1)
        """
        scm = cls(edges, features, noise=noise)
        scm.mean = read_vector(intercepts, scm.features, "intercept", 0)
        arithmetic = arithmetic_for(scm.parameters(), exact=True)
        means = arithmetic.result(scm.causal_equations(arithmetic).solve(arithmetic.array(scm.mean)))
        scm.mean = read_vector(means, scm.features, "mean")
        return scm

    @classmethod
    def from_data(
        cls, rows: Rows, dag: Graph, features: Names | None = None, *, assume_gaussian: bool = False
    ) -> LinearSCM:
        """Fit each feature to its parents by least squares, with independent noise.

        Parameters:
            rows: The data, as a table of numbers.
            dag: The causal graph: (cause, effect) pairs, or a networkx DiGraph.
            features: The columns to use, all by default.
            assume_gaussian: Answer even where a column that is far from Gaussian distorts the values.

        Returns:
            The fitted model.

        Guarantee:
            A column counts as not Gaussian if it repeats at most 20 distinct values, or if one value fills at
            least 3 rows more than a tenth of the rows. A later question whose answer depends on that is
            refused, unless `assume_gaussian`.

        Cost:
            Linear in the rows, and quadratic in a feature's number of parents.

        Example:
            >>> LinearSCM.from_data({"a": [0, 1, 2], "b": [1, 3, 5]}, [("a", "b")]).edges["a", "b"]
            2.0
        """
        table = Table.of(rows)
        edges, parents = read_dag(dag, table, features)
        names, place = tuple(parents), {name: j for j, name in enumerate(parents)}
        means, centred = read_data(table, names)
        fitted: dict[Edge, float] = {}
        variances = []
        for j, labels in enumerate(parents.values()):
            causes = [place[label] for label in labels]
            freedom = len(centred) - len(causes) - 1
            if freedom < 1:
                raise ExactShapError(
                    f"fitting {names[j]!r} to its parents needs at least {len(causes) + 2} rows"
                )
            block = centred[:, [*causes, j]]
            [(weights, _)] = regress(block.T @ block, [len(causes)], labels, Arithmetic())
            fitted.update(zip([(label, names[j]) for label in labels], weights[0], strict=True))
            variances.append(np.square(block[:, -1] - block[:, :-1] @ weights[0]).sum() / freedom)
        scm = cls({edge: fitted[edge] for edge in edges}, names, means, variances)
        return scm._fitted(centred, assume_gaussian)

    def with_weights(self, weights: Mapping[Edge, Any]) -> LinearSCM:
        """A copy in which these edges have other weights. The means and the noise stay."""
        if unknown := [edge for edge in weights if edge not in self._edges]:
            raise ExactShapError(
                f"the model has no edge {listing(unknown)}: its edges are {listing(self._edges)}"
            )
        return self.replaced(
            _edges=self._edges | {edge: _read_weight(edge, w) for edge, w in weights.items()}
        )

    @property
    def edges(self) -> Mapping[Edge, Any]:
        """The weight of each (cause, effect)."""
        return MappingProxyType(self._edges)

    @property
    def means(self) -> dict[str, Any]:
        """Each feature's mean."""
        return dict(zip(self.features, self.mean.tolist(), strict=True))

    @property
    def intercepts(self) -> dict[str, Any]:
        """Each feature's mean when its parents are 0."""
        means, intercepts = self.means, self.means
        for (cause, effect), weight in self._edges.items():
            intercepts[effect] -= weight * means[cause]
        return intercepts

    @property
    def covariance(self) -> np.ndarray:
        """The observational covariance, in floats or symbols."""
        arithmetic = arithmetic_for(self.parameters(), exact=False)
        return arithmetic.result(self.covariance_in(arithmetic))

    def to_dict(self) -> dict[str, Any]:
        """The model in JSON's types, which `causal.load` reads back."""
        edges = [[*edge, weight] for edge, weight in self._edges.items()]
        fit = {key: value for key in FIT_KEYS if (value := getattr(self, key))}
        return plain(
            {"features": self.features, "edges": edges, "means": self.mean, "noise": self.noise} | fit
        )

    def structure(self) -> tuple[str, str]:
        return "linear SCM", f"and {quantity(len(self._edges), 'edge')}"

    def parent_matrix(self, observing: bool) -> np.ndarray:
        parents = np.zeros((len(self.features),) * 2, dtype=bool)
        parents[self._ends[:, 1], self._ends[:, 0]] = True
        return parents

    def parameters(self) -> list[np.ndarray]:
        return [np.array(list(self._edges.values()), dtype=object), self.mean, self.noise]

    def causal_equations(self, arithmetic: Arithmetic) -> Equations:
        weights = arithmetic.array(list(self._edges.values()))
        return Equations(arithmetic, self.precedence, self._ends[:, 0], self._ends[:, 1], weights)

    def ordered_equations(self, arithmetic: Arithmetic) -> Equations | None:
        """The model's own equations, or None if its noise is correlated."""
        noise = arithmetic.array(self.noise).astype(bool)
        independent = noise.all() if noise.ndim == 1 else (noise == np.eye(len(noise), dtype=bool)).all()
        return self.causal_equations(arithmetic) if independent else None

    def covariance_in(self, arithmetic: Arithmetic) -> np.ndarray:
        equations = self.causal_equations(arithmetic)
        return equations.solve(equations.solve(self._noise_matrix(arithmetic)).T)

    def covariance_root(self) -> np.ndarray:
        """A square root of the covariance matrix. It is computed from the noise, because rounding in the
        covariance loses noise that is much smaller than a feature's causes.
        """
        root = square_root(self._noise_matrix(Arithmetic()), self.precedence.level)
        return self.causal_equations(Arithmetic()).solve(root)

    def _noise_matrix(self, arithmetic: Arithmetic) -> np.ndarray:
        self.check_dense()
        noise = arithmetic.array(self.noise)
        return arithmetic.identity(len(noise)) * noise if noise.ndim == 1 else noise


def _read_weight(edge: Edge, weight: Any) -> Any:
    return read_number(weight, f"the weight of {edge[0]!r} → {edge[1]!r}")


def _read_noise(noise: Any, features: tuple[str, ...]) -> np.ndarray:
    if np.asarray(noise, dtype=object).ndim == 2:
        return read_covariance(noise, features, "the noise covariance")
    variances = read_vector(noise, features, "noise variance", default=1)
    check_variances(variances, features, "noise variance")
    return variances
