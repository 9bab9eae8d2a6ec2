"""Causal values of any model, estimated from draws of the causal model under interventions.

All coalitions and rows share one set of observational draws, which each intervention moves. So errors cancel
in the difference of two worths, a feature without any effect gets 0, and the values sum to the prediction
minus the base.
"""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import ClassVar

import numpy as np

from exactshap._support.deadline import Progress
from exactshap._support.formulas import is_formula
from exactshap._support.seeds import read_rng
from exactshap.causal.game import CausalGame, Options, slices
from exactshap.causal.orders import Precedence, Steps
from exactshap.causal.predictors import Polynomial, Predictor
from exactshap.causal.results import CausalExplanation, Parts, Worth
from exactshap.causal.sampling.draws import REPLICATES, estimate, uniform_points
from exactshap.causal.sampling.linear_extensions import random_orders
from exactshap.errors import ExactShapError, LimitError, listing

MOST_COALITIONS = 1 << 12
"""Past this many admissible coalitions, orders are sampled too."""
MOST_DRAWN = 1 << 27
"""The most numbers in the draws: samples × features."""

Measure = Callable[["SampledGame", np.ndarray, bool], np.ndarray]
"""From a game, a row, and whether only the direct part is wanted, to features × replicates."""


def check_sampled(predictor: Predictor, options: Options, causes: str) -> None:
    """Refuse exact numbers and symbols, for a causal model that has no closed form."""
    coefficients = predictor.terms.values() if isinstance(predictor, Polynomial) else ()
    if options.exact or any(is_formula(c) and c.free_symbols for c in coefficients):
        raise ExactShapError(
            f"values under {causes} are sampled, in floats: for exact numbers or symbols, use a"
            " linear-Gaussian model or a BayesianNetwork"
        )


