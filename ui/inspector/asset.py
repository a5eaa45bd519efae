"""The asset page: the selected asset or alert, explained."""

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QStackedWidget

from services.core.alerts import Alert, Kind
from services.core.names import listed
from services.engine.history import History
from services.wording.alerts import reason
from ui.alerts.incidents import open_breaks, resolution
from ui.base.appearance import time_text
from ui.base.panel import Panel
from ui.base.session import Session
from ui.base.theme import SEVERITY_ROLES
from ui.base.widgets import Label, column, scrolling
from ui.base.words import asset_tone, condition, readout
from ui.inspector.cause import Link, PathChart, ScoreBreakdown
from ui.inspector.watchlist import watchlist_rows, watchlist_table

_ASSET_HINT = "Where the two lines part, the asset left its neighbours."
_LIST_HINT = "The most unusual first. Click one, here or in the network."
_MOST_NAMED = 40


class AssetPanel(Panel):
    def __init__(self, session: Session) -> None:
        super().__init__(session, "Asset", _LIST_HINT)
        self.story = Label(look="story", wrap=True)
        self.chart = PathChart()
        self.breakdown = ScoreBreakdown()
        self.watchlist = watchlist_table()
        self.unscored = Label(tone="muted", wrap=True)
        self.unscored.setAlignment(Qt.AlignmentFlag.AlignCenter)
        cause = column(self.chart, self.breakdown, self.unscored, spacing=8)
        cause.setStretch(0, 5)
        cause.setStretch(1, 4)
        self._views = QStackedWidget()
        self._views.addWidget(self.watchlist)
        self._views.addWidget(scrolling(cause))
        layout = column(self.story, self._views, spacing=8)
        layout.setStretch(1, 1)
        self.body.setLayout(layout)
        self.watchlist.chosen.connect(lambda row: session.select_asset(row.asset))
        self.breakdown.links.chosen.connect(self._pair_with)

    def draw(self) -> None:
        history, selection = self.session.history, self.session.selection
        assert history
        alert = selection.alert
        if alert and alert.time_ms > history.times[-1]:
            alert = None
        alert = alert or open_breaks(self.session).get(selection.asset or "")
        self.hint.setText(_ASSET_HINT if selection.asset else _LIST_HINT)
        self._views.setCurrentIndex(selection.asset is not None)
        self.story.setVisible(bool(alert or selection.asset))
        if alert:
            ending = resolution(self.session, alert)
            tone = (
                asset_tone(alert) if alert.kind in (Kind.BREAK, Kind.RISK) else SEVERITY_ROLES[alert.severity]
            )
            self.story.say(_alert_story(alert, ending, history), "muted" if ending else tone)
        if selection.asset:
            self._draw_asset(history, selection.asset, alert)
        else:
            self.watchlist.set_rows(watchlist_rows(self.session))
        self.show_content()

    def _draw_asset(self, history: History, name: str, alert: Alert | None) -> None:
        asset, view = history.assets.index(name), self.session.view
        state, tone = condition(history, -1, asset)
        if not alert:
            self.story.say(". ".join([state, *readout(history, -1, asset)[:2]]) + ".", tone)
        self.chart.show_path(history, name, alert if alert and alert.time_ms >= history.times[0] else None)
        scored = view is not None and bool(np.isfinite(view.score[asset]))
        self.breakdown.setVisible(scored)
        self.unscored.setVisible(not scored)
        if view and scored:
            self.breakdown.show_view(history, view, asset)
        self.unscored.setText(
            self.session.view_problem
            or f"{name} has no KL score at this bar. It is scored whenever it has enough good prices."
        )

    def _pair_with(self, link: Link) -> None:
        if asset := self.session.selection.asset:
            self.session.select_pair(asset, link.neighbour)


def _alert_story(alert: Alert, ending: Alert | None, history: History) -> str:
    facts = [f"Raised {time_text(alert.time_ms, history.interval_ms)}"]
    if alert.since_ms is not None:
        facts.append(f"since about {time_text(alert.since_ms, history.interval_ms, year=False)}")
    if alert.time_ms < history.times[0]:
        facts.append("before the oldest bar that is kept")
    if alert.asset and alert.asset not in history.assets:
        facts.append(f"{alert.asset} is no longer watched")
    lines = [reason(alert).rstrip(".") + ".", ", ".join(facts) + "."]
    if not alert.asset and alert.kind != Kind.PAIR and alert.related:
        lines.append(f"Concerns {listed(alert.related, _MOST_NAMED)}.")
    if ending:
        lines.append(
            f"Resolved {time_text(ending.time_ms, history.interval_ms, year=False)}: {reason(ending)}."
        )
    return "\n".join(lines)
