"""The desk's windows and sizes. Imports nothing, so that `--help` and the panels start at once."""

WINDOW_BARS = 720
RECENT_BARS = 48
"""The newest bars, which the hedge is not fitted on: a move cannot hide itself."""
FEWEST_BARS = 120
MOST_BARS = 20_000
MOST_BARS_BEHIND = 24
"""How old a pair's last prices may be."""
LAGS = 1
MOST_LAGS = 12
STRETCHED_Z = 2.0
NOTIONAL = 10_000.0
FEWEST_TRADING_BARS = 12
