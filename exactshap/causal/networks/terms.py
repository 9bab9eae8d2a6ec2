"""A model as a sum of terms. Each is a number times an event, such as "rain is yes and wind is not low".

An event is an integer with a bit for each state that it rules out, so the product of two events is their `|`.
A tree has a term for each leaf.
"""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from functools import partial, reduce
from itertools import accumulate, compress, product
from operator import or_
from typing import Any

import numpy as np

from exactshap._support.deadline import Deadline
from exactshap._support.formulas import as_exact
from exactshap._support.rationals import as_fraction
from exactshap.causal.networks.factors import ONE, Factors
from exactshap.causal.networks.tables import DiscreteModel, States
from exactshap.causal.predictors import Compiled, Function, Polynomial, Predictor, check_labels, label_cells
from exactshap.circuit.domains import Categorical, Domain
from exactshap.circuit.extent import output_width
from exactshap.data.values import all_words
from exactshap.errors import LimitError

MAX_TERMS = 100_000
"""A circuit with more edges than this may have a term for each, so trees of any size fit."""
MAX_WORK = 100
"""The most products of terms in expanding a circuit, for each term that is allowed."""
MAX_TABULATED = 1 << 16
"""The most combinations of states at which a function is called."""

Terms = dict[int, int]
"""For each event, the slot of its coefficient."""


class Events:
    """Where each node's states stand among an event's bits."""

    def __init__(self, network: DiscreteModel) -> None:
        self.sizes = [len(states) for states in network.states.values()]
        self.first = [0, *accumulate(self.sizes)]
        self._node = [j for j, size in enumerate(self.sizes) for _ in range(size)]

    def only(self, node: int, state: int) -> int:
        return ((1 << self.sizes[node]) - 1 ^ 1 << state) << self.first[node]

    def parts(self, event: int) -> Iterator[tuple[int, int]]:
        """Each node that the event constrains, with its own bits."""
        while event:
            node = self._node[event.bit_length() - 1]
            bits = event >> self.first[node]
            yield node, bits
            event ^= bits << self.first[node]


class ListedTerms:
    """Terms whose coefficients are numbers or sympy expressions."""

    def __init__(self, coefficients: dict[int, Any], events: Events) -> None:
        kept = {event: number for event, number in coefficients.items() if number != 0}
        self.constants = [Fraction(1), *(as_exact(n, "a coefficient") for n in kept.values())]
        self.read = sum(1 << node for node, _ in events.parts(_union(kept)))
        self._events = list(kept)

    def width(self) -> Fraction:
        """A bound on how far apart two outputs can be."""
        return sum(map(abs, self.constants[1:]), Fraction(0))

    def expand(self, factors: Factors, alone: int, chance: Callable[[int], int], deadline: Deadline) -> Terms:
        return {event: slot for slot, event in enumerate(self._events, 1)}


