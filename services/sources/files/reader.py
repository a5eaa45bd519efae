"""Reads the closes, volumes and funding in any files, folders or archives into one table."""

import logging
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePath

import pyarrow as pa

from services.core.arrow import skip_pandas
from services.core.errors import UserError, is_out_of_memory
from services.core.funding import Funding
from services.core.limits import MAX_PRICES, check_size
from services.core.prices import Prices
from services.core.progress import Note, Progress
from services.sources.files.documents import LOOSE_SUFFIXES, FoundFile, list_files, open_file
from services.sources.files.extraction import LoadedTable
from services.sources.files.formats import read_grids
from services.sources.files.grid import NoPrices, NoTable
from services.sources.files.header import Columns, read_columns, sample_values
from services.sources.files.layout import find_layouts
from services.sources.files.merging import join, merge, without_repeats
from services.sources.files.naming import asset_name
from services.sources.files.roles import Role
from services.sources.files.series import Series, asset_key
from services.sources.spec import FileSource

log = logging.getLogger(__name__)
_MAX_NOTES = 20


def read_files(source: FileSource, progress: Progress | None = None, note: Note = log.warning) -> Prices:
    """Read all of a source's files into one table.

    `progress` may raise to cancel. At the end, `note` gets a sentence for each thing left out.
    """
    skip_pandas()
    notes: list[str] = []
    entries = list_files(source.paths, notes.append)
    assets: dict[str, list[Series]] = {}
    payments: dict[str, list[Series]] = {}
    count = 0
    for done, entry in enumerate(entries):
        for series, funding in _file_series(entry, source, notes.append):
            if progress:
                progress(f"Reading {entry.path.name}", done / len(entries))
            parts = (payments if funding else assets).setdefault(asset_key(series.asset), [])
            parts.append(without_repeats(series, notes.append))
            check_size(max(len(assets), len(payments)), 0)
            if (count := count + len(series.times)) > MAX_PRICES:
                raise UserError(f"These files hold too many prices: the limit is {MAX_PRICES:,}.")
    if not assets:
        found = "funding rates but no prices" if payments else "no prices"
        raise UserError(" ".join([f"There are {found} in {', '.join(source.paths[:3])}.", *notes[:1]]))
    prices = merge(list(assets.values()), notes.append)
    if unpriced := [parts[0].asset for key, parts in payments.items() if key not in assets]:
        notes.append(f"Left out the funding of {', '.join(unpriced[:10])}: no prices have that name.")
    paid = {key: join(parts, notes.append) for key, parts in payments.items() if key in assets}
    rates = {key: (series.times, series.values) for key, series in paid.items()}
    prices = replace(prices, funding=Funding.of(rates, list(assets)))
    if len(notes) > _MAX_NOTES:
        notes[_MAX_NOTES // 2 : -_MAX_NOTES // 2] = [f"({len(notes) - _MAX_NOTES:,} more notes)"]
    for sentence in notes:
        note(sentence)
    return prices


def _file_series(entry: FoundFile, source: FileSource, note: Note) -> Iterator[tuple[Series, bool]]:
    """A file's series, each with whether it is funding. Errors and notes gain the name of the file."""
    place = entry.path
    try:
        for member, data in open_file(entry, note):
            place = member.path
            try:
                yield from _series(place, data, source, note)
            except NoTable as error:
                harmless = isinstance(error, NoPrices) or place.suffix.lower() in LOOSE_SUFFIXES
                if member.named or not harmless:
                    raise
                note(f"{place}: left out. {error}")
    except UserError as error:
        raise UserError(f"{place}: {error}") from error
    except (pa.ArrowException, OSError) as error:
        if is_out_of_memory(error):
            raise
        raise UserError(f"{place}: It is damaged or incomplete ({str(error).splitlines()[0]}).") from error


def _series(path: PurePath, data: bytes, source: FileSource, note: Note) -> Iterator[tuple[Series, bool]]:
    def note_here(text: str) -> None:
        note(f"{path}: {text}")

    grids = read_grids(data, source.encoding, note_here)
    for grid in grids:
        place = path / grid.sheet if len(grids) > 1 else path
        for layout in find_layouts(read_columns(grid), source.price_column, note_here):
            funding = _is_funding(place, layout.closes)
            for series in LoadedTable(grid, layout, source, note_here).series(funding):
                asset, volumes = series.asset or asset_name(place, series.times), series.volumes
                if asset.endswith("-USD") and volumes is not None and not (volumes % 1 > 0).any():
                    volumes = None  # Yahoo counts a coin's volume in whole dollars.
                yield replace(series, asset=asset, file=str(place), volumes=volumes), funding


def _is_funding(path: PurePath, columns: Columns) -> bool:
    """By the name of the column; or by that of the file or its folder, where the numbers are small."""
    named = re.search(r"(?i)funding[^/]*$|/funding.?(rates?)?/[^/]*$", f"/{path.as_posix()}")
    if not named or columns[0].role in (Role.FUNDING, Role.CLOSE, Role.ADJUSTED):
        return columns[0].role is Role.FUNDING
    return not (abs(sample_values(columns)) > 0.05).any()
