"""The heavy terms of a sum of trees' centred polynomial, and a proved bound on all the others.

A path of depth d has 2^d monomials, but on a narrow box most are tiny. Let y be ±1 at the ends of a gate's
variable, so that each edge multiplies its child by a factor centre + slope × y. Call a gate's value at the
box's centre its mean, and Σ slope × the child's mean its difference. Then

    gate − its mean = y × difference + Σ factor × (child − its mean).

Apply this to each child in turn. The output becomes its mean plus one term for each gate and each choice of
centre or slope on the path to it. Large means cancel within each difference, so the terms are small.

All this is done at each node of the quadrature rule, and a term's mass is the integral of its absolute value.
One pass gives the total mass of all terms. A walk then lists the heavy ones and collects them by monomial.
The mass that it has not met bounds the rest, wherever the walk stops.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from exactshap._support.bits import lowest_bit
from exactshap._support.kernels import compiled, inlined, kernel
from exactshap.gates.arithmetic import ROUNDOFF, TINY
from exactshap.gates.layout import Gates, heaviest_product
from exactshap.gates.products import measure
from exactshap.gates.quadrature import Quadrature, gauss_rule
from exactshap.objective.box.centred import Centred, Remainder
from exactshap.objective.box.expansion import MIX, table_bits
from exactshap.objective.box.integral import Integral

MAX_SECONDS = 1.0
"""The work at which a walk stops. It then holds a few hundred megabytes at most."""

_EDGE, _TERM, _MONOMIAL = 2e-8, 2e-8, 1e-7  # seconds for an edge at one node, a term, and a word of a mask
_MAX_NUMBERS = 30_000_000  # in the table of gates, and in that of monomials
_ROOM = 1 << 21  # numbers for the terms on the path that is being walked
_HUGE = 1e100  # magnitudes lie between TINY and this, so nothing overflows, and underflow loses under TINY
_CENTRE, _SLOPE, _SIZE = range(3)  # of an input; its size bounds the other two together
_MEAN, _MAGNITUDE, _DIFFERENCE, _MASS, _PEAK, _REACH = range(6)  # of a gate


class _Tree(NamedTuple):
    """Gates whose left operands are all inputs."""

    gates: Gates
    lines: np.ndarray
    """Each input's centre, slope and size, at both ends of t."""
    bit: np.ndarray
    """The position of each gate's variable in the support, or -1."""
    rule: Quadrature
    table: np.ndarray
    """For each gate, six rows with a number for each node: its mean, its magnitude (its value if every input
    is replaced by its size), its difference, the mass of all its terms, its peak (the mass of the heaviest),
    and its reach (the total size of the factors that multiply it on the way to the output)."""
    shares: np.ndarray
    """The heaviest term behind an edge's centre, and behind its slope, as shares of its gate's heaviest."""


def can_truncate(integral: Integral) -> bool:
    """Whether it has variables, its left operands are inputs, its paths are few, and its table fits."""
    gates = integral.gates
    return (
        len(integral.support) > 0
        and gates.left.max() < gates.inputs
        and len(gates.start) * (integral.degree + 2) * 3 <= _MAX_NUMBERS
        and measure(gates, 0, 0).products <= 2 * len(gates.left)
    )


