"""The three forms of a model to explain, each a function of the causal model's features."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from exactshap.causal.numbers import Arithmetic
from exactshap.causal.quickscorer import compares_floats, leaf_tables
from exactshap.circuit import Circuit
from exactshap.circuit.domains import Categorical, Domain, Numeric
from exactshap.circuit.prediction import predict_cells
from exactshap.data.values import all_words, as_floats
from exactshap.errors import ExactShapError, brief, listing

Monomial = tuple[int, ...]
"""The positions of its factors, in increasing order and with repeats. The constant term is ()."""


@dataclass(frozen=True, eq=False)
class Polynomial:
    """A sum of monomials. Each coefficient is a float, a Fraction or a sympy expression."""

    terms: dict[Monomial, Any]
    output: str = "value"
    origin: dict[int, float] = field(default_factory=dict)
    """The factors are the features less these numbers."""

    @cached_property
    def degree(self) -> int:
        return max(map(len, self.terms), default=0)

    def reads(self, degree: int = 1) -> set[int]:
        """The features in terms of at least this degree."""
        return {
            j for monomial, c in self.terms.items() if len(monomial) >= degree and c != 0 for j in monomial
        }

    def predict(self, points: np.ndarray) -> np.ndarray:
        total = np.zeros(len(points))
        points = points - [self.origin.get(j, 0.0) for j in range(points.shape[1])]
        for monomial, coefficient in self.terms.items():
            if coefficient != 0:  # a feature that is not read may be missing
                total += float(coefficient) * points[:, list(monomial)].prod(axis=1)
        return total


@dataclass(frozen=True, eq=False)
class Compiled:
    """A circuit, whose feature k is the causal model's feature `columns[k]`."""

    circuit: Circuit
    columns: list[int]

    @property
    def output(self) -> str:
        return self.circuit.output

    @cached_property
    def tested(self) -> list[int]:
        """The circuit's features that it reads."""
        return np.unique(self.circuit.tests.feature).tolist()

    def reads(self, degree: int = 1) -> set[int]:
        return {self.columns[k] for k in self.tested}

    @property
    def compares_decimals(self) -> bool:
        return any(getattr(domain, "decimals", None) is not None for domain in self.circuit.domains)

    def check_numeric(self) -> None:
        circuit = self.circuit
        discrete = [circuit.features[k] for k in self.tested if not isinstance(circuit.domains[k], Numeric)]
        if discrete:
            raise ExactShapError(
                f"the model splits on {listing(discrete)} as binary or categorical, but a Gaussian feature"
                " takes any real value: use thresholds, SCM.from_data, or a discrete network"
            )

    def as_floats(self, rows: np.ndarray) -> np.ndarray:
        """The rows as floats, rounded so that no value crosses one of the model's thresholds."""
        floats = Arithmetic().array(rows).copy()
        for k in self.tested:
            domain, j = self.circuit.domains[k], self.columns[k]
            if isinstance(domain, Numeric) and domain.decimals is not None:
                cells = domain.encode(rows[:, j], self.circuit.features[k])
                ends = np.concatenate([[-np.inf], domain.cuts, [np.inf]])
                floats[:, j] = floats[:, j].clip(np.nextafter(ends[cells], np.inf), ends[cells + 1])
        return floats

    def takes_missing(self, j: int) -> bool:
        return getattr(self.circuit.domains[self.columns.index(j)], "missing", False)

    def predict(
        self, points: np.ndarray, labels: Mapping[int, np.ndarray] | None = None, gaps: Collection[int] = ()
    ) -> np.ndarray:
        """The outputs at points × features.

        A feature that has `labels` holds places among those. Only the features in `gaps` may be missing.
        """
        circuit, labels = self.circuit, labels or {}
        finite = not any(self.columns[k] in gaps and compares_floats(circuit.domains[k]) for k in self.tested)
        if not finite or (tables := leaf_tables(circuit)) is None:
            cells = np.zeros((len(points), len(self.columns)), dtype=np.int32)
            for k in self.tested:
                cells[:, k] = self._cells(k, points, labels)
            return predict_cells(circuit, cells, False)
        if labels or not self._numeric:
            points = points.copy("F")
            for k in self.tested:
                j, name = self.columns[k], circuit.features[k]
                if not compares_floats(circuit.domains[k]):
                    points[:, j] = self._cells(k, points, labels)
                elif j in labels:
                    points[:, j] = as_floats(labels[j], name)[points[:, j].astype(np.intp)]
        return tables.predict(points, np.array(self.columns))

    @cached_property
    def _numeric(self) -> bool:
        return all(compares_floats(self.circuit.domains[k]) for k in self.tested)

    def _cells(self, k: int, points: np.ndarray, labels: Mapping[int, np.ndarray]) -> np.ndarray:
        domain, name, j = self.circuit.domains[k], self.circuit.features[k], self.columns[k]
        if j in labels:
            return domain.encode(labels[j], name)[points[:, j].astype(np.intp)]
        if isinstance(domain, Numeric) and domain.decimals is not None:
            domain = Numeric(domain.cuts, domain.missing)  # `as_floats` has settled the ties
        return domain.encode(points[:, j], name)

    def response(self, outputs: np.ndarray) -> np.ndarray:
        """The probabilities or means that the circuit's link gives for these outputs."""
        from scipy.special import expit

        name, scale = self.circuit.link or ("identity", 1.0)
        return {"identity": np.asarray, "logit": expit, "log": np.exp}[name](scale * outputs)


