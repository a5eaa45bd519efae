"""Why an asset looks as it does: its path against the predicted one, its links, and the KL score's parts."""

from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from models.graph.links import neighbours
from services.core.alerts import Alert
from services.core.times import SECOND_MS
from services.engine.history import History
from services.engine.snapshot import BarView
from ui.base.appearance import colour
from ui.base.plots import Plot, key, seconds
from ui.base.tables import ROW_HEIGHT, Column, Table
from ui.base.theme import Role
from ui.base.widgets import Label, Line, column, row
from ui.base.words import TERM_NAMES

_CALM_BARS = 24
_MOST_BARS_AFTER_ALERT = 240
_CLEAR_CHANGE = 0.05
_RECENT_WEIGHT = 0.7


@dataclass(frozen=True)
class Link:
    neighbour: str
    before: float
    after: float

    @property
    def change(self) -> tuple[str, Role]:
        if self.before * self.after < 0:
            return "reversed", "danger"
        if not self.after:
            return "lost", "danger" if abs(self.before) >= _CLEAR_CHANGE else "muted"
        if not self.before:
            return "new", "good" if abs(self.after) >= _CLEAR_CHANGE else "muted"
        if abs(self.after - self.before) < _CLEAR_CHANGE:
            return "held", "muted"
        return ("weaker", "warning") if abs(self.after) < abs(self.before) else ("stronger", "good")


_LINK_COLUMNS = (
    Column("Link", lambda link: link.neighbour, hint="Click a row to see the pair"),
    Column("Change", lambda link: link.change[0], tone=lambda link: link.change[1]),
    Column("Usual", lambda link: link.before or None, "+.2f", "Partial correlation in the reference window"),
    Column("Recent", lambda link: link.after or None, "+.2f", "Partial correlation in the recent window"),
)


class PathChart(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.plot = Plot("Actual and predicted path", time_axis=True)
        self.plot.setMinimumHeight(110)
        self.plot.showGrid(y=True, alpha=0.25)
        self.plot.getAxis("left").tickStrings = lambda values, *_: [
            f"{round(value, 6):zg}%" for value in values
        ]
        self.predicted = self.plot.line("accent", 1.6)
        self.actual = self.plot.line("second", 2)
        self.onset = self.plot.rule("muted", vertical=True)
        self.raised = self.plot.rule("danger", vertical=True, dashed=False)
        self._alert_keys = (key("onset", "muted", "┆"), key("alert", "danger", "│"))
        keys = (key("actual", "second"), key("predicted by its neighbours", "accent"), *self._alert_keys)
        self.setLayout(column(row(*keys, None, spacing=12), self.plot, spacing=0))

    def show_path(self, history: History, asset: str, alert: Alert | None) -> None:
        """Draw the paths around the alert's onset or, without one, over the last bars."""
        from services.engine.views import asset_path

        since_ms, until_ms = int(history.times[-_CALM_BARS:][0]), int(history.times[-1])
        if alert:
            since_ms = alert.time_ms if alert.since_ms is None else alert.since_ms
            until_ms = int(history.times[: history.bar_at(alert.time_ms) + _MOST_BARS_AFTER_ALERT][-1])
            self.onset.setPos(since_ms / SECOND_MS)
            self.raised.setPos(alert.time_ms / SECOND_MS)
        for mark in (self.onset, self.raised, *self._alert_keys):
            mark.setVisible(alert is not None)
        path = asset_path(history, asset, since_ms, until_ms)
        times, percents = seconds(path.times), 100 * np.expm1([path.actual, path.predicted])
        known = percents[np.isfinite(percents)]
        self.setVisible(len(known) > 0)
        if not len(known):
            return
        for curve, values in zip((self.actual, self.predicted), percents, strict=True):
            curve.setData(times, values)
        self.plot.setXRange(times[0], times[-1] + history.interval_ms / SECOND_MS, padding=0.01)
        self.plot.setYRange(known.min(initial=-1e-3), known.max(initial=1e-3), padding=0.06)


class ShareBar(QWidget):
    """A thin bar, filled to a share."""

    def __init__(self) -> None:
        super().__init__()
        self.share = 0.0
        self.setFixedHeight(5)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            for share, ink in ((1.0, colour("border")), (self.share, colour("accent"))):
                painter.setBrush(ink)
                painter.drawRoundedRect(QRectF(0, 0, share * self.width(), self.height()), 2, 2)


class Figure(QWidget):
    """A name on the left, and its number on the right."""

    def __init__(self, name: str, tone: Role = "text") -> None:
        super().__init__()
        self.number = Label(look="small", tone=tone)
        self.setLayout(row(Line(name, "small", tone), None, self.number))


class ScoreBreakdown(QWidget):
    """The links before and after, beside the KL score's parts and terms."""

    def __init__(self) -> None:
        super().__init__()
        self.links = Table("Links", _LINK_COLUMNS, identity=lambda link: link.neighbour)
        self.links.setMinimumHeight(6 * ROW_HEIGHT)
        self.score = Label(look="strong")
        self.directions = Line(look="small", tone="muted")
        self.link_counts = Line(look="small", tone="muted")
        self.parts = [Figure("Hedge weights moved"), Figure("Own variance moved")]
        self.terms = [Figure(name, "muted") for name in TERM_NAMES]
        self._shares = [ShareBar(), ShareBar()]
        parts = (self.parts[0], self._shares[0], self.parts[1], self._shares[1])
        figures = column(self.score, self.directions, *parts, *self.terms, self.link_counts, None, spacing=4)
        figures.setContentsMargins(0, 4, 0, 0)
        both = row(self.links, figures, spacing=10)
        both.setStretch(0, 3)
        both.setStretch(1, 2)
        self.setLayout(both)

    def show_view(self, history: History, view: BarView, asset: int) -> None:
        before, after = view.reference.partial[asset], view.recent.partial[asset]
        # Few bars give fewer but larger links, so each window is ranked against its own largest.
        usual_rank, recent_rank = (np.abs(each) / max(np.abs(each).max(), 1e-9) for each in (before, after))
        others = neighbours(np.maximum(usual_rank, _RECENT_WEIGHT * recent_rank))
        self.links.set_rows([Link(history.assets[other], before[other], after[other]) for other in others])
        score, usual = view.score[asset], history.usual_score[-1, asset]
        self.score.setText(f"KL score {score:.3f}" + (f", {score / usual:.1f}× usual" if usual > 0 else ""))
        self.directions.setText(f"{view.forward[asset]:.3f} forward, {view.backward[asset]:.3f} backward")
        self.link_counts.setText(
            f"{view.links_before[asset]} links usually, {view.links_after[asset]} recently"
        )
        parts = (view.hedge_part[asset], view.variance_part[asset])
        for figure, bar, part in zip(self.parts, self._shares, parts, strict=True):
            figure.number.setText(f"{part:z.3f}")
            bar.share = float(part / score) if score > 0 else 0.0
            bar.update()
        for figure, term in zip(self.terms, view.terms[:, asset], strict=True):
            figure.number.setText(f"{term:+z.3f}")
