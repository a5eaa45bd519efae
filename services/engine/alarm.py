"""The alarm: a sequential test for breaks."""

from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

import numpy as np

from models.alarm.attribution import attribute_evidence
from models.alarm.detector import INPUT_NAMES, REFIT_BARS, Readings, new_detector, read_bars
from models.alarm.network import NetworkWeights, break_odds, new_memory
from models.alarm.predictor import Predictor, fit_predictor
from models.arrays import Floats, Mask
from services.engine.fitted import read_weights
from services.engine.history import History
from services.engine.threads import Mapper
from services.engine.windows import References

WEIGHTS_FILE = "alarm_weights.json"


@cache
def fitted_weights() -> NetworkWeights:
    return NetworkWeights(**read_weights(WEIGHTS_FILE, INPUT_NAMES))


def fit_predictors(
    references: References, history: History, rows: Iterable[int], each: Mapper = map
) -> Iterator[Predictor | None]:
    """The predictor that serves each of `rows`."""
    windows = (references.window(history, row, lag=REFIT_BARS) for row in rows)
    return each(lambda window: window and fit_predictor(window.returns), windows)


class InputReader:
    """Keeps the predictor fresh and feeds the detector."""

    def __init__(self, assets: int) -> None:
        self.detector = new_detector(assets)
        self.predictor: Predictor | None = None

    def refit(self, references: References, history: History, row: int) -> None:
        self.predictor = next(fit_predictors(references, history, [row]))

    def read(self, returns: Floats) -> Readings | None:
        return None if self.predictor is None else read_bars(self.detector, self.predictor, returns)


class AlarmResults(NamedTuple):
    """The alarm's results for some bars. The tables are those of `History`."""

    evidence: Floats
    predicted: Floats
    market: Floats
    neighbours: Floats
    """(assets, assets): row i holds the weights that predict asset i."""


class Alarm:
    """Turns returns into evidence of breaks."""

    def __init__(self, assets: int) -> None:
        self.reader = InputReader(assets)
        self._memory = new_memory(fitted_weights(), assets)
        self._peaks = np.zeros(assets)

    @property
    def memory(self) -> tuple[object, ...]:
        """Nested tuples of all the arrays that change from bar to bar."""
        return self.reader.detector, self._memory, self._peaks

    def weigh(self, returns: Floats, covered: Mask) -> AlarmResults | None:
        """Weigh bars that share one predictor, for the assets that are `covered`. None while warming up."""
        readings, predictor = self.reader.read(returns.astype(np.float32)), self.reader.predictor
        if readings is None or predictor is None:
            return None
        odds = break_odds(fitted_weights(), self._memory, readings.statistics)
        move = np.where(covered, readings.move, np.nan)
        evidence = attribute_evidence(self._peaks, predictor.weights, odds, readings.partners, move)
        return AlarmResults(
            evidence, readings.predicted.astype(np.float32), readings.market, predictor.weights
        )
