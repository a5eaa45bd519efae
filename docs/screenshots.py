"""Makes the pictures in docs/images from the demo.

xvfb-run -a -s '-screen 0 1600x1000x24' python -m docs.screenshots
"""

from pathlib import Path

import numpy as np
from PySide6.QtGui import QImage

from benchmarks.driving import is_scored, replay, running_window, settle, wait
from services.core.alerts import Alert, Kind
from services.core.prices import Prices
from services.core.settings import Settings
from services.engine.engine import Engine
from services.sources import demo
from services.sources.spec import DemoSource
from ui.shell.window import Window

IMAGES = Path(__file__).parent / "images"
SIZE = (1_440, 860)
_BARS_AFTER_ALERT = 10
_STANDING_STILL = 1e-4


def first_played_break(prices: Prices) -> Alert:
    event = demo.scripted(demo.PAST_EPISODES)
    assert event
    alerts = Engine(prices.assets, prices.interval_ms, Settings()).advance(prices)
    played_ms = prices.times[demo.PAST_EPISODES * demo.EPISODE_BARS]
    return next(
        a for a in alerts if (a.kind, a.asset) == (Kind.BREAK, event.asset) and a.time_ms >= played_ms
    )


def with_palette(image: QImage) -> QImage:
    """A far smaller file: the commonest colours, and then one for each group of like ones."""
    shades, counts = np.unique(np.frombuffer(image.constBits(), np.uint32), return_counts=True)
    ranked = shades[np.argsort(-counts)]
    _, firsts = np.unique(ranked & 0xF0F0F0, return_index=True)
    palette = [*ranked[:32].tolist(), *ranked[np.sort(firsts[firsts >= 32])].tolist()]
    return image.convertToFormat(QImage.Format.Format_Indexed8, palette[:256])


def save(window: Window, name: str) -> None:
    settle(window)
    if not with_palette(window.grab().toImage()).save(str(IMAGES / f"{name}.png"), quality=0):
        raise SystemExit(f"{name}.png could not be written.")


def main() -> None:
    prices = demo.demo_prices()
    alert = first_played_break(prices)
    bars = len(prices.until(alert.time_ms)) + _BARS_AFTER_ALERT
    with running_window(lambda *_: replay(prices, bars, _STANDING_STILL), SIZE) as window:
        window.commands.choose_utc(True)
        window.commands.choose_theme("dark")
        window.watching.watch(DemoSource())
        wait(window, lambda: is_scored(window))
        window.session.select_asset(alert.asset, "asset")
        save(window, "window")
        window.session.select_asset(demo.PAIRS[0][0], "hedge")
        save(window, "hedge")
        window.inspector.pages["hedge"].record.click()
        wait(window, lambda: window.session.book.reviews)
        save(window, "book")
        window.book.set_folded(True)
        window.commands.choose_theme("light")
        window.session.travel(alert.time_ms - 30 * prices.interval_ms)
        window.session.select_pair(*demo.PAIRS[0])
        save(window, "pair")


if __name__ == "__main__":
    main()
