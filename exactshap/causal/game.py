"""What every kind of causal model provides, and the cooperative game that it defines for a model."""

from __future__ import annotations

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from numbers import Integral
from typing import Any, Literal, Self, get_args

import numpy as np

from exactshap._support.about import About
from exactshap._support.deadline import Progress
from exactshap._support.seeds import Seed
from exactshap._support.workers import run, workers
from exactshap.causal.inputs import Edge, columns_of
from exactshap.causal.numbers import Arithmetic
from exactshap.causal.orders import Precedence, Steps
from exactshap.causal.predictors import Predictor
from exactshap.causal.results import CausalExplanation, Parts, Worth
from exactshap.data.types import Rows
from exactshap.errors import ExactShapError, LimitError, brief, listing

Conditioning = Literal["causal", "conditional", "marginal"]
"""What knowing some features does to the others: it intervenes on them, is observed, or does nothing."""

CONDITIONINGS = get_args(Conditioning)
MAX_SAMPLES = 1 << 22
BLOCK = 1 << 20
"""About how many numbers a working array holds."""
MOST_TASKS = 64


@dataclass(frozen=True)
class Options:
    """The options that all causal questions share."""

    conditioning: str = "causal"
    asymmetric: bool = False
    exact: bool = False
    samples: int | None = None
    rng: Seed = None
    n_jobs: int | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.conditioning, str) or self.conditioning not in CONDITIONINGS:
            raise ExactShapError(
                f"conditioning must be one of {listing(CONDITIONINGS)}, not {brief(self.conditioning)}"
            )
        if self.samples is not None and not (isinstance(self.samples, Integral) and self.samples >= 2):
            raise ExactShapError(f"samples must be a whole number, 2 or more, not {brief(self.samples)}")
        if (self.samples or 0) > MAX_SAMPLES:
            raise LimitError(f"samples is {self.samples:,}, past the limit of {MAX_SAMPLES:,}")
        if self.n_jobs is not None:
            workers(self.n_jobs)

    @property
    def variant(self) -> str:
        """Such as "asymmetric causal"."""
        return "asymmetric " * bool(self.asymmetric) + self.conditioning


class CausalModel(ABC):
    """A joint distribution of the features that also says what an intervention on them does.

    This is the base class of `SCM`, `LinearSCM`, `ChainGraph` and `BayesianNetwork`.

    Attributes:
        features: The features' names. Each of them gets a Shapley value, in this order.
        latent: The names of any hidden causes, which get none.
        origin: Where the numbers come from, such as "fitted to 1,000 rows". It is empty if they were typed.

    Example:
        >>> from exactshap import causal
        >>> causal.LinearSCM({("rain", "mud"): 2}).description
        'linear SCM with 2 features and 1 edge'
    """

    features: tuple[str, ...]
    latent: tuple[str, ...] = ()
    origin = ""
    precedence: Precedence
    can_sample = False
    """Whether any model's values can be estimated by sampling, where a closed form is past its limit."""

    @abstractmethod
    def game(self, predictor: Predictor, rows: Rows, options: Options) -> CausalGame:
        """The cooperative game of each row."""

    @abstractmethod
    def structure(self) -> tuple[str, str]:
        """Two pieces of `description`: the kind of model, such as "linear SCM", and the text after the
        feature count, such as "and 1 edge".
        """

    @property
    def description(self) -> str:
        """The words by which every result names this causal model."""
        kind, size = self.structure()
        return f"{kind} with {quantity(len(self.features), 'feature')} {size}" + (
            self.origin and f", {self.origin}"
        )

    def __repr__(self) -> str:
        return f"<{self.description}>"

    def check(self, predictor: Predictor, options: Options, coalition: np.ndarray | None = None) -> None:
        """Raise an error if this causal model is known to give wrong Shapley values, or a wrong worth, for
        the request.
        """
        return

    def replaced(self, **attributes: Any) -> Self:
        """A copy with other parameters. It is no longer described as the fitted model."""
        other = copy.copy(self)
        vars(other).update(attributes)
        other.origin = self.origin and self.origin.removesuffix(" and then changed") + " and then changed"
        return other


