"""A structural causal model with any mechanisms."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from exactshap._support.seeds import Seed, read_rng
from exactshap.causal.game import CausalGame, GraphModel, Options, quantity
from exactshap.causal.inputs import Graph, Names, read_dag, read_nodes, read_size
from exactshap.causal.numbers import Arithmetic
from exactshap.causal.orders import Precedence
from exactshap.causal.predictors import Compiled, Predictor, check_labels, check_missing
from exactshap.causal.sampling.game import check_sampled
from exactshap.causal.structural.fitting import fit
from exactshap.causal.structural.mechanism import Mechanism
from exactshap.causal.structural.report import FitReport
from exactshap.causal.structural.sampler import MechanismSampler
from exactshap.causal.structural.simulation import Simulation
from exactshap.data.rows import Table
from exactshap.data.types import Rows
from exactshap.data.values import widened
from exactshap.errors import ExactShapError, brief, listing

if TYPE_CHECKING:
    import pandas as pd


class SCM(GraphModel):
    """A structural causal model: a graph without cycles, in which each node has a mechanism of any form.

    Parameters:
        mechanisms: A `Mechanism` for each node, by name.
        latent: The nodes that are hidden causes. They get no Shapley value, and the model cannot read them.

    Attributes:
        features: The nodes that are not latent, in the order given.
        report: For a fitted model, the `FitReport` that says how well each mechanism describes the data.

    Example:
        >>> from scipy.stats import norm
        >>> from exactshap import causal
        >>> scm = causal.SCM({
        ...     "a": causal.Mechanism([], lambda parents, u: norm.ppf(u)),
        ...     "b": causal.Mechanism(["a"], lambda parents, u: parents["a"] ** 2 + norm.ppf(u)),
        ... })
        >>> causal.shap_values({"b": 1}, {"a": 2, "b": 4}, scm, rng=0).values.round(1).tolist()
        [1.5, 1.5]
    """

    kind = "general SCM"
    report: FitReport | None = None

    def __init__(self, mechanisms: Mapping[str, Mechanism], latent: Names = ()) -> None:
        if not isinstance(mechanisms, Mapping):
            raise ExactShapError(f"an SCM maps each node's name to its Mechanism, not {brief(mechanisms)}")
        self.features, self.latent = read_nodes(mechanisms, latent)
        given = {str(name): mechanism for name, mechanism in mechanisms.items()}
        self.mechanisms = {name: given[name] for name in self.nodes}
        for name, mechanism in given.items():
            if not isinstance(mechanism, Mechanism):
                raise ExactShapError(
                    f"node {name!r} needs a Mechanism(parents, function), not {brief(mechanism)}"
                )
            if unknown := [parent for parent in mechanism.parents if parent not in given]:
                raise ExactShapError(
                    f"node {name!r} has the parent {listing(unknown)}, which has no mechanism"
                )
        self._connect({name: own.parents for name, own in self.mechanisms.items()})

    @classmethod
    def from_data(
        cls,
        rows: Rows,
        dag: Graph,
        features: Names | None = None,
        *,
        estimators: Mapping[str, Any] | None = None,
        categorical: Names = (),
        latent: Names = (),
        rng: Seed = 0,
    ) -> SCM:
        """Fit each column to its parents, whether it is numeric, binary or categorical.

        It needs scikit-learn.

        Parameters:
            rows: The data. A missing value counts as one more value that its column can take.
            dag: The causal graph: (cause, effect) pairs, or a networkx DiGraph.
            features: The columns to use, all by default.
            estimators: A scikit-learn regressor or classifier for some nodes. The others get the best of a
                linear model, a quadratic one, splines and gradient boosting, judged on held-out rows.
            categorical: Columns of numbers that are only codes. Text and pandas categories need no mention.
            latent: Columns that take part in the graph, but get no Shapley value.
            rng: The seed that picks the held-out rows.

        Returns:
            The fitted model. Its `report` scores each mechanism on held-out rows.

        Guarantee:
            The mechanisms are estimates. Standard errors of causal values do not cover their error.

        Cost:
            For each node with parents, up to 5 fits of each candidate, and 2 more for the size of its noise.

        Example:
            >>> rows = {"smokes": ["no", "yes"] * 20, "cough": np.arange(40) % 2 + np.linspace(0, 1, 40)}
            >>> SCM.from_data(rows, [("smokes", "cough")])
            <general SCM with 2 features and 1 edge, fitted to 40 rows>
        """
        table = Table.of(rows)
        edges, parents = read_dag(dag, table, features)
        read_nodes(parents, latent), Precedence.of_dag(list(parents), edges)  # refuse before the long fit
        mechanisms, report = fit(table, parents, estimators or {}, categorical, read_rng(rng))
        scm = cls(mechanisms, latent)
        scm.origin, scm.report = f"fitted to {quantity(table.length, 'row')}", report
        return scm

    def sample(self, size: int, rng: Seed = None) -> pd.DataFrame:
        """Rows of the features, drawn from the model."""
        import pandas as pd

        simulation = Simulation(self.mechanisms, self.parent_columns, self.level)
        world = simulation.observe(read_rng(rng).random((len(self.mechanisms), max(read_size(size), 1))))
        books = simulation.codebooks
        return pd.DataFrame({name: books[j].decode(world[j, :size]) for j, name in enumerate(self.features)})

    def check(self, predictor: Predictor, options: Options, coalition: np.ndarray | None = None) -> None:
        """Mechanisms only run forwards, so observing a feature must tell nothing new of its causes."""
        if options.conditioning != "conditional":
            return
        members = (
            self.features if coalition is None else [self.features[j] for j in np.flatnonzero(coalition)]
        )
        known = set(members if options.asymmetric or coalition is not None else ())
        children = Counter(cause for cause, _ in self.edges)
        for name in members:
            causes = list(self.parents[name])
            for cause in causes:
                if cause in self.latent and children[cause] == 1:  # it is part of this feature's own noise
                    causes += self.parents[cause]
                elif cause not in known:
                    raise ExactShapError(
                        f"an SCM cannot condition on {name!r} without its cause {cause!r}: use causal or"
                        " marginal values, or a ChainGraph with copula=True, or a BayesianNetwork"
                    )

    def game(self, predictor: Predictor, rows: Rows, options: Options) -> CausalGame:
        check_sampled(predictor, options, "an SCM")
        table, simulation = Table.of(rows), Simulation(self.mechanisms, self.parent_columns, self.level)
        if not table.length:
            raise ExactShapError("the table has no rows")
        books = [simulation.codebooks[j] for j in range(len(self.features))]
        for j in sorted(predictor.reads()):
            if books[j].missing:
                check_missing(predictor, j, books[j].name)
            if not books[j].numeric:
                check_labels(predictor, j, books[j].name, books[j].labels)
        decimal = isinstance(predictor, Compiled) and predictor.compares_decimals
        columns = zip(books, table.select(self.features), strict=True)
        matrix = np.array([book.encode(widened(c, decimal=decimal), drawn=False) for book, c in columns]).T
        for book, floats in zip(books, matrix.T, strict=True):
            for row in np.flatnonzero(~book.allows(floats)):
                where = "" if table.single else f" in row {row}"
                fault = "infinite" if np.isinf(floats[row]) else "missing"
                raise ExactShapError(
                    f"the value of {book.name!r}{where} is {fault}, which it never is in the causal model"
                )
        common = options, Arithmetic(), matrix, table.single, table.index
        return MechanismSampler(self, predictor, *common, simulation)
