"""A small market with breaks in it, and a monitor whose feed the test speaks for."""

from dataclasses import replace
from queue import Empty, SimpleQueue
from threading import Condition

import numpy as np

from services.core.prices import Prices
from services.core.settings import Settings
from services.core.times import HOUR_MS, iso
from services.engine.engine import Engine
from services.monitor.commands import ApplySettings
from services.monitor.monitor import Monitor
from services.sources.feed import FeedState, FeedStatus, HeldBars, Sealed
from services.sources.spec import ExchangeSource, FileSource

ASSETS = ("SOL", "BTC", "ETH", "ADA", "XRP", "DOT", "LTC", "AVAX")
SOURCE = ExchangeSource("binance", "1h", symbols=ASSETS, history=400, url="http://127.0.0.1:9")
"""Never contacted: these tests bring their own feed."""
SETTINGS = Settings(reference_bars=240, recent_bars=24)
PAST = 400
BREAKS = {340: "DOT", 450: "SOL", 560: "XRP", 670: "ADA"}
WAIT_S = 120


def market(bars=800):
    """The same first bars at any length."""
    shocks = np.random.default_rng(1).standard_normal((bars, len(ASSETS) + 1))
    returns = 0.01 * shocks[:, :1] + 0.003 * shocks[:, 1:]
    for bar, asset in BREAKS.items():
        broken = returns[bar : bar + 20, ASSETS.index(asset)]
        broken[:] = 0.04 - broken
    times = 1_704_067_200_000 + HOUR_MS * np.arange(bars, dtype=np.int64)
    return Prices(times, ASSETS, 100 * np.exp(np.cumsum(returns, axis=0)), HOUR_MS)


def only(prices, assets):
    return replace(prices, assets=assets, closes=prices.closes[:, [prices.column(name) for name in assets]])


def write_file(folder, prices):
    lines = [("time", *prices.assets)]
    lines += [
        (iso(time), *map(repr, row.tolist())) for time, row in zip(prices.times, prices.closes, strict=True)
    ]
    path = folder / "prices.csv"
    path.write_text("".join(",".join(line) + "\n" for line in lines))
    return FileSource((str(path),))


def unbroken(prices, settings=SETTINGS):
    """The history and the alerts of one engine that is given all bars at once."""
    engine = Engine(prices.assets, prices.interval_ms, settings)
    alerts = engine.advance(prices)
    return engine.snapshot().history, alerts


def all_held(prices, gone=()):
    return HeldBars(prices, dict.fromkeys(prices.assets, 0), int(prices.times[-1]), frozenset(gone))


def assert_same_history(actual, expected):
    assert actual.assets == expected.assets
    for name, table in expected.tables().items():
        np.testing.assert_array_equal(getattr(actual, name), table, err_msg=name)


class Rig:
    def __init__(
        self, source=SOURCE, settings=SETTINGS, notifier=None, open_feed=None, may_be_guest=False, **start
    ):
        self.states, self.news = [], []
        self.stored = None
        self._events, self._changed, self._marks = SimpleQueue(), Condition(), 0
        self.monitor = Monitor(
            source,
            settings,
            self._publish,
            notifier,
            announce=self.news.extend,
            open_feed=open_feed or self._open,
            may_be_guest=may_be_guest,
        )
        self.monitor.start(**start)

    def feed(self, *events):
        """Returns the state once the monitor has dealt with them. An exception is raised in the feed."""
        self._marks += 1
        mark = f"mark {self._marks}"
        self.put(*events, FeedStatus(FeedState.LIVE, mark))
        state = self.until(
            lambda state: (
                state.status.state is FeedState.FAILED
                or (state.status.message == mark and state.scoring is None)
            )
        )
        assert state.status.state is FeedState.LIVE, state.status.message
        return state

    def put(self, *events):
        for event in events:
            self._events.put(event)

    def play(self, prices, past=PAST):
        return self.feed(Sealed(prices[:past], news=False), Sealed(prices[past:], news=True))

    def hold(self, prices):
        """Serve the book all of these bars."""
        return self.feed(all_held(prices))

    def until(self, condition):
        with self._changed:
            assert self._changed.wait_for(lambda: self.states and condition(self.states[-1]), WAIT_S)
            return self.states[-1]

    def failure(self):
        return self.until(lambda state: state.status.state is FeedState.FAILED).status.message

    def apply(self, settings):
        self.monitor.send(ApplySettings(settings))
        return self.until(lambda state: state.snapshot.settings == settings and state.scoring is None)

    def close(self):
        self.monitor.stop()
        assert self.monitor.join(WAIT_S)

    def run(self, emit, stop, _held):
        while not stop.is_set():
            try:
                event = self._events.get(timeout=0.01)
            except Empty:
                continue
            if isinstance(event, BaseException):
                raise event
            emit(event)

    def _open(self, _source, stored):
        self.stored = stored
        return self

    def _publish(self, state):
        with self._changed:
            self.states.append(state)
            self._changed.notify_all()
