"""Questions about an entity's scores over a region of distributions.

Each takes any model that `load` accepts. `method` is "auto", "enumerate", "branch", "sat" or "ilp", and
`time_limit` is in seconds for the whole call. Without one, a search runs until it decides.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from exactshap import solvers
from exactshap.asking import Result, ask, ask_rows
from exactshap.deadline import Deadline, Progress
from exactshap.distributions import Band, Box, Drift, Product
from exactshap.errors import ExactShapError, brief
from exactshap.models.load import load
from exactshap.objective.family import ScoreFamily
from exactshap.robustness import decisions, intervals, stability
from exactshap.robustness import ranking as rankings
from exactshap.robustness.decisions import Verdict
from exactshap.robustness.stability import Radius
from exactshap.scores.band import BandFamily
from exactshap.scores.family import segment_family
from exactshap.solvers import narrowing
from exactshap.solvers.protocol import Solver


def shap_intervals(
    model: Any,
    entity: Any,
    region: Any,
    *,
    features: Sequence[str] | None = None,
    method: str = "auto",
    time_limit: float | None = None,
    n_jobs: int | None = None,
) -> Any:
    """The least and greatest SHAP score of each feature, or of those named, over the region.

    Gives `Intervals` for an entity. For rows it gives a `Batch` of them, from `n_jobs` workers.

    >>> import exactshap as es
    >>> model = es.from_formula("~(x & y | x & z | y & z)")
    >>> region = es.Box({"x": (0.4, 0.6), "y": (0.4, 0.6), "z": (0.1, 0.2)})
    >>> es.shap_intervals(model, {"x": 0, "y": 0, "z": 0}, region)["z"]
    [11/375, 9/125]
    """
    return _run(ask_rows, intervals.intervals, (features,), model, entity, region, method, time_limit, n_jobs)


def reaches(
    model: Any,
    entity: Any,
    region: Any,
    feature: str,
    threshold: Any,
    *,
    method: str = "auto",
    time_limit: float | None = None,
) -> Verdict:
    """Whether the feature's score is at least `threshold` under some distribution, which is the witness."""
    return _run(ask, decisions.reaches, (feature, threshold), model, entity, region, method, time_limit)


def is_ambiguous(
    model: Any,
    entity: Any,
    region: Any,
    feature: str,
    *,
    method: str = "auto",
    time_limit: float | None = None,
) -> Verdict:
    """Whether the feature's score can be negative and can be positive. The witnesses come in that order."""
    return _run(ask, decisions.is_ambiguous, (feature,), model, entity, region, method, time_limit)


def is_irrelevant(
    model: Any,
    entity: Any,
    region: Any,
    feature: str,
    *,
    method: str = "auto",
    time_limit: float | None = None,
) -> Verdict:
    """Whether the feature's score is exactly 0 under some distribution, which is the witness."""
    return _run(ask, decisions.is_irrelevant, (feature,), model, entity, region, method, time_limit)


def dominates(
    model: Any,
    entity: Any,
    region: Any,
    a: str,
    b: str,
    *,
    method: str = "auto",
    time_limit: float | None = None,
) -> Verdict:
    """Whether a's score is at least b's under every distribution. If not, the witness is a counterexample."""
    return _run(ask, decisions.dominates, (a, b), model, entity, region, method, time_limit)


def ranking(
    model: Any,
    entity: Any,
    region: Any,
    *,
    by: str = "value",
    method: str = "auto",
    time_limit: float | None = None,
    n_jobs: int | None = None,
) -> Any:
    """The proved dominance order, by signed score or by "magnitude", and each feature's rank bounds.

    Gives a `Ranking` for an entity. For rows it gives a `Batch` of them, from `n_jobs` workers.
    """
    return _run(ask_rows, rankings.ranking, (by,), model, entity, region, method, time_limit, n_jobs)


def stability_radius(
    model: Any,
    entity: Any,
    product: Product,
    a: str,
    b: str | None = None,
    *,
    tolerance: Any = 1e-6,
    method: str = "auto",
    time_limit: float | None = None,
) -> Radius | None:
    """The least radius at which `Box.around` can reverse the sign of a's score, or of a's less b's.

    None means that it is proved never to reverse.
    """
    with Progress() as progress:
        deadline, circuit = Deadline(time_limit, progress), load(model)
        return stability.stability_radius(
            lambda radius: segment_family(circuit, entity, Box.around(product, radius)),
            solvers.solver(method),
            deadline,
            a,
            b,
            tolerance,
        )


def pose(model: Any, entity: Any, region: Any, method: str = "auto") -> tuple[ScoreFamily, Solver]:
    """The entity's scores over the region, and the solver that the method names for such a region."""
    if isinstance(region, Band):
        if method not in ("auto", "branch"):
            raise ExactShapError(f"a Band takes the method 'auto' or 'branch', not {brief(method)}")
        family = BandFamily(model := load(model), entity, region)
        if (region := family.as_drift()) is None:
            return family, narrowing
    if isinstance(region, Product):
        region = Drift(region, region)
    if not isinstance(region, Box | Drift):
        raise ExactShapError(f"a region is a Box, a Band or a Drift, not {brief(region)}")
    return segment_family(load(model), entity, region), solvers.solver(method)


def _run(
    asker: Callable[..., Result],
    question: Callable[..., Any],
    arguments: tuple[Any, ...],
    model: Any,
    entity: Any,
    region: Any,
    method: str,
    time_limit: float | None,
    *n_jobs: int | None,
) -> Result:
    """Load the model once, within the time limit, and then ask."""
    deadline = Deadline(time_limit)
    posing = partial(pose, load(model), region=region, method=method)
    return asker(question, posing, arguments, entity, time_limit and deadline.remaining, *n_jobs)
