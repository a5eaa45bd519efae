"""What is being watched, how fresh it is, and Find."""

import re
import time

from PySide6.QtCore import QStringListModel, Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QCompleter, QLineEdit, QToolTip, QWidget

from services.core.errors import UserError
from services.core.prices import Prices
from services.core.times import SECOND_MS, clock_ms, duration, interval_name
from services.monitor.state import MonitorState
from services.sources.feed import FeedState
from services.sources.spec import DemoSource, ExchangeSource, title
from ui.base.appearance import time_text
from ui.base.icons import icon
from ui.base.session import Session
from ui.base.theme import Role
from ui.base.widgets import Label, Line, action_button, button, literal, row, tip

_FEED_TONES: dict[FeedState, Role] = {
    FeedState.LOADING: "accent",
    FeedState.LIVE: "good",
    FeedState.REPLAY: "accent",
    FeedState.ENDED: "muted",
    FeedState.STALE: "warning",
    FeedState.OFFLINE: "warning",
    FeedState.FAILED: "danger",
}
_WIDEST_SOURCE = 340


class Find(QLineEdit):
    def __init__(self, session: Session) -> None:
        super().__init__(placeholderText="Find SOL, or SOL/AVAX")
        self.setAccessibleName("Find a symbol or a pair")
        self.setFixedWidth(200)
        self.addAction(icon("find"), QLineEdit.ActionPosition.LeadingPosition)
        self._session = session
        self._names = QStringListModel(self)
        completer = QCompleter(self._names, self)
        completer.setCaseSensitivity(Qt.CaseSensitivity.CaseInsensitive)
        completer.setFilterMode(Qt.MatchFlag.MatchContains)
        # Queued, so that the completer has filled in its text before the field is cleared.
        completer.activated.connect(self._jump, Qt.ConnectionType.QueuedConnection)
        self.setCompleter(completer)
        self.returnPressed.connect(self._jump, Qt.ConnectionType.QueuedConnection)
        self._listed: tuple[str, ...] = ()
        session.changed.connect(self._list_names)

    def _list_names(self) -> None:
        assets = self._session.history.assets if self._session.history else ()
        if assets != self._listed:
            self._listed = assets
            self._names.setStringList(list(assets))

    def _jump(self) -> None:
        history, typed = self._session.history, self.text().strip()
        if not history or not typed:
            return
        try:
            names = find_assets(history.prices, typed)
        except UserError as error:
            QToolTip.showText(self.mapToGlobal(self.rect().bottomLeft()), tip(str(error)), self)
            return
        self.clear()
        self.clearFocus()
        if len(names) == 2:
            self._session.select_pair(*names)
        else:
            self._session.select_asset(names[0], "asset")


def find_assets(prices: Prices, typed: str) -> list[str]:
    """One asset, or a pair, whose second leg may be a basket: ``ARB/OP+LDO``.

    Any part of a name will do, if no other name has it.
    """

    def find(text: str) -> str:
        containing = [name for name in prices.assets if text.casefold() in name.casefold()]
        return containing[0] if len(containing) == 1 else prices.assets[prices.column(text)]

    try:
        return [find(typed)]
    except UserError:
        # Names may hold a slash themselves, so the other separators come first.
        typed = re.sub(r"\s*\+\s*", "+", typed)
        words = [word for word in typed.replace(",", " ").split() if word.strip("/")]
        legs = [word.strip("/") for word in words] if len(words) > 1 else typed.split("/")
        if len(legs) != 2:
            raise
        first, second = legs
        return [find(first), "+".join(map(find, [second] if second in prices.assets else second.split("+")))]


class Header(QWidget):
    def __init__(self, session: Session, actions: dict[str, QAction]) -> None:
        super().__init__()
        self._session = session
        self.source = button("", actions["source"].trigger)
        self.source.setIcon(icon("down"))
        self.source.setLayoutDirection(Qt.LayoutDirection.RightToLeft)
        self.source.setToolTip("Choose what to watch")
        self.simulated = Label("SIMULATED PRICES", "flag")
        self.go_live = button("Go live", actions["live"].trigger, primary=True)
        self.feed = Label(look="pill")
        self.quotes = Label(look="pill")
        self.freshness = Line(tone="muted")
        self.search = Find(session)
        tools = (action_button(actions[name]) for name in ("notifications", "settings"))
        parts = (
            self.source,
            self.simulated,
            self.go_live,
            self.feed,
            self.quotes,
            self.freshness,
            self.search,
            *tools,
        )
        layout = row(*parts, spacing=8)
        layout.setStretchFactor(self.freshness, 1)
        for pill in (self.simulated, self.feed, self.quotes):
            layout.setAlignment(pill, Qt.AlignmentFlag.AlignVCenter)
        self.setLayout(layout)

    def refresh(self) -> None:
        state = self._session.state
        name = title(state.source) if state else "Choose a source"
        shown = self.source.fontMetrics().elidedText(name, Qt.TextElideMode.ElideMiddle, _WIDEST_SOURCE)
        self.source.setText(literal(shown))
        self.simulated.setVisible(state is not None and isinstance(state.source, DemoSource))
        self.go_live.setVisible(state is None or not isinstance(state.source, ExchangeSource))
        self.feed.setVisible(state is not None)
        self.freshness.setText(self._freshness(state) if state else "")
        self._show_quote_age()
        if state and self._session.cursor_ms is not None:
            self.feed.say("PAST", "past")
        elif state:
            self.feed.say(state.status.state.upper(), _FEED_TONES[state.status.state])

    def _show_quote_age(self) -> None:
        """Warn once all quotes are stale, as stops then wait for the close."""
        quotes = self._session.quotes
        stopped = bool(quotes.stale) and len(quotes.stale) == len(quotes.newest)
        self.quotes.setVisible(stopped)
        if stopped:
            age_ms = clock_ms() - max(each.received_ms for each in quotes.newest.values())
            self.quotes.say(f"NO QUOTES FOR {duration(age_ms).upper()}", "warning")
            self.quotes.setToolTip("Until they return, your stops are checked at each close only.")

    def _freshness(self, state: MonitorState) -> str:
        status, facts = state.status, []
        if snapshot := self._session.snapshot:
            history = snapshot.history
            newest = time_text(int(history.times[-1]), history.interval_ms)
            facts.append(f"Newest {interval_name(history.interval_ms)} bar {newest}")
            if status.state in (FeedState.LIVE, FeedState.REPLAY, FeedState.STALE):
                facts.append(f"{status.fresh}/{len(history.assets)} fresh")
            if snapshot.settings.pinned_ms:
                facts.append("reference pinned")
        if status.next_at_ms is not None:
            waiting = "next bar" if status.state == FeedState.LIVE else "next try"
            facts.append(f"{waiting} {countdown(status.next_at_ms / SECOND_MS - time.time())}")
        if state.scoring is not None and state.news_from_ms is not None:
            facts.append(f"scoring {state.scoring:.0%}")
        return "  ·  ".join(facts)


def countdown(seconds: float) -> str:
    if seconds <= 0:
        return "due"
    hours, rest = divmod(int(seconds) + 1, 3_600)
    minutes, rest = divmod(rest, 60)
    return f"in {hours}:{minutes:02}:{rest:02}" if hours else f"in {minutes}:{rest:02}"
