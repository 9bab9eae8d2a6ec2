"""Delimited text as a grid of cells: its separator, its header and its rows."""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from exactshap.errors import ExactShapError, brief, listing

HEAD = 200
"""The separator and the header are found from this many rows."""

_SEPARATORS = "\t;|,"  # a tie goes to the one that is rarer inside cells
_CHUNK = 200_000  # cells held as Python strings at a time
_NUMBER = re.compile(r"[+-]?[.,]?\d[\d.,]*(e[+-]?\d+)?", re.IGNORECASE)
_TOTAL = re.compile(r"((grand |sub)?totals?|sum|average|mean):?", re.IGNORECASE)
_TEXT = np.dtypes.StringDType()

_Row = tuple[int, list[str]]  # the line on which it ends, and its cells


class Grid(NamedTuple):
    header: list[str] | None
    cells: np.ndarray
    """Rows × columns of text, without the spaces around it. With `plain_numbers`, it may hold floats."""
    lines: np.ndarray
    separator: str


def folded(name: str) -> str:
    """A name without regard to letter case and spacing."""
    return "_".join(name.replace("_", " ").casefold().split())


def split(
    text: str,
    separator: str | None,
    header: bool | None,
    names: Sequence[str] | None,
    features: Sequence[str] | None,
    plain_numbers: bool = False,
) -> Grid:
    if declared := re.match(r'"?sep=(.)"?\n', text):  # a note for Excel
        separator, text = separator or declared[1], text[declared.end() - 1 :]
    source = text.split("\n")
    separator = {"\\t": "\t", "tab": "\t", "space": " "}.get(separator or "", separator) or _separator(source)
    if len(separator) != 1 or separator in '"\r\n':
        raise ExactShapError(f"the separator must be one character, 'tab' or 'space', not {brief(separator)}")
    rows = _rows(source, separator, strict=True)
    head = list(islice(rows, HEAD))
    if not head:
        raise ExactShapError("the file is empty")
    found, first = _header(head, header, names, features)
    width = len(found) if found else len(head[first][1])
    if plain_numbers and separator in ",\t| " and first < len(head) and "".join(head[first][1]).strip():
        numbers = _plain_numbers(source[head[first][0] - 1 :], separator)
        if numbers is not None and numbers.shape[1] == width:
            return Grid(found, numbers, np.empty(0), separator)
    cells, lines = _body(chain(head[first:], rows), width)

    # Spreadsheets pad a table with empty rows and columns.
    filled = cells != ""
    rows_kept = filled.any(axis=1) | (width == 1)
    used = np.flatnonzero(filled.any(axis=0) | [bool(name) for name in found or [""] * width])
    width = int(used.max(initial=-1)) + 1 if found or len(names or features or ()) != width else width
    if not rows_kept.all():
        cells, lines = cells[rows_kept], lines[rows_kept]
    _refuse_totals(cells, lines)
    return Grid(found and found[:width], cells[:, :width], lines, separator)


def _plain_numbers(source: list[str], separator: str) -> np.ndarray | None:
    """Rows of nothing but gaps and numbers that float64 holds, which numpy reads several times faster."""
    spaced = separator == " "
    lines = source if spaced else (_gaps_named(line, separator) for line in source if line.strip(separator))
    try:
        numbers = np.loadtxt(lines, delimiter=None if spaced else separator, comments=None, ndmin=2)
    except ValueError:
        return None
    padded = np.isnan(numbers[:, -1]).all()
    return None if padded or (abs(numbers) >= 2**53).any() else numbers


def _gaps_named(line: str, separator: str) -> str:
    line, named = separator + line + separator, f"{separator}nan{separator}"
    for gap in ("", "NA") if "N" in line else ("",):
        while (cell := separator + gap + separator) in line:
            line = line.replace(cell, named)
    return line[1:-1]


def _refuse_totals(cells: np.ndarray, lines: np.ndarray) -> None:
    """A last row that starts with a word such as Total, which its column has nowhere else, is not data."""
    if len(cells) > 1 and (filled := np.flatnonzero(cells[-1] != "")).size:
        *above, label = cells[:, filled[0]].tolist()
        if _TOTAL.fullmatch(label) and label not in above:
            raise ExactShapError(
                f"line {lines[-1]} starts with {brief(label)}, so it seems to be a summary: remove it"
            )


