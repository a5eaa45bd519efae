"""Daily bars of different markets, and legs that are a bar apart."""

import numpy as np
import pandas as pd
import pytest

from services.core.times import DAY_MS

# Both sides of the Atlantic change their clocks in it, on different days.
WEEKDAYS = pd.bdate_range("2024-02-19", "2024-04-19")
EVERY_DAY = pd.date_range("2024-02-19", "2024-04-19")


def daily(dates, zone, clock="0h", written=lambda times: times):
    """Each close is its own date's day of the year."""
    times = written((dates + pd.Timedelta(clock)).tz_localize(zone))
    return pd.DataFrame({"Date": times, "Close": dates.day_of_year + 0.5})


def in_utc(times):
    return times.tz_convert("UTC")


def as_epochs(times):
    return times.as_unit("s").asi8


MARKETS = {
    "London": daily(WEEKDAYS, "Europe/London"),
    "Auckland": daily(WEEKDAYS, "Pacific/Auckland"),
    "New York, at the close": daily(WEEKDAYS, "America/New_York", "16h"),
    "a close without a zone": daily(WEEKDAYS, None, "16h"),
    "Tokyo in UTC": daily(WEEKDAYS, "Asia/Tokyo", written=in_utc),
    "London in UTC": daily(WEEKDAYS, "Europe/London", written=in_utc),
    "every day of London in UTC": daily(EVERY_DAY, "Europe/London", written=in_utc),
    "New York's opening as epochs": daily(WEEKDAYS, "America/New_York", "570min", as_epochs),
    "Sydney's opening as epochs": daily(WEEKDAYS, "Australia/Sydney", "10h", as_epochs),
    "currencies, from the evening before": daily(WEEKDAYS, "America/New_York", "-7h"),
    "a coin": daily(EVERY_DAY, "UTC"),
    "a coin in New York time": daily(
        EVERY_DAY, "UTC", written=lambda times: times.tz_convert("America/New_York")
    ),
}


@pytest.mark.parametrize("market", MARKETS)
@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_daily_bars_join_by_their_trading_date(read, notes, market, kind):
    content = getattr(MARKETS[market], f"to_{kind}")(index=False)
    prices = read({f"A.{kind}": content, "B.csv": daily(WEEKDAYS, "America/Chicago").to_csv(index=False)})
    assert not (prices.times % DAY_MS).any()
    expected = pd.to_datetime(prices.times, unit="ms").day_of_year.to_numpy()[:, None] + 0.5
    assert (prices.closes == expected).sum(axis=0).tolist() == [len(MARKETS[market]), len(WEEKDAYS)]
    assert len(notes) == 1 and "closes differ in time" in notes[0]


def test_one_long_table_may_hold_several_zones(read):
    parts = [daily(WEEKDAYS, zone).assign(Symbol=zone) for zone in ("Asia/Tokyo", "America/New_York")]
    prices = read(pd.concat(parts).to_csv(index=False))
    assert len(prices) == len(WEEKDAYS) and (prices.closes[:, 0] == prices.closes[:, 1]).all()


def test_a_time_zone_does_not_move_a_date(read):
    prices = read(daily(WEEKDAYS, None).to_csv(index=False), timezone="Asia/Tokyo")
    assert prices.times.tolist() == WEEKDAYS.as_unit("ms").asi8.tolist()


def related(bars, assets, seed):
    shocks = np.random.default_rng(seed).standard_t(4, (bars, assets + 1)) * 0.01
    closes = 100 * np.exp((1.5 * shocks[:, :1] + shocks[:, 1:]).cumsum(0))
    return pd.DataFrame(closes, pd.date_range("2024", periods=bars, name="time")).add_prefix("A")


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("bars", "assets"), [(150, 2), (700, 2), (700, 60)])
def test_a_leg_that_is_a_bar_late_is_named(read, notes, seed, bars, assets):
    table = related(bars, assets, seed)
    read(table.to_csv())
    assert notes == []
    read(table.assign(A1=table["A1"].shift()).to_csv())
    assert notes[0].startswith("A1 and ") and "a bar apart: A1 repeats" in notes[0]


@pytest.mark.parametrize("name", ["snapped_at", "close_time"])
def test_a_snapshot_is_the_close_of_the_bar_before(read, notes, name):
    table = related(100, 2, 0)
    late = table[["A0"]].shift(freq="D").to_csv(index_label=name)
    np.testing.assert_array_equal(read({"a.csv": late, "b.csv": table[["A1"]].to_csv()}).closes, table)
    assert notes == []
