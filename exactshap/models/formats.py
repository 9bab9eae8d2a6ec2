"""Telling models' formats apart: in files, and in the mappings and lists that JSON gives."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from exactshap._support import exact_json
from exactshap._support.files import as_text, in_file, read_bytes, read_text
from exactshap.circuit import Binary, storage
from exactshap.errors import ExactShapError, LimitError, listing
from exactshap.models import fitted
from exactshap.models.boolean.dimacs import read_cnf
from exactshap.models.boolean.text import from_formula
from exactshap.models.lines import lines
from exactshap.models.naming import Source
from exactshap.models.nnf.c2d import read_c2d
from exactshap.models.nnf.d4 import read_d4
from exactshap.models.nnf.sdd import read_sdd, vtree_variables
from exactshap.models.trees import ANY_VALUE, from_tree
from exactshap.models.truth_tables import from_full_table, from_truth_table

_FIRST_LINES = {"cnf": r"p cnf.*", "c2d": r"nnf \d.*", "d4": r"[oatf] \d+ 0", "sdd": r"sdd \d+"}
_SUFFIXES = {".cnf": "cnf", ".dimacs": "cnf", ".nnf": "d4", ".sdd": "sdd", ".json": "json"}
_PICKLE = (
    "a pickle, and a pickle can run any code, so it is never opened: if you trust it, unpickle it in Python "
    "and write exactshap.load(model).save('model.json')"
)
_ORIGINAL = "which is not read: load the model that it was exported from, and save that circuit"
_NOT_READ = {  # by their first bytes
    rb"\x80[\x02-\x05]": _PICKLE,
    rb"\x1f\x8b": "compressed with gzip: unpack it first, with gunzip",
    rb"BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|\x78[\x01\x9c\xda]": "a compressed file: unpack it first",
    rb"PK\x03\x04": "a zip archive or a workbook: unpack it first, or save a truth table as CSV",
    rb"CBM1": "CatBoost's binary format: open it with catboost.CatBoost().load_model(...), and call "
    "save_model('model.json', format='json')",
    rb"binf\S*\0|.{136,200}\0(gbtree|dart|gblinear)": "XGBoost's old binary format: open it with "
    "xgboost.Booster(model_file=...) in a release before 3.1, and call save_model('model.json')",
    rb"booster\[": "a dump, which leaves out part of the model: write it with XGBoost's save_model",
    rb"\x08[\x01-\x1f]": f"an ONNX model, {_ORIGINAL}",
    rb"\x89HDF": "an HDF5 file, which is not read: a model must be made of trees or of Boolean gates",
    rb"(\xef\xbb\xbf)?\s*<(\?xml|PMML)": f"XML, such as PMML, {_ORIGINAL}",
}


def read_file(path: Path, output: int | None) -> Source:
    """The model in a file, which is read once, so that it may be a pipe. Its content tells its format."""
    with in_file(path):
        content, suffix = read_bytes(path), path.suffix.lower()
        if suffix in (".pkl", ".pickle", ".joblib"):
            raise ExactShapError(f"this is {_PICKLE}")
        for start, what in _NOT_READ.items():
            if re.match(start, content[:256], re.DOTALL):
                raise ExactShapError(f"this is {what}")
        if suffix in (".csv", ".tsv", ".parquet") or (content.startswith(b"PAR1") and b"\0" in content):
            return _truth_table(content, path)
        return fitted.read_saved(content, output) or _read_text(content, path, output)


def _read_text(content: bytes, path: Path, output: int | None) -> Source:
    if b"\0" in content[:256] and not content.startswith((b"\xff\xfe", b"\xfe\xff")):  # those start UTF-16
        raise _unknown("it is binary")
    match _format(text := as_text(content, path), path.suffix.lower()):
        case "json":
            return _read_json(text, output)
        case "formula":
            return Source(from_formula(text), spare=Binary())
        case "cnf":
            return Source(read_cnf(text), named=False)
        case "c2d":
            return Source(read_c2d(text), named=False)
        case "d4":
            return Source(read_d4(text), named=False, spare=Binary())
        case "sdd":
            count = _variables_beside(path)
            return Source(read_sdd(text, count), named=False, spare=Binary() if count is None else None)
    problems = []
    for read in (lambda: Source(from_formula(text), spare=Binary()), lambda: _truth_table(content, path)):
        try:
            return read()  # no text is both
        except LimitError:
            raise
        except ExactShapError as error:
            problems.append(str(error).removeprefix(f"{path}: "))
    raise _unknown("it is neither a formula ({}) nor a truth table ({})".format(*problems))


def _format(text: str, suffix: str) -> str | None:
    """The format that the first line shows, or else the suffix. None leaves a formula or a truth table."""
    if re.match(r"\s*[{\[]", text):
        return "json"
    first = next((" ".join([line.tag, *line.words[:3]]).lower() for line in lines(text)), "")
    known = next((name for name, start in _FIRST_LINES.items() if re.fullmatch(start, first)), None)
    if not known and suffix in (".formula", ".txt"):
        return "formula"
    commented_header = not known and re.search(r"^[ \t]*c[ \t]*p\s+cnf\b", text, re.MULTILINE)
    if not first and not commented_header and (suffix in _SUFFIXES or not text.strip()):
        raise ExactShapError("the file is empty, but for any comments")
    if known := known or _SUFFIXES.get(suffix):
        return known
    # Clauses without a header are told from a table of bits by having no line that starts with 0.
    clauses = (
        re.fullmatch(r"( -?\d+)+", first)
        and "0" in text
        and not re.search(r"^[ \t]*0\s+\S", text, re.MULTILINE)
    )
    return "cnf" if commented_header or clauses else None


def _truth_table(content: bytes, path: Path) -> Source:
    from exactshap.tables import parse_table

    return Source(from_full_table(parse_table(content, path, letters=True)))


def _unknown(reason: str) -> ExactShapError:
    return ExactShapError(
        f"this is no model file that exactshap reads, as {reason}: give JSON, NNF, SDD, CNF, a formula, "
        "a truth table, or a file that XGBoost or LightGBM saved"
    )


def _variables_beside(path: Path) -> int | None:
    for vtree in (path.with_suffix(".vtree"), path.with_suffix(".VTREE")):
        if vtree.exists():
            with in_file(vtree):
                return vtree_variables(read_text(vtree))
    return None


def _read_json(text: str, output: int | None) -> Source:
    """A saved model is parsed quickly. A typed-in one is parsed again, so that its decimals stay exact."""
    return _saved(exact_json.parse(text, exact=False), output) or _typed(exact_json.parse(text))


def read_document(document: Any, output: int | None) -> Source:
    return _saved(document, output) or _typed(document)


def _saved(document: Any, output: int | None) -> Source | None:
    for part in (document, document.get("model") if isinstance(document, dict) else None):
        if storage.is_document(part):
            return Source.of(storage.from_document(part))
    first = document[0] if isinstance(document, list) and document else document
    if isinstance(first, dict) and ("nodeid" in first or "tree_info" in first):
        raise ExactShapError("this is a dump, which leaves out part of the model: write it with save_model")
    return fitted.read_saved(document, output)


def _typed(document: Any) -> Source:
    keys = set(document) if isinstance(document, Mapping) else set()
    if keys & {"tree", "formula", "accepted"}:
        if len(keys - {"features"}) > 1:
            raise ExactShapError(
                f"give 'features' and one of 'tree', 'formula' and 'accepted', not {listing(document)}"
            )
        features = document.get("features")
        if "accepted" in keys:
            return Source(from_truth_table(features, document["accepted"]))
        if "formula" in keys:
            return Source(from_formula(document["formula"], features), spare=Binary())
        return Source(from_tree(document["tree"], features), spare=ANY_VALUE)
    tree_like = any(str(key).strip().lower() in ("feature", "low", "high", "branches") for key in keys)
    if isinstance(document, Mapping | list) and not tree_like:
        raise ExactShapError(
            "this is not a model, which is a saved circuit, an XGBoost or CatBoost model, a tree with "
            "'feature' at its root, or a mapping with 'tree', 'formula' or 'accepted'"
        )
    return Source(from_tree(document), spare=ANY_VALUE)
