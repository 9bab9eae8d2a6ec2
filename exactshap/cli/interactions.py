"""The command for the interactions of pairs of features."""

from __future__ import annotations

from typing import Any

import click

import exactshap as es
from exactshap.cli import options, plotting
from exactshap.cli.inputs import Inputs
from exactshap.cli.output import emit
from exactshap.errors import ExactShapError


@click.command()
@options.model_options
@options.entity_options
@options.distribution_options
@options.exact_option
@options.index_option
@options.json_option
@options.csv_option
@plotting.option
def interactions(
    index: str | None, exact: bool | None, as_json: bool, csv: str | None, plot: str | None, **given: Any
) -> None:
    """Split SHAP scores into the interactions of pairs of features.

    Each line of the matrix sums to that feature's score, and the diagonal holds the main effects. The
    distribution is given as for `values`.
    """
    inputs = Inputs(**given)
    if inputs.scale == "response":
        raise ExactShapError("interactions are on the model's own scale: leave out --scale response")
    rows = inputs.entities()
    if exact is None:
        exact = inputs.product is not None and rows.single
    result = es.shap_interactions(inputs.model, rows, inputs.distribution(), exact, index=index or "shapley")
    emit(result, as_json, csv=csv, plot=plot)
