"""The list of incidents and notices, and the track record of the loud alerts."""

from collections.abc import Callable

from PySide6.QtCore import QModelIndex, Qt
from PySide6.QtGui import QKeyEvent, QResizeEvent
from PySide6.QtWidgets import QAbstractItemView, QLineEdit, QMenu, QTreeView

from services.core.alerts import Alert, Kind, Severity
from services.core.incidents import Incident, Subject
from services.core.times import iso
from services.engine.track_record import track_record
from services.wording.alerts import reason, subject
from services.wording.market import TROUBLE_WORDS, track_record_words
from ui.alerts.cards import CardPainter, EntryList
from ui.alerts.incidents import acknowledge, incident_of, matches, toggle_mute
from ui.base.appearance import appearance
from ui.base.panel import Panel
from ui.base.session import Session
from ui.base.tasks import Task
from ui.base.widgets import Choice, Label, button, column, row, tip

_FILTERS: dict[str, Callable[[Incident], bool]] = {
    "All": lambda entry: True,
    "Assets": lambda entry: entry.subject is Subject.ASSET,
    "Major": lambda entry: entry.latest.severity >= Severity.MAJOR,
    "Critical": lambda entry: entry.latest.severity >= Severity.CRITICAL,
    "Held": lambda entry: entry.latest.held,
    "Pairs": lambda entry: entry.latest.kind == Kind.PAIR,
    "Notices": lambda entry: entry.latest.kind in (Kind.DATA, Kind.MARKET),
}
_HINT = "The most urgent are on top."
_STEP_KEYS = (Qt.Key.Key_Up, Qt.Key.Key_Down, Qt.Key.Key_Return, Qt.Key.Key_Enter)


class _Cards(QTreeView):
    """A flat tree measures only the rows in sight, where a list would measure thousands."""

    def __init__(self, model: EntryList) -> None:
        super().__init__(headerHidden=True, rootIsDecorated=False, itemsExpandable=False)
        self.setObjectName("cards")
        self.setModel(model)
        self.setItemDelegate(CardPainter(model, self))
        self.setVerticalScrollMode(QAbstractItemView.ScrollMode.ScrollPerItem)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if event.size().width() != event.oldSize().width():
            self.scheduleDelayedItemsLayout()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        super().keyPressEvent(event)
        if event.key() in _STEP_KEYS and self.currentIndex().isValid():
            self.clicked.emit(self.currentIndex())


