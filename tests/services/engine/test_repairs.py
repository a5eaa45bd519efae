from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from models import arrays
from services.core.alerts import Severity
from services.core.events.market import BadClose, Split
from services.core.settings import Settings
from services.core.times import DAY_MS, HOUR_MS
from services.engine.changes import log_changes
from services.engine.engine import Engine
from services.engine.quality import clean_prices
from services.engine.track_record import is_loud
from services.wording.alerts import reason
from tests.markets import START_MS, prices_from, sector_returns

ONSET = 500
factors = st.floats(np.log(1.15), np.log(1_000)).flatmap(lambda size: st.sampled_from(np.exp([size, -size])))


def noisy_later():
    returns = sector_returns(ONSET + 30, seed=1)
    returns[ONSET:, 4] += 0.02 * np.random.default_rng(0).standard_normal(30)
    return prices_from(returns)


def scaled(prices, rows, factor, asset=4):
    closes = prices.closes.copy()
    closes[rows, asset] *= factor
    return replace(prices, closes=closes)


def run(prices):
    engine = Engine(prices.assets, prices.interval_ms, Settings(), kl_scores=False)
    alerts = engine.advance(prices)
    return engine.snapshot(), [(int(np.searchsorted(prices.times, each.time_ms)), each) for each in alerts]


@settings(max_examples=20)
@given(st.integers(1, ONSET - 10), factors)
def test_a_bad_close_leaves_no_more_trace_than_a_missing_one(bar, factor):
    (bad, alerts), (holed, _) = (run(scaled(noisy_later(), bar, each)) for each in (factor, np.nan))
    for name in ("evidence", "risk", "usual_move"):
        later = (getattr(each.history, name)[bar + 2 :] for each in (bad, holed))
        np.testing.assert_allclose(*later, atol=0.02 if name == "evidence" else 0, rtol=1e-3)
    assert [row for row, alert in alerts if isinstance(alert.event, BadClose)] == [bar + 1]
    told = next(alert for row, alert in alerts if row >= ONSET and alert.kind == "break")
    assert (told.asset, "keeps closer" in reason(told)) == ("A04", False)


def test_the_alert_of_a_bad_close_is_raised_at_once_and_then_withdrawn():
    snapshot, alerts = run(scaled(noisy_later(), 400, 0.5)[:450])
    (first, raised), (second, notice), (_, ending) = [line for line in alerts if line[1].asset == "A04"]
    assert (first, raised.kind, is_loud(raised)) == (400, "break", True)
    assert (second, notice.kind, notice.severity) == (401, "data", Severity.MAJOR)
    assert (ending.incident, "withdrawn" in reason(ending)) == (raised.incident, True)
    assert snapshot.open_incidents == ()


@pytest.mark.parametrize("path", [(0.5, 0.5, 0.5), (0.5, 0.75, 0.75), (0.8, 0.8, 1.0)])
def test_a_crash_that_does_not_come_straight_back_stands(path):
    assert clean_prices(scaled(noisy_later(), slice(400, 403), path)[:403]).repairs == ()


def test_a_flash_crash_of_the_whole_market_is_real():
    assert clean_prices(scaled(noisy_later(), 400, 0.8, asset=slice(None))).repairs == ()


def stocks(interval_ms=DAY_MS, hours=(0,)):
    times = [START_MS + day * DAY_MS + hour * HOUR_MS for day in range(900) if day % 7 < 5 for hour in hours]
    return prices_from(sector_returns(600, seed=1), interval_ms, np.array(times[:600]))


@pytest.mark.parametrize("prices", [stocks(), stocks(HOUR_MS, range(14, 21))])
@pytest.mark.parametrize("shares", [1.5, 2, 4, 20, 0.1])
def test_a_split_is_one_major_notice_and_changes_nothing_else(prices, shares):
    split = scaled(prices, slice(420, None), 1 / shares)
    (snapshot, alerts), (unsplit, expected) = run(split), run(prices)
    (notice,) = [alert for _, alert in alerts if isinstance(alert.event, Split)]
    assert (notice.asset, notice.severity, notice.event.shares) == ("A04", Severity.MAJOR, shares)
    assert [reason(alert) for _, alert in alerts if alert is not notice] == [
        reason(each) for _, each in expected
    ]
    np.testing.assert_allclose(snapshot.history.risk, unsplit.history.risk, rtol=1e-3)
    np.testing.assert_allclose(
        clean_prices(split).prices.closes[:, 4], prices.closes[:, 4] / shares, rtol=1e-6
    )


@pytest.mark.parametrize(
    ("prices", "bar", "factor"),
    [
        (prices_from(sector_returns(600), DAY_MS), 420, 0.5),
        (stocks(HOUR_MS, range(14, 21)), 423, 0.5),
        (stocks(), 420, 0.58),
    ],
)
def test_a_halving_in_a_coin_or_within_the_day_or_an_odd_ratio_is_a_crash(prices, bar, factor):
    _, alerts = run(scaled(prices, slice(bar, None), factor))
    assert [(alert.asset, is_loud(alert)) for row, alert in alerts if row == bar] == [("A04", True)]


def test_a_split_that_comes_straight_back_was_a_bad_close():
    cleaned = clean_prices(scaled(stocks(), 420, 0.5))
    assert [type(repair.event) for repair in cleaned.repairs] == [BadClose]
    np.testing.assert_allclose(cleaned.prices.closes, stocks().closes, rtol=0.03)


@pytest.mark.parametrize(
    ("rows", "factor"), [(slice(420, None), 0.25), (410, 0.55), (420, 0.001)], ids=["split", "bad", "far off"]
)
def test_a_change_of_price_counts_no_split_and_no_bad_close(rows, factor):
    prices = stocks()[:430]
    history = run(scaled(prices, rows, factor))[0].history
    start = 409 if rows == 410 else 410
    expected = np.log(prices.closes[-1, 4] / prices.closes[start, 4])
    assert log_changes(history, prices.times[410])[4] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("block_bars", [1, 7])
def test_cleaning_in_small_blocks_gives_what_one_block_gives(monkeypatch, block_bars):
    prices = scaled(scaled(stocks(), 139, 0.55, asset=1), slice(420, None), 0.25)
    prices = scaled(scaled(prices, slice(300, None), 1_000, asset=2), [50, -1], np.nan, asset=slice(None))
    whole = clean_prices(prices)
    monkeypatch.setattr(arrays, "_BLOCK_CELLS", block_bars * len(prices.assets))
    cut = clean_prices(prices)
    assert cut.repairs == whole.repairs
    assert [repair.asset for repair in cut.repairs] == ["A01", "A02", "A04"]
    np.testing.assert_equal((cut.prices.closes, cut.returns), (whole.prices.closes, whole.returns))
    assert cut.prices.closes[0, 4] == pytest.approx(prices.closes[0, 4] / 4)


def test_adjusting_for_a_split_keeps_the_value_traded():
    split = scaled(stocks(), slice(420, None), 0.25)
    cleaned = clean_prices(replace(split, volumes=1e6 / split.closes)).prices
    np.testing.assert_allclose(cleaned.closes * cleaned.volumes, 1e6, rtol=1e-5)
