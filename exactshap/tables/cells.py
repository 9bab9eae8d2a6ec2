"""Columns of text as numbers, truth values, categories and missing values."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from exactshap.circuit.domains import Categorical, Domain
from exactshap.errors import ExactShapError, brief, listing
from exactshap.tables.layout import Grid

_BLANK = ("", "?")
_MISSING = {*_BLANK, "na", "n/a", "#n/a", "nan", "<na>", "null", "none"}
_AS_NAN = {spell(text): "nan" for text in _MISSING for spell in (str.lower, str.upper, str.title)}
_TRUTH = {"true": 1, "yes": 1, "y": 1, "false": 0, "no": 0, "n": 0}

_CODE = re.compile(r"-?\d+(\.0*)?", re.ASCII)

_GROUPS = " '’\u00a0\u202f"
_NUMBER = {
    mark: re.compile(
        rf"[-+−]?((\d+|[1-9]\d{{0,2}}([{other}{_GROUPS}]\d{{3}})+)([{mark}]\d*)?|[{mark}]\d+)(e[-+]?\d+)?"
        r"|[-+]?inf(inity)?",
        re.ASCII | re.IGNORECASE,
    )
    for mark, other in (".,", ",.")
}
_PLAIN = {
    mark: str.maketrans({mark: ".", "−": "-"} | dict.fromkeys(other + _GROUPS, ""))
    for mark, other in (".,", ",.")
}


def interpret(
    columns: dict[str, np.ndarray], domains: Sequence[Domain] | None, grid: Grid, decimal: str | None
) -> dict[str, np.ndarray]:
    """The values of each column, read as its domain needs if it has one."""
    if grid.cells.dtype == np.float64:
        return {name: _whole(column) for name, column in columns.items()}
    domain_of = dict(zip(columns, domains or (), strict=False))
    readings = {
        name: {} if has_text(domain_of.get(name)) else _readings(column, decimal or ".,")
        for name, column in columns.items()
    }
    # A column of cells such as 1,234 reads both ways, and follows the columns that read only one way.
    marks = {mark for reading in readings.values() if len(reading) == 1 for mark in reading}
    values = {}
    for name, column in columns.items():
        reading, domain = readings[name], domain_of.get(name)
        if len(reading) == 2 and reading["."] is not reading[","]:
            values[name] = reading[_mark(name, column, reading, marks, grid)]
        elif reading:
            values[name] = next(iter(reading.values()))
        elif isinstance(domain, Categorical):
            values[name] = _categories(name, column, domain)
        elif domain is None:
            values[name] = _mapped(
                column, {text: None if text in _BLANK else text for text in set(column.tolist())}
            )
        else:
            raise _not_numbers(name, column, grid, decimal or ".,")
    return values


def _whole(column: np.ndarray) -> np.ndarray:
    return column.astype(np.int64) if (column == np.trunc(column)).all() else column


def has_text(domain: Domain | None) -> bool:
    return isinstance(domain, Categorical) and any(isinstance(level, str) for level in domain.levels)


def _readings(column: np.ndarray, marks: str) -> dict[str, np.ndarray]:
    """The column as numbers, under each decimal mark that reads all of it. One array where they agree."""
    texts = column.tolist()
    joined = "".join(texts)
    readings = {}
    if "." not in joined and "," not in joined:
        numbers = _numbers(texts, joined, ".")
        return {} if numbers is None else dict.fromkeys(marks, numbers)
    for mark in marks:
        if (numbers := _numbers(texts, joined, mark)) is not None:
            readings[mark] = numbers
    return readings


def _numbers(texts: list[str], joined: str, mark: str) -> np.ndarray | None:
    if "_" not in joined and ".,".replace(mark, "") not in joined:  # Python's own spelling is quick to read
        with suppress(ValueError, OverflowError):
            return np.array(texts, dtype=np.int64)
        pointed = texts if mark == "." else [text.replace(",", ".") for text in texts]
        with suppress(ValueError):
            return np.fromiter(map(float, map(_AS_NAN.get, pointed, pointed)), np.float64, len(texts))
    known: dict[str, float] = {}
    for text in texts:
        if text not in known:
            if (number := _number(text, mark)) is None:
                return None
            known[text] = number
    if any(text.lower() in _TRUTH for text in known) and any(
        x * (x - 1) != 0 and x == x for x in known.values()
    ):
        return None  # a "no" among amounts is not known to be 0
    return np.array([known[text] for text in texts])


def _number(text: str, mark: str) -> float | None:
    if _NUMBER[mark].fullmatch(text):
        return float(text.translate(_PLAIN[mark]))
    return np.nan if text.lower() in _MISSING else _TRUTH.get(text.lower())


def _mark(name: str, column: np.ndarray, reading: dict[str, np.ndarray], marks: set[str], grid: Grid) -> str:
    if len(marks) == 1:
        return next(iter(marks))
    row = int(np.argmax(abs(reading["."] - reading[","]) > 0))
    if not marks and grid.separator != ";" and "." in column[row]:
        return "."
    raise ExactShapError(
        f"line {grid.lines[row]} has {brief(column[row])} for {name!r}, which may be "
        f"{reading['.'][row]:g} or {reading[','][row]:g}: give the decimal mark"
    )


def _not_numbers(name: str, column: np.ndarray, grid: Grid, marks: str) -> ExactShapError:
    texts = column.tolist()
    wrong = [next((k for k, text in enumerate(texts) if _number(text, mark) is None), None) for mark in marks]
    row = (
        next(k for k, text in enumerate(texts) if text.lower() in _TRUTH)
        if None in wrong
        else max(k or 0 for k in wrong)
    )
    return ExactShapError(
        f"line {grid.lines[row]} has {brief(texts[row])} for {name!r}, which is not a number like the "
        "others: mend it, or leave the cell empty if it is missing"
    )


def _categories(name: str, column: np.ndarray, domain: Categorical) -> np.ndarray:
    """A level comes before a missing value, so "NA" and "None" can be categories."""
    spellings: list[dict[Any, list[Any]]] = [{}, {}, {}]
    for level in domain.levels:
        for table, key in zip(spellings, _spellings(str(level).strip()), strict=True):
            table.setdefault(key, []).append(level)
    known: dict[str, Any] = {}
    for text in dict.fromkeys(column.tolist()):
        keys = _spellings(text)[: 1 if text.lower() in _MISSING else None]
        levels = next((table[key] for table, key in zip(spellings, keys, strict=False) if key in table), None)
        if levels is None:
            known[text] = None if text.lower() in _MISSING else text
        elif len(levels) > 1:
            raise ExactShapError(f"{brief(text)} may be any of the categories {listing(levels)} of {name!r}")
        else:
            known[text] = levels[0]
    codes = {text: _CODE.fullmatch(text) for text, value in known.items() if value is not None}
    if domain.codes and all(codes.values()):  # no level spells a number, so these are the levels' codes
        known |= {text: float(text) for text in codes}
    return _mapped(column, known)


def _spellings(text: str) -> tuple[Any, ...]:
    """What a cell and a level are compared by, from the strictest: a spreadsheet turns True into TRUE."""
    return text, text.casefold(), _TRUTH.get(text.lower(), text)


def _mapped(column: np.ndarray, known: dict[str, Any]) -> np.ndarray:
    return np.fromiter(map(known.__getitem__, column.tolist()), dtype=object, count=len(column))