def _rows(source: list[str], separator: str, strict: bool) -> Iterator[_Row]:
    lines = ((line.strip() if separator == " " else line) + "\n" for line in source)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    try:
        for row in reader:
            if any(row) or row == [""]:
                yield reader.line_num, row
    except csv.Error as error:
        if strict:
            raise ExactShapError(f"line {reader.line_num} has a stray or unclosed quote ({error})") from error


def _separator(source: list[str]) -> str:
    """The one that splits the most rows into the same number of cells. Spaces come last."""
    agreeing: dict[str, int] = {}
    for separator in _SEPARATORS + " ":
        width, count = _usual_width(list(islice(_rows(source, separator, strict=False), HEAD)))
        if width > 1 and not (separator == " " and agreeing):
            agreeing[separator] = count
    return max(agreeing, key=agreeing.__getitem__, default=",")


def _usual_width(head: Sequence[_Row]) -> tuple[int, int]:
    """The commonest number of cells, and how many rows have it. Of two such, the greater."""
    widths = Counter(len(row) for _, row in head)
    if len(widths) > 1 and len(head[-1][1]) > 1:  # a title may have more lines than the table
        del widths[1]
    return max(widths.items(), key=lambda item: item[::-1], default=(0, 0))


def _header(
    head: Sequence[_Row], header: bool | None, names: Sequence[str] | None, features: Sequence[str] | None
) -> tuple[list[str] | None, int]:
    """The header, if there is one, and the index of the first row of data. What lies above is a title."""
    rows = [[cell.strip() for cell in row] for _, row in head]
    expected = {folded(name) for name in names or features or ()}
    hits = [len(expected.intersection(map(folded, row))) for row in rows] if expected else [0]
    if header is not False and 2 * max(hits) > len(expected):
        at = hits.index(max(hits))
        return rows[at], at + 1

    width = _usual_width(head)[0]
    if header is False or (header is None and names is not None):
        return None, next(k for k, row in enumerate(rows) if len(row) == width or _numbers(row))
    fullest = max(sum(map(bool, row)) for row in rows if len(row) == width)
    at = next(
        (k for k, row in enumerate(rows) if _full(row, fullest)),
        0,
    )
    numbers = _numbers(rows[at])
    if header or not numbers:
        return rows[at], at + 1
    counting = numbers == [str(k) for k in range(len(numbers))]
    if features is not None and len(numbers) == sum(map(bool, rows[at])) and not counting:
        return _header(head, False, names, features)
    raise ExactShapError(
        f"line {head[at][0]} ({listing(rows[at], 4)}) has numbers, so it may be data or the header: "
        "say whether there is a header, or give the columns' names"
    )


def _full(row: list[str], fullest: int) -> bool:
    """Whether a row fills the table's width. A header may leave an index column unnamed."""
    return sum(map(bool, row)) + (not row[0]) >= fullest


def _numbers(row: list[str]) -> list[str]:
    return [cell for cell in row if _NUMBER.fullmatch(cell)]


def _body(rows: Iterator[_Row], width: int) -> tuple[np.ndarray, np.ndarray]:
    blocks, lines = [np.empty((0, width), dtype=_TEXT)], [np.empty(0, dtype=np.int64)]
    while chunk := list(islice(rows, _CHUNK // width + 1)):
        cells = [row if len(row) == width else _fitted(line, row, width) for line, row in chunk]
        blocks.append(np.strings.strip(np.array(cells, dtype=_TEXT)))
        lines.append(np.array([line for line, _ in chunk]))
    return np.concatenate(blocks), np.concatenate(lines)


def _fitted(line: int, row: list[str], width: int) -> list[str]:
    """A row of another width, which may only be blank or end in empty cells."""
    if "".join(row[width:] if len(row) > width else row).strip():
        raise ExactShapError(
            f"line {line} ({listing(row, 3)}) has {len(row)} cells, where the table has {width}: "
            "mend or remove it, or give the separator"
        )
    return (row + [""] * width)[:width]
