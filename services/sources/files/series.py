"""One asset's bars or funding payments from one file."""

from dataclasses import dataclass, replace

import numpy as np

from models.arrays import Floats, Ints, Mask


@dataclass(frozen=True, eq=False)
class Series:
    asset: str
    file: str
    times: Ints
    """In order, but perhaps with repeats."""
    values: Floats
    """Positive closes, or funding rates."""
    volumes: Floats | None = None
    offsets_ms: Floats | None = None
    """Of each time's own zone from UTC."""

    def __str__(self) -> str:
        return f"{self.asset} in {self.file}"

    def __getitem__(self, rows: slice | Ints | Mask) -> "Series":
        arrays = {name: getattr(self, name) for name in ("times", "values", "volumes", "offsets_ms")}
        return replace(self, **{name: each[rows] for name, each in arrays.items() if each is not None})

    def without(self, rows: Ints) -> "Series":
        return self[np.delete(np.arange(len(self.times)), rows)] if len(rows) else self


def asset_key(name: str) -> str:
    """The same for the spellings of one symbol."""
    return name.casefold().rstrip(".")
