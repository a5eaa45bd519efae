"""The alert list's rows, and how one is painted."""

from dataclasses import dataclass
from typing import Any

from PySide6.QtCore import QAbstractListModel, QMargins, QModelIndex, QPersistentModelIndex, QRect, QSize, Qt
from PySide6.QtGui import QFont, QFontMetrics, QPainter
from PySide6.QtWidgets import QAbstractItemView, QStyle, QStyledItemDelegate, QStyleOptionViewItem

from services.core.alerts import Severity
from services.core.events.book import HedgeBroken, LossGrew, StopCrossed, TargetReached, Unwatched, WatchMet
from services.core.incidents import Incident, Subject
from services.monitor.state import MonitorState
from services.wording.alerts import reason, subject, words
from ui.alerts.incidents import graded_tone, is_minor_change
from ui.base.appearance import colour, font, time_text
from ui.base.theme import Role
from ui.base.widgets import tip
from ui.base.words import asset_tone

_Index = QModelIndex | QPersistentModelIndex
_TITLE, _FOOTER = 19, 15
_GAP = QMargins(0, 0, 2, 4)
_PADDING = QMargins(14, 5, 8, 6)
_WRAPPED = int(Qt.TextFlag.TextWordWrap)
_LATER_OPACITY = 0.7
_WORD_GAP = 7
_POSITION_TAGS: dict[type, str] = {
    StopCrossed: "stop",
    LossGrew: "loss",
    HedgeBroken: "hedge",
    Unwatched: "unwatched",
    WatchMet: "rule",
}
_TARGETS = {"entry": "entry", "exit": "exit", "take_profit": "target", "time_limit": "time"}


@dataclass(frozen=True)
class Card:
    title: str
    tag: str
    time: str
    reason: str
    footer: str
    tone: Role
    calls: bool
    """Whether it still calls for attention."""


class EntryList(QAbstractListModel):
    """The listed incidents. Their words are put together only for the rows on screen."""

    def __init__(self) -> None:
        super().__init__()
        self.entries: list[Incident] = []
        self.state: MonitorState | None = None
        self.cursor_ms: int | None = None

    def set_entries(self, entries: list[Incident]) -> None:
        self.beginResetModel()
        self.entries = entries
        self.endResetModel()

    def rowCount(self, parent: _Index | None = None) -> int:
        return len(self.entries)

    def data(self, index: _Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role not in (Qt.ItemDataRole.ToolTipRole, Qt.ItemDataRole.AccessibleTextRole):
            return None
        entry = self.entries[index.row()]
        card = self.card(entry)
        lines = [f"{card.title}: {card.tag.lower()}, {card.time}", card.reason, card.footer]
        text = "\n".join(filter(None, [*lines, reason(entry.resolution) if entry.resolution else ""]))
        return tip(text) if role == Qt.ItemDataRole.ToolTipRole else text

    def card(self, entry: Incident) -> Card:
        assert self.state and self.state.snapshot
        alert, interval_ms = entry.latest, self.state.snapshot.history.interval_ms
        status = self.status(entry)
        footer = [status.capitalize()] if status else []
        if entry.subject is Subject.ASSET and alert.asset in self.state.book.held_assets:
            footer.append("You hold it")
        if alert.since_ms is not None:
            footer.append(f"since about {time_text(alert.since_ms, interval_ms, year=False)}")
        said = words(alert)
        tone = graded_tone(alert) if entry.subject is Subject.POSITION or alert.held else "accent"
        return Card(
            title=subject(alert),
            tag=_tag(entry).upper(),
            time=time_text(alert.time_ms, interval_ms),
            reason=said.lead + said.rest,
            footer=" · ".join(footer),
            tone=asset_tone(alert) if entry.subject is Subject.ASSET else tone,
            calls=status == "open" and not is_minor_change(entry),
        )

    def status(self, entry: Incident) -> str:
        assert self.state
        if entry.calls(self.state.newest_ms):
            return "open"
        if entry.resolution:
            return "resolved"
        if entry.id and entry.muted:
            return "muted"
        return "acknowledged" if entry.acknowledged else ""


class CardPainter(QStyledItemDelegate):
    """Paints each card as tall as its whole reason needs."""

    def __init__(self, model: EntryList, view: QAbstractItemView) -> None:
        super().__init__(view)
        self._model, self._viewport = model, view.viewport()

    def sizeHint(self, option: QStyleOptionViewItem, index: _Index) -> QSize:
        card, margins = self._model.card(self._model.entries[index.row()]), _GAP + _PADDING
        room = QRect(0, 0, self._viewport.width(), 0).marginsRemoved(margins)
        reason = QFontMetrics(font(11)).boundingRect(room, _WRAPPED, card.reason)
        height = _TITLE * _heading_lines(card, room.width()) + reason.height() + _FOOTER * bool(card.footer)
        return QSize(room.width(), height).grownBy(margins)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: _Index) -> None:
        entry, cursor_ms = self._model.entries[index.row()], self._model.cursor_ms
        card, box = self._model.card(entry), option.rect.marginsRemoved(_GAP)
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if cursor_ms is not None and entry.opened_ms > cursor_ms:
            painter.setOpacity(_LATER_OPACITY)
        selected = option.state & QStyle.StateFlag.State_Selected
        painter.setPen(colour("accent") if selected else Qt.PenStyle.NoPen)
        painter.setBrush(colour(card.tone, 0.16) if card.calls else colour("raised"))
        painter.drawRoundedRect(box.toRectF().adjusted(0.5, 0.5, -0.5, -0.5), 5, 5)
        stripe = QRect(box.left() + 5, box.top() + 8, 3, box.height() - 16)
        painter.fillRect(stripe, colour(card.tone, 1 if card.calls else 0.5))
        _paint_words(painter, card, box.marginsRemoved(_PADDING), entry.latest.severity == Severity.CRITICAL)
        painter.restore()