class GraphModel(CausalModel):
    """A causal model that gives each node a rule for its value, from the values of its parents."""

    kind: str
    """What a description calls it."""
    parents: dict[str, tuple[str, ...]]
    """The direct causes of each node."""

    def _connect(self, parents: dict[str, tuple[str, ...]]) -> None:
        """Set the graph, from the parents of each of the `nodes` in turn."""
        self.parents = parents
        causes = list(dict.fromkeys(cause for cause, _ in self.edges))
        place = dict(zip(causes, columns_of(causes, self.nodes, "a list of parents"), strict=True))
        self.parent_columns = [[place[parent] for parent in own] for own in parents.values()]
        """For each node, where its parents stand among the nodes."""
        graph = Precedence.of_dag(self.nodes, self.edges)
        self.level, self.precedence = graph.level, graph.among(self.features)

    @property
    def nodes(self) -> tuple[str, ...]:
        """The features, and then the latent nodes."""
        return self.features + self.latent

    @property
    def edges(self) -> list[Edge]:
        """Each (cause, effect)."""
        return [(parent, name) for name, own in self.parents.items() for parent in own]

    def structure(self) -> tuple[str, str]:
        hidden = f"and {quantity(len(self.latent), 'latent node')}, " * bool(self.latent)
        return self.kind, f"{hidden}and {quantity(len(self.edges), 'edge')}"


