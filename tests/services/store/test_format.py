"""What a release has stored must open in every later one. Never regenerate these files: add a folder."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from services.core.alerts import Kind, Severity
from services.core.errors import UserError
from services.core.positions import Leg
from services.engine.engine import Engine
from services.monitor.bookkeeper import Bookkeeper
from services.sources.spec import ExchangeSource
from services.store.choices import Choices
from services.store.database import Database
from services.store.store import Store

SOURCE = ExchangeSource("binance", "1h", quote="usdt", symbols=("ETH", "BTC"), history=3)
INCIDENT = "ETH@2024-01-01T02:00:00+00:00"


@pytest.fixture
def format_1(home):
    for dump in (Path(__file__).parent / "format_1").glob("*.sql"):
        with closing(sqlite3.connect(home / f"{dump.stem}.sqlite")) as connection:
            connection.executescript(dump.read_text())


def test_a_store_of_format_1_opens_and_resumes(format_1):
    with closing(Store(SOURCE)) as store:
        saved = store.open()
        assert store.problem == ""
    np.testing.assert_array_equal(saved.candles.closes, [[42_000, 2_300], [42_100, 2_310], [42_050, 2_305]])
    np.testing.assert_array_equal(saved.history.closes[-1], [42_050, np.nan])
    assert saved.history.returns[1, 0] == pytest.approx(np.log(42_100 / 42_000))
    (raised,), (found,), (owed,) = saved.raised, saved.found, saved.pending
    assert (raised.kind, raised.severity, raised.incident) == (Kind.BREAK, Severity.MAJOR, INCIDENT)
    assert (found.kind, owed.channel, owed.alert) == (Kind.MARKET, "desktop", raised)
    engine = Engine.resume(saved.scoring.settings, saved.history, saved.engine, 100, lambda *_: None)
    assert (engine.snapshot().settings.penalty, len(engine.snapshot().history)) == (0.2, 3)


def test_choices_of_format_1_open(format_1):
    with closing(Choices(SOURCE)) as choices:
        assert (choices.problem, choices.muted, choices.acknowledged) == ("", {"BTC"}, {INCIDENT})
    (position,) = Bookkeeper(SOURCE).view.book.positions
    assert position.legs == (Leg("BTC", 0.5, 42_000), Leg("ETH", -9, 2_300))


def test_a_book_of_format_2_opens_with_its_stop_and_its_unsent_notification(home):
    shutil.copytree(Path(__file__).parent / "format_2", home, dirs_exist_ok=True)
    keeper = Bookkeeper(SOURCE)
    (review,), (watch,), (stop,) = keeper.view.reviews, keeper.view.book.watches, keeper.alerts
    assert review.position.legs == (Leg("ETH", 9, 2_310), Leg("BTC", -0.5, 42_100))
    assert (review.valuation.profit, watch.level) == (9 * -220 + 0.5 * 100, 50_000)
    assert keeper.stops == {stop.incident}
    with keeper.delivery_queue() as queue:
        assert [each.alert for each in queue.pending] == [stop]


def test_a_migration_runs_once_on_what_is_there(tmp_path):
    steps = ["CREATE TABLE t (a); INSERT INTO t VALUES (1)", "UPDATE t SET a = a + 1"]

    def rows(migrations):
        with closing(Database(tmp_path / "t.sqlite", migrations)) as database:
            return database.open(lambda connection: connection.execute("SELECT a FROM t").fetchall())

    assert [rows(steps[:1]), rows(steps), rows(steps)] == [[(1,)], [(2,)], [(2,)]]
    with pytest.raises(UserError, match="newer"):
        rows(steps[:1])


def test_a_store_that_cannot_be_opened_is_a_message(tmp_path):
    (tmp_path / "t.sqlite").mkdir()
    with pytest.raises(UserError, match="cannot be opened"):
        Database(tmp_path / "t.sqlite", []).open(lambda _: None)
    assert not list(tmp_path.glob("*.damaged-*"))
