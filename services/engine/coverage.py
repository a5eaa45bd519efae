"""Decides which assets have enough good bars to be judged. The alarm and the KL score both follow it."""

import numpy as np

from models.arrays import Mask
from models.correlation import rolling_members, well_covered
from services.engine.history import History, Standing, bad_closes
from services.engine.windows import References


class AssetCoverage:
    """Which assets can be judged in the bars from one refit of the reference to the next."""

    def __init__(self, references: References, history: History, row: int) -> None:
        self._recent_bars = references.settings.recent_bars
        self.window = references.window(history, row, lag=self._recent_bars - 1)
        """None while the history is too short."""
        self.known = well_covered(self.window.returns) if self.window else np.zeros(len(history.assets), bool)
        """(assets,) those with enough bars in the reference."""

    def members(self, history: History, rows: slice) -> Mask:
        """(rows, assets): those with enough bars in both the reference and the recent window."""
        seen = slice(max(rows.start + 1 - self._recent_bars, 0), rows.stop)
        restarts = history.standing[seen] == Standing.NEW_SERIES.value
        bars, confirmed = rows.stop - rows.start, restarts & ~bad_closes(history.standing[seen])
        members = rolling_members(history.returns[seen], confirmed, self.known, self._recent_bars, bars)
        # In its own bar, a bad close cannot yet be told from a new series.
        members &= ~restarts[-bars:]
        # One asset alone has no neighbour to be judged against.
        return members & (members.sum(axis=1, keepdims=True) >= 2)
