"""The Bayesian Interchange Format."""

from __future__ import annotations

import math
import re
from itertools import product
from typing import Any

from exactshap.causal.networks.network import BayesianNetwork
from exactshap.causal.networks.tables import States, table_shape
from exactshap.errors import ExactShapError, brief, listing

_TOKEN = re.compile(
    r"""//[^\n]* | /\*.*?(?:\*/|\Z) | \#[^\n]*
    | (?P<mark>[{}()\[\];,|]) | "(?P<quoted>[^"\n]*)" | (?P<word>(?:[^\s{}()\[\];,|/]|/(?![/*]))+)""",
    re.DOTALL | re.VERBOSE,
)


class _Tokens:
    """Marks and words, read from the front. Commas only separate, so they are left out."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._found = (found for found in _TOKEN.finditer(text) if found.lastgroup and found[0] != ",")
        self._next = next(self._found, None)

    def __bool__(self) -> bool:
        return self._next is not None

    def take(self, *wanted: str) -> str | None:
        """The next token, in lower case, if it is one of these marks or keywords."""
        if self._next is None or (token := self._next[0].lower()) not in wanted:
            return None
        self._next = next(self._found, None)
        return token

    def expect(self, *wanted: str) -> str:
        if token := self.take(*wanted):
            return token
        raise self.unexpected(" or ".join(map(repr, wanted)))

    def words(self, *ends: str) -> list[str]:
        """The words up to one of these marks, which is left unread."""
        words = []
        while self._next and self._next.lastgroup != "mark":
            words.append(self._next[self._next.lastgroup or 0])
            self._next = next(self._found, None)
        if not self._next or self._next[0] not in ends:
            raise self.unexpected(" or ".join(map(repr, ends)))
        return words

    def list_to(self, end: str) -> list[str]:
        words = self.words(end)
        self.expect(end)
        return words

    def statement(self, *wanted: str) -> str | None:
        """The first token of a block's next statement, past any properties, or None at the block's end."""
        while (token := self.expect(*wanted, "property", "}")) == "property":
            while self._next and not self.take(";"):
                self._next = next(self._found, None)
        return None if token == "}" else token

    def unexpected(self, wanted: str) -> ExactShapError:
        found = f"found {brief(self._next[0])}" if self._next else "the file ends, so it may be truncated"
        return self.error(f"expected {wanted}, but {found}")

    def error(self, problem: str) -> ExactShapError:
        line = self._text.count("\n", 0, self._next.start() if self._next else len(self._text.rstrip())) + 1
        return ExactShapError(f"line {line}: {problem}")


def read_bif(text: str) -> BayesianNetwork:
    """The network in a BIF file. Its features are in the order of the file's variables."""
    tokens = _Tokens(text)
    states: dict[str, States] = {}
    blocks: dict[str, tuple[list[str], dict[Any, list[str]]]] = {}
    while tokens:
        kind = tokens.expect("network", "variable", "probability")
        if kind == "network":
            tokens.list_to("{")
            tokens.statement()
        elif kind == "variable":
            name = " ".join(tokens.list_to("{"))
            if name in states:
                raise tokens.error(f"the variable {brief(name)} is declared twice")
            states[name] = _read_states(tokens, name)
        else:
            name, *parents = _read_family(tokens)
            if name in blocks:
                raise tokens.error(f"the probabilities of {brief(name)} are given twice")
            blocks[name] = parents, _read_rows(tokens)
    if not states:
        raise ExactShapError("this holds no network: a BIF file has a 'variable' block for each node")
    named = {node for name, (parents, _) in blocks.items() for node in (name, *parents)}
    if undeclared := sorted(named - set(states)):
        raise ExactShapError(f"{listing(undeclared)} needs a 'variable' block")
    if lacking := [name for name in states if name not in blocks]:
        raise ExactShapError(f"{listing(lacking)} needs a 'probability' block: the file may be truncated")
    nodes = {}
    for name, own in states.items():
        parents, rows = blocks[name]
        table = _table(rows, own, [states[parent] for parent in parents])
        nodes[name] = {"states": own, "parents": parents, "table": table}
    return BayesianNetwork(nodes)


def _read_states(tokens: _Tokens, name: str) -> States:
    if not tokens.statement("type"):
        raise tokens.error(f"the variable {brief(name)} needs a 'type discrete' line with its states")
    tokens.expect("discrete")
    tokens.expect("[")
    count = " ".join(tokens.list_to("]"))
    tokens.expect("{")
    states = tokens.list_to("}")
    if count != str(len(states)):
        raise tokens.error(f"{brief(name)} declares {brief(count)} states, but lists {listing(states)}")
    tokens.take(";")
    tokens.statement()
    return States.of(name, states)


def _read_family(tokens: _Tokens) -> list[str]:
    """A node and then its parents, with or without a bar between them."""
    tokens.expect("(")
    family = tokens.words("|", ")")
    if not family or (tokens.take("|") and len(family) > 1):
        raise tokens.error("a 'probability' block is for one variable, as in ( wet | rain, hose )")
    family += tokens.list_to(")")
    tokens.expect("{")
    return family


def _read_rows(tokens: _Tokens) -> dict[Any, list[str]]:
    """Each line's numbers, under its parents' states or under "table" or "default"."""
    rows = {}
    while kind := tokens.statement("(", "table", "default"):
        key = tuple(tokens.list_to(")")) if kind == "(" else kind
        if key in rows:
            raise tokens.error(f"the row {brief(key)} is given twice")
        rows[key] = tokens.list_to(";")
    return rows


def _table(rows: dict[Any, list[str]], states: States, parents: list[States]) -> Any:
    """In a "table" line the node's own state changes slowest, and the last parent's fastest."""
    count = math.prod(table_shape(states, parents)[:-1])
    default, whole = rows.pop("default", None), rows.pop("table", None)
    if whole is not None:
        if rows or len(whole) != count * len(states):
            raise ExactShapError(
                f"the 'table' line of {states.name!r} needs {count * len(states):,} numbers, and no other row"
                f" beside it, but has {len(whole):,}"
            )
        default, rows = None, {key: whole[k::count] for k, key in enumerate(product(*parents))}
    if default is not None:
        rows = dict.fromkeys(product(*parents), default) | rows
    return rows if parents or set(rows) != {()} else rows[()]
