"""What all panels share: the monitor's newest state, one selection and one time cursor. GUI thread only."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np
from PySide6.QtCore import QObject, Signal

from services.book.review import BookView
from services.core.alerts import Alert, Kind
from services.core.events.book import PositionEvent
from services.core.positions import Position
from services.core.prices import Prices
from services.core.quotes import LiveQuotes
from services.engine.history import History
from services.engine.snapshot import BarView, Snapshot
from services.monitor.commands import Command
from services.monitor.state import MonitorState
from services.sources.feed import MarketTerms
from services.store.preferences import PreferenceFile
from ui.base.tasks import Task

if TYPE_CHECKING:
    from services.monitor.monitor import Monitor

Page = Literal[
    "asset",
    "chart",
    "pair",
    "hedge",
    "positions",
    "risk",
    "journal",
    "profit",
    "rules",
    "market",
    "scanner",
    "backtest",
]

WHOLE_BOOK = "the whole book"

_NO_BOOK, _NO_QUOTES = BookView(), LiveQuotes()


@dataclass(frozen=True)
class Selection:
    asset: str | None = None
    partner: str | None = None
    """An asset, or a basket such as ``OP+LDO``."""
    alert: Alert | None = None

    @property
    def pair(self) -> tuple[str, str] | None:
        return (self.asset, self.partner) if self.asset and self.partner else None


class Session(QObject):
    """Panels read the attributes and call the methods. A test can call `show_state` itself."""

    changed = Signal()
    page_wanted = Signal(str)
    """Emit it with a `Page` to bring that page to the front."""

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.preferences = PreferenceFile()
        self.monitor: Monitor | None = None
        self.state: MonitorState | None = None
        self.history: History | None = None
        """Never empty, and ends at the bar on show. The same object until that bar changes."""
        self.view: BarView | None = None
        """The networks at the last bar of `history`."""
        self.view_problem = ""
        self.selection = Selection()
        """Names only assets of `history`."""
        self.cursor_ms: int | None = None
        """None follows the newest bar. After a jump, `history` and `view` catch up together."""
        self.wanted_position: str | None = None
        self.wanted_hedge: str | None = None
        self.hedge: tuple[str, ...] = ()
        """The held assets and then the legs of the hedge on show."""
        self._refit = Task(self)

    @property
    def snapshot(self) -> Snapshot | None:
        """The newest, wherever the cursor is. None until it has a bar."""
        snapshot = self.state.snapshot if self.state else None
        return snapshot if snapshot and len(snapshot.history) else None

    @property
    def book(self) -> BookView:
        return self.state.book if self.state else _NO_BOOK

    @property
    def quoted_book(self) -> BookView:
        """The book at its newest prices. It changes every few seconds, so keep heavy work on `book`."""
        return (self.state and self.state.quoted_book) or self.book

    @property
    def quotes(self) -> LiveQuotes:
        """None at all while the cursor is in the past."""
        return self.state.quotes if self.state and self.cursor_ms is None else _NO_QUOTES

    @property
    def terms(self) -> MarketTerms | None:
        return self.state.terms if self.state else None

    @property
    def prices(self) -> Prices:
        """Those of `history`, with the market's funding and lots."""
        assert self.history
        return self.terms.added_to(self.history.prices) if self.terms else self.history.prices

    def send(self, command: Command) -> None:
        if self.monitor:
            self.monitor.send(command)

    def show_position(self, position_id: str) -> None:
        """Bring up the book with this position selected, as soon as the book has it."""
        self.wanted_position = position_id
        self.page_wanted.emit("positions")
        self.changed.emit()

    @property
    def lit_assets(self) -> tuple[str, ...]:
        """What the network and the heatmap single out: the hedge on show, or else the selection."""
        chosen = (self.selection.asset, *self._leg_assets(self.selection.partner))
        return tuple(
            name for name in self.hedge or chosen if name and self.history and name in self.history.assets
        )

    def want_hedge(self, subject: str) -> None:
        """Bring up the Hedge page for a position's id, or for `WHOLE_BOOK`."""
        self.wanted_hedge = subject
        self.page_wanted.emit("hedge")
        self.changed.emit()

    def light_hedge(self, assets: tuple[str, ...]) -> None:
        if assets != self.hedge:
            self.hedge = assets
            self.changed.emit()

    def show_state(self, state: MonitorState | None) -> None:
        earlier = self.snapshot
        self.state = state
        newest = self.snapshot
        if newest is None:
            self.cursor_ms = None
            self._refit.cancel()
            self._show(None, None)
        elif earlier is None or _basis(earlier) != _basis(newest) or not self._cursor_is_kept(newest):
            self._catch_up(newest)
        elif self.cursor_ms is None and not _same_bars(self.history, newest.history):
            self._show(newest.history, newest.view)
        else:
            self.changed.emit()

    def travel(self, time_ms: int | None) -> None:
        """Move the cursor to the bar that holds `time_ms`. None, or the newest bar, returns to live."""
        if snapshot := self.snapshot:
            self.cursor_ms = time_ms
            self._catch_up(snapshot)

    def hold(self) -> None:
        """Stay at the bar on show while newer ones arrive."""
        if self.history and self.cursor_ms is None:
            self.cursor_ms = int(self.history.times[-1])
            self.changed.emit()

    def select_asset(self, asset: str | None, page: Page | None = None) -> None:
        """Pairs the asset with its strongest neighbour."""
        self._select(Selection(asset, self._strongest_neighbour(asset)), page)

    def select_pair(self, asset: str, partner: str) -> None:
        alert = self.selection.alert if asset == self.selection.asset else None
        self._select(Selection(asset, partner if partner != asset else None, alert), "pair")

    def select_alert(self, alert: Alert) -> None:
        """Travels to the alert's bar, and shows its cause."""
        self.travel(alert.time_ms)
        pair = alert.related if alert.kind == Kind.PAIR and len(alert.related) == 2 else None
        if isinstance(event := alert.event, PositionEvent):
            self.show_position(event.position.id)
            held = [each for each in self.book.book.positions if each.id == event.position.id]
            pair = (self.pair_of(held[0]) if held else None) or pair
        if pair:
            self._select(Selection(pair[0], pair[1], alert), "pair")
            return
        others = [name for name in alert.related if alert.asset and name != alert.asset]
        partner = others[0] if others else self._strongest_neighbour(alert.asset)
        self._select(Selection(alert.asset, partner, alert), "asset")

    def pair_of(self, position: Position) -> tuple[str, str] | None:
        """The position's legs, or None unless the Pair page can show them."""
        history, spread = self.history, position.spread
        if history and spread and len(spread.a.assets) == 1 and set(spread.assets) <= set(history.assets):
            return spread.a.name, spread.b.name
        return None

    def _select(self, selection: Selection, page: Page | None) -> None:
        self.selection = self._within_watchlist(selection)
        if page:
            self.page_wanted.emit(page)
        self.changed.emit()

    def _within_watchlist(self, selection: Selection) -> Selection:
        assets = self.history.assets if self.history else ()
        if selection.asset not in assets:
            return Selection(alert=selection.alert if assets else None)
        if not self._leg_assets(selection.partner):
            return Selection(selection.asset, self._strongest_neighbour(selection.asset), selection.alert)
        return selection

    def _leg_assets(self, leg: str | None) -> tuple[str, ...]:
        """Those of an asset or a basket. Empty unless the watchlist has them all."""
        assets = self.history.assets if self.history else ()
        names = (leg,) if leg and leg in assets else tuple((leg or "").split("+"))
        return names if set(names) <= set(assets) else ()

    def _strongest_neighbour(self, asset: str | None) -> str | None:
        if not self.history or not self.view or asset not in self.history.assets:
            return None
        links = np.abs(self.view.reference.partial[self.history.assets.index(asset)])
        return self.history.assets[int(links.argmax())] if links.any() else None

    def _cursor_is_kept(self, snapshot: Snapshot) -> bool:
        return self.cursor_ms is None or self.cursor_ms >= snapshot.history.times[0]

    def _catch_up(self, snapshot: Snapshot) -> None:
        history = snapshot.history
        bar = len(history) - 1 if self.cursor_ms is None else history.bar_at(self.cursor_ms)
        if bar == len(history) - 1:
            self.cursor_ms = None
            self._refit.cancel()
            self._show(history, snapshot.view)
            return
        self.cursor_ms = int(history.times[bar])
        past = history[: bar + 1]
        if not self.history or self.history.assets != history.assets:
            self._refit.cancel()
            self._show(past, None)
        self._refit.follow(
            lambda job: _view_at(snapshot, bar),
            lambda view: self._show(past, view),
            lambda problem: self._show(past, None, problem),
        )
        self.changed.emit()

    def _show(self, history: History | None, view: BarView | None, problem: str = "") -> None:
        self.history, self.view, self.view_problem = history, view, problem
        self._select(self.selection, None)


def _basis(snapshot: Snapshot) -> object:
    """What decides the results of any one bar."""
    return (
        snapshot.settings,
        snapshot.history.assets,
        snapshot.history.interval_ms,
        snapshot.deferred_bars,
    )


def _same_bars(shown: History | None, newest: History) -> bool:
    return shown is not None and len(shown) == len(newest) and shown.times[-1] == newest.times[-1]


def _view_at(snapshot: Snapshot, bar: int) -> BarView | None:
    from services.engine.views import view_at

    return view_at(snapshot, bar)
