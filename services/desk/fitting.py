"""The one fit of a pair's hedge, for verdicts, positions, the scanner and the backtest.

It leaves out a window's newest bars, so that a move cannot hide itself.
"""

from models.arrays import Floats, Ints
from models.pairs.cointegration import Cointegration, engle_granger
from models.pairs.relation import fit_relation
from models.pairs.spread import Relation
from services.desk.defaults import FITTED_BARS, LAGS


def fit_spreads(logs: Floats, a: Ints, b: Ints, lags: int = LAGS) -> Cointegration:
    """Fit the spreads of columns `a` against columns `b` of a window of (bars, assets) log prices."""
    return engle_granger(logs[FITTED_BARS], a, b, lags)


def fit_usual_relation(returns: Floats) -> Relation | None:
    """Fit the break test's reference to a window of (bars, 2) log returns."""
    return fit_relation(returns[FITTED_BARS])
