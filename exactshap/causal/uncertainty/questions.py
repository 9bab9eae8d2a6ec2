"""Questions about an entity's causal values, over intervals on the numbers of a causal model.

`intervals` maps a linear SCM's edges, or the table entries of a network's binary nodes, to (low, high). The
model's other numbers stay as they are, and so do an SCM's means. Witnesses are causal models. `method` and
`time_limit` are as for `exactshap.shap_intervals`, and the other options as for `causal.shap_values`.
Given rows, `shap_intervals` and `ranking` return a `Batch`, from `n_jobs` workers.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypedDict, Unpack

from exactshap import solvers
from exactshap.asking import Pose, ask, ask_rows
from exactshap.causal.game import Options
from exactshap.causal.gaussian.scm import LinearSCM
from exactshap.causal.predictors import read_model
from exactshap.causal.uncertainty.edges import edge_family
from exactshap.causal.uncertainty.entries import entry_family
from exactshap.causal.uncertainty.regions import uncertain_model
from exactshap.errors import ExactShapError
from exactshap.objective.family import ScoreFamily
from exactshap.robustness import decisions
from exactshap.robustness import intervals as ranges
from exactshap.robustness import ranking as rankings
from exactshap.robustness.decisions import Verdict
from exactshap.rows import Table
from exactshap.solvers.protocol import Solver


class Settings(TypedDict, total=False):
    """The keywords that every question takes, beside `time_limit`."""

    conditioning: str
    asymmetric: bool
    output: int | None
    method: str


def shap_intervals(
    model: Any,
    entity: Any,
    scm: Any,
    intervals: Any,
    *,
    features: Sequence[str] | None = None,
    time_limit: float | None = None,
    n_jobs: int | None = None,
    **settings: Unpack[Settings],
) -> Any:
    """The least and greatest value of each feature, or of those named, and causal models that attain them.

    >>> from exactshap import causal
    >>> scm = causal.LinearSCM({("season", "heat"): 2})
    >>> causal.shap_intervals({"heat": 3}, [1, 5], scm, {("season", "heat"): (1, 3)})["season"]
    [3/2, 9/2]
    """
    pose = _posing(model, scm, intervals, **settings)
    return ask_rows(ranges.intervals, pose, (features,), entity, time_limit, n_jobs)


def reaches(
    model: Any,
    entity: Any,
    scm: Any,
    intervals: Any,
    feature: str,
    threshold: Any,
    *,
    time_limit: float | None = None,
    **settings: Unpack[Settings],
) -> Verdict:
    """Whether the feature's value is at least `threshold` under some causal model, which is the witness."""
    return ask(
        decisions.reaches,
        _posing(model, scm, intervals, **settings),
        (feature, threshold),
        entity,
        time_limit,
    )


def is_ambiguous(
    model: Any,
    entity: Any,
    scm: Any,
    intervals: Any,
    feature: str,
    *,
    time_limit: float | None = None,
    **settings: Unpack[Settings],
) -> Verdict:
    """Whether the feature's value can be negative and can be positive. The witnesses come in that order."""
    return ask(
        decisions.is_ambiguous, _posing(model, scm, intervals, **settings), (feature,), entity, time_limit
    )


def is_irrelevant(
    model: Any,
    entity: Any,
    scm: Any,
    intervals: Any,
    feature: str,
    *,
    time_limit: float | None = None,
    **settings: Unpack[Settings],
) -> Verdict:
    """Whether the feature's value is exactly 0 under some causal model, which is the witness."""
    return ask(
        decisions.is_irrelevant, _posing(model, scm, intervals, **settings), (feature,), entity, time_limit
    )


def dominates(
    model: Any,
    entity: Any,
    scm: Any,
    intervals: Any,
    a: str,
    b: str,
    *,
    time_limit: float | None = None,
    **settings: Unpack[Settings],
) -> Verdict:
    """Whether a's value is at least b's under every causal model. If not, the witness is a counterexample."""
    return ask(decisions.dominates, _posing(model, scm, intervals, **settings), (a, b), entity, time_limit)


def ranking(
    model: Any,
    entity: Any,
    scm: Any,
    intervals: Any,
    *,
    by: str = "value",
    time_limit: float | None = None,
    n_jobs: int | None = None,
    **settings: Unpack[Settings],
) -> Any:
    """The order of the values that holds under every causal model, and each feature's rank bounds."""
    pose = _posing(model, scm, intervals, **settings)
    return ask_rows(rankings.ranking, pose, (by,), entity, time_limit, n_jobs)


def _posing(
    model: Any,
    scm: Any,
    intervals: Any,
    conditioning: str = "causal",
    asymmetric: bool = False,
    output: int | None = None,
    method: str = "auto",
) -> Pose:
    """Read the models once, for any number of entities."""
    if Options(conditioning).conditioning == "conditional":
        raise ExactShapError(
            "conditional values are not multilinear in a causal model's numbers, so they have no exact"
            " intervals: use causal or marginal conditioning"
        )
    causes = uncertain_model(scm)
    kind: Callable[..., ScoreFamily] = edge_family if isinstance(causes, LinearSCM) else entry_family
    family = partial(
        kind,
        read_model(model, causes.features, output),
        causes,
        intervals,
        conditioning == "marginal",
        asymmetric,
    )
    return partial(_pose, family, method)


def _pose(family: Callable[[Table], ScoreFamily], method: str, entity: Any) -> tuple[ScoreFamily, Solver]:
    row = Table.entity(entity)
    solver = solvers.solver(method)
    return family(row), solver
