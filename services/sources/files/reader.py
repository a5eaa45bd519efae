"""Reads price files into one table of closes."""

import logging
from collections.abc import Iterator
from pathlib import PurePath

import pyarrow as pa

from services.core.errors import UserError
from services.core.limits import MAX_PRICES, check_size
from services.core.prices import Prices
from services.core.progress import Note, Progress
from services.sources.files.documents import LOOSE_SUFFIXES, FoundFile, list_files, open_file
from services.sources.files.formats import read_grids
from services.sources.files.grid import NoPrices, NoTable
from services.sources.files.merging import Piece, merge, without_repeats
from services.sources.files.naming import asset_name
from services.sources.files.series import asset_key, read_series
from services.sources.spec import FileSource

log = logging.getLogger(__name__)

_MAX_NOTES = 20


def read_files(source: FileSource, progress: Progress | None = None, note: Note = log.warning) -> Prices:
    """The closes in any files, folders or archives. `progress` may raise to cancel.

    Once all is read, `note` gets a sentence for each thing that was left out.
    """
    notes: list[str] = []
    entries = list_files(source.paths, notes.append)
    assets: dict[str, list[Piece]] = {}
    count = 0
    for done, entry in enumerate(entries):
        for piece in _file_pieces(entry, source, notes.append):
            if progress:
                progress(f"Reading {entry.path.name}", done / len(entries))
            assets.setdefault(asset_key(piece.asset), []).append(without_repeats(piece, notes.append))
            check_size(len(assets), 0)
            if (count := count + len(piece.times)) > MAX_PRICES:
                raise UserError(f"These files hold too many prices: the limit is {MAX_PRICES:,}.")
    if not assets:
        raise UserError(" ".join([f"There are no prices in {', '.join(source.paths[:3])}.", *notes[:1]]))
    prices = merge(list(assets.values()), notes.append)
    for sentence in notes[:_MAX_NOTES]:
        note(sentence)
    if len(notes) > _MAX_NOTES:
        note(f"There are {len(notes) - _MAX_NOTES:,} more notes like these.")
    return prices


def _file_pieces(entry: FoundFile, source: FileSource, note: Note) -> Iterator[Piece]:
    """Errors and notes gain the name of the file."""
    place = entry.path
    try:
        for member, data in open_file(entry, note):
            place = member.path
            try:
                yield from _pieces(place, data, source, note)
            except NoTable as error:
                harmless = isinstance(error, NoPrices) or place.suffix.lower() in LOOSE_SUFFIXES
                if member.named or not harmless:
                    raise
                note(f"{place}: left out. {error}")
    except UserError as error:
        raise UserError(f"{place}: {error}") from error
    except (pa.ArrowException, OSError) as error:
        raise UserError(f"{place}: It is damaged or incomplete ({str(error).splitlines()[0]}).") from error


def _pieces(path: PurePath, data: bytes, source: FileSource, note: Note) -> Iterator[Piece]:
    def note_here(text: str) -> None:
        note(f"{path}: {text}")

    grids = read_grids(data, source.encoding, note_here)
    for grid in grids:
        place = path / grid.sheet if len(grids) > 1 else path
        for series in read_series(grid, source, note_here):
            asset = series.asset or asset_name(place, series.times)
            yield Piece(asset, str(place), series.times, series.closes)
