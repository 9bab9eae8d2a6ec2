"""scikit-learn's trees, forests and gradient boosting.

There is no public way to read categorical splits, the trees of histogram boosting or a boosted model's start.
So this reads private attributes. If their meaning changes, the check against the model refuses it.
"""

from __future__ import annotations

import copy
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np

from exactshap.circuit import Categorical, Link, Numeric
from exactshap.data.column_types import ColumnType
from exactshap.data.values import as_objects, is_missing, widened
from exactshap.errors import ExactShapError, brief
from exactshap.models.fitted import float32, outputs
from exactshap.models.fitted.agreement import Predict
from exactshap.models.fitted.ensemble import Trees, assemble, check_known
from exactshap.models.fitted.outputs import Output
from exactshap.models.naming import Source

_THRESHOLD, _BITSET, _HASH = range(3)  # the kinds of split
_LINKS = {
    "IdentityLink": Link("identity"),
    "LogLink": Link("log"),
    "LogitLink": Link("logit"),
    "HalfLogitLink": Link("logit", 2.0),
}


def read_live(model: Any, output: int | None) -> tuple[Source, Predict]:
    """An estimator that is a sum of trees."""
    name = type(model).__name__
    families = [
        base.__name__.removesuffix("Classifier").removesuffix("Regressor") for base in type(model).__mro__
    ]
    read = next((_READERS[family] for family in families if family in _READERS), None)
    if read is None:
        raise ExactShapError(
            f"cannot read a {name} as a sum of trees: "
            "give a decision tree, a random forest, extra trees, bagged trees or gradient boosting"
        )
    if not any(hasattr(model, attribute) for attribute in ("tree_", "estimators_", "n_trees_per_iteration_")):
        raise ExactShapError(f"this {name} is not fitted: call its fit method first")
    source, chosen = read(model, output)
    return source, lambda rows: chosen.of(_predictions(model, _framed(model, rows)))


def _framed(model: Any, rows: np.ndarray) -> Any:
    """Categories that are dates or durations need a column of that type. Other rows stay an array."""
    times = {j: known.dtype for j, known in _categories(model).items() if known.dtype.kind in "mM"}
    if not times:
        return rows
    import pandas as pd

    frame = pd.DataFrame(rows, columns=_names(model), dtype=object)
    for j, dtype in times.items():  # the text that stands for an unseen category is no date
        frame.isetitem(j, pd.Series([None if isinstance(x, str) else x for x in rows[:, j]], dtype=dtype))
    return frame


def _predictions(model: Any, rows: Any) -> np.ndarray:
    """All the outputs that add up over the trees, as the model itself computes them."""
    if hasattr(model, "decision_function"):
        return model.decision_function(rows)
    if _link(model) != Link("identity"):
        return model._raw_predict(rows)
    if not hasattr(model, "n_jobs") or hasattr(model, "estimators_features_"):
        return _averages(model, rows)
    # A forest takes long to call each tree, so it averages only two, unless it must encode categories.
    count, some = len(model.estimators_), copy.copy(model)
    some.estimators_ = model.estimators_[: count if _categories(model) else 2]
    some.n_estimators, some.n_jobs, some.verbose = len(some.estimators_), 1, 0
    total = _averages(some, rows).reshape(rows.shape[0], -1) * some.n_estimators
    if others := model.estimators_[some.n_estimators :]:
        narrow = (rows.toarray() if hasattr(rows, "toarray") else rows).astype(np.float32)
        total += np.sum([other.tree_.predict(narrow) for other in others], axis=0).reshape(total.shape)
    return total / count


def _averages(model: Any, rows: Any) -> np.ndarray:
    """The predictions, or each target's probabilities, padded to one width as in the leaves."""
    if not hasattr(model, "classes_"):
        return model.predict(rows)
    if getattr(model, "n_outputs_", 1) == 1:
        return model.predict_proba(rows)
    width = max(model.n_classes_)
    return np.hstack([np.pad(p, [(0, 0), (0, width - p.shape[1])]) for p in model.predict_proba(rows)])


def _link(model: Any) -> Link | None:
    """A boosted model's loss holds its link. A forest has neither."""
    return _LINKS.get(type(model._loss.link).__name__) if hasattr(model, "_loss") else Link("identity")


