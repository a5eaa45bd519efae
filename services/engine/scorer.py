"""The two graphical lassos of each bar, and the KL score between them."""

from dataclasses import dataclass

import numpy as np

from models.arrays import Floats, Ints, read_only
from models.correlation import correlation, normal_scores, well_covered
from models.divergence import Divergence, divergence, link_counts
from models.glasso import Fit, graphical_lasso
from services.core.settings import Settings
from services.engine.history import History, Standing
from services.engine.snapshot import BarView, Network, Window
from services.engine.windows import References


def window_correlation(returns: Floats, settings: Settings) -> Floats:
    return correlation(normal_scores(returns) if settings.correlation == "normal-scores" else returns)


def network_of(fit: Fit, members: Ints, assets: int, first_ms: int, last_ms: int) -> Network:
    partial = np.zeros((assets, assets))
    partial[np.ix_(members, members)] = fit.partial_correlations()
    return Network(read_only(partial), first_ms, last_ms, fit.residual)


@dataclass(frozen=True, eq=False)
class Scored:
    """One bar's fits, over the assets in `members`."""

    members: Ints
    reference: Fit
    recent: Fit
    divergence: Divergence


class Scorer:
    """Serves the bars from one refit of the reference to the next. Each starts warm from the one before."""

    def __init__(self, settings: Settings, window: Window) -> None:
        self._settings, self._window = settings, window
        self._known = well_covered(window.returns)
        self._corr: Floats | None = None
        self._last: Scored | None = None

    @classmethod
    def for_row(cls, references: References, history: History, row: int) -> "Scorer | None":
        window = references.window(history, row, lag=references.settings.recent_bars - 1)
        return None if window is None else cls(references.settings, window)

    def score(self, history: History, row: int) -> Scored | None:
        """None where fewer than two assets have enough bars."""
        rows = self._recent_rows(row)
        returns, last, penalty = history.returns[rows], self._last, self._settings.penalty
        renewed = (history.standing[rows] == Standing.NEW_SERIES.value).any(axis=0)
        members = np.flatnonzero(self._known & well_covered(returns) & ~renewed)
        if len(members) < 2:
            self._last = None
            return None
        corr = window_correlation(returns[:, members], self._settings)
        if last is not None and last.members.tobytes() == members.tobytes():
            reference, recent = last.reference, graphical_lasso(corr, penalty, last.recent)
        else:
            if self._corr is None:
                self._corr = window_correlation(self._window.returns[:, self._known], self._settings)
            columns = np.cumsum(self._known)[members] - 1
            reference = graphical_lasso(self._corr[np.ix_(columns, columns)], penalty)
            recent = graphical_lasso(corr, penalty)
        self._last = Scored(members, reference, recent, divergence(reference, recent))
        return self._last

    def record(self, history: History, rows: slice) -> None:
        """Score these rows, and write the result for each asset that has a return in them."""
        for row in range(rows.start, rows.stop):
            if scored := self.score(history, row):
                history.score[row, scored.members] = scored.divergence.score
                history.terms[row][:, scored.members] = scored.divergence.terms
        score = history.score[rows]
        score[np.isnan(history.returns[rows])] = np.nan
        unscored = np.isnan(score)
        history.terms[rows].swapaxes(1, 2)[unscored] = np.nan
        history.standing[rows][~unscored] = Standing.SCORED

    def view(self, history: History, row: int) -> BarView | None:
        """Of the row that was scored last."""
        if self._last is None:
            return None
        assets, scored, time_ms = len(history.assets), self._last, int(history.times[row])
        shown = np.isfinite(history.returns[row, scored.members])

        def widen(values: Floats) -> Floats:
            wide = np.full((*values.shape[:-1], assets), np.nan)
            wide[..., scored.members[shown]] = values[..., shown]
            return read_only(wide)

        links = np.zeros((2, assets), np.int64)
        links[:, scored.members] = link_counts(scored.reference), link_counts(scored.recent)
        recent_from_ms = int(history.times[self._recent_rows(row).start])
        return BarView(
            time_ms,
            network_of(scored.reference, scored.members, assets, self._window.first_ms, self._window.last_ms),
            network_of(scored.recent, scored.members, assets, recent_from_ms, time_ms),
            **{name: widen(values) for name, values in scored.divergence._asdict().items()},
            links_before=read_only(links[0]),
            links_after=read_only(links[1]),
        )

    def _recent_rows(self, row: int) -> slice:
        return slice(max(row + 1 - self._settings.recent_bars, 0), row + 1)
