import random
import shutil
import sqlite3
import time
from contextlib import closing
from dataclasses import replace

from services.core.settings import Settings
from services.notify.channels import save_channels
from services.store.names import market_name
from services.store.store import Store
from services.wording.alerts import json_line
from tests.local_exchange import LocalExchange
from tests.local_exchange.watching import wait_for
from tests.services.monitor import victim
from tests.services.monitor.guarding import processes
from tests.services.monitor.helpers import ASSETS, PAST, WAIT_S, assert_same_history, market, only, unbroken

KILLS = 50
BARS = 1_200


def bars_in_copy(store, scratch):
    """Looks at a copy, so that recovering the real one is left to the next monitor."""
    shutil.rmtree(scratch, ignore_errors=True)
    shutil.copytree(store.parent, scratch)
    with closing(sqlite3.connect(scratch / store.name)) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        if connection.execute("PRAGMA user_version").fetchone() == (0,):
            return 0
        candles, scores = (
            connection.execute(f"SELECT count(*) FROM {table}").fetchone()[0]
            for table in ("candles", "scores")
        )
        assert scores == candles or (candles, scores) == (PAST, 0)
        return candles


def bars_now(store):
    with closing(sqlite3.connect(store, timeout=WAIT_S)) as connection:
        return connection.execute("SELECT count(*) FROM scores").fetchone()[0]


def test_fifty_kills_end_as_an_unbroken_run(home, tmp_path):
    prices, chance, context = market(BARS), random.Random(4), processes()
    save_channels([])
    with LocalExchange(prices, closed_bars=PAST) as exchange:
        source = exchange.source(symbols=ASSETS, history=PAST)
        store = home / f"{market_name(source)}.sqlite"
        arguments = f"--exchange binance --interval 1h --symbols {','.join(ASSETS)} --history {PAST}".split()

        def start():
            process = context.Process(
                target=victim.watch, args=(str(home), [*arguments, "--url", exchange.url]), daemon=True
            )
            process.start()
            return process

        closed, stored = PAST, [0]
        for kill in range(KILLS):
            asked, process = len(exchange.requests), start()
            # Timed by its requests, so that a slow machine still gets past starting up.
            for step in range(1, chance.randrange(1, 7)):
                if stored[-1]:  # Until its first bar is fixed, a later start would be another run.
                    bars = min(chance.randrange(12), (BARS - closed) // (KILLS - kill))
                    exchange.advance(bars)
                    closed += bars
                wait_for(
                    lambda n=asked + 6 * step, p=process: len(exchange.requests) >= n or not p.is_alive()
                )
            if stored[-1] and kill % 3 == 0:  # On a busy machine, the other kills all come before any saving.
                wait_for(lambda n=closed: bars_now(store) == n, WAIT_S)
            time.sleep(chance.uniform(0, 0.04))
            assert process.is_alive(), (home / "err").read_text()
            process.kill()
            process.join()
            stored.append(bars_in_copy(store, tmp_path / "copy"))
        assert stored == sorted(stored)
        assert len(set(stored)) > KILLS // 5

        exchange.advance(BARS - closed)
        process = start()
        wait_for(lambda: bars_now(store) == BARS, WAIT_S)
        process.terminate()
        process.join()

    with closing(Store(source)) as opened:
        saved = opened.open()
        assert opened.problem == ""
    history, alerts = unbroken(prices, Settings())
    assert_same_history(saved.history, replace(history, volumes=saved.history.volumes))
    assert (only(saved.candles, ASSETS).closes == prices.closes).all()
    assert saved.found + saved.raised == alerts
    assert not list(home.glob("*.damaged-*"))
    printed = (home / "out").read_text().splitlines()
    assert len(set(printed)) == len(printed) > 0
    assert set(printed) <= {json_line(alert) for alert in saved.raised}
