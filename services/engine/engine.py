"""The one engine."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from models.alarm.detector import REFIT_BARS
from models.arrays import Floats, Ints
from models.divergence import follow_usual_scores
from models.quality import Fault
from services.core.alerts import Alert
from services.core.errors import UserError
from services.core.limits import check_size
from services.core.prices import Prices
from services.core.progress import Progress
from services.core.settings import REFERENCE_BARS_RANGE, Settings
from services.engine import checkpoint
from services.engine.alarm import Alarm, line_rates
from services.engine.history import History, Recorder, Standing
from services.engine.incidents import LOOK_BACK_BARS, Incidents
from services.engine.quality import Quality, rows_with_a_price
from services.engine.scorer import Scorer
from services.engine.snapshot import Snapshot
from services.engine.windows import SHORTEST_REFERENCE, References, last_refit

_BATCH_BARS = 8 * REFIT_BARS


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
        self,
        assets: Sequence[str],
        interval_ms: int,
        settings: Settings,
        keep_bars: int = 5_000,
        threads: int = 1,
    ) -> None:
        """More `threads` speed up long runs of bars on a large watchlist."""
        check_size(len(assets), 0)
        # In the order of their names, so that the order of columns cannot matter.
        self._assets, self._settings = tuple(sorted(assets)), settings
        longest = REFERENCE_BARS_RANGE[1] if settings.pinned_ms else settings.reference_bars
        needed = max(longest + settings.recent_bars + 2 * REFIT_BARS, LOOK_BACK_BARS)
        self._recorder = Recorder(self._assets, interval_ms, max(keep_bars, needed))
        self._threads = threads
        self._quality = Quality(self._assets, interval_ms)
        self._references = References(settings)
        self._scorer: Scorer | None = None
        self._alarm = Alarm(len(assets), line_rates(settings, interval_ms))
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
            batch, rows = np.split(rows, [_BATCH_BARS - self._next_number[0] % REFIT_BARS])
            alerts += self._advance_batch(prices.times[batch], prices.closes[batch][:, columns])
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
        self._scorer = Scorer.for_row(self._references, rows, last)
        self._alarm.reader.refit(self._references, rows, last)
        for row in range(max(last_refit(rows, last), 0), last + 1):
            if self._scorer:
                self._scorer.score(rows, row)
        return int(covered[0]) + 1

    def _arrays(self) -> list[Floats]:
        memory = self._quality.health, self._alarm.memory, self._next_number, self._log_scores
        return list(checkpoint.arrays_in(memory))

    def _advance_batch(self, times: Ints, closes: Floats) -> list[Alert]:
        rows = self._recorder.append(len(times))
        history, alerts = self._recorder.rows, self._record_prices(rows, times, closes)
        refits = range(last_refit(history, rows.start), rows.stop, REFIT_BARS)
        blocks = [slice(max(refit, rows.start), min(refit + REFIT_BARS, rows.stop)) for refit in refits]
        scorers = [
            Scorer.for_row(self._references, history, refit) if refit >= rows.start else self._scorer
            for refit in refits
        ]
        self._scorer = scorers[-1]
        # Each block starts cold, so blocks scored side by side give the same result to the last bit.
        with ThreadPoolExecutor(self._threads) as pool:
            each = pool.map if min(self._threads, len(blocks)) > 1 else map
            list(
                each(lambda scorer, block: scorer.record(history, block) if scorer else None, scorers, blocks)
            )
        history.usual_score[rows] = follow_usual_scores(self._log_scores, history.score[rows])
        for refit, block in zip(refits, blocks, strict=True):
            if refit >= rows.start:
                self._alarm.reader.refit(self._references, history, refit)
                alerts += self._references.notices(history, refit)
            if judged := self._alarm.record(history, block):
                alerts += self._incidents.follow(history[: block.stop], block.start, *judged)
        return sorted(alerts, key=lambda alert: alert.time_ms)

    def _record_prices(self, rows: slice, times: Ints, closes: Floats) -> list[Alert]:
        history, (checked, notices) = self._recorder.rows, self._quality.check(times, closes)
        history.times[rows], history.closes[rows], history.returns[rows] = times, closes, checked.returns
        history.number[rows] = self._next_number + np.arange(len(times))
        self._next_number += len(times)
        standing = history.standing[rows]
        standing[np.isfinite(checked.returns)] = Standing.WARMING_UP
        standing[checked.frozen] = Standing.FROZEN
        standing[checked.faults == Fault.NEW_SERIES.value] = Standing.NEW_SERIES
        return notices
