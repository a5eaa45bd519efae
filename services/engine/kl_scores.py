"""The two graphical lassos of each bar, and the KL score between them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from models.arrays import Floats, Ints, Mask, read_only
from models.correlation import correlation, normal_scores
from models.divergence import Divergence, divergence, link_counts
from models.glasso import Fit, graphical_lasso
from services.core.settings import Settings
from services.engine.coverage import AssetCoverage
from services.engine.history import History, bad_closes
from services.engine.snapshot import BarView, Network
from services.engine.windows import References


def window_correlation(returns: Floats, settings: Settings) -> Floats:
    """(assets, assets) correlations of (bars, assets) returns, of the kind that the settings ask for."""
    return correlation(normal_scores(returns) if settings.correlation == "normal-scores" else returns)


def network_of(fit: Fit, members: Ints, assets: int, first_ms: int, last_ms: int) -> Network:
    """A fit of the columns in `members`, as a network of all `assets`."""
    partial = np.zeros((assets, assets))
    partial[np.ix_(members, members)] = fit.partial_correlations()
    return Network(read_only(partial), first_ms, last_ms, fit.residual)


@dataclass(frozen=True, eq=False)
class BarFits:
    """One bar's fits, over the assets in `members`."""

    members: Ints
    reference: Fit
    recent: Fit
    divergence: Divergence


class KlScores(NamedTuple):
    """The tables of `History` with these names, for some bars."""

    score: Floats
    terms: Floats


class KlScorer:
    """Scores the bars from one refit of the reference to the next. Each starts warm from the one before."""

    def __init__(self, references: References, history: History, row: int) -> None:
        """Takes the reference that serves `row`."""
        self.coverage = AssetCoverage(references, history, row)
        self._settings = references.settings
        self._window, self._known = self.coverage.window, self.coverage.known
        self._corr: Floats | None = None
        self._last: BarFits | None = None

    def score(self, history: History, rows: slice, members: Mask | None = None) -> KlScores:
        """Score each covered asset that has a return in these rows. `members` saves finding which are."""
        members = self.coverage.members(history, rows) if members is None else members
        score = np.full(members.shape, np.nan, np.float32)
        terms = np.full((len(members), 3, members.shape[1]), np.nan, np.float32)
        has_bad_close = bad_closes(history.standing[self._recent_rows(rows.start).start : rows.stop]).any()
        for bar, row in enumerate(range(rows.start, rows.stop)):
            recent = self._recent_rows(row)
            returns = history[recent].repaired().returns if has_bad_close else history.returns[recent]
            self._last = fits = self._fit(returns, np.flatnonzero(members[bar]))
            if fits:
                score[bar, fits.members] = fits.divergence.score
                terms[bar][:, fits.members] = fits.divergence.terms
        absent = np.isnan(history.returns[rows])
        score[absent] = terms.swapaxes(1, 2)[absent] = np.nan
        return KlScores(score, terms)

    def _fit(self, returns: Floats, members: Ints) -> BarFits | None:
        last, penalty = self._last, self._settings.penalty
        if self._window is None or not len(members):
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
        return BarFits(members, reference, recent, divergence(reference, recent))

    def view(self, history: History, row: int) -> BarView | None:
        """The networks and the score's parts at `row`, which must be the one scored last."""
        if self._last is None or self._window is None:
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
