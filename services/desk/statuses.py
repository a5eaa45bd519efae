"""A pair's status. Imports nothing heavy, so that the panels start at once."""

from enum import IntEnum


class Obstacle(IntEnum):
    """Why a pair is not tradeable. The first that applies is given."""

    NONE = 0
    CHANCE = 1
    PEGGED = 2
    COARSE = 3
    TWINS = 4
    UNHEDGED = 5
    TIGHT = 6
    STUCK = 7
    BROKEN = 8
