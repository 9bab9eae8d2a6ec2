"""Reading a saved circuit back, with a check of everything that the rest of the package relies on."""

from __future__ import annotations

import math
from dataclasses import replace
from decimal import Decimal
from functools import reduce
from itertools import pairwise
from operator import or_
from typing import Any

import numpy as np

from exactshap._support.rationals import Rationals, as_fraction
from exactshap.circuit.cells import CellSets
from exactshap.circuit.domains import Binary, Categorical, Domain, Float32Cells, Marker, Numeric
from exactshap.circuit.groups import grouped
from exactshap.circuit.hashed import Hashed
from exactshap.circuit.ir import CONSTANT, DECISION, SUM, Link, Nodes
from exactshap.circuit.model import Circuit
from exactshap.circuit.saving import FORMAT, KINDS, LETTERS, VERSIONS, to_document
from exactshap.circuit.scopes import undecomposable
from exactshap.data.column_types import ColumnType
from exactshap.data.names import distinct
from exactshap.data.value_json import read_value
from exactshap.data.values import is_missing, is_single
from exactshap.errors import ExactShapError, brief

__all__ = ["from_document", "is_document", "to_document"]

_FILLS = {"zero": 0.0, "missing": math.nan}


def is_document(document: Any) -> bool:
    """Whether parsed JSON claims to be a saved circuit."""
    return isinstance(document, dict) and document.get("format") == FORMAT


def from_document(document: Any) -> Circuit:
    """The circuit that `to_document` wrote. A damaged document is an error."""
    if not is_document(document):
        raise ExactShapError(f"this is not a saved circuit, whose 'format' is {FORMAT!r}")
    if (version := document.get("version")) not in VERSIONS:
        raise ExactShapError(
            f"the circuit is saved in version {brief(version)} of the format, but this exactshap reads "
            f"versions up to {VERSIONS[-1]}: upgrade it"
        )
    names = [expect(name, str, "a feature") for name in expect(document.get("features"), list, "'features'")]
    domains = tuple(map(_read_domain, expect(document.get("domains"), list, "'domains'")))
    ensure(len(domains) == len(names), "'features' and 'domains' differ in length")
    numbers = _numbers(expect(document.get("numbers"), list, "'numbers'"))
    tests = _tests(document, domains)
    nodes = _nodes(document, len(numbers), len(tests.feature))
    if problem := undecomposable(nodes, tests, names):
        raise damaged(problem)
    output = expect(document.get("output"), str, "'output'")
    fill = document.get("sparse_fill")
    ensure(fill in (None, *_FILLS), f"'sparse_fill' is {brief(fill)}")
    features = distinct(names, "the saved circuit")
    circuit = Circuit(features, domains, nodes, tests, numbers, output, _FILLS.get(fill), _link(document))
    return grouped(circuit, expect(document["groups"], dict, "'groups'")) if "groups" in document else circuit


def _link(document: dict[str, Any]) -> Link | None:
    if (stored := document.get("link")) is None:
        return None
    name, scale = expect(stored, dict, "'link'").get("name"), _read_float(stored.get("scale"))
    ensure(name in ("identity", "logit", "log") and math.isfinite(scale), f"'link' is {brief(stored)}")
    return Link(name, scale)


def _integers(
    document: dict[str, Any], key: str, length: int | None, low: int, end: Any = 2**31
) -> np.ndarray:
    """A list of this length, whose entries are at least `low` and below `end`, which may be an array."""
    stored = expect(document.get(key), list, repr(key))
    ensure(length in (None, len(stored)), f"{key!r} has {len(stored):,} entries where {length} are needed")
    ensure(set(map(type, stored)) <= {int}, f"{key!r} holds something other than whole numbers")
    try:
        values = np.array(stored, dtype=np.int32)
    except OverflowError:
        raise damaged(f"{key!r} holds a huge number") from None
    wrong = (values < low) | (values >= end)
    if wrong.any():
        raise damaged(f"entry {wrong.argmax()} of {key!r} is out of range")
    return values