def _forest(model: Any, output: int | None) -> tuple[Source, Output]:
    """A mean of trees. A bagged tree has its own choice of features, and may not have met every class."""
    estimators, subsets = getattr(model, "estimators_", [model]), getattr(model, "estimators_features_", ())
    first, classifies = estimators[0], hasattr(model, "classes_")
    if subsets and (not type(first).__module__.startswith("sklearn.tree.") or _categories(first)):
        raise ExactShapError(
            f"this {type(model).__name__} holds {brief(first)}: only scikit-learn's single trees, without "
            "categorical features, are read when bagged"
        )
    if classifies:
        chosen = _probability(model, output)
    else:
        chosen = outputs.of_targets("prediction", first.n_outputs_, output)
    trees, domains = _trees(model, estimators, 0 if subsets and classifies else chosen.column)
    if subsets:
        tested = [own[tree.tree_.feature.clip(0)] for own, tree in zip(subsets, estimators, strict=True)]
        trees = replace(trees, feature=np.concatenate(tested))
    if subsets and classifies:
        values = [tree.tree_.value[:, 0] @ (tree.classes_ == chosen.column) for tree in estimators]
        trees = replace(trees, value=np.concatenate(values))
    weights = [Fraction(1, len(estimators))] * len(estimators)
    return assemble(trees, _names(model), domains, chosen.linked(Link("identity")), weights), chosen


def _probability(model: Any, output: int | None) -> Output:
    """The chosen class. Among several targets, one with two classes offers only its second."""
    several = getattr(model, "n_outputs_", 1) > 1
    targets = model.classes_ if several else [model.classes_]
    width = max(len(classes) for classes in targets)
    options = [
        Output(f"probability of class {brief(label)}" + f" of output {target}" * several, target * width + k)
        for target, classes in enumerate(targets)
        for k, label in enumerate(classes)
        if not (several and len(classes) == 2 and k == 0)
    ]
    return outputs.choose(options, output, two_classes=not several and width == 2)


def _boosting(model: Any, output: int | None) -> tuple[Source, Output]:
    start = type(model.init_).__name__
    if start not in ("str", "DummyRegressor", "DummyClassifier") or (
        getattr(model.init_, "strategy", None) == "stratified"
    ):
        raise ExactShapError(
            f"this model starts from a {start}, which is not a constant: fit it with init=None or 'zero'"
        )
    bases = model._raw_predict_init(np.zeros((1, model.n_features_in_), dtype=np.float32))[0]
    chosen = _margin(model, len(bases), output)
    trees, domains = _trees(model, model.estimators_[:, chosen.column], 0)
    weights = [Fraction(float(model.learning_rate))] * len(trees.sizes)
    return assemble(trees, _names(model), domains, chosen, weights, bases[chosen.column]), chosen


def _margin(model: Any, count: int, output: int | None) -> Output:
    link = _link(model)
    if hasattr(model, "classes_"):
        return outputs.of_margins(model.classes_, count, output).linked(link)
    quantity = "prediction" if link == Link("identity") else "raw margin"
    return outputs.of_targets(quantity, count, output).linked(link)


