"""How long the window takes to show a hedge and the book's risk.

xvfb-run -a python -m benchmarks.desk_clicks PATH ASSETS
"""

import sys
import time
from collections.abc import Callable

from benchmarks.common import complete_slice, read_panel
from benchmarks.driving import is_scored, replay, running_window, settle, wait
from services.book.changes import Add
from services.book.recording import open_position
from services.core.positions import Order
from services.sources.spec import FileSource
from ui.base.session import WHOLE_BOOK
from ui.shell.window import Window

_BARS = 1_500
_POSITIONS = 10
_STANDING_STILL = 1e-4


def click(window: Window, name: str, action: Callable[[], object], shown: Callable[[], object]) -> None:
    settle(window)
    began, began_cpu = time.perf_counter(), time.process_time()
    action()
    wait(window, shown)
    print(f"{name}: {time.perf_counter() - began:.3f} s, and {time.process_time() - began_cpu:.3f} s of CPU.")


def main(path: str, assets: str) -> None:
    prices = complete_slice(read_panel(path), int(assets), _BARS + 1)
    names, closes = prices.assets, prices.closes[_BARS - 1].tolist()
    orders = [Order(names[n], (-1) ** n * 5_000 / closes[n]) for n in range(2 * _POSITIONS)]
    positions = tuple(open_position(prices[:_BARS], orders[n : n + 2]) for n in range(0, len(orders), 2))
    with running_window(lambda *_: replay(prices, _BARS, _STANDING_STILL)) as window:
        session, hedge, risk = window.session, window.inspector.pages["hedge"], window.book.pages["risk"]
        window.watching.watch(FileSource((path,)))
        wait(window, lambda: is_scored(window))
        session.send(Add(positions))
        wait(window, lambda: session.book.reviews)

        def hedged(subject: str) -> Callable[[], object]:
            return lambda: hedge.answer and hedge.answer.subject.casefold() == subject.casefold()

        click(
            window, "A bar's first hedge", lambda: session.select_asset(names[0], "hedge"), hedged(names[0])
        )
        click(window, "Its next", lambda: session.select_asset(names[1], "hedge"), hedged(names[1]))
        click(window, "The book's hedge", lambda: session.want_hedge(WHOLE_BOOK), hedged(WHOLE_BOOK))
        click(window, "The book's risk", lambda: session.page_wanted.emit("risk"), lambda: risk.risk)


if __name__ == "__main__":
    main(*sys.argv[1:])
