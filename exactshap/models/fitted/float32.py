"""Comparisons that a library makes after rounding to float32, as float64 cuts that send every value alike."""

import numpy as np

_LARGEST = np.finfo(np.float32).max


def at_most(thresholds: np.ndarray) -> np.ndarray:
    """The greatest float64 x for which float32(x) ≤ the threshold."""
    with np.errstate(over="ignore", invalid="ignore"):
        near = thresholds.astype(np.float32)
        last = np.where(near > thresholds, np.nextafter(near, np.float32(-np.inf)), near)
        tie = (last.astype(np.float64) + np.nextafter(last, np.float32(np.inf))) / 2
        cuts = np.where(tie.astype(np.float32) > last, np.nextafter(tie, -np.inf), tie)
    return np.where(last >= _LARGEST, np.inf, cuts)


def below(thresholds: np.ndarray) -> np.ndarray:
    """The greatest float64 x for which float32(x) < the float32 threshold. NaN if no finite float32 is."""
    with np.errstate(over="ignore"):
        return np.where(
            thresholds > -_LARGEST, at_most(np.nextafter(thresholds, np.float32(-np.inf))), np.nan
        )


def equal_to(value: float) -> tuple[float, float]:
    """The least and the greatest float64 that round to the same float32 as the value."""
    low, high = at_most(np.array([-value, value], dtype=np.float32)).tolist()
    return (value, value) if np.isinf(value) else (-low, high)
