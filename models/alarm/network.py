"""The neural network that turns the statistics into the odds of a break."""

from typing import NamedTuple

import numpy as np

from models.alarm.bar_inputs import BAR_INPUTS
from models.arrays import Floats
from models.compiled import kernel

# Inputs are clipped at this many standard deviations, since the network never saw much beyond.
INPUT_LIMIT = 7.0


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


@kernel
def break_odds(weights: NetworkWeights, memory: Floats, statistics: Floats) -> Floats:
    """(bars, assets) log-odds that a break began in about the last 24 bars. Advances `memory`."""
    bars, assets, count = statistics.shape
    odds, bar_inputs = np.empty((bars, assets), np.float32), np.empty((assets, BAR_INPUTS), np.float32)
    units = memory.shape[1]
    inputs = np.empty((assets, count + units), np.float32)
    # Bar by bar, so that rounding cannot depend on how the bars were batched.
    for bar in range(bars):
        for asset in range(assets):
            for place in range(count):
                value = (statistics[bar, asset, place] - weights.mean[place]) / weights.scale[place]
                inputs[asset, place] = min(max(value, -INPUT_LIMIT), INPUT_LIMIT)
            for place in range(BAR_INPUTS):
                bar_inputs[asset, place] = inputs[asset, count - BAR_INPUTS + place]
        _remember(weights, memory, _layer(bar_inputs, weights.reading, 0.0))
        for asset in range(assets):
            for unit in range(units):
                inputs[asset, count + unit] = memory[asset, unit]
        hidden = _layer(_layer(inputs, weights.first, 0.0), weights.second, 0.0)
        last = _layer(hidden, weights.last, -np.inf)
        for asset in range(assets):
            odds[bar, asset] = last[asset, 0]
    return odds


@kernel
def _remember(weights: NetworkWeights, memory: Floats, reading: Floats) -> None:
    """One step of a gated recurrent unit, with the gates in PyTorch's order: reset, update, new."""
    seen = _layer(reading, weights.gates_from_reading, -np.inf)
    recalled = _layer(memory, weights.gates_from_memory, -np.inf)
    assets, units = memory.shape
    for asset in range(assets):
        for unit in range(units):
            update_at, new_at = units + unit, 2 * units + unit
            reset = _sigmoid(seen[asset, unit] + recalled[asset, unit])
            update = _sigmoid(seen[asset, update_at] + recalled[asset, update_at])
            new = 2 * _sigmoid(2 * (seen[asset, new_at] + reset * recalled[asset, new_at])) - 1
            memory[asset, unit] = new + update * (memory[asset, unit] - new)


@kernel
def _sigmoid(value: float) -> float:
    return 1 / (1 + np.exp(np.float32(-value)))


@kernel
def _layer(inputs: Floats, weights: Floats, floor: float) -> Floats:
    outputs, bias = np.dot(inputs, weights[:-1]), weights[-1]
    for row in outputs:
        for unit in range(len(row)):
            row[unit] = max(row[unit] + bias[unit], floor)
    return outputs