@dataclass(frozen=True, eq=False)
class Function:
    """A black box that maps a 2-D array to a number for each row."""

    call: Callable[[np.ndarray], Any]
    columns: list[int]
    """The features that it takes, in its own order."""
    output: str = "value"
    takes_words: bool = False
    """Whether it may be given a network's states that are not numbers."""
    margin: Compiled | None = None
    """Trees beneath the black box, whose output it passes through a link function."""

    def reads(self, degree: int = 1) -> set[int]:
        return set(self.columns)

    def predict(self, points: np.ndarray) -> np.ndarray:
        return self.apply(np.ascontiguousarray(points[:, self.columns]))  # a copy, which it may overwrite

    def apply(self, points: np.ndarray) -> np.ndarray:
        """The outputs at points that hold only its own columns."""
        returned = self.call(points)
        try:
            outputs = np.asarray(returned)
        except ValueError:  # ragged
            outputs = np.asarray(None)
        if outputs.dtype.kind not in "biuf" or outputs.shape not in ((len(points),), (len(points), 1)):
            got = f"shape {outputs.shape} and type {outputs.dtype}" if outputs.ndim else brief(returned)
            raise ExactShapError(
                f"the model must return one number for each row, but for {len(points):,} rows it gave {got}"
            )
        return outputs.astype(np.float64).reshape(-1)


Predictor = Polynomial | Compiled | Function
"""`reads(degree)` gives the features that it may use in terms of that degree or more."""


def check_missing(predictor: Predictor, j: int, name: str) -> None:
    """Refuse a model that cannot read a missing value of its feature j. A black box is left to try."""
    if isinstance(predictor, Polynomial) or (
        isinstance(predictor, Compiled) and not predictor.takes_missing(j)
    ):
        raise ExactShapError(
            f"{name!r} has missing values in the causal model, which the model does not take: drop those"
            " rows before fitting the causal model, or fill them in"
        )


def check_labels(predictor: Predictor, j: int, name: str, labels: np.ndarray) -> None:
    """Refuse a model that cannot read the labels which the causal model gives its feature j."""
    if isinstance(predictor, Polynomial):
        raise ExactShapError(f"the model reads {name!r} as a number, but its values are {listing(labels)}")
    trees = predictor.margin if isinstance(predictor, Function) else predictor
    if trees is not None and j in trees.reads():
        label_cells(trees.circuit.domains[trees.columns.index(j)], labels, name)


def label_cells(domain: Domain, labels: np.ndarray, name: str) -> np.ndarray:
    """The model's cell for each value that a causal model gives a feature. It must know one of them."""
    cells = domain.encode(labels, name)
    # A model that knows categories only by number lists just those that it tests.
    if not isinstance(domain, Categorical) or (domain.codes and not all_words(domain.levels)):
        return cells
    if (cells >= len(domain.levels)).all():
        raise ExactShapError(
            f"the model's categories of {name!r} are {listing(domain.levels)}, but the causal model's are"
            f" {listing(labels)}: give them the same names"
        )
    return cells
