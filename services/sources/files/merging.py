"""Joins the series of all files into one table, or says why they do not belong together."""

from dataclasses import dataclass, replace

import numpy as np

from models.arrays import Floats, Ints
from services.core.errors import UserError
from services.core.limits import check_size
from services.core.prices import Prices
from services.core.progress import Note
from services.core.times import interval_name, iso
from services.sources.files.spacing import check_aligned, off_grid, other_interval, usual_step

_ENOUGH_STEPS = 3
_LONG_ENOUGH = 12


@dataclass(frozen=True, eq=False)
class Piece:
    """An asset's closes from one file."""

    asset: str
    file: str
    times: Ints
    closes: Floats

    def __str__(self) -> str:
        return f"{self.asset} in {self.file}"


def without_repeats(piece: Piece, note: Note) -> Piece:
    """Where a few times have two prices, the later row is the revision. Many mean something else."""
    repeated = piece.times[1:] == piece.times[:-1]
    if not repeated.any():
        return piece
    clashes = np.flatnonzero(repeated & (piece.closes[1:] != piece.closes[:-1]))
    # A spreadsheet keeps ten digits or so, which makes no other price.
    clashes = clashes[~np.isclose(piece.closes[clashes], piece.closes[clashes + 1], rtol=1e-9, atol=0)]
    if len(clashes):
        row = clashes[0]
        first, second = piece.closes[row : row + 2]
        fact = f"{piece} has two prices at {iso(piece.times[row])}: {first} and {second}"
        if len(clashes) > len(repeated) / 100:
            raise UserError(
                f"{fact}. Different assets need a symbol column or different file names, "
                "and local times need --timezone."
            )
        note(f"{fact}. The later counts ({len(clashes):,} in all). If clocks went back, give --timezone.")
    last = np.append(~repeated, True)
    return replace(piece, times=piece.times[last], closes=piece.closes[last])


def merge(assets: list[list[Piece]], note: Note) -> Prices:
    """Each asset has pieces without repeats."""
    interval_ms = _common_interval([piece for pieces in assets for piece in pieces], note)
    joined = [_join(pieces, note) for pieces in assets]
    longest = max(joined, key=lambda piece: len(piece.times))
    times = longest.times
    for piece in joined:
        if new := _absent(piece.times, times):
            if interval_ms:
                check_aligned(str(piece), piece.times, str(longest), longest.times, interval_ms)
            check_size(len(joined), len(times) + len(new[0]))
            times = np.insert(times, *new)
    interval_ms = interval_ms or usual_step(times)
    if interval_ms is None:
        raise UserError(f"There is only one bar, at {iso(times[0])}. Prices over time are needed.")
    check_size(len(joined), len(times))
    strays = off_grid(times, interval_ms)
    closes = np.full((len(times), len(joined)), np.nan)
    for column, piece in zip(closes.T, joined, strict=True):
        column[_rows(piece.times, times)] = piece.closes
    if strays.any():
        note(f"Left out {strays.sum():,} row(s) that lie between bars, the first at {iso(times[strays][0])}.")
        times, closes = times[~strays], closes[~strays]
    return Prices(times, tuple(piece.asset for piece in joined), closes, interval_ms)


def _common_interval(pieces: list[Piece], note: Note) -> int | None:
    """The shortest that any piece keeps to. Very short pieces count only where there are no others."""
    telling = [piece for piece in pieces if len(piece.times) > _ENOUGH_STEPS] or pieces
    steps = {step: piece for piece in telling if (step := usual_step(piece.times))}
    if not steps:
        return None
    interval_ms = min(steps)
    model = steps[interval_ms]
    for piece in pieces:
        if bars := other_interval(piece.times, interval_ms):
            others = "its other bars are" if piece is model else f"those of {model} are"
            fact = f"{piece} has {bars}, but {others} {interval_name(interval_ms)}."
            # Within one table, a coin that hardly trades can look like this by chance.
            if piece.file != model.file or len(piece.times) > _LONG_ENOUGH:
                raise UserError(f"{fact} Use prices of one interval.")
            note(f"{fact} The bars between count as missing.")
    return interval_ms


def _join(pieces: list[Piece], note: Note) -> Piece:
    if len(pieces) == 1:
        return pieces[0]
    pieces = sorted(pieces, key=lambda piece: piece.times[-1])
    times = np.concatenate([piece.times for piece in pieces])
    order = np.argsort(times, kind="stable")
    closes = np.concatenate([piece.closes for piece in pieces])
    files = list(dict.fromkeys(piece.file for piece in pieces))
    shown = " and ".join(files) if len(files) < 3 else f"{files[0]} and {len(files) - 1:,} other files"
    return without_repeats(Piece(pieces[0].asset, shown, times[order], closes[order]), note)


def _rows(times: Ints, known: Ints) -> slice | Ints:
    """Where they stand, or would stand, among the known times. Most assets fill one unbroken stretch."""
    first = int(np.searchsorted(known, times[0]))
    stretch = slice(first, first + len(times))
    return stretch if np.array_equal(known[stretch], times) else np.searchsorted(known, times)


def _absent(times: Ints, known: Ints) -> tuple[Ints, Ints] | None:
    """The places and values of the times that are not yet known."""
    places = _rows(times, known)
    if isinstance(places, slice):
        return None
    new = known[np.minimum(places, len(known) - 1)] != times
    return (places[new], times[new]) if new.any() else None
