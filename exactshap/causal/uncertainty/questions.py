"""Questions about an entity's causal values, over intervals on the numbers of a causal model.

`intervals` maps a linear SCM's edges, or the table entries of a network's binary nodes, to (low, high). The
model's other numbers stay as they are, and so do an SCM's means. Witnesses are causal models. `method` and
`time_limit` are as for `exactshap.shap_intervals`, and the other options as for `causal.shap_values`.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypedDict, TypeVar, Unpack

from exactshap import solvers
from exactshap.causal.game import Options
from exactshap.causal.gaussian.scm import LinearSCM
from exactshap.causal.predictors import read_model
from exactshap.causal.uncertainty.edges import edge_family
from exactshap.causal.uncertainty.entries import entry_family
from exactshap.causal.uncertainty.regions import uncertain_model
from exactshap.deadline import Deadline, Progress
from exactshap.errors import ExactShapError
from exactshap.objective.family import ScoreFamily
from exactshap.robustness import decisions
from exactshap.robustness import intervals as ranges
from exactshap.robustness import ranking as rankings
from exactshap.robustness.decisions import Verdict
from exactshap.robustness.intervals import Intervals
from exactshap.robustness.ranking import Ranking
from exactshap.rows import Table

Result = TypeVar("Result")


class Settings(TypedDict, total=False):
    """The keywords that every question takes."""

    conditioning: str
    asymmetric: bool
    output: int | None
    method: str
    time_limit: float | None


def shap_intervals(
    model: Any,
    entity: Any,
    scm: Any,
    intervals: Any,
    *,
    features: Sequence[str] | None = None,
    **settings: Unpack[Settings],
) -> Intervals:
    """The least and greatest value of each feature, or of those named, and causal models that attain them.

    >>> from exactshap import causal
    >>> scm = causal.LinearSCM({("season", "heat"): 2})
    >>> causal.shap_intervals({"heat": 3}, [1, 5], scm, {("season", "heat"): (1, 3)})["season"]
    [3/2, 9/2]
    """
    return _ask(ranges.intervals, (model, entity, scm, intervals), features, **settings)


def reaches(
    model: Any,
    entity: Any,
    scm: Any,
    intervals: Any,
    feature: str,
    threshold: Any,
    **settings: Unpack[Settings],
) -> Verdict:
    """Whether the feature's value is at least `threshold` under some causal model, which is the witness."""
    return _ask(decisions.reaches, (model, entity, scm, intervals), feature, threshold, **settings)


def is_ambiguous(
    model: Any, entity: Any, scm: Any, intervals: Any, feature: str, **settings: Unpack[Settings]
) -> Verdict:
    """Whether the feature's value can be negative and can be positive. The witnesses come in that order."""
    return _ask(decisions.is_ambiguous, (model, entity, scm, intervals), feature, **settings)


def is_irrelevant(
    model: Any, entity: Any, scm: Any, intervals: Any, feature: str, **settings: Unpack[Settings]
) -> Verdict:
    """Whether the feature's value is exactly 0 under some causal model, which is the witness."""
    return _ask(decisions.is_irrelevant, (model, entity, scm, intervals), feature, **settings)


def dominates(
    model: Any, entity: Any, scm: Any, intervals: Any, a: str, b: str, **settings: Unpack[Settings]
) -> Verdict:
    """Whether a's value is at least b's under every causal model. If not, the witness is a counterexample."""
    return _ask(decisions.dominates, (model, entity, scm, intervals), a, b, **settings)


def ranking(
    model: Any, entity: Any, scm: Any, intervals: Any, *, by: str = "value", **settings: Unpack[Settings]
) -> Ranking:
    """The order of the values that holds under every causal model, and each feature's rank bounds."""
    return _ask(rankings.ranking, (model, entity, scm, intervals), by, **settings)


def score_family(
    model: Any,
    entity: Any,
    scm: Any,
    intervals: Any,
    conditioning: str = "causal",
    asymmetric: bool = False,
    output: int | None = None,
) -> ScoreFamily:
    """The entity's values, as functions of the uncertain numbers."""
    if Options(conditioning).conditioning == "conditional":
        raise ExactShapError(
            "conditional values are not multilinear in a causal model's numbers, so they have no exact"
            " intervals: use causal or marginal conditioning"
        )
    causes, row = uncertain_model(scm), Table.of(entity)
    if row.length != 1:
        raise ExactShapError(f"this takes one entity, but got {row.length} rows")
    predictor, marginal = read_model(model, causes.features, output), conditioning == "marginal"
    if isinstance(causes, LinearSCM):
        return edge_family(predictor, row, causes, intervals, marginal, asymmetric)
    return entry_family(predictor, row, causes, intervals, marginal, asymmetric)


def _ask(
    question: Callable[..., Result],
    subject: tuple[Any, Any, Any, Any],
    *arguments: Any,
    method: str = "auto",
    time_limit: float | None = None,
    **variant: Any,
) -> Result:
    with Progress() as progress:
        deadline, solver = Deadline(time_limit, progress), solvers.solver(method)
        return question(score_family(*subject, **variant), solver, deadline, *arguments)