@dataclass(eq=False)
class SampledGame(CausalGame):
    """A subclass says how its causal model turns uniform draws into points, in three methods."""

    default_samples: ClassVar[int] = 4096
    most_replicates: ClassVar[int] = REPLICATES

    @abstractmethod
    def observe(self) -> np.ndarray:
        """Features × draws from the observational distribution, made from the `uniforms`."""

    @abstractmethod
    def intervene(self, setting: np.ndarray, x: np.ndarray) -> Iterator[np.ndarray]:
        """Features × coalitions × draws: the `draws` with each coalition set to x, a few at a time."""

    @abstractmethod
    def path(self, orders: np.ndarray, part: slice, x: np.ndarray) -> np.ndarray:
        """Features × draws × steps: this part of the `draws`, as each is set to x in its own order."""

    def __post_init__(self) -> None:
        self._seed = int(read_rng(self.options.rng).integers(1 << 63))  # one for all rows and workers
        self._progress = Progress(shown=False)
        self._samples = int(self.options.samples or self.default_samples)
        if self._samples * self.dimensions > MOST_DRAWN:
            raise LimitError(f"samples × features is past the limit of {MOST_DRAWN:,}: draw fewer samples")

    @property
    def task_rows(self) -> int:
        return 1

    @property
    def dimensions(self) -> int:
        """How many uniform numbers a draw takes."""
        return self.rows.shape[1]

    @property
    def most_coalitions(self) -> int:
        return MOST_COALITIONS

    @property
    def path_size(self) -> int:
        """How much of a block one draw's path takes."""
        return self.rows.shape[1] ** 2

    def draw_orders(self, orders: Precedence, rng: np.random.Generator) -> np.ndarray:
        """A uniform admissible order for each draw. Replicates are independent."""
        return random_orders(orders, self.draws.shape[1], rng)

    def evaluate(self, points: np.ndarray) -> np.ndarray:
        """The model's outputs at points × features."""
        return self.predictor.predict(points)

    def describe(self, point: np.ndarray) -> list[object]:
        """A point's values, for a message."""
        return point.round(4).tolist()

    def uniforms(self) -> np.ndarray:
        """Dimensions × draws, replicate by replicate. They are the same at every call."""
        rng, count = np.random.default_rng([self._seed, 0]), -(-self._samples // self._replicates)
        return uniform_points(rng, self._replicates, count, self.dimensions)

    @cached_property
    def draws(self) -> np.ndarray:
        return self.observe()

    @cached_property
    def _outputs(self) -> np.ndarray:
        """The model's output at each draw."""
        return self._predict(self.draws[:, None])

    def _estimate(self, replicates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return estimate(replicates, self._outputs)

    @property
    def _replicates(self) -> int:
        return min(self.most_replicates, self._samples)

    def _predict(self, points: np.ndarray) -> np.ndarray:
        """The outputs at points whose first axis is the feature."""
        flat = points.reshape(len(points), -1).T
        outputs = self.evaluate(flat)
        if not np.isfinite(outputs).all():
            point = self.describe(flat[np.isfinite(outputs).argmin()])
            raise ExactShapError(
                f"the model's output is not finite at ({listing(point)}), which the causal model can draw:"
                " define the model everywhere"
            )
        self._progress.refresh()
        return outputs.reshape(points.shape[1:])

    def _averaged(self, outputs: np.ndarray) -> np.ndarray:
        return outputs.reshape(len(outputs), self._replicates, -1).mean(axis=2)

    def _each_row(self) -> Iterator[np.ndarray]:
        with Progress("Sampling causal values") as self._progress:
            for k, row in enumerate(self.rows):
                self._progress.detail = f"row {k + 1:,} of {self.length:,}"
                yield row
        self._progress = Progress(shown=False)

    def _worths(self, setting: np.ndarray, showing: np.ndarray, x: np.ndarray) -> np.ndarray:
        """One row's worths, for each replicate."""
        done, found = 0, []
        for points in self.intervene(setting, x):
            coalitions, features = np.nonzero(showing[done : done + points.shape[1]])
            points[features, coalitions] = x[features, None]
            found.append(self._averaged(self._predict(points)))
            done += points.shape[1]
        return np.concatenate(found)

    def worths(self, setting: np.ndarray, showing: np.ndarray) -> np.ndarray:
        return np.stack([self._worths(setting, showing, x).mean(axis=1) for x in self._each_row()], axis=1)

    def worth(self, coalition: np.ndarray) -> Worth:
        found = np.concatenate([self._worths(coalition[None], coalition[None], x) for x in self._each_row()])
        values, stderr = self._estimate(found)
        return self.report_worth(coalition, values, stderr * (not coalition.all()), self.draws.shape[1])

    def shapley(self) -> CausalExplanation:
        orders = self.orders()
        try:
            steps = orders.steps(self.most_coalitions)
        except LimitError:
            drawn = self.draw_orders(orders, np.random.default_rng([self._seed, 1]))
            return self._report(self.options.variant, partial(SampledGame._walk, orders=drawn))
        if self.options.samples is None:  # with many coalitions, each needs fewer draws
            self._samples = min(self.default_samples, 1 << 21 - (len(steps.coalitions) - 1).bit_length())
        return self.along(steps, self.options.variant)

    def along(self, steps: Steps, variant: str) -> CausalExplanation:
        chances = (steps.count / steps.total).astype(float)
        return self._report(variant, partial(SampledGame._enumerate, steps=steps, chances=chances))

    def _enumerate(self, x: np.ndarray, direct: bool, steps: Steps, chances: np.ndarray) -> np.ndarray:
        worths = self._worths(steps.coalitions, steps.coalitions, x)
        after = self._worths(*steps.ends(), x) if direct else worths[steps.after]
        values = np.zeros((len(x), self._replicates))
        np.add.at(values, steps.player, chances[:, None] * (after - worths[steps.before]))
        return values

    def _walk(self, x: np.ndarray, direct: bool, orders: np.ndarray) -> np.ndarray:
        """Each draw follows its own order, from the observational law to the row."""
        added = np.empty(orders.shape)
        for part in slices(len(orders), self.path_size):
            order = orders[part]
            points = self.path(order, part, x)
            outputs = self._predict(points)
            after = outputs[:, 1:]
            if direct:
                points[order, np.arange(len(order))[:, None], np.arange(len(x))] = x[order]
                after = self._predict(points[:, :, :-1])
            np.put_along_axis(added[part], order, after - outputs[:, :-1], axis=1)
        return self._averaged(added.T)

    def _report(self, variant: str, measure: Measure) -> CausalExplanation:
        base, base_stderr = self._estimate(self._averaged(self._outputs)[0])
        replicates = self.over_rows(SampledGame._measure, measure, False)
        values, stderr = self._estimate(replicates)
        found = self.explanation(variant, values, np.array([base]), partial(self._split, measure, replicates))
        return replace(
            found, stderr=self.shaped(stderr), base_stderr=float(base_stderr), samples=self.draws.shape[1]
        )

    def _measure(self, measure: Measure, direct: bool) -> np.ndarray:
        return np.stack([measure(self, x, direct) for x in self._each_row()], axis=1)

    def _split(self, measure: Measure, totals: np.ndarray) -> Parts:
        directs = totals
        if self.options.conditioning != "marginal":
            self._check_unchanged()
            directs = self.over_rows(SampledGame._measure, measure, True)
        (direct, direct_stderr), (indirect, indirect_stderr) = map(
            self._estimate, (directs, totals - directs)
        )
        return Parts(*map(self.shaped, (direct, indirect, direct_stderr, indirect_stderr)))

    def _check_unchanged(self) -> None:
        """The split comes later than the values, when the model may have been fitted again."""
        same = partial(np.allclose, rtol=1e-6, atol=1e-6 * np.ptp(self._outputs))
        now = self._predict(self.draws[:, None])
        # A random model differs from itself too.
        if not same(now, self._outputs) and same(now, self._predict(self.draws[:, None])):
            raise ExactShapError(
                "the model has changed since these values were computed: call with_parts() on a result"
                " before changing its model"
            )
