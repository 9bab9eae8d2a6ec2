"""`certify`, and the certificate that it returns."""

from __future__ import annotations

import json
from typing import Any, Literal

from exactshap import checker
from exactshap._support.about import About
from exactshap._support.deadline import Expired
from exactshap._support.files import PathLike, write_text
from exactshap._support.rationals import Number
from exactshap.api.asking import limited, prepare
from exactshap.api.decisions import check_question
from exactshap.certificates import claims, limits
from exactshap.certificates.limits import refusal
from exactshap.certificates.parts import in_float64, region_writer, write_index, write_model, write_rows
from exactshap.data.rows import Table
from exactshap.data.types import Array, Entity, Frame
from exactshap.distributions import Product
from exactshap.errors import ExactShapError, LimitError
from exactshap.models.load import Model, load
from exactshap.regions.region import Region
from exactshap.regions.rows.region import RowRegion
from exactshap.scores.indices import IndexLike, fitted, read_index
from exactshap.scores.lime import Lime


def certify(
    model: Model,
    entity: Entity | Array | Frame,
    region: Region | Product,
    question: Literal["reaches", "ambiguous", "irrelevant", "dominates", "intervals", "ranking"],
    *arguments: Number,
    index: IndexLike = "shapley",
    time_limit: float | None = None,
) -> Certificate:
    """Answer a question, with a proof that someone else can check without trusting exactshap.

    Parameters:
        model: Anything that `load` reads.
        entity: The instance to explain.
        region: A `Box`, a `Drift`, a `Reweighting`, a `Mixture`, or one `Product`.
        question: One of the four decisions, named as for `encode`, or "intervals", or "ranking" (by value).
        arguments: A decision's own: a feature and a threshold, one feature, or two features. After
            "intervals", some features, or none for all of them.
        index: Which score: "shapley", "banzhaf", or another from `exactshap.indices`.
        time_limit: Seconds for the whole call.

    Returns:
        A `Certificate` of the answer, whether that is yes or no.

    Guarantee:
        The checker accepts only a claim that is true in exact arithmetic. If time runs out, or if the checker
        does not take this model, region or size, an error says so.

    Cost:
        Usually under twice that of the answer alone. Checking is slower, since it uses no floats. Near the
        checker's limits on size, the call includes a check.

    Example:
        >>> import exactshap as es
        >>> region = es.Box({"x": (0.2, 0.4), "y": (0.5, 0.9)})
        >>> es.certify(es.from_formula("x & y"), [1, 1], region, "dominates", "x", "y").answer
        True
    """
    check_question(question, arguments, {"intervals": None, "ranking": ()})
    write_region = region_writer(region)
    with limited(time_limit) as deadline:
        circuit, row = load(model), Table.entity(entity)
        circuit.refuse_groups("a certificate")
        effort = limits.Effort(deadline)
        effort.add_model(circuit)
        written = write_index(index := fitted(read_index(index), circuit))
        circuit = in_float64(circuit, row, region)
        saved, names = write_model(circuit), circuit.features
        limits.within(len(names) * (question == "ranking"), limits.MAX_RANKED, "features in a ranking")
        problem = prepare(circuit, region, "auto", index=index)(row, deadline)
        if not problem.about.exact:
            raise refusal(limits.INEXACT)
        if isinstance(region, RowRegion):
            effort.add_rows(circuit, circuit.encode(row)[0], region.cells(circuit))
        else:
            effort.add_scores(problem.family, len(arguments) - (question == "reaches") or len(names))
        values, ranges = write_rows(circuit, row)[0], write_region(circuit, region)
        if isinstance(index, Lime):
            drawn = [value for marginal in ranges["marginals"].values() for value, _, _ in marginal]
            if not all(value in ("0", "1") for value in values + drawn):
                raise refusal("the checker takes LIME only where every feature is 0 or 1")
        try:
            answer, statements = claims.claim(problem, deadline, question, arguments)
            document = {
                "format": checker.FORMAT,
                "version": checker.VERSION,
                "index": written,
                "claim": [statement.written() for statement in statements],
                "entity": dict(zip(names, values, strict=True)),
                "region": ranges,
                "model": saved,
                "hints": claims.hints(problem, effort, statements),
            }
            certificate = Certificate(document, question, answer, problem.about)
            if effort.near:
                checker.check(certificate.text().encode(), limits.TimedBudget(deadline))
        except Expired:
            raise refusal("time ran out before the answer was proved: raise the time limit") from None
        except checker.Rejected as error:
            raise refusal(f"the checker stops when {error}", LimitError) from None
    return certificate


class Certificate:
    """A claim about SHAP scores, with all that the checker needs to prove it again. `certify` makes one.

    Attributes:
        question: The question's name.
        claim: The answer as the file holds it: statements such as `["least", ["x"], "above", "0"]`.
        answer: True or False for a decision, and None for intervals and rankings.
        about: The output, the game and the region that it is about.

    Example:
        >>> import exactshap as es
        >>> certificate = es.certify(es.from_formula("x"), [1], es.Box({"x": (0.2, 0.4)}), "intervals")
        >>> certificate.check().splitlines()[-1]
        'The greatest value of score("x") is exactly 4/5.'
    """

    def __init__(self, document: dict[str, Any], question: str, answer: bool | None, about: About) -> None:
        lines = [f'"{key}": {json.dumps(part, separators=(",", ":"))}' for key, part in document.items()]
        self._text = "{\n" + ",\n".join(lines) + "\n}\n"
        limits.within(len(self._text), checker.MAX_BYTES, "bytes", "use fewer rows, or a smaller model")
        self.claim: list[list[Any]] = document["claim"]
        self.question, self.answer, self.about = question, answer, about

    def text(self) -> str:
        """The file, which is JSON. It is the same each time."""
        return self._text

    def to_dict(self) -> dict[str, Any]:
        """A copy of the file's content."""
        return json.loads(self._text)

    def write(self, path: PathLike) -> None:
        """Write the file, for `python -I -S checker.py` or `exactshap check`."""
        write_text(path, self._text)

    def check(self) -> str:
        """Run the checker, and return what it prints: the claim in words. A rejection is an error."""
        try:
            return checker.check(self._text.encode())
        except checker.Rejected as error:
            raise ExactShapError(f"the checker rejects this certificate when {error}") from None

    def __repr__(self) -> str:
        answer = "" if self.answer is None else f": {'yes' if self.answer else 'no'}"
        return f"<Certificate of {self.question}{answer} ({self.about})>"
