"""A position's funding against sums on paper."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import main
from services.book.bars import BookBars
from services.book.follower import first_state, follow
from services.book.funding import accrued
from services.book.paths import position_path, profit_path
from services.book.recording import open_position
from services.book.review import review
from services.core.funding import Funding
from services.core.positions import NO_FUNDING, Fill, Levels, Order, Position, Rules
from services.core.prices import Prices
from services.core.times import HOUR_MS, iso
from services.sources.exchange import feed, held
from services.sources.exchange.feed import ExchangeFeed
from services.sources.files.reader import read_files
from services.sources.spec import FileSource
from services.wording.alerts import reason
from services.wording.book import funding_text
from tests.local_exchange import QUICK, LocalExchange
from tests.local_exchange.watching import random_prices, with_funding
from tests.services.monitor.helpers import Rig

PRICES = with_funding(random_prices(120, ("A", "B")), lambda column, hour: 8 if hour < 60 or column else 1)


def on_paper(fills, prices, last_bar):
    """Each payment, on what was held during the bar that it ends, at that bar's close."""
    total = 0.0
    for column, asset in enumerate(prices.assets):
        for time_ms, rate in zip(*prices.funding.payments(column), strict=True):
            bar = (time_ms - prices.times[0]) // HOUR_MS - 1
            size = sum(
                each.quantity for each in fills if each.asset == asset and each.time_ms < time_ms - HOUR_MS
            )
            total -= size * prices.closes[bar, column] * rate if bar <= last_bar else 0
    return total


@example([(0, "A", 1.0), (0, "A", 1.0)], [(7, 0, 0), (7, 0, 8)])
@given(
    st.lists(
        st.tuples(st.integers(0, 119), st.sampled_from("AB"), st.floats(0.1, 9)), min_size=1, max_size=6
    ),
    st.lists(st.tuples(st.integers(1, 119), st.integers(0, 40), st.integers(0, 40)), max_size=6),
)
def test_neither_batches_nor_late_payments_nor_backdated_fills_change_the_sum(trades, steps):
    fills = tuple(
        Fill(int(PRICES.times[bar]), asset, size if asset == "A" else -size, 100)
        for bar, asset, size in sorted(trades)
    )
    account = NO_FUNDING
    for count, (bar, late, unloaded) in [*enumerate(sorted(steps), 1), (6, (119, 0, 0))]:
        known = PRICES.funding.between(PRICES.times[unloaded], PRICES.times[bar] + (1 - late) * HOUR_MS)
        payments = {asset: known.payments(column) for column, asset in enumerate(PRICES.assets)}
        if unloaded:
            # The venue has every payment since the first that it has.
            after_ms = np.full(2, PRICES.times[unloaded])
            funding = replace(known, known_after_ms=after_ms)
        else:
            funding = Funding.of(payments, PRICES.assets)
        bars = BookBars(replace(PRICES, funding=funding)[: bar + 1], int(PRICES.times[bar]))
        position = Position("p", fills[:count], fills[0].time_ms, 0, HOUR_MS)
        account = accrued(position, account, bars, bars.through_ms + HOUR_MS)
    assert account.received == pytest.approx(on_paper(fills, PRICES, 119), abs=1e-9)


def followed(position, prices):
    state, bars = first_state(position), BookBars(prices, int(prices.times[-1]))
    return follow(position, state, bars), review(position, state, bars)


def test_funding_alone_can_cross_a_stop_and_the_charts_agree():
    times = PRICES.times[:40]
    paid = Funding.of({"A": (times[8::8], np.full(4, 0.01))}, ("A",))
    prices = Prices(times, ("A",), 100 + np.arange(40.0)[:, None] % 2 / 1e9, HOUR_MS, funding=paid)
    position = open_position(
        prices[:1], [Order("A", 10)], rules=Rules(Levels(None, None, None), stop_loss=25)
    )
    (alert,), now = followed(position, prices)
    assert alert.time_ms == times[23] and "with funding of -30.00" in reason(alert)
    assert now.valuation.profit == pytest.approx(-40) and now.costs == pytest.approx(1_000 * 0.0006)
    assert position_path(position, prices, now.funding).profit[[6, 7, 39]] == pytest.approx(
        [0, -10, -40], abs=1e-6
    )
    assert profit_path([position], [prices], {position.id: now.funding}).total[-1] == pytest.approx(-40.6)


