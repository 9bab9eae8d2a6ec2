"""Rescaling scores so that they add up to a probability or a mean, instead of the model's raw output."""

from __future__ import annotations

from dataclasses import replace
from typing import Literal

import numpy as np

from exactshap._support.about import About
from exactshap._support.rationals import to_float
from exactshap.circuit import Circuit, Link
from exactshap.circuit.extent import output_range
from exactshap.errors import ExactShapError, LimitError, brief

Scale = Literal["model", "response"]


def is_response(scale: object) -> bool:
    if not isinstance(scale, str) or scale not in ("model", "response"):
        raise ExactShapError(f"the scale is 'model' or 'response', not {brief(scale)}")
    return scale == "response"


def link_of(circuit: Circuit) -> Link:
    if circuit.link is None:
        raise ExactShapError(
            f"scale='response' needs a link from the model's {circuit.output} to a probability or a mean. "
            "Softmax, hinge and custom losses and typed-in models have none; if this circuit was saved by "
            "release 0.1.0, load the fitted model again"
        )
    return circuit.link


def rescaled(about: About, link: Link) -> About:
    """What the rescaled scores are about."""
    output = {"identity": about.output, "logit": "probability", "log": "predicted mean"}[link.name]
    return replace(about, output=output, scale="response")


def response(link: Link, outputs: np.ndarray) -> np.ndarray:
    z = link.scale * outputs
    return z if link.name == "identity" else np.exp(z if link.name == "log" else -np.logaddexp(0, -z))


def slopes(link: Link, output: float, others: np.ndarray) -> np.ndarray:
    """The response's mean slope between one output and each of the others, with no cancellation."""
    if link.name == "identity":
        return np.full(len(others), link.scale)
    ends = link.scale * output, link.scale * others
    low, high = np.minimum(*ends), np.maximum(*ends)
    flattening = np.divide(np.expm1(low - high), low - high, out=np.ones(len(others)), where=low < high)
    steepest = high if link.name == "log" else -np.logaddexp(0, -high) - np.logaddexp(0, low)
    if not steepest.max() < 200:
        raise LimitError("this model's responses are too large for floats: use scale='model'")
    return link.scale * np.exp(steepest) * flattening


def slope_range(link: Link, circuit: Circuit, output: float) -> np.ndarray:
    """Two bounds on `slopes`, for others anywhere in the range of the circuit's outputs."""
    if link.name == "logit":
        return np.array([0, link.scale / 4])
    return slopes(link, output, np.array([to_float(end) for end in output_range(circuit)]))
