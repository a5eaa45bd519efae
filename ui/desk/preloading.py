"""Loads the desk's libraries and kernels after the scoring, so that the first click need not wait."""

from contextlib import suppress
from functools import partial
from importlib import import_module

from PySide6.QtCore import QObject

from services.core.costs import Costs
from services.core.errors import UserError
from services.core.prices import Prices
from services.desk.defaults import FEWEST_BARS, LEGS
from ui.base.session import Session
from ui.base.tasks import Job, Task

_MODULES = (
    "services.wording.spread",
    "ui.desk.pictures",
    "scipy.stats",
)


class Preloader(Task):
    def __init__(self, session: Session, parent: QObject) -> None:
        super().__init__(parent)
        self._session = session
        session.changed.connect(self._start_once_scored)

    def _start_once_scored(self) -> None:
        state, history = self._session.state, self._session.history
        if history and state and state.news_from_ms and state.scoring is None:
            self._session.changed.disconnect(self._start_once_scored)
            self.start(partial(_load, history.prices), lambda _: None, lambda _: None)


def _load(prices: Prices, job: Job) -> None:
    for name in _MODULES:
        job.progress("Loading", 0)
        import_module(name)
    from services.desk.hedges import HedgeFinder

    with suppress(UserError):
        HedgeFinder(prices[-2 * FEWEST_BARS :].select(prices.assets[:LEGS])).hedge_each(1.0, LEGS, Costs())
