"""Checking a circuit against the live model that it was read from, so that a misreading is never silent."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Sequence

import numpy as np

from exactshap.circuit import Categorical, Circuit, Domain, Numeric
from exactshap.circuit.ir import CONSTANT, DECISION
from exactshap.circuit.prediction import walk_nodes
from exactshap.data.rows import Table
from exactshap.errors import ExactShapError, brief

Predict = Callable[[np.ndarray], np.ndarray]
"""The model's own output for a matrix of rows, which holds objects if some feature is categorical."""

_ROWS, _DEPTH = 48, 16


def check_agreement(circuit: Circuit, predict: Predict, name: str) -> None:
    """Refuse a circuit that differs from the model by more than rounding, on rows made from its splits."""
    with warnings.catch_warnings(action="ignore"):
        for gaps in (True, False):  # some settings of a model make it refuse missing values
            try:
                theirs = predict(rows := _rows(circuit, gaps))
                break
            except Exception as error:
                if not gaps:
                    problem = brief(str(error), 150)
                    raise ExactShapError(f"this {name} cannot be checked, as it fails: {problem}") from error
    typed = zip(circuit.features, circuit.domains, rows.T, strict=True)  # floats are quicker than objects
    table = {key: own if isinstance(d, Categorical) else own.astype(float) for key, d, own in typed}
    ours = walk_nodes(circuit, circuit.encode(Table.parsed(table)))
    leaves = circuit.numbers.floats[circuit.nodes.label.compress(circuit.nodes.kind == CONSTANT)]
    terms = len(circuit.nodes.children(len(circuit) - 1)) + 8  # the model rounds once for each
    rounding = (
        (2e-7 if theirs.dtype == np.float32 else 1e-12) * terms * max(abs(ours).max(), abs(leaves).max())
    )
    row = int(np.argmax(abs(ours - theirs)))
    if not abs(ours[row] - theirs[row]) <= rounding:
        raise ExactShapError(
            f"exactshap reads this {name} as giving {ours[row]:.9g} for the row {brief(rows[row].tolist())}, "
            f"but it gives {theirs[row]:.9g}: upgrade exactshap, or the model's library"
        )


def _rows(circuit: Circuit, gaps: bool) -> np.ndarray:
    """Each row goes down one tree at random, and takes a value just beside each split on its way.

    Its other values lie beside random splits. With `gaps`, some values are missing, or unseen categories.
    """
    rng, (kind, label, start, child, _), tests = np.random.default_rng(0), circuit.nodes, circuit.tests
    used = np.flatnonzero(np.bincount(tests.feature))
    domains = [circuit.domains[j] for j in used.tolist()]
    count = int(np.clip(2**22 // len(circuit.features), 4, _ROWS))
    # A value is chosen as an end of a cell: 2k is the lower end of cell k, and 2k + 1 the upper.
    ends = rng.integers(2 * np.array([domain.size for domain in domains], dtype=int), size=(count, len(used)))
    row, node = np.arange(count), rng.choice(circuit.nodes.children(len(circuit) - 1), count)
    bounds = np.append(tests.bounds, 0)
    for inside in rng.integers(2, size=(_DEPTH, count)):
        if not (going := kind[node] == DECISION).any():
            break
        row, node = row[going], node[going]
        feature, boundary = tests.feature[label[node]], bounds[tests.start[label[node]]]
        ends[row, np.searchsorted(used, feature)] = 2 * boundary - 1 + inside[row]
        node = child[start[node] + inside[row]]
    absent = gaps & (rng.random(ends.shape) < np.linspace(-0.3, 0.3, count)[:, None])

    categorical = {j: domain for j, domain in enumerate(circuit.domains) if isinstance(domain, Categorical)}
    rows = np.zeros((count, len(circuit.features)), dtype=object if categorical else float)
    for j, domain in enumerate(circuit.domains):
        rows[:, j] = domain.examples()[0] if j in categorical else _usual(domain)
    for j, domain, end, gap in zip(used.tolist(), domains, ends.T, absent.T, strict=True):
        if isinstance(domain, Numeric):
            cuts = domain.cuts if len(domain.cuts) else np.array([_usual(domain)])
            cut = cuts.take((end - 1) // 2, mode="clip")
            beside = np.where(end % 2, cut, np.nextafter(cut, np.inf))
            rows[:, j] = np.where(gap & domain.missing, np.nan, beside)
        elif isinstance(domain, Categorical):
            values = np.fromiter(domain.examples() if gaps else domain.levels or [None], dtype=object)
            rows[:, j] = values.take(np.where(gap, len(values), end // 2), mode="clip")
    return rows


def _usual(domain: Domain) -> float:
    """A number that the model takes."""
    return max(domain.least + 1, 0.0) if isinstance(domain, Numeric) else 0.0


def as_codes(rows: np.ndarray, domains: Sequence[Domain]) -> np.ndarray:
    """The rows as floats, with each category as its code, which is how XGBoost and LightGBM read an array."""
    if hasattr(rows, "tocsr"):  # a pipeline's output, which holds only numbers
        return rows
    rows = rows.copy()
    for j, domain in enumerate(domains):
        if isinstance(domain, Categorical):
            code = {level: k for k, level in enumerate(domain.levels)}
            rows[:, j] = [x if domain.codes and not isinstance(x, str) else code.get(x) for x in rows[:, j]]
    return rows.astype(float)
