"""Rows as patterns of bits, and the classes of rows that share a pattern."""

from __future__ import annotations

import numpy as np

from exactshap._support.kernels import kernel
from exactshap.circuit.literals import Literals
from exactshap.scores.engines.simd import clear

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


@kernel
def failures(
    literals: Literals, chosen: np.ndarray, cells: np.ndarray, plane: np.ndarray, patterns: np.ndarray
) -> None:
    """Sets bit k of each row's pattern to whether it fails the chosen literal k. `plane` takes 16 at a time.

    A row fails if its cell is in a gap between two runs. Cells are unsigned, so the gap after the last run
    wraps round to the first.
    """
    _, start, bounds, column, outer = literals
    rows, wrapped = cells.shape[1], cells.dtype.type
    for shift in range(0, len(chosen), 16):
        clear(plane, rows)
        for k in range(shift, min(shift + 16, len(chosen))):
            literal, bit = chosen[k], np.uint16(1 << k - shift)
            while literal >= 0:
                own, first, end = cells[column[literal]], start[literal], start[literal + 1]
                for at in range(first + 1, end, 2):
                    low, width = (
                        wrapped(bounds[at]),
                        wrapped(bounds[at + 1 if at + 1 < end else first] - bounds[at]),
                    )
                    for row in range(rows):
                        plane[row] |= bit if wrapped(own[row] - low) < width else np.uint16(0)
                literal = outer[literal]
        for row in range(rows):
            patterns[row] = (patterns[row] if shift else 0) | np.int64(plane[row]) << shift


@kernel
def classify(
    patterns: np.ndarray,
    bits: int,
    index: np.ndarray,
    classes: np.ndarray,
    merged: np.ndarray,
) -> int:
    """Gives the number of classes on these bits, with each pattern's in `classes` and their own in `merged`.

    No branch depends on the data. The price is that a pattern whose slot in the hash table `index` is taken
    by another gets a class to itself, which is rare and harmless. The table has over 8 slots for each
    pattern.
    """
    size, count = 3, 0
    while 1 << size <= 8 * len(patterns):
        size += 1
    shift = np.uint64(64 - size)
    factor = _GOLDEN if bits >> size else np.uint64(1) << shift
    for back in range(len(patterns)):  # each slot ends up with its first pattern
        at = np.uint64(len(patterns) - 1 - back)
        index[np.uint64(patterns[at] & bits) * factor >> shift] = at
    for k in range(len(patterns)):
        key = patterns[k] & bits
        first = index[np.uint64(key) * factor >> shift]
        first = first if patterns[first] & bits == key else np.uint32(k)
        merged[count], classes[k] = key, count
        classes[k] = classes[first]
        count += first == k
    return count


@kernel
def packed(patterns: np.ndarray, wanted: int, bits: np.ndarray, sets: np.ndarray) -> None:
    """Sets bit j of each set to whether its pattern differs from the wanted one at `bits[j]`."""
    clear(sets, len(sets))
    for j in range(len(bits)):
        bit = np.uint64(bits[j])
        for k in range(len(sets)):
            sets[k] |= np.int64(np.uint64(patterns[k] ^ wanted) >> bit & np.uint64(1)) << j
