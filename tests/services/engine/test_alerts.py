import re
from dataclasses import replace

import numpy as np
import pytest

from services.core.settings import Settings
from services.core.times import DAY_MS, HOUR_MS, iso
from services.engine.engine import Engine
from services.sources.files.reader import read_files
from services.sources.spec import FileSource
from services.wording.alerts import reason
from tests.markets import START_MS, decoupled, prices_from, sector_returns

ONSET = 800


def alerts_of(prices, *kinds, first=ONSET):
    """As (bar, alert)."""
    alerts = Engine(prices.assets, prices.interval_ms, Settings()).advance(prices)
    placed = [(int(np.searchsorted(prices.times, alert.time_ms)), alert) for alert in alerts]
    return [(bar, alert) for bar, alert in placed if bar >= first and (not kinds or alert.kind in kinds)]


def changed(recipe, bars=1_000, assets=21):
    returns = sector_returns(bars, assets, seed=1)
    stretch = slice(ONSET, ONSET + 96)
    returns[stretch, 4] = recipe(returns[stretch], returns[ONSET - 1 : ONSET + 95])
    return prices_from(returns)


def market_of(returns):
    return returns.mean(axis=1)


@pytest.mark.parametrize(
    ("recipe", "words"),
    [
        (lambda now, _: now[:, 4] - market_of(now), "stopped following A0[35] and A0[35]: slope 1.0 to"),
        (lambda now, _: now[:, 4] + 1.5 * market_of(now), "amplifies"),
        (lambda now, _: now[:, 4] + 0.008, "ran ahead of"),
        (lambda now, _: market_of(now) + 4 * (now[:, 4] - market_of(now)), "strays further"),
        (lambda now, earlier: now[:, 4] + market_of(earlier), "a bar late"),
        (lambda now, _: now[:, 16] + 0.1 * (now[:, 4] - market_of(now)), "began moving with A1[567]"),
        (lambda now, _: now[:, 4] - 0.3 * (np.arange(96) == 0), r"fell behind .*: -2\d.\d% in one bar"),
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


def test_one_break_is_one_incident_that_resolves_after_it_ends():
    lines = alerts_of(
        prices_from(decoupled(sector_returns(1_000, 21, seed=1), 4, ONSET)), "break", "resolved"
    )
    assert len({alert.incident for _, alert in lines}) == 1
    severities = [alert.severity for _, alert in lines[:-1]]
    assert severities == sorted(set(severities))
    bar, last = lines[-1]
    assert (last.kind, "as before" in reason(last)) == ("resolved", True)
    assert ONSET + 96 < bar < ONSET + 96 + 48


def test_a_lasting_change_becomes_the_new_normal():
    lines = alerts_of(prices_from(decoupled(sector_returns(1_200, 21, seed=1), 4, ONSET, 400)), "resolved")
    assert "new normal" in reason(lines[0][1])


def test_an_open_incident_does_not_hide_a_new_break():
    returns = decoupled(sector_returns(1_000, 21, seed=1), 4, ONSET, 200)
    returns[ONSET + 40, 4] = -0.5
    assert ONSET + 40 in [
        bar for bar, alert in alerts_of(prices_from(returns), "break") if alert.asset == "A04"
    ]


def test_a_market_wide_shock_is_one_notice():
    returns = sector_returns(900, 21, seed=1)
    returns[ONSET : ONSET + 12] *= 5
    returns[ONSET] -= 0.25
    assert [(bar, alert.kind) for bar, alert in alerts_of(prices_from(returns))] == [(ONSET, "market")]


def test_all_relations_breaking_at_once_is_about_the_market():
    returns = sector_returns(ONSET + 40, 21)
    returns[ONSET:] = np.random.default_rng(0).normal(0, 0.012, (40, 21))
    kinds = [alert.kind for _, alert in alerts_of(prices_from(returns), "break", "market")]
    assert "market" in kinds
    assert len(kinds) <= 4


def test_a_stationary_gaussian_market_stays_quiet():
    bars = 4_000
    assert len(alerts_of(prices_from(sector_returns(bars, 40)), "break", "market", first=0)) < bars / 24 / 4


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
    lines = alerts_of(replace(prices, closes=closes), "data", "break", "market")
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
    ("break", "LUNA", "2022-05-07T18", "2022-05-09T23"),
    ("break", "DOGE", "2022-10-26T00", "2022-10-29T15"),
    ("break", "FTT", "2022-11-05T12", "2022-11-08T06"),
    ("break", "SOL", "2022-11-07T00", "2022-11-09T17"),
    ("break", "DOGE", "2023-04-03T17", "2023-04-03T19"),
    ("break", "BCH", "2023-06-21T05", "2023-06-21T12"),
    ("break", "XRP", "2023-07-13T15", "2023-07-13T17"),
    ("break", "CRV", "2023-07-30T15", "2023-07-31T02"),
    ("data", "LUNA", "2022-05-31T00", "2022-05-31T23"),
    ("data", "FTT", "2022-11-15T00", "2022-11-15T23"),
]


def test_real_events(shared_data):
    prices = read_files(FileSource((str(shared_data / "panels" / "binance_1h_events.parquet"),)))
    raised = [(alert.kind, alert.asset, iso(alert.time_ms)[:13]) for _, alert in alerts_of(prices)]
    missed = [
        (kind, asset, first)
        for kind, asset, first, last in EVENTS
        if not any(line[:2] == (kind, asset) and first <= line[2] <= last for line in raised)
    ]
    assert missed == []
