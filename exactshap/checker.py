"""Check a certificate of a claim about SHAP scores:  python -I -S checker.py claim.json

This file stands alone, and computes with exact numbers. It prints the claim and exits 0, or says which step
fails and exits 1. docs/certificates.md describes the format, and `check`, at the end, is the outline.

A hint only names a corner to evaluate, a variable to split on or a bound to try, so none is believed. Lines
that use `work` can only reject, so a reader who asks whether a false claim can pass may skip them.
"""

import hashlib
import json
import math
import re
import sys
from bisect import bisect_left
from collections import defaultdict
from decimal import Decimal
from fractions import Fraction
from functools import cache
from itertools import pairwise, product
from typing import Any

FORMAT, VERSION = "exactshap certificate", 1
MAX_BYTES, MAX_PROOF, MAX_BITS = 100_000_000, 500_000, 40_000  # of the file, all its proofs, and a number
MAX_STEPS, MAX_TERMS, MAX_SET = 2_000_000_000, 8_000_000, 100_000  # time, memory, and features or cells


class Rejected(Exception):
    """The certificate does not prove its claim."""


def need(holds: Any, problem: str) -> None:
    if not holds:
        raise Rejected(problem)


class WorkBudget:
    """Counts steps, and terms that are kept or briefly held. With long numbers each counts `length` times."""

    steps, terms, length = 0, 0, 1

    def spend(self, steps: int = 0, kept: int = 0, held: int = 0, bits: int = 0) -> None:
        self.length = max(self.length, 1 + bits // 1500)
        self.steps, self.terms = self.steps + steps * self.length, self.terms + kept * self.length
        need(bits <= MAX_BITS, "it is too large to check: its numbers grow too long")
        need(self.steps <= MAX_STEPS, "it is too large to check: it takes too many operations")
        need(max(self.terms, held * self.length) <= MAX_TERMS, "it is too large to check: too many terms")

    def lcm(self, numbers: list[int], multiple: int = 1) -> int:
        for each in numbers:
            multiple = math.lcm(multiple, each)
            self.spend(10 * self.length, bits=multiple.bit_length())
        return multiple


def number(text: Any) -> Fraction:
    valid = type(text) is str and re.fullmatch(r"-?\d{1,12000}([./]\d{1,12000})?", text, re.ASCII)
    need(valid, f'{text!a:.40} is not a number written as text, like "11/375" or "0.25"')
    top, _, bottom = text.partition("/")
    return Fraction(Decimal(top)) / Fraction(Decimal(bottom or 1))  # int() refuses over 4,300 digits


# ---- 1. The model
# A cell is a set of a feature's values that the model cannot tell apart. A set of cells or of features is an
# integer, in which bit k stands for member k. A gate (j, terms) is the sum, over its terms (k, cells, a, b),
# of k × [feature j's value is in the cells] × gate a × gate b. Gate 0 is the number 1; the last is the model.
Gates = list[tuple[int, list[Any]]]
ALL, NO_FEATURE = -1, -1  # the cells of a term that tests nothing, and the feature of a gate with only those


def read_gates(given: Any, sizes: list[int], work: WorkBudget) -> tuple[Gates, list[int]]:
    """The gates, and each one's scope: the set of features that it reads. Feature j has `sizes[j]` cells."""
    gates, scopes = [(NO_FEATURE, list[Any]())], [0]
    for j, written in given:
        need(type(j) is int and NO_FEATURE <= j < len(sizes), "a gate tests a feature that the model lacks")
        terms, (scope, size) = [], (0, 0) if j == NO_FEATURE else (1 << j, sizes[j])
        work.spend(kept=(1 + len(written)) * (1 + (len(sizes) + size) // 2000))
        for k, runs, a, b in written:
            need(0 <= a < len(gates) and 0 <= b < len(gates), "a gate uses one that does not come before it")
            need(not scopes[a] & scopes[b], "two factors of a product share a feature")
            ends = [-1, *(end for run in runs or [] for end in run), size + 1]
            need(all(x < y for x, y in pairwise(ends)), "a test's runs must be in order, apart and in range")
            cells = ALL if runs is None else sum((1 << end) - (1 << start) for start, end in runs)
            terms.append((number(k), cells, a, b))
            scope |= scopes[a] | scopes[b]
        gates.append((j, terms))
        scopes.append(scope)
    return gates, scopes


def merge_tests(gates: Gates, scopes: list[int], work: WorkBudget) -> Gates:
    """The same model, in which no product has two tests of one feature, so that its tests are independent."""
    # A test whose feature is read again further down is carried there, and merged. The new gate (g, carried)
    # is gate g times the carried tests, each a pair (feature, cells).
    merged, todo = dict[Any, Any](), list[Any]([(0, frozenset()), (len(gates) - 1, frozenset())])
    for g, carried in todo:  # which grows
        if (g, carried) in merged:
            continue
        (j, given), terms = gates[g], []
        work.spend(kept=(1 + len(given)) * (1 + len(carried)))
        if ended := [i for i, _ in carried if not scopes[g] >> i & 1]:  # nothing below repeats these tests
            j, given = min(ended), [(1, ALL, g, 0)]  # so write g as 1 × g, and let that term take one of them
        for k, cells, a, b in given:
            tests = dict(carried)
            if cells := cells & tests.pop(j, ALL):  # with no cell in common, the term is 0
                if cells != ALL and (scopes[a] | scopes[b]) >> j & 1:
                    tests[j], cells = cells, ALL  # carry this test on
                right = frozenset((i, c) for i, c in tests.items() if scopes[b] >> i & 1)  # a takes the rest
                terms.append((k, cells, (a, frozenset(tests.items()) - right), (b, right)))
                todo += terms[-1][2:]  # its two factors
        merged[g, carried] = j, terms
    order = sorted(merged.items(), key=lambda item: (item[0][0], len(item[0][1])))  # factors come first
    place = {key: n for n, (key, _) in enumerate(order)}
    return [(j, [(k, cells, place[a], place[b]) for k, cells, a, b in terms]) for _, (j, terms) in order]


# A score is a weighted mean, over coalitions of the other features, of what the feature adds to each. The
# index draws the coalition from an urn, which starts with x balls for "present" and y for "absent", and
# gains c more of each kind that is drawn. Features that a term does not read need not be drawn at all.
class SavedModel:
    """A certificate's model, entity and index."""

    def __init__(self, saved: Any, entity: Any, index: Any, work: WorkBudget) -> None:
        need(saved.keys() == {"output", "features", "gates"}, "the model has the wrong fields")
        sizes = [len(named) + (0 if cuts is None else len(cuts) + 1) for _, cuts, named in saved["features"]]
        need(max([len(sizes), *sizes, sum(sizes) / 10]) <= MAX_SET, "it is too large: too many cells")
        self.names, self.domains, self.work = [name for name, _, _ in saved["features"]], [], work
        for _, given, values in saved["features"]:  # numbers have the first cells, then each named value
            first, cuts = (0, None) if given is None else (len(given) + 1, list(map(number, given)))
            need(all(type(x) is str or x in (None, ["unseen"]) for x in values), "a named value is not text")
            named = {repr(value): cell for cell, value in enumerate(values, first)}
            need(len(named) == len(values) and sorted(cuts or []) == (cuts or []), "a feature is malformed")
            self.domains.append((cuts, named))
        need(sorted(self.names) == sorted(entity.keys()), "the entity must name each feature once")
        self.values = [entity[name] for name in self.names]
        self.entity = [self.cell(j, value) for j, value in enumerate(self.values)]
        name, given = ("beta", ["1", "1"]) if index == "shapley" else (index[0], index[1:])
        need((name, len(given)) in (("beta", 2), ("banzhaf", 1), ("lime", 1)), "the index is unknown")
        x, y = number(given[0]), number(given[-1])
        need(x > 0 and y > 0 and (name == "beta" or x <= 1), "the index's parameter is out of range")
        urn: Any = {"beta": (x, y, 1), "banzhaf": (x, 1 - x, 0), "lime": (0, 1, 0)}[name]
        self.urn = [int(count * x.denominator * y.denominator) for count in urn]  # (x, y, c), made whole
        self.decay = x if name == "lime" else None
        self.gates = merge_tests(*read_gates(saved["gates"], sizes, work), work)

    def cell(self, j: int, value: Any) -> int:
        """Cell k holds the numbers x with cuts[k − 1] < x ≤ cuts[k]. With an empty list, 0 holds anything."""
        cuts, named = self.domains[j]
        if repr(value) in named:
            return named[repr(value)]
        need(cuts is not None, f"{value!a:.40} is not a value that its feature takes")
        return bisect_left(cuts, number(value)) if cuts else 0

    def make_whole(self, units: list[int]) -> None:
        """Make each k whole, given that a test of feature j will count `units[j]` in place of 1."""
        self.units = [*units, 1]  # the last is for NO_FEATURE
        # Gate g will stand for scales[g] times its value, and that is at most sizes[g]. Its degree is the
        # most tests in any of its products. Every score will come out as `scale` times the true one.
        scales, sizes, degrees = [1], [1], [0]
        for j, terms in self.gates[1:]:
            live = [(k, cells, a, b) for k, cells, a, b in terms if k and sizes[a] and sizes[b]]
            scale = self.work.lcm([k.denominator * scales[a] * scales[b] for k, _, a, b in live])
            terms[:] = [(int(k * (scale // scales[a] // scales[b])), cells, a, b) for k, cells, a, b in live]
            scales.append(self.units[j] * scale)
            sizes.append(self.units[j] * sum(abs(k) * sizes[a] * sizes[b] for k, _, a, b in terms))
            degrees.append(max([0] + [(c != ALL) + degrees[a] + degrees[b] for _, c, a, b in terms]))
            self.work.spend(100 * self.work.length * len(terms), len(terms), bits=sizes[-1].bit_length())
        self.degrees, self.weight, draws = degrees, cache(self._weight), degrees[-1]
        self.work.spend(draws**3 // 100, bits=draws * (sum(self.urn) * draws).bit_length() // 2)
        self.scale = scales[-1] * self.weight(0, 0)

    def _weight(self, present: int, absent: int) -> int:
        """The chance of one sequence of draws with these counts, times the whole number weight(0, 0)."""
        (x, y, c), draws = self.urn, self.degrees[-1]
        rest = math.prod(x + y + k * c for k in range(present + absent, draws))  # later draws, of either kind
        return rest * math.prod([x + k * c for k in range(present)] + [y + k * c for k in range(absent)])


# ---- 2. Boxes and drifts
# Feature j has the distribution (1 − z_j) × before + z_j × after. A score is affine in each z_j, so its
# extremes are at corners, where every z_j is 0 or 1. It is built from numbered sums, of which sum 0 is the
# number 1. Sum (j, terms) is Σ ((1 − z_j) × k0 + z_j × k1) × sum a × sum b, over its terms (k0, k1, a, b).
Sums = dict[int, tuple[int, list[Any]]]  # in order; the last is the function that they stand for
Polynomial = list[tuple[int, int]]  # in y_j = 2 z_j − 1, as pairs (set of variables, coefficient)
Sides = dict[int, int]  # some variables, each fixed at 0 or 1
Range = tuple[int, int]


def times(x: Range, y: Range) -> Range:
    """The least and greatest product of a number in x and a number in y."""
    (a, b), (c, d) = x, y
    if c >= 0:
        return a * (c if a >= 0 else d), b * (d if b >= 0 else c)
    return min(ends := (a * c, a * d, b * c, b * d)), max(ends)


def plus(x: Range, y: Range) -> Range:
    return x[0] + y[0], x[1] + y[1]


def needed(sums: Any, last: int) -> Sums:
    """One sum, and those that it depends on."""
    found, fresh = set[int](), {last}
    while fresh:
        found |= fresh
        fresh = {factor for g in fresh for _, _, a, b in sums[g][1] for factor in (a, b) if factor} - found
    return {g: sums[g] for g in sorted(found)}


# Each of the two bounds fixes the given sides, and returns the function that is left, with advice. The advice
# is None if the function is below `goal` at every corner. Otherwise it has a pair for each variable that
# matters: an end at which the goal is still reached if it was before (or None), and what a split may gain.
def by_ranges(given: Sums, sides: Sides, goal: int, work: WorkBudget) -> tuple[Sums, Any]:
    """Interval arithmetic on the sums. A variable whose slope keeps one sign goes to its better end."""
    work.spend(25 * sum(len(terms) for _, terms in given.values()))
    sums, ranges = {}, {0: (1, 1)}
    for g, (j, terms) in given.items():
        if j in sides:  # both coefficients become the one of that side, and terms that are 0 go
            terms = [(k, k, a, b) for k0, k1, a, b in terms if (k := k1 if sides[j] else k0)]
        low0 = high0 = low1 = high1 = 0  # the sum lies between its values at z_j = 0 and at z_j = 1
        for k0, k1, a, b in terms:
            low, high = times(ranges[a], ranges[b]) if b else ranges[a]
            low0, high0 = low0 + k0 * (low if k0 > 0 else high), high0 + k0 * (high if k0 > 0 else low)
            low1, high1 = low1 + k1 * (low if k1 > 0 else high), high1 + k1 * (high if k1 > 0 else low)
        low, high = ranges[g] = min(low0, low1), max(high0, high1)
        sums[g] = j, terms if low < high else [(low, low, 0, 0)]  # a constant needs no other sum
    if ranges[last := max(sums)][1] < goal:
        return sums, None
    effects = defaultdict(lambda: (0, 0), {last: (1, 1)})  # the last sum's derivative by each sum
    slopes = defaultdict[int, Range](lambda: (0, 0))  # and by each variable
    sums = needed(sums, last) if sides else sums
    for g, (j, terms) in reversed(sums.items()):  # the chain rule
        change = (0, 0)  # this sum's own derivative by z_j
        for k0, k1, a, b in terms:
            through = times(effects[g], (k0, k1) if k0 < k1 else (k1, k0))
            effects[a] = plus(effects[a], times(through, ranges[b]) if b else through)
            if b:
                effects[b] = plus(effects[b], times(through, ranges[a]))
            if k0 != k1:
                change = plus(change, times((k1 - k0, k1 - k0), times(ranges[a], ranges[b])))
        if change != (0, 0):
            slopes[j] = plus(slopes[j], times(effects[g], change))
    return sums, {j: (0 if b <= 0 else 1 if a >= 0 else None, min(-a, b)) for j, (a, b) in slopes.items()}


def by_monomials(given: Polynomial, sides: Sides, goal: int, work: WorkBudget) -> tuple[Polynomial, Any]:
    """Each y_j is ±1, so a polynomial is at most its constant plus the sizes of its other coefficients."""
    work.spend(15 * len(given))
    free, negative = ~sum(1 << j for j in sides), sum(1 << j for j in sides if sides[j] == 0)
    terms, sizes, advice = defaultdict[int, int](int), defaultdict[int, int](int), {}
    for mask, k in given:
        terms[mask & free] += -k if (mask & negative).bit_count() % 2 else k
    if (high := terms[0] + sum(abs(k) for mask, k in terms.items() if mask)) < goal:
        return list(terms.items()), None
    for mask, k in terms.items():
        while mask and k:  # for each of its variables
            sizes[j := mask.bit_length() - 1] += abs(k)
            mask ^= 1 << j
    for j, size in sizes.items():  # fix it if its linear term outweighs its others, or if one end must miss
        linear = terms.get(1 << j, 0)
        certain = abs(linear) >= size - abs(linear) or high - 2 * abs(linear) < goal
        advice[j] = int(linear > 0) if certain else None, size - abs(linear)
    return list(terms.items()), advice


# Give each present feature a factor t, and each absent one a factor s. In a gate's mean, the coefficient of
# t^k s^(degree − k) then adds up the worths of the coalitions of size k. A test is absent × s + present × t,
# and a feature that a term does not read is s + t. Such a polynomial is held as a list of sums, by k.
# LIME weighs the value that is not the entity's by its decay, which takes a segment onto a segment. Its
# score is the mean gain from the entity's value in place of that other one, with all other features absent.
class Segments:
    """Independent features, so that a gate's mean is the gate with each test replaced by its probability."""

    def __init__(self, model: SavedModel, marginals: list[Any]) -> None:
        self.model, self.work = model, model.work
        self.laws = [[self.read(j, marginal, z) for z in (0, 1)] for j, marginal in enumerate(marginals)]
        totals = [[sum(mass for _, mass in law) for law in ends] for ends in self.laws]
        model.make_whole([2 * math.lcm(*ends) for ends in totals])  # even, so that `expand` can halve
        self.test, self.score, self.expand = cache(self._test), cache(self._score), cache(self._expand)
        self.sums, self.worths = [(NO_FEATURE, list[Any]())], list[Any]([[0]])
        for (j, terms), degree in zip(model.gates[1:], model.degrees[1:], strict=True):
            parts = [(k, self.test(j, cells), self.worths[a], self.worths[b]) for k, cells, a, b in terms]
            self.worths.append(self.collect(j, degree, parts))

    def read(self, j: int, marginal: Any, z: int) -> list[tuple[int, int]]:
        """Feature j's distribution at end z, as pairs (cell, a whole number in proportion to its chance)."""
        given = [(value, number(after if z else before)) for value, before, after in marginal]
        total = self.work.lcm([p.denominator for _, p in given])
        law, own = [(value, int(p * total)) for value, p in given], self.model.values[j]
        need(len({repr(value) for value, _ in law}) == len(law), "a distribution lists a value twice")
        need(all(m >= 0 for _, m in law) and sum(m for _, m in law) == total, "probabilities must sum to 1")
        if decay := self.model.decay:
            need({own, *dict(law)} <= {"0", "1"}, "LIME needs features that are 0 or 1")
            law = [(x, mass * (decay.denominator if x == own else decay.numerator)) for x, mass in law]
        return [(self.model.cell(j, x), mass) for x, mass in law]

    def _test(self, j: int, cells: int) -> list[Range]:
        """A test's coefficients of s and of t, each at z_j = 0 and at z_j = 1."""
        unit = self.model.units[j]
        if cells == ALL:
            return [(unit, unit)]
        self.work.spend(4 * len((laws := self.laws[j])[0]))
        shares = [Fraction(sum(m for k, m in law if cells >> k & 1), sum(m for _, m in law)) for law in laws]
        present = unit * (cells >> self.model.entity[j] & 1)
        return [(int(unit * shares[0]), int(unit * shares[1])), (present, present)]

    def gain(self, j: int, cells: int) -> Range:
        """What a test gains when its feature takes the entity's value, at z_j = 0 and at z_j = 1."""
        (before, after), (present, _) = self.test(j, cells)
        if self.model.decay:
            other = self.model.cell(j, "1" if self.model.values[j] == "0" else "0")
            before = after = self.model.units[j] * (cells >> other & 1)
        return present - before, present - after

    def collect(self, j: int, degree: int, parts: list[Any]) -> list[Any]:
        """The polynomial Σ k × test × left × right, with None for a coefficient that is zero."""
        by_size: list[list[Any]] = [[] for _ in range(degree + 1)]
        for k, test, left, right in parts:
            unread = degree - (len(test) - 1) - (len(left) - 1) - (len(right) - 1)
            self.work.spend(2 * unread**2, (len(test) + unread) * len(left) * len(right))
            for _ in range(unread):  # multiply by s + t
                test = [plus(x, y) for x, y in pairwise([(0, 0), *test, (0, 0)])]
            for (m, (k0, k1)), (p, a), (q, b) in product(enumerate(test), enumerate(left), enumerate(right)):
                if (k0 or k1) and a is not None and b is not None:
                    by_size[m + p + q].append((k * k0, k * k1, a, b))
        self.sums += [(j, terms) for terms in by_size]
        return [g if terms else None for g, terms in enumerate(by_size, len(self.sums) - len(by_size))]

    def _score(self, i: int) -> Sums:
        """Feature i's score. A gate's gain is its worth with i, less its worth without."""
        worths, gains = self.worths, dict[int, list[Any]]()
        self.work.spend(5 * sum(len(terms) for _, terms in self.model.gates))
        for g, (j, terms) in enumerate(self.model.gates):
            parts = []
            for k, cells, a, b in terms:  # at most one of the three factors reads the feature
                if j == i and cells != ALL:
                    parts.append((k, [self.gain(j, cells)], worths[a], worths[b]))
                elif a in gains or b in gains:
                    parts.append((k, self.test(j, cells), gains.get(a, worths[a]), gains.get(b, worths[b])))
            if parts:
                gains[g] = self.collect(j, self.model.degrees[g] - 1, parts)
        by_size = gains.get(len(worths) - 1, [])
        weights = {a: self.model.weight(k, len(by_size) - 1 - k) for k, a in enumerate(by_size) if a}
        self.sums.append((NO_FEATURE, [(weight, weight, a, 0) for a, weight in weights.items()]))
        return needed(self.sums, len(self.sums) - 1)

    def value(self, i: int, corner: list[int]) -> int:
        """Feature i's score at a corner, which ends in a 0 for NO_FEATURE."""
        values = {0: 1}
        self.work.spend(10 * len(self.score(i)))
        for g, (j, terms) in self.score(i).items():
            values[g] = sum([(k1 if corner[j] else k0) * values[a] * values[b] for k0, k1, a, b in terms])
        return values[g]

    def _expand(self, i: int, fixed: frozenset[tuple[int, int]]) -> Polynomial:
        """Feature i's score multiplied out, with some variables fixed."""
        values, sides, count = {0: {0: 1}}, dict(fixed), 0
        for g, (j, terms) in self.score(i).items():
            total = values[g] = defaultdict(int)
            products = sum(2 * len(values[a]) * len(values[b]) for _, _, a, b in terms)
            self.work.spend(20 * len(terms) + products, held=(count := count + products))
            for k0, k1, a, b in terms:
                if j in sides:
                    k0 = k1 = k1 if sides[j] else k0
                parts = [(0, k0)] if k0 == k1 else [(0, (k0 + k1) // 2), (1 << j, (k1 - k0) // 2)]
                for (bit, k), (right, y) in product(parts, values[b].items()):
                    mask, factor = bit | right, k * y
                    for left, x in values[a].items():
                        total[left | mask] += x * factor
        if self.expand.cache_info().currsize * len(total) * self.work.length > MAX_TERMS // 2:
            self.expand.cache_clear()  # to save memory
        return list(total.items())

    def verify(self, signs: list[tuple[int, int]], relation: str, threshold: Fraction, hint: Any) -> None:
        """Check that the greatest value of Σ sign × score is in this relation to the threshold."""
        threshold *= self.model.scale  # scores at corners are now whole, so ask if one reaches a whole goal
        goal = math.floor(threshold) + 1 if relation in (">", "<=") else math.ceil(threshold)
        if relation in (">", ">="):  # one does, and the hint names it
            need(type(hint) is str and re.fullmatch(f"[01]{{{len(self.laws)}}}", hint), "it needs a corner")
            value = sum(sign * self.value(i, [*map(int, hint), 0]) for i, sign in signs)
            return need(value >= goal, "its corner does not show that")
        # None does, and the hint is a proof. If any corner reaches the goal, one of some open case does.
        sums = {g: each for i, _ in signs for g, each in self.score(i).items()}
        sums[len(self.sums)] = NO_FEATURE, [(sign, sign, max(self.score(i)), 0) for i, sign in signs]
        cases: list[tuple[Any, Any, Sides]] = [(by_ranges, sums, {})]
        steps, spare = hint[::-1], 300 + len(hint)  # the most splits that the proof may leave to the checker
        while cases and steps:
            step, (bound, function, sides) = steps.pop(), cases.pop()
            self.work.spend(20 + len(sides), held=len(cases) * (len(sides) + len(function)) // 4)
            if step == "expand":
                parts = [(sign, self.expand(i, frozenset(sides.items()))) for i, sign in signs]
                cases.append((by_monomials, [(mask, s * k) for s, part in parts for mask, k in part], sides))
            elif step in ("fix", "close"):
                function, advice = bound(function, sides, goal, self.work)
                if step == "close" and advice is None:
                    continue  # the only way in which a case goes away
                fixed = {j: end for j, (end, _) in (advice or {}).items() if end is not None}
                cases.append((bound, function, sides | fixed))
                if fixed:
                    steps.append(step)  # again, with fewer free variables
                elif step == "close":  # a search in floats cannot settle a near tie, so go on unaided
                    need(advice, "it is false at a corner of the region")
                    need((spare := spare - 1) >= 0, "the proof leaves a case open")
                    steps += ["close", "close", max(advice, key=lambda j: (advice[j][1], j))]  # a split first
            else:  # a split
                cases += [(bound, function, sides | {step: end}) for end in (1, 0)]
        return need(not cases and not steps, "the proof does not end just as its last case is closed")


# ---- 3. Reweightings and mixtures
# The weights are on tables, which in a reweighting have one row each. The best weights are found by sorting:
# each pair (weight, count) in `gifts` gives that weight to each of the `count` best tables.
class Weightings:
    """Absent features all come from one row, so a score is a weighted mean of the scores against each row."""

    def __init__(self, model: SavedModel, tables: list[Any], gifts: list[tuple[Any, Any]]) -> None:
        rows, features = [row for table in tables for row in table], len(model.names)
        need(all(tables) and {(type(r), len(r)) for r in rows} == {(list, features)}, "a table is malformed")
        need(model.decay is None, "LIME needs independent features")
        model.work.spend(len(rows) * len(model.gates), len(rows) * features // 4)
        model.make_whole([1] * features)
        self.model, self.gifts, against = model, gifts, cache(self.against)
        self.tables = [[against(*map(model.cell, range(features), row)) for row in table] for table in tables]

    def against(self, *row: int) -> list[int]:
        """The scores against one row's cells. Each product needs some features present, and some absent."""
        model, scores = self.model, [0] * len(row)
        products: list[Any] = [(1, (), (), (len(model.gates) - 1, 0))]
        for k, present, absent, gates in products:  # which grows. `gates` are the factors still to come
            size = 10 + len(present) + len(absent) + len(gates)
            model.work.spend(size, held=len(products) * size // 8)
            if gates[0] == 0:  # only the number 1 is left
                for j in present:
                    scores[j] += k * model.weight(len(present) - 1, len(absent))
                for j in absent:
                    scores[j] -= k * model.weight(len(present), len(absent) - 1)
            j, terms = model.gates[gates[0]]
            for factor, cells, a, b in terms:
                mine, theirs = (1, 1) if cells == ALL else (cells >> model.entity[j] & 1, cells >> row[j] & 1)
                if mine or theirs:  # if only the entity passes, j must be present; if only the row, absent
                    needs = present + (j,) * (mine > theirs), absent + (j,) * (theirs > mine)
                    products.append((k * factor, *needs, (*filter(None, (a, b)), *gates[1:])))
        return scores

    def verify(self, signs: list[tuple[int, int]], relation: str, threshold: Fraction, hint: Any) -> None:
        need(hint is None, "this region takes no hints")
        self.model.work.spend(100 * sum(map(len, self.tables)))
        means = [Fraction(sum(s * row[i] for row in t for i, s in signs), len(t)) for t in self.tables]
        best: Any = [*sorted(means, reverse=True), 0]  # a count of 2.5 is two tables, and half of the third
        most = sum(weight * (sum(best[: int(n)]) + n % 1 * best[int(n)]) for weight, n in self.gifts)
        gap = most - threshold * self.model.scale
        need({"<": gap < 0, "<=": gap <= 0, ">=": gap >= 0, ">": gap > 0}[relation], "it is false")


# ---- 4. The region and the claim, as mathematics and in words
RELATIONS = {"below": ["<"], "at most": ["<="], "exactly": ["<=", ">="], "at least": [">="], "above": [">"]}
MIRRORED = {"<": ">", "<=": ">=", ">=": "<=", ">": "<"}


def read_region(model: SavedModel, region: Any) -> tuple[Segments | Weightings, str]:
    if region.keys() == {"marginals"}:
        need(region["marginals"].keys() == set(model.names), "the region must name each feature")
        words = "independent features, each anywhere on the line between two distributions"
        for name, marginal in region["marginals"].items():
            ranges = [f"P({json.dumps(x)}) from {before} to {after}" for x, before, after in marginal]
            words += f"\n  {json.dumps(name)}: {', '.join(ranges) if len(ranges) <= 10 else 'see the file'}"
        return Segments(model, [region["marginals"][name] for name in model.names]), words
    if region.keys() == {"tables"}:
        words = f"every mixture of the tables {json.dumps(list(region['tables']))} of whole rows"
        return Weightings(model, list(region["tables"].values()), [(1, 1)]), words
    need(region.keys() in ({"rows", "factor"}, {"rows", "share"}), "the region is of an unknown kind")
    n, tables = Fraction(len(region["rows"])), [[row] for row in region["rows"]]
    if "factor" in region:  # every row gets the least weight, and the best rows are topped up to the most
        need((f := number(region["factor"])) >= 1, "the factor is below 1")
        words = f"every reweighting of {n} whole rows, each within a factor of {region['factor']} of 1/{n}"
        return Weightings(model, tables, [(1 / f / n, n), ((f - 1 / f) / n, n / (f + 1))]), words
    need(0 <= (share := number(region["share"])) <= 1, "the share is not between 0 and 1")
    words = f"every reweighting of {n} whole rows that moves at most {region['share']} of the total weight"
    return Weightings(model, tables, [(1 / n, n * (1 - share)), (share, 1)]), words  # from the worst rows


def read_statement(statement: Any, position: dict[str, int]) -> tuple[list[Any], str]:
    """A statement as goals, and in words. A goal compares the greatest Σ sign × score with a threshold."""
    end, names, relation, value = statement
    need(type(names) is list and len(names) in (1, 2), "a statement is about one score, or one less another")
    sign = {"greatest": 1, "least": -1}[end]  # the least value of f is minus the greatest of −f
    symbols = sorted(s if sign == 1 else MIRRORED[s] for s in RELATIONS[relation])  # "<=" comes before ">="
    first, last = position[names[0]], position[names[-1]]
    signs = [(first, sign)] if len(names) == 1 else [] if first == last else [(first, sign), (last, -sign)]
    quoted = list(map(json.dumps, names))
    words = f"The {end} value of {' - '.join(f'score({name})' for name in quoted)} is {relation} {value}."
    if (end, len(names), value) == ("least", 2, "0") and relation != "at most":
        words += f" So {quoted[0]} {'does not dominate' if relation == 'below' else 'dominates'} {quoted[1]}."
    return [(signs, symbol, sign * number(value)) for symbol in symbols], words


def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    need(len(dict(pairs)) == len(pairs), "a JSON object has the same key twice")
    return dict(pairs)


def fingerprint(part: Any) -> str:
    return "SHA-256 " + hashlib.sha256(json.dumps(part, sort_keys=True, allow_nan=False).encode()).hexdigest()


def check(data: bytes, work: WorkBudget | None = None) -> str:
    """The claim in words, if the certificate proves it. Otherwise it raises `Rejected`."""
    try:
        step = "reading the certificate"
        need(len(data) <= MAX_BYTES, f"it is too large to check: it has over {MAX_BYTES:,} bytes")
        text = data.decode(json.detect_encoding(data))  # strictly, or else two names could print alike
        need(text.count("[") + text.count("{") <= MAX_TERMS, "it is too large to check: too many lists")
        file = json.loads(text, object_pairs_hook=unique)
        need(type(file) is dict and file.pop("format", None) == FORMAT, "this is not a certificate")
        need(repr(file.pop("version")) == str(VERSION), f"this checker reads only version {VERSION}")
        need(file.keys() == {"index", "model", "entity", "region", "claim", "hints"}, "its fields are wrong")
        step = "reading the model, the entity and the index"
        model = SavedModel(file["model"], file["entity"], file["index"], work or WorkBudget())
        step, position = "reading the claim", {name: j for j, name in enumerate(model.names)}
        moves = [move for hint in file["hints"] if type(hint) is list for move in hint]
        need(len(file["claim"]) + len(moves) <= MAX_PROOF, "it is too large to check: too many steps")
        need(set(moves) <= {"expand", "fix", "close", *position.values()}, "a step of a proof is unknown")
        statements = [read_statement(statement, position) for statement in file["claim"]]
        goals: list[Any] = [(*goal, words) for own, words in statements for goal in own]
        need(len(file["hints"]) == len(goals), f"it needs {len(goals)} hints")
        step = "reading the region"
        region, place = read_region(model, file["region"])
        heading = f"Model: {json.dumps(file['model']['output'])}, {fingerprint(file['model'])}\n"
        heading += f"Entity: {json.dumps(file['entity'])}\nRegion, {fingerprint(file['region'])}: {place}\n"
        heading += f"Checked over that region, for the index {json.dumps(file['index'])}:"
        for (signs, relation, threshold, words), hint in zip(goals, file["hints"], strict=True):
            step = f"checking '{words:.150}'"
            region.verify(signs, relation, threshold, hint)
        return "\n".join([heading, *([words for _, words in statements] or ["Nothing is claimed."])])
    except Rejected as error:
        raise Rejected(f"{step}: {error}") from None
    except KeyError as error:
        raise Rejected(f"{step}: it is malformed: {error.args[0]!a:.100} is missing or unknown") from None
    except Exception as error:  # such as text that is not JSON, or a value of the wrong type
        raise Rejected(f"{step}: it is malformed ({type(error).__name__}: {str(error)!a:.100})") from None


if __name__ == "__main__":
    try:
        need(len(sys.argv) == 2, "give one certificate, as in: python -I -S checker.py claim.json")
        with open(sys.argv[1], "rb") as file:
            print(check(file.read(MAX_BYTES + 1)))
    except (Rejected, OSError) as error:
        print(f"Rejected: {error}")
        sys.exit(1)