def _numbers(stored: list[Any]) -> Rationals:
    """A float in JSON stands for the nearest binary number, and text or a whole number for itself."""
    places = [k for k, number in enumerate(stored) if not isinstance(number, float | Decimal)]
    exact = Rationals.of(as_fraction(stored[k], "a number of the saved circuit") for k in places)
    binary = stored.copy()
    for k in places:
        binary[k] = 0.0
    floats = np.array(binary, dtype=np.float64)
    ensure(np.isfinite(floats).all(), "'numbers' holds one that is not finite")
    floats[places] = exact.floats
    return Rationals(floats, {places[k]: number for k, number in exact.inexact.items()})


def _tests(document: dict[str, Any], domains: tuple[Domain, ...]) -> CellSets:
    feature = _integers(document, "test_features", None, 0, len(domains))
    counts = 2 * _integers(document, "test_runs", len(feature), 0).astype(np.int64)
    bounds = _integers(document, "test_bounds", int(counts.sum()), 0)
    test = np.repeat(np.arange(len(feature)), counts)
    sizes = np.array([domain.size for domain in domains], dtype=np.int64)
    ensure((bounds <= sizes[feature[test]]).all(), "a test names a cell that its feature lacks")
    ensure(((np.diff(bounds) > 0) | (np.diff(test) > 0)).all(), "a test's bounds do not increase")
    return CellSets(feature, _starts(counts), bounds)


def _nodes(document: dict[str, Any], numbers: int, tests: int) -> Nodes:
    letters = expect(document.get("kinds"), str, "'kinds'").encode("ascii", "replace")
    ensure(letters and not letters.translate(None, LETTERS), "'kinds' must be letters among c, d, s and p")
    kind = np.frombuffer(letters.translate(bytes.maketrans(LETTERS, KINDS)), np.uint8).astype(np.int32)
    labelled = kind < SUM
    label = np.full(len(kind), -1, dtype=np.int32)
    ends = np.where(kind[labelled] == CONSTANT, numbers, tests)
    label[labelled] = _integers(document, "labels", len(ends), 0, ends)
    arity = np.where(kind == DECISION, 2, 0)
    arity[~labelled] = _integers(document, "arities", len(kind) - len(ends), 1)
    back = _integers(document, "children", int(arity.sum()), 1)
    parent = np.repeat(np.arange(len(kind), dtype=np.int32), arity)
    ensure((back <= parent).all(), "a node's child would come before the first node")
    weighted = kind[parent] == SUM
    weight = np.full(len(back), -1, dtype=np.int32)
    weight[weighted] = _integers(document, "weights", int(weighted.sum()), 0, numbers)
    return Nodes(kind, label, _starts(arity), parent - back, weight)


def _starts(counts: np.ndarray) -> np.ndarray:
    return np.concatenate([[0], np.cumsum(counts)]).astype(np.int32)


def _read_domain(stored: Any) -> Domain:
    """One entry of a document's 'domains'."""
    fields = dict(expect(stored, dict, "a domain"))
    kind = fields.pop("kind", None)
    domain: Domain = Binary()
    if kind == "hashed":
        domain = _read_hashed(fields)
    elif kind != "binary":
        missing = expect(fields.pop("missing", False), bool, "'missing'")
        read = _read_categorical if kind == "categorical" else _read_numeric
        ensure(kind in ("numeric", "categorical"), f"a domain has the kind {brief(kind)}")
        domain = read(fields, missing, _read_marker(fields.pop("marker", None)))
        if (refused := fields.pop("refuses", None)) is not None:
            domain = replace(domain, refuses=_read_types(refused))
    ensure(not fields, f"a domain has the unknown field {brief(next(iter(fields), ''))}")
    return domain


def damaged(problem: str) -> ExactShapError:
    return ExactShapError(f"the saved circuit is damaged, since {problem}: save it again")


def ensure(holds: Any, problem: str) -> None:
    if not holds:
        raise damaged(problem)


def expect(value: Any, kind: type, what: str) -> Any:
    """The value, once it is checked to be of this type."""
    ensure(isinstance(value, kind), f"{what} is missing or is not a {kind.__name__}")
    return value


