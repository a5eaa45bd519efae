"""The neural network that turns the statistics into the odds of a break."""

from typing import NamedTuple

import numpy as np

from models.alarm.bar_inputs import BAR_INPUTS
from models.arrays import Floats

# Inputs are clipped at this many standard deviations, since the network never saw much beyond.
INPUT_LIMIT = 7.0
# Bars times assets. More would not fit in the processor's cache.
_ROWS_AT_ONCE = 400


class NetworkWeights(NamedTuple):
    """A small neural network, fitted by `benchmarks/fit_alarm.py`. In each layer, the last row is the bias.

    A gated recurrent unit reads the bar inputs in order. Two layers then combine its memory with all inputs.
    """

    mean: Floats
    scale: Floats
    reading: Floats
    gates_from_reading: Floats
    gates_from_memory: Floats
    first: Floats
    second: Floats
    last: Floats


def new_memory(weights: NetworkWeights, assets: int) -> Floats:
    return np.zeros((assets, len(weights.gates_from_memory) - 1), np.float32)


def break_odds(weights: NetworkWeights, memory: Floats, statistics: Floats) -> Floats:
    """(bars, assets) log-odds that a break began in about the last 24 bars. Advances `memory`."""
    step = max(_ROWS_AT_ONCE // len(memory), 1)
    runs = (statistics[first : first + step] for first in range(0, len(statistics), step))
    return np.concatenate([_odds(weights, memory, run) for run in runs])


def _odds(weights: NetworkWeights, memory: Floats, statistics: Floats) -> Floats:
    inputs = statistics - weights.mean
    inputs /= weights.scale
    inputs.clip(-INPUT_LIMIT, INPUT_LIMIT, out=inputs)
    reading = _rectified(_layer(inputs[..., -BAR_INPUTS:], weights.reading))
    memories = _remember(memory, _layer(reading, weights.gates_from_reading), weights.gates_from_memory)
    count = len(weights.mean)
    first = _rectified(inputs @ weights.first[:count] + _layer(memories, weights.first[count:]))
    return _layer(_rectified(_layer(first, weights.second)), weights.last)[..., 0]


def _remember(memory: Floats, seen: Floats, weights: Floats) -> Floats:
    """A gated recurrent unit's memory after each bar. Gates are in PyTorch's order: reset, update, new."""
    units = memory.shape[1]
    memories = np.empty((len(seen), *memory.shape), np.float32)
    for bar, now in enumerate(seen):
        recalled = _layer(memory, weights)
        # The logistic function, by way of the faster tanh.
        gates = np.tanh((now[:, :-units] + recalled[:, :-units]) * 0.5) * 0.5 + 0.5
        new = np.tanh(now[:, -units:] + gates[:, :units] * recalled[:, -units:])
        memories[bar] = memory[:] = new + gates[:, units:] * (memory - new)
    return memories


def _layer(inputs: Floats, weights: Floats) -> Floats:
    # numpy multiplies each bar's matrix on its own, so rounding cannot depend on how bars were batched.
    outputs = inputs @ weights[:-1]
    outputs += weights[-1]
    return outputs


def _rectified(values: Floats) -> Floats:
    return np.maximum(values, 0, out=values)
