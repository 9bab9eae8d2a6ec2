"""What numeric and categorical bands share: their unit of probability, and their form under a model."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from exactshap.distributions.confidence import binomial_interval
from exactshap.distributions.marginal import Marginal

STEPS = 1000
"""A band counts probability in whole steps, this many to a row, and rounds its limits outwards."""

MISSING_RISK = 0.1
"""The part of a column's risk that goes to the interval for its share of missing values."""

FEW_VALUES = 100
"""A witness repeats a column's own frequencies if it has at most this many values."""


@dataclass(frozen=True, eq=False)
class Bins:
    """A column's band as one model sees it: limits on the probability in each bin.

    A bin is a group of values that the band limits together, and that lie in one of the model's cells.
    """

    cells: np.ndarray
    observed: np.ndarray
    """The sample's own mass in each bin, in steps."""
    low: np.ndarray
    high: np.ndarray
    """Limits on each bin's mass or, if `ordered`, on the totals of the first 0, 1, 2, … bins."""
    spread: Callable[[np.ndarray], Marginal]
    """Spreads each bin's mass over its values in a way that stays in the band."""
    frequencies: Marginal | None
    """The column's own, if it has few values."""
    ordered: bool
    new: int = 0
    allowance: int = 0
    """The last `new` bins are for unobserved categories, and hold at most `allowance` between them."""

    @cached_property
    def sample(self) -> Marginal:
        """The sample's own marginal, or a shorter one that the model cannot tell from it."""
        return self.frequencies or self.spread(self.observed)

    def marginal(self, masses: np.ndarray) -> Marginal:
        """A marginal in the band with these masses. The observed ones always give the same object."""
        unmoved = masses is self.observed or np.array_equal(masses, self.observed)
        return self.sample if unmoved else self.spread(masses)


class Marginals(Mapping[str, Marginal]):
    """Each feature's marginal with given masses in its bins. Each is made when it is first read."""

    def __init__(self, place: Mapping[str, int], bins: Sequence[Bins], masses: Sequence[np.ndarray]) -> None:
        self._place, self._bins, self._masses, self._made = place, bins, masses, dict[int, Marginal]()

    def __getitem__(self, name: str) -> Marginal:
        if (j := self._place[name]) not in self._made:
            self._made[j] = self._bins[j].marginal(self._masses[j])
        return self._made[j]

    def __iter__(self) -> Iterator[str]:
        return iter(self._place)

    def __len__(self) -> int:
        return len(self._place)

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


def share_limits(count: int, rows: int, risk: float) -> tuple[int, int]:
    """The binomial interval, in steps."""
    low, high = binomial_interval(count, rows, risk)
    return math.floor(low * rows * STEPS), math.ceil(high * rows * STEPS)


def weighted(values: np.ndarray, masses: np.ndarray) -> Marginal:
    """The marginal with these masses, which are integers or Fractions."""
    occurs = masses != 0
    values, masses = values[occurs], masses[occurs]
    if masses.dtype == object:
        scale = math.lcm(*(Fraction(mass).denominator for mass in masses))
        masses = np.array([int(mass * scale) for mass in masses], dtype=object)
    return Marginal(values, masses, int(masses.sum()))
