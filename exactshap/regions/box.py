"""The region in which each probability has an interval."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from exactshap._support.deadline import Deadline
from exactshap._support.rationals import Number, as_fraction, as_interval, as_probability, to_text
from exactshap._support.report import entry, plain, shown
from exactshap.circuit import Circuit
from exactshap.data.columns import absent_value
from exactshap.data.names import Naming, match
from exactshap.data.rows import Table
from exactshap.data.types import Array, Labelled, Rows
from exactshap.data.value_json import read_value, write_value
from exactshap.data.values import is_single
from exactshap.distributions.confidence import binomial_interval, miss_probability, percent
from exactshap.distributions.marginal import Marginal, Segment
from exactshap.distributions.product import Probabilities, Product, as_product, named_items, sample
from exactshap.errors import ExactShapError, brief, listing
from exactshap.models.load import load
from exactshap.regions.region import Pose
from exactshap.regions.segments import SegmentRegion
from exactshap.regions.shares import Ends, ValueIntervals, box_bins, value_intervals
from exactshap.robustness.problem import Problem
from exactshap.scores.games import cell_masses, entity_cells

_ENDS = ("low", "high")
_NEVER, _ALWAYS = Fraction(0), Fraction(1)


class Box(SegmentRegion, Mapping[str, Any]):
    """A region in which each probability lies in an interval.

    Features are independent, and each marginal can vary regardless of the others. A box works like a
    dictionary from each feature's name to its interval.

    Parameters:
        intervals: For a feature that is 0 or 1, the interval of its probability of being 1: `(low, high)`,
            `{"low": …, "high": …}`, or one number if it is known. For any other, a mapping from its values
            to their intervals, within which the probabilities also sum to 1. A data frame with the columns
            "low" and "high" works too.
        description: What results call the box.

    Guarantee:
        The ends are kept exactly. A float means its shortest decimal, so 0.1 is 1/10.

    Cost:
        Linear in the number of features.

    Example:
        >>> import exactshap as es
        >>> es.Box({"x": (0.4, 0.6), "y": "1/3"})["x"]
        (Fraction(2, 5), Fraction(3, 5))
    """

    naming = Naming.TYPED
    _sparse = False
    """Whether it counted a sparse matrix's absent entries as zeros."""

    def __init__(
        self,
        intervals: Mapping[str, Number | Sequence[Number] | Mapping[Any, Any] | Labelled | Array] | Labelled,
        *,
        description: str = "given box",
    ) -> None:
        if hasattr(intervals, "columns"):
            if set(getattr(intervals, "columns", ())) != set(_ENDS):
                raise ExactShapError("a Box takes intervals: for a table of data, use Box.from_data(rows)")
            intervals = intervals.T  # type: ignore[union-attr]
        self._intervals = {n: _entry(given, n) for n, given in named_items(intervals, "a Box").items()}
        self.description = description

    @classmethod
    def around(cls, product: Product | Probabilities, radius: Number) -> Box:
        """The box in which every probability may be off by the same amount.

        Parameters:
            product: Each feature's probability of being 1.
            radius: How far each may move, up or down.

        Returns:
            A `Box` of each probability ± `radius`, cut off at 0 and 1.

        Guarantee:
            The ends are exact.

        Cost:
            Linear in the number of features.

        Example:
            >>> import exactshap as es
            >>> es.Box.around({"x": 0.5, "y": 0.95}, 0.1)
            Box({'x': ('2/5', '3/5'), 'y': ('17/20', '1')})
        """
        reach = as_fraction(radius, "the radius")
        if reach < 0:
            raise ExactShapError(f"the radius is {brief(radius)}, but must be 0 or more")
        description = f"box of radius {shown(reach)}"
        return cls._widening(
            as_product(product),
            lambda p: (max(p - reach, _NEVER), min(p + reach, _ALWAYS)),
            description,
        )

    @classmethod
    def from_data(cls, rows: Rows, confidence: Number = 0.95) -> Box:
        """A confidence box for the probabilities behind a sample.

        Parameters:
            rows: Independent draws from the population, in which every column is 0 or 1.
            confidence: The least probability that the box holds the truth.

        Returns:
            A `Box` with a Clopper–Pearson interval for each column, rounded outwards to short decimals.

        Guarantee:
            With at least that probability, it holds all the true probabilities at once. The columns share the
            risk of a miss equally (Bonferroni's correction).

        Cost:
            That of sorting each column.

        Example:
            >>> import exactshap as es
            >>> es.Box.from_data({"x": [0, 1] * 50}).description
            '95% box from 100 rows'
        """
        table = sample(rows)
        size, risk = table.length, miss_probability(confidence) / max(len(table.columns), 1)
        description = f"{percent(confidence)} box from {size:,} rows"
        centre = Product.from_data(table)
        return cls._widening(centre, lambda p: binomial_interval(int(p * size), size, risk), description)

    @classmethod
    def _widening(
        cls, centre: Product, interval: Callable[[Fraction], Sequence[Number]], description: str
    ) -> Box:
        intervals = {name: interval(_probability(m.filled(0), name)) for name, m in centre.marginals.items()}
        box = cls(intervals, description=description)
        box.naming, box._sparse = centre.naming, any(m.absent for m in centre.marginals.values())
        return box

    def prepare(self, model: Any, method: str) -> Pose:
        circuit = load(model)
        intervals = self._select(circuit)
        if not any(isinstance(own, dict) for own in intervals):
            return super().prepare(circuit, method)
        from exactshap.regions.binned import pose_bins  # only now, to keep the usual box quick to start

        bins = box_bins(circuit, intervals)
        centre = [own.sample for own in bins]
        cell_masses(circuit, centre)  # refuses one interval for a feature that is not binary
        pose = pose_bins(
            circuit, bins, self.semivalue, method, self.description, "a Box with intervals on values"
        )

        def checked(entity: Table, deadline: Deadline) -> Problem[Any]:
            entity_cells(circuit, entity, [[marginal] for marginal in centre])
            return pose(entity, deadline)

        return checked

    def segments(self, circuit: Circuit) -> list[Segment]:
        """The two ends of each feature's marginal."""
        segments = []
        for name, own in zip(circuit.features, self._select(circuit), strict=True):
            if isinstance(own, dict):
                raise ExactShapError(
                    f"this takes a Box of features that are 0 or 1, but {name!r} has intervals on its values"
                )
            segments.append((Marginal.bernoulli(own[0]), Marginal.bernoulli(own[1])))
        return segments

    def _select(self, circuit: Circuit) -> list[Ends | ValueIntervals]:
        circuit.refuse_groups("scores over a Box", "a Box bounds each column alone, so use a Drift")
        if self._sparse and absent_value(circuit.sparse_fill, np.dtype(float)) != 0:
            raise ExactShapError(
                "a Box needs features that are 0 or 1, but this model reads a sparse matrix's absent entries "
                "as missing: use a Band or a Drift"
            )
        return [self[name] for name in match(self._intervals, self.naming, circuit.features, "the box")]

    def to_dict(self) -> dict[str, Any]:
        """A JSON-serialisable dictionary. Pass it to `Box` to rebuild the box."""
        return {
            name: [[write_value(v), plain(ends)] for v, ends in own.items()]
            if isinstance(own, dict)
            else plain(own)
            for name, own in self.items()
        }

    def title(self) -> str:
        others = ", or for each value's" * any(isinstance(own, dict) for own in self._intervals.values())
        return f"An interval for each feature's probability of being 1{others} ({self.description})"

    def table(self) -> dict[str, Any]:
        rows: list[tuple[str, Ends]] = []
        for name, own in self.items():
            rows += (
                [(f"{name}[{v}]", ends) for v, ends in own.items()]
                if isinstance(own, dict)
                else [(name, own)]
            )
        lows, highs = ([ends[side] for _, ends in rows] for side in (0, 1))
        return {"feature": [label for label, _ in rows], "low": lows, "high": highs}

    def __getitem__(self, name: str) -> Ends | ValueIntervals:
        own = entry(self._intervals, name)
        return dict(own) if isinstance(own, dict) else own

    def __iter__(self) -> Iterator[str]:
        return iter(self._intervals)

    def __len__(self) -> int:
        return len(self._intervals)

    def __repr__(self) -> str:
        return f"Box({ {name: _spelled(own) for name, own in self.items()} })"


