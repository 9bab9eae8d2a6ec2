"""Admissible orders drawn exactly uniformly, which a random topological sort is not.

On a DAG this is Huber's coupling from the past ("Fast perfect sampling from linear extensions", 2006).
It takes O(n³ log n) steps on average for each connected part of n features.
"""

from __future__ import annotations

import numpy as np

from exactshap._support.deadline import Progress
from exactshap._support.kernels import compiled, inlined
from exactshap.causal.orders import Precedence

_AT_ONCE = 64  # chains that take each step together


def random_orders(precedence: Precedence, count: int, rng: np.random.Generator) -> np.ndarray:
    """Independent uniform admissible orders, as the rows of an array."""
    size = len(precedence.level)
    times = rng.random((count, size))
    if precedence.edges is None:
        return np.argsort(times + precedence.level, axis=1)
    import networkx as nx

    # Each connected part keeps its random times, and hands them out in an order of its own.
    graph = nx.DiGraph(precedence.edges.tolist())
    with Progress("Drawing admissible orders") as progress:
        for part in nx.weakly_connected_components(graph):
            members = np.array(sorted(part, key=lambda j: (precedence.level[j], j)))
            precedes = np.pad(nx.to_numpy_array(graph, members.tolist(), dtype=bool), (0, 1))
            for j in reversed(range(len(members))):
                precedes[j] |= precedes[precedes[j]].any(axis=0)
            seeds = rng.integers(1 << 63, size=count, dtype=np.uint64)
            for k in range(0, count, _AT_ONCE):
                own, drawn = times[k : k + _AT_ONCE], _extensions(precedes, seeds[k : k + _AT_ONCE])
                np.put_along_axis(own, members[drawn.T], np.sort(own[:, members]), axis=1)
                progress.detail = f"{k:,} of {count:,}"
                progress.refresh()
    return np.argsort(times, axis=1)


def _extensions(precedes: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    """A uniform admissible order for each seed, as columns, of items that are numbered in such an order.

    One more number means "no item".
    """
    size = len(precedes) - 1
    orders, pending = np.empty((size, len(seeds)), dtype=np.uint32), [np.arange(len(seeds))]
    while len(chains := pending[-1]):  # look further into the past, until one stretch forgets where it began
        orders[:, chains] = bound = _run(precedes, orders, seeds[chains], len(pending) - 1, False)
        pending.append(chains[bound.max(axis=0) == size])
    for stretch, chains in reversed(list(enumerate(pending[1:-1]))):
        moved = orders.take(chains, axis=1)
        _run(precedes, moved, seeds[chains], stretch, True)
        orders[:, chains] = moved
    return orders


@compiled
def _run(
    precedes: np.ndarray, orders: np.ndarray, seeds: np.ndarray, stretch: int, follow: bool
) -> np.ndarray:
    """Swap neighbours at random, and return the bounds: no item stands later in its order than in its bound.

    Items enter a bound from the right, so once it is full it is the order, wherever that began. The same
    seed and stretch toss the same coins. The `orders` move only if `follow`.
    """
    size, count = len(orders), len(seeds)
    bounds, entered = np.full((size, count), size, dtype=np.uint32), np.zeros(count, dtype=np.int64)
    states, coins = np.empty(count, dtype=np.uint64), np.empty(count, dtype=np.uint64)
    wanted, moves = np.empty(count, dtype=np.uint32), np.empty(count, dtype=np.uint32)
    for c in range(count):
        bounds[-1, c], states[c] = 0, seeds[c] + np.uint64(stretch << 48)
    for _ in range(size * size << stretch):
        for i in range(size - 1):
            for c in range(count if i % 64 == 0 else 0):  # SplitMix64
                states[c] += np.uint64(0x9E3779B97F4A7C15)
                mixed = (states[c] ^ states[c] >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
                mixed = (mixed ^ mixed >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
                coins[c] = mixed ^ mixed >> np.uint64(31)
            coin = np.uint64(1) << np.uint64(i % 64)
            for c in range(count):
                wanted[c] = coins[c] & coin != 0
            if follow:
                own, later = orders[i], bounds[i + 1]
                for c in range(count):
                    moves[c] = wanted[c] ^ (own[c] == later[c])
                _swap(own, orders[i + 1], moves, precedes)
            _swap(bounds[i], bounds[i + 1], wanted, precedes)
        for c in range(count):
            if bounds[-1, c] == size:
                entered[c] += 1
                bounds[-1, c] = entered[c]
    return bounds


@inlined
def _swap(left: np.ndarray, right: np.ndarray, wanted: np.ndarray, precedes: np.ndarray) -> None:
    """Swap neighbours where that is wanted and allowed. The loops are apart so that the second vectorises."""
    for c in range(len(left)):
        wanted[c] &= ~precedes[left[c], right[c]]
    for c in range(len(left)):
        change = (left[c] ^ right[c]) * wanted[c]
        left[c], right[c] = left[c] ^ change, right[c] ^ change
