"""Positions, their rules and their state."""
