"""The options that commands share. `Inputs` turns their values into library objects."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import click

from exactshap._support.files import declare_output
from exactshap.solvers.box import METHODS

Decorator = Callable[[Any], Any]


def together(*decorators: Decorator) -> Decorator:
    def decorate(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def option(names: str, metavar: str, help: str, **settings: Any) -> Decorator:
    """An option that takes a value."""
    return click.option(*names.split(), metavar=metavar, help=help, **settings)


def choice(names: str, choices: Sequence[str], help: str, **settings: Any) -> Decorator:
    """An option that takes one of some words, in any letter case."""
    words = click.Choice(choices, case_sensitive=False)
    return click.option(*names.split(), type=words, help=help, show_default=True, **settings)


def output_file(names: str, help: str, check: Callable[[str], None] = lambda _: None) -> Decorator:
    """An option that names a file to write. No input may then be that file."""

    def declare(context: click.Context, parameter: click.Parameter, path: str | None) -> str | None:
        if path is not None:
            check(path)
            declare_output(path)
        return path

    return option(names, "FILE", help, callback=declare)


model_options = together(
    click.argument("source", metavar="MODEL"),
    option("--features", "A,B,…", "Names for the model's unnamed inputs, or a new order for named ones."),
    option("--groups", "NAME=A,B,…", "Give these columns one score together. Repeatable.", multiple=True),
    option("--output", "K", "The class or output to explain, counted from 0.", type=int),
)

table_options = together(
    option("--data", "TABLE", "A CSV or Parquet table: a sample of the model's inputs."),
    option("--names", "A,B,…", "Column names, for tables that have no header."),
    option("--drop", "A,B,…", "Columns to ignore, by name or by position from 0."),
    click.option("--header/--no-header", default=None, help="Whether tables have a header, if unclear."),
    option("--separator", "C", "The character between a table's fields, if unclear."),
    choice("--decimal", [".", ","], "The tables' decimal mark, if unclear."),
)

entity_options = together(
    option("--entity -e", "VALUES", "The input to explain: x=0,y=1 or 0,1, or a file that holds it."),
    option("--rows", "TABLE", "Explain every row of this table."),
    option("--row", "N", "Explain only row N, from 0, of --rows, or else of --data.", type=int),
)

_products = together(
    option("--product -p", "PAIRS", "Probabilities of independent features: x=1/2,y=0.3, or a file."),
    option("--witness", "WHICH", "If --product is a saved answer, which witness: 1, 2, …, x:min or x:max."),
    table_options,
)

# A new kind of region adds its option here, and a field and a line of `Inputs.region` that build it.
_boxes = together(
    option("--box -b", "PAIRS", "Region: a range for each probability, as x=0.4:0.6,y=0.5, or a file."),
    option("--radius", "R", "Region: every probability within R of that in --product or --data."),
    option("--confidence", "C", "Region: all that --data allows at this confidence.  [default: 0.95]"),
)
_drift = option("--drift", "TABLE", "Region: anywhere from --data, or from --product, to this table.")
_mixture = option("--mixture", "COLUMN", "Region: any mixture of the parts into which COLUMN splits --data.")
_reweighting = together(
    option("--factor", "F", "Region: each row of --data weighs from 1/F to F times its equal share."),
    option("--share", "S", "Region: up to this share of the weight moves between the rows of --data."),
)

_game = together(
    click.option("--independent", is_flag=True, help="Treat the columns of --data as independent features."),
    choice("--scale", ["model", "response"], "With response, scores add up to the probability or the mean."),
)
_implied = click.option(
    "--independent", is_flag=True, expose_value=False, help="Implied: features are always independent here."
)

# For commands that exist only for independent features.
product_options = together(_products, _implied)
region_options = together(_boxes, _drift, product_options)

# For commands in which a table means its whole rows, unless --independent is given or implied.
background_option = option("--background", "TABLE", "One distribution: this table's whole rows, as in shap.")
distribution_options = together(
    _products,
    background_option,
    option("--drift", "TABLE", "For a witness from a mixture: as in the command that gave it."),
    option("--mixture", "COLUMN", "For a witness from a mixture: as in the command that gave it."),
    _game,
)
any_region_options = together(_reweighting, _mixture, _drift, _boxes, _products, _game)


def _index(context: click.Context, parameter: click.Parameter, text: str | None) -> str | None:
    """One spelling for each index, and none for the default, so that a saved batch resumes under any."""
    if text is None:
        return None
    from exactshap.scores.indices import is_shapley, read_index  # only now, to keep --help quick

    return None if is_shapley(index := read_index(text)) else str(index)


index_option = option(
    "--index",
    "NAME",
    "The score: shapley (the default), banzhaf[:Q], beta:A,B, lime[:DECAY] or resp.",
    callback=_index,
)

time_limit_option = option(
    "--time-limit", "SECONDS", "Stop after this long, and print what is proved so far.", type=float
)
search_options = together(
    choice("--method", METHODS, "How to search. Answers from ilp are not proved.", default="auto"),
    time_limit_option,
)

jobs_option = option("--jobs -j", "N", "Worker processes that share --rows. -1 uses all cores.", type=int)
save_option = output_file("--save", "Add each row's JSON to this file. A rerun resumes it.")
batch_options = together(jobs_option, save_option)

exact_option = click.option(
    "--exact/--float",
    default=None,
    help="Compute in fractions or in floats. By default, exact for --product and one entity.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, with exact numbers as text.")
csv_option = output_file("--csv", "Write the table to this CSV file, and print only its title.")