class Truncation:
    """An integral that passes `can_truncate`, ready to be expanded to any precision."""

    def __init__(self, integral: Integral) -> None:
        self.integral, gates, support = integral, integral.gates, integral.support
        corners = integral.grid.numbers.floats[integral.corners]
        low, high = corners[:, :, 0], corners[:, :, 1]
        with np.errstate(over="ignore", invalid="ignore"):
            lines = np.stack([(high + low) / 2, (high - low) / 2, np.maximum(abs(low), abs(high)) + TINY], 1)
        position = np.full(integral.variables + 1, -1)
        position[support] = np.arange(len(support))
        bit = position[integral.variable[gates.left[gates.start[:-1]]]]
        rule = gauss_rule(integral.index, integral.degree)
        table, shares = np.empty((len(gates.start) - 1, 6, len(rule.t))), np.zeros((len(gates.left), 2))
        self._tree, self._masses = _Tree(gates, lines, bit, rule, table, shares), np.zeros(len(support))
        is_finite = _weigh_gates(self._tree) < _HUGE
        _weigh_variables(self._tree, self._masses)
        root = table[-1] @ rule.weight if is_finite else np.full(6, np.inf)
        self._mean, self._magnitude, self.mass = root[[_MEAN, _MAGNITUDE, _MASS]].tolist()
        self.order = self._masses.sum() / self.mass if TINY < self.mass < _HUGE else np.inf
        """How many variables a term has, on average by mass."""

    def polynomial(self, lightest: float) -> Centred:
        """The polynomial without most of the terms whose mass is below `lightest`."""
        integral, count, edges = self.integral, len(self._masses), len(self.integral.gates.left)
        masks, sums, terms = self._monomials(lightest)
        noise = self._noise(terms)
        # Monomials that have nearly cancelled join the remainder, which they raise by less than a fifth.
        sizes = np.abs(sums[:, 0])
        is_slight = sizes < (self.mass - sums[:, 1].sum()) / (5 * len(masks))
        is_slight[0], sums[0, 0] = False, self._mean
        listed = sums[:, 1] - sizes * is_slight
        total = float(self.mass - listed.sum() + noise)
        remainder = Remainder(
            total,
            self._masses - _by_variable(masks, listed, count) + noise,
            lightest if total > 2 * noise and lightest > ROUNDOFF * self.mass else 0.0,
            3e-4 + _EDGE * edges * len(self._tree.rule.t) + _TERM * terms + _MONOMIAL * masks.size,
        )
        kept = np.flatnonzero(~is_slight)
        coefficients = integral.sign * sums[kept, 0]
        return Centred(integral.support, masks[kept], coefficients, np.zeros(len(kept)), remainder=remainder)

    def _noise(self, terms: int) -> float:
        """A bound on the rounding errors of all the coefficients and masses together.

        No product rounds more than r times, or passes more than r gates. So a gate's difference is off by at
        most r roundoffs of the gate's magnitude, and the factors above it by r roundoffs of their sizes.
        Multiplied by those sizes, the magnitudes of the gates at one depth add up to at most the output's.
        That makes r² roundoffs of the output's magnitude, twice. The terms and masses that are then added up
        total at most the mass. The factor 8 covers all these parts, and the errors of the errors.
        """
        gates = self.integral.gates
        r = heaviest_product(gates, np.full(gates.inputs, 16), 2) + 2 * len(self._tree.rule.t) + 8
        additions = terms + len(gates.left) + r
        return 8 * ROUNDOFF * (r**2 * self._magnitude + additions * self.mass) + additions * TINY

    def _monomials(self, lightest: float) -> tuple[np.ndarray, np.ndarray, int]:
        """The masks, with the constant's first. Then each one's sum and mass, and the number of terms."""
        words = (len(self._masses) + 63) // 64
        most = table_bits(_MAX_NUMBERS // (2 + words)) - 2
        expected = min((self.mass / lightest) ** 0.64, _MAX_NUMBERS)  # as in fitted forests
        guess = min(table_bits(int(expected)), len(self._masses) + 2, most)
        for bits in range(guess, most + 2, 2):
            table = np.zeros((1 << min(bits, most), 2 + words))
            terms, count = _walk(self._tree, lightest, table, table.view(np.int64))
            if count >= 0:
                break
        rows = np.vstack([np.zeros(2 + words), table.compress(table[:, 1] > 0, axis=0)])
        return rows[:, 2:].view(np.int64).copy(), rows[:, :2], terms


@inlined
def _at(tree: _Tree, k: int, part: int, node: int) -> float:
    return tree.rule.s[node] * tree.lines[k, part, 0] + tree.rule.t[node] * tree.lines[k, part, 1]


@kernel
def _weigh_gates(tree: _Tree) -> float:
    """Fill in the table from the leaves up. Gives a total that is large if floats come near to overflow."""
    gates, table, total = tree.gates, tree.table, 0.0
    nodes = range(table.shape[2])
    for g in range(len(table)):
        own = table[g]
        own[:] = 0.0
        for e in range(gates.start[g], gates.start[g + 1]):
            a, b = gates.left[e], gates.right[e]
            if b < gates.inputs:
                for node in nodes:
                    leaf = _at(tree, b, _CENTRE, node)
                    own[_MEAN, node] += _at(tree, a, _CENTRE, node) * leaf
                    own[_DIFFERENCE, node] += _at(tree, a, _SLOPE, node) * leaf
                    own[_MAGNITUDE, node] += _at(tree, a, _SIZE, node) * _at(tree, b, _SIZE, node)
                continue
            child = table[b - gates.inputs]
            for node in nodes:
                centre, slope = _at(tree, a, _CENTRE, node), _at(tree, a, _SLOPE, node)
                own[_MEAN, node] += centre * child[_MEAN, node]
                own[_DIFFERENCE, node] += slope * child[_MEAN, node]
                own[_MAGNITUDE, node] += _at(tree, a, _SIZE, node) * child[_MAGNITUDE, node]
                own[_MASS, node] += (abs(centre) + abs(slope)) * child[_MASS, node]
                own[_PEAK, node] = max(own[_PEAK, node], max(abs(centre), abs(slope)) * child[_PEAK, node])
        for node in nodes:
            own[_PEAK, node] = max(own[_PEAK, node], abs(own[_DIFFERENCE, node]))
            own[_MASS, node] += abs(own[_DIFFERENCE, node])
            own[_MAGNITUDE, node] += TINY
            total += own[_MAGNITUDE, node]
    return total


@kernel
def _weigh_variables(tree: _Tree, masses: np.ndarray) -> None:
    """From the output down: the reaches, the edges' shares, and the mass of the terms with each variable."""
    gates, table = tree.gates, tree.table
    nodes = range(table.shape[2])
    for node in nodes:
        table[-1, _REACH, node] = tree.rule.weight[node]
    for g in range(len(table) - 1, -1, -1):
        own, whole, with_variable = table[g], TINY, 0.0
        for node in nodes:
            whole += own[_REACH, node] * own[_PEAK, node]
            with_variable += own[_REACH, node] * abs(own[_DIFFERENCE, node])
        for e in range(gates.start[g], gates.start[g + 1]):
            if gates.right[e] >= gates.inputs:
                a, child, without, beyond = gates.left[e], table[gates.right[e] - gates.inputs], 0.0, 0.0
                for node in nodes:
                    centre = own[_REACH, node] * abs(_at(tree, a, _CENTRE, node))
                    slope = own[_REACH, node] * abs(_at(tree, a, _SLOPE, node))
                    child[_REACH, node] += centre + slope
                    without += centre * child[_PEAK, node]
                    beyond += slope * child[_PEAK, node]
                    with_variable += slope * child[_MASS, node]
                tree.shares[e, _CENTRE], tree.shares[e, _SLOPE] = without / whole, beyond / whole
        if tree.bit[g] >= 0:
            masses[tree.bit[g]] += with_variable


class _Products(NamedTuple):
    """Lists of the products of factors that reach each gate on a path, one list after another."""

    values: np.ndarray
    """A list of n products is a block of nodes × n numbers."""
    masks: np.ndarray
    """A row for each word."""
    totals: np.ndarray
    """Each one's term at its gate, that term's mass, and the mass of its heaviest term there or below."""
    chosen: np.ndarray


@compiled(error_model="numpy")
def _walk(tree: _Tree, lightest: float, sums: np.ndarray, table: np.ndarray) -> tuple[int, int]:
    """Depth first, with a list of the products of factors that reach each gate and lead to a heavy term.

    It fills a hash table, which it sees both as floats and as integers. A row holds the sum of a monomial's
    terms, their mass, and its mask. The walk may leave out any term, so it does when it runs out of room.
    Gives the number of terms, and that of monomials, or -1 if the table is too small.
    """
    gates, width, words = tree.gates, len(tree.rule.t), table.shape[1] - 2
    room = _ROOM // (width + words)
    masks, chosen = np.empty((words, room), dtype=np.int64), np.empty(room + 1, dtype=np.uint32)
    products = _Products(np.empty(room * width), masks, np.empty((3, room)), chosen)
    for word in range(words):
        masks[word, 0] = 0
    for node in range(width):
        products.values[node] = tree.rule.weight[node]
    path = np.empty((len(tree.table) + 1, 4), dtype=np.int64)  # a gate, its next edge, and its list's ends
    g, first, end, top, terms, count = len(tree.table) - 1, 0, 1, -1, 0, 0
    while end > first and _TERM * terms < MAX_SECONDS:
        if 3 * (count + end - first) > 2 * len(table):
            return terms, -1
        _integrate(tree.table[g], products, first, end)
        if tree.bit[g] >= 0:
            count += _collect(products, first, end, tree.bit[g], sums, table)
        terms, top = terms + end - first, top + 1
        path[top, 0], path[top, 1], path[top, 2], path[top, 3] = g, gates.start[g], first, end
        first = end
        while top >= 0 and first == end:
            g, edge, before, first = path[top, 0], path[top, 1], path[top, 2], path[top, 3]
            end, path[top, 1] = first, edge + 1
            if edge == gates.start[g + 1]:
                top -= 1
            elif gates.right[edge] >= gates.inputs and 3 * first - 2 * before <= room:
                end += _descend(tree, edge, tree.bit[g], lightest, products, before, first)
                g = gates.right[edge] - gates.inputs
    return terms, count


@kernel
def _integrate(gate: np.ndarray, products: _Products, first: int, end: int) -> None:
    """Fill in the totals of the products that reach a gate."""
    totals, count = products.totals, end - first
    term, mass, peak = totals[0, first:end], totals[1, first:end], totals[2, first:end]
    for k in range(count):
        term[k] = mass[k] = peak[k] = 0.0
    for node in range(gate.shape[1]):
        values = products.values[gate.shape[1] * first + node * count :]
        difference, heaviest = gate[_DIFFERENCE, node], gate[_PEAK, node]
        for k in range(count):
            term[k] += values[k] * difference
            mass[k] += abs(values[k] * difference)
            peak[k] += abs(values[k]) * heaviest


@kernel
def _collect(products: _Products, first: int, end: int, bit: int, sums: np.ndarray, table: np.ndarray) -> int:
    """Add a gate's terms to the monomials, seen as floats and as integers. Gives how many of them are new."""
    count, terms, masses = 0, products.totals[0, first:end], products.totals[1, first:end]
    masks, slots, words = products.masks[:, first:end], products.chosen, table.shape[1] - 2
    _flip(products.masks[bit >> 6, first:end], bit)
    slots[: len(terms)] = 0
    for word in range(words):
        own = products.masks[word, first:end]
        for k in range(len(own)):
            key = (slots[k] ^ own[k] ^ (own[k] >> 29)) * MIX
            slots[k] = (key ^ (key >> 32)) * MIX >> 32
    for k in range(len(terms)):
        at = np.uint32(slots[k] & len(table) - 1)
        while table[at, 1]:  # a row's mass is 0 only if it is empty
            differs = table[at, 2] ^ masks[0, k]
            for word in range(1, words):
                differs |= table[at, 2 + word] ^ masks[word, k]
            if not differs:
                break
            at = np.uint32(at + 1 & len(table) - 1)
        else:
            count += 1
            for word in range(words):
                table[at, 2 + word] = masks[word, k]
        sums[at, 0] += terms[k]
        sums[at, 1] += masses[k] + TINY
    _flip(products.masks[bit >> 6, first:end], bit)
    return count


@inlined
def _flip(words: np.ndarray, bit: int) -> None:
    for k in range(len(words)):
        words[k] ^= 1 << (bit & 63)


@kernel
def _descend(
    tree: _Tree, edge: int, bit: int, lightest: float, products: _Products, first: int, end: int
) -> int:
    """After one list, write that of an edge's child: the products that stay heavy. Gives its length."""
    values, masks, totals, chosen = products
    width, count, middle, peaks = len(tree.rule.t), 0, 0, totals[2, first:end]
    for part in (_CENTRE, _SLOPE):
        middle, share = count, tree.shares[edge, part]
        for k in range(len(peaks)):
            chosen[np.uint32(count)] = k
            count += peaks[k] * share > lightest
    for word in range(len(masks)):
        source, target = masks[word, first:end], masks[word, end : end + count]
        for k in range(count):
            target[k] = source[chosen[k]]
    if bit >= 0:
        _flip(masks[bit >> 6, end + middle : end + count], bit)
    for node in range(width if count else 0):
        above = values[width * first + node * len(peaks) :]
        for part, begin, stop in ((_CENTRE, 0, middle), (_SLOPE, middle, count)):
            factor, picks = _at(tree, tree.gates.left[edge], part, node), chosen[begin:stop]
            below = values[width * end + node * count + begin :]
            for k in range(len(picks)):
                below[k] = above[picks[k]] * factor
    return count


@compiled
def _by_variable(masks: np.ndarray, masses: np.ndarray, variables: int) -> np.ndarray:
    totals = np.zeros(variables)
    for row in range(len(masks)):
        for word in range(masks.shape[1]):
            rest = masks[row, word]
            while rest:
                totals[64 * word + lowest_bit(rest)] += masses[row]
                rest &= rest - 1
    return totals
