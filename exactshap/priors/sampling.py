"""The scores under marginals that are drawn from a prior."""

from __future__ import annotations

import math
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from exactshap.circuit import Circuit
from exactshap.circuit.paths import extent
from exactshap.errors import LimitError
from exactshap.gates.index import Index
from exactshap.gates.quadrature import gauss_rule_after_zero
from exactshap.priors.prior import Dirichlet
from exactshap.scores.cases import case_scores
from exactshap.scores.games import circuit_game, literal_probabilities

MAX_SCORES = 100_000_000
"""The most sampled scores: draws times features."""
_AT_ONCE = 256
_ROUNDING = 1e-12  # relative to the largest score or base value


class Estimate(NamedTuple):
    """A number that was found by sampling.

    Attributes:
        value: The estimate.
        stderr: Its standard error.

    Example:
        >>> import exactshap as es
        >>> es.shap_moments(es.from_formula("x"), [1], es.Prior({"x": (2, 2)})).probability_positive("x")
        1 ± 0.0001
    """

    value: float
    stderr: float

    def __repr__(self) -> str:
        return f"{self.value:.6g} ± {self.stderr:.2g}"


class SampledScores:
    """Draws that are made when they are first needed, and that all estimates then share."""

    def __init__(
        self, circuit: Circuit, cells: np.ndarray, laws: list[Dirichlet], index: Index, count: int, seed: int
    ) -> None:
        self._circuit, self._cells, self._laws, self._index = circuit, cells, laws, index
        self.count, self._seed = count, seed

    def quantile(self, feature: int, level: float) -> Estimate:
        """The error is read from the quantiles that lie one binomial standard error to either side."""
        step = math.sqrt(level * (1 - level) / self.count)
        low, value, high = np.quantile(
            self._scores[feature], np.clip([level - step, level, level + step], 0, 1)
        )
        return Estimate(float(value), float(high - low) / 2)

    def probability_above(self, a: int | None, b: int | None) -> Estimate:
        """That one score is greater than another. None stands for 0.

        A draw that is too close for floats to call counts as half, and widens the error by as much.
        """
        gap = self._gap(self._scores, a, b) + np.zeros(self.count)
        close = np.abs(gap) <= self._tolerance
        if close.any() and self._gap(self._generic, a, b) == 0:
            return Estimate(0.0, 0.0)
        above = float(np.where(close, 0.5, gap > 0).sum())
        inner = (above + 1) / (self.count + 2)  # so that no draw on one side still leaves an error
        error = math.sqrt(inner * (1 - inner) / self.count) + float(close.mean()) / 2
        return Estimate(above / self.count, error)

    @staticmethod
    def _gap(scores: np.ndarray, a: int | None, b: int | None) -> Any:
        return (0 if a is None else scores[a]) - (0 if b is None else scores[b])

    @cached_property
    def _tolerance(self) -> float:
        return _ROUNDING * float(np.abs(self._scores).max())

    @cached_property
    def _generic(self) -> np.ndarray:
        """The exact scores at a random point. Polynomials that agree there are almost surely the same."""
        rng = np.random.default_rng(self._seed)
        masses = [rng.integers(1, 2**40, len(law.masses)) * (law.masses != 0) for law in self._laws]
        probabilities = literal_probabilities(self._circuit, masses)
        return circuit_game(self._circuit, self._cells, *probabilities, self._index).values(exact=True)[0]

    @cached_property
    def _scores(self) -> np.ndarray:
        """A row for each feature and then one for the base value, with a column for each draw."""
        from scipy.sparse import csr_array

        if self.count * len(self._laws) > MAX_SCORES:
            raise LimitError(f"samples times features may be at most {MAX_SCORES:,}: ask for fewer samples")
        literals = self._circuit.lowered.literals
        offset = np.cumsum([0, *(len(law.masses) + 1 for law in self._laws)])
        places = literals.bounds + np.repeat(offset[literals.feature], np.diff(literals.start))
        signs = np.resize([-1.0, 1.0], len(places))
        between = csr_array((signs, places, literals.start), shape=(len(literals.feature), offset[-1]))

        held = literals.holding(self._cells)[:, None]
        rule = gauss_rule_after_zero(self._index, max(extent(self._circuit).degree - 1, 0))
        shapes = [
            (law.masses / sum(law.masses.tolist()) * float(law.weight)).astype(float) for law in self._laws
        ]
        rng, blocks = np.random.default_rng(self._seed), []
        for _ in range(0, self.count, _AT_ONCE):
            below = np.zeros((offset[-1], _AT_ONCE))
            for start, shape in zip(offset, shapes, strict=False):
                below[start + 1 + np.flatnonzero(shape)] = rng.dirichlet(shape[shape > 0], _AT_ONCE).T
                own = below[start : start + len(shape) + 1]
                own.cumsum(axis=0, out=own)
            blocks.append(case_scores(self._circuit, between @ below, held, rule))
        return np.hstack(blocks)[:, : self.count]
