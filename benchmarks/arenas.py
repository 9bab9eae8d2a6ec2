"""The dynamic programme of Arenas, Barceló, Bertossi and Monet, as a baseline.

For a feature x fixed at 0 and then at 1, each gate gets an array whose entry k sums its mean over all sets of
k of its other features that take the entity's values. A product convolves its operands' arrays. A sum first
smooths each term, by convolving it with the binomial coefficients of the features that it lacks.
"""

import math

import numpy as np
from numba import njit
from numba.extending import overload


def prepare(circuit, entity, probabilities):
    """The arguments of `scores` for a circuit of binary features."""
    gates, constants, literals = circuit.lowered
    n = len(circuit.features)
    scope = np.zeros((gates.slots, n), dtype=bool)
    scope[len(constants) + np.arange(len(literals.feature)), literals.feature] = True
    for g in range(len(gates.start) - 1):
        edges = slice(gates.start[g], gates.start[g + 1])
        scope[gates.inputs + g] = (scope[gates.left[edges]] | scope[gates.right[edges]]).any(axis=0)
    truth = np.column_stack([literals.holding(np.full(n, bit, dtype=np.int32)) for bit in (0, 1)]) * 1.0
    binomials = np.array([[float(math.comb(a, b)) for b in range(n + 1)] for a in range(n + 1)])
    inputs = (constants.floats, literals.feature, truth, np.asarray(entity), np.asarray(probabilities))
    return (*gates[1:], *inputs, scope, scope.sum(axis=1), binomials)


def convolve(a, b):
    return np.convolve(a, b)


@overload(convolve)
def _convolve_in_loops(a, b):
    """Faster than numba's own `np.convolve` on short arrays."""

    def loops(a, b):
        short, long = (a, b) if len(a) < len(b) else (b, a)
        result = np.zeros(len(a) + len(b) - 1)
        for i in range(len(short)):
            for j in range(len(long)):
                result[i + j] += short[i] * long[j]
        return result

    return loops


def scores(start, left, right, constants, feature, truth, entity, p, scope, sizes, binomials):
    """Runs as it stands with numpy, and as `compiled_scores` with numba."""
    n, inputs = len(p), len(constants) + len(feature)
    result, table = np.zeros(n), np.zeros((len(sizes), n + 1))
    table[: len(constants), 0] = constants
    for x in range(n):
        length = sizes - scope[:, x] + 1
        for bit in range(2):
            for k in range(len(feature)):
                j, slot = feature[k], len(constants) + k
                table[slot, 0] = truth[k, bit] if j == x else (1 - p[j]) * truth[k, 0] + p[j] * truth[k, 1]
                table[slot, 1] = truth[k, entity[j]]
            for g in range(len(start) - 1):
                total = table[inputs + g, : length[inputs + g]]
                total[:] = 0.0
                for e in range(start[g], start[g + 1]):
                    a, b = left[e], right[e]
                    term = convolve(table[a, : length[a]], table[b, : length[b]])
                    lacking = len(total) - len(term)
                    if lacking:
                        term = convolve(term, binomials[lacking, : lacking + 1])
                    total += term
            lacking = n - length[-1]
            sums = convolve(table[-1, : length[-1]], binomials[lacking, : lacking + 1])
            result[x] += (2 * bit - 1) * (entity[x] - p[x]) * (sums / binomials[n - 1, :n]).sum() / n
    return result


compiled_scores = njit(scores)