def _tag(entry: Incident) -> str:
    if entry.subject is Subject.POSITION:
        event = entry.latest.event
        return (
            _TARGETS[event.rule]
            if isinstance(event, TargetReached)
            else _POSITION_TAGS.get(type(event), "pair")
        )
    return entry.severity.name if entry.subject is Subject.ASSET else entry.latest.kind.value


def _heading_lines(card: Card, width: int) -> int:
    """One, or two where the title is so long that it needs a line of its own."""
    title = QFontMetrics(font(12, strong=True)).horizontalAdvance(card.title)
    return 1 + (
        title + QFontMetrics(font(10)).horizontalAdvance(card.tag + card.time) + 2 * _WORD_GAP > width
    )


def _paint_words(painter: QPainter, card: Card, box: QRect, critical: bool) -> None:
    def write(text: str, area: QRect, face: QFont, role: Role, right: bool = False) -> int:
        metrics = QFontMetrics(face)
        shown = metrics.elidedText(text, Qt.TextElideMode.ElideMiddle, area.width())
        painter.setFont(face)
        painter.setPen(colour(role))
        side = Qt.AlignmentFlag.AlignRight if right else Qt.AlignmentFlag.AlignLeft
        painter.drawText(area, int(side | Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextSingleLine), shown)
        return metrics.horizontalAdvance(shown) + _WORD_GAP

    tiny, top = font(10), QRect(box.left(), box.top(), box.width(), _TITLE - 1)
    lines = _heading_lines(card, box.width())
    title_width = write(card.title, top, font(12, strong=True), "text")
    top = top.adjusted(3 * critical, _TITLE, 0, _TITLE) if lines > 1 else top.adjusted(title_width, 0, 0, 0)
    write(card.time, top, tiny, "muted", right=True)
    if critical:
        tag_width = QFontMetrics(tiny).horizontalAdvance(card.tag) + 6
        painter.setBrush(colour(card.tone))
        painter.setPen(Qt.PenStyle.NoPen)
        painter.drawRoundedRect(top.left() - 3, top.top() + 2, tag_width, top.height() - 4, 3, 3)
    write(card.tag, top, tiny, "surface" if critical else card.tone)
    footer = QRect(box.left(), box.bottom() - _FOOTER + 2, box.width(), _FOOTER)
    write(card.footer, footer, tiny, card.tone if card.calls else "muted")
    painter.setFont(font(11))
    painter.setPen(colour("text"))
    painter.drawText(box.adjusted(0, lines * _TITLE, 0, 0), _WRAPPED, card.reason)
