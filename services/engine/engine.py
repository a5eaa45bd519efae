"""The one engine: runs bars through the stages, and records what each returns."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from models.alarm.detector import REFIT_BARS
from models.arrays import Floats, Mask, row_blocks
from models.divergence import follow_usual_scores
from services.core.alerts import Alert
from services.core.limits import check_size
from services.core.prices import Prices
from services.core.progress import Progress
from services.core.settings import REFERENCE_BARS_RANGE, Settings
from services.core.warm_up import warm_up_bars
from services.engine import checkpoint
from services.engine.alerting import Alerter
from services.engine.estimates import Estimators
from services.engine.history import History, HistoryBuffer, Standing
from services.engine.incidents import LOOK_BACK_BARS
from services.engine.kl_backfill import KlBackfill
from services.engine.kl_scores import KlScorer, KlScores
from services.engine.market import fall_bars
from services.engine.quality import CleanBars, PriceCleaner, rows_with_a_price
from services.engine.snapshot import Snapshot
from services.engine.threads import mapping_ahead, useful_threads
from services.engine.windows import References, last_refit

_BATCH_BARS = 32 * REFIT_BARS


class _Block(NamedTuple):
    """Rows that share one reference."""

    rows: slice
    members: Mask
    scorer: KlScorer

    def score(self, history: History) -> KlScores:
        return self.scorer.score(history, self.rows, self.members)


class Engine:
    """Takes closed bars in order. Results depend on the bars and settings, never on their batching."""

    def __init__(
        self,
        assets: Sequence[str],
        interval_ms: int,
        settings: Settings,
        keep_bars: int = 5_000,
        threads: int | None = None,
        kl_scores: bool = True,
    ) -> None:
        """Without `kl_scores`, only alerts are found, until `backfill` is called.

        A history of many assets is shared among `threads`, by default as many as are of use.
        """
        check_size(len(assets), 0)
        # In the order of their names, so that the order of columns cannot matter.
        self._assets, self._settings = tuple(sorted(assets)), settings
        longest = REFERENCE_BARS_RANGE[1] if settings.pinned_ms else settings.reference_bars
        needed = max(longest + settings.recent_bars + 2 * REFIT_BARS, LOOK_BACK_BARS, fall_bars(interval_ms))
        self._buffer = HistoryBuffer(self._assets, interval_ms, max(keep_bars, needed))
        self._threads, self.kl_scores = threads or useful_threads(len(assets)), kl_scores
        self._backfill: KlBackfill | None = None
        self._cleaner = PriceCleaner(self._assets, interval_ms)
        self._references = References(settings)
        self._scorer: KlScorer | None = None
        self._estimators = Estimators(self._references, len(assets), interval_ms)
        self._alerter = Alerter(settings, len(assets), interval_ms)
        self._next_number = np.zeros(1, np.int64)
        self._log_scores = np.zeros((2, len(assets)))
        """Each asset's weighted sum of past log scores, and the sum of the weights."""

    def advance(self, prices: Prices) -> list[Alert]:
        """Score bars that are later than all before, and return their alerts in order."""
        rows = np.flatnonzero(rows_with_a_price(prices.closes))
        last_ms = self._cleaner.calendar.last_ms
        if len(rows) and last_ms is not None and prices.times[rows[0]] <= last_ms:
            raise ValueError("Bars must come in order, and only once.")
        alerts = []
        while len(rows):
            batch, rows = np.split(rows, [_BATCH_BARS - self._next_number[0] % REFIT_BARS])
            alerts += self._advance_batch(prices[batch].select(self._assets))
        return alerts

    def snapshot(self) -> Snapshot:
        """The results so far, for any thread."""
        history, last = self._buffer.frozen(), self._buffer.length - 1
        view = self._scorer.view(self._buffer.rows, last) if self._scorer else None
        left = max(warm_up_bars(self._settings) + 1 - len(history), 0)
        incidents = tuple(self._alerter.incidents.open.values())
        return Snapshot(
            self._settings,
            history,
            view,
            incidents,
            left,
            self._references.pinned,
            int(history.deferred.sum()),
        )

    def backfill(self) -> float | None:
        """Score every bar from now on, and take in the deferred scores that are ready.

        Returns the share done, or None once no score is deferred.
        """
        buffer = self._buffer
        if not self.kl_scores:
            self.kl_scores = True
            if buffer.length:
                self._record_deferred([self._warm_scorer()])
        if self._backfill is None:
            if not buffer.frozen().deferred.any():
                return None
            self._backfill = KlBackfill(self._references, buffer.rows[: buffer.length])
        if ready := list(self._backfill.collect(buffer.rows)):
            self._record_deferred(ready)
        if (share := self._backfill.share) is None:
            self._backfill = None
        return share

    def close(self) -> None:
        """End any work in the background."""
        if self._backfill:
            self._backfill.cancel()

    def save(self) -> bytes:
        """All that `resume` needs besides the history."""
        pinned, incidents = self._references.pinned, tuple(self._alerter.incidents.open.values())
        pinned_ms = None if pinned is None else (pinned.first_ms, pinned.last_ms)
        header = checkpoint.CheckpointHeader(
            self._assets, self._settings, self._cleaner.calendar, incidents, pinned_ms
        )
        return checkpoint.encode(
            checkpoint.Checkpoint(header, self._arrays() + self._estimators.undo, pinned)
        )

    @classmethod
    def resume(
        cls, settings: Settings, history: History, saved: bytes | None, keep_bars: int, progress: Progress
    ) -> "Engine":
        """Show `history` and go on from its end. Without a usable `saved`, warm up again from its closes."""
        engine = cls(history.assets, history.interval_ms, settings, keep_bars)
        engine._next_number[:] = history.number[0] if len(history) else 0
        done = engine._load(saved, history) if saved else 0
        for first in range(done, len(history), REFIT_BARS):
            progress("Warming up", (first - done) / (len(history) - done))
            engine.advance(history.prices[first : first + REFIT_BARS])
        engine._buffer.replace(history)
        return engine

    def _load(self, saved: bytes, history: History) -> int:
        """Returns how many rows of `history` the saved state covers; 0 if it cannot be used."""
        loaded, arrays = checkpoint.decode(saved), self._arrays()
        if loaded is None or (loaded.header.assets, loaded.header.settings) != (self._assets, self._settings):
            return 0
        covered = np.flatnonzero(history.times == loaded.header.calendar.last_ms)
        values, undo = loaded.arrays[: len(arrays)], loaded.arrays[len(arrays) :]
        if not len(covered) or [each.shape for each in values] != [each.shape for each in arrays]:
            return 0
        for array, value in zip(arrays, values, strict=True):
            array[:] = value
        self._cleaner.calendar, self._references.pinned = loaded.header.calendar, loaded.pinned
        self._alerter.incidents.open = {incident.asset: incident for incident in loaded.header.incidents}
        self._buffer.replace(history[: covered[0] + 1])
        self._estimators.undo = undo
        self._estimators.refit(self._buffer.rows, self._buffer.length - 1)
        self._warm_scorer()
        return int(covered[0]) + 1

    def _warm_scorer(self) -> tuple[slice, KlScores]:
        """Score the rows since the last refit. Fits start cold there, so this restores the scorer exactly."""
        history, last = self._buffer.rows, self._buffer.length - 1
        since_refit = slice(max(last_refit(history, last), 0), last + 1)
        self._scorer = self._scorer or KlScorer(self._references, history, last)
        return since_refit, self._scorer.score(history, since_refit)

    def _record_deferred(self, runs: list[tuple[slice, KlScores]]) -> None:
        """Write down earlier rows' scores, and work out the usual scores again from the first bar."""
        buffer, self._log_scores[:] = self._buffer, 0
        for rows, scores in runs:
            buffer.write(rows, **scores._asdict(), deferred=False)
        for rows in row_blocks(buffer.length, len(self._assets)):
            usual = follow_usual_scores(self._log_scores, buffer.rows.score[rows].copy())
            buffer.write(rows, usual_score=usual)

    def _arrays(self) -> list[Floats]:
        stages = self._cleaner.state, self._estimators.memory, self._alerter.memory
        return list(checkpoint.arrays_in((stages, self._next_number, self._log_scores)))

    def _advance_batch(self, prices: Prices) -> list[Alert]:
        rows = self._buffer.append(len(prices))
        bars, alerts = self._cleaner.check(prices.times, prices.closes)
        self._record(rows, prices, bars)
        history, (blocks, notices) = self._buffer.rows, self._blocks(rows)
        alerts += notices
        threads = min(self._threads, len(blocks))
        # Without KL scores, this thread has half of the work, and needs a core to itself.
        with mapping_ahead(threads if self.kl_scores and threads > 1 else threads - 1) as each:
            # The predictors first, so that this thread's work runs beside the scores and not after them.
            self._estimators.expect(history, rows, each)
            scores = each(lambda block: block.score(history), blocks if self.kl_scores else ())
            for block in blocks:
                own_bars = bars.cut(slice(block.rows.start - rows.start, block.rows.stop - rows.start))
                for part in _isolate_suspects(own_bars.suspect):
                    first = block.rows.start + part.start
                    alerts += self._judge(first, own_bars.cut(part), block.members[part])
            self._record_scores(rows, scores)
        return sorted(alerts, key=lambda alert: alert.time_ms)

    def _blocks(self, rows: slice) -> tuple[list[_Block], list[Alert]]:
        """Cut rows at each refit. Also returns notices about the references."""
        history, blocks, notices = self._buffer.rows, [], []
        for refit in range(last_refit(history, rows.start), rows.stop, REFIT_BARS):
            if refit >= rows.start or self._scorer is None:
                self._scorer = KlScorer(self._references, history, max(refit, rows.start))
                notices += self._references.notices(history, refit)
            block = slice(max(refit, rows.start), min(refit + REFIT_BARS, rows.stop))
            blocks.append(_Block(block, self._scorer.coverage.members(history, block), self._scorer))
        return blocks, notices

    def _record(self, rows: slice, prices: Prices, bars: CleanBars) -> None:
        """Write down the prices, and what can be trusted of them."""
        number = self._next_number + np.arange(len(prices))
        self._next_number += len(prices)
        volumes = np.nan if prices.volumes is None else prices.volumes
        self._buffer.write(rows, times=prices.times, number=number, closes=prices.closes, volumes=volumes)
        self._buffer.write(rows, returns=bars.returns, standing=bars.standing, adjustment=bars.adjustment)

    def _judge(self, first: int, bars: CleanBars, members: Mask) -> list[Alert]:
        """Estimate the rows from `first` on, and raise their alerts."""
        history, write, rows = self._buffer.rows, self._buffer.write, slice(first, first + len(members))
        bad = bars.after_bad_close[0]
        withdrawals = self._alerter.withdraw(history, first, bad) if bad.any() else []
        estimates = self._estimators.advance(history, first, bars, members)
        standing = np.where(members & np.isfinite(bars.returns), Standing.SCORED.value, bars.standing)
        write(rows, standing=standing, **estimates.tables)
        if estimates.neighbours is None:
            return withdrawals
        alerts, alarm, incident = self._alerter.follow(history[: rows.stop], rows, estimates.neighbours)
        write(rows, alarm=alarm, incident=incident)
        return withdrawals + alerts

    def _record_scores(self, rows: slice, scores: Iterator[KlScores]) -> None:
        if not self.kl_scores:
            self._buffer.write(rows, deferred=True)
            return
        score, terms = map(np.concatenate, zip(*scores, strict=True))
        self._buffer.write(
            rows, score=score, terms=terms, usual_score=follow_usual_scores(self._log_scores, score)
        )


def _isolate_suspects(suspect: Mask) -> list[slice]:
    """Cut bars into runs in which each suspect one stands alone."""
    places = np.flatnonzero(suspect)
    edges = sorted({0, len(suspect), *places.tolist(), *(places + 1).tolist()})
    return [slice(*pair) for pair in pairwise(edges)]
