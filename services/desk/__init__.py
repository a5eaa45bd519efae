"""The pair desk: verdicts, odds, the scanner, hedges, risk and the backtest."""
