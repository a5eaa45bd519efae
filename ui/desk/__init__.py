"""The pair, scanner, positions and backtest panels."""
