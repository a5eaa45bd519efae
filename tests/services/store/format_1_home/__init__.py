"""A whole home folder as release 0.1.0 wrote it, and the simulated prices behind it. Never regenerate it.

Its monitor scored `PAST` bars as history. Then three positions were recorded and ADA was muted, and it took
the bars up to `STORED` as news, one at a time. The webhook failed from bar 224. Last, SOL's break was
acknowledged, and the monitor was stopped in good order. The `.sql` files are dumps of the SQLite files.
"""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np

from services.core.prices import Prices
from services.core.settings import Settings
from services.core.times import HOUR_MS
from services.sources.spec import ExchangeSource

ASSETS = ("ADA", "BTC", "DOT", "ETH", "SOL", "XRP")
SOURCE = ExchangeSource("binance", "1h", symbols=ASSETS, history=200, url="http://127.0.0.1:9")
"""Never contacted: bring a feed, as `Rig` does."""
SETTINGS = Settings(reference_bars=120, recent_bars=16, penalty=0.2)
PAST, STORED, BARS = 200, 232, 320
LATER_STOP_BAR = 260
"""The first close at which `HEALTHY` is past its stop. It never comes back."""

HEALTHY, STOPPED, STAR, ON_DEMO = "7866059e9a8b", "2239808a8e11", "1149c36babac", "4be28b154d75"
POSITIONS = {
    HEALTHY: (("ETH", 2.24, 2234.47638), ("BTC", -0.123, 40656.95393)),
    STOPPED: (("SOL", 51.4, 97.30008), ("DOT", -646.0, 7.74335)),
    STAR: (("ADA", None, None), ("BTC", None, None)),
}
"""Each leg's asset, quantity and price, entered at the last bar of the past."""
LEVELS = {HEALTHY: (2, 0.5, 4), STOPPED: (2, 0.5, 4), STAR: (2.5, 0.5, 5)}
"""Entry, exit and stop."""
DEMO_POSITIONS = {ON_DEMO: (("simOak", 66.4, 75.26777593067779), ("simElm", -10.0, 497.909673509777))}
MUTED = {"ADA"}
ACKNOWLEDGED, UNACKNOWLEDGED = "SOL@2024-01-09T16:00:00+00:00", "XRP@2024-01-10T12:00:00+00:00"
"""The two breaks that are open."""
NEWS = (
    (205, "pair", "SOL/DOT crossed its entry level of 2: the z-score is -3.6."),
    (206, "pair", "SOL/DOT crossed its stop level of 4: the z-score is -8.9."),
    (207, "pair", "SOL/DOT: the hedge has broken."),
    (208, "break", "SOL turned against DOT and XRP"),
    (226, "pair", "ADA/BTC crossed its entry level of 2.5: the z-score is +2.6."),
    (228, "break", "XRP ran ahead of BTC and ADA"),
    (228, "pair", "ADA/BTC crossed its exit level of 0.5: the z-score is -0.2."),
)
"""Every stored alert: its bar, its kind, and how its sentence begins."""

CHANNELS = {"desktop": "Desktop", "e9b24100": "My bot", "dac42a8f": "Telegram"}
"""Names by id. Telegram is off."""
OWED = ("e9b24100", UNACKNOWLEDGED)
"""The channel and the incident of the one undelivered notification."""
PREFERENCES = {
    "source": SOURCE,
    "settings": SETTINGS,
    "watchlists": {"Majors": SOURCE},
    "theme": "dark",
    "local_time": False,
}


def lay_out(home, webhook="http://127.0.0.1:9/hook"):
    """Writes the folder. `webhook` becomes the address of "My bot"."""
    here = Path(__file__).parent
    for dump in here.glob("*.sql"):
        with closing(sqlite3.connect(home / f"{dump.stem}.sqlite")) as connection:
            connection.executescript(dump.read_text())
            connection.execute("PRAGMA journal_mode = WAL")
    shutil.copy(here / "preferences.json", home)
    channels = (here / "notifications.json").read_text()
    (home / "notifications.json").write_text(channels.replace("http://127.0.0.1:9/hook", webhook))


def prices():
    """All `BARS` bars: one market factor, own parts that revert, and three slides of eight bars."""
    # numpy promises never to change this generator's stream.
    shocks = np.random.RandomState(1).standard_normal((BARS, 1 + len(ASSETS)))
    own = np.zeros((BARS, len(ASSETS)))
    for bar in range(1, BARS):
        own[bar] = 0.8 * own[bar - 1] + 0.002 * shocks[bar, 1:]
    for asset, bar, step in (("SOL", 205, -0.02), ("XRP", 226, 0.03), ("ETH", LATER_STOP_BAR, -0.02)):
        own[bar:, ASSETS.index(asset)] += step * np.minimum(np.arange(1, BARS + 1 - bar), 8)
    logs = np.cumsum(0.008 * shocks[:, :1], axis=0) + own
    closes = np.round([0.6, 42_000, 8, 2_300, 100, 0.62] * np.exp(logs), 5)
    return Prices(1_704_067_200_000 + HOUR_MS * np.arange(BARS, dtype=np.int64), ASSETS, closes, HOUR_MS)
