"""From a table's cells to each asset's times and closes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from models.arrays import Floats, Ints
from services.core.errors import UserError
from services.core.limits import MAX_PRICES, check_size
from services.core.progress import Note
from services.core.times import SECOND_MS
from services.sources.files.grid import Grid
from services.sources.files.header import SampledColumn, read_columns
from services.sources.files.layout import ColumnRoles, find_layouts
from services.sources.files.numerals import find_mark, is_text, matches, shown_mark, tidy_cells, to_numbers
from services.sources.files.roles import Role, name_key, tidy
from services.sources.files.spacing import usual_step
from services.sources.files.stamps import RoundedTimes, Stamps, in_zone, read_clock, read_stamps
from services.sources.spec import FileSource


@dataclass(frozen=True, eq=False)
class Series:
    asset: str
    """Empty where only the file's name tells it."""
    times: Ints
    """In order, but perhaps with repeats."""
    closes: Floats
    """Positive."""


def asset_key(name: str) -> str:
    """The same for the spellings of one symbol."""
    return name.casefold().rstrip(".")


def read_series(grid: Grid, source: FileSource, note: Note) -> Iterator[Series]:
    columns = read_columns(grid)
    for layout in find_layouts(columns, source.price_column):
        yield from _Table(grid, columns, layout, source, note).series()


class _Table:
    def __init__(
        self, grid: Grid, columns: list[SampledColumn], layout: ColumnRoles, source: FileSource, note: Note
    ) -> None:
        self.grid, self.layout, self.source, self.note = grid, layout, source, note
        self.closes = list(self._assets())
        if not layout.labels:
            check_size(len(self.closes), grid.height)
        elif grid.height > MAX_PRICES:
            raise UserError(f"{grid.height:,} prices are too many: the limit is {MAX_PRICES:,}.")
        needed = [
            *layout.times[:2],
            *layout.labels[:3],
            *filter(None, [layout.clock]),
            *(c for _, c in self.closes),
        ]
        indexes = sorted({column.index for column in needed})
        self.cells = dict(zip(indexes, grid.load(indexes), strict=True))
        self.mark = source.decimal or self._decimal_mark(columns)

    def series(self) -> Iterator[Series]:
        column, stamps = self._stamps()
        rows = self._timed_rows(column, stamps)
        names, owners = self._owners(rows, stamps.ms[rows])
        stamps = in_zone(Stamps(stamps.ms[rows], stamps.offsets_ms[rows]), self.source.timezone, owners)
        times: Ints = stamps.ms.astype(np.int64)
        times = _opening_times(times, column.role is Role.CLOSE_TIME)
        if len(names) > 1 or (np.diff(times) < 0).any():
            order = _by_owner_and_time(owners, times)
            rows, times, owners = rows[order], times[order], owners[order]
        edges = np.searchsorted(owners, np.arange(len(names) + 1))
        for asset, close in self.closes:
            closes = self._prices(asset, close, rows)
            for name, start, end in zip(names, edges, edges[1:], strict=False):
                priced = ~np.isnan(closes[start:end])
                kept = slice(None) if priced.all() else priced
                if priced.any():
                    yield Series(name or asset, times[start:end][kept], closes[start:end][kept])
                elif name or asset:
                    self.note(f"left out {name or asset}, which has no prices.")

    def _assets(self) -> Iterator[tuple[str, SampledColumn]]:
        wide = len(self.layout.closes) > 1
        for asset, column in self.layout.closes:
            if wide and (not asset or (asset == column.name and not _is_asset(column))):
                if column.index:
                    self.note(f"left out column {asset or column.index + 1}, which names no asset.")
            else:
                yield asset, column

    def _decimal_mark(self, columns: list[SampledColumn]) -> str:
        texts = [column for _, column in self.closes if is_text(self.cells[column.index])]
        timing = {column.index for column in self.layout.times}
        others = [column for column in columns if column.index not in timing] if texts else []
        shown = shown_mark(cell for column in texts + others for cell in column.cells)
        return shown or find_mark([self.cells[column.index] for column in texts], self.grid.separator)

    def _stamps(self) -> tuple[SampledColumn, Stamps]:
        column, *spares = self.layout.times[:2]
        try:
            stamps = read_stamps(self.cells[column.index], self.source.day_first)
        except RoundedTimes:
            if not spares:
                raise
            column = spares[0]
            stamps = read_stamps(self.cells[column.index], self.source.day_first)
        if self.layout.clock:
            stamps = Stamps(stamps.ms + read_clock(self.cells[self.layout.clock.index]), stamps.offsets_ms)
        return column, stamps

    def _timed_rows(self, column: SampledColumn, stamps: Stamps) -> Ints:
        """Blank rows, remarks and a closing total may lack a time. Prices among the data may not."""
        untimed = np.flatnonzero(np.isnan(stamps.ms))
        rows = np.flatnonzero(~np.isnan(stamps.ms))
        if len(untimed):
            written = tidy_cells(self.cells[column.index].take(untimed))
            priced = np.zeros(len(untimed), bool)
            for _, close in self.closes:
                cells = self.cells[close.index].take(untimed)
                is_name = np.asarray(pc.equal(tidy_cells(cells), close.name))
                priced |= ~np.isnan(to_numbers(cells, self.mark)[0]) & ~is_name
            footer = (untimed > rows.max(initial=-1)) & matches(written, r"\D*") & bool(len(rows))
            if (lost := priced & ~footer).any():
                row = untimed[lost.argmax()]
                timing = filter(None, [column, self.layout.clock])
                text = " ".join(self._text(each, row) for each in timing)
                raise UserError(f"Row {self.grid.first_row + row} has prices, but {text!r} is not a time.")
            if priced.any():
                self.note(
                    f"left out row {self.grid.first_row + untimed[priced.argmax()]}, which has no time."
                )
        return rows

    def _owners(self, rows: Ints, times: Floats) -> tuple[list[str], Ints]:
        """The assets of a long table, and which of them each row belongs to."""
        for label in self.layout.labels[:3]:
            names, owners = _distinct(self.cells[label.index], rows)
            written = [name for name in names if name]
            if label.role is Role.SYMBOL and len(written) == 1:
                return written, np.zeros(len(rows), int)
            is_symbol = label.role in (Role.SYMBOL, Role.NAME)
            if len(written) > 1 and (is_symbol or len(np.unique(times)) < 0.75 * len(times)):
                if "" in names:
                    row = rows[np.argmax(owners == names.index(""))]
                    raise UserError(f"Row {self.grid.first_row + row} does not say which asset it is for.")
                check_size(len(names), 0)
                return names, owners
        return [""], np.zeros(len(rows), int)

    def _prices(self, asset: str, column: SampledColumn, rows: Ints) -> Floats:
        values, strange = to_numbers(self.cells[column.index], self.mark)
        values = values.take(rows)
        if (
            strange.any()
            and strange[rows].any()
            and not (
                asset
                and np.isnan(values).all()
                and not matches(tidy_cells(self.cells[column.index]), r".*\d[.,]\d.*").any()
            )
        ):
            raise self._not_a_price(column, rows[strange[rows]].min())
        if np.count_nonzero(values < 0) > max(1, len(values) / 5):
            raise UserError(
                f"{column.name or 'The price'} is often negative. These must be prices, not returns."
            )
        if self.mark == "," and not self.source.decimal:
            self._refuse_lost_points(column, values)
        if (unusable := (values <= 0) | np.isinf(values)).any():
            where = f"{asset or 'the close'}, first in row {self.grid.first_row + rows[unusable].min()}"
            self.note(f"left out {unusable.sum():,} zero, negative or infinite price(s) of {where}.")
            values[unusable] = np.nan
        return values

    def _not_a_price(self, column: SampledColumn, row: int) -> UserError:
        text = self._text(column, row)
        hint = " Its decimal mark differs from the others'; see --decimal." * bool(shown_mark([text]))
        name = column.name or f"column {column.index + 1}"
        return UserError(
            f"Row {self.grid.first_row + row} has {text!r} as {name}, which is not a price.{hint}"
        )

    def _refuse_lost_points(self, column: SampledColumn, values: Floats) -> None:
        """A European spreadsheet takes 7200.174316 for seven billion, and saves 7.200.174.316."""
        grouped = any(re.fullmatch(r"\d{1,3}(\.\d{3}){2,}", cell) for cell in column.filled)
        if grouped and not self.layout.labels and (np.abs(np.diff(np.log10(values[values > 0]))) > 0.9).any():
            raise UserError(
                f"A spreadsheet took the decimal points of {column.name or 'its prices'} for thousands, "
                "which cannot be undone. Use the original file."
            )

    def _text(self, column: SampledColumn, row: int) -> str:
        return tidy(str(self.cells[column.index][int(row)].as_py() or ""))[:40]


