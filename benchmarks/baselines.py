"""The two usual alarms, and the alerts they raise when allowed a given number."""

import numpy as np
import pandas as pd

from models.arrays import Floats, Mask
from models.correlation import correlation
from models.divergence import divergence
from models.glasso import graphical_lasso

_REFERENCE, _RECENT, _ROLLING, _QUIET = 720, 48, 24, 24


def textbook_kl(returns: Floats) -> Floats:
    """Pearson correlations of the last 48 bars and the 720 before them, alpha 0.3, the larger direction."""
    scores, reference, recent = np.zeros(returns.shape), None, None
    filled = np.nan_to_num(returns)
    for end in range(_REFERENCE + _RECENT, len(returns) + 1):
        reference = graphical_lasso(
            correlation(filled[end - _RECENT - _REFERENCE : end - _RECENT]), 0.3, reference
        )
        recent = graphical_lasso(correlation(filled[end - _RECENT : end]), 0.3, recent)
        scores[end - 1] = divergence(reference, recent).score
    return scores


def rolling_correlation(returns: Floats) -> Floats:
    """The change in correlation with the median return, between the last 24 bars and the 720 before them."""
    table = pd.DataFrame(np.nan_to_num(returns))
    market = table.median(axis=1)
    recent, reference = table.rolling(_ROLLING).corr(market), table.rolling(_REFERENCE).corr(market)
    return np.nan_to_num((recent - reference.shift(_ROLLING)).abs().to_numpy(), posinf=0.0)


def alerts_at_count(scores: Floats, count: int, first: int) -> Mask:
    """Passes of a threshold after 24 bars below it, with the threshold lowered until there are `count`."""
    before = pd.DataFrame(scores).rolling(_QUIET).max().shift().to_numpy()
    scores = np.where(np.arange(len(scores))[:, None] >= first, scores, 0.0)
    # A bar alerts at exactly the thresholds between the 24 bars before it and itself.
    rising = scores > before
    tops, bottoms = np.sort(scores[rising]), np.sort(before[rising])
    raised = np.searchsorted(bottoms, tops) - np.searchsorted(tops, tops)
    enough = np.flatnonzero(raised >= min(count, raised.max()))
    return (scores >= tops[enough[-1]]) & (before < tops[enough[-1]])
