import numpy as np
import pytest

from models.alarm.trigger import MarketNotice, new_trigger, raise_breaks

RATE = 1 / 24


def raised(evidence, rate=RATE):
    market = np.zeros(len(evidence), "f4")
    return raise_breaks(new_trigger(evidence.shape[1]), rate, evidence.astype("f4"), market)


def calm(bars=200, assets=40):
    return np.full((bars, assets), -6.0)


@pytest.mark.parametrize(("assets", "rate"), [(10, 1 / 100), (40, 1 / 24), (300, 1 / 24), (300, 1 / 5)])
def test_the_rate_settles_at_the_budget(assets, rate):
    evidence = np.random.default_rng(0).exponential(1.3, (12_000, assets)) - 4
    assert raised(evidence, rate).fresh[3_000:].sum() / 9_000 == pytest.approx(rate, rel=0.2)


def test_a_calm_market_stays_quiet_however_long():
    assert not raised(np.random.default_rng(0).normal(-5, 0.7, (20_000, 40))).fresh.any()


def test_flapping_at_the_line_is_one_break():
    evidence = calm()
    evidence[50:90, 3] = np.tile([2.3, 0.5], 20)
    result = raised(evidence)
    assert np.argwhere(result.fresh | result.leaps).tolist() == [[50, 3]]


def test_evidence_that_stays_high_can_still_leap():
    evidence = calm()
    evidence[50:, 3], evidence[55:, 3] = 2.3, 20
    result = raised(evidence)
    assert (np.argwhere(result.fresh).tolist(), np.argwhere(result.leaps).tolist()) == ([[50, 3]], [[55, 3]])


def test_a_spent_budget_blocks_nothing():
    evidence = calm(400)
    for asset in range(20):
        evidence[20 + 8 * asset, asset] = 30
    assert raised(evidence, RATE / 10).fresh.sum() == 20


def test_many_breaks_at_once_are_one_market_notice():
    evidence = calm()
    evidence[50:60, :10], evidence[52:60, 10:20] = 8, 8
    result = raised(evidence)
    assert not result.fresh.any()
    assert np.flatnonzero(result.notices == MarketNotice.CROWD).tolist() == [50]
