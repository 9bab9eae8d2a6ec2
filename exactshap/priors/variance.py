"""The exact variance of every score under a prior, and each marginal's part in it, from one expansion.

Expand the model's mean output as Σ a_M·y^M, in the variables y of `monomials`. Feature i's score is minus the
sum of the terms that hold a variable of i, each times the index's weight for its degree. So weigh all terms
once, and rewrite their sum as Σ h_M·δ^M, where δ = y − m and m is the mean of y. Then the score is

    −Σ h_M·δ^(M − k)·(δ_k + m_k),

over the monomials M that hold a variable k of feature i. Features are independent, so two terms are
correlated only if their monomials have the same features. The variance is a sum over such pairs, of products
of the covariances of two variables. For a Dirichlet law whose parameters sum to w, and sets of cells A and B,
that is (m_A∩B − m_A·m_B) / (w + 1). All of this runs modulo primes.
"""

from __future__ import annotations

import math
from fractions import Fraction
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from exactshap._support.deadline import Progress
from exactshap._support.kernels import inlined, kernel
from exactshap.circuit import Circuit
from exactshap.circuit.cells import CellSets
from exactshap.gates.arithmetic import Residues
from exactshap.gates.game import Game, Pool
from exactshap.gates.index import Index
from exactshap.gates.modular import add, add_product, multiply, reduced
from exactshap.gates.passes import integrate
from exactshap.gates.products import Lists
from exactshap.gates.quadrature import Quadrature
from exactshap.priors.monomials import monomials, too_large
from exactshap.priors.prior import Dirichlet
from exactshap.scores.games import circuit_game

MAX_WORK = 20_000_000_000
"""The most covariances that are multiplied, counted once for each prime."""
_HELD = 50_000_000  # residues in one table
_AT_ONCE = 2_000_000  # covariances between returns to Python, where Ctrl-C lands


class ScoreMoments(NamedTuple):
    """One score's moments, and the total-effect index of each marginal that has any."""

    mean: Fraction
    variance: Fraction
    effects: dict[int, Fraction]