def _trees(model: Any, estimators: Sequence[Any], column: int) -> tuple[Trees, list[Numeric | Categorical]]:
    parts, domains = [estimator.tree_ for estimator in estimators], _domains(model)

    def joined(attribute: str) -> np.ndarray:
        return np.concatenate([getattr(tree, attribute) for tree in parts])

    left, cut = joined("children_left"), joined("threshold")
    splits = np.flatnonzero(left >= 0)
    cut[splits] = float32.at_most(cut[splits])
    sizes = np.array([tree.node_count for tree in parts])
    value = np.concatenate([tree.value.reshape(tree.node_count, -1)[:, column] for tree in parts])
    right, missing_left = joined("children_right"), joined("missing_go_to_left")
    trees = Trees(sizes, left, right, value, joined("feature"), cut, missing_left)
    if categorical := {j: domain for j, domain in enumerate(domains) if isinstance(domain, Categorical)}:
        kinds, bitsets = joined("split_kind"), joined("_left_cat_bitset")
        check_known("split kind", np.unique(kinds[left >= 0]).tolist(), (_THRESHOLD, _BITSET, _HASH))
        for j, domain in categorical.items():
            codes = np.arange(len(domain.levels) + 1, dtype=np.uint32)
            nodes = np.flatnonzero((trees.feature == j) & (left >= 0))
            for some in np.array_split(nodes, 1 + len(nodes) * len(codes) // 2**22):
                kind, words = kinds[some, None], bitsets[some]
                choices = [_bits(words, codes), _hash(words[:, :1] ^ codes) & 1]
                goes_left = np.select([kind == _BITSET, kind == _HASH], choices, codes <= cut[some, None])
                _split_categories(trees, some, goes_left, domain)
    return trees, domains


def _bits(words: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Whether each bitset, a row of 32-bit words, holds each code."""
    return words.take(codes // 32, axis=1, mode="clip") >> codes % 32 & 1


def _hash(x: np.ndarray) -> np.ndarray:
    """The hash (Wellons's lowbias32) by which extra trees split categories at random."""
    x = (x ^ x >> 16) * np.uint32(0x7FEB352D)
    x = (x ^ x >> 15) * np.uint32(0x846CA68B)
    return x ^ x >> 16


def _split_categories(trees: Trees, nodes: np.ndarray, goes_left: np.ndarray, domain: Categorical) -> None:
    """Record these splits. `goes_left` has a row for each, and a column for each level and one code more."""
    after = goes_left[:, -1].copy()
    goes_left[:, -1] = trees.missing_left[nodes]  # an unseen category goes where NaN does
    if domain.refuses:  # the model was fitted with None, which has the code after the levels
        trees.missing_left[nodes] = after
    for node, row in zip(nodes.tolist(), goes_left == 0, strict=True):
        trees.categories[node] = row.nonzero()[0].tolist()


def _names(model: Any) -> list[str] | None:
    return list(model.feature_names_in_) if hasattr(model, "feature_names_in_") else None


def _categories(model: Any) -> dict[int, np.ndarray]:
    """Each categorical feature's values, in the order of their codes. A missing value comes last."""
    if getattr(model, "is_categorical_", None) is None:
        return {}
    encoder = model._preprocessor.transformers_[0][1]
    return dict(zip(np.flatnonzero(model.is_categorical_).tolist(), encoder.categories_, strict=True))


def _domains(model: Any) -> list[Numeric | Categorical]:
    missing = model.__sklearn_tags__().input_tags.allow_nan
    domains: list[Numeric | Categorical] = [Numeric(np.empty(0), missing)] * model.n_features_in_
    for j, known in _categories(model).items():
        levels = widened(as_objects(known)).tolist()
        if sum(map(is_missing, levels)) > 1:
            raise ExactShapError("this model tells None from NaN in a category: fit it with only one of them")
        present = tuple(level for level in levels if not is_missing(level))
        domains[j] = Categorical(present, True, True, refuses=ColumnType.NAN if levels[-1] is None else None)
    return domains


def _histogram_boosting(model: Any, output: int | None) -> tuple[Source, Output]:
    chosen, domains = _margin(model, model.n_trees_per_iteration_, output), _domains(model)
    predictors = [iteration[chosen.column] for iteration in model._predictors]
    # Joining arrays of records is slow in numpy, and joining their bytes is not.
    nodes = np.frombuffer(bytearray().join(p.nodes.tobytes() for p in predictors), predictors[0].nodes.dtype)
    sizes = np.array([len(predictor.nodes) for predictor in predictors])
    # The trees number the categorical features first.
    columns = np.argsort([isinstance(domain, Numeric) for domain in domains], kind="stable")
    feature = columns[nodes["feature_idx"]]
    left = np.where(nodes["is_leaf"], -1, nodes["left"].astype(np.int64))
    cut, missing_left = nodes["num_threshold"], nodes["missing_go_to_left"]
    trees = Trees(sizes, left, nodes["right"], nodes["value"], feature, cut, missing_left)

    bitsets = [predictor.raw_left_cat_bitsets for predictor in predictors]
    place = np.repeat(np.cumsum([0, *map(len, bitsets[:-1])]), sizes) + nodes["bitset_idx"]
    for j, domain in enumerate(domains):
        if isinstance(domain, Categorical):
            splits = np.flatnonzero((feature == j) & (left >= 0))
            goes_left = _bits(np.concatenate(bitsets)[place[splits]], np.arange(len(domain.levels) + 1))
            _split_categories(trees, splits, goes_left, domain)
    base = model._baseline_prediction.ravel()[chosen.column]
    return assemble(trees, _names(model), domains, chosen, base=base), chosen


_READERS = {
    **dict.fromkeys(("DecisionTree", "RandomForest", "ExtraTrees", "Bagging"), _forest),
    "GradientBoosting": _boosting,
    "HistGradientBoosting": _histogram_boosting,
}
