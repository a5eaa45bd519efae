"""From the local exchange through ccxt, the monitor and the engine into the store."""

import random
from collections import Counter
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from main import main
from services.core.alerts import Kind
from services.core.settings import Settings
from services.engine.engine import Engine
from services.monitor.monitor import Monitor
from services.sources.exchange.feed import ExchangeFeed
from services.sources.feed import FeedState
from services.store.store import Store
from services.wording.alerts import json_line
from tests.local_exchange import QUICK, LocalExchange, faults
from tests.local_exchange.book import Candle
from tests.local_exchange.shapes import Reply
from tests.local_exchange.watching import assert_same, random_prices, wait_for

COINS = ("ADA", "BTC", "DOT", "ETH", "SOL")
HISTORY = 400
CANDLE_FAULTS_FROM = 3400
FEW_ALERTS = Settings(alerts_per_day=0.2)


def monitor_run(exchange, steps, settings, timing=QUICK, before_step=lambda bar: None):
    """Close `steps` bars at a time. Returns the last state, and the stored closes."""
    source, times, states = exchange.source(history=HISTORY), exchange.prices.times, [None]

    def has_scored(bar):
        state = states[0]
        assert state is None or state.status.state is not FeedState.FAILED, state.status.message
        return state and state.snapshot and state.snapshot.history.times[-1] >= times[bar]

    publish = partial(states.__setitem__, 0)
    monitor = Monitor(source, settings, publish, open_feed=partial(ExchangeFeed, timing=timing))
    monitor.start()
    try:
        bar = HISTORY - 1
        wait_for(partial(has_scored, bar), timeout_s=200)
        for step in steps:
            before_step(bar)
            exchange.advance(step)
            bar += step
            wait_for(partial(has_scored, bar))
        last = states[0]
    finally:
        monitor.stop()
        monitor.join()
    store = Store(source)
    try:
        return last, store.open().candles
    finally:
        store.close()


def test_scan_and_a_live_feed_of_the_same_bars_give_the_same_scores_and_alerts(tmp_path):
    prices = random_prices(520, COINS)
    closes = prices.closes.copy()
    closes[450:, 2] *= np.exp(np.cumsum(np.random.default_rng(1).normal(0, 0.06, 70)))
    closes[430:433, 0] = np.nan
    scores, alerts = tmp_path / "scores.csv", tmp_path / "alerts.jsonl"
    with LocalExchange(replace(prices, closes=closes), HISTORY) as exchange:
        live, _ = monitor_run(exchange, [1] * 60 + [7, 1, 52], Settings())
        source = ["--exchange", "binance", "--interval", "1h", "--history", "520", "--url", exchange.url]
        assert main(["scan", *source, "--scores", str(scores), "--alerts", str(alerts)]) == 0
    scanned = pd.read_csv(scores)[list(COINS)].to_numpy()
    assert np.isfinite(scanned[HISTORY:]).mean() > 0.9
    np.testing.assert_allclose(scanned, live.snapshot.history.score, rtol=1e-6)
    assert alerts.read_text().splitlines() == [json_line(alert) for alert in live.alerts]
    assert (Kind.BREAK, "DOT") in {(alert.kind, alert.asset) for alert in live.alerts}


