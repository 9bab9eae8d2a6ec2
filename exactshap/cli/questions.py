"""The commands about scores over a region."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import click

import exactshap as es
from exactshap._support.report import shown
from exactshap.api import questions as api
from exactshap.api.decisions import DECISIONS
from exactshap.cli import options, plotting
from exactshap.cli.batch import Run
from exactshap.cli.inputs import Inputs
from exactshap.cli.output import emit, is_finished
from exactshap.errors import ExactShapError, brief

_over_region = options.together(
    options.entity_options,
    options.any_region_options,
    options.index_option,
    options.search_options,
    options.json_option,
    options.batch_options,
)


@click.command()
@options.model_options
@click.argument("wanted", nargs=-1, metavar="[FEATURE]...")
@_over_region
@plotting.option
def intervals(wanted: Sequence[str], index: str | None, method: api.Method, **given: Any) -> None:
    """Find each SHAP score's lowest and highest value in a region.

    A region is a set of distributions. --data alone gives the population that its rows were drawn from, and
    the options that begin with "Region" give others. Name some FEATUREs to get only their intervals.
    """
    run = Run.taken_from(given)
    answer(Inputs(**given, method=method), run, ["intervals", *wanted], method, index)


@click.command()
@options.model_options
@click.argument("words", nargs=-1, metavar="[QUESTION]")
@_over_region
def decide(words: Sequence[str], index: str | None, method: api.Method, **given: Any) -> None:
    """Answer a yes-or-no question about SHAP scores over a region.

    A region is a set of distributions. A distribution in it that proves the answer is printed as the witness.
    An instance from `generate` brings its own entity, box and question. Otherwise QUESTION is one of:

    \b
      reaches FEATURE THRESHOLD   Can the score be THRESHOLD or more?
      ambiguous FEATURE           Can it be negative, and also positive?
      irrelevant FEATURE          Can it be exactly 0?
      dominates A B               Is A's score always at least B's?
    """
    run = Run.taken_from(given)
    inputs = Inputs(**given, method=method)
    name, arguments = question(words, inputs)
    if inputs.row is None and inputs.rows is not None and inputs.entities().length == 1:
        inputs.row = 0  # a table of one row gets one verdict, not a batch
    answer(inputs, run, [name, *arguments], method, index)


@click.command()
@options.model_options
@options.choice("--by", ["value", "magnitude"], "Rank signed scores, or absolute ones.", default="value")
@click.option("--top", type=click.IntRange(1), metavar="K", help="Name the features certainly in the top K.")
@_over_region
@plotting.option
def rank(by: str, top: int | None, index: str | None, method: api.Method, **given: Any) -> None:
    """Find each feature's best and worst rank over a region.

    A region is a set of distributions. --data alone gives the population that its rows were drawn from, and
    the options that begin with "Region" give others.
    """
    run = Run.taken_from(given)
    answer(Inputs(**given, method=method), run, ["rank", by], method, index, top)


@click.command()
@options.model_options
@click.argument("a")
@click.argument("b", required=False)
@options.entity_options
@options.product_options
@click.option("--tolerance", default="1e-6", show_default=True, help="How closely to find the radius.")
@options.index_option
@options.search_options
@options.json_option
def stability(
    a: str, b: str | None, tolerance: str, index: str | None, method: api.Method, **given: Any
) -> None:
    """Find how far probabilities may move before a conclusion reverses.

    The conclusion is the sign of feature A's SHAP score or, with B, which of the two has the higher score.
    The probabilities start from --product, or from the frequencies in --data.
    """
    run = Run.taken_from(given)
    inputs = Inputs(**given)
    posed = inputs.model, inputs.one_entity(), inputs.independent_features()
    radius = api.stability_radius(
        *posed, a, b, tolerance=tolerance, index=index or "shapley", method=method, time_limit=run.remaining
    )
    if radius is None:
        click.echo("null" if run.as_json else "It never reverses, at any radius.")
    else:
        notes = [f"Witness: {_abridged(inputs, radius.witness)}"] if radius.witness else []
        emit(radius, run.as_json, settled=radius.tight, notes=notes)


def answer(
    inputs: Inputs,
    run: Run,
    words: Sequence[str],
    method: api.Method,
    index: str | None = None,
    top: int | None = None,
) -> None:
    """Answer `intervals [FEATURE]...`, `rank [BY]` or a yes-or-no question, for each entity in any region."""

    def asking(function: Callable[..., Any], **arguments: Any) -> Callable[..., Any]:
        settings = {
            "method": method,
            "scale": inputs.scale or "model",
            "index": index or "shapley",
            **arguments,
        }
        return partial(function, inputs.predictor, region=inputs.region(), **settings)

    def leaders(ranking: es.Ranking) -> Iterator[str]:
        if top:
            yield f"Certainly in the top {top}: {', '.join(map(shown, ranking.top(top))) or 'none'}"

    name, rest = words[0].lower() if words else "intervals", words[1:]
    if name == "intervals":
        run.answer(asking(api.shap_intervals, features=rest or None), inputs, is_finished)
    elif name == "rank":
        ask = asking(api.ranking, by=" ".join(rest).lower() or "value")
        run.answer(ask, inputs, is_finished, leaders)
    elif name in DECISIONS:
        plotting.refuse(run.plot, "draws values, intervals or a ranking, not a yes-or-no answer")
        arguments = zip(DECISIONS[name].arguments, question(words, inputs)[1], strict=True)
        ask = asking(DECISIONS[name].ask, **dict(arguments))
        run.answer(ask, inputs, lambda verdict: verdict.answer is not None, partial(witness_lines, inputs))
    else:
        raise ExactShapError(f"ask for intervals, rank, {', '.join(DECISIONS)}, not {brief(words[0])}")


def question(words: Sequence[str], inputs: Inputs) -> tuple[Any, list[Any]]:
    """A yes-or-no question's name and arguments, as typed or else as a saved instance has them."""
    if not words and inputs.model and isinstance(saved := inputs.saved.get("question"), dict):
        named = saved["features"] if isinstance(saved.get("features"), list) else []
        words = [str(saved.get("problem")), *named, *filter(None, [saved.get("threshold")])]
    name = words[0].lower() if words else ""
    if name not in DECISIONS or len(words) != 1 + len(DECISIONS[name].arguments):
        forms = ", ".join(f"'{name} {' '.join(each.arguments).upper()}'" for name, each in DECISIONS.items())
        typed = f", not {brief(' '.join(map(str, words)))}" if words else ""
        raise ExactShapError(f"ask one of {forms}{typed}")
    return name, list(words[1:])


def witness_lines(inputs: Inputs, verdict: es.Verdict) -> list[str]:
    return [f"Witness {k}: {_abridged(inputs, witness)}" for k, witness in enumerate(verdict.witnesses, 1)]


def _abridged(inputs: Inputs, witness: Any) -> str:
    """A witness in the form that an option takes it back, if that is short."""
    text = inputs.witness_text(witness)
    return text if text is not None and len(text) <= 2000 else "too long to show here; --json has it"
