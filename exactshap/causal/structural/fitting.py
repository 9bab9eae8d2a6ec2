"""Fitting a mechanism to each column of a table."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from exactshap._support.deadline import Progress
from exactshap.causal.gaussian.algebra import COLLINEAR
from exactshap.causal.gaussian.model import FEW_VALUES, LARGE_SHARE
from exactshap.causal.inputs import Names, columns_of, read_names
from exactshap.causal.structural.fitted import Design, Empirical, FittedFunction, LocationScale, Regression
from exactshap.causal.structural.mechanism import Mechanism
from exactshap.causal.structural.report import FitReport, NodeFit
from exactshap.causal.structural.selection import FOLDS, Task, Trial, held_out
from exactshap.causal.structural.simulation import holds_numbers
from exactshap.data.rows import Table
from exactshap.data.values import as_floats
from exactshap.errors import ExactShapError, LimitError, brief, require

if TYPE_CHECKING:
    import pandas as pd

MAX_CATEGORIES = 1000
"""The most categories of a node that has an edge."""
_NOTABLE = 0.02
"""The report mentions a difference in loss of this share or more."""


def fit(
    table: Table,
    parents: Mapping[str, Sequence[str]],
    estimators: Mapping[str, Any],
    categorical: Names,
    rng: np.random.Generator,
) -> tuple[dict[str, Mechanism], FitReport]:
    """Each node's mechanism, and how well it does on held-out rows."""
    require("sklearn", "sklearn")
    if not isinstance(estimators, Mapping):
        raise ExactShapError(f"`estimators` maps a node's name to its estimator, not {brief(estimators)}")
    names, coded = list(parents), read_names(categorical, "`categorical`", ordered=False)
    columns_of(coded, names, "`categorical`"), columns_of(list(estimators), names, "`estimators`")
    if table.length < FOLDS:
        raise ExactShapError(f"a fit needs at least {FOLDS} rows, so that some can be held out")
    shuffled, seed = rng.permutation(table.length), int(rng.integers(1 << 31))
    linked = {name for effect, own in parents.items() if own for name in (effect, *own)}
    columns = {
        name: _Observed(name, table.columns[label][shuffled], name in coded or label in table.categories)
        for name, label in zip(names, table.names(names), strict=True)
    }
    for name in names:
        if (
            name in linked
            and columns[name].categorical
            and (count := len(columns[name].values)) > MAX_CATEGORIES
        ):
            raise LimitError(
                f"{name!r} has {count:,} categories, past the limit of {MAX_CATEGORIES:,}: merge some"
            )
        if name in estimators and not parents[name]:
            raise ExactShapError(
                f"{name!r} has no parents, so it keeps its own values and takes no estimator"
            )
    mechanisms, fits = {}, {}
    with Progress("Fitting mechanisms") as progress:
        for name, own in parents.items():
            progress.detail = brief(name)
            progress.refresh()
            try:
                function, fits[name] = _fit_node(
                    columns[name], [columns[p] for p in own], estimators.get(name), seed
                )
            except (ValueError, TypeError) as error:
                reason = str(error) if isinstance(error, ExactShapError) else brief(str(error), 150)
                raise ExactShapError(f"cannot fit {name!r} to its parents: {reason}") from error
            mechanisms[name] = Mechanism(own, function, missing=bool(columns[name].missing.any()))
    return mechanisms, FitReport(fits, held_out(table.length))


class _Observed:
    """A column of the data, with its distinct `values` in order, and each row's place among them.

    If some rows are missing, the last value stands for them all, and `missing` is true there.
    """

    def __init__(self, name: str, column: np.ndarray, categorical: bool) -> None:
        import pandas as pd

        if numbers := holds_numbers(column):
            natural = np.array(column.tolist()) if column.dtype == object else column
            column = natural if natural.dtype.kind in "bi" else as_floats(column, name)
            column = column.astype(np.int64) if column.dtype.kind == "i" else column
        if numbers and np.isinf(column).any():
            raise ExactShapError(f"{name!r} has infinite values: drop those rows, or replace them")
        self.name, self.column, self.categorical = name, column, categorical or not numbers
        which, values = pd.factorize(column)
        order = np.argsort(values if numbers else values.astype(str), kind="stable")
        self.values = np.append(values[order], column[which < 0][:1])
        self.place = np.append(np.argsort(order), len(order))[which]
        self.missing = np.arange(len(self.values)) == len(order)

    def categories(self) -> pd.Index | None:
        import pandas as pd

        known = np.where(self.missing, np.nan, self.values.astype(object))
        return pd.Index(known, dtype=object) if self.categorical else None

    def middle(self) -> float:
        present = self.column[~self.missing[self.place]]
        return float(np.median(present)) if len(present) else 0.0

    def dtype(self) -> np.dtype[Any]:
        """The type of the numbers that are there. Integers become floats to make room for NaN."""
        present = self.values[~self.missing]
        whole = self.missing.any() and ((present % 1 == 0) & (abs(present) < 2**53)).all()
        return np.dtype(np.int64) if whole else self.column.dtype

    def atoms(self) -> np.ndarray:
        """Which values get a probability of their own: all if they are few, or else the very common."""
        counts = np.bincount(self.place)
        if self.categorical or len(counts) <= min(FEW_VALUES, len(self.place) / 2):
            return np.ones(len(counts), dtype=bool)
        return self.missing | (counts >= LARGE_SHARE * len(self.place) + 3)

    def kind(self, atoms: np.ndarray) -> str:
        if atoms.all():
            return "binary" if len(atoms) == 2 else "categorical"
        return "mixed" if (atoms & ~self.missing).any() else "numeric"


