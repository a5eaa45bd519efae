"""What the engine recorded for each bar."""

from dataclasses import dataclass, fields, replace
from enum import IntEnum
from typing import Any

import numpy as np

from models.arrays import Floats, Ints, Mask, read_only
from services.core.prices import Prices


class Standing(IntEnum):
    """Why an asset has, or lacks, a score in a bar."""

    SCORED = 0
    WARMING_UP = 1
    """Too few good bars so far, or since a halt."""
    MISSING = 2
    FROZEN = 3
    NEW_SERIES = 4
    """Redenominated or relisted in this bar: its earlier returns no longer count."""
    AFTER_BAD_CLOSE = 5
    """This bar showed that the close before it was bad. That row stays as sealed, but no longer counts."""


def bad_closes(standing: Ints) -> Mask:
    """Which closes are known to be bad by the last of these (bars, assets) rows."""
    bad = np.zeros(standing.shape, np.bool_)
    bad[:-1] = standing[1:] == Standing.AFTER_BAD_CLOSE.value
    return bad


def in_newest_shares(closes: Floats, adjustment: Floats) -> Floats:
    """A copy of (bars, assets) closes, with those before each split adjusted for it."""
    return closes * np.exp(adjustment - adjustment[-1:]) if adjustment.any() else closes.copy()


@dataclass(frozen=True, eq=False)
class History:
    """One row per bar. Tables are (bars, assets), with NaN where an asset sat out."""

    assets: tuple[str, ...]
    """In the order of their names."""
    interval_ms: int
    times: Ints
    number: Ints
    """(bars,) counted from the engine's first bar."""
    closes: Floats
    """As sealed: later corrections do not change them."""
    volumes: Floats
    """In coins or shares; NaN where unknown."""
    adjustment: Floats
    """What must be added to a log close to undo all splits so far."""
    returns: Floats
    """Log returns; NaN across holes, outages, frozen prices and redenominations."""
    predicted: Floats
    """The return that the asset's neighbours implied."""
    standing: Ints
    score: Floats
    """The KL score: the larger of the two directions."""
    terms: Floats
    """(bars, 3, assets): the signed terms that add up to the score."""
    deferred: Mask
    """(bars,) whether the KL score has yet to be worked out."""
    usual_score: Floats
    """The asset's typical score before this bar. `score / usual_score` says how unusual a score is."""
    evidence: Floats
    """The alarm's evidence of a break, as log-odds."""
    alarm: Floats
    """The evidence on a fixed scale: 0 is calm, 1 the alert line, 2 the top."""
    own_move: Floats
    """The log return less beta times the median one. Across a hole, scaled to the size of one bar's."""
    usual_move: Floats
    """The own move's usual standard deviation."""
    risk: Floats
    """The forecast of own moves over the next 24 bars, as a multiple of usual."""
    risk_range: Floats
    """Their sum is expected within this much either way, 80% of the time."""
    trouble: Floats
    """The log-odds that they come to 1.5 times usual or more; less for an asset that hardly moves."""
    jump: Floats
    """The size of this bar's own move, on the same scale. Either can make an alert loud."""
    incident: Ints
    """The `Severity` of the asset's open incident, or 0 without one."""
    market_return: Floats
    """(bars,) the median log return across assets."""
    market: Floats
    """(bars,) the size of the whole market's move, in units of its usual size."""

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, bars: slice) -> "History":
        return replace(self, **{name: table[bars] for name, table in self.tables().items()})

    def tables(self) -> dict[str, Any]:
        """Every per-bar array, by name."""
        return {name: getattr(self, name) for name in _TABLES}

    @property
    def prices(self) -> Prices:
        return Prices(self.times, self.assets, self.closes, self.interval_ms, self.volumes)

    def repaired(self) -> "History":
        """As known at the last bar: bad closes are holes, and closes are adjusted for later splits."""
        bad = bad_closes(self.standing)
        if not (bad.any() or self.adjustment.any()):
            return self
        return replace(
            self,
            closes=np.where(bad, np.nan, in_newest_shares(self.closes, self.adjustment)),
            returns=np.where(bad, np.nan, self.returns),
            standing=np.where(bad, Standing.MISSING.value, self.standing),
        )

    def bar_at(self, time_ms: int) -> int:
        """The row of the last bar that opens at or before `time_ms`, or the first row."""
        return max(int(np.searchsorted(self.times, time_ms, side="right")) - 1, 0)


