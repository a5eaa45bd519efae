"""Panels that show the result of background work on the bars on show."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeVar

from PySide6.QtCore import QTimer

from services.book.risk import with_held
from services.core.prices import Prices
from services.engine.history import History
from services.sources.feed import MarketTerms
from ui.base.panel import Panel
from ui.base.session import Session
from ui.base.tasks import Job, Task

_NOTICE_DELAY_MS = 120
_Result = TypeVar("_Result")


@dataclass(frozen=True)
class DeskBars:
    """The bars that a question is about. Equal ones share their work: see `markets`."""

    history: History
    terms: MarketTerms | None = field(hash=False)
    held: Prices | None = None
    """Of the book's assets, where the watchlist lacks some."""

    @classmethod
    def of(cls, session: Session, history: History | None = None, with_book: bool = False) -> "DeskBars":
        """The bars of `history`, or by default those up to the bar on show."""
        history, book = history or session.history, session.book
        assert history
        return cls(
            history,
            session.terms,
            book.prices if with_book and book.held_assets - set(history.assets) else None,
        )

    @property
    def prices(self) -> Prices:
        """The closes, with the market's funding and lots."""
        prices = self.terms.added_to(self.history.prices) if self.terms else self.history.prices
        return prices if self.held is None else with_held(prices, self.held)


class BarTask(Task):
    """Runs work on the bars on show. The answer for earlier bars may stand in meanwhile, but no other."""

    _asked: tuple[object, int] | None = None

    def ask(
        self,
        session: Session,
        question: object,
        work: Callable[[Job], _Result],
        done: Callable[[_Result], object],
        failed: Callable[[str], object],
    ) -> bool:
        """Start the work. Returns True if the answer on show is now wrong, and not merely old."""
        assert session.history
        subject = (question, session.history.assets, session.history.interval_ms)
        time_ms = int(session.history.times[-1])
        is_new = self._asked is None or subject != self._asked[0] or time_ms < self._asked[1]
        self._asked = subject, time_ms
        (self.start if is_new else self.follow)(work, done, failed)
        return is_new

    def cancel_all(self) -> None:
        self._asked = None
        self.cancel()


class DeskPanel(Panel):
    """A panel whose content is the answer to one background question."""

    def __init__(self, session: Session, title: str, hint: str) -> None:
        super().__init__(session, title, hint)
        self.task = BarTask(self)
        self._waiting_for = ""
        # Most answers come within a frame or two, and a notice would only flicker.
        self._notice_delay = QTimer(self, singleShot=True, interval=_NOTICE_DELAY_MS)
        self._notice_delay.timeout.connect(lambda: self.show_loading(self._waiting_for))

    def ask(
        self, question: object, doing: str, work: Callable[[Job], _Result], done: Callable[[_Result], object]
    ) -> None:
        def deliver(result: _Result) -> None:
            self._notice_delay.stop()
            # The source may have changed since, and the panel not been told yet.
            if self.session.history:
                done(result)

        if self.task.ask(self.session, question, work, deliver, self.show_failed):
            self._waiting_for = doing
            self._notice_delay.start()

    def show_failed(self, detail: str, headline: str = "This could not be worked out") -> None:
        self._notice_delay.stop()
        super().show_failed(detail, headline)

    def drop_question(self) -> None:
        self._notice_delay.stop()
        self.task.cancel_all()

    def show_no_prices(self) -> None:
        self.drop_question()
        super().show_no_prices()
