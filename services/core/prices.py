"""The table of bars that every source yields and every command reads."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches

import numpy as np

from models.arrays import Floats, Ints, Mask, read_only, take_columns
from services.core.errors import UserError
from services.core.funding import Funding


@dataclass(frozen=True, eq=False)
class Prices:
    """Closes of consecutive bars. A time at which no asset has a price needs no row."""

    times: Ints
    """(bars,) opening times, int64, strictly increasing."""
    assets: tuple[str, ...]
    closes: Floats
    """(bars, assets) float64, positive, NaN where missing."""
    interval_ms: int
    volumes: Floats | None = None
    """(bars, assets) in coins or shares, NaN where unknown."""
    funding: Funding | None = None
    """Of perpetuals. Its columns are `assets`."""
    lots: Mapping[str, float] = field(default_factory=dict)
    """The step of an order's size, in coins, of the assets for which the venue gives one."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "times", read_only(self.times))
        object.__setattr__(self, "closes", read_only(self.closes))
        if self.volumes is not None:
            assert self.volumes.shape == self.closes.shape, "Cut prices by indexing or with `select`."
            object.__setattr__(self, "volumes", read_only(self.volumes))

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, bars: slice | Ints | Mask) -> "Prices":
        """Some rows, with the funding paid after the row before them and up to their last close."""
        times, funding = self.times[bars], self.funding
        if funding is not None:
            edges_ms = (
                self._edges_ms(np.searchsorted(self.times, times[[0, -1]]) + np.arange(2))
                if len(times)
                else (0, 0)
            )
            funding = funding.between(*edges_ms)
        volumes = None if self.volumes is None else self.volumes[bars]
        return replace(self, times=times, closes=self.closes[bars], volumes=volumes, funding=funding)

    def select(self, assets: Sequence[str]) -> "Prices":
        """These columns, in this order. Takes exact names; an unknown one gets a column of NaN."""
        columns = columns_of(assets, self.assets)
        return replace(
            self,
            assets=tuple(assets),
            closes=take_columns(self.closes, columns, np.nan),
            volumes=None if self.volumes is None else take_columns(self.volumes, columns, np.nan),
            funding=None if self.funding is None else self.funding.select(columns),
        )

    def funding_per_bar(self) -> Floats:
        """(bars, assets) The sum of the rates paid since the previous row's close, up to each row's own.

        Zero in a bar without a payment, and NaN where no funding is on record.
        """
        if self.funding is None or not len(self):
            return np.full(self.closes.shape, np.nan)
        return self.funding.sums(self._edges_ms(np.arange(len(self) + 1)))

    def _edges_ms(self, rows: Ints) -> Ints:
        """When the row before each of `rows` closed. For row 0, when it opened."""
        return np.where(rows > 0, self.times[rows - 1] + self.interval_ms, self.times[0])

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


def columns_of(wanted: Sequence[str], assets: Sequence[str]) -> Ints:
    """Where each wanted name stands among `assets`, or -1."""
    column_of = {asset: column for column, asset in enumerate(assets)}
    return np.array([column_of.get(asset, -1) for asset in wanted], np.intp)
