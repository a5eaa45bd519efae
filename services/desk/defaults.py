"""The desk's windows and sizes. Imports nothing, so that `--help` and the panels start at once."""

WINDOW_BARS = 720
RECENT_BARS = 48
"""The newest bars, which the hedge is not fitted on: a move cannot hide itself."""
FITTED_BARS = slice(-RECENT_BARS)
FEWEST_BARS = 120
MOST_BARS = 20_000
MOST_BARS_BEHIND = 24
"""How old a pair's last prices may be."""
LAGS = 1
MOST_LAGS = 12
STRETCHED_Z = 2.0
RUNAWAY_Z = 7.0
"""A spread this far out is no longer one that reverts."""
LEAST_CORRELATION = 0.4
"""Of the legs' returns. At this, a hedge removes only a sixth of the variance."""
NOTIONAL = 10_000.0
LEGS, MOST_LEGS = 3, 5
SIZINGS = ("cointegration", "kalman", "least-risk", "equal-value")
FEWEST_TRADING_BARS = 12
CLUSTER_BARS = 168
"""Clusters are found anew once in so many bars of the clock."""