def exact_moments(
    circuit: Circuit, cells: np.ndarray, laws: list[Dirichlet], index: Index
) -> list[ScoreMoments]:
    """The moments of each feature's score, for the entity that has these cells."""
    sums = _PairSums(circuit, cells, laws, index)
    system, used = sums.system, sums.used.tolist()
    if sums.work[-1] * len(system.primes) > MAX_WORK:
        raise too_large(f"{MAX_WORK:,} multiplications of exact digits")
    width = min(max(_HELD // (len(sums.degrees) + 1), 1), 64)
    blocks = np.array_split(np.arange(len(system.primes)), -(-len(system.primes) // width))
    numerators = system.numerators(np.hstack([sums.totals(primes) for primes in blocks]))
    means, variances, tops = np.split(numerators, [len(used), 2 * len(used)])
    found = [ScoreMoments(Fraction(0), Fraction(0), {}) for _ in laws]
    for i, mean, variance in zip(used, means, variances, strict=True):
        found[i] = ScoreMoments(
            Fraction(mean, system.denominator), Fraction(variance, system.denominator), {}
        )
    for (i, j), top in zip(sums.meeting.tolist(), tops, strict=True):
        if top:
            found[used[i]].effects[used[j]] = Fraction(top, variances[i])
    return found


class _Covariances(NamedTuple):
    """What the variables' covariances come from: positions in a pool, or the residues of those numbers."""

    means: np.ndarray
    narrowing: np.ndarray
    """For each feature, 1 / (w + 1)."""
    below: np.ndarray
    """For each feature in turn and each bound between its cells, that times the probability below it."""


class _PairSums:
    """The sums over pairs of monomials. It numbers only the features that the model tests, the `used`."""

    def __init__(self, circuit: Circuit, cells: np.ndarray, laws: list[Dirichlet], index: Index) -> None:
        _, constants, literals = circuit.lowered
        held, pool, self._index = literals.holding(cells), Pool(constants), index
        self._monomials = _, variables, factors, _, alike = monomials(circuit, held)
        self.degrees, members = np.diff(factors.start), np.diff(alike.start)
        each = members * (members + 1.0) / 2 * self.degrees[alike.items[alike.start[:-1]]]
        self.work = np.append(0, each.cumsum())
        """The covariances that are multiplied before each group."""

        self.used, owner = np.unique(variables.feature, return_inverse=True)
        laws, variables = [laws[j] for j in self.used], variables._replace(feature=owner.astype(np.int32))
        self._sets, self._numbers = _covariances(variables, laws, pool)
        # A term plus itself times one of these is the term times the index's weight for its degree.
        self._weights = pool.place([0, *(index.weight(0, k) - 1 for k in range(self.degrees.max(initial=0)))])
        slopes = np.append(np.zeros(len(constants), dtype=int), pool.place([1, -1])[held.astype(int)])
        values = np.append(len(pool.numbers) + np.arange(len(constants)), held)
        self._inputs = np.column_stack([values, slopes]).astype(np.int32).ravel()
        anything = np.tile([0, 1], (len(held), 1))  # so that this game's grid bounds the scores everywhere
        self.system = _residues(circuit_game(circuit, cells, pool, anything, index), laws)

        features = owner.astype(np.min_scalar_type(len(laws)))[factors.items]
        self._order = np.argsort(features, kind="stable")
        pairs = features[factors.start[:-1][self.degrees == 2, None] + [0, 1]]
        alone = np.tile(np.arange(len(laws))[:, None], 2)
        self.meeting = np.unique(np.vstack([pairs, pairs[:, ::-1], alone]), axis=0)
        """Each score's feature, with each marginal that the score may depend on."""

    def totals(self, primes: np.ndarray) -> np.ndarray:
        """Residues of each score's mean, then of each variance, and then of an effect for each `meeting`."""
        gates, _, factors, rest, alike = self._monomials
        table, count = np.ascontiguousarray(self.system.table[:, primes]), len(self.used)
        numbers = _Covariances(*(table[places] for places in self._numbers))
        rule = Quadrature(*(field[primes] for field in self.system.rule(self._index, 0)))
        rule = rule._replace(column=np.arange(len(primes), dtype=np.int32))
        each = np.arange(len(self.degrees), dtype=np.int32)

        # Weigh each term for its degree, and then move each variable's mean into the smaller terms.
        terms = integrate(gates, table, self._inputs, self._inputs, rule, len(each))
        _add_products(terms, each, each, table, self._weights[self.degrees], rule)
        to, source, mean = (own[self._order] for own in (rest, each.repeat(self.degrees), factors.items))
        _add_products(terms, to, source, numbers.means, mean, rule)

        totals = np.zeros((2 * count + len(self.meeting), len(primes)))
        slot = np.zeros((count, count), dtype=np.int32)
        slot[tuple(self.meeting.T)] = np.arange(2 * count, len(totals))
        space = np.empty((4, len(self._weights), len(primes)))
        cuts = np.unique([*self.work.searchsorted(np.arange(0, self.work[-1], _AT_ONCE)), len(self.work) - 1])
        with Progress("variances") as progress:
            for first, end in pairwise(cuts):
                groups = Lists(alike.start[first : end + 1], alike.items)
                _add_pairs(groups, factors, terms, self._sets, numbers, rule, space, slot, totals)
                progress.refresh()
        return totals


def _covariances(variables: CellSets, laws: list[Dirichlet], pool: Pool) -> tuple[CellSets, _Covariances]:
    """The variables with their bounds as rows of `below`, and the numbers' places in the pool."""
    below = [list(accumulate(law.masses.tolist(), initial=0)) for law in laws]
    inside = zip(variables.totals([law.masses for law in laws]).tolist(), variables.feature, strict=True)
    scales = [own[-1] * (law.weight + 1) for own, law in zip(below, laws, strict=True)]
    numbers = _Covariances(
        pool.place(Fraction(mass, below[j][-1]) for mass, j in inside),
        pool.place(1 / (law.weight + 1) for law in laws),
        pool.place(mass / scale for own, scale in zip(below, scales, strict=True) for mass in own),
    )
    first = np.cumsum([0, *map(len, below)], dtype=np.int32)[variables.feature]
    return variables._replace(bounds=variables.bounds + first.repeat(np.diff(variables.start))), numbers


def _residues(hull: Game, laws: list[Dirichlet]) -> Residues:
    """Arithmetic for the mean of a product of two scores, and so of two paths."""
    denominator, totals = hull.grid.denominator**2, [sum(law.masses.tolist()) for law in laws]
    for factors in (totals, totals, [(law.weight + 1).numerator for law in laws]):
        denominator *= math.gcd(math.prod(factors), math.lcm(*factors) ** hull.degree)
    return Residues(hull.numbers, denominator, 2 * hull.grid.bits)


@kernel
def _add_products(
    rows: np.ndarray,
    to: np.ndarray,
    source: np.ndarray,
    table: np.ndarray,
    factor: np.ndarray,
    rule: Quadrature,
) -> None:
    """In turn for each k, add `rows[source[k]] × table[factor[k]]` to `rows[to[k]]`."""
    for k in range(len(to)):
        add_product(rows[to[k]], rows[source[k]], table[factor[k]], rule)


@inlined
def _covariance(
    out: np.ndarray, a: int, b: int, both: np.ndarray, sets: CellSets, numbers: _Covariances, rule: Quadrature
) -> None:
    """That of the variables a and b of one feature, where `both` is the product of their means."""
    x, y, bounds, narrowing = sets.start[a], sets.start[b], sets.bounds, numbers.narrowing[sets.feature[a]]
    for c in range(len(out)):
        out[c] = -both[c] * narrowing[c]
    while x < sets.start[a + 1] and y < sets.start[b + 1]:
        low, high = max(bounds[x], bounds[y]), min(bounds[x + 1], bounds[y + 1])
        first, last = numbers.below[low], numbers.below[max(low, high)]
        for c in range(len(out)):
            out[c] += last[c] - first[c]
        x, y = x + 2 * (bounds[x + 1] == high), y + 2 * (bounds[y + 1] == high)
    for c in range(len(out)):
        out[c] = reduced(out[c], rule, c)


@kernel
def _add_pairs(
    groups: Lists,
    factors: Lists,
    terms: np.ndarray,
    sets: CellSets,
    numbers: _Covariances,
    rule: Quadrature,
    space: np.ndarray,
    slot: np.ndarray,
    totals: np.ndarray,
) -> None:
    """Add some groups' pairs to the `totals`, in which `slot[i, j]` is marginal j's effect on score i.

    `parts[degree]` sums the pairs' products of covariances, and `parts[k]` those in which factor k has its
    two means instead. `before` and `after` are the products to either side of a factor. The totals are not
    reduced: floats hold the sum of as many residues as there can be groups.
    """
    parts, before, covariance, both = space[0], space[1], space[2], space[3]
    after, spare, means, count = covariance[-1], both[-1], numbers.means, len(slot)
    for g in range(len(groups.start) - 1):
        members = groups.items[groups.start[g] : groups.start[g + 1]]
        degree = factors.start[members[0] + 1] - factors.start[members[0]]
        parts[: degree + 1] = 0.0
        for x in range(len(members)):
            own = factors.items[factors.start[members[x]] :]
            for y in range(x + 1):
                other = factors.items[factors.start[members[y]] :]
                multiply(before[0], terms[members[x]], terms[members[y]], rule)
                for k in range(degree):
                    multiply(both[k], means[own[k]], means[other[k]], rule)
                    _covariance(covariance[k], own[k], other[k], both[k], sets, numbers, rule)
                    multiply(before[k + 1], before[k], covariance[k], rule)
                after[:] = 1.0 if x == y else 2.0
                add_product(parts[degree], before[degree], after, rule)
                for k in range(degree - 1, -1, -1):
                    multiply(spare, before[k], after, rule)
                    add_product(parts[k], spare, both[k], rule)
                    multiply(after, after, covariance[k], rule)
            if degree == 1:
                multiply(spare, terms[members[x]], means[own[0]], rule)
                add(totals[sets.feature[own[0]]], spare, -1.0)
        for k in range(degree):
            i = sets.feature[own[k]]
            add(parts[k], parts[degree], 1.0)
            add(totals[count + i], parts[k if degree > 1 else degree], 1.0)  # less the mean's square
            for j in range(degree):
                add(totals[slot[i, sets.feature[own[j]]]], parts[degree if j == k else k], 1.0)
