"""Weighs the statistics into one figure of evidence."""

from typing import NamedTuple

import numpy as np

from models.arrays import Floats
from models.compiled import kernel

# Inputs are clipped at this many standard deviations, since the network never saw much beyond.
INPUT_LIMIT = 7.0
# The plain rule for one extreme bar: the evidence of a shock this large, and what each doubling adds.
_SHOCK, _SHOCK_EVIDENCE, _PER_DOUBLING = 22.0, 3.0, 8.0


class Weights(NamedTuple):
    """A small neural network, fitted by `benchmarks/fit_alarm.py`. All float32."""

    mean: Floats
    scale: Floats
    first: Floats
    first_bias: Floats
    second: Floats
    second_bias: Floats
    last: Floats
    last_bias: Floats


@kernel
def weigh(weights: Weights, statistics: Floats, shock: Floats) -> Floats:
    """(bars, assets) log-odds that a break began within about the last 24 bars; NaN where `shock` is."""
    bars, assets, count = statistics.shape
    evidence, inputs = np.empty((bars, assets), np.float32), np.empty((assets, count), np.float32)
    # Bar by bar, so that rounding cannot depend on how the bars were batched.
    for bar in range(bars):
        for asset in range(assets):
            for place in range(count):
                value = (statistics[bar, asset, place] - weights.mean[place]) / weights.scale[place]
                inputs[asset, place] = min(max(value, -INPUT_LIMIT), INPUT_LIMIT)
        hidden = _layer(
            _layer(inputs, weights.first, weights.first_bias), weights.second, weights.second_bias
        )
        for asset in range(assets):
            fitted = weights.last_bias[0]
            for unit in range(len(weights.last)):
                fitted += hidden[asset, unit] * weights.last[unit]
            plain = _SHOCK_EVIDENCE + _PER_DOUBLING * np.log2(shock[bar, asset] / _SHOCK + 1e-9)
            evidence[bar, asset] = np.nan if np.isnan(plain) else max(fitted, plain)
    return evidence


@kernel
def _layer(inputs: Floats, weights: Floats, bias: Floats) -> Floats:
    outputs = np.dot(inputs, weights)
    for row in outputs:
        for unit in range(len(row)):
            row[unit] = max(row[unit] + bias[unit], 0)
    return outputs