def _fit_node(node: _Observed, parents: list[_Observed], estimator: Any, seed: int) -> tuple[Any, NodeFit]:
    atoms = node.atoms()
    if not parents or len(atoms) == 1:
        return Empirical(node.values[np.sort(node.place)]), NodeFit(node.kind(atoms), "its own values")
    classifies = estimator is not None and _classifies(estimator, node, atoms)
    if estimator is not None and atoms.all() and not classifies:
        atoms = node.missing
    gappy = [p for p in parents if p.missing.any() and not p.categorical]
    design = Design({p.name: p.categories() for p in parents}, {p.name: p.middle() for p in gappy})
    distinct, which = design.distinct({p.name: p.column for p in parents})
    inputs, other = distinct.iloc[which].reset_index(drop=True), ~atoms[node.place]
    if atoms.any() and other.sum() < FOLDS:  # too few for a regression
        atoms, other = np.ones_like(atoms), np.zeros_like(other)
    classifier, rest, fits = None, None, []
    if atoms.any():
        target = np.where(other, atoms.sum(), np.cumsum(atoms)[node.place] - 1)
        task = Task(inputs, target, int(target.max()) + 1, seed)
        chosen, line = _choose(task, estimator if classifies else None, node.kind(atoms))
        classifier = task.fit(chosen.estimator)
        fits.append(line)
    if other.any():
        task = Task(inputs[other], node.column[other].astype(np.float64), 0, seed)
        chosen, line = _choose(task, None if classifies else estimator, node.kind(atoms))
        rest, note = _location_scale(task, chosen, node.dtype())
        fits.append(line._replace(note=_joined(line.note, note)))
    mechanism = ", then ".join(line.mechanism for line in fits)
    notes = _joined(*(line.note for line in fits), "collinear parents" * _collinear(distinct, parents))
    scored = fits[-1] if node.kind(atoms) == "numeric" else fits[0]
    function = FittedFunction(design, node.values[atoms], classifier, rest)
    return function, scored._replace(mechanism=mechanism, note=notes)


def _collinear(inputs: Any, parents: list[_Observed]) -> bool:
    """Whether a parent is a linear function of the others, beyond each one's 0/1 columns summing to 1."""
    varying = inputs.loc[:, inputs.nunique() > 1]
    free = varying.shape[1] - sum(p.categorical and len(p.values) > 1 for p in parents)
    return free > 1 and bool(np.linalg.matrix_rank(np.corrcoef(varying.T), COLLINEAR, hermitian=True) < free)


def _classifies(estimator: Any, node: _Observed, atoms: np.ndarray) -> bool:
    """Whether a user's estimator is a classifier. It must suit the column."""
    if isinstance(estimator, type) or not all(
        hasattr(estimator, m) for m in ("fit", "predict", "get_params")
    ):
        raise ExactShapError(f"give a scikit-learn estimator, not {brief(estimator)}")
    if hasattr(estimator, "predict_proba"):
        if not (atoms & ~node.missing).any():
            raise ExactShapError("it is numeric, so give a regressor, or list it in `categorical`")
        return True
    from sklearn.base import is_classifier

    if node.categorical or (~node.missing).sum() == 2 or is_classifier(estimator):
        raise ExactShapError("give a classifier that has predict_proba, from which its values can be drawn")
    return False


def _choose(task: Task, estimator: Any, kind: str) -> tuple[Trial, NodeFit]:
    """The user's estimator or else the best default, and its line in the report."""
    baseline, (linear, best) = task.baseline(), task.search()
    chosen = best if estimator is None else task.trial(type(estimator).__name__, estimator)
    notes = _joined(
        "not linear" * best.beats(linear, _NOTABLE),
        f"{best.name} fits better" * best.beats(chosen, _NOTABLE),
        "worse than ignoring the parents" * baseline.beats(chosen, _NOTABLE),
    )
    scores = (
        round(1 - float(t.losses.sum() / (baseline.losses.sum() or 1)), 3) + 0.0 for t in (chosen, linear)
    )
    return chosen, NodeFit(kind, chosen.name, next(scores), next(scores), notes)


def _location_scale(task: Task, chosen: Trial, dtype: np.dtype[Any]) -> tuple[LocationScale, str]:
    """The regressor with its held-out residuals, since those of its own rows would be too small."""
    residuals = task.target[: len(chosen.predictions)] - chosen.predictions
    residuals -= residuals.mean()
    sizes = replace(task, inputs=task.inputs.iloc[: len(residuals)], target=abs(residuals), folds=2)
    best, scale, least = sizes.search()[1], None, 0.2 * float(sizes.target.mean())
    if best.beats(sizes.baseline(), _NOTABLE) and least > 1e-9 * task.target.std():
        scale = Regression(sizes.fit(best.estimator))
        residuals = residuals[: len(best.predictions)] / np.maximum(best.predictions, least)
        residuals -= residuals.mean()
    floor = float(task.target.min()) if task.target.min() >= 0 else None
    mean = Regression(task.fit(chosen.estimator))
    note = "the noise's shape varies" * _shape_varies(residuals, chosen.predictions[: len(residuals)])
    return LocationScale(mean, Empirical(np.sort(residuals)), scale, least, floor, dtype), note


def _shape_varies(residuals: np.ndarray, predictions: np.ndarray) -> bool:
    """Whether the residuals at the lowest and highest thirds of the predictions clearly differ."""
    from scipy.stats import ks_2samp

    low, _, high = np.array_split(residuals[np.argsort(predictions, kind="stable")], 3)
    if len(high) < 30 or residuals.std() <= 1e-6 * predictions.std():
        return False
    return bool(ks_2samp(low, high, method="asymp").statistic > max(0.15, 3 / len(high) ** 0.5))


def _joined(*notes: str) -> str:
    return "; ".join(dict.fromkeys(part for note in notes for part in note.split("; ") if part))
