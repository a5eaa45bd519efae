"""Charts of the selection: its price, both legs rebased, their ratio or their spread."""

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPointF
from PySide6.QtGui import QBrush

from models.arrays import Floats
from services.core.alerts import Alert
from services.core.positions import Position
from services.core.times import SECOND_MS
from services.wording.alerts import reason
from services.wording.book import price_text
from ui.base.appearance import colour, font, time_text
from ui.base.plots import Plot, pen, seconds
from ui.base.provisional import LEGEND, STALE_LEGEND, ProvisionalPoint
from ui.base.session import Session
from ui.base.theme import SEVERITY_ROLES, Role
from ui.base.widgets import Label, Line, Segments, column, icon_button, row
from ui.desk.base import DeskPanel
from ui.prices.series import ChartLines, ChartView, chart_lines

_FIRST_BARS, _FEWEST_BARS = 240, 12
_ROOM_BARS = 4
"""To the right of the newest close, for the provisional point."""
_LINE_ROLES: tuple[Role, Role] = ("accent", "second")
_LEVEL_LABELS = (0.08, 0.24, 0.4)
"""Where the levels' names stand along the chart: apart, as the levels themselves may be close."""
_MARK_REACH = 0.01
"""How near the pointer must be to an alert's mark to read it, as a share of the chart's width."""


