"""Closed candles from an exchange, through async ccxt. Only `venues` and `coins` are light to import."""
