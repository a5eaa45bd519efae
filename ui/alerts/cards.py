"""The alert list's rows, and how one is painted."""

from dataclasses import dataclass
from typing import Any

from PySide6.QtCore import QAbstractListModel, QModelIndex, QPersistentModelIndex, QRect, QSize, Qt
from PySide6.QtGui import QFont, QFontMetrics, QPainter, QTextLayout
from PySide6.QtWidgets import QStyle, QStyledItemDelegate, QStyleOptionViewItem

from services.alerts import Kind
from services.monitor.state import MonitorState
from ui.alerts.incidents import Entry, subject
from ui.base.appearance import colour, time_text
from ui.base.theme import SEVERITY_ROLES, Role
from ui.base.widgets import tip

_Index = QModelIndex | QPersistentModelIndex
_REASON_LINES = 2
_LINE = 15
_TITLE = 18
_PADDING = 5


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
    """Words are put together only for the rows on screen."""

    def __init__(self) -> None:
        super().__init__()
        self.entries: list[Entry] = []
        self.state: MonitorState | None = None
        self.cursor_ms: int | None = None

    def set_entries(self, entries: list[Entry]) -> None:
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
        text = "\n".join(filter(None, [*lines, entry.resolution.reason if entry.resolution else ""]))
        return tip(text) if role == Qt.ItemDataRole.ToolTipRole else text

    def card(self, entry: Entry) -> Card:
        assert self.state and self.state.snapshot
        alert, interval_ms = entry.alert, self.state.snapshot.history.interval_ms
        status = self.status(entry)
        footer = [status.capitalize()] if status else []
        if alert.since_ms is not None:
            footer.append(f"since about {time_text(alert.since_ms, interval_ms, year=False)}")
        graded = alert.kind in (Kind.BREAK, Kind.PAIR)
        return Card(
            title=subject(alert),
            tag=(alert.severity.name if alert.kind == Kind.BREAK else alert.kind.value).upper(),
            time=time_text(alert.time_ms, interval_ms),
            reason=alert.reason.removeprefix(f"{subject(alert)} ").removeprefix(f"{subject(alert)}: "),
            footer=" · ".join(footer),
            tone=SEVERITY_ROLES[alert.severity] if graded else "accent",
            calls=status == "open",
        )

    def status(self, entry: Entry) -> str:
        assert self.state and self.state.snapshot
        alert = entry.alert
        if entry.resolution:
            return "resolved"
        if alert.asset in self.state.muted:
            return "muted"
        if alert.incident in self.state.acknowledged:
            return "acknowledged"
        return "open" if any(each.id == alert.incident for each in self.state.snapshot.open_incidents) else ""


class CardPainter(QStyledItemDelegate):
    def sizeHint(self, option: QStyleOptionViewItem, index: _Index) -> QSize:
        return QSize(200, 2 * _PADDING + _TITLE + (_REASON_LINES + 1) * _LINE + 4)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: _Index) -> None:
        model = index.model()
        assert isinstance(model, EntryList)
        entry = model.entries[index.row()]
        card = model.card(entry)
        box = option.rect.adjusted(0, 0, -2, -4)
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if model.cursor_ms is not None and entry.opened_ms > model.cursor_ms:
            painter.setOpacity(0.5)
        selected = option.state & QStyle.StateFlag.State_Selected
        painter.setPen(colour("accent") if selected else Qt.PenStyle.NoPen)
        painter.setBrush(colour(card.tone, 0.16) if card.calls else colour("raised"))
        painter.drawRoundedRect(box.toRectF().adjusted(0.5, 0.5, -0.5, -0.5), 5, 5)
        stripe = QRect(box.left() + 5, box.top() + 8, 3, box.height() - 16)
        painter.fillRect(stripe, colour(card.tone, 1 if card.calls else 0.5))
        _paint_words(painter, card, box.adjusted(14, _PADDING, -8, -_PADDING), option.font)
        painter.restore()


def _paint_words(painter: QPainter, card: Card, box: QRect, font: QFont) -> None:
    small, strong, tiny = QFont(font), QFont(font), QFont(font)
    small.setPixelSize(11)
    tiny.setPixelSize(10)
    strong.setWeight(QFont.Weight.DemiBold)

    def write(text: str, area: QRect, font: QFont, role: Role, right: bool = False) -> int:
        metrics = QFontMetrics(font)
        shown = metrics.elidedText(text, Qt.TextElideMode.ElideRight, area.width())
        painter.setFont(font)
        painter.setPen(colour(role))
        side = Qt.AlignmentFlag.AlignRight if right else Qt.AlignmentFlag.AlignLeft
        painter.drawText(area, int(side | Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextSingleLine), shown)
        return metrics.horizontalAdvance(shown) + 6

    top = QRect(box.left(), box.top(), box.width(), _TITLE)
    top.setRight(top.right() - write(card.time, top, tiny, "muted", right=True))
    top.setLeft(top.left() + write(card.title, top, strong, "text"))
    if QFontMetrics(tiny).horizontalAdvance(card.tag) <= top.width():
        write(card.tag, top, tiny, card.tone)
    line = QRect(box.left(), box.top() + _TITLE, box.width(), _LINE)
    for place, text in enumerate(
        _wrapped(card.reason, small, box.width(), _REASON_LINES + (not card.footer))
    ):
        write(text, line.translated(0, place * _LINE), small, "text")
    write(card.footer, line.translated(0, _REASON_LINES * _LINE), tiny, card.tone if card.calls else "muted")


def _wrapped(text: str, font: QFont, width: int, most: int) -> list[str]:
    """The last line holds all that is left."""
    layout = QTextLayout(text, font)
    layout.beginLayout()
    starts: list[int] = []
    while len(starts) < most and (line := layout.createLine()).isValid():
        line.setLineWidth(width)
        starts.append(line.textStart())
    layout.endLayout()
    return [text[start:end].strip() for start, end in zip(starts, [*starts[1:], None], strict=False)]
