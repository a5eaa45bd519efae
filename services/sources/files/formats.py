"""From a file's bytes to its tables. The content tells the format, whatever the file is called."""

import io
import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice

import numpy as np
import pyarrow as pa
from chardet import detect

from services.core.errors import UserError
from services.core.progress import Note
from services.sources.files.delimited import delimited_grid, unwrapped
from services.sources.files.grid import SAMPLE_ROWS, Grid, NoPrices, NoTable, Rows, check_width, from_rows
from services.sources.files.json_tables import json_grids
from services.sources.files.roles import tidy

WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")

_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be")
# With what spreadsheets write on Western, Japanese, Chinese and Korean Windows.
_ENCODINGS = (*_UNICODE, "cp1252", "cp932", "gb18030", "big5hkscs", "cp949")
_MAX_SHEET_CELLS = 20_000_000


def read_grids(data: bytes, encoding: str | None, note: Note) -> list[Grid]:
    """The tables in a file: at least one, or else it raises `NoTable`."""
    if data.startswith(b"PAR1"):
        return [_parquet_grid(data)]
    if data.startswith(b"ARROW1"):
        return [_feather_grid(data)]
    grids = _workbook_grids(data, note) if data.startswith(WORKBOOK_STARTS) else _text_grids(data, encoding)
    if not grids:
        raise NoTable("It has no rows with a time and a price. Times must run down a column.")
    return grids


def decode(data: bytes, encoding: str | None) -> str:
    # chardet is shown the distinct words from the first special letter on: digits would drown them.
    # Of plain ASCII it is shown none, as it would load its language models for nothing.
    signed = np.frombuffer(data or b" ", np.int8)
    start = max(int(np.argmax(signed < 0)) - 32, 0) if signed.min() <= 0 else len(data)
    words = b" ".join(dict.fromkeys(re.findall(rb"[^\x01-\x3f]+", data[start : start + 8_000])))
    encoding = encoding or detect(words, include_encodings=_ENCODINGS, compat_names=False)["encoding"]
    try:
        return data.decode(encoding := encoding or "utf-8").removeprefix("\ufeff")
    except UnicodeError as error:
        raise NoTable(f"It is not text in {encoding}. If it is text, give its --encoding.") from error
    except LookupError as error:
        raise UserError(f"{encoding!r} is not an encoding. --encoding takes a name such as gbk.") from error


def read_sheets(data: bytes) -> Iterator[tuple[str, Rows]]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        for name in book.sheet_names:
            sheet = book.get_sheet_by_name(name, load_merged_cells=False)
            if sheet.end and (sheet.end[0] + 1) * (sheet.end[1] + 1) > _MAX_SHEET_CELLS:
                raise UserError(f"Sheet {name!r} has over {_MAX_SHEET_CELLS:,} cells. Save it as CSV.")
            yield name, sheet.to_python(skip_empty_area=False)
    except CalamineError as error:
        raise UserError(f"The workbook is damaged or locked ({error}).") from error


def _text_grids(data: bytes, encoding: str | None) -> list[Grid]:
    text = decode(data, encoding)
    if re.match(r"\s*(//.*\s*|```.*\s*)?(\{|\[\s*[\[{\]])", text):
        return json_grids(text)
    if grid := delimited_grid(text) or delimited_grid(unwrapped(text)):
        return [grid]
    if re.match(r"\s*<(!doctype|html|\?xml)", text, re.IGNORECASE):
        raise NoTable("It is a web page, not a table. The download may have failed.")
    if not re.search(r"[\r\n].*\d", text):
        raise NoPrices("It has no rows of prices." if text.strip() else "It is empty.")
    return []


def _workbook_grids(data: bytes, note: Note) -> list[Grid]:
    grids = []
    for name, rows in read_sheets(data):
        # A spreadsheet that expected another separator puts each line in one cell.
        if grid := from_rows(rows, name) or delimited_grid("\n".join(str(row[0]) for row in rows)):
            grids.append(grid)
        elif rows:
            note(f"left out sheet {name!r}, which has no times and prices.")
    return grids


def _parquet_grid(data: bytes) -> Grid:
    from pyarrow.parquet import ParquetFile

    # Arrow's threads would read ahead, and crash a program that ends meanwhile on a refusal.
    file = ParquetFile(pa.py_buffer(data), pre_buffer=False)
    batches, read = file.iter_batches(SAMPLE_ROWS, use_threads=False), partial(file.read, use_threads=False)
    return _arrow_grid(file.schema_arrow.names, file.metadata.num_rows, batches, read)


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
    if pa.types.is_primitive(column.type):
        return column
    if pa.types.is_nested(column.type) or column.type == pa.binary():
        return pa.chunked_array([pa.nulls(len(column), pa.string())])
    return column.cast(pa.string())


def _texts(column: pa.Array) -> list[str]:
    if pa.types.is_timestamp(column.type):
        column = column.cast(pa.timestamp("s"), safe=False)
    return [tidy(cell or "") for cell in _plain(pa.chunked_array([column])).cast(pa.string()).to_pylist()]
