"""Questions as files for other solvers, and the way back from their answers."""

from __future__ import annotations

import copy
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import cached_property
from itertools import islice, product
from pathlib import Path
from typing import Any, Generic, Literal, NamedTuple, TypeVar, cast, overload

from exactshap._support.deadline import Deadline
from exactshap._support.files import PathLike, in_file, read_text, write_text
from exactshap._support.rationals import Number, as_fraction, to_text
from exactshap._support.unsettled import Cause
from exactshap.api.asking import pose
from exactshap.api.decisions import DECISIONS, check_question, split_arguments
from exactshap.api.optimum import Optimum
from exactshap.data.names import position
from exactshap.data.types import Array, Entity, Frame
from exactshap.distributions import Product
from exactshap.encodings import answers
from exactshap.encodings.demands import Demand, pose_demands
from exactshap.encodings.formats import WRITERS, comments, rounding_loss
from exactshap.encodings.smt import RealVariable, smt2
from exactshap.errors import ExactShapError, LimitError, brief, listing
from exactshap.models.load import Model
from exactshap.objective import Point
from exactshap.objective.box.family import GameFamily
from exactshap.objective.box.integral import Integral
from exactshap.regions.region import Region
from exactshap.robustness import decisions
from exactshap.robustness.decisions import Verdict
from exactshap.robustness.problem import Problem
from exactshap.scores.indices import IndexLike
from exactshap.solvers.protocol import Finding, Goal, Maximum

FORMATS = (*WRITERS, "smt2")
OPTIMIZATION_FORMATS = ("wcnf", "opb", "lp")

Format = Literal["cnf", "wcnf", "opb", "lp", "smt2"]
Assignment = Iterable[int] | Mapping[int, float] | Mapping[str, Number]
"""Signed literals such as [1, -2], or values such as {"x1": 1.0}. A variable that is left out is 0."""

Decoded = TypeVar("Decoded", Verdict, Optimum)

_MOST_POINTS = 256  # that are tried in place of one with irrational coordinates


@overload
def encode(
    model: Model,
    entity: Entity | Array | Frame,
    region: Region | Product,
    question: Literal["reaches", "ambiguous", "irrelevant", "dominates"],
    *arguments: Number,
    index: IndexLike = "shapley",
) -> Encoding[Verdict]: ...
@overload
def encode(
    model: Model,
    entity: Entity | Array | Frame,
    region: Region | Product,
    question: Literal["maximize"],
    *arguments: Number,
    index: IndexLike = "shapley",
) -> Encoding[Optimum]: ...
def encode(
    model: Model,
    entity: Entity | Array | Frame,
    region: Region | Product,
    question: Literal["reaches", "ambiguous", "irrelevant", "dominates", "maximize"],
    *arguments: Number,
    index: IndexLike = "shapley",
) -> Encoding[Verdict] | Encoding[Optimum]:
    """A question about a score, in a form that SMT, SAT, MaxSAT, pseudo-Boolean and ILP solvers read.

    Parameters:
        model: Anything that `load` reads.
        entity: The instance to explain.
        region: A `Box` or a `Drift`.
        question: Which of `reaches`, `is_ambiguous`, `is_irrelevant` and `dominates` to ask, or
            "maximize" for a feature's greatest score.
        arguments: That question's own: a feature and a threshold, one feature, or two features.
        index: Which score: "shapley", "banzhaf", or another from `exactshap.indices`.

    Returns:
        An `Encoding`, which writes the files and checks the solvers' answers.

    Guarantee:
        A solution of the file is a witness, which for dominance is a counterexample. SMT-LIB, CNF and OPB
        files are exact, and so is a WCNF file's answer to a yes-or-no question. A file whose numbers are
        rounded, or that is decided before a solver sees it, says so in its header.

    Cost:
        Nothing is searched. An SMT-LIB file grows with the model's nodes, and the others with its paths.
        Writing those raises a `LimitError` past the limits in docs/encodings.md.

    Example:
        >>> import exactshap as es
        >>> region = es.Box({"x": (0.2, 0.4), "y": (0.5, 0.9)})
        >>> encoding = es.encode(es.from_formula("x & y"), [1, 1], region, "reaches", "x", "3/4")
        >>> encoding.decode([-1, 2]).witnesses
        (Product({'x': '1/5', 'y': '9/10'}),)
    """
    check_question(question, arguments, {"maximize": ["feature"]})
    return Encoding(pose(model, entity, region, index=index), question, arguments)


