import re
from dataclasses import replace

import numpy as np
import pytest

from services.core.alerts import Severity
from services.core.settings import Settings
from services.core.times import DAY_MS, HOUR_MS, iso
from services.engine.engine import Engine
from services.engine.track_record import is_loud
from services.sources.files.reader import read_files
from services.sources.spec import FileSource
from services.wording.alerts import reason
from tests.markets import START_MS, decoupled, prices_from, sector_returns

ONSET = 800


def alerts_of(prices, *kinds, first=ONSET):
    """As (bar, alert)."""
    alerts = Engine(prices.assets, prices.interval_ms, Settings(), kl_scores=False).advance(prices)
    placed = [(int(np.searchsorted(prices.times, alert.time_ms)), alert) for alert in alerts]
    return [(bar, alert) for bar, alert in placed if bar >= first and (not kinds or alert.kind in kinds)]


def loud_alerts(prices):
    return [(bar, alert.asset) for bar, alert in alerts_of(prices) if is_loud(alert)]


def changed(recipe, bars=1_000, assets=21):
    returns = sector_returns(bars, assets, seed=1)
    stretch = slice(ONSET, ONSET + 96)
    returns[stretch, 4] = recipe(returns[stretch])
    return prices_from(returns)


def market_of(returns):
    return returns.mean(axis=1)


