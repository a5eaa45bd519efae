"""Closed candles from an exchange, through async ccxt. Only `venues` is light enough for the GUI thread."""
