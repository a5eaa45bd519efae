"""Closed bars in, scores and alerts out. The window, `watch` and `scan` share it."""
