from dataclasses import replace

import pytest

from services.book.changes import changed
from services.book.review import BookView
from services.core.settings import Settings
from services.engine.engine import Engine
from services.monitor.state import MonitorState
from services.sources.feed import FeedState, FeedStatus
from services.sources.spec import DemoSource
from tests.pair_markets import market_with_pair
from ui.base.session import Session
from ui.base.tasks import Task, finish_tasks


def state_of(prices):
    engine = Engine(prices.assets, prices.interval_ms, Settings())
    engine.advance(prices)
    return MonitorState(DemoSource(), FeedStatus(FeedState.REPLAY), engine.snapshot())


class Book:
    """Keeps positions as the monitor does."""

    def __init__(self, session):
        self._session = session

    def send(self, change):
        state = self._session.state
        self._session.show_state(replace(state, book=BookView(changed(state.book.book, change))))


@pytest.fixture
def session(qapp):
    session = Session()
    session.monitor = Book(session)
    session.show_prices = lambda prices: session.show_state(state_of(prices))
    session.show_prices(market_with_pair(0))
    yield session
    finish_tasks()


@pytest.fixture
def wait(qtbot):
    return lambda condition: qtbot.waitUntil(lambda: bool(condition()), timeout=120_000)


@pytest.fixture
def show(qtbot, session):
    def finish(panel):
        for task in panel.findChildren(Task):
            task.cancel()
        finish_tasks()

    def show(kind):
        panel = kind(session)
        qtbot.addWidget(panel, before_close_func=finish)
        panel.resize(490, 500)
        panel.show()
        return panel

    return show
