"""The book: open positions, the journal, profit and exposure, and rules."""
