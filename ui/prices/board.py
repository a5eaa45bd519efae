"""The market board: each asset's price, its day, its trading and its scores, at the bar on show."""

from dataclasses import dataclass, replace

import numpy as np
from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QPointF, Qt
from PySide6.QtGui import QPainter, QPen
from PySide6.QtWidgets import QLineEdit, QStyledItemDelegate, QStyleOptionViewItem

from models.arrays import Floats
from services.core.funding import Funding
from services.core.quotes import LiveQuotes
from services.core.times import DAY_MS
from services.engine.changes import latest_closes, log_changes
from services.engine.history import History
from services.wording.book import price_text
from services.wording.numbers import compact
from ui.base.appearance import colour
from ui.base.panel import Panel
from ui.base.session import Session
from ui.base.tables import Column, Table
from ui.base.theme import Role
from ui.base.widgets import column
from ui.book.page import profit_tone

_SPARK_POINTS, _FEWEST_SPARK_BARS = 60, 24
_SPARK_COLUMN = 1
_PRICED: dict[str, Role] = {"close": "muted", "live": "good", "stale": "warning"}


@dataclass(frozen=True, eq=False)
class BoardRow:
    asset: str
    held: bool
    price: float
    change: float
    spark: Floats
    turnover: float
    funding: float
    risk: float
    score: float
    priced: str = "close"
    """Or "live" or "stale", where the price is a quote since that close."""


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


def board_rows(history: History, funding: Funding | None, held: frozenset[str]) -> list[BoardRow]:
    """What is held comes first, and then the most traded."""
    day_ago_ms = int(history.times[-1]) - DAY_MS
    day = history[int(np.searchsorted(history.times, day_ago_ms, side="right")) :]
    traded = day.volumes * day.closes
    turnover = np.where(np.isfinite(traded).any(axis=0), np.nansum(traded, axis=0), np.nan)
    changes = (
        np.expm1(log_changes(history, day_ago_ms)) if day_ago_ms >= history.times[0] else turnover * np.nan
    )
    recent = history.closes[-max(len(day) + 1, _FEWEST_SPARK_BARS) :]
    sparks = recent[np.unique(np.linspace(0, len(recent) - 1, _SPARK_POINTS).round().astype(int))].T
    edges_ms = np.array([day_ago_ms, history.times[-1]]) + history.interval_ms
    paid = funding.sums(edges_ms)[0] if funding else turnover * np.nan
    figures = zip(
        latest_closes(history).tolist(),
        changes.tolist(),
        sparks,
        turnover.tolist(),
        paid.tolist(),
        history.risk[-1].tolist(),
        history.score[-1].tolist(),
        strict=True,
    )
    rows = [
        BoardRow(asset, asset in held, *each) for asset, each in zip(history.assets, figures, strict=True)
    ]
    return sorted(rows, key=lambda row: (not row.held, -np.nan_to_num(row.turnover)))


def at_quote(row: BoardRow, quotes: LiveQuotes, closed_ms: int) -> BoardRow:
    if not (reading := quotes.reading([row.asset], closed_ms)):
        return row
    price, priced = reading[1][row.asset], "stale" if row.asset in quotes.stale else "live"
    return replace(row, price=price, change=(1 + row.change) * price / row.price - 1, priced=priced)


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
