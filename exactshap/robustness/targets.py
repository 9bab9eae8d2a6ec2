"""Interactions and differences as further scores of a family, so that every question can name them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any

from exactshap.data.targets import Target, Term, read_target
from exactshap.errors import ExactShapError, brief
from exactshap.objective import Objective, Point
from exactshap.objective.box.family import GameFamily
from exactshap.objective.family import ScoreFamily
from exactshap.robustness.problem import Problem


def with_targets(problem: Problem[Any], names: Iterable[str]) -> tuple[Problem[Any], list[str]]:
    """The problem with a score for each target among the names, and the names as its family spells them."""
    spelled = [read_target(name, problem.family.names) or name for name in names]
    targets = list(dict.fromkeys(name for name in spelled if isinstance(name, Target)))
    return replace(problem, family=_TargetFamily(problem, targets)) if targets else problem, spelled


class _TargetFamily(ScoreFamily[Objective]):
    """A family's own scores, and then the targets."""

    def __init__(self, problem: Problem[Any], targets: Sequence[Target]) -> None:
        self._family = family = problem.family
        self._game = family if isinstance(family, GameFamily) else None
        self._own = len(family.names)
        self._terms = [target.terms(family.names) for target in targets]
        self.names, self.origin, self.centre = (*family.names, *targets), family.origin, family.centre
        for target in targets:
            if target.kind == "interaction" and not (self._game and self._game.has_interactions):
                raise ExactShapError(
                    f"{brief(target)} needs a Drift or a Box of binary features, and a Shapley, Banzhaf or "
                    "Beta index: for one distribution, use shap_interactions"
                )

    @property
    def exact_seconds(self) -> float:
        return self._family.exact_seconds * (1 + sum(map(_is_interaction, self._terms)))

    def objective(self, signs: Mapping[int, int]) -> Objective:
        total: Counter[Term] = Counter()
        for i, sign in signs.items():
            terms = {(i,): 1} if i < self._own else self._terms[i - self._own]
            total.update({term: sign * factor for term, factor in terms.items()})
        terms = {term: factor for term, factor in total.items() if factor}
        if sum(map(abs, terms.values())) == len(terms) <= 2 and not _is_interaction(terms):
            return self._family.objective({i: sign for (i,), sign in terms.items()})
        if not self._game:
            raise ExactShapError("comparing a difference with another score needs a Drift or a binary Box")
        return self._game.combination(terms)

    def scores(self, point: Point) -> Sequence[Fraction]:
        scores = list(self._family.scores(point))
        for i, terms in enumerate(self._terms, self._own):
            if _is_interaction(terms):
                scores.append(self.objective({i: 1}).value(point))
            else:
                scores.append(sum((sign * scores[j] for (j,), sign in terms.items()), Fraction(0)))
        return scores

    def witness(self, point: Point) -> Any:
        return self._family.witness(point)

    def rough_bounds(self) -> Sequence[tuple[Fraction, Fraction]]:
        bounds = list(self._family.rough_bounds())
        for terms in self._terms:
            if self._game and _is_interaction(terms):
                bounds.append(self._game.rough_bounds_of(terms))
            else:
                ends = [sorted(sign * end for end in bounds[j]) for (j,), sign in terms.items()]
                low, high = (sum((each[side] for each in ends), Fraction(0)) for side in (0, 1))
                bounds.append((low, high))
        return bounds


def _is_interaction(terms: Iterable[Term]) -> bool:
    return any(len(term) == 2 for term in terms)
