"""A trader with a position, real `watch` processes, a local exchange and a local webhook."""

import json
import multiprocessing

import numpy as np

import main
from services.core.prices import Prices
from services.core.times import HOUR_MS
from services.monitor.bookkeeper import Bookkeeper
from services.notify.channels import new_channel, save_channels
from tests.local_exchange.watching import YEARS_AGO_MS, wait_for
from tests.services.monitor import victim
from tests.services.monitor.helpers import WAIT_S

COINS = ("BTC", "ETH", "SOL", "ADA", "DOT")
PAST = 300


def processes():
    """Where it can, forks from a process that has loaded everything: fifty cold starts take minutes."""
    if "forkserver" not in multiprocessing.get_all_start_methods():
        return multiprocessing.get_context("spawn")
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([victim.__name__])
    return context


def calm_market(bars=PAST + 100):
    """One common factor, and own parts that swing gently and so cross no level."""
    common = np.cumsum(0.01 * np.random.default_rng(3).standard_normal((bars, 1)), axis=0)
    own = 0.003 * np.sin(np.arange(bars)[:, None] * (1 + np.arange(len(COINS)) / 7))
    return Prices(YEARS_AGO_MS + HOUR_MS * np.arange(bars), COINS, 100 * np.exp(common + own), HOUR_MS)


class Trader:
    def __init__(self, home, exchange, chat):
        self.home, self.exchange, self.chat = home, exchange, chat
        self.source, self.closed, self.running = exchange.source(), PAST, []
        self.market = ["--exchange", "binance", "--interval", "1h", "--url", exchange.url]
        self.channel = new_channel(f"{chat.url}/hook", [])
        save_channels([self.channel])

    def command(self, words):
        assert main.main([*words.split(), *self.market]) == 0

    def hold(self, options="--exit-z off"):
        self.command(f"positions add --leg ETH:10 --leg BTC:-10 {options}")

    def watch(self, options="--top 5 --history 200", output=None):
        arguments = (str(self.home), [*self.market, *options.split()], output)
        self.running.append(processes().Process(target=victim.watch, args=arguments, daemon=True))
        self.running[-1].start()
        return self.running[-1]

    def stop(self):
        """In good order, so that all that is on its way arrives."""
        for process in self.running:
            process.terminate()
            process.join(WAIT_S)
            process.kill()
        self.running.clear()

    def advance(self, bars=1, seen=True):
        self.exchange.advance(bars)
        self.closed += bars
        if seen:
            self.until(lambda: all(each.bar_ms == self.newest_ms for each in self.reviews()))

    def scale(self, coin, factor, bars=None):
        """From the next bar on."""
        self.exchange.book.closes[coin][self.closed :][:bars] *= factor

    @property
    def newest_ms(self):
        return self.exchange.prices.times[self.closed - 1]

    def reviews(self):
        return Bookkeeper(self.source).view.reviews

    def until(self, condition):
        return wait_for(condition, WAIT_S, every_s=0.03)

    def until_live(self, times=1):
        log = self.home / "err"
        self.until(lambda: log.exists() and log.read_text().count("Watching binance") >= times)

    def received(self, event):
        alerts = [alert for request in list(self.chat.requests) for alert in request.body["alerts"]]
        return [alert for alert in alerts if alert["event"]["type"] == event]

    def once(self, event="stop_crossed"):
        """Waits for that alert at the webhook, and checks that neither more bars nor a restart repeat it."""
        self.until(lambda: self.received(event))
        self.advance(1, seen=False)
        self.stop()
        started = (self.home / "err").read_text().count("Watching binance")
        self.watch()
        self.until_live(started + 1)
        self.stop()
        (alert,) = self.received(event)
        return alert

    def printed(self):
        return [json.loads(line) for line in (self.home / "out").read_text().splitlines()]
