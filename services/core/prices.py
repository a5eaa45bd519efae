"""The table of closes that every source yields and every command reads."""

from dataclasses import dataclass, replace
from difflib import get_close_matches

import numpy as np

from models.arrays import Floats, Ints, read_only
from services.core.errors import UserError


@dataclass(frozen=True, eq=False)
class Prices:
    """Closes of consecutive bars. A time at which no asset has a price needs no row."""

    times: Ints
    """(bars,) opening times, int64, strictly increasing."""
    assets: tuple[str, ...]
    closes: Floats
    """(bars, assets) float64, positive, NaN where missing."""
    interval_ms: int

    def __post_init__(self) -> None:
        object.__setattr__(self, "times", read_only(self.times))
        object.__setattr__(self, "closes", read_only(self.closes))

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, bars: slice) -> "Prices":
        return replace(self, times=self.times[bars], closes=self.closes[bars])

    def until(self, time_ms: int) -> "Prices":
        """The bars up to and including the one that opens at `time_ms`."""
        return self[: int(np.searchsorted(self.times, time_ms, side="right"))]

    def column(self, asset: str) -> int:
        """The column of a name as a user typed it."""
        if asset in self.assets:
            return self.assets.index(asset)
        upper = [name.upper() for name in self.assets]
        if upper.count(asset.upper()) == 1:
            return upper.index(asset.upper())
        similar = get_close_matches(asset.upper(), self.assets, cutoff=0.5)
        hint = f" Did you mean {' or '.join(similar)}?" if similar else ""
        raise UserError(f"There is no asset named {asset!r} in these prices.{hint}")
