"""A certificate's model, entity and region, in the terms that the checker reads."""

from __future__ import annotations

import json
import math
from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np

from exactshap._support.rationals import to_text
from exactshap.certificates.limits import refusal
from exactshap.circuit import Categorical, Circuit, Domain, Numeric
from exactshap.circuit.hashed import Hashed
from exactshap.circuit.ir import CONSTANT, DECISION, SUM
from exactshap.data.rows import Table
from exactshap.data.value_json import write_value
from exactshap.data.values import as_float, as_number, as_objects, distinct_values, simplest
from exactshap.distributions import Product
from exactshap.errors import brief
from exactshap.regions.drift import Drift
from exactshap.regions.region import Region
from exactshap.regions.rows.mixture import Mixture
from exactshap.regions.rows.population import Population
from exactshap.regions.rows.region import RowRegion
from exactshap.regions.rows.reweighting import Reweighting
from exactshap.regions.segments import SegmentRegion
from exactshap.scores.games import cell_masses
from exactshap.scores.indices import AnyIndex, is_shapley
from exactshap.scores.resp import Resp

_INFINITY = "1" + "0" * 309  # beyond every float


def in_float64(circuit: Circuit, entity: Table, region: Any) -> Circuit:
    """The model without a pipeline's float32 cuts and least values, if they change no value's cell."""
    if not any(isinstance(d, Numeric) and (d.float32 or d.least > -math.inf) for d in circuit.domains):
        return circuit
    domains = tuple(
        replace(d, float32=None, least=-math.inf) if isinstance(d, Numeric) else d for d in circuit.domains
    )
    plain = replace(circuit, domains=domains)

    def cells(model: Circuit) -> list[Any]:
        if isinstance(region, RowRegion):
            return [model.encode(entity), region.cells(model)]
        ends = zip(
            *(Drift(region, region) if isinstance(region, Product) else region).segments(model), strict=True
        )
        return [model.encode(entity), *(masses for end in ends for masses in cell_masses(model, end))]

    if not all(map(np.array_equal, cells(circuit), cells(plain))):
        raise refusal("the pipeline rescales some float32 values across a threshold: give them as float64")
    return plain


def write_model(circuit: Circuit) -> dict[str, Any]:
    """The model node for node, as gates. Only a product needs several: one for each factor."""
    nodes, tests, numbers = circuit.nodes, circuit.tests, circuit.numbers
    gates: list[Any] = []  # of tuples, which cost the garbage collector less than lists
    made: list[int] = []  # each node's gate, counted from 1
    start, child, weight = nodes.start.tolist(), nodes.child.tolist(), nodes.weight.tolist()
    text = cache(lambda k: to_text(numbers[k]))

    @cache
    def sides(test: int) -> tuple[int, Any, Any]:
        """A test's feature, and the runs of cells that lead to the first child and to the second."""
        j, inside = int(tests.feature[test]), tests.bounds_of(test).tolist()
        runs = list(pairwise([0, *inside, circuit.domains[j].size]))
        return j, tuple(run for run in runs[::2] if run[0] < run[1]), tuple(runs[1::2])

    for node, (kind, label) in enumerate(zip(nodes.kind.tolist(), nodes.label.tolist(), strict=True)):
        edges = range(start[node], start[node + 1])
        below = [made[child[e]] for e in edges]
        if kind == CONSTANT:
            gates.append((-1, ((text(label), None, 0, 0),)))
        elif kind == DECISION:
            j, first, second = sides(label)
            gates.append((j, (("1", first, below[0], 0), ("1", second, below[1], 0))))
        elif kind == SUM:
            gates.append((-1, tuple((text(weight[e]), None, made[child[e]], 0) for e in edges)))
        else:
            for k, factor in enumerate(below):
                gates.append((-1, (("1", None, len(gates) if k else 0, factor),)))
        made.append(len(gates))
    features = list(map(_write_feature, circuit.features, circuit.domains))
    return {"output": circuit.output, "features": features, "gates": gates}


def _write_feature(name: str, domain: Domain) -> list[Any]:
    """Its name, the cuts between its cells of numbers, and the values that have the other cells."""
    if isinstance(domain, Hashed):
        raise refusal(f"the model knows the categories of {name!r} by their hashes, as CatBoost does")
    if isinstance(domain, Numeric):
        cuts = domain.cuts.tolist() if domain.decimals is None else domain.decimals
        return [name, list(map(_write_number, cuts)), [None] * domain.missing]
    if not isinstance(domain, Categorical):
        return [name, None, ["0", "1"]]
    if not domain.levels:  # it reads only whether a value is missing
        return [name, [] if domain.unseen else None, [None] * domain.missing]
    levels = [level if type(level) is str else json.dumps(level) for level in map(write_value, domain.levels)]
    if len(set(levels)) < len(levels):
        raise refusal(f"two categories of {name!r} are spelled alike")
    return [name, None, levels + [["unseen"]] * domain.unseen + [None] * domain.missing]


