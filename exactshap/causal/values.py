"""The public questions, for any kind of causal model."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from exactshap._support.rationals import Number, as_fraction
from exactshap._support.seeds import Seed
from exactshap.causal.game import CausalGame, Conditioning, Options
from exactshap.causal.inputs import Names, as_list, columns_of, read_names, read_order
from exactshap.causal.loading import Causes, as_causal_model
from exactshap.causal.orders import Steps
from exactshap.causal.predictors import Function, Polynomial
from exactshap.causal.reading import Explained, read_model
from exactshap.causal.results import CausalExplanation, Worth
from exactshap.data.types import Rows
from exactshap.errors import ExactShapError, LimitError, brief, listing

_quietly = np.errstate(over="ignore", invalid="ignore")  # what is not finite ends in an error


@_quietly
def shap_values(
    model: Explained,
    rows: Rows,
    scm: Causes,
    conditioning: Conditioning = "causal",
    asymmetric: bool = False,
    exact: bool = False,
    samples: int | None = None,
    rng: Seed = None,
    *,
    output: int | None = None,
    n_jobs: int | None = None,
) -> CausalExplanation:
    """Each feature's Shapley value under a causal model, with its direct and indirect parts.

    Parameters:
        model: Anything that `exactshap.load` reads, a linear model's coefficients by feature name,
            a sympy expression, an estimator with a `predict` method, or a function of a 2-D array.
        rows: The entity to explain, or a table of them.
        scm: An `SCM`, a `LinearSCM`, a `ChainGraph`, a `BayesianNetwork`, or what `causal.load` reads:
            a file, a pgmpy network or a fitted DoWhy model.
        conditioning: What fixing some features does to the others. "causal" intervenes, so their effects
            respond. "conditional" observes, so all correlated features respond. With "marginal", none do.
        asymmetric: Average only over the orders of the features in which causes come before their effects.
        exact: Compute in Fractions.
        samples: The number of random draws for each coalition, where there is no closed form.
        rng: The seed of those draws.
        output: The class or target to explain, for a fitted model that has several.
        n_jobs: The number of workers that share many rows. It does not change the result.

    Returns:
        The values, which sum to the prediction minus the model's mean output.

    Guarantee:
        On a `BayesianNetwork`, and for a linear or polynomial model of Gaussian features, there is no error
        but the floats' rounding. Other values are estimates with standard errors, which cover the sampling
        but not any error in the causal model.

    Cost:
        For a linear model, edges × depth of the graph. On a network, that of exact inference. Sampling calls
        the model on a few million points for each row. Conditional values are exponential in the features.

    Example:
        >>> from exactshap import causal
        >>> scm = causal.LinearSCM({("season", "heat"): 2})
        >>> result = causal.shap_values({"heat": 3}, {"season": 1, "heat": 5}, scm)
        >>> result.values.tolist(), result.indirect.tolist()
        ([3.0, 12.0], [3.0, 0.0])
    """
    game = _game(model, rows, scm, Options(conditioning, asymmetric, exact, samples, rng, n_jobs), output)
    game.causes.check(game.predictor, game.options)
    try:
        return game.shapley()
    except LimitError as error:
        if game.arithmetic.exact or not isinstance(game.predictor, Polynomial) or not game.causes.can_sample:
            raise
        if samples is None:
            raise LimitError(f"{error}: give `samples` for an estimate instead") from None
    black_box = Function(game.predictor.predict, list(range(game.rows.shape[1])), game.predictor.output)
    return game.causes.game(black_box, rows, game.options).shapley()


@_quietly
def worth(
    model: Explained,
    rows: Rows,
    scm: Causes,
    coalition: Iterable[str],
    conditioning: Conditioning = "causal",
    exact: bool = False,
    samples: int | None = None,
    rng: Seed = None,
    *,
    output: int | None = None,
) -> Worth:
    """The worth v(S) of a coalition S: the model's mean output when S takes the entity's values.

    Parameters:
        model, rows, scm, conditioning, exact, samples, rng, output: As for `causal.shap_values`.
        coalition: The names of the features in S.

    Returns:
        The worth for the entity, or for each row.

    Guarantee:
        As for `causal.shap_values`.

    Cost:
        One pass through the graph, or `samples` calls of the model for each row.

    Example:
        >>> from exactshap import causal
        >>> causal.worth({"heat": 3}, [1, 5], causal.LinearSCM({("season", "heat"): 2}), ["season"]).value
        6.0
    """
    game = _game(model, rows, scm, Options(conditioning, False, exact, samples, rng), output)
    names = read_names(coalition, "the coalition", ordered=False)
    members = np.zeros(game.rows.shape[1], dtype=bool)
    members[columns_of(names, game.causes.features, "the coalition")] = True
    game.causes.check(game.predictor, game.options, members)
    return game.worth(members)


@_quietly
def contributions(
    model: Explained,
    rows: Rows,
    scm: Causes,
    orders: Names | Iterable[Names] | Mapping[tuple[str, ...], Number],
    weights: Sequence[Number] | None = None,
    conditioning: Conditioning = "causal",
    exact: bool = False,
    samples: int | None = None,
    rng: Seed = None,
    *,
    output: int | None = None,
    n_jobs: int | None = None,
) -> CausalExplanation:
    """What each feature adds to the worth as it joins, averaged over orders of your choice.

    Parameters:
        model, rows, scm, conditioning, exact, samples, rng, output, n_jobs: As for `causal.shap_values`.
        orders: One order of all the features, a list of orders, or a mapping from order to weight.
        weights: One for each order, summing to 1. By default they are equal.

    Returns:
        The average contributions, with their direct and indirect parts.

    Guarantee:
        As for `causal.shap_values`.

    Cost:
        One worth for each feature of each order.

    Example:
        >>> from exactshap import causal
        >>> scm = causal.LinearSCM({("season", "heat"): 2})
        >>> causal.contributions({"heat": 3}, [1, 5], scm, ["season", "heat"]).values.tolist()
        [6.0, 9.0]
    """
    game = _game(model, rows, scm, Options(conditioning, False, exact, samples, rng, n_jobs), output)
    game.causes.check(game.predictor, game.options)
    if isinstance(orders, Mapping) and weights is None:
        weights, orders = list(orders.values()), list(orders)
    if not (listed := as_list(orders)):
        raise ExactShapError(f"orders must list at least one order of the features, not {brief(orders)}")
    if all(isinstance(order, str) for order in listed):
        listed = [listed]
    positions = [read_order(read_names(order, "an order"), game.causes.features) for order in listed]
    steps = Steps.of_orders(positions, _read_weights(weights, len(positions)))
    return game.along(steps, f"order-weighted {conditioning}")


def _game(model: Explained, rows: Rows, scm: Causes, options: Options, output: int | None) -> CausalGame:
    causes = as_causal_model(scm)
    return causes.game(read_model(model, causes.features, output), rows, options)


def _read_weights(weights: Any, count: int) -> list[Fraction]:
    if weights is None:
        return [Fraction(1, count)] * count
    exact = [as_fraction(w, "an order's weight") for w in as_list(weights) or []]
    if len(exact) != count:
        raise ExactShapError(f"give a weight for each of the {count} orders, not {brief(weights)}")
    total = sum(exact, Fraction(0))
    if min(exact) < 0 or abs(total - 1) > 1e-12:  # floats such as 1/3 sum to 1 only nearly
        raise ExactShapError(f"the weights must be 0 or more and sum to 1, but they are {listing(weights)}")
    return [weight / total for weight in exact]
