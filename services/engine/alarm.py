"""Runs the sequential test over recorded bars."""

from functools import cache
from importlib.resources import files

import msgspec
import numpy as np

from models.alarm.blame import settle_blame
from models.alarm.detector import REFIT_BARS, Readings, new_detector, read_bars
from models.alarm.predictor import Predictor, fit_predictor
from models.alarm.trigger import Raised, new_trigger, raise_alerts
from models.alarm.weighing import Weights, new_memory, weigh
from models.arrays import Floats
from services.core.settings import Settings
from services.core.times import DAY_MS
from services.engine.history import History, Standing
from services.engine.windows import References

WEIGHTS_FILE = "alarm_weights.json"
_MAJOR_PER_DAY = 3.0
_CRITICAL_SHARE = 0.1


@cache
def fitted_weights() -> Weights:
    stored = msgspec.json.decode(files("services.engine").joinpath(WEIGHTS_FILE).read_bytes())
    return Weights(**{name: np.array(values, np.float32) for name, values in stored.items()})


def line_rates(settings: Settings, interval_ms: int) -> Floats:
    """Wanted alerts per bar of at least MINOR, MAJOR and CRITICAL severity."""
    budget = settings.daily_budget(interval_ms)
    major = min(budget, _MAJOR_PER_DAY)
    return np.array([budget, major, _CRITICAL_SHARE * major]) * interval_ms / DAY_MS


class Reader:
    """Keeps the predictor fresh and feeds the detector."""

    def __init__(self, assets: int) -> None:
        self.detector = new_detector(assets)
        self.predictor: Predictor | None = None

    def refit(self, references: References, history: History, row: int) -> None:
        window = references.window(history, row, lag=REFIT_BARS)
        self.predictor = None if window is None else fit_predictor(window.returns)

    def read(self, returns: Floats) -> Readings | None:
        return None if self.predictor is None else read_bars(self.detector, self.predictor, returns)


class Alarm:
    """From returns to raised alerts."""

    def __init__(self, assets: int, rates: Floats) -> None:
        self.reader, self._rates = Reader(assets), rates
        self._memory, self._suspicion, self._trigger = (
            new_memory(fitted_weights(), assets),
            np.zeros(assets),
            new_trigger(assets),
        )

    @property
    def memory(self) -> tuple[object, ...]:
        """Nested tuples of all the arrays that change from bar to bar."""
        return self.reader.detector, self._memory, self._suspicion, self._trigger

    def record(self, history: History, rows: slice) -> tuple[Raised, Floats] | None:
        """Judge rows that share one predictor, and write the results. Also returns who predicts whom."""
        readings, predictor = self.reader.read(history.returns[rows]), self.reader.predictor
        if readings is None or predictor is None:
            return None
        odds = weigh(fitted_weights(), self._memory, readings.statistics)
        move = np.where(history.standing[rows] == Standing.SCORED.value, readings.move, np.nan)
        history.evidence[rows] = settle_blame(
            self._suspicion, predictor.weights, odds, readings.partners, move
        )
        history.predicted[rows], history.market[rows] = readings.predicted, readings.market
        raised = raise_alerts(self._trigger, self._rates, history.evidence[rows], history.market[rows])
        history.alarm[rows] = raised.alarm
        return raised, predictor.weights
