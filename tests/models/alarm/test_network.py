import numpy as np
import pytest
from scipy.special import expit

from models.alarm.bar_inputs import BAR_INPUTS
from models.alarm.detector import INPUT_NAMES
from models.alarm.network import INPUT_LIMIT, break_odds, new_memory
from services.engine.alarm import WEIGHTS_FILE, fitted_weights
from services.engine.fitted import read_weights


def plain_odds(weights, statistics):
    def layer(values, matrix):
        return values @ matrix[:-1] + matrix[-1]

    memory, odds = np.zeros((statistics.shape[1], len(weights.gates_from_memory) - 1)), []
    for inputs in np.clip((statistics - weights.mean) / weights.scale, -INPUT_LIMIT, INPUT_LIMIT):
        reading = layer(inputs[:, -BAR_INPUTS:], weights.reading).clip(0)
        seen = np.split(layer(reading, weights.gates_from_reading), 3, axis=1)
        recalled = np.split(layer(memory, weights.gates_from_memory), 3, axis=1)
        reset, update = expit(seen[0] + recalled[0]), expit(seen[1] + recalled[1])
        memory = (1 - update) * np.tanh(seen[2] + reset * recalled[2]) + update * memory
        hidden = layer(layer(np.hstack([inputs, memory]), weights.first).clip(0), weights.second).clip(0)
        odds.append(layer(hidden, weights.last)[:, 0])
    return np.array(odds)


def test_the_compiled_network_agrees_with_plain_numpy():
    weights, rng = fitted_weights(), np.random.default_rng(0)
    statistics = (weights.mean + weights.scale * rng.standard_t(3, (40, 5, len(INPUT_NAMES)))).astype("f4")
    expected = plain_odds(weights, statistics.astype(float))
    assert expected.std() > 1
    assert break_odds(weights, new_memory(weights, 5), statistics) == pytest.approx(expected, abs=1e-3)


def test_weights_fitted_on_other_inputs_are_refused():
    assert len(set(INPUT_NAMES)) == len(fitted_weights().mean)
    with pytest.raises(ValueError, match="fit_alarm"):
        read_weights(WEIGHTS_FILE, INPUT_NAMES[::-1])
