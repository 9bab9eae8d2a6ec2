"""A sharper bound for ordered bins, from exchanges: moves of mass from a source bin to a target bin.

Moving a unit of mass gains the sum of the slopes between the two bins. That gain is at most a linear function
of the other features, whose maximum can be found directly. Slopes of opposite signs cancel within the sum,
which they cannot when each is bounded alone. This has two uses.

- Narrowing. If the move loses whatever the other features do, then at a maximum no mass that could be in the
  source is in the target. Features are narrowed in turn, so each one profits from those before it.
- Bounding. Between two points, a quadratic changes by the step times the mean of its gradients at both. So a
  move away from a good point gains at most the mean of its gain at that point and its greatest gain anywhere.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from exactshap._support.bits import lowest_bit
from exactshap._support.deadline import Deadline
from exactshap._support.kernels import compiled, inlined, kernel
from exactshap.objective import Point
from exactshap.objective.polytope.polytopes import Chain, Polytope, restrict
from exactshap.objective.polytope.reduction import Reduced
from exactshap.objective.polytope.taylor import Taylor
from exactshap.solvers.polytope.slopes import ABOVE, BELOW, Slopes, quadratic_at, slopes_of

MAX_PAIRS = 40_000_000
"""A chain's free variables times all free variables, past which it is bounded as unordered bins are."""

_CHUNK = 10_000_000  # steps between looks at the clock
_LOOSE = 0.25  # a gain is not found exactly while its bound is off by at most this share of it
_SHIFT, _RADIUS = range(2)


class _Limits(NamedTuple):
    """The region while it is narrowed. A `group` is a run of `start` whose variables never decrease."""

    low: np.ndarray
    high: np.ndarray
    alive: np.ndarray
    leader: np.ndarray
    box: np.ndarray
    """For each variable: how far the middle of its range is from its centre, and half of that range."""
    group: np.ndarray
    start: np.ndarray


class _Move(NamedTuple):
    """A move's gain as a linear function of other variables. `used` has a bit for each one in `slopes`."""

    slopes: np.ndarray
    used: np.ndarray
    groups: np.ndarray
    """The groups that it reads."""
    best: np.ndarray
    drift: np.ndarray
    """Each group's maximum is within `drift` of `best`. A drift of -1 marks a group that is not read."""
    queue: np.ndarray


class Exchanged(NamedTuple):
    """An upper `bound`, a `region` that holds a maximum, a good `point`, and the `work` that they took."""

    bound: float
    region: Polytope
    point: Point
    work: int