def _read_types(stored: Any) -> ColumnType:
    known = {name.lower(): kind for name, kind in ColumnType.__members__.items()}
    names = expect(stored, str, "'refuses'").split(" ")
    ensure(known.keys() >= set(names), f"'refuses' is {brief(stored)}")
    return reduce(or_, map(known.__getitem__, names))


def _read_numeric(fields: dict[str, Any], missing: bool, marker: Marker) -> Numeric:
    decimals = None
    if "decimals" in fields:
        decimals = tuple(
            as_fraction(cut, "a cut") for cut in expect(fields.pop("decimals"), list, "'decimals'")
        )
        cuts = Numeric.typed(decimals).cuts
    else:
        cuts = np.array([_read_float(cut) for cut in expect(fields.pop("cuts", None), list, "'cuts'")])
    ensure(all(a < b for a, b in pairwise(decimals or cuts.tolist())), "a feature's cuts do not increase")
    least = _read_float(fields.pop("least", "-inf"))
    ensure(least < np.inf and (cuts >= least).all(), "a feature has a cut below its least value")
    domain = Numeric(cuts, missing, decimals, marker, least=least)
    return (
        replace(domain, float32=_read_float32(fields.pop("float32"), domain))
        if "float32" in fields
        else domain
    )


def _read_float32(stored: Any, domain: Numeric) -> Float32Cells:
    cuts = _read_numeric({"cuts": expect(stored, dict, "'float32'").get("cuts")}, False, None).cuts
    cells, block = expect(stored.get("cells"), list, "'cells'"), stored.get("block")
    ensure(len(cells) == len(cuts) + 1 + domain.missing, "'cells' has the wrong length")
    ensure(all(type(cell) is int and -1 <= cell < domain.size for cell in cells), "'cells' is out of range")
    ensure(block is None or type(block) is int, f"'block' is {brief(block)}")
    return Float32Cells(cuts, np.array(cells), block)


def _read_categorical(fields: dict[str, Any], missing: bool, marker: Marker) -> Categorical:
    levels = tuple(_read_level(level) for level in expect(fields.pop("levels", None), list, "'levels'"))
    unseen, codes = expect(fields.pop("unseen", False), bool, "'unseen'"), fields.pop("codes", None)
    ensure(len(set(levels)) == len(levels), "a category is listed twice")
    ensure(levels or unseen or missing, "a feature has no categories")
    ensure(codes in (None, "exact", "truncated", "float32"), f"'codes' is {brief(codes)}")
    return Categorical(levels, unseen, missing, marker, codes)


def _read_hashed(fields: dict[str, Any]) -> Hashed:
    cells = expect(fields.pop("hashes", None), list, "'hashes'")
    hashes = [hashed for cell in cells for hashed in expect(cell, list, "a cell of 'hashes'")]
    ensure(all(type(hashed) is int and 0 <= hashed < 2**32 for hashed in hashes), "a hash is out of range")
    ensure(all(cells) and len(set(hashes)) == len(hashes), "a hash is listed twice, or a cell has none")
    return Hashed.of(cells, expect(fields.pop("missing", False), bool, "'missing'"))


def _read_marker(stored: Any) -> Marker:
    if stored is None:
        return None
    ensure(isinstance(stored, list) and len(stored) == 2, "a marker is not a pair")
    low, high = map(_read_float, stored)
    ensure(low <= high, "a marker is reversed")
    return low, high


def _read_float(stored: Any) -> float:
    is_number = type(stored) in (float, Decimal) or (type(stored) is int and abs(stored) < 2**1023)
    if (is_number and stored == stored) or stored in ("inf", "-inf"):
        return float(stored)
    raise damaged(f"{brief(stored)} is not a number")


def _read_level(stored: Any) -> Any:
    if not isinstance(stored, str | int | dict):
        return _read_float(stored)
    try:
        level = read_value(stored)
    except ExactShapError as error:
        raise damaged(str(error)) from None
    ensure(is_single(level) and not is_missing(level), f"{brief(stored)} is not a category")
    return level
