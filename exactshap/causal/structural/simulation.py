"""Running the mechanisms on uniform draws, with and without interventions. Every value is held as a float."""

from __future__ import annotations

import threading
from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from exactshap.causal.structural.mechanism import Mechanism
from exactshap.data.values import as_floats, as_label, as_objects, is_missing
from exactshap.errors import ExactShapError, brief

_TRIAL_DRAWS = 256
_GROWING = threading.Lock()


class Codebook:
    """A number stands for itself. A label, such as a word, gets the next free code when it is first seen."""

    def __init__(self, name: str, example: np.ndarray, missing: bool) -> None:
        self.name, self.missing, self._dtype = name, missing, example.dtype
        rare_labels = example.dtype == object and all(map(is_missing, example))
        self.numeric = holds_numbers(example) and not rare_labels
        self._labels: list[Any] = [np.nan] if missing else []
        self._codes: dict[Any, int] = {}
        if not self.numeric:
            self.encode(example)

    @property
    def labels(self) -> np.ndarray:
        """The label of each code."""
        return as_objects(self._labels[:])

    def encode(self, column: np.ndarray, drawn: bool = True) -> np.ndarray:
        """The floats that stand for a column. A missing value is NaN, or 0 among labels that can be missing.

        Some encoders tell None from NaN, so the label of that 0 is whichever the mechanism has `drawn`.
        """
        if self.numeric:
            return as_floats(column, self.name)
        import pandas as pd

        try:
            which, labels = pd.factorize(column)
        except TypeError:
            raise ExactShapError(f"{self.name!r} takes one number or label at a time") from None
        with _GROWING:
            if self.missing and drawn and (which < 0).any():
                self._labels[0] = column[which.argmin()]
            return np.array([*map(self._code, labels), 0.0 if self.missing else np.nan])[which]

    def allows(self, floats: np.ndarray) -> np.ndarray:
        """Which of these the node may take."""
        return ~np.isinf(floats) if self.missing else np.isfinite(floats)

    def _code(self, label: Any) -> int:
        key = label if isinstance(label, str) else self._spelled(label)
        code = self._codes.setdefault(key, len(self._labels))
        if code == len(self._labels):
            self._labels.append(label)
        return code

    def _spelled(self, label: Any) -> Any:
        """The text that spells this number, if that is one of the labels."""
        return next((known for known in self._labels if as_label(known) == as_label(label)), label)

    def decode(self, floats: np.ndarray) -> np.ndarray:
        """The column, with integers or booleans where the node's mechanism gives those."""
        if not self.numeric:
            return self.labels[floats.astype(np.intp)]
        if self.missing or self._dtype.kind not in "biu":
            return floats
        narrow = floats.astype(self._dtype)
        return narrow if (narrow == floats).all() else floats


def holds_numbers(column: np.ndarray) -> bool:
    """Whether a column has nothing but numbers and missing values."""
    return column.dtype != object or all(isinstance(v, Real | np.bool_) or is_missing(v) for v in column)


class Simulation:
    """Arrays have the nodes on their first axis, in the order of `nodes`, and hold `Codebook` floats."""

    def __init__(self, nodes: Mapping[str, Mechanism], parents: list[list[int]], level: np.ndarray) -> None:
        self._mechanisms, self._parents = list(nodes.items()), parents
        self._order = np.argsort(level, kind="stable").tolist()
        # A trial run shows which nodes are numbers and which are labels.
        self.codebooks: dict[int, Codebook] = {}
        self.observe(np.random.default_rng(0).random((len(nodes), _TRIAL_DRAWS)))

    def observe(self, uniforms: np.ndarray) -> np.ndarray:
        """Nodes × draws without any intervention. Root causes take the first uniforms, the most even ones."""
        world = np.empty((len(self._order), uniforms.shape[1]))
        for j, u in zip(self._order, uniforms, strict=False):
            world[j] = self._draw(j, world[self._parents[j]], u.copy())
        return world

    def respond(
        self, world: np.ndarray, uniforms: np.ndarray, fixed: np.ndarray, x: np.ndarray
    ) -> np.ndarray:
        """Nodes × draws × steps: the observed `world` under a sequence of interventions.

        `fixed` is features × draws × steps, and says which features each step sets to x. A mechanism runs
        only where the step before has left its node out of date.
        """
        points = np.empty((*world.shape, fixed.shape[2]))
        moved = np.empty(points.shape, dtype=bool)
        for j, u in zip(self._order, uniforms, strict=False):
            parents, column = self._parents[j], points[j]
            held = fixed[j] if j < len(fixed) else np.zeros(column.shape, dtype=bool)
            column[:] = world[j, :, None]
            if parents:
                stale = np.logical_or.reduce(moved[parents])
                stale[:, 1:] |= held[:, :-1]
                stale &= ~held
                if len(at := np.flatnonzero(stale)):
                    above = np.array([points[k].ravel()[at] for k in parents])
                    column.ravel()[at] = self._draw(j, above, u[at // column.shape[1]])
                    stale[:, 0] = True
                    column[:] = repeated(column[stale], stale)
            if j < len(fixed):
                np.copyto(column, x[j], where=held)
            np.not_equal(column[:, 0], world[j], out=moved[j, :, 0])
            np.not_equal(column[:, 1:], column[:, :-1], out=moved[j, :, 1:])
        return points

    def _draw(self, j: int, above: np.ndarray, u: np.ndarray) -> np.ndarray:
        name, mechanism = self._mechanisms[j]
        books = [self.codebooks[k] for k in self._parents[j]]
        parents = {book.name: book.decode(row.copy()) for book, row in zip(books, above, strict=True)}
        column = mechanism.column(name, parents, u)
        if j not in self.codebooks:
            self.codebooks[j] = Codebook(name, column, mechanism.missing)
        floats = self.codebooks[j].encode(column)
        if not (allowed := self.codebooks[j].allows(floats)).all():
            k = allowed.argmin()
            given = (f"{b.name}={brief(b.decode(row)[k])}" for b, row in zip(books, above, strict=True))
            where = ", ".join([*given, f"u={u[k]:.4g}"])
            raise ExactShapError(
                f"the mechanism of {name!r} gives {brief(column[k])} at {where}: it must give a finite number"
                " or a label wherever an intervention can lead"
            )
        return floats


def repeated(values: np.ndarray, fresh: np.ndarray) -> np.ndarray:
    """An array that takes the next of the values wherever `fresh` is true, and otherwise keeps the last."""
    return np.repeat(values, np.diff(np.flatnonzero(fresh), append=fresh.size)).reshape(fresh.shape)
