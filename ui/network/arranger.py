"""Keeps one layout for the network and the heatmap, and says when it must be made anew."""

import numpy as np
from PySide6.QtCore import QObject, Signal

from models.graph.layout import Layout, arrange
from ui.base.session import Session
from ui.base.tasks import Task

_NEWCOMERS_SHARE = 0.1


class Arranger(QObject):
    """Nodes keep their places until the watchlist changes, many get their first links, or the user asks."""

    changed = Signal()

    def __init__(self, session: Session, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self._session = session
        self._layout: Layout | None = None
        self._assets: tuple[str, ...] = ()
        self._provisional = self._awaited = False
        self.problem = ""
        self._task = Task(self)
        session.changed.connect(self._check)

    @property
    def layout(self) -> Layout | None:
        """For the assets of `session.history`."""
        history = self._session.history
        return self._layout if history and history.assets == self._assets else None

    def rearrange(self) -> None:
        """From the newest reference network."""
        state, snapshot = self._session.state, self._session.snapshot
        view = (snapshot.view or self._session.view) if snapshot else None
        if state and view:
            self._provisional = state.news_from_ms is None and (self._provisional or not self._layout)
            self._awaited = True
            self._task.start(lambda job: arrange(view.reference.partial), self._take, self._fail)

    def _check(self) -> None:
        state, snapshot = self._session.state, self._session.snapshot
        assets = snapshot.history.assets if snapshot else ()
        if assets != self._assets:
            self._task.cancel()
            self._layout, self._assets, self.problem, self._awaited = None, assets, "", False
        if not state or not snapshot or self._awaited or self.problem:
            return
        if self._layout is None:
            self.rearrange()
        elif snapshot.view and state.news_from_ms is not None:
            newcomers = snapshot.view.reference.partial[~self._layout.linked].any(axis=1)
            if self._provisional or np.count_nonzero(newcomers) > _NEWCOMERS_SHARE * len(assets):
                self.rearrange()

    def _take(self, layout: Layout) -> None:
        self._layout, self.problem, self._awaited = layout, "", False
        self.changed.emit()
        self._check()

    def _fail(self, problem: str) -> None:
        self.problem, self._awaited = problem, False
        self.changed.emit()
