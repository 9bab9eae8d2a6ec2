"""The six questions of `exactshap`, asked over intervals on a causal model's numbers."""

from __future__ import annotations

from typing import Any, TypedDict, Unpack, overload

from exactshap._support.rationals import Number
from exactshap.api import questions as api
from exactshap.api.batch import Batch
from exactshap.causal.game import Conditioning
from exactshap.causal.loading import Causes
from exactshap.causal.reading import Explained
from exactshap.causal.uncertainty.region import Ranges, Uncertainty
from exactshap.data.types import Array, Entity, Frame, ManyRows, Rows
from exactshap.robustness.decisions import Verdict
from exactshap.robustness.ranges import Intervals
from exactshap.robustness.ranking import Ranking

One = Entity | Array | Frame


class GameSettings(TypedDict, total=False):
    """The keywords that define the game."""

    conditioning: Conditioning
    asymmetric: bool
    output: int | None


class Settings(GameSettings, total=False):
    method: api.Method
    time_limit: float | None


class IntervalSettings(GameSettings, api.IntervalsOptions): ...


class RankingSettings(GameSettings, api.RankingOptions): ...


@overload
def shap_intervals(  # type: ignore[overload-overlap]
    model: Explained, entity: Entity, scm: Causes, intervals: Ranges, **settings: Unpack[IntervalSettings]
) -> Intervals: ...
@overload
def shap_intervals(
    model: Explained, entity: ManyRows, scm: Causes, intervals: Ranges, **settings: Unpack[IntervalSettings]
) -> Batch[Intervals]: ...
@overload
def shap_intervals(
    model: Explained, entity: Array, scm: Causes, intervals: Ranges, **settings: Unpack[IntervalSettings]
) -> Intervals | Batch[Intervals]: ...
def shap_intervals(
    model: Explained, entity: Rows, scm: Causes, intervals: Ranges, **settings: Unpack[IntervalSettings]
) -> Intervals | Batch[Intervals]:
    """The least and greatest causal value of each feature, when the causal model's numbers are uncertain.

    Parameters:
        model: As for `causal.shap_values`. On a `LinearSCM` it must be linear.
        entity: The instance to explain, or a table of them.
        scm: A `LinearSCM`, a `BayesianNetwork`, or a file that `causal.load` reads.
        intervals: A mapping from edges, or from table entries of binary nodes, to (low, high). The other
            numbers stay as they are, and so do an SCM's means. `around` and `confidence_intervals` make one.
        settings: The keywords `conditioning` ("causal" or "marginal"), `asymmetric` and `output` of
            `causal.shap_values`, and `features`, `method`, `time_limit` and `n_jobs` of
            `exactshap.shap_intervals`.

    Returns:
        `Intervals` whose ends come with causal models that attain them, or a `Batch` of those for a table.

    Guarantee:
        The bounds are proved unless `method="ilp"`. A tight interval is the exact range.

    Cost:
        At worst, exponential in the number of intervals.

    Example:
        >>> from exactshap import causal
        >>> scm = causal.LinearSCM({("season", "heat"): 2})
        >>> causal.shap_intervals({"heat": 3}, [1, 5], scm, {("season", "heat"): (1, 3)})["season"]
        [3/2, 9/2]
    """
    return api.shap_intervals(**_over(model, entity, scm, intervals, **settings))


def reaches(
    model: Explained,
    entity: One,
    scm: Causes,
    intervals: Ranges,
    feature: str,
    threshold: Number,
    **settings: Unpack[Settings],
) -> Verdict:
    """Whether a feature's value is at least a threshold under some causal model within the intervals.

    Parameters:
        model, entity, scm, intervals, settings: As for `causal.shap_intervals`.
        feature: The feature's name.
        threshold: A number, which is read exactly.

    Returns:
        A `Verdict`. If it is yes, its witness is such a causal model.

    Guarantee:
        Witnesses are checked exactly, and the rest is proved unless `method="ilp"`.

    Cost:
        At most about that of one interval.

    Example:
        >>> from exactshap import causal
        >>> scm, doubt = causal.LinearSCM({("a", "b"): 2}), {("a", "b"): (-1, 3)}
        >>> causal.reaches({"b": 1}, [1, 5], scm, doubt, "a", 2).answer
        False
    """
    return api.reaches(
        feature=feature, threshold=threshold, **_over(model, entity, scm, intervals, **settings)
    )


