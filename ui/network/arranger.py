"""Keeps one layout for the network and the heatmap, and says when it must be made anew."""

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import QObject, Signal

from models.arrays import Floats
from models.graph.layout import Layout, arrange
from services.core.prices import Prices, columns_of
from services.desk.defaults import CLUSTER_BARS
from services.engine.history import History
from ui.base.session import Session
from ui.base.tasks import Task

if TYPE_CHECKING:
    from services.desk.clusters import Cluster

_NEWCOMERS_SHARE = 0.1


@dataclass(frozen=True, eq=False)
class Arrangement:
    layout: Layout
    clusters: tuple["Cluster", ...]
    """Those that have a region."""


class Arranger(QObject):
    """Nodes keep their places until the clusters or assets change, many get links, or the user asks."""

    changed = Signal()

    def __init__(self, session: Session, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self._session = session
        self._arrangement: Arrangement | None = None
        self._assets: tuple[str, ...] = ()
        self._period = 0
        self._provisional = self._awaited = False
        self.problem = ""
        self._task = Task(self)
        session.changed.connect(self._check)

    @property
    def arrangement(self) -> Arrangement | None:
        """For the assets of `session.history`."""
        history = self._session.history
        return self._arrangement if history and history.assets == self._assets else None

    def rearrange(self) -> None:
        """Afresh, from the newest clusters and reference network."""
        self._start(None)

    def _start(self, earlier: Arrangement | None) -> None:
        state, snapshot = self._session.state, self._session.snapshot
        view = (snapshot.view or self._session.view) if snapshot else None
        if state and snapshot and view:
            prices = snapshot.history.prices
            self._provisional = state.news_from_ms is None and (self._provisional or not self._arrangement)
            self._period, self._awaited = _cluster_period(snapshot.history), True
            work = partial(_arrange, prices, view.reference.partial, earlier)
            self._task.start(lambda job: work(), self._take, self._fail)

    def _check(self) -> None:
        state, snapshot = self._session.state, self._session.snapshot
        assets = snapshot.history.assets if snapshot else ()
        if assets != self._assets:
            self._task.cancel()
            self._arrangement, self._assets, self.problem, self._awaited = None, assets, "", False
        if not state or not snapshot or self._awaited or self.problem:
            return
        if self._arrangement is None:
            self.rearrange()
        elif snapshot.view and state.news_from_ms is not None:
            newcomers = snapshot.view.reference.partial[~self._arrangement.layout.linked].any(axis=1)
            if self._provisional or np.count_nonzero(newcomers) > _NEWCOMERS_SHARE * len(assets):
                self.rearrange()
            elif _cluster_period(snapshot.history) != self._period:
                self._start(self._arrangement)

    def _take(self, arrangement: Arrangement) -> None:
        self._arrangement, self.problem, self._awaited = arrangement, "", False
        self.changed.emit()
        self._check()

    def _fail(self, problem: str) -> None:
        self.problem, self._awaited = problem, False
        self.changed.emit()


def _cluster_period(history: History) -> int:
    return int(history.times[-1]) // (CLUSTER_BARS * history.interval_ms)


def _arrange(prices: Prices, partial_correlations: Floats, earlier: Arrangement | None) -> Arrangement:
    from services.desk.clusters import find_clusters

    clusters = find_clusters(prices)
    columns = columns_of([asset for cluster in clusters for asset in cluster.assets], prices.assets)
    members = np.split(columns, np.cumsum([len(cluster.assets) for cluster in clusters[:-1]], dtype=int))
    layout = arrange(partial_correlations, members, earlier.layout if earlier else None)
    return Arrangement(layout, clusters[: layout.clusters])
