"""A pair's status in a few words, by its `Obstacle`."""

OBSTACLE_WORDS = (
    "tradeable",
    "could be chance",
    "a leg is pegged",
    "a leg seldom ticks",
    "twins or noise",
    "not a hedge",
    "too tight for costs",
    "a price is stuck",
    "relation has broken",
)
