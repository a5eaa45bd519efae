"""Small inputs, and a feed running in a thread, for tests."""

import threading
import time
from dataclasses import replace

import numpy as np

from services.core.alerts import Alert
from services.core.errors import UserError
from services.core.funding import Funding
from services.core.prices import Prices
from services.core.times import HOUR_MS
from services.sources.exchange.feed import ExchangeFeed
from services.sources.feed import Corrected, FeedStatus, HeldBars, Sealed
from tests.local_exchange import QUICK

COINS = ("BTC", "ETH", "SOL", "ADA")
YEARS_AGO_MS = 1_609_459_200_000


def random_prices(bars, assets=COINS, interval_ms=HOUR_MS, start_ms=YEARS_AGO_MS, seed=0):
    """A calm market with one common factor."""
    random = np.random.default_rng(seed)
    returns = 0.01 * random.standard_normal((bars, 1)) + 0.005 * random.standard_normal((bars, len(assets)))
    closes = 100 * np.exp(np.cumsum(returns, axis=0))
    return Prices(start_ms + interval_ms * np.arange(bars), tuple(assets), closes, interval_ms)


def with_funding(prices, hours=lambda column, hour: 8, seed=0):
    """Each coin pays at the multiples of `hours(column, hour)`, with hours counted from the first bar."""
    random, payments = np.random.default_rng(seed), {}
    span = (prices.times[-1] + prices.interval_ms - prices.times[0]) // HOUR_MS
    for column, asset in enumerate(prices.assets):
        paid = np.array([hour for hour in range(1, span + 1) if hour % hours(column, hour) == 0])
        payments[asset] = prices.times[0] + paid * HOUR_MS, random.normal(1e-4, 2e-4, len(paid))
    return replace(prices, funding=Funding.of(payments, prices.assets))


def assert_same(prices, expected):
    assert prices.assets == expected.assets
    np.testing.assert_array_equal(prices.times, expected.times)
    np.testing.assert_array_equal(prices.closes, expected.closes)


def wait_for(condition, timeout_s=60, every_s=0.002):
    deadline = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(every_s)
    return result


class Watch:
    """Runs an `ExchangeFeed` for the length of a `with` block, and keeps all that it emits."""

    def __init__(self, source, stored=None, timing=QUICK, held=None):
        self.held = held or {}
        """Assign another mapping to change it."""
        self.events = []
        self.error = None
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run, args=(ExchangeFeed(source, stored, timing),))

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *exception):
        self._stop.set()
        self._thread.join()

    def _run(self, feed):
        try:
            feed.run(self.events.append, self._stop, lambda: self.held)
        except UserError as error:
            self.error = error

    def of(self, kind):
        return [event for event in list(self.events) if isinstance(event, kind)]

    @property
    def notices(self):
        return self.of(Alert)

    @property
    def sealed(self):
        batches = [event.prices for event in self.of(Sealed)]
        times, closes = (
            np.concatenate([getattr(each, name) for each in batches]) for name in ("times", "closes")
        )
        return Prices(times, batches[0].assets, closes, batches[0].interval_ms)

    @property
    def corrections(self):
        """Closes by time and coin."""
        return {
            (int(event.prices.times[row]), event.prices.assets[column]): event.prices.closes[row, column]
            for event in self.of(Corrected)
            for row, column in np.argwhere(np.isfinite(event.prices.closes))
        }

    def until(self, condition):
        result = wait_for(lambda: condition() or not self._thread.is_alive())
        assert self.error is None and self._thread.is_alive(), self.error
        return result

    def until_sealed(self, time_ms):
        self.until(lambda: any(event.prices.times[-1] >= time_ms for event in self.of(Sealed)[-1:]))

    def until_held(self, condition):
        """Wait until the newest table of held coins meets the condition, and return it."""
        return self.until(lambda: next(filter(condition, self.of(HeldBars)[-1:]), None))

    def until_status(self, state, saying=""):
        """Wait until it is the current one."""

        def current():
            shown = self.of(FeedStatus)[-1:]
            return shown and shown[0].state is state and saying in shown[0].message and shown[0]

        return self.until(current)
