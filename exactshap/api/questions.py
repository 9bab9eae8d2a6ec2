"""Questions about an entity's scores over a region of distributions. Each works on any `Region`."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Literal, TypedDict, Unpack, overload

from exactshap._support.rationals import Number
from exactshap.api.asking import ask, ask_rows, limited, pose
from exactshap.api.batch import Batch
from exactshap.data.types import Array, Entity, Frame, ManyRows, Rows
from exactshap.distributions import Product
from exactshap.models.load import Model, load
from exactshap.regions.box import Box
from exactshap.regions.region import Region
from exactshap.robustness import decisions, intervals, stability
from exactshap.robustness import ranking as rankings
from exactshap.robustness.decisions import Verdict
from exactshap.robustness.ranges import Intervals
from exactshap.robustness.ranking import By, Ranking
from exactshap.robustness.stability import Radius
from exactshap.scores.indices import IndexLike
from exactshap.scores.response import Scale

Method = Literal["auto", "branch", "enumerate", "sat", "ilp"]


class _SearchOptions(TypedDict, total=False):
    index: IndexLike
    method: Method
    scale: Scale
    time_limit: float | None
    n_jobs: int | None


class IntervalsOptions(_SearchOptions, total=False):
    """The keywords of `shap_intervals`."""

    features: Sequence[str] | None


class RankingOptions(_SearchOptions, total=False):
    """The keywords of `ranking`."""

    by: By


@overload
def shap_intervals(  # type: ignore[overload-overlap]  # text is both a value and a sequence
    model: Model, entity: Entity, region: Region | Product, **options: Unpack[IntervalsOptions]
) -> Intervals: ...
@overload
def shap_intervals(
    model: Model, entity: ManyRows, region: Region | Product, **options: Unpack[IntervalsOptions]
) -> Batch[Intervals]: ...
@overload
def shap_intervals(
    model: Model, entity: Array, region: Region | Product, **options: Unpack[IntervalsOptions]
) -> Intervals | Batch[Intervals]: ...
def shap_intervals(
    model: Model,
    entity: Rows,
    region: Region | Product,
    *,
    features: Sequence[str] | None = None,
    index: IndexLike = "shapley",
    method: Method = "auto",
    scale: Scale = "model",
    time_limit: float | None = None,
    n_jobs: int | None = None,
) -> Intervals | Batch[Intervals]:
    """The least and greatest SHAP score of each feature over a region of distributions.

    Parameters:
        model: Anything that `load` reads.
        entity: The instance to explain, or a table of them.
        region: The distributions to consider, such as a `Population` or a `Box`. Any `Region` works.
        features: The features to answer for, by default all. It may hold an `interaction` or a `difference`.
        index: Which score: "shapley", "banzhaf", or another from `exactshap.indices`.
        method: How to search. The default is exact, and suits any problem.
        scale: "response" rescales the scores to add up to a probability or a mean. It needs whole rows.
        time_limit: Seconds for the whole call.
        n_jobs: How many workers share a table's rows. -1 means all cores.

    Returns:
        `Intervals` for one entity, or a `Batch` of them for a table.

    Guarantee:
        The bounds are proved unless `method="ilp"`. A tight interval is the exact range. If a search cannot
        finish, its interval is wider than the range, and the result says so and why.
        For a `Population`, the statements hold at its confidence instead.

    Cost:
        NP-hard, so exponential at worst. In practice, the region's width matters more than the model's size.
        Over whole rows it is polynomial: about that of the scores against the table.

    Example:
        >>> import exactshap as es
        >>> model = es.from_formula("~(x & y | x & z | y & z)")
        >>> region = es.Box({"x": (0.4, 0.6), "y": (0.4, 0.6), "z": (0.1, 0.2)})
        >>> es.shap_intervals(model, {"x": 0, "y": 0, "z": 0}, region)["z"]
        [11/375, 9/125]
    """
    question = partial(intervals.intervals, features=features)
    return ask_rows(question, model, entity, region, method, time_limit, n_jobs, scale, index)


def reaches(
    model: Model,
    entity: Entity | Array | Frame,
    region: Region | Product,
    feature: str,
    threshold: Number,
    *,
    index: IndexLike = "shapley",
    method: Method = "auto",
    scale: Scale = "model",
    time_limit: float | None = None,
) -> Verdict:
    """Whether a feature's score is at least a threshold under some distribution in the region.

    Parameters:
        model: Anything that `load` reads.
        entity: The instance to explain.
        region: The distributions to consider, such as a `Population` or a `Box`. Any `Region` works.
        feature: The feature's name, an `interaction` or a `difference`.
        threshold: A number, or text such as "1/3". It is read exactly.
        index: Which score: "shapley", "banzhaf", or another from `exactshap.indices`.
        method: How to search. The default is exact, and suits any problem.
        scale: "response" rescales the scores to add up to a probability or a mean. It needs whole rows.
        time_limit: Seconds for the whole call.

    Returns:
        A `Verdict`. If it is yes, its witness is such a distribution.

    Guarantee:
        Witnesses are checked exactly, and an answer without one is proved unless `method="ilp"`. A search
        that cannot finish gives the answer None, and says why.
        For a `Population`, the statements hold at its confidence instead.

    Cost:
        At most about that of one interval, since the search stops as soon as the answer is known.

    Example:
        >>> import exactshap as es
        >>> region = es.Box({"x": (0.2, 0.4), "y": (0.5, 1)})
        >>> es.reaches(es.from_formula("x & y"), [1, 1], region, "x", 0.8).answer
        True
    """
    question = partial(decisions.reaches, feature=feature, threshold=threshold)
    return ask(question, model, entity, region, method, time_limit, scale, index)


def is_ambiguous(
    model: Model,
    entity: Entity | Array | Frame,
    region: Region | Product,
    feature: str,
    *,
    index: IndexLike = "shapley",
    method: Method = "auto",
    scale: Scale = "model",
    time_limit: float | None = None,
) -> Verdict:
    """Whether a feature's score is negative under one distribution in the region and positive under another.

    Parameters:
        model: Anything that `load` reads.
        entity: The instance to explain.
        region: The distributions to consider, such as a `Population` or a `Box`. Any `Region` works.
        feature: The feature's name, an `interaction` or a `difference`.
        index: Which score: "shapley", "banzhaf", or another from `exactshap.indices`.
        method: How to search. The default is exact, and suits any problem.
        scale: "response" rescales the scores to add up to a probability or a mean. It needs whole rows.
        time_limit: Seconds for the whole call.

    Returns:
        A `Verdict`. If it is yes, its witnesses are two such distributions, the negative one first.

    Guarantee:
        Witnesses are checked exactly, and an answer without one is proved unless `method="ilp"`. A search
        that cannot finish gives the answer None, and says why.
        For a `Population`, the statements hold at its confidence instead.

    Cost:
        At most about that of one interval, since the search stops as soon as the answer is known.

    Example:
        >>> import exactshap as es
        >>> region = es.Box({"x": (0.2, 0.4), "y": (0.5, 1)})
        >>> es.is_ambiguous(es.from_formula("x & y"), [1, 1], region, "x").answer
        False
    """
    question = partial(decisions.is_ambiguous, feature=feature)
    return ask(question, model, entity, region, method, time_limit, scale, index)


def is_irrelevant(
    model: Model,
    entity: Entity | Array | Frame,
    region: Region | Product,
    feature: str,
    *,
    index: IndexLike = "shapley",
    method: Method = "auto",
    scale: Scale = "model",
    time_limit: float | None = None,
) -> Verdict:
    """Whether a feature's score is exactly 0 under some distribution in the region.

    A yes does not mean that the model ignores the feature. In logic-based explanation, as in the work of
    Huang and Marques-Silva, "irrelevant" means something else: that no minimal sufficient reason holds the
    feature. Neither meaning implies the other.

    Parameters:
        model: Anything that `load` reads.
        entity: The instance to explain.
        region: The distributions to consider, such as a `Population` or a `Box`. Any `Region` works.
        feature: The feature's name, an `interaction` or a `difference`.
        index: Which score: "shapley", "banzhaf", or another from `exactshap.indices`.
        method: How to search. The default is exact, and suits any problem.
        scale: "response" rescales the scores to add up to a probability or a mean. It needs whole rows.
        time_limit: Seconds for the whole call.

    Returns:
        A `Verdict`. If it is yes, its witness is such a distribution.

    Guarantee:
        Witnesses are checked exactly, and an answer without one is proved unless `method="ilp"`. A search
        that cannot finish gives the answer None, and says why.
        For a `Population`, the statements hold at its confidence instead.

    Cost:
        At most about that of one interval, since the search stops as soon as the answer is known.

    Example:
        >>> import exactshap as es
        >>> region = es.Box({"x": (0.2, 0.4), "y": (0.5, 1)})
        >>> es.is_irrelevant(es.from_formula("x & y"), [1, 1], region, "y").answer
        True
    """
    question = partial(decisions.is_irrelevant, feature=feature)
    return ask(question, model, entity, region, method, time_limit, scale, index)


def dominates(
    model: Model,
    entity: Entity | Array | Frame,
    region: Region | Product,
    a: str,
    b: str,
    *,
    index: IndexLike = "shapley",
    method: Method = "auto",
    scale: Scale = "model",
    time_limit: float | None = None,
) -> Verdict:
    """Whether one feature's score is at least another's under every distribution in the region.

    Parameters:
        model: Anything that `load` reads.
        entity: The instance to explain.
        region: The distributions to consider, such as a `Population` or a `Box`. Any `Region` works.
        a: The feature whose score is claimed to be the greater.
        b: The other feature.
        index: Which score: "shapley", "banzhaf", or another from `exactshap.indices`.
        method: How to search. The default is exact, and suits any problem.
        scale: "response" rescales the scores to add up to a probability or a mean. It needs whole rows.
        time_limit: Seconds for the whole call.

    Returns:
        A `Verdict`. If it is no, its witness is a distribution under which b's score is greater.

    Guarantee:
        Witnesses are checked exactly, and an answer without one is proved unless `method="ilp"`. A search
        that cannot finish gives the answer None, and says why.
        For a `Population`, the statements hold at its confidence instead.

    Cost:
        At most about that of one interval, since the search stops as soon as the answer is known.

    Example:
        >>> import exactshap as es
        >>> region = es.Box({"x": (0.2, 0.4), "y": (0.5, 1)})
        >>> es.dominates(es.from_formula("x & y"), [1, 1], region, "x", "y").answer
        True
    """
    question = partial(decisions.dominates, a=a, b=b)
    return ask(question, model, entity, region, method, time_limit, scale, index)


@overload
def ranking(  # type: ignore[overload-overlap]  # text is both a value and a sequence
    model: Model, entity: Entity, region: Region | Product, **options: Unpack[RankingOptions]
) -> Ranking: ...
@overload
def ranking(
    model: Model, entity: ManyRows, region: Region | Product, **options: Unpack[RankingOptions]
) -> Batch[Ranking]: ...
@overload
def ranking(
    model: Model, entity: Array, region: Region | Product, **options: Unpack[RankingOptions]
) -> Ranking | Batch[Ranking]: ...
def ranking(
    model: Model,
    entity: Rows,
    region: Region | Product,
    *,
    by: By = "value",
    index: IndexLike = "shapley",
    method: Method = "auto",
    scale: Scale = "model",
    time_limit: float | None = None,
    n_jobs: int | None = None,
) -> Ranking | Batch[Ranking]:
    """The order of the scores that holds throughout a region, and bounds on each feature's rank.

    Parameters:
        model: Anything that `load` reads.
        entity: The instance to explain, or a table of them.
        region: The distributions to consider, such as a `Population` or a `Box`. Any `Region` works.
        by: "value" compares signed scores, and "magnitude" their absolute values.
        index: Which score: "shapley", "banzhaf", or another from `exactshap.indices`.
        method: How to search. The default is exact, and suits any problem.
        scale: "response" rescales the scores to add up to a probability or a mean. It needs whole rows.
        time_limit: Seconds for the whole call.
        n_jobs: How many workers share a table's rows. -1 means all cores.

    Returns:
        A `Ranking` for one entity, or a `Batch` of them for a table.

    Guarantee:
        Each pair of features has a proof, has a counterexample, or is listed as undecided. Counterexamples
        are checked exactly, or in floats with a proved bound on rounding. The bounds on the ranks are proved.
        For a `Population`, the statements hold at its confidence instead.

    Cost:
        One `dominates` for each pair at worst. Usually far fewer, since one answer settles many pairs.

    Example:
        >>> import exactshap as es
        >>> region = es.Box({"x": (0.2, 0.4), "y": (0.5, 1)})
        >>> es.ranking(es.from_formula("x & y"), [1, 1], region).ranks
        {'x': (1, 1), 'y': (2, 2)}
    """
    return ask_rows(
        partial(rankings.ranking, by=by), model, entity, region, method, time_limit, n_jobs, scale, index
    )


def stability_radius(
    model: Model,
    entity: Entity | Array | Frame,
    product: Product,
    a: str,
    b: str | None = None,
    *,
    tolerance: Number = 1e-6,
    index: IndexLike = "shapley",
    method: Method = "auto",
    time_limit: float | None = None,
) -> Radius | None:
    """How far every probability may move before a score's sign, or the order of two scores, can reverse.

    Parameters:
        model: Anything that `load` reads. Its features must be binary.
        entity: The instance to explain.
        product: The probabilities to start from. A radius r stands for `Box.around(product, r)`.
        a: The feature whose sign is in question.
        b: If given, the question is the order of a's score and b's.
        tolerance: How close the two bounds on the radius must come.
        index: Which score: "shapley", "banzhaf", or another from `exactshap.indices`.
        method: How to search. The default is exact, and suits any problem.
        time_limit: Seconds for the whole call.

    Returns:
        A `Radius`, or None if it is proved that nothing reverses at any radius.

    Guarantee:
        The upper bound has a witness that is checked exactly. The lower is proved unless `method="ilp"`.

    Cost:
        One yes-or-no question for each radius that is tried, which is usually fewer than 30.

    Example:
        >>> import exactshap as es
        >>> centre = es.Product({"x": 0.3, "y": 0.5})
        >>> round(float(es.stability_radius(es.from_formula("x & y"), [1, 1], centre, "x", "y").low), 4)
        0.1
    """
    with limited(time_limit) as deadline:
        posing = partial(pose, load(model), entity, method=method, index=index)
        return stability.stability_radius(lambda r: posing(Box.around(product, r)), deadline, a, b, tolerance)
