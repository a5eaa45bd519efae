"""Hundreds of random events in the life of a book, against an oracle that knows only the closes.

The monitors are real, and so are their files, locks and notifiers. Their feeds are fed by hand, and a kill
is an exception that no monitor catches, thrown at a random write to the book.
"""

import math
import threading
from collections import Counter
from dataclasses import replace
from random import Random

import msgspec
import numpy as np
import pytest

from services.book.changes import Add, AddFills, Amend, Remove
from services.book.recording import open_position
from services.book.review import Condition
from services.core.events.book import StopCrossed
from services.core.positions import Fill, Levels, Order, Rules
from services.core.times import HOUR_MS
from services.monitor import worker
from services.monitor.bookkeeper import Bookkeeper
from services.monitor.commands import Acknowledge, ApplySettings
from services.notify.channels import DESKTOP, save_channels
from services.notify.notifier import Notifier
from services.notify.outbox import Pace
from services.sources.feed import Sealed
from services.store import mirrored
from tests.local_exchange.watching import wait_for
from tests.services.monitor.guarding import COINS, PAST, calm_market
from tests.services.monitor.helpers import SETTINGS, SOURCE, WAIT_S, Rig, all_held

EVENTS = 300
LISTS = (COINS, COINS[:2], COINS[2:], COINS[1:4])
pytestmark = pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")


class Killed(BaseException):
    pass


