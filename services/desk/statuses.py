"""A pair's status. Imports nothing heavy, so that the panels start at once."""

from enum import IntEnum


class Obstacle(IntEnum):
    """Why a pair is not tradeable. The first that applies is given."""

    NONE = 0
    CHANCE = 1
    """Its test is too weak for the number of pairs that were tried."""
    PEGGED = 2
    COARSE = 3
    """Many of a leg's closes repeat."""
    TWINS = 4
    """The spread's half-life is under one bar."""
    UNHEDGED = 5
    """The legs do not move together, or one of them reverts by itself."""
    TIGHT = 6
    """A stretched spread would not pay the costs."""
    STUCK = 7
    """A leg's price has stopped changing."""
    BROKEN = 8
