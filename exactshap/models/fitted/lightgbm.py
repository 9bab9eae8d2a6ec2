"""LightGBM's boosters and estimators, read from the text that `save_model` writes."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np

from exactshap._support.files import as_text
from exactshap.circuit import Link
from exactshap.circuit.domains import Categorical, Numeric
from exactshap.data.column_types import ColumnType
from exactshap.errors import ExactShapError, brief
from exactshap.models.fitted import outputs
from exactshap.models.fitted.agreement import Predict, as_codes
from exactshap.models.fitted.ensemble import Trees, assemble, check_known, reading
from exactshap.models.fitted.lightgbm_levels import could_have_levels, levels_by_feature
from exactshap.models.fitted.outputs import Output
from exactshap.models.naming import Source

_ZERO = float(np.float32(1e-35))
"""LightGBM reads every value from -_ZERO to _ZERO as 0."""

_NONE_MISSING, _ZERO_MISSING = 0, 1  # in the third mode, NaN is missing
_DIRECT = {"regression", "regression_l1", "huber", "fair", "quantile", "mape", "lambdarank", "rank_xendcg"}
_FIELDS = """tree version num_class num_tree_per_iteration label_index max_feature_idx objective Tree
    average_output boost_from_average feature_names feature_infos monotone_constraints tree_sizes num_leaves
    split_feature split_gain threshold decision_type left_child right_child leaf_value leaf_weight leaf_count
    internal_value internal_weight internal_count cat_boundaries cat_threshold is_linear shrinkage num_cat"""

_Block = dict[str, str]


def read_live(model: Any, output: int | None) -> tuple[Source, Predict]:
    """A `Booster` or an estimator. Its text, like its `predict`, stops at the best round."""
    name = type(model).__name__
    if hasattr(model, "fit") and not hasattr(model, "booster_"):
        raise ExactShapError(f"this {name} is not fitted: call its fit method first")
    if not hasattr(type(booster := getattr(model, "booster_", model)), "dump_model"):
        raise ExactShapError(f"LightGBM's {name} is not a single model: give a Booster or an estimator")
    classes = model.classes_ if hasattr(type(model), "classes_") else None
    with reading("LightGBM"):
        header, blocks, tail = _parse(booster.model_to_string())
        source, chosen = _read(header, blocks, tail, output, classes)
    stops = hasattr(model, "fit") and model.get_params().get("pred_early_stop") in (True, "true")
    if stops and header.get("objective", "").startswith(("binary", "multiclass", "lambdarank", "rank_")):
        raise ExactShapError(f"this {name} skips trees for some rows: call set_params(pred_early_stop=False)")
    rounds = len(blocks) // int(header["num_tree_per_iteration"]) if "average_output" in header else 1

    def predict(rows: np.ndarray) -> np.ndarray:
        return chosen.of(booster.predict(as_codes(rows, source.circuit.domains), raw_score=True)) / rounds

    return source, predict


def read_saved(content: Any, output: int | None) -> Source | None:
    """A text file."""
    if not isinstance(content, bytes) or not re.match(rb"(\xef\xbb\xbf)?\s*tree\s+\w+=", content):
        return None
    with reading("LightGBM"):
        header, blocks, tail = _parse(as_text(content, "the file"))
        check_known("LightGBM format", [header.get("version", "v2")], ("v2", "v3", "v4"))
        check_known("field", set(header).union(*blocks), ["", *_FIELDS.split()])
        if "\n[boosting: rf]" in tail and "average_output" not in header:
            raise KeyError("average_output")
        if not _ends_whole(tail, blocks):
            raise ValueError("it ends early")
        return _read(header, blocks, tail, output, None)[0]


def _parse(text: str) -> tuple[_Block, list[_Block], str]:
    """The header, the trees, and the text after them. Old releases do not write `end of trees`."""
    end = text.find("\nend of trees")
    if end < 0 and (end := text.find("\nfeature importances:")) < 0:
        raise ValueError("it ends early")
    header, *trees = text[:end].split("\nTree=")
    blocks = [_block(f"Tree={tree}") for tree in trees]
    if any(block.get("is_linear", "0") != "0" for block in blocks):
        raise ExactShapError(
            "this model has linear leaves, which are not constants: fit it with linear_tree=False"
        )
    return _block(header), blocks, text[end:]


def _ends_whole(tail: str, blocks: Sequence[_Block]) -> bool:
    """Python ends a file with its categories. Other programs end with the parameters, or the importances."""
    if "\npandas_categorical:" in tail or tail.rstrip().endswith("\nend of parameters"):
        return True
    used = {feature for block in blocks for feature in block["split_feature"].split()}
    importances = re.fullmatch(r"(?:\s*end of trees)?\s*feature importances:\n((?:.+=.+\n)*)\s*", tail)
    return importances is not None and importances[1].count("\n") == len(used)


def _read(
    header: _Block, blocks: list[_Block], tail: str, output: int | None, classes: Sequence[Any] | None
) -> tuple[Source, Output]:
    count = int(header["num_tree_per_iteration"])
    listed = len(header["tree_sizes"].split()) if "tree_sizes" in header else len(blocks)
    if not 0 < count <= max(len(blocks), 10_000) or len(blocks) % count or listed != len(blocks):
        raise ValueError("some trees are absent")
    objective = header.get("objective", "")  # a custom objective has no name
    chosen = _output(objective, count, classes, output).linked(_link(objective))
    blocks = blocks[chosen.column :: count]
    names = header["feature_names"].split(" ")
    trees, modes = _trees(blocks)
    domains = _domains(names, header["feature_infos"].split(), tail, trees, modes)
    weights = [Fraction(1, len(blocks)) for _ in blocks] if "average_output" in header else None
    named = names != [f"Column_{k}" for k in range(len(names))]
    return assemble(trees, names if named else None, domains, chosen, weights), chosen


def _block(text: str) -> _Block:
    return dict([line.strip().partition("=")[::2] for line in text.split("\n")])


def _output(objective: str, count: int, classes: Sequence[Any] | None, output: int | None) -> Output:
    if classes is not None or objective.startswith(("binary", "multiclass")):
        return outputs.of_margins(range(max(count, 2)) if classes is None else classes, count, output)
    return outputs.of_targets("prediction" if objective in _DIRECT else "raw margin", count, output)


def _link(objective: str) -> Link | None:
    """From text such as `binary sigmoid:1`."""
    if sigmoid := re.fullmatch(r"(?:binary|multiclassova) .*sigmoid:(\S+)", objective):
        return Link("logit", float(sigmoid[1]))
    if objective in ("cross_entropy", "xentropy"):
        return Link("logit")
    if objective in ("poisson", "gamma", "tweedie"):
        return Link("log")
    return Link("identity") if objective in _DIRECT else None


def _trees(blocks: Sequence[_Block]) -> tuple[Trees, np.ndarray]:
    """The trees, and each node's rule for missing values. For now `categories` are the codes that go left.

    A tree numbers its splits from 0 and its leaves from -1 downwards. Here the leaves follow the splits.
    """
    leaves = np.array([int(block["num_leaves"]) for block in blocks], dtype=np.int64)

    def joined(key: str, dtype: type, counts: np.ndarray) -> np.ndarray:
        lines = [block.get(key, "") for block in blocks]
        text = " ".join(["0", *lines])  # numpy warns of an empty text
        values: np.ndarray = np.loadtxt([text], dtype, comments=None, ndmin=1)[1:]
        if [line.count(" ") + bool(line) for line in lines] != counts.tolist() or len(values) != counts.sum():
            raise ValueError(f"a tree's {key} has the wrong length")
        return values

    leaf_values = joined("leaf_value", float, leaves)
    sizes = 2 * leaves - 1
    tree = np.repeat(np.arange(len(blocks)), sizes)
    split_count = (leaves - 1)[tree]
    splits = np.arange(len(tree)) - (np.cumsum(sizes) - sizes)[tree] < split_count

    def of_splits(key: str, dtype: type) -> np.ndarray:
        column: np.ndarray = np.zeros(len(tree), dtype=dtype)
        column[splits] = joined(key, dtype, leaves - 1)
        return column

    left, right = (
        np.where(splits, np.where(child < 0, split_count + ~child, child), -1)
        for child in (of_splits("left_child", int), of_splits("right_child", int))
    )
    value = np.zeros(len(tree))
    value[~splits] = leaf_values
    threshold, flags = of_splits("threshold", float), of_splits("decision_type", int)
    check_known("decision type", np.unique(flags).tolist(), range(12))
    categorical = flags & 1 == 1
    modes = np.where(splits & ~categorical, flags >> 2 & 3, -1)
    missing_left = np.where(modes == _NONE_MISSING, threshold >= 0, flags & 2 == 2) & ~categorical
    zero_left = (threshold >= 0) & (modes != _ZERO_MISSING)
    cut = np.where(abs(threshold) <= _ZERO, np.where(zero_left, _ZERO, np.nextafter(-_ZERO, -1)), threshold)

    categories: dict[int, Any] = {}
    for k in np.unique(tree[categorical]).tolist():
        words = np.array(blocks[k]["cat_threshold"].split(), dtype=np.uint32).tolist()
        ends, first = list(map(int, blocks[k]["cat_boundaries"].split())), int(tree.searchsorted(k))
        for node in (first + categorical[first : first + sizes[k]].nonzero()[0]).tolist():
            at = int(threshold[node])
            own = enumerate(words[ends[at] : ends[at + 1]])
            categories[node] = {32 * w + b for w, x in own for b in range(x.bit_length()) if x >> b & 1}
    feature = of_splits("split_feature", int)
    return Trees(sizes, left, right, value, feature, cut, missing_left, categories), modes


def _domains(
    names: Sequence[str], ranges: Sequence[str], tail: str, trees: Trees, modes: np.ndarray
) -> list[Numeric | Categorical]:
    """Each feature's domain. Fills `trees.categories` with cells. Unseen and missing categories go right."""
    domains: list[Numeric | Categorical] = [Numeric(np.empty(0), missing=True)] * len(names)
    for j in np.unique(trees.feature[modes == _ZERO_MISSING]).tolist():
        if (modes[(trees.feature == j) & (trees.left >= 0)] != _ZERO_MISSING).any():
            raise ExactShapError(
                f"only some trees read a zero of {brief(names[j])} as missing: fit the model in one run"
            )
        domains[j] = Numeric(np.empty(0), missing=True, marker=(-_ZERO, _ZERO))

    for j in np.unique(trees.feature[(abs(trees.cut) >= 2**24) & (abs(trees.cut) < 2**64)]).tolist():
        domains[j] = replace(domains[j], refuses=ColumnType.INTEGERS)

    listed = re.search(r"^\[categorical_feature: ([\d,]+)\]", tail, re.MULTILINE)
    declared = {int(j) for j in listed[1].split(",")} if listed else set()
    declared |= {j for j, text in enumerate(ranges) if text != "none" and not text.startswith("[")}
    declared |= {int(trees.feature[node]) for node in trees.categories}
    _, has_lists, saved = tail.partition("\npandas_categorical:")
    lists = (json.loads(saved) if has_lists else None) or []
    levels = levels_by_feature(lists, ranges, declared)
    for j in declared | levels.keys():
        nodes = np.flatnonzero((trees.feature == j) & (trees.left >= 0)).tolist()
        if j in levels:
            domains[j] = Categorical.coded(levels[j], "truncated" if j in declared else "exact", unseen=True)
            codes: Sequence[int] = range(len(levels[j]))
        else:
            codes = sorted({code for node in nodes for code in trees.categories[node]})
            refuses = None if lists else ColumnType.LABELS
            domains[j] = Categorical(tuple(codes), True, True, codes="truncated", refuses=refuses)
        cells = [*enumerate(codes), (len(codes), None)]
        for node in nodes:
            if (left := trees.categories.get(node)) is not None:
                trees.categories[node] = [cell for cell, code in cells if code not in left]
            else:
                trees.categories[node] = _cells_right(trees, node, codes, modes[node])
    for j in set(could_have_levels(lists, ranges)) - levels.keys():
        domains[j] = replace(domains[j], refuses=ColumnType.CATEGORY)
    return domains


def _cells_right(trees: Trees, node: int, codes: Sequence[int], mode: int) -> list[int]:
    """An ordered category is compared by its code, and an unseen one is missing."""
    goes_left = np.append(np.array(codes) <= trees.cut[node], trees.missing_left[node])
    if mode == _ZERO_MISSING:
        goes_left[0] = trees.missing_left[node]
    return np.flatnonzero(~goes_left).tolist()
