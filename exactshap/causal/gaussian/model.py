"""What linear SCMs and chain graphs share: their fit, where it misleads, and the choice of a method."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np

from exactshap.causal.game import CausalGame, Options
from exactshap.causal.gaussian.algebra import closure
from exactshap.causal.gaussian.equations import GaussianLaw
from exactshap.causal.gaussian.linear import LinearGame
from exactshap.causal.gaussian.moments import PolynomialGame, centred
from exactshap.causal.gaussian.sampling import GaussianSampler
from exactshap.causal.inputs import read_rows
from exactshap.causal.numbers import arithmetic_for, nearest_floats
from exactshap.causal.predictors import Compiled, Polynomial, Predictor
from exactshap.data.types import Rows
from exactshap.errors import ExactShapError, listing

FEW_VALUES = 20
LARGE_SHARE = 0.1
"""A column is not Gaussian if it repeats so few values, or has over this share of its rows on one value."""
_SPREAD = np.arange(256) * 0.6180339887498949 % 1
"""A sample that clears most columns quickly. Steps of the golden ratio let no periodic tie hide from it."""


class Ties(NamedTuple):
    """What shows that a column is not continuous."""

    values: int
    """How many distinct values it has."""
    share: float
    """The share of rows that have the commonest one."""

    def __str__(self) -> str:
        few = self.values <= FEW_VALUES
        return f"only {self.values} distinct values" if few else f"one value in {self.share:.0%} of its rows"


class GaussianModel(GaussianLaw):
    """A Gaussian causal model, which remembers the columns of its data that were far from Gaussian."""

    ties: Mapping[str, Ties] = {}
    assume_gaussian = False
    """Whether to treat those columns as Gaussian even where that changes the answer."""

    @abstractmethod
    def parent_matrix(self, observing: bool) -> np.ndarray:
        """Row j marks the features that feature j is regressed on, when they are set or else observed."""

    @property
    def description(self) -> str:
        assumed = (
            f", taking {listing(self.ties, 2)} as Gaussian" if self.assume_gaussian and self.ties else ""
        )
        return super().description + assumed

    def _fitted(self, data: np.ndarray, assume_gaussian: bool) -> Self:
        self.origin, self.ties = f"fitted to {len(data):,} rows", tied_columns(data, self.features)
        self.assume_gaussian = assume_gaussian
        return self

    def check(self, predictor: Predictor, options: Options, coalition: np.ndarray | None = None) -> None:
        """Refuse where the answer depends on a column being Gaussian, and it is not.

        A least-squares fit gets any column's mean right, but two things wrong. One is its shape, which
        matters to all but the terms of degree 1 and 2. The other is its mean given other features, which the
        fit takes to be linear and so unbounded. Marginal values use that only in `_covariance_is_distorted`.
        """
        if not self.ties or self.assume_gaussian:
            return
        drawn = np.ones(len(self.features), dtype=bool) if coalition is None else ~coalition
        conditioning = options.conditioning if coalition is None or coalition.any() else "marginal"
        parents = self.parent_matrix(conditioning == "conditional")
        if conditioning == "causal":
            parents[~drawn] = False
        elif options.variant == "conditional" == conditioning:  # observing an effect also tells of its causes
            parents |= parents.T
        read, shaped = (closure(parents, [j for j in predictor.reads(d) if drawn[j]]) for d in (1, 3))
        regressed = conditioning != "marginal" or self._covariance_is_distorted(predictor.reads(2))
        for j in read.tolist():
            if (name := self.features[j]) not in self.ties or (conditioning == "causal" and not drawn[j]):
                continue
            given = [self.ties.get(self.features[k]) for k in np.flatnonzero(parents[j])]
            # Any function of one two-valued column is linear, so such a mean is right.
            saturated = len(given) == 1 and given[0] and given[0].values == 2 and not predictor.reads(2)
            if j in shaped or (regressed and given and not saturated):
                raise not_gaussian(name, self.ties[name], f"these {options.variant} values")

    def _covariance_is_distorted(self, features: set[int]) -> bool:
        """The fit infers the covariance of two features without an edge from the lines that link them.

        That is right with one tied column among these features and their causes, but not with two.
        """
        parents = self.parent_matrix(observing=True)
        above = closure(parents, list(features))
        edges = parents[np.ix_(above, above)]
        inferred = not (edges | edges.T | np.eye(len(above), dtype=bool)).all()
        return inferred and sum(self.features[j] in self.ties for j in above) > 1

    def game(self, predictor: Predictor, rows: Rows, options: Options) -> CausalGame:
        """A closed form for a polynomial, and sampling for any other model."""
        matrix, single, index = read_rows(rows, self.features)
        inputs = [matrix, *self.parameters()]
        if isinstance(predictor, Polynomial):
            inputs.append(np.array(list(predictor.terms.values()), dtype=object))
        arithmetic = arithmetic_for(inputs, options.exact)
        if arithmetic.exact and not isinstance(predictor, Polynomial):
            raise ExactShapError(
                f"values in {arithmetic.name} need a linear or polynomial model when the features are"
                " Gaussian: any other is sampled, in floats"
            )
        if arithmetic.exact or (isinstance(predictor, Compiled) and predictor.compares_decimals):
            matrix = read_rows(rows, self.features, decimals=True)[0]
        if isinstance(predictor, Compiled):
            predictor.check_numeric()
            matrix = predictor.as_floats(matrix)
        own = arithmetic.array(matrix.copy() if matrix is rows else matrix)
        common = options, arithmetic, own, single, index
        if isinstance(predictor, Polynomial) and predictor.degree <= 1:
            return LinearGame(self, predictor, *common)
        self.check_dense()
        mean = arithmetic.array(self.mean)
        response = self.equations(options.conditioning, arithmetic).response()
        if not isinstance(predictor, Polynomial):
            return GaussianSampler(self, predictor, *common, mean, self.covariance_root(), response)
        covariance = self.covariance_in(arithmetic)
        predictor = predictor if arithmetic.exact else centred(predictor, mean, covariance)
        return PolynomialGame(self, predictor, *common, mean, covariance, response)


def not_gaussian(name: str, ties: Ties, harmed: str) -> ExactShapError:
    return ExactShapError(
        f"column {name!r} has {ties}, so taking it as Gaussian would distort {harmed}: use SCM.from_data"
        " (--dag), a ChainGraph with copula=True (--copula) or a BayesianNetwork (--discrete), or insist with"
        " assume_gaussian=True (--assume-gaussian)"
    )


def tied_columns(data: np.ndarray, features: Sequence[str]) -> dict[str, Ties]:
    """The columns that are far from continuous. A constant one is a Gaussian of variance 0, so it passes."""
    some = (_SPREAD * len(data)).astype(int) if len(data) > len(_SPREAD) else np.arange(len(data))
    sample = np.sort(data.T.take(some, axis=1))
    found, run = {}, max(sample.shape[1] // 32, 1)  # such a column has a far longer run of one value
    for j in np.flatnonzero((sample[:, run:] == sample[:, :-run]).any(axis=1)).tolist():
        counts = np.unique(data[:, j], return_counts=True)[1]
        few, most = len(counts) <= min(FEW_VALUES, len(data) / 2), int(counts.max())
        if len(counts) > 1 and (few or most >= LARGE_SHARE * len(data) + 3):  # 3 for chance repeats
            found[features[j]] = Ties(len(counts), most / len(data))
    return found


def read_data(rows: Rows, features: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """The means of data to fit, and the rows less those means. A constant column becomes exactly 0."""
    matrix = nearest_floats(read_rows(rows, features)[0])
    if matrix is None or len(matrix) < 2:
        raise ExactShapError("a fit needs at least two rows of numbers")
    means = matrix.mean(axis=0)
    for j in np.flatnonzero(matrix[0] == matrix[-1]).tolist():
        means[j] = matrix[0, j] if (matrix[:, j] == matrix[0, j]).all() else means[j]
    deviations = matrix - means
    reach = np.maximum(deviations.max(axis=0), -deviations.min(axis=0)).tolist()
    if extreme := [name for name, r in zip(features, reach, strict=True) if r and not 1e-140 < r < 1e140]:
        raise ExactShapError(f"the variance of {listing(extreme)} is past the range of floats: rescale it")
    return means, deviations
