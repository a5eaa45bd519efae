"""Makes the pictures in docs/images from the demo, by taking the tour.

xvfb-run -a -s '-screen 0 1600x1000x24' python -m docs.screenshots
"""

from pathlib import Path
from queue import SimpleQueue

import numpy as np
from PySide6.QtGui import QImage, QPainter
from PySide6.QtWidgets import QWidget

from benchmarks.driving import is_scored, running_window, settle, wait
from services.book.changes import Add
from services.book.recording import open_position
from services.book.review import Condition
from services.core.alerts import Alert, Kind
from services.core.positions import Order
from services.core.prices import Prices
from services.core.settings import Settings
from services.engine.engine import Engine
from services.sources import demo
from services.sources.replay import ReplayFeed
from services.sources.spec import DemoSource
from ui.base.appearance import colour
from ui.book.dialogs import PositionDialog, RulesDialog
from ui.shell.window import Window

IMAGES = Path(__file__).parent / "images"
SIZE = (1_440, 860)
_BARS_AFTER_ALERT = 10
_TOUR_STOP = 50
_LEG_VALUE = 5_000
_BARS_HELD = 12
_FLAG_MARGIN = 4


class SteppedDemo:
    """The demo's bars, each played only when it is asked for."""

    def __init__(self, prices: Prices, past_bars: int) -> None:
        self.played, self._prices = prices[:past_bars], prices
        self._queue = SimpleQueue[Prices | None]()
        self.feed = ReplayFeed(lambda _: (prices[:past_bars], iter(self._queue.get, None)), "", 1_000)

    def step(self, window: Window) -> None:
        self.played = self._prices[: len(self.played) + 1]
        self._queue.put(self.played[-1:])
        newest_ms, session = self.played.times[-1], window.session
        wait(window, lambda: session.state and session.state.newest_ms == newest_ms)
        wait(window, lambda: all(review.bar_ms == newest_ms for review in session.book.reviews))

    def end(self) -> None:
        self._queue.put(None)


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


def flagged(window: Window, part: QWidget) -> QImage:
    """One part of the window, below the header's flag that says that its prices are simulated."""
    flag, picture = window.header.simulated.grab(), part.grab()
    top = flag.height() + 2 * _FLAG_MARGIN
    image = QImage(picture.width(), top + picture.height(), QImage.Format.Format_RGB32)
    image.fill(colour("surface"))
    with QPainter(image) as painter:
        painter.drawPixmap(_FLAG_MARGIN, _FLAG_MARGIN, flag)
        painter.drawPixmap(0, top, picture)
    return image


def save(window: Window, name: str, part: QWidget | None = None) -> None:
    settle(window)
    image = flagged(window, part) if part else window.grab().toImage()
    if not with_palette(image).save(str(IMAGES / f"{name}.png"), quality=0):
        raise SystemExit(f"{name}.png could not be written.")


def take_tour(window: Window, market: SteppedDemo, alert: Alert) -> None:
    session = window.session
    session.select_asset(alert.asset, "asset")
    save(window, "window")
    session.select_asset(demo.PAIRS[0][0], "hedge")
    save(window, "hedge")
    window.inspector.pages["hedge"].record.click()
    wait(window, lambda: window.findChildren(PositionDialog))
    window.findChildren(PositionDialog)[0].save_button.click()
    wait(window, lambda: session.book.reviews)
    dialog = RulesDialog(session, session.book.reviews[0].position, window)
    ticked, level = dialog.form.fields["stop_loss"]
    ticked.setChecked(True)
    level.setValue(_TOUR_STOP)
    dialog.open()
    save(window, "rules", dialog)
    dialog.save_button.click()
    wait(window, lambda: session.book.reviews[0].position.rules.stop_loss)
    while session.book.reviews[0].condition is not Condition.PAST_STOP:
        market.step(window)
    save(window, "stop")


def add_pairs(window: Window, prices: Prices) -> None:
    """Records the demo's other pairs as held for some bars, so that the book has several positions."""
    entry = prices[:-_BARS_HELD]
    for pair in demo.PAIRS[1:]:
        quantities = np.round([_LEG_VALUE, -_LEG_VALUE] / entry.select(pair).closes[-1], 1).tolist()
        orders = [Order(*leg) for leg in zip(pair, quantities, strict=True)]
        position = open_position(prices, orders, int(entry.times[-1]))
        window.session.send(Add((position,)))
    wait(window, lambda: len(window.session.book.reviews) == len(demo.PAIRS))
    window.session.show_position(position.id)


def show_pages(window: Window, market: SteppedDemo, alert: Alert) -> None:
    session = window.session
    add_pairs(window, market.played)
    for page in ("positions", "risk", "market", "scanner"):
        session.page_wanted.emit(page)
        save(window, page, window.docks.by_name["Book"])
    window.book.set_folded(True)
    window.commands.choose_theme("light")
    session.travel(alert.time_ms - 30 * demo.INTERVAL_MS)
    session.select_pair(*demo.PAIRS[0])
    save(window, "pair")


def main() -> None:
    prices = demo.demo_prices()
    alert = first_played_break(prices)
    market = SteppedDemo(prices, len(prices.until(alert.time_ms)) + _BARS_AFTER_ALERT)
    with running_window(lambda *_: market.feed, SIZE) as window:
        try:
            window.commands.choose_utc(True)
            window.commands.choose_theme("dark")
            window.watching.watch(DemoSource())
            wait(window, lambda: is_scored(window))
            take_tour(window, market, alert)
            show_pages(window, market, alert)
        finally:
            market.end()


if __name__ == "__main__":
    main()
