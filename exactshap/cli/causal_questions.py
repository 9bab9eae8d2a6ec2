"""The part of the causal command that asks about values over intervals on the causal model."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import click

import exactshap as es
from exactshap import causal
from exactshap.cli import options, plotting, specs
from exactshap.cli.output import emit
from exactshap.cli.questions import QUESTIONS, question
from exactshap.errors import ExactShapError, brief
from exactshap.rationals import as_fraction, to_text
from exactshap.report import shown

if TYPE_CHECKING:
    from exactshap.cli.causal import CausalInputs

uncertainty_options = options.together(
    click.argument("words", nargs=-1, metavar="[QUESTION]"),
    click.option(
        "--box", "-b", metavar="SPEC", help="'a>b=0.2:0.5' or 'P(wet=yes|rain=no)=0.1:0.2', or a file."
    ),
    click.option(
        "--radius", metavar="R", help="Every edge weight or binary entry ± R, or ± 10% of its size."
    ),
    click.option("--confidence", metavar="C", help="The intervals that fitting the graph to --data gives."),
    options.search_options,
)


def answer(
    inputs: CausalInputs, words: Sequence[str], as_json: bool, plot: str | None, **settings: Any
) -> None:
    """Print the intervals, a ranking or a verdict."""
    posed = inputs.predictor, inputs.one_entity(), inputs.causes, _intervals(inputs)
    kind = words[0].lower() if words else "intervals"
    if kind == "intervals":
        found = causal.shap_intervals(*posed, features=words[1:] or None, **settings)
        emit(found, as_json, settled=found.tight, plot=plot)
    elif kind == "rank":
        order = causal.ranking(*posed, by=" ".join(words[1:]).lower() or "value", **settings)
        emit(order, as_json, settled=not order.undecided, plot=plot)
    elif kind in QUESTIONS:
        plotting.refuse(plot, "draws values, intervals or a ranking, not a yes-or-no answer")
        asks: Sequence[Callable[..., es.Verdict]]
        asks = causal.reaches, causal.is_ambiguous, causal.is_irrelevant, causal.dominates
        verdict = dict(zip(QUESTIONS, asks, strict=True))[kind](*posed, *question(words)[1], **settings)
        notes = [f"Witness {k}: {_changes(w, inputs.causes)}" for k, w in enumerate(verdict.witnesses, 1)]
        emit(verdict, as_json, settled=verdict.answer is not None, notes=notes)
    else:
        raise ExactShapError(f"ask for intervals, rank, {', '.join(QUESTIONS)}, not {brief(words[0])}")


def _intervals(inputs: CausalInputs) -> dict[Any, Any]:
    given = [f"--{name}" for name in ("box", "radius", "confidence") if getattr(inputs, name) is not None]
    if len(given) != 1:
        instead = f", not {' and '.join(given)}" if given else ""
        raise ExactShapError(f"say what is uncertain with one of --box, --radius and --confidence{instead}")
    if inputs.box is not None:
        return specs.probabilities(re.sub(r"P\([^()]*\)", _without_gaps, inputs.box), "--box")
    if inputs.radius is not None:
        size, percent, _ = inputs.radius.partition("%")
        radius = as_fraction(size, "the radius") / (100 if percent else 1)
        return causal.around(inputs.causes, radius, relative=bool(percent))
    if inputs.data is None:
        raise ExactShapError("--confidence needs the table to fit: give it with --data")
    return causal.confidence_intervals(inputs.table(inputs.data), inputs.causes, inputs.confidence)


def _without_gaps(entry: re.Match[str]) -> str:
    """Spaces can separate an option's pairs, so they leave the marks of an entry's name."""
    return re.sub(r"\s*([|,=])\s*", r"\1", entry[0])


def _changes(witness: causal.CausalModel, causes: causal.CausalModel) -> str:
    """The numbers in which a witness differs from the causal model, as --box takes them."""
    before = causal.around(causes, 0)
    text = "; ".join(
        f"{shown('>'.join(key) if isinstance(key, tuple) else f'P({key})')}={to_text(ends[0])}"
        for key, ends in causal.around(witness, 0).items()
        if ends != before[key]
    )
    return "too long to show here; --json has it" if len(text) > 2000 else text or "the causal model as it is"