class Gremlin:
    """Spoils one reply in ten, and now and then many in a row."""

    REPLIES = (
        *(faults.SERVER_ERROR, faults.MAINTENANCE, faults.RATE_LIMIT, faults.CAPTIVE_PORTAL, faults.CUT_OFF),
        *(
            faults.DROP,
            faults.NOT_FOUND,
            Reply(200, [["x"]]),
            Reply(400, {"code": -1121, "msg": "No."}),
        ),
    )

    def __init__(self, exchange):
        self.counts = Counter()
        self._exchange, self._random = exchange, random.Random(4)
        self._burst = 0
        self._late = self._revised = None
        self._plot, self.spoilt_candles = random.Random(5), []
        exchange.hooks.append(self._spoil)
        exchange.book.rewrite = self._rewrite

    def before_step(self, bar):
        """Late in the run, a candle of the next bar may be withheld or wrong, until the step after."""
        times = self._exchange.prices.times
        self._late, self._revised = (
            (self._plot.choice(COINS), times[bar + 1])
            if CANDLE_FAULTS_FROM < bar < len(times) - 2 and self._plot.random() < 0.15
            else None
            for _ in range(2)
        )
        self.spoilt_candles += filter(None, (self._late, self._revised))

    def _spoil(self, request):
        draw = self._random.random()
        self._burst = 12 if draw < 0.002 else max(self._burst - 1, 0)
        if not self._burst and draw > 0.1:
            return None
        self.counts["replies"] += 1
        if 0.002 < draw < 0.003:
            return faults.HANG
        if 0.003 < draw < 0.005:
            return faults.ban(self._exchange.clock.now_ms + 50) if request.kind == "candles" else faults.DROP
        return self._random.choice(self.REPLIES)

    def _rewrite(self, asset, candles):
        candles = [
            each._replace(close=each.close * 1.0005) if (asset, each.time_ms) == self._revised else each
            for each in candles
            if (asset, each.time_ms) != self._late
        ]
        if candles and self._random.random() < 0.1:
            self.counts["rows"] += 1
            real = self._random.choice(candles)
            candles += [real, Candle(real.time_ms, real.close * 3, 0.0), Candle(real.time_ms + 1, 5.0, 1.0)]
        return candles


def unfounded_breaks(alerts, clean):
    """Even a calm market crosses the line now and then, and one missing bar can tip a near miss over it."""
    return [
        alert
        for alert in alerts
        if alert.kind is Kind.BREAK
        and clean.alarm[clean.bar_at(alert.time_ms), clean.assets.index(alert.asset)] < 0.5
        and alert.time_ms >= clean.times[0]
    ]


def test_5000_bars_with_random_faults_store_the_same_closes_and_raise_no_break(monkeypatch, tmp_path):
    prices, draws, steps = random_prices(HISTORY + 5000, COINS), random.Random(2), []
    while (left := 4999 - sum(steps)) > 0:
        steps.append(min(draws.choice([1] * 20 + [2, 3, 5, 8, 40]), left))
    with LocalExchange(prices, HISTORY) as exchange:
        clean, clean_closes = monitor_run(exchange, [5000], FEW_ALERTS)
    monkeypatch.setenv("LASSOWATCH_HOME", str(tmp_path))
    with LocalExchange(prices, HISTORY) as exchange:
        gremlin = Gremlin(exchange)
        timing = replace(
            QUICK, retry_s=0.0002, longest_retry_s=0.01, clock_s=0.002, late_s=0.001, timeout_s=0.3
        )
        faulty, faulty_closes = monitor_run(exchange, [*steps, 1], FEW_ALERTS, timing, gremlin.before_step)
    assert gremlin.counts["replies"] > 1000 and gremlin.counts["rows"] > 100
    assert len(gremlin.spoilt_candles) > 100
    assert len(clean_closes) >= 5000
    assert_same(clean_closes, prices[-len(clean_closes) :])
    assert_same(faulty_closes, clean_closes)
    assert not unfounded_breaks(faulty.alerts, clean.snapshot.history)
    # The check can fail: it finds a coin whose closes are wrong.
    spoilt = prices.closes.copy()
    spoilt[2000:2030:2, 1] *= 1.07
    alerts = Engine(COINS, prices.interval_ms, FEW_ALERTS).advance(replace(prices, closes=spoilt)[:2100])
    assert unfounded_breaks(alerts, clean.snapshot.history)
    # Bad replies change no score at all, so they can change no alert at any budget.
    early = clean.snapshot.history.times <= prices.times[CANDLE_FAULTS_FROM]
    for table in ("closes", "score", "evidence"):
        np.testing.assert_array_equal(
            *(getattr(run.snapshot.history, table)[early] for run in (faulty, clean))
        )
