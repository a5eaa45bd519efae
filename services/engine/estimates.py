"""Everything that is estimated bar by bar: own moves, the evidence of breaks, and the forecast of risk."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from models.alarm.detector import REFIT_BARS
from models.alarm.predictor import Predictor
from models.arrays import Floats, Mask
from models.outlook.own_moves import find_own_moves, new_market_model
from services.engine.alarm import Alarm, fit_predictors
from services.engine.checkpoint import arrays_in
from services.engine.history import History
from services.engine.outlook import Forecaster
from services.engine.quality import CleanBars
from services.engine.threads import Mapper
from services.engine.windows import References


class Estimates(NamedTuple):
    """The results for some bars."""

    tables: dict[str, Floats]
    """By their names in `History`."""
    neighbours: Floats | None
    """(assets, assets): row i holds the weights that predict asset i. None while the alarm warms up."""


class Estimators:
    """The stage that estimates own moves, evidence and risk from clean bars.

    A real crash must count at once, so a suspect close does too. If it proves bad, its bar is redone.
    """

    def __init__(self, references: References, assets: int, interval_ms: int) -> None:
        self._references = references
        self._market_model = new_market_model(assets)
        self._alarm = Alarm(assets)
        self._coming: Iterator[Predictor | None] = iter(())
        self._forecaster = Forecaster(assets, interval_ms)
        self.memory = list(arrays_in((self._market_model, self._alarm.memory, self._forecaster.averages)))
        """All the arrays that change from bar to bar."""
        self.undo: list[np.ndarray] = []
        """If the last bar had a suspect close: `memory` as it was before, and then that bar's inputs."""

    def refit(self, history: History, row: int) -> None:
        """Move on to the reference that serves `row`."""
        self._alarm.reader.refit(self._references, history, row)

    def expect(self, history: History, rows: slice, each: Mapper) -> None:
        """Begin the refits of the rows that `advance` will be given next."""
        refits = rows.start + np.flatnonzero(history.number[rows] % REFIT_BARS == 0)
        self._coming = fit_predictors(self._references, history, refits.tolist(), each)

    def advance(self, history: History, first: int, bars: CleanBars, members: Mask) -> Estimates:
        """Take in the rows from `first` on. They share a reference, and a suspect bar comes alone."""
        if bars.after_bad_close[0].any():
            self._redo_without(bars.after_bad_close[0])
        if history.number[first] % REFIT_BARS == 0:
            self._alarm.reader.predictor = next(self._coming)
        inputs = bars.returns, bars.moves, bars.elapsed, bars.restarts, members
        self.undo = [array.copy() for array in (*self.memory, *inputs)] if bars.suspect[0] else []
        return self._estimate(*inputs)

    def _redo_without(self, bad: Mask) -> None:
        """Estimate the last bar again, with holes for these assets' closes."""
        for array, saved in zip(self.memory, self.undo, strict=False):
            array[:] = saved
        returns, moves, elapsed, restarts, members = self.undo[len(self.memory) :]
        returns[:, bad], moves[:, bad], restarts[:, bad] = np.nan, np.nan, False
        self._estimate(returns, moves, elapsed, restarts, members)

    def _estimate(
        self, returns: Floats, moves: Floats, elapsed: Floats, restarts: Mask, members: Mask
    ) -> Estimates:
        own = find_own_moves(self._market_model, moves, elapsed, restarts)
        tables = {"own_move": own.own, "usual_move": own.usual}
        if not (alarm := self._alarm.weigh(returns, members & np.isfinite(returns))):
            return Estimates(tables, None)
        tables |= {"evidence": alarm.evidence, "predicted": alarm.predicted}
        tables |= {"market": alarm.market, "market_return": own.market}
        tables |= self._forecaster.forecast(own, alarm.predicted, alarm.evidence, members)._asdict()
        return Estimates(tables, alarm.neighbours)
