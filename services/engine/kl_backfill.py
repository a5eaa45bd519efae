"""Works out deferred KL scores on other cores, the newest first, while the engine goes on with live bars."""

from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np

from models.alarm.detector import REFIT_BARS
from services.engine.history import History
from services.engine.kl_scores import KlScorer, KlScores
from services.engine.threads import give_way, useful_threads
from services.engine.windows import References, last_refit


class KlBackfill:
    """Scores each run of bars between two refits on a pool of threads.

    Every run starts cold in the engine too, so the scores are the same to the last bit.
    """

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
        """The share of the runs that have been collected; None once all have."""
        return 1 - len(self._running) / self._blocks if self._running else None

    def collect(self, history: History) -> Iterator[tuple[slice, KlScores]]:
        """The scores that are ready, with their rows in `history`, whose oldest may have gone meanwhile."""
        for number in [number for number, future in self._running.items() if future.done()]:
            scores, first = self._running.pop(number).result(), number - int(history.number[0])
            start = max(first, 0)
            kept = KlScores(*(table[start - first :] for table in scores))
            yield slice(start, start + len(kept.score)), kept

    def cancel(self) -> None:
        self._pool.shutdown(cancel_futures=True)

    def _score(self, rows: slice) -> KlScores:
        return KlScorer(self._references, self._history, rows.start).score(self._history, rows)