class AlertsPanel(Panel):
    def __init__(self, session: Session) -> None:
        super().__init__(session, "Alerts", _HINT)
        self.kinds = Choice(_FILTERS, "Which alerts to list")
        self.search = QLineEdit(placeholderText="Filter: SOL, Nov 2022…", clearButtonEnabled=True)
        self.search.setAccessibleName("Filter alerts")
        self.model = EntryList()
        self.cards = _Cards(self.model)
        self.nothing = Label(tone="muted", wrap=True)
        self.nothing.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.cards.setLayout(column(self.nothing))
        self.record = Label(look="small", tone="muted", wrap=True)
        self.record.setToolTip(tip(TROUBLE_WORDS))
        self._counting = Task(self)
        self._counted: tuple[object, ...] = ()
        self._painted: tuple[object, ...] = ()
        self.acknowledge = button("Acknowledge", self._acknowledge)
        self.mute = button("Mute", lambda: toggle_mute(session, self._alert.asset if self._alert else None))
        self.tools.addWidget(self.kinds)
        self.body.setLayout(column(self.search, self.cards, self.record, row(self.acknowledge, self.mute)))
        self.setMinimumWidth(250)
        self._listed: tuple[object, ...] = ()
        self._alert: Alert | None = None
        self.kinds.changed.connect(self.redraw)
        self.search.textChanged.connect(self.redraw)
        self.cards.clicked.connect(self._choose)

    def inputs(self) -> tuple[object, ...]:
        state, snapshot = self.session.state, self.session.snapshot
        assert state and snapshot
        marks = state.incidents, state.calling, state.book.held_assets
        is_scored = state.scoring is None
        return marks, self.session.selection.alert, self.session.cursor_ms, is_scored, self.session.history

    def draw(self) -> None:
        state = self.model.state = self.session.state
        assert state
        urgent = [each for each in state.calling if each.severity >= Severity.MAJOR]
        listed = ((state.incidents, urgent), self.kinds.currentText(), self.search.text())
        if listed != self._listed:
            on_top = set(map(id, urgent))
            everything = [*urgent, *(each for each in reversed(state.incidents) if id(each) not in on_top)]
            found = self._matching(everything)
            self._list(found, keep_place=listed[1:] == self._listed[1:])
            self._listed = listed
            if len(found) < len(everything):
                self.hint.say(f"Filtered: {len(found):,} of {len(everything):,} shown.", "warning")
            else:
                self.hint.say(_HINT, "muted")
        self.nothing.setVisible(not self.model.entries)
        self.nothing.setText("No alert matches." if state.alerts else "No alerts so far.")
        self._count_record()
        self._follow_cursor()
        self._mark_selected()
        # Most bars change no card.
        if (painted := (self.inputs()[:-1], appearance().utc)) != self._painted:
            self._painted = painted
            self.cards.viewport().update()
        self.show_content()

    def show_no_prices(self) -> None:
        """A filter that was left from one source must not hide the alerts of the next."""
        self.search.clear()
        self.kinds.setCurrentIndex(0)
        super().show_no_prices()

    def listed_alerts(self) -> list[Alert]:
        """Oldest first: those that pass the filters, whether or not the panel is visible."""
        state = self.session.state
        return [entry.latest for entry in self._matching(list(state.incidents if state else ()))]

    def add_exports(self, menu: QMenu) -> None:
        self.add_table_export(menu, "Alerts", self.cells)

    def cells(self) -> list[list[object]]:
        def cells_of(entry: Incident) -> list[object]:
            alert = entry.latest
            since = "" if alert.since_ms is None else iso(alert.since_ms)
            grade = [alert.kind.value, subject(alert), alert.severity.name.lower(), self.model.status(entry)]
            return [iso(alert.time_ms), *grade, since, reason(alert)]

        titles: list[object] = ["time", "kind", "about", "severity", "status", "since", "reason"]
        return [titles, *map(cells_of, self.model.entries)]

    def _matching(self, found: list[Incident]) -> list[Incident]:
        found = list(filter(self.kinds.value(), found))
        typed, snapshot = self.search.text(), self.session.snapshot
        if not typed or not snapshot:
            return found
        return [entry for entry in found if matches(entry.latest, typed, snapshot.history.interval_ms)]

    def _list(self, found: list[Incident], keep_place: bool) -> None:
        """New alerts do not push away the rows that the user has scrolled to."""
        bar = self.cards.verticalScrollBar()
        from_end = len(self.model.entries) - bar.value() if keep_place and bar.value() else None
        if not keep_place:
            # Forgotten, so that the cursor and the selected alert are brought into sight again.
            self.model.cursor_ms = self._alert = None
        self.model.set_entries(found)
        self.cards.doItemsLayout()
        bar.setValue(0 if from_end is None else len(found) - from_end)

    def _count_record(self) -> None:
        """The track record as it stood at the bar on show."""
        history, state = self.session.history, self.session.state
        # Not while all cores are scoring.
        if not (history and state and state.scoring is None):
            return
        if (counted := (history.times[-1], state.alerts)) != self._counted:
            self._counted, say = counted, self.record.setText
            self._counting.follow(lambda _: track_record_words(track_record(history, state.alerts)), say, say)

    def _follow_cursor(self) -> None:
        """After a jump in time, bring the last alert before the cursor into sight."""
        cursor_ms, alert = self.session.cursor_ms, self.session.selection.alert
        if cursor_ms != self.model.cursor_ms and not (alert and alert.time_ms == cursor_ms):
            known = [
                (each.latest.time_ms, -row)
                for row, each in enumerate(self.model.entries)
                if cursor_ms is not None and each.latest.time_ms <= cursor_ms
            ]
            row = -max(known)[1] if known else 0 if cursor_ms is None else len(self.model.entries) - 1
            self.cards.scrollTo(self.model.index(row), QAbstractItemView.ScrollHint.PositionAtCenter)
        self.model.cursor_ms = cursor_ms

    def _mark_selected(self) -> None:
        alert, state = self.session.selection.alert, self.session.state
        assert state
        wanted = incident_of(self.session, alert)
        index = self.model.index(next((n for n, each in enumerate(self.model.entries) if each == wanted), -1))
        self.cards.setAutoScroll(alert != self._alert)
        self.cards.setCurrentIndex(index)
        self._alert = alert
        self.acknowledge.setVisible(wanted is not None and wanted.calls(state.newest_ms))
        self.mute.setVisible(bool(alert and alert.asset))
        self.mute.setText("Unmute" if alert and alert.asset in state.muted else "Mute asset")

    def _choose(self, index: QModelIndex) -> None:
        self.session.select_alert(self.model.entries[index.row()].latest)

    def _acknowledge(self) -> None:
        if self._alert:
            acknowledge(self.session, self._alert)
