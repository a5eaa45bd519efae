"""Joins the series of all files into one table, or says why they do not belong together."""

import numpy as np

from models.arrays import Floats, Ints
from services.core.errors import UserError
from services.core.limits import check_size
from services.core.prices import Prices
from services.core.progress import Note
from services.core.times import DAY_MS, interval_name, iso
from services.sources.files.alignment import by_trading_date, check_aligned, note_lags
from services.sources.files.series import Series
from services.sources.files.spacing import off_grid, other_interval, usual_step

_ENOUGH_STEPS = 3
_LONG_ENOUGH = 12


def without_repeats(series: Series, note: Note) -> Series:
    """Keep the later of two rows for one time, as a revision. Refuse a series in which many disagree."""
    repeats = np.flatnonzero(series.times[1:] == series.times[:-1])
    if not len(repeats):
        return series
    # A spreadsheet keeps ten digits or so, which makes no other price.
    clashes = repeats[~np.isclose(series.values[repeats], series.values[repeats + 1], rtol=1e-9, atol=0)]
    if len(clashes):
        row = clashes[0]
        first, second = series.values[row : row + 2]
        fact = f"{series} has two prices at {iso(series.times[row])}: {first} and {second}"
        if len(clashes) > len(series.times) / 100:
            raise UserError(
                f"{fact}. Different assets need a symbol column or different file names, "
                "and local times need --timezone."
            )
        note(f"{fact}. The later counts ({len(clashes):,} in all). If clocks went back, give --timezone.")
    return series.without(repeats)


def join(parts: list[Series], note: Note) -> Series:
    """One asset's series from all of its files."""
    if len(parts) == 1:
        return parts[0]
    parts = sorted(parts, key=lambda part: part.times[-1])
    files = list(dict.fromkeys(part.file for part in parts))
    whole = Series(
        parts[0].asset,
        " and ".join(files) if len(files) < 3 else f"{files[0]} and {len(files) - 1:,} other files",
        np.concatenate([part.times for part in parts]),
        np.concatenate([part.values for part in parts]),
        np.concatenate([part.values * np.nan if part.volumes is None else part.volumes for part in parts]),
    )
    return without_repeats(whole[np.argsort(whole.times, kind="stable")], note)


def merge(assets: list[list[Series]], note: Note) -> Prices:
    """Join each asset's series, which have no repeats, into one table on common times."""
    interval_ms = _common_interval([part for parts in assets for part in parts], note)
    if interval_ms >= DAY_MS:
        assets = by_trading_date(assets, note)
    joined = [join(parts, note) for parts in assets]
    longest = max(joined, key=lambda series: len(series.times))
    times = longest.times
    for series in joined:
        if (np.append(times, 0)[_rows(series.times, times)] != series.times).any():
            check_aligned(series, longest, interval_ms)
            times = np.union1d(times, series.times)
        check_size(len(joined), len(times))
    closes = _table(times, [(each.times, each.values) for each in joined])
    volumes = [(each.times, each.volumes) for each in joined]
    known = any(each is not None and not np.isnan(each).all() for _, each in volumes)
    names = tuple(series.asset for series in joined)
    prices = Prices(times, names, closes, interval_ms, _table(times, volumes) if known else None)
    if (strays := off_grid(times, interval_ms)).any():
        note(f"Left out {strays.sum():,} row(s) that lie between bars, the first at {iso(times[strays][0])}.")
        prices = prices[~strays]
    note_lags(prices, note)
    return prices


def _common_interval(parts: list[Series], note: Note) -> int:
    """The shortest interval that any series keeps to. Very short series count only if all are."""
    long_enough = [part for part in parts if len(part.times) > _ENOUGH_STEPS] or parts
    steps = {step: part for part in long_enough if (step := usual_step(part.times))}
    if not steps:
        if step := usual_step(np.unique([part.times[0] for part in parts])):
            return step  # A file for each bar.
        raise UserError(f"There is only one bar, at {iso(parts[0].times[0])}. Prices over time are needed.")
    interval_ms, finest = min(steps), steps[min(steps)]
    for part in parts:
        if bars := other_interval(part.times, interval_ms):
            others = "its other bars are" if part is finest else f"those of {finest} are"
            fact = f"{part} has {bars}, but {others} {interval_name(interval_ms)}."
            # Within one table, a coin that hardly trades can look like this by chance.
            if part.file != finest.file or len(part.times) > _LONG_ENOUGH:
                raise UserError(f"{fact} Use prices of one interval.")
            note(f"{fact} The bars between count as missing.")
    return interval_ms


def _table(times: Ints, columns: list[tuple[Ints, Floats | None]]) -> Floats:
    table = np.full((len(times), len(columns)), np.nan)
    for column, (own_times, values) in zip(table.T, columns, strict=True):
        column[_rows(own_times, times)] = np.nan if values is None else values
    return table


def _rows(times: Ints, known: Ints) -> slice | Ints:
    """Where they stand, or would stand, among the known times. Most assets fill one unbroken stretch."""
    first = int(np.searchsorted(known, times[0]))
    stretch = slice(first, first + len(times))
    return stretch if np.array_equal(known[stretch], times) else np.searchsorted(known, times)
