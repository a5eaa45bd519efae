"""The level rule: when a z-score has reached a pair's entry, exit or stop. Live and in the backtest."""

from typing import Literal, TypeVar

from models.arrays import Floats

Level = Literal["entry", "exit", "stop"]

_Z = TypeVar("_Z", float, Floats)


def overshoot(name: Level, level: float, z: _Z, side: float) -> _Z:
    """How far `z` is past a level, in standard deviations. The level is reached at zero.

    `side` is the sign of the z-scores at which the trade loses, or 0 without a trade, when both signs count.
    The entry and the stop are passed on the way out from the mean, and the exit on the way back.
    """
    distance = side * z if side else abs(z)
    return level - distance if name == "exit" else distance - level
