import numpy as np
import pytest

from models.pairs.odds import ODDS_INPUTS, Ending, endings, odds_inputs
from models.portfolio.value_at_risk import RISK_INPUTS
from services.desk.fitted import desk_fit
from services.desk.scanner import HOLDING_INPUTS
from tests.pair_markets import walks


def test_what_came_first():
    later = np.array([[2, -3, 3, 4.4], [0.5, -4.5, 3, 0], [5, 0, 3, 0]])
    ending, rows = endings(np.array([2.5, -2.5, 2.5, 2.5]), later)
    assert ending.tolist() == [Ending.TARGET, Ending.STOP, Ending.NEITHER, Ending.TARGET]
    assert rows.tolist() == [1, 1, 2, 1]


def test_the_inputs_against_plain_sums():
    logs = walks(np.random.default_rng(0), 300, 2)
    spread = (logs[-200:, 1] - 0.8 * logs[-200:, 0]) / 0.05
    steps = np.abs(np.diff(spread))
    usual, day = steps[:-48], np.abs(spread[24:] - spread[:-24])
    expected = [2.5, np.mean(usual**2) ** 0.5, usual.mean(), steps[-48:].mean(), day.mean()]
    inputs = odds_inputs(logs, *np.array([[1], [0], [200]]), *np.array([[0.8], [0.05], [-3.0]]), 48)
    assert np.exp(inputs[0]) == pytest.approx(expected)


def test_the_coefficients_were_fitted_on_these_inputs():
    fit = desk_fit()
    assert (fit.odds.inputs, fit.holding.inputs, fit.risk.inputs) == (
        ODDS_INPUTS,
        HOLDING_INPUTS,
        RISK_INPUTS,
    )