@pytest.mark.parametrize(
    ("recipe", "words"),
    [
        (lambda now: now[:, 4] - market_of(now), "stopped following A0[35] and A0[35]|fell .* behind A0[35]"),
        (lambda now: now[:, 4] + 0.008, r"ran \d.\d% ahead of A0[35] and A0[35] in \d+ bars"),
        (lambda now: market_of(now) + 4 * (now[:, 4] - market_of(now)), "strays further|ahead of"),
        (lambda now: now[:, 16] + 0.1 * (now[:, 4] - market_of(now)), "began moving with A1[567]"),
        (lambda now: now[:, 4] - 0.3 * (np.arange(96) == 0), r"fell 2\d.\d% behind .* in one bar.*\. Expect"),
    ],
)
def test_a_break_names_its_asset_and_says_why(recipe, words):
    breaks = alerts_of(changed(recipe)[: ONSET + 60], "break")
    # A new link looks much the same from both ends.
    breaks = [(bar, alert) for bar, alert in breaks if "A16 began moving with A04" not in reason(alert)]
    assert {alert.asset for _, alert in breaks} == {"A04"}
    bar, alert = breaks[0]
    assert bar < ONSET + 24
    assert any(re.search(words, reason(alert)) for _, alert in breaks), reason(alert)
    assert abs((alert.since_ms - START_MS) // HOUR_MS - ONSET) <= 12


@pytest.mark.parametrize("assets", [3, 5])
def test_a_small_watchlist_finds_the_culprit(assets):
    assert (
        alerts_of(prices_from(decoupled(sector_returns(900, assets), 1, ONSET)), "break")[0][1].asset == "A01"
    )


def test_a_break_whose_cost_grows_is_one_incident_that_ends_when_the_trouble_has_passed():
    lines = alerts_of(
        prices_from(decoupled(sector_returns(1_000, 21, seed=1), 4, ONSET)), "break", "risk", "resolved"
    )
    assert len({alert.incident for _, alert in lines}) == 1
    assert [(alert.kind, is_loud(alert)) for _, alert in lines[:2]] == [("break", False), ("risk", True)]
    bar, last = lines[-1]
    assert (last.kind, last.event.outcome) == ("resolved", "calmed")
    assert ONSET + 96 < bar < ONSET + 96 + 48


def rewired(bars, interval_ms=HOUR_MS):
    """A04 takes on another sector's own moves, of the same size."""
    returns = sector_returns(1_200, 21, seed=1)
    changed = returns[ONSET : ONSET + bars]
    changed[:, 4] = changed[:, 16] + 0.1 * (changed[:, 4] - market_of(changed))
    lines = alerts_of(prices_from(returns, interval_ms), "break", "risk", "resolved")
    return [(bar, alert) for bar, alert in lines if alert.asset == "A04"]


def test_a_break_with_no_cost_in_sight_is_minor_and_ends_when_the_asset_is_back():
    lines = rewired(96)
    assert {alert.severity for _, alert in lines} == {Severity.MINOR, Severity.INFO}
    bar, last = lines[-1]
    assert (last.event.outcome, ONSET + 96 < bar < ONSET + 96 + 48) == ("recovered", True)


@pytest.mark.parametrize(("interval_ms", "most_bars"), [(HOUR_MS, 260), (DAY_MS, 60)])
def test_a_lasting_change_becomes_the_new_normal(interval_ms, most_bars):
    bar, alert = next(line for line in rewired(400, interval_ms) if line[1].kind == "resolved")
    assert ("new normal" in reason(alert), bar < ONSET + most_bars) == (True, True)


def test_an_open_incident_does_not_hide_a_jump():
    returns = decoupled(sector_returns(1_000, 21, seed=1), 4, ONSET, 200)
    returns[ONSET + 40, 4] = -0.5
    assert (ONSET + 40, "A04") in loud_alerts(prices_from(returns))


def test_a_market_wide_shock_is_one_notice():
    returns = sector_returns(900, 21, seed=1)
    returns[ONSET] += 0.15
    assert [(bar, alert.kind) for bar, alert in alerts_of(prices_from(returns))] == [(ONSET, "market")]


def test_a_market_that_falls_over_a_day_is_told_before_the_day_is_out():
    returns = sector_returns(900, 21, seed=1) / 2
    returns[ONSET : ONSET + 24] -= 0.009
    (bar, alert), *later = alerts_of(prices_from(returns))
    assert (alert.kind, alert.severity, bar < ONSET + 18) == ("market", Severity.MAJOR, True)
    assert [alert.kind for _, alert in later] in ([], ["market"])


@pytest.mark.parametrize(("bars", "columns"), [(1, 4), (3, 4), (10, 4), (2, slice(None))])
def test_a_crash_across_a_hole_is_loud_when_the_next_price_comes(bars, columns):
    returns = sector_returns(900, 21, seed=1)
    returns[ONSET, 4] = np.log(0.75)
    prices = prices_from(returns)
    closes = prices.closes.copy()
    closes[ONSET : ONSET + bars, columns] = np.nan
    assert loud_alerts(replace(prices, closes=closes))[0] == (ONSET + bars, "A04")


def test_a_wild_week_leaves_the_monitor_as_keen():
    def is_heard(size, wild):
        returns = sector_returns(1_100, 21, seed=1)
        returns[ONSET : ONSET + 168, 9:] += wild * 0.015 * np.random.default_rng(0).standard_normal((168, 12))
        returns[1_000:1_004, 4] += size
        heard = loud_alerts(prices_from(returns))
        assert len(heard) > 20 or not wild
        return any(asset == "A04" and 1_000 <= bar < 1_010 for bar, asset in heard)

    smallest = next(size for size in (0.01, 0.015, 0.02, 0.03) if is_heard(size, wild=False))
    assert is_heard(smallest, wild=True)


def test_a_sector_that_takes_off_is_not_held_against_itself():
    returns = sector_returns(900, 21, seed=1)
    returns[ONSET : ONSET + 3, 3:6] += 0.05
    reasons = {alert.asset: reason(alert) for _, alert in alerts_of(prices_from(returns)) if is_loud(alert)}
    assert reasons.keys() == {"A03", "A04", "A05"}
    assert all(re.search(r"ran 1\d\.\d% ahead of (?!A0[345])", text) for text in reasons.values())


def test_a_stablecoin_is_loud_for_a_depeg_but_not_for_a_twitch():
    returns = sector_returns(900, 21, seed=1)
    returns[:, 4] = 1e-4 * np.random.default_rng(0).standard_normal(900)
    returns[[ONSET, ONSET + 60], 4] = 0.002, -0.08
    assert loud_alerts(prices_from(returns))[0] == (ONSET + 60, "A04")


def test_all_relations_breaking_at_once_is_about_the_market():
    returns = sector_returns(ONSET + 40, 21)
    returns[ONSET:] = np.random.default_rng(0).normal(0, 0.012, (40, 21))
    kinds = [alert.kind for _, alert in alerts_of(prices_from(returns), "break", "market")]
    assert "market" in kinds
    assert len(kinds) <= 4


def test_a_stationary_gaussian_market_stays_quiet():
    bars = 4_000
    alerts = [alert for _, alert in alerts_of(prices_from(sector_returns(bars, 40) / 2), first=0)]
    assert not any(map(is_loud, alerts))
    assert sum(alert.kind in ("break", "market") for alert in alerts) < bars / 24 / 4


def freeze(closes, columns, bars=40):
    closes[ONSET : ONSET + bars, columns] = closes[ONSET - 1, columns]


def scale(closes, factor, pause=0):
    closes[ONSET:, 4] *= factor
    closes[ONSET : ONSET + pause, 4] = np.nan


def blank(closes, rows, columns):
    closes[rows, columns] = np.nan


@pytest.mark.parametrize(
    ("fault", "notices"),
    [
        (lambda closes: freeze(closes, 4), ["A04", "A04"]),
        (lambda closes: freeze(closes, 4, 3), []),
        (lambda closes: freeze(closes, slice(None)), [None, None]),
        (lambda closes: freeze(closes, slice(None), 1), []),
        (lambda closes: blank(closes, slice(ONSET, ONSET + 40), 4), ["A04", "A04"]),
        (lambda closes: blank(closes, slice(ONSET, None), 4), ["A04"]),
        (lambda closes: blank(closes, slice(ONSET), 4), ["A04"]),
        (lambda closes: blank(closes, slice(ONSET, ONSET + 9), slice(None)), [None]),
        (lambda closes: blank(closes, slice(ONSET, ONSET + 20), slice(10)), [None, None]),
        (lambda closes: blank(closes, np.random.default_rng(0).random(1_000) < 0.3, 4), []),
        (lambda closes: scale(closes, 1_000), ["A04"]),
        (lambda closes: scale(closes, 0.001), ["A04"]),
        (lambda closes: scale(closes, 0.1, pause=2), ["A04"]),
    ],
)
def test_a_data_fault_is_a_notice_and_never_a_break(fault, notices):
    prices = prices_from(sector_returns(1_000, 21, seed=1))
    closes = prices.closes.copy()
    fault(closes)
    lines = alerts_of(replace(prices, closes=closes), "data", "break", "risk", "market")
    assert [(alert.kind, alert.asset) for _, alert in lines] == [("data", asset) for asset in notices]


def test_a_real_crash_in_continuous_trading_is_a_break():
    returns = sector_returns(900, 21)
    returns[ONSET, 4] = np.log(0.1)
    bar, alert = alerts_of(prices_from(returns))[0]
    assert (bar, alert.kind) == (ONSET, "break")


@pytest.mark.parametrize(
    ("interval_ms", "hours"), [(DAY_MS, [0]), (HOUR_MS, range(14, 21)), (HOUR_MS, range(24))]
)
def test_nights_and_weekends_are_no_outage(interval_ms, hours):
    days = [day for day in range(1_200) if day % 7 < 5 and (day != 101 or len(hours) == 24)]
    times = np.array([START_MS + day * DAY_MS + hour * HOUR_MS for day in days for hour in hours])[:800]
    assert alerts_of(prices_from(sector_returns(800), interval_ms, times), "data", first=0) == []


EVENTS = [
    ("loud", "LUNA", "2022-05-07T18", "2022-05-09T23"),
    ("loud", "DOGE", "2022-10-26T00", "2022-10-29T15"),
    ("loud", "FTT", "2022-11-05T12", "2022-11-08T06"),
    ("loud", "SOL", "2022-11-07T00", "2022-11-09T17"),
    ("loud", "DOGE", "2023-04-03T17", "2023-04-03T19"),
    ("loud", "BCH", "2023-06-21T05", "2023-06-21T12"),
    ("loud", "XRP", "2023-07-13T15", "2023-07-13T17"),
    ("loud", "CRV", "2023-07-30T15", "2023-07-31T02"),
    ("data", "LUNA", "2022-05-31T00", "2022-05-31T23"),
    ("data", "FTT", "2022-11-15T00", "2022-11-15T23"),
]


def test_real_events(shared_data):
    prices = read_files(FileSource((str(shared_data / "panels" / "binance_1h_events.parquet"),)))
    raised = [
        ("loud" if is_loud(alert) else alert.kind, alert.asset, iso(alert.time_ms)[:13])
        for _, alert in alerts_of(prices)
    ]
    missed = [
        (kind, asset, first)
        for kind, asset, first, last in EVENTS
        if not any(line[:2] == (kind, asset) and first <= line[2] <= last for line in raised)
    ]
    assert missed == []


@pytest.mark.parametrize(
    ("panel", "jumps"),
    [
        ("fx_1d", {("Switzerland", "2011-09-06"), ("United Kingdom", "2016-06-24")}),
        ("sp500_1d", {("BCR", "2017-04-24")}),
    ],
)
def test_real_jumps_on_daily_bars_are_loud_and_told_as_jumps(shared_data, panel, jumps):
    prices = read_files(FileSource((str(shared_data / "panels" / f"{panel}.parquet"),)))
    told = [alert for _, alert in alerts_of(prices) if is_loud(alert) and "ahead of" in reason(alert)]
    assert jumps <= {(alert.asset, iso(alert.time_ms)[:10]) for alert in told}