class World:
    def __init__(self, seed, monkeypatch):
        self.random, self.closed = Random(seed), PAST
        self.prices = calm_market(PAST + 8 * EVENTS)
        self.closes = self.prices.closes.copy()
        self.monitors, self.delivered, self.crossed = {}, Counter(), set()
        self.stops = {}
        """Of the open positions, by id: the position as the oracle knows it."""
        self.doomed, self.dead, self.writes_left, self.kills = None, set(), 0, 0
        self.maybe_twice = set()
        save_channels([DESKTOP])
        write = mirrored.write_atomically

        def write_or_die(path, content):
            thread = threading.current_thread()
            if thread is self.doomed and (left := self.writes_left) is not None:
                self.writes_left = left - 1
                if left <= 0:
                    self.dead.add(thread)
            if thread in self.dead:
                raise Killed
            write(path, content)

        monkeypatch.setattr(mirrored, "write_atomically", write_or_die)
        monkeypatch.setattr(worker, "_IDLE_S", 0.02)

    def show(self, message, _sound):
        if "still open" not in message.title:
            self.delivered.update(each for each in message.alerts if isinstance(each.event, StopCrossed))

    def bars(self, hours):
        """The closed bars of that length."""
        prices = replace(self.prices, closes=self.closes.copy())[: self.closed // hours * hours]
        return replace(prices[hours - 1 :: hours], times=prices.times[::hours], interval_ms=hours * HOUR_MS)

    def start(self):
        key = self.random.choice(LISTS), self.random.choice([1, 1, 2])
        if len(self.monitors) < 3 and key not in self.monitors:
            source = msgspec.structs.replace(SOURCE, symbols=key[0], interval=f"{key[1]}h")
            rig = self.monitors[key] = Rig(source, notifier=Notifier(self.show, Pace(between=0)))
            rig.feed()
            rig.sealed_ms = rig.stored.times[-1] if rig.stored else None

    def stop(self):
        if self.monitors:
            self.monitors.pop(self.random.choice(sorted(self.monitors))).close()

    def kill(self):
        """At one of its next writes, while it deals with a crash."""
        if self.monitors:
            rig = self.monitors.pop(key := self.random.choice(sorted(self.monitors)))
            before = set(self.delivered)
            self.doomed, self.writes_left = rig.monitor._thread, self.random.choice([0, 1, 1, 2, 3, 4, 5])
            self.crash()
            self.tick()
            self.serve(key, rig)
            wait_for(lambda: self.doomed in self.dead or self.is_up_to_date(key, rig), WAIT_S)
            rig.close()
            if self.doomed in self.dead:
                self.kills += 1
                self.maybe_twice |= set(self.delivered) - before

    def change_settings(self):
        for rig in self.random.sample(list(self.monitors.values()), min(len(self.monitors), 1)):
            rig.monitor.send(ApplySettings(replace(SETTINGS, penalty=self.random.choice([0.1, 0.3]))))

    def tick(self):
        for _ in range(self.random.choice([2, 2, 4])):
            self.closed += 1
            # Closes at even hours are those that every interval has.
            if self.closed % 2 == 0:
                self.crossed |= {
                    (id_, each.rules.stop_loss) for id_, each in self.stops.items() if self.is_breached(id_)
                }

    def is_breached(self, id_):
        position = self.stops[id_]
        prices = dict(zip(COINS, self.closes[self.closed - 1].tolist(), strict=True))
        if limit := position.rules.stop_loss:
            return sum(fill.quantity * (prices[fill.asset] - fill.price) for fill in position.fills) <= -limit
        a, b = (math.log(prices[asset]) for asset in position.assets)
        fit = position.spread.reference
        return (a - fit.hedge_ratio * b - fit.intercept) / fit.spread_sd <= -position.rules.levels.stop

    def priced(self):
        known = {coin for coin, close in zip(COINS, self.closes[self.closed - 1], strict=True) if close > 0}
        return {id_ for id_, position in self.stops.items() if known >= set(position.assets)}

    def crash(self):
        column, bars = self.random.randrange(len(COINS)), self.random.choice([2, 6, None])
        self.closes[self.closed :, column][:bars] *= self.random.choice([0.85, 1.18])

    def hole(self):
        self.closes[self.closed :, self.random.randrange(len(COINS))][: self.random.choice([1, 2, 5])] = (
            np.nan
        )

    def flat_leg(self):
        column = self.random.randrange(len(COINS))
        self.closes[self.closed :, column][: self.random.choice([2, 8])] = self.closes[
            self.closed - 1, column
        ]

    def record(self):
        if len(self.stops) < 8 and np.isfinite(self.closes[self.closed - 1]).all():
            orders = [
                Order(asset, size) for asset, size in zip(self.random.sample(COINS, 2), (1, -1), strict=True)
            ]
            position = open_position(self.bars(1), orders, rules=Rules(Levels(None, None, None), stop_loss=8))
            if position.spread and position.spread.opened_z > -3 and self.random.random() < 0.5:
                position = msgspec.structs.replace(position, rules=Rules(Levels(None, None, 4)))
            self.stops[position.id] = position
            self.edit(Add((position,)))

    def edit_book(self):
        if not self.stops:
            return
        position = self.stops.pop(self.random.choice(list(self.stops)))
        if (choice := self.random.random()) < 0.4:
            rules = Rules(Levels(None, None, None), stop_loss=self.random.choice([5, 15]))
            self.stops[position.id] = msgspec.structs.replace(position, rules=rules)
            self.edit(Amend(position.id, rules))
        else:
            closing = tuple(
                Fill(self.bars(1).times[-1].item(), leg.asset, -leg.quantity, 100.0) for leg in position.legs
            )
            self.edit(AddFills(position.id, closing) if choice < 0.7 else Remove(position.id))

    def edit(self, change):
        """As a command does."""
        keeper = Bookkeeper(SOURCE)
        keeper.take_held(all_held(self.bars(1)))
        keeper.step(change)

    def acknowledge(self):
        for rig in list(self.monitors.values())[:1]:
            for incident in rig.states[-1].calling:
                rig.monitor.send(Acknowledge(incident.id))

    def serve(self, key, rig):
        bars = self.bars(key[1])
        new = bars.select(key[0])[slice(-150, None) if rig.sealed_ms is None else bars.times > rig.sealed_ms]
        rig.held = all_held(bars)
        rig.put(Sealed(new, news=rig.sealed_ms is not None), rig.held)
        rig.sealed_ms = bars.times[-1]

    def is_up_to_date(self, _key, rig):
        view = rig.states[-1].book
        return view.prices is rig.held.prices and {each.position.id for each in view.reviews} == set(
            self.stops
        )

    def settle(self, check):
        for key, rig in self.monitors.items():
            self.serve(key, rig)
        for key, rig in self.monitors.items():
            rig.until(lambda _, key=key, rig=rig: self.is_up_to_date(key, rig))
            state = rig.feed()
            assert not state.problem
            check(state, {id_ for id_ in self.stops if self.is_breached(id_)})


@pytest.mark.parametrize("seed", [1, 2])
def test_every_crossed_stop_is_delivered_once_and_never_looks_safe(seed, monkeypatch, qapp):
    from ui.base.session import Session
    from ui.shell.headline import headline

    world, session, tones = World(seed, monkeypatch), Session(), Counter()

    def check(state, breached):
        session.show_state(state)
        assert breached == {
            each.position.id
            for each in state.book.reviews
            if each.condition is Condition.PAST_STOP and each.position.id in world.priced()
        }
        tones.update([headline(session).tone] if breached else [])

    weights = {
        world.tick: 10, world.crash: 3, world.hole: 1.5, world.flat_leg: 1, world.record: 4,
        world.edit_book: 2.5, world.start: 4, world.stop: 1.5, world.kill: 2.5, world.change_settings: 0.7,
        world.acknowledge: 1.5,
    }  # fmt: skip
    try:
        for event in world.random.choices(list(weights), list(weights.values()), k=EVENTS):
            event()
            world.settle(check)
        world.start()
        world.settle(check)
        wait_for(lambda: not Bookkeeper(SOURCE)._files.progress.queue.pending, WAIT_S, every_s=0.05)
    finally:
        for rig in world.monitors.values():
            rig.close()
    assert world.crossed <= {(each.event.position.id, each.event.loss_limit) for each in world.delivered}
    told = Counter(
        (each.incident, each.event.loss_limit)
        for each in world.delivered.elements()
        if each not in world.maybe_twice
    )
    assert set(told.values()) == {1}
    assert set(tones) == {"danger", "warning"}
    assert min(len(world.crossed), world.kills) >= 3
