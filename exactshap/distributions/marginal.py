"""The exact distribution of one feature."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from exactshap._support.rationals import as_probability, to_float, to_text
from exactshap._support.report import shown
from exactshap.circuit import Binary, Domain, Numeric
from exactshap.data.column_types import ColumnType, check_type
from exactshap.data.columns import absent_value
from exactshap.data.rows import Table
from exactshap.data.value_json import write_value
from exactshap.data.values import Sparse, as_label, as_objects, distinct_values, is_missing, joined, simplest
from exactshap.errors import ExactShapError, brief

_BITS = np.array([0, 1])
_SUMMARY = 4


@dataclass(frozen=True, eq=False)
class Marginal:
    """The value `values[k]` has probability `counts[k] / total`. No value is listed twice."""

    values: np.ndarray
    counts: np.ndarray
    total: int
    declared_binary: bool = False
    """Whether it was given as one probability, which claims that the feature takes only 0 and 1."""
    column_types: frozenset[ColumnType] = frozenset()
    """How its column came, if it is from a table."""
    absent: int = 0
    """The count of a sparse matrix's absent entries, which are not among the values until it is `filled`."""

    @classmethod
    def bernoulli(cls, probability: Fraction) -> Marginal:
        """The feature is 1 with this probability, and otherwise 0."""
        ones, total = probability.numerator, probability.denominator
        return cls(_BITS, np.array([total - ones, ones], dtype=object), total, declared_binary=True)

    @classmethod
    def typed(cls, given: Any, name: str) -> Marginal:
        """From a user's P(feature = 1), or mapping of values to probabilities."""
        if isinstance(given, Marginal):
            return given
        if hasattr(given, "items"):
            return cls.from_pairs(given.items(), name)
        if isinstance(given, list | tuple) or getattr(given, "ndim", 0) > 0:
            raise ExactShapError(
                f"the probability of {name!r} must be one number, not {brief(given)}: "
                "use Product.from_data for columns of data, or a Box for intervals"
            )
        return cls.bernoulli(as_probability(given, f"the probability of {name!r}"))

    @classmethod
    def from_pairs(cls, pairs: Iterable[tuple[Any, Any]], name: str) -> Marginal:
        """From a user's values, each with its probability."""
        listed = [(x, as_probability(p, f"a probability of {name!r}")) for x, p in pairs]
        total = math.lcm(*(share.denominator for _, share in listed))
        stored = [(value, share) for value, share in listed if value is not Sparse.ABSENT]
        counts = [share.numerator * (total // share.denominator) for _, share in stored]
        values, _ = distinct_values(as_objects([value for value, _ in stored]), name)
        if len(values) < len(stored):
            raise ExactShapError(f"the probabilities of {name!r} list a value twice: give each value once")
        if (whole := sum(share for _, share in listed)) != 1:
            raise ExactShapError(
                f"the probabilities of {name!r} sum to {to_float(whole)!r}, but must sum to exactly 1: "
                "give fractions such as '1/3'"
            )
        return cls(values, as_objects(counts), total, absent=total - sum(counts))

    @classmethod
    def observed(cls, table: Table, name: str) -> Marginal:
        """A column's own frequencies."""
        column = table.stored(name)
        if column.dtype == object:
            values, which = distinct_values(column, name)
            counts = np.bincount(which)
        else:
            values, counts = np.unique(column, return_counts=True)
        return cls(values, counts, table.length, False, table.column_types(name), table.length - len(column))

    def filled(self, fill: float | None) -> Marginal:
        """With a sparse matrix's absent entries read as a model's `sparse_fill` says."""
        if not self.absent:
            return self
        value = absent_value(fill, self.values.dtype)
        values, counts = _merged(np.append(self.values, value), np.append(self.counts, self.absent))
        return replace(self, values=values, counts=counts, absent=0)

    def read_by(self, domain: Domain, fill: float | None = None) -> Marginal:
        """The same marginal in the values that a model takes these for, which are plainer to write."""
        own = self.filled(fill)
        values = domain.read(own.values)
        if values is own.values:
            return own
        values, counts = _merged(values, own.counts) if values.dtype == object else (values, own.counts)
        return replace(own, values=values, counts=counts)

    def _pairs(self) -> list[tuple[Any, Fraction]]:
        values = [None if is_missing(value) else value for value in as_objects(self.values).tolist()]
        counts = self.counts.tolist()
        if self.absent:
            values, counts = [Sparse.ABSENT, *values], [self.absent, *counts]
        share = {count: Fraction(count, self.total) for count in set(counts)}
        return [(value, share[count]) for value, count in zip(values, counts, strict=True)]

    @cached_property
    def shares(self) -> dict[Any, Fraction]:
        """Each value's probability. None stands for a missing value."""
        shares: dict[Any, Fraction] = {}
        for value, share in self._pairs():
            shares[value] = shares[value] + share if value in shares else share
        return shares

    @cached_property
    def _spelled(self) -> str | list[list[Any]]:
        if self.declared_binary:
            return to_text(self.shares[1])
        return [[write_value(simplest(value)), to_text(share)] for value, share in self._pairs()]

    def spelled(self) -> str | list[list[Any]]:
        """In JSON's types. Witnesses share their marginals, so each is spelled once and then copied."""
        return self._spelled if isinstance(self._spelled, str) else list(map(list, self._spelled))

    @cached_property
    def probability(self) -> Fraction | None:
        """P(feature = 1), if the feature takes only the values 0 and 1."""
        ones = 0
        for value, count in zip(self.values, self.counts, strict=True):
            if (label := as_label(value)) not in (0, 1):
                return None
            ones += int(count) * int(label)
        return None if self.absent else Fraction(ones, self.total)

    def summary(self) -> Fraction | str:
        """P(feature = 1), or else the likeliest values, to show in a table."""
        if self.probability is not None:
            return self.probability
        top = np.argsort(-self.counts, kind="stable")[:_SUMMARY]
        likeliest = replace(self, values=self.values[top], counts=self.counts[top])._pairs()
        listed = [f"{'missing' if value is None else shown(value)}: {shown(p)}" for value, p in likeliest]
        rest = len(self.values) - len(top)
        return ", ".join(listed) + (f" and {rest:,} more" if rest else "")

    def masses(self, domain: Domain, name: str) -> np.ndarray:
        """The count in each of a model's cells."""
        if self.declared_binary and isinstance(domain, Binary) and self.total < 2**62:
            return self.counts.astype(np.int64)
        if self.declared_binary and isinstance(domain, Numeric) and domain.bit_cells and self.total < 2**62:
            masses = np.zeros(domain.size, dtype=np.int64)
            for cell, count in zip(domain.bit_cells, self.counts, strict=True):
                masses[cell] += count
            return masses
        if self.absent:
            absent_value(None, self.values.dtype)  # raises: no model has said what they mean
        if self.declared_binary and (evidence := domain.beyond_binary()):
            raise not_binary(name, f"the model {evidence}")
        check_type(domain.refuses, self.column_types, name, "the distribution's table")
        occurs = self.counts != 0
        masses = np.zeros(domain.size, dtype=np.int64 if self.total < 2**62 else object)
        np.add.at(masses, domain.encode(self.values[occurs], name), self.counts[occurs].astype(masses.dtype))
        return masses

    def check_entities(self, column: np.ndarray, name: str) -> None:
        """Refuse entities' values that contradict a claim to be binary."""
        if self.declared_binary:
            plain = column.dtype != object
            for value in column[(column != 0) & (column != 1)] if plain else distinct_values(column, name)[0]:
                if as_label(value) not in (0, 1):
                    raise not_binary(name, f"the entity has the value {brief(value)}")

    def towards(self, other: Marginal, step: Fraction | int) -> Marginal:
        """The mixture that gives `other` the weight `step`."""
        if step in (0, 1):
            return other if step else self
        if self.declared_binary and other.declared_binary:
            return Marginal.bernoulli((1 - step) * self.shares[1] + step * other.shares[1])
        ours, theirs = (step.denominator - step.numerator) * other.total, step.numerator * self.total
        scaled = np.append(self.counts.astype(object) * ours, other.counts.astype(object) * theirs)
        values, counts = _merged(joined(self.values, other.values), scaled)
        absent = self.absent * ours + other.absent * theirs
        common = math.gcd(absent, *counts)
        total = step.denominator * self.total * other.total
        return Marginal(values, counts // common, total // common, absent=absent // common)


Segment = tuple[Marginal, Marginal]
"""Two marginals, which stand for all their mixtures."""


def _merged(values: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each value once, with the sum of its counts."""
    distinct, which = distinct_values(values, "a feature")
    sums = np.zeros(len(distinct), dtype=counts.dtype)
    np.add.at(sums, which, counts)
    return distinct, sums


def not_binary(name: str, evidence: str) -> ExactShapError:
    """The error for a feature that was given one probability, although it has other values than 0 and 1."""
    return ExactShapError(
        f"a single probability or interval says that {name!r} is 0 or 1, but {evidence}: "
        "give a probability for each value, or use a Band or a Drift"
    )
