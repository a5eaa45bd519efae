"""From a file's bytes to its tables. The content tells the format, whatever the file is called."""

import io
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import islice

import pyarrow as pa
from charset_normalizer import from_bytes

from services.core.errors import UserError
from services.core.progress import Note
from services.sources.files.delimited import delimited_grid
from services.sources.files.grid import SAMPLE_ROWS, Grid, NoPrices, NoTable, check_width, from_rows
from services.sources.files.json_tables import json_grids
from services.sources.files.roles import tidy

# What spreadsheets write on English, European and Japanese Windows.
_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp932", "cp1252"]
_MAX_SHEET_CELLS = 20_000_000


def read_grids(data: bytes, note: Note) -> list[Grid]:
    """At least one."""
    if data.startswith(b"PAR1"):
        return [_parquet_grid(data)]
    if data.startswith(b"ARROW1"):
        return [_feather_grid(data)]
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        grids = _workbook_grids(data, note)
    else:
        grids = _text_grids(data)
    if not grids:
        raise NoTable
    return grids


def _text_grids(data: bytes) -> list[Grid]:
    match = from_bytes(data, cp_isolation=_ENCODINGS, steps=1, chunk_size=1_024).best()
    if match is None:
        raise NoTable("It is not text, Excel, Parquet or Feather.")
    text = str(match).removeprefix("\ufeff")
    if re.match(r"\s*(//.*\s*|```.*\s*)?(\{|\[\s*[\[{\]])", text):
        return json_grids(text)
    if grid := delimited_grid(text):
        return [grid]
    if not text.strip():
        raise NoPrices("It is empty.")
    if re.match(r"\s*<(!doctype|html|\?xml)", text, re.IGNORECASE):
        raise NoTable("It is a web page, not a table. The download may have failed.")
    if not re.search(r"[\r\n].*\d", text):
        raise NoPrices("It has no rows of prices.")
    return []


def _workbook_grids(data: bytes, note: Note) -> list[Grid]:
    from python_calamine import CalamineError, CalamineWorkbook

    grids = []
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        for name in book.sheet_names:
            sheet = book.get_sheet_by_name(name, load_merged_cells=False)
            if sheet.end and (sheet.end[0] + 1) * (sheet.end[1] + 1) > _MAX_SHEET_CELLS:
                raise UserError(f"Sheet {name!r} has over {_MAX_SHEET_CELLS:,} cells. Save it as CSV.")
            rows = sheet.to_python(skip_empty_area=False)
            # A spreadsheet that expected another separator puts each line in one cell.
            lines = "\n".join(str(row[0]) for row in rows) if sheet.width == 1 else ""
            if grid := from_rows(rows, name) or delimited_grid(lines):
                grids.append(grid)
            elif sheet.height:
                note(f"left out sheet {name!r}, which has no times and prices.")
    except CalamineError as error:
        raise UserError(f"The workbook is damaged or locked ({error}).") from error
    return grids


def _parquet_grid(data: bytes) -> Grid:
    from pyarrow.parquet import ParquetFile

    # Arrow's threads would read ahead, and crash a program that ends meanwhile on a refusal.
    file = ParquetFile(pa.py_buffer(data), pre_buffer=False)
    return _arrow_grid(
        file.schema_arrow.names,
        file.metadata.num_rows,
        file.iter_batches(SAMPLE_ROWS, use_threads=False),
        lambda names: file.read(names, use_threads=False),
    )


def _feather_grid(data: bytes) -> Grid:
    def read(names: list[str]) -> pa.Table:
        fields = [file.schema.names.index(name) for name in names]
        options = pa.ipc.IpcReadOptions(included_fields=fields, use_threads=False)
        return pa.ipc.open_file(data, options=options).read_all()

    file = pa.ipc.open_file(data, options=pa.ipc.IpcReadOptions(use_threads=False))
    batches = map(file.get_batch, range(file.num_record_batches))
    return _arrow_grid(file.schema.names, read(file.schema.names[:1]).num_rows, batches, read)


def _arrow_grid(
    names: list[str], height: int, batches: Iterator[pa.RecordBatch], read: Callable[[list[str]], pa.Table]
) -> Grid:
    check_width(len(names))
    if not height:
        raise NoPrices("It has no rows of prices.")
    if len(set(names)) < len(names):
        raise UserError("Two of its columns have the same name.")

    def load(columns: Sequence[int]) -> list[pa.ChunkedArray]:
        table = read([names[index] for index in columns])
        return [_plain(table[names[index]]) for index in columns]

    rows = (row for batch in batches for row in zip(*map(_texts, batch[:SAMPLE_ROWS].columns), strict=True))
    return Grid([[tidy(name) for name in names]], list(map(list, islice(rows, SAMPLE_ROWS))), height, load)


def _plain(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Numbers and times stay as they are; all else becomes text."""
    kind = column.type
    if (
        pa.types.is_floating(kind)
        or pa.types.is_integer(kind)
        or pa.types.is_timestamp(kind)
        or pa.types.is_date(kind)
    ):
        return column
    if pa.types.is_nested(kind) or kind == pa.binary():
        return pa.chunked_array([pa.nulls(len(column), pa.string())])
    return column.cast(pa.string())


def _texts(column: pa.Array) -> list[str]:
    if pa.types.is_timestamp(column.type):
        column = column.cast(pa.timestamp("s"), safe=False)
    return [tidy(cell or "") for cell in _plain(pa.chunked_array([column])).cast(pa.string()).to_pylist()]
