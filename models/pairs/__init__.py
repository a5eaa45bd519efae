"""The numerics of one pair, and of all pairs at once."""