def _is_asset(column: SampledColumn) -> bool:
    """In capitals, INDEX and VOL are symbols, unless the column counts its rows."""
    if column.role not in (Role.OTHER, Role.VOLUME, Role.TIME):
        return True
    counts = column.cells[:3] in (["0", "1", "2"], ["1", "2", "3"])
    return column.name.isupper() and name_key(column.name) != "volume" and not counts


def _distinct(labels: pa.ChunkedArray, rows: Ints) -> tuple[list[str], Ints]:
    """Each symbol in its commonest spelling, and each row's place among them."""
    labels = labels if len(rows) == len(labels) else labels.take(rows)
    encoded = labels.cast(pa.string()).fill_null("").dictionary_encode().combine_chunks()
    codes = np.asarray(encoded.indices)
    spellings = [tidy(text) for text in encoded.dictionary.to_pylist()]
    commonest = {asset_key(spellings[code]): spellings[code] for code in np.bincount(codes).argsort()}
    keys = sorted(commonest)
    places = {key: place for place, key in enumerate(keys)}
    # numpy sorts narrow integers in linear time.
    owners = np.array([places[asset_key(text)] for text in spellings], np.min_scalar_type(len(keys)))
    return [commonest[key] for key in keys], owners[codes]


def _by_owner_and_time(owners: Ints, times: Ints) -> Ints:
    """The order of the rows. Those of one asset and time keep theirs."""
    if (times[1:] >= times[:-1]).all():
        return np.argsort(owners, kind="stable")
    return np.lexsort((times, owners))


def _opening_times(times: Ints, at_close: bool) -> Ints:
    """A bar stamped with its end, such as 23:59:59.999, is named by its opening like any other."""
    if not len(times) or not (at_close or (times[:100] % SECOND_MS == SECOND_MS - 1).all()):
        return times
    ends = -(-times // SECOND_MS) * SECOND_MS
    ends += SECOND_MS * bool((ends % 60_000 == 59_000).all())
    return ends - (usual_step(np.unique(ends)) or 0)
