"""From a table's cells to each asset's series."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from models.arrays import Floats, Ints
from services.core.errors import UserError
from services.core.limits import MAX_PRICES, check_size
from services.core.progress import Note
from services.sources.files.grid import Grid
from services.sources.files.header import SampledColumn
from services.sources.files.layout import ColumnRoles
from services.sources.files.numerals import find_mark, is_text, matches, shown_mark, tidy_cells, to_numbers
from services.sources.files.roles import Role, tidy
from services.sources.files.series import Series, asset_key
from services.sources.files.spacing import opening_times
from services.sources.files.stamps import Stamps, in_zone, read_clock, read_stamps
from services.sources.spec import FileSource


class LoadedTable:
    """The columns of a grid that have a role, read whole."""

    def __init__(self, grid: Grid, layout: ColumnRoles, source: FileSource, note: Note) -> None:
        self.grid, self.layout, self.source, self.note = grid, layout, source, note
        if not layout.labels:
            check_size(len(layout.closes), grid.height)
        elif grid.height > MAX_PRICES:
            raise UserError(f"{grid.height:,} prices are too many: the limit is {MAX_PRICES:,}.")
        needed = [layout.time, layout.clock, *layout.labels, *layout.closes, *layout.volumes.values()]
        indexes = sorted({column.index for column in needed if column})
        self.cells = dict(zip(indexes, grid.load(indexes), strict=True))
        texts = [self.cells[each.index] for each in layout.closes if is_text(self.cells[each.index])]
        others = (cell for row in grid.sample for index, cell in enumerate(row) if index != layout.time.index)
        sample = chain(*(each.cells for each in layout.closes), others) if texts else ()
        self.mark = source.decimal or find_mark(sample, texts, grid.separator)

    def series(self, funding: bool) -> Iterator[Series]:
        """Each asset's closes, or its `funding` rates. Its name is empty where only the file's tells it."""
        ms, offsets_ms = read_stamps(self.cells[self.layout.time.index], self.source.day_first)
        ms += read_clock(self.cells[self.layout.clock.index]) if self.layout.clock else 0
        rows = self._timed_rows(ms)
        names, owners = self._assets_of_rows(rows, ms[rows])
        ms, offsets_ms = in_zone(Stamps(ms[rows], offsets_ms[rows]), self.source.timezone, owners)
        times = opening_times(ms.astype(np.int64), self.layout.time.role is Role.CLOSE_TIME and not funding)
        # Rows of one asset and time keep their order.
        order = np.lexsort((times, owners) if (np.diff(times) < 0).any() else (owners,))
        rows, times, offsets_ms = rows[order], times[order], np.nan_to_num(offsets_ms[order])
        edges = np.searchsorted(owners[order], np.arange(len(names) + 1))
        for close in self.layout.closes:
            values = self._rates(close, rows) if funding else self._prices(close, rows)
            volumes = self._volumes(self.layout.volumes.get(close.asset), rows)
            whole = Series(close.asset, "", times, values, volumes, offsets_ms if offsets_ms.any() else None)
            for name, start, end in zip(names, edges, edges[1:], strict=False):
                series = replace(whole[start:end], asset=name or close.asset)
                if (priced := ~np.isnan(series.values)).any():
                    yield series if priced.all() else series[priced]
                elif series.asset:
                    self.note(f"left out {series.asset}, which has no prices.")

    def _timed_rows(self, ms: Floats) -> Ints:
        """The rows that have a time. Remarks and a closing total may lack one, but other prices may not."""
        rows, untimed = np.flatnonzero(~np.isnan(ms)), np.flatnonzero(np.isnan(ms))
        priced = np.zeros(len(untimed), bool)
        for close in self.layout.closes if len(untimed) else ():
            cells = self.cells[close.index].take(untimed)
            is_name = np.asarray(pc.equal(tidy_cells(cells), close.name))
            priced |= ~np.isnan(to_numbers(cells, self.mark)[0]) & ~is_name
        for row in untimed[priced][:20]:
            text = " ".join(self._text(each, row) for each in (self.layout.time, self.layout.clock) if each)
            if row < rows.max(initial=-1) or not len(rows) or re.search(r"\d", text):
                raise self._fault(row, f"has prices, but {text!r} is not a time.")
            self.note(f"left out row {self.grid.first_row + row}, which has no time.")
        return rows

    def _assets_of_rows(self, rows: Ints, times: Floats) -> tuple[list[str], Ints]:
        """The assets of a long table, and which of them each row belongs to."""
        for label in self.layout.labels:
            names, owners = _distinct(self.cells[label.index], rows)
            written = [name for name in names if name]
            if label.role is Role.SYMBOL and len(written) == 1:
                return written, np.zeros(len(rows), np.uint8)
            if len(written) > 1 and (label.role or len(np.unique(times)) < 0.75 * len(times)):
                if "" in names:
                    raise self._fault(rows[owners.argmin()], "does not say which asset it is for.")
                check_size(len(names), 0)
                return names, owners
        return [""], np.zeros(len(rows), np.uint8)

    def _numbers(self, column: SampledColumn, rows: Ints, scaled: bool = False) -> Floats:
        """A column's numbers. Other text is refused, unless an asset's whole column is remarks."""
        cells = self.cells[column.index]
        values, strange = to_numbers(cells, self.mark, scaled)
        if not strange.any() or not len(wrong := rows[strange[rows]]):
            return values.take(rows)
        remarks = np.isnan(values[rows]).all() and not matches(tidy_cells(cells), r".*\d[.,]\d.*").any()
        if not (column.asset and remarks):
            text, name = self._text(column, wrong.min()), column.name or f"column {column.index + 1}"
            hint = " Its decimal mark differs from the others'; see --decimal." * bool(shown_mark([text]))
            raise self._fault(wrong.min(), f"has {text!r} as {name}, which is not a price.{hint}")
        return values.take(rows)

    def _prices(self, column: SampledColumn, rows: Ints) -> Floats:
        """A column's closes, with NaN and a note for those that are not above zero."""
        values, name = self._numbers(column, rows), column.asset or column.name or "the close"
        # A European spreadsheet takes 7200.174316 for seven billion, and saves 7.200.174.316.
        doubtful = self.mark == "," and not (self.source.decimal or self.layout.labels)
        grouped = doubtful and any(re.fullmatch(r"\d{1,3}(\.\d{3}){2,}", cell) for cell in column.filled)
        if grouped and (np.abs(np.diff(np.log10(values[values > 0]))) > 0.9).any():
            raise UserError(f"A spreadsheet spoilt the decimal points of {name}. Use the original file.")
        if (unusable := (values <= 0) | np.isinf(values)).any():
            known = values[np.isfinite(values)]
            if np.count_nonzero(np.diff(known < 0)) > max(2, len(known) / 4):
                raise UserError(f"The sign of {name} keeps changing. These must be prices, not returns.")
            count, row = unusable.sum(), self.grid.first_row + rows[unusable].min()
            hint = " They are the earliest, as in back-adjusted closes." * bool(values[0] < 0 < values[-1])
            self.note(f"left out {count:,} zero, negative or infinite prices of {name} from row {row}.{hint}")
            values[unusable] = np.nan
        return values

    def _rates(self, column: SampledColumn, rows: Ints) -> Floats:
        rates = self._numbers(column, rows, scaled=True)
        if np.mean(np.abs(rates) > 0.003) > 0.5 * np.mean(np.isfinite(rates)):
            raise UserError("Its funding rates are too large. Write 0.01% as 0.0001, or with its % sign.")
        return rates

    def _volumes(self, column: SampledColumn | None, rows: Ints) -> Floats | None:
        """A column's volumes, NaN where unreadable: that is no reason to refuse the prices."""
        if column is None:
            return None
        volumes = to_numbers(self.cells[column.index], self.mark, scaled=True)[0].take(rows)
        return np.where((volumes >= 0) & np.isfinite(volumes), volumes, np.nan)

    def _fault(self, row: int, text: str) -> UserError:
        return UserError(f"Row {self.grid.first_row + row} {text}")

    def _text(self, column: SampledColumn, row: int) -> str:
        return tidy(str(self.cells[column.index][int(row)].as_py() or ""))[:40]


def _distinct(labels: pa.ChunkedArray, rows: Ints) -> tuple[list[str], Ints]:
    """Each symbol in its commonest spelling, and each row's place among them."""
    labels = labels if len(rows) == len(labels) else labels.take(rows)
    encoded = labels.cast(pa.string()).fill_null("").dictionary_encode().combine_chunks()
    codes = np.asarray(encoded.indices)
    spellings = [tidy(text) for text in encoded.dictionary.to_pylist()]
    commonest = {asset_key(spellings[code]): spellings[code] for code in np.bincount(codes).argsort()}
    keys, places = np.unique(list(map(asset_key, spellings)), return_inverse=True)
    # numpy sorts narrow integers in linear time.
    return [commonest[key] for key in keys], places.astype(np.min_scalar_type(len(keys)))[codes]
