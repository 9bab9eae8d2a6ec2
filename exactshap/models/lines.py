"""What the line-based formats share: DIMACS CNF, `.nnf`, `.sdd` and `.vtree`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from exactshap.errors import ExactShapError, LimitError, brief

MAX_VARIABLES = 100_000


class Line(NamedTuple):
    """A line's leading word in lower case, which is empty if it starts with a number, and its other words."""

    number: int
    tag: str
    words: list[str]

    def integers(self, count: int | None = None) -> list[int]:
        """The words as integers, of which there must be `count` if it is given."""
        try:
            values = list(map(int, self.words))
        except ValueError:
            raise self.error(f"expected whole numbers, but found {brief(' '.join(self.words))}") from None
        if count is not None and len(values) != count:
            raise self.error(f"expected {count} numbers after {brief(self.tag)}, but found {len(values)}")
        return values

    def variables(self, count: int) -> int:
        """A count of variables, once it is checked."""
        if count > MAX_VARIABLES:
            raise LimitError(f"line {self.number}: a file may have at most {MAX_VARIABLES:,} variables")
        if count < 0:
            raise self.error("the number of variables is negative")
        return count

    def literal(self, literal: int, declared: int | None) -> int:
        """A literal, once it is checked against the number of variables, if that is declared."""
        if not literal:
            raise self.error("0 is not a literal: variables count from 1")
        if declared is None:
            self.variables(abs(literal))
        elif abs(literal) > declared:
            raise self.error(f"variable {brief(abs(literal))} is used, but only {declared} are declared")
        return literal

    def error(self, problem: str) -> ExactShapError:
        return ExactShapError(f"line {self.number}: {problem}")


def lines(text: str) -> Iterator[Line]:
    """The lines that are neither blank nor comments."""
    for number, line in enumerate(text.split("\n"), 1):
        words = line.split()
        if not words or (start := words[0][0]) in "cC#":
            continue
        yield (
            Line(number, "", words) if start in "+-0123456789" else Line(number, words[0].lower(), words[1:])
        )


def numbered(count: int) -> list[str]:
    """The names of a file's variables."""
    return [f"x{k}" for k in range(1, count + 1)]


def cut_short(evidence: str) -> ExactShapError:
    return ExactShapError(f"the file seems to be truncated, since {evidence}: write or copy it again")
