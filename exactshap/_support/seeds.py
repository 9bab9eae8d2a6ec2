"""The `rng` argument of the functions that sample."""

from __future__ import annotations

import numpy as np

from exactshap.errors import ExactShapError, brief

Seed = int | np.integer | np.random.Generator | None


def read_rng(rng: Seed) -> np.random.Generator:
    try:
        return np.random.default_rng(rng)
    except (TypeError, ValueError):
        raise ExactShapError(f"rng must be a seed of 0 or more, or a Generator, not {brief(rng)}") from None
