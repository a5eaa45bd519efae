"""Numbers as people write them: 1,234.5 and 1.234,5 and $1 234."""

import re
from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from models.arrays import Floats, Mask
from services.core.errors import UserError

# These patterns are read by both Python and Arrow.
_CODES = "USDT?|EUR|JPY|GBP|CHF"
# Japanese Windows saves the yen sign as a backslash.
_SIGN = r"[$\\]|[^\x00-\x7f−–—▲△万千億０-９]"
_NEGATIVE = r"^[−–▲△](.*\d.*)$|^\((.*\d.*)\)$|^(.*\d)-$"
_DECOR = f"^([+-]?)(?:{_CODES}|[A-Z]{{1,2}}[$]|{_SIGN})|(?:{_CODES}|{_SIGN})$|['’ ]"
_FORMS = {
    mark: rf"[+-]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{group}]\d{{2,3}})*[{group}]\d{{3}})"
    rf"(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][+-]?\d+)?"
    for mark, group in (".,", ",.")
}
# A mantissa has no thousands.
_EXPONENT = r"[+-]?\d+[.,]\d+[eE][+-]?\d+"
_MISSING = r"(?i)[-–—―ー.*?]*|n[/.]?[ade]\.?|nan|nat|null|none|nil|<na>|#[^\d].*"
_DECOR_RE, _MISSING_RE = re.compile(_DECOR), re.compile(_MISSING)
_FORM_RES = {mark: re.compile(form, re.ASCII) for mark, form in _FORMS.items()}


def is_missing(cell: str) -> bool:
    return bool(_MISSING_RE.fullmatch(cell))


def readings(cell: str) -> dict[str, float]:
    """The cell's value under each decimal mark that it allows."""
    bare = _DECOR_RE.sub(r"\1", cell)
    return {
        mark: float(bare.replace(_other(mark), "").replace(mark, "."))
        for mark, form in _FORM_RES.items()
        if form.fullmatch(bare)
    }


def is_number(cell: str) -> bool:
    bare = _DECOR_RE.sub(r"\1", cell)
    return any(form.fullmatch(bare) for form in _FORM_RES.values())


def shown_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark, from the first cell that allows only one."""
    for cell in cells:
        if len(marks := readings(cell.rstrip("%KMB"))) == 1:
            return next(iter(marks))
    return None


def find_mark(columns: Sequence[pa.ChunkedArray], separator: str) -> str:
    """The decimal mark of text columns whose first rows did not show it."""
    doubtful = None
    for column in columns:
        cells = _bare(column)
        cells = cells.filter(pc.match_substring_regex(cells, r"\d[.,]\d"))
        point, comma = (matches(cells, _FORMS[mark]) for mark in ".,")
        if (point != comma).any():
            return "." if point[np.argmax(point != comma)] else ","
        if point.any():
            doubtful = doubtful or cells[int(np.argmax(point))].as_py()
    # Where the comma is the decimal mark, spreadsheets separate with semicolons.
    if doubtful is None or separator == "," or (separator != ";" and "." in doubtful):
        return "."
    values = " or ".join(f"{value:g}" for value in sorted(readings(doubtful).values()))
    raise UserError(f"{doubtful} could be {values}. Name the decimal mark with --decimal . or --decimal ,")


def to_numbers(column: pa.ChunkedArray, mark: str) -> tuple[Floats, Mask]:
    """The values, NaN where there is none, and which cells are neither a number nor plainly empty."""
    fine = np.zeros(len(column), bool)
    if not is_text(column):
        return _floats(column), fine
    try:
        return _floats(column if mark == "." else _plain_commas(column)), fine
    except pa.ArrowInvalid:
        pass
    cells = _bare(column)
    exponent = matches(cells, _EXPONENT)
    numeric = matches(cells, _FORMS[mark]) | exponent
    plain = pc.replace_substring(
        pc.if_else(exponent, cells, pc.replace_substring(cells, _other(mark), "")), ",", "."
    )
    return _floats(pc.if_else(numeric, plain, None)), ~numeric & ~matches(cells, _MISSING)


def is_text(column: pa.ChunkedArray) -> bool:
    return bool(pa.types.is_string(column.type) or pa.types.is_large_string(column.type))


def matches(cells: pa.Array, pattern: str) -> Mask:
    return np.asarray(pc.match_substring_regex(cells, f"^(?:{pattern})$").fill_null(False))


def tidy_cells(column: pa.ChunkedArray) -> pa.Array:
    """As text, with full-width characters and odd spaces made ordinary."""
    cells = column.cast(pa.string()).fill_null("").combine_chunks()
    if not pc.all(pc.string_is_ascii(cells)).as_py():
        cells = pc.utf8_normalize(cells, "NFKC")
    return pc.utf8_trim_whitespace(cells)


def _bare(column: pa.ChunkedArray) -> pa.Array:
    """Without currencies and spaces, and with a plain minus for that of -$5, (5), 5- and ▲5."""
    cells = pc.replace_substring_regex(tidy_cells(column), _NEGATIVE, r"-\1\2\3")
    return pc.replace_substring_regex(cells, _DECOR, r"\1")


def _plain_commas(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Cells with a thousands point come out unreadable, and take the slower way."""
    return pc.replace_substring(pc.replace_substring(column, ".", "?"), ",", ".")


def _floats(column: pa.Array | pa.ChunkedArray) -> Floats:
    return np.asarray(column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False))


def _other(mark: str) -> str:
    return "," if mark == "." else "."