def exchange(
    reduced: Reduced, region: Polytope, taylor: Taylor, guess: np.ndarray, deadline: Deadline
) -> Exchanged:
    """Bounds and narrows a region. The good point is the best vertex for the slopes at `guess`."""
    slopes, rest = slopes_of(taylor, reduced.objective.total)
    point = region.best(quadratic_at(slopes, np.minimum(np.maximum(guess, region.low), region.high)))
    at = region.variables(point)
    here = quadratic_at(slopes, at)
    mean = (slopes.linear + here) / 2
    bound = taylor.constant + mean @ (at - taylor.centre) + rest

    (chain, *others), start = region.blocks, reduced.groups
    free = np.add.reduceat(region.width > 0, start[:-1], dtype=np.int64)
    compared = (free * free.sum() <= MAX_PAIRS) & (start[:-1] < len(chain.low))
    if not compared.all():
        alone, sizes = ~compared[reduced.group], slopes._replace(linear=0 * here, weight=abs(slopes.weight))
        reach = quadratic_at(sizes, taylor.centre + taylor.radius) / 2
        bound += _gain(region, at, mean * alone, reach * alone)
    box = np.column_stack([(region.low + region.high) / 2 - taylor.centre, (region.high - region.low) / 2])
    assert isinstance(chain, Chain)
    low, high, alive = region.low.copy(), region.high.copy(), chain.alive.copy()
    limits = _Limits(low, high, alive, region.leader.copy(), box, reduced.group, start)
    left, work = np.flatnonzero(compared & (free > 0)), 0
    while len(left):
        deadline.check()
        gain, done, steps = _compare(left, at, here, slopes, limits)
        bound, left, work = bound + gain, left[done:], work + steps
    narrowed = Chain(low[: len(chain.low)], high[: len(chain.low)], alive)
    return Exchanged(bound, Polytope((narrowed, *others)), point, len(slopes.other) + work // 4)


def _gain(region: Polytope, at: np.ndarray, slope: np.ndarray, error: np.ndarray) -> float:
    """The most that a step from `at` gains if slopes are off by `error`. |step| is bounded by its chord."""
    down, up = (at - region.low) * 1.0, (region.high - at) * 1.0
    scaled = error / np.maximum(down + up, 1)
    tilted = slope + scaled * (up - down)
    step = region.variables(region.best(tilted)) - at
    return float(tilted @ step + 2 * scaled @ (up * down)) + region.best_error(tilted)


@compiled
def _compare(
    chains: np.ndarray, at: np.ndarray, here: np.ndarray, slopes: Slopes, limits: _Limits
) -> tuple[float, int, int]:
    """Narrows the first few of these groups, whose slopes at the point `at` are `here`.

    It gives the most that they gain by leaving that point, their number, and the steps taken.
    """
    low, high, alive, leader, box, _, start = limits
    count, groups, total, done, steps = len(low), len(start) - 1, 0.0, 0, 0
    slope, used, queue = np.zeros(count), np.zeros(count // 64 + 1, np.int64), np.empty((count + 1, 2))
    move = _Move(slope, used, np.empty(groups, np.int64), np.zeros(groups), np.full(groups, -1.0), queue)
    bottom, top, gain = low[:-1].copy(), high[1:].copy(), np.zeros(count)
    while done < len(chains) and steps < _CHUNK:
        first, last = start[chains[done]], start[chains[done] + 1] - 1
        for source in range(first, last):
            if at[source] < at[source + 1]:
                gain[source] = 0.0
                for side in (-1, 1):
                    steps += _walk(source, side, here, slopes, limits, move, gain, (bottom, top))
                # Each piece u of the source's mass gains at most the best move within its window.
                u, left, right = at[source], source, source
                while left > first and high[left] > u:
                    left -= 1
                while u < at[source + 1]:
                    while high[left + 1] <= u:
                        left += 1
                    while low[right + 1] <= u:
                        right += 1
                    until = min(at[source + 1], high[left + 1], low[right + 1])
                    total += (until - u) * max(gain[left], gain[right])
                    u = until
        restrict(low, high, alive, bottom, top, first, last)
        for v in range(first + 1, last):
            leader[v] = v if alive[v - 1] else leader[v - 1]
            box[v, _SHIFT], box[v, _RADIUS] = (
                (low[v] + high[v]) / 2 - slopes.centre[v],
                (high[v] - low[v]) / 2,
            )
        done += 1
    return total, done, steps


@kernel
def _walk(
    source: int,
    side: int,
    here: np.ndarray,
    slopes: Slopes,
    limits: _Limits,
    move: _Move,
    gain: np.ndarray,
    windows: tuple[np.ndarray, np.ndarray],
) -> int:
    """Compares a source with each target on one side of it, and gives the steps taken.

    `gain` gets the best gain up to each distance. The windows, as in `restrict`, lose the moves that lose.
    """
    (low, high, alive, leader, box, group, start), (bottom, top) = limits, windows
    envelope = BELOW if side > 0 else ABOVE  # a move to the right lowers the variables that it crosses
    at_middle = at_point = error = 0.0
    target, read, steps = source + side, 0, 0
    while 0 <= target < len(alive) and low[max(target, source)] < high[min(target, source) + 1]:
        v = target + (side < 0)
        at_middle -= side * slopes.linear[v]
        at_point += slopes.apart[envelope, v] - side * here[v]
        error += slopes.error[v]
        for e in range(slopes.start[v], slopes.start[v + 1]):
            other, weight = slopes.other[np.uint64(e)], -side * slopes.weight[envelope, np.uint64(e)]
            at_middle += weight * box[other, _SHIFT]
            if box[other, _RADIUS]:
                w, g = np.uint64(leader[other]), np.uint64(group[other])
                move.slopes[w] += weight
                move.used[np.uint64(leader[other] >> 6)] |= 1 << (leader[other] & 63)
                if move.drift[g] < 0:
                    move.groups[read], move.best[g], move.drift[g], read = g, 0.0, 0.0, read + 1
                move.drift[g] += abs(weight) * box[other, _RADIUS]
        steps += slopes.start[v + 1] - slopes.start[v]
        gain[target] = gain[target - side]
        if alive[target]:
            while True:  # find a group's maximum again only if it could matter
                most, doubt, widest, worst = at_middle, 0.0, 0.0, 0
                for h in move.groups[:read]:
                    most, doubt = most + move.best[h] + move.drift[h], doubt + move.drift[h]
                    worst, widest = h if move.drift[h] > widest else worst, max(widest, move.drift[h])
                may_lose = most - doubt + error < 0 <= most + error
                may_gain = at_point + most > 2 * gain[target] and doubt > _LOOSE * (at_point + most)
                if not (widest > 0 and (may_lose or may_gain)):
                    break
                move.best[worst], move.drift[worst] = _group_maximum(move, limits, worst), 0.0
                steps += (start[worst + 1] - start[worst]) // 16
            gain[target] = max(gain[target], (at_point + most) / 2)
            if most + error < 0 and side > 0:
                bottom[target] = max(bottom[target], high[source + 1])
            elif most + error < 0:
                top[target] = min(top[target], low[source])
        target += side
    for h in move.groups[:read]:
        move.drift[h] = -1.0
        for word in range(start[h] >> 6, ((start[h + 1] - 1) >> 6) + 1):
            while move.used[word]:
                move.slopes[64 * word + lowest_bit(move.used[word])] = 0.0
                move.used[word] &= move.used[word] - 1
    return steps


@inlined
def _group_maximum(move: _Move, limits: _Limits, group: int) -> float:
    """The most that a group adds to a move's gain, by leaving the middle of its ranges.

    The best value so far is concave in the last variable. It is `value` where that is `at`, and goes on by
    the pieces in the queue, each with its end and its slope less `added`.
    """
    head = tail = 0
    value = added = 0.0
    first, last, queue = limits.start[group], limits.start[group + 1] - 1, move.queue
    at = float(limits.low[first])
    for word in range(first >> 6, (last >> 6) + 1):
        bits = move.used[word] & (-1 << max(first - 64 * word, 0)) & ~(-2 << min(last - 64 * word, 63))
        while bits:
            v, bits = np.uint64(64 * word + lowest_bit(bits)), bits & (bits - 1)
            low, high = float(limits.low[v]), float(limits.high[v])
            while tail > head and queue[tail - 1, 1] + added <= 0:
                tail -= 1
            queue[tail, 0], queue[tail, 1] = high, -added
            tail += 1
            while at < low:
                stop = min(queue[head, 0], low)
                value += (stop - at) * (queue[head, 1] + added)
                head += stop == queue[head, 0]
                at = stop
            value += move.slopes[v] * (at - (low + high) / 2)
            added += move.slopes[v]
    for piece in range(head, tail):
        value += (queue[piece, 0] - at) * max(queue[piece, 1] + added, 0.0)
        at = queue[piece, 0]
    return value
