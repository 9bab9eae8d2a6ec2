"""The four yes-or-no questions by name, for the commands, the exports and the certificates."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

from exactshap._support.rationals import as_fraction
from exactshap.api import questions
from exactshap.data.targets import Target
from exactshap.errors import ExactShapError, brief, listing
from exactshap.robustness import decisions


class Decision(NamedTuple):
    ask: Callable[..., Any]
    """The public function."""
    decide: Callable[..., decisions.Verdict]
    """The same, on a `Problem`."""
    arguments: tuple[str, ...]
    relations: tuple[str, ...]
    """For each witness, how the score there compares with the threshold, or else with 0."""
    witnessed: bool = True
    """The answer if those witnesses exist."""


DECISIONS = {
    "reaches": Decision(questions.reaches, decisions.reaches, ("feature", "threshold"), (">=",)),
    "ambiguous": Decision(questions.is_ambiguous, decisions.is_ambiguous, ("feature",), ("<", ">")),
    "irrelevant": Decision(questions.is_irrelevant, decisions.is_irrelevant, ("feature",), ("<=", ">=")),
    "dominates": Decision(questions.dominates, decisions.dominates, ("a", "b"), ("<",), witnessed=False),
}


def check_question(question: Any, given: Sequence[Any], others: Mapping[str, Sequence[str] | None]) -> None:
    """Refuse all but a decision or one of the `others` with its own arguments. None stands for any number."""
    known = {name: decision.arguments for name, decision in DECISIONS.items()} | dict(others)
    if not isinstance(question, str) or question not in known:
        raise ExactShapError(f"unknown question {brief(question)}: choose from {listing(known, len(known))}")
    if targets := [each for each in given if isinstance(each, Target)]:
        raise ExactShapError(f"files and certificates are about single features, and not {targets[0]}")
    if (needed := known[question]) is not None and len(given) != len(needed):
        raise ExactShapError(
            f"after {question!r} give {' and '.join(needed) or 'nothing'}, not {brief(given)}"
        )


def split_arguments(question: str, given: Sequence[Any]) -> tuple[Sequence[Any], Fraction]:
    """The one or two features that a question is about, and the number that it compares them with."""
    return (
        (given[:1], as_fraction(given[1], "the threshold")) if question == "reaches" else (given, Fraction(0))
    )