class CircuitTerms:
    """A circuit, with an event for each of its literals."""

    def __init__(self, model: Compiled, network: DiscreteModel, events: Events) -> None:
        circuit = model.circuit
        self.width = partial(output_width, circuit)
        self._gates, constants, literals = circuit.lowered
        self.constants = [constants[k] for k in range(len(constants))]
        self._nodes = [model.columns[k] for k in literals.feature.tolist()]
        self.read = _union(1 << node for node in set(self._nodes))
        cells = {
            k: _cells(network.states[network.features[model.columns[k]]], circuit.domains[k])
            for k in np.unique(literals.feature).tolist()
        }
        self._events: list[int | None] = []
        """None where no state passes the test."""
        known: dict[tuple[int, bytes], int | None] = {}
        for k, (feature, node) in enumerate(zip(literals.feature.tolist(), self._nodes, strict=True)):
            bounds = literals.bounds_of(k)
            if (key := (feature, bounds.tobytes())) not in known:
                fails = np.flatnonzero(bounds.searchsorted(cells[feature], "right") % 2 == 0).tolist()
                possible = len(fails) < events.sizes[node]
                known[key] = sum(1 << state for state in fails) << events.first[node] if possible else None
            self._events.append(known[key])

    def expand(self, factors: Factors, alone: int, chance: Callable[[int], int], deadline: Deadline) -> Terms:
        """Multiply the circuit out, but only in the nodes that are not `alone`.

        Those are independent of all else that it reads, so `chance` gives a slot for each of their literals.
        """
        slots: dict[int, Terms] = {k: {0: k} for k in range(len(self.constants))}
        for node, event in zip(self._nodes, self._events, strict=True):
            free = event and alone >> node & 1
            slots[len(slots)] = {} if event is None else {0: chance(event)} if free else {event: ONE}
        inputs, (start, left, right) = self._gates.inputs, (array.tolist() for array in self._gates[1:])
        uses, work = Counter(left + right), 0
        for gate in deadline.watch(range(len(start) - 1)):
            products: dict[int, list[tuple[int, int]]] = defaultdict(list)
            for edge in range(start[gate], start[gate + 1]):
                firsts, seconds = slots[left[edge]], slots[right[edge]]
                work += len(firsts) * len(seconds)
                _check_size(max(len(products), len(firsts) * len(seconds), work // MAX_WORK), len(left))
                for event, a in firsts.items():
                    for other, b in seconds.items():
                        products[event | other].append((a, b))
                for operand in (left[edge], right[edge]):
                    uses[operand] -= 1
                    if not uses[operand]:
                        del slots[operand]
            slots[inputs + gate] = {
                event: sum(pairs[0]) if len(pairs) == 1 and ONE in pairs[0] else factors.total(pairs)
                for event, pairs in products.items()
            }
        return slots[self._gates.slots - 1]


def read_terms(
    predictor: Predictor | None, network: DiscreteModel, events: Events
) -> ListedTerms | CircuitTerms:
    """Without a predictor, the model is the constant 1."""
    if predictor is None:
        return ListedTerms({0: 1}, events)
    if isinstance(predictor, Compiled):
        return CircuitTerms(predictor, network, events)
    terms = _monomials if isinstance(predictor, Polynomial) else _outputs
    return ListedTerms(terms(predictor, list(network.states.values()), events), events)  # type: ignore[arg-type]


def _cells(states: States, domain: Domain) -> np.ndarray:
    """The model's cell for each state."""
    if not isinstance(domain, Categorical) or (domain.codes and not all_words(domain.levels)):
        states.numbers()
    return label_cells(domain, np.fromiter(states, dtype=object), states.name)


def _monomials(polynomial: Polynomial, states: list[States], events: Events) -> dict[int, Any]:
    terms: dict[int, Any] = defaultdict(int)
    for monomial, coefficient in polynomial.terms.items():
        if coefficient == 0:
            continue
        choices = [
            [(events.only(j, k), number**power) for k, number in enumerate(states[j].numbers()) if number]
            for j, power in Counter(monomial).items()
        ]
        _check_size(len(terms) + math.prod(map(len, choices)))
        exact = as_exact(coefficient, "a coefficient")
        for choice in product(*choices):
            terms[_union(event for event, _ in choice)] += exact * math.prod(power for _, power in choice)
    return terms


def _outputs(function: Function, states: list[States], events: Events) -> dict[int, Any]:
    read = [states[j] for j in function.columns]
    if math.prod(map(len, read)) > MAX_TABULATED:
        raise LimitError(
            f"this model must be called at each combination of its inputs' states, and there are more than"
            f" {MAX_TABULATED:,}: use a tree, an ensemble, a circuit or a polynomial"
        )
    words = [function.takes_words and not own.numeric for own in read]
    for j in compress(function.columns, words):
        check_labels(function, j, states[j].name, np.fromiter(states[j], dtype=object))
    values = (own if worded else map(float, own.numbers()) for own, worded in zip(read, words, strict=True))
    outputs = function.apply(np.array(list(product(*values)), dtype=object if any(words) else np.float64))
    choices = product(*([events.only(j, k) for k in range(events.sizes[j])] for j in function.columns))
    return {
        sum(choice): as_fraction(output, "the model's output")
        for choice, output in zip(choices, outputs.tolist(), strict=True)
    }


def _union(sets: Iterable[int]) -> int:
    return reduce(or_, sets, 0)


def _check_size(terms: int, edges: int = 0) -> None:
    if terms > (most := max(MAX_TERMS, edges)):
        raise LimitError(
            f"on features that depend on each other, this model multiplies out to more than {most:,} terms,"
            f" or takes {MAX_WORK} times as many products: use a smaller model"
        )
