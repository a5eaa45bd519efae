"""The one engine."""

from collections.abc import Sequence

import numpy as np

from models.alarm.detector import REFIT_BARS
from models.alarm.trigger import new_trigger, raise_alerts
from models.alarm.weighing import weigh
from models.arrays import Floats, Ints
from models.divergence import follow_usual_scores
from models.quality import Fault
from services.alerts import Alert, Kind, Severity
from services.engine import checkpoint
from services.engine.alarm import Reader, fitted_weights, line_rates
from services.engine.history import History, Recorder, Standing
from services.engine.incidents import LOOK_BACK_BARS, Incidents
from services.engine.quality import Quality, rows_with_a_price
from services.engine.scorer import Scorer
from services.engine.snapshot import Snapshot
from services.engine.windows import SHORTEST_REFERENCE, References, last_refit
from services.errors import UserError
from services.limits import check_size
from services.prices import Prices
from services.settings import REFERENCE_BARS_RANGE, Settings
from services.sources.feed import Progress


def warm_up_bars(settings: Settings) -> int:
    """How many bars come before the first score."""
    return -(-(SHORTEST_REFERENCE + settings.recent_bars - 1) // REFIT_BARS) * REFIT_BARS


WARM_UP_BARS = warm_up_bars(Settings())


def require_scorable(prices: Prices, settings: Settings | None = None) -> None:
    if len(prices.assets) < 2:
        only = f", and there is only {prices.assets[0]}" if prices.assets else ""
        raise UserError(f"Relations need at least two assets{only}.")
    bars, needed = rows_with_a_price(prices.closes).sum(), warm_up_bars(settings or Settings()) + 1
    if bars < needed:
        raise UserError(
            f"The history is too short: scores need at least {needed} bars, and there are {bars}."
        )


class Engine:
    """Takes closed bars in order. Results depend on the bars and settings, never on their batching."""

    def __init__(
        self, assets: Sequence[str], interval_ms: int, settings: Settings, keep_bars: int = 5_000
    ) -> None:
        check_size(len(assets), 0)
        # In the order of their names, so that the order of columns cannot matter.
        self._assets, self._settings = tuple(sorted(assets)), settings
        longest = REFERENCE_BARS_RANGE[1] if settings.pinned_ms else settings.reference_bars
        needed = max(longest + settings.recent_bars + 2 * REFIT_BARS, LOOK_BACK_BARS)
        self._recorder = Recorder(self._assets, interval_ms, max(keep_bars, needed))
        self._quality = Quality(self._assets, interval_ms)
        self._references = References(settings)
        self._scorer: Scorer | None = None
        self._reader = Reader(len(assets))
        self._trigger, self._rates = new_trigger(len(assets)), line_rates(settings, interval_ms)
        self._incidents = Incidents()
        self._next_number = np.zeros(1, np.int64)
        self._log_scores = np.zeros((2, len(assets)))
        """Each asset's weighted sum of past log scores, and the sum of the weights."""

    def advance(self, prices: Prices) -> list[Alert]:
        """Score bars that are later than all before, and return their alerts in order."""
        rows = np.flatnonzero(rows_with_a_price(prices.closes))
        last_ms = self._quality.calendar.last_ms
        if len(rows) and last_ms is not None and prices.times[rows[0]] <= last_ms:
            raise ValueError("Bars must come in order, and only once.")
        places = {asset: column for column, asset in enumerate(prices.assets)}
        columns, alerts = [places[asset] for asset in self._assets], []
        while len(rows):
            block, rows = np.split(rows, [REFIT_BARS - self._next_number[0] % REFIT_BARS])
            alerts += self._advance_block(prices.times[block], prices.closes[block][:, columns])
        return alerts

    def snapshot(self) -> Snapshot:
        history, last = self._recorder.frozen(), self._recorder.length - 1
        view = self._scorer.view(self._recorder.rows, last) if self._scorer else None
        left = max(warm_up_bars(self._settings) + 1 - len(history), 0)
        incidents = tuple(self._incidents.open.values())
        return Snapshot(self._settings, history, view, incidents, left, self._references.pinned)

    def save(self) -> bytes:
        """All that `resume` needs besides the history."""
        pinned, incidents = self._references.pinned, tuple(self._incidents.open.values())
        pinned_ms = None if pinned is None else (pinned.first_ms, pinned.last_ms)
        header = checkpoint.Header(self._assets, self._settings, self._quality.calendar, incidents, pinned_ms)
        return checkpoint.encode(checkpoint.Checkpoint(header, self._arrays(), pinned))

    @classmethod
    def resume(
        cls, settings: Settings, history: History, saved: bytes | None, keep_bars: int, progress: Progress
    ) -> "Engine":
        """Show `history` and go on from its end. Without a usable `saved`, warm up again from its closes."""
        engine = cls(history.assets, history.interval_ms, settings, keep_bars)
        engine._next_number[:] = history.number[:1].sum()
        done = engine._load(saved, history) if saved else 0
        for first in range(done, len(history), REFIT_BARS):
            progress("Warming up", (first - done) / (len(history) - done))
            engine.advance(history.prices[first : first + REFIT_BARS])
        engine._recorder.replace(history)
        return engine

    def _load(self, saved: bytes, history: History) -> int:
        """Returns how many rows of `history` the saved state covers; 0 if it cannot be used."""
        loaded, arrays = checkpoint.decode(saved), self._arrays()
        if loaded is None or (loaded.header.assets, loaded.header.settings) != (self._assets, self._settings):
            return 0
        covered = np.flatnonzero(history.times == loaded.header.calendar.last_ms)
        if not len(covered) or [array.shape for array in loaded.arrays] != [array.shape for array in arrays]:
            return 0
        for array, values in zip(arrays, loaded.arrays, strict=True):
            array[:] = values
        self._quality.calendar, self._references.pinned = loaded.header.calendar, loaded.pinned
        self._incidents.open = {incident.asset: incident for incident in loaded.header.incidents}
        self._recorder.replace(history[: covered[0] + 1])
        # Fits start cold at each refit, so repeating the few since then restores them to the last bit.
        rows, last = self._recorder.rows, self._recorder.length - 1
        self._refit(last)
        for row in range(max(last_refit(rows, last), 0), last + 1):
            if self._scorer:
                self._scorer.score(rows, row)
        return int(covered[0]) + 1

    def _arrays(self) -> list[Floats]:
        memory = (
            self._quality.health,
            self._reader.detector,
            self._trigger,
            self._next_number,
            self._log_scores,
        )
        return list(checkpoint.arrays_in(memory))

    def _advance_block(self, times: Ints, closes: Floats) -> list[Alert]:
        """For bars that share one reference."""
        self._recorder.make_room(len(times))
        rows = slice(self._recorder.length, self._recorder.length + len(times))
        alerts = self._record_prices(rows, times, closes)
        if self._next_number[0] % REFIT_BARS == 0:
            self._refit(rows.start)
            alerts += self._check_pin(rows.start)
        self._record_scores(rows)
        alerts += self._record_alarm(rows)
        self._recorder.length += len(times)
        self._next_number += len(times)
        return sorted(alerts, key=lambda alert: alert.time_ms)

    def _record_prices(self, rows: slice, times: Ints, closes: Floats) -> list[Alert]:
        history, (checked, notices) = self._recorder.rows, self._quality.check(times, closes)
        history.times[rows], history.closes[rows], history.returns[rows] = times, closes, checked.returns
        history.number[rows] = self._next_number + np.arange(len(times))
        standing = history.standing[rows]
        standing[np.isfinite(checked.returns)] = Standing.WARMING_UP
        standing[checked.frozen] = Standing.FROZEN
        standing[checked.faults == Fault.NEW_SERIES.value] = Standing.NEW_SERIES
        return notices

    def _refit(self, row: int) -> None:
        self._scorer = Scorer.for_row(self._references, self._recorder.rows, row)
        self._reader.refit(self._references, self._recorder.rows, row)

    def _check_pin(self, row: int) -> list[Alert]:
        """At the first refit after the pinned period, say so if it cannot serve."""
        times, pinned_ms = self._recorder.rows.times, self._settings.pinned_ms
        if pinned_ms is None or self._references.pinned is not None or row < REFIT_BARS:
            return []
        first_chance = row == REFIT_BARS or times[row - REFIT_BARS - 1] < pinned_ms[1]
        if not first_chance or times[row - 1] < pinned_ms[1]:
            return []
        reason = (
            f"The pinned period holds fewer than {SHORTEST_REFERENCE} loaded bars, so the reference rolls on"
        )
        return [Alert(int(times[row]), Kind.DATA, None, reason, Severity.MINOR)]

    def _record_scores(self, rows: slice) -> None:
        history = self._recorder.rows
        for row in range(rows.start, rows.stop):
            if self._scorer and (scored := self._scorer.score(history, row)):
                history.score[row, scored.members] = scored.divergence.score
                history.terms[row][:, scored.members] = scored.divergence.terms
        score = history.score[rows]
        score[np.isnan(history.returns[rows])] = np.nan
        unscored = np.isnan(score)
        history.terms[rows].swapaxes(1, 2)[unscored] = np.nan
        history.standing[rows][~unscored] = Standing.SCORED
        history.usual_score[rows] = follow_usual_scores(self._log_scores, score)

    def _record_alarm(self, rows: slice) -> list[Alert]:
        history = self._recorder.rows
        readings = self._reader.read(history.returns[rows])
        if readings is None or self._reader.predictor is None:
            return []
        evidence = weigh(fitted_weights(), readings.statistics, readings.shock)
        evidence[history.standing[rows] != Standing.SCORED.value] = np.nan
        history.evidence[rows], history.predicted[rows] = evidence, readings.predicted
        history.market[rows] = readings.market
        raised = raise_alerts(self._trigger, self._rates, history.evidence[rows], history.market[rows])
        history.alarm[rows] = raised.alarm
        return self._incidents.follow(
            history[: rows.stop], rows.start, raised, self._reader.predictor.weights
        )
