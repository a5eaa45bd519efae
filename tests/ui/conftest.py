import gc
import threading
from queue import Empty, SimpleQueue

import pytest
from PySide6.QtCore import QCoreApplication, QEvent

from services.core.errors import UserError
from services.sources import opening
from services.sources.exchange.feed import ExchangeFeed
from services.sources.feed import FeedState, FeedStatus, Sealed
from services.sources.spec import ExchangeSource, FileSource
from tests.local_exchange import QUICK, LocalExchange
from tests.services.monitor.helpers import SETTINGS, market
from ui.base.session import Session
from ui.base.tasks import Task
from ui.shell.window import Window

BY_HAND = FileSource(("by hand",))


class Driver:
    """A real window and monitor. The test speaks for the feed of `BY_HAND`; exchanges are `server`."""

    def __init__(self, qtbot, server):
        self.qtbot, self.server, self.prices = qtbot, server, server.prices
        self.open()

    def open(self):
        self.session = Session()
        self.window = Window(self.session, SETTINGS, self._open_feed)
        self.window.resize(1366, 768)
        self.window.show()
        self.window.docks.share_out()
        self.window.activateWindow()
        self.wait(self.window.isActiveWindow)

    def close(self):
        self.window.close()
        self.window.deleteLater()
        QCoreApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)

    def watch_by_hand(self, *events):
        self._events, self.bars = SimpleQueue(), 0
        self.window.watching.watch(BY_HAND)
        self.put(*events)

    def put(self, *events):
        for event in events:
            self._events.put(event)

    def play_to(self, bars):
        """The first call brings the history, and later ones news."""
        live = FeedStatus(FeedState.LIVE, fresh=len(self.prices.assets))
        self.put(Sealed(self.prices[self.bars : bars], news=self.bars > 0), live)
        self.bars = bars
        self.wait(lambda: self.newest_ms == self.prices.times[bars - 1] and self.session.state.status == live)
        self.wait(lambda: self.session.state.scoring is None)
        self.settle()

    @property
    def newest_ms(self):
        return self.session.snapshot and self.session.snapshot.history.times[-1]

    @property
    def headline(self):
        return self.window.banner.title.text()

    def wait(self, condition):
        self.qtbot.waitUntil(lambda: bool(condition()), timeout=180_000)
        # What the condition saw in the session is drawn at the next turn of the event loop.
        QCoreApplication.processEvents()

    def settle(self):
        def idle():
            QCoreApplication.processEvents()
            return not any(task.busy for task in self.window.findChildren(Task))

        self.wait(lambda: idle() and idle())

    def run(self, emit, stop, _held):
        events = self._events
        while not stop.is_set():
            try:
                event = events.get(timeout=0.01)
            except Empty:
                continue
            emit(event)

    def _open_feed(self, source, stored):
        if isinstance(source, ExchangeSource):
            if source.url != self.server.url:
                raise UserError("Tests reach no exchange but their own.")
            return ExchangeFeed(source, stored, QUICK)
        return self if source == BY_HAND else opening.open_feed(source, stored, bars_per_second=5)


@pytest.fixture
def app(qtbot, monkeypatch):
    monkeypatch.setattr("services.notify.desktop.has_desktop", lambda: False)
    # As in the application, garbage is collected in the GUI thread alone.
    gc.disable()
    before = set(threading.enumerate())
    with LocalExchange(market(), closed_bars=430) as server:
        driver = Driver(qtbot, server)
        yield driver
        driver.close()
    qtbot.waitUntil(lambda: set(threading.enumerate()) <= before, timeout=20_000)
    gc.collect(1)
    gc.enable()


@pytest.fixture
def quiet(app):
    """Scored up to a bar at which no break is open."""
    app.watch_by_hand()
    app.play_to(330)
    return app


@pytest.fixture
def broken(app):
    """SOL has run away for 20 bars, and DOT did so long ago."""
    app.watch_by_hand()
    app.play_to(470)
    return app
