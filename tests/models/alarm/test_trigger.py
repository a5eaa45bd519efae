import numpy as np
import pytest

from models.alarm.trigger import new_trigger, raise_alerts

RATES = np.array([1 / 24, 1 / 96, 1 / 600])


def raised(evidence, rates=RATES, market=None):
    market = np.zeros(len(evidence)) if market is None else market
    return raise_alerts(new_trigger(evidence.shape[1]), rates, evidence.astype("f4"), market.astype("f4"))


def calm(bars=200, assets=40):
    return np.full((bars, assets), -6.0)


@pytest.mark.parametrize(("assets", "rate"), [(10, 1 / 100), (40, 1 / 24), (300, 1 / 24), (300, 1 / 5)])
def test_the_rate_settles_at_the_budget(assets, rate):
    evidence = np.random.default_rng(0).exponential(1.3, (12_000, assets)) - 4
    result = raised(evidence, rate * np.array([1, 0.25, 0.04]))
    assert (result.levels[3_000:] > 0).sum() / 9_000 == pytest.approx(rate, rel=0.2)


def test_a_calm_market_stays_quiet_however_long():
    assert not raised(np.random.default_rng(0).normal(-5, 0.7, (20_000, 40))).levels.any()


def test_flapping_at_the_line_is_one_alert():
    evidence = calm()
    evidence[50:90, 3] = np.tile([2.3, 0.5], 20)
    assert np.argwhere(raised(evidence).levels).tolist() == [[50, 3]]


def test_evidence_that_stays_high_and_then_leaps_escalates():
    evidence = calm()
    evidence[50:, 3], evidence[55:, 3] = 2.3, 20
    assert np.argwhere(raised(evidence).levels).tolist() == [[50, 3], [55, 3]]


def test_a_spent_budget_blocks_nothing():
    evidence = calm(400)
    for asset in range(20):
        evidence[20 + 8 * asset, asset] = 30
    assert (raised(evidence, RATES / 10).levels > 0).sum() == 20


def test_many_breaks_at_once_are_one_market_notice():
    evidence = calm()
    evidence[50:60, :10], evidence[52:60, 10:20] = 8, 8
    result = raised(evidence)
    assert not result.levels.any()
    assert np.flatnonzero(result.market).tolist() == [50]