def _spelled(own: Ends | ValueIntervals) -> Any:
    return (
        {v: _spelled(ends) for v, ends in own.items()} if isinstance(own, dict) else tuple(map(to_text, own))
    )


def _entry(given: Any, name: str) -> Ends | ValueIntervals:
    """One interval, or values with theirs, as a mapping or as the pairs that `to_dict` writes."""
    if hasattr(given, "items"):
        pairs = list(given.items())
        if {key for key, _ in pairs} == set(_ENDS) and all(is_single(end) for _, end in pairs):
            return _interval(given, name)
    elif (
        isinstance(given, list) and given and all(isinstance(p, list | tuple) and len(p) == 2 for p in given)
    ):
        pairs = [(read_value(value), ends) for value, ends in given]
    else:
        return _interval(given, name)
    return value_intervals([(value, _interval(ends, f"{name}[{value}]")) for value, ends in pairs], name)


def _interval(given: Any, name: str) -> Ends:
    return as_interval(given, f"the interval of {name!r}", as_probability)


def _probability(marginal: Marginal, name: str) -> Fraction:
    if marginal.probability is None:
        raise ExactShapError(
            f"a Box needs features that are 0 or 1, but {name!r} takes {listing(marginal.shares, 4)}: "
            "use a Band or a Drift"
        )
    return marginal.probability
