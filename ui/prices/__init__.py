"""Prices themselves: the market board, and charts."""
