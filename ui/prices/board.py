"""The market board: each asset's price, its day, its trading and its scores, at the bar on show."""

import numpy as np
from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QPointF, Qt
from PySide6.QtGui import QPainter, QPen
from PySide6.QtWidgets import QLineEdit, QStyledItemDelegate, QStyleOptionViewItem

from services.desk.market_board import BoardRow, at_quote, board_rows
from services.wording.book import price_text
from services.wording.numbers import compact
from ui.base.appearance import colour
from ui.base.panel import Panel
from ui.base.session import Session
from ui.base.tables import Column, Table
from ui.base.theme import Role
from ui.base.widgets import column
from ui.book.page import profit_tone

_SPARK_COLUMN = 1
_PRICED: dict[str, Role] = {"close": "muted", "live": "good", "stale": "warning"}


def _tone(row: BoardRow) -> Role:
    return "muted" if row.priced == "stale" else "text"


_COLUMNS = (
    Column("Asset", lambda it: it.asset + " ●" * it.held, hint="A dot marks what you hold."),
    Column("Recent closes", lambda it: it.change, lambda _: "", "Over a day, or 24 bars if that is longer."),
    Column("Last", lambda it: it.price, "g", "The newest quote, or else close.", _tone, price_text),
    Column(
        "As of",
        lambda it: it.priced,
        "s",
        hint="A stale quote is over 30 seconds old.",
        tone=lambda it: _PRICED[it.priced],
    ),
    Column(
        "Day", lambda it: it.change, "+z.2%", "The change over 24 hours.", lambda it: profit_tone(it.change)
    ),
    Column("Turnover", lambda it: it.turnover, "g", "Over 24 hours, in the quote currency.", figure=compact),
    Column("Funding", lambda it: it.funding, "+z.3%", "What longs paid shorts over 24 hours."),
    Column(
        "Own risk",
        lambda it: it.risk,
        "g",
        "Its own moves over the next 24 bars, as forecast, against usual.",
        figure="{:.1f}×".format,
    ),
    Column("KL score", lambda it: it.score, ".3f", "How far its relation to the others has moved."),
)


class _Sparkline(QStyledItemDelegate):
    def __init__(self, table: Table) -> None:
        super().__init__(table)
        self._table = table

    def paint(
        self, painter: QPainter, option: QStyleOptionViewItem, index: QModelIndex | QPersistentModelIndex
    ) -> None:
        super().paint(painter, option, index)
        closes, box = self._table.rows[index.row()].spark, option.rect.adjusted(4, 4, -8, -4)
        if len(known := np.flatnonzero(np.isfinite(closes))) < 2:
            return
        shares = (closes[known] - closes[known].min()) / (np.ptp(closes[known]) or 1)
        xs, ys = box.left() + known / (len(closes) - 1) * box.width(), box.bottom() - shares * box.height()
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QPen(colour(profit_tone(shares[-1] - shares[0])), 1, Qt.PenStyle.SolidLine))
        painter.drawPolyline(list(map(QPointF, xs.tolist(), ys.tolist())))
        painter.restore()


class MarketBoard(Panel):
    def __init__(self, session: Session) -> None:
        super().__init__(
            session, "Market", "What you hold first, then the most traded. Click a row for its chart."
        )
        self.search = QLineEdit(placeholderText="Filter", clearButtonEnabled=True)
        self.search.setMaximumWidth(160)
        self.search.setAccessibleName("Filter the market")
        self.table = Table("Market", _COLUMNS, lambda row: row.asset)
        self.table.setItemDelegateForColumn(_SPARK_COLUMN, _Sparkline(self.table))
        self.tools.addWidget(self.search)
        self.body.setLayout(column(self.table))
        self.search.textChanged.connect(self.redraw)
        self.table.chosen.connect(lambda row: session.select_asset(row.asset, "chart"))

    def inputs(self) -> tuple[object, ...]:
        return self.session.history, self.session.book.held_assets, self.session.quotes, self.session.terms

    def draw(self) -> None:
        history, typed = self.session.history, self.search.text().casefold().strip()
        assert history
        closed_ms = int(history.times[-1]) + history.interval_ms
        rows = board_rows(history, self.session.prices.funding, self.session.book.held_assets)
        self.table.set_rows(
            [at_quote(row, self.session.quotes, closed_ms) for row in rows if typed in row.asset.casefold()]
        )
        self.show_content()
