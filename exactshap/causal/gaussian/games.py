"""Which method explains a model under a Gaussian causal model."""

from __future__ import annotations

from typing import Any

import numpy as np

from exactshap.causal.game import Game, Options
from exactshap.causal.gaussian.linear import LinearGame
from exactshap.causal.gaussian.model import GaussianModel
from exactshap.causal.gaussian.moments import PolynomialGame, centred
from exactshap.causal.gaussian.sampling import SampledGame
from exactshap.causal.inputs import read_rows
from exactshap.causal.numbers import Arithmetic, arithmetic_for
from exactshap.causal.predictors import Compiled, Polynomial, Predictor
from exactshap.errors import ExactShapError


def gaussian_game(causes: GaussianModel, predictor: Predictor, rows: Any, options: Options) -> Game:
    """A closed form for a polynomial, and sampling for any other model."""
    matrix, single = read_rows(rows, causes.features)
    inputs = [matrix, *causes.parameters()]
    if isinstance(predictor, Polynomial):
        inputs.append(np.array(list(predictor.terms.values()), dtype=object))
    arithmetic = arithmetic_for(inputs, options.exact)
    if arithmetic.exact or (isinstance(predictor, Compiled) and predictor.compares_decimals):
        matrix, _ = read_rows(rows, causes.features, decimals=True)
    common = (options, arithmetic, len(matrix), single)
    if isinstance(predictor, Polynomial):
        if predictor.degree <= 1:
            return LinearGame(causes, predictor, *common, arithmetic.array(matrix))
        covariance = causes.covariance_in(arithmetic)
        points, mean, response = _dense(causes, matrix, options, arithmetic)
        predictor = predictor if arithmetic.exact else centred(predictor, mean, covariance)
        return PolynomialGame(causes, predictor, *common, points, mean, covariance, response)
    if arithmetic.exact:
        raise ExactShapError(
            f"values in {arithmetic.name} need a linear or polynomial model when the features are Gaussian:"
            " any other is sampled, in floats"
        )
    if isinstance(predictor, Compiled):
        predictor.check_numeric()
        matrix = predictor.as_floats(matrix)
    root = causes.covariance_root()
    points, mean, response = _dense(causes, matrix, options, arithmetic)
    return SampledGame(causes, predictor, *common, points, mean, root, response)


def _dense(
    causes: GaussianModel, rows: np.ndarray, options: Options, arithmetic: Arithmetic
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A copy of the rows, the mean and the response matrix."""
    response = causes.equations(options.conditioning, arithmetic).response()
    return arithmetic.array(rows).copy(), arithmetic.array(causes.mean), response