class Encoding(Generic[Decoded]):
    """A question that can be written for other solvers, and that checks their answers. `encode` makes one.

    With n features, variable j is 1 if feature j, counted from 1, is at the high end of its interval, or at a
    drift's `after`. A question that needs two witnesses has a second copy of these, n + 1 to 2n. The SMT-LIB
    file has a real variable for each feature instead.

    Attributes:
        question: The question's name.
        features: The features' names, in the order of their variables.
        about: The output, the game and the region that it is about.

    Example:
        >>> import exactshap as es
        >>> encoding = es.encode(es.from_formula("x"), [1], es.Box({"x": (0.2, 0.4)}), "reaches", "x", 0.7)
        >>> encoding.text("cnf").splitlines()[2]
        'c in copy 1, score("x") >= 7/10'
    """

    def __init__(self, problem: Problem[Any], question: str, arguments: Sequence[Any]) -> None:
        family, self.about = problem.family, problem.about
        if not isinstance(family, GameFamily) or not isinstance(family.witness(family.origin), Product):
            raise ExactShapError(
                "only a Box or a Drift can be encoded, and only a Box of features that are 0 or 1. "
                f"The region is: {self.about.region}"
            )
        if self.about.index == "RESP":
            raise ExactShapError(
                "RESP cannot be encoded: the file would lack its hard part, the smallest sets of flips"
            )
        self._family: GameFamily = family
        self._arguments = arguments
        self._relations = DECISIONS[question].relations if question in DECISIONS else ()
        """How the score compares with the threshold in each copy of the variables."""
        self.question, self.features = question, family.names
        self._scored, self._threshold = split_arguments(question, arguments)
        objective = cast(Integral, decisions.score(family, *self._scored))
        self._demands = [
            Demand(objective if ">" in relation else -objective, self._threshold, "=" not in relation)
            for relation in self._relations
        ] or [Demand(objective, None)]

    def __repr__(self) -> str:
        return f"<Encoding of {self.question} {listing(self._arguments)} ({self.about})>"

    def text(self, format: Format) -> str:
        """The file, as "smt2", "cnf", "wcnf", "opb" or "lp". It is the same each time."""
        if (name := str(format).lower()) not in FORMATS:
            raise ExactShapError(f"unknown format {brief(format)}: choose from {listing(FORMATS)}")
        if self.question == "maximize" and name not in OPTIMIZATION_FORMATS:
            raise ExactShapError(
                f"{name} cannot maximise: choose from {listing(OPTIMIZATION_FORMATS)}, or ask 'reaches'"
            )
        return self._smt2() if name == "smt2" else WRITERS[name](self._demands, self._boolean_header())

    def write(self, path: PathLike, format: Format | None = None) -> None:
        """Write the file, by default in the format that its suffix names."""
        suffix = Path(path).suffix[1:].lower()
        if format is None and suffix not in FORMATS:
            raise ExactShapError(
                f"the name {path} shows no format: end it in .{', .'.join(FORMATS)}, or give one"
            )
        write_text(path, self.text(format or cast(Format, suffix)))

    def cost(self, score: Number) -> int:
        """The cost that stands for a score in the files for "maximize", before any rounding."""
        if self.question != "maximize":
            raise ExactShapError("only the files for 'maximize' have a cost for each score")
        return pose_demands(self._demands, optimizing=True).scales[0].cost(as_fraction(score, "the score"))

    def distributions(self, assignment: Assignment) -> tuple[Product, ...]:
        """The distribution that an assignment picks in each copy, be it a witness or not."""
        return tuple(map(self._family.witness, self._points(answers.given(assignment))))

    def decode(self, assignment: Assignment, *, optimal: bool = False) -> Decoded:
        """The verdict that an assignment proves, with witnesses that are checked exactly, or else undecided.

        For "maximize" it gives an `Optimum`, with the assignment's distribution and the exact score there.

        Parameters:
            assignment: Signed literals such as [1, -2], or a mapping from variables such as 3, "x3" or
                SMT-LIB's "p3_1" to values. A variable that is left out is 0, or at its range's first end.
            optimal: Whether the solver says that this is an optimum of the WCNF or OPB file. If the optimal
                assignment is not a witness, no witness exists. That claim cannot be checked, so it is marked
                as not proved.
        """
        answer = answers.given(assignment, optimal)
        return self._decoded(self._points(answer), answer.final)

    def read_answer(self, path: PathLike) -> Decoded:
        """Decode a solver's saved output or solution file. A claim of no solution is marked as not proved."""
        with in_file(path):
            answer = answers.parse(read_text(path))
            points = self._points(answer)
        return self._decoded(points, answer.final)

    def _points(self, answer: answers.Answer) -> list[Point]:
        if answer.reals is not None:
            return list(self._real_points(answer.reals))
        count, copies = len(self.features), range(len(self._demands))
        if (true := answer.true) is None:
            return []
        return [tuple(int(c * count + j + 1 in true) for j in range(count)) for c in copies]

    def _real_points(self, values: Mapping[str, Fraction | None]) -> Iterator[Point]:
        """Both ends are tried for an irrational value. The score is linear in it, so one does as well."""
        copies = range(1, len(self._real_relations) + 1)
        if strangers := values.keys() - {v.in_copy(c) for v in self._reals for c in copies}:
            raise ExactShapError(f"this question's SMT-LIB file has no {listing(sorted(strangers))}")
        for c in copies:
            given = ((v, values.get(v.in_copy(c), v.start)) for v in self._reals)
            choices = ([0, 1] if value is None else [v.coordinate(value)] for v, value in given)
            yield from islice(product(*choices), _MOST_POINTS)

    def _decoded(self, points: list[Point], final: bool) -> Any:
        """Ask the question as usual, from the first copy on, of a solver that knows only this answer."""
        if self.question == "maximize":
            return self._optimum(points, final)
        family = copy.copy(self._family)
        family.origin = points[0] if points else family.origin
        problem = Problem(family, _Replay(points, final), self.about)
        return DECISIONS[self.question].decide(problem, Deadline(), *self._arguments)

    def _optimum(self, points: list[Point], final: bool) -> Optimum:
        feature = self.features[position(self._scored[0], self.features)]
        if not points:
            return Optimum(self.about, feature)
        score, bound = self._demands[0].objective.value(points[0]), None
        if final:
            with suppress(LimitError):  # Then only an LP file exists, whose rounding has no bound.
                bound = score + rounding_loss(pose_demands(self._demands, optimizing=True))
        return Optimum(self.about, feature, score, self._family.witness(points[0]), bound)

    @cached_property
    def _ends(self) -> list[tuple[Any, Any]]:
        """Each feature's distribution at both ends of its range, in JSON's types."""
        low, high = (self._family.witness((end,) * len(self.features)).to_dict() for end in (0, 1))
        return [(low[name], high[name]) for name in self.features]

    @cached_property
    def _reals(self) -> list[RealVariable]:
        """A feature's probability of being 1 if both ends give one, and else the second end's share."""
        return [
            RealVariable(f"p{j}", *(as_fraction(end, "a probability") for end in ends))
            if all(isinstance(end, str) for end in ends) and not self._tilted
            else RealVariable(f"z{j}", Fraction(0), Fraction(1))
            for j, ends in enumerate(self._ends, 1)
        ]

    @property
    def _tilted(self) -> bool:
        """Whether the variables move probabilities as LIME weighs them."""
        return self._family.game.present_end is not None

    @property
    def _real_relations(self) -> tuple[str, ...]:
        return ("=",) if self.question == "irrelevant" else self._relations

    def _smt2(self) -> str:
        header = self._claim("distributions in the region", self._real_relations)
        header.append("The file is satisfiable exactly when witnesses exist. Copy c's variables end in _c.")
        if self._tilted:
            header += [
                "For LIME, all probabilities are those of the weighted draws. At tj = 1/2, feature j is so",
                "drawn. Raising tj by 1 adds what agreeing with the entity adds to differing from it.",
            ]
        for variable, name, (first, last) in zip(self._reals, self.features, self._ends, strict=True):
            header.append(
                f"{variable.symbol}: the probability that {_quoted(name)} is 1"
                if variable.symbol.startswith("p")
                else f"{variable.symbol}: {_quoted(name)} is drawn from {_quoted(last)} with this "
                f"probability, and otherwise from {_quoted(first)}"
            )
        players = [position(name, self.features) for name in self._scored]
        claim = smt2(self._family.game, self._reals, players, self._real_relations, self._threshold)
        return comments(";", header) + claim

    def _boolean_header(self) -> list[str]:
        count: int = len(self.features)
        return [
            *self._claim("ends of the features' ranges", self._relations),
            "These variables pick the ends, one for each copy, and all others are auxiliary:",
            *(
                f"{', '.join(str(c * count + j) for c in range(len(self._demands)))}: {_quoted(name)} is "
                f"{_quoted(low)} if 0, {_quoted(high)} if 1"
                for j, (name, (low, high)) in enumerate(zip(self.features, self._ends, strict=True), 1)
            ),
        ]

    def _claim(self, witnesses: str, relations: Sequence[str]) -> list[str]:
        score: str = " - ".join(f"score({_quoted(name)})" for name in self._scored)
        answer = "no" if self.question == "dominates" else "yes"
        return [
            f"Written by exactshap. Question: {self.question}, of {self.about.index or 'SHAP'} scores"
            f" over many distributions. About: {_quoted(str(self.about))}",
            f"The answer is {answer} exactly when witnesses exist: {witnesses} such that"
            if relations
            else f"It asks for the {witnesses} that maximise {score}.",
            *(
                f"in copy {c}, {score} {relation} {to_text(self._threshold)}"
                for c, relation in enumerate(relations, 1)
            ),
        ]


class _Replay(NamedTuple):
    """A solver that offers only the given points, and trusts an outside solver that says none is better."""

    points: list[Point]
    final: bool

    def find(self, objective: Any, goal: Goal, deadline: Deadline) -> Finding:
        for point in self.points:
            if goal.met_by(objective.value(point)):
                return Finding(True, point)
        if self.final:
            return Finding(False, proved=False, cause=Cause.OUTSIDE_CLAIM)
        return Finding(None, cause=Cause.OUTSIDE_ANSWER)

    def maximize(self, objective: Any, deadline: Deadline) -> Maximum:
        return Maximum()


def _quoted(value: Any) -> str:
    """One line of ASCII JSON, without the marks that OPB readers look for even in comments."""
    return json.dumps(value).replace("#", r"\u0023").replace("Obj.", r"Obj\u002e")