def test_the_flat_carry_stands_in_only_for_a_leg_without_funding():
    prices = replace(PRICES, funding=Funding.of({"A": PRICES.funding.payments(0)}, PRICES.assets))
    position = open_position(prices[:24], [Order("A", 1, 100), Order("B", -2, 100)])
    now = followed(position, prices[:72])[1]
    assert now.costs == pytest.approx(300 * 0.0006 + 200 * 0.0003 * 2)
    assert "flat carry of 0.03% a day stands in" in funding_text(now)
    assert "flat" not in funding_text(followed(position, PRICES[:72])[1])


def test_real_funding_across_a_restart_a_change_of_period_and_into_the_journal(
    shared_data, monkeypatch, capsys, tmp_path
):
    folder = shared_data / "perpetuals"
    rates, candles = (pd.read_parquet(folder / f"{name}.parquet") for name in ("funding", "candles"))
    candles["time"] += pd.Timedelta(hours=1)
    paid = rates.assign(time=rates.time.dt.round("min")).merge(candles, on=["time", "symbol"])
    periods = paid[paid.symbol == "XTZ"].time.diff().dropna()
    change = paid.time[periods.index[periods != periods.iloc[0]][0]]
    prices = read_files(FileSource((str(folder),))).select(["BTC", "XTZ"])
    middle = len(prices.until(change.value // 1_000_000))

    def paper(sizes, first_bar, last_bar):
        after, through = (pd.Timestamp(iso(prices.times[bar] + HOUR_MS)) for bar in (first_bar, last_bar))
        due = paid[(paid.time > after) & (paid.time <= through)]
        return -(due.symbol.map(sizes) * due.close * due.rate).sum()

    def positions(words):
        market = ["--exchange", "okx", "--market", "perp", "--interval", "1h", "--url", exchange.url]
        assert main.main(["positions", *words.split(), *market]) == 0
        return capsys.readouterr().out

    def monitored_to(bar):
        exchange.clock.set(prices.times[bar] + HOUR_MS * 3 // 2)
        rig = Rig(exchange.source("okx-perp", history=50), open_feed=ExchangeFeed)
        try:
            return rig.until(
                lambda state: any(
                    each.bar_ms == prices.times[bar] and each.valuation.funding == pytest.approx(expected)
                    for each in state.book.reviews
                )
            )
        finally:
            rig.close()

    for module in (feed, held):
        monkeypatch.setattr(module, "Timing", lambda: QUICK)
    entry, sizes = middle - 200, {"XTZ": 10_000, "BTC": -0.05}
    with LocalExchange(prices, entry + 1) as exchange:
        positions("add --leg XTZ:10000 --leg BTC:-0.05")
        for bar in (middle - 20, middle + 30):
            expected = paper(sizes, entry, bar)
            monitored_to(bar)
        exchange.advance(170)
        positions(f"close XTZ/BTC --share 50% --at {iso(prices.times[middle + 10])}")
        expected = paper(sizes, entry, middle + 10) + paper(sizes, middle + 10, middle + 200) / 2
        (row,) = json.loads(positions("list --json"))
        assert row["funding"] == pytest.approx(expected, rel=1e-9) and abs(expected) > 1
        positions("close XTZ/BTC")
        exchange.advance(50)
        (closed,) = json.loads(positions("list --closed --json"))
        assert (closed["funding"], closed["profit"]) == pytest.approx((expected, row["profit"]))
        positions(f"export {tmp_path / 'book.csv'}")
        positions(f"remove {closed['id']}")
        positions(f"import {tmp_path / 'book.csv'}")
        assert json.loads(positions("list --closed --json")) == [closed]


def test_a_share_is_closed_in_whole_lots(monkeypatch, capsys):
    monkeypatch.setattr(held, "Timing", lambda: QUICK)
    with LocalExchange(PRICES) as exchange:
        market = ["--exchange", "bybit", "--market", "perp", "--interval", "1h", "--url", exchange.url]
        for words in ("add --leg A:0.01", "close A --share 33%", "list --json"):
            assert main.main(["positions", *words.split(), *market]) == 0
        assert json.loads(capsys.readouterr().out.splitlines()[-1])[0]["fills"][-1]["quantity"] == -0.003
        assert main.main(["positions", "close", "A", "--share", "1%", *market]) == 1
        assert "less than a lot" in capsys.readouterr().err
