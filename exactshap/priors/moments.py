"""How uncertain each score is under a prior, and which marginal that comes from."""

from __future__ import annotations

from dataclasses import dataclass, field
from decimal import Context
from fractions import Fraction
from numbers import Integral
from typing import Any

from exactshap._support.about import INDEPENDENT, About, Result
from exactshap._support.rationals import Number
from exactshap._support.report import entry
from exactshap._support.seeds import Seed, read_rng
from exactshap.data.names import name_of, position
from exactshap.data.types import Array, Entity, Frame
from exactshap.distributions.confidence import miss_probability
from exactshap.errors import ExactShapError, brief
from exactshap.models.load import Model, load
from exactshap.priors.prior import Prior
from exactshap.priors.sampling import Estimate, SampledScores
from exactshap.priors.variance import exact_moments
from exactshap.scores.games import entity_cells
from exactshap.scores.indices import IndexLike, naming, read_index, semivalue


@dataclass(frozen=True, eq=False, repr=False)
class Moments(Result):
    """Each SHAP score's mean and variance under a prior, with estimates of the rest of its distribution.

    An estimate has a `value` and a standard error, `stderr`. All of them come from the same draws, which are
    made when the first is asked for.

    Attributes:
        features: The features' names.
        mean: Each score's exact mean, by name.
        variance: Each score's exact variance, by name.
        about: Which output is explained, and under which prior.

    Example:
        >>> import exactshap as es
        >>> moments = es.shap_moments(es.from_formula("x & y"), [1, 1], es.Prior({"x": (1, 1), "y": (1, 1)}))
        >>> moments.total_effect("x")
        {'x': Fraction(28, 31), 'y': Fraction(4, 31)}
        >>> round(moments.probability_above("x", "y").value, 1)
        0.5
    """

    features: tuple[str, ...]
    mean: dict[str, Fraction]
    variance: dict[str, Fraction]
    about: About
    _effects: dict[str, dict[str, Fraction]] = field(kw_only=True)
    _sampled: SampledScores = field(kw_only=True)

    def total_effect(self, feature: str) -> dict[str, Fraction]:
        """For each marginal, its exact total-effect (Sobol) index in this feature's score.

        That is the share of the variance that would be left, on average, if all the other marginals were
        known. Shares can sum to more than 1, since each includes interactions. A constant score has all 0.
        """
        return dict.fromkeys(self.features, Fraction(0)) | entry(self._effects, name_of(feature))

    def credible_interval(self, feature: str, level: Number = 0.95) -> tuple[Estimate, Estimate]:
        """The ends of the central interval that holds the score with this probability."""
        tail, j = miss_probability(level) / 2, self._position(feature)
        if tail * self._sampled.count < 5:
            raise ExactShapError(f"the level {brief(level)} needs {5 / tail:,.0f} samples or more")
        return self._sampled.quantile(j, tail), self._sampled.quantile(j, 1 - tail)

    def probability_positive(self, feature: str) -> Estimate:
        """The probability that the score is above 0."""
        return self._sampled.probability_above(self._position(feature), None)

    def probability_negative(self, feature: str) -> Estimate:
        """The probability that the score is below 0."""
        return self._sampled.probability_above(None, self._position(feature))

    def probability_above(self, feature: str, other: str) -> Estimate:
        """The probability that one feature's score is strictly greater than another's."""
        return self._sampled.probability_above(self._position(feature), self._position(other))

    def _position(self, feature: str) -> int:
        return position(name_of(feature), self.features)

    def title(self) -> str:
        scores = "scores" if self.about.index else "SHAP scores"
        return f"Moments of the {scores} of the model's {self.output} ({self.about.setting})"

    def table(self) -> dict[str, Any]:
        largest = [
            max(own.items(), key=lambda pair: pair[1], default=(None, None)) for own in self._effects.values()
        ]
        return {
            "feature": self.features,
            "mean": list(self.mean.values()),
            "standard deviation": list(map(_root, self.variance.values())),
            "depends most on": [name for name, _ in largest],
            "total effect": [share for _, share in largest],
        }

    def fields(self) -> dict[str, Any]:
        own = {name: getattr(self, name) for name in ("features", "mean", "variance")}
        return self.about.fields() | own | {"total_effect": self._effects}


def shap_moments(
    model: Model,
    entity: Entity | Array | Frame,
    prior: Prior,
    *,
    index: IndexLike = "shapley",
    samples: int = 10_000,
    rng: Seed = 0,
) -> Moments:
    """Each SHAP score's mean and variance, when the features' marginals are drawn from a prior.

    Parameters:
        model: Anything that `load` reads.
        entity: The instance to explain, which may be an array or a table with one row.
        prior: A law on each feature's marginal.
        index: The score: "shapley", "banzhaf", or a `Banzhaf` or `Beta` from `exactshap.indices`.
        samples: How many draws the credible intervals and the probabilities come from.
        rng: A seed or a generator for those draws. None gives new draws each time.

    Returns:
        The `Moments`, which also say which marginal each variance comes from.

    Guarantee:
        Means, variances and total-effect indices are exact. What is sampled comes with its standard error.

    Cost:
        A path that tests k features has 2^k terms, and terms with the same features are taken in pairs. Too
        many of either raise a `LimitError`. Each draw costs one row of `shap_values`.

    Example:
        >>> import exactshap as es
        >>> moments = es.shap_moments(es.from_formula("x & y"), [1, 1], es.Prior({"x": (1, 1), "y": (1, 1)}))
        >>> moments.mean["x"], moments.variance["x"]
        (Fraction(3, 8), Fraction(31, 576))
    """
    if not isinstance(prior, Prior):
        raise ExactShapError(f"the prior must be a Prior, such as Prior({{'x': (2, 6)}}), not {brief(prior)}")
    if not isinstance(samples, Integral) or samples < 100:
        raise ExactShapError(f"samples must be a whole number of at least 100, not {brief(samples)}")
    seed = int(read_rng(rng).integers(2**63))
    chosen = semivalue(
        read_index(index), "a prior", "exact moments need a semivalue, so choose shapley, banzhaf or beta:a,b"
    )
    circuit = load(model)
    laws, names = prior.laws(circuit), circuit.features
    cells = entity_cells(circuit, entity, [[marginal] for marginal in prior.mean.select(names)])
    found = dict(zip(names, exact_moments(circuit, cells, laws, chosen), strict=True))
    mean = {name: own.mean for name, own in found.items()}
    variance = {name: own.variance for name, own in found.items()}
    effects = {name: {names[j]: share for j, share in own.effects.items()} for name, own in found.items()}
    about = naming(About(circuit.output, INDEPENDENT, prior.description), chosen)
    sampled = SampledScores(circuit, cells, laws, chosen, int(samples), seed)
    return Moments(names, mean, variance, about, _effects=effects, _sampled=sampled)


def _root(number: Fraction) -> float:
    """In decimals, since a variance can be beyond the floats when its root is not."""
    digits = Context(prec=20)
    return float(digits.divide(number.numerator, number.denominator).sqrt(digits))
