"""The commands about one model and one distribution."""

from __future__ import annotations

import json
from typing import Any

import click

import exactshap as es
from exactshap.circuit.summary import Summary
from exactshap.cli import options, plotting, specs
from exactshap.cli.inputs import Inputs
from exactshap.cli.output import emit
from exactshap.errors import ExactShapError, brief


@click.command()
@options.model_options
@options.json_option
def info(as_json: bool, **given: Any) -> None:
    """Check a model, and describe it and its features."""
    emit(Summary(Inputs(**given).model), as_json)


@click.command()
@options.model_options
@click.argument("feature")
@options.entity_options
@options.region_options
@options.index_option
@options.option("--states", "NAME=A,B,…", "The values of a feature that is not binary.", multiple=True)
@click.option("--factored", is_flag=True, help="Print it with common factors pulled out.")
@click.option("--latex", is_flag=True, help="Print LaTeX.")
@options.json_option
@plotting.option
@click.option("--over", metavar="A,B", help="The two features on the axes of --plot.")
def polynomial(
    feature: str,
    index: str | None,
    states: list[str],
    factored: bool,
    latex: bool,
    as_json: bool,
    plot: str | None,
    over: str | None,
    **given: Any,
) -> None:
    """Write a SHAP score as a polynomial in the probabilities.

    The features are independent, and p_x is the probability that x is 1. --plot draws the score over two of
    the probabilities, and marks the box or the distribution that the other options give.
    """
    plotting.refuse(plot if index else None, "draws a polynomial of Shapley values only: leave out --index")
    inputs = Inputs(**given)
    boxed = inputs.gives_region
    if plot is None and (boxed or (over, inputs.product, inputs.witness) != (None,) * 3):
        raise ExactShapError(
            "a polynomial holds for all distributions: a region and --over only go with --plot"
        )
    marked = plot is not None and (inputs.product or inputs.data)
    region = inputs.region() if boxed else inputs.independent_features() if marked else None
    from exactshap.scores.printing import Text  # sympy takes a while to import

    values = dict(_states(text, inputs.model) for text in states)
    posed = inputs.model, inputs.one_entity(), feature
    score = es.shap_polynomial(*posed, index=index or "shapley", states=values or None)
    score = es.factored(score) if factored else score
    if as_json:
        fields = {"feature": feature, "polynomial": Text().doprint(score), "latex": es.to_latex(score)}
        fields |= {"index": index} if index else {}
        click.echo(json.dumps(fields, ensure_ascii=False))
    else:
        click.echo(es.to_latex(score) if latex else Text().doprint(score))
    if plot is not None:
        plotting.draw(plot, es.plots.surface, *posed, region, over=specs.items(over))


def _states(text: str, model: es.Circuit) -> tuple[str, list[Any]]:
    for name, domain in zip(model.columns, model.domains, strict=True):
        if text.startswith(f"{name}="):
            typed = specs.items(text.removeprefix(f"{name}=")) or []
            return name, [specs.value(value, name, domain) for value in typed]
    raise ExactShapError(f"--states takes a feature's values, such as colour=red,blue, not {brief(text)}")


@click.command()
@options.model_options
@options.entity_options
@options.distribution_options
@options.index_option
@options.exact_option
@options.json_option
@plotting.option
def values(index: str | None, exact: bool | None, as_json: bool, plot: str | None, **given: Any) -> None:
    """Compute SHAP scores under one distribution.

    With --data or --background, absent features are filled from the table's whole rows, as shap does. With
    --product, or --data and --independent, the features are independent.
    """
    inputs = Inputs(**given)
    rows = inputs.entities()
    scale = inputs.scale or "model"
    if exact is None:
        exact = inputs.product is not None and rows.single and scale == "model"
    emit(
        es.shap_values(
            inputs.model, rows, inputs.distribution(), index=index or "shapley", exact=exact, scale=scale
        ),
        as_json,
        plot=plot,
    )
