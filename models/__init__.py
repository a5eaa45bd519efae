"""Numerics on arrays: no Qt, no I/O."""
