"""Whether the bars of different assets cover the same stretches of time."""

from dataclasses import replace

import numpy as np

from services.core.errors import UserError
from services.core.prices import Prices
from services.core.progress import Note
from services.core.times import DAY_MS, HOUR_MS, WEEK_MS, interval_name, iso
from services.sources.files.series import Series

_LAG_BARS = 500


def by_trading_date(assets: list[list[Series]], note: Note) -> list[list[Series]]:
    """Daily and longer bars, each at midnight UTC of its local date."""
    first, hours = assets[0][0], np.unique(assets[0][0].times % DAY_MS)
    if other := next((each for each, *_ in assets if not np.isin(each.times % DAY_MS, hours).any()), None):
        note(
            f"Bars are joined by their local dates. {first.asset} and {other.asset} keep different hours, so "
            "their closes differ in time, and their link may look weaker than it is."
        )
    return [[_dated(part, note) for part in parts] for parts in assets]


def check_aligned(series: Series, other: Series, interval_ms: int) -> None:
    """Refuse bars that open at other moments than `other`'s, while both trade."""
    mine, theirs = series.times, other.times
    mine = mine[(mine > theirs[0] - interval_ms) & (mine < theirs[-1] + interval_ms)]
    period_ms = interval_ms if interval_ms <= WEEK_MS else np.iinfo(np.int64).max
    shared = np.isin(mine % period_ms, np.unique(theirs % period_ms))
    if shared.sum() < len(mine) / 2:
        example = mine[shared.argmin()]
        raise UserError(
            f"The {interval_name(interval_ms)} bars of {series} do not line up with those of {other}: "
            f"{iso(example)} against {iso(theirs[np.abs(theirs - example).argmin()])}. "
            "If times without a zone are not UTC, give --timezone."
        )


def note_lags(prices: Prices, note: Note) -> None:
    """Name an asset whose moves match another's of the bar before, far better than those of the same bar."""
    returns = np.nan_to_num(np.diff(np.log(prices.closes[-_LAG_BARS:]), axis=0)).astype(np.float32)
    if len(returns) < 20:
        return
    # Squashed, so that no crash or bad close decides it.
    moves = np.tanh(returns / np.maximum(np.abs(returns).mean(axis=0), 1e-12))
    moves = np.where(returns != 0, moves - moves.mean(axis=0), 0)
    sizes = np.maximum(np.linalg.norm(moves, axis=0), 1e-6)
    same, late = (each / np.outer(sizes, sizes) for each in (moves.T @ moves, moves[1:].T @ moves[:-1]))
    # About the largest correlation that chance gives among this many pairs, and a margin.
    counts = np.count_nonzero(returns, axis=0).clip(1)
    chance = (np.sqrt(2 * np.log(late.size)) + 2.5) / np.sqrt(np.minimum.outer(counts, counts))
    lagging = np.where(late > np.maximum(np.maximum(chance, 0.3), 2 * np.abs(same)), late, 0)
    if lagging.any():
        pair = np.unravel_index(lagging.argmax(), lagging.shape)
        behind, ahead = (prices.assets[column] for column in pair)
        note(
            f"{behind} and {ahead} are a bar apart: {behind} repeats the other's moves one bar later "
            f"(correlation {late[pair]:.2f}, against {same[pair]:.2f} in the same bar; "
            f"{np.count_nonzero(lagging):,} such pair(s)). If its times end each bar, name them close_time."
        )


def _dated(series: Series, note: Note) -> Series:
    """The series with each bar at midnight UTC of its local date, and one row for each date."""
    # A day from midnight UTC is that date, in whichever zone it is written.
    utc = not (series.times % DAY_MS).any()
    offsets_ms = 0 if utc or series.offsets_ms is None else series.offsets_ms.astype(np.int64)
    days, clock_ms = np.divmod(series.times + offsets_ms, DAY_MS)
    # Written in UTC, an eastern midnight is the evening before: Sundays, or London's summer, give it away.
    later = days + (clock_ms >= 11 * HOUR_MS)
    weekends, later_weekends = (np.sum(~np.is_busday(each.view("datetime64[D]"))) for each in (days, later))
    if weekends > 2 * later_weekends or set(np.unique(clock_ms)) == {0, 23 * HOUR_MS}:
        days = later
    if len(again := np.flatnonzero(np.diff(days) == 0) + 1):
        note(f"{series}: left out {len(again):,} second row(s) of a day, from {iso(series.times[again[0]])}.")
    return replace(series, times=days * DAY_MS).without(again)
