"""A causal model with intervals on its numbers, as a region that every question can be asked about."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import singledispatch
from typing import Any

from exactshap._support.about import About
from exactshap._support.deadline import Deadline
from exactshap._support.rationals import Number, as_fraction
from exactshap._support.report import shown
from exactshap.causal.game import CausalModel, Conditioning, Options, quantity
from exactshap.causal.loading import Causes, as_causal_model
from exactshap.causal.predictors import Predictor
from exactshap.causal.reading import read_model
from exactshap.data.rows import Table
from exactshap.data.types import Rows
from exactshap.distributions.confidence import miss_probability, percent
from exactshap.errors import ExactShapError, brief
from exactshap.objective import Point
from exactshap.objective.family import ScoreFamily
from exactshap.regions.region import Pose, Region
from exactshap.robustness.problem import Problem
from exactshap.solvers import box

Ends = tuple[Fraction, Fraction]
Given = dict[Any, Ends]
"""The interval of each uncertain number."""
Ranges = Mapping[Any, Sequence[Number] | Number]
"""For some edges or table entries, (low, high) or a single number."""


class UncertainNumbers(ABC):
    """The numbers of one kind of causal model that can be given intervals."""

    noun: str
    """What they are called, such as "edge weights"."""

    @abstractmethod
    def read(self, key: Any, given: Any) -> tuple[Hashable, Ends]:
        """The number that a user's key names, and its interval."""

    @abstractmethod
    def around(self, radius: Fraction, relative: bool) -> dict[Any, Ends]:
        """Each number ± the radius."""

    @abstractmethod
    def confidence_intervals(self, rows: Table, risk: float) -> dict[Any, Ends]:
        """Intervals from data. The probability that any of them misses is at most `risk`."""

    @abstractmethod
    def family(
        self, given: Given, predictor: Predictor, options: Options, entity: Table, deadline: Deadline
    ) -> ScoreFamily[Any]:
        """The entity's values, as variable k moves the k-th given number from its low to its high end."""


@singledispatch
def uncertain_numbers(causes: CausalModel) -> UncertainNumbers:
    """A kind adds itself with `@uncertain_numbers.register(ItsCausalModel)`."""
    kinds = " or a ".join(kind.__name__ for kind in uncertain_numbers.registry if kind is not object)
    raise ExactShapError(f"intervals need a {kinds}, not a {type(causes).__name__}")


class DescribedRanges(dict[Any, Ends]):
    """Intervals that say where they came from, for as long as they are not edited."""

    def __init__(self, intervals: dict[Any, Ends], description: str) -> None:
        super().__init__(intervals)
        self.original, self.description = intervals, description


def around(scm: Causes, radius: Number, *, relative: bool = False) -> dict[Any, Ends]:
    """Intervals of ± radius on each edge weight of a linear SCM, or each entry of a network's binary nodes.

    Parameters:
        scm: A `LinearSCM`, a `BayesianNetwork`, or a file that `causal.load` reads.
        radius: How far each number may move. Probabilities stay within [0, 1].
        relative: Take the radius as a share of the weight's size, or of the smaller probability in the
            entry's row. A weight of 0, or a probability of 0 or 1, then stays as it is.

    Returns:
        A mapping from each edge or entry to (low, high), for `causal.shap_intervals` and the other questions.

    Guarantee:
        The ends are exact fractions.

    Cost:
        Linear in the number of edges or entries.

    Example:
        >>> from exactshap import causal
        >>> causal.around(causal.LinearSCM({("a", "b"): -2}), "1/10", relative=True)
        {('a', 'b'): (Fraction(-11, 5), Fraction(-9, 5))}
    """
    numbers = uncertain_numbers(as_causal_model(scm))
    if (reach := as_fraction(radius, "the radius")) < 0:
        raise ExactShapError(f"the radius is {brief(radius)}, but must be 0 or more")
    width = f"{shown(100 * reach)}%" if relative else shown(reach)
    return DescribedRanges(numbers.around(reach, relative), f"{numbers.noun} ± {width}")


def confidence_intervals(rows: Rows, scm: Causes, confidence: Number = 0.95) -> dict[Any, Ends]:
    """Confidence intervals for a linear SCM's edge weights, or for the entries of a network's binary nodes.

    Parameters:
        rows: The data, to which the causal model's graph is fitted.
        scm: A `LinearSCM`, a `BayesianNetwork`, or a file that `causal.load` reads.
        confidence: The probability that all the intervals hold at once.

    Returns:
        A mapping from each edge or entry to (low, high), for `causal.shap_intervals` and the other questions.

    Guarantee:
        These are Student's t or Clopper–Pearson intervals with Bonferroni's correction, rounded outwards.
        They assume that the graph is right, the rows independent, and an SCM's noise Gaussian.

    Cost:
        That of fitting the model.

    Example:
        >>> from exactshap import causal
        >>> coin = causal.BayesianNetwork({"heads": {"table": 0.5}})
        >>> causal.confidence_intervals({"heads": [0, 1] * 50}, coin)
        {'heads=1': (Fraction(4979, 12500), Fraction(7521, 12500))}
    """
    numbers, table = uncertain_numbers(as_causal_model(scm)), Table.of(rows)
    found = numbers.confidence_intervals(table, miss_probability(confidence))
    level, sample = percent(confidence), quantity(table.length, "row")
    return DescribedRanges(found, f"{level} confidence intervals on the {numbers.noun} from {sample}")


@dataclass(frozen=True, eq=False)
class Uncertainty(Region):
    """The causal models whose numbers lie in given intervals."""

    scm: Causes
    intervals: Ranges
    conditioning: Conditioning = "causal"
    asymmetric: bool = False
    output: int | None = None

    def prepare(self, model: Any, method: str) -> Pose:
        options = Options(self.conditioning, self.asymmetric)
        if options.conditioning == "conditional":
            raise ExactShapError(
                "conditional values are not multilinear in a causal model's numbers, so they have no exact"
                " intervals: use causal or marginal conditioning"
            )
        causes, intervals = as_causal_model(self.scm), self.intervals
        numbers, predictor = uncertain_numbers(causes), read_model(model, causes.features, self.output)
        given, solver = _read_intervals(intervals, numbers), box.solver(method)
        region = f"given intervals on {len(given):,} of the {numbers.noun}"
        if isinstance(intervals, DescribedRanges) and intervals == intervals.original:
            region = intervals.description
        about = About(predictor.output, f"{options.variant} values under a {causes.description}", region)
        return lambda entity, deadline: Problem(
            numbers.family(given, predictor, options, entity, deadline), solver, about
        )


def _read_intervals(intervals: Ranges, numbers: UncertainNumbers) -> Given:
    if not isinstance(intervals, Mapping):
        raise ExactShapError(f"intervals map each edge or table entry to (low, high), not {brief(intervals)}")
    found: Given = {}
    for key, given in intervals.items():
        place, ends = numbers.read(key, given)
        if place in found:
            raise ExactShapError(f"{brief(key)} and another key both give one number its interval: keep one")
        found[place] = ends
    return found


def numbers_at(given: Given, point: Point) -> dict[Any, Fraction]:
    """Each uncertain number, at a point whose coordinates run from 0 at the low end to 1 at the high end."""
    moved = zip(given.items(), point, strict=True)
    return {
        key: low if z == 0 else high if z == 1 else low + z * (high - low) for (key, (low, high)), z in moved
    }