class ChartPanel(DeskPanel):
    def __init__(self, session: Session) -> None:
        super().__init__(session, "Chart", "Zoom with the wheel, and drag to pan.")
        self.views = Segments({view.value: view for view in ChartView})
        self.plot = plot = Plot("Price chart", time_axis=True)
        plot.setMouseEnabled(True, False)
        plot.showGrid(y=True, alpha=0.25)
        plot.getAxis("left").tickStrings = lambda values, *_: [
            self._figure(value, brief=True) for value in values
        ]
        self.curves = [plot.line(role) for role in _LINE_ROLES]
        self.live = [ProvisionalPoint(plot, role) for role in _LINE_ROLES]
        self.marks, self.entry_mark = (
            plot.points("danger", 9, symbol="t"),
            plot.points("good", 10, symbol="s"),
        )
        self._levels = [
            pg.InfiniteLine(angle=0, label="", labelOpts={"position": at}) for at in _LEVEL_LABELS
        ]
        for level in reversed(self._levels):
            level.label.setFont(font(10))
            plot.addItem(level, ignoreBounds=True)
        self.crosshair = [plot.rule("muted", vertical=True), plot.rule("muted")]
        self.keys = [Line(look="strong", tone=role) for role in _LINE_ROLES]
        self.moment, self.story = Label(look="small", tone="muted"), Line(look="small", tone="muted")
        self.tools.addWidget(icon_button("fit", "Show all bars, or the newest", self._toggle_all))
        readout = row(*self.keys, None, self.moment, spacing=12)
        layout = column(row(self.views, None), readout, plot, self.story, spacing=4)
        layout.setStretch(2, 1)
        self.body.setLayout(layout)
        self._shown: ChartLines | None = None
        self._shown_view, self._subject = ChartView.PRICE, tuple[object, ...]()
        self._heights: list[Floats] = []
        self._alerts: list[Alert] = []
        self._opened_ms: int | None = None
        self._quotes, self._live_legend = session.quotes, ""
        self._pointer_s: float | None = None
        session.changed.connect(self._follow_quotes)
        self.views.changed.connect(self.redraw)
        plot.getViewBox().sigXRangeChanged.connect(self._fit_heights)
        plot.scene().sigMouseMoved.connect(self._point_at)

    def inputs(self) -> tuple[object, ...]:
        state = self.session.state
        return self.session.history, self.session.selection, self.session.book.book, state and state.alerts

    def draw(self) -> None:
        history, selection, view = self.session.history, self.session.selection, self.views.value()
        assert history
        if (asset := selection.asset) is None:
            self.drop_question()
            self.show_empty("Nothing is selected", "Click an asset in the network or on the market board.")
            return
        partner = None if view is ChartView.PRICE else selection.partner
        position, subject = self._position(asset, partner), (view, asset, partner)
        self.ask(
            subject,
            "Drawing the chart",
            lambda _: chart_lines(view, history.prices, asset, partner, position),
            lambda lines: self._show(lines, subject, position),
        )

    def show_failed(self, detail: str, headline: str = "") -> None:
        """Empty the chart and say why below it, so that the choice of view stays in reach."""
        self._shown, self._heights = None, []
        for item in (*self.curves, self.marks, self.entry_mark):
            item.setData([], [])
        for point in self.live:
            point.clear()
        for part in (*self._levels, *self.keys, *self.crosshair):
            part.hide()
        self.drop_question()
        self.story.say(detail, "warning")
        self.show_content()

    def leaveEvent(self, event: QEvent) -> None:
        self._read_out(None)

    def _position(self, asset: str, partner: str | None) -> Position | None:
        wanted = {asset, *(partner.split("+") if partner else ())}
        held = (review.position for review in reversed(self.session.book.reviews))
        return next((each for each in held if wanted <= {leg.asset for leg in each.held}), None)

    def _show(
        self, lines: ChartLines, subject: tuple[ChartView, str, str | None], position: Position | None
    ) -> None:
        earlier, self._shown, self._shown_view = self._shown, lines, subject[0]
        about, state = {name for name in subject[1:] if name}, self.session.state
        self._alerts = [
            alert
            for alert in (state.alerts if state else ())
            if lines.times[0] <= alert.time_ms <= lines.times[-1]
            and about & set(alert.assets)
            and not alert.event.resolves
        ]
        self._opened_ms = position.opened_ms if position and position.opened_ms <= lines.times[-1] else None
        for line, level in zip(self._levels, [*lines.levels, None, None, None], strict=False):
            line.setVisible(level is not None)
            if level:
                line.setPos(level[1])
                line.setPen(pen(level[2], dashed=True))
                line.label.setFormat(level[0])
                line.label.setColor(colour(level[2]))
                line.label.fill = QBrush(colour("surface", 0.8))
        x, (left, right) = seconds(lines.times), self.plot.viewRange()[0]
        bar_s = self._interval_ms / SECOND_MS
        self.plot.setLimits(
            xMin=x[0] - bar_s, xMax=x[-1] + _ROOM_BARS * bar_s, minXRange=min(_FEWEST_BARS, len(x)) * bar_s
        )
        if earlier is None or subject[1] != self._subject[1]:
            left, right = x[-_FIRST_BARS:][0], x[-1] + _ROOM_BARS * bar_s
        elif right >= earlier.times[-1] / SECOND_MS:  # It follows the newest bar while that is in sight.
            left, right = x[-1] + _ROOM_BARS * bar_s - (right - left), x[-1] + _ROOM_BARS * bar_s
        self._subject = subject
        self.plot.setXRange(left, right, padding=0)
        self._fit_heights()
        self.show_content()

    @property
    def _interval_ms(self) -> int:
        return self.session.history.interval_ms if self.session.history else 0

    def _fit_heights(self) -> None:
        """Draw the bars in sight. Both legs start from zero at the first of them."""
        if not (lines := self._shown):
            return
        x = seconds(lines.times)
        first, end = np.searchsorted(x, self.plot.viewRange()[0])
        sight = slice(max(min(first, len(x)) - 1, 0), end + 1)
        self._heights, (open_s, quoted) = list(lines.lines.values()), self._quoted(lines)
        if self._shown_view is ChartView.LEGS:
            starts = [each[sight.start] for each in self._heights]
            self._heights = [
                100 * (each / start - 1) for each, start in zip(self._heights, starts, strict=True)
            ]
            quoted = [100 * (each / start - 1) for each, start in zip(quoted, starts, strict=False)]
        self._show_quoted(x[-1], open_s, quoted := quoted if end >= len(x) else [])
        for curve, heights in zip(self.curves, [*self._heights, x * np.nan], strict=False):
            curve.setData(x[sight], heights[sight])
        tones = [colour(SEVERITY_ROLES[alert.severity]) for alert in self._alerts]
        self._place(self.marks, [alert.time_ms for alert in self._alerts], brush=tones)
        self._place(self.entry_mark, [] if self._opened_ms is None else [self._opened_ms])
        seen = np.concatenate(
            [*(each[sight] for each in self._heights), [level for _, level, _ in lines.levels], quoted]
        )
        if len(seen := seen[np.isfinite(seen)]):
            self.plot.setYRange(seen.min(), seen.max(), padding=0.06)
        self._read_out(self._pointer_s)

    def _follow_quotes(self) -> None:
        """Move the provisional points to the newest quotes, without fitting anything again."""
        if self.session.quotes is not self._quotes:
            self._quotes = self.session.quotes
            if self.isVisible() and self.session.history:
                self._fit_heights()

    def _quoted(self, lines: ChartLines) -> tuple[float, list[float]]:
        """The open bar, and each line's value at the quotes since the newest close."""
        bar_ms = self._interval_ms
        if not (reading := self.session.quotes.reading(self._legs, int(lines.times[-1]) + bar_ms)):
            return 0.0, []
        time_ms, prices = reading
        values = lines.of_closes(np.array([list(prices.values())]))
        return (time_ms - time_ms % bar_ms) / SECOND_MS, [float(each[0]) for each in values]

    def _show_quoted(self, closed_s: float, open_s: float, quoted: list[float]) -> None:
        stale = not self.session.quotes.stale.isdisjoint(self._legs)
        for place, point in enumerate(self.live):
            if place < len(quoted):
                point.show((closed_s, open_s), (self._heights[place][-1], quoted[place]), stale)
            else:
                point.clear()
        figures = ", ".join(map(self._figure, quoted))
        self._live_legend = f"   {STALE_LEGEND if stale else LEGEND}: {figures}" if quoted else ""

    @property
    def _legs(self) -> list[str]:
        return [str(name) for name in self._subject[1:] if name]

    def _place(self, marks: pg.ScatterPlotItem, times_ms: list[int], **style: object) -> None:
        """Put marks on the first line. One in a bar without a price stands at the last price before it."""
        assert self._shown
        heights, bars = self._heights[0], np.searchsorted(self._shown.times, times_ms).astype(int)
        known = np.flatnonzero(np.isfinite(heights))
        if not (len(bars) and len(known)):
            marks.setData([], [])
            return
        last_known = known[np.maximum(np.searchsorted(known, bars, side="right") - 1, 0)]
        marks.setData(seconds(self._shown.times[bars]), heights[last_known], **style)

    def _point_at(self, point: QPointF) -> None:
        box = self.plot.getViewBox()
        inside = self._shown is not None and box.sceneBoundingRect().contains(point)
        self._read_out(box.mapSceneToView(point).x() if inside else None)

    def _read_out(self, at_s: float | None) -> None:
        """The figures at the bar under the pointer, or at the newest."""
        self._pointer_s = at_s
        if not (lines := self._shown):
            return
        x = seconds(lines.times)
        bar = len(x) - 1 if at_s is None else int(np.abs(x - at_s).argmin())
        for label, name, heights in zip(self.keys, lines.lines, self._heights, strict=False):
            label.setText(f"{name} {self._figure(heights[bar])}")
        for place, label in enumerate(self.keys):
            label.setVisible(place < len(self._heights))
        self.moment.setText(time_text(int(lines.times[bar]), self._interval_ms))
        for line, at in zip(self.crosshair, (x[bar], self._heights[0][bar]), strict=True):
            line.setVisible(at_s is not None and bool(np.isfinite(at)))
            line.setPos(np.nan_to_num(at))
        reach_ms = _MARK_REACH * np.ptp(self.plot.viewRange()[0]) * SECOND_MS
        near = [
            each
            for each in self._alerts
            if at_s is not None and abs(each.time_ms - lines.times[bar]) <= reach_ms
        ]
        legend = "▼ an alert: point at it to read it" * bool(self._alerts) + "   ■ your entry" * (
            self._opened_ms is not None
        )
        self.story.say(
            reason(near[-1]) if near else (legend + self._live_legend).strip(), "text" if near else "muted"
        )

    def _figure(self, value: float, brief: bool = False) -> str:
        if not np.isfinite(value):
            return "no price"
        if self._shown_view is ChartView.LEGS:
            return f"{round(value, 6):+zg}%" if brief else f"{value:+z.2f}%"
        if self._shown_view is ChartView.SPREAD:
            return f"{round(value, 6):zg}" if brief else f"{value:+z.2f}"
        return price_text(value)

    def _toggle_all(self) -> None:
        if lines := self._shown:
            x = seconds(lines.times)
            whole = self.plot.viewRange()[0][0] <= x[0]
            self.plot.setXRange(
                x[-_FIRST_BARS:][0] if whole else x[0],
                x[-1] + _ROOM_BARS * self._interval_ms / SECOND_MS,
                padding=0,
            )
