"""The flat arithmetic circuit that every kernel runs on, and the passes that read only its shape."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numba import njit


class Gates(NamedTuple):
    """Slots below `inputs` are inputs. Slot `inputs + g` is gate g, and the last gate is the output.

    Gate g is the sum of `left[e] * right[e]` over its edges `start[g]:start[g + 1]`, where the operands are
    earlier slots. The arrays are int32.
    """

    inputs: int
    start: np.ndarray
    left: np.ndarray
    right: np.ndarray

    @property
    def slots(self) -> int:
        return self.inputs + len(self.start) - 1


@njit(cache=True)
def heaviest_product(gates: Gates, weight: np.ndarray) -> int:
    """The greatest total of the inputs' weights (int64) in any one product of the expanded output."""
    total = np.zeros(gates.inputs + len(gates.start) - 1, dtype=np.int64)
    total[: gates.inputs] = weight
    for g in range(len(gates.start) - 1):
        for e in range(gates.start[g], gates.start[g + 1]):
            total[gates.inputs + g] = max(
                total[gates.inputs + g], total[gates.left[e]] + total[gates.right[e]]
            )
    return total[-1]


@njit(cache=True)
def pivots(gates: Gates, group: np.ndarray) -> np.ndarray:
    """For each gate, the group that all its left operands are inputs of, or -1."""
    pivot = np.full(len(gates.start) - 1, -1, dtype=np.int32)
    for g in range(len(pivot)):
        for e in range(gates.start[g], gates.start[g + 1]):
            own = group[gates.left[e]] if gates.left[e] < gates.inputs else -1
            if own < 0 or (e > gates.start[g] and own != pivot[g]):
                pivot[g] = -1
                break
            pivot[g] = own
    return pivot
