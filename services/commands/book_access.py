"""How a command reads and changes a market's book."""

import sys
from contextlib import closing

from services.book.changes import BookChange
from services.commands.output import progress_bar
from services.core.errors import UserError
from services.core.events.book import BookRestored
from services.monitor.bookkeeper import Bookkeeper
from services.sources.opening import load_held
from services.sources.spec import ExchangeSource, Source
from services.store.choices import Choices
from services.wording.alerts import reason


def open_book(source: Source) -> Bookkeeper:
    """Open the book as it was last saved. Any damage that is found is told on stderr."""
    keeper = Bookkeeper(source)
    if keeper.unreadable:
        raise UserError(keeper.unreadable)
    with closing(Choices(source)) as choices:
        keeper.acknowledged = choices.acknowledged
    for alert in keeper.take_news():
        if isinstance(alert.event, BookRestored):
            print(reason(alert), file=sys.stderr)
    return keeper


def priced_book(source: Source, keeper: Bookkeeper | None = None, first_ms: int | None = None) -> Bookkeeper:
    """Follow the book to the newest close, in memory alone. If the exchange fails, saved prices stand.

    `first_ms` asks for prices from that time on, if it is earlier than the book needs.
    """
    keeper = keeper or open_book(source)
    if wanted := {asset: min(time_ms, first_ms or time_ms) for asset, time_ms in keeper.wanted().items()}:
        try:
            with progress_bar() as progress:
                keeper.take_held(load_held(source, wanted, progress))
        except UserError as error:
            if not isinstance(source, ExchangeSource):
                raise
            print(f"{error} These are the last prices that were saved.", file=sys.stderr)
        keeper.catch_up()
    return keeper


def change_book(keeper: Bookkeeper, change: BookChange, source: Source | None = None) -> None:
    """Make and save a change. With a `source`, missed bars are followed first, under the old rules."""
    if source:
        priced_book(source, keeper)
    keeper.step(change)
    if keeper.unsaved:
        raise UserError(f"Nothing was changed. {keeper.unsaved}")
