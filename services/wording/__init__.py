"""Turns events, verdicts and results into sentences, for the window, the terminal and notifiers."""