def write_index(index: AnyIndex) -> Any:
    """The text "shapley", or another index's name and parameters. LIME's decay must be settled."""
    if isinstance(index, Resp):
        raise refusal("the checker cannot prove that RESP's sets of flips are the smallest")
    name = type(index).__name__.lower()
    return name if is_shapley(index) else [name, *map(to_text, vars(index).values())]


def write_rows(circuit: Circuit, rows: Table) -> list[list[Any]]:
    """Each row's values, in the order of the features."""
    written: list[list[Any]] = []
    for part in rows.filled(circuit.sparse_fill).dense_parts():
        columns = zip(circuit.domains, part.select(circuit.features), circuit.features, strict=True)
        values = np.empty((part.length, len(circuit.features)), dtype=object)
        for j, (domain, column, name) in enumerate(columns):
            distinct, which = distinct_values(column, name)
            values[:, j] = as_objects(_write_values(domain, distinct, name))[which]
        written += values.tolist()
    return written


def region_writer(region: Any) -> Callable[[Circuit, Any], dict[str, Any]]:
    """The function that writes this kind of region."""
    if isinstance(region, Product):
        return lambda circuit, product: _write_segments(circuit, Drift(product, product))
    if isinstance(region, SegmentRegion):
        return _write_segments
    if isinstance(region, Reweighting):
        return _write_reweighting
    if isinstance(region, Mixture):
        return _write_mixture
    if isinstance(region, Population):
        raise refusal("a Population's results hold with some confidence, not with proof: use a Reweighting")
    kind = f"a {type(region).__name__}" if isinstance(region, Region) else brief(region)
    raise refusal(f"the checker takes a Box, a Drift, a Reweighting or a Mixture, and not {kind}")


def _write_reweighting(circuit: Circuit, region: Reweighting) -> dict[str, Any]:
    limits = {"factor": region.factor, "share": region.share}
    written = {key: to_text(limit) for key, limit in limits.items() if limit is not None}
    return {**written, "rows": write_rows(circuit, region.rows)}


def _write_mixture(circuit: Circuit, region: Mixture) -> dict[str, Any]:
    rows = write_rows(circuit, region.rows)
    spell = str if len(set(map(str, region.tables))) == len(region.tables) else repr
    return {"tables": {spell(name): rows[span.start : span.stop] for name, span in region.tables.items()}}


def _write_segments(circuit: Circuit, region: SegmentRegion) -> dict[str, Any]:
    """For each feature, each value that occurs with its probability at both ends."""
    marginals = {}
    for name, domain, ends in zip(circuit.features, circuit.domains, region.segments(circuit), strict=True):
        entries: dict[str, list[Any]] = {}
        for z, end in enumerate(ends):
            occurs = end.counts != 0
            values = _write_values(domain, end.values[occurs], name)
            for value, count in zip(values, end.counts[occurs].tolist(), strict=True):
                entries.setdefault(repr(value), [value, 0, 0])[1 + z] += count
        text = [cache(lambda count, total=end.total: to_text(Fraction(count, total))) for end in ends]
        marginals[name] = [
            [value, text[0](before), text[1](after)] for value, before, after in entries.values()
        ]
    return {"marginals": marginals}


def _write_values(domain: Domain, values: np.ndarray, name: str) -> list[Any]:
    """A number as text, a category as the model spells it, and what the model takes for missing as None."""
    cells = domain.encode(values, name).tolist()
    if isinstance(domain, Numeric):
        read, numbers = as_float if domain.decimals is None else as_number, len(domain.cuts) + 1
        pairs = zip(cells, domain.read(values), strict=True)
        return [_write_number(read(value)) if cell < numbers else None for cell, value in pairs]
    _, cuts, named = _write_feature(name, domain)
    if cuts is None:
        return [named[cell] for cell in cells]
    return [None if cell else str(simplest(x)) for cell, x in zip(cells, as_objects(values), strict=True)]


def _write_number(number: Any) -> str:
    """A float becomes the shortest decimal that rounds to it, which keeps every comparison of two floats."""
    if isinstance(number, Fraction):
        return to_text(number)
    if math.isinf(number):
        return "-" * (number < 0) + _INFINITY
    return np.format_float_positional(number, trim="-")