@dataclass(eq=False)
class CausalGame(ABC):
    """The worth v(S) of each coalition S of features, for each of the `rows`.

    A subclass gives `worths`, from which all else follows. It overrides `shapley` if it can avoid going
    through the coalitions. Computed arrays have a column for each row, and are in the game's `arithmetic`.
    """

    causes: CausalModel
    predictor: Predictor
    options: Options
    arithmetic: Arithmetic
    rows: np.ndarray
    """Rows × features. This is the game's own copy, since a result computes some of its parts later."""
    single: bool
    """Whether the rows came as one entity."""
    index: Any
    """The caller's labels for the rows, if any."""

    @abstractmethod
    def worths(self, setting: np.ndarray, showing: np.ndarray) -> np.ndarray:
        """The mean output for each pair of coalitions, which are rows of booleans.

        The features in `setting` are intervened or conditioned on. The model then reads the entity's values
        for those in `showing`, which include them. With the two equal, this is v(S).
        """

    @property
    def task_rows(self) -> int:
        """The fewest rows that are worth sending to a worker. A closed form's rows share most of the work."""
        return 64 if self.arithmetic.exact else 4096

    @property
    def length(self) -> int:
        return len(self.rows)

    @property
    def about(self) -> About:
        return About(self.predictor.output, self.causes.description)

    def part(self, rows: Any) -> Self:
        """The game of some rows, which shares all that is prepared."""
        other = copy.copy(self)
        other.rows, other.index = self.rows[rows], None
        return other

    def over_rows(self, measure: Callable[..., np.ndarray], *arguments: Any) -> np.ndarray:
        """`measure(game, *arguments)` for groups of rows, which are the same for any number of workers."""
        size = max(self.task_rows, -(-self.length // MOST_TASKS))
        if size >= self.length or self.arithmetic.symbolic:  # flint's polynomials cannot be sent
            return measure(self, *arguments)
        starts = range(0, self.length, size)
        tasks = ((measure, self.part(slice(start, start + size)), *arguments) for start in starts)
        return np.concatenate(list(run(tasks, len(starts), self.options.n_jobs, "groups of rows")), axis=1)

    def worth(self, coalition: np.ndarray) -> Worth:
        return self.report_worth(coalition, self.worths(coalition[None], coalition[None])[0])

    def shapley(self) -> CausalExplanation:
        """The average over all orders, or over the admissible ones."""
        return self.along(self.steps(self.orders()), self.options.variant)

    def along(self, steps: Steps, variant: str) -> CausalExplanation:
        """The average contributions over a distribution of orders (equation 4 of Heskes et al.)."""
        directs = partial(self.over_rows, CausalGame.directs, steps)
        return self.report(variant, self.over_rows(CausalGame.totals, steps), directs)

    def orders(self) -> Precedence:
        return self.causes.precedence if self.options.asymmetric else Precedence.free(self.rows.shape[1])

    def steps(self, orders: Precedence) -> Steps:
        try:
            return orders.steps(self.arithmetic.most_coalitions)
        except LimitError as error:
            raise LimitError(f"{error}, which is the limit in {self.arithmetic.name}") from None

    def totals(self, steps: Steps) -> np.ndarray:
        """Each feature's average contribution."""
        counts = np.zeros(steps.coalitions.shape, dtype=object)
        counts[steps.after, steps.player] = steps.count
        counts[steps.before, steps.player] = -steps.count
        values = self.arithmetic.zeros(len(counts.T), self.length)
        for part in self.blocks(len(counts)):
            members = steps.coalitions[part]
            values += self.arithmetic.ratios(counts[part].T, steps.total) @ self.worths(members, members)
        return values

    def directs(self, steps: Steps) -> np.ndarray:
        """Each feature's average direct contribution (equation 5)."""
        values = self.arithmetic.zeros(steps.coalitions.shape[1], self.length)
        for part in self.blocks(len(steps.player)):
            before, after = steps.ends(part)
            starts, which = np.unique(steps.before[part], return_inverse=True)
            members = steps.coalitions[starts]
            gains = self.worths(before, after) - self.worths(members, members)[which]
            chances = self.arithmetic.ratios(steps.count[part], steps.total)
            np.add.at(values, steps.player[part], chances[:, None] * gains)
        return values

    def blocks(self, count: int) -> Iterator[slice]:
        """Slices of a long list of coalitions, with progress shown."""
        with Progress("Going through coalitions") as progress:
            for part in slices(count, max(self.length, 4096 if self.arithmetic.exact else 256)):
                progress.detail = f"{part.start:,} of {count:,}"
                progress.refresh()
                yield part

    def entity_columns(self) -> Sequence[np.ndarray]:
        """Each feature's values in the rows, which plots show."""
        return list((self.arithmetic.result(self.rows) if self.arithmetic.exact else self.rows).T)

    def base_value(self) -> np.ndarray:
        """v(∅), as an array of one number."""
        nobody = np.zeros((1, len(self.causes.features)), dtype=bool)
        return self.worths(nobody, nobody)[0, :1]

    def report(
        self, variant: str, values: np.ndarray, directs: Callable[[], np.ndarray]
    ) -> CausalExplanation:
        """The result of a closed form. `directs` is called only if the user reads the split."""
        return self.explanation(variant, values, self.base_value(), partial(self._parts, values, directs))

    def explanation(
        self, variant: str, values: np.ndarray, base: np.ndarray, split: Callable[[], Parts]
    ) -> CausalExplanation:
        """A result whose standard errors are 0."""
        shown, [base_value] = self.shaped(values), self.arithmetic.result(base).tolist()
        fields = self.causes.features, shown, base_value, self.about, variant, np.zeros(shown.shape), split
        return CausalExplanation(*fields, columns=self.entity_columns(), index=self.index)

    def _parts(self, values: np.ndarray, directs: Callable[[], np.ndarray]) -> Parts:
        direct = values.copy() if self.options.conditioning == "marginal" else directs()
        shown = self.shaped(direct)
        return Parts(shown, self.shaped(values - direct), np.zeros(shown.shape), np.zeros(shown.shape))

    def report_worth(
        self, coalition: np.ndarray, values: np.ndarray, stderr: np.ndarray | None = None, samples: int = 0
    ) -> Worth:
        members = tuple(self.causes.features[j] for j in np.flatnonzero(coalition))
        columns = self.arithmetic.result(values), np.zeros(self.length) if stderr is None else stderr
        value, error = (column.tolist()[0] if self.single else column for column in columns)
        return Worth(members, value, error, self.about, self.options.conditioning, samples, self.index)

    def shaped(self, array: np.ndarray) -> np.ndarray:
        """Features × rows, as users get it."""
        return self.arithmetic.result(array[:, 0] if self.single else array.T)


def slices(count: int, width: int) -> Iterator[slice]:
    """Consecutive slices of items that take `width` numbers each, to fill about a BLOCK."""
    size = max(BLOCK // max(width, 1), 1)
    return (slice(start, min(start + size, count)) for start in range(0, count, size))


def quantity(count: int, noun: str) -> str:
    """Such as "1 edge" or "1,000 edges"."""
    return f"{count:,} {noun}{'s' * (count != 1)}"
