"""Works out deferred KL scores on other cores, the newest first, while the engine goes on with live bars."""

from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np

from models.alarm.detector import REFIT_BARS
from services.engine.coverage import AssetCoverage
from services.engine.history import History
from services.engine.kl_scores import KlScorer, KlScores
from services.engine.threads import give_way, useful_threads
from services.engine.windows import References, last_refit


class KlBackfill:
    """Each run of bars between two refits starts cold, so its scores are those of an unbroken run."""

    def __init__(self, references: References, history: History) -> None:
        self._references, self._history = references, history
        self._pool = ThreadPoolExecutor(useful_threads(len(history.assets)), "KL scores", give_way)
        refits = {last_refit(history, row) for row in np.flatnonzero(history.deferred).tolist()}
        blocks = (
            slice(max(refit, 0), min(refit + REFIT_BARS, len(history))) for refit in sorted(refits)[::-1]
        )
        self._running: dict[int, Future[KlScores]] = {
            int(history.number[rows.start]): self._pool.submit(self._score, rows) for rows in blocks
        }
        self._blocks = len(self._running)
        self._pool.shutdown(wait=False)

    @property
    def share(self) -> float | None:
        """Of the work that has been collected; None once all has."""
        return 1 - len(self._running) / self._blocks if self._running else None

    def collect(self) -> Iterator[tuple[int, KlScores]]:
        """The scores that are ready, each run with the number of its first bar."""
        for number in [number for number, future in self._running.items() if future.done()]:
            yield number, self._running.pop(number).result()

    def cancel(self) -> None:
        self._pool.shutdown(cancel_futures=True)

    def _score(self, rows: slice) -> KlScores:
        history = self._history
        coverage = AssetCoverage(self._references, history, rows.start)
        return KlScorer(self._references.settings, coverage).score(
            history, rows, coverage.members(history, rows)
        )