_TABLES = tuple(field.name for field in fields(History)[2:])
_OFTEN_BLANK = {"volumes": np.float32("nan"), "adjustment": np.float32(0)}
"""Tables that take no memory until they hold another value than this."""


def blank_history(assets: tuple[str, ...], interval_ms: int, bars: int) -> History:
    """Writable rows in which nothing is scored. Fixes the type of each table."""

    def table(*shape: int, dtype: type = np.float32) -> Floats:
        return np.full((bars, *shape), np.nan, dtype)

    count = len(assets)
    return History(
        assets,
        interval_ms,
        times=np.zeros(bars, np.int64),
        number=np.zeros(bars, np.int64),
        closes=table(count, dtype=np.float64),
        volumes=table(count),
        adjustment=np.zeros((bars, count), np.float32),
        returns=table(count),
        predicted=table(count),
        standing=np.full((bars, count), Standing.MISSING, np.int8),
        score=table(count),
        terms=table(3, count),
        deferred=np.zeros(bars, np.bool_),
        usual_score=table(count),
        evidence=table(count),
        alarm=table(count),
        own_move=table(count),
        usual_move=table(count),
        risk=table(count),
        risk_range=table(count),
        trouble=table(count),
        jump=table(count),
        incident=np.zeros((bars, count), np.int8),
        market_return=table(),
        market=table(),
    )


class HistoryBuffer:
    """Holds the newest bars. Rows are final but for deferred scores, so a frozen view needs no copy."""

    def __init__(self, assets: tuple[str, ...], interval_ms: int, keep_bars: int) -> None:
        self.keep_bars = keep_bars
        self.rows = self._writable = blank_history(assets, interval_ms, 0)
        """Read-only, for the stages. Only the first `length` are filled."""
        self.length = 0

    def append(self, bars: int) -> slice:
        """Add blank rows. Rows that are no longer kept may go, which renumbers the rest."""
        if self.length + bars > len(self.rows):
            self.replace(self.frozen(), bars)
        return self._extend(blank_history(self.rows.assets, self.rows.interval_ms, bars))

    def write(self, rows: slice, **tables: Any) -> None:
        """Fill these rows of the named tables."""
        for name, values in tables.items():
            if not getattr(self._writable, name).flags.writeable:
                if np.allclose(values, _OFTEN_BLANK[name], 0, 0, equal_nan=True):
                    continue
                self._allocate(name)
            getattr(self._writable, name)[rows] = values

    def replace(self, history: History, room: int = 0) -> None:
        """Hold the newest bars of `history` instead."""
        # Unwritten rows take no memory, so all the room is claimed at once and growing copies nothing.
        bars = self.keep_bars * 9 // 8 + room
        empty: dict[str, Any] = {
            name: np.empty((bars, *table.shape[1:]), table.dtype)
            for name, table in self.rows.tables().items()
        }
        empty |= {name: np.broadcast_to(blank, empty[name].shape) for name, blank in _OFTEN_BLANK.items()}
        self._hold(empty)
        self.length = 0
        self._extend(history[-self.keep_bars :])

    def frozen(self) -> History:
        """The bars that are kept."""
        return self.rows[max(self.length - self.keep_bars, 0) : self.length]

    def _extend(self, history: History) -> slice:
        rows = slice(self.length, self.length + len(history))
        self.write(rows, **history.tables())
        self.length = rows.stop
        return rows

    def _allocate(self, name: str) -> None:
        """Give real memory to a table that has so far been one blank value, broadcast."""
        blank = getattr(self.rows, name)
        table = np.empty(blank.shape, blank.dtype)
        table[: self.length] = blank[: self.length]
        self._hold({name: table})

    def _hold(self, tables: dict[str, Any]) -> None:
        self._writable = replace(self._writable, **tables)
        self.rows = replace(self.rows, **{name: read_only(table) for name, table in tables.items()})