def is_ambiguous(
    model: Explained, entity: One, scm: Causes, intervals: Ranges, feature: str, **settings: Unpack[Settings]
) -> Verdict:
    """Whether a feature's value is negative under one causal model and positive under another.

    Parameters:
        model, entity, scm, intervals, settings: As for `causal.shap_intervals`.
        feature: The feature's name.

    Returns:
        A `Verdict`. If it is yes, its witnesses are two such causal models, in that order.

    Guarantee:
        Witnesses are checked exactly, and the rest is proved unless `method="ilp"`.

    Cost:
        At most about that of one interval.

    Example:
        >>> from exactshap import causal
        >>> scm, doubt = causal.LinearSCM({("a", "b"): 2}), {("a", "b"): (-1, 3)}
        >>> causal.is_ambiguous({"b": 1}, [1, 5], scm, doubt, "a").answer
        True
    """
    return api.is_ambiguous(feature=feature, **_over(model, entity, scm, intervals, **settings))


def is_irrelevant(
    model: Explained, entity: One, scm: Causes, intervals: Ranges, feature: str, **settings: Unpack[Settings]
) -> Verdict:
    """Whether a feature's value is exactly 0 under some causal model within the intervals.

    Parameters:
        model, entity, scm, intervals, settings: As for `causal.shap_intervals`.
        feature: The feature's name.

    Returns:
        A `Verdict`. If it is yes, its witness is such a causal model.

    Guarantee:
        Witnesses are checked exactly, and the rest is proved unless `method="ilp"`.

    Cost:
        At most about that of one interval.

    Example:
        >>> from exactshap import causal
        >>> scm, doubt = causal.LinearSCM({("a", "b"): 2}), {("a", "b"): (-1, 3)}
        >>> causal.is_irrelevant({"b": 1}, [1, 5], scm, doubt, "a").answer
        True
    """
    return api.is_irrelevant(feature=feature, **_over(model, entity, scm, intervals, **settings))


def dominates(
    model: Explained,
    entity: One,
    scm: Causes,
    intervals: Ranges,
    a: str,
    b: str,
    **settings: Unpack[Settings],
) -> Verdict:
    """Whether a's value is at least b's under every causal model within the intervals.

    Parameters:
        model, entity, scm, intervals, settings: As for `causal.shap_intervals`.
        a, b: The names of two features.

    Returns:
        A `Verdict`. If it is no, its witness is a causal model under which b's value is greater.

    Guarantee:
        Witnesses are checked exactly, and the rest is proved unless `method="ilp"`.

    Cost:
        At most about that of one interval.

    Example:
        >>> from exactshap import causal
        >>> scm, doubt = causal.LinearSCM({("a", "b"): 2}), {("a", "b"): (-1, 3)}
        >>> causal.dominates({"b": 1}, [1, 5], scm, doubt, "b", "a").answer
        True
    """
    return api.dominates(a=a, b=b, **_over(model, entity, scm, intervals, **settings))


@overload
def ranking(  # type: ignore[overload-overlap]
    model: Explained, entity: Entity, scm: Causes, intervals: Ranges, **settings: Unpack[RankingSettings]
) -> Ranking: ...
@overload
def ranking(
    model: Explained, entity: ManyRows, scm: Causes, intervals: Ranges, **settings: Unpack[RankingSettings]
) -> Batch[Ranking]: ...
@overload
def ranking(
    model: Explained, entity: Array, scm: Causes, intervals: Ranges, **settings: Unpack[RankingSettings]
) -> Ranking | Batch[Ranking]: ...
def ranking(
    model: Explained, entity: Rows, scm: Causes, intervals: Ranges, **settings: Unpack[RankingSettings]
) -> Ranking | Batch[Ranking]:
    """The order of the features' values that holds under every causal model within the intervals.

    Parameters:
        model, entity, scm, intervals, settings: As for `causal.shap_intervals`.
        by: A keyword: "value", which is the default, or "magnitude" to ignore signs.

    Returns:
        A `Ranking`, or a `Batch` of them for a table.

    Guarantee:
        Witnesses are checked exactly, and the rest is proved unless `method="ilp"`.

    Cost:
        At most that of an interval for each pair of features.

    Example:
        >>> from exactshap import causal
        >>> scm, doubt = causal.LinearSCM({("a", "b"): 2}), {("a", "b"): (-1, 3)}
        >>> causal.ranking({"b": 1}, [1, 5], scm, doubt).top(1)
        ['b']
    """
    return api.ranking(**_over(model, entity, scm, intervals, **settings))


def _over(model: Explained, entity: Rows, scm: Causes, intervals: Ranges, **settings: Any) -> dict[str, Any]:
    """The arguments of the general question: the region takes those that define the game."""
    game = {name: settings.pop(name) for name in GameSettings.__annotations__ if name in settings}
    return {"model": model, "entity": entity, "region": Uncertainty(scm, intervals, **game), **settings}
