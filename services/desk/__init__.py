"""The pair desk: reports, the scanner, positions and the backtest."""
